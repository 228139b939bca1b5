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

/** @param {unknown} it */
function value(it) {
  if (typeof it === "string" && !needsQuotes(it)) return h("span", "value", exact(it));
  const short = stringify(it);
  return h("span", "value literal", exact(short.length > 60 ? stringify(it, 2) : short));
}

/** Each field on a row, marked if it did not come from the person. @param {Fields} all @param {Sources} sources */
export function fields(all, sources = {}) {
  const row = (/** @type {[string, unknown]} */ [name, it]) => {
    const source = Object.hasOwn(sources, name) && h("span", `tag ${sources[name]}`, `from a ${sources[name]}`);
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
  return h("div", "labelled", h("p", "consequence", ticked(summary)), commands, diff && h("p", "diff mono", diff.split("\n").map(line)));
}
