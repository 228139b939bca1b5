//! Rewrites a request into the words that a tool's description would use.

use sayso_text::{Kind, among, head, replace_quotations, synonyms, tokenise};

/// A request says what it wants near its start, and the embedder's time grows with its length.
const MOST_CHARS: usize = 600;
/// A longer quotation is something to send or save, and says nothing about the tool.
const MOST_QUOTED_WORDS: usize = 3;
/// Names that look like files, and are not.
const PRODUCTS: &str = "node.js vue.js next.js nuxt.js react.js express.js three.js d3.js chart.js asp.net";
const SYNONYM_WEIGHT: f32 = 0.65;
const PAYLOAD_WEIGHT: f32 = 0.1;

pub(super) struct Query {
    /// What is embedded.
    pub text: String,
    /// For each word, the stems that can stand for it, each with a weight.
    pub words: Vec<Vec<(String, f32)>>,
}

impl Query {
    pub fn new(request: &str) -> Self {
        let request = head(request.trim(), MOST_CHARS);
        let unquoted =
            replace_quotations(request, |it| (it.text.split_whitespace().count() > MOST_QUOTED_WORDS).then_some(""));
        let kept = if sayso_text::stems(&unquoted).is_empty() { request } else { &unquoted };
        let by_kind = kept.split_whitespace().map(|word| noun(word).unwrap_or(word));
        let text = by_kind.collect::<Vec<_>>().join(" ");

        let mut query = Self { text, words: Vec::new() };
        query.add(&query.text.clone(), 1.0);
        query.add(request, PAYLOAD_WEIGHT);
        query
    }

    fn add(&mut self, text: &str, weight: f32) {
        for stem in sayso_text::stems(text) {
            if !self.words.iter().any(|forms| forms.first().is_some_and(|(first, _)| *first == stem)) {
                let related = synonyms::related(&stem).iter().map(|other| (other.clone(), weight * SYNONYM_WEIGHT));
                self.words.push([(stem, weight)].into_iter().chain(related).collect());
            }
        }
    }
}

/// What a tool's description would call the value in `word`, if it has one.
fn noun(word: &str) -> Option<&'static str> {
    let value = tokenise(word.trim_matches(['"', '\'', '`', '“', '”', '‘', '’']))
        .into_iter()
        .find(|it| it.kind != Kind::Mark)?;
    match () {
        () if among(&value.text.to_lowercase(), PRODUCTS) => None,
        () if value.holds(Kind::Url) => Some("url"),
        () if value.holds(Kind::Email) => Some("email address"),
        () if value.holds(Kind::Channel) => Some("slack channel"),
        () if value.is_file() || value.holds(Kind::Glob) && value.text.contains('.') => Some("file"),
        () => (value.holds(Kind::Path) && (value.text.starts_with(['/', '.', '~']) || value.text.ends_with('/')))
            .then_some("directory"),
    }
}

/// The stems that `request` says, outright or in other words.
pub(crate) fn said(request: &str) -> Vec<String> {
    Query::new(request)
        .words
        .into_iter()
        .flatten()
        .filter(|(_, weight)| *weight > PAYLOAD_WEIGHT)
        .map(|it| it.0)
        .collect()
}
