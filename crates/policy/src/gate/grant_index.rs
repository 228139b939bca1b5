//! The grants in force, kept so that adding one, or finding that for a call, reads none of the others.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::Grant;

/// It only narrows a search: whether a grant covers a call is for the grant to say.
#[derive(Clone, Debug, Default)]
pub struct GrantIndex {
    by_id: BTreeMap<String, Arc<Grant>>,
    /// The [`key`] and the id of each.
    by_key: BTreeSet<(u64, String)>,
    by_end: BTreeSet<(Timestamp, String)>,
    /// For each tool, the sets of arguments that its grants have fixed.
    fixed: BTreeMap<String, BTreeSet<BTreeSet<String>>>,
}

impl GrantIndex {
    /// In the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = &Grant> {
        self.by_id.values().map(Arc::as_ref)
    }

    /// It takes the place of any with its id.
    pub fn insert(&mut self, grant: Grant) {
        self.remove(&grant.id);
        self.by_key.insert((key(&grant), grant.id.clone()));
        self.by_end.extend(grant.until.map(|until| (until, grant.id.clone())));
        self.fixed.entry(grant.tool.clone()).or_default().insert(grant.args.keys().cloned().collect());
        self.by_id.insert(grant.id.clone(), Arc::new(grant));
    }

    pub fn remove(&mut self, id: &str) {
        let Some(grant) = self.by_id.remove(id) else { return };
        self.by_key.remove(&(key(&grant), id.into()));
        if let Some(until) = grant.until {
            self.by_end.remove(&(until, id.into()));
        }
    }

    pub fn remove_lapsed(&mut self, now: Timestamp) {
        while let Some((_, id)) = self.by_end.first().filter(|(until, _)| *until <= now).cloned() {
            self.remove(&id);
        }
    }

    /// Those for one session of a coding agent, in the order of their ids.
    pub fn of_session(&self, session: &str) -> impl Iterator<Item = &Grant> {
        self.with_key(hash(session)).filter(move |it| it.session.as_deref() == Some(session))
    }

    /// The first that is `wanted`, of the grants for no session whose fixed arguments this call has.
    pub fn find(&self, caller: &str, tool: &str, args: &Value, wanted: impl Fn(&Grant) -> bool) -> Option<&Grant> {
        let first = |names: &BTreeSet<String>| {
            let fixed = names.iter().map(|name| Some((name, args.get(name)?))).collect::<Option<Fixed<'_>>>()?;
            self.with_key(hash((caller, tool, fixed))).find(|it| wanted(it))
        };
        self.fixed.get(tool)?.iter().filter_map(first).min_by(|a, b| a.id.cmp(&b.id))
    }

    fn with_key(&self, key: u64) -> impl Iterator<Item = &Grant> {
        let entries = self.by_key.range((key, String::new())..).take_while(move |(it, _)| *it == key);
        entries.filter_map(|(_, id)| self.by_id.get(id)).map(Arc::as_ref)
    }
}

impl FromIterator<Grant> for GrantIndex {
    fn from_iter<T: IntoIterator<Item = Grant>>(grants: T) -> Self {
        let mut index = Self::default();
        grants.into_iter().for_each(|grant| index.insert(grant));
        index
    }
}

type Fixed<'a> = BTreeMap<&'a String, &'a Value>;

/// A hash of what a call must have for `grant` to cover it.
fn key(grant: &Grant) -> u64 {
    match &grant.session {
        Some(session) => hash(session.as_str()),
        None => hash((grant.caller.as_str(), grant.tool.as_str(), grant.args.iter().collect::<Fixed<'_>>())),
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use serde_json::json;

    use super::*;

    fn grant(id: &str, args: &Value) -> Grant {
        let args = args.as_object().unwrap().clone();
        Grant { id: id.into(), caller: "ann".into(), tool: "t.send".into(), args, ..Grant::default() }
    }

    fn found<'a>(index: &'a GrantIndex, args: &Value) -> Option<&'a str> {
        index.find("ann", "t.send", args, |_| true).map(|it| it.id.as_str())
    }

    #[test]
    fn a_call_is_held_against_only_the_grants_with_its_arguments() {
        let index: GrantIndex = (0..100).map(|n| grant(&format!("g{n}"), &json!({ "cc": "bo", "to": n }))).collect();
        let tried = Cell::new(0);
        let refuse = |_: &Grant| {
            tried.set(tried.get() + 1);
            false
        };
        assert_eq!(index.find("ann", "t.send", &json!({ "to": 7, "body": "hi", "cc": "bo" }), refuse), None);
        assert_eq!(tried.get(), 1);
    }

    #[test]
    fn the_oldest_grant_is_found_however_equal_values_are_written() {
        let mut index: GrantIndex =
            [grant("g2", &json!({})), grant("g1", &json!({ "to": { "a": 0.0, "b": 1 } }))].into_iter().collect();
        let args = json!({ "to": { "b": 1, "a": -0.0 } });
        assert_eq!(found(&index, &args), Some("g1"));
        index.remove("g1");
        assert_eq!(found(&index, &args), Some("g2"));
    }

    #[test]
    fn a_grant_that_is_given_again_lapses_at_its_new_time() {
        let (at, args) = (|second| Timestamp::from_second(second).unwrap(), json!({}));
        let mut index: GrantIndex =
            [1, 3].into_iter().map(|end| Grant { until: Some(at(end)), ..grant("g1", &args) }).collect();
        index.remove_lapsed(at(2));
        assert_eq!(found(&index, &args), Some("g1"));
        index.remove_lapsed(at(3));
        assert_eq!(index.iter().count(), 0);
    }

    #[test]
    fn a_grant_for_a_session_is_found_only_by_its_session() {
        let mut index = GrantIndex::default();
        index.insert(Grant { session: Some("one".into()), ..grant("g1", &json!({})) });
        assert_eq!(["one", "two"].map(|session| index.of_session(session).count()), [1, 0]);
        assert_eq!(found(&index, &json!({})), None);
    }
}
