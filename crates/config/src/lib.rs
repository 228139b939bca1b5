//! The owner's settings, from `sayso.toml`.
//!
//! Internal to Sayso: this crate has no stable API.

mod gateway;
mod limits;
mod model;
mod providers;
mod read;
mod replicas;
mod rules;
mod servers;
mod variables;

pub use limits::Limits;
pub use model::{
    Config, EmailConfig, EmailSecurity, GatewayConfig, HttpConfig, ModelConfig, ModelRole, Provider, ReplicasConfig,
    ServerConfig, TelegramConfig, Transport, VoiceConfig, WebConfig, WebhookConfig,
};
pub use variables::{Variable, fill, passed_on, verbatim};
