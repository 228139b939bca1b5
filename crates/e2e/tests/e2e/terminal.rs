//! `sayso chat` with its line editor, and `sayso init`, on a pseudo-terminal that Python provides.

use std::process::Command;

use sayso_config::Config;
use sayso_testkit::{McpServer, ModelServer, Process, Sayso};

/// Runs its arguments on a terminal, and answers the editor's questions about where the cursor is.
const TERMINAL: &str = r"
import os, pty, sys
def read(terminal):
    data = os.read(terminal, 65536)
    os.write(terminal, b'\x1b[1;1R' * data.count(b'\x1b[6n'))
    return data
pty.spawn(sys.argv[1:], read)";

const TWO_WRITES: &str = "
name: two
steps:
  - { id: a, tool: files.write, args: { path: a.txt, content: A } }
  - { id: b, tool: files.write, args: { path: b.txt, content: B } }
";

/// Runs a shell's `script`, in which `$0` is the binary.
pub fn on_a_terminal(sayso: &Sayso, script: &str) -> Command {
    let (chat, mut command) = (sayso.command(&[]), Command::new("python3"));
    command.args(["-c", TERMINAL, "sh", "-c", script]).arg(chat.get_program());
    command.envs(chat.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("NO_COLOR", "1").env("TERM", "xterm").current_dir(sayso.workspace());
    command
}

/// Starts the chat once a first line has been typed, so that what follows that line is typed ahead.
fn chat_after_a_line(sayso: &Sayso) -> Process {
    Process::spawn(&mut on_a_terminal(sayso, r#"read line; exec "$0" chat"#))
}

#[test]
fn a_terminal_gets_a_sign_in_link_which_ends_the_one_before() {
    let sayso = crate::outside::sayso();
    let code = |link: &str| serde_json::json!({ "code": link.trim().rsplit('#').next() });
    let earlier = code(&sayso.run(&["link"]).ok());
    let mut server = Process::spawn(&mut on_a_terminal(&sayso, r#"exec "$0" serve --listen 127.0.0.1:0"#));
    server.wait_for(" at http://");
    let visitor = sayso_testkit::Client::new(&format!("http://{}", server.wait_for("\n").trim()));
    server.wait_for("/sign-in#");
    let printed = code(&server.wait_for("\n"));
    assert_eq!([earlier, printed].map(|it| visitor.post("/v1/sign-in", it).status), [401, 200]);
    server.write("\x03");
    server.finish();
}

#[test]
fn a_yes_that_was_typed_before_its_card_approves_nothing() {
    let sayso = crate::outside::sayso();
    sayso.workflow("two", TWO_WRITES);
    sayso.chat(&["/run two"]);

    let mut chat = chat_after_a_line(&sayso);
    chat.write("go\r1\r");
    for (card, keys) in [("path: a.txt", "1\r1\r"), ("path: b.txt", "2\r")] {
        for shown in [card, "3 Edit", "> "] {
            chat.wait_for(shown);
        }
        chat.write(keys);
    }
    chat.wait_for("declined");
    assert_eq!((sayso.read("a.txt").as_deref(), sayso.read("b.txt")), (Some("A"), None));
}

#[test]
fn init_asks_for_a_model_and_servers_and_a_second_round_keeps_them() {
    let (sayso, model, mail) = (crate::outside::sayso(), ModelServer::start(), McpServer::start());
    sayso.config("# Mine.\n[model]\nprovider = 'ollama'\nname = 'old'\ntimeout = '1m'\n");
    model.reply("Hello.");
    let converse = |turns: &[(&str, &str)]| {
        let mut init = Process::spawn(&mut on_a_terminal(&sayso, r#"exec "$0" init"#));
        for (question, answer) in turns {
            init.wait_for(question);
            init.write(&format!("{answer}\r"));
        }
        init.wait_for("Checks each part");
        assert!(!init.stdout().contains('\x1b'), "NO_COLOR is set");
        (init.stdout(), std::fs::read_to_string(sayso.home().join("sayso.toml")).unwrap())
    };
    let (address, more) = (model.base_url(), "no more): ");
    let (said, settings) = converse(&[
        ("(ollama)): ", "99"),
        ("(ollama)): ", "Other"),
        ("address: ", &address),
        ("name: ", "new"),
        ("none): ", "sk-not-a-name"),
        ("none): ", "gsk_abc123"),
        ("none): ", ""),
        ("[yes]: ", ""),
        (more, "no-such-program"),
        ("notes: ", "gone"),
        (more, &mail.url()),
        ("notes: ", "mail"),
        ("trusts none.", "lookup"),
        (more, ""),
    ]);
    assert!(said.contains("It answered.") && said.contains("`gone` was not added"), "{said}");
    let config = Config::parse(&settings, None).unwrap();
    assert_eq!((config.model.name.as_deref(), config.model.base_url), (Some("new"), Some(address)));
    assert!(settings.starts_with("# Mine.") && settings.contains("timeout = '1m'"), "{settings}");
    assert_eq!((config.servers.len(), &config.servers["mail"].read_only[..]), (1, &["lookup".to_owned()][..]));

    assert_eq!(converse(&[("(openai)): ", ""), ("[yes]: ", "no"), (more, "")]).1, settings);
}
