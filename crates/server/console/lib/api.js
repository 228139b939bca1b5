// Requests to the API, and who makes them.

import { parse, stringify } from "./json.js";

export class Problem extends Error {
  /** @param {number} status 0 if there was no answer @param {string} detail @param {Mistake[]} mistakes */
  constructor(status, detail, mistakes = []) {
    super(detail);
    this.status = status;
    this.mistakes = mistakes;
  }
}

/** @type {Me} Whoever is signed in. The name is empty until somebody is. */
export const me = { name: "", role: "agent", session: null };

/** Reads the session again. If it has become someone else's, nothing of this page may stay. */
export async function identify() {
  /** @type {Me} */
  const now = await get("/v1/session");
  if (me.name && me.name !== now.name) location.reload();
  else Object.assign(me, now);
}

/** A path whose `${parts}` are escaped. @param {TemplateStringsArray} fixed @param {(string | number)[]} parts */
export function path(fixed, ...parts) {
  return String.raw({ raw: fixed }, ...parts.map(encodeURIComponent));
}

const unreachable = () => new Problem(0, "Sayso cannot be reached");

/** @typedef {{headers?: Record<string, string>, signal?: AbortSignal}} Options */

/** @param {string} method @param {string} url @param {unknown} body @param {Options} options */
async function request(method, url, body, { headers, signal }) {
  const response = await fetch(url, {
    method,
    signal,
    body: body === undefined ? null : body instanceof ArrayBuffer ? body : stringify(body),
    headers: { "content-type": "application/json", "x-csrf-token": me.session?.csrf ?? "", ...headers },
  }).catch(() => Promise.reject(unreachable()));
  if (response.ok) return response;
  // Starting afresh takes everything that the session had shown off the screen.
  if (response.status === 401 && me.name) location.reload();
  const problem = await response.json().catch(() => ({}));
  throw problem.detail ? new Problem(response.status, problem.detail, problem.errors) : unreachable();
}

/**
 * @param {string} method
 * @param {string} url
 * @param {unknown} [body]
 * @param {Options} options
 * @returns {Promise<any>}
 */
export async function send(method, url, body, options = {}) {
  const text = await (await request(method, url, body, options)).text().catch(() => Promise.reject(unreachable()));
  return text ? parse(text) : null;
}

export const get = (/** @type {string} */ url) => send("GET", url);
export const post = (/** @type {string} */ url, /** @type {unknown} */ body = {}) => send("POST", url, body);
export const remove = (/** @type {string} */ url) => send("DELETE", url);

/** The server's limit on a body. Far past it the server hangs up, and its reason would be lost. */
const LARGEST_FILE_MIB = 2;

/** Stores a file in the workspace, and gives its path there. @param {File} file @returns {Promise<string>} */
export async function upload(file) {
  if (file.size > LARGEST_FILE_MIB * 2 ** 20)
    throw new Problem(413, `it is larger than ${LARGEST_FILE_MIB} MiB; copy it into the workspace another way`);
  const bytes = await file.arrayBuffer().catch(() => Promise.reject(new Error("it is a folder, or cannot be read")));
  const headers = { "content-type": "application/octet-stream" };
  return (await send("POST", path`/v1/uploads?name=${file.name}`, bytes, { headers })).path;
}

/**
 * The first `pages` pages of a list.
 * @param {string} url with a query
 * @param {number} pages
 * @returns {Promise<List<any>>}
 */
export async function list(url, pages) {
  const all = await get(url);
  for (let page = 1; page < pages && all.next; page++) {
    const more = await get(url + path`&cursor=${all.next}`);
    Object.assign(all, { items: [...all.items, ...more.items], next: more.next });
  }
  return all;
}

/** For `Idempotency-Key`, and for names that must not clash. */
export function randomKey() {
  return [...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36)).join("");
}

/**
 * Takes a turn, and hands over each line of it as it comes. It throws unless the turn reaches its end.
 * @param {Submission} submission @param {string} key @param {AbortSignal} signal
 * @param {(line: {text?: string, event?: Posted, progress?: Progress}) => void} onLine
 */
export async function takeTurn(submission, key, signal, onLine) {
  const headers = { accept: "application/x-ndjson", "idempotency-key": key };
  const response = await request("POST", "/v1/chat", submission, { headers, signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const chunk = await reader?.read().catch(() => null);
    if (!chunk || chunk.done) throw unreachable();
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.map(parse)) {
      if (line.problem) throw new Problem(line.problem.status, line.problem.detail);
      if (line.turn) return;
      onLine(line);
    }
  }
}
