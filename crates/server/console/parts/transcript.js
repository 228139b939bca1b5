// A conversation's stored events, each shown once and in order.

import { get, path } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { badge, button } from "./controls.js";
import { icon } from "./icons.js";
import { prose } from "./markdown.js";
import { planCard } from "./plan-card.js";
import { promptCard } from "./prompt-card.js";
import { exact, plain, recorded } from "./text.js";

const PAGE = 60;

/** @param {"record" | "model"} source @param {Child} body @param {Child[]} more */
export function message(source, body, ...more) {
  const label = h("p", "source", icon(source), source === "model" ? "Model" : "Record");
  label.title = source === "model" ? "Written by a model, which can be wrong" : "Written by Sayso's own code";
  return h("div", `message ${source}`, label, h("div", "words", body), more);
}

/** @param {string} text */
export const said = (text) => h("p", { class: "said", dir: "auto" }, plain(text));

/** A run's status. One that had not ended is followed until it does. @param {{id: string, status: string}} run @param {AbortSignal} signal */
function standing({ id, status }, signal) {
  if (!["running", "waiting", "uncertain"].includes(status)) return badge(status);
  const [element, ended] = [h("span", {}, badge(status)), new AbortController()];
  const read = async () => {
    /** @type {Run} */
    const now = await get(path`/v1/runs/${id}`);
    redraw(element, now.status, () => [now.status !== status && h("span", "note", "Now "), badge(now.status)]);
    if (now.finished_at) ended.abort();
  };
  watch(AbortSignal.any([signal, ended.signal]), (changes) => changes.runs.includes(id), read)().catch(() => {});
  return element;
}

export class Transcript {
  element = h("div", { class: "transcript", role: "log", "aria-label": "The conversation" });
  /** The sequence numbers of the first and the last event that are shown. */
  first = 0;
  last = 0;
  /** @type {Map<string, HTMLElement>} The latest card of each prompt. */
  cards = new Map();

  /** @param {string} name @param {Say} say @param {AbortSignal} signal */
  constructor(name, say, signal) {
    this.url = path`/v1/conversations/${name}`;
    this.say = say;
    this.signal = signal;
  }

  /** Reads what is new. It gives a function that shows it, so that the caller can keep its place around that. */
  async read() {
    /** @type {Posted[]} */
    const events = this.last ? [] : (await get(`${this.url}/events?limit=${PAGE}`)).items;
    for (let after = this.last && String(this.last); after;) {
      const page = await get(`${this.url}/events?after=${after}`);
      events.push(...page.items);
      after = page.next;
    }
    /** @type {{open: string[]}} */
    const { open } = await get(this.url);
    return () => {
      for (const event of events) this.element.append(this.draw(event, true));
      this.first ||= events[0]?.seq ?? 0;
      this.last = events.at(-1)?.seq ?? this.last;
      for (const [id, card] of this.cards) card.classList.toggle("open", open.includes(id));
      return events;
    };
  }

  async readEarlier() {
    const after = Math.max(0, this.first - 1 - PAGE);
    /** @type {List<Posted>} */
    const { items } = await get(`${this.url}/events?after=${after}&limit=${this.first - 1 - after}`);
    for (const event of items.reverse()) this.element.prepend(this.draw(event, false));
    this.first = after + 1;
  }

  /** @param {Posted} event @param {boolean} isLatest */
  draw(event, isLatest) {
    if (event.type === "said") return said(event.text);
    if (event.type !== "message" && event.type !== "run") return this.card(event, isLatest);
    // These buttons act on the latest event that offers them, so only that one keeps them.
    const choices =
      isLatest &&
      event.choices?.map((label) => {
        this.element.querySelector(`[data-choice="${CSS.escape(label)}"]`)?.remove();
        return h(
          "div",
          { class: "actions", "data-choice": label },
          button(label, () => this.say(label), { look: "small" }),
        );
      });
    if (event.type === "message")
      return message(event.source, (event.source === "model" ? prose : recorded)(event.text), choices);
    const link = h("a", { href: path`/runs/${event.id}` }, "See the run");
    const needsYou = ["waiting", "uncertain"].includes(event.status) && event.text.endsWith("needs you.");
    // The card that follows says the same, and stays true.
    return needsYou
      ? ""
      : message("record", recorded(event.text), h("div", "actions", standing(event, this.signal), link), choices);
  }

  /** @param {Posted & (Prompt | Plan)} event @param {boolean} isLatest */
  card(event, isLatest) {
    const moved = h("p", "note", "This card is shown again below.");
    if (!isLatest && this.cards.has(event.id)) return moved;
    const card =
      event.type === "plan"
        ? planCard(event, this.say)
        : event.type === "question" && !event.run
          ? this.clarification(event)
          : promptCard(event, this.signal, this.say);
    this.cards.get(event.id)?.replaceWith(moved);
    this.cards.set(event.id, card);
    return card;
  }

  /** A question of the conversation's own, which is answered here or by typing. @param {Question} asked */
  clarification(asked) {
    const options = asked.options.map((label, at) => button(exact(label), () => this.say(String(at + 1), asked.id)));
    const cancel = button("Cancel", () => this.say("Cancel", asked.id), { look: "quiet" });
    return message("record", recorded(asked.question), h("div", "actions while-open", options, cancel));
  }
}
