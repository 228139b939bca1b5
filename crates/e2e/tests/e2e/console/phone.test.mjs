// What reaches a person who is not looking: the installed console, its worker, and broken schedules.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Stage, button, sees, until } from "./stage.mjs";

test("the console has a manifest, and its worker registers under the content policy", async (t) => {
  const stage = await Stage.open(t);
  const page = await stage.browser();
  // Chromium's own push service is out of reach, so the subscription is made up. It is never sent to.
  await page.context().addInitScript((endpoint) => {
    Object.defineProperty(Notification, "permission", { value: "granted" });
    Notification.requestPermission = async () => "granted";
    PushManager.prototype.subscribe = async () => ({ endpoint });
    PushManager.prototype.getSubscription = async () => null;
  }, `${stage.peer.url}/push`);
  await page.goto("/inbox");
  const manifest = await (await page.context().newCDPSession(page)).send("Page.getAppManifest");
  assert.deepEqual([manifest.errors, JSON.parse(manifest.data).display], [[], "standalone"]);

  await button(page, "Notify me").click();
  await sees(page, "even while Sayso is closed");
  assert.equal(await page.evaluate(async () => new URL((await navigator.serviceWorker.ready).scope).pathname), "/");
  await button(page, "Turn off push").click();
  await button(page, "Notify me").waitFor();
});

test("a schedule that cannot run is in the inbox and its badge until it is paused", async (t) => {
  const stage = await Stage.open(t);
  const { id } = await stage.api("/v1/schedules", { workflow: "note", when: "every 30 days" });
  stage.workflow("note", "inputs: { path: { type: string } }\nsteps:\n  - { id: now, tool: time.now }");
  const page = await stage.browser();
  await until(async () => (await page.title()).startsWith("(1) "));
  await page.goto("/inbox");
  await sees(page, "Cannot run");
  await stage.api(`/v1/schedules/${id}/pause`, {});
  await sees(page, "Nothing waits for you");
  await until(async () => (await page.title()).startsWith("Inbox"));
});
