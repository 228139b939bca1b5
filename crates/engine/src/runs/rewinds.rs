//! New runs made from old ones: a rewind, and asking again after an expiry.

use sayso_machine::id::{ConversationId, RunId};
use sayso_machine::run::{Inherited, Input, Run};
use sayso_machine::status::{Origin, RunView};
use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::runs::{KEY_LIFE, Once};
use crate::{Error, Kind, Runs, Start, Version, ids};

/// A first run and all that were made from it, or from one of those, under the first one's id.
#[derive(Serialize, Deserialize)]
pub(crate) struct Family(pub Vec<RunId>);

impl Kind for Family {
    const NAME: &'static str = "run_family";
}

impl Runs {
    /// Starts a new run at `step` of an old one. `input` replaces the inputs that it names.
    pub async fn rewind(&self, by: &Principal, id: &RunId, step: &str, input: Option<Value>) -> Result<RunView, Error> {
        Error::unless_person(by, "rewind a run")?;
        let (old, version) = self.visible(by, id, None).await?;
        let mut start = again(by, &old, version);
        match (input, start.input.as_object_mut()) {
            (Some(Value::Object(changed)), Some(inputs)) => inputs.extend(changed),
            (None | Some(Value::Null), _) => {}
            _ => return Err(Error::Invalid("`input` must be an object".into())),
        }
        let inputs = start.input.as_object().into_iter().flatten();
        let changed = inputs.filter(|(name, value)| old.spec().input.get(name) != Some(value));
        let inherited = old.rewind(step, &changed.map(|(name, _)| name.as_str()).collect::<Vec<_>>())?;
        self.start_from(by, &old, start, inherited, None).await
    }

    /// Offers an expired run's calls again, in a new run. Asking twice gives the same new run.
    pub async fn ask_again(&self, by: &Principal, id: &RunId) -> Result<RunView, Error> {
        Error::unless_person(by, "ask again")?;
        self.ask(id, Input::Tick).await?;
        let (old, version) = self.visible(by, id, None).await?;
        let once = Once { key: format!("{}/again/{id}", Principal::SYSTEM), request: String::new(), life: KEY_LIFE };
        let inherited = Inherited { scheduled: old.spec().is_scheduled(), ..old.ask_again()? };
        self.start_from(by, &old, again(by, &old, version), inherited, Some(once)).await
    }

    /// The runs that were made from this one, and that `by` may see. Oldest first.
    pub async fn rewinds(&self, by: &Principal, id: &RunId) -> Result<Vec<RunId>, Error> {
        let (old, _) = self.visible(by, id, None).await?;
        let family = self.storage.document::<Family>(self.first_of_family(&old).await?.as_str()).await?;
        let mut found = Vec::new();
        for later in family.map(|it| it.value.0).unwrap_or_default() {
            let Some(run) = self.relative(&later).await? else { continue };
            if matches!(&run.spec().origin, Origin::Rewind { from } if from == id)
                && by.sees(&run.spec().requester.name)
            {
                found.push(later);
            }
        }
        Ok(found)
    }

    async fn first_of_family(&self, run: &Run) -> Result<RunId, Error> {
        let (mut first, mut origin) = (run.id().clone(), Some(run.spec().origin.clone()));
        while let Some(Origin::Rewind { from }) = origin {
            origin = self.relative(&from).await?.map(|run| run.spec().origin.clone());
            first = from;
        }
        Ok(first)
    }

    /// The new run joins the family in the commit that starts it, so of two at once only one starts unaware.
    async fn start_from(
        &self,
        by: &Principal,
        old: &Run,
        mut start: Start,
        mut inherited: Inherited,
        once: Option<Once>,
    ) -> Result<RunView, Error> {
        let first = self.first_of_family(old).await?;
        let stored = self.storage.document::<Family>(first.as_str()).await?;
        let (version, mut family) = stored.map_or_else(|| (0, vec![first.clone()]), |it| (it.version, it.value.0));
        for id in &family {
            self.relative(id).await?.iter().for_each(|run| run.add_effects_to(&mut inherited));
        }
        let id = ids::new_run();
        family.push(id.clone());
        start.with.put_if(first.as_str(), version, &by.name, &Family(family))?;
        start.with.audit(&by.name, "rewound", Some(old.id().clone()), &json!({ "into": id }));
        // The same request is still its first requester's, so the rules about that caller go on applying.
        let requester = if start.input == old.spec().input { &old.spec().requester } else { by };
        if self.rules.policy().await?.has_left(&requester.name) {
            let why = format!("`{}` has left, so their run cannot be repeated; start one of your own", requester.name);
            return Err(Error::Conflict(why));
        }
        self.start_as(id, requester, start, Some(inherited), once).await
    }

    async fn relative(&self, id: &RunId) -> Result<Option<Run>, Error> {
        match self.load(id, None).await {
            Err(Error::NotFound(_)) => Ok(None),
            loaded => loaded.map(|(run, ..)| Some(run)),
        }
    }
}

/// Conversations are private, so the new run keeps the old one's only for the same principal.
fn again(by: &Principal, old: &Run, version: Version) -> Start {
    let spec = old.spec();
    Start {
        origin: Origin::Rewind { from: old.id().clone() },
        workspace: Some(spec.workspace.clone().into()),
        conversation: spec.conversation.clone().filter(|it| *it == ConversationId::of(by, it.name())),
        dry: spec.dry,
        ..Start::new(version, spec.input.clone())
    }
}
