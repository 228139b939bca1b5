//! An event as messages. They carry no markup, so every character is shown as it is and none needs escaping.

use std::collections::BTreeMap;
use std::fmt::Display;

use jiff::Timestamp;
use sayso_core::event::{Body, Event, Source};
use sayso_core::gate::WITHHELD;
use sayso_core::principal::{Principal, Surface};
use sayso_core::prompt::{Approval, Prompt, Question, QuestionKind};
use sayso_core::{card, secrets, show};
use sayso_engine::{Engine, Error, PromptQuery};
use serde_json::Value;
use url::{Host, Url};

/// In UTF-16 units. Telegram takes 4,096, and the rest is room to add who decided what.
const LONGEST_PART: usize = 3780;
const MOST_BUTTONS: usize = 10;
const KEPT_OUT: &str = "A rule, or what looks like a secret, keeps its details out of Telegram";
/// What stands before and after the arguments in the question about an uncertain call.
const CALLED_WITH: &str = "` was called with ";
const NO_RESULT: &str = ", and no result came back";

pub struct Rendered {
    pub parts: Vec<String>,
    /// They go under the last part, so nobody is offered a call that they have not been sent whole.
    pub labels: Vec<String>,
}

pub async fn event(engine: &Engine, event: &Event) -> Result<Rendered, Error> {
    let (text, labels) = match &event.body {
        Body::Approval(approval) if engine.is_link_only(approval).await? => (link(engine, approval), Vec::new()),
        Body::Approval(approval) => {
            let mut masked = approval.clone();
            secrets::mask_value(&mut masked.args);
            masked.changed = shown_changes(engine, approval).await?;
            let policy = engine.policy().await?;
            let gate = policy.gate(&approval.requester, Timestamp::now());
            if approval.calls().into_iter().all(|(tool, args)| gate.is_approvable_on(Surface::Telegram, tool, args)) {
                (card::of_approval(&masked, engine.zone()).text, event.choices.clone())
            } else {
                let (held, place) = (card::held(&masked, engine.zone()), place(engine, "approvals", &approval.id));
                (format!("{held}\nHere you can only reply “deny”. To approve it, {place}"), Vec::new())
            }
        }
        Body::Question(question) if question.kind == QuestionKind::Uncertain => {
            let mut shown = question.clone();
            if let Some(opening) = private_doubt(engine, question).await? {
                let rest = question.question.rsplit_once(NO_RESULT).map_or("", |(_, rest)| rest);
                shown.question = format!("{opening}{WITHHELD}{NO_RESULT}{rest}");
            }
            (card::of_question(&shown).text, event.choices.clone())
        }
        body => {
            let private = private_calls(engine, &event.text).await?;
            let labels = event.choices.iter().map(|label| without_arguments(label, &private));
            let text = without_arguments(&without_private_calls(engine, event).await?, &private);
            let is_an_answer = matches!(body, Body::Message { source: Source::Model });
            (if is_an_answer { text } else { without_named_secrets(&text) }, labels.collect())
        }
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
    if engine.is_link_only(&last).await? {
        return Ok(None);
    }
    secrets::mask_value(&mut last.args);
    Ok(Some(changed.keys().map(|name| (name.clone(), last.args[name].clone())).collect()))
}

/// A run's summary has results and errors, which may quote a call, and the arguments of the calls that it did not make,
/// as all of a dry run's effects are.
async fn without_private_calls(engine: &Engine, event: &Event) -> Result<String, Error> {
    let Body::Run { id, status } = &event.body else { return Ok(event.text.clone()) };
    let run = match engine.run(&Principal::local_owner(), id).await {
        Err(Error::NotFound(_)) => return Ok(event.text.lines().next().unwrap_or_default().into()),
        run => run?,
    };
    let (policy, indent) = (engine.policy().await?, "      ");
    let gate = policy.gate(&run.requester, Timestamp::now());
    if status.is_final() && gate.has_link_only_call(&run) {
        let (name, place) = (show::line(&run.workflow), place(engine, "runs", id));
        return Ok(format!("Run {id} ({name}): {status}. {KEPT_OUT}. To read them, {place}"));
    }
    let unmade =
        run.steps.iter().filter(|it| it.verdict.is_some()).filter_map(|it| it.tool.as_ref().zip(it.args.as_ref()));
    let private = unmade.filter(|(tool, args)| gate.is_link_only(tool, Some(args)));
    let mut lists: Vec<_> = private.map(|(_, args)| card::arguments(args, &Default::default(), indent)).collect();
    lists.retain(|list| !list.is_empty());
    // The longest first, since one list may begin with another.
    lists.sort_by_key(|list| std::cmp::Reverse(list.len()));
    Ok(lists.iter().fold(event.text.clone(), |text, list| text.replace(list, &format!("\n{indent}{WITHHELD}"))))
}

/// How chat begins to name each waiting call whose arguments must stay out of Telegram.
async fn private_calls(engine: &Engine, text: &str) -> Result<Vec<String>, Error> {
    let mut openings = Vec::new();
    if !text.contains("the call to ") && !text.contains(CALLED_WITH) {
        return Ok(openings);
    }
    for view in crate::prompts::all(engine, &Principal::local_owner(), PromptQuery::pending()).await? {
        match view.prompt {
            Prompt::Approval(approval) => {
                let is_private = holds_a_secret(&approval.args) || engine.is_link_only(&approval).await?;
                openings.extend(is_private.then(|| format!("the call to {} with ", approval.tool)));
            }
            Prompt::Question(question) => openings.extend(private_doubt(engine, &question).await?),
        }
    }
    Ok(openings)
}

/// The words before the arguments of an uncertain call, if those must stay out of Telegram.
async fn private_doubt(engine: &Engine, question: &Question) -> Result<Option<String>, Error> {
    let call = question.question.split_once(CALLED_WITH).filter(|_| question.kind == QuestionKind::Uncertain);
    let (Some((tool, rest)), Some(run)) = (call, &question.run) else { return Ok(None) };
    let args = rest.rsplit_once(NO_RESULT).and_then(|(args, _)| serde_json::from_str::<Value>(args).ok());
    let is_private = match (args, engine.run(&Principal::local_owner(), run).await) {
        (Some(args), Ok(run)) => {
            let policy = engine.policy().await?;
            let gate = policy.gate(&run.requester, Timestamp::now());
            holds_a_secret(&args) || gate.is_link_only(tool.trim_start_matches('`'), Some(&args))
        }
        // Arguments that were cut short cannot be judged.
        _ => true,
    };
    Ok(is_private.then(|| format!("{tool}{CALLED_WITH}")))
}

fn holds_a_secret(args: &Value) -> bool {
    let mut masked = args.clone();
    secrets::mask_value(&mut masked);
    masked != *args
}

/// Plans and dry runs list arguments as indented `name: value` lines, with a longer value quoted underneath.
fn without_named_secrets(text: &str) -> String {
    let mut is_secret = false;
    let line = |line: &str| {
        if line.trim_start().starts_with('│') {
            return (!is_secret).then(|| line.to_owned());
        }
        let Some((head, value)) = line.split_once(':').filter(|(head, _)| head.starts_with("  ")) else {
            is_secret = false;
            return Some(line.to_owned());
        };
        let name = head.split(" (from ").next().unwrap_or_default().trim();
        is_secret = !name.contains(' ') && secrets::is_secret_name(name);
        let nests_one = value.trim_start().starts_with(['{', '[']) && value.split('"').any(secrets::is_secret_name);
        Some(match serde_json::from_str::<Value>(value) {
            Ok(mut nested) if nests_one && !is_secret => {
                secrets::mask_value(&mut nested);
                format!("{head}: {}", show::line(&nested.to_string()))
            }
            _ if is_secret || nests_one => format!("{head}: {}", secrets::MASK),
            _ => line.to_owned(),
        })
    };
    text.split('\n').filter_map(line).collect::<Vec<_>>().join("\n")
}

fn without_arguments(text: &str, openings: &[String]) -> String {
    let line = |line: &str| {
        let cut = openings.iter().filter_map(|it| Some(line.find(it)? + it.len())).min();
        cut.and_then(|end| line.get(..end)).map_or_else(|| line.into(), |start| format!("{start}{WITHHELD}"))
    };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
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
