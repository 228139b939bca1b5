//! Connecting a mail server from the console.

use sayso_config::{EmailConfig, EmailSecurity};
use sayso_policy::secrets;
use sayso_tools::{MAIL_PASSWORD_FILE, MAIL_PASSWORD_VARIABLE};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml_edit::{Item, Table};

use super::draft::{Draft, set};
use super::editor::given;
use super::keys;
use crate::{Error, SettingsEditor, SignedIn};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MailChoice {
    host: String,
    port: Option<u16>,
    /// `starttls`, `tls` or `none`.
    security: Option<String>,
    from: String,
    username: Option<String>,
    /// It is needed with each change, so that a kept password never goes to another host.
    password: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct MailView {
    host: String,
    port: Option<u16>,
    security: String,
    from: String,
    username: Option<String>,
}

impl MailView {
    pub(super) fn of(config: &EmailConfig) -> Self {
        let EmailConfig { host, port, security, from, username, .. } = config.clone();
        let security = match security {
            EmailSecurity::StartTls => "starttls",
            EmailSecurity::Tls => "tls",
            EmailSecurity::None => "none",
        };
        Self { host, port, security: security.into(), from, username }
    }
}

impl SettingsEditor {
    /// It is kept only once the mail server has let Sayso in. No message is sent.
    pub async fn connect_mail(&self, who: &SignedIn, choice: MailChoice) -> Result<(), Error> {
        self.check_fresh(who, "connect a mail server")?;
        let MailChoice { host, port, security, from, username, password } = choice;
        let password = password.filter(|it| !it.is_empty());
        password.iter().for_each(|it| secrets::register(it));
        password.as_ref().map_or(Ok(()), |_| keys::refuse_if_set(MAIL_PASSWORD_VARIABLE))?;
        if password.is_some() != username.as_ref().is_some_and(|it| !it.trim().is_empty()) {
            return Err(Error::Invalid("give both a username and a password, or neither".into()));
        }
        let fields = given([
            ("host", Some(host)),
            ("security", security),
            ("from", Some(from)),
            ("username", username),
            ("password_env", password.as_ref().map(|_| MAIL_PASSWORD_VARIABLE.into())),
        ]);
        let mut draft = self.draft(who).await?;
        draft.set_mail(port, &fields)?;
        let config = draft.config.email.clone().ok_or_else(|| Error::Invalid("name the mail server".into()))?;
        drop(draft);
        let tried = sayso_tools::try_mail(&config, password.clone()).await;
        tried.map_err(|why| Error::Invalid(format!("the mail server was not saved: {}", secrets::mask(&why))))?;

        let (mut draft, home) = (self.draft(who).await?, self.storage.home());
        draft.set_mail(port, &fields)?;
        // No password is kept while the host changes, so neither host can be sent the other's.
        let not_kept = |error| Error::Invalid(format!("the password cannot be kept: {error}"));
        keys::keep(home, MAIL_PASSWORD_FILE, None).map_err(not_kept)?;
        draft.save()?;
        self.settings.reload().await;
        let kept = keys::keep(home, MAIL_PASSWORD_FILE, password.as_deref());
        self.record(who, json!({ "mail_server": config.host, "from": config.from })).await?;
        kept.map_err(not_kept)
    }
}

impl Draft {
    fn set_mail(&mut self, port: Option<u16>, fields: &[(&str, String)]) -> Result<(), Error> {
        self.edit(|document| {
            if let Some(mail) = document.entry("email").or_insert(Item::Table(Table::new())).as_table_like_mut() {
                for key in ["host", "security", "from", "username", "password_env"] {
                    set(mail, key, fields.iter().find(|it| it.0 == key).map(|(_, text)| text.into()));
                }
                set(mail, "port", port.map(|port| i64::from(port).into()));
            }
        })
    }
}
