//! Gives the interpreter only the parts of its variables that an expression names.
//!
//! The interpreter needs its own copy of whatever it is given. Copying all of `inputs` for `inputs.list[index]` would
//! make a loop over that list quadratic. So such paths are followed in the JSON, and stand in the tree as variables.

use std::borrow::Cow;

use cel::common::ast::{Expr as Node, IdedExpr, LiteralValue, operators};
use serde_json::Value;

use super::parse::{children, is_reserved};
use super::reads::{self, Reads};
use super::{Scope, meter};

/// An expression's tree with `@0`, `@1` and so on in the place of its paths.
#[derive(Debug)]
pub(super) struct Narrowed {
    tree: IdedExpr,
    reads: Reads,
    paths: Vec<Path>,
}

#[derive(Debug)]
enum Path {
    Variable(String),
    Step(String),
    Literal(Value),
    /// A field or an item of the first, which the second names.
    Part(Box<Self>, Box<Self>),
    Size(Box<Self>),
    /// A position plus or minus a number.
    Offset(Box<Self>, i64),
}

impl Narrowed {
    /// `None` if the tree has no path to take out.
    pub fn of(mut tree: IdedExpr) -> Option<Self> {
        let mut paths = Vec::new();
        lift(&mut tree, &mut Vec::new(), &mut paths);
        let reads = reads::collect(&mut tree).ok().filter(|_| !paths.is_empty())?;
        Some(Self { tree: meter::install(tree), reads, paths })
    }

    /// `None` if a path leads nowhere. That may be no fault, as behind a `has()`, and only the whole tree can tell.
    pub fn run(&self, scope: &dyn Scope) -> Option<Result<Value, String>> {
        let values = self.paths.iter().map(|path| path.follow(scope)).collect::<Option<_>>()?;
        Some(meter::run(&self.tree, &self.reads, &Lifted { scope, values }))
    }
}

/// `bound` holds the variables of the comprehensions around `node`.
fn lift(node: &mut IdedExpr, bound: &mut Vec<String>, paths: &mut Vec<Path>) {
    if let Some(path @ (Path::Part(..) | Path::Size(_))) = Path::of(node, bound) {
        node.expr = Node::Ident(format!("@{}", paths.len()));
        return paths.push(path);
    }
    let outer = bound.len();
    if let Node::Comprehension(it) = &node.expr {
        bound.extend([it.iter_var.clone(), it.accu_var.clone()]);
    }
    children(node).into_iter().for_each(|child| lift(child, bound, paths));
    bound.truncate(outer);
}

impl Path {
    fn of(node: &IdedExpr, bound: &[String]) -> Option<Self> {
        let inner = |node| Self::of(node, bound).map(Box::new);
        let part = |whole: Box<Self>, key: Box<Self>| match (&*whole, &*key) {
            (Self::Variable(name), Self::Literal(Value::String(id))) if name == "steps" => Self::Step(id.clone()),
            _ => Self::Part(whole, key),
        };
        Some(match &node.expr {
            Node::Ident(name) if !bound.contains(name) && !is_reserved(name) => Self::Variable(name.clone()),
            Node::Literal(LiteralValue::String(text)) => Self::Literal(text.inner().into()),
            Node::Literal(LiteralValue::Int(number)) => Self::Literal((*number.inner()).into()),
            Node::Select(it) if !it.test => {
                part(inner(&it.operand)?, Box::new(Self::Literal(it.field.as_str().into())))
            }
            Node::Call(it) => match (it.func_name.as_str(), it.target.as_deref(), it.args.as_slice()) {
                (operators::INDEX, None, [whole, key]) => part(inner(whole)?, inner(key)?),
                ("size", Some(whole), []) | ("size", None, [whole]) => Self::Size(inner(whole)?),
                (sign @ (operators::ADD | operators::SUBSTRACT), None, [from, by]) => {
                    let Self::Literal(by) = *inner(by)? else { return None };
                    Self::Offset(inner(from)?, by.as_i64()?.checked_mul(if sign == operators::ADD { 1 } else { -1 })?)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn follow<'a>(&'a self, scope: &'a dyn Scope) -> Option<Cow<'a, Value>> {
        Some(match self {
            Self::Variable(name) => Cow::Borrowed(scope.variable(name)?),
            Self::Step(id) => Cow::Borrowed(scope.step(id)?),
            Self::Literal(value) => Cow::Borrowed(value),
            Self::Part(whole, key) => {
                let Cow::Borrowed(whole) = whole.follow(scope)? else { return None };
                Cow::Borrowed(match &*key.follow(scope)? {
                    Value::String(field) => whole.get(field)?,
                    position => whole.get(usize::try_from(position.as_i64()?).ok()?)?,
                })
            }
            Self::Size(whole) => Cow::Owned(match &*whole.follow(scope)? {
                Value::Array(items) => items.len().into(),
                Value::Object(fields) => fields.len().into(),
                Value::String(text) => text.chars().count().into(),
                _ => return None,
            }),
            Self::Offset(from, by) => Cow::Owned(from.follow(scope)?.as_i64()?.checked_add(*by)?.into()),
        })
    }
}

struct Lifted<'a> {
    scope: &'a dyn Scope,
    values: Vec<Cow<'a, Value>>,
}

impl Scope for Lifted<'_> {
    fn variable(&self, name: &str) -> Option<&Value> {
        match name.strip_prefix('@') {
            Some(number) => self.values.get(number.parse::<usize>().ok()?).map(AsRef::as_ref),
            None => self.scope.variable(name),
        }
    }

    fn step(&self, id: &str) -> Option<&Value> {
        self.scope.step(id)
    }
}
