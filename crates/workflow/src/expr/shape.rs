//! Expressions that differ only in their quoted texts are parsed once. Parsing is slow, and most rules have one of a few
//! shapes.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cel::common::ast::{Expr as Node, IdedExpr, LiteralValue};

use super::parse::{children, parse_cel};
use super::reads::{self, Reads};

/// Bounds the memory of the shapes that are kept, by the length of their sources.
const MOST_KEPT_BYTES: usize = 16 << 10;

struct Shape {
    tree: IdedExpr,
    /// What the first expression of this shape read. Another differs only if it names a field in quotes.
    reads: Option<Arc<Reads>>,
}

/// Beside them is the length of their sources.
static KEPT: LazyLock<Mutex<(HashMap<String, Shape>, usize)>> = LazyLock::new(Mutex::default);

/// The tree of `source`, as the parser gives it.
pub(super) fn tree(source: &str) -> Result<IdedExpr, String> {
    let (shape, texts) = blanked(source).unwrap_or_else(|| (source.into(), Vec::new()));
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let known = kept().0.get(&shape).map(|it| it.tree.clone());
    let mut tree = match known {
        Some(tree) => tree,
        None => {
            // A fault must quote what was written.
            let Ok(tree) = parse_cel(&shape) else { return parse_cel(source) };
            let mut kept = kept();
            if kept.1 > MOST_KEPT_BYTES {
                *kept = Default::default();
            }
            kept.1 += shape.len();
            kept.0.insert(shape, Shape { tree: tree.clone(), reads: None });
            tree
        }
    };
    fill(&mut tree, &texts);
    Ok(tree)
}

/// What `tree` reads, shared with the others of the shape of its `source`, and its quoted texts.
pub(super) fn reads(source: &str, tree: &mut IdedExpr) -> Result<(Arc<Reads>, Vec<String>), String> {
    let mut reads = reads::collect(tree)?;
    let mut texts = std::mem::take(&mut reads.texts);
    texts.shrink_to_fit();
    let (reads, shape) = (Arc::new(reads), blanked(source));
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let first = shape.and_then(|(shape, _)| kept.0.get_mut(&shape));
    let first = first.map(|it| Arc::clone(it.reads.get_or_insert_with(|| Arc::clone(&reads))));
    Ok((first.filter(|it| *it == reads).unwrap_or(reads), texts))
}

/// `source` with a number in each pair of quotes, and the texts that stood there. `None` unless all are plain: with no
/// prefix, line break or triple quotes, and no escape but `\\`.
fn blanked(source: &str) -> Option<(String, Vec<String>)> {
    let (mut shape, mut texts, mut rest) = (String::new(), Vec::new(), source);
    while let Some(at) = rest.find(['"', '\'']) {
        let (code, quoted) = rest.split_at(at);
        let (quote, inner) = quoted.split_at(1);
        let (text, after) = inner.split_once(quote)?;
        let parts: Vec<_> = text.split("\\\\").collect();
        if code.ends_with(char::is_alphanumeric)
            || after.starts_with(['"', '\''])
            || parts.iter().any(|it| it.contains(['\\', '"', '\'', '\n', '\r']))
        {
            return None;
        }
        shape.extend([code, "'", texts.len().to_string().as_str(), "'"]);
        texts.push(parts.join("\\"));
        rest = after;
    }
    shape.push_str(rest);
    // A quote in a comment or in a name begins no text.
    (!shape.contains("//") && !shape.contains('`')).then_some((shape, texts))
}

fn fill(node: &mut IdedExpr, texts: &[String]) {
    if let Node::Literal(LiteralValue::String(number)) = &node.expr
        && let Some(text) = number.inner().parse::<usize>().ok().and_then(|at| texts.get(at))
    {
        node.expr = Node::Literal(LiteralValue::String(text.clone().into()));
    }
    children(node).into_iter().for_each(|child| fill(child, texts));
}

#[test]
fn a_tree_from_a_shape_is_the_parsers_own() {
    for source in [
        r#"args.a.startsWith("src/") || args.b in ['1', "0", ""]"#,
        r#"args.a.startsWith("é") || args.b in ['x', "http://y", "z"]"#,
        r#"args.a.matches("^\\d+\\\\$")"#,
        r#"args.a == "a\"b" || args.a == "it's" || args.a == '\n'"#,
        r#"r"\d" + """0""" + '0'"#,
        "{'a': args.?b}.exists(it, it == 'c')",
        "'a' // 'b'",
        "args.a == 'b' &&",
    ] {
        assert_eq!(tree(source), parse_cel(source), "{source}");
    }
    for name in ["a", "b"] {
        assert!(super::Expr::parse(&format!("args['{name}'] == 1")).unwrap().reads_field("args", name));
    }
}
