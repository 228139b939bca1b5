//! The owner's rules, one at a time: what each matches, and what it demands of an approval.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use jiff::{SignedDuration, Timestamp};
use sayso_text::duration;
use sayso_workflow::Provenance;
use sayso_workflow::expr::Expr;
use sayso_workflow::glob::Pattern;
use sayso_workflow::tool::Tool;
use serde_json::Value;

use super::typos::Typos;
use super::{Policy, Verdict};
use crate::principal::{Person, Surface, given_name, goes_by};

#[derive(Clone, Debug)]
pub struct Rule {
    tool: Pattern,
    /// Whose calls it is about. `None` is everyone's.
    pub caller: Option<Pattern>,
    /// Reads the [arguments](super::BY_ARGUMENT), and `tool` for the tool's name.
    pub when: Option<Expr>,
    /// It matches nothing from then on.
    pub until: Option<Timestamp>,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub terms: Terms,
    /// Calls that it is meant for.
    pub examples: Vec<Example>,
    pub(super) typos: Typos,
    /// Each whole path in `when` that goes through a link: where it leads, and how it is written.
    pub(super) links: OnceLock<Vec<(String, String)>>,
}

/// A call that a rule is checked against when it is read.
#[derive(Clone, Debug)]
pub struct Example {
    pub tool: String,
    pub caller: String,
    pub args: Value,
    pub origins: BTreeMap<String, Provenance>,
}

impl Example {
    /// The numbers of the rules that are about it. Its arguments are a person's words unless it says otherwise.
    pub(super) fn matched_by(&self, policy: &Policy) -> Vec<usize> {
        let gate = policy.gate(&self.caller, Timestamp::MIN).with_origins(&self.origins, Provenance::Words);
        // A coding agent's example is taken to be in some project.
        let gate = if Tool::is_a_coding_agents(&self.tool) { gate.within("/project") } else { gate };
        gate.matching(&self.tool, Some(&self.args)).map(|(number, _)| number).collect()
    }
}

/// What an `ask` rule demands of an approval. A No is taken from any person, anywhere.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    pub approvers: Option<Vec<String>>,
    pub surfaces: Option<Vec<Surface>>,
    pub not_requester: bool,
    pub expire_after: Option<SignedDuration>,
    /// Chat services get only a link to the card.
    pub link_only: bool,
}

impl Terms {
    /// Each demand as a sentence's end, with whether `by` meets it. `authors` asked for the call, or last edited it.
    pub(super) fn demands(&self, authors: &[&str], by: Option<&Person>) -> Vec<(String, bool)> {
        let approvers = self.approvers.as_ref().map(|names| {
            (
                format!("only {} may approve it", names.join(" or ")),
                by.is_some_and(|by| names.iter().any(|it| goes_by(by.name(), it))),
            )
        });
        let surfaces = self.surfaces.as_ref().map(|surfaces| {
            let names: Vec<_> = surfaces.iter().map(|it| it.as_str()).collect();
            let met = by.is_some_and(|by| surfaces.contains(&by.surface()));
            (format!("it can be approved only from: {}", names.join(", ")), met)
        });
        let other = self.not_requester.then(|| {
            let met = by.is_some_and(|by| !authors.contains(&by.name()));
            (format!("someone other than {} must approve it", authors.join(" and ")), met)
        });
        [approvers, surfaces, other].into_iter().flatten().collect()
    }
}

impl Rule {
    pub fn new(tool: &str, when: Option<Expr>, verdict: Verdict, reason: Option<String>) -> Result<Self, String> {
        let (tool, terms) = (Pattern::new(tool)?, Terms::default());
        Ok(Self {
            tool,
            caller: None,
            when,
            until: None,
            verdict,
            reason,
            terms,
            examples: Vec::new(),
            typos: Typos::default(),
            links: OnceLock::new(),
        })
    }

    pub fn pattern(&self) -> &str {
        self.tool.as_str()
    }

    pub fn names(&self, tool: &str) -> bool {
        self.tool.matches(tool) || self.typos.tools.contains(tool)
    }

    pub fn matches_example(&self, example: &Example) -> bool {
        !example.matched_by(&Policy { rules: vec![self.clone()], ..Policy::default() }).is_empty()
    }

    /// A name in another letter case may only tighten.
    pub(super) fn is_about(&self, caller: &str) -> bool {
        let Some(pattern) = self.caller.as_ref().filter(|_| self.typos.nobody.is_none()) else { return true };
        let is_named =
            |name| pattern.matches(name) || self.verdict != Verdict::Allow && pattern.matches_in_any_case(name);
        [caller, given_name(caller).0].into_iter().any(|name| is_named(name) || self.typos.callers.contains(name))
    }

    pub fn why(&self) -> String {
        let usual = || format!("the rule for `{}` says {}", self.pattern(), self.verdict.as_str());
        let why = self.reason.clone().unwrap_or_else(usual);
        let Typos { word, tools, callers, nobody, .. } = &self.typos;
        match nobody {
            Some(name) => format!("{why} (its `caller`, `{name}`, is nobody's name, so it holds for everyone)"),
            None if word.is_none() && tools.is_empty() && callers.is_empty() => why,
            None => format!("{why} (the rule seems mistyped: see `sayso doctor`)"),
        }
    }

    /// Whether it names every tool and caller that `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let callers = match (&self.caller, &other.caller) {
            (None, _) => true,
            (Some(wide), narrow) => narrow.as_ref().is_some_and(|narrow| wide.covers(narrow)),
        };
        callers && self.tool.covers(&other.tool)
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.verdict.as_str(), self.pattern())?;
        self.caller.iter().try_for_each(|caller| write!(f, " for {}", caller.as_str()))?;
        self.when.iter().try_for_each(|when| write!(f, " when {}", when.source()))?;
        self.until.iter().try_for_each(|until| write!(f, " until {until:.0}"))?;
        self.reason.iter().try_for_each(|reason| write!(f, " ({reason})"))?;
        self.terms.demands(&["the requester"], None).iter().try_for_each(|(demand, _)| write!(f, "; {demand}"))?;
        self.terms.expire_after.iter().try_for_each(|it| write!(f, "; it waits {}", duration::describe(*it)))
    }
}
