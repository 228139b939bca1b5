//! `sayso service`, against stand-ins for `systemctl` and `launchctl` that note how they were called.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use sayso_testkit::Sayso;

use crate::scene::{assert_has, sayso};

const UNIT: &str = ".config/systemd/user/sayso.service";
const AGENT: &str = "Library/LaunchAgents/local.sayso.plist";

/// The stand-in is the only program on the `PATH`, and fails when its second argument is in `FAIL`.
fn managed_by(program: &str) -> Sayso {
    let mut sayso = sayso();
    let script = sayso.write(&format!("bin/{program}"), "#!/bin/sh\necho \"$*\" >>calls\n[ \"$2\" != \"$FAIL\" ]\n");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    sayso.env("PATH", script.parent().unwrap().to_str().unwrap());
    sayso
}

fn odd_home(sayso: &mut Sayso) -> PathBuf {
    let home = sayso.root().join("50% \"R&D\" $x");
    sayso.env("SAYSO_HOME", home.to_str().unwrap());
    home
}

#[test]
fn a_systemd_unit_is_written_started_and_removed() {
    let mut sayso = managed_by("systemctl");
    let (home, unit) = (odd_home(&mut sayso), sayso.root().join(UNIT));
    sayso.env("OPENAI_API_KEY", "sk-secret");
    assert_has(&sayso.run(&["service", "install", "--listen", "8000"]).ok(), "Not run: `loginctl enable-linger`");
    let text = fs::read_to_string(&unit).unwrap();
    assert_has(&text, r#"/50%% \"R&D\" $$x" "serve" "--listen" "127.0.0.1:8000""#);
    assert!(!text.contains("sk-secret"));
    assert_eq!(fs::metadata(home.join("service.env")).unwrap().permissions().mode() & 0o777, 0o600);

    fs::write(home.join("service.env"), "KEY=mine\n").unwrap();
    sayso.run(&["service", "install"]).ok();
    sayso.run(&["service", "uninstall"]).ok();
    assert_has(&sayso.run(&["service", "uninstall"]).ok(), "No service is installed");
    let start = "--user daemon-reload\n--user enable sayso.service\n--user restart sayso.service\n";
    assert_eq!(sayso.read("calls").unwrap(), format!("{start}{start}--user disable --now sayso.service\n"));
    assert_eq!((unit.exists(), fs::read_to_string(home.join("service.env")).unwrap().as_str()), (false, "KEY=mine\n"));
}

#[test]
fn a_launchd_agent_is_written_started_and_removed() {
    let mut sayso = managed_by("launchctl");
    odd_home(&mut sayso);
    sayso.run(&["service", "install"]).ok();
    sayso.run(&["service", "install"]).ok();
    assert_has(&fs::read_to_string(sayso.root().join(AGENT)).unwrap(), "/50% \"R&amp;D\" $x</string>");
    sayso.run(&["service", "uninstall"]).ok();
    let calls = sayso.read("calls").unwrap();
    let verbs: Vec<_> = calls.lines().filter_map(|call| Some(call.split_once(" gui/")?.0)).collect();
    assert_eq!(verbs, ["bootout", "bootstrap", "bootout", "bootstrap", "bootout"]);
    assert!(!sayso.root().join(AGENT).exists());
}

#[test]
fn a_failure_says_what_was_not_run() {
    let mut sayso = managed_by("systemctl");
    let failed = sayso.env("FAIL", "enable").run(&["service", "install"]);
    assert_eq!(failed.code, Some(1));
    assert_has(&failed.stderr, "is written, but not started: `systemctl --user enable sayso.service` failed");
    assert_has(&failed.stderr, "Not run: systemctl --user restart sayso.service");
    assert_has(&managed_by("other").run(&["service", "install"]).stderr, "neither systemd nor launchd");
}

#[test]
fn nothing_is_installed_over_another_unit_or_with_settings_that_cannot_serve() {
    let sayso = managed_by("systemctl");
    let (unit, other) = (sayso.root().join(UNIT), sayso.root().join("home2"));
    let refusal = |args: &[&str]| sayso.run(&[&["service"], args].concat()).stderr;
    assert_has(&refusal(&["install", "--listen", "nonsense"]), "cannot listen on `nonsense`");
    assert_has(&refusal(&["install", "--home", "a\nUser=root"]), "control character");
    sayso.config("[aprovals]\n");
    assert_has(&refusal(&["install"]), "sayso.toml:1:");
    assert!(!unit.exists());

    sayso.config("").run(&["service", "install"]).ok();
    assert_has(&refusal(&["install", "--home", other.to_str().unwrap()]), "serves another home");
    fs::write(&unit, "[Service]\n").unwrap();
    ["install", "uninstall"].iter().for_each(|it| assert_has(&refusal(&[it]), "left alone"));
    assert_eq!(fs::read_to_string(&unit).unwrap(), "[Service]\n");
}
