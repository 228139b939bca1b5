//! The Telegram accounts that act as people, and the one-time codes that pair them.

use jiff::{SignedDuration, Timestamp};
use sayso_policy::principal::{Principal, Role, Surface};
use sayso_text::show;
use sayso_workflow::digest;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::identity::names::Loss;
use crate::{Batch, Error, Identity, Kind, SignInCode, ids};

const CODE_LIFE: SignedDuration = SignedDuration::from_mins(10);

/// Stored under the account's number. A person has one at most.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pairing {
    pub name: String,
    pub role: Role,
    pub user: i64,
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
}

impl Kind for Pairing {
    const NAME: &'static str = "pairing";
}

impl Pairing {
    pub fn principal(&self) -> Principal {
        Principal::new(&self.name, self.role).on(Surface::Telegram)
    }
}

/// Stored under the hash of its code.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    pub name: String,
    role: Role,
    lapses_at: Timestamp,
}

impl Kind for Offer {
    const NAME: &'static str = "pairing_code";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

impl Identity {
    pub async fn pairings(&self, by: &Principal) -> Result<Vec<Pairing>, Error> {
        Error::unless_owner(by, "manage people")?;
        Ok(self.storage.documents().await?.into_iter().map(|it| it.value).collect())
    }

    /// Who a Telegram account acts as.
    pub async fn paired(&self, user: i64) -> Result<Option<Principal>, Error> {
        Ok(self.storage.document::<Pairing>(&user.to_string()).await?.map(|it| it.value.principal()))
    }

    /// With no `role`, a person's name keeps its own, and a new one is an approver's.
    pub async fn pairing_code(
        &self,
        by: &Principal,
        name: &str,
        role: Option<Role>,
    ) -> Result<(SignInCode, Role), Error> {
        Error::unless_owner(by, "manage people")?;
        let is_an_owner = self.names.name_holders().await?.contains(&(self.names.holder(name).await?, Role::Owner));
        let role = role.unwrap_or(if is_an_owner { Role::Owner } else { Role::Approver });
        if role < Role::Approver {
            return Err(Error::Invalid("only an `owner` or an `approver` can be paired".into()));
        }
        let name = &self.names.check_name(name, role, "a person").await?;
        self.storage.forget_lapsed::<Offer>().await?;
        let (code, expires_at, mut batch) = (ids::secret()?, ids::now() + CODE_LIFE, Batch::default());
        let offer = Offer { name: name.into(), role, lapses_at: expires_at };
        batch.put_if(&digest::of_bytes(code.as_bytes()), 0, &by.name, &offer)?;
        batch.audit(&by.name, "pairing_link_made", None, &json!({ "name": name, "role": role }));
        self.storage.commit(batch).await?;
        Ok((SignInCode { code, expires_at }, role))
    }

    /// Uses up `code`. The account takes the place of any that the person had paired before.
    pub async fn pair(&self, code: &str, user: i64) -> Result<Principal, Error> {
        let offer = self.storage.document_by::<Offer>(&digest::of_bytes(code.as_bytes())).await?;
        let offer = offer.filter(|(_, it)| it.value.lapses_at > ids::now());
        let (maker, offer) = offer.ok_or_else(|| Error::Unauthorized("that link is used up or out of date".into()))?;
        let (Offer { name, role, .. }, mut batch) = (offer.value, Batch::default());
        self.names.check_name(&name, role, "a person").await?;
        if let Some(other) = self.paired(user).await?.filter(|it| it.name != name) {
            let cure = format!("an owner must first run `sayso telegram remove {}`", other.name);
            return Err(Error::Forbidden(format!(
                "That link is for {name}, and you are paired as {}; {cure}",
                other.name
            )));
        }
        batch.delete_if::<Offer>(&offer.key, offer.version);
        self.withdraw_pairings(&name, &mut batch).await?;
        batch.audit(&name, "paired", None, &json!({ "name": name, "role": role, "user": user }));
        let pairing = Pairing { name, role, user, created_at: ids::now() };
        // Whoever makes a link for someone who is already here could have used it, so the pairing ends when they leave.
        let is_new = self.names.name_holders().await?.iter().all(|(name, _)| *name != pairing.name);
        batch.put(&user.to_string(), if is_new { &pairing.name } else { &maker }, &pairing)?;
        self.rules.change_policy(batch).await.map(|()| pairing.principal())
    }

    /// Also ends the person's unused links. Gives others' ways in that ended with them.
    pub async fn unpair(&self, by: &Principal, name: &str) -> Result<Vec<String>, Error> {
        Error::unless_owner(by, "manage people")?;
        let (by, name, mut batch) = (&by.name, &self.names.holder(name).await?, Batch::default());
        self.withdraw_pairings(name, &mut batch).await?;
        if batch.writes.is_empty() {
            return Err(Error::NotFound(format!("nobody called `{}` is paired", show::line(name))));
        }
        batch.audit(by, "unpaired", None, &json!({ "name": name }));
        self.dismiss(by, name, Loss::Pairing, batch).await
    }

    pub(crate) async fn withdraw_pairings(&self, name: &str, batch: &mut Batch) -> Result<(), Error> {
        let (pairings, offers) = (self.storage.documents::<Pairing>().await?, self.storage.documents::<Offer>().await?);
        pairings.iter().filter(|it| it.value.name == name).for_each(|it| batch.delete::<Pairing>(&it.key));
        offers.iter().filter(|it| it.value.name == name).for_each(|it| batch.delete::<Offer>(&it.key));
        Ok(())
    }
}
