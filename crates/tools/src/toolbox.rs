//! Every tool that Sayso can call, behind one door.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use jiff::tz::TimeZone;
use sayso_config::{Config, EmailConfig, ServerConfig};
use sayso_machine::permit::{Bounds, Call, Permit};
use sayso_policy::gate::Screen;
use sayso_policy::preview::Disk;
use sayso_telemetry::metrics::CALLS;
use sayso_telemetry::trace::{Kind, Span};
use sayso_workflow::tool::{Catalog, Outcome, Tool};
use serde_json::Value;
use tokio::sync::broadcast;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::builtin::Builtins;
use crate::call::{CallContext, Called, Limit};
use crate::listing::{Change, Listing};
use crate::mcp::{Inquiry, Offering, Roster};

/// The built-in tools and the MCP servers. Clones share everything, and the servers stop with the last of them.
#[derive(Clone)]
pub struct Toolbox(Arc<Inner>);

struct Inner {
    builtins: Arc<Builtins>,
    servers: Roster,
    listing: Arc<Listing>,
    closing: CancellationToken,
}

impl Toolbox {
    /// Starts nothing, and touches neither the disk nor the network. `home` is Sayso's home.
    pub fn new(config: &Config, home: &Path, zone: TimeZone) -> Self {
        let builtins = Arc::new(Builtins::new(config, home, zone));
        let listing = Arc::new(Listing::new(builtins.tools()));
        let closing = CancellationToken::new();
        let servers = Roster::new(home, listing.clone(), closing.clone());
        servers.arrange(&config.servers);
        Self(Arc::new(Inner { builtins, servers, listing, closing }))
    }

    /// Puts `servers` in force. Trust applies on return, and a server that has to go first finishes its calls.
    /// It needs a Tokio runtime.
    pub fn rearrange(&self, servers: &BTreeMap<String, ServerConfig>) {
        self.0.servers.arrange(servers);
    }

    /// Puts `[email]` in force. Without one there is no `email.send`.
    pub fn use_mail(&self, config: Option<&EmailConfig>) {
        if self.0.builtins.use_mail(config) {
            self.0.listing.set_builtins(self.0.builtins.tools());
        }
    }

    /// Starts connecting to the MCP servers, side by side and in the background. A second call does nothing.
    /// It needs a Tokio runtime.
    pub fn connect(&self) {
        self.0.servers.connect();
    }

    /// Connects, and waits until each server has answered or failed once, or for half a minute.
    pub async fn ready(&self) {
        self.ready_within(crate::mcp::READY_TIMEOUT).await;
    }

    /// The same with another `patience`, which counts from the first wait for each server.
    pub async fn ready_within(&self, patience: Duration) {
        self.connect();
        join_all(self.0.servers.all().iter().map(|server| server.tried(patience))).await;
    }

    /// The tools as they are now.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.0.listing.catalog()
    }

    /// What `server` offers, or why it is down, once it has answered or failed. `None` if there is no such server.
    pub async fn offering(&self, server: &str) -> Option<Result<Offering, String>> {
        let (server, _engaged) = self.0.servers.engage(server)?;
        Some(server.offering().await)
    }

    /// Notice of each later change to a server's lists. A change to its tools is in the catalog by then.
    pub fn changes(&self) -> broadcast::Receiver<Change> {
        self.0.listing.changes.subscribe()
    }

    /// Asks `server` about what it offers, which needs no permit. The outcome is as for a relayed call.
    pub async fn inquire(&self, server: &str, inquiry: Inquiry, params: Value) -> Outcome {
        let Some((it, _engaged)) = self.0.servers.engage(server) else {
            return Outcome::NotSent(format!("there is no server called `{server}`"));
        };
        let cx = CallContext {
            workspace: PathBuf::new(),
            timeout: None,
            cancel: CancellationToken::new(),
            relay: None,
            lease: None,
        };
        it.inquire(inquiry, params, &Limit::start(&cx, it.timeout(), &self.0.closing)).await
    }

    /// For the gate, which judges real paths and previews changes.
    pub fn disk(&self) -> Arc<dyn Disk> {
        self.0.builtins.clone()
    }

    /// At most 40 lines that say what is in `workspace`: paths, breadth first, with a big folder as `logs/ (212 files)`.
    /// Hidden and vendored folders and Sayso's home are left out.
    pub async fn outline(&self, workspace: &Path, screen: Screen) -> Vec<String> {
        let (builtins, workspace) = (self.0.builtins.clone(), workspace.to_owned());
        spawn_blocking(move || builtins.outline(&workspace, screen)).await.unwrap_or_default()
    }

    /// For a file tool with effects, why the call would fail, do nothing or spoil a file if it were made now, and for a
    /// listing that it is empty. It changes no file, but the reason may quote lines of the one that is named, unless that is hidden.
    pub async fn rehearse(&self, tool: &str, args: &Value, workspace: &Path) -> Result<(), String> {
        let (builtins, tool, args, workspace) =
            (self.0.builtins.clone(), tool.to_owned(), args.clone(), workspace.to_owned());
        spawn_blocking(move || builtins.rehearse(&tool, &args, &workspace)).await.unwrap_or(Ok(()))
    }

    /// Makes the call that `permit` allows, at most once.
    pub async fn call(&self, permit: Permit, cx: CallContext) -> Called {
        let ((call, bounds), began) = (permit.into_call(), Instant::now());
        let (tool, span) = (call.tool.clone(), Span::start(Kind::Client, &["execute_tool", &call.tool.name]));
        let called = self.send(call, bounds, cx).await;
        let outcome = match called.outcome {
            Outcome::Done { .. } => "done",
            Outcome::NeedsInput(_) => "needs_input",
            Outcome::Failed(_) | Outcome::Rejected { .. } => "failed",
            Outcome::NotSent(_) => "not_sent",
            Outcome::Lost(_) => "lost",
        };
        // The server, because the owner names those. Its tools are named by the server, and have no bound.
        CALLS.since([tool.name.split('.').next().unwrap_or_default(), outcome], began);
        span.set("gen_ai.operation.name", "execute_tool");
        span.set("gen_ai.tool.name", &tool.name);
        span.set("sayso.outcome", outcome);
        if !matches!(called.outcome, Outcome::Done { .. } | Outcome::NeedsInput(_)) {
            span.fail();
        }
        called
    }

    async fn send(&self, call: Call, bounds: Bounds, cx: CallContext) -> Called {
        let Inner { builtins, servers, listing, closing } = &*self.0;
        if let Some((server, _engaged)) = call.tool.name.split_once('.').and_then(|(server, _)| servers.engage(server))
        {
            let limit = Limit::start(&cx, server.timeout(), closing);
            return server.call(call, cx.relay, &limit).await;
        }
        match listing.confirm(&call.tool) {
            // Only a call that an outside agent waits for has a relay.
            Ok(()) if Tool::is_a_coding_agents(&call.tool.name) => match cx.relay {
                Some(_) => Outcome::done("Sayso permitted this call, for the agent to make.".into()).into(),
                None => Outcome::NotSent(listing.catalog().explain_missing(&call.tool.name)).into(),
            },
            Ok(()) => builtins.call(call, bounds, &cx.workspace, &Limit::start(&cx, None, closing)).await,
            Err(outcome) => outcome.into(),
        }
    }

    /// Declines the round of input whose state is `state`, because no one will answer it.
    pub fn abandon(&self, state: &Value) {
        self.0.servers.all().iter().for_each(|server| server.abandon(state));
    }

    /// Gives up the calls that are under way, closes the connections and stops the servers that Sayso started.
    pub async fn shutdown(&self) {
        self.0.closing.cancel();
        self.0.servers.stopped().await;
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}
