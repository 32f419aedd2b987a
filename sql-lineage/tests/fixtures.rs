//! Snapshots of the SQL under `fixtures/`, and the parity of the dialects on standard SQL.

use std::path::{Path, PathBuf};

use sql_lineage::{Analyzer, Dialect, Lineage, SqlFile, Statement};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures")
}

/// Each fixture of `folder`: its name and its text.
fn scripts(folder: &str) -> impl Iterator<Item = (String, String)> {
    SqlFile::find(fixtures().join(folder)).unwrap().into_iter().map(|file| {
        let path = Path::new(&**file.name());
        (path.file_stem().unwrap().to_string_lossy().into(), std::fs::read_to_string(path).unwrap())
    })
}

fn analyze(dialect: Dialect, sql: &str) -> Lineage {
    let mut session = Analyzer::new(dialect).with_database("shop").session();
    session.analyze(include_str!("../../fixtures/schema.sql"));
    session.analyze(sql)
}

fn check(folder: &str, dialect: Dialect) {
    for (name, sql) in scripts(folder) {
        let lines: Vec<&str> = sql.lines().collect();
        let show =
            |statement: &Statement| format!("{}\n{statement}\n", lines[statement.span.line as usize - 1]);
        let shown: String = analyze(dialect, &sql).iter().map(show).collect();
        insta::with_settings!({snapshot_path => fixtures().join(folder), prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, shown.replace("shop.", ""));
        });
    }
}

#[test]
fn standard() {
    check("standard", Dialect::Postgres);
}

#[test]
fn postgres() {
    check("postgres", Dialect::Postgres);
}

#[test]
fn mysql() {
    check("mysql", Dialect::MySql);
}

#[test]
fn starrocks() {
    check("starrocks", Dialect::StarRocks);
}

#[test]
fn dialects_agree_on_standard_sql() {
    for (name, sql) in scripts("standard") {
        let expected = analyze(Dialect::Postgres, &sql).to_string();
        for dialect in [Dialect::MySql, Dialect::StarRocks] {
            assert_eq!(analyze(dialect, &sql).to_string(), expected, "{name} in {dialect}");
        }
    }
}

#[test]
fn line_endings_and_a_bom_change_nothing() {
    for (folder, dialect) in
        [("postgres", Dialect::Postgres), ("mysql", Dialect::MySql), ("starrocks", Dialect::StarRocks)]
    {
        for (name, sql) in scripts(folder) {
            let saved = format!("\u{feff}{}", sql.trim_end().trim_end_matches(';').replace('\n', "\r\n"));
            assert_eq!(analyze(dialect, &saved), analyze(dialect, &sql), "{folder}/{name}");
        }
    }
}

#[test]
fn results_survive_json() {
    for (folder, dialect) in
        [("mysql", Dialect::MySql), ("postgres", Dialect::Postgres), ("starrocks", Dialect::StarRocks)]
    {
        for (name, sql) in scripts(folder) {
            let lineage = analyze(dialect, &sql);
            let json = serde_json::to_string(&lineage).unwrap();
            assert_eq!(serde_json::from_str::<Lineage>(&json).unwrap(), lineage, "{folder}/{name}");
            assert!(!json.contains("secret"), "{folder}/{name} shows a credential");
        }
    }
}
