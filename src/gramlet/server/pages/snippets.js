// A request as a curl command and as a Python program, to copy.
// Both take any token from the environment, so that what is pasted somewhere gives no secret away.

import { addressOf, needsToken } from "./client.js";
import { element, hint, isolated } from "./elements.js";

const WIDTH = 64;
const PYTHON_WORDS = { true: "True", false: "False", null: "None" };
// These would be lost in copying, or would disturb a terminal.
const INVISIBLE = /[\x7f-\xa0\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;

/** Return JSON in which whatever fits on one line is on one line. */
export function literal(value, words = {}, margin = "") {
  if (value === null || typeof value !== "object") {
    const escape = character => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
    const json = JSON.stringify(value).replace(INVISIBLE, escape);
    return words[json] ?? json;
  }
  const [isList, inner] = [Array.isArray(value), `${margin}  `];
  const [open, close] = isList ? "[]" : "{}";
  const items = Object.entries(value).map(
    ([name, item]) => (isList ? "" : `${literal(name)}: `) + literal(item, words, inner),
  );
  const line = open + items.join(", ") + close;
  if (line.length <= WIDTH || (isList && value.every(Number.isFinite))) return line;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${margin}${close}`;
}

const forShell = text => `'${text.replaceAll("'", "'\\''")}'`;

const ifLocked = line => needsToken() && line;

function curl(route, question) {
  const lines = [
    `curl ${forShell(addressOf(route))}`,
    ifLocked('-H "Authorization: Bearer $GRAMLET_TOKEN"'),
    question && "-H 'Content-Type: application/json'",
    question && `-d ${forShell(literal(question, {}, "  "))}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}

function python(route, question) {
  const lines = [
    "import json",
    ifLocked("import os"),
    "from urllib.request import Request, urlopen\n",
    question && `question = ${literal(question, PYTHON_WORDS)}`,
    `request = Request(${literal(addressOf(route))})`,
    question && "request.data = json.dumps(question).encode()",
    question && 'request.add_header("Content-Type", "application/json")',
    ifLocked('request.add_header("Authorization", "Bearer " + os.environ["GRAMLET_TOKEN"])'),
    "with urlopen(request) as response:",
    "    print(json.load(response))",
  ];
  return lines.filter(Boolean).join("\n");
}

const quoted = text => ['"', isolated(text), '"'];

const WRITERS = { curl, Python: python };
let preferred = "curl";

/** Return a panel that shows a request in either language, with a button to copy it. Without a
 * `question`, the request is a GET. */
export function snippets(route, question) {
  const code = element("pre.snippet", { tabIndex: 0 });
  const copy = element("button.copy", { type: "button", onclick: () => copyFrom(code, copy) });
  const tabs = Object.keys(WRITERS).map(name =>
    element("button.tab", { type: "button", onclick: () => show((preferred = name)) }, name),
  );
  function show(name) {
    // Arabic or Hebrew within quotes would otherwise change places with what is around it.
    const pieces = WRITERS[name](route, question).split(/"((?:[^"\\]|\\.)*)"/);
    code.replaceChildren(...pieces.flatMap((each, at) => (at % 2 ? quoted(each) : each)));
    copy.textContent = "Copy";
    for (const tab of tabs) tab.ariaPressed = tab.textContent === name;
  }
  show(preferred);
  const advice = needsToken() && hint("First set GRAMLET_TOKEN to the server's token.");
  return element("div", {}, element("div.tabs", {}, tabs, copy), code, advice);
}

async function copyFrom(code, button) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // Over plain HTTP, only a page on localhost has `navigator.clipboard`.
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected: now copy it";
  }
}
