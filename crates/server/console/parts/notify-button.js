// Turns this browser's notifications on and off.

import { Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { canPush, isPushOn, refreshPush, startPush, stopPush } from "../lib/push.js";
import { button, toast } from "./controls.js";

/** Gives the words for what came of it. */
async function turnOn() {
  if ((await Notification.requestPermission()) !== "granted") return "This browser blocks notifications from Sayso.";
  if (canPush())
    await startPush().catch((error) => {
      // Otherwise the browser has no push service, or cannot reach it.
      if (error instanceof Problem) throw error;
    });
  return isPushOn()
    ? "This browser will tell you until you sign out, even while Sayso is closed."
    : "This browser could not turn on push, so it can tell you only while a tab of Sayso is open.";
}

export async function notifyButton() {
  const start = button("Notify me", () => turnOn().then(toast).finally(draw), { icon: "bell" });
  const stop = button("Turn off push", () => stopPush().finally(draw), { icon: "bell" });
  function draw() {
    const permission = window.Notification?.permission;
    stop.hidden = !isPushOn();
    start.hidden = isPushOn() || !(permission === "default" || (permission === "granted" && canPush()));
  }
  await refreshPush().catch(() => {});
  draw();
  return h("div", {}, start, stop);
}
