//! Reads and shows text: tokens, numbers, dates, times, schedules, quotations and stems. It knows no tool, and has no clock.
//!
//! Internal to Sayso: this crate has no stable API.

pub mod calendar;
mod chars;
mod date;
mod decode;
pub mod duration;
pub mod loopback;
mod number;
pub mod pattern;
mod piece;
pub mod schedule;
pub mod show;
pub mod suggest;
pub mod synonyms;
mod terms;
pub mod time;
mod token;
mod typed;
mod wording;

pub use chars::{among, folded, head, is_emoji, is_invisible, plain};
pub use date::dates;
pub use decode::{DecodeError, decode, normalise};
pub use number::{Numeral, cardinal, numbers, numerals, ordinal, scale};
pub use terms::{is_stop_word, name_parts, stem, stems};
pub use token::{Kind, Token, quotations, replace_quotations, times, tokenise};
pub use typed::{sentence, straightened};
pub use wording::{cited, counted, listed};
