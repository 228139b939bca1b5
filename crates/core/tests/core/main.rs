//! Tests of `sayso-core`.
#![cfg(test)]
mod documents;
mod properties;
mod run;
mod schedules;
mod table;
mod typing;
mod workflows;
