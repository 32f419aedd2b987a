//! The namespace of a server, from an address as some client takes it.
//!
//! Such an address may hold a password in many places. So nothing is cut out of it: only what has the form of a host
//! and of a port is taken.

/// The parameters of a URL whose values may hold a bare `@`.
const ACCOUNT_PARAMETERS: &[&str] = &["password", "pwd", "user", "username"];

/// `scheme://host:port` for `address`. A plain word stays as it is.
///
/// Marquez allows no comma or `%` in a namespace. So of several hosts the first counts, and a socket is `localhost`.
pub(super) fn server(address: &str) -> String {
    let address = address.trim();
    let is_scheme = |scheme: &str| leading(scheme, "+:.-_") == scheme;
    let Some((scheme, rest)) = address
        .split_once("://")
        .filter(|(scheme, _)| is_scheme(scheme))
    else {
        return server_of_keywords(address);
    };
    let place = without_account(rest);
    // `jdbc:postgresql` and `postgresql+psycopg` name a driver too.
    let system = before_first('+', after_last(':', scheme)).to_lowercase();
    let (host, port) = host_and_port(place);
    let (system, usual_port) = match &*system {
        "postgres" | "postgresql" => ("postgres", "5432"),
        "mysql" | "mariadb" => ("mysql", "3306"),
        _ => {
            let server = port.map_or(host.into(), |port| format!("{host}:{port}"));
            let path = place
                .strip_prefix(&server)
                .filter(|rest| rest.starts_with('/'));
            return format!(
                "{scheme}://{server}{}",
                leading(path.unwrap_or_default(), "/.-_")
            );
        }
    };
    format!(
        "{system}://{}:{}",
        host_name(host),
        port.unwrap_or(usual_port)
    )
}

/// What follows `user:password@` in the `rest` of a URL. An `@` may also be in a parameter, and a `?` in a password.
fn without_account(rest: &str) -> &str {
    let Some((before, after)) = rest.rsplit_once('@') else {
        return rest;
    };
    let Some(start) = before.find(['?', ';', ' ']) else {
        return after;
    };
    let (head, parameters) = (&before[..start], before[start + 1..].to_lowercase());
    let place = after_last('@', head);
    let names_account = |name: &&str| parameters.contains(&format!("{name}="));
    // In `me:12?a=b@db`, what comes first is a user and the start of a password, and not a host and a port.
    let is_place = !place.contains(':')
        || (host_and_port(place).1.is_some()
            && (place.contains('/') || ACCOUNT_PARAMETERS.iter().any(names_account)));
    if parameters.contains('=') && is_place {
        place
    } else {
        after
    }
}

/// The first host of `place`, and its port if a number follows.
fn host_and_port(place: &str) -> (&str, Option<&str>) {
    let host = match place.strip_prefix('[').map(|inner| leading(inner, ":.")) {
        Some(inner) if place[1 + inner.len()..].starts_with(']') => &place[..inner.len() + 2],
        _ => leading(place, ".-_%"),
    };
    let rest = place[host.len()..].strip_prefix(':').unwrap_or_default();
    let port = rest.split([',', '/', '?', ';', '&', '#', ' ']).next();
    (host, port.filter(|port| port.parse::<u16>().is_ok()))
}

/// As [`server`], for libpq's `host=db port=5432 password=...`.
fn server_of_keywords(address: &str) -> String {
    if !address.contains('=') {
        return before_first(' ', after_last('@', address)).into();
    }
    // A quoted value may hold what looks like another setting.
    let (mut settings, mut rest) = (Vec::new(), address);
    while let Some((key, after)) = rest.split_once('=') {
        let after = after.trim_start();
        let (value, after) = match after.strip_prefix('\'') {
            Some(quoted) => {
                let mut quotes = quoted.match_indices('\'').map(|(at, _)| at);
                let end = quotes.find(|&at| !quoted[..at].ends_with('\\'));
                end.map_or((quoted, ""), |end| (&quoted[..end], &quoted[end + 1..]))
            }
            None => after.split_once(char::is_whitespace).unwrap_or((after, "")),
        };
        settings.push((key.trim(), value));
        rest = after;
    }
    let value = |wanted: &str| {
        settings
            .iter()
            .find(|(key, _)| *key == wanted)
            .map_or("", |&(_, value)| value)
    };
    let host = match value("host") {
        address if address.starts_with(':') || address.matches(':').count() > 1 => {
            leading(address, ":.")
        }
        name => leading(name, ".-_"),
    };
    let port = leading(value("port"), "").parse::<u16>().unwrap_or(5432);
    format!("postgres://{}:{port}", host_name(host))
}

fn host_name(host: &str) -> String {
    let host = host.to_lowercase();
    if host.is_empty() || host.starts_with("%2f") {
        return "localhost".into();
    }
    host
}

/// The start of `text` that has only letters, digits and the characters of `marks`.
fn leading<'t>(text: &'t str, marks: &str) -> &'t str {
    let end = text.find(|c: char| !c.is_alphanumeric() && !marks.contains(c));
    &text[..end.unwrap_or(text.len())]
}

fn before_first(mark: char, text: &str) -> &str {
    text.split_once(mark).map_or(text, |(before, _)| before)
}

fn after_last(mark: char, text: &str) -> &str {
    text.rsplit_once(mark).map_or(text, |(_, after)| after)
}

#[test]
fn a_server_is_its_host_and_port() {
    for (address, expected) in [
        (
            "postgresql+psycopg://me:p?w@DB/shop?a=b",
            "postgres://db:5432",
        ),
        (
            "jdbc:postgresql://a:1,b:2/shop?password=x@y",
            "postgres://a:1",
        ),
        (
            "postgres://%2Frun%2Fpostgresql:5433",
            "postgres://localhost:5433",
        ),
        ("postgres://[::1]", "postgres://[::1]:5432"),
        ("password=a://b host=db port=1", "postgres://db:1"),
        ("mariadb://root:p/w@db/shop", "mysql://db:3306"),
        ("starrocks://me:pw@fe:9030", "starrocks://fe:9030"),
        ("me:pw@warehouse", "warehouse"),
        ("warehouse://eu/main", "warehouse://eu/main"),
        ("postgres://me:pw?a=b@db/shop", "postgres://db:5432"),
        ("postgres://me:12?a=b@db", "postgres://db:5432"),
        ("postgres://me:pw@db:1?password=x@y", "postgres://db:1"),
        ("postgres://db?token=x@y", "postgres://db:5432"),
        ("postgres://me:pw/shop", "postgres://me:5432"),
        ("postgres://db password=pw", "postgres://db:5432"),
        ("mysql://db:1;password=pw", "mysql://db:1"),
        (
            "jdbc:sqlserver://db;user=me;password=p@w",
            "jdbc:sqlserver://db",
        ),
        (
            "starrocks://fe:9030/shop&password=pw",
            "starrocks://fe:9030/shop",
        ),
        ("host=db;password=pw", "postgres://db:5432"),
        (
            "password='a host=b' host = db port=1;pwd=c",
            "postgres://db:1",
        ),
        ("host=/run/postgresql", "postgres://localhost:5432"),
    ] {
        assert_eq!(server(address), expected, "{address}");
    }
}
