//! Tests of the real binary, against a scripted model and an MCP server that records every call.
#![cfg(test)]

mod answers;
mod authority;
mod boundaries;
mod clarify;
mod commands;
mod console;
mod dictation;
mod doctor;
mod durability;
mod gate;
mod gateway;
mod http;
mod import;
mod init;
mod language;
mod login;
mod manners;
mod observing;
mod openapi;
mod overload;
mod plans;
mod podcast;
mod policy;
mod replies;
mod rig;
mod runs;
mod scene;
mod schedules;
mod servers;
mod service;
mod socket;
mod telegram;
mod terminal;
mod tree;
mod webhooks;
