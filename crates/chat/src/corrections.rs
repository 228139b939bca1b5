//! Keeps each *Just answer it* and *Plan it*, so that the router can be scored on its owner's own sentences.

use sayso_engine::{Error, Kind, new_id};
use sayso_machine::event::Lane;
use sayso_policy::principal::Principal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Chat;
use crate::turn::ActiveTurn;

/// A sentence, with the lane that the person wanted for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Correction {
    pub text: String,
    pub lane: Lane,
    /// The lane that the router chose.
    pub routed: Lane,
    pub by: String,
}

impl Kind for Correction {
    const NAME: &'static str = "correction";
}

impl ActiveTurn {
    pub fn note_correction(&mut self, text: &str, routed: Lane, lane: Lane) -> Result<(), Error> {
        let correction = Correction { text: text.into(), lane, routed, by: self.by.name.clone() };
        self.batch.put(&new_id('c'), &self.by.name, &correction)
    }
}

impl Chat {
    /// The caller's own corrections, oldest first. They quote conversations, which are private.
    pub async fn corrections(&self, by: &Principal) -> Result<Vec<Correction>, Error> {
        let all = self.engine().storage.documents::<Correction>().await?.into_iter().map(|stored| stored.value);
        Ok(all.filter(|correction| correction.by == by.name).collect())
    }
}
