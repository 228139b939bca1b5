//! A TOML block is a sound `sayso.toml`, a YAML block a sound workflow or some steps of one, and a JSON block JSON.

use std::collections::BTreeSet;

use sayso_config::Config;
use serde_json::Value;

use super::{Block, assert_none, pages};
use crate::scene::Scene;

fn blocks(language: &str) -> Vec<Block> {
    let all: Vec<_> = pages().into_iter().flat_map(|page| page.blocks).filter(|it| it.language == language).collect();
    assert!(!all.is_empty(), "the manual has no {language}");
    all
}

#[test]
fn the_settings_can_be_read() {
    let fault = |it: &Block| Config::parse(&it.text, None).err().map(|mistakes| mistakes.render(&it.place));
    assert_none(&blocks("toml").iter().filter_map(fault).collect::<Vec<_>>());
}

#[test]
fn the_json_can_be_read() {
    let fault = |it: &Block| {
        let error = serde_json::Deserializer::from_str(&it.text).into_iter::<Value>().find_map(Result::err)?;
        Some(format!("{}: {error}", it.place))
    };
    assert_none(&blocks("json").iter().filter_map(fault).collect::<Vec<_>>());
}

/// A workflow around `steps`, with the inputs and the earlier steps that they read.
fn around(steps: &str) -> String {
    let read = |root: &str| -> BTreeSet<&str> {
        let names = steps.split(root).skip(1);
        names.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()).collect()
    };
    let inputs: Vec<_> = read("inputs.").iter().map(|name| format!("{name}: {{}}")).collect();
    let earlier = read("steps.").into_iter().filter(|id| !steps.contains(&format!("id: {id}")));
    let earlier: String = earlier.map(|id| format!("- {{ id: {id}, set: text }}\n")).collect();
    format!("name: sample\ninputs: {{ {} }}\nsteps:\n{earlier}{steps}", inputs.join(", "))
}

#[test]
fn the_workflows_pass_the_checker() {
    let scene = Scene::new();
    let sayso = &scene.sayso;
    sayso.run(&["init", "--example", "podcast"]).ok();
    sayso
        .workflow("send-report", "name: send-report\ninputs: { to: string, body: string }\nsteps: [{ id: a, set: b }]");
    let mut files = Vec::new();
    for block in blocks("yaml") {
        let workflow =
            match serde_saphyr::from_str(&block.text).unwrap_or_else(|error| panic!("{}: {error}", block.place)) {
                Value::Array(_) => around(&block.text),
                Value::Object(fields) if fields.contains_key("steps") => block.text,
                // Another program's settings.
                _ => continue,
            };
        files.push(sayso.write(&format!("{}.yaml", block.place), &workflow).display().to_string());
    }
    sayso.run(&["check"].into_iter().chain(files.iter().map(String::as_str)).collect::<Vec<_>>()).ok();
}
