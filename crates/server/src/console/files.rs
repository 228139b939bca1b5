//! Serves the console's one page and its files, under a policy that lets nothing else run, load or frame it.

use std::sync::LazyLock;

use axum::Router;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use sayso_workflow::digest;

use crate::Api;
use crate::extract::Path;
use crate::problem::{Problem, Result};

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// What an installed console needs at an address that outlasts an upgrade: the path, the type and the content.
const AT_ROOT: [(&str, &str, &[u8]); 3] = [
    ("/app-icon.png", "image/png", include_bytes!("../../console/app-icon.png")),
    ("/manifest.json", "application/manifest+json", include_bytes!("../../console/manifest.json")),
    ("/service-worker.js", "text/javascript; charset=utf-8", include_bytes!("../../console/service-worker.js")),
];

const PAGES: [&str; 17] = [
    "/",
    "/sign-in",
    "/inbox",
    "/approvals/{id}",
    "/questions/{id}",
    "/chat",
    "/chat/{name}",
    "/runs",
    "/runs/{id}",
    "/workflows",
    "/workflows/{name}",
    "/new-workflow",
    "/gate",
    "/audit",
    "/people",
    "/settings",
    "/server-sign-in",
];

const POLICY: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types service-worker",
    ),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
];

/// Part of each file's address, so that browsers keep the files until an upgrade changes one.
static EDITION: LazyLock<String> = LazyLock::new(|| {
    let all: String = FILES.iter().flat_map(|(name, text)| [*name, *text]).collect();
    digest::of_bytes(all.as_bytes()).chars().rev().take(12).collect()
});

/// It names every file, so that the browser asks for all of them at once.
static PAGE: LazyLock<String> = LazyLock::new(|| {
    let link = |(name, _): &(&str, &str)| {
        let rel =
            if name.ends_with(".css") { "stylesheet" } else { name.ends_with(".js").then_some("modulepreload")? };
        Some(format!("<link rel=\"{rel}\" href=\"{{assets}}/{name}\">\n"))
    };
    let links: String = FILES.iter().filter_map(link).collect();
    let page = include_str!("../../console/index.html").replace("<!-- files -->\n", &links);
    page.replace("{assets}", &format!("/assets/{}", *EDITION))
});

pub fn routes() -> Router<Api> {
    let files = Router::new().route("/assets/{edition}/{*name}", get(file));
    let files = AT_ROOT.into_iter().fold(files, |routes, (path, kind, content)| {
        let headers = move || [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-cache")];
        routes.route(path, get(move || async move { (POLICY, headers(), content) }))
    });
    PAGES.into_iter().fold(files, |routes, path| routes.route(path, get(page)))
}

async fn page() -> impl IntoResponse {
    (POLICY, [(header::CACHE_CONTROL, "no-store")], Html(PAGE.as_str()))
}

async fn file(Path((edition, name)): Path<(String, String)>) -> Result<impl IntoResponse> {
    let found = FILES.iter().find(|(known, _)| *known == name && edition == *EDITION);
    let missing = || Problem::new(StatusCode::NOT_FOUND, "the console has no such file; reload the page");
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
    Ok((POLICY, headers, found.ok_or_else(missing)?.1))
}
