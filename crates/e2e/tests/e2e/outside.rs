//! Where `cargo xtask e2e` put the binary and the outside programs.

use std::path::PathBuf;

use sayso_testkit::Sayso;

pub fn named(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set; run `cargo xtask e2e`")).into()
}

/// The binary, in a new home.
pub fn sayso() -> Sayso {
    Sayso::new(named("SAYSO_BIN"))
}

pub fn installed(path: &str) -> PathBuf {
    named("SAYSO_E2E").join(path)
}
