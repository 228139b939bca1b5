//! Everything that is particular to Unix: file modes, the private socket, child processes, signals and the terminal.
//! A port to another system replaces this crate, and a test keeps such code out of the others.
//!
//! Internal to Sayso: this crate has no stable API.

#[cfg(not(unix))]
compile_error!("Sayso needs Unix; on Windows, build and run it in WSL");

pub mod beneath;
pub mod child;
pub mod confine;
mod files;
mod signals;
mod socket;
mod terminal;

pub use files::{
    Disk, allow_open_files, anyone_can_write, create_private_folder, disk, expand_home, identity, is_executable,
    keep_owner, open_private, owner, private_file, private_program, private_scratch, real_path, replace_text,
};
pub use signals::{Signals, Stop};
pub use socket::{Listener, Stream, connect};
pub use terminal::{discard_typed_input, read_unseen};
