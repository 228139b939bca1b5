// Who and what can sign in: people, their browsers, and tokens.

import { get, identify, me, path, post, randomKey, remove, send } from "../lib/api.js";
import { h, keyed, redraw } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { capital, moment, when } from "../lib/format.js";
import { ask, button, callout, dotted, empty, field, header, reveal, row, section, select } from "../parts/controls.js";
import { choosePassword } from "../parts/password.js";
import { revoke } from "../parts/revoke.js";
import { showPairingLink, telegramPanel } from "../parts/telegram.js";
import { exact, ticked } from "../parts/text.js";

/** @type {[string, string][]} */
const ROLES = [
  ["agent", "Agent: calls tools, and never decides"],
  ["approver", "Approver: sees and decides every run"],
  ["owner", "Owner: also manages people and the gate"],
  ["metrics", "Metrics: reads /metrics, and nothing else"],
];
const PEOPLES_ROLES = ROLES.slice(1, 3);

/** @type {Page} */
export async function peoplePage({ signal }) {
  const isOwner = me.role === "owner";
  const [own, people, sessions, tokens] = [h("ul", "rows"), h("ul", "rows"), h("ul", "rows"), h("ul", "rows")];
  const noTokens = empty("lock", "No tokens", "A token lets a script or an agent use the API and the gateway.");
  const phones = h("div", "stack");
  const drawOwn = () => redraw(own, me.session, () => row(me.name, dotted(capital(me.role), me.session?.zone, me.session?.has_password === false && "no password yet"),
    me.session && button(me.session.has_password ? "Change password" : "Choose a password", () => choosePassword(drawOwn), { look: "small" }),
    button("Time zone", () => chooseZone(me.name, me.session?.zone), { look: "small" }),
    button("Link for another device", () => newLink(me.name), { look: "small" }),
  ));
  await watch(signal, (changes) => changes.setup, async () => {
    const owners = (/** @type {string} */ url) => (isOwner ? get(url) : { items: [], next: null });
    /** @type {[List<Session>, List<Person>, List<Token>, void]} */
    const [open, all, made] = await Promise.all([get("/v1/sessions"), owners("/v1/people"), owners("/v1/tokens"), identify()]);
    drawOwn();
    keyed(sessions, open.items, (it) => it.id, sessionRow);
    keyed(people, all.items, (it) => it.name, personRow);
    keyed(tokens, made.items, (it) => it.name + it.created_at, tokenRow);
    noTokens.hidden = made.items.length > 0;
    if (!isOwner) return;
    /** @type {TelegramStatus} */
    const telegram = await get("/v1/telegram");
    redraw(phones, telegram, () => telegramPanel(telegram, pair));
  })();
  return h("div", "page",
    header("People", "Only a person decides. An agent’s token never can."),
    section("You", own),
    isOwner && section("Everyone", people, button("Invite a person", invite, { icon: "plus" })),
    isOwner && section("Telegram", phones),
    section("Signed-in browsers", sessions),
    isOwner && section("Tokens", [tokens, noTokens], button("New token", newToken, { icon: "plus" })),
  );
}

/** @param {Person} it */
function personRow(it) {
  const isFixed = [me.name, "owner"].includes(it.name);
  return row(it.name, dotted(capital(it.role), it.zone, it.joined ? !it.has_password && "no password yet" : "has not signed in yet"),
    !isFixed && button("Role", () => chooseRole(it), { look: "small", name: `Role of ${it.name}` }),
    it.name !== me.name && button("Time zone", () => chooseZone(it.name, it.zone), { look: "small", name: `Time zone of ${it.name}` }),
    it.name !== me.name && button("New link", () => newLink(it.name), { look: "small", name: `New link for ${it.name}` }),
    !isFixed && button("Remove", () => confirmRemoval(it.name), { look: "small quiet", name: `Remove ${it.name}` }),
  );
}

/** @param {Person} it */
function chooseRole({ name, role: current }) {
  const role = select(PEOPLES_ROLES, current);
  const hint = "It applies at once to their browsers, their Telegram pairing and the tokens with their name.";
  const words = "If they become an approver, the links that they made for others end, with the browsers that those signed in. The tokens and pairings that they made for others stay, so check those.";
  ask(`Role of ${name}`, [field("Role", role, hint), current === "owner" && h("p", "note", words)], "Change the role", () => post(path`/v1/people/${name}/role`, { role: role.value }));
}

/** @param {string} name @param {string | null} [current] */
function chooseZone(name, current) {
  const zone = h("input", { value: current ?? "", maxlength: 64, autocapitalize: "off", autocomplete: "off" });
  const hint = "A city, or a name such as Europe/Berlin. Chat and new schedules use it. If it is empty, chat uses the server’s zone, and the schedule form uses the browser’s.";
  ask(`Time zone of ${name}`, field("Time zone", zone, hint), "Save", () => post(path`/v1/people/${name}/zone`, { zone: zone.value.trim() || null }));
}

/** @param {string} name */
async function confirmRemoval(name) {
  /** @type {Removal} */
  const { rules_without_approver: rules } = await get(path`/v1/people/${name}/removal`);
  const warning = rules.length > 0 && [
    callout("held", "warning", h("span", {}, `Without ${name}, nobody can approve the calls that ${rules.length > 1 ? "these rules hold" : "this rule holds"}.`)),
    rules.map((it) => h("p", "value", exact(it))),
  ];
  const words = h("p", {}, "Their browsers are signed out, and their links and tokens stop working. Their waiting runs, schedules and grants end, and so do the tokens and links that they made for others. What they did stays in the record.");
  ask(`Remove ${name}?`, [warning, words], "Remove", () => revoke(path`/v1/people/${name}`));
}

/** @param {Session} it */
function sessionRow(it) {
  const first = (/** @type {Record<string, string>} */ names) => Object.entries(names).find(([mark]) => it.device.includes(mark))?.[1];
  const browser = first({ Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" }) ?? "A browser";
  const system = first({ iPhone: "iPhone", iPad: "iPad", Android: "Android", Windows: "Windows", Mac: "macOS", Linux: "Linux" });
  return row(system ? `${browser} on ${system}` : browser, dotted(it.name, ["signed in ", when(it.created_at)]),
    it.id === me.session?.id ? h("span", "badge", "This browser")
      : button("Sign out", () => remove(path`/v1/sessions/${it.id}`), { look: "small", name: `Sign out ${it.name} on ${browser}` }));
}

/** @param {Token} it */
function tokenRow(it) {
  const confirm = () => ask(`Revoke ${it.name}?`, h("p", {}, "Every token with this name stops working at once, and the calls that it left waiting are cancelled."), "Revoke", () => revoke(path`/v1/tokens/${it.name}`));
  return row(it.name, dotted(capital(it.role), ["made ", when(it.created_at), ` by ${it.made_by}`]), button("Revoke", confirm, { look: "small quiet", name: `Revoke ${it.name}` }));
}

/** @param {string} title @param {[string, string][]} roles @param {string} label @param {(named: {name: string, role: string}) => unknown} make */
function askNameAndRole(title, roles, label, make) {
  const [name, role] = [h("input", { required: true, maxlength: 64, autocapitalize: "off", autocomplete: "off" }), select(roles)];
  // A phone's keyboard curls apostrophes, and some keyboards send an accent apart from its letter.
  const typed = () => name.value.trim().normalize().replaceAll("’", "'");
  ask(title, [field("Name", name), field("Role", role)], label, () => make({ name: typed(), role: role.value }));
}

function invite() {
  askNameAndRole("Invite a person", PEOPLES_ROLES, "Make the link", async (it) => showLink(it.name, await post("/v1/people", it)));
}

function pair() {
  askNameAndRole("Pair a phone", PEOPLES_ROLES, "Make the link", showPairingLink);
}

function newToken() {
  const headers = { "idempotency-key": randomKey() };
  askNameAndRole("New token", ROLES, "Make the token", async (it) => {
    reveal(`Token for ${it.name}`, "Token", (await send("POST", "/v1/tokens", it, { headers })).token, h("p", "note", "Copy it now. It is never shown again."));
  });
}

/** @param {string} name */
async function newLink(name) {
  showLink(name, await post(path`/v1/people/${name}/link`));
}

/** @param {string} name @param {SignInLink} link */
function showLink(name, link) {
  reveal(`Sign-in link for ${name}`, "Link", link.url, [
    h("p", "note", `Whoever opens it is signed in as ${name}. It works once, until ${moment(link.expires_at)}.`),
    link.loopback && callout("held", "warning", h("span", {}, ticked("It opens only on the server’s own machine, so do not send it to a phone. For other devices, put Sayso behind a TLS proxy and set `public_url`."))),
  ]);
}
