// What a turn waits for: the embedded model, or a look-up.

import { h } from "../lib/dom.js";

const size = (/** @type {number} */ bytes) =>
  bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;

/** @param {Progress} it @returns {Child} */
export function progress(it) {
  if (it.state === "idle") return null;
  if (it.state === "looking_up") return h("p", "note", `Looking up with ${it.tool}…`);
  if (it.state !== "downloading")
    return h("p", "note", it.state === "loading" ? "Loading the model…" : "Preparing the model, once…");
  const words = `Downloading ${it.what}: ${size(it.done)} of ${size(it.total)}`;
  return [h("p", "note", words), h("progress", { max: it.total, value: it.done, "aria-label": "The download" })];
}
