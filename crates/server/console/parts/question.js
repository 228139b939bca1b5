// A run's question, which may be whether an uncertain call happened.

import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { capital } from "../lib/format.js";
import { button, field, form } from "./controls.js";
import { isStopped, onPause } from "./pause.js";
import { exact } from "./text.js";
import { labelled } from "./values.js";

/**
 * Calls `react` once the run is stopped, after which it makes no call. Only the journal says so while a call is in doubt.
 * @param {string} run @param {AbortSignal} signal @param {() => void} react
 */
function whenStopped(run, signal, react) {
  const read = async () => {
    /** @type {List<{record: {stopped?: object}}>} */
    const journal = await get(path`/v1/runs/${run}/journal`);
    if (journal.items.some((it) => it.record.stopped)) react();
  };
  watch(signal, (changes) => changes.runs.includes(run), read)().catch(() => {});
}

/**
 * Fills the frame, and returns what shows the card once it is closed.
 * @param {Question} asked @param {import("./prompt-card.js").Frame} frame
 */
export function question(asked, { title, body, foot, decide, signal }) {
  const uncertain = asked.kind === "uncertain";
  const [call, text] = [h("div"), h("p", "asked", exact(asked.question))];
  fill(title, uncertain ? "A call left no result" : "A run has a question");
  fill(body, text, call);
  get(path`/v1/runs/${asked.run ?? ""}`).then(
    (/** @type {Run} */ run) => {
      const step = run.steps.find((it) => it.id === asked.step);
      const asker = h("code", {}, exact(step?.tool ?? run.workflow));
      const requester = h("span", "who", exact(run.requester));
      fill(title, uncertain ? [requester, "’s call to ", asker, " left no result"] : [asker, " asks, for ", requester]);
      // An answer lets the tool's call go on, which the pause does not allow.
      const follow = () => {
        paused.hidden = asked.kind !== "tool" || !isStopped(step?.tool ?? "");
        for (const it of [...options, ...foot.querySelectorAll("button.primary")]) it.toggleAttribute("hidden", !paused.hidden);
      };
      follow();
      onPause(signal, follow);
      fill(call, step?.tool && step.args && labelled("The call", step.args));
      // The sentence quotes the start of the call, which is now shown whole.
      if (uncertain && step?.args)
        fill(text, exact(capital(asked.question.replace(/^.*, and no result came back: /s, ""))));
    },
    () => {},
  );

  const options = asked.options.map((label, at) => button(exact(label), () => decide({ option: at + 1 })));
  const retry = uncertain && options[asked.options.indexOf("Retry")];
  if (retry) whenStopped(asked.run ?? "", signal, () => retry.remove());
  const decline = !uncertain && button("Decline", () => decide({ decline: true }), { look: "quiet" });
  const words = h("textarea", { rows: 2, required: true });
  const paused = h("p", { class: "note", hidden: true }, "It can be answered once the pause is lifted.");
  fill(
    foot,
    paused,
    asked.free_text
      ? [
          options.length > 0 && h("div", "actions", options),
          form(field("Your answer", words), "Answer", () => decide({ answer: words.value }), decline),
        ]
      : h("div", "actions", options, decline),
  );

  return (/** @type {Prompt} */ _, /** @type {Resolution | undefined} */ resolution) => {
    if (resolution?.value !== undefined) body.append(labelled("The answer", resolution.value));
  };
}
