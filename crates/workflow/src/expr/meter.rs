//! Runs an expression on a budget.
//!
//! The CEL library has no cost limit, so calls that charge one are spliced into the tree. Every value is paid for
//! where it is read or made, and every loop before it starts. The few functions whose work is not linear in their
//! arguments pay first too. Cost is counted, never timed, so a refusal does not depend on the machine.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

use cel::ExecutionError;
use cel::common::ast::{CallExpr, Expr as Node, IdedExpr, ListExpr, LiteralValue};
use cel::common::functions::Function;
use cel::common::types::{CelBool, CelBytes, CelInt, CelList, CelMap, CelOptional, CelString, DYN_TYPE};
use cel::common::value::{CowVal, Val};
use serde_json::Value;

use super::parse::children;
use super::reads::{PRESENT, Reads, is_lookup};
use super::{Scope, convert, fault, numbers, patterns};

/// Roughly, in bytes touched.
const BUDGET: usize = 128 << 20;
const NODE_COST: usize = 32;
const NOT_LINEAR: [&str; 6] = ["replace", "join", "distinct", "matches", "indexOf", "lastIndexOf"];

thread_local! {
    /// What the running expression may still spend; `None` once it has overspent. The library's functions are plain
    /// function pointers, with no other way to share state.
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
    static DONE: Cell<usize> = const { Cell::new(0) };
}

/// The work of all expressions on this thread so far. Only the difference between two readings means anything.
pub fn work_done() -> usize {
    DONE.get()
}

/// Counts the copy of one value for the interpreter. It is not charged to the expression, whose writer has no say in it.
pub(super) fn note_copy(value: &Value) {
    DONE.set(DONE.get().wrapping_add(NODE_COST + value.as_str().map_or(0, str::len)));
}

pub(super) static ENV: LazyLock<Arc<cel::Env>> = LazyLock::new(|| {
    let mut env = cel::Env::stdlib();
    // Adding fails only on a name clash, which the tests of these functions would show.
    for extension in [cel::extensions::strings, cel::extensions::lists, cel::extensions::math] {
        let _ = env.add_extension(extension);
    }
    let own: [(&str, usize, Function); 6] = [
        ("json", 1, json),
        ("@pay", 1, pay),
        ("@count", 1, count),
        ("@loop", 2, items),
        ("@apply", 2, apply),
        ("@calculate", 3, calculate),
    ];
    for (name, arity, function) in own {
        let _ = env.add_overload(name, name, (0..arity).map(|_| DYN_TYPE).collect(), function);
    }
    Arc::new(env)
});

type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub(super) fn run(tree: &IdedExpr, reads: &Reads, scope: &dyn Scope) -> Result<Value, String> {
    let mut context = cel::Context::with_env(Arc::clone(&ENV));
    let steps: Vec<_> = reads.steps.iter().filter_map(|id| Some((id, scope.step(id)?))).collect();
    context.add_variable_from_value("steps", convert::map_to_cel(steps.iter().copied()));
    if reads.probes {
        context.add_variable_from_value(PRESENT, convert::map_to_cel(steps.into_iter().filter(|it| !it.1.is_null())));
    }
    for (name, value) in reads.variables.iter().filter_map(|name| Some((name, scope.variable(name)?))) {
        context.add_variable_from_value(name, convert::to_cel(value));
    }
    LEFT.set(Some(BUDGET));
    patterns::forget();
    let value = context.resolve(tree);
    DONE.set(DONE.get().wrapping_add(BUDGET - LEFT.get().unwrap_or(0)));
    // `||` and `exists` can swallow the error of an overspent branch.
    if LEFT.get().is_none() {
        return Err("it takes too much work; filter the data first, or use `for_each`".into());
    }
    convert::to_json(&value.map_err(|error| fault::execution(&error))?)
}

/// `tree`, with the calls that charge for it.
pub(super) fn install(mut tree: IdedExpr) -> IdedExpr {
    meter(&mut tree, true);
    tree
}

/// Returns the cost of passing through `node` once. `whole` is false where only a part of its value is used.
fn meter(node: &mut IdedExpr, whole: bool) -> usize {
    let (paid, passes_part) = match &node.expr {
        Node::Literal(LiteralValue::String(text)) => return NODE_COST + text.inner().len(),
        Node::Literal(LiteralValue::Bytes(bytes)) => return NODE_COST + bytes.inner().len(),
        // The accumulator is left as it is, so that the library still sees the loops that only append.
        Node::Ident(name) => (whole && name != "@result" && !super::is_reserved(name), false),
        Node::Select(_) => (whole, true),
        Node::Call(call) if is_lookup(&call.func_name) || call.func_name == "size" => (whole, true),
        Node::Call(call) => (call.func_name.starts_with(|c: char| c.is_ascii_alphabetic()), false),
        _ => (false, false),
    };
    let is_size = matches!(&node.expr, Node::Call(call) if call.func_name == "size");
    let parts = children(node).into_iter().enumerate();
    let costs: Vec<usize> = parts.map(|(index, child)| meter(child, !passes_part || index > 0)).collect();
    let cost = NODE_COST + costs.iter().sum::<usize>();
    match &mut node.expr {
        Node::Comprehension(it) => {
            let round = i64::try_from(costs.iter().skip(2).sum::<usize>()).unwrap_or(i64::MAX);
            let round = leaf(Node::Literal(LiteralValue::Int(round.into())));
            it.iter_range = call("@loop", None, vec![std::mem::take(&mut it.iter_range), round]);
            // `all` and `exists` go on after an error in a round, but not after one in their condition.
            if !matches!(it.loop_cond.expr, Node::Literal(_)) {
                it.loop_cond = call("@pay", None, vec![std::mem::take(&mut it.loop_cond)]);
            }
        }
        Node::Call(it) if it.func_name == "range" => {
            it.args = it.args.drain(..).map(|count| call("@count", None, vec![count])).collect();
        }
        Node::Call(it) if numbers::is_arithmetic(it) => {
            let operator = std::mem::replace(&mut it.func_name, "@calculate".into());
            it.args.insert(0, leaf(Node::Literal(LiteralValue::String(operator.into()))));
        }
        Node::Call(it) if NOT_LINEAR.contains(&it.func_name.as_str()) => {
            let name = leaf(Node::Literal(LiteralValue::String(it.func_name.clone().into())));
            let args = it.target.take().map(|target| *target).into_iter().chain(it.args.drain(..)).collect();
            *node = call("@apply", None, vec![name, leaf(Node::List(ListExpr::new(args)))]);
        }
        _ => {}
    }
    if paid && !is_size {
        *node = call("@pay", None, vec![std::mem::take(node)]);
    }
    cost
}

fn leaf(expr: Node) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn call(name: &str, target: Option<IdedExpr>, args: Vec<IdedExpr>) -> IdedExpr {
    leaf(Node::Call(CallExpr { func_name: name.into(), target: target.map(Box::new), args }))
}

pub(super) fn spend(cost: usize) -> Result<(), ExecutionError> {
    LEFT.set(LEFT.get().and_then(|left| left.checked_sub(cost)));
    LEFT.get().map(drop).ok_or(ExecutionError::MissingArgumentOrTarget)
}

fn weight(value: &dyn Val) -> usize {
    let inner = if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len()
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| weight(item.as_ref())).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, item)| weight(key.inner()) + weight(item.as_ref())).sum()
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        optional.option().map_or(0, weight)
    } else {
        value.downcast_ref::<CelBytes>().map_or(0, |bytes| bytes.inner().len())
    };
    NODE_COST + inner
}

fn arguments<'b, 'v, const N: usize>(args: Vec<CowVal<'b, 'v>>) -> Result<[CowVal<'b, 'v>; N], ExecutionError> {
    spend(0)?;
    args.try_into().map_err(|_| ExecutionError::MissingArgumentOrTarget)
}

fn pay<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    let [value] = arguments(args)?;
    spend(weight(value.as_ref()))?;
    Ok(value)
}

/// Pays for a list of so many items before it is made.
fn count<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    let [count] = arguments(args)?;
    spend(whole_number(count.as_ref()).saturating_mul(NODE_COST))?;
    Ok(count)
}

fn whole_number(value: &dyn Val) -> usize {
    value.downcast_ref::<CelInt>().and_then(|number| usize::try_from(*number.inner()).ok()).unwrap_or(0)
}

/// Pays for a loop's rounds. A map gives its keys in order, where the library would give them at random.
fn items<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    let [mut range, round] = arguments(args)?;
    if let Some(map) = range.downcast_ref::<CelMap>() {
        let mut keys: Vec<_> = map.inner().keys().collect();
        keys.sort();
        let keys: Vec<_> = keys.into_iter().map(|key| key.inner().clone_as_boxed()).collect();
        range = CowVal::owned(CelList::from(keys));
    }
    let round = whole_number(round.as_ref());
    spend(range.downcast_ref::<CelList>().map_or(0, |list| list.inner().len()).saturating_mul(round))?;
    Ok(range)
}

/// Pays for one of [`NOT_LINEAR`], and then calls it.
fn apply<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    let [name, args] = arguments(args)?;
    let name = name.downcast_ref::<CelString>().map_or("", |name| name.inner());
    let args = args.downcast_ref::<CelList>().map_or(&[][..], |list| list.inner());
    let text = |index: usize| args.get(index).and_then(|it| it.downcast_ref::<CelString>()).map_or("", |it| it.inner());
    let count = args.first().and_then(|it| it.downcast_ref::<CelList>()).map_or(0, |list| list.inner().len());
    spend(match name {
        "replace" => text(0).matches(text(1)).count().saturating_mul(text(2).len()),
        "join" => count.saturating_mul(text(1).len()),
        "distinct" => count.saturating_mul(count),
        "matches" if args.len() == 2 && args.iter().all(|it| it.downcast_ref::<CelString>().is_some()) => {
            return Ok(CowVal::owned(CelBool::from(patterns::matches(text(0), text(1))?)));
        }
        _ => text(0).len().saturating_mul(text(1).len()) / 64,
    })?;
    let mut context = cel::Context::with_env(Arc::clone(&ENV));
    let mut names = Vec::new();
    for (index, arg) in args.iter().enumerate() {
        context.add_variable_as_val(format!("@{index}"), arg.clone_as_boxed());
        names.push(leaf(Node::Ident(format!("@{index}"))));
    }
    let mut names = names.into_iter();
    let result = context.resolve(&call(name, names.next(), names.collect()))?;
    Ok(CowVal::Owned(Box::<dyn Val>::try_from(result)?))
}

fn calculate<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    let [operator, left, right] = arguments(args)?;
    let operator = operator.downcast_ref::<CelString>().map_or("", |name| name.inner());
    numbers::calculate(operator, left.as_ref(), right.as_ref()).map(CowVal::Owned)
}

/// `json(value)`: the value as JSON text.
fn json<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    let [value] = arguments(args)?;
    let value = convert::to_json(&cel::Value::try_from(value.as_ref())?);
    let value = value.map_err(|why| ExecutionError::function_error("json", why))?;
    Ok(CowVal::owned(CelString::from(value.to_string())))
}
