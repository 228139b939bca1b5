//! Bearer tokens. Only their hashes are stored.

use std::collections::HashMap;

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_policy::principal::{Principal, Role};
use sayso_workflow::digest;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::identity::names::Loss;
use crate::{Batch, Error, Identity, Kind, ids};

/// What is known about a token. Tokens with one name are one principal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Token")]
pub struct TokenInfo {
    pub name: String,
    pub role: Role,
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
    /// Whom it ends with. It is filled in when tokens are listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_by: Option<String>,
    /// A digest of the idempotency key that it was asked for with. It is left out when tokens are listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub request: Option<String>,
}

impl Kind for TokenInfo {
    const NAME: &'static str = "token";
}

/// The tokens that were found in the store, by hash, and how many revocations there have been.
#[derive(Default)]
pub(crate) struct KnownTokens(Mutex<(HashMap<String, Principal>, u64)>);

impl KnownTokens {
    pub fn forget(&self) {
        let (known, revocations) = &mut *self.0.lock();
        known.clear();
        *revocations += 1;
    }
}

impl Identity {
    /// Returns the token, which is never shown again. With `replace`, the name's other tokens end, and its work goes on.
    pub async fn create_token(&self, by: &Principal, name: &str, role: Role, replace: bool) -> Result<String, Error> {
        self.create_token_once(by, name, role, replace, None).await
    }

    /// The same, for a request that may be repeated with its `key`. A secret cannot be given again, so the new token
    /// takes the place of the one whose reply was lost.
    pub async fn create_token_once(
        &self,
        by: &Principal,
        name: &str,
        role: Role,
        replace: bool,
        key: Option<&str>,
    ) -> Result<String, Error> {
        Error::unless_owner(by, "manage tokens")?;
        let name = &self.names.check_name(name, role, "a token").await?;
        let token = format!("sayso_{}", ids::secret()?);
        let mut batch = Batch::default();
        let request = key.map(|key| digest::of_json(&json!([by.name, name, key])));
        if replace {
            self.withdraw_tokens(&by.name, name, &mut batch).await?;
        } else if request.is_some() {
            for lost in self.storage.documents::<TokenInfo>().await?.iter().filter(|it| it.value.request == request) {
                batch.delete::<TokenInfo>(&lost.key);
                batch.audit(&by.name, "token_revoked", None, &json!({ "name": name }));
            }
        }
        let info = TokenInfo { name: name.into(), role, created_at: ids::now(), made_by: None, request };
        batch.put_if(&digest::of_bytes(token.as_bytes()), 0, &by.name, &info)?;
        batch.audit(&by.name, "token_created", None, &json!({ "name": name, "role": role }));
        // In its own task, so that a caller who goes away cannot leave a replaced token in the cache.
        let identity = self.clone();
        let created = tokio::spawn(async move {
            let committed = identity.rules.change_policy(batch).await;
            identity.known_tokens.forget();
            committed
        });
        created.await.map_err(|_| Error::stopping())?.map(|()| token)
    }

    /// Oldest first.
    pub async fn tokens(&self, by: &Principal) -> Result<Vec<TokenInfo>, Error> {
        Error::unless_owner(by, "manage tokens")?;
        let tokens = self.storage.documents_by::<TokenInfo>().await?.into_iter();
        let mut tokens: Vec<_> =
            tokens.map(|(by, it)| TokenInfo { made_by: Some(by), request: None, ..it.value }).collect();
        tokens.sort_by_key(|token| token.created_at);
        Ok(tokens)
    }

    /// Revokes every token with this name, and ends what they left waiting. Gives others' ways in that ended with them.
    pub async fn revoke_token(&self, by: &Principal, name: &str) -> Result<Vec<String>, Error> {
        Error::unless_owner(by, "manage tokens")?;
        let (holder, mut batch) = (self.names.holder(name).await?, Batch::default());
        self.withdraw_tokens(&by.name, &holder, &mut batch).await?;
        if batch.writes.is_empty() {
            return Err(Error::NotFound(format!("there is no token called `{}`", sayso_text::show::line(name))));
        }
        self.dismiss(&by.name, &holder, Loss::Tokens, batch).await
    }

    pub(crate) async fn withdraw_tokens(&self, by: &str, name: &str, batch: &mut Batch) -> Result<(), Error> {
        let mut tokens = self.storage.documents::<TokenInfo>().await?;
        tokens.retain(|it| it.value.name == name);
        tokens.iter().for_each(|token| batch.delete::<TokenInfo>(&token.key));
        if !tokens.is_empty() {
            batch.audit(by, "token_revoked", None, &json!({ "name": name }));
        }
        Ok(())
    }

    pub async fn authenticate(&self, token: &str) -> Result<Principal, Error> {
        let hash = digest::of_bytes(token.as_bytes());
        let before = match &*self.known_tokens.0.lock() {
            (known, _) if let Some(principal) = known.get(&hash) => return Ok(principal.clone()),
            (_, revocations) => *revocations,
        };
        let unknown = || Error::Unauthorized("that token is not known, or was revoked; ask the owner for one".into());
        let info = self.storage.document::<TokenInfo>(&hash).await?.ok_or_else(unknown)?.value;
        let principal = Principal::new(info.name, info.role);
        let (known, revocations) = &mut *self.known_tokens.0.lock();
        // Another replica could revoke it unheard.
        if *revocations == before && !self.storage.has_replicas() {
            known.insert(hash, principal.clone());
        }
        Ok(principal)
    }
}
