//! Opens connections to PostgreSQL and MySQL, with a timeout and with TLS as the address asks. No error holds the
//! password.

#![warn(missing_docs)]
#![cfg(any(feature = "postgres", feature = "mysql"))]

#[cfg(feature = "mysql")]
mod my;
#[cfg(feature = "postgres")]
mod pg;

use std::fmt;
use std::time::Duration;

#[cfg(feature = "mysql")]
pub use mysql;
#[cfg(feature = "postgres")]
pub use postgres;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// With a bare `/` in it, a password would be taken for a part that is shown.
const BARE_PASSWORD: &str = "percent-encode the password";

/// Refuses the unknown parameter `key` without naming it, if it may be a part of a password that was not escaped:
/// `password=two words=x`, or `me:12?word=x@db`.
fn refuse_if_in_password(address: &str, key: &str) -> Result<(), AnyError> {
    let follows_password = address
        .rsplit_once(key)
        .is_none_or(|(before, _)| before.contains("password"));
    let precedes_host = address
        .split_once(key)
        .is_none_or(|(_, after)| after.contains('@'));
    if follows_password || precedes_host {
        return Err("a parameter is not supported; if it is a part of the password, quote or percent-encode that".into());
    }
    Ok(())
}

/// Why a server cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// The protocol that an address names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// `postgres://`, `postgresql://`, or libpq's `host=... dbname=...`.
    Postgres,
    /// `mysql://`, which MariaDB and StarRocks speak too.
    MySql,
}

/// Where a server is. It is shown as its protocol, host and port.
#[derive(Clone)]
pub struct Address(Server);

#[derive(Clone)]
enum Server {
    #[cfg(feature = "postgres")]
    Postgres(pg::Settings),
    #[cfg(feature = "mysql")]
    MySql(url::Url),
}

impl Address {
    /// Reads a URL, also as SQLAlchemy and JDBC write it, or libpq's `host=... dbname=...`.
    ///
    /// What an address of PostgreSQL leaves out comes from the service file and the environment, as in psql.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim_start();
        let url = text.strip_prefix("jdbc:").unwrap_or(text);
        let server: Result<Server, AnyError> = match url.split([':', '+']).next() {
            #[cfg(feature = "mysql")]
            Some("mysql" | "mariadb" | "starrocks") => my::parse(url).map(Server::MySql),
            #[cfg(feature = "postgres")]
            scheme
                if matches!(scheme, Some("postgres" | "postgresql")) || pg::has_keywords(text) =>
            {
                pg::Settings::read(text, &pg::Environment::of_process()).map(Server::Postgres)
            }
            #[allow(unreachable_patterns)]
            Some(scheme @ ("mysql" | "mariadb" | "starrocks" | "postgres" | "postgresql")) => {
                return Err(Error(format!(
                    "this build lacks the feature for {scheme}://"
                )));
            }
            _ => Err(
                "it must start with postgres:// or mysql://, or be as `host=... dbname=...`".into(),
            ),
        };
        server
            .map(Self)
            .map_err(|reason| Error(format!("the database address is not valid: {reason}")))
    }

    /// The protocol.
    pub fn protocol(&self) -> Protocol {
        match self.0 {
            #[cfg(feature = "postgres")]
            Server::Postgres(_) => Protocol::Postgres,
            #[cfg(feature = "mysql")]
            Server::MySql(_) => Protocol::MySql,
        }
    }

    /// The database to connect to.
    pub fn database(&self) -> Option<String> {
        match &self.0 {
            #[cfg(feature = "postgres")]
            Server::Postgres(settings) => Some(settings.database().into()),
            #[cfg(feature = "mysql")]
            Server::MySql(url) => my::database(url),
        }
    }

    /// The error for something that went wrong with this server, with its causes.
    pub fn error(&self, reason: &(dyn std::error::Error + 'static)) -> Error {
        Error(format!("cannot use {self}: {}", with_causes(reason)))
    }

    /// Whether `text` is meant as an address, valid or not, and so is no file's name.
    #[cfg(feature = "postgres")]
    pub fn is_meant_by(text: &str) -> bool {
        text.contains("://") || text.starts_with("jdbc:") || pg::has_keywords(text)
    }

    /// Connects to PostgreSQL.
    #[cfg(feature = "postgres")]
    pub fn postgres(&self) -> Result<postgres::Client, Error> {
        let client = match &self.0 {
            Server::Postgres(settings) => pg::connect(settings),
            #[cfg(feature = "mysql")]
            Server::MySql(_) => Err("it is no address of PostgreSQL".into()),
        };
        client.map_err(|reason| self.error(&*reason))
    }

    /// Connects to MySQL, MariaDB or StarRocks. A password that the URL leaves out comes from MYSQL_PWD.
    #[cfg(feature = "mysql")]
    pub fn mysql(&self) -> Result<mysql::Conn, Error> {
        let connection = match &self.0 {
            Server::MySql(url) => my::connect(url),
            #[cfg(feature = "postgres")]
            Server::Postgres(_) => Err("it is no address of MySQL".into()),
        };
        connection.map_err(|reason| self.error(&*reason))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            #[cfg(feature = "postgres")]
            Server::Postgres(settings) => settings.fmt(f),
            #[cfg(feature = "mysql")]
            Server::MySql(url) => write!(f, "mysql://{}:{}", my::host(url), my::port(url)),
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn with_causes(reason: &(dyn std::error::Error + 'static)) -> String {
    let mut causes: Vec<String> = std::iter::successors(Some(reason), |reason| reason.source())
        .map(ToString::to_string)
        .collect();
    causes.dedup_by(|cause, effect| effect.contains(&*cause));
    causes.join(": ")
}

/// Runs `connect` for at most the `seconds` of a `connect_timeout`. The drivers' own timeouts end once the socket is
/// open, and so would wait for ever on a server that accepts and then says nothing.
fn in_time<T: Send + 'static>(
    seconds: Option<&str>,
    connect: impl FnOnce() -> T + Send + 'static,
) -> Result<T, AnyError> {
    let seconds = seconds.and_then(|seconds| seconds.parse().ok());
    let timeout = seconds
        .filter(|&seconds| seconds > 0)
        .map_or(CONNECT_TIMEOUT, Duration::from_secs);
    let (sender, outcome) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(connect()).is_ok());
    outcome
        .recv_timeout(timeout)
        .map_err(|_| format!("no answer in {} s", timeout.as_secs()).into())
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into()
}
