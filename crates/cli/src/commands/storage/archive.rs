//! A backup's file: a tar archive whose first entry lists the others, each with its SHA-256.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tar::{Archive, Builder, Entries, Header};

use crate::unix;

const MANIFEST: &str = "sayso-backup.json";
const FORMAT: u32 = 1;
const LARGEST_MANIFEST: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    taken_at: Timestamp,
    files: BTreeMap<PathBuf, String>,
}

/// Whether `file` begins as a backup does. A tar archive begins with the name of its first entry.
pub fn is_backup(file: &Path) -> bool {
    let mut start = [0; MANIFEST.len()];
    File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok() && start == MANIFEST.as_bytes()
}

/// Writes the files of `folder` that are called `names`. They must not change meanwhile.
pub fn pack(folder: &Path, names: &[PathBuf], taken_at: Timestamp, to: &File) -> Result<()> {
    let hashed = |name: &PathBuf| Ok((name.clone(), pour(File::open(folder.join(name))?, io::sink())?));
    let files = names.iter().map(hashed).collect::<Result<_>>()?;
    let manifest = serde_json::to_vec_pretty(&Manifest { format: FORMAT, taken_at, files })?;
    let mut archive = Builder::new(BufWriter::new(to));
    let mut append = |name: &Path, size, mode, content: &mut dyn Read| {
        let mut header = Header::new_gnu();
        header.set_size(size);
        header.set_mode(mode);
        header.set_mtime(taken_at.as_second().unsigned_abs());
        archive.append_data(&mut header, name, content)
    };
    append(MANIFEST.as_ref(), manifest.len() as u64, 0o600, &mut manifest.as_slice())?;
    for name in names {
        let mut file = File::open(folder.join(name))?;
        let found = file.metadata()?;
        append(name, found.len(), if unix::is_executable(&found) { 0o700 } else { 0o600 }, &mut file)?;
    }
    archive.into_inner()?.flush()?;
    Ok(to.sync_all()?)
}

/// Puts the files of the backup in `folder`, each checked, and says when it was taken.
pub fn unpack(file: &Path, folder: &Path) -> Result<Timestamp> {
    let name = file.display();
    let mut archive = Archive::new(File::open(file).with_context(|| format!("cannot read `{name}`"))?);
    ensure!(is_backup(file), "`{name}` is not a Sayso backup; give a file that `sayso backup` wrote");
    let damaged = |error: anyhow::Error| match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::StorageFull) => anyhow!("the disk of the home is too full to unpack `{name}`"),
        _ => anyhow!("the backup `{name}` is damaged, so nothing was restored: {error:#}"),
    };
    let mut entries = archive.entries()?;
    let manifest = first_entry(&mut entries).map_err(damaged)?;
    let format = manifest["format"].as_u64().unwrap_or_default();
    ensure!(
        format <= FORMAT.into(),
        "the backup `{name}` has format {format}, but this version of Sayso reads only up to {FORMAT}; use a newer Sayso"
    );
    let Manifest { taken_at, files, .. } = serde_json::from_value(manifest).map_err(|error| damaged(error.into()))?;
    extract(entries, files, folder).map_err(damaged)?;
    Ok(taken_at)
}

fn first_entry(entries: &mut Entries<File>) -> Result<serde_json::Value> {
    let mut text = Vec::new();
    entries.next().context("it is empty")??.take(LARGEST_MANIFEST).read_to_end(&mut text)?;
    serde_json::from_slice(&text).context("its list of files cannot be read")
}

fn extract(entries: Entries<File>, mut expected: BTreeMap<PathBuf, String>, folder: &Path) -> Result<()> {
    ensure!(expected.contains_key(Path::new(sayso_store::FILE_NAME)), "it lists no store");
    for entry in entries {
        let entry = entry?;
        let (name, mode) = (entry.path()?.into_owned(), entry.header().mode()?);
        let stays_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
        let hash = expected.remove(&name).filter(|_| stays_inside);
        let hash = hash.with_context(|| format!("`{}` does not belong in it", name.display()))?;
        let file = create(&folder.join(&name), mode & 0o100 != 0)?;
        ensure!(pour(entry, &file)? == hash, "`{}` does not match its checksum", name.display());
        file.sync_all()?;
    }
    expected.keys().next().map_or(Ok(()), |name| Err(anyhow!("`{}` is missing from it", name.display())))
}

/// A new private file, with the folders that lead to it.
pub fn create(path: &Path, executable: bool) -> io::Result<File> {
    path.parent().map_or(Ok(()), unix::create_private_folder)?;
    let file = unix::private_file().write(true).create_new(true).open(path)?;
    if executable {
        fs::set_permissions(path, unix::private_program())?;
    }
    Ok(file)
}

/// Copies everything, and gives its hash.
fn pour(mut from: impl Read, mut to: impl Write) -> io::Result<String> {
    let (mut hasher, mut chunk) = (Sha256::new(), Vec::new());
    while from.by_ref().take(1 << 20).read_to_end(&mut chunk)? > 0 {
        hasher.update(&chunk);
        to.write_all(&chunk)?;
        chunk.clear();
    }
    Ok(hex::encode(hasher.finalize()))
}
