// Giving a grant: a standing yes to one narrow kind of call.

import { get, me, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ask, field, select, toast } from "./controls.js";
import { schemaForm } from "./schema-form.js";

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
    const [properties, values] = [schema.properties ?? {}, schemaForm(schema, like?.args ?? {})];
    const boxes = Object.keys(properties).map((name) =>
      h("input", { type: "checkbox", value: name, checked: like?.free.includes(name) }),
    );
    const ticks = boxes.map((box) => h("label", "tick", box, box.value));
    fill(
      scope,
      boxes.length > 0 && h("fieldset", {}, h("legend", {}, "May have any value"), h("div", "actions", ticks)),
      boxes.length > 0 && h("fieldset", {}, h("legend", {}, "The others must be exactly"), values.element),
    );
    return () => {
      const free = boxes.filter((box) => box.checked).map((box) => box.value);
      // A box that was left empty fixes nothing, so the server asks what is meant.
      const isFixed = (/** @type {[string, unknown]} */ [name, value]) =>
        !free.includes(name) && (value !== "" || like?.args[name] === "");
      return { free, args: Object.fromEntries(Object.entries(values.read()).filter(isFixed)) };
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
