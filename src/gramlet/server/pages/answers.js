// Drawing one text's answer, for each route. Each function returns a list of elements.

import { element, hint, isolated, notice, table } from "./elements.js";

const SURE = 0.6; // Of two labels, even a guess gets a little over a half.
const MARKERS = { "</s>": "end", "<s>": "start", "<unk>": "unknown word" };

// The API and the command line write numbers in English too, whatever the browser's language.
const number = (value, options) => value?.toLocaleString("en", options) ?? "too large";
const fixed = (value, digits, options) =>
  number(value, { minimumFractionDigits: digits, maximumFractionDigits: digits, ...options });
const rounded = value => number(value, { maximumSignificantDigits: 4 });

const part = (title, ...children) => element("div", {}, element("h3", {}, title), ...children);

const unknown = consequence =>
  notice(
    `The model knows no word of this text, so ${consequence}. `,
    "Check the spelling, or try a text like those that it learnt from.",
  );

/** Return a word or a word pair, with markers such as `</s>` spelt out. */
function words(name) {
  const spelt = word =>
    Object.hasOwn(MARKERS, word) ? element("bdi.marker", {}, `(${MARKERS[word]})`) : word;
  return isolated(name.split(/( )/).map(spelt));
}

/** Return a figure beside a bar that runs between two shares of the full length. */
function gauge(figure, from, to) {
  const fill = element(to < from ? "i.against" : "i");
  fill.style.marginLeft = `${100 * Math.min(from, to)}%`;
  fill.style.width = `${100 * Math.abs(to - from)}%`;
  const bar = element("span.bar", { ariaHidden: true }, fill);
  return element("span.gauge", {}, element("span.figure", {}, figure), bar);
}

const share = value => gauge(fixed(value, 3), 0, Math.min(Math.max(value, 0), 1));

const ranking = (heading, names, probabilities) =>
  table(
    { [heading]: "name", Probability: "measure" },
    names.map((name, at) => [name, share(probabilities[at])]),
  );

function labels({ labels, probabilities }) {
  if (!labels.length) {
    const cause = "No label reaches the model's threshold, so it gives none.";
    return part("None of these", hint(cause));
  }
  const meaning = hint("How sure the model is of each, from 0 to 1.");
  const title = ["Likeliest labels", probabilities[0] < SURE && ", but the model is unsure"];
  return part(title, ranking("Label", labels.map(isolated), probabilities), meaning);
}

function value({ value }) {
  const meaning = hint("In the unit of the grades that the model learnt from.");
  return part("Value", element("p.value", {}, rounded(value)), meaning);
}

function features({ label, base, features }) {
  const most = Math.max(...features.map(([, weight]) => Math.abs(weight))) || 1;
  const digits = Math.min(Math.max(2 - Math.floor(Math.log10(most)), 0), 6);
  const rows = features.map(([name, weight]) => [
    words(name),
    gauge(fixed(weight, digits, { signDisplay: "exceptZero" }), 0.5, 0.5 + weight / most / 2),
  ]);
  const [subject, meaning] =
    label === undefined
      ? ["the value", `What each adds to a base of ${rounded(base)}.`]
      : [isolated(label), "What each adds to the label's log odds. Below 0 is against it."];
  const weights = table({ Words: "name", Weight: "measure" }, rows);
  return part(["The words behind ", subject], weights, hint(meaning));
}

function predict(answer, explanation) {
  const isValue = "value" in answer;
  if (explanation?.known === false) {
    return [unknown(`any ${isValue ? "value" : "label"} would be a blind guess`)];
  }
  return [isValue ? value(answer) : labels(answer), explanation && features(explanation)];
}

function explain(answer) {
  const { label, probability } = answer;
  const isValue = label === undefined;
  return predict(isValue ? answer : { labels: [label], probabilities: [probability] }, answer);
}

function tag({ tokens, tags }) {
  const tagged = tokens.map((token, at) =>
    element("li", {}, element("span", {}, token), element("bdi.tag", {}, tags[at])),
  );
  return [part("Each word, above its tag", element("ol.tagged", { dir: "auto" }, tagged))];
}

/** The end of the text is a token too, and every language model knows that one. */
const knowsNothing = ({ tokens, unknown }) => unknown > 0 && unknown === tokens - 1;

function score(answer) {
  const figures = table({ Figure: "term", Value: "count", Meaning: "hint" }, [
    ["Perplexity", fixed(answer.perplexity, 1), "Lower is more like the model's own texts"],
    ["Log probability", fixed(answer.log10_prob, 2), "To base 10, of the whole text"],
    ["Tokens", number(answer.tokens), "The end of the text counts as one"],
    ["Unknown", number(answer.unknown), "Tokens that the model does not know"],
  ]);
  return [knowsNothing(answer) && unknown("these figures say little"), part("Score", figures)];
}

function next(answer, scored) {
  const likeliest = ranking("Word", answer.words.map(words), answer.probabilities);
  return [
    scored && knowsNothing(scored) && unknown("these words could follow anything"),
    part("Likeliest next words", likeliest, hint("The chance that each comes next, from 0 to 1.")),
  ];
}

function similar({ neighbours, cosines, rows, ids }) {
  if (!neighbours.length) return [unknown("nothing is near it")];
  const columns = { Neighbour: "name", ...(ids && { Id: "id" }), ...(rows && { Row: "count" }) };
  const lines = neighbours.map((name, at) => [
    isolated(name),
    ...(ids ? [isolated(ids[at])] : []),
    ...(rows ? [String(rows[at])] : []),
    share(cosines[at]),
  ]);
  const meaning = hint(
    "1 is as alike as can be, and 0 or less is unrelated.",
    Boolean(rows) && " A row is a place in the list, from 1.",
  );
  return [part("Nearest", table({ ...columns, Similarity: "measure" }, lines), meaning)];
}

function embed({ vector }) {
  if (!vector.some(Boolean)) return [unknown("its vector is all zeros")];
  const numbers = vector.map(each => (each < 0 ? "" : "+") + each.toFixed(4)); // Signs align them.
  const meaning = hint("No number means anything alone. Texts that are alike get similar vectors.");
  const list = element("pre.vector", { tabIndex: 0 }, numbers.join(" "));
  return [part(`A vector of ${number(vector.length)} numbers`, list, meaning)];
}

export const DRAWERS = { predict, explain, tag, score, next, similar, embed };
