// Failures, reminders and broken schedules, which need no decision and must still be seen.

import { get, list, me, path } from "./api.js";
import { on, watch } from "./feed.js";

/** @typedef {{id: string, kind: "failure" | "reminder", text: string, at: string, run: Run}} Notice */

const PAGE = 50;
/** How far back a page looks when it opens or reconnects. After that, the newest runs are enough. */
const FIRST_PAGES = 4;
const MOST_DISMISSED = 2000;

export const notices = Object.assign(new EventTarget(), {
  /** @type {Notice[]} Those not dismissed, oldest first. */
  unseen: [],
  /** @type {Schedule[]} Those that are active and cannot run. They stay until that changes. */
  broken: [],
});

/** @type {Map<string, Notice>} */
const found = new Map();
let pages = FIRST_PAGES;

const storageKey = () => `dismissed:${me.name}`;
const dismissed = () => localStorage.getItem(storageKey())?.split(" ") ?? [];

/** @type {Map<string, boolean>} By run and step. */
const decided = new Map();

/** Whether a person decided anything in a run, which only its journal says. @param {Run} run @param {Step} failed */
async function wasDecided(run, failed) {
  const key = `${run.id}/${failed.id}`;
  if (!decided.has(key)) {
    /** @type {List<JournalEntry>} */
    const journal = await get(path`/v1/runs/${run.id}/journal`);
    const resolutions = journal.items.filter((it) => it.record.step?.change.resolved);
    decided.set(key, resolutions.length > 0);
  }
  return decided.get(key);
}

/** @param {Run} run @returns {Promise<Notice[]>} */
async function noticesOf(run) {
  if (run.dry) return [];
  const isMine = run.requester === me.name || run.origin.kind === "webhook";
  /** @type {Notice[]} */
  const all = run.steps
    .filter((step) => isMine && step.tool === "notify.send" && step.status === "succeeded")
    .map((step) => ({
      id: `${run.id}/${encodeURIComponent(step.id)}`,
      kind: "reminder",
      text: String(step.args?.text ?? ""),
      at: step.finished_at ?? run.started_at,
      run,
    }));
  const call = run.steps.findLast((step) => step.tool && step.status === "failed");
  // An agent hears of its own failures, and a workflow may allow for some. Those matter if a person had a say.
  if ((run.status === "failed" && run.origin.kind !== "gateway") || (call && (await wasDecided(run, call)))) {
    const at = run.finished_at ?? call?.finished_at ?? run.started_at;
    all.push({ id: run.id, kind: "failure", text: run.error ?? call?.error ?? "", at, run });
  }
  return all;
}

function announce() {
  const gone = new Set(dismissed());
  notices.unseen = [...found.values()].filter((it) => !gone.has(it.id));
  notices.unseen.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  notices.dispatchEvent(new Event("change"));
}

/** @param {Notice[]} seen */
export function dismiss(seen) {
  localStorage.setItem(storageKey(), [...dismissed(), ...seen.map((it) => it.id)].slice(-MOST_DISMISSED).join(" "));
  announce();
}

addEventListener("storage", ({ key }) => key === storageKey() && announce());
on("online", (online) => online || (pages = FIRST_PAGES));

export const refreshBroken = watch(
  undefined,
  // A file that was edited by hand is no change of its own, and shows at the next one.
  (changes) => changes.setup || changes.runs.length > 0,
  async () => {
    /** @type {List<Schedule>} */
    const schedules = await get("/v1/schedules");
    notices.broken = schedules.items.filter((it) => it.fault && it.status === "active");
    announce();
  },
);

const refreshRuns = watch(
  undefined,
  (changes) => changes.runs.length > 0,
  async () => {
    // A run that waited for long is far down the whole list by the time that it fails.
    const lists = await Promise.all(
      ["", "&status=failed"].map((filter) => list(`/v1/runs?limit=${PAGE}${filter}`, pages)),
    );
    for (const run of lists.flatMap((it) => it.items)) {
      for (const notice of await noticesOf(run)) found.set(notice.id, notice);
    }
    pages = 1;
    announce();
  },
);

export const refreshNotices = () => Promise.all([refreshRuns(), refreshBroken()]);
