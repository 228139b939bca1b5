// Draws steps as a graph: stages from top to bottom, with steps that can run together side by side.

import { h, svg } from "../lib/dom.js";
import { icon } from "./icons.js";
import { exact } from "./text.js";
import { fields, preview } from "./values.js";

/** @param {PlanStep[]} steps @param {(step: PlanStep) => HTMLElement} drawNode */
export function graph(steps, drawNode) {
  return h(
    "div",
    { class: "graph", role: "group", "aria-label": "The steps, in order", tabindex: 0 },
    block(steps, "", drawNode),
  );
}

/** The head of a node. @param {PlanStep} step @param {Child} mark */
export function nodeHead(step, mark) {
  const own = step.id.split(".").at(-1) ?? "";
  const kind = step.kind === "prompt" ? "a model" : step.kind.replace("_", " ");
  return h(
    "span",
    "node-head",
    h("span", "node-name", h("strong", {}, exact(step.tool ?? own)), h("small", {}, step.tool ? own : kind)),
    mark,
  );
}

/** A step that has not run, with what it would be given. @param {PlanStep} step */
export function plannedNode(step) {
  const tone = step.denied ? "bad" : step.gated ? "held" : "";
  return h(
    "div",
    `node ${tone}`,
    nodeHead(step, tone && h("span", `tag ${tone}`, icon("lock"), step.denied ? "Denied" : "Held")),
    step.denied && h("p", "note", "The rules deny it: ", exact(step.denied)),
    Object.keys(step.args).length > 0 && fields(step.args_in_words ?? step.args, step.sources, step.origins),
    step.preview && preview(step.preview),
  );
}

/**
 * @param {PlanStep[]} all
 * @param {string} prefix
 * @param {(step: PlanStep) => HTMLElement} drawNode
 * @returns {HTMLElement | null}
 */
function block(all, prefix, drawNode) {
  const own = all.filter((step) => step.id.startsWith(prefix) && !step.id.includes(".", prefix.length));
  if (own.length === 0) return null;
  /** @type {Map<string, {depth: number, above: Set<string>, element: HTMLElement}>} */
  const placed = new Map();
  /** @type {HTMLElement[]} */
  const stages = [];
  /** @type {[HTMLElement, HTMLElement][]} */
  const edges = [];
  // The server lists steps stage by stage, so whatever a step needs has been placed before it.
  for (const step of own) {
    const needs = step.needs.flatMap((id) => placed.get(id) ?? []);
    const depth = Math.max(-1, ...needs.map((it) => it.depth)) + 1;
    const implied = new Set(needs.flatMap((it) => [...it.above]));
    const inner = block(all, `${step.id}.`, drawNode);
    const element = h("div", inner ? "place nest" : "place", drawNode(step), inner);
    for (const id of step.needs.filter((it) => !implied.has(it))) {
      const from = placed.get(id);
      if (from) edges.push([from.element, element]);
    }
    placed.set(step.id, { depth, above: new Set([...implied, ...step.needs]), element });
    (stages[depth] ??= h("li", "stage")).append(element);
  }
  const lines = svg("path");
  const whole = h("div", "block", svg("svg", { class: "edges", "aria-hidden": "true" }, lines), h("ol", {}, stages));
  new ResizeObserver(() => lines.setAttribute("d", edges.map(curve).join(""))).observe(whole);
  return whole;
}

/** @param {[HTMLElement, HTMLElement]} edge */
function curve([from, to]) {
  const middle = (/** @type {HTMLElement} */ it) => it.offsetLeft + it.offsetWidth / 2;
  const [x1, y1, x2, y2] = [middle(from), from.offsetTop + from.offsetHeight, middle(to), to.offsetTop];
  const bend = Math.max(y1, y2 - 32);
  return `M${x1} ${y1}V${bend}C${x1} ${bend + 18} ${x2} ${y2 - 24} ${x2} ${y2 - 6}v5m-4-4l4 4 4-4`;
}
