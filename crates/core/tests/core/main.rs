//! Tests of `sayso-core`.
#![cfg(test)]
mod documents;
mod properties;
mod run;
mod schedules;
mod secrets;
mod table;
mod typing;
mod workflows;
