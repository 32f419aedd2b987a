//! The two ways to write libpq's parameters: as a URL, and as `host=db port=5433`.

use std::collections::BTreeMap;

use super::keywords;
use crate::{AnyError, BARE_PASSWORD, decoded, refuse_if_in_password};

/// Values by libpq's keywords.
pub(super) type Parameters = BTreeMap<String, String>;

/// Whether `text` is of the form `host=db port=5433`.
pub(crate) fn has_keywords(text: &str) -> bool {
    let mut keys = text.split('=').rev().skip(1);
    keys.any(|key| {
        key.split_whitespace()
            .last()
            .is_some_and(keywords::is_known)
    })
}

pub(super) fn parse(text: &str) -> Result<Parameters, AnyError> {
    let parameters = url_or_pairs(text)?;
    for key in parameters.keys().filter(|key| !keywords::is_known(key)) {
        refuse_if_in_password(text, key)?;
    }
    Ok(parameters)
}

fn url_or_pairs(text: &str) -> Result<Parameters, AnyError> {
    if let Some(rest) = text.strip_prefix("jdbc:postgresql:") {
        return jdbc(rest);
    }
    match text.split_once("://") {
        // SQLAlchemy's `postgresql+psycopg://`, in whose query a `+` is a space.
        Some((scheme, rest)) if !scheme.contains('=') => url(rest, scheme.contains('+')),
        _ => pairs(text),
    }
}

/// `user:password@host:port,host:port/database?key=value`, of which every part is optional. The crate `url` will not
/// do, since it takes neither several hosts nor a user with no host.
fn url(text: &str, plus_is_space: bool) -> Result<Parameters, AnyError> {
    let before_path = text.split('/').next().unwrap_or_default();
    let (login, rest) = match before_path.rfind('@') {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => ("", text),
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    let login_has_query = login
        .split_once('?')
        .is_some_and(|(_, query)| has_keywords(query));
    if database.contains('@') || login_has_query {
        return Err(format!("{BARE_PASSWORD}, and any other @").into());
    }
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();

    let mut parameters = Parameters::new();
    for (key, value) in [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports.join(",")),
        ("dbname", database),
    ] {
        if !value.is_empty() {
            parameters.insert(key.into(), decoded(value));
        }
    }
    let mut has_host = false;
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let pair = pair.replace('+', if plus_is_space { " " } else { "+" });
        let Some((key, value)) = pair.split_once('=').filter(|(key, _)| !key.contains('@')) else {
            return Err(format!("a parameter lacks its `=`; {BARE_PASSWORD}").into());
        };
        // SQLAlchemy tries each, where libpq would take the last.
        if key == "host" && plus_is_space && std::mem::replace(&mut has_host, true) {
            return Err("write several hosts as host=a,b&port=1,2".into());
        }
        // JDBC lets `sslmode` win wherever it stands.
        if !plus_is_space {
            drop_overridden_ssl_mode(&mut parameters, key, value);
        }
        parameters.insert(decoded(key), decoded(value));
    }
    Ok(parameters)
}

/// libpq takes the last of `sslmode` and its older spellings, so `sslmode=disable&ssl=true` requires TLS.
fn drop_overridden_ssl_mode(earlier: &mut Parameters, key: &str, value: &str) {
    if matches!((key, value), ("ssl", "true") | ("requiressl", "1")) {
        earlier.remove("sslmode");
    }
}

/// `db:5433` or `[::1]:5433`.
fn host_and_port(server: &str) -> (&str, &str) {
    match server
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
    {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

/// What follows `jdbc:postgresql:`, with the names that libpq has for JDBC's parameters.
fn jdbc(text: &str) -> Result<Parameters, AnyError> {
    let mut parameters = match text.strip_prefix("//") {
        Some(rest) => url(rest, true)?,
        None => url(&format!("/{}", text.trim_start_matches('/')), true)?,
    };
    for (own, keyword) in [
        ("ApplicationName", "application_name"),
        ("connectTimeout", "connect_timeout"),
        ("channelBinding", "channel_binding"),
    ] {
        if let Some(value) = parameters.remove(own) {
            parameters.insert(keyword.into(), value);
        }
    }
    if let Some(path) = parameters.remove("currentSchema") {
        let path = path.replace('\\', "\\\\").replace(' ', "\\ ");
        let options = parameters.entry("options".into()).or_default();
        options.push_str(&format!(" -c search_path={path}"));
    }
    if parameters.remove("ssl").is_some_and(|ssl| ssl != "false") {
        parameters
            .entry("sslmode".into())
            .or_insert("verify-full".into());
    }
    // JDBC has no sockets, and takes neither of these from the environment.
    parameters
        .entry("host".into())
        .or_insert("localhost".into());
    parameters.entry("port".into()).or_default();
    Ok(parameters)
}

/// `host=db password = 'it\'s'`. An error shows no word of it, which might be a part of the password.
fn pairs(text: &str) -> Result<Parameters, AnyError> {
    let mut parameters = Parameters::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let pair = rest
            .split_once('=')
            .map(|(key, value)| (key.trim_end(), value.trim_start()));
        let Some((key, after)) = pair.filter(|(key, _)| !key.contains(char::is_whitespace)) else {
            return Err(
                "a word lacks its `=`; put a value that has spaces in single quotes".into(),
            );
        };
        let is_quoted = after.starts_with('\'');
        let mut characters = after[usize::from(is_quoted)..].chars();
        let mut value = String::new();
        loop {
            match characters.next() {
                Some('\\') => value.extend(characters.next()),
                Some('\'') if is_quoted => break,
                Some(space) if space.is_ascii_whitespace() && !is_quoted => break,
                Some(character) => value.push(character),
                None if is_quoted => return Err("a quote is not closed".into()),
                None => break,
            }
        }
        drop_overridden_ssl_mode(&mut parameters, key, &value);
        parameters.insert(key.into(), value);
        rest = characters.as_str().trim_start();
    }
    Ok(parameters)
}
