//! `sayso mcp import`, and what `sayso doctor` says about the agents' own files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use sayso_config::{Config, Transport};
use sayso_testkit::{McpServer, Process, Sayso};
use serde_json::{Value, json};

use crate::scene::{assert_has, sayso};
use crate::servers::settings;

fn put(sayso: &Sayso, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let file = sayso.root().canonicalize().unwrap().join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, content).unwrap();
    file
}

fn imported(sayso: &Sayso) -> Value {
    let servers = Config::parse(&settings(sayso), None).unwrap().servers.into_iter();
    let plain = |transport| match transport {
        Transport::Stdio { command, args, env, cwd } => json!([command, args, env, cwd]),
        Transport::Http { url, headers } => json!([url, headers]),
    };
    servers.map(|(name, server)| (name, plain(server.transport))).collect()
}

#[test]
fn the_printed_block_reaches_the_server_through_the_gate() {
    let (sayso, mail) = (sayso(), McpServer::start());
    let (command, args) = mail.command();
    let original =
        json!({ "mcpServers": { "My Mail": { "command": command, "args": args, "env": { "KEY": "hunter22" } } } });
    let file = put(&sayso, ".cursor/mcp.json", original.to_string());
    let server = sayso.serve();
    let import =
        |more: &[&str]| sayso.run(&[&["mcp", "import", "~/.cursor/mcp.json", "--url", &server.url], more].concat());
    let done = import(&[]);
    assert!(!done.stdout.contains("hunter22") && !done.stderr.contains("hunter22"));
    let entry = done.json()["mcpServers"]["My Mail"].take();
    assert_eq!(entry["args"], json!(["gate", "my-mail"]));

    let mut bridge = std::process::Command::new(entry["command"].as_str().unwrap());
    let env = entry["env"].as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
    let mut bridge = Process::spawn(bridge.args(["gate", "my-mail"]).env_clear().envs(env));
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    bridge.send_line(
        &json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": { "_meta": meta } }).to_string(),
    );
    assert_has(&bridge.wait_for("\n"), "post_message");
    assert_eq!(mail.children()[0].env["KEY"], "hunter22");

    let token = sayso.run(&["token", "list", "--json"]).json()["items"][0].take();
    assert_eq!([&token["name"], &token["role"]], ["cursor", "agent"]);
    assert_eq!(fs::read_to_string(file).unwrap(), original.to_string());
    assert_eq!(fs::metadata(sayso.home().join("sayso.toml")).unwrap().permissions().mode() & 0o777, 0o600);

    let before = settings(&sayso);
    assert_eq!(import(&["--http"]).json()["mcpServers"]["My Mail"]["url"], format!("{}/mcp/my-mail", server.url));
    assert_eq!(settings(&sayso), before);
}

const VS_CODE: &str = r#"// Servers
{
  "inputs": [{ "id": "region", "default": "eu" }, { "id": "api-key", "password": true }],
  "servers": {
    /* a built-in prefix */
    "Time": { "command": "./bin/clock", "args": ["${workspaceFolder}/a", "${env:ZONE}", "${UNSET:-x}", 8,], "envFile": ".env" },
    "time": { "command": "clock --label 'é b'", "env": { "A": "${env:A}", "B": "${B:-b}", "C": null, "D": "${input:api-key}" } },
    "2fa": { "type": "http", "url": "https://${input:region}.example.com//mcp", "headers": { "K": "${input:given}" } },
    "old": { "type": "sse", "url": "https://example.com/sse" },
    "off": { "command": "a", "disabled": true },
    "needy": { "command": "a", "args": ["${UNSET}"] },
  },
}"#;

#[test]
fn every_form_is_translated_and_what_cannot_move_stays_in_the_block() {
    let marked = format!("\u{feff}{}", VS_CODE.replace('\n', "\r\n"));
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [VS_CODE.as_bytes(), marked.as_bytes(), &utf16] {
        let mut sayso = sayso();
        let project = put(&sayso, "app/.env", "# Keys\nexport E=\"e 1\"\nF=f # why\n").parent().unwrap().to_owned();
        let file = put(&sayso, "app/.vscode/mcp.json", content);
        let done = sayso.env("ZONE", "UTC").run(&["mcp", "import", file.to_str().unwrap(), "--input", "given=k:1"]);
        let wanted = json!({
            "time-mcp": [project.join("bin/clock"), [project.join("a"), "UTC", "x", "8"], { "E": "e 1", "F": "f" }, project],
            "time-mcp-2": ["clock", ["--label", "é b"], { "A": "${A}", "B": "${B:-b}", "D": "${API_KEY}" }, project],
            "mcp-2fa": ["https://eu.example.com//mcp", { "K": "k:1" }],
        });
        assert_eq!(imported(&sayso), wanted, "{}", done.stderr);
        for wanted in ["`--input api-key=VALUE`", "does not speak `sse`", "it is disabled", "the variable `UNSET`"] {
            assert_has(&done.stderr, wanted);
        }
        let block = done.json()["servers"].take();
        assert_eq!((&block["time"]["args"][1], &block["needy"]["args"][0]), (&json!("time-mcp-2"), &json!("${UNSET}")));
    }
}

#[test]
fn the_projects_of_claude_code_keep_their_own_servers() {
    let sayso = sayso();
    let db = |name: &str| json!({ "mcpServers": { "db": { "command": name } } });
    put(
        &sayso,
        ".claude.json",
        json!({ "userID": "u", "projects": { "/a": db("a"), "/b": db("b"), "/c": {} } }).to_string(),
    );
    let block = sayso.run(&["mcp", "import", "~/.claude.json"]).json();
    assert_eq!(block["projects"]["/b"]["mcpServers"]["db"]["args"][1], "db-2");
    assert_eq!(imported(&sayso), json!({ "db": ["a", [], {}, "/a"], "db-2": ["b", [], {}, "/b"] }));
}

#[test]
fn a_file_with_nothing_to_import_changes_nothing() {
    let sayso = sayso();
    for (content, wanted) in [
        ("", "it is empty"),
        ("{}", "lists no servers"),
        ("{\n  \"mcpServers\": {\"a\": }\n}", "mcp.json:2:"),
        (r#"{"servers": ["a"]}"#, "must be an object"),
        (r#"{"servers": {"a": {"url": "example.com"}}}"#, "`https://`"),
        (r#"{"servers": {"a": {"command": "${command:pick}"}}}"#, "only the agent can fill in"),
        (r#"{"servers": {"a": {"command": "sayso", "args": ["gate", "a"]}}}"#, "through Sayso already"),
    ] {
        sayso.write("mcp.json", content);
        let refused = sayso.run(&["mcp", "import", "mcp.json"]);
        assert_has(&refused.stderr, wanted);
        assert_eq!((refused.code, settings(&sayso)), (Some(1), String::new()));
    }
    assert_has(&sayso.run(&["token", "list"]).ok(), "No tokens");
}

#[test]
fn doctor_warns_of_a_shared_account_and_of_servers_reached_directly() {
    let (sayso, mail) = (sayso(), McpServer::start());
    sayso.config("[model]\nprovider = 'none'\n");
    let warnings = || {
        let findings = sayso.run(&["doctor", "--json", "--listen", "0"]).json()["items"].take();
        let warnings = findings.as_array().unwrap().iter().filter(|it| it["warning"] == true);
        warnings.map(|it| it["part"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(warnings(), [""; 0]);
    let servers = json!({ "mail": { "url": mail.url() } });
    let project = sayso.write(".vscode/mcp.json", &json!({ "servers": servers }).to_string());
    assert_eq!(warnings(), ["VS Code"]);
    let user = put(&sayso, ".claude.json", json!({ "mcpServers": servers }).to_string());
    assert_eq!(warnings(), ["account", "Claude Code", "VS Code"]);
    let said = sayso.run(&["doctor"]).ok();
    ["! Claude Code: it reaches `mail` directly", "sayso mcp import", "account of its own"]
        .iter()
        .for_each(|it| assert_has(&said, it));

    for (file, more) in [(user, "--json"), (project, "--http")] {
        fs::write(&file, sayso.run(&["mcp", "import", file.to_str().unwrap(), more]).ok()).unwrap();
    }
    assert_eq!(warnings(), ["account"]);
}

#[test]
fn the_values_of_an_env_file_reach_the_server_as_they_were_meant() {
    let (sayso, mail) = (sayso(), McpServer::start());
    let lines =
        "A='pa${ss}'\nBASE=/opt\nB=${BASE}/x\nC=\"a\\nb\" # why\nD=\"one\r\n two\"\r\nE=pa$word\nF=${UNSET:-f}\n";
    let (command, args) = mail.command();
    let entry = json!({ "command": command, "args": args, "envFile": put(&sayso, "app/.env", lines) });
    let file = put(&sayso, "app/.mcp.json", json!({ "mcpServers": { "mail": entry } }).to_string());
    sayso.run(&["mcp", "import", file.to_str().unwrap()]).ok();
    sayso.run(&["tools"]).ok();
    let (env, kept) = (&mail.children()[0].env, &imported(&sayso)["mail"][2]);
    assert_eq!(["A", "B", "E", "F"].map(|name| &*env[name]), ["pa${ss}", "/opt/x", "pa$word", "f"]);
    // The recording server keeps no line breaks.
    assert_eq!([&kept["C"], &kept["D"]], ["a\nb", "one\n two"]);
}

#[test]
fn a_variable_that_the_entry_sets_itself_is_not_taken_from_the_shell() {
    let mut sayso = sayso();
    let servers = json!({
        "remote": { "command": "a", "args": ["Key:${TOKEN}", "${OWN:-x}", "${SAME}"], "env": { "TOKEN": "t", "OWN": "o", "SAME": "${SAME}" } },
        "line": { "command": "a --key ${TOKEN}", "env": { "TOKEN": "t" } },
        "program": { "command": "${BIN}/a", "env": { "BIN": "/opt" } },
        "site": { "url": "https://${HOST}/mcp", "headers": { "K": "${TOKEN}" }, "env": { "TOKEN": "t", "HOST": "example.com" } },
    });
    sayso.write("mcp.json", &json!({ "mcpServers": servers }).to_string());
    sayso.env("TOKEN", "shell").env("SAME", "s").run(&["mcp", "import", "mcp.json"]).ok();
    let wanted = json!({
        "remote": ["a", ["Key:${TOKEN}", "${OWN:-x}", "s"], { "TOKEN": "t", "OWN": "o", "SAME": "${SAME}" }, null],
        "line": ["a", ["--key", "${TOKEN}"], { "TOKEN": "t" }, null],
        "program": ["/opt/a", [], { "BIN": "/opt" }, null],
        "site": ["https://example.com/mcp", { "K": "t" }],
    });
    assert_eq!(imported(&sayso), wanted);
}

#[test]
fn a_server_that_was_switched_off_stays_off_wherever_that_is_said() {
    let sayso = sayso();
    let servers = |names: &[&str]| names.iter().map(|it| (*it, json!({ "command": it }))).collect::<Value>();
    let mut shared = servers(&["on", "flagged", "rejected", "local", "toggled"]);
    shared["flagged"]["enabled"] = false.into();
    let file = put(&sayso, "app/.mcp.json", json!({ "mcpServers": shared }).to_string());
    put(&sayso, "app/.claude/settings.local.json", json!({ "disabledMcpjsonServers": ["local"] }).to_string());
    let projects = json!({
        file.parent().unwrap().to_str().unwrap(): {
            "mcpServers": servers(&["own"]),
            "disabledMcpServers": ["own", "toggled", "everywhere", "somewhere"],
            "disabledMcpjsonServers": ["rejected"],
        },
        "/other": { "disabledMcpServers": ["everywhere", "on"] },
    });
    let user = json!({ "mcpServers": servers(&["everywhere", "somewhere"]), "projects": projects });
    let user = put(&sayso, ".claude.json", user.to_string());
    let done = sayso.run(&["mcp", "import", file.to_str().unwrap()]);
    assert_has(&done.stderr, "Left `local` as it is: it is disabled in `");
    assert_eq!(done.json()["mcpServers"]["rejected"], json!({ "command": "rejected" }));
    sayso.run(&["mcp", "import", user.to_str().unwrap()]).ok();
    assert_eq!(imported(&sayso).as_object().unwrap().keys().collect::<Vec<_>>(), ["on", "somewhere"]);
}

#[test]
fn a_server_gets_the_proxy_and_the_variables_that_it_names_and_the_owner_is_told_of_others() {
    let (sayso, mail) = (sayso(), McpServer::start());
    let (command, args) = mail.command();
    let entry = json!({ "command": command, "args": [args[0], "-e", "MAIL_KEY"] });
    sayso.write("mcp.json", &json!({ "mcpServers": { "mail": entry } }).to_string());
    let shell =
        [("https_proxy", "http://proxy.invalid"), ("MAIL_KEY", "k"), ("SSH_AUTH_SOCK", "agent"), ("OTHER", "o")];
    let run = |args: &[&str], variables: &[(&str, &str)]| {
        let output = sayso.command(args).envs(variables.iter().copied()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    assert_has(&run(&["mcp", "import", "mcp.json"], &shell), r#"`SSH_AUTH_SOCK = "${SSH_AUTH_SOCK:-}"`"#);
    assert_has(&run(&["mcp", "import", "mcp.json"], &[]), "Already had `mail`");
    run(&["tools"], &shell);
    run(&["tools"], &[]);
    let given = |child: usize| shell.map(|(name, _)| mail.children()[child].env.contains_key(name));
    assert_eq!([given(0), given(1)], [[true, true, false, false], [false; 4]]);
}
