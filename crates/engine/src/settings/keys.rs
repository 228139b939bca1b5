//! The secrets that an owner has typed into the console. They are kept out of `sayso.toml`, and never given back.

use std::path::Path;
use std::{fs, io};

use sayso_models::Environment;
use sayso_policy::secrets;

use crate::Error;

/// What `api_key_env` names then. A variable of this name comes first.
pub(crate) const VARIABLE: &str = "SAYSO_MODEL_KEY";
pub(crate) const MODEL_KEY_FILE: &str = "local/model-key";

/// The process's variables, with the key that this home keeps.
pub fn environment_of(home: &Path) -> Environment {
    let kept = read(home, MODEL_KEY_FILE);
    Environment::new(move |name| std::env::var(name).ok().or_else(|| kept.clone().filter(|_| name == VARIABLE)))
}

/// The secret is masked from then on.
pub(crate) fn read(home: &Path, file: &str) -> Option<String> {
    fs::read_to_string(home.join(file)).ok().inspect(|key| secrets::register(key))
}

/// The variable would come before a secret that is typed in, and so be sent to an address that it was not meant for.
pub(crate) fn refuse_if_set(variable: &str) -> Result<(), Error> {
    let why = || Error::Conflict(format!("`{variable}` is set where Sayso runs, and would be used instead; unset it"));
    std::env::var_os(variable).map_or(Ok(()), |_| Err(why()))
}

pub(crate) fn keep(home: &Path, file: &str, key: Option<&str>) -> io::Result<()> {
    let file = home.join(file);
    match key {
        Some(key) => {
            sayso_unix::create_private_folder(file.parent().unwrap_or(home))?;
            sayso_unix::replace_text(&file, key, true)
        }
        None if file.exists() => fs::remove_file(file),
        None => Ok(()),
    }
}
