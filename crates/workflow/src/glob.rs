//! Globs over the names of tools and callers.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};

/// A glob over names.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// As it is written, and in any letter case. Each is compiled when it is first needed.
    globs: Box<[(Glob, OnceLock<GlobMatcher>); 2]>,
    /// All the names that it matches, if it only lists them. Most do, and a call is held against every rule's.
    names: Option<Vec<String>>,
}

impl Pattern {
    pub fn new(glob: &str) -> Result<Self, String> {
        let parsed = |any_case| match GlobBuilder::new(glob).case_insensitive(any_case).build() {
            Ok(built) => Ok((built, OnceLock::new())),
            Err(error) => Err(format!("`{glob}` is not a glob: {}", error.kind())),
        };
        Ok(Self { globs: Box::new([parsed(false)?, parsed(true)?]), names: listed_names(glob) })
    }

    pub fn as_str(&self) -> &str {
        self.globs[0].0.glob()
    }

    pub fn matches(&self, name: &str) -> bool {
        match &self.names {
            Some(names) => names.iter().any(|it| it == name),
            None => is_match(&self.globs[0], name),
        }
    }

    pub fn matches_in_any_case(&self, name: &str) -> bool {
        is_match(&self.globs[1], name)
    }

    /// Whether it surely matches every name that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let only_stars = !self.as_str().contains(['?', '[']);
        self.as_str() == other.as_str() || (only_stars && self.matches(other.as_str()))
    }
}

fn is_match((glob, matcher): &(Glob, OnceLock<GlobMatcher>), name: &str) -> bool {
    matcher.get_or_init(|| glob.compile_matcher()).is_match(name)
}

/// For `a.b`, and for `a.{b,c}`.
fn listed_names(glob: &str) -> Option<Vec<String>> {
    let (start, endings) = glob.strip_suffix('}').and_then(|it| it.split_once('{')).unwrap_or(("", glob));
    let endings = if glob.ends_with('}') { endings.split(',').collect() } else { vec![glob] };
    let is_plain = |part: &str| !part.contains(['*', '?', '[', '{', '}', '\\']);
    let is_a_list = is_plain(start) && endings.iter().all(|it| !it.is_empty() && is_plain(it));
    is_a_list.then(|| endings.iter().map(|ending| format!("{start}{ending}")).collect())
}

#[test]
fn a_list_of_names_matches_as_its_glob_does() {
    for glob in ["a.b", "a.{b,c}", "{a.b,c}", "a.{b,}", "a,b", "a.{b*,c}", "{a,c}.b", "{a,c}.{b}", "a\\.b"] {
        let pattern = Pattern::new(glob).unwrap();
        for name in ["a.b", "a.c", "a.", "a", "c", "a,b", "a.bb", "c.b", "A.b", ""] {
            assert_eq!(pattern.matches(name), is_match(&pattern.globs[0], name), "{glob} on {name}");
        }
    }
}
