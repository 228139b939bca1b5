//! Gives the loop of an `agent` step its view of the world, and tells a waiting turn how it is getting on.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use sayso_machine::id::RunId;
use sayso_models::{Cx, Models};
use sayso_planner::agent::{Agent, Surroundings};
use sayso_planner::search::ToolSearch;
use sayso_policy::gate::{Gate, Policy, Ruling, Verdict};
use sayso_policy::principal::Principal;
use sayso_workflow::agent::{Call, Effects, Task};
use sayso_workflow::tool::Tool;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::{Error, Rules, Service, Settings, ids};

/// What a run is doing this moment. None of it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity {
    /// The next piece of an agent's words.
    Text(String),
    /// A call of the tool with this name has begun.
    Calling(String),
}

/// Who wants to hear of each run's [`Activity`].
#[derive(Default)]
pub(crate) struct Watchers(Mutex<HashMap<RunId, UnboundedSender<Activity>>>);

impl Watchers {
    pub fn add(&self, run: RunId, watcher: UnboundedSender<Activity>) {
        let mut all = self.0.lock();
        all.retain(|_, watcher| !watcher.is_closed());
        all.insert(run, watcher);
    }

    pub fn tell(&self, run: &RunId, activity: impl FnOnce() -> Activity) {
        if let Some(watcher) = self.0.lock().get(run) {
            // A turn that has ended needs to hear nothing.
            let _ = watcher.send(activity());
        }
    }
}

/// A workspace, as far as the rules let one requester see it without a call.
struct View<'a> {
    planning: &'a Planning,
    policy: Arc<Policy>,
    by: &'a Principal,
    workspace: &'a str,
    /// The request is the requester's own, and not a saved workflow's.
    is_in_chat: bool,
}

impl View<'_> {
    fn gate(&self) -> Gate<'_> {
        let (policy, now) = (&self.policy, ids::now());
        if self.is_in_chat { policy.gate_in_chat(self.by, now) } else { policy.gate(&self.by.name, now) }
            .within(self.workspace)
    }

    fn allows(&self, tool: &str, args: &Value) -> bool {
        self.policy.catalog.get(tool).is_some_and(|tool| self.gate().judge(tool, args).verdict == Verdict::Allow)
    }
}

#[async_trait]
impl Surroundings for View<'_> {
    fn workspace(&self) -> &str {
        self.workspace
    }

    async fn outline(&self) -> Vec<String> {
        let top = json!({ "path": "." });
        if !self.allows("files.list", &top) {
            return Vec::new();
        }
        self.planning.settings.toolbox.outline(Path::new(self.workspace), self.gate().screen("files.list", &top)).await
    }

    /// Its error may quote the file, so there is none for a file that may not be read unasked.
    async fn rehearse(&self, tool: &str, args: &Value) -> Result<(), String> {
        let mut paths = ["path", "from"].into_iter().filter_map(|name| args.get(name));
        let may_read = paths.all(|path| self.gate().may_read(path));
        if !may_read || tool == "files.list" && !self.allows(tool, args) {
            return Ok(());
        }
        self.planning.settings.toolbox.rehearse(tool, args, Path::new(self.workspace)).await
    }

    fn ruling(&self, tool: &Tool, call: Option<&Call>) -> Ruling {
        match call {
            Some(call) => self.gate().with_origins(&call.sources, self.by.provenance()).judge(tool, &call.args),
            None => self.gate().foresee(tool, &Value::Null),
        }
    }
}

/// The models and tool search.
pub type Planning = Service<PlanningParts>;

pub struct PlanningParts {
    pub(crate) settings: Settings,
    pub(crate) rules: Rules,
    pub(crate) search: ToolSearch,
    pub(crate) models: Arc<sayso_models::Models>,
    pub(crate) watchers: Watchers,
}

impl Planning {
    pub fn models(&self) -> &Arc<Models> {
        &self.models
    }

    pub fn search(&self) -> &ToolSearch {
        &self.search
    }

    async fn view<'a>(&'a self, by: &'a Principal, workspace: &'a str) -> Result<View<'a>, Error> {
        Ok(View { planning: self, policy: self.rules.policy().await?, by, workspace, is_in_chat: true })
    }

    /// Some of the paths in `workspace`, if the rules let `by` list it.
    pub async fn outline(&self, by: &Principal, workspace: &str) -> Result<Vec<String>, Error> {
        Ok(self.view(by, workspace).await?.outline().await)
    }

    /// Why a call of a file tool could only fail or do nothing, if a dry look that `by` may take shows that.
    pub async fn dry_look(
        &self,
        by: &Principal,
        workspace: &str,
        tool: &str,
        args: &Value,
    ) -> Result<Option<String>, Error> {
        Ok(self.view(by, workspace).await?.rehearse(tool, args).await.err())
    }

    /// One round of the loop, for `by` in `workspace`.
    pub(crate) async fn next_move(
        &self,
        run: &RunId,
        by: &Principal,
        workspace: &str,
        task: Value,
        cx: &Cx,
    ) -> Result<Value, String> {
        let task: Task = serde_json::from_value(task).map_err(|error| error.to_string())?;
        let catalog = if task.look_only { self.settings.catalog_now() } else { self.settings.catalog_soon().await };
        let view = self.view(by, workspace).await.map_err(|error| error.to_string())?;
        let view = View { is_in_chat: task.effects != Effects::Gated, ..view };
        let (models, search, zone) = (self.models(), self.search(), self.settings.zone());
        let (planning, run) = (self.clone(), run.clone());
        let cx = cx.streaming(move |text| planning.watchers.tell(&run, || Activity::Text(text.into())));
        Agent { models, search, catalog: &catalog, zone, surroundings: &view }
            .next_move(&task, &cx)
            .await
            .map(|it| json!(it))
    }
}
