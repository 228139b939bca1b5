//! Names and dates in rules as people mistype them.

use std::sync::Arc;

use jiff::Timestamp;
use sayso_config::Config;
use sayso_policy::gate;
use sayso_policy::gate::{Policy, Verdict};
use sayso_workflow::tool::{Catalog, Impact, Tool};
use serde_json::json;

#[test]
fn a_rule_ends_on_the_same_day_however_that_is_spelt() {
    let until = |date: &str| {
        let source = format!("timezone = 'TOKYO'\n[[rules]]\ntool = '*'\nverdict = 'ＡＳＫ'\nuntil = '{date}'");
        Config::parse(&source, None).map(|it| it.rules[0].until.unwrap().to_string()).map_err(|it| it.to_string())
    };
    for date in ["2031-03-01", "2031/3/1", "1.3.2031", "1 MAR 2031", "March 1st, 2031", "2031-03-01t00:00"] {
        assert_eq!(until(date).as_deref(), Ok("2031-02-28T15:00:00Z"), "{date}");
    }
    assert!(until("01/03/2031").unwrap_err().ends_with("ambiguous; write `1 March 2031` or `3 January 2031`"));
    assert!(until("tomorrow").unwrap_err().contains("is not a date"));
}

/// The tools for which `rule` changes the verdict on a call with a `bcc`, and the warnings about it.
fn effect(rule: &str) -> (Vec<(String, Verdict)>, String) {
    let schema = json!({ "properties": { "to": {}, "bcc": {} } });
    let names = ["files.delete", "files.read", "mail.send", "mail.sent", "page.get_property"];
    let catalog = Catalog::new(names.map(|name| Arc::new(Tool::new(name, "", schema.clone(), Impact::Effect))));
    let rules = Config::parse(&format!("rules = [{{ {rule} }}]"), None).unwrap().rules;
    let (rules, warnings) =
        gate::fit(&rules, &gate::Known { catalog: &catalog, servers: vec!["mail", "page"], callers: vec!["ann"] });
    let policy = Policy { rules, ..Policy::default() };
    let verdict = |tool: &Tool| policy.gate("ann", Timestamp::UNIX_EPOCH).judge(tool, &json!({ "bcc": "x" })).verdict;
    let judged = catalog.tools().map(|tool| (tool.name.clone(), verdict(tool)));
    (judged.filter(|it| it.1 != Verdict::Ask).collect(), warnings.concat())
}

#[test]
fn a_slip_in_a_tools_name_never_loosens_a_rule() {
    let typos = "files.delte files.deleet Files.Delete file.delete files_delete files__delete mcp__files__delete delete \
        fiels.del* file.delte *.delte {files.delte,email.send} ｆiles.delete";
    for slip in typos.split(' ') {
        let (changed, warning) = effect(&format!("tool = '{slip}', verdict = 'deny'"));
        assert_eq!(changed, [("files.delete".into(), Verdict::Deny)], "{slip}");
        assert!(warning.ends_with("did you mean `files.delete`?"), "{warning}");
        assert_eq!(effect(&format!("tool = '{slip}', verdict = 'allow'")).0, []);
    }
    assert_eq!(effect("tool = 'mail.send', verdict = 'deny'"), (vec![("mail.send".into(), Verdict::Deny)], "".into()));
    for ahead in ["email.send", "*drop*", "mail.purge*"] {
        assert_eq!(effect(&format!("tool = '{ahead}', verdict = 'deny'")).0, [], "{ahead}");
    }
}

#[test]
fn a_slip_in_an_arguments_name_never_loosens_a_rule() {
    for when in ["has(args.bbc)", "\"Bcc\" in args", "args.?bbc.orValue(\"\") != \"\""] {
        let (changed, warning) = effect(&format!("tool = 'mail.send', when = '{when}', verdict = 'deny'"));
        assert_eq!(changed, [("mail.send".into(), Verdict::Deny)], "{when}");
        assert!(warning.ends_with("did you mean `bcc`?"), "{warning}");
        assert_eq!(effect(&format!("tool = 'mail.send', when = '!({when})', verdict = 'allow'")).0, []);
    }
}

#[test]
fn a_slip_in_a_condition_on_the_tool_or_in_a_callers_case_never_loosens_a_rule() {
    let (changed, warning) = effect("tool = 'files.*', when = 'tool == \"files.raed\"', verdict = 'deny'");
    assert!(changed.contains(&("files.read".into(), Verdict::Deny)), "{changed:?}");
    assert!(warning.ends_with("did you mean `files.read`?"), "{warning}");
    for when in ["tool == \"files.read\"", "tool.startsWith(\"files.rea\")"] {
        let rule = format!("tool = 'files.*', when = '{when}', verdict = 'deny'");
        assert_eq!(effect(&rule), (vec![("files.read".into(), Verdict::Deny)], "".into()));
    }
    assert_eq!(effect("tool = 'files.read', caller = 'Ann', verdict = 'deny'").0.len(), 1);
    assert_eq!(effect("tool = 'files.read', caller = 'Ann', verdict = 'allow'").0, []);
}

#[test]
fn an_allow_is_reported_with_the_first_rule_that_hides_it() {
    let rules = r#"rules = [
        { tool = 'a.b', when = 'args.x == "1"', verdict = 'allow', examples = [{ args = { x = '1' } }] },
        { tool = 'a.b', when = 'args.x == "2"', verdict = 'allow' },
        { tool = 'a.b', when = 'args.x == "3"', verdict = 'allow', examples = [{ args = { x = '3' } }] },
        { tool = 'c.d', verdict = 'allow' },
        { tool = 'a.*', when = 'args.x.startsWith("1")', verdict = 'ask' },
        { tool = 'a.*', when = 'args.x == "2"', verdict = 'deny' },
        { tool = 'c.*', verdict = 'ask' },
        { tool = 'c.d', verdict = 'deny' },
    ]"#;
    let warnings = gate::warnings(&Config::parse(rules, None).unwrap().rules);
    let numbers = |warning: &String| String::from_iter(warning.split("rule ").filter_map(|it| it.chars().next()));
    assert_eq!(Vec::from_iter(warnings.iter().map(numbers)), ["15", "26", "47"]);
}
