//! Changing a person's role and time zone.

use jiff::tz::TimeZone;
use sayso_policy::principal::{Principal, Role};
use serde_json::json;

use crate::identity::pairings::Offer;
use crate::identity::people::{Account, Link};
use crate::identity::sessions::Session;
use crate::{Batch, Error, Identity, Kind, Pairing, Stored, TokenInfo};

impl Identity {
    /// A name has one role, so its tokens and its pairing change in the same commit. Sessions read the account's.
    pub async fn set_role(&self, by: &Principal, name: &str, role: Role) -> Result<(), Error> {
        Error::unless_owner(by, "manage people")?;
        if role < Role::Approver {
            return Err(Error::Invalid("a person is an `owner` or an `approver`; an agent gets a token".into()));
        }
        let name = &*self.names.holder(name).await?;
        if name == by.name || name == Principal::local_owner().name {
            return Err(Error::Invalid("you cannot change your own role, or that of the home's own `owner`".into()));
        }
        let Stored { version, value: account, .. } = self.account(name).await?;
        let (was, mut batch) = (account.role, Batch::default());
        if was == role {
            return Ok(());
        }
        batch.put_if(name, version, name, &Account { role, ..account })?;
        // Each stays under its maker, with whom it ends.
        for (maker, it) in self.storage.documents_by::<TokenInfo>().await? {
            if it.value.name == name {
                batch.put_if(&it.key, it.version, &maker, &TokenInfo { role, ..it.value })?;
            }
        }
        for (maker, it) in self.storage.documents_by::<Pairing>().await? {
            if it.value.name == name {
                batch.put_if(&it.key, it.version, &maker, &Pairing { role, ..it.value })?;
            }
        }
        // Whoever made a link for someone else could have kept it or used it, and so could go on as an owner.
        let made_for_another = |maker: &str, holder: &str| role < was && maker == name && holder != name;
        self.end_each::<Offer>(&mut batch, |maker, it| it.name == name || made_for_another(maker, &it.name)).await?;
        self.end_each::<Link>(&mut batch, |maker, it| made_for_another(maker, &it.name)).await?;
        self.end_each::<Session>(&mut batch, |maker, it| made_for_another(maker, &it.name)).await?;
        batch.audit(&by.name, "role_changed", None, &json!({ "name": name, "role": role, "was": was }));
        // In its own task, so that a caller who goes away cannot leave the old role in the cache of tokens.
        let identity = self.clone();
        let changed = tokio::spawn(async move {
            let committed = identity.rules.change_policy(batch).await;
            identity.known_tokens.forget();
            committed
        });
        changed.await.map_err(|_| Error::stopping())?
    }

    /// Ends each `T` that is `chosen`, given who made it.
    async fn end_each<T: Kind>(&self, batch: &mut Batch, chosen: impl Fn(&str, &T) -> bool) -> Result<(), Error> {
        for (maker, it) in self.storage.documents_by::<T>().await? {
            if chosen(&maker, &it.value) {
                batch.delete::<T>(&it.key);
            }
        }
        Ok(())
    }

    /// `None` clears it. The schedules that they already have keep their own zones.
    pub async fn set_zone(&self, by: &Principal, name: &str, zone: Option<&str>) -> Result<(), Error> {
        Error::unless_person(by, "set a time zone")?;
        let name = &*self.names.holder(name).await?;
        if name != by.name {
            Error::unless_owner(by, "set someone else's time zone")?;
        }
        let zone = match zone.map(str::trim) {
            // A fixed offset has no name, so it is kept as it was typed.
            Some(typed) => Some(self.schedules.zone(Some(typed))?.iana_name().unwrap_or(typed).to_owned()),
            None => None,
        };
        let Stored { version, value: account, .. } = self.account(name).await?;
        let mut batch = Batch::default();
        batch.audit(&by.name, "zone_set", None, &json!({ "name": name, "zone": zone }));
        batch.put_if(name, version, name, &Account { zone, ..account })?;
        self.storage.commit(batch).await.map(drop)
    }

    /// The zone called `named`, or else that of `by`, or else the server's.
    pub async fn zone_for(&self, by: &Principal, named: Option<&str>) -> Result<TimeZone, Error> {
        if named.is_some() || by.person().is_none() {
            return self.schedules.zone(named);
        }
        let own = self.storage.document::<Account>(&by.name).await?.and_then(|it| it.value.zone);
        // A zone that this machine does not know must not stop their every turn.
        self.schedules.zone(own.as_deref()).or_else(|_| self.schedules.zone(None))
    }
}
