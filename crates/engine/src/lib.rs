//! Drives the run machine: commit, then act. It is the only crate that can reach a tool.
//!
//! Every method that acts or reads for someone takes their [`Principal`](sayso_policy::principal::Principal) and
//! enforces its role, so that no surface has to.
//!
//! Internal to Sayso: this crate has no stable API.

mod audit;
mod engine;
mod error;
pub mod gateway;
mod grants;
mod identity;
mod ids;
mod observe;
mod page;
mod planning;
mod push;
mod replicas;
mod rules;
mod runs;
mod schedules;
mod service;
mod settings;
mod storage;
mod tasks;
mod upkeep;
mod uploads;
mod webhooks;
mod workflows;

pub use audit::explain::{ChangedCall, Explanation, Replay};
pub use audit::oversight::{Oversight, Proposal, Tally};
pub use audit::{Audit, AuditView, Verification};
pub use engine::{Engine, Setup};
pub use error::Error;
pub use gateway::Gateway;
pub use grants::{GrantView, Grants, NewGrant};
pub use identity::Identity;
pub use identity::names::Names;
pub use identity::pairings::Pairing;
pub use identity::people::{PersonView, SignInCode};
pub use identity::sessions::{SESSION_LIFE, SessionView, SignedIn};
pub use identity::tokens::TokenInfo;
pub use ids::new_id;
pub use page::Page;
pub use planning::{Activity, Planning};
pub use push::{Push, PushStatus};
pub use replicas::{ActingTurn, Cluster, Lock, ReplicaMessage};
pub use rules::settings_audit::{reached_by, rule_text};
pub use rules::{Pause, Rules};
pub use runs::prompts::{PromptKind, PromptQuery, PromptView};
pub use runs::{RunQuery, Runs, Start};
pub use sayso_tools::{Attempt, Login, LoginOptions, read_document, survey, work_if_asked};
pub use schedules::uses::WorkflowUse;
pub use schedules::{Missed, NewSchedule, Overlap, ScheduleChange, ScheduleStatus, ScheduleView, Schedules, Target};
pub use service::Service;
pub use settings::Settings;
pub use settings::draft::{Draft, Trust, check_server_name};
pub use settings::editor::{ModelChoice, NewRule, NewServer, SettingsEditor, SettingsView};
pub use settings::file::{LAST_SETTINGS, refuse_lost_settings};
pub use settings::import::{Imported, Moved};
pub use settings::keys::environment_of;
pub use settings::mail::MailChoice;
pub use storage::Storage;
pub use storage::batch::Batch;
pub use storage::conversations::{ConversationView, Listener, Posted};
pub use storage::documents::{Kind, Stored};
pub use storage::feed::{Changes, Feed};
pub use tasks::Tasks;
pub use upkeep::Upkeep;
pub use upkeep::checkup::Finding;
pub use upkeep::restore::{Access, Restored};
pub use upkeep::trash::Trash;
pub use uploads::Uploads;
pub use webhooks::{Delivery, Webhooks};
pub use workflows::versions::Version;
pub use workflows::{WorkflowFile, Workflows};
