//! What "like this" means in a grant for one session of a coding agent.
//!
//! A kind of call is a short sentence. The card shows it, the grant stores it, and a later call is covered if it gives the
//! same sentence.

use sayso_text::among;
use sayso_workflow::address;
use sayso_workflow::shell::{self, Command};
use sayso_workflow::tool::Tool;
use serde_json::Value;

use super::{EDIT, FETCH, OTHER, READ, SHELL, WRITE};
use crate::gate::{Gate, Verdict};

/// Commands that build, check or run the project's own code, or commit it. Their arguments add little to what they can
/// do, and so are left free.
const TASKS: [(&str, &str); 7] = [
    ("cargo", "build check clippy doc fmt run test"),
    ("go", "build fmt run test vet"),
    ("git", "add commit"),
    ("npm pnpm yarn bun", "test"),
    ("dotnet swift", "build test"),
    ("ruff", "check format"),
    ("pytest mypy tsc eslint jest vitest rspec", ""),
];
const PYTHON_TASKS: &str = "unittest pytest doctest mypy";

impl Gate<'_> {
    /// The kinds that the session would have to be granted, for this call to go ahead unasked. There are none if a rule
    /// asks about it, or if it is too open to describe.
    pub fn kinds_to_grant(&self, tool: &Tool, args: &Value) -> Vec<String> {
        if !Tool::is_a_coding_agents(&tool.name) || self.hook.is_none_or(|hook| hook.session.is_none()) {
            return Vec::new();
        }
        let (ruling, matches) = (self.judge(tool, args), self.matches(&tool.name, Some(args)));
        let is_by_default = ruling.verdict == Verdict::Ask && ruling.rule.is_none() && matches.doubt.is_none();
        let mut kinds = self.kinds(&tool.name, args, &matches.covered).filter(|_| is_by_default).unwrap_or_default();
        kinds.retain(|kind| self.session_grant(kind).is_none());
        kinds
    }

    /// The reason, if the session's grants cover all of a call that the rules' allows have not `covered`.
    pub(in crate::gate) fn granted_to_the_session(&self, tool: &str, args: &Value, covered: &[bool]) -> Option<String> {
        self.policy.grants.of_session(self.hook?.session.as_deref()?).next()?;
        let kinds = self.kinds(tool, args, covered).filter(|kinds| !kinds.is_empty())?;
        let reasons: Vec<_> = kinds.iter().map(|kind| self.session_grant(kind)).collect::<Option<_>>()?;
        Some(reasons.join(", and "))
    }

    fn session_grant(&self, kind: &str) -> Option<String> {
        let session = self.hook?.session.as_deref()?;
        let mut grants = self.policy.grants.of_session(session);
        let grant = grants.find(|grant| grant.kind.as_deref() == Some(kind) && grant.is_for(self))?;
        Some(format!("{} gave grant {}", grant.by, grant.id))
    }

    fn kinds(&self, tool: &str, args: &Value, covered: &[bool]) -> Option<Vec<String>> {
        let paths = self.named_files(tool, args).paths;
        let removes =
            args["patch"].as_str().is_some_and(|it| it.contains("*** Delete File:") || it.contains("*** Move to:"));
        let mut kinds = match tool {
            SHELL => self.kinds_of_commands(args, covered)?,
            WRITE | EDIT if removes => return None,
            WRITE | EDIT if self.stays_in_project(tool, args) => vec!["change the project's ordinary files".into()],
            WRITE | EDIT => paths.iter().map(|path| format!("change {path}")).collect(),
            READ => paths.iter().map(|path| format!("read {path}")).collect(),
            FETCH => {
                let url = address::destination(args["url"].as_str()?).filter(|url| url.origin().is_tuple())?;
                vec![format!("fetch pages from {}", url.origin().ascii_serialization())]
            }
            OTHER => vec![format!("use {} with any input", args["name"].as_str()?)],
            _ => return None,
        };
        kinds.sort();
        kinds.dedup();
        Some(kinds)
    }

    fn kinds_of_commands(&self, args: &Value, covered: &[bool]) -> Option<Vec<String>> {
        let text = args["command"].as_str()?;
        let line = shell::parse(text).filter(|line| !line.has_more && args["unsandboxed"] != true)?;
        if line.commands.iter().flat_map(Command::all_words).any(|word| word.expands) {
            return None;
        }
        let cwd = self.agents_path(args["cwd"].as_str().unwrap_or("."), None);
        if !self.stays_in_project(SHELL, args) {
            return Some(vec![format!("run exactly `{}` in {cwd}", text.trim())]);
        }
        let open = line.commands.iter().enumerate().filter(|(at, _)| covered.get(*at) != Some(&true));
        Some(
            open.map(|(_, command)| match self.task(command, &cwd) {
                Some(task) => format!("run `{task}` with any arguments in the project"),
                None => format!("run `{}`", self.shape(command, &cwd)),
            })
            .collect(),
        )
    }

    fn is_in_project(&self, path: &str, cwd: &str) -> bool {
        let real = self.agents_path(path, Some(cwd));
        self.below_project(&real).is_some() && self.policy.disk.as_ref().is_some_and(|disk| disk.exists(&real))
    }

    /// The words that name one of the [`TASKS`], or a program of the project's own.
    fn task(&self, command: &Command, cwd: &str) -> Option<String> {
        let mut words: Vec<_> = command.words.iter().collect();
        let is_python = among(&words.first()?.text, "python python3");
        // These only change what it reports.
        while is_python
            && let Some(count) =
                [("-W", 2), ("-u", 1), ("-B", 1)].iter().find(|it| words.get(1).is_some_and(|word| word.text == it.0))
        {
            words.drain(1..words.len().min(1 + count.1));
        }
        let text = |at: usize| words.get(at).map_or("", |word| word.text.as_str());
        let is_own = |path: &str| !path.is_empty() && !path.starts_with('-') && self.is_in_project(path, cwd);
        let is_own_module =
            |name: &str| ["/__main__.py", ".py"].iter().any(|end| is_own(&format!("{}{end}", name.replace('.', "/"))));
        let length = match TASKS.iter().find(|(programs, _)| among(text(0), programs)) {
            Some((_, "")) => 1,
            Some((_, tasks)) if among(text(1), tasks) => 2,
            _ if is_python && text(1) == "-m" && (among(text(2), PYTHON_TASKS) || is_own_module(text(2))) => 3,
            _ if (is_python || among(text(0), "node ruby")) && is_own(text(1)) => 2,
            _ => return None,
        };
        Some(shell::spell(command.assignments.iter().chain(words.into_iter().take(length))))
    }

    /// The command with a blank for each run of the project's files. Its first operand says what it does, or what it
    /// does it to, and so stays.
    fn shape(&self, command: &Command, cwd: &str) -> String {
        let first = command.words.iter().skip(1).position(|word| !word.text.starts_with('-')).map_or(0, |at| at + 1);
        // A bare word may be the name of a task, and of a folder too.
        let is_a_file = |text: &str| {
            let is_a_path = text.contains(['/', '.']) && !text.starts_with('-');
            is_a_path && self.is_in_project(text, cwd) && !self.is_folder(&self.agents_path(text, Some(cwd)))
        };
        let words = command.words.iter().enumerate().map(|(at, word)| match at > first && is_a_file(&word.text) {
            true => "<files>".into(),
            false => shell::spell([word]),
        });
        let mut parts: Vec<_> = command.assignments.iter().map(|word| shell::spell([word])).chain(words).collect();
        parts.dedup_by(|later, earlier| later == earlier && later == "<files>");
        parts.join(" ")
    }
}
