// Runs, and the workflows that they come from.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Stage, button, sees, until } from "./stage.mjs";

test("a run is found by a filter, rewound, and its new run cancelled", async (t) => {
  const stage = await Stage.open(t);
  const run = await stage.launch("note");
  await stage.launch("pick");
  const page = await stage.browser();
  await page.goto("/runs");
  await page.getByLabel("Workflow", { exact: true }).selectOption("note");
  await until(async () => (await page.locator("a.row").count()) === 1);
  await page.locator("a.row").click();
  await button(page, "Approve").click();
  await sees(page.locator("button.node", { hasText: "files.write" }), "Succeeded");

  await page.locator("button.node", { hasText: "files.write" }).click();
  await button(page, "Rewind to this step").click();
  await button(page.getByRole("dialog"), "Rewind").click();
  await sees(page, "It was rewound from");
  await button(page, "Approve").waitFor();
  await button(page, "Cancel the run").click();
  await button(page.getByRole("dialog"), "Cancel the run").click();
  await sees(page.locator(".prompt"), "Cancelled by owner");
  assert.deepEqual([(await stage.api(`/v1/runs/${run.id}`)).status, stage.read("note.txt")], ["succeeded", "Hello"]);
});

test("the editor places a mistake, keeps a draft, tries it dry, and saves and schedules it", async (t) => {
  const stage = await Stage.open(t);
  const page = await stage.browser();
  await page.goto("/new-workflow");
  const source = page.getByRole("textbox", { name: "The workflow" });
  const text = (tool) =>
    `name: greet\nsteps:\n  - id: save\n    tool: ${tool}\n    args: { path: hi.txt, content: hi }\n`;
  await source.fill(text("files.wirte"));
  await sees(page.locator(".line.faulty"), "did you mean `files.write`");
  await button(page, "Save").click();
  await sees(page, "Mend the mistake on line 4 first");
  await source.fill(text("files.write"));
  await button(page, "Dry run").click();
  await page.locator("button.node").click();
  await sees(page, "It was not called");

  await page.goBack();
  assert.equal(await source.inputValue(), text("files.write"));
  await button(page, "Save").click();
  await page.waitForURL("/workflows/greet");
  stage.workflow("greet", "steps:\n  - { id: now, tool: time.now }");
  await button(page, "Save").click();
  await button(page, "Replace it").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await button(page, "Schedule").click();
  await page.getByLabel("When").fill("every day at 7");
  await until(async () => (await page.locator(".firings li").count()) === 3);
  await button(page.getByRole("dialog"), "Schedule").click();
  await sees(page, "Scheduled.");
  assert.equal((await stage.api("/v1/schedules")).items[0].workflow, "greet");
  assert.equal(stage.read("hi.txt"), null);
});

test("a sentence becomes an edited, approved file by keyboard alone", async (t) => {
  const stage = await Stage.open(t);
  const page = await stage.browser();
  const { keyboard } = page;
  /** Tabs to the control, checks that the focus can be seen, and presses it. */
  async function press(control, key = "Enter", move = "Tab") {
    await control.waitFor();
    for (let presses = 0; !(await control.evaluate((it) => it === document.activeElement)); presses++) {
      assert.ok(presses < 40, `${move} never reaches ${control}`);
      await keyboard.press(move);
    }
    assert.equal(await control.evaluate((it) => getComputedStyle(it).outlineStyle), "solid");
    await keyboard.press(key);
  }
  await press(page.getByRole("link", { name: "Chat" }));
  await page.getByRole("textbox", { name: "Message" }).waitFor();
  await keyboard.type("create notes.txt containing hello\n");
  await press(button(page, "Run"), "Enter", "Shift+Tab");
  await button(page, "Approve").waitFor();
  await press(page.getByRole("link", { name: "Inbox" }), "Enter", "Shift+Tab");
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  await press(button(page, "Edit"), "Space");
  await press(page.getByLabel("content", { exact: true }), "ControlOrMeta+a");
  await keyboard.type("typed");
  await press(button(page, "Approve as edited"));
  await sees(page, "Approved by owner");
  await press(page.getByRole("link", { name: "See the run" }), "Enter", "Shift+Tab");
  await sees(page.locator(".timeline"), "Succeeded");
  await press(page.locator(".timeline summary"));
  await press(button(page, "Rewind to this step"));
  await keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await until(() => stage.read("notes.txt") === "typed");
});

test("a finished run keeps its approver, is found in the audit log, and runs again", async (t) => {
  const stage = await Stage.open(t);
  const run = await stage.launch("note", { text: "Quince" });
  const [{ id, digest }] = run.approvals;
  await stage.api(`/v1/approvals/${id}?wait=true`, { decision: "approve", digest });
  const page = await stage.browser();
  await page.goto("/audit");
  await page.getByLabel("Search", { exact: true }).fill("quince");
  await page.getByLabel("Show", { exact: true }).selectOption("Calls let through");
  await until(async () => (await page.locator(".audit > li").count()) === 1);
  await sees(page.locator(".audit summary"), "asked by owner · approved by owner");
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export").click()]);
  assert.equal(download.suggestedFilename(), "sayso-audit.jsonl");

  await page.goto(`/runs/${run.id}`);
  await sees(page, "Approved by owner");
  await button(page, "Run again").click();
  await button(page.getByRole("dialog"), "Run").click();
  await sees(page.locator(".prompt"), "Quince");
});

test("on a phone, a long argument is folded and a failure is told at the top", async (t) => {
  const stage = await Stage.open(t);
  const long = await stage.launch("note", { text: "a line\n".repeat(3000) });
  stage.write("workflows/lost.yaml", "name: lost\nsteps:\n  - { id: read, tool: files.read, args: { path: no.txt } }\n");
  const failed = await stage.launch("lost");
  const page = await stage.browser({ viewport: { width: 390, height: 844 } });
  await page.goto(`/runs/${long.id}`);
  await sees(page.locator(".prompt"), "lines in all");
  assert.ok((await page.locator(".prompt").boundingBox()).height < 844);
  await page.goto(`/runs/${failed.id}`);
  await sees(page.locator(".callout").first(), "Step read failed");
});

test("the grant form takes away the value of a freed argument, and warns of a wide grant", async (t) => {
  const stage = await Stage.open(t);
  const page = await stage.browser();
  await page.goto("/gate");
  await button(page, "New grant").click();
  await page.getByRole("dialog").getByLabel("Tool", { exact: true }).selectOption("files.write");
  await page.getByRole("checkbox", { name: "path" }).check();
  await sees(page, "This is a wide grant");
  assert.equal(await page.getByRole("textbox", { name: "path" }).count(), 0);
});
