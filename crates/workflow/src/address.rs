//! Web addresses: the one form in which one is judged and sent, and how a value is put into one.

use sayso_text::cited;
use url::Url;
use url::form_urlencoded::byte_serialize;

use crate::template::Template;

/// An address with no scheme is taken to be https. An escape that a server would undo, such as `%61`, is undone.
pub fn parse(text: &str) -> Result<Url, String> {
    let parsed = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{}", text.trim())) };
    let mut url = parsed.map_err(|error| format!("`{text}` is not a web address: {error}"))?;
    let unescaped = |part: &str| {
        let byte = part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        match byte.filter(|it| it.is_ascii_alphanumeric() || b"-._~".contains(it)) {
            Some(byte) => format!("{}{}", char::from(byte), &part[2..]),
            None => format!("%{part}"),
        }
    };
    let mut parts = url.path().split('%');
    let path = parts.next().unwrap_or_default().to_owned() + &parts.map(unescaped).collect::<String>();
    url.set_path(&path);
    url.set_fragment(None);
    Ok(url)
}

/// Where a request for `text` goes. A name and password travel in a header, and a host's last dot changes nothing.
pub fn destination(text: &str) -> Option<Url> {
    let mut url = parse(text).ok()?;
    let host = url.host_str()?.trim_end_matches('.').to_owned();
    url.set_host(Some(&host)).ok()?;
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(url)
}

/// `url` as many servers take it: with an escaped slash as a slash, and several slashes as one.
pub fn as_served(url: &str) -> Option<String> {
    let mut url = destination(url)?;
    let path = ["%2F", "%2f", "%5C", "%5c"].iter().fold(url.path().to_owned(), |path, it| path.replace(it, "/"));
    let segments: Vec<_> = path.split('/').filter(|it| !it.is_empty()).collect();
    url.set_path(&(segments.join("/") + if path.ends_with('/') { "/" } else { "" }));
    Some(url.into())
}

/// The address, with `values` for the expressions among its `parts`. A value at the very start is the address's base,
/// and stays as it is. Any other stays inside its own part of the host, segment of the path or field of the query.
pub(crate) fn splice(parts: &[Template], values: &[String]) -> Result<String, String> {
    let mut url = String::new();
    for (at, (part, value)) in parts.iter().zip(values).enumerate() {
        let (Template::Expr(expr), 1..) = (part, at) else {
            url += value;
            continue;
        };
        let refusal = |what: &str| Err(format!("{} is {}, which would {what}", cited(expr.source()), cited(value)));
        let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20");
        let is_dots = |text: &str| !text.is_empty() && text.chars().all(|c| c == '.');
        let so_far = url.split_once("://").map_or(url.as_str(), |(_, rest)| rest);
        let next = values.get(at + 1).map_or("", String::as_str);
        url += &if so_far.contains(['?', '#']) {
            encoded(value)
        } else if let Some((_, segment)) = so_far.rsplit_once('/') {
            if is_dots(&format!("{segment}{value}{}", next.split(['/', '?', '#']).next().unwrap_or_default())) {
                return refusal("lead out of its place in the path");
            }
            encoded(value)
        } else if value.starts_with('/') && !so_far.is_empty() && !value.split('/').any(is_dots) {
            value.split('/').map(encoded).collect::<Vec<_>>().join("/")
        } else {
            let lengthens_the_host = so_far.ends_with(char::is_alphanumeric) && !next.starts_with(['.', '-']);
            let may_have_a_port = so_far.is_empty() && !next.starts_with(['.', '-']);
            let fits = |c: char| c.is_alphanumeric() || "-._".contains(c) || may_have_a_port && ":[]".contains(c);
            if lengthens_the_host && !value.is_empty() || !value.chars().all(fits) {
                return refusal("change the host");
            }
            value.clone()
        };
    }
    Ok(url)
}
