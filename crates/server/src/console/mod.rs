//! The console: its files, the cookie that signs a browser in, and the routes that only its pages need.

mod connections;
pub mod cookie;
mod feed;
mod files;
mod pages;
mod people;
mod push;
mod rewinds;
mod session;
mod settings;
mod trash;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use jiff::Timestamp;
use sayso_engine::SignInCode;
use sayso_policy::principal::Principal;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::session::Attempts;
use crate::Api;
use crate::guard::{self, Guard};
use crate::openapi::Routes;

/// Where links point while no server listens.
const USUAL_PORT: u16 = 7297;

/// What a visitor gets before signing in: the files, which hold no data, and the way in.
pub fn open(guard: Arc<Guard>) -> Router<Api> {
    files::routes()
        .merge(sign_in().into_router())
        .route_layer(from_fn_with_state(guard, guard::check_host))
        .method_not_allowed_fallback(crate::routes::wrong_method)
}

pub fn sign_in() -> Routes {
    Routes::default().post("/v1/sign-in", "Sign in with a link's code, or a name and password", session::sign_in)
}

pub fn private() -> Routes {
    Routes::default()
        .get("/v1/session", "Say who the caller is", session::current)
        .post("/v1/session/password", "Set the caller's password", session::set_password)
        .get("/v1/sessions", "List the browsers that are signed in", session::list)
        .delete("/v1/sessions/{id}", "Sign a browser out", session::end)
        .get("/v1/people", "List the people who can sign in", people::list)
        .post("/v1/people", "Invite a person", people::invite)
        .delete("/v1/people/{name}", "Remove a person", people::remove)
        .post("/v1/people/{name}/link", "Make a new sign-in link", people::link)
        .get("/v1/feed", "Tell what changes as server-sent events", feed::follow)
        .get("/v1/overview", "Say what is connected", pages::overview)
        .post("/v1/model/download", "Start the embedded model's download", pages::download_model)
        .get("/v1/conversations", "List the caller's conversations", pages::conversations)
        .get("/v1/conversations/{name}", "Name the prompts that are open in it", pages::conversation)
        .get("/v1/runs/{id}/outline", "Give the steps of a run's workflow", pages::run_outline)
        .post("/v1/outline", "Check a workflow and give its steps", pages::outline)
        .get("/v1/workflows/{name}/source", "Give a workflow's file", pages::source)
        .get("/v1/firings", "Read a timing and give its next firings", pages::firings)
        .get("/v1/audit/latest", "List the audit trail, newest first", pages::latest_audit)
        .and(push::routes())
        .and(people::routes())
        .and(rewinds::routes())
        .and(settings::routes())
        .and(trash::routes())
}

/// A link that signs one browser in, once.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Link")]
pub struct SignInLink {
    pub url: String,
    #[schemars(with = "DateTime")]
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
        self.engine.config().public_url.clone().unwrap_or_else(|| self.local_url())
    }

    /// Where a program on this machine reaches the server.
    fn local_url(&self) -> String {
        let address = self.address.get().copied().filter(|address| !address.ip().is_unspecified());
        let port = self.address.get().map_or(USUAL_PORT, SocketAddr::port);
        format!("http://{}", address.unwrap_or((Ipv4Addr::LOCALHOST, port).into()))
    }
}

fn is_loopback(url: &str) -> bool {
    guard::host_of(url).is_some_and(|host| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
    })
}
