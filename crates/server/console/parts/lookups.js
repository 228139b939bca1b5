// The look-ups of a turn that is under way, in one fold.

import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { button } from "./controls.js";
import { exact } from "./text.js";

/** @param {() => void} stop */
export function lookups(stop) {
  const [summary, list] = [h("summary"), h("ol")];
  const fold = h("details", "fold", summary, list);
  const element = h("div", { class: "lookups", hidden: true }, fold, button("Stop", stop, { look: "small" }));
  return {
    element,
    /** @param {string} tool */
    add(tool) {
      const name = () => h("code", {}, exact(tool));
      list.append(h("li", {}, name()));
      const count = list.children.length;
      fill(summary, counted(count, "look-up"), count > 1 ? ", the latest with " : " with ", name());
      element.hidden = false;
    },
  };
}
