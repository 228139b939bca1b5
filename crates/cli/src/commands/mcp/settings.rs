//! Edits to `sayso.toml`. They keep the owner's comments and layout, and are checked before they are kept.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use sayso_config::{Config, ServerConfig, Transport};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use crate::home::Home;
use crate::{input, unix};

/// Stands in a file that would be empty, which a running Sayso takes for an accident.
const HEADING: &str = "# Sayso's settings.\n";
/// Marks the line of a table's header for removal.
const DOOMED: &str = " # sayso: removed";

/// Which of a server's tools need no approval.
#[derive(Clone, Default)]
pub struct Trust {
    pub named: Vec<String>,
    /// Whatever the server marks as read-only, now or later.
    pub marked: bool,
}

/// The file, in the middle of an edit. Other edits wait until this is dropped.
pub struct Draft {
    file: PathBuf,
    text: String,
    /// What `text` means.
    pub config: Config,
    gained_secrets: bool,
    _lock: File,
}

impl Draft {
    pub fn open(home: &Home) -> Result<Self> {
        home.create()?;
        let lock = unix::open_private(&home.path().join("edit.lock")).and_then(|file| file.lock().map(|()| file));
        let (lock, config) = (lock.context("cannot lock sayso.toml")?, home.config()?);
        let file = home.config_file();
        let text = if file.exists() { input::read(&file)? } else { String::new() };
        Ok(Self { file, text, config, gained_secrets: false, _lock: lock })
    }

    pub fn add(&mut self, name: &str, transport: &Transport) -> Result<()> {
        let mut document: DocumentMut = self.text.parse()?;
        self.gained_secrets = true;
        match document.get_mut("servers").and_then(Item::as_inline_table_mut) {
            Some(servers) => {
                servers.insert(name, table(transport).into_inline_table().into());
                self.adopt(document.to_string())
            }
            None => self.append(&entry(name, transport)),
        }
    }

    /// Adds whole tables at the end.
    pub fn append(&mut self, tables: &str) -> Result<()> {
        let gap = if self.text.is_empty() { "" } else { "\n\n" };
        self.adopt(format!("{}{gap}{tables}", self.text.trim_end_matches('\n')))
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut DocumentMut)) -> Result<()> {
        let mut document: DocumentMut = self.text.parse()?;
        change(&mut document);
        self.adopt(document.to_string())
    }

    /// `None` goes back to SQLite.
    pub fn set_store(&mut self, url: Option<&str>) -> Result<()> {
        let mut document: DocumentMut = self.text.parse()?;
        set(document.as_table_mut(), "store", url.map(Into::into));
        self.gained_secrets = true;
        self.adopt(Some(document.to_string()).filter(|text| !text.trim().is_empty()).unwrap_or(HEADING.into()))
    }

    pub fn trust(&mut self, name: &str, trust: &Trust) -> Result<()> {
        let mut document: DocumentMut = self.text.parse()?;
        let server = servers(&mut document).and_then(|it| it.get_mut(name)?.as_table_like_mut());
        let server = server.ok_or_else(|| anyhow!("the server `{name}` has just been removed"))?;
        set(server, "trust_read_only", trust.marked.then(|| true.into()));
        set(server, "read_only", (!trust.named.is_empty()).then(|| Array::from_iter(&trust.named).into()));
        self.adopt(document.to_string())
    }

    /// The comments inside the table and right above it go too. Those that a blank line sets apart stay.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        let mut document: DocumentMut = self.text.parse()?;
        let servers = servers(&mut document).context("sayso.toml has no servers")?;
        match servers.get_mut(name).and_then(Item::as_table_mut).filter(|it| !it.is_implicit() && !it.is_dotted()) {
            Some(table) => {
                table.clear();
                let above = table.decor().prefix().and_then(|it| it.as_str()).unwrap_or_default();
                let apart = above.rsplit_once("\n\n").map(|(kept, _)| format!("{kept}\n")).unwrap_or_default();
                table.decor_mut().set_prefix(apart);
                table.decor_mut().set_suffix(DOOMED);
            }
            None => drop(servers.remove(name)),
        }
        let text = document.to_string();
        let text: String = text.split_inclusive('\n').filter(|line| !line.trim_end().ends_with(DOOMED)).collect();
        self.adopt(if text.trim().is_empty() { HEADING.into() } else { text })
    }

    fn adopt(&mut self, text: String) -> Result<()> {
        (self.config, self.text) = (parse(&text)?, text);
        Ok(())
    }

    pub fn save(self) -> Result<()> {
        input::replace(&self.file, &self.text, self.gained_secrets)
    }
}

/// The server as Sayso would read it from the file.
pub fn checked(name: &str, transport: &Transport) -> Result<ServerConfig> {
    parse(&entry(name, transport))?.servers.remove(name).with_context(|| format!("`{name}` cannot name a server"))
}

/// The lines at fault are not shown, since they are in no file and may hold secrets.
fn parse(text: &str) -> Result<Config> {
    Config::parse(text, std::env::home_dir().as_deref())
        .map_err(|mistakes| anyhow!(mistakes.iter().map(|it| it.message.as_str()).collect::<Vec<_>>().join("; ")))
}

fn servers(document: &mut DocumentMut) -> Option<&mut dyn TableLike> {
    document.get_mut("servers")?.as_table_like_mut()
}

/// Keeps the comments around a value that is already there.
fn set(table: &mut dyn TableLike, key: &str, new: Option<Value>) {
    match (table.get_mut(key).and_then(Item::as_value_mut), new) {
        (Some(old), Some(mut new)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (None, Some(new)) => drop(table.insert(key, new.into())),
        (_, None) => drop(table.remove(key)),
    }
}

fn entry(name: &str, transport: &Transport) -> String {
    format!("[servers.{}]\n{}", toml_edit::Key::new(name), table(transport))
}

fn table(transport: &Transport) -> Table {
    let pairs = |pairs: &BTreeMap<String, String>| (!pairs.is_empty()).then(|| value(InlineTable::from_iter(pairs)));
    let fields = match transport {
        Transport::Http { url, headers } => vec![("url", Some(value(url))), ("headers", pairs(headers))],
        Transport::Stdio { command, args, env, cwd } => vec![
            ("command", Some(value(command))),
            ("args", (!args.is_empty()).then(|| value(Array::from_iter(args)))),
            ("env", pairs(env)),
            ("cwd", cwd.as_ref().map(|it| value(&*it.to_string_lossy()))),
        ],
    };
    fields.into_iter().filter_map(|(key, item)| Some((key, item?))).collect()
}
