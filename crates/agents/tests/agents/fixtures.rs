//! Catalogs and scripted models that the tests of search and answers share.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use sayso_agents::search::catalog_from_mcp;
use sayso_core::tool::{Catalog, Impact, Tool};
use sayso_models::{
    Cx, Fate, HolePart, LanguageModel, Mark, ModelError, ModelKind, ModelRole, Models, Reply, Request, Spoken, Tag,
    Tagger, Tags, ToolCall,
};
use serde_json::{Value, json};

/// The built-in tools, with or without the web look-ups, and `others`.
pub fn catalog(web: bool, others: impl IntoIterator<Item = Tool>) -> Arc<Catalog> {
    let listing: Value = serde_json::from_str(include_str!("../../../tools/src/builtin/catalog.json")).unwrap();
    let listed = catalog_from_mcp(&listing).unwrap();
    let built_in = listed.tools().filter(|tool| web || !tool.name.starts_with("web.")).map(|tool| {
        let reads = tool.annotations.as_ref().unwrap()["readOnlyHint"] == true;
        let impact = if reads { Impact::Lookup } else { Impact::Effect };
        Tool::new(&tool.name, &tool.description, tool.input_schema.clone(), impact)
    });
    Arc::new(Catalog::new(built_in.chain(others).map(Arc::new)))
}

/// A trusted look-up whose arguments are required strings.
pub fn lookup(name: &str, description: &str, required: &[&str]) -> Tool {
    let properties: Value = required.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    Tool::new(
        name,
        description,
        json!({"type": "object", "properties": properties, "required": required}),
        Impact::Lookup,
    )
}

pub fn no_model() -> Arc<Models> {
    Models::scripted(ModelKind::None, |_, _| unreachable!())
}

pub type Sent = Arc<Mutex<Vec<Request>>>;

/// A model that gives `replies` in turn and then repeats the last, and the requests that it was sent.
pub fn replying(kind: ModelKind, replies: &[&str]) -> (Arc<Models>, Sent) {
    let replies: Vec<String> = replies.iter().map(ToString::to_string).collect();
    let sent = Sent::default();
    let log = sent.clone();
    let models = Models::scripted(kind, move |_, request| {
        let mut log = log.lock();
        log.push(request.clone());
        Ok(replies[log.len().min(replies.len()) - 1].clone())
    });
    (models, sent)
}

/// A model that does not stream, and runs out of tokens after this text.
pub struct CutOff(pub &'static str);

#[async_trait]
impl LanguageModel for CutOff {
    fn kind(&self) -> ModelKind {
        ModelKind::Hosted
    }

    fn describe(&self) -> String {
        "a wordy model".into()
    }

    async fn generate(&self, _: ModelRole, _: Request, _: &Cx) -> Result<Reply, ModelError> {
        Ok(Reply { text: self.0.into(), tokens: 1, truncated: true, ..Reply::default() })
    }
}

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
            Tag { fate, hole, mark, has_capital: marked.contains(char::is_uppercase), doubt: 0.0 }
        };
        Ok(Tags { words: self.0.iter().take(words.len()).map(tag).collect(), intents: Vec::new() })
    }
}
