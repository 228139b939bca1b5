//! `sayso schedule`.

use anyhow::Result;
use sayso_engine::{Page, ScheduleStatus, ScheduleView};
use sayso_machine::card;
use sayso_text::show;
use serde_json::{Value, json};

use super::workflows::Named;
use super::{Context, runs};
use crate::args::{NewSchedule, Schedule};
use crate::client::escaped;
use crate::output::{Printout, remark, table};

pub async fn run(cx: &Context, command: Schedule) -> Result<Printout> {
    let route = |id: &str, rest: &str| format!("/v1/schedules/{}{rest}", escaped(id));
    match command {
        Schedule::Add(new) => one(cx, add(cx, new).await?),
        Schedule::List => {
            let all: Page<ScheduleView> = cx.client.get("/v1/schedules").await?;
            Printout::of(cx.json, &all, |all| listing(cx, &all.items))
        }
        Schedule::Change { id, when, policies } => {
            let body = json!({ "when": when, "missed": policies.missed, "overlap": policies.overlap });
            one(cx, cx.client.post(&route(&id, ""), &body).await?)
        }
        Schedule::Pause { id } => one(cx, cx.client.post(&route(&id, "/pause"), &Value::Null).await?),
        Schedule::Resume { id } => one(cx, cx.client.post(&route(&id, "/resume"), &Value::Null).await?),
        Schedule::Run { id } => runs::follow(cx, cx.client.post(&route(&id, "/run"), &Value::Null).await?).await,
        Schedule::Remove { id } => {
            cx.client.delete(&route(&id, "")).await?;
            Printout::of(cx.json, &json!({ "removed": id }), |_| format!("Removed `{}`.", show::line(&id)))
        }
    }
}

async fn add(cx: &Context, new: NewSchedule) -> Result<ScheduleView> {
    let workflow = Named::read(new.workflow)?;
    let input = workflow.input(cx, new.input.as_deref(), &new.pairs).await?;
    let Named { name, source } = workflow;
    let body = json!({
        "workflow": name, "source": source, "when": new.when, "input": input, "workspace": cx.workspace,
        "missed": new.policies.missed, "overlap": new.policies.overlap,
    });
    cx.client.post("/v1/schedules", &body).await
}

fn one(cx: &Context, schedule: ScheduleView) -> Result<Printout> {
    Printout::of(cx.json, &schedule, |it| listing(cx, std::slice::from_ref(it)))
}

fn listing(cx: &Context, schedules: &[ScheduleView]) -> String {
    if schedules.iter().any(|it| it.status == ScheduleStatus::Active && !it.served) {
        remark("No server is running to fire schedules: start `sayso serve`, and keep it running.");
    }
    for it in schedules.iter().filter(|it| it.status != ScheduleStatus::Ended) {
        if let Some(fault) = &it.fault {
            remark(&show::line(&format!("The schedule `{}` cannot run: {fault}.", it.id)));
        }
    }
    let zone = cx.client.home.zone();
    let row = |it: &ScheduleView| {
        let next = match (it.status, it.next.first()) {
            (ScheduleStatus::Active, _) if it.fault.is_some() => "cannot run".into(),
            (ScheduleStatus::Active, Some(next)) => card::moment(*next, &zone),
            (ScheduleStatus::Paused, _) => "paused".into(),
            _ => "ended".into(),
        };
        [it.id.clone(), show::clip(&it.title, 50), it.when.clone(), next]
    };
    table(["SCHEDULE", "WHAT", "WHEN", "NEXT"], schedules.iter().map(row), "No schedules.")
}
