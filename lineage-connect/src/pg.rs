//! PostgreSQL, with libpq's meaning for `sslmode` and `sslrootcert`.

use std::env;

use postgres::config::SslMode;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::tls::{self, Trust};
use crate::{Address, AnyError, CONNECT_TIMEOUT, Error};

impl Address {
    /// Connects to PostgreSQL. What the URL leaves out comes from PGUSER, PGPASSWORD, PGSSLMODE and PGSSLROOTCERT.
    pub fn postgres(&self) -> Result<Client, Error> {
        self.in_time(connect)
    }
}

fn connect(address: &Address) -> Result<Client, AnyError> {
    let mut url = address.url.clone();
    let is_for_driver =
        |pair: &&str| !pair.starts_with("sslmode=") && !pair.starts_with("sslrootcert=");
    let query = url.query().map(|query| {
        query
            .split('&')
            .filter(is_for_driver)
            .collect::<Vec<_>>()
            .join("&")
    });
    url.set_query(query.as_deref().filter(|query| !query.is_empty()));
    let mut config: Config = url.as_str().parse()?;
    if let (None, Ok(user)) = (config.get_user(), env::var("PGUSER")) {
        config.user(&user);
    }
    if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_hosts().is_empty() {
        config.host("localhost");
    }
    let setting = |name, variable| address.parameter(name).or_else(|| env::var(variable).ok());
    let roots = setting("sslrootcert", "PGSSLROOTCERT");
    let stated_mode = setting("sslmode", "PGSSLMODE");
    let mode = match stated_mode.as_deref() {
        Some(mode) => mode,
        None if roots.as_deref() == Some("system") => "verify-full",
        None => "prefer",
    };
    config.ssl_mode(match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        _ => SslMode::Require,
    });
    let trust = match mode {
        "disable" | "allow" | "prefer" => Trust::Anyone,
        "require" if roots.is_none() => Trust::Anyone,
        "require" | "verify-ca" => Trust::Issuer,
        "verify-full" => Trust::IssuerAndName,
        _ => {
            return Err(
                "sslmode must be disable, prefer, require, verify-ca or verify-full".into(),
            );
        }
    };
    let tls = MakeRustlsConnect::new(tls::config(
        trust,
        roots.as_deref().filter(|&roots| roots != "system"),
    )?);
    Ok(config
        .tcp_user_timeout(3 * CONNECT_TIMEOUT)
        .keepalives_idle(CONNECT_TIMEOUT)
        .connect(tls)?)
}
