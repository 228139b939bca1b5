//! OAuth for remote servers. rmcp speaks the protocol; an [`Attempt`] gets tokens through it with a person's consent,
//! and a [`Login`] keeps and renews them.
//!
//! rmcp's `AuthClient` is not used, because it sends a request again after a 401, a call with effects included.

mod attempt;
mod login;
mod wire;

use std::sync::Arc;

pub use attempt::{Attempt, LoginOptions};
pub use login::Login;
use rmcp::transport::auth::{AuthError, AuthorizationManager, InMemoryCredentialStore};
use sayso_text::show;
use url::Url;

use self::wire::Wire;

/// Finds the authorization server of `server`. The tokens that the manager gets go to `store`. Also says whether
/// that server takes the address of a Client ID Metadata Document for a client's id.
async fn discover(server: &Url, store: &InMemoryCredentialStore) -> Result<(AuthorizationManager, bool), String> {
    let wire = Arc::new(Wire { server: server.clone() });
    wire.check(server.as_str())?;
    let challenge = wire.challenge().await?;
    let mut manager =
        AuthorizationManager::new_with_oauth_http_client(server.clone(), wire.clone()).await.map_err(explain)?;
    let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await.map_err(explain)?;
    // rmcp would go on with guessed endpoints, and with a server that says nothing about PKCE. MCP forbids the latter.
    if !found.source.is_discovered() {
        return Err("it publishes no OAuth metadata; if it takes a key, put that in its `headers`".into());
    }
    if !found.metadata.code_challenge_methods_supported.iter().flatten().any(|method| method == "S256") {
        return Err("it does not offer PKCE with S256, without which a stolen code could be used".into());
    }
    // Only the browser goes there, so the wire never sees it.
    wire.check(&found.metadata.authorization_endpoint)?;
    let takes_document =
        found.metadata.additional_fields.get("client_id_metadata_document_supported") == Some(&true.into());
    manager.set_metadata(found.metadata);
    manager.set_credential_store(store.clone());
    Ok((manager, takes_document))
}

/// An error's words come partly from the other side.
fn explain(error: AuthError) -> String {
    let words = match &error {
        AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer } => {
            format!("the answer names another issuer, `{received_issuer}`, in place of `{expected_issuer}`")
        }
        AuthError::AuthorizationServerMissingIssuer { expected_issuer } => {
            format!("the answer does not name its issuer, which should be `{expected_issuer}`")
        }
        AuthError::ProtectedResourceMetadataInvalid { reason, .. } => {
            format!("its metadata is unusable, or for another server, so check `url`: {reason}")
        }
        AuthError::DiscoveryRequestFailed { url, .. } => format!("{url} cannot be read: {}", show::root_cause(&error)),
        other => other.to_string(),
    };
    show::line(&show::clip(&words, 400))
}
