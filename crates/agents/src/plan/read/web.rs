//! Requests to a web address: `http.get` and `http.post`.

use sayso_core::template::{Template, quoted};
use serde_json::{Value, json};

use super::super::draft::{Content, Draft, Piece, Reading, as_text, not_guessed, splice};
use super::super::text::lexicon::{Act, FILE_NOUNS, SAYING};
use super::super::text::token::{Kind, Token};
use super::super::text::words::Words;
use super::material::{self, Literal};
use super::{require, write};

const TALK: &str = "http|get|post|request|page|site|website|url|link|api|endpoint|webhook|contents|content|html|json|body|\
    payload|data|whether|if|online|reachable|alive|responding|working|status|still";

pub fn request(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    let Some(at) = words.position(|token| token.holds(Kind::Url)) else {
        require(
            words.verb_is("fetch|download|visit")
                && words.take("page|webpage|site|website|url|link|file")
                && words.unread().is_empty(),
        )?;
        let answer = draft.insist("http.get", "url", "From which web address?")?;
        let url = Words::plain(answer)
            .take_first(|token| token.holds(Kind::Url))
            .ok_or_else(|| not_guessed("http.get", "url"))?;
        return get(draft, words, &url.url());
    };
    let is_target = words.governed_by(at, "to|at", "url|webhook|endpoint|api").is_some()
        || at == words.object && words.verb_is("post");
    let sends = is_target
        && (words.act == Some(Act::Send) && !words.has("get") || words.verb_is("push|upload") || words.has("post"));
    let fetches = words.may_look() || words.verb_is("download|save|ping|call|test|curl") || words.has("get request");
    require((sends || fetches) && words.position(|token| matches!(token.kind, Kind::Email | Kind::Channel)).is_none())?;
    let cue = words.governor(at, "url|webhook|endpoint|api").unwrap_or(at);
    let url = words.take_at(at).map(|token| token.url()).unwrap_or_default();
    words.mark(cue..at);
    if sends { post(draft, words, &url) } else { get(draft, words, &url) }
}

fn get(draft: &mut Draft<'_>, words: &mut Words, url: &str) -> Reading {
    let is_probe = words.has("up|down|online|reachable|alive|responding|working|status") || words.verb_is("ping|test");
    let target =
        words.position(Token::is_file).filter(|at| words.governed_by(*at, "to|into|as|in", FILE_NOUNS).is_some());
    let target = target.and_then(|at| words.take_at(at)).map(|token| token.text);
    words.take(TALK);
    words.take(FILE_NOUNS);
    if words.act.is_none() {
        words.take("hit|curl");
    }
    let step = draft.call("fetch", "http.get", json!({ "url": Template::quote(url) }))?;
    let body = format!("steps.{step}.body");
    let content = Content::Output {
        step: step.clone(),
        expr: format!("type({body}) == string ? {body} : json({body})"),
        is_text: true,
    };
    let piece = if is_probe {
        Piece::output(format!("Status of {url}"), &step, ".status", false)
    } else {
        Piece { label: url.to_owned(), content }
    };
    draft.produce(piece.clone());
    target.map_or(Ok(()), |path| write::save_to(draft, &path, vec![piece]))
}

fn post(draft: &mut Draft<'_>, words: &mut Words, url: &str) -> Reading {
    let given = words
        .take_first(|token| token.kind == Kind::Json || token.is_quoted())
        .map(|token| token.text)
        .or_else(|| words.take_after(SAYING));
    let has_nothing = given.is_none() && draft.material.is_empty() && !words.has("it|that|this");
    words.take("a post request|an http post|post request|a request|with the body|with body|as json|a post");
    let pieces = match given {
        Some(text) => vec![Piece::said(text)],
        None => {
            let run = words
                .runs()
                .into_iter()
                .map(|run| words.trim(run, |token| token.is("with|to|,")))
                .find(|run| !run.is_empty());
            match run.map(|run| words.take_value(run)) {
                None if has_nothing => Vec::new(),
                phrase => material::or_ask(
                    draft,
                    &phrase.unwrap_or_default(),
                    Literal::Allowed,
                    ("http.post", "body"),
                    "What should be sent?",
                )?,
            }
        }
    };
    words.take(TALK);
    let mut args = json!({ "url": Template::quote(url) });
    match pieces.as_slice() {
        [] => {}
        [Piece { content: Content::Output { expr, .. }, .. }] => args["body"] = splice(expr).into(),
        [Piece { content: Content::Said(text), .. }] if text.starts_with(['{', '[']) => {
            args["body"] = quoted(&sayso_core::bounds::read(text).unwrap_or_else(|_| Value::from(text.as_str())));
        }
        _ => args["body"] = as_text(&pieces).into(),
    }
    let step = draft.call("post", "http.post", args)?;
    draft.spend(pieces, &step, "body");
    draft.produce(Piece::output("Response", &step, "", false));
    Ok(())
}
