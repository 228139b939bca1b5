//! Seeded searches for a spelling of a path or a command line that a rule judges differently from what runs.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use jiff::Timestamp;
use sayso_config::Config;
use sayso_policy::gate::{Policy, Verdict};
use sayso_workflow::template::Template;
use sayso_workflow::tool::Outcome;
use serde_json::{Value, json};

use crate::bench::Bench;

struct Dice(u64);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }

    fn pick<'a>(&mut self, all: &[&'a str]) -> &'a str {
        all[self.below(all.len())]
    }

    fn string(&mut self, all: &[&str], most: usize) -> String {
        (0..=self.below(most)).map(|_| self.pick(all)).collect()
    }
}

fn judge<'a>(bench: &'a Bench, rules: &str) -> impl Fn(&str, &Value) -> Verdict + use<'a> {
    let rules = Config::parse(&format!("rules = [{rules}]"), None).unwrap().rules;
    let policy =
        Policy { rules, catalog: bench.toolbox.catalog(), disk: Some(bench.toolbox.disk()), ..Policy::default() };
    move |tool, args| {
        let gate = policy.gate("ann", Timestamp::UNIX_EPOCH).within(bench.workspace.to_str().unwrap());
        gate.judge(policy.catalog.get(tool).unwrap(), args).verdict
    }
}

#[test]
fn a_path_is_denied_exactly_when_it_leads_to_a_denied_file() {
    let bench = Bench::new();
    bench.write("legal/a", "secret");
    bench.write("legal/sub/a", "secret");
    bench.write("open/a", "public");
    bench.write("a", "public");
    let root = bench.workspace.display().to_string();
    let whole = format!("{root}/legal/sub");
    for (link, target) in
        [("in", "legal"), ("open/up", ".."), ("legal/out", "../open"), ("deep", &whole), ("open/b", "../legal/a")]
    {
        symlink(target, bench.workspace.join(link)).unwrap();
    }
    let denies = judge(&bench, r#"{ tool = "files.read", when = 'args.path.startsWith("legal/")', verdict = "deny" }"#);
    let (mut dice, mut seen) = (Dice(7), [0, 0]);
    let parts = ["legal/", "open/", "sub/", "in/", "up/", "out/", "deep/", "./", "../", "/", "missing/../"];
    for _ in 0..3000 {
        let start = ["", "", "./", &format!("{root}/")][dice.below(4)].to_owned();
        let args = json!({ "path": start + &dice.string(&parts, 4) + dice.pick(&["a", "a", "b", "a/", "a/."]) });
        if let Outcome::Done { output, .. } = bench.make(bench.prepare("files.read", args.clone())) {
            assert_eq!(denies("files.read", &args) == Verdict::Deny, output == "secret", "{args}");
            seen[usize::from(output == "secret")] += 1;
        }
    }
    assert!(seen.iter().all(|count| *count > 100), "{seen:?}");
}

/// Runs `line` where `good` and `bad` note that they ran. Gives their notes, and whether a file was made.
fn run(bench: &Bench, shell: &str, line: &str) -> (String, bool) {
    let (bin, notes) = (bench.root.path().join("bin"), bench.root.path().join("notes"));
    if !bin.exists() {
        fs::create_dir(&bin).unwrap();
        for name in ["good", "bad"] {
            fs::write(bin.join(name), format!("#!/bin/sh\necho {name} >> {}\n", notes.display())).unwrap();
            fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    fs::write(&notes, "").unwrap();
    let mut command = Command::new(shell);
    command.args(["-c", "--", line]).env_clear().env("PATH", format!("{}:/usr/bin:/bin", bin.display()));
    command.current_dir(&bench.workspace).stdin(Stdio::null()).output().unwrap();
    let made: Vec<_> = fs::read_dir(&bench.workspace).unwrap().map(|it| fs::remove_file(it.unwrap().path())).collect();
    (fs::read_to_string(notes).unwrap(), !made.is_empty())
}

#[test]
fn no_command_line_runs_more_than_the_rules_saw() {
    let bench = Bench::new();
    let rule = |start, verdict| {
        format!(r#"{{ tool = "shell.run", when = 'args.command.startsWith("{start}")', verdict = "{verdict}" }}"#)
    };
    let only_good = judge(&bench, &rule("good", "allow"));
    let all_but_bad =
        judge(&bench, &format!(r#"{}, {{ tool = "shell.run", verdict = "allow" }}"#, rule("bad", "deny")));
    let names = [
        "good",
        "good",
        "good",
        "bad",
        "'bad'",
        "b\"a\"d",
        "\\bad",
        "b''ad",
        "g'oo'd",
        "ba\\\nd",
        "../bin/bad",
        "../bin/b?d",
        "$x",
        "${y:-bad}",
    ];
    let forms = [
        "@",
        "@",
        "@",
        "@ a",
        " @\t-x",
        "@ 'a; bad'",
        "@ \"a\\\"; bad\"",
        "@ a#; bad",
        "@ #; bad",
        "@ \\; bad",
        "(@)",
        "{ @; }",
        "! @",
        "A=1 @",
        "good $(@)",
        "good \"$(@)\"",
        "good `@`",
        "good '$(@)'",
        "good ${z:-$(@)}",
        "good $((1+$(@)0))",
        "@ > f",
        "@ 2>f",
        ">f @",
        "@ <<E\n$(bad)\nE\n:",
        "x=bad",
        "env @",
        "command @",
        "sh -c '@'",
        "eval @",
        "echo @ | sh",
        "if @; then good; fi",
        "for i in 1; do @; done",
        "f() { @; }; f",
        "case a in a) @;; esac",
        "@ &>f",
        "good $'\\''; bad #'",
        "@ \\",
        "good \\\n@",
        "good\r@",
        "{bad,x}",
        "good <(@)",
        "time @",
        "@ \"",
        "@ '",
    ];
    let (mut dice, mut seen) = (Dice(11), [0; 3]);
    for _ in 0..1200 {
        let command = |dice: &mut Dice| dice.pick(&forms).replace('@', dice.pick(&names));
        let mut line = command(&mut dice);
        for _ in 0..dice.below(3) {
            line = line + dice.pick(&[";", " && ", " || ", "|", "\n", " "]) + &command(&mut dice);
        }
        let args = json!({ "command": line });
        let verdicts = [only_good("shell.run", &args), all_but_bad("shell.run", &args)];
        for shell in ["/bin/sh", "bash"].into_iter().filter(|_| verdicts.contains(&Verdict::Allow)) {
            let (ran, has_written) = run(&bench, shell, &line);
            assert!(!ran.contains("bad"), "{shell} ran bad in {line:?}, which got {verdicts:?}");
            assert!(!has_written || verdicts[0] != Verdict::Allow, "{shell} made a file in {line:?}");
        }
        seen[0] += usize::from(verdicts[0] == Verdict::Allow);
        seen[1] += usize::from(verdicts[1] == Verdict::Allow);
        seen[2] += usize::from(verdicts[1] == Verdict::Deny);
    }
    assert!(seen.iter().all(|count| *count > 40), "{seen:?}");
}

#[test]
fn a_value_in_a_command_arrives_as_it_is() {
    let (bench, mut dice) = (Bench::new(), Dice(13));
    let pieces = ["'", "\"", "$(bad)", "`bad`", "\\", "\n", " ", ";", "$x", "a", "#", "*", "-", "é", ")", "~"];
    let forms = [
        "printf %s @",
        "printf %s '@'",
        "printf %s \"@\"",
        "printf %s \"$none@\"",
        "printf %s $none@ | cat",
        "(printf %s @)",
    ];
    for _ in 0..200 {
        let (form, value) = (dice.pick(&forms), dice.string(&pieces, 5));
        let template = Template::parse(&json!({ "command": form.replace('@', "${{ x }}") })).unwrap();
        let args = template.eval_args("shell.run", &json!({ "x": value })).unwrap();
        assert_eq!(
            bench.start("shell.run", args.clone()).end().outcome,
            Outcome::done(json!({ "exit_code": 0, "stdout": value, "stderr": "" })),
            "{args}"
        );
    }
}

#[test]
fn a_line_that_is_nested_too_deeply_to_read_asks() {
    let bench = Bench::new();
    let allows =
        judge(&bench, r#"{ tool = "shell.run", when = 'args.command.startsWith("good")', verdict = "allow" }"#);
    for opener in ["$(good ", "( ", "\"$(", "${a:-", "$((", "if ", "( ')' ", "$(good \")\" ", "{ "] {
        for count in [8, 9, 40, 5000] {
            assert_eq!(
                allows("shell.run", &json!({ "command": format!("good; {}", opener.repeat(count)) })),
                Verdict::Ask
            );
        }
    }
}
