//! What is allowed, asked about and denied with no person.

use sayso_testkit::McpServer;

use super::*;

#[test]
fn only_ordinary_files_of_the_project_are_read_unasked() {
    let it = Coding::new("");
    std::os::unix::fs::symlink("/etc/hosts", it.project.join("notes.txt")).unwrap();
    for (path, verdict) in [
        ("src/a.ini", "allow"),
        ("src/../.gitignore", "allow"),
        (".env", "ask"),
        ("deploy/Server.PEM", "ask"),
        ("secrets/a.txt", "ask"),
        ("notes.txt", "ask"),
        ("../project2/a.txt", "ask"),
        ("../home/sayso.toml", "deny"),
        ("../.claude/settings.json", "deny"),
    ] {
        assert_eq!(it.verdict(&it.event("Read", json!({ "file_path": it.project.join(path) }))), verdict, "{path}");
    }
    assert_eq!(it.verdict(&it.event("Grep", json!({ "pattern": "KEY" }))), "allow");
    assert_eq!(it.verdict(&it.event("Grep", json!({ "pattern": "KEY", "glob": "{.env,x}" }))), "ask");
    for (glob, verdict) in [("*env", "ask"), ("*", "ask"), ("*.yaml", "ask"), ("**/*.{js,ts}", "allow")] {
        assert_eq!(it.verdict(&it.event("Grep", json!({ "pattern": "KEY", "glob": glob }))), verdict, "{glob}");
    }
    assert_eq!(it.verdict(&it.event("Glob", json!({ "pattern": "**/*" }))), "allow");
    assert_eq!(it.verdict(&it.bash("ls")), "ask");

    let mut among_keys = it.event("Read", json!({ "file_path": "config" }));
    among_keys["cwd"] = json!(it.sayso.root().join(".ssh"));
    assert_eq!(it.verdict(&among_keys), "ask");

    let mut at_home = it.event("Read", json!({ "file_path": it.project.join("src/a.ini") }));
    at_home["cwd"] = json!(it.sayso.root());
    assert_eq!(it.verdict(&at_home), "ask");
}

#[test]
fn the_starter_rules_allow_only_commands_that_look() {
    let it = Coding::with_starter_rules();
    assert_eq!(it.owner.get("/v1/gate").ok()["warnings"], json!([]));
    let allowed = [
        "git status && git diff --stat",
        "cat src/a.ini 2>&1 | grep -n level | head -5",
        "cd src && ls -la",
        "rg -n 'a b' src",
        "wc -l src/*.py",
        "sed -n '1,5p' src/a.ini",
        "find . -name '*.py'",
    ];
    let asked = [
        "git status; rm x",
        "cat .env",
        "cat ~/.ssh/id_rsa",
        "cat src/a.ini > b",
        "cat $(echo .env)",
        "cat .e*",
        "cat *",
        "git show HEAD:.env",
        "git diff --outp=x",
        "git -c core.pager=sh log",
        "find . -exec rm {} +",
        "grep -rn KEY .",
        "grep -f.env x",
        "rg -uu KEY",
        "rg -g .env KEY",
        "rg -g '*' KEY",
        "rg -t sh KEY",
        "diff -N . src",
        "git diff --no-index . src",
        "wc --f=list.txt",
        "sed -i 1p src/a.ini",
        "sed -n 1p -i src/a.ini",
        "sort -o x",
        "cd && cat x",
        "cd src && cd .. && cat ../x",
        "PATH=. ls",
        "./ls",
    ];
    for (commands, verdict) in [(&allowed[..], "allow"), (&asked, "ask")] {
        commands.iter().for_each(|command| assert_eq!(it.verdict(&it.bash(command)), verdict, "{command}"));
    }
}

#[test]
fn a_pattern_or_a_folder_gets_the_verdict_of_what_it_names() {
    let it = Coding::with_starter_rules();
    it.sayso.add_config(
        "[[rules]]\ntool = 'coding_agent.read'\nwhen = 'args.path.startsWith(\"private/\")'\nverdict = 'deny'",
    );
    fs::create_dir(it.project.join("private")).unwrap();
    fs::write(it.project.join("private/pay.csv"), "").unwrap();
    std::os::unix::fs::symlink(".env", it.project.join("notes.txt")).unwrap();
    std::os::unix::fs::symlink("/etc", it.project.join("out")).unwrap();
    for (event, verdict) in [
        (it.bash("cat priv*/pay.csv"), "deny"),
        (it.bash("cat */*.csv"), "deny"),
        (it.bash("rg x private"), "deny"),
        (it.event("Grep", json!({ "pattern": "x", "path": it.project.join("private") })), "deny"),
        (it.event("Grep", json!({ "pattern": "x", "glob": "private/*.csv" })), "deny"),
        (it.bash("rg x"), "ask"),
        (it.event("Grep", json!({ "pattern": "x" })), "ask"),
        (it.event("Grep", json!({ "pattern": "x", "path": it.project.join("src") })), "allow"),
        (it.bash("cat *.txt"), "ask"),
        (it.bash("cat o*/*.conf"), "ask"),
        (it.bash("cat s*/*.py"), "allow"),
    ] {
        assert_eq!(it.verdict(&event), verdict, "{event}");
    }
}

impl Coding {
    fn add_files(&self, files: &[&str]) {
        for file in files.iter().map(|file| self.project.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, "x\n")).unwrap();
        }
    }

    fn git(&self, args: &str) {
        let mut git = std::process::Command::new("git");
        assert!(git.args(args.split(' ')).current_dir(&self.project).output().unwrap().status.success(), "{args}");
    }
}

#[test]
fn a_search_asks_if_it_would_read_a_secret() {
    let it = Coding::with_starter_rules();
    let verdicts = || {
        let greps = [json!({ "pattern": "x" }), json!({ "pattern": "x", "glob": "*.py" })];
        let commands = ["rg x", "rg -A 3 src", "rg -n x src", "ls | rg x"].map(|command| it.bash(command));
        let events = greps.map(|input| it.event("Grep", input)).into_iter().chain(commands);
        events.map(|event| it.verdict(&event)).collect::<Vec<_>>().join(" ")
    };
    it.add_files(&[".prettierrc", ".ci/build.sh", ".env.example", "target/test.pem"]);
    assert_eq!(verdicts(), "allow allow allow allow allow allow");
    it.add_files(&[".env.local"]);
    assert_eq!(verdicts(), "ask allow allow allow allow allow");
    it.add_files(&["deploy/server.pem"]);
    assert_eq!(verdicts(), "ask allow ask ask allow allow");
    it.add_files(&["src/secrets.py"]);
    fs::write(it.project.join("src/.gitignore"), "secrets.py\n").unwrap();
    assert_eq!(verdicts(), "ask ask ask ask allow allow");
}

#[test]
fn git_asks_if_it_would_show_a_tracked_secret_or_a_guarded_file() {
    let it = Coding::with_starter_rules();
    it.sayso.add_config(
        "[[rules]]\ntool = 'coding_agent.read'\nwhen = 'args.path.startsWith(\"private/\")'\nverdict = 'deny'",
    );
    it.add_files(&["private/pay.csv", ".prettierrc"]);
    it.git("init");
    it.git("add src .prettierrc");
    let showing = [
        "git diff",
        "git show HEAD~1",
        "git status -vv",
        "git log -p -3",
        "git diff --stat -p",
        "git diff -S --stat",
        "git log -p --grep src",
        "git log -p --full-diff src",
        "git diff -- . src",
    ];
    let others = [
        "git diff --cached --stat",
        "git log --oneline -5",
        "git diff src",
        "git log -p -- src/b.py",
        "git show HEAD:src/b.py",
        "git blame src/b.py",
    ];
    let check = |commands: &[&str], verdict: &str| {
        commands.iter().for_each(|command| assert_eq!(it.verdict(&it.bash(command)), verdict, "{command}"));
    };
    check(&showing, "allow");
    for (file, version) in [(".env", 2), ("private/pay.csv", 4)] {
        it.git(&format!("add --force {file}"));
        it.git(&format!("update-index --index-version {version}"));
        check(&showing, "ask");
        check(&others, "allow");
        it.git(&format!("rm --cached {file}"));
    }
}

#[test]
fn no_rule_opens_the_gates_own_files() {
    let it = Coding::new("[[rules]]\ntool = 'coding_agent.*'\nverdict = 'allow'");
    let home = it.sayso.home().display().to_string();
    for command in [
        &format!("cat {home}/sayso.toml"),
        &format!("python3 -c 'open(\"{home}/sayso.db\")'"),
        "cd .. && cd home && ls",
        "echo x >> $SAYSO_HOME/sayso.toml",
        "true && /usr/bin/sayso approve 1",
        "sh -c 'echo {} > ~/.claude/settings.json'",
        "mv ~/.codex /tmp/x",
    ] {
        assert_eq!(it.verdict(&it.bash(command)), "deny", "{command}");
    }
    let write = |path: &str| it.event("Write", json!({ "file_path": it.project.join(path), "content": "{}" }));
    assert_eq!([it.verdict(&write(".claude/settings.local.json")), it.verdict(&write("a.json"))], ["deny", "allow"]);
    assert_eq!(it.verdict(&it.bash("git commit -m 'Ask sayso about it'")), "allow");
}

#[test]
fn rules_see_each_command_and_the_real_path() {
    let rule = |tool, when, verdict| {
        format!("[[rules]]\ntool = 'coding_agent.{tool}'\nwhen = '{when}'\nverdict = '{verdict}'\n")
    };
    let rules = [
        rule("shell", r#"args.command.startsWith("git push")"#, "deny"),
        rule("shell", r#"args.command.startsWith("git ") || args.command.startsWith("cat ")"#, "allow"),
        rule("read", r#"args.path.contains("/private/")"#, "deny"),
        rule("write", r#"args.path == "src/a.ini""#, "deny"),
        rule("edit", r#"args.path.startsWith("src/")"#, "allow"),
        rule("fetch", r#"urls.url.host == "docs.rs""#, "allow"),
    ];
    let it = Coding::new(&rules.concat());
    let edit = |path: &str| {
        it.event("Edit", json!({ "file_path": it.project.join(path), "old_string": "a", "new_string": "b" }))
    };
    let patch =
        |text: &str| it.event("apply_patch", json!({ "command": format!("*** Begin Patch\n{text}\n*** End Patch") }));
    for (event, verdict) in [
        (it.bash("git log && sudo /usr/bin/git push"), "deny"),
        (it.bash("git log | cat src/b.py"), "allow"),
        (it.bash("cat src/../private/x"), "deny"),
        (it.bash("cat x > src/a.ini"), "deny"),
        (edit("src/b.py"), "allow"),
        (edit("src/../b.py"), "ask"),
        (edit("src/./a.ini"), "deny"),
        (patch("*** Add File: src/c.py\n+x"), "allow"),
        (patch("*** Update File: src/c.py\n*** Move to: c.py"), "ask"),
        (it.event("WebFetch", json!({ "url": "https://DOCS.rs/a" })), "allow"),
        (it.event("WebFetch", json!({ "url": "https://docs.rs@evil.test/a" })), "ask"),
    ] {
        assert_eq!(it.verdict(&event), verdict, "{event}");
    }
}

#[test]
fn each_agent_is_answered_in_its_own_form() {
    let it = Coding::new(
        "[[rules]]\ntool = 'coding_agent.shell'\nwhen = 'args.command == \"ls\"'\nverdict = 'allow'\n\
        [[rules]]\ntool = 'coding_agent.shell'\nwhen = 'args.command == \"rm\"'\nverdict = 'deny'\nreason = 'no removing'",
    );
    let gemini = |command| json!({ "hook_event_name": "BeforeTool", "cwd": it.project, "tool_name": "run_shell_command", "tool_input": { "command": command } });
    let cursor = |command| json!({ "hook_event_name": "beforeShellExecution", "cursor_version": "2", "workspace_roots": [it.project], "cwd": "", "command": command });
    for (agent, [ls, rm], allowed) in [
        ("claude-code", ["ls", "rm"].map(|command| it.bash(command)), "allow"),
        ("codex", ["ls", "rm"].map(|command| it.bash(command)), "nothing"),
        ("gemini", ["ls", "rm"].map(gemini), "allow"),
        ("cursor", ["ls", "rm"].map(cursor), "allow"),
        ("claude-code", ["ls", "rm"].map(cursor), "allow"),
    ] {
        let [ls, rm] = [ls, rm].map(|event| it.start(agent, &event).answer());
        assert_eq!([decision(&ls), decision(&rm)], [allowed, "deny"], "{agent}");
        assert_has(&rm.to_string(), "no removing");
    }
    assert_eq!(it.audit("refused")[2]["payload"]["agent"], "Gemini CLI");
}

#[test]
fn the_record_has_the_permission_and_the_agents_outcome() {
    let it = Coding::with_starter_rules();
    let mut event = it.bash("cat nothing");
    event["tool_use_id"] = "call_1".into();
    assert_eq!(it.verdict(&event), "allow");
    (event["hook_event_name"], event["error"]) = ("PostToolUseFailure".into(), "Exit code 1".into());
    assert_eq!(it.start("claude-code", &event).answer(), Value::Null);
    let [permitted, made] = ["permitted", "made_by_agent"].map(|action| it.audit(action).remove(0)["payload"].take());
    assert_eq!((&permitted["args"]["command"], &permitted["rule"]), (&json!("cat nothing"), &json!(1)));
    assert_eq!(
        [&made["call"], &made["status"], &made["error"]],
        [&permitted["call"], &json!("failed"), &json!("Exit code 1")]
    );
}

#[test]
fn a_call_to_the_gateway_is_left_to_it() {
    let mail = McpServer::start();
    let it = Coding::new(&mail.stdio_toml("mail"));
    let send = |server: &str| it.event(&format!("mcp__{server}__send"), json!({ "to": "a@example.com" }));
    let gated = json!({ "command": "sayso", "args": ["gate", "mail"] });
    fs::write(
        it.project.join(".mcp.json"),
        json!({ "mcpServers": { "post": gated, "mail": { "command": "mailer" } } }).to_string(),
    )
    .unwrap();
    let verdicts = ["post", "mail", "unknown", "sayso__mail", "sayso__other"].map(|server| it.verdict(&send(server)));
    assert_eq!(verdicts, ["allow", "ask", "ask", "allow", "ask"]);
}

#[test]
fn no_workflow_can_call_an_agents_tool() {
    let sayso = sayso();
    let file = sayso.workflow("w", "name: w\nsteps: [{ id: a, tool: coding_agent.shell, args: { command: ls } }]");
    let checked = sayso.run(&["check", file.to_str().unwrap()]);
    assert_has(&(checked.stdout + &checked.stderr), "a coding agent's own tool");
    assert!(!sayso.run(&["tools"]).ok().contains("coding_agent"));
}
