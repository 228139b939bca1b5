// Arguments and results, whole and exact.

import { h } from "../lib/dom.js";
import { isObject, stringify } from "../lib/json.js";
import { exact, ticked } from "./text.js";

/** Whether bare text could be mistaken for another value. @param {string} text */
function needsQuotes(text) {
  return (
    !text.includes("\n") && (text.trim() !== text || /^(|true|false|null|-?\d[\d.eE+-]*|[[{"].*[\]}"])$/.test(text))
  );
}

/** A text with more lines or characters than `LONG` shows only a `START`, so that a card's buttons stay in view. */
const [LONG, START] = [
  { lines: 16, characters: 1200 },
  { lines: 4, characters: 160 },
];

/** Draws the start of a long text, and the rest in a fold. @param {string} text @param {(part: string) => HTMLElement} draw */
function folded(text, draw) {
  const lines = text.split("\n");
  if (lines.length <= LONG.lines && text.length <= LONG.characters) return draw(text);
  const first = lines.slice(0, START.lines).join("\n").slice(0, START.characters);
  // Half of a surrogate pair would show as a hidden character.
  const start = first.replace(/[\ud800-\udbff]$/, "");
  const size = lines.length > LONG.lines ? `${lines.length.toLocaleString("en")} lines` : `${text.length.toLocaleString("en")} characters`;
  const rest = draw(text.slice(start.length).replace(/^\n/, ""));
  rest.tabIndex = 0;
  return [draw(start), h("details", "fold rest", h("summary", {}, `Show the rest (${size} in all)`), rest)];
}

/** @param {unknown} it */
function value(it) {
  if (typeof it === "string" && !needsQuotes(it)) return folded(it, (part) => h("span", "value", exact(part)));
  const short = stringify(it);
  return folded(short.length > 60 ? stringify(it, 2) : short, (part) => h("span", "value literal", exact(part)));
}

/** Each field on a row, marked with where it came from. @param {Fields} all @param {Sources} sources @param {Origins} origins */
export function fields(all, sources = {}, origins = {}) {
  const written = { class: "tag written", title: "From the request, or from the workflow's own text" };
  const row = (/** @type {[string, unknown]} */ [name, it]) => {
    const source = Object.hasOwn(sources, name)
      ? h("span", `tag ${sources[name]}`, `from a ${sources[name]}`)
      : origins[name] === "words" && h("span", written, "as written");
    return h("div", {}, h("dt", {}, h("span", {}, exact(name)), source), h("dd", {}, value(it)));
  };
  return h("dl", "fields", Object.entries(all).map(row));
}

/** A value of any shape, under a heading. @param {string} heading @param {unknown} it */
export function labelled(heading, it) {
  const body = isObject(it) && Object.keys(it).length > 0 ? fields(it) : h("div", "fields lone", value(it));
  return h("div", "labelled", h("p", "label", heading), body);
}

/** What was cut from dictated text, and what was added. @param {Draft} draft */
export function changes(draft) {
  const piece = (/** @type {Draft["changes"][0]} */ { op, text }) =>
    op === "kept"
      ? exact(text)
      : [h(op === "cut" ? "del" : "ins", {}, exact(text.trimEnd())), exact(text.slice(text.trimEnd().length))];
  const heading = h("summary", "label", h("code", {}, exact(draft.arg)), " against what was dictated");
  return h("details", "labelled", heading, h("p", "diff", draft.changes.map(piece)));
}

/** What a call will do, with the lines that change. @param {Preview} it */
export function preview({ summary, diff, parts }) {
  const line = (/** @type {string} */ text) => [h(text.startsWith("-") ? "del" : text.startsWith("+") ? "ins" : "span", {}, exact(text)), "\n"];
  const commands = parts && h("ol", "commands", parts.map((part) => h("li", {}, h("code", {}, exact(part)))));
  const changed = diff && folded(diff, (part) => h("p", "diff mono", part.split("\n").map(line)));
  return h("div", "labelled", h("p", "consequence", ticked(summary)), commands, changed);
}
