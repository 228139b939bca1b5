//! Approvals and questions.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sayso_engine::{Page, PromptKind, PromptQuery, PromptView};
use sayso_machine::id::PromptId;
use sayso_machine::prompt::{Answer, Decision, Prompt, PromptStatus};
use sayso_machine::status::RunView;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::runs::Wait;
use crate::Api;
use crate::extract::{self, Body, Caller, Path, Query};
use crate::problem::{Problem, Result};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    #[schemars(with = "Option<PromptStatus>")]
    status: Option<String>,
    cursor: Option<String>,
    limit: Option<usize>,
}

type Listed = Result<Json<Page<PromptView>>>;

pub async fn approvals(State(api): State<Api>, caller: Caller, Query(listing): Query<Listing>) -> Listed {
    list(&api, &caller, PromptKind::Approval, listing).await
}

pub async fn questions(State(api): State<Api>, caller: Caller, Query(listing): Query<Listing>) -> Listed {
    list(&api, &caller, PromptKind::Question, listing).await
}

async fn list(api: &Api, caller: &Caller, kind: PromptKind, Listing { status, cursor, limit }: Listing) -> Listed {
    let status = extract::status(status.as_deref(), &PromptStatus::ALL, PromptStatus::as_str)?;
    let query = PromptQuery { kind: Some(kind), status, cursor, limit, conversation: None };
    Ok(Json(api.engine.runs.prompts(&caller.principal, query).await?))
}

pub async fn approval(State(api): State<Api>, caller: Caller, Path(id): Path<PromptId>) -> Result<Json<PromptView>> {
    match api.engine.runs.prompt(&caller.principal, &id).await? {
        view @ PromptView { prompt: Prompt::Approval(_), .. } => Ok(Json(view)),
        _ => Err(Problem::new(StatusCode::NOT_FOUND, format!("`{id}` is a question, not an approval"))),
    }
}

pub async fn question(State(api): State<Api>, caller: Caller, Path(id): Path<PromptId>) -> Result<Json<PromptView>> {
    match api.engine.runs.prompt(&caller.principal, &id).await? {
        view @ PromptView { prompt: Prompt::Question(_), .. } => Ok(Json(view)),
        _ => Err(Problem::new(StatusCode::NOT_FOUND, format!("`{id}` is an approval, not a question"))),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decide {
    decision: Verb,
    digest: String,
    args: Option<Value>,
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Approve,
    /// Also grants a coding agent's session the calls that the approval lists under `like`.
    #[serde(rename = "approve_for_session")]
    ApproveForSession,
    Deny,
    Revise,
}

pub async fn decide(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<PromptId>,
    Query(wait): Query<Wait>,
    Body(Decide { decision, digest, args, note }): Body<Decide>,
) -> Result<Json<RunView>> {
    let decision = match decision {
        Verb::Approve => Decision::Approve { args },
        Verb::ApproveForSession if args.is_some() => return Err(Problem::invalid("an edited call is approved alone")),
        Verb::ApproveForSession => {
            let run = api.engine.grants.approve_for_the_session(&caller.principal, &id, &digest).await?;
            return wait.reply(&api, run).await;
        }
        Verb::Deny => Decision::Deny,
        Verb::Revise => Decision::Revise { args: args.ok_or_else(|| Problem::invalid("`revise` needs `args`"))? },
    };
    wait.reply(&api, api.engine.runs.decide(&caller.principal, &id, &digest, decision, note).await?).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    answer: Option<String>,
    /// Counts from 1, as the card does.
    option: Option<std::num::NonZeroUsize>,
    #[serde(default)]
    decline: bool,
}

pub async fn answer(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<PromptId>,
    Query(wait): Query<Wait>,
    Body(reply): Body<Reply>,
) -> Result<Json<RunView>> {
    let answer = match (reply.answer, reply.option, reply.decline) {
        (Some(text), None, false) => Answer::Text(text),
        (None, Some(number), false) => Answer::Option(number.get() - 1),
        (None, None, true) => Answer::Decline,
        _ => return Err(Problem::invalid("give exactly one of `answer`, `option` and `decline`")),
    };
    wait.reply(&api, api.engine.runs.answer(&caller.principal, &id, answer).await?).await
}
