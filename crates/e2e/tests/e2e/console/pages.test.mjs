// Every page, on a phone and on a desk, light and dark. With SAYSO_SHOTS set to a folder, each is saved as a picture.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { PHONE, Stage, barriers, button, outside, sees, until } from "./stage.mjs";

const TABLES = `
[servers.memory]
command = ${JSON.stringify(path.join(outside, ".bin/mcp-server-memory"))}
trust_read_only = true
[servers.calendar]
command = "calendar-mcp-that-is-not-installed"
[[rules]]
tool = "files.delete"
verdict = "deny"
reason = "nothing is deleted from here"
`;

const DIGEST = `description: Looks this machine over, and writes a note about each folder
steps:
  - { id: cpu, tool: system.cpu }
  - { id: disk, tool: system.disk }
  - { id: summary, prompt: Summarise this in one line, over: "\${{ [steps.cpu, steps.disk] }}" }
  - id: folders
    for_each: [".", "."]
    steps:
      - { id: look, tool: files.list, args: { path: "\${{ item }}" } }
  - { id: save, tool: files.write, args: { path: digest.txt, content: "\${{ steps.summary }}" } }`;

const ANNOUNCE = `steps:
  - { id: draft, tighten: "um so the the backup moves to Friday, you know, at nine" }
  - { id: save, tool: files.write, args: { path: notice.txt, content: "\${{ steps.draft.text }}" } }`;

/** Gives each page something to show, and returns the pages: a name, an address, and what to do once there. */
async function furnish(stage) {
  stage.workflow("digest", DIGEST);
  stage.workflow("announce", ANNOUNCE);
  stage.workflow("tidy", "steps:\n  - { id: bin, tool: files.delete, args: { path: old.log } }");
  stage.workflow("broken", "steps:\n  - id: save\n    tool: files.wirte\n    args: { path: a.txt }");
  const agent = stage.run("token", "create", "build-agent", "--role", "agent");
  const decide = ({ id, digest }, decision) => stage.api(`/v1/approvals/${id}?wait=true`, { decision, digest });
  for (const [at, decision] of ["approve", "deny", "approve"].entries()) {
    await decide((await stage.launch("note", { text: `Note ${at}` })).approvals[0], decision);
  }
  await stage.launch("tidy");
  const { id, digest } = (await stage.launch("slow")).approvals[0];
  await stage.api(`/v1/approvals/${id}`, { decision: "approve", digest });
  await until(() => stage.read("started") !== null);
  await stage.kill();
  await stage.start();

  stage.peer.pieces = ["The machine is idle, and its disk has room."];
  const run = await stage.launch("digest", {}, agent);
  stage.peer.pieces = ["The backup moves to Friday at nine."];
  const held = (await stage.launch("announce")).approvals[0];
  await stage.launch("pick");
  await stage.api("/v1/schedules", { workflow: "digest", when: "every weekday at 8" });
  await stage.api("/v1/people", { name: "on-call", role: "approver" });
  await stage.api("/v1/grants", { tool: "files.write", args: { path: "daily.txt" }, free: ["content"], for: "7d" });
  stage.peer.pieces = [
    "A **cron** line has five fields:\n- minute and hour\n- day, month and weekday\n\nSo `0 8 * * 1` is Monday at eight.",
  ];
  const plan = "Check the CPU and memory, then save the results to health.txt";
  const talks = { cron: ["What is a cron line?", "What is waiting for approval?"], run: [plan, "run"], plan: [plan] };
  for (const [conversation, messages] of Object.entries(talks)) {
    for (const message of messages) await stage.api("/v1/chat", { message, conversation });
  }
  const press = (name, then) => (page) =>
    button(page, name)
      .first()
      .click()
      .then(() => sees(page, then));
  return [
    ["home", "/", (page) => sees(page, /^Up$/)],
    ["inbox", "/inbox", (page) => sees(page, "touch started")],
    ["approval", `/approvals/${held.id}`, press("Edit", "Approve as edited")],
    ["chat-new", "/chat"],
    ["chat-answers", "/chat/cron"],
    ["chat-plan", "/chat/plan"],
    ["chat-run", "/chat/run", (page) => sees(page, /^Deny$/)],
    ["runs", "/runs"],
    ["run", `/runs/${run.id}`, (page) => page.locator("button.node", { hasText: "system.disk" }).click()],
    ["workflows", "/workflows"],
    ["schedule", "/workflows", press("Schedule note", "When")],
    ["editor", "/workflows/digest"],
    ["editor-mistake", "/workflows/broken"],
    ["gate", "/gate", (page) => sees(page, "memory.read_graph")],
    ["grant", "/gate", press("New grant", "May have any value")],
    ["audit", "/audit", (page) => page.locator("summary").nth(1).click()],
    ["people", "/people"],
    ["link", "/people", press("New link for on-call", "do not send it to a phone")],
  ];
}

test("no page has a serious barrier, at either size or in either theme", async (t) => {
  const stage = await Stage.open(t, { tables: TABLES });
  const pages = [
    ...(await furnish(stage)),
    [
      "sign-in",
      "/",
      (page) =>
        button(page, "Sign out")
          .click()
          .then(() => sees(page, "No password yet")),
    ],
  ];
  const found = [];
  for (const [size, options] of [
    ["desk", {}],
    ["phone", PHONE],
  ]) {
    const page = await stage.browser({ ...options, reducedMotion: "reduce" });
    for (const [name, address, prepare] of pages) {
      await page.goto(address);
      await page.locator("h1").waitFor();
      await prepare?.(page);
      assert.doesNotMatch(await page.locator("h1").textContent(), /Not found|did not load/, name);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        const shot = `${name}-${size}-${colorScheme}`;
        found.push(...(await barriers(page)).map((barrier) => `${shot}: ${barrier}`));
        if (process.env.SAYSO_SHOTS)
          await page.screenshot({ path: path.join(process.env.SAYSO_SHOTS, `${shot}.png`), fullPage: true });
      }
    }
  }
  assert.deepEqual(found, []);
});

const NOW = "steps:\n  - { id: now, tool: time.now }";

test("a draft outlives its tab, can be discarded and brought back, and replaces nobody's work unasked", async (t) => {
  const stage = await Stage.open(t);
  stage.workflow("clock", NOW);
  const first = await stage.browser();
  const source = (page) => page.getByRole("textbox", { name: "The workflow" });
  await first.goto("/workflows/clock");
  await source(first).waitFor();
  stage.workflow("clock", `description: theirs\n${NOW}`);
  await button(first, "Run").click();
  await sees(first, "Someone has saved another version");
  const mine = `name: clock\ndescription: mine\n${NOW}\n`;
  await source(first).fill(mine);
  const page = await first.context().newPage();
  await first.close();

  await page.goto("/workflows/clock");
  assert.equal(await source(page).inputValue(), mine);
  await button(page, "Discard changes").click();
  assert.match(await source(page).inputValue(), /theirs/);
  await button(page, "Undo discard").click();
  assert.equal(await source(page).inputValue(), mine);
  await button(page, "Save").click();
  await button(page, "Replace it").waitFor();
});

test("a schedule takes the browser's zone, shows its fault and is mended; its workflow is then renamed", async (t) => {
  const stage = await Stage.open(t);
  stage.workflow("clock", NOW);
  const page = await stage.browser({ timezoneId: "Asia/Tokyo" });
  const dialog = page.getByRole("dialog");
  await page.goto("/workflows");
  await button(page, "Schedule clock").click();
  await page.getByLabel("When").fill("every weekday at 8");
  await button(dialog, "Schedule").click();
  await sees(page.locator(".rows"), "weekday at 08:00 (Asia/Tokyo)");

  stage.workflow("clock", `inputs:\n  path: { type: string }\n${NOW}`);
  await page.reload();
  await sees(page, "Cannot run");
  await button(page, "Change").click();
  await button(dialog, "Save").click();
  await sees(dialog, "is required");
  await dialog.getByLabel("path").fill("a.txt");
  await page.keyboard.press("Enter");
  await sees(page, 'path: "a.txt"');

  await button(page, "Remove").click();
  await button(dialog, "Remove").click();
  await sees(page, "Nothing is scheduled");
  await page.goto("/workflows/clock");
  await button(page, "Rename").click();
  await page.getByLabel("New name").fill("wall clock");
  await button(dialog, "Rename").click();
  await page.waitForURL("/workflows/wall%20clock");
  await sees(page.getByRole("heading", { level: 1 }), "wall clock");
});
