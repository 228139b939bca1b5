//! How much the model favours each token as the next.

use crate::floats::{exp, larger};

#[derive(Clone, Debug, PartialEq)]
pub struct Scores(pub Vec<f32>);

impl Scores {
    /// `is_allowed` is asked only about a token that beats the best so far.
    pub fn best(&self, is_allowed: &dyn Fn(u32) -> bool) -> Option<u32> {
        let mut best = (None, f32::NEG_INFINITY);
        for (token, &score) in (0..).zip(&self.0) {
            if score > best.1 && is_allowed(token) {
                best = (Some(token), score);
            }
        }
        best.0
    }

    pub fn probability(&self, token: u32) -> f32 {
        let most = self.0.iter().copied().fold(f32::NEG_INFINITY, larger);
        let total: f64 = self.0.iter().map(|score| f64::from(exp(score - most))).sum();
        self.0.get(token as usize).map_or(0.0, |score| exp(score - most) / total as f32)
    }
}
