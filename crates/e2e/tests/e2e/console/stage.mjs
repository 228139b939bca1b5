// The real binary in a home of its own, and real Chromium to use it with.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";

export const outside = path.join(process.env.SAYSO_E2E, "node/node_modules");
const require = createRequire(path.join(outside, "any.js"));
const axe = require("axe-core");

export const PATIENCE = 60_000;
export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };

export function program(name) {
  const folders = [...process.env.PATH.split(path.delimiter), "/usr/sbin"];
  const found = folders.map((folder) => path.join(folder, name)).find(fs.existsSync);
  return found ?? assert.fail(`\`${name}\` is needed, and is not on the PATH`);
}

const chromium = await require("playwright-core").chromium.launch({
  executablePath: program("chromium"),
  args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP sayso.test 127.0.0.1"],
});
after(() => chromium.close());

const WORKFLOWS = {
  note: `inputs: { text: { type: string, default: Hello } }
steps:
  - { id: now, tool: time.now }
  - { id: save, tool: files.write, args: { path: note.txt, content: "\${{ inputs.text }}", append: true } }`,
  pick: `steps:
  - { id: choice, ask: When should the report go out?, options: [Now, Tomorrow] }
outputs: \${{ steps.choice }}`,
  slow: `steps:
  - { id: upload, tool: shell.run, args: { command: "touch started; sleep 30" } }`,
};

/** Stands in for a model, and for a site that records what it is sent. */
async function peer() {
  const it = { posts: [], keys: [], pieces: ["A scripted answer."] };
  const chunk = (delta, finish_reason) =>
    `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  it.server = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (!request.url.endsWith("/chat/completions")) return response.end(String(it.posts.push(body)));
    it.keys.push(request.headers.authorization);
    const offered = JSON.parse(body).tools?.find((tool) => it.call && tool.function.name.endsWith(it.call.tool));
    const call = offered && { name: offered.function.name, arguments: JSON.stringify(it.call.args) };
    const tool_calls = call && [{ index: 0, id: "1", type: "function", function: call }];
    if (call) it.call = null;
    if (!JSON.parse(body).stream) {
      const message = { role: "assistant", content: call ? "" : it.pieces.join(""), tool_calls };
      response.setHeader("content-type", "application/json");
      return response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason: "stop" }] }));
    }
    response.setHeader("content-type", "text/event-stream");
    if (call) return response.end(`${chunk({ tool_calls }, "tool_calls")}data: [DONE]\n\n`);
    for await (const content of it.pieces) response.write(chunk({ content }, null));
    response.end(`${chunk({}, "stop")}data: [DONE]\n\n`);
  });
  await once(it.server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(it, { url: `http://127.0.0.1:${it.server.address().port}` });
}

export class Stage {
  root = fs.mkdtempSync(path.join(os.tmpdir(), "sayso-"));
  home = path.join(this.root, "home");
  env = {
    PATH: process.env.PATH,
    HOME: this.root,
    SAYSO_HOME: this.home,
    SAYSO_CACHE: this.root,
    SAYSO_OFFLINE: "1",
    KEY: "none",
  };
  contexts = [];
  /** Errors of the pages' own code, breaches of the content policy and requests to other sites. Any fails the test. */
  faults = [];
  port = 0;

  static async open(test, { config = "", tables = "", provider = "openai", empty = false } = {}) {
    const stage = new Stage();
    stage.peer = await peer();
    const hosted = `name = "scripted"\nbase_url = "${stage.peer.url}/v1"\napi_key_env = "KEY"`;
    const model = `[model]\nprovider = "${provider}"\n${provider === "openai" ? hosted : ""}`;
    if (!empty) stage.write("sayso.toml", `${config}\n${model}\n[http]\nallow_private = true\n${tables}`);
    for (const [name, rest] of Object.entries(empty ? {} : WORKFLOWS)) stage.workflow(name, rest);
    test.after(() => stage.close());
    stage.token = stage.run("token", "create", "owner", "--role", "owner");
    await stage.start();
    return stage;
  }

  write(file, text) {
    fs.mkdirSync(path.dirname(path.join(this.home, file)), { recursive: true });
    fs.writeFileSync(path.join(this.home, file), text);
  }

  workflow(name, rest) {
    this.write(`workflows/${name}.yaml`, `name: ${name}\n${rest}\n`);
  }

  /** A file of the workspace, or null. */
  read(file) {
    const full = path.join(this.home, "workspace", file);
    return fs.existsSync(full) ? fs.readFileSync(full, "utf8") : null;
  }

  run(...args) {
    return execFileSync(process.env.SAYSO_BIN, args, { env: this.env, encoding: "utf8" }).trim();
  }

  /** Starts the server, on the same port as before if there was one, and gets the owner a link. */
  async start() {
    this.server = spawn(process.env.SAYSO_BIN, ["serve", "--listen", `127.0.0.1:${this.port}`], { env: this.env });
    let printed = "";
    await new Promise((found, failed) => {
      this.server.on("exit", () => failed(new Error(`the server ended: ${printed}`)));
      this.server.stderr.on("data", (text) => {
        if ((printed += text).includes("signs you in")) found(printed);
      });
    });
    [this.url, this.port] = /http:\/\/127\.0\.0\.1:(\d+)/.exec(printed);
    this.link = this.run("link");
  }

  async kill() {
    if (this.server?.kill("SIGKILL")) await once(this.server, "exit");
  }

  /** Calls the API as the owner, or with another token. */
  async api(route, body, token = this.token) {
    const headers = { authorization: `Bearer ${token}`, connection: "close" };
    const response = await fetch(this.url + route, {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers,
    });
    const text = await response.text();
    assert.ok(response.ok, `${route}: ${text}`);
    return text && JSON.parse(text);
  }

  /** Starts a workflow, and gives its run once it waits or has ended. */
  launch(workflow, input, token) {
    return this.api("/v1/runs?wait=true", { workflow, input }, token);
  }

  /** A browser that has never been here. */
  async visitor(options = {}) {
    const context = await chromium.newContext({
      viewport: { width: 1280, height: 800 },
      baseURL: this.url,
      ...options,
    });
    context.setDefaultTimeout(PATIENCE);
    context.on("weberror", (it) => this.faults.push(it.error().stack));
    context.on("console", (it) => /Content Security Policy|Trusted/.test(it.text()) && this.faults.push(it.text()));
    context.on("request", (it) => it.url().startsWith(options.baseURL ?? this.url) || this.faults.push(it.url()));
    this.contexts.push(context);
    return context.newPage();
  }

  /** A browser signed in by a link, by default a new one of the owner's. */
  async browser(options, link = this.run("link")) {
    const page = await this.visitor(options);
    await page.goto(link);
    await page.getByRole("navigation", { name: "Pages" }).waitFor();
    return page;
  }

  async close() {
    await Promise.all(this.contexts.map((context) => context.close()));
    await this.kill();
    this.peer.server.closeAllConnections();
    this.peer.server.close();
    fs.rmSync(this.root, { recursive: true, force: true });
    assert.deepEqual(this.faults, []);
  }
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

export async function say(page, words) {
  await page.getByRole("textbox", { name: "Message" }).fill(words);
  await button(page, "Send").click();
}

/** Waits for something outside the page. */
export async function until(holds) {
  for (const began = Date.now(); !(await holds()); await new Promise((again) => setTimeout(again, 25))) {
    assert.ok(Date.now() - began < PATIENCE, `it never came to hold: ${holds}`);
  }
}

/** What axe finds that is serious or critical, and whether the page is wider than its screen. */
export async function barriers(page) {
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
  const found = violations.filter((it) => ["serious", "critical"].includes(it.impact));
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  return [
    ...found.flatMap((it) => it.nodes.map((node) => `${it.id}: ${node.html} ${node.failureSummary}`)),
    ...(width > page.viewportSize().width ? [`it is ${width} pixels wide`] : []),
  ];
}
