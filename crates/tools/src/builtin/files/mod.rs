//! The file tools. Each reaches the disk through a [`Workspace`], and fails with a message for the person.

mod change;
mod find;
mod look;
mod names;
mod outline;
mod preview;
mod read;
mod rehearse;
mod resolve;
mod restore;
mod text;
mod trash;
mod walk;
mod workspace;
mod write;

pub(super) use change::{copy, delete, rename};
pub(super) use find::find;
pub(super) use look::{list, search};
pub(super) use outline::outline;
pub(super) use preview::preview;
pub(super) use read::{query, read};
pub(super) use rehearse::rehearse;
pub(super) use resolve::{files_in, resolve};
pub(super) use restore::restore;
pub(crate) use text::decode;
pub(super) use workspace::Workspace;
pub(super) use write::{edit, write};

/// The arguments of a tool that takes only a path.
#[derive(serde::Deserialize)]
pub(super) struct OnePath {
    path: String,
}

fn parse<T: serde::de::DeserializeOwned>(args: &serde_json::Value) -> Result<T, String> {
    T::deserialize(args).map_err(|error| format!("the arguments do not fit: {error}"))
}
