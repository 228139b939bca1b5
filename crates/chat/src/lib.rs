//! One turn of a conversation: a command, a reply to an open prompt, or a sentence down one of three lanes.
//!
//! It never knows which surface is speaking. Internal to Sayso: this crate has no stable API.

mod agent;
mod answer;
mod chat;
mod commands;
mod continuation;
mod conversation_state;
mod corrections;
mod decide;
mod dictated;
mod exposure;
mod history;
mod idempotency;
mod lanes;
mod linked_workflow;
mod offer;
mod plan_card;
mod precedents;
mod record;
mod repeat;
mod reply;
mod revise;
mod schedule_edit;
mod schedule_words;
mod scheduling;
mod shortcut;
mod turn;
mod waiting;
mod words;
mod work;

pub use chat::{Chat, Live, TurnOptions};
pub use conversation_state::after_restore;
pub use corrections::Correction;
