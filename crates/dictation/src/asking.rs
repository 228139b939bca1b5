//! Puts one small question to a model, after some examples.

use sayso_models::{Cx, Message, ModelRole, Models, Request, Shape};

const MOST_TOKENS: usize = 80;

#[derive(Clone, Copy)]
pub struct Asker<'a> {
    pub models: &'a Models,
    pub role: ModelRole,
    pub cx: &'a Cx,
}

impl Asker<'_> {
    /// The reply, and how likely the model thought it.
    pub async fn ask(
        self,
        system: &str,
        examples: Vec<(String, &str)>,
        text: String,
        shape: Shape,
    ) -> Option<(String, f32)> {
        let mut request = Request::new(system, &text).shape(shape).max_tokens(MOST_TOKENS);
        let turns = examples.into_iter().flat_map(|(said, reply)| [Message::user(said), Message::assistant(reply)]);
        request.messages.splice(0..0, turns);
        let reply = self.models.generate(self.role, request, &self.cx.quiet()).await;
        let reply = reply.inspect_err(|error| tracing::warn!("a model failed on a dictation: {error}")).ok()?;
        let sureness = reply.confidence.map_or(1.0, |it| it.text);
        tracing::debug!("to {text:?} the model replied {:?} ({sureness})", reply.text);
        Some((reply.text, sureness))
    }

    pub async fn choose(
        self,
        system: &str,
        examples: Vec<(String, &str)>,
        text: String,
        among: &[&str],
    ) -> Option<(String, f32)> {
        self.ask(system, examples, text, Shape::Choice(among.iter().map(ToString::to_string).collect())).await
    }

    pub async fn odds_of_yes(self, system: &str, examples: Vec<(String, &str)>, text: String) -> Option<f32> {
        let (verdict, odds) = self.choose(system, examples, text, &["Yes", "No"]).await?;
        Some(if verdict == "Yes" { odds } else { 1.0 - odds })
    }
}
