//! `sayso serve`: holds the home, listens on the network, and alone fires schedules.

use std::io::{self, ErrorKind, IsTerminal};
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use sayso_engine::Rules;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Context;
use crate::client::{POLL, TIMEOUT};
use crate::holder::{Held, HolderMode, explained};
use crate::home::{Holder, Home, Lock};
use crate::logging;
use crate::memory::Thrift;
use crate::output::{Exit, remark};
use crate::unix::{self, Signals};

const FEWEST_FILES: usize = 1024;

pub async fn serve(cx: &Context, listen: &str, signals: &mut Signals) -> Result<Exit> {
    let home = &cx.client.home;
    let lock = tokio::select! {
        lock = explained(take(home), || format!("Waiting, because {}.", home.held())) => lock?,
        _ = signals.next() => return Ok(Exit::Interrupted),
    };
    let listener = bind(listen).await?;
    let address = listener.local_addr()?;
    let thrift = Thrift::begin();
    let held = Held::open(home, lock, HolderMode::Stay, cx.workspace.clone().map(Into::into)).await?;
    held.engine.cluster.enlist().await?;
    held.engine.planning.search().embed_in_background();
    held.api.drive();
    held.engine.schedules.fire_schedules();
    held.engine.push.start_sending()?;

    let stop = CancellationToken::new();
    tokio::spawn(stop.clone().run_until_cancelled_owned(held.api.telegram.clone().run()));
    let most = room_for(held.engine.config().limits.connections);
    let routes = held.api.network(address);
    // The link signs in as the owner, so it must not be in anything that is kept.
    let is_watched = io::stderr().is_terminal() && !logging::is_json();
    let link = if is_watched { Some(held.api.owner_link().await) } else { None };
    let server = tokio::spawn(sayso_server::serve(listener, routes, most, stop.clone()));
    drop(thrift);
    remark(&format!("Sayso is serving `{}` at http://{address}", home.path().display()));
    remark(&match link {
        Some(Ok(link)) => format!(
            "Sign in with this link, which works once, within an hour (`sayso link` makes another):\n\n  {}\n",
            link.url
        ),
        Some(Err(error)) => format!("No sign-in link could be made, because {error}. `sayso link` tries again."),
        None => format!("`{} link` makes a link that signs you in.", home.invocation()),
    });
    tokio::spawn(stop.clone().run_until_cancelled_owned(warn_of(held.engine.rules.clone())));

    signals.next().await;
    stop.cancel();
    tokio::select! {
        () = held.drain(async { drop(server.await) }) => Ok(Exit::Done),
        () = signals.interrupt() => Ok(Exit::Interrupted),
    }
}

/// With many rules this takes a while, so nothing waits for it.
async fn warn_of(rules: Rules) {
    match rules.warnings().await {
        Ok(warnings) => warnings.iter().for_each(|warning| remark(&format!("warning: {warning}"))),
        Err(error) => tracing::warn!("the rules could not be checked: {error}"),
    }
}

/// How many of the `wanted` connections the system's limit on open files has room for. Half of the files are kept for
/// WebSockets, the store and the calls.
fn room_for(wanted: usize) -> usize {
    let files = unix::allow_open_files((wanted * 2).max(FEWEST_FILES));
    if files / 2 < wanted {
        tracing::info!("only {} connections are taken, because `ulimit -n` is {files}", files / 2);
    }
    wanted.min(files / 2)
}

/// Waits for a holder that will leave by itself, and names one that will not.
async fn take(home: &Home) -> Result<Lock> {
    home.create()?;
    let (began, holder) = (Instant::now(), Holder { pid: std::process::id(), command: "serve".into(), lasting: true });
    loop {
        if let Some(lock) = home.try_lock(&holder)? {
            return Ok(lock);
        }
        // The note may be an earlier holder's, or of one that is leaving. One that answers has written its own.
        let stays = unix::connect(&home.socket()).await.is_ok() && home.holder().is_some_and(|it| it.lasting);
        if stays || began.elapsed() > TIMEOUT {
            bail!("{}; stop that first, or use another `--home`", home.held());
        }
        tokio::time::sleep(POLL * 5).await;
    }
}

/// A port alone means that port on loopback.
pub fn address(listen: &str) -> String {
    let port = listen.trim_start_matches(':').parse::<u16>();
    port.map_or_else(|_| listen.to_owned(), |port| format!("127.0.0.1:{port}"))
}

pub async fn bind(listen: &str) -> Result<TcpListener> {
    let address = address(listen);
    TcpListener::bind(&address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is already in use; stop what listens there, or choose another port with `--listen`")
        }
        _ => anyhow!("cannot listen on `{address}`: {error}; give `--listen` an address such as 127.0.0.1:7297"),
    })
}
