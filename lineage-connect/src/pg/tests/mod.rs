//! What addresses mean. Nothing here connects.

mod server;

use std::fs;
use std::path::Path;

use super::{Environment, Settings};

fn environment(variables: &[(&str, &str)]) -> Environment {
    Environment {
        variables: variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into()))
            .collect(),
        ..Default::default()
    }
}

/// The servers, the user and the database, or the error.
fn meaning(address: &str, environment: &Environment) -> String {
    match Settings::read(address, environment) {
        Ok(settings) => format!("{settings} {} {}", settings.user(), settings.database()),
        Err(reason) => reason.to_string(),
    }
}

fn write_private(file: &Path, text: &str) {
    fs::write(file, text).unwrap();
    #[cfg(unix)]
    fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
}

#[test]
fn every_form_of_an_address_is_read() {
    for (address, expected) in [
        ("postgres://", "localhost:5432 me me"),
        ("postgresql://you@/shop", "localhost:5432 you shop"),
        (
            "postgres://a:1,[::1]:2,c/my%20shop",
            "a:1,[::1]:2,c:5432 me my shop",
        ),
        ("postgres://%2Frun%2Fpg:7/shop", "%2Frun%2Fpg:7 me shop"),
        (
            "postgres://a/x?host=/run/pg&dbname=a+b&user=u@v",
            "%2Frun%2Fpg:5432 u@v a+b",
        ),
        ("postgres://you:p?#@w@a", "a:5432 you you"),
        ("postgresql+psycopg2://you@a/shop", "a:5432 you shop"),
        (
            "jdbc:postgresql://a:1/shop?user=y+u&ApplicationName=x",
            "a:1 y u shop",
        ),
        ("jdbc:postgresql:shop", "localhost:5432 me shop"),
        (
            r"host=a,b port = 7 dbname='it\'s x' password=a://b",
            "a:7,b:7 me it's x",
        ),
        ("hostaddr=127.0.0.9", "127.0.0.9:5432 me me"),
    ] {
        let found = meaning(address, &environment(&[("PGUSER", "me")]));
        assert_eq!(found, format!("postgres://{expected}"), "{address}");
    }
}

#[test]
fn the_address_wins_over_its_service_and_that_over_the_environment() {
    let home = tempfile::tempdir().unwrap();
    let services = "[other]\nhost=x\n[shop]\r\n# A note.\nport=2\ndbname=served\n[last]\nuser=x\n";
    fs::write(home.path().join(".pg_service.conf"), services).unwrap();
    let mut environment = environment(&[
        ("PGHOST", "a"),
        ("PGPORT", "1"),
        ("PGUSER", "me"),
        ("PGDATABASE", "shop"),
    ]);
    environment.home = Some(home.path().into());
    for (address, expected) in [
        ("postgres://", "a:1 me shop"),
        ("postgres://b/", "b:1 me shop"),
        ("host='' dbname=''", "localhost:1 me me"),
        ("service=shop", "a:2 me served"),
        ("postgres://:3?service=shop", "a:3 me served"),
    ] {
        assert_eq!(
            meaning(address, &environment),
            format!("postgres://{expected}")
        );
    }
}

#[test]
fn no_host_is_the_standard_socket_and_has_the_password_of_localhost() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join(".s.PGSQL.5432"), "").unwrap();
    let file = home.path().join(if cfg!(windows) {
        "pgpass.conf"
    } else {
        ".pgpass"
    });
    write_private(
        &file,
        "#*:*:*:*:no\nb:*:\\*:*:no\nlocalhost:5432:shop:me:a\\:b\r\nb:7:*:*:c\n*:*:*:you:no\n",
    );
    let mut environment = environment(&[("PGUSER", "me")]);
    environment.home = Some(home.path().into());
    environment.socket_folders = vec![home.path().join("none"), home.path().into()];
    let hosts = Settings::read("host=,b,c port=,7,8 dbname=shop", &environment)
        .unwrap()
        .hosts;
    assert_eq!(Path::new(&hosts[0].name), home.path());
    let passwords: Vec<_> = hosts.iter().map(|host| host.password.as_deref()).collect();
    assert_eq!(passwords, [Some("a:b"), Some("c"), None]);

    #[cfg(unix)]
    {
        fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
        let hosts = Settings::read("dbname=shop", &environment).unwrap().hosts;
        assert_eq!(hosts[0].password, None);
    }
}

#[test]
fn older_spellings_and_the_systems_roots_set_the_mode() {
    for (address, mode) in [
        ("postgres://a", "prefer"),
        ("postgres://a?ssl=true", "require"),
        ("requiressl=1", "require"),
        ("postgres://a?sslmode=disable&ssl=true", "require"),
        ("postgres://a?ssl=true&sslmode=disable", "disable"),
        ("sslmode=disable requiressl=1", "require"),
        (
            "jdbc:postgresql://a/b?sslmode=verify-ca&ssl=true",
            "verify-ca",
        ),
        ("sslrootcert=system", "verify-full"),
        ("jdbc:postgresql://a/b?ssl=true", "verify-full"),
    ] {
        let settings = Settings::read(address, &environment(&[("PGUSER", "me")])).unwrap();
        assert_eq!(settings.ssl_mode(), mode, "{address}");
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name_and_without_the_password() {
    for (address, expected) in [
        (
            "sslrootcert=system sslmode=require",
            "needs sslmode=verify-full",
        ),
        ("postgres://a?sslmod=require", "\"sslmod\" is not supported"),
        ("sslmode=requir", "sslmode (or PGSSLMODE) can only be"),
        ("gssencmode=require", "gssencmode"),
        ("sslpassword=hunter2", "sslpassword is not supported"),
        ("host=a,b port=1,2,3", "one for each host"),
        ("host=a,b hostaddr=127.0.0.1", "same length"),
        ("service=absent", "\"absent\""),
        ("password=a hunter2 host=a", "lacks its `=`"),
        ("password=abc hunter2=x", "is not supported"),
        ("postgres://me:12/ab?hunter2=c@db/shop", "percent-encode"),
        ("password='hunter2", "not closed"),
        ("postgres://me:hunter2/x@a/b", "percent-encode"),
        ("postgres://me:hunter2/x?y@a/b", "percent-encode"),
        ("postgres://a?password=x@hunter2", "percent-encode"),
        ("postgresql+psycopg://?host=a&host=b", "several hosts"),
    ] {
        let found = meaning(
            address,
            &environment(&[("PGUSER", "me"), ("PGSYSCONFDIR", "none")]),
        );
        assert!(
            found.contains(expected) && !found.contains("hunter2"),
            "{address}: {found}"
        );
    }
    let found = meaning("host=a", &environment(&[("PGREQUIREAUTH", "md5")]));
    assert_eq!(found, "require_auth (or PGREQUIREAUTH) is not supported");
}
