// Choosing and trying a model.

import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ask, field, select, toast } from "./controls.js";
import { freshSignIn } from "./password.js";

/** @type {[value: string, label: string][]} */
const PROVIDERS = [
  ["embedded", "A small model on this machine, with no key"],
  ["ollama", "Ollama"],
  ["anthropic", "Anthropic"],
  ["openai", "OpenAI"],
  ["gemini", "Gemini"],
  ["other", "Another server that speaks OpenAI’s API"],
  ["none", "No model"],
];

export async function chooseModel() {
  const [provider, details, fresh] = [select(PROVIDERS), h("div", "form"), await freshSignIn()];
  const plain = { autocapitalize: "off", autocomplete: "off", spellcheck: "false" };
  const [name, address, key] = [h("input", plain), h("input", { ...plain, type: "url" }), h("input", { ...plain, type: "password" })];
  const isHosted = () => !["embedded", "none"].includes(provider.value);
  const draw = () => {
    const isOwn = ["ollama", "other"].includes(provider.value);
    // What was typed for one provider must not go to another.
    for (const input of [name, address, key]) input.value = "";
    [name.required, address.required] = [isOwn, provider.value === "other"];
    fill(details, isHosted() && [
      isOwn && field("Address", address, provider.value === "ollama" && "Leave it empty if Ollama is on Sayso’s machine."),
      field("Model’s name", name, !isOwn && "Leave it empty for the usual one."),
      provider.value !== "ollama" && field("Key", key, "It is kept on the server, and never shown again."),
    ]);
  };
  provider.onchange = draw;
  draw();
  ask("Choose a model", [field("Provider", provider), details, fresh.input], "Try it and save", async () => {
    await fresh.prove();
    const chosen = provider.value === "other" ? "openai" : provider.value;
    await post("/v1/settings/model", { provider: chosen, name: name.value, base_url: address.value, key: key.value });
    toast(isHosted() ? "The model answered, and is in use." : "The choice is saved.");
  });
}
