// The people who are paired with the Telegram bot, their links, and the messages that did not reach them.

import { path, post } from "../lib/api.js";
import { h, svg } from "../lib/dom.js";
import { capital, moment, when } from "../lib/format.js";
import { ask, button, callout, dotted, field, reveal, row, toast } from "./controls.js";
import { freshSignIn } from "./password.js";
import { revoke } from "./revoke.js";

/** The light border that a scanner needs, in squares. */
const MARGIN = 4;

/** @param {TelegramStatus} status @param {() => void} pair */
export function telegramPanel(status, pair) {
  if (!status.has_token) return h("p", "note", "There is no bot yet. ", h("a", { href: "/settings" }, "Connect one in Set-up"), ".");
  return [
    undelivered(status),
    h("ul", "rows", status.people.map(pairedRow)),
    h("div", "actions", button("Pair a phone", pair, { icon: "plus" })),
  ];
}

export async function connectBot() {
  const [token, fresh] = [h("input", { type: "password", required: true, autocomplete: "off" }), await freshSignIn()];
  const inputs = [
    h("p", {}, "In Telegram, send /newbot to @BotFather, and give the bot a name. Any other program that uses this bot stops getting its messages."),
    field("Bot’s token", token, "It is kept on the server, and never shown again."),
    fresh.input,
  ];
  ask("Connect a Telegram bot", inputs, "Check it and connect", async () => {
    await fresh.prove();
    /** @type {{username: string}} */
    const bot = await post("/v1/settings/telegram", { token: token.value });
    toast(`Connected to @${bot.username}. Pair a phone to talk to it.`);
  });
}

/** @param {TelegramStatus} status */
function undelivered(status) {
  return status.undelivered.map((it) => callout("held", "warning",
    h("span", {}, `A message to ${it.to} ${it.retrying ? "is still being tried" : "was not delivered"} (${moment(it.at)}). ${it.why}.`)));
}

/** @param {TelegramStatus["people"][number]} it */
function pairedRow(it) {
  const words = h("p", {}, "Their Telegram account stops reaching Sayso at once.");
  const confirm = () => ask(`Unpair ${it.name}?`, words, "Unpair", () => revoke(path`/v1/telegram/people/${it.name}`));
  return row(it.name, dotted(capital(it.role), ["paired ", when(it.created_at)]),
    button("Unpair", confirm, { look: "small quiet", name: `Unpair ${it.name}` }));
}

/** @param {{name: string, role: string}} person */
export async function showPairingLink(person) {
  /** @type {PairingLink} */
  const link = await post("/v1/telegram/links", person);
  reveal(`Pairing link for ${person.name}`, "Link", link.url, [
    qrCode(link.qr),
    h("p", "note", `Whoever opens it is paired as ${person.name}. It works once, until ${moment(link.expires_at)}.`),
  ]);
}

/** Black on white in either theme, since not every scanner reads the reverse. @param {string[]} rows */
function qrCode(rows) {
  const side = rows.length + 2 * MARGIN;
  const squares = rows.flatMap((line, y) => [...line].map((it, x) => (it === "1" ? `M${x + MARGIN} ${y + MARGIN}h1v1h-1z` : "")));
  const size = { viewBox: `0 0 ${side} ${side}`, width: side * 5, height: side * 5, "shape-rendering": "crispEdges" };
  return svg("svg", { ...size, role: "img", "aria-label": "The link as a QR code" },
    svg("rect", { width: side, height: side, fill: "#fff" }), svg("path", { d: squares.join(""), fill: "#000" }));
}
