//! Tests of `sayso-dictation`.
#![cfg(test)]

mod clarify;
mod fixtures;
mod tighten;
