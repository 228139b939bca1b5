//! Draws a workflow as a Mermaid flowchart.

use std::fmt::Write;

use sayso_text::show;

use super::{Action, Step, Workflow};

/// A flowchart with a node for each step, an arrow for each wait, and a frame around each inner block.
pub fn mermaid(workflow: &Workflow) -> String {
    let mut out = String::from("flowchart TD\n");
    block(&mut out, &workflow.steps, "s", 1);
    out
}

/// Nodes are named by position, since a step's id may be one of Mermaid's own words, such as `end`.
fn block(out: &mut String, steps: &[Step], prefix: &str, depth: usize) {
    let margin = "  ".repeat(depth);
    for (index, step) in steps.iter().enumerate() {
        let (name, label) = (format!("{prefix}{index}"), label(step));
        let (open, close) = match &step.action {
            Action::Branch { then, otherwise, .. } => {
                frame(out, &name, &label, depth, |out| {
                    for (side, steps) in [("then", then), ("else", otherwise)].into_iter().filter(|it| !it.1.is_empty())
                    {
                        let name = format!("{name}_{side}");
                        frame(out, &name, side, depth + 1, |out| block(out, steps, &name, depth + 2));
                    }
                });
                continue;
            }
            Action::ForEach { .. } | Action::Repeat { .. } | Action::Workflow { .. } => {
                let inner = step.action.blocks();
                frame(out, &name, &label, depth, |out| {
                    inner.iter().for_each(|it| block(out, it, &format!("{name}_"), depth + 1))
                });
                continue;
            }
            Action::Tool { .. } => ("[", "]"),
            Action::Ask { .. } => ("[/", "/]"),
            Action::Check { .. } | Action::Join { .. } => ("{{", "}}"),
            Action::Think { .. } | Action::Set(_) | Action::Wait(_) => ("(", ")"),
        };
        let _ = writeln!(out, "{margin}{name}{open}\"{label}\"{close}");
    }
    for (index, step) in steps.iter().enumerate() {
        for other in &step.waits {
            let optional = matches!(&step.action, Action::Join { of, need } if *need < of.len() && of.contains(other));
            let _ = writeln!(out, "{margin}{prefix}{other} {} {prefix}{index}", if optional { "-.->" } else { "-->" });
        }
    }
}

fn frame(out: &mut String, name: &str, label: &str, depth: usize, inside: impl FnOnce(&mut String)) {
    let margin = "  ".repeat(depth);
    let _ = writeln!(out, "{margin}subgraph {name} [\"{label}\"]");
    inside(out);
    let _ = writeln!(out, "{margin}end");
}

fn label(step: &Step) -> String {
    let what = match &step.action {
        Action::Tool { tool, .. } => tool.clone(),
        Action::Wait(until) => format!("wait {}", show::readable(&until.source())),
        Action::Branch { when, .. } => format!("if {}", when.source()),
        Action::Join { of, need } => format!("join {need} of {}", of.len()),
        Action::ForEach { variable, .. } => format!("for each {variable}"),
        Action::Repeat { most, until: Some(until), .. } => format!("up to {most} times, until {}", until.source()),
        Action::Repeat { most, .. } => format!("{most} times"),
        Action::Workflow { workflow, .. } => format!("workflow {}", workflow.name),
        other => other.kind().into(),
    };
    let condition = step.condition.as_ref().map(|it| format!("<br/>if {}", escape(it.source())));
    format!("{}: {}{}", step.id, escape(&what), condition.unwrap_or_default())
}

fn escape(text: &str) -> String {
    let escape = |c: char| if "\"#<>&`%\\".contains(c) { format!("#{};", u32::from(c)) } else { c.into() };
    show::line(&show::clip(text, 60)).chars().map(escape).collect()
}
