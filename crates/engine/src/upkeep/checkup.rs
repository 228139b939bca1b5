//! Looks over each part of a home, and says how to mend what is wrong.

use sayso_config::ModelRole;
use sayso_models::ModelError;
use sayso_policy::principal::Principal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Upkeep};

/// How one part is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub part: String,
    pub ok: bool,
    /// It works, but is less safe than it could be.
    #[serde(default)]
    pub warning: bool,
    pub text: String,
}

impl Finding {
    pub fn new(part: impl Into<String>, state: Result<String, String>) -> Self {
        Self { part: part.into(), ok: state.is_ok(), warning: false, text: state.unwrap_or_else(|fault| fault) }
    }

    pub fn warning(part: impl Into<String>, text: String) -> Self {
        Self { warning: true, ..Self::new(part, Ok(text)) }
    }
}

impl Upkeep {
    /// Starts the MCP servers, but moves no run and calls no model.
    pub async fn checkup(&self, by: &Principal) -> Result<Vec<Finding>, Error> {
        let stuck = self.runs.stuck_runs(by).await?;
        let mut findings = vec![Finding::new("model", self.model_state(ModelRole::Answerer).await)];
        for role in self.settings.config().role_models.keys().filter(|role| **role != ModelRole::Answerer) {
            findings.push(Finding::new(format!("{role:?} model").to_lowercase(), self.model_state(*role).await));
        }

        let catalog = self.settings.catalog().await;
        for server in self.settings.config().servers.keys() {
            let tools = catalog.tools().filter(|tool| tool.name.split('.').next() == Some(server)).count();
            let state = match catalog.down().find(|(name, _)| name == server) {
                Some((_, why)) => Err(why.into()),
                None if tools == 1 => Ok("1 tool".into()),
                None => Ok(format!("{tools} tools")),
            };
            findings.push(Finding::new(format!("server {server}"), state));
        }

        let files = self.workflows.list().await;
        let sound = files.iter().filter(|file| file.error.is_none()).count();
        findings.push(Finding::new("workflows", Ok(format!("{sound} of {} can run", files.len()))));
        let broken = files.into_iter().filter_map(|file| Some((file.name, file.error?)));
        findings.extend(broken.map(|(name, error)| Finding::new(format!("workflow {name}"), Err(error))));

        findings.extend(stuck.is_empty().then(|| Finding::new("runs", Ok("none is stuck".into()))));
        findings.extend(stuck.into_iter().map(|run| Finding::new(format!("run {}", run.id), Err(run.why))));

        findings.extend(self.rules.warnings().await?.into_iter().map(|warning| Finding::new("rules", Err(warning))));
        let audit = self.audit.verify(by).await?;
        findings.push(Finding::new("audit", if audit.intact { Ok(audit.text) } else { Err(audit.text) }));
        let room =
            self.storage.space_in_home().and(self.storage.check_space().await.map_err(|error| error.to_string()));
        findings.push(Finding::new("disk", room.map(|()| "the home has room".into())));
        let unshared = self.rules.policy().await?.unshared("files.read");
        findings
            .extend(unshared.map(|it| Finding::warning("workspace", format!("file tools are refused: {}", it.reason))));
        Ok(findings)
    }

    async fn model_state(&self, role: ModelRole) -> Result<String, String> {
        let (models, name) = (self.planning.models(), self.planning.models().describe(role));
        match (models.reach(role).await, models.pending_download(role)) {
            (Ok(()), Some(download)) => Ok(format!("{name}, to be downloaded on first need ({})", download.size())),
            (Ok(()) | Err(ModelError::NoModel), _) => Ok(name),
            (Err(error), _) => Err(error.to_string()),
        }
    }
}
