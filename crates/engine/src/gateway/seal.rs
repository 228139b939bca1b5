//! Seals values that pass through an agent's hands, as `DAY.PAYLOAD.MAC`. The agent can read one, but not change it.
//!
//! Each day has its own key. The keys are in the store, so seals outlive a restart, and are dropped once nothing that
//! they sealed can still be valid.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use jiff::{SignedDuration, Timestamp};
use sayso_policy::principal::Principal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::Sha256;

use super::Ticket;
use crate::{Batch, Error, Gateway, Kind, ids};

const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Key {
    secret: [u8; 32],
    lapses_at: Timestamp,
}

impl Kind for Key {
    const NAME: &'static str = "gateway_key";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

impl Key {
    fn mac(&self, by: &Principal, subject: &str, signed: &str) -> Result<Hmac<Sha256>, Error> {
        let mac = Hmac::new_from_slice(&self.secret).map_err(|error| Error::Internal(error.to_string()))?;
        Ok(Mac::chain_update(mac, json!([by.name, subject, signed]).to_string()))
    }
}

impl Gateway {
    pub(super) async fn seal(
        &self,
        by: &Principal,
        subject: &str,
        life: SignedDuration,
        value: &impl Serialize,
    ) -> Result<String, Error> {
        let now = ids::now();
        let day = now.as_second() / DAY.as_secs();
        let signed = format!("{day}.{}", BASE64.encode(serde_json::to_vec(&((now + life).as_second(), value))?));
        let mac = self.todays_key(day, now).await?.mac(by, subject, &signed)?;
        Ok(format!("{signed}.{}", BASE64.encode(mac.finalize().into_bytes())))
    }

    /// `None` unless `sealed` was made for this caller and subject, and has not expired.
    pub(super) async fn unseal<T: DeserializeOwned>(
        &self,
        by: &Principal,
        subject: &str,
        sealed: &str,
    ) -> Result<Option<T>, Error> {
        let parts = || {
            let (signed, mac) = sealed.rsplit_once('.')?;
            let (day, payload) = signed.split_once('.')?;
            Some((signed, day.parse().ok()?, BASE64.decode(payload).ok()?, BASE64.decode(mac).ok()?))
        };
        let Some((signed, day, payload, mac)) = parts() else { return Ok(None) };
        let Some(key) = self.key(day).await? else { return Ok(None) };
        if key.mac(by, subject, signed)?.verify_slice(&mac).is_err() {
            return Ok(None);
        }
        let (expiry, value): (i64, T) = serde_json::from_slice(&payload)?;
        Ok((ids::now().as_second() < expiry).then_some(value))
    }

    async fn key(&self, day: i64) -> Result<Option<Key>, Error> {
        if let Some(key) = self.keys.lock().get(&day) {
            return Ok(Some(key.clone()));
        }
        let key = self.storage.document::<Key>(&day.to_string()).await?.map(|it| it.value);
        let mut keys = self.keys.lock();
        keys.retain(|_, key| key.lapses_at > ids::now());
        keys.extend(key.clone().map(|key| (day, key)));
        Ok(key)
    }

    async fn todays_key(&self, day: i64, now: Timestamp) -> Result<Key, Error> {
        loop {
            if let Some(key) = self.key(day).await? {
                return Ok(key);
            }
            let (key, mut batch) =
                (Key { secret: ids::random_key()?, lapses_at: now + Ticket::TASK_LIFE + DAY }, Batch::default());
            batch.put_if(&day.to_string(), 0, Principal::SYSTEM, &key)?;
            match self.storage.commit(batch).await {
                Ok(_) | Err(Error::Conflict(_)) => {}
                Err(error) => return Err(error),
            }
        }
    }
}
