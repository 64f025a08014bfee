// Building the pages. A string only ever becomes a text node, so no one's text can act as markup.

export const byId = id => document.getElementById(id);

/** Return an element for a name such as "p.hint". Children that are false or null are left out. */
export function element(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  if (classes.length) made.classList.add(...classes);
  made.append(...children.flat().filter(child => child !== false && child != null));
  return made;
}

/** Return text that runs in its own script's direction, and leaves that of its neighbours alone. */
export const isolated = text => element("bdi", {}, text);

export const hint = (...children) => element("p.hint", {}, ...children);

export const notice = (...children) => element("p.notice", {}, ...children);

/** Return a table. `columns` has each column's heading, and the class of its cells. */
export function table(columns, rows) {
  const [headings, classes] = [Object.keys(columns), Object.values(columns)];
  const line = (tag, cells) =>
    element("tr", {}, cells.map((cell, at) => element(tag, { className: classes[at] }, cell)));
  const head = line("th", headings);
  for (const cell of head.cells) cell.scope = "col";
  const body = element("tbody", {}, rows.map(row => line("td", row)));
  return element("table", {}, element("thead", {}, head), body);
}
