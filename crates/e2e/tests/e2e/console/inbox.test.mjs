// Deciding: in the inbox, from a link, and against another person.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { PHONE, Stage, button, outside, sees, until } from "./stage.mjs";

async function inbox(stage, ...how) {
  const page = await stage.browser(...how);
  await page.getByRole("link", { name: "Inbox" }).first().click();
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  return page;
}

test("a card shows the change to a file, and asks again if the file changes", async (t) => {
  const stage = await Stage.open(t);
  stage.write("workspace/app.ini", "[log]\nlevel = info\n");
  stage.workflow("tune", "steps:\n  - { id: it, tool: files.edit, args: { path: app.ini, old: info, new: debug } }");
  const page = await inbox(stage);
  await stage.launch("tune");
  await sees(page, "Replaces 1 match in app.ini");
  await sees(page, "+level = debug");
  stage.write("workspace/app.ini", "[audit]\nlevel = info\n");
  await button(page, "Approve").click();
  await sees(page, "[audit]");
  assert.equal(stage.read("app.ini"), "[audit]\nlevel = info\n");
});

test("an edit keeps types, large integers and whatever was not touched", async (t) => {
  const stage = await Stage.open(t);
  const body = `{ id: 9007199254740993, count: 2, code: "007", note: "pay\\u202egnp.exe\\r\\n" }`;
  stage.workflow(
    "order",
    `steps:\n  - { id: send, tool: http.post, args: { url: "${stage.peer.url}/first", body: ${body} } }`,
  );
  const page = await inbox(stage);
  await stage.launch("order");
  await sees(page, "9007199254740993");
  await sees(page.locator("mark"), "\\u{202e}");
  await button(page, "Edit").click();
  const input = page.getByLabel("body", { exact: true });
  const shown = await input.inputValue();
  await input.fill("{ not json");
  await button(page, "Approve as edited").click();
  await sees(page.getByRole("alert"), "must be JSON");
  await input.fill(shown.replace('"count": 2', '"count": 3'));
  await button(page, "Approve as edited").click();
  await sees(page, "Approved by owner");
  await sees(page.locator(".labelled", { hasText: "As edited" }), '"count": 3');
  await until(() => stage.peer.posts.length > 0);
  assert.deepEqual(stage.peer.posts, [
    '{"id":9007199254740993,"count":3,"code":"007","note":"pay\u202egnp.exe\\r\\n"}',
  ]);
});

test("two people race for one approval: one call is made, and both cards say who", async (t) => {
  const stage = await Stage.open(t);
  const { url } = await stage.api("/v1/people", { name: "second", role: "approver" });
  const pages = [await inbox(stage), await inbox(stage, PHONE, url)];
  const run = await stage.launch("note", {}, stage.run("token", "create", "bot", "--role", "agent"));
  // Neither decision reaches the server until both have been made.
  const held = [];
  for (const page of pages) {
    await sees(page, "bot asks to call files.write");
    await page.route("**/v1/approvals/*", (route) =>
      route.request().method() === "POST" ? held.push(route) : route.continue(),
    );
    await button(page, "Approve").click();
  }
  await until(() => held.length === 2);
  await Promise.all(held.map((route) => route.continue()));
  await sees(pages[0], "Approved by");
  const winner = (await stage.api(`/v1/approvals/${run.approvals[0].id}`)).decided_by;
  for (const page of pages) {
    await sees(page, `Approved by ${winner}`);
    assert.equal(await button(page, "Approve").count(), 0);
  }
  await sees(pages[winner === "owner" ? 1 : 0], "your choice did nothing");
  assert.equal((await stage.api(`/v1/runs/${run.id}?wait=true`)).status, "succeeded");
  assert.equal(stage.read("note.txt"), "Hello");
});

test("every tab hears of a prompt and notifies, and a decision in the terminal locks them all", async (t) => {
  const stage = await Stage.open(t);
  const first = await inbox(stage);
  await first.context().addInitScript(() => {
    document.hasFocus = () => false;
    window.Notification = class {
      static permission = "granted";
      constructor(title, { body }) {
        window.notified = body;
      }
      close() {}
    };
  });
  // More tabs than a browser has connections for one site.
  const tabs = [first];
  while (tabs.length < 7) {
    tabs.push(await first.context().newPage());
    await tabs.at(-1).goto("/inbox");
    await sees(tabs.at(-1), "Nothing waits for you");
  }
  await tabs.pop().close();
  const [{ id }] = (await stage.launch("note")).approvals;
  for (const tab of tabs) await button(tab, "Deny").waitFor();
  assert.equal(await tabs[1].evaluate(() => window.notified), "owner asks to call files.write");
  stage.run("deny", id, "--note", "not today");
  for (const tab of tabs) await sees(tab, "Denied by owner");
  await sees(first, "not today");
});

test("a question is answered, and an uncertain call settled, from the inbox", async (t) => {
  const stage = await Stage.open(t);
  const page = await inbox(stage);
  const [pick, slow] = [await stage.launch("pick"), await stage.launch("slow")];
  await button(page, "Tomorrow").click();
  await sees(page, "Answered by owner");
  assert.equal((await stage.api(`/v1/runs/${pick.id}?wait=true`)).outputs, "Tomorrow");
  await button(page, "Approve").click();
  await until(() => stage.read("started") !== null);
  await stage.kill();
  await stage.start();
  await sees(page, "call to shell.run left no result");
  await button(page, "Happened").click();
  await until(async () => (await stage.api(`/v1/runs/${slow.id}`)).status === "succeeded");
});

test("some calls of a list are approved, and the others ask by themselves", async (t) => {
  const stage = await Stage.open(t);
  const write = `{ id: save, tool: files.write, args: { path: "\${{ item }}", content: hi } }`;
  stage.workflow("each", `steps:\n  - { id: all, for_each: [a.txt, b.txt], steps: [${write}] }`);
  const page = await inbox(stage);
  await stage.launch("each");
  await sees(page, "asks to make 2 calls");
  await button(page, "Edit").click();
  await page.getByRole("checkbox").last().uncheck();
  await button(page, "Approve the ticked calls").click();
  await until(() => stage.read("a.txt") === "hi");
  await sees(page, "Approved 1 of 2 by owner");
  await sees(page, "2. files.write was left out");
  await button(page.locator(".prompt", { hasText: "asks to call files.write" }), "Deny").click();
  await sees(page, "Denied by owner");
  assert.equal(stage.read("b.txt"), null);
});

test("a long list is summed up, and its calls are behind a fold", async (t) => {
  const stage = await Stage.open(t);
  const write = `tool: files.write, args: { path: "f\${{ item }}.txt", content: hi }`;
  stage.workflow("each", `steps:\n  - { id: all, for_each: "lists.range(300)", ${write} }`);
  const page = await inbox(stage);
  await stage.launch("each");
  await sees(page, "300 different values");
  assert.equal(await page.getByText("f299.txt").count(), 0);
  await page.getByText("280 more").click();
  await sees(page, "f299.txt");
});

test("an approved call becomes a grant, which the pause holds back and the Gate page revokes", async (t) => {
  const stage = await Stage.open(t);
  const page = await inbox(stage);
  await stage.launch("note", { text: "1" });
  await button(page, "Approve").click();
  await button(page, "Allow calls like it").click();
  await page.getByRole("checkbox", { name: "content" }).check();
  await button(page, "Give the grant").click();
  await sees(page, "Granted.");
  await until(() => stage.read("note.txt") === "1");

  await page.getByRole("link", { name: "Gate" }).click();
  await sees(page, "0 of 1 call denied");
  await button(page, "Pause all effects").click();
  await sees(page, "Paused by owner");
  assert.equal((await stage.launch("note", { text: "2" })).status, "waiting");
  await button(page, "Resume").click();
  await until(() => stage.read("note.txt") === "1\n2");
  await button(page, "Revoke the grant for files.write").click();
  await sees(page, "No grants");
  assert.equal((await stage.launch("note")).status, "waiting");
});

test("an agent's held call is denied at the link that the gateway gives, and the agent gets the note", async (t) => {
  const command = JSON.stringify(path.join(outside, ".bin/mcp-server-memory"));
  const stage = await Stage.open(t, { tables: `[gateway]\nhold = "1s"\n[servers.memory]\ncommand = ${command}` });
  const load = (module) => import(path.join(outside, "@modelcontextprotocol/sdk/dist/esm/client", module));
  const [{ Client }, { StreamableHTTPClientTransport }] = await Promise.all(
    ["index.js", "streamableHttp.js"].map(load),
  );
  const headers = { authorization: `Bearer ${stage.run("token", "create", "bot", "--role", "agent")}` };
  const agent = new Client({ name: "test", version: "1" });
  await stage.api("/v1/tools");
  await agent.connect(
    new StreamableHTTPClientTransport(new URL("/mcp/memory", stage.url), { requestInit: { headers } }),
  );
  const call = () => agent.callTool({ name: "delete_entities", arguments: { entityNames: ["everything"] } });

  const page = await stage.browser(PHONE);
  await page.goto((await call())._meta["sayso/call"].url);
  await sees(page, "bot asks to call memory.delete_entities");
  await button(page, "Deny with a note").click();
  await page.getByLabel("Note", { exact: true }).fill("only the drafts");
  await button(page, "Deny").click();
  await sees(page, "Denied by owner");
  assert.match((await call()).content[0].text, /denied.*only the drafts/);
  await agent.close();
  await page.getByRole("link", { name: "See the run" }).click();
  await sees(page, "through the gateway");
});

test("a reminder, and an approved call that fails, stay in the inbox until they are dismissed", async (t) => {
  const stage = await Stage.open(t);
  stage.workflow("remind", "steps:\n  - { id: it, tool: notify.send, args: { text: Water the plants } }");
  stage.workflow("send", `steps:\n  - { id: it, tool: http.post, args: { url: "${stage.peer.url}/hook", body: hi } }`);
  const page = await stage.browser();
  await stage.launch("remind");
  await until(async () => (await page.title()).startsWith("(1)"));
  await page.getByRole("link", { name: "Inbox" }).first().click();
  await sees(page, "Water the plants");

  await stage.launch("send");
  stage.peer.server.removeAllListeners("request");
  stage.peer.server.on("request", (_, response) => response.writeHead(400).end("no"));
  await button(page, "Approve").click();
  await sees(page.locator(".prompt"), "The call then failed");
  await page.reload();
  await until(async () => (await page.title()).startsWith("(2)"));
  await button(page, "Dismiss all").click();
  await page.reload();
  await sees(page, "Nothing waits for you");
});
