//! One sign-in: the authorization code flow with PKCE, for a registered, a published or a given client.

use std::collections::HashMap;

use rmcp::transport::auth::{AuthorizationManager, InMemoryCredentialStore, OAuthClientConfig};
use sayso_text::show;
use url::form_urlencoded;

use super::{Login, discover, explain};

/// What the owner may settle about a sign-in.
#[derive(Default)]
pub struct LoginOptions {
    /// With none, Sayso registers itself.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// Where Sayso's Client ID Metadata Document is published, if anywhere.
    pub document_url: Option<String>,
    /// With none, those that the server asks for.
    pub scopes: Vec<String>,
}

/// A sign-in that waits for the person's browser to come back.
pub struct Attempt {
    /// Where the person agrees.
    pub address: String,
    login: Login,
    manager: AuthorizationManager,
    store: InMemoryCredentialStore,
    client_secret: Option<String>,
    state: String,
}

impl Attempt {
    /// The browser will be sent back to `redirect`.
    pub async fn begin(login: Login, redirect: &str, login_options: LoginOptions) -> Result<Self, String> {
        let store = InMemoryCredentialStore::new();
        let (mut manager, takes_document) = discover(&login.server()?, &store).await?;
        let scopes = if login_options.scopes.is_empty() {
            manager.select_initial_scopes(&[]).await
        } else {
            login_options.scopes
        };
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let client_secret = match login_options.client_id {
            Some(id) => {
                let mut client = OAuthClientConfig::new(id, redirect);
                client.client_secret = login_options.client_secret.filter(|secret| !secret.is_empty());
                manager.configure_client(client.clone()).map_err(explain)?;
                client.client_secret
            }
            // Registering comes first, since it works even where the document cannot be fetched from the internet.
            None => match (manager.register_client("Sayso", redirect, &scopes).await, login_options.document_url) {
                (Ok(client), _) => client.client_secret,
                (Err(_), Some(url)) if takes_document => {
                    manager.configure_client(OAuthClientConfig::new(url, redirect)).map_err(explain)?;
                    None
                }
                (Err(_), None) if takes_document => {
                    return Err(
                        "it knows a client by a Client ID Metadata Document; set `public_url` to an HTTPS address \
                                at which it can reach `sayso serve`, or host one and give its address as `--client-id`"
                            .into(),
                    );
                }
                (Err(error), _) => {
                    return Err(format!(
                        "{}; register an application with the redirect {redirect}, and give `--client-id` and `--port`",
                        explain(error)
                    ));
                }
            },
        };
        let address = manager.get_authorization_url(&scopes).await.map_err(explain)?;
        let state = address.split_once('?').and_then(|(_, query)| fields(query).remove("state"));
        Ok(Self { state: state.ok_or("the sign-in has no state")?, address, login, manager, store, client_secret })
    }

    /// Whether a visit with this query belongs to this sign-in. Any page can send a browser to a loopback port.
    pub fn is_answered_by(&self, query: &str) -> bool {
        fields(query).get("state") == Some(&self.state)
    }

    /// Trades the code in `query` for tokens, and keeps them.
    pub async fn finish(&self, query: &str) -> Result<(), String> {
        if !self.is_answered_by(query) {
            return Err("that address belongs to another sign-in".into());
        }
        let fields = fields(query);
        // Its issuer has not been checked, so the error is put in nobody's mouth.
        if let Some(error) = fields.get("error") {
            let more = fields.get("error_description").map(|it| format!(" ({it})")).unwrap_or_default();
            return Err(show::line(&show::clip(&format!("the browser came back with `{error}`{more}"), 300)));
        }
        let (code, issuer) = (fields.get("code").ok_or("the answer has no code")?, fields.get("iss").map(|it| &**it));
        self.manager.exchange_code_for_token_with_issuer(code, &self.state, issuer).await.map_err(explain)?;
        self.login.keep(self.client_secret.clone(), &self.store).await
    }
}

fn fields(query: &str) -> HashMap<String, String> {
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}
