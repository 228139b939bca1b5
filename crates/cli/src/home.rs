//! The home: where it is, what it holds, and the lock that gives it to one process at a time.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use etcetera::BaseStrategy;
use jiff::tz::TimeZone;
use sayso_config::Config;
use sayso_engine::Draft;
use sayso_models::Models;
use sayso_text::show;
use serde::{Deserialize, Serialize};

use crate::{input, unix};

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// The process that holds a home, as it describes itself in the lock file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Holder {
    pub pid: u32,
    pub command: String,
    /// Whether it keeps the home until it is told to stop.
    pub lasting: bool,
}

/// The system releases it when the process ends, however that happens.
pub struct Lock {
    _file: File,
}

impl Home {
    /// The home at `path`, or else the platform's. Nothing is created yet.
    pub fn locate(path: Option<&Path>) -> Result<Self> {
        let path = match path {
            Some(path) => unix::expand_home(path),
            None => {
                let base = etcetera::base_strategy::choose_native_strategy();
                base.context("cannot find your data folder; give `--home DIR`")?.data_dir().join("sayso")
            }
        };
        std::path::absolute(&path).map(Self).with_context(|| format!("cannot use `{}` as the home", path.display()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// How a command for this home begins, in the shell that this one came from.
    pub fn invocation(&self) -> String {
        let usual = Self::locate(std::env::var_os("SAYSO_HOME").as_deref().map(Path::new));
        match shlex::try_quote(&self.0.to_string_lossy()) {
            Ok(path) if !usual.is_ok_and(|usual| usual.0 == self.0) => format!("sayso --home {path}"),
            _ => "sayso".into(),
        }
    }

    pub fn config_file(&self) -> PathBuf {
        self.0.join("sayso.toml")
    }

    pub fn history_file(&self) -> PathBuf {
        self.0.join("history.txt")
    }

    pub fn bookmarks_file(&self) -> PathBuf {
        self.0.join("bookmarks.json")
    }

    pub fn workspace(&self) -> PathBuf {
        self.0.join("workspace")
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join("local/socket")
    }

    fn lock_file(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// Fails if the settings are lost, until the owner puts them back or says to go on without them.
    pub fn config(&self) -> Result<Config> {
        let config = Self::read_config(&self.config_file())?;
        sayso_engine::refuse_lost_settings(&self.0, &config).map_err(|why| anyhow!(why))?;
        Ok(config)
    }

    /// The same, with the last settings in force in place of lost ones.
    pub fn config_or_last(&self) -> Result<Config> {
        let config = Self::read_config(&self.config_file())?;
        match sayso_engine::refuse_lost_settings(&self.0, &config) {
            Ok(()) => Ok(config),
            Err(_) => Self::read_config(&self.0.join(sayso_engine::LAST_SETTINGS)),
        }
    }

    fn read_config(file: &Path) -> Result<Config> {
        // A link that leads nowhere is an error: going on without the rules would loosen them.
        if fs::symlink_metadata(file).is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
            return Ok(Config::default());
        }
        let config = Config::parse(&input::read(file)?, std::env::home_dir().as_deref());
        config.map_err(|mistakes| anyhow!(mistakes.render(&file.to_string_lossy())))
    }

    /// Begins an edit of the settings.
    pub fn edit(&self) -> Result<Draft> {
        self.create()?;
        // Its errors show the lines at fault.
        self.config()?;
        Ok(Draft::open(&self.0)?)
    }

    pub fn models(&self) -> Result<Arc<Models>> {
        Ok(Models::with_environment(&self.config()?, &sayso_engine::environment_of(&self.0)))
    }

    /// The zone that times are shown in.
    pub fn zone(&self) -> TimeZone {
        self.config().ok().and_then(|config| config.timezone).unwrap_or_else(TimeZone::system)
    }

    pub fn create(&self) -> Result<()> {
        let made =
            [self.0.join("workflows"), self.workspace()].iter().try_for_each(|it| unix::create_private_folder(it));
        made.map_err(|error| self.unusable(&error))
    }

    /// Takes the home for `holder`, unless another process has it.
    pub fn try_lock(&self, holder: &Holder) -> Result<Option<Lock>> {
        let mut file = unix::open_private(&self.lock_file()).map_err(|error| self.unusable(&error))?;
        match file.try_lock() {
            Ok(()) => {
                // The note is a courtesy, so a full disk does not keep the home from being read.
                let note = serde_json::to_vec(holder)?;
                let _ = file.write_all(&note).and_then(|()| file.set_len(note.len() as u64));
                Ok(Some(Lock { _file: file }))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(self.unusable(&error)),
        }
    }

    /// The last process that took the lock. It may have ended since.
    pub fn holder(&self) -> Option<Holder> {
        serde_json::from_slice(&fs::read(self.lock_file()).ok()?).ok()
    }

    /// Such as "the home `…` is held by `sayso serve` (process 7)".
    pub fn held(&self) -> String {
        let by = self.holder().map(|it| format!("`sayso {}` (process {})", show::line(&it.command), it.pid));
        format!("the home `{}` is held by {}", self.0.display(), by.as_deref().unwrap_or("another process"))
    }

    fn unusable(&self, error: &std::io::Error) -> anyhow::Error {
        anyhow!("cannot use `{}` as the home: {error}; give a folder you can write to with `--home`", self.0.display())
    }
}
