//! The key by which push services know this home, and the header that it signs (RFC 8292).

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Batch, Error, Kind, Storage, ids};

const KEY: &str = "vapid";
/// Services refuse a token that lasts for more than a day.
const TOKEN_SECONDS: i64 = 12 * 60 * 60;

#[derive(Serialize, Deserialize)]
struct StoredKey {
    pkcs8: String,
}

impl Kind for StoredKey {
    const NAME: &'static str = "push_key";
}

pub(super) struct Signer(EcdsaKeyPair);

fn unusable(error: impl std::fmt::Display) -> Error {
    Error::Internal(format!("the key for push messages cannot be used: {error}"))
}

impl Signer {
    /// Makes the key if the home has none.
    pub async fn of(storage: &Storage) -> Result<Self, Error> {
        loop {
            if let Some(stored) = storage.document::<StoredKey>(KEY).await? {
                let pkcs8 = URL_SAFE_NO_PAD.decode(stored.value.pkcs8).map_err(unusable)?;
                return EcdsaKeyPair::from_pkcs8(&ES256, &pkcs8).map(Self).map_err(unusable);
            }
            let pkcs8 = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).map_err(unusable)?;
            let key = StoredKey { pkcs8: URL_SAFE_NO_PAD.encode(pkcs8.as_ref()) };
            let mut batch = Batch::default();
            batch.put_if(KEY, 0, &Principal::local_owner().name, &key)?;
            // After a conflict, the key that was stored first is read.
            if let Err(error) = storage.commit(batch).await
                && !matches!(error, Error::Conflict(_))
            {
                return Err(error);
            }
        }
    }

    pub fn public_key(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.0.public_key().as_ref())
    }

    /// The `Authorization` header for the service at `origin`. `contact` tells its operator who is sending.
    pub fn authorization(&self, origin: &str, contact: &str) -> Result<String, Error> {
        let claims = json!({ "aud": origin, "exp": ids::now().as_second() + TOKEN_SECONDS, "sub": contact });
        let parts = [json!({ "typ": "JWT", "alg": "ES256" }), claims];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = self.0.sign(&SystemRandom::new(), signed.as_bytes()).map_err(unusable)?;
        Ok(format!("vapid t={signed}.{}, k={}", URL_SAFE_NO_PAD.encode(signature.as_ref()), self.public_key()))
    }
}
