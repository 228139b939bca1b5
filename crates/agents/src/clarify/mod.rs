//! Asks only when the answer changes the result. Detection is a call of its own, apart from planning and writing.

mod detect;
pub mod eval;
mod evidence;
mod holes;
mod hosted;
mod needs;
mod reply;
mod role;
pub(crate) mod step;
mod tagged;
mod times;
mod turn;
mod vague;
mod words;

use std::sync::Arc;

use sayso_core::tool::Tool;
use sayso_models::{Cx, Models};
use serde::Serialize;

pub use self::detect::by_code;
use self::reply::LEAVE;
pub use self::reply::Reply;
pub use self::step::{odds_of_a_question, search_for_an_answer};
pub use self::turn::{question_on_words, with_answer};

/// No request is asked about more often than this.
pub const MOST_QUESTIONS: usize = 3;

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
