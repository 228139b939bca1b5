//! The model's key, when an owner has typed it into the console. It is kept out of `sayso.toml`, and never given back.

use std::path::Path;
use std::{fs, io};

use sayso_models::Environment;
use sayso_policy::secrets;

/// What `api_key_env` names then. A variable of this name comes first.
pub(crate) const VARIABLE: &str = "SAYSO_MODEL_KEY";
const FILE: &str = "local/model-key";

/// The process's variables, with the key that this home keeps.
pub fn environment_of(home: &Path) -> Environment {
    let kept = fs::read_to_string(home.join(FILE)).ok().inspect(|key| secrets::register(key));
    Environment::new(move |name| std::env::var(name).ok().or_else(|| kept.clone().filter(|_| name == VARIABLE)))
}

pub(crate) fn keep(home: &Path, key: Option<&str>) -> io::Result<()> {
    let file = home.join(FILE);
    match key {
        Some(key) => {
            sayso_unix::create_private_folder(file.parent().unwrap_or(home))?;
            sayso_unix::replace_text(&file, key, true)
        }
        None if file.exists() => fs::remove_file(file),
        None => Ok(()),
    }
}
