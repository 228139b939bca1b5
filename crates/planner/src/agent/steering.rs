//! Keeps a small model on course. Left alone, it picks a tool at random when unsure, gives up after one empty search,
//! and answers before it has looked up all that was asked.

use std::sync::Arc;

use sayso_models::{Reply, ToolCall, ToolChoice};
use sayso_text::{Kind, among, name_parts, numbers, show, stems, tokenise};
use sayso_workflow::agent::{Call, CallResult, Effects, Entry, HISTORY};
use sayso_workflow::tool::Tool;
use sayso_workflow::{Provenance, agent};
use serde_json::{Value, json};

use super::Round;
use super::shortlist::{is_table, named_files};
use super::tools::{is_own, seems_to_look};
use super::values::leaves;

/// A model that gives its tool less of a chance than this has picked it at random.
const A_GUESS: f32 = 0.4;
/// The same for a tool that search did not find, with values that nobody gave.
const SURE: f32 = 0.8;
/// From this score on, search is believed that a built-in tool is meant.
const PLAINLY_MEANT: f32 = 0.45;
/// Below this one, a tool has nothing to do with a question.
const REMOTE: f32 = 0.25;
/// How many of the best hits an unsure model is held to.
const LIKELIEST: usize = 3;
/// How many words are searched for, and in how many tools.
const MOST_TERMS: usize = 2;
const MOST_SEARCHES: usize = 4;
/// After this many rounds of calls, the model is no longer pressed to make another.
const MOST_PRESSED: usize = 6;
/// A text that is shorter, and has no word of the search, says that nothing was found.
const SHORT_RESULT: usize = 100;
/// In bytes. A listed file of this size is read on the chance that it has the answer.
const SHORT_FILE: u64 = 1000;

/// What the model may do in its next reply.
#[derive(Clone)]
pub(super) struct Options {
    pub choice: ToolChoice,
    /// The only tools that it may call. With none, it may call any.
    pub among: Vec<String>,
}

impl From<ToolChoice> for Options {
    fn from(choice: ToolChoice) -> Self {
        Self { choice, among: Vec::new() }
    }
}

fn one_of<'a>(tools: impl IntoIterator<Item = &'a Arc<Tool>>) -> Option<Options> {
    let among: Vec<_> = tools.into_iter().map(|tool| tool.name.clone()).collect();
    (!among.is_empty()).then_some(Options { choice: ToolChoice::Required, among })
}

impl Round<'_> {
    pub(super) fn opening(&self) -> Options {
        let best = self.tools.best.first().filter(|hit| hit.score >= PLAINLY_MEANT && !self.has_called());
        let record = best.map(|hit| &hit.tool).filter(|tool| tool.name == HISTORY);
        match self.task.calls_left() {
            0 => ToolChoice::Never.into(),
            _ if !self.is_small => ToolChoice::Auto.into(),
            _ if let Some(options) = one_of(record) => options,
            _ if let Some(options) = self.change_it_meant() => options,
            // It would answer from nothing, and then be sent back to look.
            _ if self.needs_a_look() || self.has_read_in_place_of_a_change() => ToolChoice::Required.into(),
            _ if let Some(options) = self.look_it_up().filter(|_| self.has_failed_unseen()) => options,
            _ if let Some(options) = self.pressed() => match self.has_work_left() && !self.has_found_nothing() {
                true => ToolChoice::Required.into(),
                false => options,
            },
            _ if self.has_work_left() || !self.has_called() => ToolChoice::Preferred.into(),
            _ => ToolChoice::Auto.into(),
        }
    }

    pub(super) fn has_read_in_place_of_a_change(&self) -> bool {
        self.last_calls().iter().any(|(call, result)| call.precedes_change && !is_fruitless(call, result))
    }

    /// After code has had it read first, it goes on to write, and not to whatever the text puts in its mind.
    fn change_it_meant(&self) -> Option<Options> {
        let has_read =
            self.has_read_in_place_of_a_change() && self.last_calls().iter().all(|it| it.0.tool == "files.read");
        one_of(["files.edit", "files.write"].iter().filter_map(|name| self.tools.named(name)).filter(|_| has_read))
    }

    fn last_calls(&self) -> &[(Call, CallResult)] {
        if let Some(Entry::Calls(calls)) = self.task.so_far.last() { calls } else { &[] }
    }

    fn has_found_nothing(&self) -> bool {
        agent::calls(&self.task.so_far).all(|(call, result)| self.is_lookup(call) && is_fruitless(call, result))
    }

    /// The look-ups that must come before an answer: those that the request names, and while nothing has been found,
    /// those of the server that search likes best.
    fn pressed(&self) -> Option<Options> {
        let rounds = self.task.so_far.iter().filter(|entry| matches!(entry, Entry::Calls(_))).count();
        let has_acted = agent::calls(&self.task.so_far).any(|(call, _)| !self.is_lookup(call));
        if !self.is_small || has_acted || !(1..=MOST_PRESSED).contains(&rounds) {
            return None;
        }
        let is_named = |tool: &Tool| {
            // The first word is a verb.
            let name = stems(tool.own_name()).split_off(1.min(stems(tool.own_name()).len()));
            let said = name.iter().filter(|stem| self.evidence.words.stems().contains(*stem)).count();
            said >= 2 && 3 * said >= 2 * name.len()
        };
        let mut hits = self.tools.best.iter().take_while(|hit| !hit.tool.is_built_in() || hit.score < PLAINLY_MEANT);
        let best = hits.find(|hit| !hit.tool.is_built_in()).filter(|_| self.has_found_nothing());
        let is_beside_the_best =
            |tool: &Tool| best.is_some_and(|best| Tool::server_of(&best.tool.name) == Tool::server_of(&tool.name));
        // It adds up badly.
        let place = |name: &str| self.tools.best.iter().position(|hit| hit.tool.name == name).unwrap_or(usize::MAX);
        let has_read_a_table = self
            .last_calls()
            .iter()
            .any(|(call, result)| is_table(&show::readable(&call.args["path"])) && !is_fruitless(call, result));
        let sums = has_read_a_table && place("files.query") < place("files.read") && !self.has_work_left();
        let is_called_for = |tool: &&Arc<Tool>| match tool.is_built_in() {
            true => sums && tool.name == "files.query",
            false => is_named(tool) || is_beside_the_best(tool),
        };
        one_of(self.untried_lookups().filter(is_called_for))
    }

    /// What a model that repeats a call may do instead, short of answering.
    pub(super) fn move_on(&self, repeated: &Reply) -> Option<Options> {
        let others = self.tools.shortlisted().filter(|tool| repeated.calls.iter().all(|call| call.name != tool.name));
        let server = Tool::server_of(&repeated.calls.first()?.name);
        let has_more = self.is_small && self.has_work_left() && !self.has_found_nothing() && server != "files";
        self.pressed().or_else(|| one_of(others.filter(|tool| has_more && Tool::server_of(&tool.name) == server)))
    }

    fn untried_lookups(&self) -> impl Iterator<Item = &Arc<Tool>> {
        let is_tried = |tool: &Tool| agent::calls(&self.task.so_far).any(|(call, _)| call.tool == tool.name);
        self.tools.shortlisted().filter(move |tool| !tool.has_effects() && !is_tried(tool))
    }

    /// What a model that has made a value up may do instead: open the address that the person gave, or else look in the
    /// server that search likes best.
    pub(super) fn look_it_up(&self) -> Option<Options> {
        let best = self.tools.best.iter().find(|hit| !hit.tool.is_built_in()).filter(|_| self.is_small)?;
        let lookups =
            || self.untried_lookups().filter(|tool| Tool::server_of(&tool.name) == Tool::server_of(&best.tool.name));
        let has_address = self.unused(&[]).values.iter().any(|value| Kind::of(value) == Kind::Url);
        let opens_it = |tool: &&Arc<Tool>| has_address && !tool.input_schema["properties"]["url"].is_null();
        one_of(lookups().filter(opens_it)).or_else(|| one_of(lookups()))
    }

    /// The clock does not know a place that the person named. A small model would give the time of another.
    pub(super) fn names_an_unknown_place(&self) -> bool {
        let is_unknown = |(call, result): &(Call, CallResult)| match result {
            CallResult::Error(error) if call.tool.starts_with("time.") => {
                names(&self.task.request).iter().any(|name| error.contains(&format!("`{name}`")))
            }
            _ => false,
        };
        self.is_small && self.only_answers() && self.last_calls().iter().any(is_unknown)
    }

    /// A server has refused a call that was made with no look at what it has.
    fn has_failed_unseen(&self) -> bool {
        let failed =
            |(call, result): &(Call, CallResult)| !self.is_lookup(call) && matches!(result, CallResult::Error(_));
        self.task.so_far.len() == 1 && self.has_called() && agent::calls(&self.task.so_far).all(failed)
    }

    fn is_made_up(&self, call: &ToolCall) -> bool {
        let values =
            self.tools.named(&call.name).map(|tool| leaves(&call.args, &tool.input_schema)).unwrap_or_default();
        !values.is_empty() && values.iter().all(|it| self.evidence.origin_of(it) == Provenance::Model)
    }

    /// Whether it would answer a question with a tool that it is unsure of, and search finds none that has to do with it.
    pub(super) fn is_far_fetched(&self, reply: &Reply) -> bool {
        let is_unsure = reply.confidence.as_ref().and_then(|it| it.calls.first()).is_some_and(|pick| pick.name < SURE);
        let is_general = self.only_answers() && self.files.is_empty() && !self.has_called() && !self.needs_a_look();
        is_unsure && is_general && self.tools.best.iter().all(|hit| hit.score < REMOTE)
    }

    /// Whether the model saw every tool and is unsure of a pick that search does not second. It picks better when it sees
    /// only the shortlist.
    pub(super) fn is_lost_among_all(&self, reply: &Reply) -> bool {
        let picks = reply.confidence.iter().filter(|it| it.saw_standing).filter_map(|it| it.calls.first());
        let best = self.tools.best.iter().take(2).filter(|hit| hit.score >= PLAINLY_MEANT && !hit.tool.is_built_in());
        let is_seconded = reply.calls.first().is_some_and(|call| best.clone().any(|hit| hit.tool.name == call.name));
        picks.into_iter().any(|pick| pick.name < if is_seconded { A_GUESS } else { SURE })
    }

    /// Drops the calls that the model made only in passing. If even its surest is a guess, this gives the tools that
    /// it should pick from instead.
    pub(super) fn second_guess(&self, reply: &mut Reply) -> Option<Options> {
        let sureness: Vec<_> = reply.confidence.as_ref()?.calls.iter().map(|it| it.name).collect();
        let surest = sureness.iter().copied().fold(0.0, f32::max);
        // With two things to do, it is unsure only of which comes first.
        let leads = reply.calls.first().is_some_and(|call| {
            self.tools.named(&call.name).is_some_and(|it| !it.has_effects()) && !self.is_made_up(call)
        });
        let mut sureness = sureness.iter().enumerate();
        reply.calls.retain(|_| sureness.next().is_none_or(|(at, it)| *it >= surest * 0.6 || at == 0 && leads));
        // It looks up a list and, in the same breath, the details of an item that it imagines.
        let is_imagined =
            |call: &ToolCall| self.tools.named(&call.name).is_some_and(|it| !it.has_effects()) && self.is_made_up(call);
        if reply
            .calls
            .iter()
            .any(|call| !is_imagined(call) && self.tools.named(&call.name).is_some_and(|it| !it.has_effects()))
        {
            reply.calls.retain(|call| !is_imagined(call));
        }
        let first = reply.calls.first().filter(|_| !self.has_called())?;
        let tool = self.tools.named(&first.name)?;
        let is_unrelated = !tool.is_built_in() && self.tools.best.iter().all(|hit| hit.tool.name != tool.name);
        if surest >= A_GUESS && !(self.is_made_up(first) && is_unrelated && surest < SURE) {
            return None;
        }
        let is_about_files = !named_files(&self.task.request, &self.files).is_empty();
        let is_likely = |tool: &&Arc<Tool>| match is_about_files {
            true => tool.name.starts_with("files."),
            false => self.tools.best.iter().take(LIKELIEST).any(|hit| hit.tool.name == tool.name),
        };
        one_of(self.tools.shortlisted().filter(is_likely)).or_else(|| one_of(self.tools.shortlisted()))
    }

    /// After a search that found nothing: the files that the request names, the same search with single words, and then
    /// the request's words in each other tool that searches.
    pub(super) fn wider_searches(&self) -> Vec<ToolCall> {
        let last = self.last_calls();
        let is_in_vain = |(call, result): &(Call, CallResult)| {
            let is_a_search = self.tools.named(&call.tool).and_then(|tool| query_of(tool)).is_some();
            self.is_lookup(call) && is_a_search && is_fruitless(call, result)
        };
        if !self.is_small || last.is_empty() || !last.iter().all(is_in_vain) || self.task.calls_left() < 10 {
            return Vec::new();
        }
        let loosened = last.iter().filter_map(|(call, _)| {
            let query = query_of(self.tools.named(&call.tool)?)?;
            let terms = key_terms(call.args[query].as_str()?).into_iter().filter(|it| self.evidence.spells(it));
            Some(terms.map(move |term| {
                let mut args = call.args.clone();
                args[query] = term.into();
                ToolCall { name: call.tool.clone(), args, ..ToolCall::default() }
            }))
        });
        let named = Some(named_files(&self.task.request, &self.files)).filter(|it| it.len() <= MOST_SEARCHES);
        let reads = named.into_iter().flatten().filter(|path| self.has_found_nothing() && !path.ends_with(')'));
        let everywhere = if self.has_found_nothing() { self.searches_everywhere() } else { Vec::new() };
        let tries = [self.untried(reads.map(read)), self.untried(loosened.flatten()), everywhere];
        tries.into_iter().find(|calls| !calls.is_empty()).unwrap_or_default()
    }

    /// A pattern that matched nothing in one folder is tried in those below it.
    pub(super) fn deeper_listing(&self) -> Vec<ToolCall> {
        let is_shallow = |(call, result): &&(Call, CallResult)| {
            let is_empty = matches!(result, CallResult::Output(_)) && is_fruitless(call, result);
            call.tool == "files.list" && call.args["pattern"].is_string() && call.args["recursive"] != true && is_empty
        };
        let shallow = self.last_calls().iter().filter(is_shallow).filter(|_| self.is_small && self.only_answers());
        self.untried(
            shallow
                .filter_map(|(call, _)| Some(format!("**/{}", call.args["pattern"].as_str()?)))
                .filter(|it| it.matches('/').count() == 1)
                .map(|pattern| ToolCall {
                    name: "files.list".into(),
                    args: json!({ "pattern": pattern }),
                    ..ToolCall::default()
                }),
        )
    }

    pub(super) fn only_answers(&self) -> bool {
        matches!(self.task.effects, Effects::LookupsProposed | Effects::Never)
    }

    /// A small model answers from a file's name, or from the one line that `files.find` shows, as if it had read it.
    pub(super) fn readings_of_what_was_found(&self) -> Vec<ToolCall> {
        let found = self.last_calls().iter().flat_map(|(call, result)| match (&*call.tool, result) {
            ("files.find", CallResult::Output(found)) => {
                found["files"].get(0).filter(|best| best["text"].is_string()).into_iter().collect()
            }
            ("files.list", CallResult::Output(found))
                if call.args["pattern"].is_string() && call.args["sort"].is_null() =>
            {
                let names = stems(&found.to_string());
                let asks_for_more = stems(&self.task.request).iter().any(|stem| !names.contains(stem));
                let entries = found["entries"].as_array().filter(|it| asks_for_more && it.len() <= MOST_SEARCHES);
                let is_short = |it: &&Value| it["kind"] == "file" && it["size"].as_u64() < Some(SHORT_FILE);
                entries.into_iter().flatten().filter(is_short).collect()
            }
            _ => Vec::new(),
        });
        let paths = found.filter_map(|it| it["path"].as_str()).filter(|_| self.is_small && self.only_answers());
        self.untried(paths.map(read))
    }

    /// The files that the request names, if the first thing that a small model writes has figures of its own. Or those
    /// that it would edit unread with a command, whose card could show no diff.
    pub(super) fn readings_before(&self, reply: &Reply) -> Vec<ToolCall> {
        let invents = |call: &&ToolCall| {
            let figures = numbers(&show::readable(&call.args["content"]));
            self.is_small && !self.has_called() && figures.iter().any(|it| !self.evidence.words.has_number(*it))
        };
        let named = reply.calls.iter().find(invents).map(|_| named_files(&self.task.request, &self.files));
        let commands = reply.calls.iter().filter(|it| it.name == "shell.run" && self.is_small && !self.has_called());
        let is_an_edit = |it: &&str| it.starts_with("sed -i") || it.starts_with("sed 's/");
        let mut edits = commands.filter_map(|it| it.args["command"].as_str()).filter(is_an_edit);
        let named = named.or_else(|| {
            let command = edits.find(|it| !self.task.request.contains(*it))?;
            Some(
                self.files
                    .iter()
                    .filter(|path| command.split(' ').any(|word| word == *path))
                    .map(String::as_str)
                    .collect(),
            )
        });
        let named = named.filter(|it| it.len() <= MOST_SEARCHES).into_iter().flatten();
        named.filter(|path| !path.ends_with(')')).map(read).collect()
    }

    /// The request's most telling words, for each tool that searches the person's own things.
    pub(super) fn searches_everywhere(&self) -> Vec<ToolCall> {
        let is_private = |tool: &&Arc<Tool>| match tool.is_built_in() {
            true => tool.name == "files.find" && !self.files.is_empty(),
            false => tool.annotations.as_ref().is_none_or(|it| it["openWorldHint"] != true),
        };
        let tools = self.tools.usable().filter(|tool| !tool.has_effects()).filter(is_private);
        let terms = key_terms(&self.task.request);
        let searches =
            tools.filter_map(|tool| Some((tool, query_of(tool)?))).take(MOST_SEARCHES).flat_map(|(tool, query)| {
                terms.iter().map(move |term| ToolCall {
                    name: tool.name.clone(),
                    args: json!({ query: term }),
                    ..ToolCall::default()
                })
            });
        self.untried(searches)
    }

    /// Whether an unsure model's first move is better spent on [`Self::searches_everywhere`].
    pub(super) fn should_search_first(&self) -> bool {
        let is_about_files = !named_files(&self.task.request, &self.files).is_empty();
        !self.has_called() && !is_about_files && (self.only_answers() || !names(&self.task.request).is_empty())
    }

    fn untried(&self, calls: impl Iterator<Item = ToolCall>) -> Vec<ToolCall> {
        let is_same = |made: &Call, call: &ToolCall| {
            made.tool == call.name && made.args.to_string().eq_ignore_ascii_case(&call.args.to_string())
        };
        calls.filter(|call| !agent::calls(&self.task.so_far).any(|(made, _)| is_same(made, call))).collect()
    }
}

pub(super) fn saw_standing(reply: &Reply) -> bool {
    reply.confidence.as_ref().is_some_and(|it| it.saw_standing)
}

fn read(path: &str) -> ToolCall {
    ToolCall { name: "files.read".into(), args: json!({ "path": path }), ..ToolCall::default() }
}

/// The one text that `tool` needs, if by its name it searches.
fn query_of(tool: &Tool) -> Option<&str> {
    let searches = name_parts(tool.own_name()).iter().any(|part| among(part, "search find"));
    let [required] = tool.input_schema["required"].as_array()?.as_slice() else { return None };
    let is_text = |name: &&str| tool.input_schema["properties"][name]["type"] == "string";
    required.as_str().filter(is_text).filter(|_| searches && seems_to_look(tool) && !is_own(&tool.name))
}

/// The quotations in `text`, and the words that have a capital without beginning a sentence.
fn names(text: &str) -> Vec<String> {
    let tokens = tokenise(text);
    let inside = tokens.windows(2).filter(|pair| pair[0].kind != Kind::Mark || pair[0].is(","));
    let is_name = |it: &&sayso_text::Token| {
        let is_calendar = sayso_text::calendar::month(&it.word).or(sayso_text::calendar::weekday(&it.word)).is_some();
        it.is_quoted() || it.kind == Kind::Word && it.text.starts_with(char::is_uppercase) && !is_calendar
    };
    let names = inside.map(|pair| &pair[1]).filter(is_name).filter(|it| !stems(&it.text).is_empty());
    names.map(|it| it.text.trim_end_matches("'s").to_owned()).collect()
}

/// What `text` is best searched by: its names, or else its longest words.
fn key_terms(text: &str) -> Vec<String> {
    let mut terms = names(text);
    if terms.is_empty() {
        terms.extend(name_parts(text).into_iter().filter(|word| !stems(word).is_empty()).rev());
        terms.sort_by_key(|word| std::cmp::Reverse(word.len()));
    }
    terms.dedup();
    terms.truncate(MOST_TERMS);
    terms
}

fn is_fruitless(call: &Call, result: &CallResult) -> bool {
    let CallResult::Output(output) = result else { return true };
    let parsed = output.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    match parsed.as_ref().unwrap_or(output) {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().filter_map(Value::as_array).map(Vec::len).max() == Some(0),
        Value::String(text) if text.len() < SHORT_RESULT => {
            let (found, sought) = (stems(text), stems(&show::readable(&call.args)));
            // An address or an id may be the whole answer.
            let is_a_value = |word: &str| word.contains('@') || word.len() > 3 && word.contains(char::is_numeric);
            name_parts(&call.tool).iter().any(|part| among(part, "search find"))
                && !text.split(' ').any(is_a_value)
                && !sought.iter().any(|stem| found.contains(stem))
        }
        _ => false,
    }
}
