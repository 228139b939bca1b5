//! `files.find`: files by the words of their names, and then by those in them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use globset::GlobBuilder;
use regex::RegexSetBuilder;
use sayso_text::show::clip;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::look::{modified, report};
use super::names::{likeness, words};
use super::walk::{Entry, MAX_ENTRIES};
use super::workspace::Workspace;
use crate::documents::Format;

const MAX_FOUND: usize = 10;
const MAX_WORDS: usize = 32;
const READING_TIME: Duration = Duration::from_secs(5);
/// Words that describe no file more than another.
const FILLERS: &str = "a about an and any called document file find folder for from in is me my named of on or our that \
    the to with";

#[derive(Deserialize)]
pub struct Find {
    query: String,
}

struct Candidate {
    entry: Entry,
    /// For each word of the query, from 0 to 1.
    scores: Vec<f64>,
    /// How much of its name the query accounts for.
    fit: f64,
    line: Option<String>,
}

pub fn find(args: Find, workspace: &Workspace, given_up: &CancellationToken) -> Result<Value, String> {
    let mut entries: Vec<_> = workspace.tree().take(MAX_ENTRIES).take_while(|_| !given_up.is_cancelled()).collect();
    let mut incomplete = (entries.len() == MAX_ENTRIES).then(|| format!("only {MAX_ENTRIES} entries were looked at"));
    entries.retain(|entry| !workspace.screen.hides_name(&entry.name()));
    let query = args.query.trim();
    let glob =
        query.contains('*').then(|| GlobBuilder::new(&format!("**/{query}")).case_insensitive(true).build().ok());
    let glob =
        glob.flatten().map(|it| it.compile_matcher()).filter(|it| entries.iter().any(|entry| it.is_match(&entry.path)));
    let mut candidates: Vec<_> = match glob {
        Some(glob) => {
            let matching = entries.into_iter().filter(|entry| glob.is_match(&entry.path));
            matching.map(|entry| Candidate { entry, scores: vec![1.0], fit: 0.0, line: None }).collect()
        }
        None => {
            let wanted = telling_words(query);
            let mut candidates: Vec<_> = entries.into_iter().map(|entry| by_name(entry, &wanted)).collect();
            if !wanted.is_empty() && !candidates.iter().any(|it| it.scores.iter().all(|score| *score >= 0.8)) {
                incomplete = read_contents(&mut candidates, &wanted, workspace, given_up).or(incomplete);
            }
            candidates
        }
    };

    // A word that few files have tells more.
    let having = |at: usize| candidates.iter().filter(|it| it.scores[at] > 0.0).count().max(1) as f64;
    let word_count = candidates.first().map_or(0, |it| it.scores.len());
    let weights: Vec<_> = (0..word_count).map(|at| (1.0 + candidates.len() as f64 / having(at)).ln()).collect();
    let total = |it: &Candidate| it.scores.iter().zip(&weights).map(|(score, weight)| score * weight).sum::<f64>();
    let best = candidates.iter().map(total).fold(0.0, f64::max);
    candidates.retain(|it| total(it) > best / 2.0);
    candidates.sort_by_cached_key(|it| {
        (
            Reverse((total(it) * 1e3) as u64),
            Reverse((it.fit * 1e3) as u64),
            Reverse(modified(&it.entry)),
            it.entry.path.clone(),
        )
    });
    if candidates.len() > MAX_FOUND {
        incomplete =
            Some(format!("these are the best {MAX_FOUND} of {}; add a word, or use `files.list`", candidates.len()));
    }
    let describe = |it: &Candidate| {
        let mut found = json!({ "path": format!("{}{}", it.entry.path.display(), if it.entry.metadata.is_dir() { "/" } else { "" }) });
        if let Some(line) = &it.line {
            found["text"] = line.as_str().into();
        }
        found
    };
    let mut result = report("files", candidates.iter().take(MAX_FOUND).map(describe).collect(), incomplete);
    if candidates.is_empty() {
        result["note"] = "no name or text has these words; try others, or `files.list`".into();
    }
    Ok(result)
}

fn telling_words(query: &str) -> Vec<String> {
    let (all, fillers) = (words(query), words(FILLERS));
    let telling: Vec<_> = all.iter().filter(|word| !fillers.contains(word)).cloned().collect();
    if telling.is_empty() { all } else { telling }.into_iter().take(MAX_WORDS).collect()
}

fn by_name(entry: Entry, wanted: &[String]) -> Candidate {
    let name = words(&entry.path.file_name().unwrap_or_default().to_string_lossy());
    let folders = words(&entry.path.parent().map(|it| it.to_string_lossy()).unwrap_or_default());
    let scores = wanted.iter().map(|word| likeness(word, &name).max(0.8 * likeness(word, &folders))).collect();
    let fit = name.iter().map(|word| likeness(word, wanted)).sum::<f64>() / name.len().max(1) as f64;
    Candidate { entry, scores, fit, line: None }
}

/// Scores the words that are in each file, and says why if not all were read.
fn read_contents(
    candidates: &mut [Candidate],
    wanted: &[String],
    workspace: &Workspace,
    given_up: &CancellationToken,
) -> Option<String> {
    // A stem may end otherwise than its word, as `policy` has `polici`, and a letter may have an accent in the file.
    let pattern = |word: &String| {
        let letter =
            |it: char| if "aeiouycn".contains(it) { format!(r"(?:{it}\p{{M}}?|[à-ž])") } else { it.to_string() };
        word.strip_suffix('i').filter(|it| it.len() > 2).unwrap_or(word).chars().map(letter).collect::<String>()
    };
    let likely = RegexSetBuilder::new(wanted.iter().map(pattern)).case_insensitive(true).build().ok()?;
    let deadline = Instant::now() + READING_TIME;
    // The likeliest first, and text before documents, which are slower.
    candidates.sort_by_cached_key(|it| {
        let is_document = Format::of(&it.entry.path, &[]).is_some();
        (Reverse((it.scores.iter().sum::<f64>() * 1e3) as u64), is_document, Reverse(modified(&it.entry)))
    });
    let mut unread = None;
    for candidate in candidates.iter_mut().filter(|it| it.entry.metadata.is_file()) {
        if Instant::now() >= deadline || given_up.is_cancelled() {
            return Some("there was no time to look inside every file; `files.search` can search one folder".into());
        }
        let text = workspace
            .searchable(&candidate.entry, None, deadline, given_up)
            .map_err(|why| unread = Some(why))
            .unwrap_or_default();
        let (mut seen, mut most) = (HashSet::new(), 0);
        for line in text.lines().filter(|line| likely.is_match(line)).take(200) {
            let found = words(line);
            let hits: Vec<_> =
                (0..wanted.len()).filter(|at| found.contains(&wanted[*at]) && candidate.scores[*at] < 0.6).collect();
            if hits.len() > most {
                (most, candidate.line) = (hits.len(), Some(clip(line.trim(), 120)));
            }
            seen.extend(hits);
        }
        seen.into_iter().for_each(|at| candidate.scores[at] = 0.6);
    }
    unread
}
