//! Tests against things that we did not write. They fail, rather than skip, when one is missing.
#![cfg(test)]

mod ag_ui;
mod answers;
mod coding_agents;
mod console;
mod crash;
mod embeddings;
mod eval;
mod examples;
mod gateway;
mod gguf;
mod language_models;
mod mail;
mod model_servers;
mod old_home;
mod openapi;
mod outside;
mod plans;
mod podcast;
mod replicas;
mod store;
mod tagger;
mod telegram;
mod terminal;
mod tool_search;
