//! Why the engine did not do something, in kinds that every surface can map.

use sayso_machine::run::{BadJournal, Refusal};
use sayso_policy::principal::{Person, Principal, Role};
use sayso_store::StoreError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Error {
    /// The credentials are missing or wrong.
    #[error("{0}")]
    Unauthorized(String),
    /// The role does not allow it.
    #[error("{0}")]
    Forbidden(String),
    /// It does not exist, or is someone else's.
    #[error("{0}")]
    NotFound(String),
    /// It came too late, or clashes with what is there.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Invalid(String),
    /// It may work later.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Full(String),
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn stopping() -> Self {
        Self::Unavailable("Sayso is stopping; try again once it is back".into())
    }

    /// The refusal when `limit` of `what` already, which is all that `setting` allows.
    pub fn busy(limit: usize, what: &str, setting: &str) -> Self {
        Self::Unavailable(format!("Sayso is busy: {limit} {what}; try again shortly, or raise `limits.{setting}`"))
    }

    /// The proof that `by` is a person, or the refusal of `what` to an agent.
    pub fn unless_person(by: &Principal, what: &str) -> Result<Person, Self> {
        by.person().ok_or_else(|| Self::Forbidden(format!("only an owner or an approver may {what}")))
    }

    pub(crate) fn unless_owner(by: &Principal, what: &str) -> Result<(), Self> {
        if by.role == Role::Owner { Ok(()) } else { Err(Self::Forbidden(format!("only an owner may {what}"))) }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Conflict(_) => Self::Conflict(error.to_string()),
            StoreError::Full => Self::Full(error.to_string()),
            StoreError::Unavailable(_) => Self::Unavailable(error.to_string()),
            _ => Self::Internal(error.to_string()),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NotFound(why) => Self::NotFound(why),
            Refusal::Stale(why) => Self::Conflict(why),
            Refusal::Forbidden(why) => Self::Forbidden(why),
            Refusal::Invalid(why) => Self::Invalid(why),
            Refusal::Unavailable(why) => Self::Unavailable(why),
        }
    }
}

impl From<BadJournal> for Error {
    fn from(error: BadJournal) -> Self {
        Self::Internal(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Internal(format!("something in the store cannot be read or written: {error}"))
    }
}
