//! Opens connections to PostgreSQL and MySQL from URLs: TLS as the URL asks, a timeout, and the password from the
//! URL or the usual environment variable. No error holds the password.

#![warn(missing_docs)]

#[cfg(feature = "mysql")]
mod my;
#[cfg(feature = "postgres")]
mod pg;
#[cfg(feature = "postgres")]
mod tls;

use std::fmt;
use std::time::Duration;

#[cfg(feature = "mysql")]
pub use mysql;
#[cfg(feature = "postgres")]
pub use postgres;
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a server cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The protocol that a URL names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// `postgres://` or `postgresql://`.
    Postgres,
    /// `mysql://`, which MariaDB and StarRocks speak too.
    MySql,
}

/// Where a server is. It is shown as its protocol, host and port.
#[derive(Clone)]
pub struct Address {
    url: Url,
    protocol: Protocol,
}

impl Address {
    /// Reads a URL.
    pub fn parse(url: &str) -> Result<Self, Error> {
        let url = Url::parse(url)
            .map_err(|reason| Error(format!("the database URL is not valid: {reason}")))?;
        // With a bare `/`, `?` or `#` in it, a password would be taken for a part that is shown.
        if url.path().contains('@')
            || url.fragment().is_some()
            || url.query_pairs().any(|(key, _)| key.contains('@'))
        {
            return Err(Error(
                "the database URL is not valid: percent-encode the password".into(),
            ));
        }
        match url.scheme() {
            "postgres" | "postgresql" => Ok(Self {
                url,
                protocol: Protocol::Postgres,
            }),
            "mysql" | "mariadb" | "starrocks" => Ok(Self {
                url,
                protocol: Protocol::MySql,
            }),
            _ => Err(Error(
                "the database URL must start with postgres:// or mysql://".into(),
            )),
        }
    }

    /// The protocol.
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// The database that the URL names.
    pub fn database(&self) -> Option<String> {
        Some(decoded(self.url.path().trim_matches('/'))).filter(|name| !name.is_empty())
    }

    /// The error for something that went wrong with this server, with its causes.
    pub fn error(&self, reason: &(dyn std::error::Error + 'static)) -> Error {
        let mut causes: Vec<String> = std::iter::successors(Some(reason), |reason| reason.source())
            .map(ToString::to_string)
            .collect();
        causes.dedup_by(|cause, effect| effect.contains(&*cause));
        Error(format!("cannot use {self}: {}", causes.join(": ")))
    }

    fn port(&self) -> u16 {
        self.url
            .port()
            .unwrap_or(if self.protocol == Protocol::Postgres {
                5432
            } else {
                3306
            })
    }
}

#[cfg(any(feature = "postgres", feature = "mysql"))]
impl Address {
    fn parameter(&self, name: &str) -> Option<String> {
        self.url
            .query_pairs()
            .find(|(key, _)| {
                key.replace('_', "-")
                    .eq_ignore_ascii_case(&name.replace('_', "-"))
            })
            .map(|(_, value)| value.into())
    }

    /// Runs `connect` under the URL's `connect_timeout`. The drivers' own timeouts end once the socket is open,
    /// and so would wait for ever on a server that accepts and then says nothing.
    fn in_time<T: Send + 'static>(
        &self,
        connect: fn(&Self) -> Result<T, AnyError>,
    ) -> Result<T, Error> {
        let seconds = self
            .parameter("connect_timeout")
            .and_then(|seconds| seconds.parse().ok())
            .filter(|&seconds| seconds > 0);
        let timeout = seconds.map_or(CONNECT_TIMEOUT, Duration::from_secs);
        let address = self.clone();
        let (sender, outcome) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(connect(&address)).is_ok());
        let timed_out = |_| Err(format!("no answer in {} s", timeout.as_secs()).into());
        outcome
            .recv_timeout(timeout)
            .unwrap_or_else(timed_out)
            .map_err(|reason| self.error(&*reason))
    }
}

#[cfg(any(feature = "postgres", feature = "mysql"))]
type AnyError = Box<dyn std::error::Error + Send + Sync>;

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.protocol == Protocol::Postgres {
            "postgres"
        } else {
            "mysql"
        };
        write!(
            f,
            "{scheme}://{}:{}",
            self.url.host_str().unwrap_or("localhost"),
            self.port()
        )
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into()
}
