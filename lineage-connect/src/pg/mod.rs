//! Connects to PostgreSQL as libpq does. The driver has the protocol, but little of how libpq picks a server.

mod certificate;
mod files;
mod keywords;
mod settings;
#[cfg(test)]
mod tests;
mod text;
mod tls;

use postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use postgres::error::SqlState;
use postgres::{Client, Config, NoTls, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{AnyError, CONNECT_TIMEOUT, in_time, with_causes};
use settings::Host;
pub(crate) use settings::{Environment, Settings};
pub(crate) use text::has_keywords;

/// Why one host gave no connection.
struct Failure {
    reason: String,
    /// A server that is down is passed over. One that turns the user away ends the search, since the next may hold
    /// other data.
    is_final: bool,
}

/// Connects to the first host that is up and is of the kind that `target_session_attrs` asks for.
pub(crate) fn connect(settings: &Settings) -> Result<Client, AnyError> {
    let kinds = match settings.get("target_session_attrs") {
        Some("prefer-standby") => vec!["standby", "any"],
        kind => vec![kind.unwrap_or("any")],
    };
    let mut reasons = Vec::new();
    'search: for kind in kinds {
        reasons.clear();
        for host in &settings.hosts {
            let attempt = {
                let (settings, host, kind) = (settings.clone(), host.clone(), kind.to_owned());
                move || require_kind(connect_to(&host, &settings)?, &kind)
            };
            let failure = match in_time(settings.get("connect_timeout"), attempt) {
                Ok(Ok(client)) => return Ok(client),
                Ok(Err(failure)) => failure,
                Err(timeout) => Failure::passing(timeout.to_string()),
            };
            reasons.push(match settings.hosts.len() {
                1 => failure.reason,
                _ => format!("{host}: {}", failure.reason),
            });
            if failure.is_final {
                break 'search;
            }
        }
    }
    if let Some(file) = settings.get("passfile")
        && files::is_open_to_others(file.as_ref())
    {
        reasons.push(format!("{file} is ignored, since others have access to it"));
    }
    Err(reasons.join("; ").into())
}

/// Tries with TLS and without, as far as `sslmode` allows and in its order.
fn connect_to(host: &Host, settings: &Settings) -> Result<Client, Failure> {
    let modes: &[SslMode] = match settings.ssl_mode() {
        _ if host.is_socket() => &[SslMode::Disable],
        "disable" => &[SslMode::Disable],
        "allow" => &[SslMode::Disable, SslMode::Prefer],
        "prefer" => &[SslMode::Prefer, SslMode::Disable],
        _ => &[SslMode::Require],
    };
    let mut config = config(host, settings);
    let mut reasons = Vec::new();
    for &mode in modes {
        config.ssl_mode(mode);
        let outcome = match mode {
            SslMode::Disable => config.connect(NoTls),
            _ => match tls::config(settings) {
                Ok(tls) => config.connect(MakeRustlsConnect::new(tls)),
                Err(reason) => {
                    reasons.push(reason.to_string());
                    continue;
                }
            },
        };
        match outcome {
            Ok(client) => return Ok(client),
            Err(error) if is_down(&error) => return Err(Failure::passing(with_causes(&error))),
            Err(error) => reasons.push(with_causes(&error)),
        }
    }
    reasons.dedup();
    Err(Failure {
        reason: reasons.join("; "),
        is_final: true,
    })
}

/// The driver shows the kind of an error only in its text.
fn is_down(error: &postgres::Error) -> bool {
    error.code() == Some(&SqlState::CANNOT_CONNECT_NOW)
        || error.to_string().starts_with("error connecting to server")
}

fn config(host: &Host, settings: &Settings) -> Config {
    let mut config = Config::new();
    config
        .host(&host.name)
        .port(host.port)
        .user(settings.user())
        .dbname(settings.database())
        .tcp_user_timeout(3 * CONNECT_TIMEOUT)
        .keepalives_idle(CONNECT_TIMEOUT)
        .channel_binding(match settings.get("channel_binding") {
            Some("disable") => ChannelBinding::Disable,
            Some("require") => ChannelBinding::Require,
            _ => ChannelBinding::Prefer,
        });
    if let Some(address) = host.address {
        config.hostaddr(address);
    }
    if let Some(password) = &host.password {
        config.password(password);
    }
    if let Some(options) = settings.get("options") {
        config.options(options);
    }
    if let Some(name) = settings
        .get("application_name")
        .or(settings.get("fallback_application_name"))
    {
        config.application_name(name);
    }
    if settings.get("sslnegotiation") == Some("direct") {
        config.ssl_negotiation(SslNegotiation::Direct);
    }
    config
}

/// Keeps `client` if its server is of the `kind` that `target_session_attrs` names.
fn require_kind(mut client: Client, kind: &str) -> Result<Client, Failure> {
    let (question, wanted) = match kind {
        "read-write" => ("SHOW transaction_read_only", "off"),
        "read-only" => ("SHOW transaction_read_only", "on"),
        "primary" => ("SELECT pg_catalog.pg_is_in_recovery()", "f"),
        "standby" => ("SELECT pg_catalog.pg_is_in_recovery()", "t"),
        _ => return Ok(client),
    };
    let answer = client
        .simple_query(question)
        .map_err(|error| Failure::passing(with_causes(&error)))?;
    let is_wanted =
        |message: &_| matches!(message, SimpleQueryMessage::Row(row) if row.get(0) == Some(wanted));
    match answer.iter().any(is_wanted) {
        true => Ok(client),
        false => Err(Failure::passing(format!(
            "target_session_attrs is {kind}, and the server is not"
        ))),
    }
}

impl Failure {
    fn passing(reason: String) -> Self {
        Self {
            reason,
            is_final: false,
        }
    }
}
