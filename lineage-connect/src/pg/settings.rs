//! Fills in what an address leaves out, in libpq's order: the service file, the environment, then the defaults.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::{env, fmt};

use super::text::{self, Parameters};
use super::{files, keywords};
use crate::{AnyError, BARE_PASSWORD};

/// What libpq reads besides the address.
#[derive(Default)]
pub(crate) struct Environment {
    pub variables: BTreeMap<String, String>,
    pub home: Option<PathBuf>,
    /// Where a server's socket may be if no host is named. Each build of libpq has one of them.
    pub socket_folders: Vec<PathBuf>,
}

impl Environment {
    pub fn of_process() -> Self {
        let mut variables = BTreeMap::new();
        for (name, value) in env::vars_os() {
            if let Some(name) = name.to_str().filter(|name| name.starts_with("PG")) {
                variables.insert(name.into(), value.to_string_lossy().into());
            }
        }
        Self {
            variables,
            home: match cfg!(windows) {
                true => {
                    env::var_os("APPDATA").map(|folder| PathBuf::from(folder).join("postgresql"))
                }
                false => env::home_dir(),
            },
            socket_folders: vec!["/var/run/postgresql".into(), "/tmp".into()],
        }
    }

    /// One of the user's own files, if it exists.
    pub(super) fn own_file(&self, on_unix: &str, on_windows: &str) -> Option<PathBuf> {
        let name = if cfg!(windows) { on_windows } else { on_unix };
        Some(self.home.as_ref()?.join(name)).filter(|file| file.exists())
    }
}

/// All that a connection needs.
#[derive(Clone)]
pub(crate) struct Settings {
    /// None is empty.
    parameters: Parameters,
    /// In the order in which they are tried.
    pub(super) hosts: Vec<Host>,
}

#[derive(Clone)]
pub(super) struct Host {
    /// A name, an IP address, or the folder of a socket.
    pub name: String,
    /// Where to connect in place of `name`, which is then only for the certificate and the password file.
    pub address: Option<IpAddr>,
    pub port: u16,
    pub password: Option<String>,
}

impl Settings {
    pub fn read(address: &str, environment: &Environment) -> Result<Self, AnyError> {
        let mut settings = Self {
            parameters: stated(address, environment)?,
            hosts: Vec::new(),
        };
        settings.add_defaults(environment)?;
        let mode = settings.ssl_mode();
        if settings.get("sslrootcert") == Some("system") && mode != "verify-full" {
            return Err(
                format!("sslrootcert=system needs sslmode=verify-full, and not {mode}").into(),
            );
        }
        settings.hosts = settings.list_hosts(environment)?;
        Ok(settings)
    }

    pub(super) fn get(&self, keyword: &str) -> Option<&str> {
        self.parameters.get(keyword).map(String::as_str)
    }

    pub fn database(&self) -> &str {
        &self.parameters["dbname"]
    }

    pub(super) fn user(&self) -> &str {
        &self.parameters["user"]
    }

    pub(super) fn ssl_mode(&self) -> &str {
        &self.parameters["sslmode"]
    }

    fn set_default(&mut self, keyword: &str, value: String) {
        self.parameters.entry(keyword.into()).or_insert(value);
    }

    fn add_defaults(&mut self, environment: &Environment) -> Result<(), AnyError> {
        if self.get("user").is_none() {
            let user = whoami::username().map_err(|_| "it names no user, and nor does PGUSER")?;
            self.set_default("user", user);
        }
        self.set_default("dbname", self.user().into());
        let mode = match self.get("sslrootcert") {
            Some("system") => "verify-full",
            _ => "prefer",
        };
        self.set_default("sslmode", mode.into());
        for (keyword, on_unix, on_windows) in [
            ("passfile", ".pgpass", "pgpass.conf"),
            ("sslrootcert", ".postgresql/root.crt", "root.crt"),
            ("sslcrl", ".postgresql/root.crl", "root.crl"),
            ("sslcert", ".postgresql/postgresql.crt", "postgresql.crt"),
            ("sslkey", ".postgresql/postgresql.key", "postgresql.key"),
        ] {
            if let Some(file) = environment.own_file(on_unix, on_windows) {
                self.set_default(keyword, file.to_string_lossy().into());
            }
        }
        Ok(())
    }

    fn list_hosts(&self, environment: &Environment) -> Result<Vec<Host>, AnyError> {
        let list = |keyword| {
            self.get(keyword)
                .map_or(Vec::new(), |list| list.split(',').collect())
        };
        let (names, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
        let count = names.len().max(addresses.len()).max(1);
        if ![0, count].contains(&names.len()) || ![0, count].contains(&addresses.len()) {
            return Err("host and hostaddr must be lists of the same length".into());
        }
        if ![0, 1, count].contains(&ports.len()) {
            return Err("port must have one value, or one for each host".into());
        }
        let mut hosts = Vec::new();
        for index in 0..count {
            let port = match ports.get(index).or(ports.first()).map(|port| port.trim()) {
                None | Some("") => 5432,
                Some(port) => port
                    .parse()
                    .map_err(|_| format!("port (or PGPORT) must be a number; {BARE_PASSWORD}"))?,
            };
            let address: Option<IpAddr> = match addresses.get(index).copied() {
                None | Some("") => None,
                Some(address) => Some(
                    address
                        .parse()
                        .map_err(|_| "hostaddr must be an IP address")?,
                ),
            };
            let name = match (names.get(index).copied(), address) {
                (None | Some(""), Some(address)) => address.to_string(),
                (None | Some(""), None) => default_host(port, environment),
                (Some(name), _) if name.starts_with('@') => {
                    return Err("a host that is an abstract socket is not supported".into());
                }
                (Some(name), _) => name.into(),
            };
            hosts.push(Host {
                password: self.password(&name, port, environment),
                name,
                address,
                port,
            });
        }
        Ok(hosts)
    }

    fn password(&self, host: &str, port: u16, environment: &Environment) -> Option<String> {
        if let Some(password) = self.get("password") {
            return Some(password.into());
        }
        let file = self.get("passfile")?.as_ref();
        let find = |host| {
            files::password(
                file,
                [host, &port.to_string(), self.database(), self.user()],
            )
        };
        // In that file, `localhost` also stands for the standard socket.
        let is_standard = environment.socket_folders.contains(&host.into());
        is_standard
            .then(|| find("localhost"))
            .flatten()
            .or_else(|| find(host))
    }
}

/// The parameters that the address, its service and the environment state.
fn stated(address: &str, environment: &Environment) -> Result<Parameters, AnyError> {
    let mut parameters = text::parse(address)?;
    let mut fallbacks = Parameters::new();
    for (keyword, variable) in keywords::variables() {
        if let Some(value) = environment.variables.get(variable) {
            fallbacks.insert(keyword.into(), value.clone());
        }
    }
    add_ssl_mode(&mut parameters);
    add_ssl_mode(&mut fallbacks);
    let service = parameters.get("service").or(fallbacks.get("service"));
    if let Some(name) = service.filter(|name| !name.is_empty()) {
        let mut service = files::service(name, environment)?;
        add_ssl_mode(&mut service);
        fallbacks.append(&mut service);
    }
    for (keyword, value) in fallbacks {
        parameters.entry(keyword).or_insert(value);
    }
    keywords::check(&parameters)?;
    // `host=''` hides PGHOST, and then means the default.
    parameters.retain(|_, value| !value.is_empty());
    Ok(parameters)
}

/// `ssl=true` and `requiressl=1` are older ways to write `sslmode=require`.
fn add_ssl_mode(parameters: &mut Parameters) {
    if parameters.contains_key("ssl")
        || parameters.get("requiressl").is_some_and(|flag| flag == "1")
    {
        parameters
            .entry("sslmode".into())
            .or_insert("require".into());
    }
}

/// The standard folder that has the socket for `port`, or else `localhost`.
fn default_host(port: u16, environment: &Environment) -> String {
    let mut folders = environment.socket_folders.iter();
    match folders.find(|folder| folder.join(format!(".s.PGSQL.{port}")).exists()) {
        Some(folder) => folder.to_string_lossy().into(),
        None => "localhost".into(),
    }
}

impl Host {
    pub fn is_socket(&self) -> bool {
        self.name.starts_with('/') && self.address.is_none()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.contains(':') {
            true => write!(f, "[{}]:{}", self.name, self.port),
            false => write!(f, "{}:{}", self.name.replace('/', "%2F"), self.port),
        }
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<String> = self.hosts.iter().map(Host::to_string).collect();
        write!(f, "postgres://{}", hosts.join(","))
    }
}
