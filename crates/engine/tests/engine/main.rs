//! Tests of `sayso-engine`.
#![cfg(test)]

mod feed;
mod pairings;
mod retention;
