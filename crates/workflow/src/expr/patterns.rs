//! `matches`, at a cost that follows what the pattern expands to: `\w{100}` is short to write and slow to compile.

use std::cell::RefCell;
use std::collections::HashMap;

use cel::ExecutionError;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::meter::spend;

/// For each byte of a pattern, and for each range of characters in its expanded form.
const READING_COST: usize = 4096;
const RANGE_COST: usize = 256;

thread_local! {
    /// The patterns of the running expression, each with its number of places. None outlives the expression, so that
    /// what it costs does not depend on what ran before.
    static COMPILED: RefCell<HashMap<String, (Regex, usize)>> = RefCell::default();
}

pub(super) fn forget() {
    COMPILED.with_borrow_mut(HashMap::clear);
}

pub(super) fn matches(text: &str, pattern: &str) -> Result<bool, ExecutionError> {
    COMPILED.with_borrow_mut(|compiled| {
        let (regex, places) = match compiled.get(pattern) {
            Some(known) => known,
            None => &*compiled.entry(pattern.into()).or_insert(compile(pattern)?),
        };
        // At worst, every place in the pattern is tried at every byte.
        spend(text.len().saturating_mul(*places) / 16)?;
        Ok(regex.is_match(text))
    })
}

fn compile(pattern: &str) -> Result<(Regex, usize), ExecutionError> {
    let invalid = |why: String| {
        let why = why.lines().last().unwrap_or_default().trim_start_matches("error: ");
        ExecutionError::function_error("matches", format!("{} is not a valid regex: {why}", sayso_text::cited(pattern)))
    };
    spend(pattern.len().saturating_add(2).saturating_mul(READING_COST))?;
    let tree = regex_syntax::parse(pattern).map_err(|why| invalid(why.to_string()))?;
    let ranges = |class: &Class| match class {
        Class::Unicode(class) => class.ranges().len(),
        Class::Bytes(class) => class.ranges().len(),
    };
    spend(size(&tree, ranges).saturating_mul(RANGE_COST))?;
    Ok((Regex::new(pattern).map_err(|why| invalid(why.to_string()))?, size(&tree, |_| 1)))
}

/// The size of `tree` with its repetitions written out. The parser bounds its depth.
fn size(tree: &Hir, of_class: fn(&Class) -> usize) -> usize {
    match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(class) => of_class(class),
        HirKind::Repetition(it) => size(&it.sub, of_class).saturating_mul(it.max.unwrap_or(it.min).max(1) as usize),
        HirKind::Capture(it) => size(&it.sub, of_class),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(|part| size(part, of_class)).fold(0, usize::saturating_add)
        }
    }
}
