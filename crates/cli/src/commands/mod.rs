//! The commands other than `chat` and `gate`, and what each does with the home.

mod audit;
mod clarify;
mod compared_models;
mod decide;
mod doctor;
mod eval;
mod grants;
mod hook;
mod init;
mod jsonl;
mod lanes;
mod manual;
mod mcp;
mod model_alone;
mod rules;
mod runs;
mod schedules;
mod serve;
mod service;
mod storage;
mod telegram;
mod tighten;
mod tokens;
mod tools;
mod workflows;

use anyhow::{Result, bail};
use serde_json::json;

pub use self::audit::Audit;
pub use self::grants::Grant;
pub use self::hook::{Hook, is_hooked};
pub use self::init::Init;
pub use self::mcp::Mcp;
pub use self::rules::Rules;
pub use self::serve::serve;
pub use self::service::Service;
pub use self::storage::{Restore, Store, recover, refuse_to_drive_a_replaced_store};
pub use self::telegram::Telegram;
use crate::args::{Command, Schedule, Tools};
use crate::client::{Client, escaped};
use crate::holder::HolderMode;
use crate::input;
use crate::output::Printout;

/// What every command is given.
pub struct Context {
    pub client: Client,
    /// The folder that `--workspace` names.
    pub workspace: Option<String>,
    pub json: bool,
}

pub fn holder_mode(command: &Command) -> HolderMode {
    use Command::*;
    match command {
        Chat(chat) if chat.is_one_turn() => HolderMode::Recover,
        Chat(_) | Serve { .. } | Gate { .. } => HolderMode::Stay,
        Run(_) | Approve { .. } | Deny(_) | Answer { .. } | Resolve { .. } | Cancel { .. } | Rewind { .. } => {
            HolderMode::Drive
        }
        Hook(_) | Mcp { .. } | Rules { .. } | Grant(_) | Pause | Audit(_) => HolderMode::Brief,
        Resume | AskAgain { .. } | Schedule(self::Schedule::Run { .. }) => HolderMode::Drive,
        Runs(_) | Approvals { .. } | Schedule(_) | Workflows { .. } | Check { .. } | Graph { .. } | Schema => {
            HolderMode::Brief
        }
        Init(_) | Doctor { .. } | Service(_) | Completions { .. } | Man => HolderMode::Brief,
        Link { .. } | Telegram(_) | Backup { .. } | Restore(_) | Store(_) => HolderMode::Brief,
        Tools { .. } | Token(_) | Route(_) | Clarify { .. } | Eval(_) => HolderMode::Brief,
    }
}

pub async fn run(command: Command, cx: &Context) -> Result<Printout> {
    match command {
        Command::Run(run) => runs::start(cx, run).await,
        Command::Runs(runs) => runs::show(cx, runs).await,
        Command::Cancel { run } => runs::act(cx, &run, "cancel", json!({})).await,
        Command::AskAgain { run } => runs::act(cx, &run, "ask-again", json!({})).await,
        Command::Resolve { run, step, outcome } => {
            runs::act(cx, &run, &format!("steps/{}/resolve", escaped(step)), json!({ "outcome": outcome })).await
        }
        Command::Rewind { run, step, input } => {
            let input = input.map(|given| input::object("--input", &given)).transpose()?;
            runs::act(cx, &run, "rewind", json!({ "step": step, "input": input })).await
        }
        Command::Approvals { id: Some(id), .. } => decide::show(cx, &id).await,
        Command::Approvals { id: None, status } => decide::list(cx, status.as_deref()).await,
        Command::Approve { decision, args, session } => decide::approve(cx, decision, args, session).await,
        Command::Deny(decision) => decide::deny(cx, decision).await,
        Command::Answer { id, answer, decline } => decide::answer(cx, &id, (!decline).then(|| answer.join(" "))).await,
        Command::Schedule(command) => schedules::run(cx, command).await,
        Command::Workflows { command } => workflows::run(cx, command).await,
        Command::Check { files } => workflows::check(cx, &files).await,
        Command::Graph { workflow } => workflows::graph(cx, workflow).await,
        Command::Schema => Ok(Printout::text(serde_json::to_string_pretty(&sayso_workflow::json_schema())?)),
        Command::Tools { command: None | Some(Tools::List) } => tools::list(cx).await,
        Command::Tools { command: Some(Tools::Search { sentences, catalog }) } => {
            tools::search(cx, sentences, catalog.as_deref()).await
        }
        Command::Link { name } => tokens::link(cx, &name).await,
        Command::Telegram(command) => telegram::run(cx, command).await,
        Command::Token(command) => tokens::run(cx, command).await,
        Command::Rules { command } => rules::run(cx, command.unwrap_or(Rules::List)).await,
        Command::Mcp { command } => mcp::run(cx, command.unwrap_or(Mcp::List)).await,
        Command::Hook(command) => hook::run(cx, command).await,
        Command::Grant(command) => grants::run(cx, command).await,
        Command::Pause => rules::pause(cx).await,
        Command::Resume => rules::resume(cx).await,
        Command::Audit(command) => audit::run(cx, command).await,
        Command::Doctor { listen } => doctor::run(cx, &listen).await,
        Command::Init(init) => init::run(cx, init).await,
        Command::Service(command) => service::run(cx, command).await,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::page(),
        Command::Backup { file } => storage::backup(cx, &file).await,
        Command::Restore(restore) => storage::restore(cx, restore).await,
        Command::Store(command) => storage::store(cx, command).await,
        Command::Route(sentences) => lanes::route(sentences, cx.json).await,
        Command::Clarify { jsonl: true, .. } => clarify::each_line(cx).await,
        Command::Clarify { text, catalog, .. } => clarify::one(cx, &text.join(" "), catalog.as_deref()).await,
        Command::Eval(command) => eval::run(cx, command).await,
        Command::Chat(_) | Command::Serve { .. } | Command::Gate { .. } => {
            bail!("this command handles signals itself, and has no printout")
        }
    }
}
