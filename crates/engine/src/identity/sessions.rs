//! Signed-in browsers. Only the hashes of their secrets are stored.

use jiff::{SignedDuration, Timestamp};
use sayso_policy::principal::{Principal, Surface};
use sayso_text::show;
use sayso_workflow::digest;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::identity::passwords;
use crate::identity::people::{Account, Link};
use crate::{Batch, Error, Identity, Kind, Stored, ids};

pub const SESSION_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);
/// For this long after a link was used, its session may replace a forgotten password.
const RESET_WINDOW: SignedDuration = SignedDuration::from_hours(1);
const FRESH_FOR: SignedDuration = SignedDuration::from_mins(15);

#[derive(Serialize, Deserialize)]
pub(crate) struct Session {
    id: String,
    pub name: String,
    account: String,
    device: String,
    by_link: bool,
    created_at: Timestamp,
}

impl Kind for Session {
    const NAME: &'static str = "session";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.created_at + SESSION_LIFE)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Session")]
pub struct SessionView {
    pub id: String,
    pub name: String,
    /// What the browser called itself.
    pub device: String,
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
}

/// Who a session's secret stands for, as of now.
#[derive(Clone, Debug, PartialEq)]
pub struct SignedIn {
    pub principal: Principal,
    pub session: String,
    pub has_password: bool,
    /// Whether a new password needs no proof of the old one.
    pub may_reset: bool,
    /// Whether it signed in within the last quarter of an hour.
    pub is_fresh: bool,
    pub zone: Option<String>,
}

fn is_live(it: &impl Kind) -> bool {
    it.due_at().is_some_and(|at| at > ids::now())
}

impl Identity {
    /// Uses up a link, and gives the secret of a new session.
    pub async fn sign_in_by_link(&self, code: &str, device: &str) -> Result<String, Error> {
        let spent = || Error::Unauthorized("that link was already used, or has expired; ask for a new one".into());
        let link = self.storage.document_by::<Link>(&digest::of_bytes(code.as_bytes())).await?;
        let (maker, link) = link.filter(|(_, link)| is_live(&link.value)).ok_or_else(spent)?;
        let account = self.storage.document::<Account>(&link.value.name).await?;
        let account = account.filter(|it| it.value.id == link.value.account).ok_or_else(spent)?;
        let mut batch = Batch::default();
        batch.delete_if::<Link>(&link.key, link.version);
        if !account.value.joined {
            let joined = Account { joined: true, ..account.value.clone() };
            batch.put_if(&account.key, account.version, &account.key, &joined)?;
        }
        // Whoever makes a link for someone who is already here could have used it, so the session ends when they leave.
        let is_new = !account.value.joined && account.key != Principal::local_owner().name;
        match self.open_session(&account, device, Some(if is_new { &account.key } else { &maker }), batch).await {
            Err(Error::Conflict(_)) => Err(spent()),
            opened => opened,
        }
    }

    /// A wrong name and a wrong password get the same answer, after the same work.
    pub async fn sign_in_by_password(&self, name: &str, password: &str, device: &str) -> Result<String, Error> {
        let name = &self.names.signing_in(name).await?;
        let account = self.storage.document::<Account>(name).await?;
        let fits = passwords::verify(password, account.as_ref().and_then(|it| it.value.password.clone())).await?;
        let wrong = || Error::Unauthorized("that name and password do not match".into());
        let account = account.filter(|_| fits).ok_or_else(wrong)?;
        // Written back unchanged, so that a change of password in the meantime makes this a conflict.
        let mut batch = Batch::default();
        batch.put_if(name, account.version, name, &account.value)?;
        self.open_session(&account, device, None, batch).await
    }

    async fn open_session(
        &self,
        account: &Stored<Account>,
        device: &str,
        link_of: Option<&String>,
        mut batch: Batch,
    ) -> Result<String, Error> {
        let (secret, name) = (ids::secret()?, &account.key);
        let session = Session {
            id: ids::new_id('b'),
            name: name.clone(),
            account: account.value.id.clone(),
            device: show::clip(device, 200),
            by_link: link_of.is_some(),
            created_at: ids::now(),
        };
        batch.put_if(&digest::of_bytes(secret.as_bytes()), 0, link_of.unwrap_or(name), &session)?;
        let with = if session.by_link { "link" } else { "password" };
        batch.audit(name, "signed_in", None, &json!({ "session": session.id, "with": with }));
        self.storage.commit(batch).await?;
        Ok(secret)
    }

    /// Reads the store each time, so that a revocation holds at once.
    pub async fn signed_in(&self, secret: &str) -> Result<SignedIn, Error> {
        let ended = || Error::Unauthorized("this session has ended; sign in again".into());
        let session = self.storage.document::<Session>(&digest::of_bytes(secret.as_bytes())).await?;
        let session = session.map(|it| it.value).filter(is_live).ok_or_else(ended)?;
        let account = self.storage.document::<Account>(&session.name).await?.map(|it| it.value);
        let account = account.filter(|it| it.id == session.account).ok_or_else(ended)?;
        let has_password = account.password.is_some();
        Ok(SignedIn {
            may_reset: !has_password || (session.by_link && ids::now() < session.created_at + RESET_WINDOW),
            principal: Principal::new(session.name, account.role).on(Surface::Console),
            session: session.id,
            has_password,
            is_fresh: ids::now() < session.created_at + FRESH_FOR,
            zone: account.zone,
        })
    }

    /// Sets the person's password, and ends their other sessions and their links.
    pub async fn set_password(&self, who: &SignedIn, current: Option<&str>, new: &str) -> Result<(), Error> {
        let name = &who.principal.name;
        let Stored { version, value: account, .. } = self.account(name).await?;
        if !who.may_reset && !passwords::verify(current.unwrap_or_default(), account.password.clone()).await? {
            return Err(Error::Forbidden(
                "the current password is wrong; a new sign-in link lets you replace it".into(),
            ));
        }
        let mut batch = Batch::default();
        batch.put_if(name, version, name, &Account { password: Some(passwords::hash(new).await?), ..account })?;
        self.withdraw_sessions(name, Some(&who.session), &mut batch).await?;
        self.withdraw_links(name, &mut batch).await?;
        batch.audit(name, "password_set", None, &json!({}));
        self.storage.commit(batch).await.map(drop)
    }

    /// An owner sees everyone's, and others their own. Oldest first.
    pub async fn sessions(&self, by: &Principal) -> Result<Vec<SessionView>, Error> {
        let view = |it: Session| SessionView { id: it.id, name: it.name, device: it.device, created_at: it.created_at };
        let mut sessions: Vec<_> = self.sessions_of(by).await?.into_iter().map(|it| view(it.value)).collect();
        sessions.sort_by_key(|session| session.created_at);
        Ok(sessions)
    }

    pub async fn end_session(&self, by: &Principal, id: &str) -> Result<(), Error> {
        let session = self.sessions_of(by).await?.into_iter().find(|it| it.value.id == id);
        let session = session.ok_or_else(|| Error::NotFound(format!("there is no session `{}`", show::line(id))))?;
        let mut batch = Batch::default();
        batch.delete::<Session>(&session.key);
        batch.audit(&by.name, "signed_out", None, &json!({ "session": id, "name": session.value.name }));
        self.storage.commit(batch).await.map(drop)
    }

    async fn sessions_of(&self, by: &Principal) -> Result<Vec<Stored<Session>>, Error> {
        Error::unless_person(by, "manage sessions")?;
        let is_owner = Error::unless_owner(by, "see others' sessions").is_ok();
        let mut sessions = self.storage.documents::<Session>().await?;
        sessions.retain(|it| is_live(&it.value) && (is_owner || it.value.name == by.name));
        Ok(sessions)
    }

    pub(crate) async fn withdraw_sessions(
        &self,
        name: &str,
        but: Option<&str>,
        batch: &mut Batch,
    ) -> Result<(), Error> {
        for Stored { key, value, .. } in self.storage.documents::<Session>().await? {
            if value.name == name && Some(value.id.as_str()) != but {
                batch.delete::<Session>(&key);
            }
        }
        Ok(())
    }
}
