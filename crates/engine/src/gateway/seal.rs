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

#[cfg(test)]
mod tests {
    use sayso_config::Config;
    use sayso_machine::id::RunId;
    use sayso_policy::principal::Role;
    use tempfile::TempDir;

    use super::*;
    use crate::gateway::Target;
    use crate::{Engine, Setup};

    async fn open() -> (TempDir, Engine, Principal) {
        let home = tempfile::tempdir().unwrap();
        let setup = Setup { home: home.path().into(), config: Config::default(), workspace: home.path().into() };
        (home, Engine::open(setup).await.unwrap(), Principal::new("bot", Role::Agent))
    }

    #[tokio::test]
    async fn a_seal_opens_only_unaltered_and_in_time() {
        let (_home, engine, bot) = open().await;
        let seal =
            async |life: SignedDuration, value: u32| engine.gateway.seal(&bot, "call", life, &value).await.unwrap();
        let (ours, theirs, expired) = (seal(DAY, 1).await, seal(DAY, 2).await, seal(SignedDuration::ZERO, 1).await);
        // As after a restart, the key has to come from the store.
        engine.gateway.keys.lock().clear();
        assert_eq!(engine.gateway.unseal::<u32>(&bot, "call", &ours).await, Ok(Some(1)));

        let (signed, mac) = ours.rsplit_once('.').unwrap();
        let spliced = format!("{}.{mac}", theirs.rsplit_once('.').unwrap().0);
        for wrong in [format!("{ours}A"), format!("1{ours}"), format!("{signed}."), spliced, String::new(), expired] {
            assert_eq!(engine.gateway.unseal::<u32>(&bot, "call", &wrong).await, Ok(None), "{wrong}");
        }
    }

    #[tokio::test]
    async fn a_state_or_a_task_opens_only_for_its_own_caller_and_purpose() {
        let (_home, engine, bot) = open().await;
        let (gateway, other, run) = (&engine.gateway, Principal::new("bot#2", Role::Agent), RunId::new("r1"));
        let call = |tool: &str, to: &str| Target::Call { tool: tool.into(), args: json!({ "to": to }) };
        let (send, ticket) =
            (call("mail.send", "ann"), Ticket { run: Some(run.clone()), rounds: 2, ..Ticket::default() });
        let state = gateway.seal_state(&bot, &send, &ticket).await.unwrap();
        let task = gateway.seal_task(&bot, &run).await.unwrap();
        assert_eq!(gateway.open_state(&bot, &send, &state).await, Ok(ticket));
        assert_eq!(gateway.open_task(&bot, &task).await, Ok(run));

        for (by, target, sealed) in [
            (&other, send.clone(), &state),
            (&bot, call("mail.send", "bo"), &state),
            (&bot, call("mail.draft", "ann"), &state),
            (&bot, send, &task),
        ] {
            assert!(matches!(gateway.open_state(by, &target, sealed).await, Err(Error::Invalid(_))), "{target:?}");
        }
        for (by, sealed) in [(&other, &task), (&bot, &state)] {
            assert!(matches!(gateway.open_task(by, sealed).await, Err(Error::NotFound(_))), "{}", by.name);
        }
    }
}
