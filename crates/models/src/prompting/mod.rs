//! What the writers of prompts share.

mod enclose;
pub mod fence;
pub mod menu;
pub mod parts;
mod report;

pub use enclose::enclose;
pub use report::report;
