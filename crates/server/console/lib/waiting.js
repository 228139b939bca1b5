// Everything that waits for a person, kept current for the inbox, its badge and the browser's notifications.

import { get, list, path } from "./api.js";
import { on, watch } from "./feed.js";
import { isPushOn } from "./push.js";
import { go } from "./router.js";

export const waiting = Object.assign(new EventTarget(), {
  /** @type {Prompt[]} Oldest first. */
  prompts: [],
  more: false,
  pages: 1,
});

/** @type {Map<string, Notification>} */
const notices = new Map();
/** @type {Set<string> | null} */
let known = null;

export const refreshWaiting = watch(
  undefined,
  (changes) => changes.prompts.length > 0,
  async () => {
    const lists = await Promise.all(
      ["approvals", "questions"].map((it) => list(`/v1/${it}?status=pending`, waiting.pages)),
    );
    const age = (/** @type {Prompt} */ it) => Date.parse(it.created_at ?? "");
    waiting.prompts = lists.flatMap((it) => it.items).sort((a, b) => age(a) - age(b));
    waiting.more = lists.some((it) => it.next);
    if (known)
      waiting.prompts
        .filter((it) => !known?.has(it.id))
        .slice(-3)
        .forEach(notify);
    known = new Set(waiting.prompts.map((it) => it.id));
    waiting.dispatchEvent(new Event("change"));
  },
);

on("changes", ({ prompts }) => {
  for (const id of prompts) {
    if (known?.has(id)) notices.get(id)?.close();
  }
  // A new approval comes last, so in a long inbox it is on no page that has been read.
  const newest = waiting.more && prompts.findLast((id) => !known?.has(id));
  if (newest)
    get(path`/v1/approvals/${newest}`).then(
      (it) => it.status === "pending" && notify(it),
      () => {},
    );
});

/** @param {Prompt} prompt */
const addressOf = (prompt) => path`/${prompt.type}s/${prompt.id}`;

/** It names no arguments, since it may show on a locked screen. @param {Prompt} prompt */
function notify(prompt) {
  if (document.hasFocus() || isPushOn() || window.Notification?.permission !== "granted") return;
  const body = prompt.type === "approval" ? `${prompt.requester} asks to call ${prompt.tool}` : "A run has a question";
  try {
    const notice = new Notification("Sayso needs you", { body, tag: prompt.id });
    notices.set(prompt.id, notice);
    notice.onclose = () => notices.delete(prompt.id);
    notice.onclick = () => {
      window.focus();
      go(addressOf(prompt));
    };
  } catch {
    // Phones let only a service worker notify. The count in the title still changes.
  }
}
