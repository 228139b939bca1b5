//! `http.get` and `http.post`, against servers that the tests start.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, RawQuery};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::routing::any;
use parking_lot::Mutex;
use sayso_config::{Config, HttpConfig};
use sayso_testkit::{HttpServer, eventually};
use sayso_tools::is_public_address;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::bench::{Bench, assert_contains, assert_outcome, closed_port};

struct Site {
    server: HttpServer,
    /// The requests to `/echo` and `/held`.
    seen: Arc<Mutex<Vec<Value>>>,
    release: Arc<Notify>,
}

fn site() -> Site {
    let (seen, release) = (Arc::<Mutex<Vec<Value>>>::default(), Arc::new(Notify::new()));
    let echo = |gate: Option<Arc<Notify>>| {
        let seen = seen.clone();
        any(async move |method: Method, headers: HeaderMap, body: String| {
            let header = |name| headers.get(name).map(|value| value.to_str().unwrap());
            let request = json!({ "method": method.as_str(), "type": header("content-type"), "key": header("x-key"), "body": body });
            seen.lock().push(request.clone());
            if let Some(gate) = gate {
                gate.notified().await;
            }
            axum::Json(request)
        })
    };
    let status = async |Path(code): Path<u16>, RawQuery(to): RawQuery| {
        (StatusCode::from_u16(code).unwrap(), [("location", to.unwrap_or_default())], "the reason")
    };
    let router = Router::new()
        .route("/echo", echo(None))
        .route("/held", echo(Some(release.clone())))
        .route("/status/{code}", any(status))
        .route("/latin", any(async || ([("content-type", "text/plain; charset=ISO-8859-1")], &b"caf\xe9"[..])))
        .route("/binary", any(async || &b"\0\x01"[..]))
        .route("/huge", any(async || "x".repeat(5 << 20)));
    Site { server: HttpServer::start(router), seen, release }
}

impl Site {
    fn at(&self, path: &str) -> Value {
        json!({ "url": self.server.url(path) })
    }
}

fn allowing(sites: &[&Site]) -> Bench {
    let allow_hosts = sites.iter().map(|site| site.server.address().to_string()).collect();
    Bench::with(Config { http: HttpConfig { allow_private: false, allow_hosts }, ..Config::default() })
}

#[test]
fn addresses_are_classified() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8 192.0.2.1 \
        192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 \
        64:ff9b::a00:1 64:ff9b:1::1 2002:c0a8:101::1 2001::1 2001:db8::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
    let public = "1.2.3.4 100.128.0.1 172.32.0.1 198.20.0.1 223.1.1.1 ::ffff:1.2.3.4 64:ff9b::102:304 2a00:1::1";
    for (addresses, expected) in [(private, false), (public, true)] {
        for address in addresses.split(' ') {
            assert_eq!(is_public_address(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[test]
fn a_private_address_is_refused_however_it_is_spelt() {
    let (site, other) = (site(), site());
    let bench = allowing(&[&other]);
    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "ann@127.0.0.1"] {
        let url = format!("http://{host}:{}/echo", site.server.address().port());
        for tool in ["http.get", "http.post"] {
            assert_outcome!(bench.call(tool, json!({ "url": url })), NotSent, "add it to `allow_hosts`");
        }
    }
    let redirect = other.at(&format!("/status/302?{}", site.server.url("/echo")));
    assert_contains(&bench.failure("http.get", redirect), "is a private address");
    assert_eq!(site.seen.lock().len(), 0);
}

#[test]
fn the_config_allows_a_host_or_all_private_addresses() {
    let site = site();
    for (allow_private, allow_hosts) in [(true, vec![]), (false, vec!["127.0.0.1".into()])] {
        let bench = Bench::with(Config { http: HttpConfig { allow_private, allow_hosts }, ..Config::default() });
        let expected = json!({ "status": 200, "content_type": "text/plain; charset=iso-8859-1", "body": "café" });
        assert_eq!(bench.output("http.get", site.at("/latin")), expected);
    }
}

#[test]
fn headers_follow_a_redirect_only_within_their_origin() {
    let (site, other) = (site(), site());
    let bench = allowing(&[&site, &other]);
    let key_at = |to: &str| {
        let args = json!({ "url": site.server.url(&format!("/status/301?{to}")), "headers": { "X-Key": "k" } });
        bench.output("http.get", args)["body"]["key"].clone()
    };
    assert_eq!([key_at("/echo"), key_at(&other.server.url("/echo"))], [json!("k"), Value::Null]);
    assert_contains(&bench.failure("http.get", site.at("/status/302")), "redirects more than 10 times");
}

#[test]
fn a_post_sends_text_or_json_and_never_follows_a_redirect() {
    let site = site();
    let bench = allowing(&[&site]);
    let post =
        |body| bench.output("http.post", json!({ "url": site.server.url("/echo"), "body": body }))["body"].clone();
    assert_eq!(
        post(json!("hi")),
        json!({ "method": "POST", "type": "text/plain; charset=utf-8", "key": null, "body": "hi" })
    );
    assert_eq!(
        post(json!({ "n": 1 })),
        json!({ "method": "POST", "type": "application/json", "key": null, "body": "{\"n\":1}" })
    );
    assert_contains(&bench.failure("http.post", site.at("/status/307?/echo")), "has moved to `/echo`");
    assert_eq!(bench.output("http.post", site.at("/status/303?/echo"))["status"], 303);
    assert_eq!(site.seen.lock().len(), 2);
}

#[test]
fn each_way_of_going_wrong_says_whether_the_request_arrived() {
    let site = site();
    let (_socket, closed) = closed_port();
    let bench =
        Bench::with(Config { http: HttpConfig { allow_private: true, allow_hosts: vec![] }, ..Config::default() });
    assert_outcome!(
        bench.call("http.post", json!({ "url": format!("http://{closed}") })),
        NotSent,
        "cannot be reached"
    );
    assert_outcome!(bench.call("http.get", json!({ "url": "http://" })), NotSent, "is not a web address");
    assert_outcome!(
        bench.call("http.get", json!({ "url": format!("ftp://{closed}") })),
        NotSent,
        "only http and https"
    );
    assert_outcome!(bench.call("http.get", site.at("/status/404")), Failed, "404 Not Found: the reason");
    assert_outcome!(bench.call("http.post", site.at("/status/504")), Lost, "504");
    assert_outcome!(bench.call("http.get", site.at("/huge")), Failed, "larger than 4 MiB");
    assert_outcome!(bench.call("http.get", site.at("/binary")), Failed, "not text");
    assert_eq!(bench.output("http.post", site.at("/huge"))["body"], "[the answer is larger than 4 MiB]");
}

#[test]
fn a_cancelled_post_is_lost_and_its_answer_comes_late() {
    let site = site();
    let bench = allowing(&[&site]);
    let call = bench.start("http.post", site.at("/held"));
    eventually("the request arrives", || site.seen.lock().pop());
    let called = call.cancelled();
    assert_outcome!(called.outcome, Lost, "cancelled");
    site.release.notify_one();
    assert_eq!(bench.late(called).unwrap()["status"], 200);
}
