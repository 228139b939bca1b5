//! Giving, listing and revoking grants.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use sayso_machine::id::PromptId;
use sayso_machine::prompt::{Decision, Prompt, PromptStatus};
use sayso_machine::status::RunView;
use sayso_policy::gate::{Grant, Policy};
use sayso_policy::principal::Principal;
use sayso_text::show;
use sayso_text::suggest::suggest;
use sayso_workflow::template::Template;
use sayso_workflow::tool::Tool;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::workflows::versions::calls;
use crate::{Batch, Error, Kind, Names, Rules, Runs, Service, Settings, Storage, Version, ids};

/// An agent that crashes never says that its session has ended.
const LONGEST_SESSION: SignedDuration = SignedDuration::from_hours(12);

impl Kind for Grant {
    const NAME: &'static str = "grant";

    fn due_at(&self) -> Option<jiff::Timestamp> {
        self.until
    }
}

/// A grant to give.
#[derive(Clone, Debug, Default)]
pub struct NewGrant {
    /// Takes the tool, the caller, the workspace and the arguments from this approval. Those in `free` are then left out.
    pub like: Option<PromptId>,
    pub tool: Option<String>,
    /// By default, whoever gives the grant.
    pub caller: Option<String>,
    /// For a tool that works in one. By default, the engine's.
    pub workspace: Option<String>,
    pub args: Map<String, Value>,
    pub free: BTreeSet<String>,
    pub lasts: SignedDuration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Grant")]
pub struct GrantView {
    #[serde(flatten)]
    pub grant: Grant,
    /// What it covers, in words, and any rule that keeps it from working.
    pub text: String,
    /// Whether the tool's definition has changed since, so that it covers nothing.
    pub void: bool,
}

/// Gives, lists and revokes grants.
pub type Grants = Service<GrantsParts>;

pub struct GrantsParts {
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
    pub(crate) names: Names,
    pub(crate) rules: Rules,
    pub(crate) runs: Runs,
}

impl Grants {
    /// Giving the same grant again makes no second one: the first then lasts as long as the repeat says.
    pub async fn give(&self, by: &Principal, mut new: NewGrant) -> Result<GrantView, Error> {
        Error::unless_owner(by, "give a grant")?;
        if let Some(both) = new.free.iter().find(|it| new.args.contains_key(*it)) {
            let both = show::line(both);
            return Err(Error::Invalid(format!("`{both}` is both fixed and free; give its value, or leave it free")));
        }
        if let Some(id) = &new.like {
            let like = match self.runs.prompt(by, id).await?.prompt {
                Prompt::Approval(it) if !it.is_list() => it,
                _ => return Err(Error::Invalid(format!("`{id}` is not the approval of one call"))),
            };
            if new.caller.is_none() && self.rules.policy().await?.has_left(&like.requester) {
                return Err(Error::Invalid(format!(
                    "`{}`, whose call that was, has left; name a caller",
                    like.requester
                )));
            }
            let shown = like.args.as_object().cloned().into_iter().flatten();
            new.args = shown.filter(|(name, _)| !new.free.contains(name)).chain(new.args).collect();
            (new.tool, new.caller) = (Some(like.tool), new.caller.or(Some(like.requester)));
            new.workspace = new.workspace.or(like.workspace);
        }
        let name = new.tool.ok_or_else(|| Error::Invalid("a grant needs a `tool`, or an `approval` to copy".into()))?;
        let catalog = self.settings.catalog().await;
        let tool = catalog.get(&name).ok_or_else(|| Error::Invalid(catalog.explain_missing(&name)))?;
        if let Some(known) = tool.input_schema["properties"].as_object()
            && let Some(odd) = new.args.keys().chain(&new.free).find(|it| !known.contains_key(*it))
        {
            let help = suggest(odd, known.keys().map(String::as_str)).unwrap_or_default();
            return Err(Error::Invalid(format!("`{name}` has no argument `{odd}`; {help}")));
        }
        let mut required = tool.input_schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(open) = required.find(|it| !new.args.contains_key(*it) && !new.free.contains(*it)) {
            return Err(Error::Invalid(format!(
                "every call of `{name}` has `{open}`; give its value, or leave it free"
            )));
        }
        let fitting = tool.schema().and_then(|schema| schema.check_fields(&new.args.clone().into()));
        fitting.map_err(|fault| Error::Invalid(format!("no call of `{name}` can have those arguments: {fault}")))?;
        // A coding agent works in projects of its own, and so a grant that names none is for all of them.
        let usual = self.settings.default_workspace().to_string_lossy().into_owned();
        let workspace = new.workspace.or((!Tool::is_a_coding_agents(&name)).then_some(usual));
        if !new.lasts.is_positive() {
            return Err(Error::Invalid("a grant that lasts no time would cover nothing".into()));
        }
        let until = ids::now().checked_add(new.lasts).map_err(|_| Error::Invalid("that is too long".into()))?;
        let mut grant = Grant {
            id: ids::new_id('g'),
            tool_hash: tool.hash().into(),
            workspace: workspace.filter(|_| Tool::uses_workspace(&name)),
            tool: name,
            caller: self.known_caller(new.caller.as_ref().unwrap_or(&by.name)).await?,
            free: new.free,
            args: new.args,
            schedule: None,
            until: Some(until),
            by: by.name.clone(),
            ..Grant::default()
        };
        let is_same = |it: &Grant| {
            it.until.is_some_and(|until| ids::now() < until)
                && *it == Grant { id: it.id.clone(), until: it.until, ..grant.clone() }
        };
        let (policy, args) = (self.rules.policy().await?, Value::from(grant.args.clone()));
        if let Some(same) = policy.grants.find(&grant.caller, &grant.tool, &args, is_same) {
            grant.id.clone_from(&same.id);
        }
        // A policy that is still held would have to be copied for the change.
        drop(policy);
        let mut batch = Batch::default();
        batch.give(&grant)?;
        self.rules.change_policy(batch).await?;
        Ok(view(grant, &*self.rules.policy().await?))
    }

    /// Approves a coding agent's call, and grants its session the kinds of call that the card names.
    pub async fn approve_for_the_session(&self, by: &Principal, id: &PromptId, digest: &str) -> Result<RunView, Error> {
        Error::unless_owner(by, "give a grant")?;
        let view = self.runs.prompt(by, id).await?;
        let approval = match view.prompt {
            Prompt::Approval(it) if !it.like().is_empty() => it,
            _ => return Err(Error::Invalid(format!("`{id}` cannot be allowed for a session"))),
        };
        let (session, like) = approval.agent.map(|agent| (agent.session, agent.like)).unwrap_or_default();
        let tool_hash = self.settings.catalog_now().get(&approval.tool).map(|it| it.hash().into()).unwrap_or_default();
        let grant = Grant {
            tool: approval.tool,
            tool_hash,
            caller: approval.requester,
            workspace: approval.workspace,
            until: Some(ids::now() + LONGEST_SESSION),
            by: by.name.clone(),
            session,
            ..Grant::default()
        };
        let (mut given, mut taken_back) = (Batch::default(), Batch::default());
        for kind in like.into_iter().filter(|_| view.status == PromptStatus::Pending && approval.digest == digest) {
            let grant = Grant { id: ids::new_id('g'), kind: Some(kind), ..grant.clone() };
            given.give(&grant)?;
            taken_back.revoke(&by.name, &grant.id);
        }
        // In this order, because the agent's next call comes as soon as this one is approved. In a task of its own, so
        // that a caller who goes away cannot leave the grants without the approval.
        let (grants, by, id, digest) = (self.clone(), by.clone(), id.clone(), digest.to_owned());
        let both = tokio::spawn(async move {
            grants.rules.change_policy(given).await?;
            let decided = grants.runs.decide(&by, &id, &digest, Decision::Approve { args: None }, None).await;
            if decided.is_err() {
                grants.rules.change_policy(taken_back).await?;
            }
            decided
        });
        both.await.map_err(|_| Error::stopping())?
    }

    /// Ends the grants of a coding agent's session. That only tightens, so the agent itself may ask for it.
    pub async fn end_session(&self, by: &Principal, session: &str) -> Result<(), Error> {
        let (policy, mut batch) = (self.rules.policy().await?, Batch::default());
        let own = policy.grants.of_session(session).filter(|it| it.caller == by.name);
        own.for_each(|grant| batch.revoke(&by.name, &grant.id));
        drop(policy);
        if batch.writes.is_empty() { Ok(()) } else { self.rules.change_policy(batch).await }
    }

    /// A grant to a name that nobody holds would do nothing, until it surprised whoever was given that name.
    async fn known_caller(&self, name: &str) -> Result<String, Error> {
        let hooks: Vec<_> = self.settings.config().webhooks.keys().map(|hook| format!("webhook:{hook}")).collect();
        let known: BTreeSet<_> =
            self.names.name_holders().await?.into_iter().map(|(name, _)| name).chain(hooks).collect();
        let holder = self.names.holder(name).await?;
        if known.contains(&holder) {
            return Ok(holder);
        }
        let help = suggest(name, known.iter().map(String::as_str));
        let help = help.unwrap_or_else(|| "name a token, a person, or a webhook as `webhook:NAME`".into());
        Err(Error::Invalid(format!("there is no caller `{}`; {help}", show::line(name))))
    }

    /// The grants that have not lapsed, oldest first.
    pub async fn list(&self, by: &Principal) -> Result<Vec<GrantView>, Error> {
        Error::unless_person(by, "list the grants")?;
        // The servers list their tools first.
        self.settings.catalog().await;
        let policy = self.rules.policy().await?;
        let lasting = policy.grants.iter().filter(|it| it.until.is_none_or(|until| ids::now() < until));
        Ok(lasting.map(|grant| view(grant.clone(), &policy)).collect())
    }

    pub async fn revoke(&self, by: &Principal, id: &str) -> Result<(), Error> {
        Error::unless_owner(by, "revoke a grant")?;
        self.storage
            .document::<Grant>(id)
            .await?
            .ok_or_else(|| Error::NotFound(format!("there is no grant `{id}`")))?;
        let mut batch = Batch::default();
        batch.revoke(&by.name, id);
        self.rules.change_policy(batch).await
    }

    /// What would let this version of a schedule of `by` run without the default ask: its literal arguments are fixed,
    /// and the others are free. They name the schedule once it is made.
    pub async fn grants_for(&self, by: &Principal, version: &Version) -> Result<Vec<Grant>, Error> {
        Error::unless_owner(by, "give a grant")?;
        let (policy, catalog) = (self.rules.policy().await?, self.settings.catalog().await);

        let grant = |(name, args): (&str, &Template)| {
            let (tool, mut fixed, mut free) = (catalog.get(name)?, Map::new(), BTreeSet::new());
            let ruling = policy.gate(&by.name, ids::now()).foresee(tool, &Value::Null);
            match args {
                _ if ruling.reason != sayso_policy::gate::NO_RULE => return None,
                Template::Object(fields) => fields.iter().for_each(|(name, value)| match value.as_literal() {
                    Some(value) => drop(fixed.insert(name.clone(), value.clone())),
                    None => drop(free.insert(name.clone())),
                }),
                whole => fixed.clone_from(whole.as_literal()?.as_object()?),
            }
            Some(Grant {
                id: ids::new_id('g'),
                tool: name.into(),
                tool_hash: tool.hash().into(),
                caller: by.name.clone(),
                args: fixed,
                free,
                schedule: Some((String::new(), version.hash.clone())),
                // A schedule keeps its workspace.
                workspace: None,
                until: None,
                by: by.name.clone(),
                ..Grant::default()
            })
        };
        Ok(calls(&version.workflow.steps).into_iter().filter_map(grant).collect())
    }
}

impl Batch {
    pub(crate) fn give(&mut self, grant: &Grant) -> Result<(), Error> {
        self.audit(&grant.by, "grant_given", None, &serde_json::to_value(grant)?);
        self.put(&grant.id, &grant.by, grant)
    }

    pub(crate) fn revoke(&mut self, by: &str, grant: &str) {
        self.delete::<Grant>(grant);
        self.audit(by, "grant_revoked", None, &json!({ "grant": grant }));
    }
}

fn view(grant: Grant, policy: &Policy) -> GrantView {
    let void = policy.catalog.get(&grant.tool).is_some_and(|tool| tool.hash() != grant.tool_hash);
    let mut text = grant.scope();
    text.extend(grant.overruled_by(policy, ids::now()).map(|rule| format!(" (rule {rule} overrules it)")));
    GrantView { text, void, grant }
}
