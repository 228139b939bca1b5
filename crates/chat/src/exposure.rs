//! How calls are named and shown in a turn whose words go to a chat service.

use sayso_core::gate::WITHHELD;
use sayso_core::principal::Surface;
use sayso_core::prompt::{Approval, QuestionKind};
use sayso_core::{secrets, show};
use sayso_engine::Error;
use serde_json::Value;

use crate::talk::Talk;
use crate::waiting::Open;

impl Talk {
    pub fn is_exposed(&self) -> bool {
        self.by.surface == Surface::Telegram
    }

    /// The arguments as this turn may show them, if it may.
    pub async fn shown_args(&self, approval: &Approval) -> Result<Option<Value>, Error> {
        let mut args = approval.args.clone();
        if self.is_exposed() {
            if self.engine().is_link_only(approval).await? {
                return Ok(None);
            }
            secrets::mask_value(&mut args);
        }
        Ok(Some(args))
    }

    /// A few words that tell `open` from the others.
    pub async fn label(&self, open: &Open) -> Result<String, Error> {
        let label = match open {
            Open::Approval(it) => {
                let args = self.shown_args(it).await?.map_or_else(|| WITHHELD.into(), |args| args.to_string());
                format!("the call to {} with {args}", it.tool)
            }
            Open::Question(it) if it.kind == QuestionKind::Uncertain && self.is_exposed() => {
                format!("the uncertain call {}", it.id)
            }
            Open::Question(it) => format!("the question “{}”", it.question),
            Open::Plan(it) => format!("the plan “{}”", it.value.request.sentence),
            Open::Asking(it) => format!("the question “{}”", it.question),
        };
        Ok(show::line(&show::clip(&label, 100)))
    }
}
