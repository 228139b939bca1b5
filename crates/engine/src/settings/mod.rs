//! The settings in force, and the tools that they give.

pub(crate) mod draft;
pub(crate) mod editor;
pub(crate) mod file;
pub(crate) mod import;
pub(crate) mod keys;
pub(crate) mod mail;
pub(crate) mod sign_in;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sayso_config::Config;
use sayso_tools::Toolbox;
use sayso_workflow::tool::Catalog;

use crate::Service;

/// `sayso.toml` as it was last read, and the tools of its servers.
pub type Settings = Service<SettingsParts>;

pub struct SettingsParts {
    pub(crate) toolbox: Toolbox,
    pub(crate) file: file::SettingsFile,
    pub(crate) zone: TimeZone,
    pub(crate) workspace: PathBuf,
    pub(crate) policy_alarm: Arc<crate::tasks::Alarm>,
}

impl Settings {
    /// The settings as they were last read. For the rules, see `Rules::policy`.
    pub fn config(&self) -> Arc<Config> {
        self.file.config()
    }

    /// Takes in any edit to the rules, the servers and the mail server.
    pub async fn reload(&self) {
        let apply = |new: &Config| {
            self.toolbox.rearrange(&new.servers);
            self.toolbox.use_mail(new.email.as_ref());
        };
        if self.file.refresh(apply).await {
            self.policy_alarm.set(Some(Timestamp::UNIX_EPOCH));
        }
    }

    pub fn default_workspace(&self) -> &Path {
        &self.workspace
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The tools, once every MCP server has answered or failed.
    pub async fn catalog(&self) -> Arc<Catalog> {
        self.reload().await;
        self.toolbox.ready().await;
        self.toolbox.catalog()
    }

    /// For someone who waits for a reply: a server that is slow to start counts as down.
    pub async fn catalog_soon(&self) -> Arc<Catalog> {
        self.reload().await;
        self.toolbox.ready_within(Duration::from_secs(10)).await;
        self.toolbox.catalog()
    }

    /// The tools that can be called this instant, without starting or waiting for any server.
    pub fn catalog_now(&self) -> Arc<Catalog> {
        self.toolbox.catalog()
    }
}
