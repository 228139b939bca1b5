//! Which web addresses lead to this machine. `HTTP_PROXY` would catch those too, and a proxy would find its own machine.

use url::{Host, Url};

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_of_this_machine_is_known() {
        let is_loopback = |host: &str| super::is_loopback(&format!("http://{host}:1/").parse().unwrap());
        for host in
            ["LOCALHOST", "localhost.", "a.localhost", "127.0.0.2", "127.1", "0.0.0.0", "[::1]", "[::ffff:7f00:1]"]
        {
            assert!(is_loopback(host), "{host}");
        }
        for host in ["localhost.example.com", "notlocalhost", "192.0.2.1", "[2001:db8::1]"] {
            assert!(!is_loopback(host), "{host}");
        }
    }
}
