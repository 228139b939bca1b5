//! What must hold for every input to each of Sayso's parsers. The seeded tests and the fuzzer check the same
//! properties, and start from the same seeds.
//!
//! Internal to Sayso: this crate has no stable API.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a property fails by panicking")]

mod files;
mod import;
mod media;
mod sentences;
mod surfaces;
mod times;

use std::path::Path;
use std::sync::LazyLock;

/// One parser, or a few that read the same kind of text.
pub struct Target {
    pub name: &'static str,
    /// Files in `seeds/`, or the tables of another crate's tests.
    seeds: &'static [&'static str],
    property: Property,
    /// How many inputs the seeded test tries.
    pub cases: u32,
}

enum Property {
    Text(fn(&str)),
    Bytes(fn(&[u8])),
}

const fn text(name: &'static str, property: fn(&str), cases: u32, seeds: &'static [&'static str]) -> Target {
    Target { name, seeds, property: Property::Text(property), cases }
}

const fn bytes(name: &'static str, property: fn(&[u8]), cases: u32, seeds: &'static [&'static str]) -> Target {
    Target { name, seeds, property: Property::Bytes(property), cases }
}

pub static TARGETS: [Target; 25] = [
    bytes("text", files::text, 1000, &["requests"]),
    text("json", files::json, 2000, &["json", "import"]),
    text("template", files::template, 400, &["workflow/expressions.txt"]),
    text("workflow", files::workflow, 600, &["workflow/graphs.txt", "workflow/mistakes.txt"]),
    text("settings", files::settings, 400, &["config/settings.txt", "rules"]),
    text("variables", files::variables, 2000, &["import"]),
    text("import", import::servers, 1000, &["import"]),
    text("duration", times::duration, 2000, &["text/durations.txt"]),
    text("moment", times::moment, 1000, &["text/moments.txt"]),
    text("schedule", times::schedule, 1000, &["text/timings.txt", "text/requests.txt", "text/changes.txt"]),
    text("route", sentences::route, 2000, &["requests", "turns"]),
    text("tokens", sentences::tokens, 300, &["requests"]),
    text("plan", sentences::plan, 300, &["requests"]),
    text("revise", sentences::revise, 200, &["changes"]),
    text("question", sentences::question, 300, &["requests"]),
    text("dictation", sentences::dictation, 300, &["dictations"]),
    text("claims", sentences::claims, 500, &["replies"]),
    text("model-reply", sentences::model_reply, 200, &["replies"]),
    text("chat", surfaces::chat, 100, &["turns"]),
    text("rest", surfaces::rest, 200, &["rest"]),
    text("gateway", surfaces::gateway, 500, &["gateway"]),
    text("seal", surfaces::seal, 300, &["json"]),
    text("telegram", surfaces::telegram, 300, &["telegram"]),
    bytes("safetensors", media::safetensors, 500, &["safetensors"]),
    bytes("ogg", media::ogg, 500, &["json"]),
];

impl Target {
    /// Panics unless the property holds for `input`.
    pub fn check(&self, input: &[u8]) {
        match self.property {
            Property::Text(holds) => holds(&String::from_utf8_lossy(input)),
            Property::Bytes(holds) => holds(input),
        }
    }

    pub fn seeds(&self) -> Vec<String> {
        let of_file = |name: &&str| -> Vec<String> {
            if !name.ends_with(".txt") {
                return read(&format!("seeds/{name}")).lines().map(|line| line.replace('⏎', "\n")).collect();
            }
            let table = format!("\n{}", read(&format!("../{}", name.replace('/', "/tests/tables/"))));
            let cases = table.split("\n== ").skip(1).filter_map(|it| it.split_once('\n')?.1.split_once("\n--\n"));
            cases.chain(table.lines().filter_map(|row| row.split_once(" => "))).map(|it| it.0.into()).collect()
        };
        self.seeds.iter().flat_map(of_file).collect()
    }
}

/// A file of the checkout, by its path from this crate.
fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    RUNTIME.block_on(work)
}
