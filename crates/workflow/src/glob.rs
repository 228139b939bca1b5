//! Globs over the names of tools and callers.

use std::sync::{Arc, OnceLock};

use globset::{Glob, GlobBuilder, GlobMatcher};

/// A glob over names. Clones share what is compiled.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: Arc<str>,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    /// Only `*` and `?` are special in it. Most are so, and a call is held against every rule's.
    Simple,
    /// A choice among such globs.
    Listed(Arc<[String]>),
    /// As it is written, and in any letter case. Each is compiled when it is first needed.
    Full(Arc<[(Glob, OnceLock<GlobMatcher>); 2]>),
}

impl Pattern {
    pub fn new(glob: &str) -> Result<Self, String> {
        let parsed = |any_case| match GlobBuilder::new(glob).case_insensitive(any_case).build() {
            Ok(built) => Ok((built, OnceLock::new())),
            Err(error) => Err(format!("`{glob}` is not a glob: {}", error.kind())),
        };
        let form = match listed(glob) {
            Some(globs) => Form::Listed(globs),
            None if is_simple(glob) => Form::Simple,
            None => Form::Full(Arc::new([parsed(false)?, parsed(true)?])),
        };
        Ok(Self { text: glob.into(), form })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, name: &str) -> bool {
        self.is_match(name, false)
    }

    pub fn matches_in_any_case(&self, name: &str) -> bool {
        self.is_match(name, true)
    }

    fn is_match(&self, name: &str, any_case: bool) -> bool {
        match &self.form {
            Form::Simple => simply_matches(&self.text, name, any_case),
            Form::Listed(globs) => globs.iter().any(|glob| simply_matches(glob, name, any_case)),
            Form::Full(globs) => {
                let (glob, matcher) = &globs[usize::from(any_case)];
                matcher.get_or_init(|| glob.compile_matcher()).is_match(name)
            }
        }
    }

    /// Whether it surely matches every name that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.text == other.text || (self.matches(other.as_str()) && !self.text.contains(['?', '[']))
    }
}

fn is_simple(glob: &str) -> bool {
    !glob.contains(['[', '{', '}', '\\']) && !glob.contains("**")
}

/// For `a.{b,c*}`.
fn listed(glob: &str) -> Option<Arc<[String]>> {
    let (start, endings) = glob.strip_suffix('}')?.split_once('{')?;
    let is_a_list = is_simple(start) && endings.split(',').all(|it| !it.is_empty() && is_simple(it));
    is_a_list.then(|| endings.split(',').map(|ending| format!("{start}{ending}")).collect())
}

/// Byte by byte, as `globset` does it.
fn simply_matches(glob: &str, name: &str, any_case: bool) -> bool {
    let (mut glob, mut name) = (glob.as_bytes(), name.as_bytes());
    // What follows the last star, and the part of the name that the star has not taken.
    let mut star: Option<(&[u8], &[u8])> = None;
    loop {
        (glob, name) = match (glob, name, star) {
            ([b'*'], ..) | ([], [], _) => return true,
            ([b'*', rest @ ..], ..) => *star.insert((rest, name)),
            ([wanted, rest @ ..], [byte, others @ ..], _)
                if *wanted == b'?' || wanted == byte || any_case && wanted.eq_ignore_ascii_case(byte) =>
            {
                (rest, others)
            }
            (_, _, Some((rest, [_, others @ ..]))) => *star.insert((rest, others)),
            _ => return false,
        };
    }
}

#[test]
fn a_pattern_matches_as_its_glob_does() {
    let globs =
        "a.b a.{b,c} {a.b,c} a.{b,} a,b a.{b*,c} {a,c}.b {a,c}.{b} a\\.b * *.b a*b*b ?.b ??.b a*{*b,c} É.b **/b [ac].b";
    for glob in globs.split(' ').chain([""]) {
        let pattern = Pattern::new(glob).unwrap();
        let [exact, any] = [false, true].map(|it| GlobBuilder::new(glob).case_insensitive(it).build().unwrap());
        let (exact, any) = (exact.compile_matcher(), any.compile_matcher());
        for name in ["a.b", "a.c", "a.", "a", "b", "c", "a,b", "a.bb", "c.b", "A.b", "é.b", "a/b.b", "abab.c", ""] {
            let own = (pattern.matches(name), pattern.matches_in_any_case(name));
            assert_eq!(own, (exact.is_match(name), any.is_match(name)), "{glob} on {name}");
        }
    }
}
