// Signing in, on this machine and through the TLS proxy that the manual shows.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";

import { PHONE, Stage, button, program, sees, until } from "./stage.mjs";

const PASSWORD = "correct horse battery";

async function choosePassword(page) {
  await button(page, "Choose a password").click();
  await page.getByLabel("New password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await sees(page, "The password is saved");
}

test("the printed link works once, and an approval's link shows nothing until a password is given", async (t) => {
  const stage = await Stage.open(t);
  const first = await stage.browser({}, stage.link);
  assert.deepEqual([first.url(), await first.evaluate(() => document.cookie)], [`${stage.url}/`, ""]);
  await choosePassword(first);
  const page = await stage.visitor();
  await page.goto(stage.link);
  await sees(page, "already used");

  const [{ id }] = (await stage.launch("note", { text: "A private line" })).approvals;
  await page.goto(`/approvals/${id}`);
  await page.getByLabel("Name").fill("owner");
  await page.getByLabel("Password").fill("not the password");
  await page.keyboard.press("Enter");
  await sees(page, "do not match");
  assert.doesNotMatch(await page.content(), /private line|files\.write/);
  await page.getByLabel("Password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await sees(page, "A private line");
  assert.equal((await stage.api(`/v1/approvals/${id}`)).status, "pending");

  await button(page, "Sign out").click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
});

async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Runs nginx with the manual's own block, changing only its names, ports and paths. */
async function proxy(t, stage, port) {
  const manual = fs.readFileSync(new URL("../../../../../docs/console.md", import.meta.url), "utf8");
  const block = /```nginx\n([^`]+)```/
    .exec(manual)[1]
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replace("sayso.example.com", "sayso.test")
    .replace(":7297", `:${stage.port}`)
    .replaceAll("/etc/ssl/sayso", stage.root);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((it) => `${it}_temp_path ${it};`).join(" ");
  const config = `daemon off; master_process off; pid pid; events {} http { access_log off; ${folders} ${block} }`;
  fs.writeFileSync(path.join(stage.root, "nginx.conf"), config);
  const certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=sayso.test -keyout privkey.pem -out fullchain.pem";
  execFileSync("openssl", certificate.split(" "), { cwd: stage.root, stdio: "pipe" });
  const nginx = spawn(program("nginx"), ["-p", stage.root, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
  t.signal.addEventListener("abort", () => nginx.kill("SIGKILL"));
  await until(() => fs.existsSync(path.join(stage.root, "pid")));
}

test("a second person joins from a phone through the TLS proxy, decides live, and is removed", async (t) => {
  const port = await freePort();
  const baseURL = `https://sayso.test:${port}`;
  const stage = await Stage.open(t, { config: `public_url = "${baseURL}"` });
  await proxy(t, stage, port);
  const owner = await stage.browser({}, stage.link.replace(baseURL, stage.url));
  await owner.getByRole("link", { name: "People" }).click();
  await button(owner, "Invite a person").click();
  await owner.getByLabel("Name").fill("second");
  await button(owner, "Make the link").click();
  const link = await owner.getByLabel("Link", { exact: true }).inputValue();
  assert.ok(link.startsWith(`${baseURL}/sign-in#`), link);
  await button(owner, "Done").click();

  const phone = await stage.browser({ ...PHONE, baseURL, ignoreHTTPSErrors: true }, link);
  const [{ name, secure, httpOnly, sameSite }] = await phone.context().cookies();
  assert.deepEqual([name, secure, httpOnly, sameSite], ["__Host-sayso", true, true, "Strict"]);
  await choosePassword(phone);
  await phone.getByRole("link", { name: "Inbox" }).tap();
  await sees(phone, "Nothing waits for you");
  await stage.launch("note");
  await button(phone, "Approve").tap();
  await sees(phone, "Approved by second");
  await until(() => stage.read("note.txt") === "Hello");

  await button(owner, "Remove second").click();
  await button(owner.getByRole("dialog"), "Remove").click();
  await phone.getByRole("heading", { name: "Sign in" }).waitFor();
});

test("people are invited under their own names, and sign in whatever the capitals", async (t) => {
  const stage = await Stage.open(t);
  const invite = (name) => stage.api("/v1/people", { name, role: "approver" });
  for (const name of ["Sean O'Brien", "a+b@example.com", "สมศักดิ์"]) {
    const page = await stage.browser({}, (await invite(name)).url);
    await sees(page.locator(".me"), name);
  }
  await choosePassword(await stage.browser({}, (await invite("Ann")).url));
  await assert.rejects(invite("ann"), /looks like `Ann`/);
  const page = await stage.visitor();
  await page.goto("/");
  await page.getByLabel("Name").fill("ann");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await sees(page.locator(".me"), "Ann");
});

test("a second press after a lost reply leaves one token, which works", async (t) => {
  const stage = await Stage.open(t);
  const page = await stage.browser();
  await page.getByRole("link", { name: "People" }).click();
  await button(page, "New token").click();
  await page.getByLabel("Name").fill("script");
  let lost = false;
  await page.route("**/v1/tokens", async (route) => {
    if (lost || route.request().method() !== "POST") return route.continue();
    lost = true;
    await route.fetch();
    return route.abort();
  });
  await button(page, "Make the token").click();
  await sees(page, "cannot be reached");
  await button(page, "Make the token").click();
  await stage.api("/v1/runs", undefined, await page.getByLabel("Token", { exact: true }).inputValue());
  assert.equal((await stage.api("/v1/tokens")).items.filter((it) => it.name === "script").length, 1);
});
