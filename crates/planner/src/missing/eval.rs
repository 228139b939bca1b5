//! Scores detection against requests that are known to need a question, or not to.

use std::sync::Arc;
use std::time::Instant;

use sayso_models::scoring::{median_ms, rows};
use sayso_models::{Cx, ModelRole, Models};
use sayso_workflow::tool::Tool;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::detect;
use crate::missing::hosted;
use crate::search::catalog_from_mcp;

/// Stands for the model where none is called.
pub const CODE: &str = "code";

/// A request, and the tools that could serve it, as MCP lists them.
#[derive(Deserialize)]
pub struct Request {
    pub text: String,
    tools: Vec<Value>,
}

impl Request {
    /// Each is read alone, since lists that were merged from several servers can repeat a name.
    pub fn tools(&self) -> Result<Vec<Arc<Tool>>, String> {
        let read = |(number, tool): (usize, &Value)| {
            let catalog = catalog_from_mcp(&Value::from([tool.clone()])).ok();
            catalog.and_then(|it| it.tools().next().cloned()).ok_or_else(|| format!("tool {number} has no `name`"))
        };
        (1..).zip(&self.tools).map(read).collect()
    }
}

#[derive(Deserialize)]
struct Row {
    #[serde(flatten)]
    request: Request,
    ask: bool,
    #[serde(default)]
    missing: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// The hosted model that judged, or [`CODE`].
    pub model: String,
    pub requests: usize,
    /// Those that need no question.
    pub complete: usize,
    pub asked: usize,
    pub needless: usize,
    pub missed: usize,
    pub balanced_accuracy: f64,
    /// The right questions whose row names the missing arguments, and of those, where exactly these were found.
    pub named: usize,
    pub named_right: usize,
    /// How often the model gave no verdict, so that the code's was scored, and the first reason.
    pub failures: usize,
    pub notice: Option<String>,
    pub median_ms: f64,
    pub tokens: u64,
    /// The requests that were judged wrongly.
    pub misses: Vec<String>,
}

/// Scores `jsonl`, which has `{"text", "tools", "ask", "missing"?}` on each line.
pub async fn score(models: &Models, jsonl: &str) -> Result<Report, String> {
    let rows = rows::<Row>(jsonl, r#"{"text", "tools", "ask"}"#, &["text", "tools", "ask", "missing"])?;
    // All are read before the first call, which may cost money.
    let tools = rows.iter().map(|(line, row)| row.request.tools().map_err(|why| format!("line {line}: {why}")));
    let tools = tools.collect::<Result<Vec<_>, _>>()?;
    let model = if hosted::is_hosted(models) { models.describe(ModelRole::Clarifier) } else { CODE.into() };
    let (mut report, mut times, cx) =
        (Report { model, requests: rows.len(), ..Report::default() }, Vec::new(), Cx::default());
    for ((_, Row { request, ask, missing }), tools) in rows.into_iter().zip(tools) {
        let began = Instant::now();
        let found = detect(models, &request.text, &tools, &cx).await;
        times.push(began.elapsed());
        report.complete += usize::from(!ask);
        report.asked += usize::from(found.ask);
        report.needless += usize::from(found.ask && !ask);
        report.missed += usize::from(ask && !found.ask);
        if ask && found.ask && !missing.is_empty() {
            report.named += 1;
            report.named_right += usize::from(
                found.missing.len() == missing.len() && missing.iter().all(|it| found.missing.contains(it)),
            );
        }
        report.failures += usize::from(found.notice.is_some());
        report.notice = report.notice.or(found.notice);
        report.misses.extend((found.ask != ask).then_some(request.text));
    }
    let sides = [(report.needless, report.complete), (report.missed, report.requests - report.complete)];
    let rates: Vec<_> =
        sides.iter().filter(|(_, all)| *all > 0).map(|(wrong, all)| 1.0 - *wrong as f64 / *all as f64).collect();
    report.balanced_accuracy = rates.iter().sum::<f64>() / rates.len() as f64;
    report.median_ms = median_ms(times);
    report.tokens = cx.meter.tokens();
    Ok(report)
}
