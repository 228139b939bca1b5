//! The examples, which are compiled into the binary.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::ValueEnum;
use sayso_config::{Config, Transport};
use sayso_policy::gate::Rule;
use sayso_text::show;
use serde::Serialize;
use toml_edit::DocumentMut;

use super::podcast::{self, Podcast};
use crate::commands::Context;
use crate::home::Home;
use crate::output::Printout;
use crate::unix;
use sayso_engine::{Draft, Trust};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Example {
    /// Tightens a dictated brief, and queues it after one approval. It needs Python
    Podcast,
    /// Tells you when the disk is filling up
    DiskAlert,
    /// Runs a command, and explains why it failed
    ExplainFailure,
    /// Mails you a digest each morning
    MorningDigest,
    /// Tells you which of some pages fail
    SiteWatch,
    /// Finds old files, and asks what to do with them
    TidyUp,
}

macro_rules! text {
    ($($path:literal),+) => { include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/", $($path),+)) };
}
macro_rules! workflow {
    ($name:literal) => {
        &[(concat!("workflows/", $name, ".yaml"), text!($name, ".yaml"))]
    };
}
macro_rules! home {
    ($name:literal: $($path:literal),+) => { &[$(($path, text!($name, "/", $path))),+] };
}

impl Example {
    /// Each with its path in the home.
    fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Podcast => home!("podcast":
                "workflows/podcast.yaml", "workspace/house-rules.md",
                "servers/admin.py", "servers/stdio.py"),
            Self::DiskAlert => workflow!("disk-alert"),
            Self::ExplainFailure => workflow!("explain-failure"),
            Self::MorningDigest => workflow!("morning-digest"),
            Self::SiteWatch => workflow!("site-watch"),
            Self::TidyUp => workflow!("tidy-up"),
        }
    }

    fn settings(self) -> Option<&'static str> {
        (self == Self::Podcast).then_some(text!("podcast/sayso.toml"))
    }

    fn how_to_start(self, home: &Home) -> String {
        let sayso = home.invocation();
        if self == Self::Podcast {
            let workspace = home.workspace();
            let workspace = workspace.to_string_lossy();
            let workspace = shlex::try_quote(&workspace).unwrap_or_default();
            return format!(
                "{sayso} --workspace {workspace} chat --conversation podcast\n\
                 > /use podcast\n\
                 > Um, so the host opens with the Vasa, and, uh, keep it to ten minutes, no, fifteen minutes."
            );
        }
        // A workflow opens with a comment that says how to use it.
        let lines = self.files().iter().flat_map(|(_, text)| text.lines().map_while(|line| line.strip_prefix('#')));
        let shown = |line: &str| match line.strip_prefix(" sayso ") {
            Some(rest) => format!("{sayso} {rest}"),
            None => line.strip_prefix(' ').unwrap_or(line).to_owned(),
        };
        lines.map(shown).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Default, Serialize)]
struct Added {
    added: Vec<String>,
    /// The files that were there, and are not the example's.
    kept: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<&'static str>,
    next: String,
}

pub async fn add(cx: &Context, example: Example, own: &Podcast) -> Result<Printout> {
    let home = &cx.client.home;
    ensure!(
        example == Example::Podcast || !own.is_given(),
        "a server, a tool and rules go only with `--example podcast`"
    );
    let (mut draft, mut outcome) = (home.edit()?, Added { next: example.how_to_start(home), ..Added::default() });
    outcome.notice = (example == Example::Podcast).then_some(podcast::NOTICE);
    let (mut files, mut changes) = (Vec::new(), Vec::new());
    for (name, text) in example.files() {
        let text = match *name {
            "workflows/podcast.yaml" => {
                let (workflow, added) = own.point(home, &mut draft, text).await?;
                changes.extend(added);
                workflow
            }
            "workspace/house-rules.md" => own.house_rules()?.unwrap_or_else(|| (*text).into()),
            "servers/admin.py" if own.has_server() => continue,
            _ => (*text).into(),
        };
        files.push((name, text));
    }
    let merged = example.settings().map(|settings| merge(&mut draft, settings, home, own.has_server())).transpose();
    changes.extend(
        merged.context("the example was not added; give it a home of its own with `--home DIR`")?.into_iter().flatten(),
    );
    for (name, text) in &files {
        let path = home.path().join(name);
        if create(&path, text).with_context(|| format!("cannot write `{}`", path.display()))? {
            outcome.added.push((**name).into());
        } else if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            outcome.kept.push((**name).into());
        }
    }
    if !changes.is_empty() {
        draft.save()?;
        outcome.added.extend(changes.iter().map(|change| format!("sayso.toml: {change}")));
    }
    Printout::of(cx.json, &outcome, |it| {
        let list = |heading: String, items: &[String]| match items {
            [] => String::new(),
            items => format!("{heading}:\n  {}\n", items.join("\n  ")),
        };
        let place = home.path().display();
        let added = match list(format!("Added to `{place}`"), &it.added) {
            none if none.is_empty() => format!("Nothing is missing from `{place}`.\n"),
            added => added,
        };
        let again = if own.is_given() { ". Delete one, and run this again, to have it made anew" } else { "" };
        let kept = list(format!("Yours are kept, though they differ from the example's{again}"), &it.kept);
        let notice = it.notice.map(|it| format!("{it}\n\n")).unwrap_or_default();
        show::lines(&format!("{added}{kept}\n{notice}{}", it.next))
    })
}

/// Adds the servers, look-ups and rules of `settings` that `draft` lacks, and names them.
fn merge(draft: &mut Draft, settings: &str, home: &Home, has_own_server: bool) -> Result<Vec<String>> {
    let wanted = Config::parse(settings, None).map_err(|mistakes| anyhow!(mistakes.render("the example")))?;
    let mut changes = Vec::new();
    for (name, mut server) in wanted.servers.into_iter().filter(|(name, _)| !has_own_server || name != podcast::SERVER)
    {
        let as_shipped = server.transport.clone();
        if let Transport::Stdio { cwd, .. } = &mut server.transport {
            // The example's paths start from here, wherever Sayso is started.
            *cwd = Some(home.workspace());
        }
        if let Some(own) = draft.config.servers.get(&name) {
            // The workflow would send the example's calls to it.
            ensure!([server.transport, as_shipped].contains(&own.transport), "you have another server called `{name}`");
            continue;
        }
        draft.add(&name, &server.transport)?;
        draft.trust(&name, &Trust { named: server.read_only, marked: server.trust_read_only })?;
        changes.push(format!("the server `{name}`"));
    }
    if wanted.web.wikipedia.is_some() && draft.config.web.wikipedia.is_none() {
        draft.edit(|it| it.entry("web").or_insert_with(toml_edit::table)["wikipedia"] = toml_edit::value(true))?;
        changes.push("look-ups in Wikipedia".into());
    }
    let document: DocumentMut = settings.parse()?;
    let tables = document.get("rules").and_then(|it| it.as_array_of_tables()).into_iter().flatten();
    for (rule, table) in wanted.rules.iter().zip(tables) {
        let is_same = |own: &Rule| {
            (own.pattern(), own.verdict) == (rule.pattern(), rule.verdict) && own.when.is_none() && own.caller.is_none()
        };
        if !draft.config.rules.iter().any(is_same) {
            draft.append(&format!("[[rules]]\n{table}"))?;
            changes.push(format!("a `{}` rule for `{}`", rule.verdict.as_str(), rule.pattern()));
        }
    }
    Ok(changes)
}

/// Writes the whole file or nothing, and says whether the name was free.
fn create(path: &Path, text: &str) -> std::io::Result<bool> {
    let folder = path.parent().unwrap_or(path);
    unix::create_private_folder(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(text.as_bytes())?;
    match new.persist_noclobber(path) {
        Ok(_) => Ok(true),
        Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(failed) => Err(failed.error),
    }
}
