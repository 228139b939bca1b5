//! A systemd user unit.

use std::path::{Path, PathBuf};

use super::{Job, MARK, Manager, STOP_SECONDS, Step, step};

const UNIT: &str = "sayso.service";

pub struct Systemd(PathBuf);

impl Systemd {
    pub fn of(user: &Path) -> Self {
        let settings = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
        Self(settings.unwrap_or_else(|| user.join(".config")).join("systemd/user").join(UNIT))
    }
}

impl Manager for Systemd {
    fn file(&self) -> &Path {
        &self.0
    }

    fn describe(&self, job: &Job) -> String {
        let args: Vec<_> = job.args.iter().map(|it| argument(it)).collect();
        let variable = |(name, value): &(&str, String)| format!("Environment={}\n", quoted(&format!("{name}={value}")));
        format!(
            "# {MARK}
[Unit]
Description=Sayso
StartLimitIntervalSec=0

[Service]
ExecStart={} {}
{}EnvironmentFile=-{}
Restart=on-failure
RestartSec=5
# Only Sayso is asked to stop, so that its tool servers can finish the calls in flight.
KillMode=mixed
TimeoutStopSec={STOP_SECONDS}

[Install]
WantedBy=default.target
",
            quoted(&job.program),
            args.join(" "),
            job.variables.iter().map(variable).collect::<String>(),
            job.keys_file.replace('%', "%%"),
        )
    }

    fn naming(&self, home: &str) -> String {
        format!("\"--home\" {}", argument(home))
    }

    fn start(&self) -> Vec<Step> {
        vec![
            step(true, &["systemctl", "--user", "daemon-reload"]),
            step(true, &["systemctl", "--user", "enable", UNIT]),
            step(true, &["systemctl", "--user", "restart", UNIT]),
        ]
    }

    fn stop(&self) -> Vec<Step> {
        vec![step(false, &["systemctl", "--user", "disable", "--now", UNIT])]
    }

    fn advice(&self, _: &Job) -> String {
        "Its log is in `journalctl --user -u sayso`.\n\
         Not run: `loginctl enable-linger`, without which the service stops when you log out."
            .into()
    }
}

/// One word, with no `%` specifier in it.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"))
}

/// An argument, in which systemd would also expand variables.
fn argument(text: &str) -> String {
    quoted(&text.replace('$', "$$"))
}
