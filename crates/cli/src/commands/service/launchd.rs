//! A launchd agent.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Job, MARK, Manager, STOP_SECONDS, Step, step};
use crate::unix;

const LABEL: &str = "local.sayso";
/// launchd cannot read variables from a file, so a shell does, and then becomes Sayso.
const WITH_KEYS: &str = r#"set -a; [ ! -f "$0" ] || . "$0"; exec "$@""#;

pub struct Launchd {
    file: PathBuf,
    domain: String,
}

impl Launchd {
    pub fn of(user: &Path) -> Result<Self> {
        let account = unix::owner(user).with_context(|| format!("cannot read `{}`", user.display()))?;
        Ok(Self { file: user.join(format!("Library/LaunchAgents/{LABEL}.plist")), domain: format!("gui/{account}") })
    }
}

impl Manager for Launchd {
    fn file(&self) -> &Path {
        &self.file
    }

    fn describe(&self, job: &Job) -> String {
        let shell = [unix::child::SHELL, "-c", WITH_KEYS, &job.keys_file, &job.program];
        let words: String = shell.into_iter().chain(job.args.iter().map(String::as_str)).map(word).collect();
        let variable = |(name, value): &(&str, String)| format!("    <key>{name}</key>{}\n", string(value));
        let (variables, log) = (job.variables.iter().map(variable).collect::<String>(), string(&log(job)));
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {MARK} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  <array>
{words}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>{STOP_SECONDS}</integer>
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
        )
    }

    fn naming(&self, home: &str) -> String {
        word("--home") + &word(home)
    }

    fn start(&self) -> Vec<Step> {
        let mut steps = self.stop();
        steps.push(step(true, &["launchctl", "bootstrap", &self.domain, &self.file.to_string_lossy()]));
        steps
    }

    fn stop(&self) -> Vec<Step> {
        vec![step(false, &["launchctl", "bootout", &format!("{}/{LABEL}", self.domain)])]
    }

    fn advice(&self, job: &Job) -> String {
        format!("Its log is `{}`. It runs while you are logged in.", log(job))
    }
}

fn log(job: &Job) -> String {
    format!("{}/service.log", job.home)
}

fn string(text: &str) -> String {
    format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

fn word(text: &str) -> String {
    format!("    {}\n", string(text))
}
