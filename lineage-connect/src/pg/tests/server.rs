//! Against the PostgreSQL that `.ci/with-servers` starts, with the roles and certificates that it makes.

use std::net::TcpListener;
use std::time::Duration;

use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};

use super::{environment, write_private};
use crate::pg::tls::Verifier;
use crate::pg::{Settings, connect};

fn setting(name: &str) -> String {
    std::env::var(name).expect("run this under .ci/with-servers")
}

/// The folder of the socket and the certificates.
fn folder() -> String {
    setting("LINEAGE_TEST_FOLDER")
}

fn port() -> String {
    setting("LINEAGE_TEST_POSTGRES")
        .rsplit(':')
        .next()
        .unwrap()
        .into()
}

fn settings(address: &str) -> Settings {
    let port = port();
    let variables = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &port),
        ("PGUSER", "postgres"),
        ("PGDATABASE", "postgres"),
    ];
    Settings::read(address, &environment(&variables)).unwrap()
}

/// Asserts that the session's user, database, transport and search path, or else the error, hold `expected`.
#[track_caller]
fn reaches(address: &str, expected: &str) {
    let question = "
        SELECT concat_ws(' ', 'as', current_user, current_database(),
            CASE WHEN ssl THEN version WHEN inet_client_addr() IS NULL THEN 'socket' ELSE 'plain' END,
            current_setting('search_path'))
        FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    let found: String = match connect(&settings(address)) {
        Ok(mut client) => client.query_one(question, &[]).unwrap().get(0),
        Err(reason) => reason.to_string(),
    };
    assert!(found.contains(expected), "{address}: {found}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sockets_passwords_and_options_reach_the_server() {
    reaches("postgres://", "as postgres postgres TLS");
    reaches(
        &format!("host={} sslmode=verify-full", folder()),
        "postgres socket",
    );
    let jdbc = format!(
        "jdbc:postgresql://127.0.0.1:{}/postgres?currentSchema=a,+b",
        port()
    );
    reaches(&jdbc, "TLSv1.3 a, b");
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("passwords");
    write_private(&file, "127.0.0.1:*:postgres:by_password:hunter2");
    reaches("user=by_password", "password missing");
    reaches(
        &format!(
            "user=by_password channel_binding=require passfile={}",
            file.display()
        ),
        "as by_password",
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn hosts_are_tried_in_order_until_one_answers() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let empty = tempfile::tempdir().unwrap();
    let (folder, port) = (folder(), port());
    let down = format!("host={},127.0.0.1,{folder}", empty.path().display());
    let silent_port = silent.local_addr().unwrap().port();
    reaches(
        &format!("{down} port=1,{silent_port},{port} connect_timeout=2"),
        "postgres socket",
    );
    // The socket would let this user in.
    reaches(
        &format!("host=127.0.0.1,{folder} user=by_password password=x"),
        "authentication failed",
    );
    reaches("target_session_attrs=primary", "as postgres");
    reaches("target_session_attrs=prefer-standby", "as postgres");
    reaches("target_session_attrs=read-only", "the server is not");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_as_the_address_asks() {
    reaches("sslmode=disable", "postgres plain");
    reaches("sslmode=allow", "postgres plain");
    reaches("sslmode=require sslnegotiation=direct", "TLSv1.3");
    reaches("ssl_max_protocol_version=TLSv1.2", "TLSv1.2");
    reaches("user=without_tls", "as without_tls postgres plain");
    reaches("user=without_tls sslmode=require", "rejects");

    let folder = folder();
    let named = "host=localhost hostaddr=127.0.0.1";
    let roots = format!("sslrootcert={folder}/postgres/server.crt");
    reaches(&format!("{roots} sslmode=verify-ca"), "TLSv1.3");
    reaches(&format!("{roots} sslmode=verify-full {named}"), "TLSv1.3");
    reaches(
        &format!("{roots} sslmode=verify-full"),
        "not valid for name",
    );
    reaches(
        &format!("sslrootcert={folder}/root.crt sslmode=require"),
        "invalid peer certificate",
    );
    reaches(
        &format!("sslrootcert=system {named}"),
        "invalid peer certificate",
    );

    reaches("user=by_certificate", "requires a valid client certificate");
    let own = format!("user=by_certificate sslcert={folder}/client.crt sslkey={folder}/client.key");
    reaches(
        &format!("{own} sslmode=allow"),
        "as by_certificate postgres TLS",
    );
}

#[test]
#[ignore = "needs the certificates of .ci/with-servers"]
fn a_certificate_that_a_root_signed_as_the_manual_says_is_checked() {
    let folder = folder();
    let own = CertificateDer::from_pem_file(format!("{folder}/client.crt")).unwrap();
    let is_trusted = |roots: &str, name: &str, days: u64| {
        let settings = settings(&format!("sslmode=verify-full sslrootcert={folder}/{roots}"));
        #[allow(deprecated)]
        let algorithms = rustls::crypto::ring::default_provider().signature_verification_algorithms;
        let time = UnixTime::since_unix_epoch(Duration::from_secs(
            UnixTime::now().as_secs() + days * 86_400,
        ));
        let verifier = Verifier::new(&settings, algorithms).unwrap();
        verifier
            .verify_server_cert(&own, &[], &name.try_into().unwrap(), &[], time)
            .is_ok()
    };
    assert!(is_trusted("root.crt", "by_certificate", 0));
    assert!(!is_trusted("root.crt", "other", 0));
    assert!(!is_trusted("root.crt", "by_certificate", 3));
    // This root has the same name and another key.
    assert!(!is_trusted("postgres/server.crt", "by_certificate", 0));
}
