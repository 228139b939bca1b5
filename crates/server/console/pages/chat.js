// One conversation, with the list of the others. The store is what is shown; a turn's stream only runs ahead of it.

import { Problem, get, path, randomKey, takeTurn } from "../lib/api.js";
import { fill, h, keyed } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { when } from "../lib/format.js";
import { go } from "../lib/router.js";
import { composer } from "../parts/composer.js";
import { button, callout, explained } from "../parts/controls.js";
import { lookups } from "../parts/lookups.js";
import { prose } from "../parts/markdown.js";
import { progress } from "../parts/progress.js";
import { suggestions } from "../parts/suggestions.js";
import { plain } from "../parts/text.js";
import { Transcript, message, said } from "../parts/transcript.js";

/** @type {string | null} It is never part of an address, so that no link can speak for the person who follows it. */
let opening = null;

/** Has the next chat page send `sentence`. @param {string} sentence */
export function sendOnArrival(sentence) {
  opening = sentence;
}

/** @type {Page} */
export async function chatPage({ id, signal }) {
  const conversation = id || "default";
  /** @type {Say} */
  const say = (text, replyTo) => turn({ message: text, conversation, reply_to: replyTo, seen: transcript.last });
  const transcript = new Transcript(conversation, say, signal);
  const earlier = button(
    "Show earlier messages",
    async () => {
      await transcript.readEarlier();
      earlier.hidden = transcript.first <= 1;
    },
    { look: "small" },
  );
  const welcome = h("div", "welcome", h("h2", {}, "What would you like done?"), suggestions(say));
  const pending = h("div", "transcript");
  const thread = h("div", "thread", earlier, welcome, transcript.element, pending);
  const scroller = h("div", { class: "scroller", tabindex: 0, role: "region", "aria-label": "Messages" }, thread);
  const input = composer(
    conversation,
    () => transcript.last,
    (text, seen) => turn({ message: text, conversation, seen }),
  );

  let pinned = true;
  let lastTop = 0;
  scroller.onscroll = () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
    pinned = atEnd || (pinned && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
  };
  const keepPinned = new ResizeObserver(() => pinned && scroller.scrollTo(0, scroller.scrollHeight));
  [thread, scroller].forEach((it) => keepPinned.observe(it));

  const refresh = watch(
    signal,
    (changes) => changes.conversations.includes(conversation),
    async () => {
      for (const event of (await transcript.read())()) {
        if (event.type === "said") pending.querySelector(".said")?.remove();
        if (event.type === "message" && event.source === "model") pending.querySelector(".message")?.remove();
      }
      welcome.hidden ||= transcript.last > 0;
      earlier.hidden = transcript.first <= 1;
    },
  );

  /** Sending again with the same key cannot take the turn twice. @param {Submission} submission */
  async function turn(submission, key = randomKey()) {
    const [stop, waiting] = [
      new AbortController(),
      h("div", "stack", h("span", { class: "dots", role: "img", "aria-label": "Working" })),
    ];
    const looked = lookups(() => stop.abort());
    const own = h("div", "transcript", said(submission.message), looked.element, waiting);
    let [words, text] = [h("div", "words"), ""];
    pending.append(own);
    [welcome.hidden, pinned] = [true, true];
    const done = input.working(() => stop.abort());
    try {
      await takeTurn(submission, key, stop.signal, (line) => {
        if (line.progress?.state === "looking_up") {
          looked.add(line.progress.tool);
          fill(waiting, waiting.firstChild);
        } else if (line.progress) fill(waiting, waiting.firstChild, progress(line.progress));
        // What a model says after a look-up is a new message.
        if (line.event?.type === "message" && line.event.source === "model") [words, text] = [h("div", "words"), ""];
        if (line.event) refresh().catch(() => {});
        if (!line.text) return;
        if (!text) waiting.before(message("model", words));
        fill(words, prose((text += line.text)));
      });
    } catch (error) {
      const mayPass = error instanceof Problem && (error.status === 0 || error.status >= 500);
      const again = button(
        "Send again",
        () => {
          own.remove();
          return turn(submission, key);
        },
        { look: "small" },
      );
      if (!mayPass && !stop.signal.aborted) input.restore(submission.message);
      if (!stop.signal.aborted)
        return fill(
          own,
          own.querySelector(".said"),
          callout("bad", "warning", h("span", {}, explained(error)), mayPass && again),
        );
    } finally {
      done();
    }
    await refresh().catch(() => {});
    own.remove();
  }

  const history = conversations(conversation, signal);
  await Promise.all([refresh(), history.refresh()]);
  if (opening) say(opening);
  opening = null;
  const toggle = button("History", () => (toggle.ariaExpanded = String(page.classList.toggle("listing"))), {
    look: "quiet history",
    icon: "clock",
  });
  toggle.ariaExpanded = "false";
  const fresh = button("New chat", () => go(`/chat/${randomKey()}`), { icon: "plus" });
  const page = h(
    "div",
    "chat",
    h("header", "chat-head", h("h1", {}, "Chat"), toggle, fresh),
    history.element,
    scroller,
    input.element,
  );
  input.takeDrops(page);
  return page;
}

/** @param {string} current @param {AbortSignal} signal */
function conversations(current, signal) {
  const list = h("ul");
  const link = (/** @type {Conversation} */ it) =>
    h(
      "li",
      {},
      h(
        "a",
        { href: path`/chat/${it.name}`, "aria-current": it.name === current && "page" },
        h("span", {}, plain(it.title)),
        when(it.last_at),
      ),
    );
  const refresh = watch(
    signal,
    (changes) => changes.conversations.length > 0,
    async () => {
      keyed(list, (await get("/v1/conversations?limit=200")).items, (/** @type {Conversation} */ it) => it.name, link);
    },
  );
  return { element: h("nav", { class: "conversations", "aria-label": "Conversations" }, list), refresh };
}
