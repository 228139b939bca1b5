//! Texts of which an argument must hold one for a condition to be true. They rule out most rules without evaluating them.

use cel::common::ast::{Expr as Node, IdedExpr, LiteralValue, operators};
use regex_syntax::hir::literal::Extractor;

/// The name of a field of `args`, and a text to look for in it.
pub(super) type Clue = (String, String);

/// `None` if the condition may hold, or fail, whatever texts the arguments have.
pub(super) fn of(node: &IdedExpr) -> Option<Vec<Clue>> {
    let Node::Call(call) = &node.expr else { return None };
    let one = |subject: &IdedExpr, wanted: &IdedExpr| Some((field(subject)?.to_owned(), text(wanted)?.to_owned()));
    match (call.func_name.as_str(), call.target.as_deref(), call.args.as_slice()) {
        // What comes first is evaluated first, and a bare name cannot fail.
        (operators::LOGICAL_AND, None, [first, second]) if matches!(first.expr, Node::Ident(_)) => of(second),
        (operators::LOGICAL_AND, None, [first, _]) => of(first),
        (operators::LOGICAL_OR, None, [first, second]) => Some([of(first)?, of(second)?].concat()),
        (operators::EQUALS, None, [subject, wanted])
        | ("startsWith" | "endsWith" | "contains", Some(subject), [wanted]) => Some(vec![one(subject, wanted)?]),
        (operators::IN, None, [subject, IdedExpr { expr: Node::List(list), .. }]) => {
            list.elements.iter().map(|wanted| one(subject, wanted)).collect()
        }
        ("matches", Some(subject), [pattern]) => {
            let starts = Extractor::new().extract(&regex_syntax::parse(text(pattern)?).ok()?);
            let clue = |start: &[u8]| Some((field(subject)?.to_owned(), str::from_utf8(start).ok()?.to_owned()));
            starts.literals()?.iter().map(|start| clue(start.as_bytes())).collect()
        }
        _ => None,
    }
}

fn field(node: &IdedExpr) -> Option<&str> {
    let Node::Select(select) = &node.expr else { return None };
    (matches!(&select.operand.expr, Node::Ident(name) if name == "args") && !select.test).then_some(&select.field)
}

fn text(node: &IdedExpr) -> Option<&str> {
    if let Node::Literal(LiteralValue::String(text)) = &node.expr { Some(text.inner()) } else { None }
}

#[test]
fn a_condition_is_ruled_out_only_where_it_is_surely_false() {
    use serde_json::json;
    let args = [json!({ "a": "git status" }), json!({ "a": "rm x", "b": "y" }), json!({ "a": 3 }), json!({})];
    for (source, ruled_out) in [
        ("args.a.startsWith('git')", 1),
        ("args.a in ['ls', 'pwd']", 2),
        ("args.a == 'ls' || args.b == 'z'", 1),
        ("yes && args.a.matches('^(git|hg) ') && args.b == 'y'", 1),
        ("args.b == 'y' && args.a == 'ls'", 0),
        ("!args.a.contains('git')", 0),
        ("args.a.matches('.*status')", 0),
    ] {
        let when = super::Expr::parse(source).unwrap();
        let may_hold = |args: &serde_json::Value| {
            when.may_hold(|name, text| args[name].as_str().is_none_or(|it| it.contains(text)))
        };
        let out: Vec<_> = args.iter().filter(|args| !may_hold(args)).collect();
        assert_eq!(out.len(), ruled_out, "{source}");
        out.iter()
            .for_each(|args| assert_eq!(when.holds(&json!({ "args": args, "yes": true })), Ok(false), "{source}"));
    }
}
