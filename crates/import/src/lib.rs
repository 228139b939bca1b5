//! Reads the MCP servers in the settings of Claude, Cursor and VS Code, and turns each into Sayso's settings for it.
//!
//! Internal to Sayso: this crate has no stable API.

mod env_file;
mod environment;
mod file;
mod switches;
mod translate;

pub use environment::{advice_on_variables, is_same_server};
pub use file::{Section, goes_through_sayso, sections};
pub use switches::note_switches;
pub use translate::{ReadFile, Translator, anchor};
