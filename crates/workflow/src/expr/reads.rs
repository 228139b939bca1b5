//! Finds what an expression reads, and refuses the functions that do not exist.

use std::collections::BTreeSet;

use cel::common::ast::{CallExpr, Expr as Node, IdedExpr, LiteralValue, operators};
use sayso_text::cited;
use sayso_text::suggest::with_suggestion;

use super::parse::{BUILT_IN, children};

/// Stands for `steps` in `has(steps.x)` and `steps.?x`. It holds only the outputs that are not null, so that both
/// treat a skipped step as absent.
pub(super) const PRESENT: &str = "@present";

const FUNCTIONS: &str = "bool bytes double duration dyn has int json matches size string timestamp type uint \
    lists.range strings.quote optional.none optional.of optional.ofNonZeroValue math.abs math.bitAnd math.bitNot \
    math.bitOr math.bitShiftLeft math.bitShiftRight math.bitXor math.ceil math.floor math.greatest math.isFinite \
    math.isInf math.isNaN math.least math.round math.sign math.sqrt math.trunc";

const METHODS: &str = "all charAt contains distinct endsWith exists exists_one filter flatten format getDate \
    getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours getMilliseconds getMinutes getMonth getSeconds \
    hasValue indexOf join lastIndexOf lowerAscii map matches optFlatMap optMap or orValue replace reverse size slice \
    sort sortBy split startsWith substring trim upperAscii value";

/// Names from other languages, with CEL's.
const FOREIGN: [(&str, &str); 7] = [
    ("size", "len length count"),
    ("lowerAscii", "lower toLowerCase"),
    ("upperAscii", "upper toUpperCase"),
    ("contains", "includes"),
    ("trim", "strip"),
    ("json", "toJSON toJson"),
    ("double", "float"),
];

/// What an expression reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reads {
    pub steps: BTreeSet<String>,
    /// The variables other than `steps`.
    pub variables: BTreeSet<String>,
    /// Each variable with the field that is read from it, or with `None` where it is read whole.
    pub fields: BTreeSet<(String, Option<String>)>,
    /// Whether it asks if a step has an output.
    pub(super) probes: bool,
    pub(super) texts: Vec<String>,
}

impl Reads {
    pub(super) fn of_path(path: &[&str]) -> Result<Self, String> {
        let mut reads = Self::default();
        path.first().map_or(Ok(()), |root| reads.note(root, path.get(1).copied()))?;
        Ok(reads)
    }

    fn note(&mut self, variable: &str, field: Option<&str>) -> Result<(), String> {
        if variable == "steps" {
            self.steps.insert(field.ok_or("a step must be named literally, as in `steps.ID`")?.into());
        } else {
            self.variables.insert(variable.into());
            self.fields.insert((variable.into(), field.map(Into::into)));
        }
        Ok(())
    }
}

pub(super) fn collect(tree: &mut IdedExpr) -> Result<Reads, String> {
    let mut reads = Reads::default();
    visit(tree, &mut Vec::new(), &mut reads)?;
    Ok(reads)
}

/// `bound` holds the variables of the comprehensions around `node`.
fn visit(node: &mut IdedExpr, bound: &mut Vec<String>, reads: &mut Reads) -> Result<(), String> {
    if let Some((name, field, probes)) = access(node) {
        if !bound.contains(name) && !BUILT_IN.contains(&name.as_str()) {
            reads.note(name, field)?;
            if probes && name == "steps" {
                *name = PRESENT.into();
                reads.probes = true;
            }
        }
        return Ok(());
    }
    match &mut node.expr {
        Node::Comprehension(it) => {
            visit(&mut it.iter_range, bound, reads)?;
            visit(&mut it.accu_init, bound, reads)?;
            let outer = bound.len();
            bound.extend([it.iter_var.clone(), it.accu_var.clone()]);
            for part in [&mut it.loop_cond, &mut it.loop_step, &mut it.result] {
                visit(part, bound, reads)?;
            }
            bound.truncate(outer);
            return Ok(());
        }
        Node::Call(call) => {
            check_function(call)?;
            if let (operators::IN, [key, map]) = (call.func_name.as_str(), call.args.as_slice())
                && let (Node::Literal(LiteralValue::String(key)), Node::Ident(name)) = (&key.expr, &map.expr)
                && name == "args"
                && !bound.contains(name)
            {
                reads.note(name, Some(key.inner()))?;
            }
        }
        Node::Literal(LiteralValue::String(text)) => reads.texts.push(text.inner().into()),
        Node::Struct(it) => return Err(format!("there is no type called {}", cited(&it.type_name))),
        _ => {}
    }
    children(node).into_iter().try_for_each(|child| visit(child, bound, reads))
}

/// For `name`, `name.field` and `name["field"]`: the name, the field, and whether it only asks if the field is there.
fn access(node: &mut IdedExpr) -> Option<(&mut String, Option<&str>, bool)> {
    let (operand, field, probes) = match &mut node.expr {
        Node::Ident(name) => return Some((name, None, false)),
        Node::Select(select) => (&mut *select.operand, select.field.as_str(), select.test),
        Node::Call(call) if is_lookup(&call.func_name) => match call.args.as_mut_slice() {
            [operand, IdedExpr { expr: Node::Literal(LiteralValue::String(field)), .. }] => {
                (operand, field.inner(), call.func_name != operators::INDEX)
            }
            _ => return None,
        },
        _ => return None,
    };
    match &mut operand.expr {
        Node::Ident(name) => Some((name, Some(field), probes)),
        _ => None,
    }
}

pub(super) fn is_lookup(function: &str) -> bool {
    [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT].contains(&function)
}

fn check_function(call: &CallExpr) -> Result<(), String> {
    let function = call.func_name.as_str();
    // Operators, and the functions that macros expand to.
    if !function.starts_with(|c: char| c.is_ascii_alphabetic()) || function.contains('@') {
        return Ok(());
    }
    let (name, known) = match call.target.as_ref().map(|target| &target.expr) {
        None => (function.to_owned(), FUNCTIONS),
        Some(Node::Ident(group)) if BUILT_IN.contains(&group.as_str()) => (format!("{group}.{function}"), FUNCTIONS),
        Some(_) => (function.to_owned(), METHODS),
    };
    let among = |names: &str, name: &str| names.split(' ').any(|it| it == name);
    if among(known, &name) {
        return Ok(());
    }
    let meant = FOREIGN.iter().find(|(_, theirs)| among(theirs, &name)).map_or(name.as_str(), |(ours, _)| ours);
    let message = format!("there is no function called {}", cited(&name));
    Err(match () {
        () if among(FUNCTIONS, meant) => format!("{message} here; write `{meant}(value)`"),
        () if among(METHODS, meant) => format!("{message} here; write `value.{meant}(…)`"),
        () => with_suggestion(message, &name, FUNCTIONS.split(' ').chain(METHODS.split(' '))),
    })
}
