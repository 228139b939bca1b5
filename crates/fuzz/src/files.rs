//! The formats that people write.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use sayso_config::{Config, fill, verbatim};
use sayso_planner::search::catalog_from_mcp;
use sayso_policy::gate;
use sayso_policy::gate::Policy;
use sayso_text::show;
use sayso_workflow::diagnostic::Diagnostic;
use sayso_workflow::template::Template;
use sayso_workflow::tool::Catalog;
use sayso_workflow::{Action, Env, Workflow, json, to_yaml};
use serde_json::{Value, json};

/// The built-in tools, and servers that the planner has no code for.
pub static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
    let listings = ["../tools/src/builtin/catalog.json", "../planner/eval/plans-servers-catalog.json"].map(crate::read);
    let catalogs = listings.map(|it| catalog_from_mcp(&json::parse(&it).unwrap()).unwrap());
    Arc::new(Catalog::new(catalogs.iter().flat_map(Catalog::tools).cloned()))
});

pub fn env() -> Env<'static> {
    Env { catalog: &CATALOG, workflows: &|_| None }
}

#[track_caller]
fn assert_placed(mistakes: &[Diagnostic], source: &str) {
    let lines = source.matches(['\n', '\r']).count() + 2;
    assert!(!mistakes.is_empty());
    for it in mistakes {
        assert!((1..=lines).contains(&it.line) && (1..=source.len() + 2).contains(&it.column), "{it}");
    }
}

/// An encoding changes nothing, what is shown cannot move the cursor, and a quotation survives a phone's keyboard.
pub fn text(bytes: &[u8]) {
    let Ok(read) = sayso_text::decode(bytes) else { return };
    let wide: Vec<u8> = format!("\u{feff}{read}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(sayso_text::decode(&wide).as_ref(), Ok(&read));
    assert!(!show::line(&read).contains(char::is_control));
    let letters = |it: &str| it.chars().filter(char::is_ascii_alphanumeric).count();
    assert!(letters(&sayso_text::sentence(&read)) >= letters(&read));
    let content = read.replace(['“', '”', '＂'], "");
    assert!(sayso_text::sentence(&format!("say\u{a0}“{content}”")).contains(&content));
}

/// It agrees with a strict parser wherever that reads the text, however a message is typed.
pub fn json(source: &str) {
    let (read, typed) = (json::parse(source), json::typed(source));
    // The two libraries differ on the sign of a zero.
    let same = |a: &Value, b: &Value| a == b || source.contains("-0");
    if let Ok(strict) = json::strict::<Value>(source) {
        assert!(same(read.as_ref().unwrap(), &strict) && same(&typed.unwrap(), &strict));
    }
    if let Err(mistake) = read {
        assert_placed(&[mistake], source);
    }
}

/// Any text can be quoted and saved. A template reads back from its source, and has one value.
pub fn template(source: &str) {
    let saved = to_yaml(&json!({ "name": "w", "steps": [{ "id": "a", "set": Template::quote(source) }] }));
    let steps = sayso_workflow::check(&saved, &env()).unwrap().steps;
    assert_eq!(steps[0].action, Action::Set(Template::Literal(source.into())));
    let scope = json!({ "inputs": { "n": 3, "to": "ann" }, "steps": { "a": [1, 2.5, "é", null, { "k": true }] } });
    for source in [source.to_owned(), format!("${{{{ {source} }}}}")] {
        if let Ok(template) = Template::parse_text(&source) {
            assert_eq!(Template::parse(&template.source()).unwrap().eval(&scope), template.eval(&scope));
        }
    }
}

/// A workflow is refused with a place, or else it can be stored and drawn.
pub fn workflow(source: &str) {
    match sayso_workflow::check(source, &env()) {
        Err(mistakes) => assert_placed(&mistakes.0, source),
        Ok(checked) => {
            assert_eq!(serde_json::from_str::<Workflow>(&serde_json::to_string(&checked).unwrap()).unwrap(), checked);
            assert_eq!(sayso_workflow::name_of(source).as_ref(), Some(&checked.name));
            assert!(sayso_workflow::mermaid(&checked).lines().count() > checked.steps.len());
        }
    }
}

/// Settings are refused with a place, or else allowing for slips leaves each denied call denied.
pub fn settings(source: &str) {
    let rules = match Config::parse(source, None) {
        Err(mistakes) => return assert_placed(&mistakes.0, source),
        Ok(config) => config.rules,
    };
    let (fitted, _) =
        gate::fit(&rules, &gate::Known { catalog: &CATALOG, servers: vec!["mail"], callers: vec!["ann"] });
    let [written, fitted] = [rules, fitted].map(|rules| Policy { rules, ..Policy::default() });
    for tool in CATALOG.tools() {
        let args = json!({ "to": "ann@example.com", "path": "a.txt" });
        let verdict = |policy: &Policy| policy.gate("ann", Timestamp::UNIX_EPOCH).judge(tool, &args).verdict;
        assert!(verdict(&fitted) >= verdict(&written), "{}", tool.name);
    }
}

/// Filling each variable with its own spelling gives the text back, and any text can be written so that it has none.
pub fn variables(source: &str) {
    let filled = fill(source, |it| {
        Ok::<_, ()>(format!("${{{}{}}}", it.name, it.default.map(|it| format!(":-{it}")).unwrap_or_default()))
    });
    assert!(source.contains("$${") || filled.as_deref() == Ok(source));
    assert_eq!(fill(&verbatim(source), |_| Err(())).as_deref(), Ok(source));
}
