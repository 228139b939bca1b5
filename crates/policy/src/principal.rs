//! Who is acting, and what their role lets them do.

use sayso_workflow::Provenance;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each role may do everything that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A scraper's. It can read the metrics, and nothing else.
    Metrics,
    Agent,
    Approver,
    Owner,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Metrics => "metrics",
            Self::Agent => "agent",
            Self::Approver => "approver",
            Self::Owner => "owner",
        }
    }
}

/// A signed-in person or agent. Names never contain `/`, and only Sayso's own begins with `@`.
///
/// A name owns runs and conversations, so it has one holder for ever: once `bot` has left, the next is `bot#2`.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct Principal {
    pub name: String,
    pub role: Role,
    /// Where they are acting from. It is no part of who they are.
    #[serde(skip)]
    pub surface: Surface,
}

impl PartialEq for Principal {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.role) == (&other.name, other.role)
    }
}

/// Where a decision is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Surface {
    /// A token, over REST or WebSocket.
    #[default]
    Api,
    Terminal,
    Console,
    Telegram,
    /// A form of an MCP client that the owner trusts to show it.
    Form,
}

impl Surface {
    pub const ALL: [Self; 5] = [Self::Api, Self::Terminal, Self::Console, Self::Telegram, Self::Form];

    /// Whether what is shown there passes through someone else's servers.
    pub fn is_third_party(self) -> bool {
        match self {
            Self::Telegram => true,
            Self::Api | Self::Terminal | Self::Console | Self::Form => false,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Terminal => "terminal",
            Self::Console => "console",
            Self::Telegram => "telegram",
            Self::Form => "form",
        }
    }
}

impl Principal {
    /// The name on records that no one asked for, such as an expiry or a recovery.
    pub const SYSTEM: &str = "@sayso";

    pub fn new(name: impl Into<String>, role: Role) -> Self {
        Self { name: name.into(), role, surface: Surface::default() }
    }

    #[must_use]
    pub fn on(self, surface: Surface) -> Self {
        Self { surface, ..self }
    }

    /// Whoever can open the home or its private socket.
    pub fn local_owner() -> Self {
        Self::new("owner", Role::Owner).on(Surface::Terminal)
    }

    /// Proof that this is a person who may decide; an agent gets `None`.
    pub fn person(&self) -> Option<Person> {
        (self.role >= Role::Approver).then(|| Person(self.name.clone(), self.surface))
    }

    /// The origin of what they give. An agent's words are a model's.
    pub fn provenance(&self) -> Provenance {
        if self.person().is_some() { Provenance::Words } else { Provenance::Model }
    }

    /// The person behind this principal's MCP client, if the owner trusts that client to show its forms to one.
    pub fn person_behind_forms(&self, trust_forms: &[String]) -> Option<Person> {
        trust_forms.iter().any(|it| goes_by(&self.name, it)).then(|| Person(self.name.clone(), Surface::Form))
    }

    /// Whether runs started by `requester` are visible to this principal.
    pub fn sees(&self, requester: &str) -> bool {
        self.role >= Role::Approver || self.name == requester
    }
}

/// The name as it was given, and which of its holders this is, counting from 1.
pub fn given_name(name: &str) -> (&str, u32) {
    name.rsplit_once('#').and_then(|(given, holder)| Some((given, holder.parse().ok()?))).unwrap_or((name, 1))
}

/// Whether the settings mean the principal `name` when they say `written`. They name each holder in turn.
pub fn goes_by(name: &str, written: &str) -> bool {
    name == written || given_name(name).0 == written
}

/// An owner or approver. Every decision takes one, and only a [`Principal`] makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Person(String, Surface);

impl Person {
    /// The person behind a decision that is in a journal. `clippy.toml` forbids it outside the run machine.
    pub fn recorded(name: &str, surface: Surface) -> Self {
        Self(name.into(), surface)
    }

    pub fn surface(&self) -> Surface {
        self.1
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}
