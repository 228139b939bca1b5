// How much the trash holds, and emptying it.

import { get, remove } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { counted } from "../lib/format.js";
import { ask, button, dotted, explained, row, section } from "./controls.js";

const UNITS = ["kB", "MB", "GB", "TB"];

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), UNITS.length);
  return power < 1 ? counted(bytes, "byte") : `${(bytes / 1000 ** power).toFixed(1)} ${UNITS[power - 1]}`;
}

/** It fills itself in, since a large trash is slow to measure. @param {AbortSignal} signal */
export function trashSection(signal) {
  const rows = h("ul", "rows");
  const confirm = () => {
    const words = h("p", {}, "Everything in it is deleted for good. No earlier change to a file can be undone after that.");
    ask("Empty the trash?", words, "Empty the trash", () => remove("/v1/trash").finally(draw));
  };
  /** @param {Trash} it */
  const held = ({ items, bytes }) =>
    row(
      items > 0 ? dotted(counted(items, "item"), size(bytes)) : "The trash is empty",
      "It keeps what the file tools delete or replace, so that it can be restored.",
      items > 0 && button("Empty", confirm, { look: "small quiet", name: "Empty the trash" }),
    );
  const draw = () =>
    get("/v1/trash").then(
      (trash) => redraw(rows, trash, () => held(trash)),
      (error) => redraw(rows, String(error), () => row("Its size is not known", explained(error))),
    );
  watch(signal, (changes) => changes.setup, draw)();
  return section("Trash", rows);
}
