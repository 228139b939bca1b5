//! Signing in to a remote MCP server from the console.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sayso_policy::secrets;
use serde_json::json;

use super::draft::no_server;
use crate::{Attempt, Error, Login, LoginOptions, SettingsEditor, SignedIn};

const TIMEOUT: Duration = Duration::from_secs(600);

/// By session, so that only the browser that began a sign-in can finish it.
#[derive(Default)]
pub(crate) struct SignIns(Mutex<BTreeMap<String, Pending>>);

struct Pending {
    server: String,
    attempt: Attempt,
    began: Instant,
}

impl SignIns {
    fn put(&self, session: &str, pending: Pending) {
        let mut all = self.0.lock();
        all.retain(|_, it| it.began.elapsed() < TIMEOUT);
        all.insert(session.into(), pending);
    }

    /// A query that belongs to another sign-in leaves this one waiting.
    fn take(&self, session: &str, query: &str) -> Option<Pending> {
        let mut all = self.0.lock();
        all.get(session).filter(|it| it.began.elapsed() < TIMEOUT && it.attempt.is_answered_by(query))?;
        all.remove(session)
    }
}

impl SettingsEditor {
    /// Gives the address at which the person agrees. The browser comes back from there to `redirect`.
    pub async fn begin_sign_in(
        &self,
        who: &SignedIn,
        name: &str,
        redirect: &str,
        options: LoginOptions,
    ) -> Result<String, Error> {
        self.check_fresh(who, "sign in to a server")?;
        options.client_secret.iter().for_each(|secret| secrets::register(secret));
        let login = self.login(name).await?;
        let attempt = Attempt::begin(login, redirect, options).await.map_err(|why| failed(name, &why))?;
        let address = attempt.address.clone();
        // The server chose this address, and the console will open it.
        if !["https://", "http://"].iter().any(|scheme| address.starts_with(scheme)) {
            return Err(failed(name, "its sign-in page has no web address"));
        }
        self.sign_ins.put(&who.session, Pending { server: name.into(), attempt, began: Instant::now() });
        Ok(address)
    }

    /// `query` is that of the address which the browser came back to. Gives the server's name.
    pub async fn finish_sign_in(&self, who: &SignedIn, query: &str) -> Result<String, Error> {
        Error::unless_owner(&who.principal, "sign in to a server")?;
        let unknown = || Error::Invalid("this browser is not waiting for that sign-in; start it again".into());
        let Pending { server, attempt, .. } = self.sign_ins.take(&who.session, query).ok_or_else(unknown)?;
        // A server that was removed meanwhile must leave no tokens behind.
        self.login(&server).await?;
        attempt.finish(query).await.map_err(|why| failed(&server, &why))?;
        self.record(who, json!({ "signed_in_to": server })).await?;
        Ok(server)
    }

    async fn login(&self, name: &str) -> Result<Login, Error> {
        self.settings.reload().await;
        let config = self.settings.config();
        let server = config.servers.get(name).ok_or_else(|| no_server(name))?;
        Login::of(self.storage.home(), name, &server.transport)
            .ok_or_else(|| failed(name, "a sign-in is for a server with an address and no `Authorization` header"))
    }
}

fn failed(name: &str, why: &str) -> Error {
    Error::Invalid(format!("cannot sign in to `{name}`: {}", secrets::mask(why)))
}
