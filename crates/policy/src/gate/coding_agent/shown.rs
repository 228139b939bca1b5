//! The files that a call can show without naming them: those that a search comes upon, and those that Git tracks.

use sayso_text::among;
use sayso_workflow::shell::{Command, Word};

use super::paths::is_below;
use crate::gate::Gate;
use crate::preview::Reach;

/// The short options of `rg` that take no value and bring in no files.
const PLAIN_LETTERS: &str = "cFHhiIlNnoqSsvwx";
/// Those that may bring in hidden or ignored files, and the beginnings of the long ones.
const WIDE_LETTERS: &str = "ugtL.";
const WIDE_OPTIONS: &str = "--hidden --no-ignore --unrestricted --glob --iglob --type --ignore-file --follow";
/// The short options that may have Git print lines of files, and the beginnings of the long ones.
const PATCH_LETTERS: &str = "puUcmLW";
const PATCH_OPTIONS: &str = "--patch --unified --cc --dd --remerge --diff-merges --binary --word-diff --color-words \
    --function-context --check";
/// The options that take the place of the patch.
const SUMMARIES: &str = "--stat --numstat --shortstat --name-only --name-status --summary --no-patch -s --quiet";
/// Other options of Git that are known to take no value.
const FLAGS: &str = "--cached --staged --oneline --patch --check --no-color -p -u -w";

/// Where a call finds files by itself.
pub(super) enum Source {
    Search {
        folder: String,
        reach: Reach,
    },
    /// The repository around `folder`, or only what it has at or below `paths`.
    Git {
        folder: String,
        paths: Option<Vec<String>>,
    },
}

impl Gate<'_> {
    /// What `command` shows, if it runs in any of `folders`. `named` is all that its words may name.
    pub(super) fn sources(&self, command: &Command, folders: &[String], named: &[String]) -> Vec<Source> {
        let words = command.words.get(1..).unwrap_or_default();
        match command.program() {
            "rg" => self.searched_by_rg(words, command.is_piped, folders, named),
            "git" => folders.iter().filter_map(|folder| self.shown_by_git(words, folder)).collect(),
            _ => Vec::new(),
        }
    }

    fn searched_by_rg(&self, words: &[Word], is_piped: bool, folders: &[String], named: &[String]) -> Vec<Source> {
        let (options, operands): (Vec<&Word>, Vec<&Word>) = words.iter().partition(|it| it.text.starts_with('-'));
        let is_wide = options.iter().any(|it| is_among_options(&it.text, WIDE_LETTERS, WIDE_OPTIONS));
        // With any other option, there is no telling its value from the pattern and the paths.
        let is_plain = options.iter().all(|it| it.text.chars().skip(1).all(|c| PLAIN_LETTERS.contains(c)))
            && !words.iter().any(|it| it.is_pattern);
        let roots: Vec<String> = match operands.get(1..).filter(|paths| is_plain && (is_piped || !paths.is_empty())) {
            Some(paths) => {
                let real = |cwd: &String| Vec::from_iter(paths.iter().map(|it| self.agents_path(&it.text, Some(cwd))));
                folders.iter().flat_map(real).collect()
            }
            None => [folders, named].concat(),
        };
        let reach = if is_wide { Reach::All } else { Reach::Visible };
        roots.into_iter().map(|folder| Source::Search { folder, reach: reach.clone() }).collect()
    }

    /// `git blame` shows only the file that it names.
    fn shown_by_git(&self, words: &[Word], folder: &str) -> Option<Source> {
        let words: Vec<&str> = words.iter().map(|it| it.text.as_str()).collect();
        let has_own_options = words.first()?.starts_with('-');
        if words.first() == Some(&"status") && words.iter().any(|it| is_among_options(it, "v", "--v")) {
            return Some(Source::Git { folder: folder.into(), paths: None });
        }
        let at = words.iter().position(|it| among(it, "diff log show")).filter(|at| *at == 0 || has_own_options)?;
        let (action, rest) = words.get(at..)?.split_first()?;
        // A word that follows an unknown option may be its value.
        let takes_no_value = |word: &str| {
            let is_a_count = word.chars().skip(1).all(|c| c.is_ascii_digit());
            !word.starts_with('-') || word.contains('=') || is_a_count || among(word, FLAGS) || among(word, SUMMARIES)
        };
        let end = rest.iter().position(|it| *it == "--").unwrap_or(rest.len());
        let sure = words.get(at..)?.windows(2).take(end).filter(|pair| takes_no_value(pair[0]));
        let sure: Vec<&str> = sure.map(|pair| pair[1]).collect();

        let has_patch = rest.iter().any(|it| is_among_options(it, PATCH_LETTERS, PATCH_OPTIONS));
        let is_a_file = |word: &&str| word.contains(':') && !word.starts_with([':', '-']) && !word.contains('{');
        let names_its_files = *action == "show" && !rest.is_empty() && rest.iter().all(is_a_file);
        if !has_patch && (*action == "log" || names_its_files || sure.iter().any(|it| among(it, SUMMARIES))) {
            return None;
        }
        let real = |word: &&str| self.agents_path(word, Some(folder));
        let exists = |path: &String| self.policy.disk.as_ref().is_some_and(|disk| disk.exists(path));
        let paths: Vec<String> = match rest.get(end + 1..) {
            Some(paths) if takes_no_value(words[at + end]) => paths.iter().map(real).collect(),
            Some(_) => Vec::new(),
            None => sure.iter().filter(|it| !it.starts_with('-')).map(real).filter(exists).collect(),
        };
        let reaches_others = |it: &&str| it.starts_with(':') || it.contains(['*', '?', '[']) || *it == "--full-diff";
        let is_limited = !paths.is_empty() && !has_own_options && !rest.iter().any(reaches_others);
        Some(Source::Git { folder: folder.into(), paths: is_limited.then_some(paths) })
    }

    /// Every file that `sources` may show, as rules see it. `None` if there are over `most`, or there is no telling.
    pub(super) fn files_of(&self, sources: &[Source], most: usize) -> Option<Vec<String>> {
        let Some(disk) = &self.policy.disk else { return Some(Vec::new()) };
        let mut files: Vec<String> = Vec::new();
        for source in sources {
            match source {
                Source::Search { folder, reach } => files.extend(disk.searched(folder, reach, most)?),
                Source::Git { folder, paths } => {
                    let is_meant =
                        |file: &String| paths.as_ref().is_none_or(|all| all.iter().any(|it| is_below(file, it)));
                    files.extend(disk.tracked(folder)?.into_iter().filter(is_meant));
                }
            }
            if files.len() > most {
                return None;
            }
        }
        Some(files.iter().map(|path| self.below_project(path).unwrap_or(path).to_owned()).collect())
    }
}

/// Whether `word` is a run of short options with one of `letters`, or a long option that begins as one of `long` does.
fn is_among_options(word: &str, letters: &str, long: &str) -> bool {
    match word.strip_prefix('-') {
        Some(rest) if rest.starts_with('-') => long.split(' ').any(|it| word.starts_with(it)),
        Some(rest) => rest.contains(|c: char| letters.contains(c)),
        None => false,
    }
}
