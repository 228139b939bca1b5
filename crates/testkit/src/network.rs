//! A second host, joined to the test by links that can be cut. Both ends are network namespaces of the test's own, so
//! the machine's interfaces never change.

use std::process::Command;

use rustix::process::geteuid;

use crate::process::Process;

const INSIDE: &str = "SAYSO_IN_OWN_NETWORK";
/// No interface has this address, so a frame that is sent to it is dropped, and its sender is not told.
const NOWHERE: &str = "02:00:00:00:00:00";

/// Link `n` joins the test at `10.0.n.1` to this host at `10.0.n.2`.
pub struct Host {
    /// Keeps the namespace alive.
    holder: Process,
}

impl Host {
    /// Runs the calling test again in a namespace, and gives a host only to that run. The first run gets `None` once
    /// the second has passed.
    pub fn with_links(links: usize) -> Option<Self> {
        if std::env::var_os(INSIDE).is_none() {
            run_again_inside();
            return None;
        }
        let mut holder = Process::spawn(Command::new("unshare").args(["--net", "sh", "-c", "echo ready; exec cat"]));
        holder.wait_for("ready");
        let host = Self { holder };
        host.at_both_ends(|_, _| "link set lo up".into());
        for link in 0..links {
            let pair = format!("link add link{link} type veth peer name link{link} netns {}", host.holder.pid());
            ip(Command::new("ip"), &pair);
            host.at_both_ends(|own, _| format!("address add 10.0.{link}.{own}/24 dev link{link}"));
            host.at_both_ends(|_, _| format!("link set link{link} up"));
        }
        Some(host)
    }

    /// Where the test reaches this host over `link`.
    pub fn address(&self, link: usize) -> String {
        format!("10.0.{link}.2")
    }

    /// Drops every packet on `link`, in both directions.
    pub fn cut(&self, link: usize) {
        self.at_both_ends(|_, other| format!("neighbour replace 10.0.{link}.{other} dev link{link} lladdr {NOWHERE}"));
    }

    pub fn heal(&self, link: usize) {
        self.at_both_ends(|_, other| format!("neighbour delete 10.0.{link}.{other} dev link{link}"));
    }

    /// The option that has `nsenter` start a program on this host.
    pub(crate) fn entrance(&self) -> String {
        format!("--net=/proc/{}/ns/net", self.holder.pid())
    }

    /// `arguments` is given the last part of one end's address, and of the other's.
    fn at_both_ends(&self, arguments: impl Fn(u8, u8) -> String) {
        let mut there = Command::new("nsenter");
        there.arg(self.entrance()).arg("ip");
        ip(Command::new("ip"), &arguments(1, 2));
        ip(there, &arguments(2, 1));
    }
}

fn ip(mut command: Command, arguments: &str) {
    Process::spawn(command.args(arguments.split(' '))).finish().ok();
}

fn run_again_inside() {
    let mut again = Command::new("unshare");
    if !geteuid().is_root() {
        // Not mapped to root, as whom PostgreSQL refuses to run.
        again.args(["--map-current-user", "--keep-caps"]);
    }
    again.arg("--net").arg(std::env::current_exe().expect("the test has a path")).env(INSIDE, "1");
    again.args(["--nocapture", "--exact", std::thread::current().name().expect("a test's thread has its name")]);
    let output = again.output().expect("`unshare` starts");
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{printed}");
    assert!(output.status.success() && printed.contains("1 passed"), "the test failed in its namespace");
}
