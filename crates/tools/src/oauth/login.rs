//! A server's tokens, in `logins/NAME.json` in the home. The file is read for each request, so that every process
//! sees a sign-in or a renewal at once.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use oauth2::TokenResponse;
use rmcp::transport::auth::{
    AuthError, CredentialStore, InMemoryCredentialStore, OAuthClientConfig, StoredCredentials,
};
use sayso_config::Transport;
use sayso_policy::secrets;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Wire, discover, explain};

const WATCH_PAUSE: Duration = Duration::from_millis(200);
/// A token is renewed this many seconds before it lapses, or at half its life if that is later.
const MARGIN: u64 = 60;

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
    client_secret: Option<String>,
    credentials: StoredCredentials,
}

impl Kept {
    fn access(&self) -> Option<String> {
        Some(self.credentials.token_response.as_ref()?.access_token().secret().clone())
    }

    fn refresh(&self) -> Option<String> {
        Some(self.credentials.token_response.as_ref()?.refresh_token()?.secret().clone())
    }

    fn is_due(&self) -> bool {
        let life = self.credentials.token_response.as_ref().and_then(|it| it.expires_in()).map(|it| it.as_secs());
        let due = life
            .zip(self.credentials.token_received_at)
            .map(|(life, at)| at.saturating_add(life - MARGIN.min(life / 2)));
        due.is_some_and(|at| at <= jiff::Timestamp::now().as_second().unsigned_abs())
    }
}

async fn issued(store: &InMemoryCredentialStore) -> Result<StoredCredentials, String> {
    store.load().await.map_err(explain)?.ok_or_else(|| "no tokens were issued".into())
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
        matches!(Wire { server }.challenge().await, Ok(Some(_)))
    }

    pub(super) fn server(&self) -> Result<Url, String> {
        Url::parse(&self.url).map_err(|error| format!("its `url` is not a web address: {error}"))
    }

    /// The access token, renewed if it is about to lapse. If that fails, the server decides about the old one.
    pub(crate) async fn token(&self) -> Option<String> {
        let kept = self.read()?;
        let access = kept.access()?;
        let renewed = if kept.is_due() { self.renew(&access).await } else { None };
        renewed.or(Some(access))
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
        if kept.access().as_deref() != Some(stale) {
            return Ok(kept.access());
        }
        if kept.refresh().is_none() {
            return Ok(None);
        }
        // rmcp sends the refresh token only if discovery still leads to the issuer that gave it.
        let store = InMemoryCredentialStore::new();
        let (mut manager, _) = discover(&self.server()?, &store).await?;
        let mut client = OAuthClientConfig::new(&kept.credentials.client_id, &self.url);
        client.client_secret.clone_from(&kept.client_secret);
        manager.configure_client(client).map_err(explain)?;
        store.save(kept.credentials.clone()).await.map_err(explain)?;
        match manager.refresh_token().await {
            Ok(_) => {
                kept.credentials = issued(&store).await?;
                self.write(&kept).map(|()| kept.access())
            }
            // Only this error says that the refresh token will never work again.
            Err(error @ AuthError::TokenRefreshRejected(_)) => {
                kept.credentials.token_response.iter_mut().for_each(|tokens| tokens.set_refresh_token(None));
                self.write(&kept).and(Err(explain(error)))
            }
            Err(error) => Err(explain(error)),
        }
    }

    pub(super) async fn keep(
        &self,
        client_secret: Option<String>,
        store: &InMemoryCredentialStore,
    ) -> Result<(), String> {
        let _alone = self.lock().await?;
        self.write(&Kept { url: self.url.clone(), client_secret, credentials: issued(store).await? })
    }

    /// Waits until someone has signed in anew.
    pub(crate) async fn changed(&self) {
        let access = || self.read().and_then(|kept| kept.access());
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
        [kept.access(), kept.refresh(), kept.client_secret.clone()]
            .iter()
            .flatten()
            .for_each(|it| secrets::register(it));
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
