// Changing and removing people, emptying the trash, and the way from a run to its rewinds.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { Stage, button, sees, until } from "./stage.mjs";

test("a new role holds at once for a person's browser and token", async (t) => {
  const stage = await Stage.open(t);
  const { url } = await stage.api("/v1/people", { name: "ann", role: "owner" });
  const { token } = await stage.api("/v1/tokens", { name: "ann", role: "owner" });
  const [page, ann] = [await stage.browser(), await stage.browser({}, url)];
  await stage.api("/v1/people", undefined, token);
  for (const name of ["ann", "owner"]) {
    await assert.rejects(stage.api(`/v1/people/${name}/role`, { role: "approver" }, token), /your own role/);
  }
  await assert.rejects(stage.api("/v1/people/ann/role", { role: "agent" }), /an agent gets a token/);

  await page.goto("/people");
  await button(page, "Role of ann").click();
  await page.getByRole("dialog").getByRole("combobox").selectOption("approver");
  await button(page, "Change the role").click();
  await until(async () => (await stage.api("/v1/session", undefined, token)).role === "approver");
  assert.equal(await ann.evaluate(async () => (await fetch("/v1/people")).status), 403);
  await assert.rejects(stage.api("/v1/people/owner/zone", { zone: "UTC" }, token), /only an owner/);
  await assert.rejects(stage.api("/v1/trash", undefined, token), /only an owner/);
});

test("a person's time zone is that of their new schedules and their chat", async (t) => {
  const stage = await Stage.open(t);
  const page = await stage.browser();
  await page.goto("/people");
  await button(page, "Time zone").click();
  const zone = page.getByRole("dialog").getByRole("textbox");
  await zone.fill("Nowhere");
  await page.keyboard.press("Enter");
  await sees(page, "is not a time zone");
  await zone.fill("tokyo");
  await page.keyboard.press("Enter");
  await sees(page, "Asia/Tokyo");
  const made = await stage.api("/v1/schedules", { workflow: "note", when: "every day at 8" });
  assert.match(JSON.stringify(made), /Asia\/Tokyo/);
  const turn = await stage.api("/v1/chat", { message: "/schedule add note every day at 9" });
  assert.match(JSON.stringify(turn), /Asia\/Tokyo/);
});

test("removing a rule's only approver warns first", async (t) => {
  const rule = (tool, names) => `[[rules]]\ntool = "${tool}"\nverdict = "ask"\napprovers = ${JSON.stringify(names)}\n`;
  const stage = await Stage.open(t, { tables: rule("files.write", ["ann"]) + rule("files.delete", ["ann", "bo"]) });
  for (const name of ["ann", "bo"]) await stage.api("/v1/people", { name, role: "approver" });
  assert.deepEqual(await stage.api("/v1/people/bo/removal"), { rules_without_approver: [] });
  const page = await stage.browser();
  await page.goto("/people");
  await button(page, "Remove ann").click();
  await sees(page, "nobody can approve the calls that this rule holds");
  await sees(page.getByRole("dialog"), "files.write");
});

test("an owner sees the size of the trash, and empties it", async (t) => {
  const stage = await Stage.open(t);
  stage.write("trash/slot/old.txt", "x".repeat(2500));
  const page = await stage.browser();
  await page.goto("/settings");
  await sees(page, "2.5 kB");
  await button(page, "Empty the trash").click();
  await button(page.getByRole("dialog"), "Empty the trash").click();
  await sees(page, "The trash is empty");
  assert.deepEqual(fs.readdirSync(path.join(stage.home, "trash")), []);
  assert.match(JSON.stringify(await stage.api("/v1/audit/latest")), /trash_emptied/);
});

test("a finished run links to its own rewinds", async (t) => {
  const stage = await Stage.open(t);
  stage.workflow("clock", "steps:\n  - { id: now, tool: time.now }");
  const rewind = (run) => stage.api(`/v1/runs/${run.id}/rewind?wait=true`, { step: "now" });
  const first = await stage.launch("clock", {});
  const second = await rewind(first);
  const third = await rewind(second);
  const page = await stage.browser();
  await page.goto(`/runs/${first.id}`);
  await page.getByRole("link", { name: "a later run" }).click();
  await page.waitForURL(`**/runs/${second.id}`);
  assert.deepEqual(await stage.api(`/v1/runs/${second.id}/rewinds`), { runs: [third.id] });
});
