//! Arithmetic that mixes whole and fractional numbers.
//!
//! CEL refuses to, but JSON has one kind of number: a tool that gives 57.5 today gives 58 tomorrow, and the same
//! expression must work on both.

use cel::ExecutionError;
use cel::common::ast::{CallExpr, Expr as Node, operators};
use cel::common::types::{CelDouble, CelInt, CelUInt};
use cel::common::value::{CowVal, Val};

const OPERATORS: [&str; 4] = [operators::ADD, operators::SUBSTRACT, operators::MULTIPLY, operators::DIVIDE];

/// A loop's own accumulator is left to the library.
pub(super) fn is_arithmetic(call: &CallExpr) -> bool {
    let accumulates = call.args.first().is_some_and(|it| matches!(&it.expr, Node::Ident(name) if name == "@result"));
    OPERATORS.contains(&call.func_name.as_str()) && !accumulates
}

pub(super) fn calculate<'v>(
    operator: &str,
    left: &(dyn Val + 'v),
    right: &(dyn Val + 'v),
) -> Result<Box<dyn Val + 'v>, ExecutionError> {
    let (wide_left, wide_right) = (widened(left, right), widened(right, left));
    let left: &(dyn Val + 'v) = match &wide_left {
        Some(wide) => wide,
        None => left,
    };
    let right: &(dyn Val + 'v) = match &wide_right {
        Some(wide) => wide,
        None => right,
    };
    let result = match operator {
        operators::ADD => left.as_adder().map(|it| it.add(right)),
        operators::SUBSTRACT => left.as_subtractor().map(|it| it.sub(right)),
        operators::MULTIPLY => left.as_multiplier().map(|it| it.mul(right)),
        _ => left.as_divider().map(|it| it.div(right)),
    };
    let unsupported = || match (cel::Value::try_from(left), cel::Value::try_from(right)) {
        (Ok(left), Ok(right)) => ExecutionError::UnsupportedBinaryOperator("arithmetic", left, right),
        (Err(error), _) | (_, Err(error)) => error,
    };
    result.ok_or_else(unsupported)?.map(CowVal::into_owned)
}

/// A whole `number` as a fractional one, if `other` is fractional.
fn widened(number: &dyn Val, other: &dyn Val) -> Option<CelDouble> {
    other.downcast_ref::<CelDouble>()?;
    let signed = number.downcast_ref::<CelInt>().map(|it| *it.inner() as f64);
    signed.or_else(|| Some(*number.downcast_ref::<CelUInt>()?.inner() as f64)).map(CelDouble::from)
}
