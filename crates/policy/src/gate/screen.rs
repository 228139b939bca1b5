//! What a call may come upon while it runs, and must leave alone: a file in a search, or the target of a redirect.

use std::collections::BTreeMap;

use jiff::Timestamp;
use sayso_workflow::{Provenance, address};
use serde_json::{Value, json};

use super::resolved_call::with;
use super::{Gate, Policy, Verdict};

/// The denies and asks that a call has not been held to yet. The default one hides nothing.
#[derive(Clone, Debug, Default)]
pub struct Screen {
    policy: Policy,
    caller: String,
    workspace: Option<String>,
    origins: Option<(BTreeMap<String, Provenance>, Provenance)>,
    tool: String,
    args: Value,
}

impl Gate<'_> {
    /// For a call that is going ahead, so a rule that matches it has been dealt with.
    pub fn screen(&self, tool: &str, args: &Value) -> Screen {
        let others: &[_] = match tool {
            "http.get" => &[],
            "files.find" => &["files.read", "files.search"],
            _ if tool.starts_with("files.") => &["files.read"],
            _ => return Screen::default(),
        };
        let strict = self.own_rules().filter(|(_, it)| it.verdict != Verdict::Allow);
        let mut rules: Vec<_> =
            strict.filter(|(_, it)| it.names(tool) || others.iter().any(|tool| it.names(tool))).collect();
        if rules.is_empty() {
            return Screen::default();
        }
        let met: Vec<_> = self.matching(tool, Some(args)).map(|(number, _)| number).collect();
        rules.retain(|(number, _)| !met.contains(number));
        let rules = rules.into_iter().map(|(_, rule)| rule.clone()).collect();
        Screen {
            policy: Policy { rules, disk: self.policy.disk.clone(), ..Policy::default() },
            caller: self.caller.into(),
            workspace: self.workspace.map(Into::into),
            origins: self.origins.map(|(marked, unmarked)| (marked.clone(), unmarked)),
            tool: tool.into(),
            args: args.clone(),
        }
    }
}

impl Screen {
    /// Whether the call may not show what is in the file at this real path.
    pub fn hides_text(&self, path: &str) -> bool {
        !self.policy.rules.is_empty() && (self.stops("files.read", &json!({ "path": path })) || self.hides_name(path))
    }

    /// Whether it may not even name it. A folder ends with `/`.
    pub fn hides_name(&self, path: &str) -> bool {
        let stops = |tool| self.stops(tool, &with(&self.args, "path", &path.into()));
        !self.policy.rules.is_empty()
            && match self.tool.as_str() {
                "files.find" => stops("files.find") || stops("files.search"),
                tool @ ("files.list" | "files.search" | "files.read") => stops(tool),
                _ => false,
            }
    }

    pub fn stops_redirect(&self, url: &str) -> bool {
        let sent = address::destination(url).map_or(url.into(), String::from);
        let mut spellings = [sent].into_iter().chain(address::as_served(url));
        spellings.any(|url| self.stops(&self.tool, &with(&self.args, "url", &url.into())))
    }

    fn stops(&self, tool: &str, args: &Value) -> bool {
        let origins = self.origins.as_ref().map(|(marked, unmarked)| (marked, *unmarked));
        let gate =
            Gate { workspace: self.workspace.as_deref(), origins, ..self.policy.gate(&self.caller, Timestamp::MIN) };
        self.policy.rules.iter().any(|rule| rule.names(tool) && gate.holds(rule, tool, args))
    }
}
