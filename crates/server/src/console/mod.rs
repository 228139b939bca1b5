//! The console: its files, the cookie that signs a browser in, and the routes that only its pages need.

pub mod cookie;
mod feed;
mod files;
mod pages;
mod people;
mod session;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{delete, get, post};
use jiff::Timestamp;
use sayso_engine::SignInCode;
use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};

pub use self::session::Attempts;
use crate::Api;
use crate::guard::{self, Guard};

/// Where links point while no server listens.
const USUAL_PORT: u16 = 7297;

/// What a visitor gets before signing in: the files, which hold no data, and the way in.
pub fn open(guard: Arc<Guard>) -> Router<Api> {
    files::routes()
        .route("/v1/sign-in", post(session::sign_in))
        .route_layer(from_fn_with_state(guard, guard::check_host))
        .method_not_allowed_fallback(crate::routes::wrong_method)
}

pub fn private() -> Router<Api> {
    Router::new()
        .route("/v1/session", get(session::current))
        .route("/v1/session/password", post(session::set_password))
        .route("/v1/sessions", get(session::list))
        .route("/v1/sessions/{id}", delete(session::end))
        .route("/v1/people", get(people::list).post(people::invite))
        .route("/v1/people/{name}", delete(people::remove))
        .route("/v1/people/{name}/link", post(people::link))
        .route("/v1/feed", get(feed::follow))
        .route("/v1/overview", get(pages::overview))
        .route("/v1/model/download", post(pages::download_model))
        .route("/v1/conversations", get(pages::conversations))
        .route("/v1/conversations/{name}", get(pages::conversation))
        .route("/v1/runs/{id}/outline", get(pages::run_outline))
        .route("/v1/outline", post(pages::outline))
        .route("/v1/workflows/{name}/source", get(pages::source))
        .route("/v1/firings", get(pages::firings))
        .route("/v1/audit/latest", get(pages::latest_audit))
}

/// A link that signs one browser in, once.
#[derive(Debug, Serialize, Deserialize)]
pub struct SignInLink {
    pub url: String,
    pub expires_at: Timestamp,
    /// Whether it opens only on the server's own machine.
    pub loopback: bool,
}

impl Api {
    /// A link for whoever started this process, and so can open the home anyway. The owner's earlier links end.
    pub async fn owner_link(&self) -> Result<SignInLink, sayso_engine::Error> {
        let owner = Principal::local_owner();
        Ok(self.link(self.engine.identity.sign_in_link(&owner, &owner.name).await?))
    }

    /// The code travels in the fragment, which reaches no log, and no preview of the link uses it up.
    fn link(&self, SignInCode { code, expires_at }: SignInCode) -> SignInLink {
        let base = self.console_url();
        SignInLink { loopback: is_loopback(&base), url: format!("{base}/sign-in#{code}"), expires_at }
    }

    /// `public_url`, or else the address that is listened on. It has no slash at the end.
    pub(crate) fn console_url(&self) -> String {
        self.engine.config().public_url.clone().unwrap_or_else(|| {
            let address = self.address.get().copied().filter(|address| !address.ip().is_unspecified());
            let port = self.address.get().map_or(USUAL_PORT, SocketAddr::port);
            format!("http://{}", address.unwrap_or((Ipv4Addr::LOCALHOST, port).into()))
        })
    }
}

fn is_loopback(url: &str) -> bool {
    guard::host_of(url).is_some_and(|host| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
    })
}
