//! The people who can sign in to the console, and the one-time links that let them.

use jiff::{SignedDuration, Timestamp};
use sayso_policy::principal::{Principal, Role, Surface};
use sayso_text::show;
use sayso_workflow::digest;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::identity::names::Loss;
use crate::{Batch, Error, Identity, Kind, Stored, ids};

const LINK_LIFE: SignedDuration = SignedDuration::from_hours(1);
const INVITATION_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Stored under the person's name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Account {
    /// Links and sessions carry it, so that none of a removed person's opens a later account of the same name.
    pub id: String,
    pub role: Role,
    /// An Argon2 hash.
    pub password: Option<String>,
    pub joined: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    pub created_at: Timestamp,
}

impl Kind for Account {
    const NAME: &'static str = "person";
}

impl Account {
    fn new(role: Role) -> Self {
        Self { id: ids::new_id('u'), role, password: None, joined: false, zone: None, created_at: ids::now() }
    }
}

/// Stored under the hash of its code.
#[derive(Serialize, Deserialize)]
pub(crate) struct Link {
    pub name: String,
    pub account: String,
    pub lapses_at: Timestamp,
}

impl Kind for Link {
    const NAME: &'static str = "sign_in_link";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Member")]
pub struct PersonView {
    pub name: String,
    pub role: Role,
    /// Whether they have ever signed in.
    pub joined: bool,
    pub has_password: bool,
    /// Their time zone, if one was set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
}

/// The secret of a one-time link, which is never shown again.
pub struct SignInCode {
    pub code: String,
    pub expires_at: Timestamp,
}

impl Identity {
    /// Oldest first.
    pub async fn people(&self, by: &Principal) -> Result<Vec<PersonView>, Error> {
        Error::unless_owner(by, "manage people")?;
        let view = |Stored { key, value, .. }: Stored<Account>| PersonView {
            name: key,
            role: value.role,
            joined: value.joined,
            has_password: value.password.is_some(),
            zone: value.zone,
            created_at: value.created_at,
        };
        let mut people: Vec<_> = self.storage.documents().await?.into_iter().map(view).collect();
        people.sort_by_key(|person| person.created_at);
        Ok(people)
    }

    pub async fn invite(&self, by: &Principal, name: &str, role: Role) -> Result<SignInCode, Error> {
        Error::unless_owner(by, "manage people")?;
        if role < Role::Approver {
            return Err(Error::Invalid("a person is an `owner` or an `approver`; an agent gets a token".into()));
        }
        let name = &self.names.check_name(name, role, "a person").await?;
        if *name == Principal::local_owner().name || self.storage.document::<Account>(name).await?.is_some() {
            return Err(Error::Conflict(format!("`{name}` is already here; make a new sign-in link for them instead")));
        }
        let (account, mut batch) = (Account::new(role), Batch::default());
        batch.put_if(name, 0, &by.name, &account)?;
        batch.audit(&by.name, "person_invited", None, &json!({ "name": name, "role": role }));
        self.issue(by, name, &account, INVITATION_LIFE, batch).await
    }

    /// A link for another device or a forgotten password. The person's earlier links stop working.
    pub async fn sign_in_link(&self, by: &Principal, name: &str) -> Result<SignInCode, Error> {
        Error::unless_person(by, "make a sign-in link")?;
        let name = &*self.names.holder(name).await?;
        // A rule may ask for the console in particular, so an approver's token is no way into it.
        if by.name != name || by.surface != Surface::Console {
            Error::unless_owner(by, "make a sign-in link for someone else, or with a token")?;
        }
        let mut batch = Batch::default();
        let account = self.account_or_first(name, &mut batch).await?;
        self.withdraw_links(name, &mut batch).await?;
        batch.audit(&by.name, "sign_in_link_made", None, &json!({ "name": name }));
        let invited = !account.joined && name != Principal::local_owner().name;
        self.issue(by, name, &account, if invited { INVITATION_LIFE } else { LINK_LIFE }, batch).await
    }

    /// Ends their every way in, and what they left waiting. What they did stays in the record. Gives others' ways in
    /// that ended with them.
    pub async fn remove_person(&self, by: &Principal, name: &str) -> Result<Vec<String>, Error> {
        Error::unless_owner(by, "manage people")?;
        let name = &*self.names.holder(name).await?;
        if name == by.name || name == Principal::local_owner().name {
            return Err(Error::Invalid("you cannot remove yourself, or the home's own `owner`".into()));
        }
        self.account(name).await?;
        let mut batch = Batch::default();
        batch.delete::<Account>(name);
        self.withdraw_tokens(&by.name, name, &mut batch).await?;
        self.withdraw_links(name, &mut batch).await?;
        self.withdraw_sessions(name, None, &mut batch).await?;
        batch.audit(&by.name, "person_removed", None, &json!({ "name": name }));
        self.dismiss(&by.name, name, Loss::Everything, batch).await
    }

    pub(crate) async fn account(&self, name: &str) -> Result<Stored<Account>, Error> {
        let unknown = || Error::NotFound(format!("nobody called `{}` has been invited", show::line(name)));
        self.storage.document(name).await?.ok_or_else(unknown)
    }

    /// The home's owner needs no invitation: their account is made with their first link.
    async fn account_or_first(&self, name: &str, batch: &mut Batch) -> Result<Account, Error> {
        match self.account(name).await {
            Err(Error::NotFound(_)) if name == Principal::local_owner().name => {
                let account = Account::new(Role::Owner);
                batch.put_if(name, 0, name, &account)?;
                Ok(account)
            }
            found => Ok(found?.value),
        }
    }

    async fn issue(
        &self,
        by: &Principal,
        name: &str,
        account: &Account,
        life: SignedDuration,
        mut batch: Batch,
    ) -> Result<SignInCode, Error> {
        let (code, expires_at) = (ids::secret()?, ids::now() + life);
        let link = Link { name: name.into(), account: account.id.clone(), lapses_at: expires_at };
        batch.put_if(&digest::of_bytes(code.as_bytes()), 0, &by.name, &link)?;
        self.rules.change_policy(batch).await?;
        Ok(SignInCode { code, expires_at })
    }

    pub(crate) async fn withdraw_links(&self, name: &str, batch: &mut Batch) -> Result<(), Error> {
        for link in self.storage.documents::<Link>().await?.iter().filter(|link| link.value.name == name) {
            batch.delete::<Link>(&link.key);
        }
        Ok(())
    }
}
