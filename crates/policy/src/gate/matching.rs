//! Which rules match a call. A deny or an ask holds if it matches any part of what it does. Allows must cover all of it.

use std::collections::BTreeSet;

use sayso_workflow::tool::Tool;
use serde_json::Value;

use super::coding_agent::{EDIT, READ, SHELL, WRITE};
use super::resolved_call::{IMPLIED, ResolvedCall};
use super::{Gate, Rule, Verdict};

/// With more rules than this, it pays to list the workspace and not look for a link in each.
const FEW_RULES: usize = 32;

/// The rules that match a call, each with its number.
pub(super) struct Matches<'a> {
    pub rules: Vec<(usize, &'a Rule)>,
    /// Why the call asks, whatever allows it.
    pub doubt: Option<&'static str>,
    /// For each command of a command line, whether an allow covers it.
    pub covered: Vec<bool>,
}

impl<'a> Gate<'a> {
    /// The rules that are in force for this caller.
    pub(super) fn own_rules(&self) -> impl Iterator<Item = (usize, &'a Rule)> + use<'a> {
        let (caller, now) = (self.caller, self.now);
        (1..)
            .zip(&self.policy.rules)
            .filter(move |(_, it)| it.until.is_none_or(|until| now < until) && it.is_about(caller))
    }

    /// Every rule that matches, with its number. `args` is `None` while they are not known.
    pub fn matching(
        &self,
        tool: &str,
        args: Option<&Value>,
    ) -> impl DoubleEndedIterator<Item = (usize, &'a Rule)> + use<'a> {
        self.matches(tool, args).rules.into_iter()
    }

    pub(super) fn matches(&self, tool: &str, args: Option<&Value>) -> Matches<'a> {
        let implied: &[_] = match tool {
            SHELL | WRITE | EDIT => &[READ, WRITE, EDIT],
            _ if tool.starts_with("files.") => &IMPLIED,
            _ => &[],
        };
        let is_relevant = |(_, rule): &(usize, &Rule)| rule.names(tool) || implied.iter().any(|it| rule.names(it));
        let mut rules: Vec<_> = self.own_rules().filter(is_relevant).collect();
        let Some(args) = args.filter(|_| !rules.is_empty()) else {
            rules.retain(|(_, rule)| rule.names(tool) && (rule.when.is_none() || rule.verdict != Verdict::Allow));
            return Matches { rules, doubt: None, covered: Vec::new() };
        };
        let is_read = |(_, rule): &(usize, &Rule)| rule.when.as_ref().is_some_and(|it| it.reads_variable("in_project"));
        let in_project =
            Tool::is_a_coding_agents(tool) && rules.iter().any(is_read) && self.stays_in_project(tool, args);
        let disk = self.policy.disk.as_ref().zip(self.workspace);
        let top_names =
            disk.filter(|_| tool.starts_with("files.") && rules.len() > FEW_RULES).map(|(disk, workspace)| {
                BTreeSet::from_iter(disk.names_in(workspace).iter().map(|name| name.to_lowercase()))
            });
        Gate { in_project, top_names: top_names.as_ref(), ..*self }.matches_among(rules, tool, args)
    }

    fn matches_among<'r>(&self, rules: Vec<(usize, &'r Rule)>, tool: &str, args: &Value) -> Matches<'r> {
        let runs_commands = matches!(tool, "shell.run" | SHELL);
        let resolved = ResolvedCall::new(self, &rules, tool, args);
        let (allows, mut strict): (Vec<_>, Vec<_>) =
            rules.into_iter().partition(|(_, it)| it.verdict == Verdict::Allow);
        let allows: Vec<_> = allows.into_iter().filter(|(_, rule)| rule.names(tool)).collect();

        // An allow for a command says nothing of the variables that it is given, unless it reads them.
        let has_env = tool == "shell.run" && args["env"].as_object().is_some_and(|env| !env.is_empty());
        let reads = |rule: &Rule, name| rule.when.as_ref().is_some_and(|when| when.reads_field("args", name));
        let is_by_command = |rule: &Rule| runs_commands && reads(rule, "command");
        let covers = |rule: &Rule, whole: &Value| {
            self.holds(rule, tool, whole)
                && !(is_by_command(rule) && (resolved.has_more || has_env && !reads(rule, "env")))
        };
        let is_exact = |rule: &Rule| {
            let (line, env) = (args["command"].as_str().unwrap_or_default(), args["env"].as_object());
            let is_used = |name: &String| line.contains(name.as_str()) && name != "PATH";
            is_by_command(rule)
                && rule.when.as_ref().is_some_and(|when| when.texts().iter().any(|text| text.trim() == line.trim()))
                && (reads(rule, "env") || env.is_none_or(|env| env.keys().all(is_used)))
                && self.holds(rule, tool, args)
        };
        let is_blanket = |rule: &Rule| runs_commands && !is_by_command(rule) && self.holds(rule, tool, args);
        let is_covered = |whole| allows.iter().any(|(_, rule)| covers(rule, whole) && !is_blanket(rule));
        let covered: Vec<_> = resolved.wholes.iter().map(is_covered).collect();
        let all_are_covered = !covered.is_empty() && !covered.contains(&false);
        let takes_part = |rule: &Rule| all_are_covered && resolved.wholes.iter().any(|whole| covers(rule, whole));

        let suspects = covered.iter().zip(&resolved.suspects).filter(|(is_covered, _)| !**is_covered);
        let is_suspect = |args: &Value| strict.iter().any(|(_, rule)| rule.names(tool) && self.holds(rule, tool, args));
        let suspicion = suspects
            .flat_map(|(_, it)| it)
            .any(is_suspect)
            .then_some("its arguments hold a command that a rule is about");
        let doubt = resolved.doubt.or(suspicion).filter(|_| !allows.iter().any(|(_, rule)| is_exact(rule)));

        let wholes = resolved.wholes.iter().map(|whole| (tool, whole)).filter(|_| !tool.starts_with("files."));
        let parts: Vec<_> = wholes.chain(resolved.parts.iter().map(|(tool, args)| (*tool, args))).collect();
        strict.retain(|(_, rule)| {
            let changes = if reads(rule, "path") { &resolved.changes[..] } else { &[] };
            let mut calls = parts.iter().copied().chain(changes.iter().map(|(tool, args)| (*tool, args)));
            calls.any(|(tool, args)| rule.names(tool) && self.holds(rule, tool, args))
                || self.holds_for_a_search(rule, tool, &resolved)
        });
        strict.extend(allows.iter().filter(|(_, rule)| is_blanket(rule) || is_exact(rule) || takes_part(rule)));
        strict.sort_by_key(|(number, _)| *number);
        Matches { rules: strict, doubt, covered }
    }

    /// A rule on reading holds for a search of a file. In a folder, a deny with a condition only leaves files out.
    fn holds_for_a_search(&self, rule: &Rule, tool: &str, resolved: &ResolvedCall<'_>) -> bool {
        let Some(path) = resolved.wholes.first().and_then(|args| args["path"].as_str()) else { return false };
        let screens = rule.verdict == Verdict::Deny && rule.when.is_some() && (path.ends_with('/') || path == ".");
        tool == "files.search"
            && rule.names("files.read")
            && !screens
            && self.holds(rule, "files.read", &serde_json::json!({ "path": path }))
    }

    /// A condition that cannot be evaluated holds for a deny or an ask, and never for an allow.
    pub(super) fn holds(&self, rule: &Rule, tool: &str, args: &Value) -> bool {
        let Some(when) = &rule.when else { return true };
        if !self.may_hold(rule, tool, args) {
            return false;
        }
        let results = if rule.typos.word.is_some() { vec![None] } else { self.evaluate(rule, when, tool, args) };
        match rule.verdict {
            Verdict::Allow => results.iter().all(|it| *it == Some(true)),
            Verdict::Ask | Verdict::Deny => results.iter().any(|it| *it != Some(false)),
        }
    }
}
