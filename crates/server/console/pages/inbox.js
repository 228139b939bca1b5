// Everything that waits for a person, and one such thing on a page of its own.

import { get, path } from "../lib/api.js";
import { h, keyed } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { dismiss, notices } from "../lib/notices.js";
import { refreshWaiting, waiting } from "../lib/waiting.js";
import { badge, button, dotted, empty, header, row, section, toast } from "../parts/controls.js";
import { promptCard } from "../parts/prompt-card.js";
import { titleOf } from "../parts/run-row.js";
import { plain } from "../parts/text.js";

/** A decided card stays where it is, and new ones come last, so nothing moves under a finger. @type {Page} */
export async function inboxPage({ signal }) {
  const cards = h("div", "stack cards");
  const nothing = empty(
    "check",
    "Nothing waits for you",
    "Held calls, questions, reminders and failures appear here as they happen.",
  );
  const more = button("Show more", () => {
    waiting.pages++;
    return refreshWaiting();
  });
  const rows = h("ul", "rows");
  const news = section(
    "Reminders and failures",
    rows,
    button("Dismiss all", () => dismiss(notices.unseen), { look: "small" }),
  );
  const shown = new Set();
  const draw = () => {
    for (const prompt of waiting.prompts.filter((it) => !shown.has(it.id))) {
      shown.add(prompt.id);
      cards.append(promptCard(prompt, signal));
    }
    keyed(rows, notices.unseen, (it) => it.id, noticeRow);
    news.hidden = notices.unseen.length === 0;
    nothing.hidden = waiting.prompts.length > 0 || !news.hidden;
    more.hidden = !waiting.more;
  };
  waiting.addEventListener("change", draw, { signal });
  notices.addEventListener("change", draw, { signal });
  await refreshWaiting();

  const notify = button(
    "Notify me",
    async () => {
      const allowed = (await Notification.requestPermission()) === "granted";
      notify.hidden = allowed;
      toast(
        allowed
          ? "This browser will tell you while a tab of Sayso is open."
          : "This browser blocks notifications from Sayso.",
      );
    },
    { icon: "bell" },
  );
  notify.hidden = window.Notification?.permission !== "default";
  return h(
    "div",
    "page narrow",
    header("Inbox", "What waits for a person, oldest first.", notify),
    cards,
    nothing,
    more,
    news,
  );
}

/** @param {import("../lib/notices.js").Notice} notice */
function noticeRow(notice) {
  const text = notice.text.length > 400 ? `${notice.text.slice(0, 400)}…` : notice.text;
  const link = h("a", { href: path`/runs/${notice.run.id}` }, plain(titleOf(notice.run)));
  return row(
    [plain(text), " ", badge(notice.kind === "failure" ? "failed" : "reminder")],
    dotted(link, when(notice.at)),
    button("Dismiss", () => dismiss([notice]), { look: "small" }),
  );
}

/** @param {"approvals" | "questions"} kind @returns {Page} */
export function promptPage(kind) {
  return async ({ id, signal }) =>
    h(
      "div",
      "page narrow",
      header(
        kind === "approvals" ? "Approval" : "Question",
        null,
        h("a", { class: "button", href: "/inbox" }, "Open the inbox"),
      ),
      promptCard(await get(path`/v1/${kind}/${id}`), signal),
    );
}
