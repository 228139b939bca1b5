//! Reading and verifying the audit trail, and the one entry that a surface may add to it.

pub(crate) mod explain;
pub(crate) mod oversight;
mod search;

use jiff::Timestamp;
use sayso_machine::id::RunId;
use sayso_policy::principal::Principal;
use sayso_store::{AuditCheck, verify_audit};
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Batch, Error, Names, Page, Rules, Runs, Service, Settings, Storage, ids, page};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditEntry")]
pub struct AuditView {
    pub seq: u64,
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    pub by: String,
    pub action: String,
    pub run: Option<RunId>,
    /// Null once it has been redacted.
    pub payload: Value,
    pub hash: String,
}

/// What a check of the chain found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    pub intact: bool,
    pub text: String,
    /// How many entries of an intact chain have lost their details.
    #[serde(default)]
    pub erased: u64,
}

/// Reads the audit trail, and explains verdicts.
pub type Audit = Service<AuditParts>;

pub struct AuditParts {
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
    pub(crate) names: Names,
    pub(crate) rules: Rules,
    pub(crate) runs: Runs,
}

impl Audit {
    /// The last hash is given, since only a copy of it kept elsewhere shows a chain that was cut short or rewritten.
    pub async fn verify(&self, by: &Principal) -> Result<Verification, Error> {
        Error::unless_person(by, "verify the audit trail")?;
        Ok(match verify_audit(self.storage.store.as_ref()).await? {
            AuditCheck::Intact { entries: 0, .. } => {
                Verification { intact: true, text: "the chain is empty".into(), erased: 0 }
            }
            AuditCheck::Intact { entries, redacted, head } => {
                let erased = match redacted {
                    0 => String::new(),
                    1 => "the details of 1 entry were erased; otherwise ".into(),
                    many => format!("the details of {many} entries were erased; otherwise "),
                };
                let mut text = format!("{erased}the audit trail is intact up to entry {entries}, whose hash is {head}");
                if let Some(database) = self.storage.store.coordinator()
                    && let tail @ 1.. = database.unsealed().await?
                {
                    text += &format!("; newer entries that are not sealed yet: {tail}");
                }
                Verification { intact: true, text, erased: redacted }
            }
            AuditCheck::Broken { seq, fault } => Verification {
                intact: false,
                text: format!("at entry {seq}, {fault}; compare the store with a backup"),
                erased: 0,
            },
        })
    }

    /// Oldest first.
    pub async fn entries(
        &self,
        by: &Principal,
        cursor: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Page<AuditView>, Error> {
        Error::unless_person(by, "read the audit trail")?;
        // Takes in an edit to the settings that nothing has met yet.
        self.rules.policy().await?;
        let size = page::size(limit);
        let rows = self.storage.store.audit(page::position(cursor)?.unwrap_or(0), size + 1).await?;
        let view = |row: sayso_store::AuditRow| {
            let payload = row.payload.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
            let (at, by) = (ids::from_millis(row.at), row.principal);
            Ok(AuditView { seq: row.seq, at, by, action: row.action, run: row.run, payload, hash: row.hash })
        };
        Ok(Page::of(rows.into_iter().map(view).collect::<Result<_, Error>>()?, size, |entry| entry.seq))
    }

    /// Commits `batch` with an audit entry, so that a message that never arrived is on the record.
    pub async fn commit_undelivered(&self, mut batch: Batch, to: &str, why: &str) -> Result<(), Error> {
        batch.audit(Principal::SYSTEM, "undelivered", None, &json!({ "to": to, "why": why }));
        self.storage.commit(batch).await.map(drop)
    }
}
