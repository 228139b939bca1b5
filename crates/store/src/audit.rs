//! The audit chain: how an entry's hash is made, and the walk that checks every one.

use sayso_machine::id::RunId;
use sha2::{Digest, Sha256};

use crate::{AuditRow, Millis, Store, StoreError};

pub(crate) type Hash = [u8; 32];

/// What the first entry takes as the hash before it.
pub(crate) const GENESIS: Hash = [0; 32];

const PAGE: usize = 1000;

/// The fields of an entry that its hash covers.
pub(crate) struct Link<'a> {
    pub seq: u64,
    pub principal: &'a str,
    pub at: Millis,
    pub action: &'a str,
    pub run: Option<&'a RunId>,
    pub payload_hash: Hash,
}

impl Link<'_> {
    pub fn hash(&self, previous: &Hash) -> Hash {
        let mut hasher = Sha256::new();
        hasher.update(previous);
        hasher.update(self.seq.to_be_bytes());
        hasher.update(self.at.to_be_bytes());
        hasher.update(self.payload_hash);
        // Each text follows its length, so that none can lend characters to its neighbour.
        for text in [self.principal, self.action].into_iter().chain(self.run.map(RunId::as_str)) {
            hasher.update((text.len() as u64).to_be_bytes());
            hasher.update(text);
        }
        hasher.finalize().into()
    }
}

pub(crate) fn hash_payload(payload: &str) -> Hash {
    Sha256::digest(payload).into()
}

/// What a walk along the audit chain found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuditCheck {
    /// `head` is the last hash. Only a copy of it kept elsewhere can show that no entries were cut off the end.
    Intact { entries: u64, redacted: u64, head: String },
    /// The entries before `seq` are sound.
    Broken { seq: u64, fault: &'static str },
}

/// Checks every entry against its payload, where it still has one, and against the entry before it.
pub async fn verify_audit(store: &dyn Store) -> Result<AuditCheck, StoreError> {
    let (mut entries, mut redacted, mut head) = (0, 0, GENESIS);
    loop {
        let page = store.audit(entries, PAGE).await?;
        if page.is_empty() {
            return Ok(AuditCheck::Intact { entries, redacted, head: hex::encode(head) });
        }
        for row in &page {
            entries += 1;
            redacted += u64::from(row.payload.is_none());
            match follow(row, entries, &head) {
                Ok(hash) => head = hash,
                Err(fault) => return Ok(AuditCheck::Broken { seq: entries, fault }),
            }
        }
    }
}

/// The hash of `row`, if it is the entry that comes after `previous`.
fn follow(row: &AuditRow, seq: u64, previous: &Hash) -> Result<Hash, &'static str> {
    if row.seq != seq {
        return Err("the entry is missing");
    }
    let mut payload_hash = GENESIS;
    hex::decode_to_slice(&row.payload_hash, &mut payload_hash).map_err(|_| "the entry was changed")?;
    if row.payload.as_deref().is_some_and(|payload| hash_payload(payload) != payload_hash) {
        return Err("the entry's payload was changed");
    }
    let (principal, action) = (&row.principal, &row.action);
    let hash = Link { seq, principal, at: row.at, action, run: row.run.as_ref(), payload_hash }.hash(previous);
    if hex::encode(hash) == row.hash { Ok(hash) } else { Err("the entry was changed") }
}
