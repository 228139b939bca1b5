// Copying, renaming and deleting a workflow, and what uses one.

import { get, path, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dropDraft } from "../lib/drafts.js";
import { capital } from "../lib/format.js";
import { go } from "../lib/router.js";
import { ask, field, row, toast } from "./controls.js";
import { plain } from "./text.js";

/** @param {WorkflowUse} it */
function useRow({ kind, name, when }) {
  if (kind === "webhook") return row(plain(name), "Webhook");
  if (kind === "workflow") return row(h("a", { href: path`/workflows/${name}` }, plain(name)), "Workflow");
  return row(h("a", { href: "/workflows" }, capital(when ?? name)), `Schedule ${name}`);
}

/** @param {string} name */
export async function usesList(name) {
  /** @type {List<WorkflowUse>} */
  const { items } = await get(path`/v1/workflows/${name}/uses`);
  return items.length > 0 ? h("ul", "rows", items.map(useRow)) : h("p", {}, "No schedule, workflow or webhook.");
}

/** @param {string} name @param {"copy" | "rename"} verb @param {string} suggested @param {string} done */
function askForName(name, verb, suggested, done) {
  const input = h("input", { required: true, value: suggested, autocapitalize: "off" });
  ask(`${capital(verb)} ${name}`, field("New name", input), capital(verb), async () => {
    const saved = await post(path`/v1/workflows/${name}/${verb}`, { to: input.value.trim() });
    go(path`/workflows/${saved.name}`);
    toast(done);
  });
}

export const copyWorkflow = (/** @type {string} */ name) => askForName(name, "copy", `${name} copy`, "Copied.");
export const renameWorkflow = (/** @type {string} */ name) => askForName(name, "rename", name, "Renamed.");

/** @param {string} name */
export function deleteWorkflow(name) {
  const note = h("p", {}, plain(name), " will be gone. Runs that have started go on.");
  ask("Delete this workflow?", note, "Delete", async () => {
    await remove(path`/v1/workflows/${name}`);
    dropDraft(name);
    go("/workflows");
    toast("Deleted.");
  });
}
