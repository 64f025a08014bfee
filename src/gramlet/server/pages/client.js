// Asking the server. Every failure becomes a sentence that says what happened and what to do.

import { byId } from "./elements.js";

const [lock, token] = ["lock", "token"].map(byId);

/** Addresses are relative to the page, which a proxy may have put under a prefix. */
export const addressOf = route => new URL(route, document.baseURI).href;

export const needsToken = () => !lock.hidden;

/** Call `action` when a token has been entered. */
export function onToken(action) {
  token.onchange = action;
  lock.onsubmit = event => {
    event.preventDefault();
    action();
  };
}

/** Return the server's response, whatever its status. Without a `body`, this is a GET. */
export async function send(route, body, signal) {
  const given = token.value.trim();
  const headers = { "Content-Type": "application/json" };
  // No token has other characters, and `fetch` would throw for some as if the server were gone.
  if (/^[!-~]+$/.test(given)) headers.Authorization = `Bearer ${given}`;
  const request = { method: body === undefined ? "GET" : "POST", headers, body, signal };
  let response, text;
  try {
    response = await fetch(addressOf(route), request);
    text = await response.text();
  } catch {
    throw new Error(
      `The server at ${location.host} does not answer. ` +
        "Check that gramlet serve is still running, and try again.",
    );
  }
  token.ariaInvalid = response.status === 401 && given !== "";
  if (response.status !== 401) return { status: response.status, text };
  lock.hidden = false;
  throw new Error(
    given
      ? "Refused: that is not the server's token. Check it, and enter it again."
      : "This server needs a token. Enter the one that it was started with.",
  );
}

/** Return the answer to a question, or throw an error that has the response's `status`. */
export async function ask(route, question, signal) {
  const { status, text } = await send(route, JSON.stringify(question), signal);
  const body = parsed(text);
  if (status === 200 && body) return body;
  const cause = body?.error?.message;
  const message = cause
    ? `The server could not answer: ${cause}`
    : `The reply has status ${status}, and is not from gramlet. ` +
      "Check that gramlet serve is running behind its proxy, and try again.";
  throw Object.assign(new Error(message), { status });
}

/** Return what some JSON holds, or undefined if it is not JSON. */
export function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
