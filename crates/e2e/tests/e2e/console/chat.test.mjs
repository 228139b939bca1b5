// The chat, from a sentence to what it asked for.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Stage, button, say, sees, until } from "./stage.mjs";

async function chat(t) {
  const stage = await Stage.open(t);
  const page = await stage.browser();
  await page.getByRole("link", { name: "Chat" }).click();
  return { stage, page };
}

test("the three sentences of a first visit work before any model is downloaded", async (t) => {
  const stage = await Stage.open(t, { provider: "embedded" });
  const page = await stage.browser({}, stage.link);
  const suggestion = async (at) => {
    await page.getByRole("link", { name: "Home" }).click();
    await sees(page, "This Sayso");
    await page.locator(".suggestion").nth(at).click();
  };
  await suggestion(0);
  await button(page, "Plan it").waitFor();
  const [lookup] = (await stage.api("/v1/runs?lookups=true")).items;
  const tools = lookup.steps.map((step) => step.tool).filter(Boolean);
  assert.deepEqual(tools, ["system.disk"]);

  await suggestion(1);
  await button(page, "Run").waitFor();
  const place = (tool) => page.locator(".node", { hasText: tool }).first().boundingBox();
  const [cpu, memory, write] = await Promise.all(["system.cpu", "system.memory", "files.write"].map(place));
  assert.ok(cpu.y === memory.y && write.y > cpu.y, "parallel steps stand side by side");
  await sees(page.locator(".node", { hasText: "files.write" }), "Held");
  await button(page, "Run").click();
  await button(page, "Approve").waitFor();
  assert.equal(stage.read("health.txt"), null);
  await button(page, "Approve").click();
  await sees(page, "Approved by owner");
  await sees(page, /^Succeeded$/);
  assert.match(stage.read("health.txt"), /\d/);

  await suggestion(2);
  await button(page, "Schedule").click();
  await sees(page, "Scheduled.");
  await page.getByRole("link", { name: "Workflows" }).click();
  await sees(page, /every weekday at 08:00/i);
});

test("Just answer it streams a model's words as text, and Plan it goes back", async (t) => {
  const { stage, page } = await chat(t);
  const markup = '<img src="http://127.0.0.1:9/a.png"> ![b](http://127.0.0.1:9/b.png) <b>stays text</b>.';
  let finish;
  stage.peer.pieces = ["A text file holds plain characters. It ", new Promise((done) => (finish = done))];
  await say(page, "create notes.txt containing hello");
  await button(page, "Just answer it").click();
  await sees(page.locator(".message.model"), "A text file holds plain characters.");
  finish(markup);
  await button(page, "Plan it").waitFor();
  await until(async () => (await page.locator(".message.model").count()) === 1);
  await sees(page.locator(".message.model"), markup);
  assert.equal(await page.locator("main :is(img, b)").count(), 0);
  assert.equal(await button(page, "Run").count(), 0);

  await button(page, "Plan it").click();
  await button(page, "Save").click();
  await page.getByLabel("Name").fill("notes");
  await button(page.getByRole("dialog"), "Save").click();
  await sees(page, "Saved as");
  await button(page, "Schedule").click();
  await page.getByLabel("When").fill("every monday at 9");
  await button(page, "Show the plan").click();
  await sees(page.locator(".plan.open"), /When: every Monday at 09:00/i);
  assert.equal(stage.read("notes.txt"), null);
});

test("a denial is final, and a reload brings no new card", async (t) => {
  const { stage, page } = await chat(t);
  await say(page, "/run note");
  await button(page, "Deny").click();
  await sees(page, "was not made");
  await page.reload();
  await sees(page, "Denied by owner");
  assert.equal(await button(page, "Approve").count(), 0);
  assert.deepEqual([(await stage.api("/v1/runs")).items[0].status, stage.read("note.txt")], ["declined", null]);
});

test("a yes typed before its card appeared approves nothing", async (t) => {
  const { stage, page } = await chat(t);
  await page.getByRole("textbox", { name: "Message" }).fill("yes");
  await stage.api("/v1/runs", { workflow: "note", conversation: "default" });
  await button(page, "Approve").waitFor();
  await button(page, "Send").click();
  await sees(page, "Nothing was decided");
  assert.equal(stage.read("note.txt"), null);
  await until(async () => !(await button(page, "Stop waiting for the reply").isVisible()));
  await say(page, "yes");
  await sees(page, "Approved by owner");
});

test("a page outlives a restart, and misses nothing that happened meanwhile", async (t) => {
  const { stage, page } = await chat(t);
  await say(page, "/run note");
  await button(page, "Approve").waitFor();
  await page.getByRole("textbox", { name: "Message" }).fill("half a thought");
  await stage.kill();
  await sees(page, "Reconnecting");
  await button(page, "Approve").click();
  await sees(page, "Sayso cannot be reached");
  stage.run("chat", "/run pick");
  await stage.start();
  await until(async () => (await page.title()).startsWith("(2)"));
  await button(page, "Approve").click();
  await sees(page, /^Succeeded$/);
  assert.equal(stage.read("note.txt"), "Hello");
  assert.equal(await page.locator(".said", { hasText: "/run note" }).count(), 1);
  assert.equal(await page.getByRole("textbox", { name: "Message" }).inputValue(), "half a thought");
});

test("an answer's Markdown is drawn, and Chat comes back to its conversation", async (t) => {
  const { stage, page } = await chat(t);
  stage.peer.pieces = [
    "## Files\n\n1. *Plain* text\n   - `nested`\n\n| Kind | Use |\n|---|---|\n| Text | Notes |\n\n",
    "[Manual](https://example.com/a) and [this](javascript:void(0))",
  ];
  await button(page, "New chat").click();
  await page.waitForURL(/chat\/./);
  await page.reload();
  await say(page, "create notes.txt containing hello");
  await button(page, "Just answer it").click();
  await button(page, "Plan it").waitFor();
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await page.getByRole("heading", { name: "Runs" }).waitFor();
  await page.getByRole("link", { name: "Chat", exact: true }).click();
  const answer = page.locator(".message.model");
  for (const part of ["h3", "ol em", "ol ul code", "tbody td"]) await answer.locator(part).first().waitFor();
  assert.deepEqual(await answer.locator("a").allTextContents(), ["https://example.com/a"]);
});

test("Back returns to the same place in a list", async (t) => {
  const { stage, page } = await chat(t);
  for (let run = 0; run < 25; run++) await stage.launch("note");
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  const last = page.locator("a.row.run").nth(24);
  await last.scrollIntoViewIfNeeded();
  await last.click();
  await button(page, "Approve").waitFor();
  await page.goBack();
  await last.waitFor();
  assert.ok((await page.evaluate(() => window.scrollY)) > 0);
});

test("Save is for the plan that was shown, and not for a newer one from another device", async (t) => {
  const { stage, page } = await chat(t);
  await say(page, "create first.txt containing hello");
  await button(page, "Save").click();
  await page.getByLabel("Name").fill("mine");
  await stage.api("/v1/chat", { message: "/workflow create second.txt containing bye" });
  await button(page.getByRole("dialog"), "Save").click();
  await sees(page, "so it was not saved");
  assert.ok((await stage.api("/v1/workflows")).items.every((it) => it.name !== "mine"));
});

test("a look-up shows as it happens, Stop ends it, and an answer names its source", async (t) => {
  const { stage, page } = await chat(t);
  stage.write("workspace/a.txt", "Tea.");
  const ask = (pieces) => {
    Object.assign(stage.peer, { call: { tool: "read", args: { path: "a.txt" } }, pieces });
    return say(page, "what is the note a.txt about?");
  };
  await ask([new Promise(() => {})]);
  await sees(page, "1 look-up with files.read");
  assert.equal(await page.locator(".lookups li").isVisible(), false);
  await button(page, "Stop").click();
  await sees(page, "Stopped.");
  await page.locator(".lookups").waitFor({ state: "detached" });
  assert.equal((await stage.api("/v1/runs?lookups=true")).items[0].status, "cancelled");

  await ask(["It is about tea."]);
  await sees(page, "Looked up with files.read");
});

test("a file that is picked or dropped is stored under a new name, which goes into the message", async (t) => {
  const { stage, page } = await chat(t);
  const input = page.getByRole("textbox", { name: "Message" });
  const pick = async (name, buffer) => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, "Add a file").click()]);
    await chooser.setFiles({ name, mimeType: "text/plain", buffer });
  };
  await input.fill("Compare");
  await pick("my notes.txt", Buffer.from("first"));
  await until(async () => (await input.inputValue()) === "Compare uploads/my-notes.txt ");
  const dataTransfer = await page.evaluateHandle(() => {
    const dragged = new window.DataTransfer();
    dragged.items.add(new window.File(["second"], "my notes.txt"));
    return dragged;
  });
  await page.locator(".scroller").dispatchEvent("drop", { dataTransfer });
  await until(async () => (await input.inputValue()) === "Compare uploads/my-notes.txt uploads/my-notes-2.txt ");
  assert.deepEqual([stage.read("uploads/my-notes.txt"), stage.read("uploads/my-notes-2.txt")], ["first", "second"]);

  await pick("big.txt", Buffer.alloc(2 ** 21 + 1));
  await sees(page, "big.txt was not added. It is larger than 2 MiB");
  await assert.rejects(stage.api("/v1/uploads?name=big.txt", "a".repeat(2 ** 21)), /larger than 2 MiB/);
  const agent = stage.run("token", "create", "bot", "--role", "agent");
  await assert.rejects(stage.api("/v1/uploads?name=bot.txt", "a", agent), /only an owner or an approver/);
  const entries = (await stage.api("/v1/audit?limit=500")).items.filter((it) => it.action === "file_uploaded");
  assert.deepEqual(
    entries.map((it) => [it.by, it.payload.name, it.payload.bytes]),
    [
      ["owner", "uploads/my-notes.txt", 5],
      ["owner", "uploads/my-notes-2.txt", 6],
    ],
  );
});
