//! What a card says will come of a call: the change to a file, or how far a command can reach.

use sayso_workflow::Provenance;
use sayso_workflow::template::Template;
use sayso_workflow::tool::Tool;
use serde_json::{Value, json};

use super::{Gate, Verdict, is_hidden};
use crate::preview::Preview;

const CONFINED: &str = "It runs confined: it can write only in the workspace and a temporary folder, and cannot reach \
    Sayso's own files. To lift that for this call, edit it and set `confined: false`.";
const UNCONFINED: &str = "It is not confined: it can do whatever Sayso's account can.";
const CANNOT_CONFINE: &str =
    "It is not confined, because this system cannot do that: it can do whatever Sayso's account can.";

/// Whether the arguments are a command that a workflow's writer made, with values put into it.
pub fn is_owners_code(args: &Template) -> bool {
    matches!(args.field("command"), Some(Template::Text(_) | Template::Literal(_)))
}

impl Gate<'_> {
    /// Whether a command should run confined: if a model, a tool or an agent wrote it, and no person said otherwise.
    /// Values that they put into the [owner's own code](is_owners_code) are only text.
    pub fn confines(&self, args: &Value, is_owners_code: bool) -> bool {
        let mut names = args.as_object().into_iter().flatten().map(|(name, _)| name);
        args["confined"]
            .as_bool()
            .unwrap_or_else(|| self.is_guest || !is_owners_code && names.any(|it| self.is_foreign(it)))
    }

    /// Whether a call asks to run unconfined with no person's say.
    pub(super) fn lifts_its_own_confinement(&self, tool: &str, args: &Value) -> bool {
        tool == "shell.run" && args["confined"] == false && self.editor.is_none() && self.is_foreign("confined")
    }

    fn is_foreign(&self, argument: &str) -> bool {
        self.is_guest || self.origins.and_then(|(marked, _)| marked.get(argument)) > Some(&Provenance::Words)
    }

    /// What the call would do now, or why it could only fail. There is nothing to say of most tools.
    pub fn preview(&self, tool: &str, args: &Value, is_owners_code: bool) -> Option<Result<Preview, String>> {
        let (disk, workspace) = self.policy.disk.as_ref().zip(self.workspace)?;
        if tool == "shell.run" {
            let summary = match self.confines(args, is_owners_code) {
                true if disk.can_confine() => CONFINED,
                true => CANNOT_CONFINE,
                false => UNCONFINED,
            };
            return Some(Ok(Preview::new(summary, (summary == CONFINED).to_string())));
        } else if Tool::is_a_coding_agents(tool) {
            return self.preview_for_a_coding_agent(tool, args).map(Ok);
        }
        self.policy.catalog.get(tool).filter(|it| it.has_effects())?;
        if !tool.starts_with("files.") {
            return Preview::of_replacements(args).map(Ok);
        }
        // The requester sees the card, and so must learn nothing from it that they could not read.
        let may_quote = self.may_read(if args["from"].is_null() { &args["path"] } else { &args["from"] });
        match disk.preview(workspace, tool, args, may_quote) {
            Err(_) if self.is_guest => None,
            preview => Some(preview),
        }
    }

    /// Whether the caller may read a file with no one asked.
    pub fn may_read(&self, path: &Value) -> bool {
        let args = json!({ "path": path });
        match self.matching("files.read", Some(&args)).map(|(_, rule)| rule.verdict).max() {
            Some(verdict) => verdict == Verdict::Allow,
            None => !self.is_guest && !self.resolved("files.read", &args)["path"].as_str().is_some_and(is_hidden),
        }
    }
}
