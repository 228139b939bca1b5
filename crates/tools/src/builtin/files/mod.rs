//! The file tools. Each reaches the disk through a [`Workspace`], and fails with a message for the person.

mod change;
mod find;
mod look;
mod names;
mod outline;
mod read;
mod rehearse;
mod restore;
mod text;
mod trash;
mod walk;
mod workspace;

pub(super) use change::{copy, delete, edit, rename, write};
pub(super) use find::find;
pub(super) use look::{list, search};
pub(super) use outline::outline;
pub(super) use read::{query, read};
pub(super) use rehearse::rehearse;
pub(super) use restore::restore;
pub(crate) use text::decode;
pub(super) use workspace::Workspace;

/// The arguments of a tool that takes only a path.
#[derive(serde::Deserialize)]
pub(super) struct OnePath {
    path: String,
}
