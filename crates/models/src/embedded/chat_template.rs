//! Runs a model's own chat template, with a placeholder for each message, so that no one's text can become markup.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value, context};

/// On both sides of a message's number.
const MARK: char = '\u{e000}';
/// A template is a program from a stranger.
const MOST_STEPS: u64 = 2_000_000;

pub(super) struct ChatTemplate {
    environment: Environment<'static>,
    /// What each prompt must begin with, whether or not the template writes it.
    begin: String,
}

pub(super) enum Segment {
    Markup(String),
    /// The text of the message with this index.
    Message(usize),
}

impl ChatTemplate {
    pub fn new(source: &str, begin: &str, end: &str, needs_begin: bool) -> Result<Self, String> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(fault)?);
        environment.set_fuel(Some(MOST_STEPS));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_global("bos_token", begin);
        environment.add_global("eos_token", end);
        environment.add_global("enable_thinking", false);
        environment.add_global("add_generation_prompt", true);
        environment
            .add_function("raise_exception", |it: String| Err::<(), _>(Error::new(ErrorKind::InvalidOperation, it)));
        environment.add_function("strftime_now", |format: &str| {
            let today = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date();
            jiff::fmt::strtime::format(format, today).unwrap_or_default()
        });
        // These tags mark text for training, and are no part of Jinja.
        let source = source.replace(" endgeneration ", " endif ").replace("% generation ", "% if true ");
        environment.add_template_owned("chat", source.replace("%- generation ", "%- if true ")).map_err(fault)?;
        Ok(Self { environment, begin: if needs_begin { begin.into() } else { String::new() } })
    }

    /// The prompt for messages from `speakers`, up to where the model's reply begins.
    pub fn render(&self, speakers: &[&str]) -> Result<Vec<Segment>, String> {
        let as_users: Vec<_> = speakers.iter().map(|it| if *it == "system" { "user" } else { it }).collect();
        // Some templates refuse a system message, and some drop it.
        self.render_as(speakers).or_else(|_| self.render_as(&as_users))
    }

    fn render_as(&self, speakers: &[&str]) -> Result<Vec<Segment>, String> {
        let numbered: Vec<_> = speakers.iter().enumerate().collect();
        // Many insist that roles take turns.
        let messages = numbered.chunk_by(|a, b| a.1 == b.1).map(|run| {
            let texts: Vec<_> = run.iter().map(|(index, _)| format!("{MARK}{index}{MARK}")).collect();
            Value::from_pairs([("role", (*run[0].1).to_owned()), ("content", texts.join("\n\n"))])
        });
        let messages: Value = messages.collect();
        let text = self.environment.get_template("chat").and_then(|it| it.render(context!(messages))).map_err(fault)?;
        let text = if text.starts_with(&self.begin) { text } else { self.begin.clone() + &text };
        let segments = text.split(MARK).enumerate().map(|(at, part)| match part.parse() {
            Ok(index) if at % 2 == 1 && index < speakers.len() => Segment::Message(index),
            _ => Segment::Markup(part.into()),
        });
        let segments: Vec<_> = segments.collect();
        match segments.iter().filter(|it| matches!(it, Segment::Message(_))).count() < speakers.len() {
            true => Err("its chat template leaves out a message".into()),
            false => Ok(segments),
        }
    }
}

fn fault(error: Error) -> String {
    format!("its chat template does not work: {error}")
}
