//! Drives the run machine: commit, then act. It is the only crate that can reach a tool.
//!
//! Every method that acts or reads for someone takes their [`Principal`](sayso_policy::principal::Principal) and
//! enforces its role, so that no surface has to.
//!
//! Internal to Sayso: this crate has no stable API.

mod agent;
mod audit;
mod background;
mod batch;
mod checkup;
mod conversations;
mod definitions;
mod documents;
mod driver;
mod effects;
mod engine;
mod error;
mod explain;
mod feed;
pub mod gateway;
mod grants;
mod ids;
mod library;
mod names;
mod observe;
mod oversight;
mod page;
mod pairings;
mod passwords;
mod people;
mod policy;
mod prompts;
mod replicas;
mod restore;
mod retention;
mod rewinds;
mod room;
mod runs;
mod schedules;
mod sessions;
mod settings;
mod settings_audit;
mod stuck;
mod tokens;
mod versions;
mod webhooks;

pub use agent::Activity;
pub use audit::{AuditView, Verification};
pub use batch::Batch;
pub use checkup::Finding;
pub use conversations::{ConversationView, Listener, Posted};
pub use documents::{Kind, Stored};
pub use engine::{Engine, Setup};
pub use error::Error;
pub use explain::{ChangedCall, Explanation, Replay};
pub use feed::{Changes, Feed};
pub use grants::{GrantView, NewGrant};
pub use ids::new_id;
pub use library::WorkflowFile;
pub use oversight::{Oversight, Proposal, Tally};
pub use page::Page;
pub use pairings::Pairing;
pub use people::{PersonView, SignInCode};
pub use policy::Pause;
pub use prompts::{PromptKind, PromptQuery, PromptView};
pub use replicas::{ActingTurn, Hold, Letter};
pub use restore::{Access, Restored};
pub use runs::{RunQuery, Start};
pub use sayso_tools::{Attempt, Login, Wishes, read_document, survey, work_if_asked};
pub use schedules::{Missed, NewSchedule, Overlap, ScheduleChange, ScheduleStatus, ScheduleView, Target};
pub use sessions::{SESSION_LIFE, SessionView, SignedIn};
pub use settings::{LAST_SETTINGS, refuse_lost_settings};
pub use settings_audit::{reached_by, rule_text};
pub use tokens::TokenInfo;
pub use versions::Version;
pub use webhooks::Delivery;
