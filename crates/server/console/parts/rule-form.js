// Writing a rule, and seeing what it would have changed before it is saved.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, sentence } from "../lib/format.js";
import { stringify } from "../lib/json.js";
import { ask, button, callout, explained, field, row, select } from "./controls.js";
import { ticked } from "./text.js";

const MOST_SHOWN = 20;

export function writeRule() {
  const plain = { autocapitalize: "off", autocomplete: "off", spellcheck: "false", class: "mono" };
  const [tool, when, caller, reason] = [h("input", { ...plain, required: true }), h("input", plain), h("input", plain), h("input")];
  const verdict = select([["ask", "Ask a person"], ["deny", "Deny"], ["allow", "Allow without asking"]]);
  const rule = () => ({ tool: tool.value, verdict: verdict.value, when: when.value, caller: caller.value, reason: reason.value });
  const outcome = h("div", { class: "stack", role: "status" });
  const test = async () => fill(outcome, await post("/v1/settings/rules/test", rule()).then(changes, (error) => h("p", "fault", explained(error))));
  const fields = h("div", "form",
    field("Tool", tool, ticked("A name, or a glob such as `files.*`.")),
    field("Verdict", verdict),
    field("Only when", when, ticked('Such as `args.path.startsWith("drafts/")`. Leave it empty for every call.')),
    field("Only for", caller, "A person’s or a token’s name. Leave it empty for everyone."),
    field("Reason", reason, "It is shown with the verdict."),
  );
  let wasWarned = false;
  fields.oninput = () => {
    wasWarned = false;
    fill(outcome);
    fields.closest("form")?.querySelector(":scope > .fault")?.replaceChildren();
  };
  const inputs = [fields, h("div", "actions", button("Which past calls would this change?", test, { look: "small" })), outcome];
  ask("Write a rule", inputs, "Save the rule", async () => {
    /** @type {[Replay, GateInfo]} */
    const [replay, gate] = await Promise.all([post("/v1/settings/rules/test", rule()), get("/v1/gate")]);
    if (!wasWarned && replay.warnings.some((it) => !gate.warnings.includes(it))) {
      wasWarned = true;
      fill(outcome, changes(replay));
      throw new Error("the rule is not saved yet; read the warning, and save again if you mean it");
    }
    await post("/v1/settings/rules", rule());
  });
}

/** @param {Replay} replay */
function changes({ calls, changed, warnings }) {
  const shown = changed.slice(0, MOST_SHOWN);
  return [
    warnings.map((it) => callout("held", "warning", h("span", {}, ticked(sentence(it))))),
    h("p", {}, `${changed.length} of ${counted(calls, "past call")} would be judged differently.`, changed.length > shown.length && ` These are the latest ${MOST_SHOWN}.`),
    shown.length > 0 && h("ul", "rows", shown.map((it) => row(`${it.tool}: ${it.now.verdict} → ${it.then.verdict}`, `${it.caller} · ${stringify(it.args).slice(0, 120)}`))),
  ];
}
