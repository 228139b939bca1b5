// Edits one workflow, checking it and drawing it as it is typed.

import { Problem, get, path, post, send } from "../lib/api.js";
import { fill, focus, h } from "../lib/dom.js";
import { dropDraft, keepDraft, readDraft } from "../lib/drafts.js";
import { codeEditor } from "../parts/code-editor.js";
import { ask, button, callout, explained, header, section, toast } from "../parts/controls.js";
import { graph, plannedNode } from "../parts/graph.js";
import { icon } from "../parts/icons.js";
import { addSchedule, startRun } from "../parts/launch.js";
import { plain, ticked } from "../parts/text.js";
import { copyWorkflow, deleteWorkflow, renameWorkflow, usesList } from "../parts/workflow-actions.js";

const STARTER = `name: health
description: Writes down how this machine is doing
steps:
  - id: cpu
    tool: system.cpu
  - id: memory
    tool: system.memory
  - id: save
    tool: files.write
    args:
      path: health.txt
      content: "\${{ steps.cpu }} \${{ steps.memory }}"
`;

/** @param {string} name @returns {Promise<string>} as a text area would hold it */
const sourceOf = async (name) => (await get(path`/v1/workflows/${name}/source`)).source.replaceAll("\r\n", "\n");

/** @type {Page} */
export async function editorPage({ id }) {
  let [name, saved] = [id, id ? await sourceOf(id) : ""];
  const draft = readDraft(name);
  /** The saved text that the draft was made from. */
  let base = draft?.base ?? saved;
  /** @type {WorkflowDraft | null} */
  let discarded = null;
  const unchanged = () => (name ? saved : STARTER);
  const [warnings, uses] = [h("div", { class: "form", role: "status" }), h("div")];
  const [title, state, drawing] = [h("span", {}, name ? plain(name) : "New workflow"), h("span"), h("div", "card")];
  const findings = h("div", { class: "findings", role: "status" });
  let timer = 0;
  const editor = codeEditor(draft?.text ?? unchanged(), "The workflow, as YAML", () => {
    discarded = null;
    noteDraft();
    clearTimeout(timer);
    timer = setTimeout(() => check().catch(() => {}), 250);
  });
  const isSaved = () => editor.input.value === saved;
  const discard = button("Discard changes", () => swap({ base: saved, text: unchanged() }, undo), { look: "quiet" });
  const undo = button("Undo discard", () => discarded && swap(discarded, discard), { look: "quiet" });

  /** Shows another text, and moves the keyboard to `next`. @param {WorkflowDraft} it @param {HTMLElement} next */
  function swap(it, next) {
    const before = { base, text: editor.input.value };
    [base, editor.input.value] = [it.base, it.text];
    editor.input.dispatchEvent(new Event("input"));
    discarded = next === undo ? before : null;
    noteDraft();
    focus(next);
  }

  function noteDraft() {
    const text = editor.input.value;
    discard.hidden = text === unchanged();
    undo.hidden = !discarded;
    if (discard.hidden) {
      base = saved;
      dropDraft(name);
      return fill(state, name ? "Saved." : "Not saved.");
    }
    fill(
      state,
      keepDraft(name, { base, text }) ? "Not saved. This browser keeps your draft." : "Not saved.",
      base !== saved && " Someone has saved another version since you began it.",
    );
  }

  /** Whether the file now holds something other than `text`. A deleted one does not. @param {string} text */
  const differsFrom = (text) =>
    sourceOf(name).then(
      (now) => now !== text,
      (error) => (error instanceof Problem && error.status === 404 ? false : Promise.reject(error)),
    );

  async function verify() {
    if (await differsFrom(saved)) throw new Error("someone has saved another version; reload the page to see it");
  }

  async function drawUses() {
    if (!name) return;
    const actions = [
      button("Copy", onceSaved(() => copyWorkflow(name)), { look: "small" }),
      button("Rename", onceSaved(() => renameWorkflow(name)), { look: "small" }),
      button("Delete", () => deleteWorkflow(name), { look: "small quiet" }),
    ];
    fill(uses, section("Used by", await usesList(name).catch((error) => h("p", "fault", explained(error))), actions));
  }

  /** Shows what the checker says, and throws if it finds mistakes. @returns {Promise<Outline & {source: string}>} */
  async function check() {
    const source = editor.input.value;
    const found = await post("/v1/outline", { source }).catch((error) => error);
    const mistakes = found instanceof Problem ? found.mistakes : [];
    if (source === editor.input.value) {
      const finding = (/** @type {Mistake} */ it) =>
        button(
          [h("strong", {}, `Line ${it.line}`), h("span", {}, ticked(it.message), it.help && ["; ", ticked(it.help)])],
          () => editor.jumpTo(it),
          { look: "finding" },
        );
      editor.mark(mistakes);
      drawing.classList.toggle("stale", found instanceof Error);
      fill(
        findings,
        mistakes.length > 0
          ? mistakes.map(finding)
          : found instanceof Error
            ? h("p", "fault", explained(found))
            : h("p", "outcome good", icon("check"), "The checker finds no mistakes"),
      );
      if (!(found instanceof Error)) fill(drawing, graph(found.steps, plannedNode));
    }
    if (found instanceof Error)
      throw mistakes.length > 0 ? new Error(`mend the mistake on line ${mistakes[0]?.line} first`) : found;
    return { ...found, source };
  }

  /** Another name makes another file, and replaces none. @param {Outline & {source: string}} it */
  async function write(it) {
    /** @type {{warnings?: string[]}} */
    const reply = await send(
      "PUT",
      path`/v1/workflows/${it.name}`,
      { source: it.source },
      { headers: it.name === name ? {} : { "if-none-match": "*" } },
    );
    dropDraft(name);
    [name, saved, base] = [it.name, it.source, it.source];
    history.replaceState(null, "", path`/workflows/${name}`);
    fill(title, plain(name));
    noteDraft();
    fill(
      warnings,
      reply.warnings?.map((warning) => callout("held", "warning", explained(warning))),
    );
    toast(reply.warnings ? "Saved, but a schedule cannot run it." : "Saved.", reply.warnings ? "bad" : "");
    await drawUses();
  }

  async function save() {
    const checked = await check();
    if (checked.name !== name || !(await differsFrom(base))) return write(checked);
    ask(
      "The file has changed",
      h("p", {}, "Someone saved it after you began editing. Saving now replaces their version."),
      "Replace it",
      () => write(checked),
    );
  }

  /** @param {(workflow: Outline) => unknown} act */
  const onceSaved = (act) => async () => {
    if (!isSaved()) return toast("Save or discard your changes first.", "bad");
    await verify();
    return act(await check());
  };

  noteDraft();
  fill(drawing, h("p", "empty", "The graph appears once the checker finds no mistakes."));
  await Promise.all([check().catch(() => {}), drawUses()]);
  return h(
    "div",
    "page wide",
    header(
      title,
      state,
      discard,
      undo,
      button("Dry run", () => check().then((it) => startRun(it, { drySource: it.source }))),
      button(
        "Run",
        onceSaved((it) => startRun(it, { verify })),
      ),
      button("Schedule", onceSaved((it) => addSchedule(it, verify))),
      button("Save", save, { look: "primary" }),
    ),
    warnings,
    h("div", "split", section("Source", [editor.element, findings]), section("Graph", drawing)),
    uses,
  );
}
