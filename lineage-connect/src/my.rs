//! MySQL's protocol, with its client's meaning for `ssl-mode` and `ssl-ca`.

use std::path::PathBuf;

use mysql::{Conn, DriverError, OptsBuilder, SslOpts};
use url::Url;

use crate::{AnyError, BARE_PASSWORD, CONNECT_TIMEOUT, decoded, in_time, refuse_if_in_password};

/// `unix-socket` and `charset` are SQLAlchemy's. The second changes nothing, since the driver always speaks UTF-8.
const PARAMETERS: [&str; 8] = [
    "ssl-mode",
    "ssl-ca",
    "connect-timeout",
    "socket",
    "unix-socket",
    "user",
    "password",
    "charset",
];

pub(crate) fn parse(text: &str) -> Result<Url, AnyError> {
    let url = Url::parse(text)?;
    if url.cannot_be_a_base() {
        return Err("its host must follow mysql://".into());
    }
    if url.path().contains('@')
        || url.fragment().is_some()
        || url.query_pairs().any(|(key, _)| key.contains('@'))
    {
        return Err(BARE_PASSWORD.into());
    }
    // A misspelled `ssl-mode` must not quietly mean less safety than was asked for.
    for (key, _) in url.query_pairs() {
        if !PARAMETERS.iter().any(|name| is_named(&key, name)) {
            refuse_if_in_password(text, &key)?;
            let known = PARAMETERS.join(", ");
            return Err(format!("it has {key:?}, and its parameters can only be {known}").into());
        }
    }
    Ok(url)
}

pub(crate) fn host(url: &Url) -> &str {
    url.host_str().unwrap_or("localhost")
}

pub(crate) fn port(url: &Url) -> u16 {
    url.port().unwrap_or(3306)
}

pub(crate) fn database(url: &Url) -> Option<String> {
    Some(decoded(url.path().trim_matches('/'))).filter(|name| !name.is_empty())
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    let mut pairs = url.query_pairs();
    pairs
        .find(|(key, _)| is_named(key, name))
        .map(|(_, value)| value.into())
}

/// `ssl-mode` is also `ssl_mode` and JDBC's `sslMode`. JDBC's `connectTimeout` is another thing, in milliseconds.
fn is_named(key: &str, name: &str) -> bool {
    key.replace('_', "-").eq_ignore_ascii_case(name) || (key, name) == ("sslMode", "ssl-mode")
}

pub(crate) fn connect(url: &Url) -> Result<Conn, AnyError> {
    let timeout = parameter(url, "connect-timeout");
    let url = url.clone();
    in_time(timeout.as_deref(), move || open(&url))?
}

fn open(url: &Url) -> Result<Conn, AnyError> {
    let options = OptsBuilder::new()
        .ip_or_hostname(Some(host(url)))
        .tcp_port(port(url))
        .socket(parameter(url, "socket").or_else(|| parameter(url, "unix-socket")))
        .prefer_socket(false)
        .user(
            Some(decoded(url.username()))
                .filter(|user| !user.is_empty())
                .or_else(|| parameter(url, "user"))
                .or_else(|| std::env::var("USER").ok()),
        )
        .pass(
            url.password()
                .map(decoded)
                .or_else(|| parameter(url, "password"))
                .or_else(|| std::env::var("MYSQL_PWD").ok()),
        )
        .db_name(database(url))
        .read_timeout(Some(6 * CONNECT_TIMEOUT));
    let roots = parameter(url, "ssl-ca").map(PathBuf::from);
    let mode = parameter(url, "ssl-mode")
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

#[cfg(test)]
mod tests {
    use crate::Address;

    #[test]
    fn the_urls_of_sqlalchemy_and_jdbc_are_read() {
        for url in [
            "mysql+pymysql://me@db/shop?charset=utf8mb4",
            "jdbc:mariadb://db/shop?user=me&sslMode=REQUIRED",
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!(address.to_string(), "mysql://db:3306");
            assert_eq!(address.database().unwrap(), "shop");
        }
        let refusal = Address::parse("jdbc:mysql://db?useSSL=true").unwrap_err();
        assert!(refusal.to_string().contains("useSSL"));
    }

    #[test]
    fn an_unknown_parameter_is_named_unless_it_may_be_in_the_password() {
        let refusal = |address| super::parse(address).unwrap_err().to_string();
        assert!(refusal("mysql://me:x@db/shop?ssl_mod=required").contains("ssl_mod"));
        assert!(!refusal("mysql://me:12?hunter2=c@db/shop").contains("hunter2"));
    }
}
