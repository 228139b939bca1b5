//! Mistakes in a file, each with its place and, where one is known, its cure.

use std::fmt;

use serde::Serialize;

use crate::text::{cited, listed};

/// One mistake. Lines and columns count from 1, in characters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub help: Option<String>,
}

/// Every mistake found in one file, in the order in which they stand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostic {
    pub fn render(&self, file_name: &str) -> String {
        let help = self.help.as_ref().map(|help| format!("\n  help: {help}")).unwrap_or_default();
        format!("{file_name}:{}:{}: {}{help}", self.line, self.column, self.message)
    }
}

impl Diagnostics {
    pub fn iter(&self) -> std::slice::Iter<'_, Diagnostic> {
        self.0.iter()
    }

    /// A `file:line:column: message` line for each mistake, with its help on an indented line below.
    pub fn render(&self, file_name: &str) -> String {
        self.iter().map(|it| it.render(file_name)).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Diagnostics {}

/// The known name that `wrong` is most likely a slip for.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let bare = |name: &str| name.chars().take(100).collect::<String>().to_lowercase().replace(['-', '_', ' '], "");
    let wrong = bare(wrong);
    let most = (wrong.chars().count() / 3).clamp(1, 3);
    let distance = |name: &str| {
        let name = bare(name);
        let edits = strsim::osa_distance(&wrong, &name);
        let shorter = wrong.len().min(name.len());
        let extends = shorter >= 3 && (name.starts_with(&wrong) || wrong.starts_with(&name) || name.ends_with(&wrong));
        ((edits <= most && edits < shorter.max(1)) || extends).then_some(edits)
    };
    known.into_iter().filter_map(|name| Some((distance(name)?, name))).min().map(|(_, name)| name)
}

/// Advice for a name that is not among `known`: the nearest one, or else all of them if they are few.
pub fn suggest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let known: Vec<&str> = known.into_iter().collect();
    match nearest(wrong, known.iter().copied()) {
        Some(name) => Some(format!("did you mean {}?", cited(name))),
        None if (1..=16).contains(&known.len()) => Some(format!("use {}", listed(known.into_iter().map(cited), "or"))),
        None => None,
    }
}

/// `message`, followed by [`suggest`]'s advice if it has any.
pub(crate) fn with_suggestion<'a>(message: String, wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match suggest(wrong, known) {
        Some(help) => format!("{message}; {help}"),
        None => message,
    }
}
