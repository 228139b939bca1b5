// Shows text from outside for what it holds. It never makes a link or loads an image.

import { h } from "../lib/dom.js";

/** Characters that move the cursor, change the direction of text or take up no room. */
const HIDDEN = /([^\P{Cc}\n\t]|[\p{Zl}\p{Zp}\ufff9-\ufffb]|(?!\ufe0f)\p{Default_Ignorable_Code_Point})/u;

/** @param {string} text */
export const hasHidden = (text) => HIDDEN.test(text);

/** `text` with each hidden character spelt out. @param {string} text @returns {Child} */
export function exact(text) {
  const spelt = (/** @type {string} */ it) => (it === "\r" ? "\\r" : `\\u{${it.codePointAt(0)?.toString(16)}}`);
  return text.split(HIDDEN).map((it, at) => (at % 2 ? h("mark", { title: "A hidden character" }, spelt(it)) : it));
}

/** Like `exact`, for text that nobody approves: the joiners of emoji and of some scripts stay. @param {string} text */
export function plain(text) {
  return text
    .replaceAll("\r\n", "\n")
    .split(/(\u200c|\u200d)/)
    .map((it, at) => (at % 2 ? it : exact(it)));
}

/** A line with its `code` marked. @param {string} text @returns {Child} */
export function ticked(text) {
  return text.split(/`([^`\n]+)`/).map((it, at) => (at % 2 ? h("code", {}, exact(it)) : plain(it)));
}

/**
 * Text in code's own words, where lines behind a bar are quoted from elsewhere.
 * @param {string} text
 * @returns {Child}
 */
export function recorded(text) {
  return `${text}\n`
    .split(/((?:^ *│.*\n)+)/m)
    .map((it, at) =>
      at % 2 ? h("pre", {}, plain(it.replace(/^ *│ ?/gm, "").trimEnd())) : it.split("\n").map(recordedLine),
    );
}

/** The terminal's indents and columns, for type that is not fixed in width. @param {string} line @returns {Child} */
function recordedLine(line) {
  if (!line.startsWith("  ")) return line && h("p", {}, ticked(line));
  return h(
    "p",
    "item",
    line
      .trim()
      .split(/(?<=\S) {2,}/)
      .map((cell) => h("span", {}, ticked(cell))),
  );
}
