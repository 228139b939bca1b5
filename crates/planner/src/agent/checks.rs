//! What code checks before a model's calls become look-ups or a plan.

use std::path::Path;
use std::sync::Arc;

use jiff::civil::Time;
use sayso_models::{Message, Reply, ToolCall, ToolChoice};
use sayso_policy::gate::{GUEST, Verdict};
use sayso_text::schedule::Timing;
use sayso_text::{name_parts, numbers, show, stems, times, tokenise};
use sayso_workflow::agent::{CANCEL_SCHEDULE, CHANGE_SCHEDULE, Call, CallResult, Entry, Move};
use sayso_workflow::tool::Tool;
use sayso_workflow::{Provenance, agent};
use serde_json::{Map, Value, json};

use super::evidence::{Evidence, day_of};
use super::shortlist::is_table;
use super::tools::{self, FIND_TOOLS, PERSONS_OWN, READ_MORE};
use super::values::{Flaw, Leaf, leaves};
use super::{Rejection, Round, leak};
use crate::missing;

/// Why a call cannot go on as it is. The gravest comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    /// Only the person knows a value that it needs. This is the question for them.
    Unknowable(String),
    /// The same, unless a look-up can tell.
    Unknown {
        error: String,
        question: String,
    },
    Wrong(String),
    /// It is about a file of another kind than the person named.
    Stray(String),
    /// It was made already.
    Repeated,
    /// The model may stand by it.
    Doubtful(String),
    /// The same, but only the day is in doubt, and not whether to call.
    Misdated(String),
}

impl Fault {
    fn error(&self) -> String {
        match self {
            Self::Unknowable(question) => format!("only the user can say: {question}"),
            Self::Unknown { error, .. } | Self::Wrong(error) | Self::Stray(error) => error.clone(),
            Self::Repeated => "this call was already made, and its result is above. Do not repeat it".into(),
            Self::Doubtful(doubt) | Self::Misdated(doubt) => {
                format!("{doubt}. Correct it, or if you are sure, make the same call again")
            }
        }
    }
}

impl Round<'_> {
    /// `was_told` is whether a reply has gone back in this round. `notes` gets what the person should hear of.
    pub(super) async fn judge_calls(
        &self,
        reply: &Reply,
        was_told: bool,
        notes: &mut Vec<String>,
    ) -> Result<Move, Box<Rejection>> {
        let mut checked: Vec<(Call, Option<Fault>)> = Vec::new();
        for asked in &reply.calls {
            let before: Vec<_> = checked.iter().map(|(call, _)| call).collect();
            let (call, fault) = self.check(asked, &before, notes).await;
            checked.push((
                call,
                fault.filter(|fault| !was_told || !matches!(fault, Fault::Doubtful(_) | Fault::Misdated(_))),
            ));
        }
        // What repeats or strays is simply left out, while there is anything else to do.
        let has_sound = checked.iter().any(|(_, fault)| fault.is_none());
        let is_new = |(_, fault): &&(Call, Option<Fault>)| match fault {
            Some(Fault::Repeated) => false,
            Some(Fault::Stray(_)) => !has_sound,
            _ => true,
        };
        // An effect beside a look-up was written without that look-up's result.
        let looks: Vec<_> = checked.iter().filter(is_new).filter(|(call, _)| self.is_lookup(call)).collect();
        let chosen = if looks.is_empty() { checked.iter().filter(is_new).collect() } else { looks };
        let gravest = chosen.iter().filter_map(|(_, fault)| fault.as_ref()).min();
        let calls = chosen.iter().map(|(call, _)| call.clone()).collect();
        let (choice, otherwise) = match gravest.or(chosen.is_empty().then_some(&Fault::Repeated)) {
            None => return Ok(self.move_of(calls)),
            Some(Fault::Unknowable(question)) => return Ok(Move::Ask(question.clone())),
            Some(Fault::Unknown { question, .. }) => (ToolChoice::Auto, Ok(Move::Ask(question.clone()))),
            Some(Fault::Wrong(error) | Fault::Stray(error)) => {
                (ToolChoice::Auto, Err(format!("I could not do that: {error}")))
            }
            Some(Fault::Repeated) => {
                (ToolChoice::Never, Err("the model kept asking for a call that was already made".into()))
            }
            Some(Fault::Misdated(_)) => (ToolChoice::Required, Ok(self.move_of(calls))),
            Some(Fault::Doubtful(_)) => (ToolChoice::Auto, Ok(self.move_of(calls))),
        };
        let errors = checked.iter().map(|(_, fault)| fault.as_ref().map(Fault::error));
        // A small model that is told of a repeat would apologise for it in its answer.
        let messages = if self.is_small && choice == ToolChoice::Never { Vec::new() } else { sent_back(reply, errors) };
        let choice = match choice {
            // It has been shown the lines, and would print the file in place of changing it.
            ToolChoice::Auto if self.is_small && self.has_read_in_place_of_a_change() => ToolChoice::Required,
            ToolChoice::Auto if self.is_small => ToolChoice::Preferred,
            choice => choice,
        };
        let look = self.look_it_up().filter(|_| matches!(gravest, Some(Fault::Unknown { .. })));
        Err(Box::new(Rejection { messages, options: look.unwrap_or(choice.into()), otherwise }))
    }

    pub(super) fn is_lookup(&self, call: &Call) -> bool {
        call.result.is_some() || self.agent.catalog.get(&call.tool).is_some_and(|tool| !tool.has_effects())
    }

    fn move_of(&self, mut calls: Vec<Call>) -> Move {
        if calls.iter().all(|call| self.is_lookup(call)) {
            calls.truncate(self.task.calls_left().max(1));
            return Move::Look(calls);
        }
        // A schedule is a card of its own.
        let first_is_own = calls.first().is_some_and(|call| tools::is_own(&call.tool));
        let alike = calls.iter().take_while(|call| !tools::is_own(&call.tool)).count();
        calls.truncate(if first_is_own { 1 } else { alike });
        let left_out = self.unused(&calls).line().into_iter().collect();
        Move::Plan { calls, left_out, notes: Vec::new() }
    }

    /// `asked` as it would be made after the calls `before` it in the same reply, and what is wrong with it.
    async fn check(&self, asked: &ToolCall, before: &[&Call], notes: &mut Vec<String>) -> (Call, Option<Fault>) {
        let args = if asked.args.is_null() { json!({}) } else { asked.args.clone() };
        let mut call = Call { tool: asked.name.clone(), args, signatures: asked.signatures.clone(), ..Call::default() };
        let Some(tool) = self.tools.named(&asked.name) else {
            return (call, Some(Fault::Wrong(self.why_not(&asked.name))));
        };
        call.tool.clone_from(&tool.name);
        if let Some(args) = call.args.as_object_mut().filter(|_| tool.name == "shell.run") {
            args.shift_remove(PERSONS_OWN);
        }
        if self.is_small {
            self.mend(tool, &mut call.args);
        }
        if let Err(error) = tool.check_args(&call.args) {
            return (call, Some(Fault::Wrong(error)));
        }
        if let Some((tool, args)) = self.look_instead(&call).await {
            call = Call { tool: tool.into(), args, precedes_change: true, ..Call::default() };
        } else if let Some(args) = self.addition(&call) {
            call = Call { tool: "files.write".into(), args, ..Call::default() };
        }
        let tool = self.tools.named(&call.tool).unwrap_or(tool);
        let all = leaves(&call.args, &tool.input_schema);
        for leaf in &all {
            let origin = self.evidence.origin_of(leaf);
            if origin > call.sources.get(leaf.argument).copied().unwrap_or(Provenance::Words) {
                call.sources.insert(leaf.argument.into(), origin);
            }
        }
        let workspace = self.agent.surroundings.workspace();
        call.may_leak = !tool.has_effects() && leak::may_leak(tool, &call.args, self.task, &self.evidence, workspace);
        call.result = match call.tool.as_str() {
            READ_MORE => Some(self.pager.read_more(self.task, &call.args["page"])),
            FIND_TOOLS => Some(self.tools.find(self.agent, &show::readable(&call.args["query"])).await),
            _ => None,
        };
        let fault = if self.repeats(&call, before) {
            Some(Fault::Repeated)
        } else if tools::is_own(&call.tool) {
            self.check_schedule(&call).err().map(Fault::Wrong)
        } else if let Err(error) = self.check_rules(tool, &call, notes) {
            Some(Fault::Wrong(error))
        } else if let Err(error) = self.check_kind_of_file(&call) {
            Some(Fault::Stray(error))
        } else if self.loses_most_of_a_file(&call) {
            Some(Fault::Wrong("that would replace the whole file with a part of it; use files.edit".into()))
        } else if self.makes_up_rows(&call) {
            let error = "those rows are made up. Look up the real ones first".into();
            Some(Fault::Unknown {
                error,
                question: format!("Where do I find what goes into {}?", show::readable(&call.args["path"])),
            })
        } else if let Err(error) = self.rehearse(tool, &call, before).await {
            Some(Fault::Wrong(error))
        } else {
            self.check_values(tool, &all)
        };
        (call.clone(), fault)
    }

    fn why_not(&self, name: &str) -> String {
        let catalog = self.agent.catalog;
        match catalog.get(name).map(|tool| self.agent.surroundings.ruling(tool, None)) {
            Some(ruling) if ruling.verdict == Verdict::Deny => format!("the rules deny {name}: {}", ruling.reason),
            Some(_) => format!("{name} cannot be used for this"),
            None => {
                let near = self.tools.nearest(name).map(|near| format!("; the nearest is `{near}`"));
                catalog.explain_missing(&show::clip(name, 80)) + &near.unwrap_or_default()
            }
        }
    }

    /// Takes out the options that nobody asked for, and corrects a year or a time. A small model does not do so when told.
    fn mend(&self, tool: &Tool, args: &mut Value) {
        let all = leaves(args, &tool.input_schema);
        let is_wanted = |name: &String| {
            let mut own = all.iter().filter(|leaf| leaf.argument == name);
            is_required(tool, name)
                || own.any(|leaf| match leaf.value {
                    _ if !tool.is_built_in() => self.evidence.supports(leaf),
                    // Without `append`, a write would replace the file.
                    Value::Bool(_) | Value::Number(_) if !tool.has_effects() => {
                        let meaning = leaf.schema["description"].as_str().unwrap_or_default();
                        self.evidence.origin(leaf.value) == Provenance::Words
                            || leaf.value.is_boolean() && self.evidence.names(meaning)
                    }
                    value => *value != "" && !value.is_null(),
                })
        };
        let mut mended = args.as_object().cloned().unwrap_or_default();
        mended.retain(|name, _| is_wanted(name));
        let workspace = format!("{}/", self.agent.surroundings.workspace());
        for value in mended.values_mut() {
            let inside = value.as_str().and_then(|path| path.strip_prefix(&workspace));
            // A server may need the whole path of a file that is there. Any other is as the person wrote it.
            let is_theirs =
                |path: &str| self.evidence.words.text.contains(path) && !self.files.iter().any(|it| it == path);
            if let Some(path) = inside.filter(|it| !it.is_empty() && (tool.name.starts_with("files.") || is_theirs(it)))
            {
                *value = path.into();
            }
            // It takes the word for the name of a folder.
            let bare = value.as_str().and_then(|path| path.strip_prefix("workspace/"));
            if let Some(path) = bare.filter(|path| tool.is_built_in() && self.files.iter().any(|it| it == path)) {
                *value = path.into();
            }
            let Some((text, day)) = value.as_str().and_then(|text| Some((text, day_of(text)?))) else { continue };
            let meant = self.evidence.days.iter().find(|it| (it.month(), it.day()) == (day.month(), day.day()));
            if let Some(meant) = meant.filter(|_| self.evidence.origin(value) == Provenance::Model) {
                *value = format!("{meant}{}", &text[10..]).into();
            }
        }
        if matches!(&*tool.name, "files.list" | "files.search")
            && !self.files.iter().any(|it| it.starts_with("workspace"))
        {
            mended.retain(|name, value| name != "path" || *value != "workspace");
        }
        if let Some(glob) = mended.get("pattern").and_then(Value::as_str).filter(|_| tool.is_built_in()).map(as_glob) {
            mended.insert("pattern".into(), glob.into());
        }
        self.mend_time(&mut mended);
        *args = mended.into();
    }

    /// If the request gives one time of day and no argument has it, the first time that the model made up becomes it.
    fn mend_time(&self, args: &mut Map<String, Value>) {
        let [said] = times(&self.task.request)[..] else { return };
        let clock = |text: &str| {
            let at = if day_of(text).is_some() { 11 } else { 0 };
            let is_local = text.get(at + 5..).is_some_and(|rest| rest.is_empty() || rest == ":00");
            Some((at, *times(text.get(at..at + 5).filter(|_| is_local)?).first()?))
        };
        let clocks: Vec<_> = args.values_mut().filter_map(|value| Some((clock(value.as_str()?)?, value))).collect();
        // `8:45` may be in the evening.
        let is_said = |time: &Time| (time.hour() % 12, time.minute()) == (said.hour() % 12, said.minute());
        if clocks.iter().any(|((_, time), _)| is_said(time)) {
            return;
        }
        let is_made_up = |time: &Time| !self.evidence.results.text.contains(&time.strftime("%H:%M").to_string());
        if let Some(((at, _), Value::String(text))) = clocks.into_iter().find(|((_, time), _)| is_made_up(time)) {
            text.replace_range(at..at + 5, &said.strftime("%H:%M").to_string());
        }
    }

    /// The look-up that takes the place of a small model's call: a listing where it gives a glob for a path, or a
    /// reading of the file that it would change unread.
    async fn look_instead(&self, call: &Call) -> Option<(&'static str, Value)> {
        let takes_one = matches!(&*call.tool, "files.read" | "files.delete" | "files.move" | "files.copy");
        let glob = call.args["path"].as_str().or(call.args["from"].as_str()).filter(|it| it.contains('*'));
        if let Some(glob) = glob.filter(|_| self.is_small && takes_one && self.tools.named("files.list").is_some()) {
            return Some(("files.list", json!({ "pattern": glob, "recursive": true })));
        }
        // A row must have the table's columns.
        let is_blind = call.args["append"] != true || is_table(&show::readable(&call.args["path"]));
        let changes = call.tool == "files.edit" || call.tool == "files.write" && is_blind;
        let path = call.args["path"]
            .as_str()
            .filter(|_| self.is_small && changes && self.tools.named("files.read").is_some())?;
        let mut made = agent::calls(&self.task.earlier).chain(agent::calls(&self.task.so_far));
        let is_known = made.any(|(call, _)| call.args["path"] == path && call.tool.starts_with("files."));
        let exists = self.agent.surroundings.rehearse("files.delete", &json!({ "path": path })).await.is_ok();
        (exists && !is_known).then(|| ("files.read", json!({ "path": path })))
    }

    /// Asked to add a line, a small model writes it over the file, or replaces it with itself. This is the append.
    fn addition(&self, call: &Call) -> Option<Value> {
        let args = &call.args;
        let new = match &*call.tool {
            "files.write" if args["append"] != true && self.has_read_in_place_of_a_change() => args["content"].as_str(),
            "files.edit" if args["old"] == args["new"] => args["new"].as_str(),
            _ => None,
        };
        let new = new.filter(|_| self.is_small && self.tools.named("files.write").is_some())?.trim();
        let old = agent::calls(&self.task.so_far).rev().find_map(|(read, result)| match result {
            CallResult::Output(old) if read.tool == "files.read" && read.args["path"] == args["path"] => old.as_str(),
            _ => None,
        })?;
        // A line that shares words with the file is a changed one, and a file that is no list may be meant to go.
        let (known, bullet) = (stems(old), old.lines().next_back()?.split_inclusive(' ').next()?);
        let is_list = !bullet.contains(char::is_alphanumeric) && bullet.ends_with(' ') && !bullet.starts_with('#');
        let is_new = !new.contains('\n') && !stems(new).is_empty() && stems(new).iter().all(|it| !known.contains(it));
        let line = if is_list && !new.starts_with(bullet) { format!("{bullet}{new}\n") } else { format!("{new}\n") };
        (is_new && (is_list || call.tool == "files.edit"))
            .then(|| json!({ "path": args["path"], "content": line, "append": true }))
    }

    /// A small model that is to move or delete the `.log` files takes their neighbours too.
    fn check_kind_of_file(&self, call: &Call) -> Result<(), String> {
        let argument = match call.tool.as_str() {
            "files.delete" => "path",
            "files.move" | "files.copy" => "from",
            _ => return Ok(()),
        };
        let (path, tokens) = (show::readable(&call.args[argument]), tokenise(&self.task.request));
        let endings =
            tokens.iter().filter_map(|it| it.text.rsplit('/').next()?.trim_start_matches('*').strip_prefix('.'));
        let endings: Vec<_> = endings.filter(|it| !it.is_empty()).map(|it| format!(".{it}")).collect();
        let is_named =
            tokens.iter().any(|it| it.is_file() && !it.text.starts_with('.') && Path::new(&path).ends_with(&it.text));
        let fits = endings.iter().any(|it| path.to_lowercase().ends_with(&it.to_lowercase()));
        match (fits, is_named) {
            _ if !self.is_small || endings.is_empty() => Ok(()),
            // The kind would cover it, so it can only have been named as an exception.
            (true, true) => Err(format!("`{path}` is to be left as it is")),
            (false, false) if call.sources.contains_key(argument) => {
                Err(format!("`{path}` is no {} file", endings.join(" or ")))
            }
            _ => Ok(()),
        }
    }

    /// Whether a small model fills a table with figures of its own, or with the request, where a server may have them.
    fn makes_up_rows(&self, call: &Call) -> bool {
        let (content, Evidence { words, results, .. }) = (show::readable(&call.args["content"]), &self.evidence);
        let own = numbers(&content).into_iter().filter(|it| !words.has_number(*it) && !results.has_number(*it));
        let writes_a_table = call.tool == "files.write" && is_table(&show::readable(&call.args["path"]));
        writes_a_table && self.look_it_up().is_some() && (own.count() >= 3 || content == self.task.request)
    }

    /// Whether a small model writes the line that it means to change over all that it has read.
    fn loses_most_of_a_file(&self, call: &Call) -> bool {
        let replaces = self.is_small && call.tool == "files.write" && call.args["append"] != true;
        let lines = |text: &Value| show::readable(text).lines().count();
        let is_longer = |(read, result): &(Call, CallResult)| {
            let is_same = read.tool == "files.read" && read.args["path"] == call.args["path"];
            is_same && matches!(result, CallResult::Output(old) if lines(old) > 2 * lines(&call.args["content"]))
        };
        replaces && call.sources.contains_key("content") && agent::calls(&self.task.so_far).any(is_longer)
    }

    /// Whether the same call was made for this request, with no other effect since that could change its result.
    fn repeats(&self, call: &Call, before: &[&Call]) -> bool {
        // A small model goes on to write the file that it has just edited, from the little that it remembers.
        let rewrites = |other: &Call| {
            let replaces = self.is_small && call.tool == "files.write" && call.args["append"] != true;
            replaces && matches!(&*other.tool, "files.edit" | "files.write") && other.args["path"] == call.args["path"]
        };
        let is_same = |other: &Call| (&other.tool, &other.args) == (&call.tool, &call.args) || rewrites(other);
        let since_last_words =
            self.task.so_far.rsplit(|entry| matches!(entry, Entry::Said(_))).next().unwrap_or_default();
        let made = agent::calls(since_last_words).rev().filter(|(_, result)| !matches!(result, CallResult::NotMade(_)));
        // To send the same thing twice is never what a change in between calls for.
        let may_differ =
            call.tool == "shell.run" || self.tools.named(&call.tool).is_some_and(|tool| tools::seems_to_look(tool));
        let changes_things =
            |other: &Call| self.tools.named(&other.tool).is_some_and(|tool| !tools::seems_to_look(tool));
        let mut unchanged =
            made.map(|(other, _)| other).take_while(|it| is_same(it) || !(may_differ && changes_things(it)));
        before.iter().copied().any(is_same) || unchanged.any(is_same)
    }

    fn check_schedule(&self, call: &Call) -> Result<(), String> {
        let is_known = self.task.schedules.iter().flatten().any(|(id, _)| call.args["id"] == **id);
        match (call.tool.as_str(), call.args["when"].as_str()) {
            (CHANGE_SCHEDULE | CANCEL_SCHEDULE, _) if !is_known => {
                Err(format!("there is no schedule {}", call.args["id"]))
            }
            (_, Some(when)) => Timing::parse(when, self.now.timestamp(), self.agent.zone).map(drop),
            _ => Ok(()),
        }
    }

    /// A question is answered without the look-ups that the rules would hold.
    fn check_rules(&self, tool: &Tool, call: &Call, notes: &mut Vec<String>) -> Result<(), String> {
        let ruling = self.agent.surroundings.ruling(tool, Some(call));
        let asks = ruling.verdict == Verdict::Ask && ruling.reason != GUEST;
        if ruling.verdict == Verdict::Deny || asks && self.only_answers() && !tool.has_effects() {
            let why = format!("{} was not used for this, because {}", tool.name, ruling.reason.trim_end_matches('.'));
            notes.extend(Some(format!("{why}.")).filter(|note| !notes.contains(note)));
            return Err(why);
        }
        Ok(())
    }

    /// A dry look at the target, unless a call before it may change what is there.
    async fn rehearse(&self, tool: &Tool, call: &Call, before: &[&Call]) -> Result<(), String> {
        let paths = |call: &Call| ["path", "from", "to"].map(|name| call.args[name].as_str().map(String::from));
        let overlap = |a: &String, b: &String| a.starts_with(b.as_str()) || b.starts_with(a.as_str());
        let may_change = |other: &&Call| {
            let touches = paths(other).iter().flatten().any(|a| paths(call).iter().flatten().any(|b| overlap(a, b)));
            touches || !other.tool.starts_with("files.")
        };
        if !tool.has_effects() || before.iter().any(may_change) {
            return Ok(());
        }
        self.agent.surroundings.rehearse(&tool.name, &call.args).await
    }

    /// The gravest fault among the values that are the model's own.
    fn check_values(&self, tool: &Arc<Tool>, all: &[Leaf<'_>]) -> Option<Fault> {
        // A wrong look-up costs no more than the check would.
        if !tool.has_effects() && (tool.is_built_in() || !self.is_small) {
            return None;
        }
        let own: Vec<_> = all.iter().filter(|leaf| self.evidence.origin_of(leaf) == Provenance::Model).collect();
        let missing = match self.is_small && !own.is_empty() && !tool.is_built_in() {
            true => missing::by_code(&self.evidence.words.text, std::slice::from_ref(tool)).missing,
            false => Vec::new(),
        };
        let fault = |leaf: &&Leaf<'_>| {
            let is_missing = missing.iter().any(|name| name == leaf.argument) && self.task.may_ask();
            match self.evidence.flaw(leaf) {
                // It is a file's content, or its name.
                Some(Flaw::MadeUp) if tool.name.starts_with("files.") => None,
                Some(Flaw::MadeUp) => Some(self.unknown(tool, leaf)),
                _ if is_missing => Some(self.unknown(tool, leaf)),
                // It would only say the same again, slowly.
                Some(Flaw::Doubtful(_)) if self.is_small && tools::seems_to_look(tool) => None,
                Some(Flaw::Misdated(doubt)) => Some(Fault::Misdated(doubt)),
                Some(Flaw::Doubtful(doubt)) => Some(Fault::Doubtful(doubt)),
                None if is_required(tool, leaf.argument) || tool.is_built_in() || self.evidence.supports(leaf) => None,
                None if leaf.value.is_null() || leaf.schema["default"] == *leaf.value => None,
                None => Some(Fault::Doubtful(format!("nothing that the user said calls for `{}`", leaf.argument))),
            }
        };
        own.iter().filter_map(fault).min()
    }

    /// What to ask, if a small model has no call for the work and the detector sees what the request lacks.
    pub(super) fn question_for_want_of_a_call(&self) -> Option<String> {
        if !self.is_small || !self.has_work_left() || self.has_called() || !self.task.may_ask() {
            return None;
        }
        let served: Vec<_> = self.tools.shortlisted().filter(|it| !it.is_built_in()).cloned().collect();
        let missing = missing::by_code(&self.evidence.words.text, &served).missing;
        let name = missing.first()?;
        let tool = served.iter().find(|tool| missing.iter().all(|name| is_required(tool, name)))?;
        Some(question_about(tool, name, &tool.input_schema["properties"][name]))
    }

    fn unknown(&self, tool: &Tool, leaf: &Leaf<'_>) -> Fault {
        let question = question_about(tool, leaf.name, leaf.schema);
        if self.is_small && !(leaf.is_id() && self.tools.has_lookup_beside(tool)) {
            return Fault::Unknowable(question);
        }
        let error = format!(
            "`{}` is {}, which neither the user nor a result gave. Find it with another tool first, or ask the user",
            leaf.name, leaf.value
        );
        Fault::Unknown { error, question }
    }
}

/// A small model gives a bare ending or a regular expression for a glob.
fn as_glob(pattern: &str) -> String {
    match pattern.strip_prefix(".*") {
        Some(_) => pattern.replace(".*", "*").replace("\\.", ".").trim_end_matches('$').into(),
        None if pattern.starts_with('.') && !pattern.contains(['*', '/']) => format!("*{pattern}"),
        None => pattern.into(),
    }
}

fn question_about(tool: &Tool, name: &str, schema: &Value) -> String {
    let meaning = schema["description"].as_str().and_then(|it| it.split(". ").next()).filter(|it| !it.is_empty());
    let meaning = meaning.map(|it| format!(" ({})", show::clip(it.trim_end_matches('.'), 160))).unwrap_or_default();
    format!("What should “{}” be{meaning}? {} needs it.", name_parts(name).join(" "), tool.name)
}

fn is_required(tool: &Tool, name: &str) -> bool {
    tool.input_schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
}

/// `reply` with a result for each of its calls.
fn sent_back(reply: &Reply, errors: impl Iterator<Item = Option<String>>) -> Vec<Message> {
    let result = |(call, error): (&ToolCall, Option<String>)| match error {
        Some(error) => Message::result(call, format!("Error: not made: {error}.")),
        None => Message::result(call, "Not made, because another call was wrong. Make it again with the others."),
    };
    let results = reply.calls.iter().zip(errors).map(result);
    std::iter::once(Message::calling("", reply.calls.clone())).chain(results).collect()
}
