//! People and agents: their names, accounts, sessions, tokens and pairings.

mod changes;
pub(crate) mod departure;
pub(crate) mod names;
pub(crate) mod pairings;
pub(crate) mod passwords;
pub(crate) mod people;
pub(crate) mod sessions;
mod spelling;
pub(crate) mod tokens;

use crate::{Names, Rules, Runs, Schedules, Service, Storage};

/// Lets people and agents in, and takes their access away.
pub type Identity = Service<IdentityParts>;

pub struct IdentityParts {
    pub(crate) storage: Storage,
    pub(crate) names: Names,
    pub(crate) rules: Rules,
    pub(crate) runs: Runs,
    pub(crate) schedules: Schedules,
    pub(crate) known_tokens: tokens::KnownTokens,
}
