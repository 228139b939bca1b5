// The chat with the default embedded model, from the cache that `SAYSO_CACHE` names.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Stage, button, say, sees } from "./stage.mjs";

/** Loading the model and answering take minutes on two busy cores. */
const MODEL_TIMEOUT = 15 * 60_000;

test("the embedded model answers a question in the browser", async (t) => {
  const { SAYSO_CACHE, RAYON_NUM_THREADS } = process.env;
  assert.ok(SAYSO_CACHE, "`SAYSO_CACHE` must name a cache that holds the default model");
  const stage = await Stage.open(t, { provider: "embedded" });
  await stage.kill();
  Object.assign(stage.env, { SAYSO_CACHE, RAYON_NUM_THREADS });
  await stage.start();
  const page = await stage.browser();
  page.setDefaultTimeout(MODEL_TIMEOUT);
  await page.getByRole("link", { name: "Chat" }).click();
  await say(page, "What is the capital of Australia?");
  await button(page, "Plan it").waitFor();
  await page.reload();
  await sees(page.locator(".message"), /\w/);
  assert.match(await page.locator(".message.model").last().innerText(), /Canberra/);
});
