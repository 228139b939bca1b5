//! Tests of `sayso-answer`.
#![cfg(test)]

mod claims;
mod record;
mod steps;
