//! Takes over the MCP servers in another agent's settings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{anyhow, bail};
use sayso_config::{ServerConfig, Transport};
use sayso_import::{ReadFile, Section, Translator};
use sayso_policy::secrets;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::draft::Draft;
use crate::{Error, SettingsEditor, SignedIn};

/// An entry of the agent's file, and the server of Sayso's that now stands for it.
pub struct Moved {
    pub section: usize,
    pub entry: String,
    pub server: String,
    pub is_new: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Imported {
    /// The new servers. None of their tools is trusted.
    added: Vec<String>,
    /// What became of each entry.
    remarks: Vec<String>,
}

impl SettingsEditor {
    /// `text` is an agent's settings, in JSON or TOML.
    pub async fn import_servers(&self, who: &SignedIn, text: &str) -> Result<Imported, Error> {
        self.check_fresh(who, "import servers")?;
        let sections = sayso_import::pasted_sections(&sayso_text::normalise(text));
        let sections = sections.map_err(|why| Error::Invalid(secrets::mask(&format!("{why:#}")).into_owned()))?;
        if sections.is_empty() {
            let keys = "`mcpServers`, `servers`, `mcp_servers`, `context_servers` or `mcp`";
            return Err(Error::Invalid(format!("the text lists no servers under {keys}")));
        }
        let mut draft = self.draft(who).await?;
        let (moved, mut remarks) = draft.take_over(&sections, &BTreeMap::new(), &no_file);
        remarks.extend(draft.advice_on(&sections, &moved));
        let added = Vec::from_iter(moved.into_iter().filter(|it| it.is_new).map(|it| it.server));
        if !added.is_empty() {
            draft.save()?;
            self.record(who, json!({ "imported_servers": added })).await?;
        }
        Ok(Imported { added, remarks: remarks.iter().map(|it| secrets::mask(it).into_owned()).collect() })
    }
}

fn no_file(_: &Path) -> anyhow::Result<String> {
    Err(anyhow!("no file is read for pasted settings"))
}

impl Draft {
    /// Adds each server that can be moved, and says what became of every entry.
    pub fn take_over(
        &mut self,
        sections: &[Section],
        answers: &BTreeMap<String, String>,
        read: ReadFile<'_>,
    ) -> (Vec<Moved>, Vec<String>) {
        let (mut moved, mut remarks) = (Vec::<Moved>::new(), Vec::new());
        for (at, section) in sections.iter().enumerate() {
            for (entry, fields) in &section.servers {
                let mut take = || {
                    if sayso_import::goes_through_sayso(fields) {
                        bail!("it goes through Sayso already");
                    }
                    if let Some(why) = section.off.get(entry) {
                        bail!("{why}");
                    }
                    let mut translator = Translator::new(section, answers, read)?;
                    let transport = translator.transport(fields)?;
                    let wanted = ServerConfig::usable_name(entry);
                    let parsed = Self::checked(&wanted, &transport)?.transport;
                    // A name is shared only with the very same server, so importing again changes nothing.
                    let fits = |name: &String| {
                        self.config
                            .servers
                            .get(name)
                            .is_none_or(|it| sayso_import::is_same_server(&it.transport, &parsed))
                    };
                    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
                    let server = [wanted.clone()].into_iter().chain(numbered).find(fits).unwrap_or_default();
                    let is_new = !self.config.servers.contains_key(&server);
                    if is_new {
                        self.add(&server, &transport)?;
                    }
                    Ok((Moved { section: at, entry: entry.clone(), server, is_new }, translator.notes))
                };
                match take() {
                    Ok((it, notes)) => {
                        let done = if it.is_new { "Added" } else { "Already had" };
                        let renamed = if it.server == *entry { String::new() } else { format!(" as `{}`", it.server) };
                        remarks.push(format!("{done} `{entry}`{renamed}."));
                        remarks.extend(notes.iter().map(|note| format!("  Note: {note}.")));
                        moved.push(it);
                    }
                    Err(why) => {
                        let why = format!("{why:#}");
                        remarks.push(format!(
                            "Left `{entry}` as it is: {why}{}",
                            if why.ends_with('?') { "" } else { "." }
                        ));
                    }
                }
            }
        }
        (moved, remarks)
    }

    /// What the owner should know about an import as a whole.
    pub fn advice_on(&self, sections: &[Section], moved: &[Moved]) -> Vec<String> {
        let notes: BTreeSet<_> = sections.iter().flat_map(|it| &it.notes).collect();
        let mut added = moved.iter().filter(|it| it.is_new).filter_map(|it| self.config.servers.get(&it.server));
        let starts_any = added.any(|it| matches!(it.transport, Transport::Stdio { .. }));
        let notes = notes.into_iter().map(|note| format!("Note: the file's {note}."));
        notes.chain(starts_any.then(sayso_import::advice_on_variables)).collect()
    }
}
