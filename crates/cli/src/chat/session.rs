//! One conversation as this terminal knows it: its turns, and how much of it has been shown here.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{IsTerminal, stdin};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use axum::http::Method;
use futures::TryStreamExt;
use sayso_engine::{Page, Posted};
use sayso_machine::event::Body;
use sayso_machine::status::Status;
use sayso_server::{LINES, Line, ModelInfo};
use serde_json::{Value, json};
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use super::editor;
use super::screen::Screen;
use crate::client::{self, HolderLeft, escaped};
use crate::commands::Context;
use crate::output::{self, DIM, paint, remark};
use crate::unix::{Signals, Stop};
use crate::{input, render};

/// How many of the events that came while nobody was here are shown.
const MOST_MISSED: usize = 20;

pub enum Ending {
    Whole,
    Stopped(Stop),
}

pub struct Session<'a> {
    cx: &'a Context,
    name: String,
    workspace: String,
    /// Every event up to this one has been dealt with.
    cursor: u64,
    /// The later events that turns have shown.
    shown: BTreeSet<u64>,
    /// Whether replies are read from a keyboard.
    is_typed: bool,
    /// Whether the words of its turns are transcripts.
    pub spoken: bool,
    /// How the last run that was shown stood.
    pub last_run: Option<Status>,
}

impl<'a> Session<'a> {
    pub fn open(cx: &'a Context, name: String) -> Result<Self> {
        let workspace = cx.workspace.clone().map_or_else(|| input::workspace(Path::new(".")), Ok)?;
        let cursor = bookmarks(&cx.client.home.bookmarks_file()).get(&name).copied().unwrap_or_default();
        let shown = BTreeSet::new();
        Ok(Self { cx, name, workspace, cursor, shown, is_typed: false, spoken: false, last_run: None })
    }

    pub fn workspace(&self) -> &str {
        &self.workspace
    }

    pub fn history_file(&self) -> PathBuf {
        self.cx.client.home.history_file()
    }

    /// The last event that was shown. A typed yes can be about nothing later.
    pub fn seen(&self) -> u64 {
        self.shown.last().map_or(self.cursor, |last| self.cursor.max(*last))
    }

    fn route(&self, rest: &str) -> String {
        format!("/v1/conversations/{}/{rest}", escaped(&self.name))
    }

    /// Shows the results that came while nobody was here.
    pub async fn catch_up(&mut self) -> Result<()> {
        let latest: Page<Posted> = self.cx.client.get(&self.route(&format!("events?limit={MOST_MISSED}"))).await?;
        let (since, end) = (self.cursor, latest.items.last().map_or(0, |last| last.seq));
        let is_news = |it: &&Posted| it.seq > since && it.event.body != Body::Said && it.event.prompt().is_none();
        let news: Vec<_> = latest.items.iter().filter(is_news).map(|it| render::event(&it.event)).collect();
        if !news.is_empty() && !self.cx.json {
            output::line(&format!("{}\n{}\n", paint(DIM, "Since you were last here:"), news.join("\n")))?;
        }
        self.cursor = end;
        Ok(())
    }

    /// Catches up, and shows whatever still waits.
    pub async fn resume(&mut self) -> Result<()> {
        self.is_typed = stdin().is_terminal();
        self.catch_up().await?;
        let open: Page<Posted> = self.cx.client.post(&self.route("resume"), &Value::Null).await?;
        let mut screen = Screen::default();
        open.items.iter().try_for_each(|posted| self.show(posted, &mut screen))?;
        self.save_bookmark();
        Ok(())
    }

    fn show(&mut self, posted: &Posted, screen: &mut Screen) -> Result<()> {
        self.shown.insert(posted.seq);
        if let Body::Run { status, .. } = posted.event.body {
            self.last_run = Some(status);
        }
        // Keys pressed before a card appears are no answer to it.
        if self.is_typed && posted.event.prompt().is_some() {
            editor::discard_typed_ahead();
        }
        self.save_bookmark();
        if self.cx.json { Ok(()) } else { screen.event(&posted.event) }
    }

    /// Losing the bookmark only shows some events again, so a failure is not reported.
    fn save_bookmark(&self) {
        let file = self.cx.client.home.bookmarks_file();
        let mut all = bookmarks(&file);
        all.insert(self.name.clone(), self.seen());
        let draft = file.with_extension(std::process::id().to_string());
        let _ = std::fs::write(&draft, json!(all).to_string()).and_then(|()| std::fs::rename(&draft, file));
    }

    /// Returns once there is an event that no turn of ours has shown.
    pub async fn wait_for_news(&mut self) {
        loop {
            match self.later_events(true).await {
                Ok(events) => {
                    for posted in events {
                        if posted.event.body != Body::Said && !self.shown.remove(&posted.seq) {
                            return;
                        }
                        self.cursor = posted.seq;
                    }
                }
                // The next turn will say what is wrong.
                Err(_) => tokio::time::sleep(Duration::from_secs(2)).await,
            }
        }
    }

    pub async fn show_news(&mut self) -> Result<()> {
        let mut screen = Screen::default();
        for posted in self.later_events(false).await? {
            if posted.event.body != Body::Said && !self.shown.contains(&posted.seq) {
                self.show(&posted, &mut screen)?;
            }
        }
        output::line("")
    }

    async fn later_events(&self, wait: bool) -> Result<Vec<Posted>> {
        let route = self.route(&format!("events?after={}&wait={wait}", self.cursor));
        Ok(self.cx.client.get::<Page<Posted>>(&route).await?.items)
    }

    /// Says what the first question will cost, and how to avoid it.
    pub async fn mention_download(&self) -> Result<()> {
        if let ModelInfo { name, download: Some(size) } = self.cx.client.get("/v1/model").await? {
            let file = self.cx.client.home.config_file();
            remark(&format!(
                "The model is {name}, which is downloaded ({size}) when a question first needs it.\n\
                 To use an API key or Ollama instead, put this in {}:\n  [model]\n  \
                 provider = \"openai\"  # reads OPENAI_API_KEY; or \"anthropic\", \"gemini\", or \"ollama\" with a name",
                file.display()
            ));
        }
        Ok(())
    }

    /// Takes one turn with words that were written once event `seen` had been shown. A signal stops it.
    pub async fn turn(&mut self, words: &str, seen: u64, signals: &mut Signals) -> Result<Ending> {
        let mut screen = Screen::default();
        let ending = tokio::select! {
            outcome = self.stream(words, seen, &mut screen) => outcome.map(|()| Ending::Whole),
            stop = signals.next() => Ok(Ending::Stopped(stop)),
        };
        screen.indicator.clear();
        screen.end_line()?;
        ending
    }

    async fn stream(&mut self, words: &str, seen: u64, screen: &mut Screen) -> Result<()> {
        let route = format!("/v1/chat?workspace={}", escaped(&self.workspace));
        let body = json!({ "message": words, "conversation": self.name, "seen": seen, "spoken": self.spoken });
        let chunks = self.cx.client.send(Method::POST, &route, &body, LINES).await?.into_data_stream();
        let mut lines = StreamReader::new(chunks.map_err(std::io::Error::other)).lines();
        loop {
            let Ok(read) = tokio::time::timeout(Duration::from_millis(300), lines.next_line()).await else {
                if !screen.is_streaming() && !screen.indicator.is_shown() {
                    screen.indicator.spin("");
                }
                continue;
            };
            match client::parse(read.ok().flatten().ok_or(HolderLeft)?.as_bytes())? {
                Line::Text(_) if self.cx.json => {}
                Line::Text(piece) => screen.text(&piece)?,
                Line::Event(posted) => self.show(&posted, screen)?,
                Line::Progress(_) if screen.is_streaming() => {}
                Line::Progress(progress) => screen.indicator.show(&progress),
                Line::Turn(turn) if self.cx.json => {
                    return output::line(&sayso_text::show::json(&serde_json::to_string(&turn)?));
                }
                Line::Turn(_) => return Ok(()),
                Line::Problem(problem) => return Err(problem.into()),
            }
        }
    }
}

/// The last event shown of each conversation.
fn bookmarks(file: &Path) -> BTreeMap<String, u64> {
    std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
