//! Tests of `sayso-config`.
#![cfg(test)]

mod rules;
mod settings;
