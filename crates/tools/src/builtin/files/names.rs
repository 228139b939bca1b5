//! How near a file's name is to what someone called it.

use std::path::Path;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::workspace::{Place, Workspace};
use crate::documents::extension;

/// How many entries are looked at for a name that is missing.
const MAX_COMPARED: usize = 20_000;

/// The stems of the words in `text`, without case or accents. `Q3Reports` has `q`, `3` and `report`.
pub(super) fn words(text: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for letter in text.nfd().filter(|it| !is_combining_mark(*it)) {
        if last.is_numeric() != letter.is_numeric() || (last.is_lowercase() && letter.is_uppercase()) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        last = letter;
    }
    let stemmer = Stemmer::create(Algorithm::English);
    spaced
        .split(|it: char| !it.is_alphanumeric())
        .filter(|it| !it.is_empty())
        .map(|it| stemmer.stem(it).into())
        .collect()
}

/// From 1, if `wanted` is among `words`, to 0, if nothing like it is.
pub(super) fn likeness(wanted: &str, words: &[String]) -> f64 {
    let length = wanted.chars().count();
    let one = |word: &String| match word {
        _ if word == wanted => 1.0,
        _ if wanted.starts_with(char::is_numeric) => {
            f64::from(word.trim_start_matches('0') == wanted.trim_start_matches('0'))
        }
        _ if length >= 3 && word.len() >= 3 && (word.starts_with(wanted) || wanted.starts_with(word.as_str())) => 0.7,
        _ if length >= 4 && word.contains(wanted) => 0.7,
        _ if length >= 4
            && word.len().abs_diff(wanted.len()) <= 2
            && strsim::osa_distance(word, wanted) <= 1 + length / 8 =>
        {
            0.7
        }
        _ => 0.0,
    };
    words.iter().map(one).fold(0.0, f64::max)
}

/// Up to three of `paths`, the nearest first: those that have the name of `wanted`, or else those with one like it.
pub(super) fn nearest<P: AsRef<Path>>(wanted: &Path, paths: impl Iterator<Item = P>) -> Vec<String> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (wanted_name, wanted_stem, wanted_words) = (name(wanted), stem(wanted).to_lowercase(), words(&stem(wanted)));
    let score = |path: &Path| {
        let found = words(&stem(path));
        let has_all = !wanted_words.is_empty() && wanted_words.iter().all(|word| likeness(word, &found) > 0.0);
        let spelling = strsim::normalized_damerau_levenshtein(&wanted_stem, &stem(path).to_lowercase());
        let bonus = f64::from(extension(path) == extension(wanted)) + f64::from(path.parent() == wanted.parent());
        let is_same = name(path) == wanted_name;
        (is_same || has_all || spelling > 0.65).then_some((is_same, spelling + bonus / 20.0))
    };
    let mut near: Vec<_> =
        paths.filter_map(|path| Some((score(path.as_ref())?, path.as_ref().display().to_string()))).collect();
    let has_same = near.iter().any(|((is_same, _), _)| *is_same);
    near.retain(|((is_same, _), _)| *is_same == has_same);
    near.sort_by(|((_, a), a_path), ((_, b), b_path)| b.total_cmp(a).then_with(|| a_path.cmp(b_path)));
    near.into_iter().take(3).map(|(_, path)| path).collect()
}

impl Workspace {
    /// The paths in the workspace that may be meant by one that is missing.
    pub(super) fn near(&self, place: &Place) -> Vec<String> {
        let beside = self.children(place.folder(), false).into_iter().flatten().take(MAX_COMPARED);
        let elsewhere = self.tree().take(MAX_COMPARED).filter(|entry| entry.path.parent() != place.path.parent());
        nearest(
            &place.path,
            beside.chain(elsewhere).filter(|entry| !self.screen.hides_name(&entry.name())).map(|entry| entry.path),
        )
    }
}
