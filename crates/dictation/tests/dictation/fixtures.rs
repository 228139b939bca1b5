//! A scripted model and a scripted tagger.

use std::sync::Arc;

use sayso_models::{Fate, HolePart, Mark, ModelError, ModelKind, Models, Reply, Spoken, Tag, Tagger, Tags, ToolCall};
use serde_json::Value;

/// A small model that always makes these calls.
pub fn calling(calls: Value) -> Arc<Models> {
    let call =
        |(name, args): (&String, &Value)| ToolCall { name: name.clone(), args: args.clone(), ..ToolCall::default() };
    let calls: Vec<_> = calls.as_object().unwrap().iter().map(call).collect();
    Models::scripted_replies(ModelKind::Embedded, move |_, _| Ok(Reply { calls: calls.clone(), ..Reply::default() }))
}

struct Marked(Vec<String>);

/// Gives `models` a tagger that follows the marks in `text`, and returns the text without them. Before a word, `-` cuts
/// it, `~` replaces it, `+` moves it, `<` and `!` make it part of a public
/// or a private description, and `(` of a hedge. After it, `|` leads its mark in the clean text.
pub fn marked(models: &Models, text: &str) -> String {
    models.use_tagger(Arc::new(Marked(text.split(' ').map(String::from).collect())));
    let bare =
        text.split(' ').map(|it| it.trim_start_matches(['-', '~', '+', '<', '!', '(']).split('|').next().unwrap());
    bare.collect::<Vec<_>>().join(" ")
}

impl Tagger for Marked {
    fn tag(&self, words: &[Spoken]) -> Result<Tags, ModelError> {
        let tag = |marked: &String| {
            let (fate, hole) = match marked.chars().next().unwrap() {
                '-' => (Fate::Cut, HolePart::None),
                '~' => (Fate::Replaced, HolePart::None),
                '+' => (Fate::Moved, HolePart::None),
                '<' => (Fate::Kept, HolePart::Public),
                '!' => (Fate::Kept, HolePart::Private),
                '(' => (Fate::Kept, HolePart::Hedge),
                _ => (Fate::Kept, HolePart::None),
            };
            let mark = match marked.chars().last().unwrap() {
                ',' => Mark::Comma,
                '.' => Mark::Stop,
                '?' => Mark::Question,
                '¶' => Mark::Paragraph,
                _ => Mark::None,
            };
            Tag { fate, hole, mark, has_capital: marked.contains(char::is_uppercase), ..Tag::default() }
        };
        Ok(Tags { words: self.0.iter().take(words.len()).map(tag).collect(), intents: Vec::new() })
    }
}
