// Connecting the mail server that `email.send` uses.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, field, select, toast } from "./controls.js";
import { freshSignIn } from "./password.js";

/** @type {[value: string, label: string][]} */
const SECURITY = [
  ["starttls", "STARTTLS"],
  ["tls", "TLS"],
  ["none", "None: the password and the mail go unencrypted"],
];

/** @param {MailSettings | null} now */
export async function connectMail(now) {
  const plain = { autocapitalize: "off", autocomplete: "off", spellcheck: "false" };
  const host = h("input", { ...plain, required: true, value: now?.host ?? "" });
  const port = h("input", { type: "number", min: 1, max: 65_535, value: now?.port ?? "" });
  const from = h("input", { ...plain, required: true, value: now?.from ?? "" });
  const username = h("input", { ...plain, value: now?.username ?? "" });
  const password = h("input", { type: "password", autocomplete: "new-password" });
  const [security, fresh] = [select(SECURITY, now?.security), await freshSignIn()];
  const inputs = [
    field("SMTP host", host),
    field("Security", security),
    field("Port", port, "Leave it empty for the usual one."),
    field("From", from, "The address that the mail comes from."),
    field("Username", username),
    field("Mail password", password, "It is kept on the server, and never shown again. Give it with each change."),
    fresh.input,
  ];
  ask("Connect a mail server", inputs, "Try it and save", async () => {
    await fresh.prove();
    const server = { host: host.value, port: port.value ? Number(port.value) : null, security: security.value };
    await post("/v1/settings/mail", { ...server, from: from.value, username: username.value, password: password.value });
    toast("The mail server answered, and is in use. No message was sent.");
  });
}
