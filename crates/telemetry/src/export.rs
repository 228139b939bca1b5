//! Sends spans to a collector with OTLP over HTTP, as the standard `OTEL_*` variables say.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use reqwest::Url;
use reqwest::blocking::Client;

use crate::trace::TRACER;

/// How long a process that is stopping waits for a collector.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(1500);

/// Dropping it sends the spans that are left, and blocks meanwhile.
pub struct Exporter(SdkTracerProvider);

impl Exporter {
    /// `None` unless the environment asks for traces. A collector that `is_loopback` is never reached through a proxy.
    pub fn start(is_loopback: fn(&Url) -> bool) -> Result<Option<Self>, String> {
        if variable("OTEL_SDK_DISABLED").is_some_and(|it| it == "true") {
            return Ok(None);
        }
        match variable("OTEL_TRACES_EXPORTER").as_deref() {
            Some("otlp") => {}
            None if otlp("ENDPOINT").is_some() => {}
            None | Some("none") => return Ok(None),
            Some(other) => return Err(format!("`OTEL_TRACES_EXPORTER` is `{other}`; set it to `otlp` or `none`")),
        }
        if let Some(other) = otlp("PROTOCOL").filter(|it| it != "http/protobuf") {
            let cure = "set `OTEL_EXPORTER_OTLP_PROTOCOL` to `http/protobuf`, which collectors take on port 4318";
            return Err(format!("Sayso does not speak `{other}`; {cure}"));
        }
        let mut builder = opentelemetry_otlp::SpanExporter::builder().with_http();
        if otlp("ENDPOINT").is_none_or(|it| Url::parse(&it).is_ok_and(|url| is_loopback(&url))) {
            let timeout = otlp("TIMEOUT").and_then(|it| it.parse().ok()).map(Duration::from_millis);
            let client = Client::builder().no_proxy().timeout(timeout.unwrap_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT));
            builder = builder.with_http_client(client.build().map_err(|it| it.to_string())?);
        }
        let otlp = builder.build().map_err(|it| it.to_string())?;
        let mut resource =
            Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let is_named = variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name="));
        if !is_named && variable("OTEL_SERVICE_NAME").is_none() {
            resource = resource.with_service_name("sayso");
        }
        let exporter = Reporting { otlp, failing: AtomicBool::new(false) };
        let provider =
            SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build();
        TRACER.get_or_init(|| provider.tracer("sayso"));
        Ok(Some(Self(provider)))
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        if let Err(error) = self.0.shutdown_with_timeout(FLUSH_TIMEOUT) {
            tracing::warn!("the last spans may not have reached the collector: {error}");
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty())
}

fn otlp(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

/// Says once for each outage that spans are being lost.
#[derive(Debug)]
struct Reporting {
    otlp: opentelemetry_otlp::SpanExporter,
    failing: AtomicBool,
}

impl SpanExporter for Reporting {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let sent = self.otlp.export(batch).await;
        if let (false, Err(error)) = (self.failing.swap(sent.is_err(), Ordering::Relaxed), &sent) {
            tracing::warn!("spans are being lost; check `OTEL_EXPORTER_OTLP_ENDPOINT`: {error}");
        }
        sent
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
