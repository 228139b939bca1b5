// Starting and scheduling a workflow, once its inputs have been asked for.

import { get, path, post, randomKey, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { stringify } from "../lib/json.js";
import { go } from "../lib/router.js";
import { ask, field, select, toast } from "./controls.js";
import { inputsForm } from "./schema-form.js";
import { timingField } from "./timing.js";

/** @typedef {{name: string, inputs: Record<string, Schema>}} Runnable */

/**
 * With `drySource`, it is a dry run of that text. `verify` may refuse the start by throwing.
 * @param {Runnable} workflow @param {{drySource?: string, verify?: () => unknown}} options
 */
export function startRun({ name, inputs }, { drySource, verify } = {}) {
  const [form, dry, headers] = [inputsForm(inputs), drySource !== undefined, { "idempotency-key": randomKey() }];
  const start = async () => {
    await verify?.();
    const run = await send(
      "POST",
      "/v1/runs",
      { workflow: name, input: form.read(), dry, source: drySource },
      { headers },
    );
    go(path`/runs/${run.id}`);
  };
  const verb = dry ? "Dry run" : "Run";
  return Object.keys(inputs).length > 0 ? ask(`${verb}: ${name}`, form.element, verb, start) : start();
}

/** `verify` may refuse by throwing. @param {Runnable} workflow @param {() => unknown} [verify] */
export function addSchedule({ name, inputs }, verify) {
  const [timing, form, headers] = [timingField(), inputsForm(inputs), { "idempotency-key": randomKey() }];
  ask(`Schedule ${name}`, [timing.element, form.element], "Schedule", async () => {
    await verify?.();
    await send("POST", "/v1/schedules", { workflow: name, ...timing.fields(), input: form.read() }, { headers });
    toast("Scheduled. Held calls will still ask.");
  });
}

/** @param {Schedule} it */
export async function changeSchedule(it) {
  /** @type {Runnable | null} A plan's inputs are not listed, and nor are those of a workflow that cannot be read. */
  const workflow = it.fixed ? null : await get(path`/v1/workflows/${it.workflow}`).catch(() => null);
  const inputs = workflow?.inputs ?? {};
  const kept = Object.fromEntries(Object.entries(it.input ?? {}).filter(([name]) => Object.hasOwn(inputs, name)));
  const [timing, form] = [timingField(it.when), inputsForm(inputs, kept)];
  const missed = select(
    [
      ["once", "Run once when Sayso is back"],
      ["skip", "Skip it"],
    ],
    it.missed,
  );
  const overlap = select(
    [
      ["skip", "Skip this time"],
      ["allow", "Start another"],
    ],
    it.overlap,
  );
  const fields = [
    timing.element,
    Object.keys(inputs).length > 0 &&
      h(
        "fieldset",
        {},
        h("legend", {}, "Inputs"),
        form.element,
        h("small", {}, "Changing them ends any grants that were given for this schedule."),
      ),
    field("If a time is missed", missed),
    field("If the last run is still going", overlap),
  ];
  ask("Change this schedule", fields, "Save", async () => {
    const input = workflow ? form.read() : undefined;
    const isSame = stringify(input ?? {}) === stringify(it.input ?? {});
    const policies = { missed: missed.value, overlap: overlap.value };
    await post(path`/v1/schedules/${it.id}`, { ...timing.fields(), ...policies, input: isSame ? undefined : input });
    toast("Changed.");
  });
}
