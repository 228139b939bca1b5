//! `email.send`, over SMTP. Connecting and sending are separate steps, since only the second can lose a message.

use std::path::Path;
use std::time::Duration;

use lettre::Message;
use lettre::message::header::ContentType;
use lettre::message::{Mailbox, Mailboxes};
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::{self, SMTP_PORT, SUBMISSION_PORT, SUBMISSIONS_PORT};
use sayso_config::{EmailConfig, EmailSecurity};
use sayso_policy::secrets;
use sayso_text::show::clip;
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Fault, Progress};
use crate::net::CONNECT_TIMEOUT;

/// What `password_env` names when the password was typed into the console. A variable of this name comes first.
pub const MAIL_PASSWORD_VARIABLE: &str = "SAYSO_MAIL_PASSWORD";
/// Where in the home that password is kept.
pub const MAIL_PASSWORD_FILE: &str = "local/mail-password";
const LONGEST_TRIAL: Duration = Duration::from_secs(30);
const NO_PASSWORDS: &str = "Microsoft 365 turns passwords for SMTP off by default, so even the right one is refused. Its \
                            administrator can turn on Authenticated SMTP for the mailbox; or else use another mail \
                            server under `[email]` in sayso.toml, or an MCP server for Outlook";

#[derive(Deserialize)]
pub(super) struct Email {
    to: String,
    subject: Option<String>,
    body: String,
}

pub(super) async fn send(args: Email, config: &EmailConfig, home: &Path, progress: &Progress) -> Answer {
    let first_line = || clip(args.body.trim().lines().next().unwrap_or_default(), 60);
    let subject = args.subject.unwrap_or_else(first_line).replace(char::is_control, " ");
    let message = compose(&config.from, &args.to, &subject, args.body).map_err(Fault::NotSent)?;
    let host = &config.host;
    let kept = std::fs::read_to_string(home.join(MAIL_PASSWORD_FILE)).ok().inspect(|it| secrets::register(it));
    let mut connection =
        connect(config, credentials(config, kept).map_err(Fault::NotSent)?).await.map_err(|error| {
            let cure = if refuses_passwords(host, &error) { NO_PASSWORDS } else { "check `[email]` in sayso.toml" };
            Fault::NotSent(format!("the mail server `{host}` cannot be used: {error}; {cure}"))
        })?;

    progress.commit();
    connection.send(message.envelope(), &message.formatted()).await.map_err(|error| {
        if error.status().is_some() || error.is_client() {
            let cure = if refuses_passwords(host, &error) { format!("; {NO_PASSWORDS}") } else { String::new() };
            Fault::Failed(format!("the mail server `{host}` refused the message: {error}{cure}"))
        } else {
            Fault::Lost(format!("the mail server `{host}` did not confirm the message: {error}"))
        }
    })?;
    // The message is accepted, so a slow goodbye must not hold up the result.
    tokio::spawn(async move { tokio::time::timeout(CONNECT_TIMEOUT, connection.quit()).await });
    Ok(json!({ "sent_to": args.to, "subject": subject }))
}

/// Connects and signs in, as if `password` were the kept one, and sends nothing.
pub async fn try_mail(config: &EmailConfig, password: Option<String>) -> Result<(), String> {
    let EmailConfig { host, from, .. } = config;
    from.parse::<Mailbox>().map_err(|_| format!("`{from}` is not an email address"))?;
    let connected = tokio::time::timeout(LONGEST_TRIAL, connect(config, credentials(config, password)?)).await;
    let mut connection = connected.map_err(|_| format!("`{host}` did not answer in time"))?.map_err(|error| {
        let cure = if refuses_passwords(host, &error) { format!("; {NO_PASSWORDS}") } else { String::new() };
        format!("`{host}` cannot be used: {error}{cure}")
    })?;
    let _ = tokio::time::timeout(CONNECT_TIMEOUT, connection.quit()).await;
    Ok(())
}

/// Whether Microsoft's mail service turned the sign-in away: by its own codes, or by any such refusal from its hosts.
fn refuses_passwords(host: &str, error: &smtp::Error) -> bool {
    let (host, said) = (host.to_lowercase(), error.to_string());
    let is_microsoft = [".office365.com", ".outlook.com"].iter().any(|domain| host.ends_with(domain));
    said.split([' ', ':', ';']).any(|word| ["5.7.139", "5.7.30", "5.7.57"].contains(&word))
        || is_microsoft && (error.status().is_some_and(|it| u16::from(it) == 535) || said.contains("mechanism"))
}

fn compose(from: &str, to: &str, subject: &str, body: String) -> Result<Message, String> {
    let from: Mailbox =
        from.parse().map_err(|_| format!("`from` under `[email]` is not an email address: `{from}`"))?;
    let recipients: Mailboxes = to.parse().map_err(|_| format!("`{to}` is not an email address"))?;
    let message = Message::builder().from(from).subject(subject).message_id(None).header(ContentType::TEXT_PLAIN);
    let message = recipients.into_iter().fold(message, |message, recipient| message.to(recipient));
    message.body(body).map_err(|error| format!("the message cannot be made: {error}"))
}

fn credentials(config: &EmailConfig, kept: Option<String>) -> Result<Option<Credentials>, String> {
    let Some(username) = &config.username else { return Ok(None) };
    let name = config.password_env.as_ref().ok_or("`[email]` has a `username` but no `password_env`")?;
    let password = std::env::var(name).ok().or(kept.filter(|_| name == MAIL_PASSWORD_VARIABLE));
    let password = password.ok_or_else(|| format!("`{name}` is not set; put the mail password in it"))?;
    Ok(Some(Credentials::new(username.clone(), password)))
}

async fn connect(config: &EmailConfig, credentials: Option<Credentials>) -> Result<AsyncSmtpConnection, smtp::Error> {
    let tls = || TlsParameters::new(config.host.clone());
    let (port, wrapper) = match config.security {
        EmailSecurity::Tls => (SUBMISSIONS_PORT, Some(tls()?)),
        EmailSecurity::StartTls => (SUBMISSION_PORT, None),
        EmailSecurity::None => (SMTP_PORT, None),
    };
    let (server, name) = ((config.host.as_str(), config.port.unwrap_or(port)), ClientId::default());
    let mut connection =
        AsyncSmtpConnection::connect_tokio1(server, Some(CONNECT_TIMEOUT), &name, wrapper, None).await?;
    if config.security == EmailSecurity::StartTls {
        connection.starttls(tls()?, &name).await?;
    }
    if let Some(credentials) = credentials {
        connection.auth(DEFAULT_MECHANISMS, &credentials).await?;
    }
    Ok(connection)
}
