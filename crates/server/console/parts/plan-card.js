// A plan that waits for Run, drawn as a graph.

import { h, newId } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { ask, button, callout, dotted, field } from "./controls.js";
import { graph, plannedNode } from "./graph.js";
import { icon } from "./icons.js";
import { exact, ticked } from "./text.js";
import { timingField } from "./timing.js";

/** @param {Plan & Posted} plan @param {Say} say */
export function planCard(plan, say) {
  const title = h("h2", { id: newId() }, "Plan: ", exact(plan.sentence));
  const held = plan.steps.filter((step) => step.gated && !step.denied).length;
  const facts = dotted(counted(plan.steps.length, "step"), held > 0 && `${held} held for approval`);
  const [first = "Run", ...others] = plan.choices ?? [];
  // A choice that also approves or grants is offered with all that the card's text says about it.
  const shortcut = others.find((label) => label.startsWith(`${first} and `));
  const explanation = shortcut && new RegExp(`^${shortcut} .*(\\n  .*)*`, "m").exec(plan.text)?.[0];
  const reply = (/** @type {string} */ label, look = "") => button(label, () => say(label, plan.id), { look });

  const save = () => {
    const name = h("input", { required: true, maxlength: 64, autocapitalize: "off" });
    ask(
      "Save as a workflow",
      field("Name", name, "Letters, digits, - and _."),
      "Save",
      () => void say(`/save ${name.value}`, plan.id),
    );
  };
  const schedule = () => {
    const timing = timingField();
    ask(
      "Schedule this plan",
      timing.element,
      "Show the plan",
      async () => void say(`/schedule ${await timing.read()}`, plan.id),
    );
  };
  return h(
    "article",
    { class: "card plan", "aria-labelledby": title.id },
    h("div", "card-head", h("span", "card-icon", icon("workflows")), h("div", {}, title, h("p", {}, facts))),
    h(
      "div",
      "card-body",
      plan.steps.length > 0 && graph(plan.steps, plannedNode),
      plan.schedule && callout("", "clock", plan.schedule),
      explanation && callout("held", "gate", exact(explanation)),
      plan.warnings?.map((it) => callout("held", "warning", "Check: ", ticked(it))),
      plan.left_out.map((it) => callout("held", "warning", "Left out: ", ticked(it))),
      plan.assumptions.map((it) => h("p", "note", "Assumed: ", ticked(it))),
      plan.workspace && h("p", "note", "It works in ", h("code", {}, exact(plan.workspace)), "."),
    ),
    h(
      "div",
      "card-foot while-open",
      h(
        "div",
        "actions",
        reply(first, "primary"),
        shortcut && reply(shortcut),
        reply("Just answer it"),
        others.includes("Edit") && [reply("Edit"), button("Save", save)],
        !plan.schedule && button("Schedule", schedule),
        reply("Cancel", "quiet"),
      ),
    ),
  );
}
