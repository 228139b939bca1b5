//! Signing in and out, and passwords.

use std::num::NonZeroU32;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::NoContent;
use axum::{Extension, Json};
use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota, RateLimiter};
use sayso_engine::{Page, SessionView, SignedIn};
use sayso_policy::principal::{Principal, given_name};
use sayso_text::show;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cookie;
use crate::Api;
use crate::extract::{Body, Caller, Path, text};
use crate::guard::Credential;
use crate::problem::{Problem, Result};
use crate::reply::WithHeaders;
use crate::routes::whole;

/// Bounds the guesses at one name, and at all of them. Behind a proxy a visitor's address says nothing.
pub struct Attempts {
    all: DefaultDirectRateLimiter,
    by_name: DefaultKeyedRateLimiter<String>,
}

impl Default for Attempts {
    fn default() -> Self {
        let a_minute = |count| Quota::per_minute(NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN));
        Self { all: RateLimiter::direct(a_minute(60)), by_name: RateLimiter::keyed(a_minute(5)) }
    }
}

impl Attempts {
    fn count(&self, name: &str) -> Result<()> {
        self.by_name.retain_recent();
        // Every spelling that signs in as one person shares one count.
        let name = given_name(name).0.to_lowercase().replace(['\u{2019}', '\u{2bc}'], "'");
        let allowed = self.by_name.check_key(&show::clip(&name, 64)).is_ok() && self.all.check().is_ok();
        let why = "there were too many attempts; wait a minute, or use a sign-in link";
        if allowed { Ok(()) } else { Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, why).retry_after(60)) }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    code: Option<String>,
    name: Option<String>,
    password: Option<String>,
}

pub async fn sign_in(
    State(api): State<Api>,
    headers: HeaderMap,
    Body(proof): Body<Proof>,
) -> Result<WithHeaders<Json<WhoAmI>>> {
    let device = text(&headers, "user-agent").unwrap_or_default();
    let secret = match proof {
        // Only wrong codes count, so that nobody's guesses can lock out a person with a link.
        Proof { code: Some(code), name: None, password: None } => {
            match api.engine.identity.sign_in_by_link(&code, device).await {
                Ok(secret) => secret,
                Err(error) => return Err(api.attempts.count("").err().unwrap_or(error.into())),
            }
        }
        Proof { code: None, name: Some(name), password: Some(password) } => {
            api.attempts.count(name.trim())?;
            api.engine.identity.sign_in_by_password(name.trim(), &password, device).await?
        }
        _ => return Err(Problem::invalid("give either `code`, or `name` and `password`")),
    };
    // A browser names its page's origin in every POST, and that has passed the origin check.
    let over_tls = text(&headers, "origin").is_some_and(|origin| origin.starts_with("https:"));
    let set = cookie::set(&secret, api.address.get().map_or(0, |address| address.port()), over_tls);
    let who = api.engine.identity.signed_in(&secret).await?;
    let headers = vec![(header::SET_COOKIE, set), (header::CACHE_CONTROL, "no-store".into())];
    Ok(WithHeaders(described(&who.principal, Some((&who, &secret))), headers))
}

#[derive(Serialize, JsonSchema)]
pub struct WhoAmI {
    name: String,
    role: sayso_policy::principal::Role,
    session: Option<Value>,
}

pub async fn current(caller: Caller, credential: Option<Extension<Credential>>) -> Json<WhoAmI> {
    described(&caller.principal, credential.as_ref().and_then(|it| it.session()))
}

fn described(principal: &Principal, session: Option<(&SignedIn, &str)>) -> Json<WhoAmI> {
    let session = session.map(|(who, secret)| {
        let csrf = cookie::csrf_token(secret);
        json!({ "id": who.session, "csrf": csrf, "has_password": who.has_password, "may_reset": who.may_reset, "is_fresh": who.is_fresh, "zone": who.zone })
    });
    Json(WhoAmI { name: principal.name.clone(), role: principal.role, session })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPassword {
    current: Option<String>,
    password: String,
}

pub type Browser = Option<Extension<Credential>>;

/// Who is signed in. A token is refused.
pub fn browser(credential: &Browser) -> Result<&SignedIn> {
    let refusal = || Problem::new(StatusCode::FORBIDDEN, "this is done from a signed-in browser, and not with a token");
    Ok(credential.as_ref().and_then(|it| it.session()).ok_or_else(refusal)?.0)
}

pub async fn set_password(
    State(api): State<Api>,
    credential: Browser,
    Body(new): Body<NewPassword>,
) -> Result<NoContent> {
    let who = browser(&credential)?;
    if !who.may_reset {
        api.attempts.count(&who.principal.name)?;
    }
    api.engine.identity.set_password(who, new.current.as_deref(), &new.password).await?;
    Ok(NoContent)
}

pub async fn list(State(api): State<Api>, caller: Caller) -> Result<Json<Page<SessionView>>> {
    Ok(whole(api.engine.identity.sessions(&caller.principal).await?))
}

pub async fn end(State(api): State<Api>, caller: Caller, Path(id): Path<String>) -> Result<NoContent> {
    api.engine.identity.end_session(&caller.principal, &id).await?;
    Ok(NoContent)
}
