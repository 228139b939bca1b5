//! Posts an empty Web Push message (RFC 8030), under the same address checks as `http.post`.

use std::collections::BTreeMap;
use std::time::Duration;

use sayso_config::HttpConfig;
use sayso_text::loopback::is_loopback;
use url::{Host, Url};

use super::{Fault, Progress, fetch};
use crate::net::{self, is_public_address};

const TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_ADDRESS: usize = 2048;

/// Where a browser's push service takes its messages. Its path is a secret.
pub struct PushEndpoint {
    url: Url,
    allow_private: bool,
}

impl PushEndpoint {
    /// A name that resolves to a private address passes here, and is refused by `send`.
    pub fn parse(text: &str, allow_private: bool) -> Result<Self, String> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let url = Url::parse(text).ok().filter(|url| text.len() <= LONGEST_ADDRESS && is_plain(url));
        let url = url.ok_or("that is not the address of a push service")?;
        let is_public = match url.host() {
            Some(Host::Ipv4(address)) => is_public_address(address.into()),
            Some(Host::Ipv6(address)) => is_public_address(address.into()),
            _ => !is_loopback(&url),
        };
        if allow_private || (is_public && url.scheme() == "https") {
            return Ok(Self { url, allow_private });
        }
        Err("a push service needs a public https address, unless `allow_private` is set under `[http]`".into())
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// Gives the status of the answer. A redirect is not followed.
    pub async fn send(&self, authorization: &str) -> Result<u16, String> {
        // A service keeps a message for a day, and only the last one of a topic.
        let headers = [
            ("authorization", authorization),
            ("content-length", "0"),
            ("topic", "inbox"),
            ("ttl", "86400"),
            ("urgency", "high"),
        ];
        let headers = BTreeMap::from(headers.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let config = HttpConfig { allow_private: self.allow_private, allow_hosts: Vec::new() };
        let progress = Progress::default();
        let sent = fetch::send(&self.url, net::headers(&headers)?, Some(String::new()), &config, &progress);
        match tokio::time::timeout(TIMEOUT, sent).await {
            Ok(Ok(response)) => Ok(response.status().as_u16()),
            Ok(Err(Fault::Failed(why) | Fault::NotSent(why) | Fault::Lost(why))) => Err(why),
            Err(_) => Err(format!("`{}` gave no answer in time", fetch::place(&self.url))),
        }
    }
}
