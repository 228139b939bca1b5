//! The gate: what the rules say about a call. It fails closed.

mod grant;
mod rule;
mod slips;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::grant::Grant;
pub use self::rule::{Example, Pattern, Rule, Terms};
pub use self::slips::{fit, miscalled};
use crate::principal::{Person, Surface, given_name};
use crate::prompt::Approval;
use crate::secrets;
use crate::status::RunView;
use crate::tool::{Catalog, Impact, Tool};
use crate::workflow::Provenance;

/// The reason on a call that nothing but the pause holds.
pub const PAUSED: &str = "every effect is paused; it goes ahead when the owner lifts the pause";
/// The reason on a call that no rule is about.
pub const NO_RULE: &str = "it can have effects, and no rule allows it";

/// What stands in a chat service for the arguments of a call that is only linked to.
pub const WITHHELD: &str = "private arguments";

/// Ordered from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    pub grants: Vec<Grant>,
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
            origins: (&UNMARKED, Provenance::Model),
        }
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
    origins: (&'a BTreeMap<String, Provenance>, Provenance),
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
        Self { origins: (marked, unmarked), ..self }
    }

    /// For the call that `approval` shows.
    #[must_use]
    pub fn at(self, approval: &'a Approval) -> Self {
        self.edited_by(approval.edited_by.as_deref()).with_origins(&approval.origins, Provenance::Model)
    }

    /// The verdict on a call with its final arguments: that of the strictest rule that matches, or the default.
    /// A rule against reading a file holds for a query or a copy of it too, and one against searching for a `find`.
    pub fn judge(&self, tool: &Tool, args: &Value) -> Ruling {
        if let Some(refusal) = self.policy.unshared(&tool.name) {
            return refusal;
        }
        let reads = implied_reads(&tool.name, args);
        let rules = reads.iter().filter_map(|(name, args)| self.strictest(name, Some(args)));
        let own = self.judge_alone(tool, args);
        rules.map(ruling).fold(own, |strictest, it| if it.verdict > strictest.verdict { it } else { strictest })
    }

    fn judge_alone(&self, tool: &Tool, args: &Value) -> Ruling {
        self.strictest(&tool.name, Some(args)).map(ruling).unwrap_or_else(|| {
            let default = default(tool, args);
            match self.policy.grants.iter().find(|it| default.verdict == Verdict::Ask && it.covers(self, tool, args)) {
                Some(grant) => unruled(Verdict::Allow, &format!("{} gave grant {}", grant.by, grant.id)),
                None => default,
            }
        })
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
        match self.strictest(&tool.name, None) {
            // A conditional deny may not apply in the end, so the call is only held for now.
            Some(found) if found.1.when.is_some() => {
                let mut denials = self.matching(&tool.name, None).filter(|(_, it)| it.verdict == Verdict::Deny);
                let sure = denials.find(|(_, it)| it.when.is_none());
                sure.map_or_else(|| Ruling { verdict: Verdict::Ask, ..ruling(found) }, ruling)
            }
            Some(found) => ruling(found),
            None => default(tool, known),
        }
    }

    /// Every rule that matches, with its number.
    pub fn matching(&self, tool: &str, args: Option<&Value>) -> impl DoubleEndedIterator<Item = (usize, &'a Rule)> {
        self.matching_with(tool, args, Some(self.origins))
    }

    fn matching_with(
        &self,
        tool: &str,
        args: Option<&Value>,
        origins: Option<(&'a BTreeMap<String, Provenance>, Provenance)>,
    ) -> impl DoubleEndedIterator<Item = (usize, &'a Rule)> {
        let (caller, now) = (self.caller, self.now);
        let numbered = self.policy.rules.iter().enumerate().map(|(index, rule)| (index + 1, rule));
        numbered
            .filter(move |(_, it)| it.until.is_none_or(|until| now < until) && it.matches(caller, tool, args, origins))
    }

    fn strictest(&self, tool: &str, args: Option<&Value>) -> Option<(usize, &'a Rule)> {
        // Reversed, so that the first of equally strict rules gives the reason.
        self.matching(tool, args).rev().max_by_key(|(_, rule)| rule.verdict)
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

    /// Whether `run` has made a call that stays out of chat services. Its results and errors may quote that call.
    pub fn has_link_only_call(&self, run: &RunView) -> bool {
        // A summary names the calls inside a loop, whether they were made or not.
        let mut made = run
            .steps
            .iter()
            .filter(|step| step.attempts > 0 || step.error.is_some() || (step.id.contains('.') && !run.dry));
        made.any(|step| step.tool.as_ref().is_some_and(|tool| self.is_link_only(tool, step.args.as_ref())))
    }

    /// How long an approval of this call stays open, if a rule says.
    pub fn expire_after(&self, tool: &str, args: &Value) -> Option<SignedDuration> {
        self.matching(tool, Some(args)).filter_map(|(_, rule)| rule.terms.expire_after).min()
    }

    /// Whether a call stays out of chat services: by a rule, or because it cannot be both masked and shown whole.
    /// `args` is `None` while the arguments are not known yet. A rule that reads their origins always applies.
    pub fn is_link_only(&self, tool: &str, args: Option<&Value>) -> bool {
        self.matching_with(tool, args, None).any(|(_, rule)| rule.terms.link_only) || args.is_some_and(mask_hides_code)
    }
}

/// Text such as `token=$(…)` or `token=x,eve@example.com` looks like a credential, and masking it would hide part of
/// what the call does.
fn mask_hides_code(value: &Value) -> bool {
    match value {
        Value::String(text) => secrets::hides_too_much(text),
        Value::Array(items) => items.iter().any(mask_hides_code),
        Value::Object(fields) => fields.iter().any(|(name, it)| !secrets::is_secret_name(name) && mask_hides_code(it)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The plainer calls that would show what this one does.
fn implied_reads(tool: &str, args: &Value) -> Vec<(&'static str, Value)> {
    let read = |path: &Value| ("files.read", json!({ "path": path }));
    match (tool, &args["path"]) {
        ("files.query", Value::Array(paths)) => paths.iter().map(read).collect(),
        ("files.query", path) => vec![read(path)],
        ("files.copy", _) => vec![read(&args["from"])],
        ("files.find", _) => vec![("files.search", json!({ "query": args["query"], "path": "." }))],
        _ => Vec::new(),
    }
}

fn ruling((number, rule): (usize, &Rule)) -> Ruling {
    Ruling { verdict: rule.verdict, reason: rule.why(), rule: Some(number) }
}

fn unruled(verdict: Verdict, reason: &str) -> Ruling {
    Ruling { verdict, reason: reason.into(), rule: None }
}

fn default(tool: &Tool, args: &Value) -> Ruling {
    let path = args.get("path").and_then(Value::as_str);
    match tool.impact {
        Impact::Lookup if tool.name.starts_with("files.") && path.is_some_and(is_hidden) => {
            unruled(Verdict::Ask, "it reads a hidden file")
        }
        Impact::Lookup => unruled(Verdict::Allow, "it only looks something up"),
        _ if tool.name == "notify.send" => unruled(Verdict::Allow, "it reaches only the requester"),
        Impact::Idempotent | Impact::Effect => unruled(Verdict::Ask, NO_RULE),
    }
}

/// Whether any part of `path` is a hidden file or folder.
pub fn is_hidden(path: &str) -> bool {
    path.split(['/', '\\']).any(|part| part.starts_with('.') && part != "." && part != "..")
}

/// A warning for each allow that a stricter rule keeps from working.
pub fn warnings(rules: &[Rule]) -> Vec<String> {
    let allows = (1..).zip(rules).filter(|(_, rule)| rule.verdict == Verdict::Allow);
    let warning = |(number, allow): (usize, &Rule)| {
        let (other, strict) = (1..).zip(rules).find(|(_, strict)| strict.hides(allow))?;
        Some(format!("rule {number} ({allow}) is hidden by rule {other} ({strict}), since the strictest match wins"))
    };
    allows.filter_map(warning).collect()
}
