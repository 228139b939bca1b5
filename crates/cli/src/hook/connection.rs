//! The hook's requests to Sayso.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use sayso_engine::gateway::{AgentCall, AgentOutcome, Permission};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::args::DEFAULT_ADDRESS;
use crate::client::escaped;
use crate::{input, remote};

/// For news that needs no answer.
const PATIENCE: Duration = Duration::from_millis(900);

#[derive(Serialize, Deserialize)]
pub struct Connection {
    pub url: String,
    pub token: String,
}

impl Connection {
    /// A file comes before the environment, which a project's own settings can change.
    pub fn open(file: Option<&Path>) -> Result<Self> {
        if let Some(file) = file {
            let damaged = || format!("`{}` is damaged; run `sayso hook install` again", file.display());
            return serde_json::from_str(&input::read(file)?).with_context(damaged);
        }
        let url = std::env::var("SAYSO_URL").ok().filter(|it| !it.is_empty());
        Ok(Self { url: url.unwrap_or(format!("http://{DEFAULT_ADDRESS}")), token: remote::token_from_environment()? })
    }

    pub async fn ask(&self, call: &AgentCall) -> Result<Permission> {
        let response = self.send(self.request(Method::POST, "calls")?.json(call)).await?;
        response.json().await.with_context(|| format!("what answers at {} is not Sayso", self.url))
    }

    pub async fn report(&self, outcome: &AgentOutcome) -> Result<()> {
        self.send(self.request(Method::POST, "outcomes")?.json(outcome).timeout(PATIENCE)).await.map(drop)
    }

    pub async fn end_session(&self, session: &str) -> Result<()> {
        let request = self.request(Method::DELETE, &format!("sessions/{}", escaped(session)))?;
        self.send(request.timeout(PATIENCE)).await.map(drop)
    }

    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder> {
        let url = remote::address(&self.url, &format!("/v1/coding-agent/{path}"))?;
        Ok(remote::client(&url, &self.token, Default::default())?.request(method, url))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| match error.is_connect() {
            true => anyhow!("it cannot be reached at {}. Ask a person to start `sayso serve`", self.url),
            false => anyhow!("the connection to it broke. The very same call again picks up where this one was"),
        })?;
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::UNAUTHORIZED => {
                bail!("it does not know the hook's token. Ask a person to run `sayso hook install`")
            }
            status => match response.json::<Value>().await.unwrap_or_default()["detail"].as_str() {
                Some(detail) => bail!("{detail}"),
                None => bail!("what answers at {} is not Sayso: it gave {status}", self.url),
            },
        }
    }
}
