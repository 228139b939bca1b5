//! The runs that were made from a run.

use axum::Json;
use axum::extract::State;
use sayso_machine::id::RunId;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Api;
use crate::extract::{Caller, Path};
use crate::openapi::Routes;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::default().get("/v1/runs/{id}/rewinds", "Name the runs that were rewound from it", list)
}

#[derive(Serialize, JsonSchema)]
struct Rewinds {
    /// Oldest first.
    runs: Vec<RunId>,
}

async fn list(State(api): State<Api>, caller: Caller, Path(id): Path<RunId>) -> Result<Json<Rewinds>> {
    Ok(Json(Rewinds { runs: api.engine.runs.rewinds(&caller.principal, &id).await? }))
}
