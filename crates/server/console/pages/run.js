// One run, live: what it waits for, its graph and its timeline.

import { get, path, post, randomKey, send } from "../lib/api.js";
import { fill, focus, h, redraw } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { counted, moment, sentence, took, when } from "../lib/format.js";
import { go } from "../lib/router.js";
import { ask, badge, button, callout, dotted, header, section, toneOf } from "../parts/controls.js";
import { decisions } from "../parts/decisions.js";
import { graph, nodeHead } from "../parts/graph.js";
import { promptCard } from "../parts/prompt-card.js";
import { factsOf, titleOf } from "../parts/run-row.js";
import { schemaForm } from "../parts/schema-form.js";
import { plain, ticked } from "../parts/text.js";
import { drawTimeline } from "../parts/timeline.js";
import { labelled } from "../parts/values.js";

/** The rounds of a loop stand where the first of these among them does. */
const LIVELIEST = [
  "running",
  "uncertain",
  "waiting",
  "failed",
  "declined",
  "expired",
  "cancelled",
  "pending",
  "succeeded",
  "skipped",
];

/** The origins of runs that have no saved workflow behind them. */
const UNSAVED = ["plan", "lookup", "gateway"];

/** The top of the page shows this many failures, and this many characters of each. The timeline has them whole. */
const [MOST_FAILURES, LONGEST_REASON] = [3, 400];

/** @type {Page} */
export async function runPage({ id, signal }) {
  const url = path`/v1/runs/${id}`;
  const [head, notes, cards, timeline, values] = [
    h("div"),
    h("div", "stack"),
    h("div", "stack cards"),
    h("ul", "rows timeline"),
    h("div", "stack"),
  ];
  /** @type {Map<PlanStep, HTMLElement>} */
  const nodes = new Map();
  const prompts = new Set();
  const decided = h("div", { hidden: true });

  /** @type {[List<PlanStep>, List<WorkflowFile>]} */
  const [outline, saved] = await Promise.all([get(`${url}/outline`), get("/v1/workflows")]);
  const drawing = graph(outline.items, (step) => {
    const node = h("button", { type: "button", class: "node", onclick: () => reveal(step) });
    nodes.set(step, node);
    return node;
  });
  /** @param {PlanStep} step @param {string} instance */
  const isOf = (step, instance) => instance.replace(/\[\d+]/g, "") === step.id;
  /** @param {PlanStep} step */
  function reveal(step) {
    const box = [...timeline.children]
      .find((it) => isOf(step, it.getAttribute("data-key") ?? ""))
      ?.querySelector("details");
    if (!box) return;
    box.open = true;
    box.scrollIntoView({ block: "nearest" });
    focus(box.querySelector("summary") ?? box);
  }

  await watch(
    signal,
    (changes) => changes.runs.includes(id),
    async () => {
      /** @type {Run} */
      const run = await get(url);
      /** @type {string[]} */
      const later = run.finished_at ? (await get(`${url}/rewinds`)).runs : [];
      redraw(head, [run.status, run.tool_calls, run.model_calls], () => heading(run, url, saved.items));
      redraw(notes, [run.error, run.wake_at, run.status, later], () => [remarks(run), rewinds(later)]);
      redraw(values, run.outputs, () => [
        Object.keys(run.input ?? {}).length > 0 && labelled("The run’s input", run.input),
        run.outputs !== null && labelled("The run’s output", run.outputs),
      ]);
      /** @type {Prompt[]} */
      const open = [
        ...run.approvals.map((it) => ({ ...it, type: /** @type {const} */ ("approval") })),
        ...run.questions.map((it) => ({ ...it, type: /** @type {const} */ ("question") })),
      ];
      for (const prompt of open.filter((it) => !prompts.has(it.id))) {
        prompts.add(prompt.id);
        cards.append(promptCard({ ...prompt, status: "pending" }, signal));
      }
      for (const [step, node] of nodes) {
        const statuses = run.steps.filter((it) => isOf(step, it.id)).map((it) => it.status);
        const status = LIVELIEST.find((it) => statuses.includes(it)) ?? (run.finished_at ? "skipped" : "pending");
        node.className = `node ${toneOf(status)}`;
        fill(node, nodeHead(step, [statuses.length > 1 && h("small", {}, `×${statuses.length}`), badge(status)]));
      }
      drawTimeline(
        timeline,
        run,
        (step) =>
          step.started_at &&
          button("Rewind to this step", () => rewind(run, step, url), { look: "small", icon: "rewind" }),
      );
      const past = run.finished_at && (await decisions(url, prompts));
      fill(decided, past);
      decided.hidden = !past;
    },
  )();
  return h(
    "div",
    "page run-page",
    head,
    notes,
    cards,
    decided,
    h("div", "split", section("Graph", h("div", "card", drawing)), section("Timeline", [timeline, values])),
  );
}

/** @param {Run} run @param {string} url @param {WorkflowFile[]} saved */
function heading(run, url, saved) {
  const isRepeatable = run.finished_at && !run.dry && !UNSAVED.includes(run.origin.kind);
  const current = isRepeatable && saved.find((it) => it.name === run.workflow && !it.error);
  const cancel = () =>
    ask(
      "Cancel this run?",
      h("p", {}, "Nothing more will start. What was already done stays done."),
      "Cancel the run",
      () => post(`${url}/cancel`),
    );
  const again = async () => go(path`/runs/${(await post(`${url}/ask-again`)).id}`);
  const facts = dotted(
    ...factsOf(run),
    when(run.started_at),
    took(run),
    counted(run.tool_calls, "tool call"),
    run.model_calls > 0 && counted(run.model_calls, "model call"),
    run.tokens > 0 && counted(run.tokens, "token"),
    h("code", {}, run.id),
  );
  return header(
    plain(titleOf(run)),
    [h("span", { role: "status" }, badge(run.status)), " ", facts],
    !run.finished_at && button("Cancel the run", cancel, { icon: "stop" }),
    run.status === "expired" && button("Ask again", again, { icon: "rewind" }),
    current && button("Run again", () => runAgain(run, current)),
  );
}

/** @param {Run} run @param {WorkflowFile} workflow */
function runAgain(run, { name, inputs }) {
  const kept = Object.entries(run.input ?? {}).filter(([it]) => Object.hasOwn(inputs, it));
  const required = Object.keys(inputs).filter((it) => inputs[it]?.default === undefined);
  const form = schemaForm({ properties: inputs, required }, Object.fromEntries(kept));
  const words = "It runs the workflow as it is saved now, from its first step, in your name and in the server’s workspace.";
  const headers = { "idempotency-key": randomKey() };
  ask(`Run ${name} again`, [h("p", {}, words), form.element], "Run", async () => {
    go(path`/runs/${(await send("POST", "/v1/runs", { workflow: name, input: form.read() }, { headers })).id}`);
  });
}

/** The error of a step that holds others names the one inside it that failed. @param {Run} run */
function failures(run) {
  const failed = run.steps.filter((it) => it.status === "failed" && it.error && !it.id.includes("."));
  const reason = (/** @type {Step} */ { id, error }) =>
    callout("bad", "warning", h("span", {}, ticked(sentence(`Step \`${id}\` failed: ${clipped(error ?? "")}`))));
  return failed.slice(-MOST_FAILURES).map(reason);
}

/** @param {string} text */
const clipped = (text) => (text.length > LONGEST_REASON ? `${text.slice(0, LONGEST_REASON)}…` : text);

/** @param {Run} run */
function remarks(run) {
  const onTimer = run.status === "waiting" && run.approvals.length + run.questions.length === 0;
  const awaited = run.origin.kind === "gateway" ? "its agent to come back" : "a timer";
  return [
    run.error && callout(toneOf(run.status), "warning", h("span", {}, ticked(sentence(run.error)))),
    run.status === "failed" && !run.error && failures(run),
    onTimer &&
      run.wake_at &&
      callout("held", "clock", h("span", {}, `It waits for ${awaited}, until ${moment(run.wake_at)}.`)),
    run.dry &&
      callout("", "gate", h("span", {}, "A dry run makes only look-ups. Each other step says what the gate would do.")),
    run.origin.from &&
      callout(
        "",
        "rewind",
        h(
          "span",
          {},
          "It was rewound from ",
          h("a", { href: path`/runs/${run.origin.from}` }, "an earlier run"),
          ", which stays as it was.",
        ),
      ),
  ];
}

/** @param {string[]} ids */
function rewinds(ids) {
  const links = ids.map((id, at) => [
    at > 0 && ", ",
    h("a", { href: path`/runs/${id}` }, ids.length > 1 ? `later run ${at + 1}` : "a later run"),
  ]);
  return ids.length > 0 && callout("", "rewind", h("span", {}, "It was taken up again in ", links, "."));
}

/** @param {Run} run @param {Step} step @param {string} url */
function rewind(run, step, url) {
  const input = schemaForm({ required: Object.keys(run.input ?? {}) }, run.input ?? {});
  const words = h(
    "p",
    {},
    "A new run starts at this step, and keeps the results before it, except those that read an input that you change. A call with effects that once started asks again.",
  );
  ask(`Rewind to ${step.id}`, [words, input.element], "Rewind", async () => {
    go(path`/runs/${(await post(`${url}/rewind`, { step: step.id, input: input.read() })).id}`);
  });
}
