//! Tests of `sayso-workflow`.
#![cfg(test)]

mod documents;
mod workflows;
