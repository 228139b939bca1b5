//! Tests of `sayso-agents`.
#![cfg(test)]

mod answer;
mod claims;
mod clarify;
mod edit;
mod fixtures;
mod lookups;
mod plan;
mod record;
mod search;
mod think;
