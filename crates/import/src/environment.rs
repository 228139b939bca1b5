//! The variables that a server had from its agent without asking. Sayso gives a server only a few of its own.

use std::collections::BTreeMap;

use sayso_config::{Transport, passed_on};
use sayso_unix::child::INHERITED;

/// How this machine reaches the network. Programs read the proxies in either case.
const NETWORK: [&str; 9] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];
/// These let a server act as the user, so passing one on is the owner's choice.
const SESSION: [&str; 8] = [
    "SSH_AUTH_SOCK",
    "DOCKER_HOST",
    "KUBECONFIG",
    "AWS_PROFILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
];

/// Adds to `env` the variables that the entry has `listed` and, if they are set, the network's and those that the
/// arguments name, as in `docker run -e KEY`. Gives a note.
pub(crate) fn pass_on(listed: Vec<String>, args: &[String], env: &mut BTreeMap<String, String>) -> Option<String> {
    let words = args.iter().flat_map(|arg| arg.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let named = words.filter(|word| word.len() > 1 && !word.contains(|c: char| c.is_ascii_lowercase()));
    let network = NETWORK.iter().flat_map(|name| [name.to_string(), name.to_lowercase()]);
    let mut passed = Vec::new();
    for name in listed.into_iter().chain(network.chain(named.map(String::from)).filter(|name| is_set(name))) {
        if !INHERITED.contains(&name.as_str()) && !env.contains_key(&name) {
            passed.push(format!("`{name}`"));
            env.insert(name.clone(), passed_on(&name));
        }
    }
    (!passed.is_empty())
        .then(|| format!("it gets {} from Sayso's environment; set that where Sayso runs", passed.join(", ")))
}

/// What to tell the owner once, if any server that Sayso starts was imported.
pub fn advice_on_variables() -> String {
    let held: Vec<_> = SESSION.into_iter().filter(|name| is_set(name)).collect();
    let example = held.first().unwrap_or(&SESSION[0]);
    let such = if held.is_empty() { String::new() } else { format!(", such as `{}`", held.join("`, `")) };
    format!(
        "Sayso gives a server `HOME`, `PATH`, the locale and its own `env`, and not your shell's other variables{such}. \
         If one needs more, add it to its `env` in sayso.toml, like `{example} = \"{}\"`.",
        passed_on(example)
    )
}

/// Whether two servers differ at most in the variables that they are passed, which depend on where each was imported.
pub fn is_same_server(one: &Transport, other: &Transport) -> bool {
    let bare = |transport: &Transport| {
        let mut transport = transport.clone();
        if let Transport::Stdio { env, .. } = &mut transport {
            env.retain(|name, value| *value != passed_on(name));
        }
        transport
    };
    bare(one) == bare(other)
}

pub(crate) fn is_set(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty())
}
