//! Reads `[servers.NAME]`.

use std::collections::BTreeMap;

use sayso_text::cited;
use sayso_workflow::document::{Entry, Fields, Kind};
use sayso_workflow::tool::Tool;
use serde_json::Value;

use super::read::Reader;
use super::{ServerConfig, Transport};

const STDIO_KEYS: [&str; 4] = ["command", "args", "env", "cwd"];
const HTTP_KEYS: [&str; 2] = ["url", "headers"];
const SHARED_KEYS: [&str; 4] = ["trust_read_only", "read_only", "idempotent", "timeout"];

impl ServerConfig {
    /// Whether this key of a server's table says which server it is, as opposed to how its tools are treated.
    pub fn is_identity_key(key: &str) -> bool {
        !SHARED_KEYS.contains(&key)
    }

    /// `name` if a server may have it, and otherwise the nearest name that one may.
    pub fn usable_name(name: &str) -> String {
        let dashed = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let is_sound = dashed == name && name.starts_with(|c: char| c.is_ascii_lowercase());
        let words = dashed.split('-').filter(|word| !word.is_empty());
        match if is_sound { name.into() } else { words.collect::<Vec<_>>().join("-") } {
            name if name.is_empty() => "mcp".into(),
            name if Tool::BUILT_IN.contains(&name.as_str()) => format!("{name}-mcp"),
            name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("mcp-{name}"),
            name => name,
        }
    }
}

impl Reader<'_> {
    pub fn server(&mut self, entry: &Entry) -> Option<ServerConfig> {
        self.server_name(entry);
        let what = format!("the server {}", cited(&entry.key));
        let fields = self.report.fields(&entry.value, &what, &[&STDIO_KEYS[..], &HTTP_KEYS, &SHARED_KEYS].concat())?;
        Some(ServerConfig {
            trust_read_only: self.flag(fields, "trust_read_only"),
            read_only: self.strings(fields, "read_only"),
            idempotent: self.strings(fields, "idempotent"),
            timeout: self.timeout(fields),
            generation: 0,
            transport: self.transport(fields, &what)?,
        })
    }

    fn server_name(&mut self, entry: &Entry) {
        let (name, better) = (entry.key.as_str(), ServerConfig::usable_name(&entry.key));
        let why = if better == name {
            return;
        } else if Tool::BUILT_IN.contains(&name) {
            format!("built-in tools are called `{name}.*`")
        } else {
            "a name is a lowercase letter, then lowercase letters, digits and `-`".into()
        };
        let message = format!("{} cannot name a server: {why}", cited(name));
        self.report.add(entry.place, message, Some(format!("rename it, for example to `[servers.{better}]`")));
    }

    fn transport(&mut self, fields: Fields, what: &str) -> Option<Transport> {
        let (given, foreign): (_, &[&str]) = match (fields.get("command"), fields.get("url")) {
            (Some(command), _) => (command, &HTTP_KEYS),
            (None, Some(url)) => (url, &STDIO_KEYS),
            (None, None) => {
                let help = "give the program that starts it, or its address";
                return self.report.fail(fields.place, format!("{what} has no `command` or `url`"), help);
            }
        };
        for entry in foreign.iter().filter_map(|key| fields.get(key)) {
            let message = format!("`{}` does not go with `{}` in {what}", entry.key, given.key);
            self.report.add(entry.place, message, Some("remove one of them".into()));
        }
        if given.key == "url" {
            return Some(Transport::Http { headers: self.pairs(fields, "headers"), url: self.url(given)? });
        }
        Some(Transport::Stdio {
            args: self.strings(fields, "args").iter().map(|arg| self.argument(arg)).collect(),
            env: self.pairs(fields, "env").into_iter().map(|(name, value)| (name, self.expand(&value))).collect(),
            cwd: fields.get("cwd").and_then(|it| self.path(it)),
            command: self.report.text(given).map(|command| self.expand(command.trim()))?,
        })
    }

    /// No shell stands between the file and the server, so the `~` of `--root=~/notes` is expanded here too.
    fn argument(&self, argument: &str) -> String {
        match argument.split_once('=').filter(|(option, _)| option.starts_with('-') && !option.contains(' ')) {
            Some((option, value)) => format!("{option}={}", self.expand(value)),
            None => self.expand(argument),
        }
    }

    fn pairs(&mut self, fields: Fields, key: &str) -> BTreeMap<String, String> {
        let entries = fields.get(key).and_then(|it| self.report.map(&it.value, &cited(key))).unwrap_or_default();
        let pair = |entry: &Entry| match &entry.value.kind {
            Kind::Typed(Value::String(text)) => Some((entry.key.clone(), text.clone())),
            Kind::Typed(value) if value.is_i64() || value.is_boolean() => Some((entry.key.clone(), value.to_string())),
            _ => self.report.wrong(entry, "text"),
        };
        entries.iter().filter_map(pair).collect()
    }
}
