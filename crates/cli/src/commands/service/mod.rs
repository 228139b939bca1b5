//! `sayso service`: has the account's service manager keep `sayso serve` running.

mod launchd;
mod systemd;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context as _, Result, bail, ensure};
use clap::Subcommand;
use sayso_text::show;
use serde_json::json;

use super::{Context, mcp};
use crate::args::DEFAULT_ADDRESS;
use crate::home::Home;
use crate::output::{Printout, remark};
use crate::unix;

/// In every file that this command writes, so that it touches no other.
const MARK: &str = "Written by `sayso service install`, which replaces it.";
/// Longer than a server takes to finish the calls in flight.
const STOP_SECONDS: u32 = 35;
/// The variables that the service gets from this shell. None of them is a secret.
const PASSED_ON: [&str; 6] = ["PATH", "XDG_CACHE_HOME", "SAYSO_CACHE", "SAYSO_OFFLINE", "HF_HUB_OFFLINE", "TZ"];
const KEYS_HEADING: &str = "# The variables of Sayso's service, such as API keys: NAME='value', one a line.\n";

#[derive(Debug, Subcommand)]
pub enum Service {
    /// Start the server now and at each login, as a systemd user unit or a launchd agent
    Install {
        /// The address and port to listen on
        #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
        listen: String,
    },
    /// Stop the service, and remove it. The home stays
    Uninstall,
}

/// What is to be kept running.
struct Job {
    program: String,
    args: Vec<String>,
    home: String,
    variables: Vec<(&'static str, String)>,
    keys_file: String,
}

/// A command line. One that is not `needed` may fail, as stopping what is not running does.
struct Step {
    words: Vec<String>,
    needed: bool,
}

fn step(needed: bool, words: &[&str]) -> Step {
    Step { words: words.iter().map(|it| (*it).into()).collect(), needed }
}

/// One kind of service manager.
trait Manager {
    fn file(&self) -> &Path;
    fn describe(&self, job: &Job) -> String;
    /// The words of that description which say whose home it serves.
    fn naming(&self, home: &str) -> String;
    fn start(&self) -> Vec<Step>;
    fn stop(&self) -> Vec<Step>;
    /// Where the log is, and what is left for the person to do.
    fn advice(&self, job: &Job) -> String;
}

pub async fn run(cx: &Context, command: Service) -> Result<Printout> {
    let manager = manager()?;
    let file = manager.file();
    let installed = match fs::read(file) {
        Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => bail!("cannot read `{}`: {error}", file.display()),
    };
    let is_ours = installed.as_ref().is_none_or(|text| text.contains(MARK));
    ensure!(is_ours, "`{}` was not written by this command, so it is left alone; move it away first", file.display());
    let words = match command {
        Service::Install { listen } => install(cx, manager.as_ref(), installed.as_deref(), listen).await?,
        Service::Uninstall if installed.is_none() => "No service is installed.".into(),
        Service::Uninstall => uninstall(manager.as_ref())?,
    };
    Printout::of(cx.json, &json!({ "file": file, "installed": file.exists() }), |_| show::lines(&words))
}

fn manager() -> Result<Box<dyn Manager>> {
    let user = env::home_dir().context("cannot find your folder; set `HOME`")?;
    let has =
        |program: &str| env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| it.join(program).is_file());
    if has("launchctl") {
        Ok(Box::new(launchd::Launchd::of(&user)?))
    } else if has("systemctl") {
        Ok(Box::new(systemd::Systemd::of(&user)))
    } else {
        bail!("this system has neither systemd nor launchd; have your own supervisor run `sayso serve`")
    }
}

async fn install(cx: &Context, manager: &dyn Manager, installed: Option<&str>, listen: String) -> Result<String> {
    let (home, file) = (&cx.client.home, manager.file());
    // The service would fail in the same way, where nobody sees it.
    home.config()?;
    let address = super::serve::address(&listen);
    let resolved = tokio::net::lookup_host(&address).await.map(drop);
    resolved.with_context(|| format!("cannot listen on `{address}`; give `--listen` one such as {DEFAULT_ADDRESS}"))?;
    let job = job(home, address, cx.workspace.clone())?;
    ensure!(
        installed.is_none_or(|text| text.contains(&manager.naming(&job.home))),
        "`{}` serves another home; run `sayso service uninstall` first",
        file.display()
    );
    if installed.is_none() && unix::connect(&home.socket()).await.is_ok() {
        remark(&format!("Just now {}. The service tries again until that has stopped.", home.held()));
    }

    home.create()?;
    if let Ok(mut keys) = unix::private_file().write(true).create_new(true).open(&job.keys_file) {
        keys.write_all(KEYS_HEADING.as_bytes())?;
    }
    let written =
        fs::create_dir_all(file.parent().unwrap_or(file)).and_then(|()| fs::write(file, manager.describe(&job)));
    written.with_context(|| format!("cannot write `{}`", file.display()))?;
    let ran = perform(&manager.start()).with_context(|| format!("`{}` is written, but not started", file.display()))?;
    Ok(format!(
        "Wrote {}\n{ran}\n`{sayso} doctor` says whether it is serving, and `{sayso} link` signs a browser in.\n\
         The service does not see your shell's keys. Put them in `{}`, and install it again.\n{}",
        file.display(),
        job.keys_file,
        manager.advice(&job),
        sayso = home.invocation()
    ))
}

fn uninstall(manager: &dyn Manager) -> Result<String> {
    let file = manager.file();
    let ran = perform(&manager.stop())?;
    fs::remove_file(file).with_context(|| format!("cannot remove `{}`", file.display()))?;
    Ok(format!("{ran}Removed {}\nThe home is as it was. Its schedules wait for `sayso serve`.", file.display()))
}

fn job(home: &Home, address: String, workspace: Option<String>) -> Result<Job> {
    let text = |path: PathBuf| path.into_os_string().into_string().ok().context("the home's path is not valid UTF-8");
    let (home, keys_file) = (text(home.path().into())?, text(home.path().join("service.env"))?);
    let mut args = vec!["--home".into(), home.clone(), "serve".into(), "--listen".into(), address];
    args.extend(workspace.into_iter().flat_map(|it| ["--workspace".into(), it]));
    let variables: Vec<_> = PASSED_ON.into_iter().filter_map(|name| Some((name, env::var(name).ok()?))).collect();
    let program = mcp::own_command();
    // Neither manager's file can hold one, and a line break would begin a setting of its own.
    if let Some(odd) =
        args.iter().chain([&program]).chain(variables.iter().map(|it| &it.1)).find(|it| it.contains(char::is_control))
    {
        bail!("`{}` holds a control character, which a service cannot be given", show::line(odd));
    }
    Ok(Job { program, args, home, variables, keys_file })
}

/// Runs the steps, and says which it ran. An error says which it did not.
fn perform(steps: &[Step]) -> Result<String> {
    let shown = |step: &Step| shlex::try_join(step.words.iter().map(String::as_str)).unwrap_or_default();
    let mut ran = String::new();
    for (at, step) in steps.iter().enumerate() {
        let Some((program, args)) = step.words.split_first() else { continue };
        let failure = match Command::new(program).args(args).stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => None,
            Ok(output) => Some(format!("{}, {}", String::from_utf8_lossy(&output.stderr).trim(), output.status)),
            Err(error) => Some(error.to_string()),
        };
        match failure {
            None => ran += &format!("Ran {}\n", shown(step)),
            Some(why) if !step.needed => {
                ran += &format!("Tried {}, which failed ({why}), so no server was stopped\n", shown(step));
            }
            Some(why) => {
                let rest: String = steps.iter().skip(at + 1).map(|it| format!("\nNot run: {}", shown(it))).collect();
                bail!("`{}` failed ({why}){rest}\nRun this again from a login session of this account", shown(step));
            }
        }
    }
    Ok(ran)
}
