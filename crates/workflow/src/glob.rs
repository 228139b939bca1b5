//! Globs over the names of tools and callers.

use globset::{GlobBuilder, GlobMatcher};

/// A glob over names.
#[derive(Clone, Debug)]
pub struct Pattern {
    exact: GlobMatcher,
    any_case: GlobMatcher,
}

impl Pattern {
    pub fn new(glob: &str) -> Result<Self, String> {
        let matcher = |any_case| match GlobBuilder::new(glob).case_insensitive(any_case).build() {
            Ok(built) => Ok(built.compile_matcher()),
            Err(error) => Err(format!("`{glob}` is not a glob: {}", error.kind())),
        };
        Ok(Self { exact: matcher(false)?, any_case: matcher(true)? })
    }

    pub fn as_str(&self) -> &str {
        self.exact.glob().glob()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.exact.is_match(name)
    }

    pub fn matches_in_any_case(&self, name: &str) -> bool {
        self.any_case.is_match(name)
    }

    /// Whether it surely matches every name that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let only_stars = !self.as_str().contains(['?', '[']);
        self.as_str() == other.as_str() || (only_stars && self.matches(other.as_str()))
    }
}
