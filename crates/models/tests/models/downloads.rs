//! Fetching pinned files from a local hub.

use std::fs;
use std::path::PathBuf;

use axum::response::Response;
use sayso_models::hub::{Hub, Package, PinnedFile};
use sayso_models::{ModelError, Progress, ProgressBoard};
use tempfile::TempDir;
use tokio::task::JoinHandle;

use crate::harness::environment;
use crate::server::{Server, open_body, respond};

const BYTES: &str = "application/octet-stream";
const FILE: PinnedFile = PinnedFile {
    name: "weights",
    bytes: 11,
    sha256: "b94d27b9934d3e08a52e52d7da7dabfac484efe37a5380ee9088f7ace2efcde9",
};
const PACKAGE: Package = Package { repo: "maker/tiny", commit: "0123456789", files: &[FILE] };

struct Fixture {
    server: Server,
    hub: Hub,
    board: ProgressBoard,
    _cache: TempDir,
}

impl Fixture {
    async fn new(script: impl IntoIterator<Item = Response>, variables: &[(&str, &str)]) -> Self {
        let (server, cache) = (Server::start(script).await, TempDir::new().unwrap());
        let endpoint = format!("{}/", server.url);
        let places = [("SAYSO_CACHE", cache.path().to_str().unwrap()), ("HF_ENDPOINT", &endpoint)];
        let hub = Hub::new(&environment(&[&places, variables].concat()));
        fs::create_dir_all(hub.folder(&PACKAGE)).unwrap();
        Self { server, hub, board: ProgressBoard::default(), _cache: cache }
    }

    fn start(&self, package: Package<'static>) -> JoinHandle<Result<PathBuf, ModelError>> {
        let (hub, board) = (self.hub.clone(), self.board.clone());
        tokio::task::spawn_blocking(move || hub.fetch_all(&package, &board.job()))
    }

    async fn fetch(&self) -> Result<String, ModelError> {
        self.start(PACKAGE).await.unwrap().map(|folder| fs::read_to_string(folder.join(FILE.name)).unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.hub.folder(&PACKAGE).join(name)
    }

    fn ranges(&self) -> Vec<String> {
        self.server.seen().iter().map(|seen| seen.header("range").unwrap_or("all").to_owned()).collect()
    }
}

#[tokio::test]
async fn a_file_is_fetched_once_from_its_commit() {
    let fixture = Fixture::new([respond(200, BYTES, "hello world")], &[("SAYSO_OFFLINE", "0")]).await;
    assert_eq!(fixture.fetch().await.unwrap(), "hello world");
    assert_eq!(fixture.fetch().await.unwrap(), "hello world");
    let uris: Vec<_> = fixture.server.seen().into_iter().map(|seen| seen.uri).collect();
    assert_eq!(uris, ["/maker/tiny/resolve/0123456789/weights"]);
    assert_eq!(*fixture.board.subscribe().borrow(), Progress::Idle);
}

#[tokio::test]
async fn a_download_follows_a_redirect_and_keeps_its_range() {
    let mut redirect = respond(302, BYTES, "");
    redirect.headers_mut().insert("location", "/store".parse().unwrap());
    let fixture = Fixture::new([redirect, respond(206, BYTES, " world")], &[]).await;
    fs::write(fixture.path("weights.part"), "hello").unwrap();
    assert_eq!(fixture.fetch().await.unwrap(), "hello world");
    assert_eq!(fixture.ranges(), ["bytes=5-"; 2]);
    assert_eq!(fixture.server.seen()[1].uri, "/store");
}

#[tokio::test]
async fn an_interrupted_download_goes_on_by_itself() {
    let (_, half) = open_body("hello");
    let script = [respond(200, BYTES, half), respond(503, BYTES, ""), respond(206, BYTES, " world")];
    let fixture = Fixture::new(script, &[]).await;
    assert_eq!(fixture.fetch().await.unwrap(), "hello world");
    assert_eq!(fixture.ranges(), ["all", "bytes=5-", "bytes=5-"]);
}

#[tokio::test]
async fn what_an_earlier_process_left_is_resumed_whether_or_not_the_hub_takes_ranges() {
    for response in [respond(206, BYTES, " world"), respond(200, BYTES, "hello world")] {
        let fixture = Fixture::new([response], &[]).await;
        fs::write(fixture.path("weights.part"), "hello").unwrap();
        assert_eq!(fixture.fetch().await.unwrap(), "hello world");
        assert_eq!(fixture.ranges(), ["bytes=5-"]);
    }
}

#[tokio::test]
async fn a_refusal_or_a_sign_in_page_keeps_what_was_fetched() {
    for (response, reason) in [(respond(403, BYTES, ""), "403"), (respond(200, "text/html", "Sign in"), "wrong size")] {
        let fixture = Fixture::new([response], &[]).await;
        fs::write(fixture.path("weights.part"), "hello").unwrap();
        let error = fixture.fetch().await.unwrap_err().to_string();
        assert!(error.starts_with("could not download tiny") && error.contains(reason), "{error}");
        assert_eq!(fs::read_to_string(fixture.path("weights.part")).unwrap(), "hello");
    }
}

#[tokio::test]
async fn a_wrong_hash_is_discarded_and_the_next_try_starts_afresh() {
    let fixture = Fixture::new([respond(200, BYTES, "hello w0rld"), respond(200, BYTES, "hello world")], &[]).await;
    assert!(fixture.fetch().await.unwrap_err().to_string().contains("wrong hash"));
    assert!(!fixture.path("weights").exists() && !fixture.path("weights.part").exists());
    assert_eq!(fixture.fetch().await.unwrap(), "hello world");
    assert_eq!(fixture.ranges(), ["all", "all"]);
}

#[tokio::test]
async fn whoever_waits_for_the_lock_sees_the_holders_progress_and_fetches_nothing() {
    let fixture = Fixture::new([], &[]).await;
    let lock = fixture.hub.lock(&PACKAGE, &fixture.board.job()).unwrap();
    fs::write(fixture.path("weights.part"), "hello").unwrap();
    let waiter = fixture.start(PACKAGE);
    let halfway = Progress::Downloading { what: "tiny".into(), done: 5, total: 11 };
    fixture.board.subscribe().wait_for(|progress| *progress == halfway).await.unwrap();
    fs::write(fixture.path("weights"), "hello world").unwrap();
    drop(lock);
    waiter.await.unwrap().unwrap();
    assert!(fixture.server.seen().is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn a_download_that_cannot_fit_never_starts() {
    const HUGE: Package = Package { files: &[PinnedFile { bytes: 1 << 62, ..FILE }], ..PACKAGE };
    let fixture = Fixture::new([], &[]).await;
    assert!(matches!(fixture.start(HUGE).await.unwrap(), Err(ModelError::DiskSpace { .. })));
    assert!(fixture.server.seen().is_empty());
}

#[tokio::test]
async fn offline_forbids_downloads_but_not_the_cache() {
    for variable in ["SAYSO_OFFLINE", "HF_HUB_OFFLINE"] {
        let fixture = Fixture::new([], &[(variable, "1")]).await;
        assert!(fixture.fetch().await.unwrap_err().to_string().contains(variable));
        fs::write(fixture.path("weights"), "hello world").unwrap();
        assert_eq!(fixture.fetch().await.unwrap(), "hello world");
        assert!(fixture.server.seen().is_empty());
    }
}
