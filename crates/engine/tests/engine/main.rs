//! Tests of `sayso-engine`.
#![cfg(test)]

mod feed;
mod loading;
mod pairings;
mod policy;
mod retention;
