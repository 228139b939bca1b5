//! Reads the MCP servers in other agents' settings, turns each into Sayso's settings for it, and writes what replaces it.
//!
//! Internal to Sayso: this crate has no stable API.

mod dialect;
mod entry;
mod env_file;
mod environment;
mod file;
mod limits;
mod placeholders;
mod switches;
mod syntax;
mod translate;

pub use dialect::Dialect;
pub use entry::goes_through_sayso;
pub use environment::{advice_on_variables, is_same_server};
pub use file::{Section, pasted_sections, sections};
pub use switches::note_switches;
pub use syntax::{parse, write};
pub use translate::{ReadFile, Translator, anchor};
