//! Identifiers. Each kind has its own type, so that one cannot stand in for another.

use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(id: impl Into<String>) -> Self {
                Self(id.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id! {
    /// Names a run.
    RunId
}
id! {
    /// Names something that waits for a person: an approval, a question or a plan.
    PromptId
}
id! {
    /// Names a conversation. It includes its principal, which keeps conversations private.
    ConversationId
}

impl PromptId {
    /// The id of the prompt that is record `seq` of `run`.
    pub fn of(run: &RunId, seq: u64) -> Self {
        Self(format!("{run}-{seq}"))
    }

    /// The run that it belongs to. A plan has none.
    pub fn run(&self) -> Option<RunId> {
        self.0.split_once('-').map(|(run, _)| RunId::new(run))
    }
}

impl ConversationId {
    /// The name of the conversation that a turn continues when it names none.
    pub const DEFAULT: &str = "default";

    /// The conversation that `principal` calls `name`.
    pub fn of(principal: &Principal, name: &str) -> Self {
        Self::named(&principal.name, name)
    }

    /// The same, given only the principal's name.
    pub fn named(principal: &str, name: &str) -> Self {
        Self(format!("{principal}/{name}"))
    }

    /// The name that its principal knows it by.
    pub fn name(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(_, name)| name)
    }
}
