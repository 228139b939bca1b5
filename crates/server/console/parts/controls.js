// Buttons, forms, dialogs and the other small parts that every page uses.

import { fill, focus, h, newId } from "../lib/dom.js";
import { capital, sentence } from "../lib/format.js";
import { icon } from "./icons.js";
import { ticked } from "./text.js";

/** @import { Icon } from "./icons.js" */

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {unknown} error */
export const explained = (error) => ticked(sentence(error instanceof Error ? error.message : String(error)));

/** @param {Child} text @param {string} tone */
export function toast(text, tone = "") {
  const note = h("p", `toast ${tone}`, text);
  toasts.replaceChildren(note);
  setTimeout(() => note.remove(), tone ? 10_000 : 4000);
}

/**
 * Runs `act` with `element` marked busy. It is not disabled, which would take the keyboard's place away.
 * @param {HTMLElement} element @param {() => unknown} act @param {(error: unknown) => void} failed
 */
async function busy(element, act, failed) {
  if (element.ariaDisabled) return;
  element.ariaDisabled = "true";
  try {
    await act();
  } catch (error) {
    failed(error);
  } finally {
    element.ariaDisabled = null;
  }
}

/** @param {Child} label @param {() => unknown} act @param {{look?: string, icon?: Icon, name?: string}} options */
export function button(label, act, { look = "", icon: picture, name } = {}) {
  const element = h("button", { type: "button", class: `button ${look}`, "aria-label": name, title: !label && name });
  fill(element, picture && icon(picture), label);
  // The second half of a double click may land on a card that the first half brought up.
  element.onclick = (event) => event.detail < 2 && busy(element, act, (error) => toast(explained(error), "bad"));
  return element;
}

/** @param {string} label @param {HTMLElement} input @param {Child} [hint] */
export function field(label, input, hint) {
  const help = hint && h("small", { id: newId() }, hint);
  input.id = newId();
  if (help) input.setAttribute("aria-describedby", help.id);
  return h("div", "field", h("label", { for: input.id }, label), input, help);
}

/** @param {[value: string, label: string][]} options @param {string} [chosen] */
export function select(options, chosen) {
  const option = (/** @type {[string, string]} */ [value, label]) => new Option(label, value, false, value === chosen);
  return h("select", {}, options.map(option));
}

/**
 * A form that says what went wrong in place, and keeps what was typed.
 * @param {Child} inputs @param {string} label @param {() => unknown} submit @param {Child[]} otherButtons
 */
export function form(inputs, label, submit, ...otherButtons) {
  const [fault, send] = [h("p", { class: "fault", role: "alert" }), h("button", "button primary", label)];
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    fill(fault);
    busy(send, submit, (error) => fill(fault, explained(error)));
  };
  return h("form", { class: "form", onsubmit }, inputs, fault, h("div", "actions", send, otherButtons));
}

/** @param {string} title @param {(close: () => void) => Child} content */
function dialog(title, content) {
  const heading = h("h2", { id: newId() }, title);
  const box = h("dialog", { "aria-labelledby": heading.id });
  box.onclose = () => box.remove();
  fill(
    box,
    heading,
    content(() => box.close()),
  );
  document.body.append(box);
  box.showModal();
}

/**
 * A dialog that holds one form.
 * @param {string} title
 * @param {Child} inputs
 * @param {string} label
 * @param {() => unknown} submit
 */
export function ask(title, inputs, label, submit) {
  dialog(title, (close) => form(inputs, label, () => Promise.resolve(submit()).then(close), button("Close", close)));
}

/**
 * Shows a secret that is never shown again.
 * @param {string} title
 * @param {string} label
 * @param {string} secret
 * @param {Child} notes
 */
export function reveal(title, label, secret, notes) {
  const input = h("input", { class: "mono", readonly: true, value: secret });
  input.onfocus = () => input.select();
  const copy = button(
    "Copy",
    async () => {
      await navigator.clipboard.writeText(secret);
      fill(copy, icon("check"), "Copied");
    },
    { look: "primary" },
  );
  dialog(title, (close) =>
    h("div", "form", field(label, input), notes, h("div", "actions", isSecureContext && copy, button("Done", close))),
  );
}

const TONES = {
  good: ["succeeded", "approved", "answered", "allow", "active", "up"],
  bad: ["failed", "denied", "deny", "down"],
  held: ["waiting", "uncertain", "ask", "paused", "held"],
  live: ["running", "starting"],
};

/** @param {string} status */
export const toneOf = (status) => Object.entries(TONES).find(([, all]) => all.includes(status))?.[0] ?? "";

/** @param {string} status */
export const badge = (status) => h("span", `badge ${toneOf(status)}`, capital(status));

/** @param {string} tone @param {Icon} picture @param {Child[]} text */
export const callout = (tone, picture, ...text) => h("div", `callout ${tone}`, icon(picture), h("div", {}, text));

/** @param {Icon} picture @param {string} heading @param {Child} text */
export const empty = (picture, heading, text) =>
  h("div", "empty", icon(picture), h("strong", {}, heading), h("p", {}, text));

/** @param {Child} title @param {Child} lead @param {Child[]} actions */
export function header(title, lead, ...actions) {
  return h("header", "head", h("div", {}, h("h1", {}, title), lead && h("p", {}, lead)), h("div", "actions", actions));
}

/** @param {string} title @param {Child} body @param {Child[]} actions */
export function section(title, body, ...actions) {
  return h("section", "section", h("div", "section-head", h("h2", {}, title), h("div", "actions", actions)), body);
}

/** One line of a list. @param {Child} title @param {Child} detail @param {Child[]} ends */
export function row(title, detail, ...ends) {
  return h(
    "li",
    "row",
    h("div", "row-main", h("div", "row-title", title), detail && h("div", "row-detail", detail)),
    h("div", "actions", ends),
  );
}

/** Small facts with a dot between them. @param {Child[]} facts */
export const dotted = (...facts) => facts.filter(Boolean).map((it, at) => [at > 0 && " · ", it]);

/** Moves the keyboard into what has just appeared. @param {HTMLElement} area */
export function enter(area) {
  focus(area.querySelector("input, textarea, select") ?? area);
}
