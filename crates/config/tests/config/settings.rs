//! `sayso.toml` as editors and people really write it.

use sayso_config::{Config, Transport};
use sayso_testkit::table;
use sayso_text::decode;
use serde_json::json;

#[test]
fn an_encoding_changes_neither_a_setting_nor_the_place_of_a_mistake() {
    let read = |text: &str| format!("{:?}", Config::parse(text, None).map(|it| Config { source: None, ..it }));
    for source in ["timezone = \"UTC\"\n[servers.mail]\ncommand = \"café\"\n", "tmezone = 1\n[model]\nnme = \"é\"\n"]
    {
        for bytes in table::encodings(source) {
            assert_eq!(read(&decode(&bytes).unwrap()), read(source), "{bytes:?}");
        }
    }
}

#[test]
fn every_mistake_in_the_settings_has_its_place() {
    table::cases("settings.txt", |source| Config::parse(source, None).expect_err(source).render("sayso.toml"));
}

#[test]
fn settings_are_read() {
    use sayso_config::{EmailSecurity, ModelRole, Provider};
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

#[test]
fn a_tilde_is_the_users_folder_wherever_a_server_takes_a_path() {
    let source =
        "[servers.a]\ncommand = '~/my bin/a'\nargs = ['~', '--root=~/a b', 'a=~', '~ann']\nenv = { DB = '~/db' }";
    let config = Config::parse(source, Some("/home/p".as_ref())).unwrap();
    let Transport::Stdio { command, args, env, .. } = &config.servers["a"].transport else { panic!("not stdio") };
    let wanted = json!(["/home/p/my bin/a", ["/home/p", "--root=/home/p/a b", "a=~", "~ann"], { "DB": "/home/p/db" }]);
    assert_eq!(json!([command, args, env]), wanted);
}

#[test]
fn a_refused_file_always_has_a_mistake_with_a_place() {
    assert!(Config::parse(&format!("a = {}", "[".repeat(100_000)), None).is_err());
    table::for_mixed(&["settings.txt"], 1500, |text| {
        if let Err(found) = Config::parse(text, None) {
            assert!(!found.0.is_empty() && found.iter().all(|it| it.line > 0 && it.column > 0), "{found:?}");
        }
    });
}
