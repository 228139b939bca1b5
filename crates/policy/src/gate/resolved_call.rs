//! What a call does, in the forms that rules are held against: real paths, the address that is sent, and each command
//! of a command line.

use sayso_text::among;
use sayso_workflow::expr::Expr;
use sayso_workflow::shell::{Command, Line};
use sayso_workflow::{address, shell};
use serde_json::{Value, json};

use super::coding_agent::{EDIT, FETCH, READ, SHELL, WRITE};
use super::{Gate, Rule, Verdict};
use crate::preview::PATHS;

/// Programs whose arguments are a command. A rule holds for that as for any other. Behind an unknown program, what
/// looks like a denied command only asks.
const LAUNCHERS: &str = "bash builtin busybox command dash doas env eval exec find ksh nice nohup setsid sh stdbuf su \
    sudo time timeout trap watch xargs zsh";
/// How deep a command inside an argument is looked for.
const MOST_DEPTH: usize = 3;

/// The file tools whose work another may do on its way.
pub(super) const IMPLIED: [&str; 4] = ["files.read", "files.search", "files.write", "files.delete"];

#[derive(Default)]
pub(super) struct ResolvedCall<'a> {
    /// An allow must cover each of these arguments.
    pub wholes: Vec<Value>,
    /// A deny or an ask also holds if it matches one of these, which may be calls of a plainer tool.
    pub parts: Vec<(&'a str, Value)>,
    /// The paths that it fills or empties, as calls of the tool that would. They count for rules that guard a path.
    pub changes: Vec<(&'a str, Value)>,
    /// The commands that each whole may start, if its program is one that starts others.
    pub suspects: Vec<Vec<Value>>,
    /// An allow for its wholes is not enough, since it does more than run them.
    pub has_more: bool,
    /// Why a deny or an ask may be meant for it, though none matches.
    pub doubt: Option<&'static str>,
}

impl<'a> ResolvedCall<'a> {
    /// `rules` are those that may be about it.
    pub fn new(gate: &Gate<'_>, rules: &[(usize, &Rule)], tool: &'a str, args: &Value) -> Self {
        let args = gate.resolved(tool, args);
        let mut resolved = Self::default();
        let is_strict = |rule: &&Rule| rule.verdict != Verdict::Allow;
        let strict = || rules.iter().map(|(_, rule)| *rule).filter(is_strict);
        let conditions =
            |tool: &str| strict().filter(|it| it.names(tool)).filter_map(|it| it.when.as_ref()).collect::<Vec<_>>();
        let guards_a_path = |rule: &Rule| rule.when.as_ref().is_some_and(|when| when.reads_field("args", "path"));
        let mut may_show_guarded = false;
        if matches!(tool, SHELL | READ) && strict().any(guards_a_path) {
            let named = gate.named_files(tool, &args);
            let read = gate.paths_read(&named, args["glob"].as_str());
            resolved.changes.extend(read.iter().map(|path| (READ, json!({ "path": path }))));
            let guards = Vec::from_iter(strict().filter(|it| it.names(READ) && guards_a_path(it)));
            let is_guarded = |path: &String| {
                let call = json!({ "path": path });
                guards.iter().any(|rule| gate.holds(rule, READ, &call))
            };
            may_show_guarded =
                !guards.is_empty() && gate.files_shown(&named).is_none_or(|all| all.iter().any(is_guarded));
            let call = |path: &String| json!({ "path": gate.below_project(path).unwrap_or(path) });
            resolved.changes.extend(named.redirected.iter().flat_map(|path| [WRITE, EDIT].map(|it| (it, call(path)))));
        }
        match (tool, args["command"].as_str()) {
            ("shell.run" | SHELL, Some(line)) => resolved.add_line(tool, line, &args, &conditions(tool)),
            (READ | WRITE | EDIT, _) => {
                let paths = args["path"].as_array().map_or(std::slice::from_ref(&args["path"]), Vec::as_slice);
                resolved.wholes.extend(paths.iter().map(|path| with(&args, "path", path)));
                // To write a file is to edit it, and the other way round.
                let twin = [(WRITE, EDIT), (EDIT, WRITE)].into_iter().find(|it| it.0 == tool).map(|it| it.1);
                resolved.changes.extend(
                    twin.into_iter().flat_map(|twin| paths.iter().map(move |path| (twin, json!({ "path": path })))),
                );
            }
            _ if tool.starts_with("files.") => {
                let looks_inside = [tool].iter().chain(&IMPLIED).any(|tool| !conditions(tool).is_empty());
                resolved.add_files(gate, tool, args, looks_inside);
            }
            _ => {
                let served = args["url"]
                    .as_str()
                    .filter(|_| tool.starts_with("http.") || tool == FETCH)
                    .and_then(address::as_served);
                resolved.parts.extend(served.map(|url| (tool, with(&args, "url", &url.into()))));
                resolved.wholes.push(args);
            }
        }
        resolved.doubt = resolved.doubt.or(may_show_guarded.then_some("it may show a file that a rule guards"));
        resolved
    }

    fn add_files(&mut self, gate: &Gate<'_>, tool: &'a str, args: Value, looks_inside: bool) {
        let read = |path: &Value| ("files.read", json!({ "path": path }));
        let source = if args["from"].is_null() { "path" } else { "from" };
        let mut each = match &args["path"] {
            Value::Array(paths) if !paths.is_empty() => paths.iter().map(|path| with(&args, "path", path)).collect(),
            _ => vec![args.clone()],
        };
        self.wholes.clone_from(&each);
        let takes_all_inside = matches!(tool, "files.copy" | "files.move" | "files.delete") && looks_inside;
        if let Some(folder) = args[source].as_str().filter(|it| it.ends_with('/') && takes_all_inside) {
            let inside = gate.files_in(folder);
            self.doubt = inside.is_none().then_some("the folder has too many files to hold each against the rules");
            each.extend(inside.into_iter().flatten().map(|file| {
                let to = args["to"]
                    .as_str()
                    .map(|to| format!("{}/{}", to.trim_end_matches('/'), file.trim_start_matches(folder)));
                let inner = with(&args, source, &file.into());
                to.map_or(inner.clone(), |to| with(&inner, "to", &to.into()))
            }));
        }
        for args in each {
            match tool {
                "files.query" => self.parts.push(read(&args["path"])),
                "files.copy" | "files.move" => {
                    self.parts.push(read(&args["from"]));
                    self.changes.push(("files.write", json!({ "path": args["to"] })));
                    self.changes
                        .extend((tool == "files.move").then(|| ("files.delete", json!({ "path": args["from"] }))));
                    // A rule about `files.*` speaks of `path`.
                    self.parts.extend(["from", "to"].map(|name| (tool, with(&args, "path", &args[name]))));
                    continue;
                }
                "files.restore" => self.changes.push(("files.write", args.clone())),
                "files.find" => self.parts.push(("files.search", args.clone())),
                _ => {}
            }
            self.parts.push((tool, args));
        }
    }

    fn add_line(&mut self, tool: &'a str, text: &str, args: &Value, conditions: &[&Expr]) {
        let call = |command: String| with(args, "command", &command.into());
        let conditions: Vec<_> = conditions.iter().filter(|it| it.reads_field("args", "command")).collect();
        self.parts.push((tool, call(text.trim().into())));
        let Some(Line { commands, has_more, discards }) = shell::parse(text) else {
            self.has_more = true;
            self.doubt =
                (!conditions.is_empty()).then_some("its command line cannot be read, so a rule may be meant for it");
            return;
        };
        // The programs that the rules speak of: the first word of each text, or of each choice in a pattern.
        let texts = conditions.iter().flat_map(|it| it.texts()).flat_map(|text| text.split('|'));
        let is_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let named: Vec<_> = texts.filter_map(|text| text.split(|c| !is_name(c)).find(|word| word.len() > 1)).collect();
        self.has_more = has_more
            || discards && tool != SHELL
            || commands.iter().flat_map(Command::all_words).any(|word| word.expands);
        if !conditions.is_empty() && commands.iter().any(|it| is_unknown(it, &named, MOST_DEPTH)) {
            self.doubt = Some("some of its words are known only when it runs, so a rule may be meant for it");
        }
        for command in &commands {
            self.wholes.push(call(shell::spell(command.assignments.iter().chain(&command.words))));
            let plain = bare(&command.words).into_iter().flat_map(|it| [it.replace(" ./", " "), it]);
            self.parts.extend(plain.map(|it| (tool, call(it))));
            let inner = inner_commands(command, &named, MOST_DEPTH).into_iter().map(call);
            let (sure, mut unsure) = inner.partition::<Vec<_>, _>(|_| among(command.program(), LAUNCHERS));
            self.parts.extend(sure.into_iter().map(|it| (tool, it)));
            unsure.extend(past_options(command, &named).map(call));
            self.suspects.push(unsure);
        }
    }
}

/// Whether what `command` runs cannot be told from its words.
fn is_unknown(command: &Command, named: &[&str], depth: usize) -> bool {
    let launches = among(command.program(), LAUNCHERS);
    let is_named = launches || named.contains(&command.program());
    let hides_a_command = |text: &String| {
        depth == 0
            || shell::parse(text).is_none_or(|line| line.commands.iter().any(|it| is_unknown(it, named, depth - 1)))
    };
    // The patterns of `find` are about files.
    let reads_commands = launches && command.program() != "find";
    command.words.iter().enumerate().any(|(at, word)| word.expands || word.is_pattern && (at == 0 || is_named))
        || reads_commands
            && (command.is_piped
                || !command.files.is_empty() && command.words.len() == 1
                || inner_texts(command).any(hides_a_command))
}

/// The arguments and here-documents of `command` that would be more than one plain word to a shell.
fn inner_texts(command: &Command) -> impl Iterator<Item = &String> {
    let texts = command.words.iter().skip(1).map(|word| &word.text).chain(&command.documents);
    texts.filter(|text| text.contains(|c: char| c.is_whitespace() || "'\"\\;&|$`*?[{(".contains(c)))
}

/// The command with its program's name alone, as `rm x` for `/bin/rm x`.
fn bare(words: &[shell::Word]) -> Option<String> {
    let (program, rest) = words.split_first()?;
    Some(format!("{} {}", program.text.rsplit('/').next()?, shell::spell(rest)).trim_end().into())
}

/// What `command` may be without the options that it starts with, as `git push` for `git -C . push`.
fn past_options(command: &Command, named: &[&str]) -> impl Iterator<Item = String> {
    let is_option = |at: usize| command.words.get(at).is_some_and(|word| word.text.starts_with('-'));
    let applies = named.contains(&command.program()) && is_option(1);
    let starts =
        (2..command.words.len().min(32)).take_while(move |at| applies && (is_option(at - 1) || is_option(at - 2)));
    starts.map(|at| format!("{} {}", command.program(), shell::spell(&command.words[at..])))
}

/// What `command` would run if its arguments were a command, and if that begins with one of the `named` programs.
fn inner_commands(command: &Command, named: &[&str], depth: usize) -> Vec<String> {
    if named.is_empty() || depth == 0 {
        return Vec::new();
    }
    let is_named = |line: &String| line.split(' ').next().is_some_and(|program| named.contains(&program));
    let tails = (1..command.words.len()).filter(|at| named.iter().any(|it| command.words[*at].text.ends_with(it)));
    let mut found: Vec<_> = tails.take(32).filter_map(|at| bare(&command.words[at..])).collect();
    for inner in inner_texts(command).take(32).filter_map(|text| shell::parse(text)).flat_map(|line| line.commands) {
        found.extend(bare(&inner.words).into_iter().chain(inner_commands(&inner, named, depth - 1)));
    }
    found.retain(is_named);
    found
}

pub(super) fn with(args: &Value, name: &str, value: &Value) -> Value {
    let mut args = args.as_object().cloned().unwrap_or_default();
    args.insert(name.into(), value.clone());
    args.into()
}

impl Gate<'_> {
    /// `args` with each path or address in the one form that rules see.
    pub fn resolved(&self, tool: &str, args: &Value) -> Value {
        if let ("http.get" | "http.post" | FETCH, Some(url)) =
            (tool, args["url"].as_str().and_then(address::destination))
        {
            return with(args, "url", &url.as_str().into());
        } else if matches!(tool, READ | WRITE | EDIT) && !args["path"].is_null() {
            let paths = self.named_files(tool, args).paths;
            let mut paths = paths.iter().map(|path| self.below_project(path).unwrap_or(path));
            return with(args, "path", &if args["path"].is_array() { paths.collect() } else { paths.next().into() });
        } else if !tool.starts_with("files.") || !args.is_object() {
            return args.clone();
        }
        let has_default = matches!(tool, "files.list" | "files.search" | "files.find") && args["path"].is_null();
        let mut args = if has_default { with(args, "path", &".".into()) } else { args.clone() };
        let disk = self.policy.disk.as_ref().zip(self.workspace);
        if let Some(resolved) = disk.and_then(|(disk, workspace)| disk.resolve(workspace, tool, &args)) {
            return resolved;
        }
        let below = format!("{}/", self.workspace.unwrap_or("."));
        for name in PATHS {
            let paths = match args.get_mut(name) {
                Some(Value::Array(paths)) => paths.iter_mut().collect(),
                path => Vec::from_iter(path),
            };
            for path in paths {
                let Some(text) = path.as_str().map(normal) else { continue };
                *path = text.strip_prefix(&below).unwrap_or(&text).into();
            }
        }
        args
    }

    fn files_in(&self, folder: &str) -> Option<Vec<String>> {
        let disk = self.policy.disk.as_ref().zip(self.workspace);
        disk.map_or(Some(Vec::new()), |(disk, workspace)| disk.files_in(workspace, folder))
    }
}

/// `path` without `.`, `..` and doubled slashes, by its spelling alone.
pub fn normal(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(last) if part == ".." && *last != ".." => drop(parts.pop()),
            None if part == ".." && path.starts_with('/') => {}
            _ => parts.push(part),
        }
    }
    match (path.starts_with('/'), parts.join("/")) {
        (true, rest) => format!("/{rest}"),
        (false, rest) if rest.is_empty() => ".".into(),
        (false, rest) => rest,
    }
}
