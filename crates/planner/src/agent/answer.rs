//! What code checks before a model's words become an answer or a question.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_answer::claims::{Facts, Filter, Ran};
use sayso_answer::{Asking, steps};
use sayso_models::prompting::fence;
use sayso_models::{Cx, Message, Reply, ToolChoice};
use sayso_text::{Kind, numerals, show, stems, tokenise};
use sayso_workflow::agent;
use sayso_workflow::agent::{Answer, Call, CallResult, Effects, Entry, Move};
use sayso_workflow::schema::Schema;
use serde_json::{Value, json};

use super::shortlist::named_files;
use super::{Rejection, Round};

/// The marks of a model's own wire formats.
const TAGS: [&str; 11] = [
    "<tool_call",
    "</tool_call",
    "<think",
    "</think",
    "<|im_",
    "<tool_response",
    "<result>",
    "<tools>",
    "</tools>",
    "<function",
    "[TOOL_CALLS",
];
/// A sentence of at least so many bytes that is said so many times is a model going round in circles.
const SHORTEST_SENTENCE: usize = 12;
const MOST_REPEATS: usize = 4;
/// A longer reply is an answer, even if it ends by asking something.
const LONGEST_QUESTION: usize = 400;

/// Passes a reply through the filter of claims to whoever listens, for as long as it makes sense.
pub(super) struct Stream {
    state: Arc<Mutex<State>>,
    /// Cancelling it stops this reply alone.
    cx: Cx,
    choice: ToolChoice,
}

struct State {
    filter: Filter,
    /// All that the model has written.
    written: String,
    is_heard: bool,
    /// The names of the tools, if the model is a small one. It writes about a call in place of making it.
    tools: Vec<String>,
}

impl Stream {
    pub fn new(round: &Round<'_>, is_first: bool, choice: ToolChoice, cx: &Cx) -> Self {
        let made = || agent::calls(&round.task.so_far).filter(|(_, result)| !matches!(result, CallResult::NotMade(_)));
        let has_acted = made().any(|(call, result)| round.is_effect(call) && matches!(result, CallResult::Output(_)));
        let ran = made()
            .map(|(call, result)| Ran { tool: call.tool.clone(), succeeded: matches!(result, CallResult::Output(_)) });
        // "It has been completed" is true of any effect, whatever its tool is called.
        let ran = ran.chain(has_acted.then(|| Ran { tool: "run".into(), succeeded: true }));
        let read = Value::from(round.evidence.results.text.as_str());
        let has_read = round.task.quoted.is_some() || round.has_looked();
        let filter = Filter::new(Facts { ran: ran.collect() })
            .composing(Asking::new(&round.task.request).for_writing() && round.task.effects != Effects::Proposed)
            .having_read(has_read.then_some(&read));
        // What may go back to the model, or become a question, is shown only once it is whole.
        let is_heard = is_first && !round.needs_a_look() && !round.has_work_left();
        let tools = round.tools.offered.iter().filter(|_| round.is_small).map(|tool| tool.name.clone()).collect();
        let state = Arc::new(Mutex::new(State { filter, written: String::new(), is_heard, tools }));
        Self { state, choice, cx: Cx { cancel: cx.cancel.child_token(), ..cx.clone() } }
    }

    /// What had been written when the reply was stopped for describing a call.
    pub fn broken_off(&self) -> Reply {
        Reply { text: self.state.lock().written.clone(), ..Reply::default() }
    }

    pub fn context(&self) -> Cx {
        let (state, cx) = (Arc::clone(&self.state), self.cx.clone());
        self.cx.streaming(move |piece| state.lock().push(piece, &cx))
    }

    /// Takes whatever the model did not stream, and gives the text without its claims, and whether it had any.
    fn finish(&self, reply: &Reply) -> (String, bool) {
        let state = &mut *self.state.lock();
        state.push(reply.text.get(state.written.len()..).unwrap_or_default(), &self.cx);
        state.push(if reply.truncated { "…" } else { "" }, &self.cx);
        let last = state.filter.finish().to_owned();
        state.emit(&last, &self.cx);
        (state.filter.text().to_owned(), state.filter.corrected())
    }
}

impl State {
    fn push(&mut self, piece: &str, cx: &Cx) {
        self.written.push_str(piece);
        if self.describes_a_call() {
            self.is_heard = false;
            return cx.cancel.cancel();
        }
        // A line break's two characters may come in different pieces.
        let shown = self.filter.push(&show::prose(&piece.replace('\r', ""))).to_owned();
        self.emit(&shown, cx);
    }

    fn describes_a_call(&self) -> bool {
        let is_there = |mark: &str| self.written.contains(mark);
        !self.tools.is_empty() && (self.tools.iter().any(|tool| is_there(tool)) || is_there("<tools"))
    }

    fn emit(&mut self, text: &str, cx: &Cx) {
        if let Some(on_text) = cx.on_text.as_ref().filter(|_| self.is_heard && !text.is_empty()) {
            self.is_heard = !is_garbage(&self.written, 2);
            if self.is_heard {
                on_text(text);
            }
        }
    }
}

/// Whether `text` has raw tags, or says one thing `repeats` times. Code may do either.
fn is_garbage(text: &str, repeats: usize) -> bool {
    let prose: String = text.split('`').step_by(2).collect();
    let mut counts = HashMap::<&str, usize>::new();
    let sentences = prose.split_inclusive(['.', '!', '?', '\n', '。']).map(str::trim);
    let mut circles = sentences
        .filter(|it| it.len() >= SHORTEST_SENTENCE && it.contains(char::is_alphabetic))
        .map(|sentence| *counts.entry(sentence).and_modify(|count| *count += 1).or_insert(1));
    let words: Vec<_> = prose.split_whitespace().collect();
    let stutters = |period: usize| words.last_chunk::<48>().is_some_and(|tail| tail[period..] == tail[..48 - period]);
    TAGS.iter().any(|tag| prose.contains(tag)) || circles.any(|count| count >= repeats) || (1..=12).any(stutters)
}

impl Round<'_> {
    pub(super) fn has_called(&self) -> bool {
        agent::calls(&self.task.so_far).next().is_some()
    }

    fn has_looked(&self) -> bool {
        let mut made = agent::calls(&self.task.earlier).chain(agent::calls(&self.task.so_far));
        made.any(|(_, result)| matches!(result, CallResult::Output(_)))
    }

    fn is_effect(&self, call: &Call) -> bool {
        self.agent.catalog.get(&call.tool).is_some_and(|tool| tool.has_effects())
    }

    /// Whether work was asked for, and no effect has come of it yet.
    pub(super) fn has_work_left(&self) -> bool {
        matches!(self.task.effects, Effects::Gated | Effects::Proposed)
            && !agent::calls(&self.task.so_far)
                .any(|(call, result)| self.is_effect(call) && matches!(result, CallResult::Output(_)))
    }

    /// Whether the request asks about the person's own things, of which the conversation has said nothing yet.
    pub(super) fn needs_a_look(&self) -> bool {
        let (task, asking) = (self.task, Asking::new(&self.task.request));
        if task.quoted.is_some() || task.waiting.is_some() || self.has_called() {
            return false;
        }
        let asked = stems(&task.request);
        let names_a_file = !named_files(&task.request, &self.files).is_empty();
        let is_own = asking.about_their_own()
            || names_a_file && (asking.is_a_question() || self.is_small && !asking.in_general());
        let told = task.earlier.iter().flat_map(|entry| match entry {
            Entry::Said(text) => stems(text),
            _ => Vec::new(),
        });
        let mut known = told.chain(task.facts.keys().flat_map(|name| stems(name)));
        is_own && !known.any(|stem| asked.contains(&stem))
    }

    pub(super) async fn judge_words(
        &self,
        reply: &Reply,
        stream: &Stream,
        was_told: bool,
        cx: &Cx,
    ) -> Result<Move, Box<Rejection>> {
        let reject = |said: &str, error: &str, choice: ToolChoice, otherwise| {
            let messages = vec![Message::assistant(said), Message::user(error)];
            Err(Box::new(Rejection { messages, options: choice.into(), otherwise }))
        };
        let describes_a_call = stream.state.lock().describes_a_call();
        if describes_a_call {
            let mut so_far = stream.state.lock().filter.text().trim_end().to_owned();
            if so_far.ends_with([':', '>']) {
                so_far.truncate(so_far.rfind(". ").map_or(0, |end| end + 1));
            }
            let answer = Answer { value: so_far.as_str().into(), ..Answer::default() };
            let has_acted = self.task.effects != Effects::Never && !self.has_work_left() && self.has_called();
            let otherwise =
                if self.has_called() && !so_far.is_empty() { Ok(Move::Answer(answer)) } else { Err(self.no_reply()) };
            // After the work, it is the call that was made which it describes.
            return match otherwise {
                Ok(answer) if has_acted || stream.choice == ToolChoice::Never => Ok(answer),
                otherwise if stream.choice == ToolChoice::Never => {
                    reject("…", "Answer in plain words, and name no tool.", ToolChoice::Never, otherwise)
                }
                otherwise => {
                    Err(Box::new(Rejection { messages: Vec::new(), options: ToolChoice::Required.into(), otherwise }))
                }
            };
        }
        if reply.text.trim().is_empty() || is_garbage(&reply.text, MOST_REPEATS) {
            return reject(
                "…",
                "That was no reply. Call a tool, or answer in a few plain sentences.",
                ToolChoice::Preferred,
                Err(self.no_reply()),
            );
        }
        let (text, corrected) = stream.finish(reply);
        if let Some(schema) = &self.task.schema {
            return match self.value(&reply.text, schema, cx).await {
                Ok(value) => Ok(Move::Answer(Answer { value, ..Answer::default() })),
                Err(error) => reject(&reply.text, &error, ToolChoice::Never, Err(error.clone())),
            };
        }
        if self.is_a_question(&text) {
            return Ok(Move::Ask(text));
        }
        if let Some(question) = self.question_for_want_of_a_call() {
            return Ok(Move::Ask(question));
        }
        let unverified = self.needs_a_look() || self.is_small && self.is_unconfirmed(&text);
        let answer = Move::Answer(Answer { value: text.into(), corrected, unverified, notes: Vec::new() });
        let insist = if self.is_small { ToolChoice::Required } else { ToolChoice::Auto };
        match () {
            () if was_told || self.task.calls_left() == 0 => Ok(answer),
            () if corrected && self.has_work_left() && self.is_small && !self.has_called() => {
                Err(Box::new(Rejection { messages: Vec::new(), options: insist.into(), otherwise: Ok(answer) }))
            }
            () if corrected && self.has_work_left() && !self.is_small => {
                reject(&reply.text, "Saying so does not do it. Call the tool now.", insist, Ok(answer))
            }
            () if self.needs_a_look() => reject(
                &reply.text,
                "You cannot know that. Look it up with a tool, or say that you do not know.",
                insist,
                Ok(answer),
            ),
            () => Ok(answer),
        }
    }

    fn no_reply(&self) -> String {
        format!("{} gave no usable reply: try again", self.agent.models.describe(self.role))
    }

    /// The answer as a value that fits `schema`: as it stands, or else as the model restates it.
    async fn value(&self, text: &str, schema: &Value, cx: &Cx) -> Result<Value, String> {
        let compiled = Schema::compile(schema)?;
        match sayso_workflow::bounds::read(fence::unwrap_first(text)).ok().filter(|value| compiled.check(value).is_ok())
        {
            Some(value) => Ok(value),
            None => {
                let input =
                    json!({ "prompt": "Restate the material, adding nothing.", "over": text, "schema": schema });
                steps::prompt(self.agent.models, &input, cx).await
            }
        }
    }

    /// Whether the model asks for something that it needs, rather than answers.
    fn is_a_question(&self, text: &str) -> bool {
        let asks = |part: &str| part.trim_end().ends_with(['?', '？', '؟']);
        let mut sentences = text.split_inclusive(['?', '？', '؟', '!', '\n']).flat_map(|it| it.split_inclusive(". "));
        let opens_with_one = sentences.next().is_some_and(asks);
        self.task.may_ask()
            && text.len() <= LONGEST_QUESTION
            && match self.task.effects {
                Effects::Gated | Effects::Proposed => {
                    self.has_work_left() && (opens_with_one || asks(text) && !self.has_called())
                }
                Effects::LookupsProposed | Effects::Never => false,
            }
    }

    /// Whether `answer` states something that nothing in the conversation confirms.
    fn is_unconfirmed(&self, answer: &str) -> bool {
        let (words, results) = (&self.evidence.words, &self.evidence.results);
        let has_sources = self.has_looked() || self.task.quoted.is_some() || self.task.waiting.is_some();
        if !has_sources {
            return !answer.is_empty() && !Asking::new(&self.task.request).for_talk() && !self.has_work_left();
        }
        let known: Vec<f64> = [words, results].iter().flat_map(|it| sayso_text::numbers(&it.text)).collect();
        // It may round, and it may count a few things.
        let is_known = |said: &f64| {
            let leeway = if said.fract() == 0.0 { 1.0 } else { 0.1 };
            (said.fract() == 0.0 && said.abs() <= 10.0) || known.iter().any(|known| (known - said).abs() < leeway)
        };
        let tokens = tokenise(answer);
        let inside = tokens.windows(2).filter(|pair| pair[0].kind == Kind::Word).map(|pair| &pair[1]);
        let mut names =
            inside.filter(|it| it.kind == Kind::Word && it.text.len() > 2 && it.text.starts_with(char::is_uppercase));
        let is_given =
            |name: &str| stems(name).iter().all(|stem| words.stems().contains(stem) || results.stems().contains(stem));
        let is_calendar =
            |word: &str| sayso_text::calendar::month(word).or(sayso_text::calendar::weekday(word)).is_some();
        !numerals(answer).iter().all(|it| it.readings.iter().any(is_known))
            || names.any(|name| !is_given(&name.text) && !is_calendar(&name.word))
    }
}
