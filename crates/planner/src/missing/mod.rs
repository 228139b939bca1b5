//! Notices that a request lacks an argument. Detection is a call of its own, apart from planning and writing.

mod detect;
pub mod eval;
mod evidence;
mod hosted;
mod needs;
mod role;
mod times;
mod turn;
mod vague;
mod words;

use std::sync::Arc;

use sayso_models::{Cx, Models};
use sayso_workflow::tool::Tool;
use serde::Serialize;

pub use self::detect::by_code;
pub use self::turn::{question_on_words, with_answer};

/// One bit, and the gaps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Detection {
    pub ask: bool,
    /// The required arguments that have no value. Vague wording can call for a question and name none.
    pub missing: Vec<String>,
    /// Why a hosted model gave no verdict, so that this one is the code's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

/// Whether `text` needs a question before it can be carried out with `tools`.
pub async fn detect(models: &Models, text: &str, tools: &[Arc<Tool>], cx: &Cx) -> Detection {
    if !hosted::is_hosted(models) {
        return by_code(text, tools);
    }
    match hosted::judge(models, text, tools, cx).await {
        Ok(hosted::Judgement { ask, mut missing }) => {
            missing.retain(|name| ask && tools.iter().any(|tool| tool.input_schema["properties"].get(name).is_some()));
            Detection { ask, missing, notice: None }
        }
        Err(error) => Detection { notice: Some(error), ..by_code(text, tools) },
    }
}
