// One entry of the audit log, which opens to show all that it holds.

import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, moment, when } from "../lib/format.js";
import { isObject, stringify } from "../lib/json.js";
import { dotted, toneOf } from "./controls.js";
import { icon } from "./icons.js";
import { exact } from "./text.js";
import { fields } from "./values.js";

/** @type {Record<string, string>} */
const LABELS = { refused: "denied", made_by_agent: "made by the agent" };

/** The actions whose entries are made in the name of whoever decided. */
const DECISIONS = ["approved", "denied", "answered", "declined"];

/** The actions whose `reason` is the gate's. */
const RULED = ["called", "finished", "permitted", "refused"];

/** A row shows this many characters of the arguments. */
const GLIMPSE = 120;

/** What happened, in a word or two. @param {string} action @param {Fields} payload */
function outcome(action, { status }) {
  return action === "finished" && typeof status === "string" ? status : (LABELS[action] ?? action.replaceAll("_", " "));
}

/** Who asked, and which person, rule or grant decided. @param {AuditEntry} entry @param {Fields} payload */
function parties({ by, action }, { requester, agent, approver, rule, reason }) {
  const asker = requester ?? (agent ? `${agent} (${by})` : action === "looked_up" && by);
  if (!asker) return [`by ${by}`];
  const asked = `asked by ${asker}`;
  if (approver) return [asked, `approved by ${approver}`];
  if (DECISIONS.includes(action)) return [asked, `${action} by ${by}`];
  if (typeof reason !== "string") return [asked];
  if (!RULED.includes(action)) return [asked, `because ${reason}`];
  const verb = action === "refused" ? "denied" : "allowed";
  return [asked, rule ? `${verb} by rule ${rule}: ${reason}` : `${verb} because ${reason}`];
}

/** The start of the arguments, with the shortest first, so that a long text leaves room for its target. @param {unknown} args */
function glimpse(args) {
  const each = Object.entries(isObject(args) ? args : {}).map(([name, it]) => `${name}: ${stringify(it)}`);
  const all = each.sort((a, b) => a.length - b.length).join(", ");
  return all.length > GLIMPSE ? `${all.slice(0, GLIMPSE)}…` : all;
}

/** @param {AuditEntry} entry */
export function auditRow(entry) {
  const { seq, at, action, run, payload, hash } = entry;
  const about = ["tool", "workflow", "name", "title", ...(RULED.includes(action) ? [] : ["status"])]
    .map((key) => payload?.[key])
    .filter((it) => typeof it === "string");
  const [label, args] = [outcome(action, payload ?? {}), glimpse(action === "settings_edited" ? payload : payload?.args)];
  return h(
    "li",
    {},
    h(
      "details",
      {},
      h(
        "summary",
        {},
        icon("next"),
        h("span", `badge ${toneOf(label)}`, capital(label)),
        h(
          "span",
          "step-name",
          h("strong", {}, dotted(...about.map(exact))),
          h("small", {}, dotted(...parties(entry, payload ?? {}).map(exact))),
          args && h("small", "glimpse", exact(args)),
        ),
        h("span", "took", when(at)),
      ),
      h(
        "div",
        "step-body",
        payload ? Object.keys(payload).length > 0 && fields(payload) : h("p", "note", "Its details were erased."),
        h(
          "p",
          "note",
          dotted(
            `Entry ${seq}`,
            moment(at),
            run && h("a", { href: path`/runs/${run}` }, "See the run"),
            h("code", {}, hash),
          ),
        ),
      ),
    ),
  );
}
