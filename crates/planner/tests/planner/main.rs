//! Tests of `sayso-planner`.
#![cfg(test)]

mod fixtures;
mod missing;
mod plan;
mod search;
mod small_model;
