//! Answers questions about Sayso and its runs from stored state, in words that code wrote.

pub(crate) mod figures;
mod reasons;
mod runs;
mod setup;

use jiff::Timestamp;
use sayso_answer::record;
use sayso_answer::record::RecordQuestion;
use sayso_engine::Error;

use crate::commands::HELP;
use crate::turn::ActiveTurn;
use crate::words::sentence;

impl ActiveTurn {
    /// `None` if the question is about something else.
    pub async fn answer_from_record(&self, words: &str) -> Result<Option<String>, Error> {
        let now = Timestamp::now().to_zoned_datetime(self.zone().clone());
        let Some(question) = record::read(words, &now) else { return Ok(None) };
        let text = match question {
            RecordQuestion::Runs { about, .. } if self.is_about_their_files(words, &about).await? => return Ok(None),
            RecordQuestion::Runs { period, status, last_only, every, about } => {
                self.recall_runs(period.as_ref(), status, (last_only, every), &about).await
            }
            RecordQuestion::Run(id) => self.describe_run(id.as_str()).await,
            RecordQuestion::Waiting => self.list_waiting().await,
            RecordQuestion::Schedules { .. } => self.list_schedules().await,
            RecordQuestion::Rules { about } => self.describe_rules(&about).await,
            RecordQuestion::Tools => Ok(self.list_tools().await),
            RecordQuestion::Workflows => Ok(self.list_workflows().await),
            RecordQuestion::Model => Ok(self.describe_model()),
            RecordQuestion::Abilities => Ok(format!("I am Sayso. {HELP}\n{}", self.list_tools().await)),
            RecordQuestion::Setup(setup) => Ok(self.describe_setup(setup)),
        };
        match text {
            Err(missing @ Error::NotFound(_)) => Ok(Some(sentence(&missing.to_string()))),
            text => text.map(Some),
        }
    }

    async fn list_waiting(&self) -> Result<String, Error> {
        let open = self.everything_open().await?;
        let mut lines = String::new();
        for one in open.iter().take(20) {
            lines += &format!("\n  {}", self.label(one).await?);
            lines.extend(one.id().run().map(|run| format!(", in run {run}")));
        }
        Ok(match open.len() {
            0 => "Nothing waits for you.".into(),
            count => format!("Waiting ({count}):{lines}"),
        })
    }
}
