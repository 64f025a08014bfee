// The page for trying models: from the form to a question, and from that to its answers.

import { DRAWERS } from "./answers.js";
import { ask, onToken } from "./client.js";
import { byId, element, isolated, notice } from "./elements.js";
import { snippets } from "./snippets.js";

// More would be slow to draw, and Linux takes at most 128 KiB as one argument of curl.
const MOST_BYTES = 100_000;
const MOST_LINES = 200;
const LONGEST_QUOTE = 300;

// A job is for the models that have the route it `needs`. A second route may add to its answer.
const JOBS = {
  predict: { title: "Predict", second: "explain" },
  explain: { title: "Explain" },
  tag: { title: "Tag the words" },
  score: { title: "Score" },
  next: { title: "Find the next word", second: "score" },
  similar: { title: "Find neighbours" },
  embed: { title: "Embed" },
  among: { title: "Rank candidates", route: "similar", needs: "embed" },
};

const [model, job, boxes, among, byLine, problem, status, answer] =
  ["model", "job", "boxes", "among", "by-line", "problem", "status", "answer"].map(byId);
let models = [];
let running = new AbortController();

const chosen = () => models[model.selectedIndex];
const typed = () => [...boxes.querySelectorAll("textarea")].map(box => [box.name, box.value]);
const linesOf = text => text.split("\n").filter(line => line.trim());

/** Give a menu new options, and keep its choice if that is among them. */
function offer(menu, options) {
  const before = menu.value;
  menu.replaceChildren(...options);
  if (options.some(option => option.value === before)) menu.value = before;
}

async function listModels(signal) {
  models = (await ask("v1/models", undefined, signal)).data;
  offer(model, models.map(({ id, summary }) => new Option(`${id} (${summary})`, id)));
  showModel();
}

function showModel() {
  const { routes, text_columns: columns } = chosen();
  const able = Object.entries(JOBS).filter(([name, { needs = name }]) => routes.includes(needs));
  offer(job, able.map(([name, { title }]) => new Option(title, name)));
  showJob();
  showBoxes(columns.length > 1 ? columns : ["Text"]);
}

function showJob() {
  byId("search").hidden = job.value !== "among";
}

/** Show a box for each name. What was typed stays, in the last box if its own is gone. */
function showBoxes(names) {
  const before = new Map(typed());
  if (JSON.stringify(names) === JSON.stringify([...before.keys()])) return;
  const strays = [...before].filter(([name]) => !names.includes(name)).map(([, text]) => text);
  const labels = names.map((name, at) => {
    const isLast = at === names.length - 1;
    const value = [before.get(name), ...(isLast ? strays : [])].filter(Boolean).join(" ");
    const box = element("textarea", { name, value, rows: isLast ? 4 : 2, dir: "auto" });
    return element("label", {}, isolated(name), box);
  });
  boxes.replaceChildren(...labels);
  byId("lines").hidden = names.length > 1;
  byId("one-record").hidden = names.length === 1;
}

/** Return the texts that are in the form, and the fields of a question that hold them. */
function readTexts() {
  const fields = typed();
  const whole = fields.map(([, text]) => text).join("\n").trim();
  if (!whole && job.value !== "next") throw new Error("There is no text. Type or paste one first.");
  if (fields.length > 1) return [[whole], { record: Object.fromEntries(fields) }];
  const lines = byLine.checked ? linesOf(whole) : [];
  return lines.length > 1 ? [lines, { texts: lines }] : [[whole], { text: whole }];
}

/** Return a route's options. Several texts get shorter answers, so that more fit on a screen. */
function optionsFor(route, count) {
  const [few, many] = count > 1 ? [3, 5] : [5, 10];
  if (route === "predict") return chosen().predicts === "value" ? {} : { k: few };
  if (route === "explain") return { top: count > 1 ? 3 : 8 };
  if (job.value !== "among") return ["similar", "next"].includes(route) ? { k: many } : {};
  const candidates = linesOf(among.value);
  if (!candidates.length) throw new Error("There are no candidates. Type one on each line.");
  return { k: many, among: candidates };
}

function checkSize(question, count) {
  const bytes = new Blob([JSON.stringify(question)]).size;
  const [given, most, unit] =
    bytes > MOST_BYTES ? [bytes, MOST_BYTES, "bytes"] : [count, MOST_LINES, "lines"];
  if (given <= most) return;
  throw new Error(
    `That is too much text for this page: ${given.toLocaleString("en")} ${unit}, and it takes ` +
      `${most.toLocaleString("en")}. Try a part of it. The API takes more, and the command line ` +
      "reads whole files.",
  );
}

/** Return an answer for each text, or an error in its place if that text alone is at fault. */
async function answersTo(route, question, signal) {
  const { texts, ...options } = question;
  try {
    const body = await ask(route, question, signal);
    return texts ? body.results : [body];
  } catch (error) {
    if (!texts || error.status !== 422) throw error;
    const alone = text => ask(route, { ...options, text }, signal).catch(failure => failure);
    return Promise.all(texts.map(alone));
  }
}

async function run(signal) {
  if (!models.length) await listModels(signal);
  const [{ id, routes }, [texts, fields]] = [chosen(), readTexts()];
  const { title, route = job.value, second } = JOBS[job.value];
  const questionFor = name => ({ model: id, ...fields, ...optionsFor(name, texts.length) });
  const question = questionFor(route);
  checkSize(question, texts.length);

  status.replaceChildren("Waiting for ", isolated(id), "…");
  answer.ariaBusy = true;
  const [answers, seconds] = await Promise.all([
    answersTo(route, question, signal),
    // If only the second route fails, the first one's answer is still worth showing.
    routes.includes(second) ? answersTo(second, questionFor(second), signal).catch(() => []) : [],
  ]);
  signal.throwIfAborted();
  const heading = element("h2", {}, isolated(id), element("span.job", {}, ` · ${title}`));
  const sections = texts.map((text, at) => section(route, text, answers[at], seconds[at]));
  const request = [element("h2", {}, "The same from your code"), snippets(route, question)];
  answer.replaceChildren(
    element("section.card", {}, heading, sections),
    element("section.card", {}, request),
  );
}

function section(route, text, first, second) {
  const start = [...text].slice(0, LONGEST_QUOTE).join("");
  const quote = start === text ? text : `${start}…`;
  const addition = second instanceof Error ? undefined : second;
  const parts = first instanceof Error ? notice(first.message) : DRAWERS[route](first, addition);
  return element(
    "article",
    {},
    element("blockquote", { dir: "auto" }, quote || element("span.marker", {}, "(no text yet)")),
    element("div.parts", {}, parts),
  );
}

/** Run an action in place of any earlier one, whose answer must not arrive later and win. */
async function start(action) {
  running.abort();
  const { signal } = (running = new AbortController());
  problem.textContent = "";
  try {
    await action(signal);
  } catch (error) {
    if (signal.aborted) return;
    answer.replaceChildren();
    problem.textContent = error.message;
    // The server was restarted with other models, or else the message already says what is wrong.
    if (error.status === 404) listModels(signal).catch(() => {});
  }
  if (signal.aborted) return;
  status.replaceChildren();
  answer.ariaBusy = false;
}

const form = byId("question");
form.onsubmit = event => {
  event.preventDefault();
  start(run);
};
form.onkeydown = event => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};
model.onchange = showModel;
job.onchange = showJob;
onToken(() => start(listModels));
showBoxes(["Text"]);
start(listModels);
