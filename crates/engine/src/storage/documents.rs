//! Typed documents: the state that is neither a journal nor a conversation.

use jiff::Timestamp;
use sayso_store::{Document, Expect, FAILED_OVER, Store, StoreError, Write};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Batch, Error, Storage, ids};

/// A type that is stored as JSON. Its name and its serialised form are a storage format.
pub trait Kind: Serialize + DeserializeOwned {
    const NAME: &'static str;

    /// When it next needs attention, or lapses.
    fn due_at(&self) -> Option<Timestamp> {
        None
    }
}

/// A document as it was read.
#[derive(Clone, Debug)]
pub struct Stored<T> {
    pub key: String,
    pub version: u64,
    pub value: T,
    /// Whether a failover may have lost what was done about it.
    pub failed_over: bool,
}

impl<T: Kind> Stored<T> {
    pub(crate) fn read(document: Document) -> Result<Self, Error> {
        let Document { key, version, principal, body, .. } = document;
        Ok(Self { value: serde_json::from_str(&body)?, key, version, failed_over: principal == FAILED_OVER })
    }
}

impl Batch {
    /// Stores `value`. The commit is a conflict unless the document is at `version`, where 0 means absent.
    pub fn put_if<T: Kind>(&mut self, key: &str, version: u64, by: &str, value: &T) -> Result<(), Error> {
        self.store(key, if version == 0 { Expect::Absent } else { Expect::Version(version) }, by, value)
    }

    /// Stores `value` over whatever is there.
    pub fn put<T: Kind>(&mut self, key: &str, by: &str, value: &T) -> Result<(), Error> {
        self.store(key, Expect::Any, by, value)
    }

    pub fn delete<T: Kind>(&mut self, key: &str) {
        self.writes.push(Write::Delete { kind: T::NAME, key: key.into(), expect: Expect::Any });
    }

    /// The commit is a conflict unless the document is still at `version`.
    pub fn delete_if<T: Kind>(&mut self, key: &str, version: u64) {
        self.writes.push(Write::Delete { kind: T::NAME, key: key.into(), expect: Expect::Version(version) });
    }

    fn store<T: Kind>(&mut self, key: &str, expect: Expect, by: &str, value: &T) -> Result<(), Error> {
        let (due_at, body) = (value.due_at().map(ids::due_millis), serde_json::to_string(value)?);
        self.writes.push(Write::Put { kind: T::NAME, key: key.into(), expect, principal: by.into(), due_at, body });
        Ok(())
    }
}

/// Every document of one kind, in key order.
pub(crate) async fn all(store: &dyn Store, kind: &'static str) -> Result<Vec<Document>, Error> {
    let mut all: Vec<Document> = Vec::new();
    loop {
        let page = store.documents(kind, all.last().map_or("", |last| &last.key), 500).await?;
        if page.is_empty() {
            return Ok(all);
        }
        all.extend(page);
    }
}

impl Storage {
    pub async fn document<T: Kind>(&self, key: &str) -> Result<Option<Stored<T>>, Error> {
        self.store.document(T::NAME, key).await?.map(Stored::read).transpose()
    }

    /// Every document of one kind, in key order.
    pub async fn documents<T: Kind>(&self) -> Result<Vec<Stored<T>>, Error> {
        all(self.store.as_ref(), T::NAME).await?.into_iter().map(Stored::read).collect()
    }

    /// The same, each with the name under which it was stored.
    pub(crate) async fn documents_by<T: Kind>(&self) -> Result<Vec<(String, Stored<T>)>, Error> {
        let all = all(self.store.as_ref(), T::NAME).await?.into_iter();
        all.map(|document| Ok((document.principal.clone(), Stored::read(document)?))).collect()
    }

    pub(crate) async fn document_by<T: Kind>(&self, key: &str) -> Result<Option<(String, Stored<T>)>, Error> {
        let document = self.store.document(T::NAME, key).await?;
        document.map(|document| Ok((document.principal.clone(), Stored::read(document)?))).transpose()
    }

    /// Deletes the documents of one kind whose time has passed.
    pub async fn forget_lapsed<T: Kind>(&self) -> Result<(), Error> {
        let now = ids::now().as_millisecond();
        loop {
            let lapsed = self.store.next_due(T::NAME, 500).await?.into_iter().filter(|it| it.due_at <= Some(now));
            let delete =
                |it: Document| Write::Delete { kind: T::NAME, key: it.key, expect: Expect::Version(it.version) };
            let writes: Vec<_> = lapsed.map(delete).collect();
            if writes.is_empty() {
                return Ok(());
            }
            // A conflict means that one was renewed, or that another replica was quicker.
            if let Err(error) = self.store.commit(writes).await
                && !matches!(error, StoreError::Conflict(_))
            {
                return Err(error.into());
            }
        }
    }
}
