//! The trash that the file tools fill.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use sayso_engine::Trash;

use crate::Api;
use crate::extract::Caller;
use crate::openapi::Routes;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::default().get("/v1/trash", "Say how much is in the trash", size).delete(
        "/v1/trash",
        "Empty the trash",
        empty,
    )
}

async fn size(State(api): State<Api>, caller: Caller) -> Result<Json<Trash>> {
    Ok(Json(api.engine.upkeep.trash(&caller.principal).await?))
}

async fn empty(State(api): State<Api>, caller: Caller) -> Result<NoContent> {
    api.engine.upkeep.empty_trash(&caller.principal).await?;
    Ok(NoContent)
}
