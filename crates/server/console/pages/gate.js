// The gate: how it is used, what gets past it, and what is behind it.

import { get, me, path, remove } from "../lib/api.js";
import { h, keyed, redraw } from "../lib/dom.js";
import { watch } from "../lib/feed.js";
import { counted, sentence, when } from "../lib/format.js";
import { refreshAtLapse } from "../lib/lapse.js";
import { auditRow } from "../parts/audit-row.js";
import { refusalChart, timeChart } from "../parts/charts.js";
import { badge, button, callout, dotted, empty, explained, header, row, section } from "../parts/controls.js";
import { giveGrant } from "../parts/grant.js";
import { pauseSwitch } from "../parts/pause.js";
import { checkAgainLater, serverStatus } from "../parts/servers.js";
import { exact, plain, ticked } from "../parts/text.js";

/** @type {Page} */
export async function gatePage({ signal }) {
  const [control, warnings, charts, proposals] = [h("div"), h("div", "stack"), h("div", "split"), h("div", "stack")];
  const [rules, grants, servers, audit] = [
    h("ul", "rows"),
    h("ul", "rows"),
    h("ul", "rows"),
    h("ul", "rows timeline audit"),
  ];
  const noGrants = empty("lock", "No grants", "A grant is a standing yes to one narrow kind of call.");
  const noServers = empty("server", "No MCP servers", ["An owner adds them under ", h("a", { href: "/settings" }, "Set-up"), "."]);
  const tools = toolList();

  // These wait for servers that are starting, and the page does not wait for them.
  const refreshTools = watch(
    signal,
    () => false,
    async () => {
      /** @type {[List<Tool>, List<Grant>]} */
      const [catalog, given] = await Promise.all([get("/v1/tools"), get("/v1/grants")]);
      tools.show(catalog.items);
      keyed(grants, given.items, (it) => it.id, grantRow);
      noGrants.hidden = given.items.length > 0;
      refreshAtLapse(given.items, refreshTools);
    },
  );
  const refresh = watch(
    signal,
    (changes) => changes.setup,
    async () => {
      refreshTools().catch(() => {});
      /** @type {[Overview, GateInfo]} */
      const [home, gate] = await Promise.all([get("/v1/overview"), get("/v1/gate")]);
      redraw(control, gate.paused, () => !gate.paused && pauseSwitch(null));
      redraw(warnings, gate.warnings, () =>
        gate.warnings.map((it) => callout("held", "warning", h("span", {}, ticked(sentence(it))))),
      );
      redraw(rules, gate.rules, () => [
        gate.rules.map((it) => row(h("span", "value", exact(it.text)), null, badge(it.verdict))),
        row("With no rule", "Look-ups and notices to the requester are allowed. Everything else asks."),
      ]);
      keyed(
        servers,
        home.servers,
        (it) => it.name,
        (it) => row(it.name, it.down ? explained(it.down) : counted(it.tools, "tool"), badge(serverStatus(it))),
      );
      noServers.hidden = home.servers.length > 0;
      checkAgainLater(home, refresh);
    },
  );
  const refreshReport = watch(
    signal,
    (changes) => changes.setup || changes.prompts.length > 0,
    async () => {
      /** @type {Oversight} */
      const report = await get("/v1/audit/report?days=30");
      redraw(charts, report, () =>
        report.rules.length > 0
          ? [refusalChart(report), timeChart(report)]
          : empty("gate", "Nothing was decided yet", "Charts of refusals and of the time taken to decide appear here."),
      );
      redraw(proposals, report.proposals, () => me.role === "owner" && report.proposals.map(proposal));
    },
  );
  const refreshAudit = watch(
    signal,
    (changes) => changes.setup || changes.runs.length > 0,
    async () => {
      keyed(
        audit,
        (await get("/v1/audit/latest?limit=6")).items,
        (/** @type {AuditEntry} */ it) => String(it.seq),
        auditRow,
      );
    },
  );
  await Promise.all([refresh(), refreshReport(), refreshAudit()]);
  return h(
    "div",
    "page",
    header("Gate", "Every call passes it, from chat, a schedule or an agent.", control),
    warnings,
    section("The last 30 days", charts),
    section(
      "Grants",
      [proposals, grants, noGrants],
      me.role === "owner" && button("New grant", () => giveGrant(), { icon: "plus", look: "small" }),
    ),
    h("div", "split", section("Rules", rules), section("Servers", [servers, noServers])),
    section("Audit log", audit, h("a", { href: "/audit" }, "The whole log")),
    tools.element,
  );
}

/** @param {Grant} it */
function grantRow(it) {
  const facts = dotted(
    `For ${it.caller}`,
    it.schedule && "on one schedule",
    `given by ${it.by}`,
    it.until && ["ends ", when(it.until)],
    h("a", { href: path`/audit?q=${it.id}&action=called,permitted` }, "Its uses"),
  );
  return row(
    h("span", "value", exact(it.text)),
    facts,
    it.void && h("span", "badge bad", "Void: the tool changed"),
    me.role === "owner" &&
      button("Revoke", () => remove(path`/v1/grants/${it.id}`), {
        look: "small",
        name: `Revoke the grant for ${it.tool}`,
      }),
  );
}

/** @param {Oversight["proposals"][0]} it */
function proposal(it) {
  const words = h(
    "span",
    {},
    `${counted(it.approved, "like call")} by ${it.caller} to `,
    h("code", {}, exact(it.tool)),
    " were all approved.",
  );
  return callout(
    "",
    "check",
    words,
    button("Review a grant", () => giveGrant(it), { look: "small" }),
  );
}

function toolList() {
  const [list, search] = [
    h("ul", "rows tools"),
    h("input", { type: "search", "aria-label": "Find a tool", placeholder: "Find a tool" }),
  ];
  /** @type {Tool[]} */
  let all = [];
  const show = (tools = all) => {
    all = tools;
    const found = all.filter((it) =>
      `${it.name} ${it.description} ${it.verdict}`.toLowerCase().includes(search.value.trim().toLowerCase()),
    );
    keyed(
      list,
      found,
      (it) => it.name,
      (it) => row(h("span", "value", exact(it.name)), plain(it.description), badge(it.verdict)),
    );
  };
  search.oninput = () => show();
  return { element: section("Tools", list, search), show };
}
