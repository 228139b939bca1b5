//! What HTTP requests share: a client that never repeats one, a bounded read, and which addresses are public.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use reqwest::{ClientBuilder, Response, redirect, retry};
use sayso_text::loopback::is_loopback;
use url::Url;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 3;

/// A client for `url` that neither retries nor follows redirects.
pub(crate) fn client_for(url: &Url) -> ClientBuilder {
    let client = reqwest::Client::builder()
        .user_agent(concat!("sayso/", env!("CARGO_PKG_VERSION")))
        .retry(retry::never())
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        // Shorter than servers keep idle connections, since a call on one that is just closing would be lost.
        .pool_idle_timeout(Duration::from_secs(1));
    let client = if is_loopback(url) { client.no_proxy() } else { client };
    // Plain HTTP must work on a machine with no certificates.
    if url.scheme() == "http" { client.tls_certs_only([]) } else { client }
}

/// Follows the redirects that keep a request as it is and at its server, such as that from `/mcp` to `/mcp/`. They say
/// that the request was not carried out.
pub(crate) fn within_origin() -> redirect::Policy {
    redirect::Policy::custom(|attempt| {
        let keeps_request = matches!(attempt.status().as_u16(), 307 | 308);
        let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if keeps_request && stays && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

/// The messages never show a value, which may be a secret.
pub(crate) fn headers<T: FromIterator<(HeaderName, HeaderValue)>>(
    given: &BTreeMap<String, String>,
) -> Result<T, String> {
    let parse = |(name, value): (&String, &String)| {
        let mut value = HeaderValue::try_from(value).map_err(|_| format!("the header `{name}` has a bad value"))?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(name).map_err(|_| format!("`{name}` is not a header name"))?, value))
    };
    given.iter().map(parse).collect()
}

/// The whole body, or `None` as soon as it has more than `most` bytes.
pub(crate) async fn read_up_to(mut response: Response, most: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > most {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

/// Whether `address` belongs to the internet at large, and not to this machine, its networks or a reserved range.
pub fn is_public_address(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let reserved = matches!(
        address.octets(),
        // "This network", carrier NAT, protocol assignments, benchmarks, and multicast and above.
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !(reserved
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => false,
        [first, ..] => (0x2000..=0x3fff).contains(&first),
    }
}
