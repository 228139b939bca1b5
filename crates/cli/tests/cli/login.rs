//! `sayso mcp login`, and the life of its tokens.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use sayso_testkit::{Client, McpServer, Output, Process, Sayso, eventually};
use serde_json::{Value, json};

use crate::authority::{Authority, Books};
use crate::scene::{SEND, assert_has, sayso, start};
use crate::servers::{LOOK, listed, settings};

fn scene() -> (Sayso, Authority) {
    let (sayso, authority) = (sayso(), Authority::start());
    let added = sayso.run(&["mcp", "add", "mail", &authority.url(), "--read-only", "lookup"]);
    assert_has(&added.stderr, "sayso mcp login mail");
    added.ok();
    sayso.workflow("look", LOOK);
    (sayso, authority)
}

/// The waiting command, and the address that it printed.
fn begin(sayso: &Sayso, options: &[&str]) -> (Process, url::Url) {
    let mut login = sayso.spawn(&[&["mcp", "login", "mail"], options].concat());
    login.wait_for_stderr(":\n\n  ");
    let address = login.wait_for_stderr("\n").trim().parse().unwrap();
    (login, address)
}

fn sign_in(sayso: &Sayso, options: &[&str]) -> Output {
    let (login, address) = begin(sayso, options);
    Client::new(address.as_str()).get("");
    login.finish()
}

fn look(sayso: &Sayso) -> Value {
    serde_json::from_str::<Value>(&sayso.run(&["run", "look", "--json"]).stdout).unwrap()["status"].take()
}

#[test]
fn a_sign_in_reaches_a_running_server_and_stays_private() {
    let (sayso, authority) = scene();
    let _server = sayso.serve();
    assert_has(listed(&sayso)["down"].as_str().unwrap(), "sayso mcp login");

    let (login, address) = begin(&sayso, &[]);
    let redirect = address.query_pairs().find(|(name, _)| name == "redirect_uri").unwrap().1;
    assert_eq!(Client::new(&redirect).get("?code=other&state=other").status, 400);
    assert_has(Client::new(address.as_str()).get("").ok().as_str().unwrap(), "is signed in");
    assert_has(&login.finish().ok(), "Signed in");
    {
        let Books { authorization: asked, registrations, .. } = &*authority.books.lock();
        let asked = ["client_id", "code_challenge_method", "scope", "resource"].map(|name| asked[name].as_str());
        assert_eq!(asked, ["registered", "S256", "read write", &authority.url()]);
        assert_eq!(registrations[0]["redirect_uris"], json!([redirect]));
    }
    eventually("the server is up", || listed(&sayso)["down"].is_null().then_some(()));
    assert_eq!((look(&sayso), &listed(&sayso)["signed_in"]), (json!("succeeded"), &json!(true)));

    let file = sayso.home().join("logins/mail.json");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!settings(&sayso).contains("access-"));
    sayso.run(&["mcp", "remove", "mail"]).ok();
    assert!(!file.exists());
}

#[test]
fn a_token_is_renewed_before_it_lapses_and_after_it_is_refused() {
    let (sayso, authority) = scene();
    authority.books.lock().expires_in = 0;
    sign_in(&sayso, &[]).ok();
    authority.books.lock().expires_in = 3600;
    let grants = || authority.books.lock().grants.iter().map(|(kind, _)| kind.clone()).collect::<Vec<_>>();
    assert_eq!([look(&sayso), look(&sayso)], ["succeeded"; 2]);
    assert_eq!(grants(), ["authorization_code", "refresh_token"]);

    authority.books.lock().access = None;
    assert_eq!((look(&sayso), grants().len()), (json!("succeeded"), 3));

    authority.books.lock().access = None;
    authority.books.lock().refresh = None;
    assert_has(listed(&sayso)["down"].as_str().unwrap(), "sayso mcp login");
    assert_eq!((grants().len(), authority.mcp.calls().len()), (4, 3));
}

#[test]
fn a_call_that_is_refused_is_not_sent_again_and_the_next_has_a_new_token() {
    let (sayso, authority) = scene();
    sayso.add_config("[[rules]]\ntool = 'mail.send'\nverdict = 'allow'").workflow("send", SEND);
    // Tokens are for the whole site here, and a renewal must name it in the same spelling.
    authority.books.lock().resource["resource"] = json!(authority.url().replace("/mcp", ""));
    sign_in(&sayso, &[]).ok();
    let (token, server) = (sayso.token("ann", "owner"), sayso.serve());
    let send = || start(&server.client(&token), "send")["status"].take();
    assert_eq!(send(), "succeeded");
    authority.books.lock().access = None;
    assert_eq!((send(), authority.mcp.calls().len()), (json!("failed"), 1));
    assert_eq!((send(), authority.mcp.calls().len()), (json!("succeeded"), 2));
}

#[test]
fn tokens_do_not_follow_a_server_to_another_address() {
    let (sayso, _authority) = scene();
    sign_in(&sayso, &[]).ok();
    let other = McpServer::start();
    sayso.config(&other.http_toml("mail"));
    assert_eq!(listed(&sayso)["down"], Value::Null);
    assert_eq!(other.last_headers().get("authorization"), None);
}

#[test]
fn a_given_client_signs_in_from_a_browser_elsewhere() {
    let (mut sayso, authority) = scene();
    authority.books.lock().metadata["registration_endpoint"] = Value::Null;
    assert_has(&sayso.run(&["mcp", "login", "mail"]).stderr, "--client-id");

    sayso.env("APP", "s/1");
    let (mut login, address) =
        begin(&sayso, &["--client-id", "app", "--client-secret-env", "APP", "--scope", "read", "--paste"]);
    let asked = address.query_pairs().into_owned().collect();
    let way_back = authority.books.lock().way_back(&asked);
    assert_eq!([&asked["client_id"], &asked["scope"]], ["app", "read"]);
    authority.books.lock().authorization = asked;
    login.send_line(&way_back);
    login.finish().ok();
    // The base 64 of `app:s%2F1`.
    assert_eq!(authority.books.lock().grants[0].1.as_deref(), Some("Basic YXBwOnMlMkYx"));
    assert_eq!(look(&sayso), "succeeded");
}

#[test]
fn unsound_metadata_stops_a_sign_in_before_it_starts() {
    let (sayso, authority) = scene();
    for (key, value, wanted) in [
        ("issuer", json!(authority.url()), "names another issuer"),
        ("code_challenge_methods_supported", json!(["plain"]), "PKCE with S256"),
        ("code_challenge_methods_supported", Value::Null, "PKCE with S256"),
        ("authorization_endpoint", json!("file:///authorize"), "needs HTTPS"),
    ] {
        let sound = std::mem::replace(&mut authority.books.lock().metadata[key], value);
        assert_has(&sayso.run(&["mcp", "login", "mail"]).stderr, wanted);
        authority.books.lock().metadata[key] = sound;
    }
    authority.books.lock().resource["resource"] = json!(authority.url().replace("/mcp", "/mc"));
    assert_has(&sayso.run(&["mcp", "login", "mail"]).stderr, "for another server");
    assert!(authority.books.lock().registrations.is_empty());
}

#[test]
fn an_unsound_answer_is_not_redeemed() {
    let (sayso, authority) = scene();
    let issuer = authority.books.lock().answer["iss"].clone();
    for (answer, wanted) in [
        (json!({ "code": "the-code", "iss": authority.url() }), "names another issuer"),
        (json!({ "code": "the-code" }), "does not name its issuer"),
        (json!({ "error": "access_denied", "iss": issuer }), "access_denied"),
    ] {
        authority.books.lock().answer = answer;
        let failed = sign_in(&sayso, &[]);
        assert_has(&failed.stderr, wanted);
        assert_eq!(failed.code, Some(1));
    }
    assert!(authority.books.lock().grants.is_empty());
}

#[test]
fn a_client_that_may_send_its_secret_only_in_the_body_signs_in_and_renews() {
    let (mut sayso, authority) = scene();
    authority.books.lock().is_peculiar = true;
    sign_in(sayso.env("APP", "s/1"), &["--client-id", "app", "--client-secret-env", "APP"]).ok();
    authority.books.lock().access = None;
    assert_eq!(look(&sayso), "succeeded");
}

#[test]
fn a_server_that_registers_no_clients_is_given_the_address_of_a_client_document() {
    let (sayso, authority) = scene();
    authority.books.lock().metadata["registration_endpoint"] = Value::Null;
    authority.books.lock().metadata["client_id_metadata_document_supported"] = true.into();
    assert_has(&sayso.run(&["mcp", "login", "mail"]).stderr, "set `public_url`");

    sayso.config(&format!("public_url = 'https://sayso.example.com'\n{}", settings(&sayso)));
    sign_in(&sayso, &[]).ok();
    authority.books.lock().access = None;
    assert_eq!(look(&sayso), "succeeded");

    let document = sayso.serve().anonymous().get("/oauth/client.json").ok();
    let asked = authority.books.lock().authorization.clone();
    let mut redirect: url::Url = asked["redirect_uri"].parse().unwrap();
    redirect.set_port(None).unwrap();
    assert_eq!([&document["client_id"], &document["redirect_uris"][0]], [&asked["client_id"], redirect.as_str()]);
    assert_eq!(document["client_id"], "https://sayso.example.com/oauth/client.json");
}
