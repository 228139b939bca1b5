//! Several `sayso serve` processes on one real PostgreSQL, each with its own copy of one home.

mod agreement;
mod chaos;
mod failover;
mod gate;
mod gateway;
mod live;
mod pooler;
mod runs;
mod telegram;
mod upgrade;

use sayso_testkit::{Client, McpServer, Postgres, Replication, Response, Sayso, Server, eventually};
use serde_json::{Value, json};

use crate::outside::sayso;

/// For tests that wait for a lease to run out, or for polling.
const SHORT_LEASE: &str = "[replicas]\nlease = '3s'\n";
/// Polling comes round less often than a test may wait, so only a hint or a handover can make such a test pass.
const LONG_LEASE: &str = "[replicas]\nlease = '10m'\n";
const ALLOW_SLOW: &str = "[[rules]]\ntool = 'mail.slow'\nverdict = 'allow'\n";

const WORKFLOWS: [(&str, &str); 5] = [
    ("send", "[{ id: send, tool: mail.send, args: { to: '${{ run.id }}', body: hi } }]"),
    ("slow", "[{ id: slow, tool: mail.slow, args: { ms: 0 } }, { id: look, tool: mail.lookup, args: { key: k } }]"),
    ("confirm", "[{ id: confirm, tool: mail.confirm }]"),
    (
        "twice",
        "[{ id: first, tool: mail.send, args: { to: ann, body: hi } },
          { id: second, tool: mail.send, args: { to: bo, body: hi } }]",
    ),
    (
        "beside",
        "[{ id: slow, tool: mail.slow, args: { ms: 0 } },
          { id: send, needs: [], tool: mail.send, args: { to: '${{ run.id }}', body: hi } },
          { id: pause, needs: [send], wait: 100ms },
          { id: look, needs: [pause], tool: mail.lookup, args: { key: k } }]",
    ),
];

/// A database, the recording server `mail`, and the tokens of the owner `ann` and the agent `bot`.
struct Fleet {
    mail: McpServer,
    url: String,
    settings: String,
    tokens: [String; 2],
    postgres: Postgres,
}

struct Replica {
    server: Server,
    home: Sayso,
    /// The owner's.
    api: Client,
}

impl Fleet {
    fn new(settings: &str) -> Self {
        Self::before(McpServer::start(), settings)
    }

    fn before(mail: McpServer, settings: &str) -> Self {
        let postgres = Postgres::start();
        let url = postgres.new_database();
        Self::on(postgres, mail, &url, url.clone(), settings)
    }

    /// Also gives the standby. The replicas are told of both servers, at `host`.
    fn with_standby(postgres: Postgres, replication: Replication, host: &str, settings: &str) -> (Self, Postgres) {
        let standby = postgres.standby(replication);
        let (password, first, second) = (Postgres::PASSWORD, postgres.port(), standby.port());
        let both = |host: &str| format!("postgres://sayso:{password}@{host}:{first},{host}:{second}/postgres");
        let store = format!("{}?sslmode=disable", both(host));
        let url = format!("{}?target_session_attrs=read-write", both("127.0.0.1"));
        (Self::on(postgres, McpServer::start(), &store, url, settings), standby)
    }

    /// The replicas reach the database at `store`, and the test at `url`.
    fn on(postgres: Postgres, mail: McpServer, store: &str, url: String, settings: &str) -> Self {
        let server = mail.stdio_toml("mail");
        let settings =
            format!("store = '{store}'\n[model]\nprovider = 'none'\n{server}trust_read_only = true\n{settings}");
        let mut fleet = Self { mail, url, settings, tokens: Default::default(), postgres };
        let home = fleet.home();
        fleet.tokens = [home.token("ann", "owner"), home.token("bot", "agent")];
        fleet
    }

    /// One more copy of the home.
    fn home(&self) -> Sayso {
        let home = sayso();
        home.config(&self.settings);
        for (name, steps) in WORKFLOWS {
            home.workflow(name, &format!("name: {name}\nsteps: {steps}"));
        }
        home
    }

    fn serve(&self, home: Sayso) -> Replica {
        let server = home.serve();
        Replica { api: server.client(&self.tokens[0]), server, home }
    }

    fn replicas<const N: usize>(&self) -> [Replica; N] {
        std::array::from_fn(|_| self.serve(self.home()))
    }

    #[track_caller]
    fn sql(&self, statement: &str) -> String {
        self.postgres.sql(&self.url, statement)
    }

    fn agent(&self, at: &Replica) -> Client {
        at.server.client(&self.tokens[1])
    }
}

impl Replica {
    /// Gives the run once it has parked or ended.
    #[track_caller]
    fn run(&self, workflow: &str) -> Value {
        self.api.post("/v1/runs?wait=true", json!({ "workflow": workflow })).ok()
    }

    /// Gives the run as soon as it has started.
    #[track_caller]
    fn start(&self, workflow: &str) -> Value {
        self.api.post("/v1/runs", json!({ "workflow": workflow })).ok()
    }

    #[track_caller]
    fn read(&self, run: &Value) -> Value {
        self.api.get(&format!("/v1/runs/{}", id(run))).ok()
    }

    #[track_caller]
    fn sees(&self, run: &Value, status: &str) -> Value {
        eventually(&format!("the run is {status}"), || Some(self.read(run)).filter(|run| run["status"] == status))
    }

    fn decide(&self, approval: &Value, decision: &str) -> Response {
        let body = json!({ "decision": decision, "digest": approval["digest"] });
        self.api.post(&format!("/v1/approvals/{}", id(approval)), body)
    }

    #[track_caller]
    fn items(&self, path: &str) -> Vec<Value> {
        self.api.get(path).ok()["items"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn pending(&self) -> Value {
        eventually("an approval is pending", || self.items("/v1/approvals?status=pending").pop())
    }
}

#[track_caller]
fn id(thing: &Value) -> &str {
    thing["id"].as_str().unwrap_or_else(|| panic!("there is no id in {thing:#}"))
}

#[track_caller]
fn step<'a>(run: &'a Value, name: &str) -> &'a Value {
    run["steps"].as_array().unwrap().iter().find(|step| step["id"] == name).unwrap()
}

#[track_caller]
fn assert_says(text: impl ToString, wanted: &str) {
    let text = text.to_string();
    assert!(text.contains(wanted), "{wanted:?} is missing from {text}");
}
