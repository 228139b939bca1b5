//! Connects to the database, refuses one that this version must not touch, and applies migrations.

use std::time::Duration;

use deadpool_postgres::{ClientWrapper, Connect};
use futures::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Error, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{address, wire};
use crate::StoreError;
use crate::sql::FORMAT;

const MIGRATIONS: [&str; FORMAT as usize] = [
    include_str!("../../migrations/postgres/0001_journal.sql"),
    include_str!("../../migrations/postgres/0002_marks.sql"),
    include_str!("../../migrations/postgres/0003_coordination.sql"),
];

/// The advisory lock of whoever migrates.
const MIGRATING: i64 = i64::from_be_bytes(*b"SaysoMig");
/// The advisory lock that every connection shares, and that a copy or a restore needs for itself.
pub const IN_USE: i64 = i64::from_be_bytes(*b"SaysoUse");
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The same as the server's `tcp_user_timeout`, for a network that is cut.
const UNACKNOWLEDGED_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that is silent for this long is taken to be gone.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);

/// A process that is suspended while it removes old rows loses that transaction, and its locks.
///
/// Every statement is written for one index. The planner is left no other way, since a plan that was made while a table
/// was small is kept as it grows.
const SESSION: &str = "
    SET search_path = sayso; SET client_min_messages = warning; SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '3s'; SET tcp_user_timeout = '10s';
    SET plan_cache_mode = force_generic_plan; SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET random_page_cost = 1.1;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[derive(Clone)]
pub struct Server {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// Where it is, with no password.
    pub place: String,
    /// Its certificate is checked although the URL does not ask for that.
    tls_is_implied: bool,
}

impl Server {
    pub fn at(url: &str) -> Result<Self, StoreError> {
        let (mut config, tls, tls_is_implied) = address::parse(url)?;
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        config.application_name(config.get_application_name().unwrap_or("sayso").to_owned());
        config.keepalives_idle(config.get_keepalives_idle().min(SILENCE_TIMEOUT));
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(UNACKNOWLEDGED_TIMEOUT));
        if config.get_hosts().len() > 1 && config.get_target_session_attrs() == TargetSessionAttrs::Any {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        Ok(Self { place: address::place(&config), config, tls, tls_is_implied })
    }

    /// A connection of the caller's own. Dropping it closes it, which ends its transaction.
    pub async fn session(&self) -> Result<ClientWrapper, StoreError> {
        in_time(async {
            let (client, task) = self.start().await.map_err(|error| self.unreachable(&error))?;
            Ok(ClientWrapper::new(client, task))
        })
        .await
    }

    async fn start(&self) -> Result<(Client, JoinHandle<()>), Error> {
        let (client, connection) = self.config.connect(self.tls.clone()).await?;
        let task = tokio::spawn(async move { drop(connection.await) });
        client.batch_execute(&format!("{SESSION}; SELECT pg_advisory_lock_shared({IN_USE})")).await?;
        Ok((client, task))
    }

    pub fn unreachable(&self, error: &Error) -> StoreError {
        let advice = match error.code() {
            Some(&SqlState::INVALID_CATALOG_NAME) => "; create it first",
            Some(&SqlState::INVALID_PASSWORD) => "; check the URL, or `PGPASSWORD`",
            None if self.tls_is_implied && wire::cause(error).contains("TLS") => {
                "; a remote server must prove who it is, so add `sslrootcert=FILE` to the URL, or on a network that \
                 you trust, `sslmode=prefer`"
            }
            _ => "",
        };
        StoreError::Unavailable(format!("PostgreSQL at {}: {}{advice}", self.place, wire::cause(error)))
    }

    /// A connection to a store that is in this version's format, which is made or migrated if need be.
    pub async fn prepared(&self) -> Result<ClientWrapper, StoreError> {
        in_time(self.refuse_pooling()).await?;
        let client = self.session().await?;
        if self.format(&client).await? == Some(FORMAT) {
            return Ok(client);
        }
        client.batch_execute(&format!("BEGIN; SELECT pg_advisory_xact_lock({MIGRATING})")).await?;
        // Read again under the lock, in case another process has just done this.
        let format = self.format(&client).await?;
        let first = match format {
            None => "CREATE SCHEMA sayso",
            Some(0) => "",
            Some(_) => "SELECT FROM store FOR UPDATE",
        };
        let migrations = MIGRATIONS.into_iter().skip(format.unwrap_or(0) as usize).collect::<Vec<_>>().join("\n");
        let done =
            client.batch_execute(&format!("{first}; {migrations}; UPDATE store SET format = {FORMAT}; COMMIT")).await;
        done.map_err(|error| self.refuse(&format!("cannot be set up: {}", wire::cause(&error))))?;
        Ok(client)
    }

    /// Settings, locks and `LISTEN` belong to a session. A pooler that lends one for each transaction shows itself by
    /// giving two clients the same, or one client another. This asks before anything is set that others would inherit.
    async fn refuse_pooling(&self) -> Result<(), StoreError> {
        let connect = async || {
            let (client, connection) =
                self.config.connect(self.tls.clone()).await.map_err(|it| self.unreachable(&it))?;
            Ok::<_, StoreError>(ClientWrapper::new(client, tokio::spawn(async move { drop(connection.await) })))
        };
        let session = async |client: &Client, first: &str| {
            let answer = client.simple_query(&format!("{first} SELECT pg_backend_pid()")).await?;
            let row = answer.iter().find_map(|it| if let SimpleQueryMessage::Row(row) = it { Some(row) } else { None });
            Ok::<_, StoreError>(row.and_then(|row| row.get(0)).map(str::to_owned))
        };
        let (one, other) = tokio::try_join!(connect(), connect())?;
        let first = session(&one, "").await?;
        let is_pooled = session(&other, "BEGIN;").await? == first || session(&one, "").await? != first;
        other.batch_execute("COMMIT").await?;
        let why = "is behind a pooler, such as PgBouncer, in transaction mode; connect directly, or use `pool_mode = session`";
        if is_pooled { Err(self.refuse(why)) } else { Ok(()) }
    }

    /// `None` if there is no schema, and 0 for an empty one.
    async fn format(&self, client: &Client) -> Result<Option<u32>, StoreError> {
        let sql = "WITH ours AS (SELECT oid FROM pg_namespace WHERE nspname = 'sayso')
                   SELECT current_setting('server_encoding'), EXISTS (SELECT FROM ours),
                          ARRAY (SELECT relname::text FROM pg_class WHERE relnamespace = (SELECT oid FROM ours))";
        let found = client.query_one(sql, &[]).await?;
        let (encoding, tables): (&str, Vec<&str>) = (found.try_get(0)?, found.try_get(2)?);
        if !matches!(encoding, "UTF8" | "SQL_ASCII") {
            return Err(self.refuse(&format!("has the encoding {encoding}; create one with `ENCODING UTF8`")));
        }
        if tables.is_empty() {
            return Ok(found.try_get::<_, bool>(1)?.then_some(0));
        }
        if !tables.contains(&"store") {
            return Err(self.refuse("has a schema `sayso` that is not a Sayso store; use another database"));
        }
        check_format(client.query_one("SELECT format FROM sayso.store", &[]).await?.try_get(0)?).map(Some)
    }

    pub fn refuse(&self, why: &str) -> StoreError {
        StoreError::Refused(format!("the database at {} {why}", self.place))
    }
}

impl Connect for Server {
    fn connect(&self, _: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        Box::pin(self.start())
    }
}

fn check_format(format: i64) -> Result<u32, StoreError> {
    match u32::try_from(format).unwrap_or(u32::MAX) {
        found if found > FORMAT => Err(StoreError::Newer { found, supported: FORMAT }),
        found => Ok(found),
    }
}

pub async fn in_time<T>(work: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
    let silent =
        |_| StoreError::Unavailable(format!("PostgreSQL did not answer for {} seconds", SILENCE_TIMEOUT.as_secs()));
    tokio::time::timeout(SILENCE_TIMEOUT, work).await.map_err(silent)?
}
