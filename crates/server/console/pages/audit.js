// The audit log, newest first, to search and to export.

import { get, list, path } from "../lib/api.js";
import { fill, h, keyed } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { counted, sentence } from "../lib/format.js";
import { stringify } from "../lib/json.js";
import { auditRow } from "../parts/audit-row.js";
import { button, callout, field, header, select, toast } from "../parts/controls.js";
import { ticked } from "../parts/text.js";

/** @type {[actions: string, label: string][]} */
const KINDS = [
  ["", "Everything"],
  ["called,looked_up,permitted", "Calls let through"],
  ["finished,made_by_agent,uncertain,late_result", "How calls ended"],
  ["held", "Held for a person"],
  ["approved", "Approved"],
  ["denied,refused", "Denied"],
  ["expired", "Expired"],
  ["grant_given,grant_revoked", "Grants"],
  ["signed_in,signed_out", "Sign-ins"],
];

/** Milliseconds without a keystroke before a search starts. */
const TYPING_PAUSE = 250;

/** @type {Page} */
export async function auditPage({ signal }) {
  const asked = new URLSearchParams(location.search);
  const actions = asked.get("action") ?? "";
  const search = h("input", { type: "search", value: asked.get("q"), placeholder: "Tool, name, text" });
  const kind = select(KINDS.some(([it]) => it === actions) ? KINDS : [...KINDS, [actions, actions]], actions);
  const query = () => path`q=${search.value}&action=${kind.value}`;
  const [rows, nothing] = [h("ul", "rows timeline audit"), h("p", { class: "note", "aria-live": "polite" })];
  let pages = 1;
  const refresh = watch(
    signal,
    (changes) => changes.setup || changes.runs.length > 0,
    async () => {
      /** @type {List<AuditEntry>} */
      const { items, next } = await list(`/v1/audit/latest?limit=50&${query()}`, pages);
      keyed(rows, items, (it) => String(it.seq), auditRow);
      fill(nothing, items.length === 0 && (next ? "No recent entry matches. Older ones may." : "No entry matches."));
      [rows.hidden, more.hidden] = [items.length === 0, !next];
    },
  );
  const more = button("Show older entries", () => {
    pages++;
    return refresh();
  });
  function narrow() {
    if (signal.aborted) return;
    pages = 1;
    history.replaceState(history.state, "", search.value || kind.value ? `/audit?${query()}` : "/audit");
    refresh().catch(() => {});
  }
  let typing = 0;
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(narrow, TYPING_PAUSE);
  };
  kind.onchange = narrow;
  await refresh();
  const finding = h("div", { class: "stack", role: "status" });
  const verify = button("Verify the chain", async () => {
    const { intact, text, erased } = await get("/v1/audit/verify");
    const tone = !intact ? "bad" : erased > 0 ? "held" : "good";
    fill(finding, callout(tone, tone === "good" ? "check" : "warning", h("span", {}, ticked(sentence(text)))));
  });
  const save = button("Export", () => download(query()));
  return h(
    "div",
    "page",
    header("Audit log", "Each entry is chained to the one before by a hash.", save, verify),
    finding,
    h("div", "filters", field("Search", search), field("Show", kind)),
    rows,
    nothing,
    more,
  );
}

/** Saves every entry that matches, oldest first, as JSON Lines. @param {string} query */
async function download(query) {
  const { items } = await list(`/v1/audit/latest?limit=500&${query}`, Infinity);
  const lines = items.reverse().map((it) => `${stringify(it)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  h("a", { href, download: "sayso-audit.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  toast(`Exported ${counted(lines.length, "line")}, one for each entry that matches.`);
}
