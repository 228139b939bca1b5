//! Short words for what went wrong in an expression. The library's own messages hold whole values and grammar rules.

use cel::{ExecutionError, ParseErrors};
use sayso_text::suggest::nearest;
use sayso_text::{cited, listed, show};
use serde_json::Value;

/// Said when the library panics. That fails the one expression, and not the process that holds every run.
pub(super) const LIBRARY: &str = "the CEL library cannot handle this expression";

/// What people bring from other languages, and CEL's way.
const HABITS: [(&str, &str); 9] = [
    ("\u{a0}", "it has a no-break space; use plain spaces"),
    ("${{", "leave out the inner `${{ }}`"),
    (" and ", "write `&&` for and"),
    (" or ", "write `||` for or"),
    ("not ", "write `!` for not"),
    ("===", "compare with `==`"),
    (" = ", "compare with `==`"),
    ("“", "use straight quotes"),
    ("‘", "use straight quotes"),
];

pub(super) fn syntax(source: &str, errors: &ParseErrors) -> String {
    let habit = HABITS.iter().find(|(mark, _)| source.contains(mark)).map(|(_, cure)| (*cure).to_owned());
    let why = habit.or_else(|| {
        let error = errors.errors.iter().find(|it| it.pos.0 > 0)?;
        if !error.msg.starts_with("Syntax error") {
            return Some(show::line(&show::clip(&error.msg, 100)));
        }
        let line = source.lines().nth(usize::try_from(error.pos.0 - 1).ok()?)?;
        let rest: String = line.chars().skip(usize::try_from(error.pos.1 - 1).ok()?).take(20).collect();
        Some(if rest.is_empty() { "it ends too soon".into() } else { format!("it goes wrong at {}", cited(&rest)) })
    });
    format!(
        "{} is not a valid expression: {}",
        cited(source),
        why.as_deref().unwrap_or("check its brackets and quotes")
    )
}

pub(super) fn execution(error: &ExecutionError) -> String {
    match error {
        ExecutionError::NoSuchKey(key) => format!("there is no field {}", cited(key)),
        ExecutionError::UndeclaredReference(name) => format!("{} has no value here", cited(name)),
        ExecutionError::NoSuchOverload(it) => mismatch(it.function(), it.argument_types()),
        ExecutionError::UnsupportedBinaryOperator(operator, left, right) => {
            mismatch(operator, &[left.type_of().to_string(), right.type_of().to_string()])
        }
        ExecutionError::ValuesNotComparable(left, right) => {
            format!("{} cannot be compared with {}", left.type_of(), right.type_of())
        }
        ExecutionError::UnexpectedType { got, want } => format!("it needs {want} where there is {got}"),
        ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => "it divides by zero".into(),
        ExecutionError::Overflow(..) => "the result is out of range".into(),
        ExecutionError::IndexOutOfBounds(_) => "the list has no item at that index".into(),
        ExecutionError::FunctionError { function, message } => {
            format!("`{function}`: {}", show::line(&show::clip(message, 120)))
        }
        // What follows the first bracket is a dump of a value.
        other => show::line(&show::clip(other.to_string().split('(').next().unwrap_or_default(), 120)),
    }
}

fn mismatch(function: &str, types: &[String]) -> String {
    let has = |names: &[&str]| types.iter().any(|it| names.contains(&it.as_str()));
    let cure = match () {
        () if has(&["null", "null_type"]) => "; a skipped step reads as null",
        () if has(&["int"]) && has(&["double", "float"]) => "; convert with `int()`",
        () if has(&["int", "double", "float"]) && has(&["string"]) => {
            "; convert with `string()`, `int()` or `double()`"
        }
        () => "",
    };
    format!("`{}` does not work on {}{cure}", function.trim_matches(['_', '@']), listed(types, "and"))
}

pub(super) fn no_field(value: &Value, field: &str) -> String {
    let Some(fields) = value.as_object() else { return format!("{} has no field {}", kind(value), cited(field)) };
    let help = match nearest(field, fields.keys().map(String::as_str)) {
        Some(near) => format!("; did you mean {}?", cited(near)),
        None if (1..=8).contains(&fields.len()) => {
            format!(", only {}", listed(fields.keys().map(|it| cited(it)), "and"))
        }
        None => String::new(),
    };
    format!("there is no field {}{help}", cited(field))
}

pub(super) fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
