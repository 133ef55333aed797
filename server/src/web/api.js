// Calls the server, with the admin token that this tab has been given.

const ANSWER_MS = 8000;

export class NotSignedIn extends Error {}

/** The server is fine, and the question is not. */
export class BadQuestion extends Error {}

export function hasToken() {
  return sessionStorage.getItem("token") !== null;
}

/** Returns false for text that can be no token. Chat tools put curly quotes around what is pasted. */
export function keepToken(pasted) {
  const token = pasted.replace(/^[\s"'\u2018-\u201f]+|[\s"'\u2018-\u201f]+$/g, "");
  const isPossible = /^[!-~]+$/.test(token);
  if (isPossible) sessionStorage.setItem("token", token);
  return isPossible;
}

export function dropToken() {
  sessionStorage.removeItem("token");
}

async function call(method, path) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {};
  let response, text;
  try {
    response = await fetch(`api/v1/${path}`, { method, headers, cache: "no-store", signal: AbortSignal.timeout(ANSWER_MS) });
    text = await response.text();
  } catch (error) {
    const reason = error.name === "TimeoutError" ? "the server does not answer" : "the server cannot be reached";
    throw new Error(reason, { cause: error });
  }
  // On these routes, the server says 429 only to a caller who has no right token.
  if (response.status === 401 || response.status === 429) throw new NotSignedIn();
  if (response.ok || response.status === 404) return response.ok && text ? JSON.parse(text) : null;
  if (response.status === 400) throw new BadQuestion(text.trim());
  // A proxy's own error is a page of markup.
  const isOurs = response.headers.get("content-type")?.startsWith("text/plain");
  throw new Error(isOurs ? text.trim() : `the server answered ${response.status}`);
}

/** `null` if there is no such thing. */
export function get(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return call("GET", `${path}?${new URLSearchParams(given)}`);
}

export function nodePath(name) {
  return `nodes/${encodeURIComponent(name)}`;
}

export function reinstall(name) {
  return call("PUT", `${nodePath(name)}/reinstall`);
}

export function cancelReinstall(name) {
  return call("DELETE", `${nodePath(name)}/reinstall`);
}

export function forget(name) {
  return call("DELETE", nodePath(name));
}
