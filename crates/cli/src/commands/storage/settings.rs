//! Which settings a restored home gets. None that the owner has tightened since the backup is loosened again.

use std::fs;
use std::io::Write;

use anyhow::Result;
use sayso_config::Config;
use sayso_engine::rule_text;
use sayso_policy::gate::{Rule, Verdict};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use super::archive;
use crate::home::Home;

/// Where the backup's file goes if the home keeps its own.
const SPARE: &str = "sayso.toml.from-backup";

/// Leaves the settings to use in `unpacked`, and says how they differ from the backup's. `is_later` says that the
/// home's `own` came after those.
pub fn choose(unpacked: &Home, own: &Config, is_later: bool) -> Result<Vec<String>> {
    let (backup, mut notes) = (unpacked.config()?, Vec::new());
    let mut other = own;
    if let Some(source) =
        own.source.as_ref().filter(|_| backup.source.is_none() || is_later && allows_more(&backup, own))
    {
        if backup.source.is_some() {
            fs::rename(unpacked.config_file(), unpacked.path().join(SPARE))?;
            notes.push(format!("sayso.toml is kept, since the backup's allows more. That one is `{SPARE}`."));
        }
        let _ = fs::remove_file(unpacked.config_file());
        let mut file = archive::create(&unpacked.config_file(), false)?;
        file.write_all(source.as_bytes()).and_then(|()| file.sync_all())?;
        other = &backup;
    }
    let mut draft = unpacked.edit()?;
    let tables = other.source.as_deref().unwrap_or_default().parse().map(|mut it| take_rules(&mut it))?;
    let lacks = |(rule, _): &(&Rule, Table)| rule.verdict != Verdict::Allow && !has(&draft.config, rule);
    let missing: Vec<_> = other.rules.iter().zip(tables).filter(lacks).collect();
    if missing.is_empty() && draft.config.store == own.store {
        return Ok(notes);
    }
    notes.extend(
        missing.iter().map(|(rule, _)| format!("Only one of the two files had this rule, and it holds: {rule}")),
    );
    draft.edit(|document| {
        let mut rules = take_rules(document);
        // By way of an inline table, which forgets its place in the other file.
        rules.extend(missing.into_iter().map(|(_, table)| table.into_inline_table().into_table()));
        if !rules.is_empty() {
            document.insert("rules", Item::ArrayOfTables(rules));
        }
    })?;
    draft.set_store(own.store.as_deref())?;
    Ok(draft.save().map(|()| notes)?)
}

fn take_rules(document: &mut DocumentMut) -> ArrayOfTables {
    document.remove("rules").and_then(|it| it.into_array_of_tables().ok()).unwrap_or_default()
}

fn has(config: &Config, rule: &Rule) -> bool {
    config.rules.iter().any(|it| rule_text(it) == rule_text(rule))
}

/// Whether `backup` has an allow, a server, trust or a way in that `own` lacks.
fn allows_more(backup: &Config, own: &Config) -> bool {
    let lacks = |these: &[String], those: &[String]| these.iter().any(|it| !those.contains(it));
    backup.rules.iter().any(|rule| rule.verdict == Verdict::Allow && !has(own, rule))
        || backup.server_tables.iter().any(|(name, it)| own.server_tables.get(name) != Some(it))
        || backup.webhooks.iter().any(|(name, it)| own.webhooks.get(name) != Some(it))
        || lacks(&backup.gateway.trust_forms, &own.gateway.trust_forms)
        || lacks(&backup.allowed_origins, &own.allowed_origins)
        || lacks(&backup.http.allow_hosts, &own.http.allow_hosts)
        || (backup.http.allow_private && !own.http.allow_private)
}
