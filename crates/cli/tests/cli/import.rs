//! `sayso mcp import`, and what `sayso doctor` says about the agents' own files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use sayso_config::{Config, Transport};
use sayso_testkit::{McpServer, Output, Process, Sayso};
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

/// As it is, and as Windows tools save it.
fn as_saved(text: &str) -> [Vec<u8>; 3] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [text.into(), marked.into(), utf16]
}

/// The parts about which `sayso doctor` warns.
fn warnings(sayso: &Sayso) -> Vec<String> {
    let findings = sayso.run(&["doctor", "--json", "--listen", "0"]).json()["items"].take();
    let warnings = findings.as_array().unwrap().iter().filter(|it| it["warning"] == true);
    warnings.map(|it| it["part"].as_str().unwrap().to_owned()).collect()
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
    for content in as_saved(VS_CODE) {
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
    assert_eq!(warnings(&sayso), [""; 0]);
    let servers = json!({ "mail": { "url": mail.url() } });
    let project = sayso.write(".vscode/mcp.json", &json!({ "servers": servers }).to_string());
    assert_eq!(warnings(&sayso), ["VS Code"]);
    let user = put(&sayso, ".claude.json", json!({ "mcpServers": servers }).to_string());
    assert_eq!(warnings(&sayso), ["account", "Claude Code", "VS Code"]);
    let said = sayso.run(&["doctor"]).ok();
    ["! Claude Code: it reaches `mail` directly", "sayso mcp import", "account of its own"]
        .iter()
        .for_each(|it| assert_has(&said, it));

    for (file, more) in [(user, "--json"), (project, "--http")] {
        fs::write(&file, sayso.run(&["mcp", "import", file.to_str().unwrap(), more]).ok()).unwrap();
    }
    assert_eq!(warnings(&sayso), ["account"]);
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

/// Imports `content` from `path`, under the user's folder.
fn import_file(sayso: &Sayso, path: &str, content: impl AsRef<[u8]>) -> Output {
    sayso.run(&["mcp", "import", put(sayso, path, content).to_str().unwrap()])
}

fn assert_remarks(done: &Output, wanted: &[&str]) {
    wanted.iter().for_each(|it| assert_has(&done.stderr, it));
}

const CODEX: &str = r#"model = "o"

[projects."/a"]
trust_level = "trusted"

[mcp_servers.docs] # why
command = "docs"
args = ["${AS_IS}"]
cwd = "/srv"
env = { A = "pa${ss}" }
env_vars = ["A", "B", { name = "C", source = "local" }]
disabled_tools = ["delete"]

[mcp_servers.site]
url = "https://example.com/mcp"
bearer_token_env_var = "TOKEN"
http_headers = { Region = "eu" }
env_http_headers = { Key = "KEY" }

[mcp_servers.off]
command = "off"
enabled = false
"#;

#[test]
fn the_servers_of_codex_are_read_from_toml_and_replaced_in_toml() {
    for content in as_saved(CODEX) {
        let sayso = sayso();
        let done = import_file(&sayso, ".codex/config.toml", content);
        let wanted = json!({
            "docs": ["docs", ["${AS_IS}"], { "A": "pa$${ss}", "B": "${B:-}", "C": "${C:-}" }, "/srv"],
            "site": ["https://example.com/mcp", { "Authorization": "Bearer ${TOKEN}", "Key": "${KEY}", "Region": "eu" }],
        });
        assert_eq!(imported(&sayso), wanted, "{}", done.stderr);
        assert_remarks(&done, &["`disabled_tools` is not carried over", "gets `B`, `C`", "Left `off`"]);
        let printed = done.ok();
        assert_has(&printed, "[mcp_servers.docs]");
        let block = sayso_import::parse("config.toml".as_ref(), &printed).unwrap()["mcp_servers"].take();
        assert_eq!(block["docs"]["disabled_tools"], json!(["delete"]));
        assert_eq!(block["off"], json!({ "command": "off", "enabled": false }));
    }
    let sayso = sayso();
    assert_has(&sayso.run_with_input(&["mcp", "import", "-"], CODEX).ok(), "[mcp_servers.site]");
    assert_has(&import_file(&sayso, ".codex/config.toml", "a = 1\n[mcp_servers.a\n").stderr, "config.toml:2:");
}

#[test]
fn the_variables_and_switches_of_gemini_are_followed() {
    let mut sayso = sayso();
    let off = json!({ "command": "off" });
    let settings = json!({
        "mcp": { "allowed": ["docs", "site", "plain", "old", "excluded", "Toggled"], "excluded": ["excluded"] },
        "tools": { "exclude": ["delete"] },
        "mcpServers": {
            "docs": { "command": "docs", "args": ["$ZONE/a", "$1"], "env": { "A": "$A", "B": "${B}", "C": "pa$word" }, "includeTools": ["read"] },
            "site": { "httpUrl": "https://example.com/mcp", "url": "https://example.com/sse", "headers": { "K": "Bearer $TOKEN" } },
            "plain": { "url": "https://example.com/plain", "type": "http" },
            "old": { "url": "https://example.com/sse" },
            "excluded": off, "unlisted": off, "Toggled": off,
        },
    });
    put(&sayso, ".gemini/mcp-server-enablement.json", r#"{"toggled": {"enabled": false}}"#);
    let done = import_file(sayso.env("ZONE", "UTC"), ".gemini/settings.json", settings.to_string());
    let wanted = json!({
        "docs": ["docs", ["UTC/a", "$1"], { "A": "${A}", "B": "${B}", "C": "pa$word" }, null],
        "site": ["https://example.com/mcp", { "K": "Bearer ${TOKEN}" }],
        "plain": ["https://example.com/plain", {}],
    });
    assert_eq!(imported(&sayso), wanted, "{}", done.stderr);
    assert_remarks(&done, &["`includeTools` is not", "`tools.exclude` is not", "speak `sse`", "not among the allowed"]);
    assert_eq!(done.json()["mcpServers"]["docs"]["includeTools"], json!(["read"]));
}

#[test]
fn windsurf_takes_values_from_variables_and_files() {
    let sayso = sayso();
    put(&sayso, "key", "k\n");
    let headers = json!({ "A": "${env:A}", "K": "${file:~/key}" });
    let site = json!({ "serverUrl": "https://example.com/mcp", "headers": headers, "disabledTools": ["delete"] });
    let settings = json!({ "mcpServers": { "site": site } }).to_string();
    assert_remarks(&import_file(&sayso, "app/.mcp.json", &settings), &["only the agent can fill in"]);
    let done = import_file(&sayso, ".codeium/windsurf/mcp_config.json", &settings);
    assert_eq!(imported(&sayso), json!({ "site": ["https://example.com/mcp", { "A": "${A}", "K": "k" }] }));
    assert_remarks(&done, &["`disabledTools` is not carried over"]);
}

const ZED: &str = r#"// Zed settings
{
  "agent": { "profiles": { "ask": { "context_servers": { "flat": { "tools": { "delete": false } } } } } },
  "context_servers": {
    "flat": { "source": "custom", "command": "flat", "args": ["${AS_IS}"], "env": null },
    "nested": { "command": { "path": "nested", "args": ["a"], "env": { "A": "a" } } },
    "site": { "url": "https://example.com/mcp" },
    "github": { "settings": { "token": "t" } },
  },
}"#;

#[test]
fn both_forms_of_zed_are_imported_and_its_extensions_are_left() {
    let sayso = sayso();
    let done = import_file(&sayso, "app/.zed/settings.json", ZED);
    let project = sayso.root().canonicalize().unwrap().join("app");
    let wanted = json!({
        "flat": ["flat", ["${AS_IS}"], {}, project],
        "nested": ["nested", ["a"], { "A": "a" }, project],
        "site": ["https://example.com/mcp", {}],
    });
    assert_eq!(imported(&sayso), wanted, "{}", done.stderr);
    assert_remarks(&done, &["Left `github`", "belongs to an extension", "`agent.profiles.*.context_servers` is not"]);
    let block = done.json()["context_servers"].take();
    assert_eq!((&block["flat"]["source"], &block["github"]["settings"]["token"]), (&json!("custom"), &json!("t")));
}

#[test]
fn the_lists_and_placeholders_of_opencode_are_translated() {
    let servers = json!({
        "docs": { "type": "local", "command": ["docs", "{env:ZONE}", "${AS_IS}"], "environment": { "A": "{env:A}", "K": "{file:./key}" } },
        "site": { "type": "remote", "url": "https://example.com/mcp", "headers": { "K": "Bearer {env:TOKEN}" } },
        "empty": { "type": "local", "command": [] },
        "keyless": { "type": "local", "command": ["a", "{file:missing}"] },
    });
    for (mcp, list) in [(servers.clone(), "/mcp"), (json!({ "timeout": {}, "servers": servers }), "/mcp/servers")] {
        let mut sayso = sayso();
        put(&sayso, ".config/opencode/key", "pa${ss}\n");
        let settings = json!({ "server": { "port": 1 }, "tools": { "docs_*": false }, "mcp": mcp });
        let done = import_file(sayso.env("ZONE", "UTC"), ".config/opencode/opencode.jsonc", settings.to_string());
        let wanted = json!({
            "docs": ["docs", ["UTC", "${AS_IS}"], { "A": "${A}", "K": "pa$${ss}" }, null],
            "site": ["https://example.com/mcp", { "K": "Bearer ${TOKEN}" }],
        });
        assert_eq!(imported(&sayso), wanted, "{}", done.stderr);
        assert_remarks(&done, &["Left `empty`", "Left `keyless`", "`tools` is not carried over"]);
        assert!(!done.stderr.contains("`timeout`"));
        assert_eq!(done.json().pointer(list).unwrap()["docs"]["command"][2], "docs");
    }
}

#[test]
fn doctor_warns_of_each_agent_until_it_has_the_replacement_in_its_own_format() {
    let (toml, plain) = ("[mcp_servers.a]\ncommand = 'a'", r#"{"mcpServers": {"a": {"command": "a"}}}"#);
    let zed = r#"{"context_servers": {"a": {"command": "a"}}}"#;
    let opencode = r#"{"mcp": {"a": {"type": "local", "command": ["a"]}}}"#;
    let usual = "args command env";
    for (agent, token, path, content, [stdio, http]) in [
        ("Codex", "codex", ".codex/config.toml", toml, [usual, "http_headers url"]),
        ("Codex", "codex", "elsewhere/config.toml", toml, [usual, "http_headers url"]),
        ("Gemini CLI", "gemini", "home/workspace/.gemini/settings.json", plain, [usual, "headers httpUrl"]),
        ("Windsurf", "windsurf", ".codeium/windsurf/mcp_config.json", plain, [usual, "headers serverUrl"]),
        ("Zed", "zed", ".config/zed/settings.json", zed, [usual, "headers url"]),
        (
            "opencode",
            "opencode",
            "home/workspace/opencode.json",
            opencode,
            ["command environment type", "headers type url"],
        ),
    ] {
        let mut sayso = sayso();
        let codex_home = sayso.root().join("elsewhere");
        sayso.env("CODEX_HOME", codex_home.to_str().unwrap());
        let is_warned_of = || {
            // Without the imported server, which is no real program.
            sayso.config("[model]\nprovider = 'none'\n");
            warnings(&sayso).iter().any(|it| it == agent)
        };
        for (more, wanted) in [("--no-check", stdio), ("--http", http)] {
            let file = put(&sayso, path, content);
            assert!(is_warned_of(), "{path}");
            let printed = sayso.run(&["mcp", "import", file.to_str().unwrap(), more]).ok();
            let block = sayso_import::parse(&file, &printed).unwrap();
            let entry = &block.as_object().unwrap().values().next().unwrap()["a"];
            let mut keys: Vec<_> = entry.as_object().unwrap().keys().map(String::as_str).collect();
            keys.sort_unstable();
            assert_eq!(keys.join(" "), wanted);
            fs::write(&file, printed).unwrap();
            assert!(!is_warned_of(), "{path} {more}");
        }
        assert_eq!(sayso.run(&["token", "list", "--json"]).json()["items"][0]["name"], token);
    }
}

#[test]
fn a_linked_file_keeps_its_agents_format() {
    let sayso = sayso();
    sayso.config("[model]\nprovider = 'none'\n");
    let real = put(&sayso, "dotfiles/gemini.json", r#"{"mcpServers": {"a": {"command": "a"}}}"#);
    fs::create_dir(sayso.root().join(".gemini")).unwrap();
    std::os::unix::fs::symlink(real, sayso.root().join(".gemini/settings.json")).unwrap();
    assert_has(&sayso.run(&["doctor", "--json", "--listen", "0"]).ok(), ".gemini/settings.json");
}

#[test]
fn an_import_with_no_terminal_says_that_it_trusted_nothing() {
    let done = import_file(&sayso(), "mcp.json", r#"{"mcpServers": {"My Mail": {"command": "a"}}}"#);
    assert_remarks(&done, &["trusted nothing, since there is no terminal", "`sayso mcp trust my-mail`"]);
}
