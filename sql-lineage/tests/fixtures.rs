//! Snapshots of the SQL under `fixtures/`, and the parity of the dialects on standard SQL.

use std::path::{Path, PathBuf};

use sql_lineage::{Analyzer, Dialect, Lineage, SqlFile, Statement};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures")
}

/// Each fixture of `folder`: its name and its text.
fn scripts(folder: &str) -> impl Iterator<Item = (String, String)> {
    SqlFile::find(fixtures().join(folder))
        .unwrap()
        .into_iter()
        .map(|file| {
            let path = Path::new(&**file.name());
            (
                path.file_stem().unwrap().to_string_lossy().into(),
                std::fs::read_to_string(path).unwrap(),
            )
        })
}

fn analyze(dialect: Dialect, sql: &str) -> Lineage {
    let mut session = Analyzer::new(dialect).with_search_path(["shop"]).session();
    session.analyze(include_str!("../../fixtures/schema.sql"));
    session.analyze(sql)
}

fn check(folder: &str, dialect: Dialect) {
    for (name, sql) in scripts(folder) {
        let lines: Vec<&str> = sql.lines().collect();
        let show = |statement: &Statement| {
            let (first, last) = (statement.span.line as usize, statement.end.line as usize);
            format!("{}\n{statement}\n", lines[first - 1..last].join("\n"))
        };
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

/// Each statement with the class and reasons of each input, and what in it is not deterministic.
fn refresh(dialect: Dialect, sql: &str) -> String {
    let mut session = Analyzer::new(dialect).with_refresh(true).session();
    session.analyze(include_str!("../../fixtures/schema.sql"));
    let mut shown = String::new();
    for (line, statement) in sql.lines().zip(session.analyze(sql)) {
        assert_eq!(statement.diagnostics, [], "{line}");
        shown += &format!("{line}\n");
        let refresh = statement.refresh.unwrap();
        for input in refresh.inputs {
            let merges = input
                .merge
                .iter()
                .map(|column| format!("; {} by {}", column.column, column.function));
            let notes: String = input
                .reasons
                .iter()
                .map(|reason| format!("; {}", reason.message))
                .chain(merges)
                .collect();
            shown += &format!("  {}: {}{notes}\n", input.relation.table(), input.class);
        }
        shown.extend(
            refresh
                .nondeterminism
                .iter()
                .map(|hazard| format!("  ! {}\n", hazard.message)),
        );
    }
    shown
}

#[test]
fn refresh_classes() {
    for (name, sql) in scripts("refresh") {
        let shown = refresh(name.parse().unwrap_or(Dialect::Postgres), &sql);
        if name == "standard" {
            assert_eq!(
                [
                    refresh(Dialect::MySql, &sql),
                    refresh(Dialect::StarRocks, &sql)
                ],
                [&*shown; 2]
            );
        }
        insta::with_settings!({snapshot_path => fixtures().join("refresh"), prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, shown);
        });
    }
}

#[test]
fn dialects_agree_on_standard_sql() {
    for (name, sql) in scripts("standard") {
        let expected = analyze(Dialect::Postgres, &sql).to_string();
        for dialect in [Dialect::MySql, Dialect::StarRocks] {
            assert_eq!(
                analyze(dialect, &sql).to_string(),
                expected,
                "{name} in {dialect}"
            );
        }
    }
}

#[test]
fn line_endings_and_a_bom_change_nothing() {
    for (folder, dialect) in [
        ("postgres", Dialect::Postgres),
        ("mysql", Dialect::MySql),
        ("starrocks", Dialect::StarRocks),
    ] {
        for (name, sql) in scripts(folder) {
            let saved = format!(
                "\u{feff}{}",
                sql.trim_end().trim_end_matches(';').replace('\n', "\r\n")
            );
            assert_eq!(
                analyze(dialect, &saved),
                analyze(dialect, &sql),
                "{folder}/{name}"
            );
        }
    }
}

#[test]
fn results_survive_json() {
    for (folder, dialect) in [
        ("mysql", Dialect::MySql),
        ("postgres", Dialect::Postgres),
        ("starrocks", Dialect::StarRocks),
    ] {
        for (name, sql) in scripts(folder) {
            let lineage = analyze(dialect, &sql);
            let json = serde_json::to_string(&lineage).unwrap();
            assert_eq!(
                serde_json::from_str::<Lineage>(&json).unwrap(),
                lineage,
                "{folder}/{name}"
            );
            assert!(
                !json.contains("secret"),
                "{folder}/{name} shows a credential"
            );
        }
    }
}
