//! The `sayso` binary: a terminal surface that speaks HTTP to whichever process holds the home.

mod agents;
mod args;
mod chat;
mod client;
mod commands;
mod gate;
mod holder;
mod home;
mod hook;
mod input;
mod logging;
mod memory;
mod output;
mod progress;
mod remote;
mod render;
mod socket;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};
use sayso_unix as unix;
use tokio::runtime;

use crate::args::{Cli, Command, DEFAULT_ADDRESS};
use crate::client::Client;
use crate::commands::Context;
use crate::holder::HolderMode;
use crate::home::Home;
use crate::output::{Exit, Printout, ReaderLeft};
use crate::unix::Signals;

/// As much as the main thread has. Unoptimised, one turn of chat needs about the default of 2 MiB.
const WORKER_STACK: usize = 8 << 20;

fn main() -> ExitCode {
    sayso_engine::work_if_asked();
    if let Some(exit) = hook::answer_if_asked() {
        return ExitCode::from(exit as u8);
    }
    let matches = match Cli::command().try_get_matches() {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() && std::env::args_os().any(|it| it == "--json") => {
            output::complain(&anyhow::anyhow!("{}", error.to_string().trim_start_matches("error: ").trim_end()), true);
            return ExitCode::from(Exit::Usage as u8);
        }
        Err(error) => error.exit(),
    };
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let Some(Command::Hook(command)) = &cli.command
        && let Some((agent, options)) = command.event()
    {
        return ExitCode::from(hook::answer(agent, options.clone()) as u8);
    }
    if matches!(matches.subcommand_name(), None | Some("serve" | "chat" | "run" | "approve")) {
        limit_model_threads();
    }
    let (_traces, json) = (logging::start(), cli.global.json);
    let mut runtime = match cli.command {
        // The bridge only passes messages on, and waking another thread would cost more than that.
        Some(Command::Gate { .. }) => runtime::Builder::new_current_thread(),
        _ => runtime::Builder::new_multi_thread(),
    };
    let outcome =
        runtime.enable_all().thread_stack_size(WORKER_STACK).build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(run(cli, matches.subcommand_name().unwrap_or("serve")));
            // A thread may still be reading standard input or loading a model, and neither is worth waiting for.
            runtime.shutdown_timeout(Duration::from_millis(50));
            outcome
        });
    let exit = outcome.unwrap_or_else(|error| {
        if error.is::<ReaderLeft>() {
            return Exit::Done;
        }
        output::complain(&error, json);
        Exit::Error
    });
    ExitCode::from(exit as u8)
}

/// Starts this command over with as many model threads as it has cores, if it would have more. The model library takes
/// that number only from the environment, which a running program cannot safely change.
fn limit_model_threads() {
    const THREADS: &str = "RAYON_NUM_THREADS";
    if std::env::var_os(THREADS).is_none()
        && let Some(limit) = sayso_models::thread_limit()
    {
        unix::child::start_over_with(THREADS, &limit.to_string());
    }
}

async fn run(Cli { global, command }: Cli, name: &str) -> Result<Exit> {
    // The bridge may run under an account that has no home, and must not have one.
    if let Some(Command::Gate { server, url }) = &command {
        return gate::run(url, server.as_deref()).await;
    }
    let home = Home::locate(global.home.as_deref().filter(|it| !it.is_empty()).map(std::path::Path::new))?;
    commands::recover(&home).await?;
    let workspace = global.workspace.as_deref().map(input::workspace).transpose()?;
    let command = command.unwrap_or(Command::Serve { listen: DEFAULT_ADDRESS.into() });
    let mode = commands::holder_mode(&command);
    let cx = Context { client: Client::new(home, name, mode), workspace, json: global.json };

    if mode == HolderMode::Brief {
        let printout = commands::run(command, &cx).await;
        cx.client.close(None, false).await;
        return printout?.print();
    }
    let mut signals = Signals::catch()?;
    memory::keep_giving_back();
    let outcome = match command {
        Command::Serve { listen } => commands::serve(&cx, &listen, &mut signals).await,
        Command::Chat(args) => chat::run(&cx, args, &mut signals).await,
        command => tokio::select! {
            printout = commands::run(command, &cx) => printout.and_then(Printout::print),
            _ = signals.next() => {
                output::remark("Interrupted. The run is kept: `sayso runs` shows it, and `sayso cancel` ends it.");
                Ok(Exit::Interrupted)
            }
        },
    };
    cx.client.close(Some(&mut signals), matches!(outcome, Ok(Exit::Interrupted))).await;
    outcome
}
