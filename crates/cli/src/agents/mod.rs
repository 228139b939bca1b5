//! Other people's agents (Claude, Cursor and VS Code), as their own settings files describe them.

mod file;
mod translate;
mod whereabouts;

pub use file::{Section, goes_through_sayso, sections};
pub use translate::{Translator, anchor};
pub use whereabouts::{agent_of, exposure, ungated};
