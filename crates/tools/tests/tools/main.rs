//! Tests of `sayso-tools`.
#![cfg(test)]

mod bench;
mod builtins;
mod calculate;
mod documents;
mod email;
mod files_change;
mod files_find;
mod files_look;
mod files_query;
mod files_reach;
mod files_restore;
mod http;
mod mcp_calls;
mod mcp_input;
mod mcp_servers;
mod mcp_sloppy;
mod shell;
mod spellings;
mod web;
