//! MySQL's protocol, with its client's meaning for `ssl-mode` and `ssl-ca`.

use std::path::PathBuf;

use mysql::{Conn, DriverError, OptsBuilder, SslOpts};

use crate::{Address, AnyError, CONNECT_TIMEOUT, Error, decoded};

const PARAMETERS: [&str; 4] = ["ssl-mode", "ssl-ca", "connect-timeout", "socket"];

impl Address {
    /// Connects to MySQL, MariaDB or StarRocks. A password that the URL leaves out comes from MYSQL_PWD.
    pub fn mysql(&self) -> Result<Conn, Error> {
        self.in_time(connect)
    }
}

fn connect(address: &Address) -> Result<Conn, AnyError> {
    let url = &address.url;
    // A misspelled `ssl-mode` must not quietly mean less safety than was asked for.
    if url
        .query_pairs()
        .any(|(key, _)| !PARAMETERS.contains(&&*key.replace('_', "-").to_lowercase()))
    {
        return Err(format!("the URL's parameters can only be {}", PARAMETERS.join(", ")).into());
    }
    let options = OptsBuilder::new()
        .ip_or_hostname(Some(url.host_str().unwrap_or("localhost")))
        .tcp_port(address.port())
        .socket(address.parameter("socket"))
        .prefer_socket(false)
        .user(
            Some(decoded(url.username()))
                .filter(|user| !user.is_empty())
                .or_else(|| std::env::var("USER").ok()),
        )
        .pass(
            url.password()
                .map(decoded)
                .or_else(|| std::env::var("MYSQL_PWD").ok()),
        )
        .db_name(address.database())
        .read_timeout(Some(6 * CONNECT_TIMEOUT));
    let roots = address.parameter("ssl-ca").map(PathBuf::from);
    let mode = address
        .parameter("ssl-mode")
        .unwrap_or(
            if roots.is_some() {
                "verify_ca"
            } else {
                "preferred"
            }
            .into(),
        )
        .to_lowercase();
    let verified = SslOpts::default().with_root_cert_path(roots);
    let tls = match &*mode.replace('-', "_") {
        "disabled" => None,
        "preferred" | "required" => Some(
            verified
                .with_danger_accept_invalid_certs(true)
                .with_danger_skip_domain_validation(true),
        ),
        "verify_ca" => Some(verified.with_danger_skip_domain_validation(true)),
        "verify_identity" => Some(verified),
        _ => {
            return Err(
                "ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"
                    .into(),
            );
        }
    };
    match Conn::new(options.clone().ssl_opts(tls)) {
        Err(mysql::Error::DriverError(DriverError::TlsNotSupported)) if mode == "preferred" => {
            Ok(Conn::new(options)?)
        }
        Err(mysql::Error::MySqlError(refusal)) => Err(refusal.into()),
        Err(mysql::Error::IoError(reason)) => Err(reason.into()),
        outcome => Ok(outcome?),
    }
}
