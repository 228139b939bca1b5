// What a finished run asked of people, and what they said.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, when } from "../lib/format.js";
import { stringify } from "../lib/json.js";
import { dotted, row, section } from "./controls.js";
import { exact, plain } from "./text.js";

/** A longer list shows this many, and folds the rest. */
const MOST_UNFOLDED = 10;

/** @param {string} url the run's @param {Set<string>} shown the prompts that have a card on the page */
export async function decisions(url, shown) {
  /** @type {List<PromptRecord>} */
  const journal = await get(`${url}/journal`);
  /** @type {Map<string, Child>} */
  const titles = new Map();
  const rows = journal.items.flatMap(({ at, by, record: { step } }) => {
    const { held, asked, resolved } = step?.change ?? {};
    if (asked) titles.set(asked.id, plain(asked.question));
    // A call that was approved with its list has the list's row.
    if (held && !held.approval.part_of) {
      const { id, tool, covers } = held.approval;
      titles.set(id, covers ? "A list of calls" : ["A call to ", h("code", {}, exact(tool))]);
    }
    if (!resolved || !titles.has(resolved.prompt) || shown.has(resolved.prompt)) return [];
    const { prompt, status, value, note } = resolved;
    const facts = dotted(
      capital(status) + (by.startsWith("@") ? "" : ` by ${by}`),
      status === "answered" && plain(`“${typeof value === "string" ? value : stringify(value ?? null)}”`),
      note && ["note: ", plain(note)],
      `step ${step?.path}`,
      when(at),
    );
    return [row(titles.get(prompt), facts)];
  });
  const rest = rows.splice(MOST_UNFOLDED);
  const fold = rest.length > 0 && h("details", "fold", h("summary", {}, `${rest.length} more`), h("ul", "rows", rest));
  return rows.length > 0 && section("Questions and approvals", [h("ul", "rows", rows), fold]);
}
