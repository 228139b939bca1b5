//! Spans. Until an [`Exporter`](crate::Exporter) is started, a span is an empty value and nothing is recorded.

use std::collections::HashMap;
use std::sync::OnceLock;

use opentelemetry::context::FutureExt;
use opentelemetry::propagation::TextMapPropagator;
pub use opentelemetry::trace::SpanKind as Kind;
use opentelemetry::trace::{Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;

/// The W3C header that names a span.
pub const PARENT: &str = "traceparent";
pub(crate) static TRACER: OnceLock<SdkTracer> = OnceLock::new();

/// It ends when it is dropped.
#[derive(Default)]
pub struct Span(Option<Context>);

impl Span {
    /// A child of the current span.
    pub fn start(kind: Kind, name: &[&str]) -> Self {
        Self::under(None, kind, name)
    }

    /// A child of the span that the `traceparent` names, with a link to the current one. If it names none, a child of
    /// the current one. `name` is given in words, which are joined only if the span is recorded.
    pub fn under(traceparent: Option<&str>, kind: Kind, name: &[&str]) -> Self {
        let Some(tracer) = TRACER.get() else { return Self(None) };
        let current = Context::current();
        let named = traceparent.map(|it| HashMap::from([(PARENT.to_owned(), it.to_owned())]));
        let named = named.map(|it| TraceContextPropagator::new().extract_with_context(&Context::new(), &it));
        let named = named.filter(Context::has_active_span);
        let parent = named.as_ref().unwrap_or(&current);
        let span =
            parent.with_span(tracer.span_builder(name.join(" ")).with_kind(kind).start_with_context(tracer, parent));
        if named.is_some() && current.has_active_span() {
            span.span().add_link(current.span().span_context().clone(), Vec::new());
        }
        Self(Some(span))
    }

    pub fn set(&self, key: &'static str, value: &str) {
        self.0.iter().for_each(|it| it.span().set_attribute(KeyValue::new(key, value.to_owned())));
    }

    pub fn set_number(&self, key: &'static str, value: impl TryInto<i64>) {
        if let (Some(it), Ok(value)) = (&self.0, value.try_into()) {
            it.span().set_attribute(KeyValue::new(key, value));
        }
    }

    /// Marks it as failed. It takes no message, because one could quote anything.
    pub fn fail(&self) {
        self.0.iter().for_each(|it| it.span().set_status(Status::error("")));
    }

    /// What makes a later span its child, even in another process.
    pub fn traceparent(&self) -> Option<String> {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(self.0.as_ref()?, &mut headers);
        headers.remove(PARENT)
    }

    /// `work`, with this as its current span.
    pub fn over<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        work.with_context(self.0.clone().unwrap_or_default())
    }

    /// Does `work` with this as the current span.
    pub fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        let _attached = self.0.clone().map(Context::attach);
        work()
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.0.iter().for_each(|it| it.span().end());
    }
}

/// Takes the current span along to the task that `work` will become.
pub fn carry<F: Future>(work: F) -> impl Future<Output = F::Output> {
    work.with_current_context()
}

/// The id of the current trace, if there is one.
pub fn current_id() -> Option<String> {
    Context::map_current(|it| it.has_active_span().then(|| it.span().span_context().trace_id().to_string()))
}
