//! Edits to `sayso.toml`. They keep the owner's comments and layout, and are checked before they are kept.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sayso_config::{Config, ServerConfig, Transport};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use super::file::refuse_lost_settings;
use crate::Error;

type Result<T> = std::result::Result<T, Error>;

/// The keys of `[model]` that belong to one provider. One provider's key and address must never go to another.
const PROVIDERS_KEYS: [&str; 5] = ["name", "base_url", "api_key_env", "path", "context_tokens"];
/// Stands in a file that would be empty, which a running Sayso takes for an accident.
const HEADING: &str = "# Sayso's settings.\n";
/// Marks the line of a table's header for removal.
const REMOVED: &str = " # sayso: removed";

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
    pub fn open(home: &Path) -> Result<Self> {
        let file = home.join("sayso.toml");
        let failed = |why: &dyn std::fmt::Display| Error::Invalid(format!("cannot edit `{}`: {why}", file.display()));
        let lock = sayso_unix::open_private(&home.join("edit.lock")).and_then(|it| it.lock().map(|()| it));
        let lock = lock.map_err(|error| failed(&error))?;
        let text = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !file.is_symlink() => String::new(),
            read => sayso_text::decode(&read.map_err(|error| failed(&error))?).map_err(|error| failed(&error))?,
        };
        let config = parse(&text).map_err(|error| failed(&error))?;
        refuse_lost_settings(home, &config).map_err(Error::Invalid)?;
        Ok(Self { file, text, config, gained_secrets: false, _lock: lock })
    }

    fn document(&self) -> Result<DocumentMut> {
        self.text.parse().map_err(|error: toml_edit::TomlError| Error::Invalid(error.message().into()))
    }

    pub fn add(&mut self, name: &str, transport: &Transport) -> Result<()> {
        let mut document = self.document()?;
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
        let mut document = self.document()?;
        change(&mut document);
        self.adopt(document.to_string())
    }

    /// `None` goes back to SQLite.
    pub fn set_store(&mut self, url: Option<&str>) -> Result<()> {
        let mut document = self.document()?;
        set(document.as_table_mut(), "store", url.map(Into::into));
        self.gained_secrets = true;
        self.adopt(Some(document.to_string()).filter(|text| !text.trim().is_empty()).unwrap_or(HEADING.into()))
    }

    pub fn trust(&mut self, name: &str, trust: &Trust) -> Result<()> {
        let mut document = self.document()?;
        let server = servers(&mut document).and_then(|it| it.get_mut(name)?.as_table_like_mut());
        let server = server.ok_or_else(|| no_server(name))?;
        set(server, "trust_read_only", trust.marked.then(|| true.into()));
        set(server, "read_only", (!trust.named.is_empty()).then(|| Array::from_iter(&trust.named).into()));
        self.adopt(document.to_string())
    }

    /// The comments inside the table and right above it go too. Those that a blank line sets apart stay.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        let mut document = self.document()?;
        let servers = servers(&mut document).ok_or_else(|| no_server(name))?;
        match servers.get_mut(name).and_then(Item::as_table_mut).filter(|it| !it.is_implicit() && !it.is_dotted()) {
            Some(table) => mark_for_removal(table),
            None => drop(servers.remove(name)),
        }
        self.adopt_without_marked(&document)
    }

    /// `fields` are those of `[model]`, beside `provider`.
    pub fn set_model(&mut self, provider: &str, fields: &[(&str, String)]) -> Result<()> {
        self.edit(|document| {
            if let Some(model) = document.entry("model").or_insert(Item::Table(Table::new())).as_table_like_mut() {
                PROVIDERS_KEYS.iter().for_each(|key| drop(model.remove(key)));
                *model.entry("provider").or_insert(Item::None) = value(provider);
                fields.iter().for_each(|(key, text)| drop(model.insert(key, value(text))));
            }
        })
    }

    pub fn add_rule(&mut self, fields: &[(&str, String)]) -> Result<()> {
        let rule = Table::from_iter(fields.iter().map(|(key, text)| (*key, value(text))));
        let mut document = self.document()?;
        match document.get_mut("rules").and_then(Item::as_array_mut) {
            Some(rules) => {
                rules.push(rule.into_inline_table());
                self.adopt(document.to_string())
            }
            None => self.append(&format!("[[rules]]\n{rule}")),
        }
    }

    /// `index` counts from 0. Its comments go as a server's do.
    pub fn remove_rule(&mut self, index: usize) -> Result<()> {
        let mut document = self.document()?;
        match document.get_mut("rules") {
            Some(Item::ArrayOfTables(rules)) => rules.get_mut(index).into_iter().for_each(mark_for_removal),
            Some(Item::Value(Value::Array(rules))) if index < rules.len() => drop(rules.remove(index)),
            _ => {}
        }
        self.adopt_without_marked(&document)?;
        // A file that sets nothing would be taken for an accident.
        if self.config.source.is_none() { self.append("rules = []\n") } else { Ok(()) }
    }

    fn adopt_without_marked(&mut self, document: &DocumentMut) -> Result<()> {
        let text = document.to_string();
        let text: String = text.split_inclusive('\n').filter(|line| !line.trim_end().ends_with(REMOVED)).collect();
        self.adopt(if text.trim().is_empty() { HEADING.into() } else { text })
    }

    fn adopt(&mut self, text: String) -> Result<()> {
        (self.config, self.text) = (parse(&text)?, text);
        Ok(())
    }

    pub fn save(self) -> Result<()> {
        let saved = sayso_unix::replace_text(&self.file, &self.text, self.gained_secrets);
        saved.map_err(|error| Error::Invalid(error.to_string()))
    }

    /// A server that could be added, as Sayso would read it from the file.
    pub fn checked(name: &str, transport: &Transport) -> Result<ServerConfig> {
        parse(&entry(name, transport))?.servers.remove(name).ok_or_else(|| no_server(name))
    }
}

/// Fails unless a new server can have this name.
pub fn check_server_name(config: &Config, name: &str) -> Result<()> {
    match ServerConfig::usable_name(name) {
        usable if usable != name => Err(Error::Invalid(format!(
            "`{name}` cannot name a server; try `{usable}`. A name is a lowercase letter, then lowercase letters, \
             digits and `-`, and not that of a group of built-in tools"
        ))),
        _ if config.servers.contains_key(name) => Err(Error::Conflict(format!(
            "there is already a server called `{name}`; choose another name, or remove that one first"
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn no_server(name: &str) -> Error {
    Error::NotFound(format!("there is no server called {}", sayso_text::cited(name)))
}

fn mark_for_removal(table: &mut Table) {
    table.clear();
    let above = table.decor().prefix().and_then(|it| it.as_str()).unwrap_or_default();
    let apart = above.rsplit_once("\n\n").map(|(kept, _)| format!("{kept}\n")).unwrap_or_default();
    table.decor_mut().set_prefix(apart);
    table.decor_mut().set_suffix(REMOVED);
}

/// The lines at fault are not shown, since they are in no file and may hold secrets.
fn parse(text: &str) -> Result<Config> {
    Config::parse(text, std::env::home_dir().as_deref())
        .map_err(|mistakes| Error::Invalid(Vec::from_iter(mistakes.iter().map(|it| it.message.as_str())).join("; ")))
}

fn servers(document: &mut DocumentMut) -> Option<&mut dyn TableLike> {
    document.get_mut("servers")?.as_table_like_mut()
}

/// Keeps the comments around a value that is already there.
pub(super) fn set(table: &mut dyn TableLike, key: &str, new: Option<Value>) {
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
