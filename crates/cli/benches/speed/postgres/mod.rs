//! Approval runs on one PostgreSQL: against DBOS, on three replicas against one, and beside a frozen replica.

mod proxy;

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sayso_testkit::{Postgres, Sayso, Server};

use crate::approvals::{APPROVAL, AT_ONCE, Connection, home_with};
use crate::measure::{Report, percentile, time_ms};

const ROUND_TRIP: Duration = Duration::from_millis(5);
/// For each replica. So few leave the cores mostly idle, and the database's distance sets the pace.
const CLIENTS: usize = 4;
const FREEZES: usize = 30;
/// A run that has to wait for the frozen replica takes about this long.
const FROZEN_FOR: Duration = Duration::from_millis(400);

pub fn run() -> Result<()> {
    let postgres = Postgres::start();
    for setting in ["fsync", "synchronous_commit"] {
        ensure!(postgres.sql(&postgres.url("postgres"), &format!("SHOW {setting}")) == "on", "`{setting}` is off");
    }
    let mut report = Report::begin();
    let ours = Replicas::start(&postgres.new_database(), 1).rate(AT_ONCE)?;
    let theirs: f64 = crate::python("postgres/rival_dbos.py", &[&postgres.new_database()])?.trim().parse()?;
    report.show("DBOS: approval runs a second, 64 at once", theirs);
    report.show("Sayso: the same", ours);
    report.at_least("Sayso against DBOS, times", ours / theirs, 10.0);

    let ports = [postgres.port(), proxy::start(postgres.port(), ROUND_TRIP)?].map(|port| format!(":{port}/"));
    let distant = |count| Replicas::start(&postgres.new_database().replace(&ports[0], &ports[1]), count).rate(CLIENTS);
    let (one, three) = (distant(1)?, distant(3)?);
    report.show(&format!("One replica with {CLIENTS} clients, {ROUND_TRIP:?} from the database: runs a second"), one);
    report.show(&format!("Three with {CLIENTS} each"), three);
    report.at_least("Three against one, times", three / one, 2.5);

    let mut times = Replicas::start(&postgres.new_database(), 2).beside_a_frozen_one()?;
    report.show("A run beside a frozen replica, median ms", percentile(&mut times, 50)?);
    let worst = times.into_iter().fold(0.0, f64::max);
    report.at_most(&format!("The worst in {FREEZES} freezes of {FROZEN_FOR:?}, ms"), worst, 100.0);
    report.end()
}

struct Replicas {
    servers: Vec<Server>,
    token: String,
    _homes: Vec<Sayso>,
}

impl Replicas {
    fn start(database: &str, count: usize) -> Self {
        let settings = format!("store = '{database}'\n[model]\nprovider = 'none'\n");
        let homes: Vec<_> = (0..count).map(|_| home_with(&settings, &[])).collect();
        let token = homes[0].token("bench", "approver");
        Self { servers: homes.iter().map(Sayso::serve).collect(), token, _homes: homes }
    }

    /// Runs a second, once warm, with so many clients at each replica.
    fn rate(&self, clients: usize) -> Result<f64> {
        let during = |seconds| {
            let (began, length) = (Instant::now(), Duration::from_secs(seconds));
            let runs = thread::scope(|threads| {
                let all = self.servers.iter().flat_map(|server| std::iter::repeat_n(server, clients));
                let all: Vec<_> = all.map(|server| threads.spawn(move || self.time_runs(server, length))).collect();
                all.into_iter()
                    .map(|it| Ok(it.join().ok().context("a client broke down")??.len()))
                    .sum::<Result<usize>>()
            });
            runs.map(|runs| runs as f64 / began.elapsed().as_secs_f64())
        };
        during(1).and_then(|_| during(5))
    }

    /// The milliseconds of each run that one client starts within `length`.
    fn time_runs(&self, server: &Server, length: Duration) -> Result<Vec<f64>> {
        let (began, mut connection, mut times) = (Instant::now(), Connection::open(server, &self.token)?, Vec::new());
        while began.elapsed() < length {
            times.push(time_ms(|| connection.run(APPROVAL))?);
        }
        Ok(times)
    }

    /// Times runs at the first replica, while the second is frozen in the middle of its work.
    fn beside_a_frozen_one(&self) -> Result<Vec<f64>> {
        let (steady, frozen, is_over) = (&self.servers[0], &self.servers[1], AtomicBool::new(false));
        self.time_runs(steady, FROZEN_FOR)?;
        let load = || {
            while !is_over.load(Ordering::Relaxed) {
                // A freeze may fail the frozen replica's own runs.
                let _ = self.time_runs(frozen, FROZEN_FOR);
            }
        };
        let freeze = |_| -> Result<Vec<f64>> {
            thread::sleep(Duration::from_millis(200));
            frozen.process.freeze();
            thread::scope(|threads| {
                let timing = threads.spawn(|| self.time_runs(steady, FROZEN_FOR));
                thread::sleep(FROZEN_FOR);
                frozen.process.thaw();
                timing.join().ok().context("the client broke down")?
            })
        };
        thread::scope(|threads| {
            (0..AT_ONCE / 4).for_each(|_| drop(threads.spawn(load)));
            let times = (0..FREEZES).map(freeze).collect::<Result<Vec<_>>>();
            is_over.store(true, Ordering::Relaxed);
            times.map(|times| times.concat())
        })
    }
}
