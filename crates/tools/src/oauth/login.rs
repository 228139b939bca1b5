//! A server's tokens, in `logins/NAME.json` in the home. The file is read for each request, so that every process
//! sees a sign-in or a renewal at once.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sayso_core::config::Transport;
use sayso_core::secrets;
use serde::{Deserialize, Serialize};
use url::Url;

use super::tokens::{Client, Tokens};
use super::{Fault, discovery};

const WATCH_PAUSE: Duration = Duration::from_millis(200);

/// Where one server's sign-in is kept, whether or not there is one yet.
#[derive(Clone)]
pub struct Login {
    folder: PathBuf,
    name: String,
    url: String,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    /// The only address that the tokens are sent to.
    url: String,
    client: Client,
    tokens: Tokens,
}

impl Login {
    /// `None` for a server that Sayso starts, or one whose `headers` already authorize it.
    pub fn of(home: &Path, name: &str, transport: &Transport) -> Option<Self> {
        let Transport::Http { url, headers } = transport else { return None };
        let has_key = headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        (!has_key).then(|| Self { folder: home.join("logins"), name: name.into(), url: url.clone() })
    }

    /// Deletes the tokens of the server `name`, whatever its settings are now.
    pub fn forget(home: &Path, name: &str) -> io::Result<()> {
        let login = Self { folder: home.join("logins"), name: name.into(), url: String::new() };
        fs::remove_file(login.file())
            .or_else(|error| (error.kind() == io::ErrorKind::NotFound).then_some(()).ok_or(error))
    }

    pub fn exists(&self) -> bool {
        self.read().is_some()
    }

    /// Whether the server turns away those who have not signed in.
    pub async fn is_needed(&self) -> bool {
        let Ok(server) = self.server() else { return false };
        matches!(discovery::challenge(&server).await, Ok(Some(_)))
    }

    pub(super) fn server(&self) -> Result<Url, String> {
        Url::parse(&self.url).map_err(|error| format!("its `url` is no web address: {error}"))
    }

    /// The access token, renewed if it is about to lapse. If that fails, the server decides about the old one.
    pub(crate) async fn token(&self) -> Option<String> {
        let tokens = self.read()?.tokens;
        let renewed = if tokens.are_due() { self.renew(&tokens.access).await } else { None };
        renewed.or(Some(tokens.access))
    }

    /// A token other than `stale`, if one can be had.
    pub(crate) async fn renew(&self, stale: &str) -> Option<String> {
        let (login, stale) = (self.clone(), stale.to_owned());
        // In a task of its own: a refresh token may work only once, so its successor must be kept even if the caller
        // has gone.
        let renewed = tokio::spawn(async move { login.refresh(&stale).await }).await.ok()?;
        renewed.inspect_err(|why| tracing::warn!("the sign-in to `{}` was not renewed: {why}", self.name)).ok()?
    }

    async fn refresh(&self, stale: &str) -> Result<Option<String>, String> {
        let _alone = self.lock().await?;
        let Some(mut kept) = self.read() else { return Ok(None) };
        if kept.tokens.access != stale {
            return Ok(Some(kept.tokens.access));
        }
        let Some(refresh) = kept.tokens.refresh.take() else { return Ok(None) };
        match kept.client.redeem(&[("grant_type", "refresh_token"), ("refresh_token", &refresh)]).await {
            Ok(mut tokens) => {
                tokens.refresh.get_or_insert(refresh);
                kept.tokens = tokens;
                self.write(&kept).map(|()| Some(kept.tokens.access))
            }
            // Only this error says that the refresh token will never work again.
            Err(Fault::Refused(why)) if why.contains("`invalid_grant`") => self.write(&kept).and(Err(why)),
            Err(fault) => Err(fault.into()),
        }
    }

    pub(super) async fn keep(&self, client: Client, tokens: Tokens) -> Result<(), String> {
        let _alone = self.lock().await?;
        self.write(&Kept { url: self.url.clone(), client, tokens })
    }

    /// Waits until someone has signed in anew.
    pub(crate) async fn changed(&self) {
        let access = || self.read().map(|kept| kept.tokens.access);
        let before = access();
        while access() == before {
            tokio::time::sleep(WATCH_PAUSE).await;
        }
    }

    fn file(&self) -> PathBuf {
        self.folder.join(format!("{}.json", self.name))
    }

    fn read(&self) -> Option<Kept> {
        let kept: Kept = serde_json::from_slice(&fs::read(self.file()).ok()?).ok()?;
        let held = [&kept.tokens.refresh, &kept.client.secret].into_iter().flatten().chain([&kept.tokens.access]);
        held.for_each(|secret| secrets::register(secret));
        (kept.url == self.url).then_some(kept)
    }

    fn write(&self, kept: &Kept) -> Result<(), String> {
        let write = || {
            // A temporary file is for its owner alone, and stays so under its new name.
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec(kept)?)?;
            file.as_file().sync_all()?;
            file.persist(self.file()).map(drop).map_err(|failed| failed.error)
        };
        write().map_err(|error| self.unwritable(&error))
    }

    /// Keeps other requests and processes from spending the same refresh token.
    async fn lock(&self) -> Result<File, String> {
        let (folder, path) = (self.folder.clone(), self.file().with_extension("lock"));
        let locking = tokio::task::spawn_blocking(move || {
            sayso_unix::create_private_folder(&folder)?;
            File::create(path).and_then(|file| file.lock().map(|()| file))
        });
        locking.await.unwrap_or_else(|error| Err(error.into())).map_err(|error| self.unwritable(&error))
    }

    fn unwritable(&self, error: &io::Error) -> String {
        format!("`{}` cannot be written: {error}", self.file().display())
    }
}
