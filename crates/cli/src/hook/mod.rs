//! `sayso hook AGENT`: asks a running Sayso about one call of a coding agent, and answers in that agent's format.
//!
//! Every agent lets a call run if its hook crashes, hangs or prints nothing. So the work is done on a second thread, and
//! the first prints a denial for anything but a permission in time.

mod agent;
mod answer;
mod call;
mod change;
mod connection;

use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::{Args, FromArgMatches};
use sayso_engine::gateway::{AgentOutcome, Permission};
use serde_json::Value;

pub use self::agent::Agent;
use self::answer::Answer;
use self::call::{Call, Moment};
pub use self::connection::Connection;
use crate::output::Exit;

const LARGEST_EVENT: u64 = 64 << 20;

#[derive(Clone, Debug, Args)]
pub struct Options {
    /// Deny a call that nobody has decided by then [default: a little under the agent's usual timeout]
    #[arg(long, value_name = "DURATION", value_parser = wait)]
    pub wait: Option<Duration>,
    /// A file that `sayso hook install` made, with what SAYSO_URL and SAYSO_TOKEN would hold
    #[arg(long, value_name = "FILE")]
    pub connection: Option<PathBuf>,
}

pub fn wait(text: &str) -> Result<Duration, String> {
    let wait = sayso_text::duration::parse(text)?.unsigned_abs();
    let is_usable = (Duration::from_secs(1)..=Duration::from_hours(24)).contains(&wait);
    if is_usable { Ok(wait) } else { Err("give from one second to one day".into()) }
}

/// Answers at once if the command line is that of a hook, since describing all the other commands takes a millisecond.
pub fn answer_if_asked() -> Option<Exit> {
    let mut args = std::env::args_os().skip(1);
    args.next().filter(|command| command == "hook")?;
    let name = args.next()?;
    let agent = Agent::ALL.into_iter().find(|agent| name == agent.key())?;
    let parser = Options::augment_args(clap::Command::new("hook").no_binary_name(true));
    let options = Options::from_arg_matches(&parser.try_get_matches_from(args).ok()?).ok()?;
    Some(answer(agent, options))
}

pub fn answer(agent: Agent, options: Options) -> Exit {
    let ((sender, news), wait) = (mpsc::channel(), options.wait.unwrap_or(agent.usual_wait()));
    let deadline = std::time::Instant::now() + wait;
    let work = move || {
        let answer = ask(agent, &options, &sender).unwrap_or_else(|error| Answer::denial(&format!("{error:#}")));
        drop(sender.send(News::Answer(answer)));
    };
    drop(std::thread::Builder::new().spawn(work));
    let (mut format, mut late) = (agent, "no whole event came on standard input in time".to_owned());
    let answer = loop {
        match news.recv_timeout(deadline.saturating_duration_since(std::time::Instant::now())) {
            Ok(News::Answer(answer)) => break answer,
            Ok(News::Asking(speaker)) => {
                format = speaker;
                late =
                    "nobody decided in time, or Sayso is paused. Make the very same call again to go on waiting".into();
            }
            Err(RecvTimeoutError::Timeout) => break Answer::denial(&late),
            Err(RecvTimeoutError::Disconnected) => break Answer::denial("the hook broke down"),
        }
    };
    match answer.in_format_of(format).map_or(Ok(()), |answer| writeln!(std::io::stdout(), "{answer}")) {
        Ok(()) => Exit::Done,
        Err(error) => {
            crate::output::remark(&format!("Sayso's answer could not be written: {error}"));
            Exit::Usage
        }
    }
}

enum News {
    /// The event has been read, and is this agent's.
    Asking(Agent),
    Answer(Answer),
}

fn ask(agent: Agent, options: &Options, news: &mpsc::Sender<News>) -> Result<Answer> {
    let mut bytes = Vec::new();
    std::io::stdin().take(LARGEST_EVENT).read_to_end(&mut bytes).context("the event cannot be read")?;
    let text = sayso_text::decode(&bytes).context("the event cannot be read")?;
    let event: Value = serde_json::from_str(&text).context("the event is not JSON")?;
    // Cursor also runs the hooks in Claude Code's settings.
    let speaker = if event["cursor_version"].is_string() { Agent::Cursor } else { agent };
    drop(news.send(News::Asking(speaker)));
    if speaker != agent && crate::commands::is_hooked(speaker) {
        return Ok(Answer::Allow { reason: "Cursor's own hook asks Sayso".into(), input: None });
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let connection = Connection::open(options.connection.as_deref());
    let read = || Call::read(speaker, &event, options.connection.as_deref());
    let answer = match Moment::of(&event)? {
        Moment::Before => runtime.block_on(permission(&connection?, read()?))?,
        // These cannot stop anything, and must not disturb the agent.
        Moment::After { succeeded, error } => {
            let outcome = |call: Call| AgentOutcome { call: call.asked, succeeded, error, was_refused: false };
            let tell = async { connection?.report(&outcome(read()?)).await };
            drop(runtime.block_on(tell));
            Answer::Nothing
        }
        Moment::SessionEnd => {
            let end = async { connection?.end_session(call::session(&event).context("no session")?).await };
            drop(runtime.block_on(end));
            Answer::Nothing
        }
    };
    runtime.shutdown_background();
    Ok(answer)
}

async fn permission(connection: &Connection, mut call: Call) -> Result<Answer> {
    let before = change::Original::read(&call.asked);
    call.asked.hook.preview = before.as_ref().and_then(|it| it.preview(&call.asked));
    call.note_the_gateway();
    loop {
        match connection.ask(&call.asked).await? {
            Permission::Pending { .. } => tokio::time::sleep(Duration::from_millis(20)).await,
            Permission::Deny { reason } => return Ok(Answer::denial(&reason)),
            Permission::Allow { reason, args } => {
                let is_unchanged = before == change::Original::read(&call.asked);
                let input = match is_unchanged {
                    true => args.map(|args| call.input_for(&args)).transpose(),
                    false => {
                        Err(anyhow!("the file changed after this call was shown. Read it, and make the call again"))
                    }
                };
                if let Err(why) = &input {
                    let (call, error) = (call.asked, Some(why.to_string()));
                    drop(connection.report(&AgentOutcome { call, succeeded: None, error, was_refused: true }).await);
                }
                return Ok(Answer::Allow { reason, input: input? });
            }
        }
    }
}
