//! Tests of `sayso-machine`.
#![cfg(test)]

mod run;
