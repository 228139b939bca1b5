//! Tests of `sayso-agents`.
#![cfg(test)]

mod claims;
mod clarify;
mod edit;
mod fixtures;
mod plan;
mod record;
mod search;
mod small_model;
mod think;
