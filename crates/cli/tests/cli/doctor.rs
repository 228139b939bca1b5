//! `sayso doctor` looks at each part, and names the cure for each fault.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use sayso_testkit::Sayso;

use crate::scene::{Scene, assert_has, sayso};

/// The line about `part`, and the exit code.
#[track_caller]
fn about(sayso: &Sayso, part: &str) -> (String, i32) {
    let said = sayso.run(&["doctor", "--listen", "0"]);
    let line = said.stdout.lines().find(|line| line.contains(&format!(" {part}: ")));
    (line.unwrap_or_else(|| panic!("nothing about {part} in {said:?}")).into(), said.code.unwrap())
}

#[test]
fn a_sound_home_has_a_tick_for_each_part_and_no_model_is_called() {
    let scene = Scene::new();
    let said = scene.sayso.run(&["doctor", "--listen", "0"]).ok();
    for part in ["home", "config", "store", "model", "server mail", "workflows", "schedules", "telegram", "port"] {
        assert_has(&said, &format!("✓ {part}: "));
    }
    assert!(scene.model.requests().is_empty());
}

#[test]
fn each_fault_is_named_with_its_cure() {
    let check = |part: &str, cure: &str, spoil: &dyn Fn(&Sayso)| {
        let sayso = sayso();
        spoil(&sayso);
        let (line, code) = about(&sayso, part);
        assert!(line.starts_with('✗') && line.contains(cure) && code == 1, "{line}");
    };
    // It takes the connection and drops it, so the port stays ours.
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let model = format!("[model]\nprovider = 'ollama'\nname = 'm'\nbase_url = 'http://{}'", mute.local_addr().unwrap());
    std::thread::spawn(move || mute.incoming().for_each(drop));
    check("model", "start it", &|it| _ = it.config(&model));
    check("model", "ANTHROPIC_API_KEY", &|it| _ = it.config("[model]\nprovider = 'anthropic'"));
    check("home", "--home", &|it| fs::write(it.home().join("workflows"), "").unwrap());
    check("config", "sayso.toml:1:", &|it| _ = it.config("[aprovals]"));
    check("store", "move it away", &|it| fs::write(it.home().join("sayso.db"), "not a database").unwrap());
    check("server gone", "install it", &|it| _ = it.config("[servers.gone]\ncommand = 'no-such-program'"));
    check("workflow bad", "bad.yaml:2:", &|it| {
        _ = it.workflow("bad", "name: bad\nsteps: [{ id: a, tool: files.raed }]")
    });
}

#[test]
fn what_works_but_is_at_risk_gets_a_warning() {
    let scene = Scene::new();
    let sayso = &scene.sayso;
    sayso.run(&["schedule", "add", "send", "every day at 8"]).ok();
    let (line, code) = about(sayso, "schedules");
    assert!(line.starts_with('!') && line.contains("sayso service install") && code == 0, "{line}");

    let server = sayso.serve();
    assert_eq!(about(sayso, "schedules").0, "✓ schedules: 1 active");
    assert_has(&about(sayso, "port").0, &format!("process {}", server.process.pid()));
    let address = server.url.trim_start_matches("http://");
    let beside = crate::scene::sayso().run(&["doctor", "--listen", address]).stdout;
    assert_has(&beside, &format!("! port: {address} is already in use"));

    fs::set_permissions(sayso.home(), fs::Permissions::from_mode(0o777)).unwrap();
    assert_has(&about(sayso, "home").0, "chmod o-w");
}

#[test]
fn settings_under_another_name_get_a_warning() {
    let sayso = crate::scene::sayso();
    sayso.run(&["runs"]).ok();
    std::fs::write(sayso.home().join("sayso.toml.txt"), "").unwrap();
    crate::scene::assert_has(&sayso.run(&["doctor"]).stdout, "`sayso.toml.txt` is not read");
}

#[test]
fn a_model_file_that_is_not_gguf_is_found() {
    let sayso = crate::scene::sayso();
    let path = sayso.write("x.gguf", "some text");
    sayso.config(&format!("[model]\npath = {path:?}\n"));
    assert_has(&sayso.run(&["doctor"]).stdout, "it is not a GGUF file");
}
