//! `sayso chat`: one turn, a turn for each line of a pipe, or a conversation at a terminal.

mod audio;
mod editor;
mod screen;
mod session;

use std::io::{IsTerminal, stdin, stdout};
use std::time::Duration;

use anyhow::Result;

use self::editor::{Editor, Typed};
use self::session::{Ending, Session};
use crate::args::Chat;
use crate::commands::Context;
use crate::input::Lines;
use crate::output::{self, DIM, Exit, paint};
use crate::unix::{Signals, Stop};

pub async fn run(cx: &Context, args: Chat, signals: &mut Signals) -> Result<Exit> {
    let mut session = Session::open(cx, args.conversation.clone())?;
    if args.is_one_turn() {
        // Taken first, since the words were written before any news was shown.
        let seen = session.seen();
        let words = match &args.audio {
            Some(file) => tokio::select! {
                words = audio::transcript(cx, file) => words?,
                _ = signals.next() => return Ok(Exit::Interrupted),
            },
            None => args.text.join(" "),
        };
        session.spoken = args.audio.is_some();
        session.catch_up().await?;
        return Ok(match session.turn(&words, seen, signals).await? {
            Ending::Whole => session.last_run.map_or(Exit::Done, Exit::of_run),
            Ending::Stopped(_) => Exit::Interrupted,
        });
    }
    if stdin().is_terminal() && stdout().is_terminal() && output::is_capable() && !cx.json {
        converse(session, signals).await
    } else {
        read_lines(session, signals).await
    }
}

/// Each line is a turn of its own, taken once the turn before it is over.
async fn read_lines(mut session: Session<'_>, signals: &mut Signals) -> Result<Exit> {
    session.resume().await?;
    let (mut lines, mut exit) = (Lines::of_stdin(), Exit::Done);
    loop {
        let reading = tokio::task::spawn_blocking(move || (lines.next(), lines));
        let line;
        (line, lines) = tokio::select! {
            read = reading => read?,
            _ = signals.next() => return Ok(Exit::Interrupted),
        };
        let outcome = match line.transpose()? {
            None => return Ok(exit),
            Some(Ok(words)) if words.trim().is_empty() => continue,
            Some(Ok(words)) if is_farewell(&words) => return Ok(exit),
            Some(Ok(words)) => session.turn(&words, session.seen(), signals).await,
            Some(Err(why)) => Err(anyhow::anyhow!(why)),
        };
        match forgive(outcome)? {
            Some(Ending::Whole) => {}
            Some(Ending::Stopped(_)) => return Ok(Exit::Interrupted),
            None => exit = Exit::Error,
        }
    }
}

async fn converse(mut session: Session<'_>, signals: &mut Signals) -> Result<Exit> {
    let (place, hint) = (sayso_text::show::line(session.workspace()), "`/help` lists the commands; Ctrl-D leaves.");
    output::line(&paint(DIM, &format!("Sayso is working in {place}. {hint}")))?;
    session.mention_download().await?;
    session.resume().await?;
    let mut editor = Editor::new(&session.history_file());
    // What had been shown when the line was begun, if news has come since.
    let mut begun_at = None;
    loop {
        let mut reading = editor.read();
        let typed = tokio::select! {
            typed = reading.typed() => typed,
            () = session.wait_for_news() => reading.interrupt().await,
            _ = signals.next() => {
                // The editor restores the terminal, but never returns from one that has gone away.
                let _ = tokio::time::timeout(Duration::from_millis(500), reading.interrupt()).await;
                return Ok(Exit::Interrupted);
            }
        };
        match typed? {
            Typed::Left => return Ok(Exit::Done),
            Typed::Cleared => begun_at = None,
            Typed::Interrupted { begun } => {
                begun_at = begun.then(|| begun_at.unwrap_or(session.seen()));
                forgive(session.show_news().await)?;
            }
            Typed::Line(words) if is_farewell(&words) => return Ok(Exit::Done),
            Typed::Line(words) if words.trim().is_empty() => begun_at = None,
            Typed::Line(words) => {
                let seen = begun_at.take().unwrap_or(session.seen());
                match forgive(session.turn(&words, seen, signals).await)? {
                    Some(Ending::Stopped(Stop::Terminate)) => return Ok(Exit::Interrupted),
                    Some(Ending::Stopped(Stop::Interrupt)) => output::line(&paint(DIM, "Stopped."))?,
                    Some(Ending::Whole) | None => {}
                }
                output::line("")?;
            }
        }
    }
}

fn is_farewell(words: &str) -> bool {
    ["/quit", "/exit", "quit", "exit"].iter().any(|it| words.trim().eq_ignore_ascii_case(it))
}

/// One turn's failure is reported, and the conversation goes on.
fn forgive<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if !error.is::<output::ReaderLeft>() => {
            output::complain(&error, false);
            Ok(None)
        }
        other => other.map(Some),
    }
}
