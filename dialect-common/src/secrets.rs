//! Keeps credentials out of results and messages.

use std::borrow::Cow;
use std::ops::Range;

/// What stands in a secret's place.
pub const MASK: &str = "***";

/// The value of a property is secret if its key holds one of these.
const SECRET_KEY_PARTS: &[&str] = &[
    "secret",
    "passw",
    "pwd",
    "token",
    "credential",
    "key",
    "jaas",
    "sas",
    "auth",
    "user",
    "client_id",
    "signature",
];

/// Words that a secret is likely to follow, besides the [`SECRET_NAME_ENDS`]. They are looked for in raw text, since
/// a quote may be missing.
const MARKERS: &[&str] = &[
    "access.key",
    "shared_key",
    "account.key",
    "private.key",
    "keytab",
    "jaas",
    "identified by",
    "identified with",
    "user.info",
    "crypt",
    "hmac",
    "md5",
    "sha1",
    "sha2",
    "sha384",
    "sha512",
    "sha(",
    "sm3(",
    "digest(",
    "to program",
    "from program",
];

/// The name of a column or variable that holds a secret ends in one of these.
const SECRET_NAME_ENDS: &[&str] = &[
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "password_hash",
    "passwordhash",
    "password_digest",
    "token_hash",
    "api_key",
    "apikey",
    "secret_key",
    "secretkey",
    "access_key",
    "accesskey",
    "private_key",
    "privatekey",
    "encryption_key",
];

/// Whether the column or variable `name`, in lower case and with any quotes, holds a secret. `token_type` does not.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.trim_end_matches(['"', '`', '\'', '}']);
    SECRET_NAME_ENDS.iter().any(|end| name.ends_with(end))
}

/// Which arguments of `function` hold a key, or for a hash a salt or a password.
pub(crate) fn key_arguments(function: &str) -> &'static [usize] {
    match function {
        "md5" | "sha" | "sha1" | "sha2" | "sha224" | "sha256" | "sha384" | "sha512" | "sm3"
        | "digest" | "password" => &[0],
        "crypt" => &[0, 1],
        "hmac" => &[1],
        // The third is an initial vector, or the password of a private key.
        _ if function.contains("encrypt") || function.contains("decrypt") => &[1, 2],
        _ => &[],
    }
}

/// A quick test that SQL in lower case passes if it has a secret name or a function with a key.
pub(crate) fn may_name_secret(sql: &str) -> bool {
    const PARTS: &[&str] = &[
        "pass",
        "pwd",
        "secret",
        "token",
        "credential",
        "key",
        "crypt",
        "hmac",
        "md5",
        "sha",
        "sm3",
        "digest",
    ];
    PARTS.iter().any(|part| sql.contains(part))
}

/// The name of the program that `command` runs, with a mask for all else. Any argument may be a password.
pub fn program_name(command: &str) -> String {
    let command = command.trim();
    // A variable may come first, as in `PGPASSWORD=x psql`. If its value is quoted, any word may be a part of it.
    let is_variable =
        |word: &&str| word.contains('=') && !word.contains(['\'', '"', '\\', '$', '`']);
    let is_name = |word: &&str| {
        word.chars()
            .all(|c| c.is_alphanumeric() || "/._-+".contains(c))
    };
    match command
        .split_whitespace()
        .find(|word| !is_variable(word))
        .filter(is_name)
    {
        Some(name) if name == command => name.into(),
        Some(name) => format!("{name} {MASK}"),
        None => MASK.into(),
    }
}

/// Whether the property `key` has a secret value, as in `"aws.s3.secret_key" = "..."`.
pub fn is_secret_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    // Each store has its own dotted keys, such as `fs.azure.account.key`. They cannot be listed, so all count.
    key.contains('.') || SECRET_KEY_PARTS.iter().any(|part| key.contains(part))
}

/// `text`, less the user, password and query of each URL and the value of each `password=...`.
pub fn redact(text: &str) -> Cow<'_, str> {
    let secrets = inline_secrets(text);
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut redacted = String::new();
    let mut copied = 0;
    for secret in secrets {
        if secret.start >= copied {
            redacted.push_str(&text[copied..secret.start]);
            redacted.push_str(MASK);
        }
        copied = copied.max(secret.end);
    }
    Cow::Owned(redacted + &text[copied..])
}

/// Whether quoting a token of this statement could give a secret away, as it can when a quote is missing.
pub fn may_hold_secret(statement: &str) -> bool {
    first_marker(statement).is_some() || !inline_secrets(statement).is_empty()
}

/// A line of SQL that is safe to show, with one `*` for each character that is hidden.
///
/// The line may be broken, so its quotes are not trusted: all that follows a secret's key is hidden.
/// `earlier` is the text of the statement before the line, where a key may have its value on this one.
pub fn mask_line(earlier: &str, line: &str) -> String {
    let mut hidden = inline_secrets(line);
    if first_marker(earlier).is_some_and(|marker| introduces_value(&earlier[marker..])) {
        hidden.push(0..line.len());
    } else if let Some(marker) =
        first_marker(line).filter(|&marker| introduces_value(&line[marker..]))
    {
        let key_end = line[marker..].find(|c: char| !c.is_alphanumeric() && !"._".contains(c));
        hidden.push(key_end.map_or(line.len(), |length| marker + length)..line.len());
    }
    // In `'...' = password`, the value comes first.
    if let Some(marker) = first_marker(line)
        && let Some(quote) = line[..marker].find('\'')
        && let Some(last) = line[..marker].rfind('\'').filter(|&last| last > quote)
        && line[quote..marker].matches('\'').count().is_multiple_of(2)
    {
        hidden.push(quote + 1..last);
    }
    hidden.extend(property_values(line));
    let mut shown = vec![true; line.len()];
    for range in hidden {
        shown[range].fill(false);
    }
    line.char_indices()
        .map(|(at, c)| if shown[at] { c } else { '*' })
        .collect()
}

/// Whether `text`, which follows a marker, holds a quote. Without one, the marker is part of a name: `password_hash`.
fn introduces_value(text: &str) -> bool {
    text.contains(['\'', '"']) || text.matches('$').nth(1).is_some()
}

/// Where the first of the [`MARKERS`] or [`SECRET_NAME_ENDS`] in `text` ends.
fn first_marker(text: &str) -> Option<usize> {
    let lower = text.to_ascii_lowercase();
    MARKERS
        .iter()
        .chain(SECRET_NAME_ENDS)
        .filter_map(|marker| lower.find(marker).map(|at| at + marker.len()))
        .min()
}

/// The quoted values after `"secret key" =`.
fn property_values(line: &str) -> impl Iterator<Item = Range<usize>> {
    line.match_indices('=').filter_map(|(at, _)| {
        let key = line[..at]
            .trim_end()
            .strip_suffix(['\'', '"'])?
            .rsplit(['\'', '"'])
            .next()?;
        let value = line[at + 1..].trim_start();
        let quote = value.chars().next().filter(|c| matches!(c, '\'' | '"'))?;
        let start = line.len() - value.len() + 1;
        let end = line[start..]
            .find(quote)
            .map_or(line.len(), |length| start + length);
        is_secret_key(key).then_some(start..end)
    })
}

/// The secrets within URLs, connection strings and command lines, in order.
pub fn inline_secrets(text: &str) -> Vec<Range<usize>> {
    // Most strings are plain words.
    if memchr::memchr3(b':', b'=', b'-', text.as_bytes()).is_none() {
        return Vec::new();
    }
    let mut secrets = in_urls(text);
    secrets.extend(in_settings(text).into_iter().chain(in_command_line(text)));
    secrets.sort_by_key(|secret| secret.start);
    secrets
}

/// The user, password and query of each URL.
fn in_urls(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut scanned = 0;
    for (at, _) in text.match_indices("://") {
        let start = at + 3;
        if start < scanned {
            continue;
        }
        let url = url_at(&text[start..]);
        scanned = start + url.len();
        let (address, query) = url
            .split_once('?')
            .filter(|(_, query)| query.contains('='))
            .unwrap_or((url, ""));
        if let Some(length) = user_length(&text[..at], address) {
            secrets.push(start..start + length);
        }
        if !query.is_empty() {
            secrets.push(scanned - query.len()..scanned);
        }
    }
    secrets
}

/// The value of each `password=...`.
fn in_settings(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut scanned = 0;
    for (at, _) in text.match_indices('=') {
        let key = text[..at]
            .trim_end()
            .rsplit(|c: char| !c.is_alphanumeric() && !"._".contains(c))
            .next()
            .unwrap_or_default();
        if at >= scanned && first_marker(key).is_some() {
            let quoted = text[at + 1..].trim_start();
            let value = quoted.trim_start_matches(['\'', '"', '\\']);
            let start = text.len() - value.len();
            let quote = &quoted[..quoted.len() - value.len()];
            // Within quotes it may hold a space, as in `'password=''two words'''`.
            let closing = match quote {
                "" => None,
                _ => value
                    .match_indices(quote)
                    .map(|(at, _)| at)
                    .find(|&at| !value[..at].ends_with('\\')),
            };
            let word_end = || value.find(|c: char| ends_word(c) || c == ';');
            scanned = start + closing.or_else(word_end).unwrap_or(value.len());
            secrets.push(start..scanned);
        }
    }
    secrets
}

/// The passwords and tokens of a command line, as in `'curl -u me:password ...'`.
fn in_command_line(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    if !text.contains(' ') {
        return secrets;
    }
    let headers: &[&str] = if text.contains("Authorization") {
        &["Bearer ", "Basic "]
    } else {
        &[]
    };
    for &flag in [" -u ", " --user ", " --password "].iter().chain(headers) {
        for (at, _) in text.match_indices(flag).take(100) {
            let value = text[at + flag.len()..].trim_start_matches(ends_word);
            let start = text.len() - value.len();
            let word = value.split(ends_word).next().unwrap_or_default();
            // `-u` is a password only as `-u me:password`, and not in `sort -u file`.
            if flag != " -u " || word.contains(':') {
                secrets.push(start..start + word.len());
            }
        }
    }
    secrets
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || c == '\'' || c == '"'
}

/// The rest of a URL, from after its `://`. It may be one of a list, and its password may hold a space.
fn url_at(text: &str) -> &str {
    // In `s3://a/x,s3://b/y`, the first URL ends at the last separator before the second.
    let own = text.find("://").map_or(text, |next| {
        text[..next]
            .rfind([',', ';', ' ', '\'', '"'])
            .map_or(text, |end| &text[..end])
    });
    let word = own.split(ends_word).next().unwrap_or_default();
    // In `://me:two words@host`, what follows the colon is no port, so the URL goes on past the space.
    let has_open_password = !word.contains(['@', '/'])
        && word
            .rsplit_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_err());
    if has_open_password {
        own.split(['\'', '"']).next().unwrap_or_default()
    } else {
        word
    }
}

/// The length of the `user:password` that starts `address`. A password may hold `/`, as S3's do.
fn user_length(scheme: &str, address: &str) -> Option<usize> {
    let authority = address.split('/').next()?;
    if let Some(at) = authority.rfind('@') {
        // In Azure's `abfs://container@account/...`, what stands before the `@` is no user.
        let is_container = ["abfs", "wasb"].iter().any(|azure| {
            scheme
                .trim_end_matches('s')
                .ends_with(azure.trim_end_matches('s'))
        });
        return (authority[..at].contains(':') || !is_container).then_some(at);
    }
    let (_, port) = authority.rsplit_once(':')?;
    address
        .rfind('@')
        .filter(|_| !port.bytes().all(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_secret_name_passes_the_quick_test_and_is_masked_in_a_line() {
        for name in SECRET_NAME_ENDS {
            assert!(may_name_secret(name), "{name}");
            let line = mask_line("", &format!("where {name} = 'hunter2' oops"));
            assert!(!line.contains("hunter2"), "{line}");
        }
    }
}
