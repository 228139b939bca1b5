//! The built-in tools. `catalog.json` defines them, and this module hands each call to its code.
//!
//! A tool's `approvedAs` is the hash that stored grants and approvals know it by. Keep it while a change leaves the
//! meaning of every earlier call as it was, and remove it otherwise.

mod calculate;
mod disk;
mod email;
mod fetch;
mod files;
mod http;
mod push;
mod shell;
mod system;
mod time;
mod web;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::tz::TimeZone;
use parking_lot::Mutex;
use sayso_config::{Config, EmailConfig, HttpConfig, WebConfig};
use sayso_machine::permit::{Bounds, Call};
use sayso_policy::gate::Screen;
use sayso_workflow::tool::{Impact, Outcome, Tool};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub use self::email::{MAIL_PASSWORD_FILE, MAIL_PASSWORD_VARIABLE, try_mail};
pub(crate) use self::files::decode;
pub use self::push::PushEndpoint;
use crate::call::{Called, Limit};

/// How a built-in tool did not succeed. A bare message is a failure.
enum Fault {
    Failed(String),
    NotSent(String),
    Lost(String),
}

type Answer = Result<Value, Fault>;

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self::Failed(message)
    }
}

fn outcome(answer: Answer) -> Outcome {
    match answer {
        Ok(output) => Outcome::done(output),
        Err(Fault::Failed(message)) => Outcome::Failed(message),
        Err(Fault::NotSent(message)) => Outcome::NotSent(message),
        Err(Fault::Lost(message)) => Outcome::Lost(message),
    }
}

/// What a tool and its caller tell each other while it works.
#[derive(Default)]
struct Progress {
    committed: AtomicBool,
    /// Cancelled when the caller has stopped waiting.
    given_up: CancellationToken,
    screen: Screen,
}

impl Progress {
    /// A tool says this before anything leaves. Until then, dropping its future undoes the call.
    fn commit(&self) {
        self.committed.store(true, Ordering::SeqCst);
    }
}

#[derive(Debug)]
pub(crate) struct Builtins {
    home: PathBuf,
    zone: TimeZone,
    http: HttpConfig,
    web: WebConfig,
    email: Mutex<Option<EmailConfig>>,
}

impl Builtins {
    pub fn new(config: &Config, home: &Path, zone: TimeZone) -> Self {
        Self {
            home: home.into(),
            zone,
            http: config.http.clone(),
            web: config.web.clone(),
            email: Mutex::new(config.email.clone()),
        }
    }

    /// Says whether that turned `email.send` on or off.
    pub fn use_mail(&self, config: Option<&EmailConfig>) -> bool {
        std::mem::replace(&mut *self.email.lock(), config.cloned()).is_some() != config.is_some()
    }

    /// The tools that the config turns on.
    pub fn tools(&self) -> Vec<Arc<Tool>> {
        let listing: Value = serde_json::from_str(include_str!("catalog.json")).unwrap_or_default();
        let is_on = |tool: &Tool| match tool.name.as_str() {
            "email.send" => self.email.lock().is_some(),
            "web.wikipedia" => self.web.wikipedia.is_some(),
            "web.search" => self.web.search_url.is_some(),
            _ => true,
        };
        let own = listing["tools"].as_array().into_iter().flatten().filter_map(define).filter(is_on);
        own.chain(sayso_policy::gate::coding_agent::tools()).map(Arc::new).collect()
    }

    pub fn outline(&self, workspace: &Path, screen: Screen) -> Vec<String> {
        // Opening would make a workspace that is missing.
        let opened = workspace.is_dir().then(|| self.open(workspace, screen).ok());
        opened.flatten().as_ref().map(files::outline).unwrap_or_default()
    }

    fn open(&self, workspace: &Path, screen: Screen) -> Result<files::Workspace, String> {
        let mut workspace = files::Workspace::open(workspace, &self.home)?;
        workspace.screen = screen;
        Ok(workspace)
    }

    pub fn rehearse(&self, tool: &str, args: &Value, workspace: &Path) -> Result<(), String> {
        files::rehearse(tool, args, || files::Workspace::open(workspace, &self.home))
    }

    pub async fn call(self: &Arc<Self>, call: Call, bounds: Bounds, workspace: &Path, limit: &Limit) -> Called {
        if let Err(stop) = limit.clear().await {
            return stop.not_sent().into();
        }
        match call.tool.name.as_str() {
            "notify.send" => return notify(call.args).into(),
            "shell.run" => {
                return outcome(shell::run(call.args, workspace, &self.home, bounds.is_confined, limit).await).into();
            }
            _ => {}
        }
        let progress = Arc::new(Progress { screen: bounds.screen, ..Progress::default() });
        let mut work = Box::pin(self.clone().run(call, workspace.into(), progress.clone()));
        match limit.bound(&mut work).await {
            Ok(answer) => outcome(answer).into(),
            Err(stop) if progress.committed.load(Ordering::SeqCst) => {
                progress.given_up.cancel();
                Called::lost(stop, async { outcome(work.await) })
            }
            Err(stop) => stop.not_sent().into(),
        }
    }

    async fn run(self: Arc<Self>, call: Call, workspace: PathBuf, progress: Arc<Progress>) -> Answer {
        let Call { tool, args, .. } = call;
        let Self { http, web, home, .. } = &*self;
        let email = self.email.lock().clone();
        match (tool.name.as_str(), &email, &web.wikipedia, &web.search_url) {
            ("http.get", ..) => http::get(parse(args)?, http, &progress).await,
            ("http.post", ..) => http::post(parse(args)?, http, &progress).await,
            ("email.send", Some(config), ..) => email::send(parse(args)?, config, home, &progress).await,
            ("web.wikipedia", _, Some(base), _) => web::wikipedia(parse(args)?, base, &progress).await,
            ("web.search", .., Some(template)) => web::search(parse(args)?, template, &progress).await,
            ("time.now", ..) => time::now(parse(args)?, &self.zone),
            ("time.convert", ..) => time::convert(parse(args)?, &self.zone),
            ("time.calculate", ..) => time::calculate(parse(args)?, &self.zone),
            _ => {
                progress.commit();
                let work =
                    tokio::task::spawn_blocking(move || self.run_blocking(&tool.name, args, &workspace, &progress));
                work.await.unwrap_or_else(|error| Err(Fault::Lost(format!("the tool broke off: {error}"))))
            }
        }
    }

    fn run_blocking(&self, tool: &str, args: Value, workspace: &Path, progress: &Progress) -> Answer {
        let open = || self.open(workspace, progress.screen.clone());
        Ok(match tool {
            "system.calculate" => calculate::calculate(parse(args)?),
            "system.cpu" => system::cpu(),
            "system.memory" => system::memory(),
            "system.disk" => system::disk(parse(args)?, open()?.root()),
            "files.list" => files::list(parse(args)?, &open()?, &self.zone, &progress.given_up),
            "files.search" => files::search(parse(args)?, &open()?, &progress.given_up),
            "files.find" => files::find(parse(args)?, &open()?, &progress.given_up),
            "files.read" => files::read(parse(args)?, &open()?, &progress.given_up),
            "files.query" => files::query(parse(args)?, &open()?, &progress.given_up),
            "files.copy" => files::copy(parse(args)?, &open()?),
            "files.restore" => files::restore(parse(args)?, &open()?),
            "files.write" => files::write(parse(args)?, &open()?),
            "files.edit" => files::edit(parse(args)?, &open()?),
            "files.move" => files::rename(parse(args)?, &open()?),
            "files.delete" => files::delete(parse(args)?, &open()?),
            _ => return Err(Fault::NotSent(format!("there is no tool called `{tool}`"))),
        }?)
    }
}

fn define(entry: &Value) -> Option<Tool> {
    let impact = if entry["annotations"]["readOnlyHint"] == true { Impact::Lookup } else { Impact::Effect };
    let mut tool =
        Tool::new(entry["name"].as_str()?, entry["description"].as_str()?, entry["inputSchema"].clone(), impact);
    tool.output_schema = entry.get("outputSchema").cloned();
    tool.annotations = entry.get("annotations").cloned();
    Some(match entry["approvedAs"].as_str() {
        Some(hash) => tool.approved_as(hash),
        None => tool,
    })
}

fn parse<T: DeserializeOwned>(args: Value) -> Result<T, Fault> {
    serde_json::from_value(args).map_err(|error| Fault::NotSent(format!("the arguments do not fit: {error}")))
}

/// Whoever made the call delivers the notice.
fn notify(args: Value) -> Outcome {
    #[derive(Deserialize)]
    struct Notice {
        text: String,
    }
    match parse(args) {
        Ok(Notice { text }) => Outcome::Done { output: json!({ "notified": text }), notice: Some(text) },
        Err(fault) => outcome(Err(fault)),
    }
}
