"""The suites of `cargo xtask eval`, which score the real `sayso` binary from outside."""
