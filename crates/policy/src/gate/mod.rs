//! The gate: what the rules say about a call. It fails closed.

pub mod coding_agent;
mod condition;
mod consequence;
mod grant;
mod grant_index;
mod matching;
mod resolved_call;
mod rule;
mod screen;
mod typos;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sayso_workflow::Provenance;
use sayso_workflow::expr::Expr;
use sayso_workflow::tool::{Catalog, Impact, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::condition::{BY_ARGUMENT, OTHER_VARIABLES};
pub use self::consequence::is_owners_code;
pub use self::grant::Grant;
pub use self::grant_index::GrantIndex;
pub use self::resolved_call::normal;
pub use self::rule::{Example, Rule, Terms};
pub use self::screen::Screen;
pub use self::typos::{Known, fit};
use crate::preview::Disk;
use crate::principal::{Person, Principal, Surface, given_name};
use crate::secrets;

/// The reason on a call that nothing but the pause holds.
pub const PAUSED: &str = "every effect is paused; it goes ahead when the owner lifts the pause";
/// The reason on a call that no rule is about.
pub const NO_RULE: &str = "it can have effects, and no rule allows it";
/// The reason on a look-up of the workspace that an agent asks for in chat.
pub const GUEST: &str = "an agent reads the workspace only with a person's yes";

/// What stands in a chat service for the arguments of a call that is only linked to.
pub const WITHHELD: &str = "private arguments";
pub const KEPT_OUT: &str = "A rule, or what looks like a secret, keeps its details out of Telegram";

/// Ordered from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// A verdict, and the reason to show for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: String,
    /// The rule that gave it, counting from 1. `None` for a default or a grant.
    pub rule: Option<usize>,
}

/// Everything that the owner has laid down.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub rules: Vec<Rule>,
    pub grants: GrantIndex,
    /// No call with effects starts.
    pub paused: bool,
    /// The tools that the rules were [fitted](fit) to.
    pub catalog: Arc<Catalog>,
    /// How many holders of each given name have left. Nothing goes on for them.
    pub departed: BTreeMap<String, u32>,
    /// How many servers under each name have been removed or replaced.
    pub generations: BTreeMap<String, u32>,
    /// There may be replicas, and the owner has not said that they share their files.
    pub unshared_workspace: bool,
    /// With none, a path is judged by its spelling alone, and there are no previews.
    pub disk: Option<Arc<dyn Disk>>,
}

impl Policy {
    pub fn gate<'a>(&'a self, caller: &'a str, now: Timestamp) -> Gate<'a> {
        Gate {
            policy: self,
            caller,
            now,
            schedule: None,
            workspace: None,
            editor: None,
            origins: Some((&UNMARKED, Provenance::Model)),
            is_guest: false,
            hook: None,
            in_project: false,
            top_names: None,
        }
    }

    /// For the calls that `by` asks for in their own words, and not by naming a saved workflow.
    pub fn gate_in_chat<'a>(&'a self, by: &'a Principal, now: Timestamp) -> Gate<'a> {
        Gate { is_guest: by.person().is_none(), ..self.gate(&by.name, now) }
    }

    pub fn has_left(&self, name: &str) -> bool {
        let (given, holder) = given_name(name);
        self.departed.get(given).is_some_and(|left| holder <= *left)
    }

    /// The refusal of a tool that would find other files on each replica.
    pub fn unshared(&self, tool: &str) -> Option<Ruling> {
        let why = "each replica may have its own files; once there is one machine, or all mount the workspace at one \
                   path, set `shared_workspace = true` under `[replicas]`";
        (self.unshared_workspace && matches!(Tool::server_of(tool), "files" | "shell"))
            .then(|| unruled(Verdict::Deny, why))
    }

    /// Whether the pause keeps a call of `tool` from starting.
    pub fn stops(&self, tool: &Tool) -> bool {
        self.paused && tool.impact != Impact::Lookup
    }
}

/// The gate as one caller meets it at one moment.
#[derive(Clone, Copy)]
pub struct Gate<'a> {
    policy: &'a Policy,
    caller: &'a str,
    now: Timestamp,
    /// The schedule that the call comes from, and the hash of its workflow.
    pub schedule: Option<(&'a str, &'a str)>,
    workspace: Option<&'a str>,
    editor: Option<&'a str>,
    /// The origins of some arguments, and that of the others. Until it is told, the gate takes all for a model's.
    origins: Option<(&'a BTreeMap<String, Provenance>, Provenance)>,
    /// The caller is an agent, and chose the call itself.
    is_guest: bool,
    hook: Option<&'a coding_agent::Hook>,
    /// For rules to read, while a call is being matched.
    in_project: bool,
    /// The names at the top of the workspace, in lower case, while a file tool's call is held against many rules.
    top_names: Option<&'a BTreeSet<String>>,
}

static UNMARKED: BTreeMap<String, Provenance> = BTreeMap::new();

impl<'a> Gate<'a> {
    /// For calls that work in this folder. Without one, no grant that names a folder covers anything.
    #[must_use]
    pub fn within(self, workspace: &'a str) -> Self {
        Self { workspace: Some(workspace), ..self }
    }

    /// For a call whose arguments this person wrote last. To `not_requester`, they asked for it too.
    #[must_use]
    pub fn edited_by(self, editor: Option<&'a str>) -> Self {
        Self { editor, ..self }
    }

    /// For a call whose arguments came from where `marked` says, or else from `unmarked`.
    #[must_use]
    pub fn with_origins(self, marked: &'a BTreeMap<String, Provenance>, unmarked: Provenance) -> Self {
        Self { origins: Some((marked, unmarked)), ..self }
    }

    /// The verdict on a call with its final arguments: that of the strictest rule that matches, or the default.
    pub fn judge(&self, tool: &Tool, args: &Value) -> Ruling {
        if let Some(refusal) = self.policy.unshared(&tool.name) {
            return refusal;
        } else if self.lifts_its_own_confinement(&tool.name, args) {
            return unruled(Verdict::Deny, "only a person may let a command run unconfined");
        } else if Tool::is_a_coding_agents(&tool.name) && self.touches_the_gate(&tool.name, args) {
            return unruled(Verdict::Deny, "it touches Sayso's home or command, or the settings of a hook");
        }
        let matches = self.matches(&tool.name, Some(args));
        let usual = || {
            let default = self.default(tool, &self.resolved(&tool.name, args));
            let lifts = |it: &Grant| default.verdict == Verdict::Ask && it.covers(self, tool, args);
            match self.policy.grants.find(self.caller, &tool.name, args, lifts) {
                Some(grant) => (
                    unruled(Verdict::Allow, &format!("{} gave grant {}", grant.by, grant.id)),
                    grant.args.contains_key("command"),
                ),
                None if default.verdict == Verdict::Ask
                    && let Some(reason) = self.granted_to_the_session(&tool.name, args, &matches.covered) =>
                {
                    (unruled(Verdict::Allow, &reason), false)
                }
                None => (default, false),
            }
        };
        let (ruling, is_exact) = strictest(matches.rules.iter().copied()).map_or_else(usual, |it| (ruling(it), false));
        match matches.doubt.filter(|_| !is_exact).or_else(|| self.uncovers(tool, args)) {
            Some(doubt) if ruling.verdict == Verdict::Allow => unruled(Verdict::Ask, doubt),
            _ => self.unless_misnamed(tool, ruling),
        }
    }

    /// Reading a hidden file asks, so giving it a visible name does too.
    fn uncovers(&self, tool: &Tool, args: &Value) -> Option<&'static str> {
        let args = matches!(&*tool.name, "files.copy" | "files.move").then(|| self.resolved(&tool.name, args))?;
        let [from, to] = ["from", "to"].map(|name| args[name].as_str().is_some_and(is_hidden));
        (from && !to && !self.may_read(&args["from"])).then_some("it gives a hidden file a visible name")
    }

    /// A deny or an ask that names no tool may be meant for this one.
    fn unless_misnamed(&self, tool: &Tool, ruling: Ruling) -> Ruling {
        let mut rules = self.own_rules().filter(|_| ruling.verdict == Verdict::Allow);
        let misnamed = rules.find_map(|(number, rule)| {
            let (name, _) = rule.typos.unknown.iter().find(|(_, prefix)| tool.name.starts_with(prefix))?;
            let reason = format!("rule {number} names `{name}`, which is not a tool, and may be meant for this one");
            Some(Ruling { verdict: Verdict::Ask, reason, rule: Some(number) })
        });
        misnamed.unwrap_or(ruling)
    }

    fn default(&self, tool: &Tool, args: &Value) -> Ruling {
        let reads_files = tool.impact == Impact::Lookup && tool.name.starts_with("files.");
        match tool.impact {
            _ if Tool::is_a_coding_agents(&tool.name) => self.default_for_a_coding_agent(&tool.name, args),
            _ if reads_files && self.is_guest => unruled(Verdict::Ask, GUEST),
            _ if reads_files && args["path"].as_str().is_some_and(is_hidden) => {
                unruled(Verdict::Ask, "it reads a hidden file")
            }
            Impact::Lookup => unruled(Verdict::Allow, "it only looks something up"),
            _ if tool.name == "notify.send" => unruled(Verdict::Allow, "it reaches only the requester"),
            Impact::Idempotent | Impact::Effect => unruled(Verdict::Ask, NO_RULE),
        }
    }

    /// The reason, if the rules deny this call. Unlike [`Gate::judge`], it works while the tool's server is down.
    pub fn denial(&self, tool: &str, args: &Value) -> Option<String> {
        self.matching(tool, Some(args)).find(|(_, rule)| rule.verdict == Verdict::Deny).map(|(_, rule)| rule.why())
    }

    /// The verdict to expect for a call whose arguments are not all known; `known` holds those that are.
    pub fn foresee(&self, tool: &Tool, known: &Value) -> Ruling {
        if let Some(refusal) = self.policy.unshared(&tool.name) {
            return refusal;
        }
        let ruling = match strictest(self.matching(&tool.name, None)) {
            // A conditional deny may not apply in the end, so the call is only held for now.
            Some(found) if found.1.when.is_some() => {
                let mut denials = self.matching(&tool.name, None).filter(|(_, it)| it.verdict == Verdict::Deny);
                let sure = denials.find(|(_, it)| it.when.is_none());
                sure.map_or_else(|| Ruling { verdict: Verdict::Ask, ..ruling(found) }, ruling)
            }
            Some(found) => ruling(found),
            None => self.default(tool, known),
        };
        self.unless_misnamed(tool, ruling)
    }

    /// What the rules demand of an approval of this call. Those of every rule that matches apply.
    pub fn demands(&self, tool: &str, args: &Value) -> Vec<String> {
        self.terms(None, tool, args).into_iter().map(|(demand, _)| demand).collect()
    }

    /// The first demand that keeps `by` from approving this call.
    pub fn objection(&self, by: &Person, tool: &str, args: &Value) -> Option<String> {
        self.terms(Some(by), tool, args).into_iter().find(|(_, met)| !met).map(|(demand, _)| demand)
    }

    fn terms(&self, by: Option<&Person>, tool: &str, args: &Value) -> Vec<(String, bool)> {
        let authors: Vec<_> = [self.caller].into_iter().chain(self.editor.filter(|it| *it != self.caller)).collect();
        self.matching(tool, Some(args)).flat_map(|(_, rule)| rule.terms.demands(&authors, by)).collect()
    }

    /// Whether the rules let anybody approve this call from `surface`.
    pub fn is_approvable_on(&self, surface: Surface, tool: &str, args: &Value) -> bool {
        self.matching(tool, Some(args)).filter_map(|(_, it)| it.terms.surfaces.as_ref()).all(|it| it.contains(&surface))
    }

    /// How long an approval of this call stays open, if a rule says.
    pub fn expire_after(&self, tool: &str, args: &Value) -> Option<SignedDuration> {
        self.matching(tool, Some(args)).filter_map(|(_, rule)| rule.terms.expire_after).min()
    }

    /// Whether a call stays out of chat services: by a rule, or because it cannot be both masked and shown whole.
    /// `args` is `None` while the arguments are not known yet. A rule that reads their origins always applies.
    pub fn is_link_only(&self, tool: &str, args: Option<&Value>) -> bool {
        let has_rule = self.policy.rules.iter().any(|rule| rule.terms.link_only);
        has_rule && Self { origins: None, ..*self }.matching(tool, args).any(|(_, rule)| rule.terms.link_only)
            || args.is_some_and(mask_hides_code)
    }
}

/// Text such as `token=$(…)` or `token=x,eve@example.com` looks like a credential, and masking it would hide part of
/// what the call does.
pub fn mask_hides_code(value: &Value) -> bool {
    match value {
        Value::String(text) => secrets::hides_too_much(text),
        Value::Array(items) => items.iter().any(mask_hides_code),
        Value::Object(fields) => fields.iter().any(|(name, it)| !secrets::is_secret_name(name) && mask_hides_code(it)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The first of the strictest.
fn strictest<'a>(rules: impl DoubleEndedIterator<Item = (usize, &'a Rule)>) -> Option<(usize, &'a Rule)> {
    rules.rev().max_by_key(|(_, rule)| rule.verdict)
}

fn ruling((number, rule): (usize, &Rule)) -> Ruling {
    Ruling { verdict: rule.verdict, reason: rule.why(), rule: Some(number) }
}

fn unruled(verdict: Verdict, reason: &str) -> Ruling {
    Ruling { verdict, reason: reason.into(), rule: None }
}

/// Whether any part of `path` is a hidden file or folder.
pub fn is_hidden(path: &str) -> bool {
    path.split(['/', '\\']).any(|part| part.starts_with('.') && part != "." && part != "..")
}

/// A warning for each allow that a stricter rule overrules: for every call, or for one that it gives as an example.
pub fn warnings(rules: &[Rule]) -> Vec<String> {
    let (allows, strict): (Vec<_>, Vec<_>) = (1_usize..).zip(rules).partition(|(_, it)| it.verdict == Verdict::Allow);
    let policy = Policy { rules: strict.iter().map(|(_, rule)| Rule::clone(rule)).collect(), ..Policy::default() };
    let mut by_condition = BTreeMap::<&str, Vec<(usize, &Rule)>>::new();
    for &(number, rule) in &strict {
        by_condition.entry(rule.when.as_ref().map_or("", Expr::source)).or_default().push((number, rule));
    }
    let warning = |(number, allow): (usize, &Rule)| {
        let own = allow.when.as_ref().and_then(|when| by_condition.get(when.source()));
        let as_wide = [own, by_condition.get("")].into_iter().flatten();
        let always = as_wide.filter_map(|all| all.iter().find(|(_, it)| it.covers(allow)));
        let once = allow.examples.iter().flat_map(|it| it.matched_by(&policy)).filter_map(|at| strict.get(at - 1));
        let (other, strict) = always.chain(once).min_by_key(|(other, _)| *other)?;
        Some(format!("rule {number} ({allow}) is hidden by rule {other} ({strict}), since the strictest match wins"))
    };
    allows.into_iter().filter_map(warning).collect()
}
