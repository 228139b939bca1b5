// The home's workflows and its schedules.

import { get, path, post, remove } from "../lib/api.js";
import { h, keyed } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { capital, moment, when } from "../lib/format.js";
import { stringify } from "../lib/json.js";
import { go } from "../lib/router.js";
import { ask, badge, button, dotted, empty, explained, header, row, section } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { addSchedule, changeSchedule, startRun } from "../parts/launch.js";
import { plain, ticked } from "../parts/text.js";

/** @type {Page} */
export async function workflowsPage({ signal }) {
  const [files, schedules] = [h("ul", "rows"), h("ul", "rows")];
  const noFiles = empty("workflows", "No workflows yet", "Save a plan from the chat, or write one here.");
  const noSchedules = empty(
    "clock",
    "Nothing is scheduled",
    "Schedule a workflow, or say in the chat what should happen and when.",
  );
  // A firing starts a run, and moves its schedule on.
  await watch(
    signal,
    (changes) => changes.setup || changes.runs.length > 0,
    async () => {
      /** @type {[List<WorkflowFile>, List<Schedule>]} */
      const [saved, timed] = await Promise.all([get("/v1/workflows"), get("/v1/schedules")]);
      keyed(files, saved.items, (it) => it.name, workflowRow);
      keyed(schedules, timed.items, (it) => it.id, scheduleRow);
      [noFiles.hidden, noSchedules.hidden] = [saved.items.length > 0, timed.items.length > 0];
    },
  )();
  return h(
    "div",
    "page",
    header(
      "Workflows",
      "Saved plans, and when they run.",
      h("a", { class: "button primary", href: "/new-workflow" }, icon("plus"), "New workflow"),
    ),
    files,
    noFiles,
    section("Schedules", [schedules, noSchedules]),
  );
}

/** @param {WorkflowFile} it */
function workflowRow(it) {
  const link = h("a", { href: path`/workflows/${it.name}` }, plain(it.name));
  if (it.error)
    return row(
      link,
      ticked(it.error.split("\n")[0]?.replace(/^.*?:(\d+):\d+: /, "Line $1: ") ?? ""),
      h("span", "badge bad", "Has mistakes"),
    );
  return row(
    link,
    it.description && plain(it.description),
    button("Run", () => startRun(it), { look: "small", icon: "play", name: `Run ${it.name}` }),
    button("Schedule", () => addSchedule(it), { look: "small", icon: "clock", name: `Schedule ${it.name}` }),
  );
}

/** @param {string} text */
const clipped = (text) => ([...text].length > 80 ? `${[...text].slice(0, 80).join("")}…` : text);

/** @param {Schedule} it */
function scheduleRow(it) {
  const [url, paused, [next, ...later]] = [path`/v1/schedules/${it.id}`, it.status === "paused", it.next];
  const firings =
    it.status === "active" && next && h("p", {}, "Next ", when(next), ": ", dotted(...[next, ...later].map(moment)));
  const inputs = Object.entries(it.input ?? {}).map(([name, value]) => plain(`${name}: ${clipped(stringify(value))}`));
  const status = it.fault && it.status === "active" ? h("span", "badge bad", "Cannot run") : badge(it.status);
  const confirm = () =>
    ask(
      "Remove this schedule?",
      h("p", {}, plain(it.title), ", ", it.when, ". Runs that it has started go on."),
      "Remove",
      () => remove(url),
    );
  return row(
    [h("a", { href: path`/runs?trigger=${it.id}` }, plain(it.title)), " ", status],
    [
      dotted(capital(it.when), `for ${it.requester}`),
      inputs.length > 0 && h("p", {}, dotted(...inputs)),
      it.fault ? h("p", "fault", explained(it.fault)) : firings,
    ],
    !it.fault && button("Run now", async () => go(path`/runs/${(await post(`${url}/run`)).id}`), { look: "small" }),
    button("Change", () => changeSchedule(it), { look: "small" }),
    it.status !== "ended" &&
      button(paused ? "Resume" : "Pause", () => post(`${url}/${paused ? "resume" : "pause"}`), { look: "small" }),
    button("Remove", confirm, { look: "small quiet" }),
  );
}
