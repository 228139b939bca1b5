//! Makes the archive that is handed to people: the binary, and what goes with it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::e2e::{cargo, succeed};

/// Copied from the checkout, as far as Git knows them.
const SHIPPED: [&str; 7] =
    ["README.md", "ARCHITECTURE.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "examples", "deploy"];
/// The files that the binary prints.
const PRINTED: [(&str, &[&str]); 4] = [
    ("completions/sayso.bash", &["completions", "bash"]),
    ("completions/_sayso", &["completions", "zsh"]),
    ("completions/sayso.fish", &["completions", "fish"]),
    ("man/sayso.1", &["man"]),
];

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    license: Option<String>,
    authors: Vec<String>,
    manifest_path: PathBuf,
    /// `None` for our own.
    source: Option<String>,
}

pub fn run() -> Result<()> {
    let platform = printed(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let metadata =
        printed(cargo().args(["metadata", "--format-version=1", "--locked", "--filter-platform", platform.trim()]))?;
    let metadata: Metadata = serde_json::from_str(&metadata)?;
    let binary = env::var_os("SAYSO_BIN").map_or_else(build, |given| Ok(given.into()))?;

    let name = format!("sayso-{}-{}", env!("CARGO_PKG_VERSION"), platform.trim());
    let (root, dist) = (&metadata.workspace_root, metadata.target_directory.join("dist"));
    let folder = dist.join(&name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::copy(&binary, place(&folder, "sayso")?).with_context(|| format!("cannot copy `{}`", binary.display()))?;
    for file in
        printed(Command::new("git").current_dir(root).args(["ls-files", "-z"]).args(SHIPPED))?.split_terminator('\0')
    {
        fs::copy(root.join(file), place(&folder, file)?).with_context(|| format!("cannot copy `{file}`"))?;
    }
    for (file, args) in PRINTED {
        fs::write(place(&folder, file)?, printed(Command::new(&binary).args(args))?)?;
    }
    fs::write(folder.join("THIRD-PARTY-LICENSES"), notices(&metadata)?)?;

    let archive = dist.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    succeed(
        tar.args(["--owner=0", "--group=0", "--numeric-owner", "-czf"]).arg(&archive).arg("-C").arg(&dist).arg(&name),
    )?;
    println!("{}", archive.display());
    Ok(())
}

/// The same build as `cargo build --release`, so that neither repeats the other's work.
fn build() -> Result<PathBuf> {
    let messages =
        printed(cargo().args(["build", "--release", "--locked", "--message-format=json-render-diagnostics"]))?;
    let executable = |line| Some(PathBuf::from(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?));
    messages.lines().filter_map(executable).next_back().context("cargo built no binary")
}

/// The licences of the libraries in the binary. Each text stands once, under all the libraries that have it.
fn notices(metadata: &Metadata) -> Result<String> {
    let tree = printed(cargo().args([
        "tree",
        "--locked",
        "--edges=normal,no-proc-macro",
        "--prefix=none",
        "--package=sayso-cli",
    ]))?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.split(" (").next().unwrap_or(line)).collect();
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    for Package { name, version, license, authors, manifest_path, source } in &metadata.packages {
        if source.is_none() || !linked.contains(format!("{name} v{version}").as_str()) {
            continue;
        }
        let license = license.as_deref().unwrap_or("see its text");
        let mut own = licence_texts(manifest_path.parent().context("a manifest is in a folder")?)?;
        if own.is_empty() {
            let by = if authors.is_empty() { "its authors".into() } else { authors.join(", ") };
            own.push(format!("By {by}, under {license}. The package holds no copy of the licence."));
        }
        for text in own {
            texts.entry(text).or_default().insert(format!("{name} {version} ({license})\n"));
        }
    }
    let section =
        |(text, users)| format!("{}\n{}\n{text}\n\n", "=".repeat(80), String::from_iter::<BTreeSet<_>>(users));
    Ok(texts.into_iter().map(section).collect())
}

/// At any depth, since a package may carry another project's code.
fn licence_texts(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        if path.is_dir() {
            texts.extend(licence_texts(&path)?);
        } else if ["LICEN", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|it| name.starts_with(it))
            && !name.ends_with(".RS")
        {
            texts.push(String::from_utf8_lossy(&fs::read(&path)?).trim_end().replace("\r\n", "\n"));
        }
    }
    Ok(texts)
}

/// The path of `file` in `folder`, whose folders are made.
fn place(folder: &Path, file: &str) -> Result<PathBuf> {
    let path = folder.join(file);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    Ok(path)
}

fn printed(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("{command:?} cannot be started"))?;
    ensure!(output.status.success(), "{command:?} failed with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
