//! Reading the audit trail backwards, for the entries that match a search.

use sayso_policy::principal::Principal;
use serde_json::Value;

use crate::{Audit, AuditView, Error, Page, page};

/// One page looks at no more entries than this, however few of them match.
const MOST_SCANNED: u64 = 5000;
/// How many entries a search reads at once.
const STRIDE: usize = 100;

impl Audit {
    /// Newest first: the entries that mention `text` and have one of the `actions`. Either may be empty, to match all.
    /// A page of a search can be short or empty, and still have a next one.
    pub async fn latest(
        &self,
        by: &Principal,
        text: &str,
        actions: &[&str],
        cursor: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Page<AuditView>, Error> {
        Error::unless_person(by, "read the audit trail")?;
        // Takes in an edit to the settings that nothing has met yet.
        self.rules.policy().await?;
        let (text, size) = (text.trim().to_lowercase(), page::size(limit));
        let stride = if text.is_empty() && actions.is_empty() { size } else { STRIDE };
        let newest = self.storage.store.last_audit_seq().await?;
        // Entries are numbered without gaps, so those up to `unread` are what is left.
        let mut unread = page::position(cursor)?.map_or(newest, |it| it.min(newest));
        let (floor, mut items) = (unread.saturating_sub(MOST_SCANNED), Vec::new());
        while unread > floor && items.len() < size {
            let (after, last) = (unread.saturating_sub(stride as u64), unread);
            let read = self.entries(by, Some(&after.to_string()), Some(stride)).await?.items;
            let found = read.into_iter().rev().filter(|it| {
                it.seq <= last && (actions.is_empty() || actions.contains(&it.action.as_str())) && mentions(it, &text)
            });
            let room = size - items.len();
            items.extend(found.take(room));
            let is_full = items.len() == size;
            unread = items.last().filter(|_| is_full).map_or(after, |it: &AuditView| it.seq.saturating_sub(1));
        }
        Ok(Page { items, next: (unread > 0).then(|| unread.to_string()) })
    }
}

/// `text` is in lower case. A payload's own field names are the same in many entries, and so do not count.
fn mentions(entry: &AuditView, text: &str) -> bool {
    entry.by.to_lowercase().contains(text)
        || entry.action.contains(&text.replace(' ', "_"))
        || entry.payload.as_object().is_some_and(|fields| fields.values().any(|it| holds(it, text)))
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::Null => false,
        Value::String(it) => it.to_lowercase().contains(text),
        Value::Array(items) => items.iter().any(|it| holds(it, text)),
        Value::Object(fields) => fields.iter().any(|(name, it)| name.to_lowercase().contains(text) || holds(it, text)),
        Value::Bool(_) | Value::Number(_) => value.to_string().contains(text),
    }
}
