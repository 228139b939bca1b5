//! `email.send`, against a scripted SMTP server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use sayso_config::{Config, EmailConfig, EmailSecurity};
use serde_json::json;

use crate::bench::{Bench, assert_contains, assert_outcome, closed_port};

/// Serves one connection, and gives all that it was sent. `verdict` answers the message; with none it hangs up.
fn smtp(verdict: Option<&'static str>) -> (u16, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = move || {
        let mut socket = listener.accept().unwrap().0;
        socket.write_all(b"220 ready\r\n").unwrap();
        let (mut heard, mut in_data) = (String::new(), false);
        for line in BufReader::new(socket.try_clone().unwrap()).lines().map_while(Result::ok) {
            heard += &format!("{line}\n");
            let reply = match (line.as_str(), verdict) {
                (".", None) | ("QUIT", _) => break,
                (".", Some(verdict)) => verdict,
                _ if in_data => continue,
                ("DATA", _) => "354 go on",
                _ if line.starts_with("EHLO") => "250-hello\r\n250 AUTH PLAIN",
                (_, Some(refusal)) if line.starts_with("AUTH") && refusal.starts_with("535") => refusal,
                _ if line.starts_with("AUTH") => "235 welcome",
                _ => "250 ok",
            };
            in_data = line == "DATA";
            socket.write_all(format!("{reply}\r\n").as_bytes()).unwrap();
        }
        heard
    };
    (port, thread::spawn(serve))
}

fn config(port: u16) -> EmailConfig {
    let (host, from) = ("127.0.0.1".into(), "Sayso <sayso@example.com>".into());
    EmailConfig { host, port: Some(port), security: EmailSecurity::None, from, username: None, password_env: None }
}

fn bench(config: EmailConfig) -> Bench {
    Bench::with(Config { email: Some(config), ..Config::default() })
}

#[test]
fn a_message_is_delivered_to_each_recipient() {
    let (port, server) = smtp(Some("250 queued"));
    let bench = bench(EmailConfig { username: Some("ann".into()), password_env: Some("PATH".into()), ..config(port) });
    let sent =
        bench.output("email.send", json!({ "to": "a@example.com, b@example.com", "body": "Disk report\n.\nAll well" }));
    assert_eq!(sent, json!({ "sent_to": "a@example.com, b@example.com", "subject": "Disk report" }));
    let heard = server.join().unwrap();
    for part in
        ["AUTH PLAIN", "RCPT TO:<a@example.com>", "RCPT TO:<b@example.com>", "Subject: Disk report\n", "\n..\nAll well"]
    {
        assert_contains(&heard, part);
    }
}

#[test]
fn a_subject_cannot_add_a_header() {
    let (port, server) = smtp(Some("250 queued"));
    let bench = bench(config(port));
    bench.output("email.send", json!({ "to": "a@example.com", "subject": "Hi\nBcc: b@example.com", "body": "" }));
    assert_contains(&server.join().unwrap(), "Subject: Hi Bcc: b@example.com\n");
}

#[test]
fn each_way_of_going_wrong_says_whether_the_message_left() {
    let send = |config, to| bench(config).call("email.send", json!({ "to": to, "body": "hi" }));
    let (_socket, closed) = closed_port();
    let to = "a@example.com";
    assert_outcome!(send(config(closed.port()), to), NotSent, "check `[email]`");
    assert_outcome!(send(config(closed.port()), "me"), NotSent, "`me` is not an email address");
    let unset =
        EmailConfig { username: Some("ann".into()), password_env: Some("SAYSO_UNSET".into()), ..config(closed.port()) };
    assert_outcome!(send(unset, to), NotSent, "`SAYSO_UNSET` is not set");
    assert_outcome!(send(config(smtp(Some("554 spam")).0), to), Failed, "spam");
    assert_outcome!(send(config(smtp(None).0), to), Lost, "did not confirm");
    let without_tls = EmailConfig { security: EmailSecurity::StartTls, ..config(smtp(None).0) };
    assert_outcome!(send(without_tls, to), NotSent, "cannot be used");
}

#[test]
fn a_refusal_by_microsoft_says_that_passwords_are_off() {
    let send = |refusal| {
        let config = config(smtp(Some(refusal)).0);
        let bench = bench(EmailConfig { username: Some("ann".into()), password_env: Some("PATH".into()), ..config });
        bench.call("email.send", json!({ "to": "a@example.com", "body": "hi" }))
    };
    let cause = "Microsoft 365 turns passwords for SMTP off";
    assert_outcome!(
        send("535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled"),
        NotSent,
        cause
    );
    assert_outcome!(send("550 5.7.30 Basic authentication is not supported for Client Submission"), Failed, cause);
    assert_outcome!(send("535 5.7.8 Wrong password"), NotSent, "Wrong password; check `[email]`");
}
