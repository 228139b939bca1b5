//! `sayso doctor`. The holder checks what is inside the home, and this adds what only a command can see.

use std::fs;

use anyhow::Result;
use sayso_engine::{Finding, Page, ScheduleStatus, ScheduleView};
use sayso_text::show;

use super::{Context, serve};
use crate::home::Home;
use crate::output::{BAD, Exit, GOOD, Printout, WAITING, paint};
use crate::{agents, unix};

pub async fn run(cx: &Context, listen: &str) -> Result<Printout> {
    let (home, file) = (&cx.client.home, cx.client.home.config_file());
    let sound = format!("{}{}", file.display(), if file.exists() { "" } else { " is absent, so the defaults apply" });
    let mut items = vec![folder(home)];
    if items.iter().all(|it| it.ok) {
        items.push(match misnamed_settings(home) {
            Some(name) if home.config().is_ok() => {
                Finding::warning("config", format!("`{name}` is not read; rename it to {}", file.display()))
            }
            _ => Finding::new("config", home.config().map(|_| sound).map_err(|error| format!("{error:#}"))),
        });
    }
    // Asked first, since this process may take the home itself.
    let is_held = unix::connect(&home.socket()).await.is_ok();
    let server = home.holder().filter(|it| is_held && it.command == "serve");
    // A running server keeps its last sound settings, so it can be asked in spite of a broken file.
    if is_held || items.iter().all(|it| it.ok) {
        items.extend(inside(cx).await.unwrap_or_else(|error| vec![Finding::new("store", Err(format!("{error:#}")))]));
    }
    items.push(match server {
        Some(server) => Finding::new("port", Ok(format!("`sayso serve` is listening (process {})", server.pid))),
        None => match serve::bind(listen).await {
            Ok(_) => Finding::new("port", Ok(format!("{} is free, and no server is running", serve::address(listen)))),
            Err(error) => Finding::warning("port", error.to_string()),
        },
    });
    items.extend(agents::exposure(home.path()));
    items.extend(super::hook::findings().await);
    let exit = if items.iter().all(|finding| finding.ok) { Exit::Done } else { Exit::Error };
    let words = |page: &Page<Finding>| page.items.iter().map(line).collect::<Vec<_>>().join("\n");
    Ok(Printout::of(cx.json, &Page { items, next: None }, words)?.exit(exit))
}

/// A file that was probably meant to be `sayso.toml`, if there is none.
fn misnamed_settings(home: &Home) -> Option<String> {
    let entries = fs::read_dir(home.path()).ok().filter(|_| !home.config_file().exists())?;
    let mut names = entries.flatten().map(|entry| show::line(&entry.file_name().to_string_lossy()));
    names.find(|name| [".toml", "sayso.y", "sayso.tml"].iter().any(|it| name.to_lowercase().contains(it)))
}

fn folder(home: &Home) -> Finding {
    if let Err(error) = home.create() {
        return Finding::new("home", Err(error.to_string()));
    }
    let guarded = [home.path().to_owned(), home.config_file(), home.path().join("workflows")];
    match guarded.iter().find(|it| fs::metadata(it).is_ok_and(|found| unix::anyone_can_write(&found))) {
        Some(open) => {
            let open = open.to_string_lossy();
            let cure = format!("chmod o-w {}", shlex::try_quote(&open).unwrap_or_default());
            Finding::warning("home", format!("every account can change `{open}`, and so what Sayso does; run `{cure}`"))
        }
        None => Finding::new("home", Ok(home.path().display().to_string())),
    }
}

async fn inside(cx: &Context) -> Result<Vec<Finding>> {
    let mut findings = cx.client.get::<Page<Finding>>("/v1/doctor").await?.items;
    let lacks = |findings: &[Finding], part| findings.iter().all(|it| it.part != part);
    if lacks(&findings, "store") {
        findings.insert(0, Finding::new("store", Ok("it opens, and is in this version's format".into())));
    }
    findings.push(schedules(&cx.client.get::<Page<ScheduleView>>("/v1/schedules").await?.items));
    if lacks(&findings, "telegram") {
        findings.push(Finding::new("telegram", Ok("not set up; `sayso telegram setup` connects a bot".into())));
    }
    Ok(findings)
}

fn schedules(all: &[ScheduleView]) -> Finding {
    let active: Vec<_> = all.iter().filter(|it| it.status == ScheduleStatus::Active).collect();
    let count = format!("{} active", active.len());
    if active.iter().all(|it| it.served) {
        return Finding::new("schedules", Ok(count));
    }
    let cure = "run `sayso service install`, or keep `sayso serve` running";
    Finding::warning("schedules", format!("{count}, and no server is running here to fire them; {cure}"))
}

fn line(finding: &Finding) -> String {
    let mark = match (finding.ok, finding.warning) {
        (true, false) => paint(GOOD, "✓"),
        (true, true) => paint(WAITING, "!"),
        (false, _) => paint(BAD, "✗"),
    };
    format!("{mark} {}: {}", show::line(&finding.part), show::lines(&finding.text).replace('\n', "\n    "))
}
