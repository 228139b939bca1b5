//! The arithmetic of the embedded language model: four-bit weights, and the Llama forward pass over them.
//!
//! It is a crate of its own so that every profile can optimise it. A token's result never depends on which tokens
//! are read with it, or on the number of threads, so reusing a prefix or guessing ahead never changes a reply.
//!
//! Internal to Sayso: this crate has no stable API.

mod attention;
mod floats;
mod kernels;
mod llama;
mod matrix;
mod memory;
mod quantise;
mod scores;
#[cfg(test)]
mod tests;
mod weights;

pub use llama::{Dimensions, Llama};
pub use memory::{Memory, PAGE, common_prefix};
pub use scores::Scores;
pub use weights::{Number, Tensor, write_tensor};
