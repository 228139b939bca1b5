//! An event as messages. They carry no markup, so every character is shown as it is and none needs escaping.

use std::collections::BTreeMap;
use std::fmt::Display;

use jiff::Timestamp;
use sayso_engine::{Engine, Error};
use sayso_machine::card;
use sayso_machine::event::{Body, Event};
use sayso_machine::id::RunId;
use sayso_machine::prompt::{Approval, Question, QuestionKind};
use sayso_machine::status::RunView;
use sayso_policy::gate::{KEPT_OUT, WITHHELD};
use sayso_policy::principal::{Principal, Surface};
use sayso_policy::secrets;
use sayso_text::show;
use serde_json::Value;
use url::{Host, Url};

/// In UTF-16 units. Telegram takes 4,096, and the rest is room to add who decided what.
const LONGEST_PART: usize = 3780;
const MOST_BUTTONS: usize = 10;

pub struct Rendered {
    pub parts: Vec<String>,
    /// They go under the last part, so nobody is offered a call that they have not been sent whole.
    pub labels: Vec<String>,
}

pub async fn event(engine: &Engine, event: &Event) -> Result<Rendered, Error> {
    let (text, labels) = match &event.body {
        Body::Approval(approval) if engine.rules.is_link_only(approval).await? => (link(engine, approval), Vec::new()),
        Body::Approval(approval) => {
            let mut masked = approval.clone();
            secrets::mask_value(&mut masked.args);
            masked.changed = shown_changes(engine, approval).await?;
            let policy = engine.rules.policy().await?;
            let gate = approval.gate(policy.gate(&approval.requester, Timestamp::now()));
            if approval.calls().into_iter().all(|(tool, args)| gate.is_approvable_on(Surface::Telegram, tool, args)) {
                (card::of_approval(&masked, engine.zone()).text, event.choices.clone())
            } else {
                let (held, place) = (card::held(&masked, engine.zone()), place(engine, "approvals", &approval.id));
                (format!("{held}\nHere you can only reply “deny”. To approve it, {place}"), Vec::new())
            }
        }
        Body::Question(question) if question.kind == QuestionKind::Uncertain => {
            (card::of_question(&public_doubt(engine, question).await?).text, event.choices.clone())
        }
        Body::Question(Question { private: true, run: Some(run), .. }) => {
            (format!("Run {run} has a question. {KEPT_OUT}. To answer it, {}", place(engine, "runs", run)), Vec::new())
        }
        Body::Run { id, status } if status.is_final() && is_private(engine, id).await? => (
            format!("Run {id}: {status}. {KEPT_OUT}. To read them, {}", place(engine, "runs", id)),
            event.choices.clone(),
        ),
        _ => (event.public_text.as_ref().unwrap_or(&event.text).clone(), event.choices.clone()),
    };
    let label = |label: &String| show::clip(&show::line(&secrets::mask(label)), 60);
    Ok(Rendered { parts: split(&secrets::mask(&text)), labels: labels.iter().take(MOST_BUTTONS).map(label).collect() })
}

/// What the last approved call had instead, masked. There is nothing if that call was one to keep out of Telegram.
async fn shown_changes(engine: &Engine, approval: &Approval) -> Result<Option<BTreeMap<String, Value>>, Error> {
    let (Some(changed), mut last) = (&approval.changed, approval.clone()) else { return Ok(None) };
    if let Some(args) = last.args.as_object_mut() {
        args.extend(changed.clone());
        args.retain(|name, _| !changed.get(name).is_some_and(Value::is_null));
    }
    if engine.rules.is_link_only(&last).await? {
        return Ok(None);
    }
    secrets::mask_value(&mut last.args);
    Ok(Some(changed.keys().map(|name| (name.clone(), last.args[name].clone())).collect()))
}

/// Whether a run has made a call whose results and errors stay out of Telegram. The rule may be newer than the call.
async fn is_private(engine: &Engine, id: &RunId) -> Result<bool, Error> {
    let Some(run) = run(engine, id).await? else { return Ok(true) };
    let policy = engine.rules.policy().await?;
    let gate = policy.gate(&run.requester, Timestamp::now()).within(&run.workspace);
    Ok(run.steps.iter().any(|step| step.verdict.is_none() && step.started_at.is_some() && step.is_private(&gate)))
}

/// The question about an uncertain call, which quotes its arguments, as Telegram may have it.
async fn public_doubt(engine: &Engine, question: &Question) -> Result<Question, Error> {
    let (Some(id), Some(path)) = (&question.run, &question.step) else { return Ok(question.clone()) };
    let (run, policy) = (run(engine, id).await?, engine.rules.policy().await?);
    let step = run.iter().find_map(|run| Some((run, run.steps.iter().find(|step| step.id == *path)?)));
    let is_public = step.is_some_and(|(run, step)| {
        let gate = policy.gate(&run.requester, Timestamp::now()).within(&run.workspace);
        !step.is_private(&gate) && step.args.as_ref().is_none_or(|args| secrets::masked(args) == *args)
    });
    let tool = step.and_then(|(_, step)| step.tool.as_deref()).unwrap_or("a tool");
    let place = place(engine, "runs", id);
    let public = format!(
        "`{tool}` was called with {WITHHELD}, and no result came back. It may have happened. Please check, and say which.\nTo see the call, {place}"
    );
    Ok(Question { question: if is_public { question.question.clone() } else { public }, ..question.clone() })
}

async fn run(engine: &Engine, id: &RunId) -> Result<Option<RunView>, Error> {
    match engine.runs.get(&Principal::local_owner(), id).await {
        Err(Error::NotFound(_)) => Ok(None),
        run => run.map(Some),
    }
}

fn link(engine: &Engine, approval: &Approval) -> String {
    let (tool, place) = (show::line(&approval.tool), place(engine, "approvals", &approval.id));
    format!("A call to {tool} waits. {KEPT_OUT}. To decide it, {place}")
}

/// Where to see one of the `approvals` or `runs` whole.
fn place(engine: &Engine, kind: &str, id: &impl Display) -> String {
    match engine.config().public_url.as_deref().filter(|url| opens_on_a_phone(url)) {
        Some(url) => format!("open {url}/{kind}/{id}"),
        None => format!("open the console, or run `sayso {kind} {id}`"),
    }
}

fn opens_on_a_phone(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name != "localhost" && !name.ends_with(".localhost"),
        Some(Host::Ipv4(ip)) => !ip.is_loopback() && !ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => !ip.is_loopback() && !ip.is_unspecified(),
        None => false,
    })
}

/// Parts that each fit a message, cut at a line break or a space where one is near.
pub fn split(mut text: &str) -> Vec<String> {
    let mut parts = Vec::new();
    while !text.is_empty() {
        let mut units = 0;
        let over = text.char_indices().find(|(_, c)| {
            units += c.len_utf16();
            units > LONGEST_PART
        });
        let end = over.map_or(text.len(), |(most, _)| {
            let near = |mark| text.split_at(most).0.rfind(mark).filter(|at| *at > most / 2).map(|at| at + 1);
            near('\n').or_else(|| near(' ')).unwrap_or(most)
        });
        let part;
        (part, text) = text.split_at(end);
        parts.extend((!part.trim().is_empty()).then(|| part.to_owned()));
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_cut_at_a_near_line_break_or_else_a_space_and_loses_nothing() {
        let letters = |count: usize| "a".repeat(count);
        for (text, lengths) in [
            (letters(LONGEST_PART), vec![LONGEST_PART]),
            (letters(LONGEST_PART + 1), vec![LONGEST_PART, 1]),
            (format!("{}\n{} {}", letters(2000), letters(1000), letters(1000)), vec![2001, 2001]),
            (format!("{}\n{} {}", letters(100), letters(3000), letters(1000)), vec![3102, 1000]),
            // Each is two UTF-16 units.
            ("🎉".repeat(LONGEST_PART / 2 + 1), vec![LONGEST_PART / 2, 1]),
        ] {
            let parts = split(&text);
            assert_eq!(parts.iter().map(|part| part.chars().count()).collect::<Vec<_>>(), lengths);
            assert_eq!(parts.concat(), text);
        }
        assert!(split(" \n").is_empty(), "Telegram refuses a blank message");
    }

    #[test]
    fn no_link_is_given_to_an_address_that_means_the_phone_itself() {
        for url in ["https://gate.example", "http://192.0.2.7:8080", "http://[2001:db8::1]", "http://localhost.example"]
        {
            assert!(opens_on_a_phone(url), "{url}");
        }
        for url in
            ["http://LOCALHOST:8080", "http://a.localhost", "http://127.0.0.2", "http://0.0.0.0", "http://[::1]", ""]
        {
            assert!(!opens_on_a_phone(url), "{url}");
        }
    }
}
