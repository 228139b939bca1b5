//! Starts a workflow when someone who knows its webhook's secret posts to it.

use hmac::{Hmac, KeyInit, Mac};
use jiff::SignedDuration;
use sayso_machine::id::ConversationId;
use sayso_machine::status::{Origin, RunView};
use sayso_policy::principal::{Principal, Role};
use sayso_workflow::digest;
use serde_json::{Map, Value};
use sha2::Sha256;

use crate::runs::Once;
use crate::{Error, Runs, Service, Settings, Start, Workflows};

/// How long a delivery's id is remembered.
const ID_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// One post to a webhook. It needs the secret or the signature.
#[derive(Clone, Copy, Default)]
pub struct Delivery<'a> {
    pub secret: Option<&'a str>,
    /// `sha256=` and the HMAC of the body under the secret, in hex.
    pub signature: Option<&'a str>,
    /// The sender's id for it, which a redelivery repeats. Without one, each post is a new event.
    pub id: Option<&'a str>,
    pub body: &'a [u8],
}

/// Takes deliveries.
pub type Webhooks = Service<WebhooksParts>;

pub struct WebhooksParts {
    pub(crate) settings: Settings,
    pub(crate) workflows: Workflows,
    pub(crate) runs: Runs,
}

impl Webhooks {
    /// The body's fields fill the workflow's inputs of the same names, and an input called `payload` gets all of it.
    /// A duplicate gives the first delivery's run.
    pub async fn deliver(&self, name: &str, delivery: Delivery<'_>) -> Result<RunView, Error> {
        let refused = || Error::Unauthorized("there is no such webhook, or its secret is wrong".into());
        self.settings.reload().await;
        let config = self.settings.config();
        let hook = config.webhooks.get(name).ok_or_else(refused)?;
        let Some(secret) = std::env::var(&hook.secret_env).ok().filter(|secret| !secret.is_empty()) else {
            tracing::error!("webhook `{name}` refuses everything until {} is set", hook.secret_env);
            return Err(refused());
        };
        if !is_authentic(&secret, delivery) {
            return Err(refused());
        }
        let body =
            sayso_text::decode(delivery.body).map_err(|error| Error::Invalid(format!("in the body, {error}")))?;
        let payload = match body.trim() {
            "" => Value::Object(Map::new()),
            body => sayso_workflow::bounds::read(body)
                .map_err(|error| Error::Invalid(format!("the body is not JSON that can be used: {error}")))?,
        };
        let version = self.workflows.get(&hook.workflow).await?;
        let fill = |input: &String| {
            Some((input.clone(), payload.get(input).or((input == "payload").then_some(&payload))?.clone()))
        };
        let input = Value::Object(version.workflow.inputs.keys().filter_map(fill).collect());
        let by = Principal::new(format!("webhook:{name}"), Role::Agent);
        let key = delivery.id.map(|id| format!("{}/{}", by.name, digest::of_bytes(id.as_bytes())));
        let once = key.map(|key| Once { key, request: String::new(), life: ID_LIFE });
        let conversation = Some(ConversationId::of(&Principal::local_owner(), ConversationId::DEFAULT));
        let start = Start { origin: Origin::Webhook { name: name.into() }, conversation, ..Start::new(version, input) };
        self.runs.start_once(&by, start, once).await
    }
}

/// Both comparisons take the same time wherever the first difference is.
fn is_authentic(secret: &str, delivery: Delivery<'_>) -> bool {
    let mac =
        |key: &str| Hmac::<Sha256>::new_from_slice(key.as_bytes()).ok().map(|mac| mac.chain_update(delivery.body));
    let signed = delivery.signature.and_then(|it| hex::decode(it.strip_prefix("sha256=")?).ok());
    let told = delivery.secret.and_then(mac).map(|mac| mac.finalize().into_bytes().to_vec());
    signed.into_iter().chain(told).any(|tag| mac(secret).is_some_and(|mac| mac.verify_slice(&tag).is_ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "open sesame";
    const BODY: &str = r#"{"to":"bo","other":1}"#;
    const SIGNATURE: &str = "sha256=b1e0ebcc519c019a110fdf6ce1ca9e279c1263920ed3997b8e3f50e0d8cf73cf";

    #[test]
    fn a_delivery_needs_the_whole_secret_or_the_whole_signature_of_its_body() {
        for (secret, signature, body, is_taken) in [
            (Some(SECRET), None, "", true),
            (None, Some(SIGNATURE), BODY, true),
            (None, None, BODY, false),
            (Some("open"), None, BODY, false),
            (Some(""), None, BODY, false),
            (None, Some(SIGNATURE), r#"{"to":"eve"}"#, false),
            (None, SIGNATURE.strip_suffix("cf"), BODY, false),
            (None, SIGNATURE.strip_prefix("sha256="), BODY, false),
            (None, Some("sha256="), BODY, false),
        ] {
            let delivery = Delivery { secret, signature, id: None, body: body.as_bytes() };
            assert_eq!(is_authentic(SECRET, delivery), is_taken, "{secret:?} {signature:?} {body}");
        }
    }
}
