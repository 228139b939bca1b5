//! Scores tool search against requests whose right tool is known.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use sayso_models::scoring::{median_ms, rows, share};
use sayso_workflow::tool::Catalog;
use serde::{Deserialize, Serialize};

use super::ToolSearch;

#[derive(Deserialize)]
struct Row {
    text: String,
    tool: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub requests: usize,
    pub tools: usize,
    /// How often the right tool came first.
    pub first: usize,
    pub in_five: usize,
    pub median_ms: f64,
    /// The requests whose tool did not come first.
    pub misses: Vec<Miss>,
    /// Set if the search went by words alone.
    pub notice: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Miss {
    pub text: String,
    pub tool: String,
    pub found: Vec<String>,
}

/// Scores `jsonl`, which has `{"text", "tool"}` on each line. Call [`ToolSearch::warm`] first.
pub async fn score(search: &ToolSearch, catalog: &Arc<Catalog>, jsonl: &str) -> Result<Report, String> {
    let rows = rows::<Row>(jsonl, r#"{"text", "tool"}"#, &["text", "tool"])?;
    if let Some((line, row)) = rows.iter().find(|(_, row)| catalog.get(&row.tool).is_none()) {
        return Err(format!("line {line}: the catalog has no tool called `{}`", row.tool));
    }
    let mut report = Report { requests: rows.len(), tools: catalog.tools().count(), ..Report::default() };
    let mut times = Vec::new();
    for (_, Row { text, tool }) in rows {
        let began = Instant::now();
        let ranking = search.rank(catalog, &text, 5).await;
        times.push(began.elapsed());
        report.notice = report.notice.or(ranking.notice);
        let found: Vec<String> = ranking.hits.iter().map(|hit| hit.tool.name.clone()).collect();
        report.in_five += usize::from(found.contains(&tool));
        if found.first() == Some(&tool) {
            report.first += 1;
        } else {
            report.misses.push(Miss { text, tool, found });
        }
    }
    report.median_ms = median_ms(times);
    Ok(report)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "tools    {}", self.tools)?;
        writeln!(f, "first    {}", share(self.first, self.requests))?;
        writeln!(f, "in five  {}", share(self.in_five, self.requests))?;
        write!(f, "median   {:.1} ms", self.median_ms)?;
        self.notice.iter().try_for_each(|notice| write!(f, "\n{notice}"))
    }
}
