//! Logs go to standard error, as text or as lines of JSON, with secrets masked.

use std::io::{self, Write};
use std::sync::LazyLock;

use sayso_policy::secrets;
use sayso_telemetry::{Exporter, trace};
use sayso_text::show;
use serde_json::{Value, json};
use tracing_subscriber::EnvFilter;

use crate::output;

const FORMAT: &str = "SAYSO_LOG_FORMAT";

/// Whether everything on standard error is to be JSON.
pub fn is_json() -> bool {
    static JSON: LazyLock<bool> =
        LazyLock::new(|| std::env::var(FORMAT).is_ok_and(|it| it.eq_ignore_ascii_case("json")));
    *JSON
}

/// Also starts the export of traces, if the environment asks for it. That lasts until the result is dropped.
pub fn start() -> Option<Exporter> {
    let filter = EnvFilter::try_from_env("SAYSO_LOG").unwrap_or_else(|_| EnvFilter::new("sayso=warn"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).log_internal_errors(false).with_writer(|| Masked);
    if is_json() {
        logs.json().flatten_event(true).with_current_span(false).with_span_list(false).init();
        std::panic::set_hook(Box::new(|panic| write_remark(&format!("error: {panic}"))));
    } else {
        logs.with_target(false).with_ansi(output::has_colour(&io::stderr())).init();
        if std::env::var(FORMAT).is_ok_and(|it| !it.is_empty() && !it.eq_ignore_ascii_case("text")) {
            tracing::warn!("`{FORMAT}` is neither `text` nor `json`, so logs are text");
        }
    }
    Exporter::start(sayso_text::loopback::is_loopback)
        .inspect_err(|why| tracing::warn!("no traces are sent: {why}"))
        .ok()?
}

/// Writes a remark as a JSON entry. No filter applies to it, as none does to the text.
pub fn write_remark(text: &str) {
    let level = |prefix, level| Some((level, text.strip_prefix(prefix)?));
    let (level, message) = level("error: ", "ERROR").or(level("warning: ", "WARN")).unwrap_or(("INFO", text));
    let entry = json!({ "timestamp": jiff::Timestamp::now(), "level": level, "message": message, "target": "sayso" });
    let _ = write_json(entry);
}

/// Values are masked before they are escaped, or a secret with a quote in it would not be recognised.
fn write_json(mut entry: Value) -> io::Result<()> {
    secrets::mask_value(&mut entry);
    if let (Some(fields), Some(id)) = (entry.as_object_mut(), trace::current_id()) {
        fields.insert("trace_id".into(), id.into());
    }
    io::stderr().write_all(show::json(&format!("{entry}\n")).as_bytes())
}

/// It is given each entry whole, so no secret is split between two writes.
struct Masked;

impl Write for Masked {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        if is_json() {
            write_json(serde_json::from_slice(entry)?)?;
        } else {
            io::stderr().write_all(secrets::mask(&String::from_utf8_lossy(entry)).as_bytes())?;
        }
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
