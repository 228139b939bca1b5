//! The names in a workflow's text, read and changed whether or not the rest would pass the checker.

use crate::document::{Kind, Node, Report};
use crate::name_of;

/// Keys that hold data, in which a `workflow` key is no step.
const DATA_KEYS: [&str; 8] = ["args", "context", "input", "inputs", "outputs", "over", "schema", "set"];

/// Whether a step of `source` runs the workflow called `name`.
pub fn runs_workflow(source: &str, name: &str) -> bool {
    Node::from_yaml(source, &mut Report::default()).is_some_and(|root| has_step_for(&root, name))
}

fn has_step_for(node: &Node, name: &str) -> bool {
    if let Kind::List(items) = &node.kind {
        return items.iter().any(|item| has_step_for(item, name));
    }
    node.get("workflow").and_then(Node::as_text).is_some_and(|it| it.trim() == name)
        || node.entries().iter().any(|it| !DATA_KEYS.contains(&it.key.as_str()) && has_step_for(&it.value, name))
}

/// `source` under another name, with its comments and layout kept. `None` if that takes more than replacing the name.
pub fn renamed(source: &str, name: &str) -> Option<String> {
    let (old, place) = (name_of(source)?, Node::from_yaml(source, &mut Report::default())?.get("name")?.place);
    let line: usize = source.split_inclusive('\n').take(place.line.saturating_sub(1)).map(str::len).sum();
    let column = source.get(line..)?.char_indices().nth(place.column.saturating_sub(1))?.0;
    let (before, after) = source.split_at_checked(line + column)?;
    let changed = format!("{before}{}", after.replacen(&old, name, 1));
    (name_of(&changed)? == name).then_some(changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_changes() {
        for (source, wanted) in [
            ("# a\nname: a # a\ndescription: a\n", "# a\nname: b c # a\ndescription: a\n"),
            (r#"{"description": "é a", "name": "a"}"#, r#"{"description": "é a", "name": "b c"}"#),
        ] {
            assert_eq!(renamed(source, "b c").as_deref(), Some(wanted));
        }
    }

    #[test]
    fn an_argument_called_workflow_is_no_step() {
        let source = "steps: [{ for_each: [1], steps: [{ workflow: a }] }, { tool: t, args: { workflow: b } }]";
        assert_eq!((runs_workflow(source, "a"), runs_workflow(source, "b")), (true, false));
    }
}
