// Takes someone's access away, and names the ways in that they had made for others.

import { remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { ask } from "./controls.js";

/** @param {string} url */
export async function revoke(url) {
  /** @type {{ended: string[]} | null} */
  const reply = await remove(url);
  if (reply) ask("These ended with them", h("ul", {}, reply.ended.map((it) => h("li", {}, capital(it)))), "Done", () => {});
}
