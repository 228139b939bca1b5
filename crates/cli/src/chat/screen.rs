//! Prints a turn as it comes, so that text which was streamed is not printed again with its event.

use anyhow::Result;
use sayso_machine::event::Event;
use sayso_text::show;

use crate::progress::Indicator;
use crate::{output, render};

#[derive(Default)]
pub struct Screen {
    pub indicator: Indicator,
    /// What has been printed of a message whose event has not come yet.
    streamed: String,
}

impl Screen {
    pub fn text(&mut self, piece: &str) -> Result<()> {
        self.indicator.clear();
        self.streamed += piece;
        output::write(&show::prose(piece))
    }

    pub fn is_streaming(&self) -> bool {
        !self.streamed.is_empty()
    }

    pub fn event(&mut self, event: &Event) -> Result<()> {
        self.indicator.clear();
        let streamed = self.streamed.trim();
        match event.text.trim().strip_prefix(streamed).filter(|_| !streamed.is_empty()) {
            Some(rest) => {
                let rest = if self.streamed.ends_with(char::is_whitespace) { rest.trim_start() } else { rest };
                output::write(&show::prose(rest))?;
                self.streamed += rest;
                self.end_line()?;
            }
            None => {
                self.end_line()?;
                output::line(&render::event(event))?;
            }
        }
        render::offers(event).map_or(Ok(()), |offers| output::line(&offers))
    }

    pub fn end_line(&mut self) -> Result<()> {
        let streamed = std::mem::take(&mut self.streamed);
        if streamed.is_empty() || streamed.ends_with('\n') { Ok(()) } else { output::line("") }
    }
}
