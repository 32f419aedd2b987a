//! Against real servers, which `.ci/with-servers` starts.

use std::collections::BTreeSet;
use std::net::TcpListener;

use lineage_connect::Address;
use lineage_connect::mysql::prelude::Queryable;
use lineage_connect::postgres::Client;
use serde_json::{Value, json};
use sql_lineage::{Analyzer, Database, Dialect, Project, SqlFile};

use crate::{ROOT, folder, run, run_in};

pub fn setting(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; run this under .ci/with-servers"))
}

/// An empty database: its URL and a connection.
pub fn postgres(name: &str) -> (String, Client) {
    let connect = |database: &str| {
        let url = format!("{}/{database}", setting("LINEAGE_TEST_POSTGRES"));
        (
            url.clone(),
            Address::parse(&url).unwrap().postgres().unwrap(),
        )
    };
    let (_, mut admin) = connect("postgres");
    for verb in ["DROP DATABASE IF EXISTS", "CREATE DATABASE"] {
        admin.batch_execute(&format!("{verb} {name}")).unwrap();
    }
    connect(name)
}

fn warehouse(name: &str) -> (String, Client, Project) {
    let (url, mut client) = postgres(name);
    let analyzer = Analyzer::new(Dialect::Postgres);
    let files = SqlFile::find(format!("{ROOT}/fixtures/warehouse")).unwrap();
    let mut order: Vec<_> = analyzer
        .session()
        .analyze_files(&files)
        .unwrap()
        .into_iter()
        .filter_map(|statement| statement.file)
        .collect();
    order.dedup();
    for file in order {
        let sql = std::fs::read_to_string(&*file).unwrap();
        client.batch_execute(&sql).unwrap();
    }
    (url, client, Project::load(&analyzer, &files).unwrap())
}

fn live_project(url: &str) -> Project {
    let database = Database::read(url).unwrap();
    Project::load(&database.analyzer(), database.definitions()).unwrap()
}

fn edges(project: &Project) -> BTreeSet<String> {
    project
        .graph()
        .links()
        .map(|link| format!("{} -> {} {}", link.source, link.target, link.kind))
        .collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn check_predicts_exactly_the_columns_that_the_server_will_not_drop() {
    let (url, mut client, from_files) = warehouse("refusals");
    let from_server = live_project(&url);
    let mut outcomes = BTreeSet::new();
    let columns = "SELECT format('ALTER TABLE %I DROP COLUMN %I', table_name, column_name) FROM information_schema.columns
        JOIN information_schema.tables USING (table_schema, table_name) WHERE table_schema = 'public' AND table_type = 'BASE TABLE'";
    for row in client.query(columns, &[]).unwrap() {
        let sql: String = row.get(0);
        let is_allowed = client.transaction().unwrap().batch_execute(&sql).is_ok();
        for project in [&from_files, &from_server] {
            assert_eq!(
                project
                    .check(&[SqlFile::new("drop.sql", &sql)])
                    .unwrap()
                    .safe,
                is_allowed,
                "{sql}"
            );
        }
        outcomes.insert(is_allowed);
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_gives_the_same_graph_as_its_files() {
    let (url, _, from_files) = warehouse("same_graph");
    assert!(edges(&from_files).len() > 40);
    assert_eq!(edges(&live_project(&url)), edges(&from_files));
    assert_eq!(
        run(
            &format!("check --db {url} -"),
            "ALTER TABLE orders DROP coupon"
        )
        .code,
        1
    );

    let saved = folder(&[("catalog.json", &run(&format!("catalog --db {url}"), "").out)]);
    let offline = run_in(
        &saved,
        "analyze -d postgres --catalog catalog.json --format jsonl -",
        "TABLE real_customers",
    )
    .json();
    assert_eq!(
        offline["columns"],
        json!(["id", "name", "email", "country"])
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_saved_catalog_has_types() {
    let (url, mut client) = postgres("saved_types");
    let sql = "CREATE TABLE person (name varchar(9), tags text[])";
    client.batch_execute(sql).unwrap();
    let catalog = run(&format!("catalog --db {url}"), "");
    let types = r#""types":{"name":"character varying(9)","tags":"text[]"}"#;
    assert!(catalog.out.contains(types));
    let saved = folder(&[("catalog.json", &catalog.out)]);
    let offline = run_in(
        &saved,
        "analyze -d postgres --catalog catalog.json --format jsonl -",
        "CREATE TABLE copied AS SELECT tags FROM person",
    );
    assert_eq!(offline.json()["changes"][0]["columns"][0]["type"], "text[]");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_servers_partitions_lose_a_column_with_their_parent() {
    let (url, mut client) = postgres("partitions");
    let sql = "CREATE TABLE p (a int, b int) PARTITION BY LIST (a); CREATE TABLE c PARTITION OF p DEFAULT; CREATE VIEW v AS SELECT b FROM c";
    client.batch_execute(sql).unwrap();
    let answer = run(
        &format!("check --format json --db {url} -"),
        "ALTER TABLE p DROP b",
    )
    .json();
    assert_eq!(answer["findings"][0]["object"], json!(["public", "v"]));
}

#[test]
#[ignore = "needs MySQL"]
fn mysql_gives_the_same_graph_as_its_files() {
    let sql = r"
        CREATE TABLE t (a INT, b TEXT, hidden INT INVISIBLE, g TEXT AS (concat(b, 'it''s \\')));
        CREATE VIEW v (x, y) AS SELECT a + 1, g FROM t WHERE hidden > 0;
        CREATE VIEW w AS SELECT * FROM v JOIN t ON x = a;
        CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW SET NEW.b = 'x'";
    let url = setting("LINEAGE_TEST_MYSQL");
    let mut server = Address::parse(&url).unwrap().mysql().unwrap();
    let setup = "DROP DATABASE IF EXISTS live; CREATE DATABASE live; USE live; CREATE USER IF NOT EXISTS reader IDENTIFIED BY 'hunter2'; GRANT SELECT ON live.* TO reader";
    for statement in setup.split(';').chain(sql.split(';')) {
        server.query_drop(statement).unwrap();
    }
    let from_files = Project::load(
        &Analyzer::new(Dialect::MySql).with_database("live"),
        &[SqlFile::new("all.sql", sql)],
    )
    .unwrap();
    let own = |edges: BTreeSet<String>| {
        edges
            .into_iter()
            .filter(|edge| edge.starts_with("live."))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        own(edges(&live_project(&format!("{url}/live")))),
        own(edges(&from_files))
    );

    let answer = run(
        &format!("impact --db {url}/live?ssl-mode=REQUIRED --format json live.t.b"),
        "",
    )
    .json();
    // The trigger that writes it is followed, and so leaves no gap.
    assert!(!answer["caveats"].to_string().contains("live.t.b"));
    let later = run(
        &format!("analyze -d starrocks --db {url}/live --format jsonl -"),
        "SELECT a FROM hive.raw.t",
    )
    .json();
    assert_eq!(later["diagnostics"][0]["category"], "catalog_unavailable");
    assert_eq!(
        run(&format!("catalog --db {url}?ssl-mode=VERIFY_IDENTITY"), "").code,
        2
    );

    // This user may not see the views' definitions, and the check must not take that for safety.
    let as_reader = |verb: &str, sql: &str| {
        let url = format!("{}/live", url.replace("root@", "reader@"));
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_lineage"));
        command.args([verb, "--format", "json", "--db", &url, "-"]);
        command.env("MYSQL_PWD", "hunter2").write_stdin(sql);
        serde_json::from_slice::<Value>(&command.output().unwrap().stdout).unwrap()
    };
    assert_eq!(
        as_reader("check", "ALTER TABLE t DROP hidden")["safe"],
        false
    );
    let query = as_reader("analyze", "SELECT * FROM v");
    assert_eq!(query["statements"][0]["columns"], json!(["x", "y"]));
}

#[test]
fn a_server_that_does_not_answer_is_exit_2_and_the_password_stays_hidden() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    for (url, cause) in [
        (
            format!("postgres://me:hunter2@127.0.0.1:{port}/shop?connect_timeout=1"),
            "no answer in 1 s",
        ),
        (
            format!("mysql://me:hunter2@127.0.0.1:{port}/shop?connect_timeout=1"),
            "no answer in 1 s",
        ),
        (
            format!("mysql://me:hunter2@127.0.0.1:{port}?ssl_mod=required"),
            "parameters can only be",
        ),
        (
            format!("postgres://127.0.0.1:{port}/hunter2@db"),
            "percent-encode",
        ),
        (
            "x postgres://me:hunter2@127.0.0.1".into(),
            "unexpected argument",
        ),
    ] {
        let run = run(&format!("catalog --db {url}"), "");
        assert!(
            run.code == 2 && run.err.contains(cause) && !run.err.contains("hunter2"),
            "{}",
            run.err
        );
    }
}
