// Where a message is typed. What was typed outlives a reload.

import { me, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { button, explained } from "./controls.js";
import { icon } from "./icons.js";
import { exact } from "./text.js";

/**
 * @param {string} conversation
 * @param {() => number} shown the last event on the screen
 * @param {(text: string, seen: number) => unknown} send
 */
export function composer(conversation, shown, send) {
  const [key, hasKeyboard] = [`draft/${me.name}/${conversation}`, matchMedia("(hover: hover)").matches];
  const input = h("textarea", {
    rows: 1,
    "aria-label": "Message",
    placeholder: "Ask, or say what you want done",
    autofocus: hasKeyboard,
    dir: "auto",
  });
  input.value = sessionStorage.getItem(key) ?? "";
  // A yes can only be about what was on the screen when its first letter was typed.
  let [seen, wasEmpty] = [0, !input.value];
  const changed = () => {
    if (wasEmpty) seen = shown();
    wasEmpty = !input.value;
    sessionStorage.setItem(key, input.value);
  };
  input.oninput = changed;
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
    event.preventDefault();
    element.requestSubmit();
  };

  /** @type {Set<() => void>} */
  const turns = new Set();
  const stop = button("", () => turns.forEach((abort) => abort()), {
    icon: "stop",
    name: "Stop waiting for the reply",
  });
  stop.hidden = true;

  const [adding, faults] = [h("p", { class: "note", role: "status" }), h("p", { class: "fault", role: "alert" })];
  let uploads = 0;
  /** Stores each file, and puts its path into the message. @param {File[]} files */
  async function attach(files) {
    fill(faults);
    uploads++;
    for (const file of files) {
      fill(adding, "Adding ", exact(file.name), "… The message can be sent after that.");
      try {
        const stored = await upload(file);
        input.value += `${/\S$/.test(input.value) ? " " : ""}${stored} `;
        changed();
      } catch (error) {
        faults.append(h("span", {}, exact(file.name), " was not added. ", explained(error), " "));
      }
    }
    if (--uploads === 0) fill(adding);
    if (hasKeyboard) input.focus();
  }
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.onchange = () => {
    attach([...(picker.files ?? [])]);
    picker.value = "";
  };
  const pick = button("", () => picker.click(), { look: "quiet", icon: "plus", name: "Add a file" });

  const element = h(
    "form",
    "composer",
    adding,
    faults,
    picker,
    h("div", {}, pick, input, stop, h("button", { class: "button primary", "aria-label": "Send" }, icon("send"))),
  );
  element.onsubmit = (event) => {
    event.preventDefault();
    if (!input.value.trim() || uploads > 0) return;
    fill(faults);
    send(input.value.trim(), seen);
    input.value = "";
    changed();
  };
  return {
    element,
    /** Takes the files that are dropped on `area`. Dropped text is left to the browser. @param {HTMLElement} area */
    takeDrops(area) {
      const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
      area.ondragover = (event) => {
        if (!hasFiles(event)) return;
        event.preventDefault();
        element.classList.add("dropping");
      };
      area.ondragleave = () => element.classList.remove("dropping");
      area.ondrop = (event) => {
        if (!hasFiles(event)) return;
        event.preventDefault();
        element.classList.remove("dropping");
        attach([...(event.dataTransfer?.files ?? [])]);
      };
    },
    /** Gives back words that were refused, unless others have been typed since. @param {string} text */
    restore(text) {
      input.value ||= text;
      changed();
    },
    /** Offers Stop until the returned function is called. @param {() => void} abort */
    working(abort) {
      turns.add(abort);
      stop.hidden = false;
      return () => {
        turns.delete(abort);
        stop.hidden = turns.size === 0;
      };
    },
  };
}
