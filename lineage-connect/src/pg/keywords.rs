//! libpq's parameters, and which of their values can be honoured here.

use Takes::{Any, Number, OneOf};

use super::text::Parameters;
use crate::AnyError;

enum Takes {
    Any,
    Number,
    OneOf(&'static [&'static str]),
}

const UNSUPPORTED: Takes = OneOf(&[]);
const FLAG: Takes = OneOf(&["0", "1"]);

/// Each keyword, its environment variable if it has one, and its values. Those that no other file reads change
/// neither which database is reached nor how safely.
#[rustfmt::skip]
const KEYWORDS: &[(&str, &str, Takes)] = &[
    ("application_name", "PGAPPNAME", Any),
    ("channel_binding", "PGCHANNELBINDING", OneOf(&["disable", "prefer", "require"])),
    ("client_encoding", "PGCLIENTENCODING", Any),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Number),
    ("dbname", "PGDATABASE", Any),
    ("fallback_application_name", "", Any),
    ("gssdelegation", "PGGSSDELEGATION", FLAG),
    ("gssencmode", "PGGSSENCMODE", OneOf(&["disable", "prefer"])),
    ("gsslib", "PGGSSLIB", Any),
    ("host", "PGHOST", Any),
    ("hostaddr", "PGHOSTADDR", Any),
    ("keepalives", "", Number),
    ("keepalives_count", "", Number),
    ("keepalives_idle", "", Number),
    ("keepalives_interval", "", Number),
    ("krbsrvname", "PGKRBSRVNAME", Any),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", OneOf(&["disable", "random"])),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Any),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", OneOf(&["3.0"])),
    ("options", "PGOPTIONS", Any),
    ("passfile", "PGPASSFILE", Any),
    ("password", "PGPASSWORD", Any),
    ("port", "PGPORT", Any),
    ("replication", "", OneOf(&["0", "false", "no", "off"])),
    ("require_auth", "PGREQUIREAUTH", UNSUPPORTED),
    ("requirepeer", "PGREQUIREPEER", UNSUPPORTED),
    ("requiressl", "PGREQUIRESSL", FLAG),
    ("service", "PGSERVICE", Any),
    ("ssl", "", OneOf(&["true"])),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", OneOf(&["TLSv1.2", "TLSv1.3"])),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", OneOf(&["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"])),
    ("sslcert", "PGSSLCERT", Any),
    ("sslcertmode", "PGSSLCERTMODE", OneOf(&["disable", "allow"])),
    ("sslcompression", "PGSSLCOMPRESSION", FLAG),
    ("sslcrl", "PGSSLCRL", UNSUPPORTED),
    ("sslcrldir", "PGSSLCRLDIR", UNSUPPORTED),
    ("sslkey", "PGSSLKEY", Any),
    ("sslmode", "PGSSLMODE", OneOf(&["disable", "allow", "prefer", "require", "verify-ca", "verify-full"])),
    ("sslnegotiation", "PGSSLNEGOTIATION", OneOf(&["postgres", "direct"])),
    ("sslpassword", "", UNSUPPORTED),
    ("sslrootcert", "PGSSLROOTCERT", Any),
    ("sslsni", "PGSSLSNI", FLAG),
    ("target_session_attrs", "PGTARGETSESSIONATTRS",
        OneOf(&["any", "read-write", "read-only", "primary", "standby", "prefer-standby"])),
    ("tcp_user_timeout", "", Number),
    ("user", "PGUSER", Any),
];

pub(super) fn is_known(word: &str) -> bool {
    KEYWORDS.iter().any(|(keyword, ..)| *keyword == word)
}

/// Each keyword that has an environment variable, with that variable.
pub(super) fn variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    let all = KEYWORDS
        .iter()
        .map(|&(keyword, variable, _)| (keyword, variable));
    all.filter(|(_, variable)| !variable.is_empty())
}

/// Refuses what cannot be honoured, so that a misspelled `sslmode` never means less safety than was asked for.
pub(super) fn check(parameters: &Parameters) -> Result<(), AnyError> {
    for (key, value) in parameters {
        let Some((_, variable, takes)) = KEYWORDS.iter().find(|(keyword, ..)| keyword == key)
        else {
            return Err(format!("the parameter {key:?} is not supported").into());
        };
        let fault = match takes {
            _ if value.is_empty() => continue,
            Number if value.parse::<i32>().is_err() => "must be a number".into(),
            OneOf([]) => "is not supported".into(),
            OneOf(values) if !values.contains(&&**value) => {
                format!("can only be {}", values.join(", "))
            }
            _ => continue,
        };
        return Err(match *variable {
            "" => format!("{key} {fault}").into(),
            _ => format!("{key} (or {variable}) {fault}").into(),
        });
    }
    Ok(())
}
