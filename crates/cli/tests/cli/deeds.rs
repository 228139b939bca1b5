//! Rules judge what a call does, and not how it is spelt.

use std::os::unix::fs::symlink;

use sayso_testkit::{Client, HttpServer, Server};
use serde_json::{Value, json};

use crate::scene::{Scene, Turn, assert_has, decide, start};

/// A server whose workflows are single calls.
pub struct Desk {
    pub client: Client,
    pub server: Server,
    pub scene: Scene,
}

impl Desk {
    pub fn new(config: &str) -> Self {
        let scene = Scene::new();
        scene.sayso.add_config(config);
        let (server, client, _) = scene.serve();
        Self { client, server, scene }
    }

    pub fn run(&self, steps: Value) -> Value {
        self.scene.sayso.workflow("it", &json!({ "name": "it", "steps": steps }).to_string());
        start(&self.client, "it")
    }

    pub fn call(&self, tool: &str, args: Value) -> Value {
        self.run(json!([{ "id": "it", "tool": tool, "args": args }]))
    }

    /// What the gate made of the call: `allow`, `ask` or `deny`.
    fn verdict(&self, tool: &str, args: Value) -> String {
        self.client.post("/v1/rules/explain", json!({ "tool": tool, "args": args })).ok()["verdict"]
            .as_str()
            .unwrap()
            .into()
    }
}

fn rule(tool: &str, when: &str, verdict: &str) -> String {
    format!("[[rules]]\ntool = '{tool}'\nwhen = '''{when}'''\nverdict = '{verdict}'\n")
}

fn with_legal_files(config: &str) -> Desk {
    let desk = Desk::new(config);
    desk.scene.sayso.write("legal/deal.csv", "plan\nmerger sesame\n");
    desk.scene.sayso.write("open/note.txt", "merger rumours\n");
    symlink("legal", desk.scene.sayso.workspace().join("link")).unwrap();
    desk
}

#[test]
fn what_may_not_be_read_does_not_come_back_by_another_way() {
    let allow = "[[rules]]\ntool = 'files.{copy,move,edit}'\nverdict = 'allow'\n";
    let desk = with_legal_files(&(rule("files.read", r#"args.path.startsWith("legal/")"#, "deny") + allow));
    let whole = desk.scene.sayso.workspace().join("legal/deal.csv");
    for path in
        ["./legal/deal.csv", "open/../legal/deal.csv", "link/deal.csv", "legal//deal.csv", whole.to_str().unwrap()]
    {
        for (tool, args) in [
            ("files.read", json!({ "path": path })),
            ("files.query", json!({ "path": [path] })),
            ("files.search", json!({ "path": path, "query": "merger" })),
            ("files.copy", json!({ "from": path, "to": "copy.csv" })),
            ("files.move", json!({ "from": path, "to": "open" })),
        ] {
            assert_has(desk.call(tool, args)["steps"][0]["error"].as_str().unwrap(), "the rules deny this call");
        }
    }
    for tool in ["files.copy", "files.move"] {
        assert_eq!(desk.verdict(tool, json!({ "from": "legal", "to": "elsewhere" })), "deny");
        assert_eq!(desk.verdict(tool, json!({ "from": "open", "to": "elsewhere" })), "allow");
    }
    for tool in ["files.search", "files.find"] {
        let found = desk.call(tool, json!({ "query": "merger" }))["steps"][0]["output"].to_string();
        assert!(found.contains("rumours") && found.contains("left out") && !found.contains("sesame"), "{found}");
    }
    let edit = desk.call("files.edit", json!({ "path": "legal/deal.csv", "old": "merger s.", "new": "" }));
    assert_eq!(edit["steps"][0]["error"], "`legal/deal.csv` does not contain `merger s.`");
    desk.scene.sayso.write(".env", "KEY=1");
    assert_eq!(desk.verdict("files.copy", json!({ "from": ".env", "to": "env.txt" })), "ask");
}

#[test]
fn a_rule_about_all_file_tools_holds_inside_folders_and_for_both_ends_of_a_move() {
    let desk = with_legal_files(&rule("files.*", r#"args.path.startsWith("legal/")"#, "deny"));
    let listed = desk.call("files.list", json!({ "recursive": true }))["steps"][0]["output"].to_string();
    assert!(listed.contains("note.txt") && !listed.contains("deal"), "{listed}");
    assert_eq!(desk.verdict("files.delete", json!({ "path": "legal" })), "deny");
    assert_eq!(desk.verdict("files.move", json!({ "from": "open/note.txt", "to": "link" })), "deny");
    assert_eq!(desk.verdict("files.move", json!({ "from": "open/note.txt", "to": "b.txt" })), "ask");

    let desk = with_legal_files(&rule("files.*", r#"!args.path.startsWith("open/")"#, "deny"));
    let verdicts = ["open", "open/", "./open/.", "open/..", "legal"]
        .map(|path| desk.verdict("files.list", json!({ "path": path })));
    assert_eq!(verdicts, ["allow", "allow", "allow", "deny", "deny"]);

    for start in ["./legal", "link/", "./link/deal.csv", std::env::temp_dir().to_str().unwrap()] {
        let desk = with_legal_files(&rule("files.read", &format!(r#"args.path.startsWith("{start}")"#), "deny"));
        for path in ["link/deal.csv", "legal/deal.csv"] {
            assert_eq!(desk.verdict("files.read", json!({ "path": path })), "deny", "{path} under {start}");
        }
        let found = desk.call("files.search", json!({ "query": "merger" }))["steps"][0].to_string();
        assert!(!found.contains("sesame") && found.contains("rumours") != start.starts_with('/'), "{found}");
    }
}

#[test]
fn a_path_that_a_rule_guards_is_not_filled_or_emptied_by_a_move() {
    let rules = "[[rules]]\ntool = 'files.{move,copy}'\nverdict = 'allow'\n[[rules]]\ntool = 'files.delete'\nverdict = 'deny'\n";
    let desk = with_legal_files(&(rule("files.{write,delete}", r#"args.path.startsWith("legal/")"#, "deny") + rules));
    for (tool, from, to, verdict) in [
        ("files.move", "legal/deal.csv", "open", "deny"),
        ("files.move", "legal", "old", "deny"),
        ("files.copy", "open/note.txt", "link", "deny"),
        ("files.copy", "legal/deal.csv", "open", "allow"),
        ("files.move", "open/note.txt", "b.txt", "allow"),
    ] {
        assert_eq!(desk.verdict(tool, json!({ "from": from, "to": to })), verdict, "{tool} {from} {to}");
    }
}

#[test]
fn an_allow_must_cover_every_command_and_a_deny_needs_only_one() {
    let starts = |start: &str, verdict| rule("shell.run", &format!(r#"args.command.startsWith("{start}")"#), verdict);
    let exact = rule("shell.run", r#"args.command == "date > now.txt""#, "allow");
    let desk = Desk::new(&[starts("git log", "allow"), starts("head", "allow"), starts("rm ", "deny"), exact].concat());
    for (verdict, lines) in [
        (
            "allow",
            &["git log", "  'git'  log -3", "git log | head -1", "git log --grep 'a; rm x'", "date > now.txt"][..],
        ),
        (
            "ask",
            &[
                "git log; ls",
                "git log > x",
                "git log $(ls)",
                "git log $X",
                "git log &",
                "PAGER=sh git log",
                "git log '",
                "date > now.txt; ls",
            ],
        ),
        (
            "deny",
            &[
                "git log; rm x",
                "git log `rm x`",
                "/bin/rm x",
                "A=1 \\rm x",
                "env -i rm x",
                "sh -c 'ls && rm x'",
                "if true; then rm x; fi",
            ],
        ),
    ] {
        for line in lines {
            assert_eq!(desk.verdict("shell.run", json!({ "command": line })), verdict, "{line}");
        }
    }
    assert_eq!(desk.verdict("shell.run", json!({ "command": "git log", "env": { "GIT_PAGER": "sh" } })), "ask");

    let all = "[[rules]]\ntool = 'shell.run'\nverdict = 'allow'\n".to_owned();
    let desk = Desk::new(&[all, starts("git push", "deny"), starts("cat pay", "deny")].concat());
    let verdicts = ["git -C . push", "cat ./pay.txt", "git -C . log push", "git commit -m push"];
    let verdicts = verdicts.map(|line| desk.verdict("shell.run", json!({ "command": line })));
    assert_eq!(verdicts, ["ask", "deny", "allow", "allow"]);
}

#[test]
fn a_value_never_becomes_a_programs_code() {
    let desk = Desk::new("[[rules]]\ntool = 'shell.run'\nverdict = 'allow'");
    let workflow = |command: &str| {
        let step =
            json!({ "id": "it", "tool": "shell.run", "args": { "command": command.replace('@', "${{ inputs.x }}") } });
        desk.scene.sayso.workflow(
            "it",
            &json!({ "name": "it", "inputs": { "x": { "type": "string" } }, "steps": [step] }).to_string(),
        )
    };
    for code in [
        "bash -ce 'echo @'",
        "python3 -c 'print(\"@\")'",
        "awk 'BEGIN { print \"@\" }'",
        "node -e @",
        "unheard-of 'say(@)'",
        "sh -c \"$(echo @)\"",
        "echo @ | sh",
        "true # @",
        "echo \\@",
        "echo ${A:-@}",
        "cat <<E\n@\nE",
        "echo `echo @`",
        "echo $(( @ ))",
        "@ --help",
        "echo \"$@\"",
    ] {
        let checked = desk.scene.sayso.run(&["check", workflow(code).to_str().unwrap()]);
        assert_has(&(checked.stdout + &checked.stderr), "could take it for code; set it in `env`");
    }
    let run = |command, x: &str| {
        workflow(command);
        desk.client.post("/v1/runs?wait=true", json!({ "workflow": "it", "input": { "x": x } })).ok()["steps"][0]
            .clone()
    };
    let value = "a'; touch made; \"$(touch made)";
    desk.scene.sayso.write("say.sh", "printf %s \"$1\"");
    for text in ["printf %s \"@\"", "sh say.sh @", "printf %s \"$(printf %s @)\""] {
        assert_eq!(run(text, value)["output"]["stdout"], value, "{text}");
    }
    assert_has(run("eval @", value)["error"].as_str().unwrap(), "is more than a plain name");
    assert_has(run("ls @", "-R")["error"].as_str().unwrap(), "put `--` before it");
    assert_eq!(run("expr length @", "plain-name")["output"]["stdout"], "10\n");
    assert_eq!(desk.scene.sayso.read("made"), None);
    let sum = "name: it\ninputs: { n: { type: integer, default: 41 } }\nsteps: [{ id: it, tool: shell.run, args: { command: 'echo $((${{ inputs.n }} + 1))' } }]";
    desk.scene.sayso.workflow("it", sum);
    assert_eq!(start(&desk.client, "it")["steps"][0]["output"]["stdout"], "42\n");
}

#[test]
fn a_value_stays_in_its_part_of_an_address_and_rules_see_what_is_sent() {
    let router = axum::Router::new()
        .route("/docs/away", axum::routing::get(async || axum::response::Redirect::to("/keys")))
        .fallback(async |uri: axum::http::Uri| uri.to_string());
    let site = HttpServer::start(router);
    let docs = site.url("/docs/");
    let rules = rule("http.get", &format!(r#"args.url.startsWith("{docs}")"#), "allow")
        + &rule("http.get", r#"args.url.endsWith("/keys")"#, "deny");
    let desk = Desk::new(&format!("[http]\nallow_hosts = ['{}']\n{rules}", site.address()));
    let get = |url: &str, x: &str| {
        let fetch = json!({ "id": "it", "tool": "http.get", "args": { "url": url.replace('@', "${{ steps.x }}") } });
        desk.run(json!([{ "id": "x", "set": x }, fetch]))["steps"][1].clone()
    };
    let page = format!("{docs}@");
    assert_eq!(get(&page, "../keys?a#b")["output"]["body"], "/docs/..%2Fkeys%3Fa%23b");
    assert_has(get(&format!("{page}/keys2"), "..")["error"].as_str().unwrap(), "lead out of its place");
    assert_has(get(&page, "away")["error"].as_str().unwrap(), "was not followed, since a rule");
    for (url, x) in [("https://@.example.com/", "other.test/"), ("https://example.com@", ".other.test")] {
        assert_has(get(url, x)["error"].as_str().unwrap(), "change the host");
    }
    let verdicts =
        ["../other", "%2e%2e/other", "..\\other", "../%6beys", "../keys#x", "a/../b", "a%2Fkeys", "..%2f/keys"];
    let verdicts = verdicts.map(|rest| desk.verdict("http.get", json!({ "url": format!("{docs}{rest}") })));
    assert_eq!(verdicts, ["ask", "ask", "ask", "deny", "deny", "allow", "deny", "deny"]);
}

#[test]
fn a_rule_can_read_a_servers_arguments_as_paths_urls_and_addresses() {
    let desk = with_legal_files("");
    let root = desk.scene.sayso.workspace().canonicalize().unwrap().display().to_string();
    let cases = [
        (
            format!(r#"!paths.body.startsWith("{root}/legal/")"#),
            format!("{root}/open/new"),
            vec![format!("{root}/open/../link/new"), "open/relative".into()],
        ),
        (
            r#"urls.body.host == "example.com""#.into(),
            "https://EXAMPLE.com./a".into(),
            vec!["https://example.com@other.test/".into()],
        ),
        (
            r#"addresses.body.all(it, it.endsWith("@example.com"))"#.into(),
            "Ann <Ann@Example.com>, bo@example.com".into(),
            vec!["a@other.test, b@example.com".into(), "a@other.test b@example.com".into()],
        ),
    ];
    for (when, good, bad) in cases {
        desk.scene.sayso.add_config(&rule("mail.send", &when, "allow"));
        let verdict = |body: &String| desk.verdict("mail.send", json!({ "to": "ann", "body": body }));
        assert_eq!(verdict(&good), "allow", "{good}");
        bad.iter().for_each(|body| assert_eq!(verdict(body), "ask", "{body}"));
    }
}

#[test]
fn a_deny_that_names_nothing_fails_closed_by_name() {
    let allow = "[[rules]]\ntool = 'mail.*'\nverdict = 'allow'\n[[rules]]\nverdict = 'deny'\n";
    for tool in ["mail.dispatch", "post.*", "{files.delete,postbox.dispatch}"] {
        let desk = Desk::new(&format!("{allow}tool = '{tool}'"));
        assert_has(start(&desk.client, "send")["approvals"][0]["reason"].as_str().unwrap(), "rule 2 names `");
        assert_has(&desk.scene.sayso.run(&["rules"]).stderr, "which is not a tool, so every call of");
    }
    let desk = Desk::new(&format!("{allow}tool = 'mail.send'\ncaller = 'robot'"));
    assert_has(start(&desk.client, "send")["steps"][0]["error"].as_str().unwrap(), "`robot`, is nobody's name");
    let robot = desk.server.client(&desk.scene.sayso.token("robot", "agent"));
    assert_eq!([&start(&robot, "send")["status"], &start(&desk.client, "send")["status"]], ["failed", "succeeded"]);

    let desk = Desk::new(&format!("{allow}tool = 'mail.send'\ncaller = 'hepler-*'"));
    let helper = desk.server.client(&desk.scene.sayso.token("helper-1", "agent"));
    assert_eq!([&start(&helper, "send")["status"], &start(&desk.client, "send")["status"]], ["failed", "succeeded"]);
}

#[test]
fn an_agent_in_chat_reads_the_workspace_only_with_a_yes() {
    let desk = Desk::new("");
    desk.scene.sayso.write("pay.txt", "sesame");
    let bot = desk.server.client(&desk.scene.sayso.token("bot", "agent"));
    desk.scene.model.otherwise(|_| "Done.".into());
    let mut turn = Turn(bot.chat("read pay.txt"));
    if turn.types().contains(&"plan") {
        turn = Turn(bot.chat("run"));
    }
    assert!(!turn.0.to_string().contains("sesame"), "{turn:?}");
    assert_has(&turn.text(), "an agent reads the workspace only with a person's yes");
    assert_eq!(decide(&desk.client, turn.event("approval"), "approve").ok()["status"], "succeeded");

    let edit = bot.post("/v1/chat", json!({ "message": "write hello to pay.txt", "conversation": "other" })).ok();
    assert!(edit.to_string().contains("Replaces all of pay.txt") && !edit.to_string().contains("sesame"), "{edit}");
    let [right, wrong] = ["ses", "set"].map(|guess| {
        let message = format!(r#"replace "{guess}" with "x" in pay.txt"#);
        let turn = Turn(bot.post("/v1/chat", json!({ "message": message, "conversation": guess })).ok());
        turn.event("plan")["steps"][0]["preview"].clone()
    });
    assert!(right == wrong && right["summary"].is_string(), "{right} {wrong}");
    desk.call("files.read", json!({ "path": "pay.txt" }));
    assert_eq!(start(&bot, "it")["steps"][0]["output"], "sesame");
}

#[test]
fn a_deny_on_a_link_holds_for_where_it_leads_among_few_rules_and_among_many() {
    let deny = |folder: &str| {
        format!("[[rules]]\ntool = 'files.*'\nwhen = 'args.path.startsWith(\"{folder}/\")'\nverdict = 'deny'\n")
    };
    for others in [0, 40] {
        let sayso = crate::scene::sayso();
        sayso.config(&(String::from_iter((0..others).map(|n| deny(&format!("other{n}")))) + &deny("private")));
        let [kept, _] = ["real.d", "open.d"].map(|folder| sayso.write(&format!("{folder}/a.txt"), "text"));
        let workspace = kept.ancestors().nth(2).unwrap();
        std::os::unix::fs::symlink("real.d", workspace.join("private")).unwrap();
        for (path, is_read) in [("private/a.txt", false), ("real.d/a.txt", false), ("open.d/a.txt", true)] {
            sayso.workflow(
                "read",
                &format!("name: read\nsteps: [{{ id: a, tool: files.read, args: {{ path: {path} }} }}]"),
            );
            let run = sayso.run(&["run", "read", "--workspace", workspace.to_str().unwrap()]);
            assert_eq!(run.code == Some(0), is_read, "{path} among {others} others: {}{}", run.stdout, run.stderr);
        }
    }
}
