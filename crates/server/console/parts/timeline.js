// A run's steps along its time, each of which opens to show its input and output.

import { h, keyed } from "../lib/dom.js";
import { counted, moment, sentence, took } from "../lib/format.js";
import { badge, callout, dotted, toneOf } from "./controls.js";
import { icon } from "./icons.js";
import { exact, ticked } from "./text.js";
import { labelled } from "./values.js";

/** @param {HTMLElement} list @param {Run} run @param {(step: Step) => Child} actions */
export function drawTimeline(list, run, actions) {
  keyed(
    list,
    run.steps,
    (step) => step.id,
    (step, old) => {
      const summary = h(
        "summary",
        {},
        icon("next"),
        h("span", "step-name", h("strong", {}, step.id), h("small", {}, exact(step.tool ?? step.kind))),
        badge(step.status),
        h("span", "track", step.started_at && h("span", `bar ${toneOf(step.status)}`)),
        h("span", "took", took(step)),
      );
      const box = h("details", { open: Boolean(step.error) || old?.querySelector("details")?.open }, summary);
      // A long run's results are drawn only as they are asked for.
      box.addEventListener("toggle", () => box.append(details(step, actions(step))), { once: true });
      return h("li", {}, box);
    },
  );
  const start = Date.parse(run.started_at);
  const end = run.finished_at ? Date.parse(run.finished_at) : Date.now();
  const share = (/** @type {string | null} */ at) => (at ? (Date.parse(at) - start) / Math.max(1, end - start) : 1);
  run.steps.forEach((step, at) => {
    const row = /** @type {HTMLElement} */ (list.children[at]);
    row.style.setProperty("--from", String(Math.max(0, share(step.started_at))));
    row.style.setProperty("--to", String(Math.max(0, share(step.finished_at))));
  });
}

/** @param {Step} step @param {Child} actions */
function details(step, actions) {
  return h(
    "div",
    "step-body",
    step.error && callout("bad", "warning", ticked(sentence(step.error))),
    step.note && callout("", "clock", ticked(sentence(step.note))),
    step.verdict && h("p", "note", "It was not called. The gate’s verdict: ", badge(step.verdict)),
    step.args && Object.keys(step.args).length > 0 && labelled("Input", step.args),
    step.output !== null &&
      labelled(["prompt", "tighten"].includes(step.kind) ? "Output, written by a model" : "Output", step.output),
    step.late_result !== undefined && labelled("It answered after all", step.late_result),
    h(
      "p",
      "note",
      step.started_at
        ? dotted(`Started ${moment(step.started_at)}`, step.attempts > 1 && counted(step.attempts, "attempt"))
        : "It has not started.",
    ),
    h("div", "actions", actions),
  );
}
