//! What the gate may know of this machine, through the same code that the tools run.

use std::path::Path;

use sayso_policy::preview::{Disk, Preview};
use serde_json::Value;

use super::Builtins;
use super::files::{self, Workspace};

impl Disk for Builtins {
    fn resolve(&self, workspace: &str, tool: &str, args: &Value) -> Option<Value> {
        files::resolve(tool, args, &Workspace::open(workspace.as_ref(), &self.home).ok()?)
    }

    fn files_in(&self, workspace: &str, folder: &str) -> Option<Vec<String>> {
        files::files_in(folder, &Workspace::open(workspace.as_ref(), &self.home).ok()?)
    }

    fn preview(&self, workspace: &str, tool: &str, args: &Value, may_quote: bool) -> Result<Preview, String> {
        let mut workspace = Workspace::open(workspace.as_ref(), &self.home)?;
        workspace.may_quote = may_quote;
        files::preview(tool, args, &workspace)
    }

    fn real_path(&self, path: &str) -> String {
        sayso_unix::real_path(&sayso_unix::expand_home(Path::new(path))).to_string_lossy().into()
    }

    fn exists(&self, path: &str) -> bool {
        Path::new(path).exists()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into()).collect()
    }

    fn home(&self) -> String {
        self.real_path(&self.home.to_string_lossy())
    }

    fn can_confine(&self) -> bool {
        sayso_unix::confine::is_possible()
    }
}
