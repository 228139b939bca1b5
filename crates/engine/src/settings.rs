//! The settings in force. An edit to the servers, the rules, `expire_after` or the replicas in `sayso.toml` is picked up
//! before the next call, and a broken one changes nothing. The rest is read once, at the start.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use sayso_core::config::{Config, Transport};
use sayso_core::{secrets, text};

/// An editor may empty the file before it writes, so a changed file is read only once it has stood still this long.
const STILLNESS: Duration = Duration::from_millis(40);

type Stamp = Option<(SystemTime, u64)>;

pub(crate) struct Settings {
    file: PathBuf,
    state: Mutex<State>,
    reading: tokio::sync::Mutex<()>,
}

struct State {
    stamp: Stamp,
    config: Arc<Config>,
    /// Why the file as it is now is not in force.
    fault: Option<String>,
}

impl Settings {
    pub fn new(home: &Path, config: Config) -> Self {
        register_secrets(&config);
        let file = home.join("sayso.toml");
        let state = Mutex::new(State { stamp: stamp(&file), config: Arc::new(config), fault: None });
        Self { file, state, reading: tokio::sync::Mutex::default() }
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.state.lock().config)
    }

    pub fn fault(&self) -> Option<String> {
        self.state.lock().fault.clone()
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
            let read = self.read();
            tokio::time::sleep(STILLNESS).await;
            match stamp(&self.file) {
                now if now == seen => break read,
                now => seen = now,
            }
        };
        let mut state = self.state.lock();
        (state.stamp, state.fault) = (seen, read.as_ref().err().cloned());
        match read {
            Ok(new) => {
                register_secrets(&new);
                apply(&new);
                let Config { servers, rules, expire_after, replicas, .. } = new;
                state.config =
                    Arc::new(Config { servers, rules, expire_after, replicas, ..Config::clone(&state.config) });
            }
            Err(fault) => tracing::warn!("the settings stay as they were: {fault}"),
        }
        state.fault.is_none()
    }

    /// A file that is gone or empty is taken for an accident, since going on without the rules would loosen them.
    fn read(&self) -> Result<Config, String> {
        let name = self.file.to_string_lossy();
        let bytes = std::fs::read(&self.file).map_err(|error| format!("{name} cannot be read: {error}"))?;
        let source = text::decode(&bytes).map_err(|error| format!("{name} cannot be read: {error}"))?;
        if source.is_empty() {
            return Err(format!("{name} is empty; restart Sayso to go on without it"));
        }
        Config::parse(&source, std::env::home_dir().as_deref()).map_err(|mistakes| mistakes.render(&name))
    }
}

fn stamp(file: &Path) -> Stamp {
    let metadata = std::fs::metadata(file).ok()?;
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
