// From an empty home to an approved task, with no terminal.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { PHONE, Stage, barriers, button, outside, say, sees, until } from "./stage.mjs";

const KEY = "sk-typed-into-the-console-123456";

async function submit(page, opener, fields, label) {
  await button(page, opener).click();
  const dialog = page.getByRole("dialog");
  for (const [name, value] of Object.entries(fields)) {
    const input = dialog.getByLabel(name, { exact: true });
    await (["Provider", "Verdict"].includes(name) ? input.selectOption(value) : input.fill(value));
  }
  assert.deepEqual(await barriers(page), []);
  await button(dialog, label).click();
  return dialog;
}

const closed = (dialog) => dialog.waitFor({ state: "detached" });

test("an owner sets up a model, a real server and a rule, and approves a task", async (t) => {
  const stage = await Stage.open(t, { empty: true });
  const notes = path.join(stage.root, "my notes");
  fs.mkdirSync(notes);
  const [page, otherTab] = [await stage.browser(PHONE), await stage.browser()];
  await page.getByRole("link", { name: "Set up Sayso" }).click();
  await otherTab.goto("/settings");

  const model = { Provider: "other", Address: `${stage.peer.url}/v1`, "Model’s name": "scripted", Key: KEY };
  await closed(await submit(page, "Choose a model", model, "Try it and save"));
  await sees(otherTab, /scripted/i);
  assert.deepEqual(stage.peer.keys, [`Bearer ${KEY}`]);

  const broken = await submit(page, "Add a server", { Name: "notes", "Address or command": "no-such-program" }, "Try it and add");
  await sees(broken, "was not added");
  await broken.getByLabel("Address or command").fill(`${path.join(outside, ".bin/mcp-server-filesystem")} "${notes}"`);
  await button(broken, "Try it and add").click();
  await closed(broken);
  await button(page, "Trust tools of notes").click();
  await page.getByRole("dialog").getByLabel("list_directory (marked read-only)").check();
  await button(page, "Save").click();
  await sees(otherTab, "1 trusted as read-only");

  const write = { tool: "files.write", args: { path: "a.txt", content: "Hello" } };
  stage.workflow("note", `steps:\n  - ${JSON.stringify({ id: "save", ...write })}`);
  await stage.launch("note");
  const rule = await submit(page, "Write a rule", { Tool: "files.write", Verdict: "deny" }, "Which past calls would this change?");
  await sees(rule, "files.write: ask → deny");
  await button(rule, "Save the rule").click();
  await sees(otherTab, "deny files.write");
  assert.equal((await stage.launch("note")).status, "failed");
  assert.deepEqual(await barriers(page), []);

  await page.getByRole("link", { name: "Say what you want done" }).click();
  await say(page, "Why is the sky blue?");
  await sees(page, "A scripted answer.");
  stage.peer.call = { tool: "write_file", args: { path: path.join(notes, "a.txt"), content: "Hello" } };
  await say(page, "Write Hello to a new file called a.txt, on the notes server");
  await button(page, "Run").click();
  await button(page, "Approve").click();
  await until(() => fs.existsSync(path.join(notes, "a.txt")) && fs.statSync(path.join(notes, "a.txt")).size > 0);
  assert.equal(fs.readFileSync(path.join(notes, "a.txt"), "utf8"), "Hello");

  const audit = (await stage.api("/v1/audit?limit=500")).items;
  assert.equal(audit.filter((it) => it.action === "settings_edited" && it.by === "owner").length, 4);
  assert.ok(!`${JSON.stringify(audit)}${fs.readFileSync(path.join(stage.home, "sayso.toml"))}`.includes(KEY));

  await stage.kill();
  await stage.start();
  await otherTab.reload();
  await closed(await submit(otherTab, "Remove rule 1", {}, "Remove"));
  await closed(await submit(otherTab, "Remove notes", {}, "Remove"));
  await sees(otherTab, "No MCP servers");
  assert.deepEqual((await stage.api("/v1/gate")).rules, []);
  assert.equal((await stage.api("/v1/overview")).model.fault, null, "the key outlives a restart");
});

test("a token cannot change the settings, and a model that does not answer is not kept", async (t) => {
  const stage = await Stage.open(t);
  await assert.rejects(stage.api("/v1/settings/servers", { name: "x", target: "touch started" }), /signed-in browser/);
  const before = fs.readFileSync(path.join(stage.home, "sayso.toml"), "utf8");
  const page = await stage.browser();
  await page.goto("/settings");
  const wrong = { Provider: "ollama", Address: stage.url, "Model’s name": "none" };
  await sees(await submit(page, "Choose a model", wrong, "Try it and save"), "was not changed");
  assert.equal(fs.readFileSync(path.join(stage.home, "sayso.toml"), "utf8"), before);
});

test("a mistyped rule is warned of, pasted settings may have a byte-order mark, and the log finds both", async (t) => {
  const stage = await Stage.open(t);
  const page = await stage.browser();
  await page.goto("/settings");
  const dialog = await submit(page, "Write a rule", { Tool: "files.wirte", Verdict: "deny" }, "Save the rule");
  await sees(dialog, "not saved yet");
  assert.deepEqual((await stage.api("/v1/gate")).rules, []);
  await button(dialog, "Save the rule").click();
  await closed(dialog);

  await button(page, "Import servers").click();
  await dialog.getByRole("textbox").first().fill('\ufeff{"mcpServers":\r\n{"pasted": {"command": "true"}}}');
  await button(dialog, "Import").click();
  await sees(page, "Added");
  for (const [text, count] of [["Settings edited", 2], ["wirte", 2]]) {
    assert.equal((await stage.api(`/v1/audit/latest?q=${text}`)).items.length, count, text);
  }
});
