// A held call, or a list of them: the exact arguments, and what can be done about them.

import { get, me } from "../lib/api.js";
import { fill, focus, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { isObject, stringify } from "../lib/json.js";
import { button, callout, enter, field, form } from "./controls.js";
import { giveGrant } from "./grant.js";
import { isStopped, onPause } from "./pause.js";
import { schemaForm } from "./schema-form.js";
import { exact, ticked } from "./text.js";
import { changes, fields, labelled, preview } from "./values.js";

/** @typedef {{step?: string, tool: string, args: Fields, sources?: Sources, origins?: Origins, edited_by?: string, context?: string, preview?: Preview}} Call */

/** A longer list shows this many calls, and folds the rest. */
const MOST_UNFOLDED = 20;

/** Whether the rules allow the call, and only the pause held it. @param {Prompt} prompt */
export const heldByPause = (prompt) => prompt.type === "approval" && prompt.reason.startsWith("every effect is paused");

/**
 * Fills the frame, and returns what shows the card once it is closed.
 * @param {Approval} held @param {import("./prompt-card.js").Frame} frame
 */
export function approval(held, { title, body, foot, decide, signal }) {
  const { digest } = held;
  const listed = held.covers && /** @type {Call[]} */ (held.args.calls);
  const shown = () => [
    listed ? [listed.length > MOST_UNFOLDED && tally(listed), calls(listed)] : argumentsOf(held),
    listed && "next" in held.args && h("p", "note", "More items follow, which ask after these."),
    held.changed && !held.drafts?.length && sinceLast(held.changed),
    held.drafts?.filter((draft) => draft.changes.some((it) => it.op !== "kept")).map(changes),
    held.notes?.map((note) => callout("held", "warning", exact(note))),
    held.context && labelled("Beside it, and not sent", held.context),
  ];
  const why = () =>
    h(
      "p",
      "note",
      "Held because ",
      ticked(held.reason.replace(/\.$/, "")),
      ". ",
      held.edited_by && `Edited by ${held.edited_by}. `,
      held.terms?.map((term) => ["By the rules, ", ticked(term), ". "]),
      held.workspace && ["It works in ", h("code", {}, exact(held.workspace)), ". "],
      held.agent && held.agent.like.length > 0 && ["Like this means: ", ticked(held.agent.like.join("; ")), "."],
    );

  const isPaused = () => (listed || [held]).some((call) => isStopped(call.tool));
  let [editing, paused] = [false, false];
  function offer() {
    editing = false;
    paused = heldByPause(held) || isPaused();
    fill(body, shown(), why());
    fill(
      foot,
      paused && !heldByPause(held) && h("p", "note", "It can be approved once the pause is lifted."),
      h(
        "div",
        "actions",
        !paused &&
          button("Approve", () => decide({ decision: "approve", digest }, "Approve"), { look: "yes", icon: "check" }),
        button("Deny", () => decide({ decision: "deny", digest }, "Deny"), { look: "no", icon: "cross" }),
        !paused && Object.keys(held.args).length > 0 && button("Edit", edit, { icon: "edit" }),
        !paused &&
          Boolean(held.agent?.like.length) &&
          me.role === "owner" &&
          button("Allow like this for this session", () => decide({ decision: "approve_for_session", digest })),
        button(h("span", "roomy", "Deny with a note"), explain, {
          look: "quiet",
          icon: "chat",
          name: "Deny with a note",
        }),
      ),
    );
  }

  const back = (/** @type {string} */ label) =>
    button(label, () => {
      offer();
      focus(foot);
    });

  function explain() {
    const note = h("textarea", { rows: 2 });
    const hint = "It goes into the record, and an agent that asked is told it.";
    fill(
      foot,
      form(
        field("Note", note, hint),
        "Deny",
        () => decide({ decision: "deny", digest, note: note.value }),
        back("Back"),
      ),
    );
    enter(foot);
  }

  async function edit() {
    const inputs = listed ? checklist(listed) : schemaForm(await schemaOf(held.tool), held.args);
    // It may have been decided while the schema was on its way.
    if (!foot.querySelector(".yes")) return;
    editing = true;
    const approve = () => decide({ decision: "approve", digest, args: inputs.read() });
    fill(body, why());
    fill(
      foot,
      form(inputs.element, listed ? "Approve the ticked calls" : "Approve as edited", approve, back("Discard changes")),
    );
    enter(foot);
  }

  const what = listed
    ? ` asks to make ${counted(listed.length, "call")}`
    : [" asks to call ", h("code", {}, exact(held.tool))];
  fill(title, h("span", "who", exact(held.agent ? `${held.agent.name} (${held.requester})` : held.requester)), what);
  offer();
  // A form that is being filled in stays, and so does a card that has closed.
  onPause(signal, () => !heldByPause(held) && paused !== isPaused() && foot.querySelector(".no") && offer());
  return (/** @type {Prompt} */ closed, /** @type {Resolution | undefined} */ resolution) => {
    const edited =
      isObject(resolution?.value) && stringify(resolution.value) !== stringify(held.args) && resolution.value;
    if (edited)
      fill(
        body,
        labelled("As edited", edited),
        h("details", "fold", h("summary", {}, "As first asked"), shown()),
        why(),
      );
    else if (listed && closed.type === "approval" && closed.left_out) fill(body, parted(listed, closed.left_out), why());
    else if (heldByPause(held)) fill(body, shown(), h("p", "note", "It was held while every effect was paused."));
    else if (editing) fill(body, shown(), why());
    // A grant lifts only the ask that no rule made.
    if (closed.status !== "approved" || me.role !== "owner" || listed || held.agent || !held.reason.endsWith("no rule allows it"))
      return;
    const like = { tool: held.tool, caller: held.requester, workspace: held.workspace, args: edited || held.args, free: [] };
    foot.firstElementChild?.append(button("Allow calls like it", () => giveGrant(like), { look: "small quiet" }));
  };
}

/** @param {string} tool @returns {Promise<Schema>} */
async function schemaOf(tool) {
  /** @type {List<Tool>} */
  const tools = await get("/v1/tools");
  return tools.items.find((it) => it.name === tool)?.inputSchema ?? {};
}

/** @param {Call} call */
function argumentsOf({ args, sources, origins, edited_by, preview: shown }) {
  // An editor's values are in neither the request nor the workflow.
  const known = edited_by ? {} : origins;
  const given = Object.keys(args).length > 0 ? fields(args, sources, known) : h("p", "note", "It takes no arguments.");
  return [given, shown && preview(shown)];
}

/**
 * Those of `all` that are `chosen`, each under its number. The fold is filled when it is first opened.
 * @param {Call[]} all @param {(name: Child, at: number) => HTMLElement} heading @param {(call: Call) => boolean} chosen
 */
function calls(all, heading = (name) => h("p", "label", name), chosen = () => true) {
  const draw = (/** @type {[number, Call]} */ [at, call]) =>
    h(
      "div",
      "labelled",
      heading([`${at + 1}. `, h("code", {}, exact(call.tool))], at),
      argumentsOf(call),
      call.context && labelled("Beside it, and not sent", call.context),
    );
  const numbered = [...all.entries()].filter(([, call]) => chosen(call));
  const rest = numbered.slice(MOST_UNFOLDED);
  const fold = h("details", "fold", h("summary", {}, `${rest.length} more`));
  fold.addEventListener("toggle", () => rest.forEach((it) => fold.append(draw(it))), { once: true });
  return [numbered.slice(0, MOST_UNFOLDED).map(draw), rest.length > 0 && fold];
}

/** For each tool, what each argument holds in all its calls. The rarest values come first. @param {Call[]} all */
function tally(all) {
  return [...new Set(all.map((it) => it.tool))].map((tool) => {
    const own = all.filter((it) => it.tool === tool);
    const held = [...new Set(own.flatMap((it) => Object.keys(it.args)))].map((name) => {
      /** @type {Map<string, number>} */
      const counts = new Map();
      for (const { args } of own) {
        const value = name in args ? stringify(args[name]) : "not given";
        counts.set(value, (counts.get(value) ?? 0) + 1);
      }
      const lines = [...counts].sort((a, b) => a[1] - b[1]).map(([value, count]) => `${value} in ${counted(count, "call")}`);
      return [name, lines.length > 10 ? `${lines.length} different values` : lines.join("\n")];
    });
    return labelled(`${counted(own.length, "call")} to ${tool}`, Object.fromEntries(held));
  });
}

/** A list that was approved in part. @param {Call[]} all @param {string[]} steps those that were left out */
function parted(all, steps) {
  const out = new Set(steps);
  const group = (/** @type {string} */ words, /** @type {boolean} */ isOut) =>
    calls(all, (name) => h("p", "label", name, words), (call) => out.has(call.step ?? "") === isOut);
  return [group(" was left out, to ask by itself", true), group(" was approved", false)];
}

/** @param {Call[]} all */
function checklist(all) {
  const boxes = all.map(() => h("input", { type: "checkbox", checked: true }));
  const hint = h("p", "note", "Each call that is not ticked asks again, by itself.");
  return {
    element: h(
      "div",
      "form",
      calls(all, (name, at) => h("label", "tick", boxes[at], h("span", {}, name))),
      hint,
    ),
    read: () => ({ calls: all.filter((_, at) => boxes[at]?.checked).map(({ step }) => ({ step })) }),
  };
}

/** @param {Fields} before */
function sinceLast(before) {
  const names = Object.keys(before);
  if (names.length === 0) return h("p", "note", "It is the same as the last call that was approved.");
  const summary = h("summary", {}, "It differs from the last approved call in ", exact(names.join(", ")));
  return h("details", "fold", summary, labelled("That call had", before));
}
