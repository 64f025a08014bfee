// The page that describes the API, drawn from the OpenAPI description, with examples to send.

import { ask, onToken, parsed, send } from "./client.js";
import { byId, element, hint, table } from "./elements.js";
import { literal, snippets } from "./snippets.js";

const [problem, routes] = ["problem", "routes"].map(byId);
const jsonOf = message => message.content["application/json"];
let description;

/** Return prose in which what was between backticks is code. */
const prose = (text = "") =>
  text.split("`").map((piece, at) => (at % 2 ? element("code", {}, piece) : piece));

const resolved = schema =>
  schema.$ref ? description.components.schemas[schema.$ref.split("/").pop()] : schema;

const choicesOf = schema => (schema.anyOf ?? [schema]).map(resolved);

function typeOf(schema) {
  const named = ({ type, items, prefixItems, enum: values }) => {
    if (values) return values.map(value => literal(value)).join(" or ");
    if (prefixItems) return `[${prefixItems.map(typeOf).join(", ")}]`;
    return items ? `${typeOf(items)}[]` : type;
  };
  return choicesOf(schema).filter(({ type }) => type !== "null").map(named).join(" or ");
}

function fields(title, schema) {
  // The top of the page says once how a batch's answers come, under `results`.
  const { results, ...all } = Object.assign({}, ...choicesOf(schema).map(each => each.properties));
  const rows = Object.entries(all).map(([name, field]) => [
    [element("code", {}, name), hint(typeOf(field))],
    [...prose(field.description), field.default != null && ` Default: ${field.default}.`],
  ]);
  return table({ [title]: "field", Meaning: "" }, rows);
}

/** Return a route's example, which can be changed and sent. `models` are those that are known. */
function example(route, operation, models) {
  const needs = route === "v1/embeddings" ? "embed" : route;
  const able = models?.find(model => model.routes.includes(needs));
  const question = { ...(able && { model: able.id }), ...jsonOf(operation.requestBody).example };
  const value = literal(question);
  const rows = value.split("\n").length + 1;
  const box = element("textarea.code", { value, rows, spellcheck: false });
  const request = element("div", {}, snippets(route, question));
  const title = element("h3", { role: "status" }, "An answer looks like this");
  const output = element("pre", { tabIndex: 0 }, literal(jsonOf(operation.responses[200]).example));
  const button = element("button", {}, "Send");

  box.oninput = () => {
    const edited = parsed(box.value);
    request.replaceChildren(edited ? snippets(route, edited) : hint("That is not yet JSON."));
  };
  let running = new AbortController();
  async function onsubmit(event) {
    event.preventDefault();
    running.abort();
    const { signal } = (running = new AbortController());
    title.textContent = "Waiting for the server…";
    const { status, text } = await send(route, box.value, signal).catch(error => ({
      text: error.message,
    }));
    if (signal.aborted) return;
    title.textContent = status ? `The server's answer, with status ${status}` : "No answer";
    output.textContent = parsed(text) ? literal(parsed(text)) : text;
  }
  const absent = Boolean(models) && !able && hint("No model on this server has this route.");
  const label = element("label", {}, "An example to change and send", box);
  const actions = element("div.actions", {}, button, absent);
  return [element("form", { onsubmit }, label, actions), title, output, request];
}

function section(path, method, operation, models) {
  const route = path.slice(1);
  const heading = element("h2", {}, element("span.method", {}, method.toUpperCase()), ` ${path}`);
  const parts = [heading, element("p", {}, prose(operation.description))];
  if (operation.requestBody) {
    const tables = [
      fields("Question", jsonOf(operation.requestBody).schema),
      fields("Answer", jsonOf(operation.responses[200]).schema),
    ];
    const summary = element("summary", {}, "All the fields");
    parts.push(element("details", {}, summary, tables), ...example(route, operation, models));
  } else if (operation.responses[200].content) {
    const name = encodeURIComponent(models?.[0].id ?? "NAME");
    parts.push(snippets(route.replace("{name}", name)));
  }
  return element("section.card", { id: route }, parts);
}

async function draw() {
  let [models, message] = [undefined, ""];
  try {
    description ??= await ask("openapi.json");
    models = (await ask("v1/models")).data;
  } catch (error) {
    message = error.message; // Without a token, all is still shown but the models' names.
  }
  problem.textContent = message;
  const paths = Object.entries(description?.paths ?? {});
  const link = ([path]) => element("a", { href: `#${path.slice(1)}` }, path);
  byId("contents").replaceChildren(...paths.map(link));
  const sections = paths.flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => section(path, method, operation, models)),
  );
  routes.replaceChildren(...sections);
}

onToken(draw);
await draw();
byId(location.hash.slice(1))?.scrollIntoView(); // The browser looked before the routes were there.
