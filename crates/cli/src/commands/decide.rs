//! Listing and answering what waits for a person.
//!
//! A decision names its approval, never a run, so that a command given twice cannot pass the next gate.

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use jiff::tz::TimeZone;
use sayso_engine::{Page, PromptView};
use sayso_machine::prompt::{Approval, Prompt, PromptStatus};
use sayso_machine::status::RunView;
use sayso_machine::{card, list};
use sayso_text::show;
use serde_json::{Value, json};

use super::{Context, runs};
use crate::args::Decision;
use crate::client::{escaped, status_of};
use crate::output::Printout;
use crate::{input, output, render};

pub async fn list(cx: &Context, status: Option<&str>) -> Result<Printout> {
    let query = format!("?status={}", escaped(status.unwrap_or("pending")));
    let approvals: Page<PromptView> = cx.client.list(&format!("/v1/approvals{query}"), usize::MAX).await?;
    let questions: Page<PromptView> = cx.client.list(&format!("/v1/questions{query}"), usize::MAX).await?;
    Printout::of(cx.json, &json!({ "items": approvals.items, "next": null, "questions": questions.items }), |_| {
        let zone = cx.client.home.zone();
        let cards: Vec<_> = approvals.items.iter().chain(&questions.items).map(|it| described(it, &zone)).collect();
        match (cards.is_empty(), status) {
            (true, None) => "Nothing waits for you.".into(),
            (true, Some(_)) => "There are none.".into(),
            (false, _) => cards.join("\n\n"),
        }
    })
}

pub async fn show(cx: &Context, id: &str) -> Result<Printout> {
    Printout::of(cx.json, &fetch(cx, "approvals", id).await?, |it| {
        let card = described(it, &cx.client.home.zone());
        match &it.prompt {
            Prompt::Approval(long) if it.status == PromptStatus::Pending && long.covers.len() > list::MOST_SHOWN => {
                format!("Every call:{}\n\n{card}", list::calls(long, |_| true))
            }
            _ => card,
        }
    })
}

fn described(view: &PromptView, zone: &TimeZone) -> String {
    let by = view.decided_by.as_ref().map(|name| format!(" by {}", show::line(name))).unwrap_or_default();
    let closed = format!("{} was {}{by}", view.prompt.id(), view.status.as_str());
    match (&view.prompt, view.status) {
        (Prompt::Approval(approval), PromptStatus::Pending) => render::approval_card(approval, zone),
        (Prompt::Question(question), PromptStatus::Pending) => render::question_card(question),
        (Prompt::Approval(it), PromptStatus::Approved) if it.is_list() => {
            format!("{closed}: {}", share(it, &view.left_out))
        }
        (Prompt::Approval(it), _) if it.is_list() => format!("{closed}: a list of {} calls", it.covers.len()),
        (Prompt::Approval(approval), _) => format!("{closed}: {}", call(approval, None)),
        (Prompt::Question(question), _) => format!("{closed}: {}", show::line(&question.question)),
    }
}

/// How much of a list was approved, with the calls that were not.
fn share(approval: &Approval, left_out: &[String]) -> String {
    let steps: HashSet<_> = left_out.iter().map(String::as_str).collect();
    list::share(&approval.steps(), left_out) + &list::calls(approval, |step| steps.contains(step))
}

fn call(approval: &Approval, edited: Option<&Value>) -> String {
    let arguments = match edited {
        Some(args) => card::arguments(args, &Default::default(), "  "),
        None => card::arguments(&approval.args, &approval.sources, "  "),
    };
    show::line(&approval.tool) + &arguments
}

async fn fetch(cx: &Context, kind: &str, id: &str) -> Result<PromptView> {
    cx.client.get(&format!("/v1/{kind}/{}", escaped(id))).await.map_err(|error| match status_of(&error) {
        Some(404) => anyhow!("{error}; `sayso approvals` lists what waits"),
        _ => error,
    })
}

async fn decide(cx: &Context, it: Decision, verb: &str, args: Option<&Value>) -> Result<(Approval, RunView)> {
    let Prompt::Approval(approval) = fetch(cx, "approvals", &it.id).await?.prompt else {
        bail!("`{}` is not an approval", it.id);
    };
    let digest = it.digest.as_ref().unwrap_or(&approval.digest);
    let body = json!({ "decision": verb, "digest": digest, "args": args, "note": it.note });
    let run = cx.client.post(&format!("/v1/approvals/{}", escaped(&it.id)), &body).await?;
    Ok((approval, run))
}

pub async fn approve(cx: &Context, decision: Decision, args: Option<String>, session: bool) -> Result<Printout> {
    let args = args.map(|given| input::object("--args", &given)).transpose()?.map(Value::Object);
    let (approval, run) =
        decide(cx, decision, if session { "approve_for_session" } else { "approve" }, args.as_ref()).await?;
    let what = if approval.is_list() {
        let kept = args.as_ref().unwrap_or(&approval.args)["calls"].as_array().into_iter().flatten();
        share(&approval, &list::left_out(&approval.steps(), &kept.map(|call| call["step"].clone()).collect()))
    } else {
        format!("this call to {}", call(&approval, args.as_ref()))
    };
    acknowledge(cx, &format!("Approved {what}"));
    runs::follow(cx, run).await
}

pub async fn deny(cx: &Context, decision: Decision) -> Result<Printout> {
    let (approval, run) = decide(cx, decision, "deny", None).await?;
    let tried = run.steps.iter().any(|step| step.id == approval.step && step.attempts > 0);
    let again = if tried { " again, though its earlier attempt may have happened" } else { "" };
    let text = match approval.covers.len() {
        0 => format!("Denied. This call to {} was not made{again}.", show::line(&approval.tool)),
        count => format!("Denied. None of these {count} calls was made."),
    };
    acknowledge(cx, &text);
    runs::follow(cx, run).await
}

/// The decision is already made, so its run is followed even if this cannot be shown.
fn acknowledge(cx: &Context, text: &str) {
    if cx.json { output::remark(text) } else { drop(output::line(&format!("{text}\n"))) }
}

/// `None` declines. A number picks the option that the card shows beside it.
pub async fn answer(cx: &Context, id: &str, answer: Option<String>) -> Result<Printout> {
    let Prompt::Question(question) = fetch(cx, "questions", id).await?.prompt else {
        bail!("`{id}` is not a question")
    };
    let key =
        answer.as_ref().and_then(|it| it.trim().parse().ok()).filter(|it| (1..=question.options.len()).contains(it));
    let body = match (key, answer) {
        (Some(key), _) => json!({ "option": key }),
        (None, Some(text)) => json!({ "answer": text }),
        (None, None) => json!({ "decline": true }),
    };
    runs::follow(cx, cx.client.post(&format!("/v1/questions/{}", escaped(id)), &body).await?).await
}
