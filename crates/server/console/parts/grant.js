// Giving a grant: a standing yes to one narrow kind of call.

import { get, me, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ask, callout, field, select, toast } from "./controls.js";
import { schemaForm } from "./schema-form.js";
import { ticked } from "./text.js";

/** Arguments that say what a call runs, or what it reaches. */
const TARGETS = ["command", "path", "from", "to", "cc", "bcc", "url"];

/** @param {Scope} [like] what the form starts from */
export async function giveGrant(like) {
  /** @type {List<Tool>} */
  const { items } = await get("/v1/tools");
  const tools = items.filter((it) => (like ? it.name === like.tool : it.verdict === "ask"));
  const tool = select(tools.map((it) => [it.name, it.name]));
  const caller = h("input", { required: true, value: like?.caller ?? me.name, autocapitalize: "off" });
  const lasts = select(
    [
      ["1h", "An hour"],
      ["1d", "A day"],
      ["7d", "A week"],
      ["30d", "30 days"],
    ],
    "1d",
  );
  const scope = h("div", "form");

  function drawScope() {
    const schema = tools.find((it) => it.name === tool.value)?.inputSchema ?? {};
    const names = new Set([...Object.keys(like?.args ?? {}), ...(like?.free ?? []), ...Object.keys(schema.properties ?? {})]);
    const all = [...names].map((name) => argument(name, schema, like));
    const freed = () => all.filter((it) => it.box.checked).map((it) => it.name);
    const warning = h("div", { "aria-live": "polite" });
    const update = () => {
      for (const { box, holder } of all) holder.hidden = holder.disabled = box.checked;
      fixed.hidden = freed().length === all.length;
      fill(warning, width(tool.value, freed(), all.length));
    };
    const ticks = h("div", "actions", all.map(({ name, box }) => h("label", "tick", box, name)));
    const fixed = h("fieldset", {}, h("legend", {}, "The others must be exactly"), h("div", "form", all.map((it) => it.holder)));
    fill(scope, all.length > 0 && h("fieldset", { onchange: update }, h("legend", {}, "May have any value"), ticks), warning, fixed);
    update();
    return () => {
      const given = all.filter((it) => !it.box.checked).flatMap((it) => Object.entries(it.read()));
      // A box that was left empty fixes nothing, so the server asks what is meant.
      const args = given.filter(([name, value]) => value !== "" || like?.args[name] === "");
      return { free: freed(), args: Object.fromEntries(args) };
    };
  }
  let read = drawScope();
  tool.onchange = () => (read = drawScope());
  const inputs = [
    field("Tool", tool),
    h("div", "filters", field("For calls by", caller), field("Lasts", lasts)),
    scope,
  ];
  ask("Allow calls without asking", inputs, "Give the grant", async () => {
    const terms = { tool: tool.value, caller: caller.value, workspace: like?.workspace ?? null, for: lasts.value };
    await post("/v1/grants", { ...terms, ...read() });
    toast("Granted. The Gate page lists it, and revokes it.");
  });
}

/** The tick that frees an argument, and the input that fixes it. @param {string} name @param {Schema} schema @param {Scope} [like] */
function argument(name, schema, like) {
  const own = { properties: { [name]: schema.properties?.[name] ?? {} }, required: schema.required };
  const { element, read } = schemaForm(own, like && name in like.args ? { [name]: like.args[name] } : {});
  const box = h("input", { type: "checkbox", value: name, checked: like?.free.includes(name) });
  return { name, box, read, holder: h("fieldset", { class: "bare", role: "presentation" }, element) };
}

/** A warning, if the grant frees a target or every argument. @param {string} tool @param {string[]} free @param {number} all */
function width(tool, free, all) {
  const wide = free.length === all ? free : free.filter((it) => TARGETS.includes(it));
  const any = wide.map((it) => `any \`${it}\``).join(" and ");
  const words = `This is a wide grant: \`${tool}\` will run with ${any}, and nobody will be asked.`;
  return wide.length > 0 && callout("held", "warning", h("span", {}, ticked(words)));
}
