//! The home's private socket.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::net::UnixListener;
pub use tokio::net::UnixStream as Stream;

use crate::create_private_folder;

/// A socket's path has to fit in 104 bytes on macOS, and in 108 on Linux.
const LONGEST_SOCKET_PATH: usize = 100;

/// A path to a socket that is short enough to bind or connect to, for as long as this value lives.
struct ShortPath {
    path: PathBuf,
    _link: Option<TempDir>,
}

impl ShortPath {
    fn to(socket: &Path) -> io::Result<Self> {
        match (socket.parent(), socket.file_name()) {
            (Some(folder), Some(name)) if socket.as_os_str().len() > LONGEST_SOCKET_PATH => {
                // `TMPDIR` may be as deep as the home, so it comes second.
                let mut builder = tempfile::Builder::new();
                builder.permissions(Permissions::from_mode(0o700));
                let link = builder.tempdir_in("/tmp").or_else(|_| builder.tempdir())?;
                symlink(folder, link.path().join("to"))?;
                Ok(Self { path: link.path().join("to").join(name), _link: Some(link) })
            }
            _ => Ok(Self { path: socket.to_owned(), _link: None }),
        }
    }
}

pub async fn connect(socket: &Path) -> io::Result<Stream> {
    let short = ShortPath::to(socket)?;
    Stream::connect(&short.path).await
}

/// A socket that only this account can reach.
pub struct Listener {
    listener: UnixListener,
    path: PathBuf,
}

impl Listener {
    /// The caller holds the home's lock, so a socket that is already there was left by a crash.
    pub fn bind(socket: &Path) -> io::Result<Self> {
        if let Some(folder) = socket.parent() {
            // The folder is the guard: the home around it may be open, and not every system honours a socket's mode.
            create_private_folder(folder)?;
            fs::set_permissions(folder, Permissions::from_mode(0o700))?;
        }
        let _ = fs::remove_file(socket);
        let short = ShortPath::to(socket)?;
        Ok(Self { listener: UnixListener::bind(&short.path)?, path: socket.to_owned() })
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        Ok(self.listener.accept().await?.0)
    }

    /// Stops listening, and returns the clients that had already connected.
    pub fn close(self) -> Vec<Stream> {
        let _ = fs::remove_file(&self.path);
        let Ok(listener) = self.listener.into_std() else { return Vec::new() };
        let waiting = listener.incoming().map_while(Result::ok);
        waiting.filter_map(|stream| stream.set_nonblocking(true).and_then(|()| Stream::from_std(stream)).ok()).collect()
    }
}
