//! Listing and searching tools.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use sayso_planner::search::{ToolSearch, catalog_from_mcp};
use sayso_server::{ToolInfo, Tools};
use sayso_text::show;
use sayso_workflow::tool::{Catalog, Tool};
use serde_json::json;

use super::{Context, jsonl};
use crate::args::Sentences;
use crate::client::Client;
use crate::holder::HolderMode;
use crate::input;
use crate::output::{Printout, remark, table};
use crate::progress::Indicator;

const HITS: usize = 5;
/// How long to wait for the embedder's first download before searching by words alone.
const EMBEDDER_TIMEOUT: Duration = Duration::from_secs(300);

async fn fetch(client: &Client) -> Result<Tools> {
    let tools: Tools = client.get("/v1/tools").await?;
    tools.down.iter().for_each(|(server, why)| remark(&format!("The server `{server}` is down: {why}")));
    Ok(tools)
}

pub fn summary(description: &str) -> String {
    show::clip(description.trim().lines().next().unwrap_or_default(), 80)
}

pub async fn list(cx: &Context) -> Result<Printout> {
    let row = |tool: &ToolInfo| [tool.name.clone(), tool.verdict.as_str().into(), summary(&tool.description)];
    let words = |tools: &Tools| table(["TOOL", "GATE", "ABOUT"], tools.items.iter().map(row), "No tools.");
    Printout::of(cx.json, &fetch(&cx.client).await?, words)
}

/// The tools of `file`, or else the home's, with a search over them that is ready.
pub async fn searchable(cx: &Context, file: Option<&Path>) -> Result<(ToolSearch, Arc<Catalog>)> {
    let catalog = match file {
        Some(file) => from_file(file)?,
        None => of_home(cx).await?,
    };
    warmed(cx, catalog).await
}

pub fn from_file(file: &Path) -> Result<Catalog> {
    catalog_from_mcp(&input::read_json(file)?).map_err(|why| anyhow!("{}: {why}", file.display()))
}

pub async fn of_home(cx: &Context) -> Result<Catalog> {
    // A client of its own, so that the home is free again while lines are read.
    let client = Client::new(cx.client.home.clone(), "tools", HolderMode::Brief);
    let tools = fetch(&client).await;
    client.close(None, false).await;
    let tool = |info: ToolInfo| {
        let mut tool = Tool::new(info.name, info.description, info.input_schema, info.impact);
        (tool.output_schema, tool.annotations) = (info.output_schema, info.annotations);
        Arc::new(tool)
    };
    Ok(Catalog::new(tools?.items.into_iter().map(tool)))
}

/// `catalog`, with a search over it that is ready.
pub async fn warmed(cx: &Context, catalog: Catalog) -> Result<(ToolSearch, Arc<Catalog>)> {
    let (models, catalog) = (cx.client.home.models()?, Arc::new(catalog));
    let (search, mut progress) = (ToolSearch::new(models.clone()), models.progress());
    let shown = async {
        let mut indicator = Indicator::default();
        while progress.changed().await.is_ok() {
            indicator.show(&progress.borrow().clone().into());
        }
        std::future::pending().await
    };
    let notice = tokio::select! {
        notice = search.warm(&catalog, EMBEDDER_TIMEOUT) => notice,
        never = shown => never,
    };
    notice.iter().for_each(|notice| remark(notice));
    Ok((search, catalog))
}

pub async fn search(cx: &Context, sentences: Sentences, file: Option<&Path>) -> Result<Printout> {
    let (search, catalog) = searchable(cx, file).await?;
    let best = async |text: &str| -> Vec<String> {
        search.rank(&catalog, text, HITS).await.hits.iter().map(|hit| hit.tool.name.clone()).collect()
    };
    if sentences.jsonl {
        jsonl::each_text(async |text| json!({ "tools": best(text).await })).await?;
        return Ok(Printout::default());
    }
    let names = best(&sentences.text.join(" ")).await;
    let rows = names.iter().filter_map(|name| catalog.get(name)).map(|it| [it.name.clone(), summary(&it.description)]);
    Printout::of(cx.json, &json!({ "tools": names }), |_| table(["TOOL", "ABOUT"], rows, "No tool fits."))
}
