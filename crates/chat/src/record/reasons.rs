//! Why a call waits for approval, and what would come of it.

use sayso_engine::Error;
use sayso_machine::card;
use sayso_machine::prompt::Approval;
use sayso_machine::status::Origin;
use sayso_policy::gate::WITHHELD;
use sayso_text::show;

use crate::exposure::PRIVATE_TITLE;
use crate::turn::ActiveTurn;

impl ActiveTurn {
    pub async fn explain(&self, approval: &Approval) -> Result<String, Error> {
        let run = self.engine().runs.get(&self.by, &approval.run).await?;
        let (workflow, requester) = (&run.workflow, &run.requester);
        let cause = match &run.origin {
            _ if self.hides_run(&run).await? => format!("comes from {PRIVATE_TITLE}"),
            Origin::Plan { sentence: words } | Origin::Lookup { question: words } => {
                format!("comes from the request “{}”", show::clip(words, 300))
            }
            Origin::Direct => format!("{requester} started from the workflow {workflow}"),
            Origin::Schedule { id } => format!("schedule {id} started"),
            Origin::Webhook { name } => format!("the webhook {name} started from the workflow {workflow}"),
            Origin::Rewind { from } => format!("repeats part of run {from}"),
            Origin::Gateway { .. } => format!("{requester} started through the gateway"),
        };
        let why = format!(
            "The call to {} is step {} of run {}, which {cause}. It is held because {}. It has not been made, and \
             will not be unless you approve it.",
            approval.tool,
            approval.step,
            run.id,
            approval.reason.trim_end_matches('.')
        );
        let args = match self.shown_args(approval).await? {
            Some(args) => card::arguments(&args, &approval.sources, "  "),
            None => format!("\n  {WITHHELD}"),
        };
        Ok(show::line(&why) + &args)
    }
}
