// An input for when something should run, which shows its next firings as it is typed.

import { get, me, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { explained, field } from "./controls.js";
import { ticked } from "./text.js";

/** The person's time zone, or else the browser's, in which timings are read unless they name another. */
const zone = () => me.session?.zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {Firings} it */
const zoneOf = (it) => it.when.slice(it.when.lastIndexOf("("));

/** With `current`, the timing in force, it may be left empty. @param {string} [current] */
export function timingField(current) {
  const input = h("input", { required: !current, placeholder: "every weekday at 8", autocapitalize: "off" });
  const preview = h("div", { class: "firings", role: "status" });
  /** @returns {Promise<Firings>} */
  const firings = () => get(path`/v1/firings?when=${input.value}&zone=${zone()}`);
  /** @param {Firings} it */
  const described = (it) => [
    h("strong", {}, it.when),
    it.assumptions.map((assumed) => h("p", {}, "Assumed: ", ticked(assumed))),
    h(
      "ul",
      {},
      it.next.map((at) => h("li", {}, moment(at))),
    ),
  ];
  let timer = 0;
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const typed = input.value;
      const shown = typed.trim() && (await firings().then(described, explained));
      if (input.value === typed) fill(preview, shown);
    }, 250);
  };
  async function withZone() {
    const [words, wanted] = [input.value, zoneOf(await firings())];
    for (const spelt of [words, `${words} ${zone()}`]) {
      const found = await get(path`/v1/firings?when=${spelt}`).catch(() => null);
      if (found && zoneOf(found) === wanted) return spelt;
    }
    throw new Error("name the time zone, as in `every weekday at 8 Berlin time`");
  }
  const hint = current ? `Now ${current}. Leave this empty to keep that.` : "In words, or as a cron line.";
  return {
    element: h("div", "form", field("When", input, hint), preview),
    /** The fields of a request, or none if it was left empty. */
    fields: () => (current && !input.value.trim() ? {} : { when: input.value, zone: zone() }),
    /** The words for a chat, which name the zone where the server would assume another. */
    read: withZone,
  };
}
