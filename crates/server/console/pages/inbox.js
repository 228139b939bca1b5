// Everything that waits for a person, and one such thing on a page of its own.

import { get, path } from "../lib/api.js";
import { h, keyed } from "../lib/dom.js";
import { sentence, when } from "../lib/format.js";
import { dismiss, notices, refreshBroken } from "../lib/notices.js";
import { refreshWaiting, waiting } from "../lib/waiting.js";
import { badge, button, dotted, empty, explained, header, row, section } from "../parts/controls.js";
import { notifyButton } from "../parts/notify-button.js";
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
  const schedules = h("ul", "rows");
  const broken = section("Broken schedules", schedules);
  const shown = new Set();
  const draw = () => {
    for (const prompt of waiting.prompts.filter((it) => !shown.has(it.id))) {
      shown.add(prompt.id);
      cards.append(promptCard(prompt, signal));
    }
    keyed(rows, notices.unseen, (it) => it.id, noticeRow);
    news.hidden = notices.unseen.length === 0;
    keyed(schedules, notices.broken, (it) => it.id, brokenRow);
    broken.hidden = notices.broken.length === 0;
    nothing.hidden = waiting.prompts.length > 0 || !news.hidden || !broken.hidden;
    more.hidden = !waiting.more;
  };
  waiting.addEventListener("change", draw, { signal });
  notices.addEventListener("change", draw, { signal });
  const [notify] = await Promise.all([notifyButton(), refreshWaiting(), refreshBroken()]);
  return h(
    "div",
    "page narrow",
    header("Inbox", "What waits for a person, oldest first.", notify),
    cards,
    nothing,
    more,
    broken,
    news,
  );
}

/** @param {Schedule} it */
function brokenRow(it) {
  return row(
    [plain(it.title), " ", h("span", "badge bad", "Cannot run")],
    [dotted(it.when, `for ${it.requester}`), h("p", "fault", explained(it.fault ?? ""))],
    h("a", { class: "button small", href: "/workflows" }, "Open schedules"),
  );
}

/** @param {import("../lib/notices.js").Notice} notice */
function noticeRow(notice) {
  const text = notice.text.length > 400 ? `${notice.text.slice(0, 400)}…` : notice.text;
  const link = h("a", { href: path`/runs/${notice.run.id}` }, plain(titleOf(notice.run)));
  return row(
    [plain(notice.kind === "failure" ? sentence(text) : text), " ", badge(notice.kind === "failure" ? "failed" : "reminder")],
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
