//! What uses a workflow, and the changes to a workflow that would break those uses.

use std::path::PathBuf;

use sayso_policy::principal::Principal;
use sayso_text::show;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Schedule;
use crate::workflows::Snapshot;
use crate::{Error, Schedules, Stored};

/// Something that starts a workflow by its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkflowUse {
    /// `schedule`, `workflow` or `webhook`.
    pub kind: String,
    /// A schedule's id, or else the name.
    pub name: String,
    /// A schedule's timing in words.
    pub when: Option<String>,
}

impl Schedules {
    /// Schedules that have ended, and those of a plan, are not among them.
    pub async fn uses_of(&self, by: &Principal, workflow: &str) -> Result<Vec<WorkflowUse>, Error> {
        Error::unless_person(by, "see what uses a workflow")?;
        self.cluster.consult().await?;
        self.settings.reload().await;
        self.workflows.source(by, workflow)?;
        let used = |kind: &str, name: String, when: Option<String>| WorkflowUse { kind: kind.into(), name, when };
        let mut uses = Vec::new();
        for it in self.following(&[workflow.to_owned()]).await? {
            uses.push(used("schedule", it.key, Some(it.value.timing.describe())));
        }
        uses.extend(self.workflows.callers(workflow).into_iter().map(|name| used("workflow", name, None)));
        let config = self.settings.config();
        let hooks = config.webhooks.iter().filter(|(_, hook)| hook.workflow == workflow);
        uses.extend(hooks.map(|(name, _)| used("webhook", name.clone(), None)));
        Ok(uses)
    }

    /// It is a conflict while anything uses the workflow.
    pub async fn delete_workflow(&self, by: &Principal, name: &str) -> Result<(), Error> {
        Error::unless_person(by, "delete a workflow")?;
        self.refuse_if_used(by, name).await?;
        self.workflows.remove(by, name, None).await
    }

    /// It is a conflict while anything uses the workflow. A crash half-way leaves both names, and never neither.
    pub async fn rename_workflow(&self, by: &Principal, name: &str, to: &str) -> Result<PathBuf, Error> {
        Error::unless_person(by, "rename a workflow")?;
        self.refuse_if_used(by, name).await?;
        self.workflows.removable(name)?;
        let path = self.workflows.copy(by, name, to).await?;
        self.workflows.remove(by, name, Some(to)).await?;
        Ok(path)
    }

    /// A line for each schedule of `workflow`, or of a workflow with a step that runs it, that cannot start now.
    pub async fn warnings_about(&self, by: &Principal, workflow: &str) -> Result<Vec<String>, Error> {
        Error::unless_person(by, "see what uses a workflow")?;
        let mut names = self.workflows.callers(workflow);
        names.push(workflow.into());
        let mut warnings = Vec::new();
        let workflows = self.workflows.as_they_are().await;
        for Stored { key, value, .. } in self.following(&names).await? {
            if let Some(fault) = self.fault_of(&value, &workflows).await {
                warnings.push(format!("the schedule `{key}`, {}, cannot run: {fault}", value.timing.describe()));
            }
        }
        Ok(warnings)
    }

    /// Why a firing would start no run. A plan is stored with its schedule, so it has no such fault.
    pub(super) async fn fault_of(&self, schedule: &Schedule, among: &Snapshot) -> Option<String> {
        if schedule.version.is_some() {
            return None;
        }
        let name = &schedule.workflow;
        match self.workflows.checked_file(among, name).await {
            Ok(version) => version.workflow.bind_inputs(&schedule.input).err(),
            Err(Error::NotFound(_)) => Some(format!("the workflow `{name}` no longer exists")),
            Err(Error::Invalid(why)) => {
                Some(format!("the workflow `{name}` has mistakes: {}", why.lines().next().unwrap_or_default()))
            }
            Err(_) => None,
        }
    }

    /// The schedules that will again run one of `workflows` as it then is, oldest first.
    async fn following(&self, workflows: &[String]) -> Result<Vec<Stored<Schedule>>, Error> {
        let mut all = self.storage.documents::<Schedule>().await?;
        all.retain(|it| {
            it.value.version.is_none() && it.value.next_at.is_some() && workflows.contains(&it.value.workflow)
        });
        all.sort_by_key(|it| it.value.made_at);
        Ok(all)
    }

    async fn refuse_if_used(&self, by: &Principal, name: &str) -> Result<(), Error> {
        let uses = self.uses_of(by, name).await?;
        if uses.is_empty() {
            return Ok(());
        }
        let named: Vec<_> = uses.iter().map(|it| format!("the {} `{}`", it.kind, show::line(&it.name))).collect();
        Err(Error::Conflict(format!("`{name}` is used by {}; change or remove what uses it first", named.join(", "))))
    }
}
