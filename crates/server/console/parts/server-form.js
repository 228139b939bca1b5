// Adding MCP servers, signing in to them, and choosing which of their tools need no approval.

import { path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ask, field, toast } from "./controls.js";
import { freshSignIn } from "./password.js";
import { ticked } from "./text.js";

export async function addServer() {
  const plain = { autocapitalize: "off", autocomplete: "off", spellcheck: "false" };
  const [name, target] = [h("input", { ...plain, required: true }), h("input", { ...plain, required: true, class: "mono" })];
  const [secrets, fresh] = [h("textarea", { ...plain, class: "mono", rows: 2 }), await freshSignIn()];
  const inputs = [
    field("Name", name, "Its tools will be called NAME.tool."),
    field("Address or command", target, "A command starts a program on Sayso’s machine, with Sayso’s rights."),
    field("Headers or variables", secrets, "NAME=VALUE on each line. The values are never shown again."),
    fresh.input,
  ];
  ask("Add an MCP server", inputs, "Try it and add", async () => {
    const lines = secrets.value.split("\n").filter((line) => line.trim());
    const pairs = lines.map((line, at) => {
      const [, key, value] = /^\s*([^=:\s]+)\s*[=:](.*)$/.exec(line) ?? [];
      if (!key || value === undefined) throw new Error(`line ${at + 1} of the headers or variables is not NAME=VALUE`);
      return [key, value.trim()];
    });
    await fresh.prove();
    await post("/v1/settings/servers", { name: name.value.trim(), target: target.value, secrets: Object.fromEntries(pairs) });
    toast("The server is added. Each of its tools asks until you trust it.");
  });
}

/** @param {HTMLElement} report Where to say what became of each entry. */
export async function importServers(report) {
  const text = h("textarea", { autocapitalize: "off", spellcheck: "false", class: "mono", rows: 8, required: true });
  const fresh = await freshSignIn();
  const hint = "JSON or TOML, such as .mcp.json. Each command in it starts a program on Sayso’s machine, with Sayso’s rights.";
  ask("Import servers", [field("Another agent’s settings", text, hint), fresh.input], "Import", async () => {
    await fresh.prove();
    /** @type {Imported} */
    const { added, remarks } = await post("/v1/settings/import", { text: text.value });
    const outcome = added.length > 0 ? "This import trusted nothing: each tool asks until you trust it." : "Nothing was added.";
    fill(report, remarks.map((it) => h("p", "note", ticked(it))), h("p", {}, outcome));
  });
}

/** @param {string} name */
export async function signInTo(name) {
  const [id, secret] = [h("input", { autocapitalize: "off", autocomplete: "off" }), h("input", { type: "password", autocomplete: "off" })];
  const fresh = await freshSignIn();
  const inputs = [
    h("p", {}, "You will go to the server’s own page to agree, and then come back."),
    field("Client ID", id, `Most servers need none. If this one does, register an application with the redirect ${location.origin}/server-sign-in.`),
    field("Client secret", secret),
    fresh.input,
  ];
  ask(`Sign in to ${name}`, inputs, "Continue", async () => {
    await fresh.prove();
    /** @type {{address: string}} */
    const { address } = await post(path`/v1/settings/servers/${name}/sign-in`, { client_id: id.value.trim(), client_secret: secret.value.trim() });
    location.assign(address);
  });
}

/** @param {ServerSettings} server */
export function chooseTrusted({ name, tools }) {
  const boxes = tools.map((tool) => h("input", { type: "checkbox", value: tool.name, checked: tool.trusted }));
  const inputs = [
    h("p", {}, "A tool that you trust as read-only runs without approval. A mark is the server’s own claim."),
    tools.map((tool, at) => h("label", { class: "tick", title: tool.description }, boxes[at], h("span", {}, tool.name, tool.marked ? " (marked read-only)" : " (may change things)"))),
  ];
  const trusted = () => boxes.filter((box) => box.checked).map((box) => box.value);
  ask(`Trust tools of ${name}`, inputs, "Save", () => post(path`/v1/settings/servers/${name}`, { read_only: trusted() }));
}
