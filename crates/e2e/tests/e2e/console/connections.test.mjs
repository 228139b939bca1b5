// Connecting Telegram, mail and other agents' servers, against stand-ins on loopback.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import readline from "node:readline";
import { test } from "node:test";
import { Stage, barriers, button, outside, sees, until } from "./stage.mjs";

async function listening(t, server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  t.after(() => {
    server.closeAllConnections?.();
    server.close();
  });
  return server.address().port;
}

/** `answer` is given each request's address and body, and gives a status, a JSON body and headers. */
async function site(t, answer) {
  const server = http.createServer(async (request, response) => {
    const body = await request.toArray().then((parts) => Buffer.concat(parts).toString(), () => "");
    const [status, json = {}, headers] = await answer(new URL(request.url, `http://${request.headers.host}`), body, request);
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(json));
  });
  return `http://127.0.0.1:${await listening(t, server)}`;
}

async function setUp(t, options) {
  const stage = await Stage.open(t, options);
  const page = await stage.browser();
  await page.goto("/settings");
  return { stage, page, dialog: page.getByRole("dialog") };
}

async function assertAuditedWithout(stage, secret) {
  const audit = (await stage.api("/v1/audit?limit=500")).items;
  assert.equal(audit.filter((it) => it.action === "settings_edited" && it.by === "owner").length, 1);
  assert.ok(!`${JSON.stringify(audit)}${fs.readFileSync(path.join(stage.home, "sayso.toml"))}`.includes(secret));
}

test("a pasted token is checked, and its bot is served at once", async (t) => {
  const token = "123456:typed-into-the-console";
  let polls = 0;
  const api = await site(t, async ({ pathname }) => {
    if (!pathname.includes(token)) return [401, { ok: false, error_code: 401, description: "Unauthorized" }];
    if (!pathname.endsWith("/getUpdates")) return [200, { ok: true, result: { username: "my_bot" } }];
    polls += 1;
    await new Promise((later) => setTimeout(later, 200));
    return [200, { ok: true, result: [] }];
  });
  const { stage, page, dialog } = await setUp(t, { tables: `[telegram]\napi_url = "${api}"` });
  await assert.rejects(stage.api("/v1/settings/telegram", { token }), /signed-in browser/);
  await button(page, "Connect a bot").click();
  await dialog.getByLabel("Bot’s token").fill("123456:mistyped");
  await button(dialog, "Check it and connect").click();
  await sees(dialog, "does not know that token");
  await dialog.getByLabel("Bot’s token").fill(token);
  await button(dialog, "Check it and connect").click();
  await button(page, "Change the bot").waitFor();
  await until(() => polls > 0);
  await assertAuditedWithout(stage, token);
});

test("pasted settings add servers, and read no file or variable", async (t) => {
  const { stage, page, dialog } = await setUp(t);
  stage.write("my.env", "NOTE=only-in-the-file");
  const command = path.join(outside, ".bin/mcp-server-filesystem");
  const mcpServers = {
    notes: { command, args: [stage.root] },
    filed: { command, envFile: path.join(stage.home, "my.env") },
    varied: { command, args: ["${KEY}"] },
  };
  await button(page, "Import servers").click();
  await dialog.getByLabel("Another agent’s settings").fill(JSON.stringify({ mcpServers }));
  await button(dialog, "Import").click();
  for (const words of ["Added notes", "Left filed as it is", "Left varied as it is", "trusted nothing"]) await sees(page, words);
  await button(page, "Trust tools of notes").waitFor();
  assert.deepEqual(await barriers(page), []);
  await assertAuditedWithout(stage, "only-in-the-file");
});

test("a remote server's sign-in comes back to the console", async (t) => {
  const [token, sent] = ["issued-by-the-stand-in", []];
  const remote = await site(t, ({ origin, pathname, searchParams }, body, request) => {
    if (pathname.includes("oauth-protected-resource")) return [200, { resource: `${origin}/mcp`, authorization_servers: [origin] }];
    if (pathname.includes("oauth-authorization-server")) {
      const endpoints = { authorization_endpoint: `${origin}/agree`, token_endpoint: `${origin}/token`, registration_endpoint: `${origin}/register` };
      return [200, { issuer: origin, ...endpoints, response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] }];
    }
    if (pathname === "/register") return [201, { ...JSON.parse(body), client_id: "sayso" }];
    if (pathname === "/token") return [200, { access_token: token, token_type: "Bearer" }];
    if (pathname === "/agree") return [302, {}, { location: `${searchParams.get("redirect_uri")}?code=yes&state=${searchParams.get("state")}` }];
    sent.push(request.headers.authorization);
    return [401, {}, { "www-authenticate": `Bearer resource_metadata="${origin}/.well-known/oauth-protected-resource"` }];
  });
  const { stage, page, dialog } = await setUp(t, { tables: `[servers.remote]\nurl = "${remote}/mcp"` });
  await button(page, "Sign in to remote").click();
  await button(dialog, "Continue").click();
  await sees(page, "Signed in to remote");
  await until(() => sent.includes(`Bearer ${token}`));
  await page.goto("/server-sign-in?code=yes&state=old");
  await sees(page, "not waiting for that sign-in");
  stage.faults = stage.faults.filter((it) => !it.startsWith(`${remote}/agree`));
  await assertAuditedWithout(stage, token);
});

test("a mail server is tried, and sends with no restart", async (t) => {
  const [password, heard] = ["typed-mail-password", []];
  const signIn = `AUTH PLAIN ${btoa(`\0me\0${password}`)}`;
  const port = await listening(t, net.createServer((socket) => {
    let isInMessage = false;
    socket.on("error", () => {}).write("220 ready\r\n");
    readline.createInterface({ input: socket, crlfDelay: Infinity }).on("error", () => {}).on("line", (line) => {
      heard.push(line);
      if (isInMessage && line !== ".") return;
      isInMessage = line === "DATA";
      const replies = { EHLO: "250-hello\r\n250 AUTH PLAIN", AUTH: line === signIn ? "235 in" : "535 no", DATA: "354 go on" };
      socket.write(`${replies[line.slice(0, 4)] ?? "250 ok"}\r\n`);
    });
  }));
  const { stage, page, dialog } = await setUp(t, { tables: `[[rules]]\ntool = "email.send"\nverdict = "allow"` });
  await button(page, "Connect a mail server").click();
  const fields = { "SMTP host": "127.0.0.1", Port: String(port), From: "me@example.com", Username: "me", "Mail password": "mistyped" };
  for (const [name, value] of Object.entries(fields)) await dialog.getByLabel(name, { exact: true }).fill(value);
  await dialog.getByLabel("Security").selectOption("none");
  assert.deepEqual(await barriers(page), []);
  await button(dialog, "Try it and save").click();
  await sees(dialog, "was not saved");
  await dialog.getByLabel("Mail password").fill(password);
  await button(dialog, "Try it and save").click();
  await sees(page, "No message was sent");
  stage.workflow("mail", "steps:\n  - { id: send, tool: email.send, args: { to: you@example.com, body: Hello } }");
  await stage.launch("mail");
  await until(() => heard.includes("Subject: Hello"));
  await assertAuditedWithout(stage, password);
});
