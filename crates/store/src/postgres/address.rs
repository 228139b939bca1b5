//! Reads the database's URL. No message here repeats any part of it that could be the password.

use std::net::IpAddr;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Trust};
use crate::StoreError;

/// The last part says that the server is remote and the URL has no `sslmode`, so that it must prove who it is.
pub fn parse(url: &str) -> Result<(Config, MakeRustlsConnect, bool), StoreError> {
    let url = sayso_config::fill(url.trim(), |variable| {
        let held = variable.or_default(std::env::var(variable.name).ok());
        held.ok_or_else(|| bad(&format!("it names the variable `{}`, which is not set", variable.name)))
    })?;
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(bad("write it as `postgres://USER:PASSWORD@HOST:PORT/DATABASE`"));
    }
    if url.matches('@').count() > 1 {
        return Err(bad("it has more than one `@`; write one in a name or a password as `%40`"));
    }
    let (login, rest) = url.split_at(url.find('@').unwrap_or(0));
    let (server, query) = rest.split_once('?').unwrap_or((rest, ""));

    // The client knows neither of the modes that verify, nor `sslrootcert`.
    let (mut trust, mut options) = (Trust::Anyone, Vec::new());
    for option in query.split('&').filter(|it| !it.is_empty()) {
        match option.split_once('=') {
            Some(("sslmode", "verify-ca" | "verify-full") | ("sslrootcert", "system")) => {
                options.push("sslmode=require");
                trust = if trust == Trust::Anyone { Trust::System } else { trust };
            }
            Some(("sslrootcert", file)) => {
                trust = Trust::File(percent_encoding::percent_decode_str(file).decode_utf8_lossy().into());
            }
            _ => options.push(option),
        }
    }
    let mut config: Config = format!("{login}{server}?{}", options.join("&")).parse().map_err(|error| {
        bad(&if query.contains("password") { "an option is wrong".into() } else { super::wire::cause(&error) })
    })?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(bad("it names no host; for a socket, add `?host=/run/postgresql`"));
    }
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    let is_implied = !is_local(&config) && !options.iter().any(|it| it.starts_with("sslmode="));
    if is_implied {
        config.ssl_mode(SslMode::Require);
        trust = if trust == Trust::Anyone { Trust::System } else { trust };
    }
    Ok((config, tls::connector(&trust).map_err(|why| bad(&why))?, is_implied))
}

/// Whether every host and address is this machine, by loopback or a socket.
fn is_local(config: &Config) -> bool {
    let is_loopback = |address: &IpAddr| address.to_canonical().is_loopback();
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|it| is_loopback(&it)),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(is_loopback)
}

/// Such as `db.example.com:5432/sayso`.
pub fn place(config: &Config) -> String {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name.clone(),
        Some(Host::Unix(folder)) => folder.display().to_string(),
        None => config.get_hostaddrs().first().map(ToString::to_string).unwrap_or_default(),
    };
    let (port, name) = (config.get_ports().first().unwrap_or(&5432), config.get_dbname().or(config.get_user()));
    format!("{host}:{port}/{}", name.unwrap_or_default())
}

fn bad(why: &str) -> StoreError {
    StoreError::Refused(format!("the URL of the store cannot be used: {why}"))
}
