//! `sayso mcp login`: sends the person to the authorization server, and takes the browser's return on loopback.

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use axum::Router;
use axum::extract::RawQuery;
use axum::http::StatusCode;
use axum::routing::get;
use clap::Args;
use sayso_engine::{Attempt, Login, LoginOptions};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::trust::is_attended;
use super::{Context, known};
use crate::home::Home;
use crate::output::{Printout, remark};

const TIMEOUT: Duration = Duration::from_secs(600);
/// How long the browser has to collect its page.
const LAST_PAGE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Default, Args)]
#[group(id = "sign-in")]
pub struct Options {
    /// Sign in as this registered application, instead of registering one
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The environment variable that holds the application's secret
    #[arg(long, value_name = "VAR", requires = "client_id")]
    client_secret_env: Option<String>,
    /// Ask for these scopes, instead of those that the server names
    #[arg(long, value_delimiter = ',')]
    scope: Vec<String>,
    /// The port of the redirect, http://127.0.0.1:PORT/callback [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    /// For a browser on another machine: read the address that it ends on from standard input
    #[arg(long)]
    paste: bool,
}

pub async fn run(cx: &Context, name: &str, options: Options) -> Result<Printout> {
    let home = &cx.client.home;
    let login = Login::of(home.path(), name, &known(&home.config()?, name)?.transport);
    let why = || format!("`{name}` takes no sign-in: that is for a server with a `url` and no `Authorization` header");
    sign_in(home, name, login.with_context(why)?, options).await?;
    Printout::of(cx.json, &json!({ "signed_in": name }), |_| format!("Signed in to `{name}`."))
}

pub async fn sign_in(home: &Home, name: &str, login: Login, options: Options) -> Result<()> {
    let secret = |name| std::env::var(name).context("the variable that `--client-secret-env` names is not set");
    let client_secret = options.client_secret_env.map(secret).transpose()?;
    let document_url = sayso_server::client_document_url(&home.config()?);
    let login_options =
        LoginOptions { client_id: options.client_id, client_secret, document_url, scopes: options.scope };
    let listener = TcpListener::bind(("127.0.0.1", options.port.unwrap_or(0))).await;
    let listener = listener.context("cannot listen for the browser; choose another `--port`")?;
    let redirect = format!("http://{}/callback", listener.local_addr()?);

    let failed = |why| anyhow!("cannot sign in to `{name}`: {why}");
    let attempt = Attempt::begin(login, &redirect, login_options).await.map_err(failed)?;
    remark(&format!("Open this address to sign in to `{name}`:\n\n  {}\n", attempt.address));
    if options.paste {
        drop(listener);
        remark("The browser will end on a page that does not load. Paste that page's address here:");
        let mut pasted = String::new();
        io::stdin().read_line(&mut pasted)?;
        let address = url::Url::parse(pasted.trim()).map_err(|_| failed("that is not a web address".into()))?;
        return attempt.finish(address.query().unwrap_or_default()).await.map_err(failed);
    }
    if is_attended() {
        // The address is on the screen, so nothing is lost without a browser.
        let mut browser = Command::new(crate::unix::child::OPENER);
        let _ = browser.arg(&attempt.address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
    await_browser(listener, Arc::new(attempt)).await.map_err(failed)
}

async fn await_browser(listener: TcpListener, attempt: Arc<Attempt>) -> Result<(), String> {
    let (report, mut outcomes) = mpsc::unbounded_channel();
    let callback = move |RawQuery(query): RawQuery| async move {
        let query = query.unwrap_or_default();
        if !attempt.is_answered_by(&query) {
            return (StatusCode::BAD_REQUEST, "This is not the sign-in that Sayso is waiting for.");
        }
        // In a task of its own, so that a tab that is closed early does not lose the code.
        let finishing = tokio::spawn(async move {
            let outcome = attempt.finish(&query).await;
            let succeeded = outcome.is_ok();
            report.send(outcome).is_ok() && succeeded
        });
        match finishing.await {
            Ok(true) => (StatusCode::OK, "Sayso is signed in. You can close this page."),
            _ => (StatusCode::BAD_REQUEST, "Sayso is not signed in. The terminal says why."),
        }
    };
    let stop = CancellationToken::new();
    let serving = axum::serve(listener, Router::new().route("/callback", get(callback)));
    let serving = tokio::spawn(serving.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future());
    let outcome = timeout(TIMEOUT, outcomes.recv()).await.ok().flatten();
    stop.cancel();
    let _ = timeout(LAST_PAGE_TIMEOUT, serving).await;
    outcome.unwrap_or_else(|| Err("the browser did not come back; if it is on another machine, use `--paste`".into()))
}
