//! What the gate may know of this machine, through the same code that the tools run.

use std::fs;
use std::path::Path;

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use sayso_policy::preview::{Disk, Preview, Reach};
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
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into()).collect()
    }

    fn searched(&self, folder: &str, reach: &Reach, most: usize) -> Option<Vec<String>> {
        let (mut walk, is_all) = (WalkBuilder::new(folder), matches!(reach, Reach::All));
        // What this account ignores everywhere says nothing of the agent's.
        walk.standard_filters(!is_all).git_global(false).hidden(matches!(reach, Reach::Visible)).follow_links(is_all);
        walk.filter_entry(|entry| entry.file_name() != ".git");
        if !is_all {
            walk.add_custom_ignore_filename(".rgignore");
        }
        if let Reach::Matching(glob) = reach {
            walk.overrides(OverrideBuilder::new(folder).add(glob).ok()?.build().ok()?);
        }
        let entries: Vec<_> = walk.build().flatten().take(most + 1).collect();
        let files = entries.iter().filter(|entry| entry.file_type().is_some_and(|it| it.is_file()));
        (entries.len() <= most).then(|| files.map(|file| file.path().to_string_lossy().into_owned()).collect())
    }

    /// Git itself is not run, since a repository's settings can make it run any program.
    fn tracked(&self, folder: &str) -> Option<Vec<String>> {
        let Some(root) = Path::new(folder).ancestors().find(|it| it.join(".git").exists()) else {
            return Some(Vec::new());
        };
        let mut git = root.join(".git");
        if git.is_file() {
            git = root.join(fs::read_to_string(&git).ok()?.strip_prefix("gitdir:")?.trim());
        }
        let index = git.join("index");
        if !index.is_file() {
            return Some(Vec::new());
        } else if self.names_in(git.to_str()?).iter().any(|name| name.starts_with("sharedindex.")) {
            return None;
        }
        let index = fs::read(index).ok()?;
        // The hashes are SHA-1 or SHA-256, and the index does not say which.
        let paths = indexed_paths(&index, 20).or_else(|| indexed_paths(&index, 32))?;
        Some(paths.iter().map(|path| root.join(path).to_string_lossy().into_owned()).collect())
    }

    fn home(&self) -> String {
        self.real_path(&self.home.to_string_lossy())
    }

    fn can_confine(&self) -> bool {
        sayso_unix::confine::is_possible()
    }
}

/// The paths in a Git index of version 2, 3 or 4, as `gitformat-index` describes it.
fn indexed_paths(index: &[u8], hash_length: usize) -> Option<Vec<String>> {
    const STAT_LENGTH: usize = 40;
    const EXTENDED: u16 = 0x4000;
    const LENGTH_BITS: u16 = 0xfff;
    let number = |at: usize| Some(u32::from_be_bytes(*index.get(at..)?.first_chunk::<4>()?));
    let version = number(4).filter(|it| index.starts_with(b"DIRC") && (2..=4).contains(it))?;
    let (mut paths, mut path, mut start) = (Vec::new(), Vec::<u8>::new(), 12);
    for _ in 0..number(8)? {
        let mut at = start + STAT_LENGTH + hash_length;
        let flags = u16::from_be_bytes(*index.get(at..)?.first_chunk::<2>()?);
        at += if flags & EXTENDED == 0 { 2 } else { 4 };
        // Version 4 says how much to drop from the end of the path before.
        let mut dropped = path.len();
        if version == 4 {
            dropped = usize::from(*index.get(at)? & 0x7f);
            while *index.get(at)? >= 0x80 {
                at += 1;
                dropped = dropped.checked_add(1)?.checked_mul(0x80)? | usize::from(*index.get(at)? & 0x7f);
            }
            at += 1;
        }
        let rest = index.get(at..)?.split(|byte| *byte == 0).next()?;
        path.truncate(path.len().checked_sub(dropped)?);
        path.extend_from_slice(rest);
        if path.is_empty() || path.len().min(usize::from(LENGTH_BITS)) != usize::from(flags & LENGTH_BITS) {
            return None;
        }
        paths.push(String::from_utf8_lossy(&path).into_owned());
        at += rest.len() + 1;
        start = if version == 4 { at } else { start + (at - start).next_multiple_of(8) };
    }
    Some(paths)
}
