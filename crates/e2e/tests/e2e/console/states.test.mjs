// What cards, toasts and statuses say once things have moved on.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Stage, button, sees, until } from "./stage.mjs";

const NOTES = { tool: "files.write", args: { path: "note.txt" }, free: ["content", "append"] };

async function visit(t, address, heading) {
  const stage = await Stage.open(t);
  const page = await stage.browser();
  await page.goto(address);
  await page.getByRole("heading", { name: heading, exact: true }).waitFor();
  return { stage, page };
}

const gone = (page, text) => page.getByText(text).waitFor({ state: "hidden" });

test("a card says where its values came from", async (t) => {
  const { stage, page } = await visit(t, "/inbox", "Inbox");
  stage.write("workspace/a.txt", "Tea.");
  const save = `{ id: save, tool: files.write, args: { path: b.txt, content: "Read: \${{ steps.it }}" } }`;
  stage.workflow("copy", `steps:\n  - { id: it, tool: files.read, args: { path: a.txt } }\n  - ${save}`);
  await stage.launch("copy");
  await sees(page.locator("dt", { hasText: "path" }), "as written");
  await sees(page.locator("dt", { hasText: "content" }), "from a tool");
});

test("Approve is offered only while the pause allows it", async (t) => {
  const { stage, page } = await visit(t, "/inbox", "Inbox");
  await stage.launch("note");
  await button(page, "Approve").waitFor();
  await stage.api("/v1/gate/pause", {});
  await sees(page, "It can be approved once the pause is lifted.");
  assert.deepEqual([await button(page, "Approve").count(), await button(page, "Deny").count()], [0, 1]);
  await button(page, "Resume").click();
  await button(page, "Approve").waitFor();
  await gone(page, "Paused by owner");
  await gone(page, "once the pause is lifted");
});

test("a call that only the pause held says so, and claims no newer card afterwards", async (t) => {
  const { stage, page } = await visit(t, "/inbox", "Inbox");
  await stage.api("/v1/grants", NOTES);
  await stage.api("/v1/gate/pause", {});
  await stage.launch("note");
  await sees(page, "Held because every effect is paused");
  assert.equal(await button(page, "Approve").count(), 0);
  await button(page, "Resume").click();
  await sees(page, "The pause was lifted");
  await gone(page, "Held because every effect is paused");
  await until(() => stage.read("note.txt") === "Hello");
});

test("a call that is cancelled midway is in doubt until someone settles it", async (t) => {
  const { stage, page } = await visit(t, "/inbox", "Inbox");
  const { id } = await stage.launch("slow");
  await button(page, "Approve").click();
  await until(() => stage.read("started") !== null);
  await stage.api(`/v1/runs/${id}/cancel`, {});
  await sees(page, "It is not known whether the call went through.");
  await button(page, "Happened").waitFor();
  await button(page, "Retry").waitFor({ state: "hidden" });
  await button(page, "Happened").click();
  await gone(page, "It is not known whether the call went through.");
});

test("a command that exits with an error is not left at a green Approved", async (t) => {
  const { stage, page } = await visit(t, "/inbox", "Inbox");
  stage.workflow("fail", `steps:\n  - { id: it, tool: shell.run, args: { command: "exit 3" } }`);
  await stage.launch("fail");
  await button(page, "Approve").click();
  await sees(page, "The command then exited with code 3.");
});

test("a grant leaves the list when it lapses", async (t) => {
  const { stage, page } = await visit(t, "/gate", "Gate");
  await stage.api("/v1/grants", { ...NOTES, for: "10s" });
  const revoke = button(page, "Revoke the grant for files.write");
  await revoke.waitFor();
  await revoke.waitFor({ state: "detached" });
  await sees(page, "No grants");
});

test("a spent link says so, also to a browser that is signed in as someone else", async (t) => {
  const { stage, page } = await visit(t, "/inbox", "Inbox");
  const { url } = await stage.api("/v1/people", { name: "second", role: "approver" });
  await stage.browser({}, url);
  const stranger = await stage.visitor();
  await stranger.goto(url);
  await sees(stranger, "That link was already used");
  await page.goto(url);
  await sees(page, /That link was already used.* You are still signed in as owner\./);
});
