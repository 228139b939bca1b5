//! From the text of an expression to something that can run, within bounds that keep the stack small.

use std::sync::{Arc, OnceLock};

use cel::common::ast::{EntryExpr, Expr as Node, IdedExpr, LiteralValue};
use sayso_text::cited;

use super::narrow::Narrowed;
use super::reads::{self, Reads};
use super::{fault, meter, shape};

const MOST_BYTES: usize = 8192;
/// How deep the parser may recurse, and how deep the tree may be once macros are expanded.
const MOST_NESTING: u16 = 24;
const MOST_DEPTH: usize = 40;
/// Unoptimised, the library's parser takes about 200 KiB of stack for each level, so it gets a stack of its own.
const PARSER_STACK: usize = 16 << 20;

const KEYWORDS: [&str; 4] = ["true", "false", "null", "in"];
/// The names of types and of groups of functions.
pub(super) const BUILT_IN: [&str; 14] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "string",
    "type",
    "uint",
    "lists",
    "math",
    "optional",
    "strings",
];
const SET_ASIDE: [&str; 17] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];

#[derive(Debug)]
pub(super) struct Parsed {
    /// A tree is made when it is first run, since few of the rules ever are.
    pub program: OnceLock<Result<Box<Program>, String>>,
    pub reads: Arc<Reads>,
    pub texts: Vec<String>,
    pub clues: Option<Vec<super::clues::Clue>>,
}

#[derive(Debug)]
pub(super) enum Program {
    Text(String),
    /// `a.b.c`, which most expressions are. It needs neither the CEL parser nor its interpreter.
    Path(Vec<String>),
    Tree {
        whole: IdedExpr,
        narrowed: Option<Box<Narrowed>>,
    },
}

/// Whether `name` can follow a dot.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !KEYWORDS.contains(&name)
}

/// Whether CEL has its own use for `name`, so that it cannot be a variable.
pub fn is_reserved(name: &str) -> bool {
    BUILT_IN.contains(&name) || SET_ASIDE.contains(&name)
}

pub(super) fn parse(source: &str) -> Result<Parsed, String> {
    if source.is_empty() {
        return Err("the expression is empty".into());
    }
    if source.len() > MOST_BYTES {
        return Err(format!("the expression is longer than {MOST_BYTES} bytes; split it over `set` steps"));
    }
    let path: Vec<&str> = source.split('.').collect();
    if path.iter().all(|name| is_identifier(name)) && path.first().is_some_and(|root| !is_reserved(root)) {
        let reads = Arc::new(Reads::of_path(&path)?);
        let program = Box::new(Program::Path(path.into_iter().map(Into::into).collect()));
        return Ok(Parsed { program: OnceLock::from(Ok(program)), reads, texts: Vec::new(), clues: None });
    }
    let mut tree = shape::tree(source)?;
    let (clues, (reads, texts)) = (super::clues::of(&tree), shape::reads(source, &mut tree)?);
    let program = match &tree.expr {
        Node::Literal(LiteralValue::String(text)) => OnceLock::from(Ok(Box::new(Program::Text(text.inner().into())))),
        _ => OnceLock::new(),
    };
    Ok(Parsed { program, reads, texts, clues })
}

impl Parsed {
    /// The program, if it is made already. A text or a path always is.
    pub fn ready(&self) -> Option<&Program> {
        self.program.get()?.as_deref().ok()
    }

    pub fn program(&self, source: &str) -> Result<&Program, String> {
        let make = || -> Result<Box<Program>, String> {
            let mut tree = shape::tree(source)?;
            let narrowed = Narrowed::of(tree.clone()).map(Box::new);
            // This also marks where it asks whether a step has an output.
            reads::collect(&mut tree)?;
            Ok(Box::new(Program::Tree { whole: meter::install(tree), narrowed }))
        };
        self.program.get_or_init(make).as_deref().map_err(Clone::clone)
    }
}

pub(super) fn parse_cel(source: &str) -> Result<IdedExpr, String> {
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, || parse_here(source));
        let parser = parser.map_err(|error| format!("the expression parser could not start: {error}"))?;
        parser.join().unwrap_or_else(|_| Err(fault::LIBRARY.into()))
    })
}

fn parse_here(source: &str) -> Result<IdedExpr, String> {
    let too_deep = || format!("{} is nested too deeply; split it over `set` steps", cited(source));
    let parser = meter::ENV.parser().max_recursion_depth(MOST_NESTING).error_recovery_limit(1);
    if nesting(source) > MOST_NESTING.into() {
        return Err(too_deep());
    }
    let mut tree = parser.parse(source).map_err(|errors| {
        match errors.errors.iter().any(|it| it.msg.to_lowercase().contains("recursion")) {
            true => too_deep(),
            false => fault::syntax(source, &errors),
        }
    })?;
    if fits(&mut tree, MOST_DEPTH) { Ok(tree) } else { Err(too_deep()) }
}

fn fits(node: &mut IdedExpr, depth: usize) -> bool {
    depth > 0 && children(node).into_iter().all(|child| fits(child, depth - 1))
}

pub(super) fn children(node: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut node.expr {
        Node::Select(select) => vec![&mut select.operand],
        Node::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Node::Comprehension(it) => {
            vec![&mut it.iter_range, &mut it.accu_init, &mut it.loop_cond, &mut it.loop_step, &mut it.result]
        }
        Node::List(list) => list.elements.iter_mut().collect(),
        Node::Map(map) => {
            let entries = map.entries.iter_mut().map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            });
            entries.flatten().collect()
        }
        Node::Ident(_) | Node::Literal(_) | Node::Struct(_) | Node::Unspecified => Vec::new(),
    }
}

/// Splits `text` at the `}}` that ends the expression it starts with.
pub fn closing(text: &str) -> Option<(&str, &str)> {
    let mut open = 0_usize;
    for (at, byte) in unquoted(text) {
        match byte {
            b'{' => open += 1,
            b'}' if open > 0 => open -= 1,
            b'}' if text.get(at..)?.starts_with("}}") => return Some((text.get(..at)?, text.get(at + 2..)?)),
            _ => {}
        }
    }
    None
}

fn nesting(source: &str) -> usize {
    let depths = unquoted(source).scan(0_usize, |depth, (_, byte)| {
        *depth = (*depth + usize::from(b"([{".contains(&byte))).saturating_sub(b")]}".contains(&byte).into());
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// The bytes of `text` that are outside CEL's quotes, each with its offset.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        while let quote @ (b'"' | b'\'') = *bytes.get(at)? {
            let raw = matches!(bytes.get(..at)?, [.., b'r' | b'R'] | [.., b'r' | b'R', b'b' | b'B']);
            let marks = [quote; 3];
            let marks = if bytes.get(at..)?.starts_with(&marks) { &marks[..] } else { &marks[..1] };
            at += marks.len();
            while !bytes.get(at..)?.starts_with(marks) {
                at += if *bytes.get(at)? == b'\\' && !raw { 2 } else { 1 };
            }
            at += marks.len();
        }
        at += 1;
        Some((at - 1, *bytes.get(at - 1)?))
    })
}
