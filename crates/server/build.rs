//! Lists the console's files, so that they are compiled into the binary.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=console");
    let mut files = Vec::new();
    collect(Path::new("console"), &mut files)?;
    files.sort();
    let mut table = String::new();
    for file in files {
        let path = file.to_string_lossy().replace('\\', "/");
        let name = path.trim_start_matches("console/");
        table += &format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), format!("&[\n{table}]"))?)
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, files)?;
        } else if path.ends_with("service-worker.js") {
            // It is served at the root, and no page loads it.
        } else if path.extension().is_some_and(|it| it == "js" || it == "css" || it == "svg") {
            files.push(path);
        }
    }
    Ok(())
}
