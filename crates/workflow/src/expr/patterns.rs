//! `matches`, at a cost that follows what the pattern expands to: `\w{100}` is short to write and slow to compile.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cel::ExecutionError;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::meter::spend;

/// For each byte of a pattern, and for each range of characters in its expanded form.
const READING_COST: usize = 4096;
const RANGE_COST: usize = 256;

/// Bounds the memory of the patterns that are kept.
const MOST_KEPT_COST: usize = 1 << 27;

struct Compiled {
    regex: Regex,
    /// How many places a match can be at.
    places: usize,
    range_cost: usize,
}

type ByPattern = HashMap<String, Arc<Compiled>>;

thread_local! {
    /// The patterns that the running expression has paid for. Each expression pays anew, so that what it costs does not
    /// depend on what ran before.
    static PAID: RefCell<ByPattern> = RefCell::default();
}

/// A rule's pattern is matched on every call, and is compiled once. Beside them is what they cost together.
static KEPT: LazyLock<Mutex<(ByPattern, usize)>> = LazyLock::new(Mutex::default);

pub(super) fn forget() {
    PAID.with_borrow_mut(HashMap::clear);
}

pub(super) fn release(patterns: &[String]) {
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    for pattern in patterns {
        if let Some(compiled) = kept.0.remove(pattern) {
            kept.1 = kept.1.saturating_sub(reading_cost(pattern) + compiled.range_cost);
        }
    }
}

fn reading_cost(pattern: &str) -> usize {
    pattern.len().saturating_add(2).saturating_mul(READING_COST)
}

pub(super) fn matches(text: &str, pattern: &str) -> Result<bool, ExecutionError> {
    PAID.with_borrow_mut(|paid| {
        let compiled = match paid.get(pattern) {
            Some(known) => known,
            None => &*paid.entry(pattern.into()).or_insert(compile(pattern)?),
        };
        // At worst, every place in the pattern is tried at every byte.
        spend(text.len().saturating_mul(compiled.places) / 16)?;
        Ok(compiled.regex.is_match(text))
    })
}

fn compile(pattern: &str) -> Result<Arc<Compiled>, ExecutionError> {
    let invalid = |why: String| {
        let why = why.lines().last().unwrap_or_default().trim_start_matches("error: ");
        ExecutionError::function_error("matches", format!("{} is not a valid regex: {why}", sayso_text::cited(pattern)))
    };
    let reading_cost = reading_cost(pattern);
    spend(reading_cost)?;
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let known = kept().0.get(pattern).cloned();
    if let Some(known) = known {
        return spend(known.range_cost).map(|()| known);
    }
    let tree = regex_syntax::parse(pattern).map_err(|why| invalid(why.to_string()))?;
    let ranges = |class: &Class| match class {
        Class::Unicode(class) => class.ranges().len(),
        Class::Bytes(class) => class.ranges().len(),
    };
    let range_cost = size(&tree, ranges).saturating_mul(RANGE_COST);
    spend(range_cost)?;
    let regex = Regex::new(pattern).map_err(|why| invalid(why.to_string()))?;
    let compiled = Arc::new(Compiled { regex, places: size(&tree, |_| 1), range_cost });
    let mut kept = kept();
    if kept.1 > MOST_KEPT_COST {
        *kept = Default::default();
    }
    kept.1 += reading_cost + range_cost;
    kept.0.insert(pattern.into(), Arc::clone(&compiled));
    Ok(compiled)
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
