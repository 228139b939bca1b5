//! `sayso chat` with its line editor, on a pseudo-terminal that Python provides.

use std::process::Command;

use sayso_testkit::{Process, Sayso};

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
