//! Downloads one file, going on from wherever an earlier try stopped, and checks its hash.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Client, Response, StatusCode, Url, header, redirect};
use sayso_core::loopback::is_loopback;
use sayso_core::show::root_cause;
use sha2::{Digest, Sha256};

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

/// The error is the reason, in the user's words.
pub(super) fn download(url: &str, file: &PinnedFile, folder: &Path, report: &dyn Fn()) -> Result<(), String> {
    let path = partial_path(file, folder);
    let unwritable = |error: io::Error| format!("cannot write `{}`: {error}", path.display());
    report();
    let mut partial = Partial::open(&path).map_err(unwritable)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|e| e.to_string())?;
    runtime.block_on(complete(url, file.bytes, &mut partial, report)).map_err(|stop| match stop {
        Stop::Disk(error) => unwritable(error),
        Stop::Network(reason) | Stop::Refused(reason) => {
            format!("{reason}; check the connection, or `HF_ENDPOINT`, and ask again to go on from where it stopped")
        }
    })?;
    let Partial { file: written, hasher, .. } = partial;
    written.sync_all().map_err(unwritable)?;
    drop(written);
    if hex::encode(hasher.finalize()) != file.sha256 {
        fs::remove_file(&path).map_err(unwritable)?;
        return Err(format!(
            "`{}` arrived with the wrong hash and was discarded; ask again to fetch it anew",
            file.name
        ));
    }
    fs::rename(&path, folder.join(file.name)).map_err(unwritable)
}

enum Stop {
    /// Worth another try.
    Network(String),
    Refused(String),
    Disk(io::Error),
}

impl From<reqwest::Error> for Stop {
    fn from(error: reqwest::Error) -> Self {
        Self::Network(root_cause(&error.without_url()))
    }
}

/// Retries only once bytes have flowed, so that having no network is reported at once.
async fn complete(url: &str, bytes: u64, partial: &mut Partial, report: &dyn Fn()) -> Result<(), Stop> {
    let mut furthest = partial.length;
    let mut fruitless = FRUITLESS_TRIES;
    while partial.length < bytes {
        let reason = match receive(url, bytes, partial, report).await {
            Ok(()) => break,
            Err(Stop::Network(reason)) => reason,
            Err(stop) => return Err(stop),
        };
        fruitless = if partial.length > furthest { 0 } else { fruitless + 1 };
        furthest = furthest.max(partial.length);
        if fruitless >= FRUITLESS_TRIES {
            return Err(Stop::Network(reason));
        }
        tokio::time::sleep(RETRY_DELAY * 2u32.pow(fruitless)).await;
    }
    Ok(())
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

async fn receive(url: &str, bytes: u64, partial: &mut Partial, report: &dyn Fn()) -> Result<(), Stop> {
    let mut response = request(url, partial.length).await?;
    match response.status() {
        StatusCode::PARTIAL_CONTENT => {}
        // A sign-in page from a captive network must not cost the gigabytes already fetched.
        StatusCode::OK if response.content_length().is_some_and(|length| length != bytes) => {
            return Err(Stop::Refused("the hub sent a file of the wrong size".into()));
        }
        StatusCode::OK => partial.clear().map_err(Stop::Disk)?,
        status => {
            let passing = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            let stop = if passing { Stop::Network } else { Stop::Refused };
            return Err(stop(format!("the hub answered {status}")));
        }
    }
    while partial.length < bytes {
        let chunk = response.chunk().await?.ok_or_else(|| Stop::Network("the hub stopped sending".into()))?;
        let reported = partial.length / REPORT_EVERY;
        partial.append(&chunk).map_err(Stop::Disk)?;
        if partial.length / REPORT_EVERY > reported {
            report();
        }
    }
    Ok(())
}

/// The bytes so far, with their running hash.
struct Partial {
    file: File,
    hasher: Sha256,
    length: u64,
}

impl Partial {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).truncate(false).read(true).write(true).open(path)?;
        let mut partial = Self { file, hasher: Sha256::new(), length: 0 };
        let mut buffer = vec![0; 1 << 20];
        loop {
            let read = partial.file.read(&mut buffer)?;
            if read == 0 {
                return Ok(partial);
            }
            partial.count(&buffer[..read]);
        }
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.count(bytes);
        Ok(())
    }

    fn count(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.length += bytes.len() as u64;
    }

    fn clear(&mut self) -> io::Result<()> {
        (self.hasher, self.length) = (Sha256::new(), 0);
        self.file.set_len(0)?;
        self.file.rewind()
    }
}
