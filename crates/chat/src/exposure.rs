//! How calls are named and shown in a turn whose words go to a chat service.

use jiff::Timestamp;
use sayso_engine::{Error, ScheduleView};
use sayso_machine::prompt::{Approval, QuestionKind};
use sayso_machine::status::RunView;
use sayso_policy::gate::WITHHELD;
use sayso_policy::secrets;
use sayso_text::show;
use serde_json::Value;

use crate::plan_card::has_private;
use crate::turn::ActiveTurn;
use crate::waiting::Open;

pub(crate) const PRIVATE_TITLE: &str = "a private request";

impl ActiveTurn {
    pub fn is_exposed(&self) -> bool {
        self.by.surface.is_third_party()
    }

    /// The arguments as this turn may show them, if it may.
    pub async fn shown_args(&self, approval: &Approval) -> Result<Option<Value>, Error> {
        let mut args = approval.args.clone();
        if self.is_exposed() {
            if self.engine().rules.is_link_only(approval).await? {
                return Ok(None);
            }
            secrets::mask_value(&mut args);
        }
        Ok(Some(args))
    }

    /// Whether `run` has a call that this turn may not show. Its title may quote that call too.
    pub async fn hides_run(&self, run: &RunView) -> Result<bool, Error> {
        let policy = self.engine().rules.policy().await?;
        Ok(self.is_exposed()
            && run.has_link_only_call(&policy.gate(&run.requester, Timestamp::now()).within(&run.workspace)))
    }

    /// A schedule's title, unless it may quote a call that this turn may not show.
    pub async fn schedule_title(&self, schedule: &ScheduleView) -> String {
        let is_private = async {
            let (policy, version) = (
                self.engine().rules.policy().await.ok()?,
                self.engine().schedules.scheduled_workflow(&schedule.id).await?,
            );
            let workspace = schedule.workspace.to_string_lossy();
            Some(has_private(
                &policy.gate(&schedule.requester, Timestamp::now()).within(&workspace),
                &version.workflow().steps,
            ))
        };
        match self.is_exposed() && is_private.await != Some(false) {
            true => PRIVATE_TITLE.into(),
            false => show::line(&show::clip(&schedule.title, 80)),
        }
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
            Open::Question(it) if it.private && self.is_exposed() => format!("the private question {}", it.id),
            Open::Question(it) => format!("the question “{}”", it.question),
            Open::Plan(it) => format!("the plan “{}”", it.value.request.sentence),
            Open::Asking(it) => format!("the question “{}”", it.question),
        };
        Ok(show::line(&show::clip(&label, 100)))
    }
}
