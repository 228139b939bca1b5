// Inputs made from a JSON Schema. Each value keeps its type, and one that was not touched is kept exactly.

import { h } from "../lib/dom.js";
import { Exact, isObject, parse, stringify } from "../lib/json.js";
import { field, select } from "./controls.js";
import { hasHidden } from "./text.js";

/** The names of texts in which a line break is a mistake, so that Enter submits the form. */
const ONE_LINE =
  /(^|[_-])(path|file|filename|folder|dir|directory|source|destination|from|to|url|name|id|title|subject)$/i;

/** @typedef {{element: HTMLElement, read: () => unknown}} Input `read` gives undefined to leave the value out. */

/** @param {Schema} schema @param {Fields} values @returns {{element: HTMLElement, read: () => Fields}} */
export function schemaForm(schema, values) {
  const [given, known] = [new Map(Object.entries(values)), new Map(Object.entries(schema.properties ?? {}))];
  const inputs = [...new Set([...given.keys(), ...known.keys()])].map((name) => {
    return { name, ...input(name, known.get(name) ?? {}, given.get(name), schema.required?.includes(name) ?? false) };
  });
  const read = () => Object.fromEntries(inputs.map((it) => [it.name, it.read()]).filter(([, it]) => it !== undefined));
  return {
    element: h(
      "div",
      "form",
      inputs.map((it) => it.element),
    ),
    read,
  };
}

/**
 * The form of a workflow's inputs, where one with no default is required and may not be blank.
 * @param {Record<string, Schema>} inputs @param {Fields} values
 */
export function inputsForm(inputs, values = {}) {
  const required = Object.keys(inputs).filter((it) => inputs[it]?.default === undefined);
  const form = schemaForm({ properties: inputs, required }, values);
  const read = () => {
    const given = form.read();
    const blank = required.find((it) => typeof given[it] === "string" && given[it].trim() === "");
    if (blank !== undefined) throw new Error(`\`${blank}\` is required`);
    return given;
  };
  return { element: form.element, read };
}

/** @param {Schema} schema @param {unknown} value */
function kindOf(schema, value) {
  if (value === undefined || value === null) return [schema.type].flat().find((it) => it !== "null") ?? "any";
  if (value instanceof Exact) return "number";
  return Array.isArray(value) ? "array" : typeof value;
}

/** @param {string} name @param {Schema} schema @param {unknown} value @param {boolean} required @returns {Input} */
function input(name, schema, value, required) {
  if (isObject(value) && schema.properties) {
    const inner = schemaForm(schema, value);
    return { element: h("fieldset", {}, h("legend", {}, name), inner.element), read: inner.read };
  }
  const kind = kindOf(schema, value);
  const shown =
    value === undefined || (value === null && kind === "string")
      ? ""
      : kind === "string"
        ? String(value)
        : stringify(value, 2);
  const choices = schema.enum ?? (kind === "boolean" ? [true, false] : null);
  const control = choices ? choice(choices, value, required) : box(name, kind, shown, schema);
  const [untouched, isText] = [control.value, kind === "string" && !choices];
  const hints = [
    schema.description,
    !isText && !choices && (["number", "integer"].includes(kind) ? "A number." : "As JSON."),
    !required && value === undefined && "Optional.",
    hasHidden(shown) && "It holds hidden characters, which the card spells out.",
  ];
  const read = () => {
    if (value !== undefined && control.value === untouched) return value;
    if (control.value === "") return required && isText ? "" : undefined;
    // A text box has only one kind of line ending.
    if (isText && shown.includes("\r\n")) return control.value.replaceAll("\n", "\r\n");
    return isText ? control.value : typed(name, kind, control.value);
  };
  return { element: field(name, control, hints.filter(Boolean).join(" ")), read };
}

/** @param {unknown[]} choices @param {unknown} value @param {boolean} required */
function choice(choices, value, required) {
  const all = new Map(
    [...choices, value]
      .filter((it) => it !== undefined)
      .map((it) => [stringify(it), typeof it === "string" ? it : stringify(it)]),
  );
  return select(
    required && value !== undefined ? [...all] : [["", "Not set"], ...all],
    value === undefined ? "" : stringify(value),
  );
}

/** @param {string} name @param {string} kind @param {string} shown @param {Schema} schema */
function box(name, kind, shown, schema) {
  const placeholder = schema.default !== undefined && schema.default !== null && stringify(schema.default);
  const common = { class: "mono", spellcheck: "false", autocapitalize: "off", placeholder };
  const rows = Math.min(12, shown.split("\n").length + Math.floor(shown.length / 70));
  const words = name.replace(/(?<=[a-z])(?=[A-Z])/g, "_");
  const isLine = kind === "string" && ONE_LINE.test(words) && !/[\r\n]/.test(shown);
  const control = isLine || ["number", "integer"].includes(kind) ? h("input", common) : h("textarea", { ...common, rows });
  control.value = shown;
  return control;
}

/** @param {string} name @param {string} kind @param {string} text */
function typed(name, kind, text) {
  const isNumber = ["number", "integer"].includes(kind);
  try {
    const value = parse(text);
    if (!isNumber || typeof value === "number" || value instanceof Exact) return value;
  } catch {
    // The message below says more than the parser's.
  }
  throw new Error(`\`${name}\` must be ${isNumber ? "a number" : "JSON, with text in double quotes"}`);
}
