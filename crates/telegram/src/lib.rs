//! The Telegram surface. It turns updates into submissions and events into messages, and decides nothing.
//!
//! An update is stored before Telegram is told that it came. What goes out is a conversation's own events, behind a
//! stored cursor, so a restart loses nothing in either direction.
//!
//! Internal to Sayso: this crate has no stable API.

mod bot;
mod buttons;
mod copies;
mod inbox;
mod material;
mod messages;
mod migration;
mod order;
mod outbox_sender;
mod prompts;
mod render;
mod restore;
mod results;
mod service;
mod session;
mod strangers;
mod thread;
mod undelivered;
mod update;

pub use bot::{Bot, Fault};
pub use restore::after_restore;
pub use service::{PairingLink, Status, Telegram};
pub use undelivered::Undelivered;

/// For `sayso-fuzz`.
#[doc(hidden)]
pub mod parsers {
    pub use crate::buttons::{keyboard, read as read_button};
    pub use crate::render::split;
    pub use crate::update::Update;
}
