// A model's Markdown. Its HTML and its images stay text, and a link always shows where it leads.

import { h } from "../lib/dom.js";
import { exact, plain } from "./text.js";

const FENCE = /^ *(`{3,}|~{3,})[^`]*$/;
const HEADING = /^ {0,3}(#{1,6}) +(.*)$/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
const SPAN = new RegExp(
  [
    /\\(?<escaped>[*_`[\]|#])/,
    /`(?<code>[^`\n]+)`/,
    /(?<image>!?)\[(?<label>[^[\]\n]+)\]\((?<address>(?:[^\s()]|\([^\s()]*\))+)\)/,
    /\*\*(?<strong>[^\s*](?:[^*\n]|\*(?!\*))*)\*\*/,
    /(?<![\p{L}\p{N}*_/.])(?<mark>[*_])(?<stressed>[^\s*_][^*_\n]*)(?<![\s/])\k<mark>(?![\p{L}\p{N}*_])/u,
  ]
    .map((it) => it.source)
    .join("|"),
  "gu",
);
/** Lists and quotations that are nested deeper are shown as they were written. */
const DEEPEST = 8;

/** @param {string} text @returns {Child} */
export const prose = (text) => blocks(text.split(/\r?\n/), 0);

/** @param {string[]} lines @param {number} depth @returns {Child} */
function blocks(lines, depth) {
  if (depth > DEEPEST) return h("p", {}, plain(lines.join("\n")));
  let at = 0;
  const next = () => lines[at++] ?? "";
  /** Takes lines for as long as `fits` holds. @param {(line: string) => boolean} fits */
  const take = (fits) => {
    const from = at;
    while (at < lines.length && fits(lines[at] ?? "")) at++;
    return lines.slice(from, at);
  };
  const atTable = () => Boolean(lines[at]?.includes("|")) && isDivider(lines[at + 1] ?? "");
  const isText = (/** @type {string} */ line) =>
    line.trim() !== "" && ![FENCE, HEADING, RULE, QUOTE, ITEM].some((it) => it.test(line)) && !atTable();

  /** @param {RegExpExecArray} first */
  function list([, indent = "", start]) {
    const items = [];
    for (let item; (item = ITEM.exec(lines[at] ?? "")) && !item[2] === !start;) {
      const margin = new RegExp(`^ {0,${item[0].length}}`);
      const head = next().slice(item[0].length);
      const rest = take((it) => !it.trim() || it.startsWith(`${indent}  `)).map((it) => it.replace(margin, ""));
      items.push(h("li", {}, blocks([head, ...rest], depth + 1)));
    }
    return start ? h("ol", { start }, items) : h("ul", {}, items);
  }

  /** @returns {Child} */
  function block() {
    const line = lines[at] ?? "";
    const [fence, heading, item] = [FENCE.exec(line)?.[1], HEADING.exec(line), ITEM.exec(line)];
    if (fence) {
      next();
      const code = take((it) => !it.trimStart().startsWith(fence));
      next();
      return h("pre", {}, exact(code.join("\n")));
    }
    if (!line.trim()) return void next();
    if (RULE.test(line)) return next() && h("hr");
    // The page and its cards have the first two levels.
    if (heading) return next() && h((heading[1]?.length ?? 0) > 2 ? "h4" : "h3", {}, spans(heading[2] ?? ""));
    if (item) return list(item);
    if (QUOTE.test(line)) {
      const quoted = take((it) => QUOTE.test(it)).map((it) => it.replace(QUOTE, ""));
      return h("blockquote", {}, blocks(quoted, depth + 1));
    }
    if (atTable()) return table(take((it) => it.includes("|")));
    return h("p", { dir: "auto" }, spans([next(), ...take(isText)].join("\n").trim()));
  }

  /** @type {Child[]} */
  const all = [];
  while (at < lines.length) all.push(block());
  return all;
}

/** @param {string} line */
const cells = (line) =>
  line
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/)
    .map((it) => it.trim());

/** @param {string} line */
const isDivider = (line) => line.includes("|") && cells(line).every((it) => /^:?-+:?$/.test(it));

/** @param {string[]} lines the heading, the divider and the rows */
function table([head = "", , ...rows]) {
  const row = (/** @type {"th" | "td"} */ tag, /** @type {string} */ line) =>
    h(
      "tr",
      {},
      cells(line).map((it) => h(tag, {}, spans(it))),
    );
  const body = rows.map((it) => row("td", it));
  return h(
    "div",
    { class: "wide", tabindex: 0, role: "group", "aria-label": "Table" },
    h("table", {}, h("thead", {}, row("th", head)), h("tbody", {}, body)),
  );
}

/** @param {string} text @returns {Child} */
function spans(text) {
  /** @type {Child[]} */
  const all = [];
  let from = 0;
  for (const found of text.matchAll(SPAN)) {
    all.push(plain(text.slice(from, found.index)), span(found.groups ?? {}) ?? plain(found[0]));
    from = found.index + found[0].length;
  }
  return [all, plain(text.slice(from))];
}

/** Nothing, for what stays as it was written. @param {Record<string, string | undefined>} parts @returns {Child} */
function span({ escaped, code, image, label = "", address, strong, stressed }) {
  if (code) return h("code", {}, exact(code));
  if (strong) return h("strong", {}, spans(strong));
  if (stressed) return h("em", {}, spans(stressed));
  if (!address || image || !/^https?:\/\//i.test(address) || !URL.canParse(address)) return escaped;
  const { href, username, password } = new URL(address);
  // What comes before an `@` would pass for the site.
  if (username || password) return null;
  const link = h("a", { href, target: "_blank", rel: "noopener noreferrer", dir: "ltr" }, href);
  return label === address ? link : [spans(label), " (", link, ")"];
}
