//! Who holds a name.

use std::collections::BTreeMap;

use sayso_policy::principal::{Principal, Role, given_name};
use sayso_text::show;
use serde::{Deserialize, Serialize};

use crate::identity::people::Account;
use crate::identity::spelling;
use crate::{Error, Kind, Pairing, Service, Storage, TokenInfo};

/// How many holders of a name have left, under the name as it was given.
#[derive(Serialize, Deserialize)]
pub(crate) struct Departed(pub u32);

impl Kind for Departed {
    const NAME: &'static str = "departed";
}

/// What someone is losing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loss {
    Tokens,
    Pairing,
    Everything,
}

/// A token, an account or a pairing.
pub(crate) struct WayIn {
    pub kind: Loss,
    /// Whom it ends with.
    pub made_by: Option<String>,
    pub name: String,
    pub role: Role,
}

/// Says who holds a name.
pub type Names = Service<NamesParts>;

pub struct NamesParts {
    pub(crate) storage: Storage,
}

impl Names {
    pub(crate) async fn departed(&self) -> Result<BTreeMap<String, u32>, Error> {
        Ok(self.storage.documents::<Departed>().await?.into_iter().map(|it| (it.key, it.value.0)).collect())
    }

    /// The principal that someone means by `name`: its present holder, or its next one.
    pub(crate) async fn holder(&self, name: &str) -> Result<String, Error> {
        let departed = self.storage.document::<Departed>(name).await?;
        Ok(departed.map_or_else(|| name.into(), |it| format!("{name}#{}", it.value.0.saturating_add(1))))
    }

    /// The person who signs in as `name`: the one with just that name, or else the only one who has it in other capitals.
    pub(crate) async fn signing_in(&self, name: &str) -> Result<String, Error> {
        let (holder, typed) = (self.holder(name).await?, spelling::typed(name));
        let mut people = self.storage.documents::<Account>().await?;
        people.retain(|it| spelling::typed(given_name(&it.key).0) == typed || spelling::typed(&it.key) == typed);
        Ok(match people.as_slice() {
            [only] => only.key.clone(),
            _ => holder,
        })
    }

    /// The principal that `what`, a token or a person, would be if it were given `name` and this role.
    pub(crate) async fn check_name(&self, name: &str, role: Role, what: &str) -> Result<String, Error> {
        let given = given_name(name).0;
        let (holder, holders) = (self.holder(given).await?, self.name_holders().await?);
        let refusal = |cure: &str| format!("`{}` cannot name {what}; {cure}", show::line(name));
        if name != given && name != holder {
            return Err(Error::Invalid(refusal("leave out the `#` and its number")));
        }
        // A name that is in use stays usable, whatever was allowed when it was given.
        if holders.iter().all(|(taken, _)| *taken != holder) {
            if let Some(cure) = spelling::fault(given) {
                return Err(Error::Invalid(refusal(cure)));
            }
            if let Some((twin, _)) = holders.iter().find(|it| spelling::look_alike(given_name(&it.0).0, given)) {
                let cure = format!("it looks like `{twin}`, which is in use, so choose another name");
                return Err(Error::Conflict(refusal(&cure)));
            }
        }
        // A name owns runs and conversations, so an agent must never get a person's.
        match holders.into_iter().find(|(taken, other)| *taken == holder && *other != role) {
            Some((_, other)) => {
                Err(Error::Conflict(format!("`{name}` already has the role `{}`; choose another name", other.as_str())))
            }
            None => Ok(holder),
        }
    }

    /// Every name that is in use, with its role.
    pub(crate) async fn name_holders(&self) -> Result<Vec<(String, Role)>, Error> {
        let owner = Principal::local_owner();
        Ok(self.ways_in().await?.into_iter().map(|it| (it.name, it.role)).chain([(owner.name, owner.role)]).collect())
    }

    pub(crate) async fn ways_in(&self) -> Result<Vec<WayIn>, Error> {
        let way = |kind, made_by, name, role| WayIn { kind, made_by, name, role };
        let (tokens, people, pairings) = (
            self.storage.documents_by::<TokenInfo>().await?.into_iter(),
            self.storage.documents::<Account>().await?.into_iter(),
            self.storage.documents_by::<Pairing>().await?.into_iter(),
        );
        let tokens = tokens.map(|(by, it)| way(Loss::Tokens, Some(by), it.value.name, it.value.role));
        let people = people.map(|it| way(Loss::Everything, None, it.key, it.value.role));
        let pairings = pairings.map(|(by, it)| way(Loss::Pairing, Some(by), it.value.name, it.value.role));
        Ok(tokens.chain(people).chain(pairings).collect())
    }
}
