//! Against the MariaDB that `.ci/with-servers` starts.

use std::collections::BTreeSet;

use assert_cmd::Command;
use sql_lineage::{Analyzer, Database, Dialect, Status};

use crate::ROOT;
use crate::servers::setting;

/// What one of MariaDB's programs prints for `input`. It must succeed.
fn client(program: &str, arguments: &[&str], input: &str) -> String {
    let socket = format!("{}/mariadb.sock", setting("LINEAGE_TEST_FOLDER"));
    let mut command = Command::new(format!(
        "{}/{program}",
        setting("LINEAGE_TEST_MARIADB_PROGRAMS")
    ));
    command
        .args(["--no-defaults", "-uroot", "-S", &socket])
        .args(arguments);
    let output = command.write_stdin(input).assert().success();
    String::from_utf8_lossy(&output.get_output().stdout).into()
}

/// The edges of `sql` that its routines and triggers define. No statement may have a gap.
#[track_caller]
fn defined_edges(sql: &str) -> BTreeSet<String> {
    let mut edges = BTreeSet::new();
    for statement in Analyzer::new(Dialect::MySql)
        .with_database("shop")
        .analyze(sql)
    {
        assert!(
            matches!(statement.status, Status::Complete | Status::Skipped),
            "{statement}"
        );
        if !statement.body.is_empty() && statement.kind.as_str().starts_with("create") {
            edges.extend(
                statement
                    .edges
                    .iter()
                    .map(|edge| format!("{} <- {}", edge.target, edge.source)),
            );
        }
    }
    edges
}

#[test]
#[ignore = "needs MariaDB"]
fn the_fixture_runs_on_mariadb_and_its_dump_has_no_gap() {
    let fixture = std::fs::read_to_string(format!("{ROOT}/fixtures/mysql/mariadb.sql")).unwrap();
    client("mariadb", &[], "CREATE OR REPLACE DATABASE shop");
    client("mariadb", &["--comments", "shop"], &fixture);
    let dump = client("mariadb-dump", &["--routines", "--databases", "shop"], "");
    let edges = defined_edges(&fixture);
    assert!(
        edges.contains("shop.pass.id <- shop.item.price"),
        "{edges:?}"
    );
    assert_eq!(defined_edges(&dump), edges);

    let live = Database::read(&format!("{}/shop", setting("LINEAGE_TEST_MARIADB"))).unwrap();
    let statements = live
        .analyzer()
        .session()
        .analyze_files(live.definitions())
        .unwrap();
    assert!(
        statements
            .iter()
            .any(|statement| !statement.edges.is_empty())
    );
    for statement in statements {
        assert!(statement.diagnostics.is_empty(), "{statement}");
    }
}
