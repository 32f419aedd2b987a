//! libpq's service file and password file.

use std::fs;
use std::path::Path;

use super::Environment;
use super::text::Parameters;
use crate::AnyError;

/// The parameters of the service `name`, from the user's file or else the system's.
pub(super) fn service(name: &str, environment: &Environment) -> Result<Parameters, AnyError> {
    let own = match environment.variables.get("PGSERVICEFILE") {
        Some(file) if !Path::new(file).exists() => {
            return Err(format!("PGSERVICEFILE {file:?} does not exist").into());
        }
        Some(file) => Some(file.into()),
        None => environment.own_file(".pg_service.conf", ".pg_service.conf"),
    };
    let folder = environment.variables.get("PGSYSCONFDIR");
    let shared =
        Path::new(folder.map_or("/etc/postgresql-common", |folder| folder)).join("pg_service.conf");
    let heading = format!("[{name}]");
    for file in own.into_iter().chain([shared]).filter(|file| file.exists()) {
        let text =
            fs::read_to_string(&file).map_err(|reason| format!("{}: {reason}", file.display()))?;
        let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        if !lines.any(|(_, line)| line.starts_with(&heading)) {
            continue;
        }
        let mut parameters = Parameters::new();
        for (number, line) in lines.take_while(|(_, line)| !line.starts_with('[')) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let pair = line.split_once('=');
            let Some((key, value)) =
                pair.filter(|(key, _)| *key != "service" && !key.starts_with("ldap"))
            else {
                let place = format!("{}:{number}", file.display());
                return Err(format!(
                    "{place}: expected key=value, and neither LDAP nor another service"
                )
                .into());
            };
            parameters.entry(key.into()).or_insert(value.into());
        }
        return Ok(parameters);
    }
    Err(format!("no service file defines the service {name:?}").into())
}

/// The password of the first line of `file` that matches the host, port, database and user in `wanted`.
pub(super) fn password(file: &Path, wanted: [&str; 4]) -> Option<String> {
    if is_open_to_others(file) {
        return None;
    }
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    for line in text.trim_start_matches('\u{feff}').lines() {
        let fields = fields(line);
        let matches = |((written, value), wanted): (&(&str, String), &str)| {
            *written == "*" || value == wanted
        };
        if !line.starts_with('#') && fields.len() > 4 && fields.iter().zip(wanted).all(matches) {
            return Some(fields[4].1.clone());
        }
    }
    None
}

/// The fields of `a:b\:c`, each as written and without its escapes.
fn fields(line: &str) -> Vec<(&str, String)> {
    let mut fields = Vec::new();
    let (mut start, mut value) = (0, String::new());
    let mut characters = line.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => value.push(characters.next().map_or('\\', |(_, escaped)| escaped)),
            ':' => {
                fields.push((&line[start..at], std::mem::take(&mut value)));
                start = at + 1;
            }
            _ => value.push(character),
        }
    }
    fields.push((&line[start..], value));
    fields
}

/// libpq ignores such a password file.
pub(super) fn is_open_to_others(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|_metadata| {
        #[cfg(unix)]
        return std::os::unix::fs::MetadataExt::mode(&_metadata) & 0o077 != 0;
        #[cfg(not(unix))]
        false
    })
}
