// The frame of an approval or a question. It follows its prompt, and locks once anyone decides it, anywhere.

import { Problem, get, path, post } from "../lib/api.js";
import { fill, h, newId, redraw } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { capital, when } from "../lib/format.js";
import { isObject, stringify } from "../lib/json.js";
import { approval, heldByPause } from "./approval.js";
import { callout, toast, toneOf } from "./controls.js";
import { icon } from "./icons.js";
import { question } from "./question.js";
import { plain } from "./text.js";

/**
 * @typedef {object} Frame What the kinds of card fill in, and act through.
 * @property {HTMLElement} title
 * @property {HTMLElement} body
 * @property {HTMLElement} foot
 * @property {AbortSignal} signal aborts when the card closes or its page is left
 * @property {(body: Fields, label?: string) => Promise<void>} decide in a chat, a label is sent as a reply instead
 */

/** @param {Prompt} prompt @param {AbortSignal} signal @param {Say} [say] */
export function promptCard(prompt, signal, say) {
  const url = path`/v1/${prompt.type}s/${prompt.id}`;
  const [title, body, foot] = [h("h2", { id: newId() }), h("div", "card-body"), h("div", "card-foot")];
  const expiry = prompt.expires_at && h("span", {}, "expires ", when(prompt.expires_at));
  const facts = [
    prompt.created_at && h("span", {}, when(prompt.created_at)),
    expiry,
    h("span", "to-run", h("a", { href: path`/runs/${prompt.run ?? ""}` }, "See the run")),
  ];
  const picture = prompt.type === "approval" ? "gate" : prompt.kind === "uncertain" ? "warning" : "question";
  const head = h(
    "div",
    "card-head",
    h("span", "card-icon", icon(picture)),
    h("div", {}, title, h("p", "facts", facts)),
  );
  const card = h("article", { class: "card prompt", "aria-labelledby": title.id }, head, body, foot);

  /** @param {Prompt} now */
  async function stand(now) {
    card.dataset.status = now.status;
    if (now.status === "pending") return;
    // The buttons go at once. Who decided is said together with what they decided on.
    fill(foot);
    const { resolution, parked } = await aftermath(now);
    closed.abort();
    if (expiry) expiry.remove();
    fill(foot, outcome(now), now.type === "approval" && now.status === "approved" && callResult(now, parked, signal));
    showClosed(now, resolution);
    if (resolution?.note) body.append(h("p", "note", "Their note: ", plain(resolution.note)));
  }
  const closed = new AbortController();
  const open = AbortSignal.any([signal, closed.signal]);
  const refresh = watch(
    open,
    (changes) => changes.prompts.includes(prompt.id),
    async () => stand(await get(url)),
  );

  /** @type {Frame["decide"]} */
  async function decide(reply, label) {
    try {
      await (say && label ? say(label, prompt.id) : post(url, reply));
    } catch (error) {
      if (!(error instanceof Problem && error.status === 409)) throw error;
      toast("This was decided or changed a moment earlier, so your choice did nothing.", "bad");
    }
    await refresh();
  }
  const frame = { title, body, foot, decide, signal: open };
  const showClosed = prompt.type === "approval" ? approval(prompt, frame) : question(prompt, frame);
  if (prompt.status === "pending") card.dataset.status = "pending";
  else refresh().catch(() => {});
  return card;
}

/**
 * Follows an approved call until its run ends, and says so if it did not go through.
 * @param {Approval} approved @param {boolean} parked whether it was left for its agent @param {AbortSignal} signal
 */
function callResult(approved, parked, signal) {
  const [element, ended] = [h("div", { role: "status", hidden: true }), new AbortController()];
  const ids = [approved.step, ...Object.keys(approved.covers ?? {})];
  const read = async () => {
    /** @type {Run} */
    const run = await get(path`/v1/runs/${approved.run}`);
    const calls = run.steps.filter((step) => ids.includes(step.id));
    const [words, waits] = [trouble(calls, run), parked && run.status === "waiting"];
    element.hidden = !words && !waits;
    redraw(element, [words, waits], () =>
      words
        ? callout("bad", "warning", plain(words.slice(0, 400)))
        : waits && h("p", "note", "It is waiting for the agent, and lapses if the agent is not back within an hour."),
    );
    if (run.finished_at) ended.abort();
  };
  const open = AbortSignal.any([signal, ended.signal]);
  watch(open, (changes) => changes.runs.includes(approved.run), read)().catch(() => {});
  return element;
}

/** What went wrong after an approval, if anything did. @param {Step[]} calls @param {Run} run */
function trouble(calls, run) {
  const ended = (/** @type {string} */ status) => calls.find((step) => step.status === status);
  const failed = ended("failed");
  if (failed) return `The call then failed: ${failed.error ?? "no reason was given"}`;
  if (ended("uncertain")) return "It is not known whether the call went through.";
  // A command that exits with an error is a step that succeeded, so that a workflow can read the code.
  const code = calls.map((step) => step.tool === "shell.run" && isObject(step.output) && step.output.exit_code).find(Boolean);
  if (code) return `The command then exited with code ${stringify(code)}.`;
  if (run.status === "failed") return `The run then failed: ${run.error ?? "no reason was given"}`;
  if (ended("expired")) return "The call then lapsed.";
  return ended("cancelled") && "The call was then cancelled.";
}

/** The journal has what a closed prompt lacks: the edit, the answer and the note. @param {Prompt} prompt */
async function aftermath(prompt) {
  /** @type {List<JournalEntry>} */
  const journal = await get(path`/v1/runs/${prompt.run ?? ""}/journal`);
  const changes = journal.items.map((it) => it.record.step?.change);
  const resolution = changes.map((it) => it?.resolved).find((it) => it?.prompt === prompt.id);
  return { resolution, parked: Boolean(changes.at(-1)?.parked) };
}

/** @param {Prompt} prompt */
function outcome(prompt) {
  const { status = "", decided_by: by, decided_at: at } = prompt;
  const [all, out] = prompt.type === "approval" ? [Object.keys(prompt.covers ?? {}).length, prompt.left_out] : [0];
  const part = out ? ` ${all - out.length} of ${all}` : "";
  const tone = toneOf(status);
  const who = by && !by.startsWith("@") ? ` by ${by}` : "";
  const replaced = heldByPause(prompt) && !who ? "The pause was lifted" : `Replaced${who} with a newer card`;
  const words = status === "replaced" ? replaced : capital(status) + part + who;
  const picture = tone === "good" ? "check" : tone === "bad" ? "cross" : "lock";
  return h(
    "div",
    "pair",
    h("p", { class: `outcome ${tone}`, role: "status" }, icon(picture), h("strong", {}, words), at && when(at)),
  );
}
