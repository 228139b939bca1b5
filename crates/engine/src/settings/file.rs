//! The settings in force. An edit to the servers, the rules, the webhooks, the gateway, `[email]`, `expire_after` or the
//! replicas in `sayso.toml` is picked up before the next call, and a broken one changes nothing. The rest is read once,
//! at the start.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use parking_lot::Mutex;
use sayso_config::{Config, Transport};
use sayso_policy::gate::Verdict;
use sayso_policy::secrets;
use tokio::task::spawn_blocking;

use crate::rules::settings_audit::Audited;

/// An editor may empty the file before it writes, so a changed file is read only once it has stood still this long.
const DEBOUNCE: Duration = Duration::from_millis(40);
/// Where in the home the last settings in force are kept. It is not in the store, since they say where that is.
pub const LAST_SETTINGS: &str = "local/sayso.toml";
pub(crate) const SAY_SO: &str = "or write `rules = []` in it to go on without them";

type Stamp = Option<(SystemTime, u64)>;

pub(crate) struct SettingsFile {
    home: PathBuf,
    file: PathBuf,
    state: Mutex<State>,
    /// Held while the file or the store is read, so that no reading is taken in after a later one.
    pub reading: tokio::sync::Mutex<()>,
}

struct State {
    stamp: Stamp,
    config: Arc<Config>,
    /// Why the file as it is now is not in force.
    fault: Option<String>,
    /// What the audit trail has of the settings, with its version.
    audited: (u64, Audited),
    is_audited: bool,
}

impl State {
    fn set(&mut self, mut config: Config, apply: impl FnOnce(&Config)) {
        let next = self.audited.1.after(&config);
        config.servers.iter_mut().for_each(|(name, server)| server.generation = next.generation(name));
        apply(&config);
        (self.config, self.is_audited) = (Arc::new(config), next == self.audited.1);
    }
}

impl SettingsFile {
    pub fn new(home: &Path, config: Config, audited: (u64, Audited)) -> Self {
        register_secrets(&config);
        super::keys::read(home, sayso_tools::MAIL_PASSWORD_FILE);
        let file = home.join("sayso.toml");
        let mut state = State { stamp: stamp(&file), config: Arc::default(), fault: None, audited, is_audited: false };
        state.set(config, |config| keep_copy(home, config.source.as_deref()));
        Self { home: home.into(), file, state: Mutex::new(state), reading: tokio::sync::Mutex::default() }
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.state.lock().config)
    }

    pub fn fault(&self) -> Option<String> {
        self.state.lock().fault.clone()
    }

    pub fn is_audited(&self) -> bool {
        self.state.lock().is_audited
    }

    pub fn generations(&self) -> BTreeMap<String, u32> {
        self.state.lock().audited.1.generations()
    }

    /// Takes in what the store has of the settings, if that is news. `apply` is as for [`Self::refresh`].
    pub fn adopt(&self, audited: (u64, Audited), apply: impl FnOnce(&Config)) {
        let mut state = self.state.lock();
        if audited != state.audited {
            state.audited = audited;
            let config = Config::clone(&state.config);
            state.set(config, apply);
        }
    }

    /// Takes in the file if it has changed, and says whether that changed the settings. `apply` is given them
    /// first, so that nobody sees them in force before the servers follow them.
    pub async fn refresh(&self, apply: impl FnOnce(&Config)) -> bool {
        if stamp(&self.file) == self.state.lock().stamp {
            return false;
        }
        let _alone = self.reading.lock().await;
        let mut seen = stamp(&self.file);
        if seen == self.state.lock().stamp {
            return false;
        }
        let read = loop {
            let (home, file, before) = (self.home.clone(), self.file.clone(), self.config());
            let read = spawn_blocking(move || read_file(&home, &file, &before)).await;
            let read = read.unwrap_or_else(|error| Err(format!("sayso.toml cannot be read: {error}")));
            tokio::time::sleep(DEBOUNCE).await;
            match stamp(&self.file) {
                now if now == seen => break read,
                now => seen = now,
            }
        };
        let (home, source) = (self.home.clone(), read.as_ref().ok().and_then(|new| new.source.clone()));
        drop(spawn_blocking(move || keep_copy(&home, source.as_deref())).await);
        let mut state = self.state.lock();
        (state.stamp, state.fault) = (seen, read.as_ref().err().cloned());
        match read {
            Ok(new) => {
                register_secrets(&new);
                let mut next = Config::clone(&state.config);
                (next.source, next.servers, next.server_tables) = (new.source, new.servers, new.server_tables);
                (next.rules, next.expire_after, next.replicas) = (new.rules, new.expire_after, new.replicas);
                (next.webhooks, next.gateway, next.email) = (new.webhooks, new.gateway, new.email);
                state.set(next, apply);
            }
            Err(fault) => tracing::warn!("the settings stay as they were: {fault}"),
        }
        state.fault.is_none()
    }
}

/// A file that is gone or empty is taken for an accident, since going on without the rules would loosen them.
fn read_file(home: &Path, file: &Path, before: &Config) -> Result<Config, String> {
    let name = file.to_string_lossy();
    let bytes = fs::read(file).map_err(|error| format!("{name} cannot be read: {error}"))?;
    let source = sayso_text::decode(&bytes).map_err(|error| format!("{name} cannot be read: {error}"))?;
    let config = Config::parse(&source, std::env::home_dir().as_deref()).map_err(|it| it.render(&name))?;
    if source.trim().is_empty() || (config.source.is_none() && must_not_be_lost(before)) {
        return Err(lost(home));
    }
    Ok(config)
}

fn must_not_be_lost(config: &Config) -> bool {
    config.store.is_some() || config.rules.iter().any(|rule| rule.verdict != Verdict::Allow)
}

fn lost(home: &Path) -> String {
    let [file, last] = ["sayso.toml", LAST_SETTINGS].map(|name| home.join(name).display().to_string());
    format!("`{file}` is gone or sets nothing; copy its last settings back from `{last}`, {SAY_SO}")
}

/// Fails if the home's file gave `config` by setting nothing, when it last named a store or a rule that asks or denies.
pub fn refuse_lost_settings(home: &Path, config: &Config) -> Result<(), String> {
    let last = config.source.is_none().then(|| fs::read_to_string(home.join(LAST_SETTINGS)).ok()).flatten();
    match last.map(|text| Config::parse(&text, None)) {
        Some(last) if last.as_ref().map_or(true, must_not_be_lost) => Err(lost(home)),
        _ => Ok(()),
    }
}

fn keep_copy(home: &Path, source: Option<&str>) {
    let (Some(source), path) = (source, home.join(LAST_SETTINGS)) else { return };
    let write = || {
        let folder = path.parent().unwrap_or(home);
        fs::create_dir_all(folder)?;
        let mut copy = tempfile::NamedTempFile::new_in(folder)?;
        copy.write_all(source.as_bytes())?;
        copy.as_file().sync_all()?;
        copy.persist(&path).map(drop).map_err(io::Error::from)
    };
    if !fs::read(&path).is_ok_and(|kept| kept == source.as_bytes())
        && let Err(error) = write()
    {
        tracing::warn!("no copy of the settings can be kept in `{}`: {error}", path.display());
    }
}

fn stamp(file: &Path) -> Stamp {
    let metadata = fs::metadata(file).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

fn register_secrets(config: &Config) {
    let keys = config.models().filter_map(|model| model.api_key_env.as_deref());
    let hooks = config.webhooks.values().map(|hook| hook.secret_env.as_str());
    let mut named: Vec<_> = keys.chain(hooks).collect();
    named.extend(config.email.iter().filter_map(|email| email.password_env.as_deref()));
    named.extend(config.voice.api_key_env.as_deref());
    for server in config.servers.values() {
        let (Transport::Stdio { env: table, .. } | Transport::Http { headers: table, .. }) = &server.transport;
        for value in table.iter().filter(|(name, _)| secrets::is_secret_name(name)).map(|(_, value)| value) {
            named.extend(value.split("${").skip(1).filter_map(|rest| Some(rest.split_once(['}', ':'])?.0)));
            secrets::register(value.trim_start_matches("Bearer "));
        }
    }
    for (name, value) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| secrets::is_secret_name(name) || named.contains(&name)) {
            secrets::register(&value.to_string_lossy());
        }
    }
}
