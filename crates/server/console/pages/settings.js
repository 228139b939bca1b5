// Set-up, for owners: the model, the MCP servers, the rules, Telegram and mail.

import { get, me, path, post, remove } from "../lib/api.js";
import { h, keyed, redraw } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { capital, counted } from "../lib/format.js";
import { ask, badge, button, dotted, empty, explained, header, row, section } from "../parts/controls.js";
import { connectMail } from "../parts/mail-form.js";
import { chooseModel } from "../parts/model-form.js";
import { writeRule } from "../parts/rule-form.js";
import { addServer, chooseTrusted, importServers, signInTo } from "../parts/server-form.js";
import { checkAgainLater, serverStatus } from "../parts/servers.js";
import { connectBot } from "../parts/telegram.js";
import { exact } from "../parts/text.js";
import { trashSection } from "../parts/trash.js";

/** @type {Page} */
export async function settingsPage({ signal }) {
  const [model, servers, rules] = [h("ul", "rows"), h("ul", "rows"), h("ul", "rows")];
  const [connections, imported] = [h("ul", "rows"), h("div", { "aria-live": "polite" })];
  const noServers = empty("server", "No MCP servers", "A server gives Sayso more tools, such as your notes or tickets.");
  const refresh = watch(
    signal,
    (changes) => changes.setup,
    async () => {
      /** @type {[Settings, Overview, TelegramStatus]} */
      const [settings, home, telegram] = await Promise.all([get("/v1/settings"), get("/v1/overview"), get("/v1/telegram")]);
      const { name, fault } = home.model;
      redraw(model, [name, fault], () => row(capital(name), fault ? explained(fault) : "It answers and drafts. It cannot approve anything."));
      const known = settings.servers.map((it) => ({ ...it, down: home.servers.find(({ name }) => name === it.name)?.down ?? null }));
      keyed(servers, known, (it) => it.name, serverRow);
      noServers.hidden = known.length > 0;
      redraw(rules, settings.rules, () => [
        settings.rules.map(ruleRow),
        row("With no rule", "Look-ups and notices to the requester are allowed. Everything else asks."),
      ]);
      redraw(connections, [telegram, settings.mail], () => [telegramRow(telegram), mailRow(settings.mail)]);
      checkAgainLater(home, refresh);
    },
  );
  await refresh();
  return h("div", "page",
    header("Set-up", `Each change is in force at once, and is recorded as made by ${me.name}.`),
    section("Model", model, button("Choose a model", chooseModel, { icon: "model" })),
    section("MCP servers", [servers, noServers, imported],
      button("Import servers", () => importServers(imported)), button("Add a server", addServer, { icon: "plus" })),
    section("Rules", rules, button("Write a rule", writeRule, { icon: "plus" })),
    section("Telegram and mail", connections),
    trashSection(signal),
    section("Then", h("p", {}, h("a", { href: "/chat" }, "Say what you want done"), ", and approve it.")),
  );
}

/** @param {ServerSettings & {down: string | null}} it */
function serverRow(it) {
  const trusted = it.tools.filter((tool) => tool.trusted).length;
  const words = h("p", {}, "Its grants and its sign-in end, and calls to it that wait are withdrawn. Rules about it stay.");
  const confirm = () => ask(`Remove ${it.name}?`, words, "Remove", () => remove(path`/v1/settings/servers/${it.name}`));
  return row(it.name, it.down ? explained(it.down) : dotted(it.reached_by, counted(it.tools.length, "tool"), `${trusted} trusted as read-only`),
    badge(serverStatus({ ...it, tools: it.tools.length })),
    it.signed_in !== null && button(it.signed_in ? "Sign in again" : "Sign in", () => signInTo(it.name), { look: "small", name: `Sign in ${it.signed_in ? "again " : ""}to ${it.name}` }),
    it.tools.length > 0 && button("Trust", () => chooseTrusted(it), { look: "small", name: `Trust tools of ${it.name}` }),
    button("Remove", confirm, { look: "small quiet", name: `Remove ${it.name}` }),
  );
}

/** @param {Settings["rules"][0]} it @param {number} at */
function ruleRow({ text, verdict }, at) {
  const confirm = () => ask("Remove this rule?", h("p", "value", exact(text)), "Remove", () => post("/v1/settings/rules/remove", { text }));
  return row(h("span", "value", exact(text)), null, badge(verdict), button("Remove", confirm, { look: "small quiet", name: `Remove rule ${at + 1}` }));
}

/** @param {TelegramStatus} it */
function telegramRow(it) {
  const detail = it.has_token ? dotted(`${it.people.length} paired`, h("a", { href: "/people" }, "Pair a phone")) : "Chat and approve from your phone.";
  return row("Telegram", detail, button(it.has_token ? "Change the bot" : "Connect a bot", connectBot, { look: "small" }));
}

/** @param {MailSettings | null} it */
function mailRow(it) {
  const detail = it ? `From ${it.from}, through ${it.host}` : "A mail server lets Sayso send email.";
  return row("Mail", detail, button(it ? "Change the mail server" : "Connect a mail server", () => connectMail(it), { look: "small" }));
}
