//! Reads one file from the hub, going on from wherever an earlier try stopped, and checks its hash.

use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Client, Response, StatusCode, Url, header, redirect};
use sayso_text::loopback::is_loopback;
use sayso_text::show::root_cause;
use serde::{Deserialize, Serialize};
use sha2::digest::common::hazmat::SerializableState;
use sha2::{Digest, Sha256};
use tokio::runtime::Runtime;

use super::PinnedFile;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);
const RETRY_DELAY: Duration = Duration::from_millis(250);
/// How many tries in a row may add nothing before a download that had begun is given up.
const FRUITLESS_TRIES: u32 = 5;
const MOST_REDIRECTS: usize = 10;
const REPORT_EVERY: u64 = 1 << 20;

pub(super) fn partial_path(file: &PinnedFile, folder: &Path) -> PathBuf {
    folder.join(format!("{}.part", file.name))
}

/// Where a download that keeps no copy of its bytes notes its [`Position`].
pub fn checkpoint_path(file: &PinnedFile, folder: &Path) -> PathBuf {
    folder.join(format!("{}.checkpoint", file.name))
}

/// How much of a file has been read, and the state of its hash there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    pub bytes: u64,
    hash: String,
}

/// Its errors are in the user's words. It retries only once bytes have flowed, so that having no network shows at once.
pub struct Transfer<'a> {
    url: String,
    file: PinnedFile<'a>,
    report: &'a (dyn Fn(u64) + Sync),
    read: u64,
    hasher: Sha256,
    /// What has arrived, and has not been read.
    chunk: Cursor<Vec<u8>>,
    /// With how many of its bytes are still to be skipped, where the hub takes no ranges.
    response: Option<(Response, u64)>,
    fruitless: u32,
    runtime: Runtime,
}

enum Stop {
    /// Worth another try.
    Network(String),
    Refused(String),
}

impl From<reqwest::Error> for Stop {
    fn from(error: reqwest::Error) -> Self {
        Self::Network(root_cause(&error.without_url()))
    }
}

impl From<Stop> for io::Error {
    fn from((Stop::Network(reason) | Stop::Refused(reason)): Stop) -> Self {
        Self::other(format!(
            "{reason}; check the connection, or `HF_ENDPOINT`, and ask again to go on from where it stopped"
        ))
    }
}

impl<'a> Transfer<'a> {
    /// `report` hears how many bytes have been read.
    pub(super) fn new(
        url: String,
        file: PinnedFile<'a>,
        from: &Position,
        report: &'a (dyn Fn(u64) + Sync),
    ) -> io::Result<Self> {
        let state = hex::decode(&from.hash).unwrap_or_default();
        // With a damaged state the hash comes out wrong, and the file is fetched anew.
        let hasher = state[..].try_into().ok().and_then(|state| Sha256::deserialize(state).ok()).unwrap_or_default();
        let (read, chunk, fruitless) = (from.bytes, Cursor::default(), FRUITLESS_TRIES);
        report(read);
        Ok(Self { url, file, report, read, hasher, chunk, response: None, fruitless, runtime: runtime()? })
    }

    pub fn position(&self) -> Position {
        Position { bytes: self.read, hash: hex::encode(self.hasher.serialize()) }
    }

    /// Reads the rest. The error is of the kind `InvalidData` if the hash is wrong.
    pub fn finish(mut self) -> io::Result<()> {
        io::copy(&mut self, &mut io::sink())?;
        if hex::encode(self.hasher.finalize()) == self.file.sha256 {
            return Ok(());
        }
        let name = self.file.name;
        let reason = format!("`{name}` arrived with the wrong hash and was discarded; ask again to fetch it anew");
        Err(io::Error::new(io::ErrorKind::InvalidData, reason))
    }

    /// Keeps the whole file in `folder`.
    pub(super) fn save(mut self, folder: &Path) -> io::Result<()> {
        let (path, target) = (partial_path(&self.file, folder), folder.join(self.file.name));
        let unwritable = |error| io::Error::other(format!("cannot write `{}`: {error}", path.display()));
        let mut partial = File::options().create(true).read(true).append(true).open(&path).map_err(unwritable)?;
        let mut buffer = vec![0; 1 << 20];
        while let count @ 1.. = partial.read(&mut buffer)? {
            self.count(&buffer[..count]);
        }
        io::copy(&mut BufReader::with_capacity(buffer.len(), &mut self), &mut partial)?;
        partial.sync_all().map_err(unwritable)?;
        match self.finish() {
            Ok(()) => fs::rename(&path, target).map_err(unwritable),
            wrong => fs::remove_file(&path).map_err(unwritable).and(wrong),
        }
    }

    fn count(&mut self, bytes: &[u8]) {
        let reported = self.read / REPORT_EVERY;
        self.hasher.update(bytes);
        self.read += bytes.len() as u64;
        if self.read / REPORT_EVERY > reported {
            (self.report)(self.read);
        }
    }

    fn receive(&mut self) -> Result<Vec<u8>, Stop> {
        self.runtime.block_on(async {
            let (mut response, skip) = match self.response.take() {
                Some(open) => open,
                None => open(&self.url, self.read, self.file.bytes).await?,
            };
            let chunk = response.chunk().await?.ok_or_else(|| Stop::Network("the hub stopped sending".into()))?;
            let skipped = skip.min(chunk.len() as u64);
            self.response = Some((response, skip - skipped));
            Ok(chunk[skipped as usize..].to_vec())
        })
    }
}

impl Read for Transfer<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.read < self.file.bytes && !buffer.is_empty() {
            if let count @ 1.. = self.chunk.read(buffer)? {
                self.count(&buffer[..count]);
                self.fruitless = 0;
                return Ok(count);
            }
            match self.receive() {
                Ok(chunk) => self.chunk = Cursor::new(chunk),
                Err(Stop::Network(_)) if self.fruitless < FRUITLESS_TRIES => {
                    std::thread::sleep(RETRY_DELAY * 2u32.pow(self.fruitless));
                    self.fruitless += 1;
                }
                Err(stop) => return Err(stop.into()),
            }
        }
        Ok(0)
    }
}

fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// One of the hub's own small replies, or `None` if it has no such thing, or keeps it from strangers.
pub(super) fn json(url: &str) -> io::Result<Option<serde_json::Value>> {
    Ok(runtime()?.block_on(async {
        let response = request(url, 0).await?;
        match response.status() {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => Ok(None),
            StatusCode::OK => Ok(Some(response.json().await?)),
            status => Err(Stop::Refused(format!("the hub answered {status}"))),
        }
    })?)
}

/// A response that holds the file from byte `start` on, once so many of its bytes are skipped.
async fn open(url: &str, start: u64, bytes: u64) -> Result<(Response, u64), Stop> {
    let response = request(url, start).await?;
    match response.status() {
        StatusCode::PARTIAL_CONTENT => Ok((response, 0)),
        // Such as the sign-in page of a captive network.
        StatusCode::OK if response.content_length().is_some_and(|length| length != bytes) => {
            Err(Stop::Refused("the hub sent a file of the wrong size".into()))
        }
        StatusCode::OK => Ok((response, start)),
        status => {
            let passing = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            let stop = if passing { Stop::Network } else { Stop::Refused };
            Err(stop(format!("the hub answered {status}")))
        }
    }
}

/// Asks for the file from byte `start` on. Each hop has its own client, since only some hops may go through a proxy.
async fn request(url: &str, start: u64) -> Result<Response, Stop> {
    let mut url = Url::parse(url).map_err(|error| Stop::Refused(format!("the hub's address is wrong: {error}")))?;
    for _ in 0..=MOST_REDIRECTS {
        let client = Client::builder()
            .user_agent(concat!("sayso/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT);
        let mut request = if is_loopback(&url) { client.no_proxy() } else { client }.build()?.get(url.clone());
        if start > 0 {
            request = request.header(header::RANGE, format!("bytes={start}-"));
        }
        let response = request.send().await?;
        let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection());
        match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
            Some(next) => url = next,
            None => return Ok(response),
        }
    }
    Err(Stop::Refused(format!("the hub redirects more than {MOST_REDIRECTS} times")))
}
