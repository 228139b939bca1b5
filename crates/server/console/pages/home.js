// The first page: what is connected, which model answers, and something to try.

import { get, me, post, randomKey } from "../lib/api.js";
import { fill, h, keyed, redraw } from "../lib/dom.js";
import { on, watch } from "../lib/feed.js";
import { capital, counted } from "../lib/format.js";
import { go } from "../lib/router.js";
import { waiting } from "../lib/waiting.js";
import { badge, button, callout, explained, header, section } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { choosePassword } from "../parts/password.js";
import { progress } from "../parts/progress.js";
import { runRow } from "../parts/run-row.js";
import { serverStatus, checkAgainLater } from "../parts/servers.js";
import { suggestions } from "../parts/suggestions.js";
import { exact } from "../parts/text.js";
import { sendOnArrival } from "./chat.js";

/** @param {import("../parts/icons.js").Icon} picture @param {string} title @param {Child[]} body */
const tile = (picture, title, ...body) => h("div", "card tile", h("h3", {}, icon(picture), title), body);

/** @type {Page} */
export async function homePage({ signal }) {
  const [notices, tiles, runs, meter] = [h("div", "stack"), h("div", "tiles"), h("ul", "rows"), h("div", "stack")];
  const latest = section("Latest runs", runs, h("a", { href: "/runs" }, "All runs"));

  const drawNotices = () =>
    redraw(notices, [waiting.prompts.length, me.session?.has_password], () => [
      waiting.prompts.length > 0 &&
        callout(
          "held",
          "inbox",
          h(
            "span",
            {},
            waiting.more && "More than ",
            counted(waiting.prompts.length, "decision"),
            waiting.prompts.length === 1 ? " waits for you." : " wait for you.",
          ),
          h("a", { class: "button small", href: "/inbox" }, "Open the inbox"),
        ),
      me.session?.has_password === false &&
        callout(
          "",
          "lock",
          h("span", {}, "Your link worked once. With a password you can sign in again."),
          button("Choose a password", () => choosePassword(drawNotices), { look: "small" }),
        ),
    ]);
  waiting.addEventListener("change", drawNotices, { signal });
  drawNotices();

  /** @param {Overview["model"]} model */
  const modelTile = (model) =>
    tile(
      "model",
      "Model",
      h("strong", {}, capital(model.name)),
      model.fault && h("p", "note", explained(model.fault)),
      model.download &&
        model.progress.state === "idle" && [
          h("p", "note", `It downloads on first need (${model.download}). Most plans need no model.`),
          h(
            "div",
            "actions",
            button("Download now", () => post("/v1/model/download"), { look: "small" }),
          ),
        ],
      !model.fault && !model.download && h("p", "note", "It answers and drafts. It cannot approve anything."),
      meter,
    );
  /** @param {Overview} it */
  const toolsTile = (it) =>
    tile(
      "server",
      "Connected",
      h("strong", {}, counted(it.tools - it.servers.reduce((sum, server) => sum + server.tools, 0), "built-in tool")),
      it.servers.map((server) =>
        h(
          "p",
          "pair",
          h("span", {}, server.name, server.tools > 0 && `, ${counted(server.tools, "tool")}`),
          badge(serverStatus(server)),
        ),
      ),
      it.servers.length === 0 && h("p", "note", "No MCP servers yet."),
    );

  let state = "";
  const refresh = watch(
    signal,
    (changes) => changes.setup,
    async () => {
      /** @type {Overview} */
      const it = await get("/v1/overview");
      state = it.model.progress.state;
      fill(meter, progress(it.model.progress));
      redraw(tiles, it, () => [
        modelTile(it.model),
        toolsTile(it),
        tile(
          "folder",
          "Workspace",
          h("span", "value", exact(it.workspace)),
          h("p", "note", "File tools work in this folder, and nowhere else."),
        ),
      ]);
      checkAgainLater(it, refresh);
    },
  );
  on("progress", (now) => (now.state === state ? fill(meter, progress(now)) : refresh().catch(() => {})), signal);
  const refreshRuns = watch(
    signal,
    (changes) => changes.runs.length > 0,
    async () => {
      /** @type {List<Run>} */
      const { items } = await get("/v1/runs?limit=5");
      latest.hidden = items.length === 0;
      keyed(runs, items, (run) => run.id, runRow);
    },
  );
  await Promise.all([refresh(), refreshRuns()]);

  const trySentence = (/** @type {string} */ sentence) => {
    sendOnArrival(sentence);
    go(`/chat/${randomKey()}`);
  };
  return h(
    "div",
    "page",
    header("Say what you want done", "Sayso answers, or shows a plan. Nothing goes out without a person’s say-so."),
    notices,
    section("Try a sentence", suggestions(trySentence)),
    section("This Sayso", tiles, me.role === "owner" && h("a", { class: "button", href: "/settings" }, "Set up Sayso")),
    latest,
  );
}
