// The pause switch, and the notice that every page shows while it is on.

import { get, me, post } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { when } from "../lib/format.js";
import { button, callout } from "./controls.js";

/** @type {Set<string>} The tools that the pause holds back now. */
let stopped = new Set();
const switched = new EventTarget();

/** @param {string} tool */
export const isStopped = (tool) => stopped.has(tool);

/** Calls `react` when `isStopped` may have changed. @param {AbortSignal} signal @param {() => void} react */
export const onPause = (signal, react) => switched.addEventListener("change", react, { signal });

/** @param {GateInfo["paused"]} paused */
export function pauseSwitch(paused) {
  if (!paused) return button("Pause all effects", () => post("/v1/gate/pause"), { icon: "pause" });
  return me.role === "owner" && button("Resume", () => post("/v1/gate/resume"), { icon: "play", look: "small" });
}

export function pauseNotice() {
  const notice = h("div", { class: "paused", role: "status" });
  watch(
    undefined,
    (changes) => changes.setup,
    async () => {
      /** @type {GateInfo} */
      const { paused } = await get("/v1/gate");
      redraw(
        notice,
        paused,
        () =>
          paused &&
          callout(
            "held",
            "pause",
            h(
              "span",
              {},
              h("strong", {}, `Paused by ${paused.by} `),
              when(paused.at),
              ". No call with effects can start.",
            ),
            pauseSwitch(paused),
          ),
      );
      /** @type {Tool[]} */
      const tools = paused ? (await get("/v1/tools")).items : [];
      stopped = new Set(tools.filter((it) => it.impact !== "lookup").map((it) => it.name));
      switched.dispatchEvent(new Event("change"));
    },
  )().catch(() => {});
  return notice;
}
