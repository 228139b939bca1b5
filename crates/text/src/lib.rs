//! Reads what a text states: its tokens, numbers, dates, quotations and stems. It knows no tool, and has no clock.
//!
//! Internal to Sayso: this crate has no stable API.

pub mod calendar;
mod chars;
mod date;
mod number;
mod piece;
mod terms;
mod token;

pub use chars::{among, folded, head, is_emoji, is_invisible, plain};
pub use date::dates;
pub use number::{Numeral, cardinal, numbers, numerals, ordinal};
pub use terms::{is_stop_word, name_parts, stem, stems};
pub use token::{Kind, Token, quotations, times, tokenise};
