//! Notices when a server changes a tool's definition, while Sayso runs or since it last did, and tells the owners.

use std::collections::{BTreeMap, BTreeSet};

use sayso_machine::event::Event;
use sayso_machine::id::ConversationId;
use sayso_machine::run::Input;
use sayso_policy::principal::{Principal, Role};
use sayso_text::show;
use sayso_tools::{Change, List};
use sayso_workflow::tool::Tool;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use crate::{Batch, Error, Kind, Upkeep};

/// How much of a change is put into words, in characters. The audit trail has both definitions whole.
const LONGEST_TELLING: usize = 2000;

/// A server's tools as they were last seen. One that is withdrawn stays, so that it cannot come back changed unseen.
#[derive(Default, Serialize, Deserialize)]
struct Seen(BTreeMap<String, Value>);

impl Kind for Seen {
    const NAME: &'static str = "tool_definitions";
}

impl Upkeep {
    pub(crate) fn follow_definitions(&self) {
        let (upkeep, mut changes) = (self.clone(), self.settings.toolbox.changes());
        self.tasks.spawn(async move {
            loop {
                for server in upkeep.settings.config().servers.keys() {
                    // A conflict means that another replica has just told of the change.
                    let mut compared = upkeep.compare_definitions(server).await;
                    while matches!(compared, Err(Error::Conflict(_))) {
                        compared = upkeep.compare_definitions(server).await;
                    }
                    if let Err(error) = compared {
                        tracing::error!("the tools of `{server}` cannot be compared with what they were: {error}");
                    }
                }
                while !matches!(changes.recv().await, Ok(Change { list: List::Tools, .. }) | Err(RecvError::Lagged(_)))
                {
                }
            }
        });
    }

    async fn compare_definitions(&self, server: &str) -> Result<(), Error> {
        let catalog = self.settings.toolbox.catalog();
        let stored = self.storage.document::<Seen>(server).await?;
        let (version, Seen(mut seen)) = stored.map(|it| (it.version, it.value)).unwrap_or_default();
        let (mut batch, mut changes, mut is_stale) = (Batch::default(), BTreeMap::new(), false);
        for tool in catalog.tools().filter(|tool| tool.name.split_once('.').is_some_and(|(it, _)| it == server)) {
            let now = definition(tool);
            let before = seen.insert(tool.name.clone(), now.clone());
            is_stale |= before.as_ref() != Some(&now);
            if let Some(before) = before.filter(|before| *before != now) {
                let change = differences("", &before, &now).join("; ");
                changes.insert(tool.name.as_str(), show::line(&show::clip(&change, LONGEST_TELLING)));
                let payload = json!({ "tool": tool.name, "before": before, "after": now });
                batch.audit(Principal::SYSTEM, "tool_changed", None, &payload);
            }
        }
        if !changes.is_empty() {
            self.tell_of(&changes, &mut batch).await?;
        }
        if is_stale {
            batch.put_if(server, version, Principal::SYSTEM, &Seen(seen))?;
        }
        self.storage.commit(batch).await.map(drop)
    }

    /// Shows the held calls anew, and adds a message for each owner to `batch`.
    async fn tell_of(&self, changes: &BTreeMap<&str, String>, batch: &mut Batch) -> Result<(), Error> {
        self.runs
            .revisit(|it| {
                changes
                    .get(it.tool.as_str())
                    .map(|change| Input::Redefined { tool: it.tool.clone(), change: change.clone() })
            })
            .await?;
        let local = Principal::local_owner();
        let owners = self.identity.tokens(&local).await?.into_iter().filter(|token| token.role == Role::Owner);
        let owners: BTreeSet<_> = owners.map(|token| token.name).chain([local.name]).collect();
        let tell = |(tool, change): (&&str, &String)| {
            format!("The tool {} has changed, so its earlier approvals no longer count: {change}", show::line(tool))
        };
        let text = changes.iter().map(tell).collect::<Vec<_>>().join("\n");
        tracing::warn!("{text}");
        owners.into_iter().try_for_each(|name| {
            let conversation = ConversationId::of(&Principal::new(name, Role::Owner), ConversationId::DEFAULT);
            batch.post(&conversation, Principal::SYSTEM, Event::record(&text))
        })
    }
}

/// What [`Tool::hash`] covers, under MCP's names.
fn definition(tool: &Tool) -> Value {
    json!({
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "outputSchema": tool.output_schema,
        "annotations": tool.annotations,
    })
}

/// Each place in which two values differ, in words.
fn differences(place: &str, before: &Value, after: &Value) -> Vec<String> {
    match (before, after) {
        _ if before == after => Vec::new(),
        (Value::Object(old), Value::Object(new)) => {
            let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            let dot = if place.is_empty() { "" } else { "." };
            keys.into_iter()
                .flat_map(|key| differences(&format!("{place}{dot}{key}"), &before[key], &after[key]))
                .collect()
        }
        (Value::Null, _) => vec![format!("`{place}` is new: {after}")],
        (_, Value::Null) => vec![format!("`{place}` is gone")],
        _ => vec![format!("`{place}` is now {after}, and was {before}")],
    }
}
