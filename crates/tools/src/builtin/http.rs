//! `http.get` and `http.post`.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderValue, header};
use sayso_config::HttpConfig;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::fetch::{self, Page};
use super::{Answer, Fault, Progress};
use crate::net;

#[derive(Deserialize)]
pub(super) struct Request {
    url: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    body: Value,
    encoding: Option<String>,
}

pub(super) async fn get(args: Request, config: &HttpConfig, progress: &Progress) -> Answer {
    let headers = net::headers(&args.headers).map_err(Fault::NotSent)?;
    let response = fetch::get(fetch::parse_url(&args.url)?, headers, config, progress).await?;
    let page = Page::read(response, args.encoding.as_deref()).await.accepted()?;
    Ok(result(&page, page.text.as_ref().map_err(Clone::clone)?))
}

/// Never follows a redirect, which could deliver the body twice.
pub(super) async fn post(args: Request, config: &HttpConfig, progress: &Progress) -> Answer {
    let url = fetch::parse_url(&args.url)?;
    let mut headers: HeaderMap = net::headers(&args.headers).map_err(Fault::NotSent)?;
    let body = match args.body {
        Value::Null => String::new(),
        Value::String(text) => text,
        value => value.to_string(),
    };
    let is_json = body.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(&body).is_ok();
    let content_type = if is_json { "application/json" } else { "text/plain; charset=utf-8" };
    headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));

    let response = fetch::send(&url, headers, Some(body), config, progress).await?;
    let status = response.status().as_u16();
    if matches!(status, 301 | 307 | 308) {
        let location = response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
        return Err(format!("the address has moved to `{}`; post there instead", location.unwrap_or_default()).into());
    }
    // A gateway that gave up says nothing about the server behind it.
    let fault = if matches!(status, 502 | 504) { Fault::Lost } else { Fault::Failed };
    let page = Page::read(response, None).await.accepted().map_err(fault)?;
    // The post was accepted, so a body that cannot be given does not fail it.
    Ok(result(&page, &page.text.clone().unwrap_or_else(|reason| format!("[{reason}]"))))
}

fn result(page: &Page, text: &str) -> Value {
    let parsed = page.content_type.contains("json").then(|| sayso_workflow::bounds::read(text).ok()).flatten();
    json!({ "status": page.status.as_u16(), "content_type": page.content_type, "body": parsed.unwrap_or_else(|| text.into()) })
}
