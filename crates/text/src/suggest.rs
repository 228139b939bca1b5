//! Advice for a mistyped name.

use crate::{cited, listed};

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
pub fn with_suggestion<'a>(message: String, wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match suggest(wrong, known) {
        Some(help) => format!("{message}; {help}"),
        None => message,
    }
}
