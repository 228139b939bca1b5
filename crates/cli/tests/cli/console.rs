//! People, sessions and the checks around the console's cookie, through the real binary.

use sayso_testkit::{Client, Sayso, Server};
use serde_json::{Value, json};

const WRITE: &str = "name: write\nsteps:\n  - { id: save, tool: files.write, args: { path: a.txt, content: hi } }\n";
const PASSWORD: &str = "correct horse battery";

pub fn home(config: &str) -> Sayso {
    let sayso = crate::scene::sayso();
    sayso.config(&format!("{config}\n[model]\nprovider = \"none\"\n")).workflow("write", WRITE);
    sayso
}

fn code(url: &str) -> Value {
    json!({ "code": url.trim().rsplit('#').next().unwrap() })
}

/// A client with the cookie alone, and one with the CSRF token too.
fn sign_in(server: &Server, proof: Value) -> (Client, Client) {
    let response = server.anonymous().post("/v1/sign-in", proof);
    let cookie = response.headers.get("set-cookie").cloned();
    let who = response.ok();
    let bare = server.anonymous().with_header("cookie", cookie.unwrap().split(';').next().unwrap());
    let page = bare.with_header("x-csrf-token", who["session"]["csrf"].as_str().unwrap());
    (bare, page)
}

pub fn owner(sayso: &Sayso, server: &Server) -> Client {
    sign_in(server, code(&sayso.run(&["link"]).ok())).1
}

pub fn invited(owner: &Client, server: &Server, name: &str) -> Client {
    let link = owner.post("/v1/people", json!({ "name": name, "role": "approver" })).ok();
    sign_in(server, code(link["url"].as_str().unwrap())).1
}

#[test]
fn a_log_gets_no_link() {
    let log = home("").serve().terminate();
    assert!(log.stderr.contains("`sayso link`") && !(log.stdout + &log.stderr).contains("sign-in#"));
}

#[test]
fn the_ways_in_that_a_removed_person_made_for_others_are_listed_and_end() {
    let sayso = home("");
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    let url = |link: Value| code(link["url"].as_str().unwrap());
    let bo = sign_in(&server, url(owner.post("/v1/people", json!({ "name": "bo", "role": "owner" })).ok())).1;
    let token = |by: &Client, name: &str, role: &str| {
        server.client(by.post("/v1/tokens", json!({ "name": name, "role": role })).ok()["token"].as_str().unwrap())
    };
    let (deputy, kept) = (token(&bo, "deputy", "owner"), token(&owner, "kept", "agent"));
    let bot = token(&deputy, "bot", "agent");
    let held = bot.post("/v1/runs?wait=true", json!({ "workflow": "write" })).ok();
    let joined = invited(&bo, &server, "di");
    let invitation = url(bo.post("/v1/people", json!({ "name": "cy", "role": "owner" })).ok());
    let as_owner = sign_in(&server, url(bo.post("/v1/people/owner/link", json!({})).ok())).1;

    let ended = owner.send("DELETE", "/v1/people/bo", None).ok()["ended"].take();
    assert_eq!(ended, json!(["a token of deputy", "a sign-in link of cy", "a session of owner", "a token of bot"]));
    let statuses = [&deputy, &bot, &as_owner, &kept, &joined, &owner].map(|it| it.get("/v1/runs").status);
    assert_eq!(statuses, [401, 401, 401, 200, 200, 200]);
    assert_eq!(server.anonymous().post("/v1/sign-in", invitation).status, 401);
    assert_eq!(owner.get(&format!("/v1/runs/{}", held["id"].as_str().unwrap())).ok()["status"], "cancelled");
}

#[test]
fn a_link_signs_in_once_however_many_try_it() {
    let sayso = home("");
    let server = sayso.serve();
    let proof = code(&sayso.run(&["link"]).ok());
    let client = server.anonymous();
    let answers: Vec<_> = std::thread::scope(|scope| {
        let tries: Vec<_> = (0..5).map(|_| scope.spawn(|| client.post("/v1/sign-in", proof.clone()))).collect();
        tries.into_iter().map(|it| it.join().unwrap()).collect()
    });
    let (won, lost): (Vec<_>, Vec<_>) = answers.into_iter().partition(|it| it.status == 200);
    assert_eq!(lost.iter().map(|it| it.status).collect::<Vec<_>>(), [401; 4]);
    assert_eq!((&won[0].body["name"], &won[0].body["role"]), (&json!("owner"), &json!("owner")));
    assert!(won[0].headers["set-cookie"].ends_with("; HttpOnly; SameSite=Strict"), "{:?}", won[0].headers);
}

#[test]
fn the_cookie_decides_only_from_our_own_page() {
    let sayso = home("allowed_origins = [\"https://app.example\"]");
    let server = sayso.serve();
    let (bare, page) = sign_in(&server, code(&sayso.run(&["link"]).ok()));
    let approval = page.post("/v1/runs?wait=true", json!({ "workflow": "write" })).ok()["approvals"][0].clone();
    let path = format!("/v1/approvals/{}?wait=true", approval["id"].as_str().unwrap());
    let yes = json!({ "decision": "approve", "digest": approval["digest"] });
    for refused in [
        bare.clone(),
        bare.with_header("x-csrf-token", "a guess"),
        page.with_header("origin", "https://elsewhere.example"),
        page.with_header("origin", "https://app.example"),
        page.with_header("sec-fetch-site", "same-site"),
        page.with_header("host", "rebound.example"),
    ] {
        assert_eq!(refused.post(&path, yes.clone()).status, 403, "{refused:?}");
    }
    assert_eq!(bare.get(&path).ok()["status"], "pending");
    assert_eq!(sayso.read("a.txt"), None);
    assert_eq!(page.with_header("origin", &server.url).post(&path, yes).ok()["status"], "succeeded");
}

#[test]
fn pages_hold_no_data_and_come_under_a_strict_policy() {
    let sayso = home("");
    let server = sayso.serve();
    let run = owner(&sayso, &server).post("/v1/runs?wait=true", json!({ "workflow": "write" })).ok();
    let (visitor, id) = (server.anonymous(), run["approvals"][0]["id"].as_str().unwrap());
    let page = visitor.get(&format!("/approvals/{id}"));
    assert_eq!((page.status, &page.body), (200, &visitor.get("/").body));
    for directive in ["default-src 'none'", "script-src 'self';", "img-src 'self';", "frame-ancestors 'none'"] {
        assert!(page.headers["content-security-policy"].contains(directive), "{directive}");
    }
    for path in [&format!("/v1/approvals/{id}"), "/v1/feed", "/v1/overview", "/v1/session", "/v1/people"] {
        assert_eq!(visitor.get(path).status, 401, "{path}");
    }
    assert_eq!(visitor.with_header("host", "rebound.example").get("/").status, 403);
}

#[test]
fn an_invited_approver_has_their_role_until_they_are_removed() {
    let sayso = home("");
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    let second = invited(&owner, &server, "second");
    let token = sayso.token("second", "approver");
    assert_eq!(second.get("/v1/session").ok()["role"], "approver");
    assert_eq!(second.post("/v1/people", json!({ "name": "third", "role": "owner" })).status, 403);
    assert_eq!(second.post("/v1/people/owner/link", json!({})).status, 403);
    assert_eq!(server.client(&token).post("/v1/people/second/link", json!({})).status, 403);
    assert_eq!(second.post("/v1/people/second/link", json!({})).status, 201);
    assert_eq!(second.get("/v1/sessions").ok()["items"].as_array().unwrap().len(), 1);
    assert_eq!(owner.post("/v1/tokens", json!({ "name": "second", "role": "agent" })).status, 409);

    let unused = owner.post("/v1/people/second/link", json!({})).ok();
    assert_eq!(unused["loopback"], true);
    assert_eq!(owner.send("DELETE", "/v1/people/second", None).status, 204);
    owner.post("/v1/people", json!({ "name": "second", "role": "owner" })).ok();
    assert_eq!(second.get("/v1/runs").status, 401);
    assert_eq!(server.client(&token).get("/v1/runs").status, 401);
    assert_eq!(server.anonymous().post("/v1/sign-in", code(unused["url"].as_str().unwrap())).status, 401);
}

#[test]
fn a_new_password_needs_the_old_one_and_ends_other_sessions() {
    let sayso = home("");
    let server = sayso.serve();
    let first = owner(&sayso, &server);
    assert_eq!(first.post("/v1/session/password", json!({ "password": "short" })).status, 422);
    first.post("/v1/session/password", json!({ "password": PASSWORD })).ok();
    let (_, second) = sign_in(&server, json!({ "name": "owner", "password": PASSWORD }));
    assert_eq!(second.post("/v1/session/password", json!({ "password": "another long one" })).status, 403);
    second.post("/v1/session/password", json!({ "current": PASSWORD, "password": "another long one" })).ok();
    assert_eq!((first.get("/v1/runs").status, second.get("/v1/runs").status), (401, 200));

    let id = second.get("/v1/session").ok()["session"]["id"].clone();
    second.send("DELETE", &format!("/v1/sessions/{}", id.as_str().unwrap()), None).ok();
    assert_eq!(second.get("/v1/runs").status, 401);
}

#[test]
fn guesses_are_limited_and_never_lock_out_a_link() {
    let sayso = home("");
    let server = sayso.serve();
    for guess in [json!({ "name": "owner", "password": "not the password" }), json!({ "code": "not a code" })] {
        let mut statuses = (0..50).map(|_| server.anonymous().post("/v1/sign-in", guess.clone()).status);
        assert_eq!(statuses.find(|status| *status != 401), Some(429));
    }
    assert_eq!(owner(&sayso, &server).get("/v1/session").ok()["name"], "owner");
}

#[test]
fn conversations_are_private_and_the_audit_log_pages_backwards() {
    let sayso = home("");
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    let second = invited(&owner, &server, "owner2");
    for (client, conversation) in [(&owner, "a"), (&second, "b")] {
        client.post("/v1/chat", json!({ "message": "/run write", "conversation": conversation })).ok();
        let listed = client.get("/v1/conversations").ok()["items"].clone();
        assert_eq!(listed, json!([{ "name": conversation, "title": "/run write", "last_at": listed[0]["last_at"] }]));
    }
    let (mut backwards, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(at) = cursor {
        let page = owner.get(&format!("/v1/audit/latest?limit=3&cursor={at}")).ok();
        backwards.extend(page["items"].as_array().unwrap().iter().cloned());
        cursor = page["next"].as_str().map(str::to_owned);
    }
    backwards.reverse();
    assert_eq!(Value::from(backwards), owner.get("/v1/audit").ok()["items"]);

    let agent = server.client(&sayso.token("bot", "agent"));
    for path in ["/v1/feed", "/v1/overview", "/v1/audit/latest", "/v1/sessions", "/v1/workflows/write/source"] {
        assert_eq!(agent.get(path).status, 403, "{path}");
    }
}

#[test]
fn an_outline_tells_allowed_held_and_denied_steps_apart() {
    let sayso = home("[[rules]]\ntool = \"files.delete\"\nverdict = \"deny\"\nreason = \"keep it\"");
    let server = sayso.serve();
    let source =
        format!("{WRITE}  - {{ id: now, tool: time.now }}\n  - {{ id: bin, tool: files.delete, args: {{ path: a }} }}");
    let outline = owner(&sayso, &server).post("/v1/outline", json!({ "source": source })).ok();
    let steps = outline["steps"].as_array().unwrap().iter().map(|it| json!([it["id"], it["gated"], it["denied"]]));
    assert_eq!(steps.collect::<Value>(), json!([["save", true, null], ["now", false, null], ["bin", true, "keep it"]]));
}

fn found(client: &Client, query: &str) -> Vec<Value> {
    client.get(&format!("/v1/audit/latest?{query}")).ok()["items"].as_array().unwrap().clone()
}

#[test]
fn a_search_finds_a_denied_call_with_its_rule_and_pages_through_the_matches() {
    let sayso = home("[[rules]]\ntool = \"files.write\"\nverdict = \"deny\"\nreason = \"keep it\"");
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    let runs = [(); 2].map(|()| owner.post("/v1/runs?wait=true", json!({ "workflow": "write" })).ok()["id"].take());

    let first = owner.get("/v1/audit/latest?q=A.TXT&limit=1").ok();
    let (entry, call) = (&first["items"][0], &first["items"][0]["payload"]);
    assert_eq!(json!([entry["action"], entry["run"]]), json!(["refused", runs[1]]));
    assert_eq!(json!([call["rule"], call["reason"], call["requester"]]), json!([1, "keep it", "owner"]));
    let rest = found(&owner, &format!("q=A.TXT&cursor={}", first["next"].as_str().unwrap()));
    assert_eq!((rest.len(), &rest[0]["run"]), (1, &runs[0]));
    assert_eq!(
        ["action=denied,refused", "q=b.txt", "q=a.txt&action=called"].map(|it| found(&owner, it).len()),
        [2, 0, 0]
    );
}

#[test]
fn the_audit_trail_names_both_people_and_the_grant_that_was_used() {
    let sayso = home("");
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    let ann = invited(&owner, &server, "ann");
    let start = || owner.post("/v1/runs?wait=true", json!({ "workflow": "write" })).ok();
    let held = start()["approvals"][0].take();
    let url = format!("/v1/approvals/{}?wait=true", held["id"].as_str().unwrap());
    ann.post(&url, json!({ "decision": "approve", "digest": held["digest"] })).ok();
    let call = found(&owner, "q=ANN&action=finished")[0]["payload"].take();
    assert_eq!(json!([call["requester"], call["approver"], call["status"]]), json!(["owner", "ann", "succeeded"]));

    let terms = json!({ "tool": "files.write", "args": { "path": "a.txt" }, "free": ["content"] });
    let grant = owner.post("/v1/grants", terms).ok()["id"].as_str().unwrap().to_owned();
    let run = start();
    let uses = found(&owner, &format!("q={grant}&action=called"));
    assert_eq!((uses.len(), &uses[0]["run"]), (1, &run["id"]));
    assert_eq!(uses[0]["payload"]["reason"], format!("owner gave grant {grant}"));
}

#[test]
fn a_grant_cannot_fix_and_free_one_argument_and_a_repeat_makes_no_second() {
    let sayso = home("");
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    let give = |free: &[&str]| {
        owner.post("/v1/grants", json!({ "tool": "files.write", "args": { "path": "a.txt" }, "free": free }))
    };
    assert!((400..500).contains(&give(&["path", "content"]).status));
    assert_eq!(give(&["content"]).ok()["id"], give(&["content"]).ok()["id"]);
    assert_eq!(owner.get("/v1/grants").ok()["items"].as_array().unwrap().len(), 1);
}

#[test]
fn a_rewind_with_a_changed_input_runs_again_the_earlier_step_that_read_it() {
    let sayso = home("");
    let source = json!({
        "name": "greet",
        "inputs": { "who": { "type": "string", "default": "ann" } },
        "steps": [{ "id": "first", "set": "${{ inputs.who }}" }, { "id": "second", "set": "${{ steps.first }}" }],
    });
    sayso.workflow("greet", &source.to_string());
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    let old = owner.post("/v1/runs?wait=true", json!({ "workflow": "greet" })).ok();
    let url = format!("/v1/runs/{}/rewind?wait=true", old["id"].as_str().unwrap());
    let new = owner.post(&url, json!({ "step": "second", "input": { "who": "bo" } })).ok();
    assert_eq!([&old, &new].map(|run| run["steps"][1]["output"].as_str()), [Some("ann"), Some("bo")]);
}
