//! YAML and TOML as editors and people really write them.

use sayso_core::config::{Config, Transport};
use sayso_core::text::decode;
use sayso_core::workflow::Action;

use crate::table;
use crate::workflows::check;

/// The ways in which editors save the same text.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.replace('\n', "\r\n").into_bytes(),
        text.trim_end().as_bytes().to_vec(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into_bytes(),
    ]
}

#[test]
fn an_encoding_changes_neither_a_workflow_nor_the_place_of_a_mistake() {
    let good = "name: café\nsteps:\n  - id: a\n    set: |\n      één\n      二\n  - { id: b, set: 1 }\n";
    for source in [good, "nme: é\nsteps:\n  - { id: é, tol: x }\n"] {
        for bytes in encodings(source) {
            assert_eq!(check(&decode(&bytes).unwrap()), check(source), "{bytes:?}");
        }
    }
}

#[test]
fn an_encoding_changes_neither_a_setting_nor_the_place_of_a_mistake() {
    let read = |text: &str| format!("{:?}", Config::parse(text, None).map(|it| Config { source: None, ..it }));
    for source in ["timezone = \"UTC\"\n[servers.mail]\ncommand = \"café\"\n", "tmezone = 1\n[model]\nnme = \"é\"\n"]
    {
        for bytes in encodings(source) {
            assert_eq!(read(&decode(&bytes).unwrap()), read(source), "{bytes:?}");
        }
    }
}

#[test]
fn an_unquoted_value_takes_the_type_that_the_tool_expects() {
    table::rows("scalars.txt", |line| {
        match check(&format!("name: w\nsteps:\n- id: a\n  tool: mail.send\n  args:\n    to: x\n    {line}\n")) {
            Ok(checked) => {
                let Action::Tool { args, .. } = &checked.steps[0].action else { panic!("not a tool step") };
                args.source()[line.split(':').next().unwrap()].to_string()
            }
            Err(found) => format!("error: {found}"),
        }
    });
}

#[test]
fn bombs_are_refused() {
    let levels = (1..40).map(|n| format!("      a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", ")));
    let aliases = format!("\n      a0: &a0 [boom]\n{}", levels.collect::<String>());
    let brackets = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let expression = format!("${{{{ {}1{} }}}}", "(".repeat(3000), ")".repeat(3000));
    for (value, word) in [(aliases, "alias"), (brackets, "deep"), (expression, "deep"), ("x".repeat(9 << 20), "MiB")] {
        let found = check(&format!("name: w\nsteps:\n  - id: a\n    set: {value}\n")).unwrap_err().to_string();
        assert!(found.contains(word) && found.len() < 1000, "{word}: {found}");
    }
    assert!(Config::parse(&format!("a = {}", "[".repeat(100_000)), None).is_err());
}

#[test]
fn every_mistake_in_the_settings_has_its_place() {
    table::cases("settings.txt", |source| Config::parse(source, None).expect_err(source).render("sayso.toml"));
}

#[test]
fn settings_are_read() {
    use sayso_core::config::{EmailSecurity, ModelRole, Provider};
    let source = r#"
        timezone = "auckland"
        public_url = "https://sayso.example.com/"
        approvals.expire_after = "Never"
        model = { provider = "OpenAI", name = "small", planner = { name = "large" } }
        servers.mail = { command = "~/bin/mail", args = ["--all"], read_only = ["search"] }
        email = { host = "smtp.example.com", port = 465, from = "a@example.com" }
    "#;
    let config = Config::parse(source, Some("/home/a".as_ref())).unwrap();
    assert_eq!(config.timezone.as_ref().unwrap().iana_name(), Some("Pacific/Auckland"));
    assert_eq!((config.public_url.as_deref(), config.expire_after), (Some("https://sayso.example.com"), None));
    let planner = config.model_for(ModelRole::Planner);
    assert_eq!((planner.provider, planner.name.as_deref()), (Provider::OpenAi, Some("large")));
    assert_eq!(config.model_for(ModelRole::Editor).name.as_deref(), Some("small"));
    assert!(
        matches!(&config.servers["mail"].transport, Transport::Stdio { command, .. } if command == "/home/a/bin/mail")
    );
    assert_eq!(config.email.unwrap().security, EmailSecurity::Tls);
    assert_eq!(Config::parse("# nothing\n", None).unwrap().expire_after, Config::default().expire_after);
}
