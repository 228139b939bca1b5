//! Converts safetensors weights to one quantised file, a third of the size and much faster on a CPU.
//!
//! The target appears whole or not at all. The caller holds the lock on its folder.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

use sayso_inference::{Tensor, write_tensor};
use serde::{Deserialize, Serialize};

use super::architecture::Architecture;
use super::safetensors::{Entry, for_each_tensor, read_header};
use super::{discard, files_in, read_json};
use crate::hub::{FolderLock, Hub, Package, PinnedFile, Position, Transfer, checkpoint_path};
use crate::{ModelError, Reporter};

/// Narrower models lose too much at four bits, and are small enough at eight.
const FOUR_BIT_WIDTH: usize = 2048;
/// The matrices that get eight bits in any model: an error in them costs the most, and they are cheap to use.
const PRECISE: [&str; 4] = ["embed_tokens", "lm_head", "k_proj", "v_proj"];

/// An upper estimate of the converted file's size, given 16-bit originals.
pub(super) fn converted_size(original: u64) -> u64 {
    if original > 2_000_000_000 { original / 20 * 7 } else { original / 5 * 4 }
}

/// The converted file, while it grows.
struct Output {
    path: PathBuf,
    file: File,
    is_narrow: bool,
}

impl Output {
    /// Keeps the first `bytes` of what an earlier try wrote.
    fn open(target: &Path, architecture: &Architecture, bytes: u64) -> Result<Self, ModelError> {
        let path = target.with_extension("part");
        let file = File::options().create(true).append(true).open(&path);
        let file = file.and_then(|it| it.set_len(bytes).map(|()| it)).map_err(|it| ModelError::file(&path, it))?;
        Ok(Self { path, file, is_narrow: architecture.hidden_size < FOUR_BIT_WIDTH })
    }

    fn add(&self, tensor: &Tensor) -> io::Result<()> {
        let mut file = BufWriter::with_capacity(1 << 20, &self.file);
        write_tensor(&mut file, tensor, self.is_narrow || PRECISE.iter().any(|part| tensor.name.contains(part)))?;
        file.flush()
    }

    fn finish(self, target: &Path) -> Result<(), ModelError> {
        self.file.sync_all().and_then(|()| fs::rename(&self.path, target)).map_err(|it| ModelError::file(target, it))
    }
}

pub(super) fn convert(sources: &[PathBuf], architecture: &Architecture, target: &Path) -> Result<(), ModelError> {
    let output = Output::open(target, architecture, 0)?;
    for source in sources {
        for_each_tensor(source, |tensor| output.add(&tensor)).map_err(|error| {
            discard(&output.path);
            ModelError::file(source, format!("converting it failed: {error}"))
        })?;
    }
    output.finish(target)
}

/// How far one file has been converted.
#[derive(Default, Serialize, Deserialize)]
struct Checkpoint {
    #[serde(flatten)]
    position: Position,
    /// The length of the output there.
    written: u64,
    left: Vec<Entry>,
}

/// Converts `sources` as they arrive from the hub, and keeps no copy of them. It goes on from any earlier try.
pub(super) fn convert_download(
    (hub, package, sources): (&Hub, &Package, &[PinnedFile]),
    target: &Path,
    lock: &FolderLock,
    reporter: &Reporter,
) -> Result<(), ModelError> {
    let forget = || files_in(&lock.folder, "checkpoint").iter().for_each(|path| discard(path));
    let checkpoint = |file| read_json::<Checkpoint>(&checkpoint_path(file, &lock.folder)).unwrap_or_default();
    let written = || sources.iter().map(|file| checkpoint(file).written).max().unwrap_or(0);
    if fs::metadata(target.with_extension("part")).map_or(0, |it| it.len()) < written() {
        forget();
    }
    let output = Output::open(target, &Architecture::read(&lock.folder)?, written())?;
    let whole = converted_size(sources.iter().map(|file| file.bytes).sum());
    lock.require_space(package.name(), whole.saturating_sub(written()))?;
    for file in sources {
        let (Checkpoint { position, left, .. }, path) = (checkpoint(file), checkpoint_path(file, &lock.folder));
        hub.read(package, file, &position, lock, reporter, |mut transfer| {
            let left = if position.bytes == 0 { read_header(&mut transfer)? } else { left };
            convert_rest(transfer, &left, &output, &path).inspect_err(|error| {
                if error.kind() == io::ErrorKind::InvalidData {
                    forget();
                    discard(&output.path);
                }
            })
        })?;
    }
    output.finish(target).inspect(|()| forget())
}

/// The next tensor arrives while this one is converted.
fn convert_rest(mut transfer: Transfer, entries: &[Entry], output: &Output, checkpoint: &Path) -> io::Result<()> {
    let (sender, arrivals) = sync_channel(1);
    std::thread::scope(|scope| {
        let fetching = scope.spawn(move || {
            for entry in entries {
                let tensor = entry.read(&mut transfer)?;
                sender.send((tensor, transfer.position())).map_err(|_| io::ErrorKind::Interrupted)?;
            }
            transfer.finish()
        });
        for (done, (tensor, position)) in (1..).zip(arrivals) {
            output.add(&tensor).and_then(|()| output.file.sync_data())?;
            let noted = Checkpoint { position, written: output.file.metadata()?.len(), left: entries[done..].into() };
            let (draft, text) = (checkpoint.with_extension("next"), serde_json::to_vec(&noted)?);
            File::create(&draft).and_then(|mut it| it.write_all(&text).and_then(|()| it.sync_data()))?;
            fs::rename(draft, checkpoint)?;
        }
        fetching.join().unwrap_or_else(|_| Err(io::Error::other("the download stopped unexpectedly")))
    })
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    use serde_json::json;

    use super::*;
    use crate::embedded::hash;
    use crate::{Environment, ProgressBoard};

    /// Three matrices of 4,096 bytes.
    fn shard(name: &str) -> Vec<u8> {
        let entry =
            |at: usize| json!({"dtype": "F32", "shape": [16, 64], "data_offsets": [at * 4096, at * 4096 + 4096]});
        let header = json!({format!("{name}z"): entry(0), format!("{name}y"): entry(1), format!("{name}x"): entry(2)});
        let numbers = (0..3072u16).flat_map(|it| f32::from(it).sin().to_le_bytes());
        let header = header.to_string().into_bytes();
        (header.len() as u64).to_le_bytes().into_iter().chain(header).chain(numbers).collect()
    }

    /// Answers each request with the next body, and then refuses. It gives the ranges that it was asked for.
    fn convert_from(folder: &Path, bodies: &[&[u8]]) -> (Result<(), ModelError>, Vec<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let hub = Hub::new(&Environment::new(move |name| (name == "HF_ENDPOINT").then(|| endpoint.clone())));
        let (bodies, (sender, ranges)) = (bodies.iter().map(|it| it.to_vec()).collect::<Vec<_>>(), sync_channel(99));
        std::thread::spawn(move || {
            for (index, mut socket) in listener.incoming().flatten().enumerate() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
                sender.send(lines.filter(|it| it.starts_with("range")).collect()).unwrap();
                let (status, body) = bodies.get(index).map_or((403, &[][..]), |body| (206, body));
                let head = format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n", body.len());
                socket.write_all(&[head.as_bytes(), body].concat()).unwrap();
            }
        });
        let (hashes, bytes) = (["a", "b"].map(|it| hash(shard(it))), shard("a").len() as u64);
        let files = &[0, 1].map(|at| PinnedFile { name: ["a", "b"][at], bytes, sha256: &hashes[at] });
        let config = json!({
            "model_type": "llama", "hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 1,
            "max_position_embeddings": 1, "rms_norm_eps": 1,
        });
        fs::write(folder.join("config.json"), config.to_string()).unwrap();
        let (package, lock) = (Package { repo: "a/b", commit: "c", files }, FolderLock::take(folder, || ()).unwrap());
        let result =
            convert_download((&hub, &package, files), &folder.join("out"), &lock, &ProgressBoard::default().job());
        (result, ranges.try_iter().collect())
    }

    #[test]
    fn a_download_goes_on_from_its_last_whole_tensor_and_keeps_nothing_of_a_wrong_file() {
        let [once, twice] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let (a, b, files) = (shard("a"), shard("b"), || twice.path().read_dir().unwrap().count());
        convert_from(once.path(), &[&a, &b]).0.unwrap();

        let wrong = [&b[..b.len() - 1], &[0]].concat();
        assert!(convert_from(twice.path(), &[&a, &wrong]).0.unwrap_err().to_string().contains("wrong hash"));
        assert_eq!(files(), ["config.json", ".lock"].len());

        let last_tensor = b.len() - 4096;
        assert!(convert_from(twice.path(), &[&a, &b[..last_tensor + 9]]).0.unwrap_err().to_string().contains("403"));
        let resumed = convert_from(twice.path(), &[&b[last_tensor..]]);
        assert_eq!(resumed, (Ok(()), vec![format!("range: bytes={last_tensor}-")]));
        assert_eq!(fs::read(twice.path().join("out")).unwrap(), fs::read(once.path().join("out")).unwrap());
        assert_eq!(files(), ["config.json", ".lock", "out"].len());
    }
}
