//! What a command leaves behind: results on standard output, remarks on standard error, and an exit code.

use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use sayso_machine::status::Status;
use sayso_text::show;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WAITING: Style = AnsiColor::Yellow.on_default();
pub const CHOICE: Style = AnsiColor::Cyan.on_default();

/// The exit codes, but for 2, which the argument parser gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Done = 0,
    Error = 1,
    /// From a hook, this makes every coding agent refuse the call.
    Usage = 2,
    /// The command did its part, but the run it drove failed, expired or is uncertain.
    RunFailed = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn of_run(status: Status) -> Self {
        if matches!(status, Status::Failed | Status::Expired | Status::Uncertain) {
            Self::RunFailed
        } else {
            Self::Done
        }
    }
}

/// A command's result. A brief command lets go of the home before printing it, so that a pager keeps nobody out.
#[derive(Debug, Default)]
pub struct Printout {
    pub text: String,
    pub exit: Exit,
}

impl Printout {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), exit: Exit::Done }
    }

    /// `value` as JSON on one line if `json` is set, and otherwise what `words` makes of it.
    pub fn of<T: Serialize>(json: bool, value: &T, words: impl FnOnce(&T) -> String) -> Result<Self> {
        Ok(Self::text(if json { show::json(&serde_json::to_string(value)?) } else { words(value) }))
    }

    #[must_use]
    pub fn exit(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    /// A reader that left does not change the exit code, which a script may still be waiting for.
    pub fn print(self) -> Result<Exit> {
        match (!self.text.is_empty()).then(|| line(self.text.trim_end_matches('\n'))) {
            Some(Err(error)) if !error.is::<ReaderLeft>() => Err(error),
            _ => Ok(self.exit),
        }
    }
}

/// Whoever read standard output has stopped, as `head` does. That ends the command, quietly.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct ReaderLeft;

/// Writes to standard output, and flushes.
pub fn write(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => ReaderLeft.into(),
        _ => anyhow::Error::new(error).context("cannot write to standard output"),
    })
}

pub fn line(text: &str) -> Result<()> {
    write(&format!("{text}\n"))
}

/// Writes a line to standard error. There is nowhere to report a failure to do so.
pub fn remark(text: &str) {
    if crate::logging::is_json() {
        return crate::logging::write_remark(text);
    }
    let _ = io::stderr().write_all(format!("{}\n", show::lines(text)).as_bytes());
}

/// With `json`, it is one line of JSON.
pub fn complain(error: &anyhow::Error, json: bool) {
    let error = format!("{error:#}");
    remark(&if json {
        show::json(&serde_json::json!({ "error": error }).to_string())
    } else {
        format!("error: {error}")
    });
}

/// Whether the terminal, if there is one, can do more than print lines.
pub fn is_capable() -> bool {
    std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && is_capable() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
}

/// `text` in `style`, if standard output takes colour.
pub fn paint(style: Style, text: &str) -> String {
    static COLOUR: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| has_colour(&io::stdout()));
    if *COLOUR && !text.is_empty() { format!("{style}{text}{style:#}") } else { text.to_owned() }
}

/// Aligned columns under `heads`, or `none` if there are no rows. Cells are escaped here.
pub fn table<const N: usize>(heads: [&str; N], rows: impl IntoIterator<Item = [String; N]>, none: &str) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| show::line(&cell))).collect();
    if rows.is_empty() {
        return none.to_owned();
    }
    let mut widths = heads.map(UnicodeWidthStr::width);
    for row in &rows {
        widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.width().max(*width));
    }
    let align = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width() + 2));
        cells.collect::<String>().trim_end().to_owned()
    };
    let head = paint(DIM, &align(&heads.map(str::to_owned)));
    std::iter::once(head).chain(rows.iter().map(align)).collect::<Vec<_>>().join("\n")
}
