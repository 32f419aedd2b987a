//! Folders of migrations, read as their tools read them.

use crate::{folder, run_in};

const CREATE: &str = "CREATE TABLE t (a int);";

fn add(column: &str) -> String {
    format!("ALTER TABLE t ADD {column} int;")
}

/// The columns that `t` has after `files`, in the dialect.
fn columns_in(dialect: &str, files: &[(&str, &str)]) -> String {
    let args = format!("analyze -d {dialect} -f json --strict --schema . -");
    let run = run_in(folder(files), &args, "SELECT * FROM t");
    assert_eq!(run.code, 0, "{}", run.err);
    let json = run.json();
    let columns = json["statements"][0]["columns"].as_array().unwrap();
    columns.iter().map(|name| name.as_str().unwrap()).collect()
}

fn columns(files: &[(&str, &str)]) -> String {
    columns_in("postgres", files)
}

#[test]
fn down_sections_are_not_run() {
    for (up, down) in [
        ("-- +goose Up", "-- +goose Down"),
        ("-- +migrate Up notransaction", "-- +migrate Down"),
        ("-- migrate:up", "--migrate:down transaction:false"),
        ("", "---- create above / drop below ----"),
    ] {
        let first = format!("\u{feff}{up}\r\nCREATE TABLE t (a int)\r\n{down}\r\nDROP TABLE t;");
        let second = format!(
            "-- it's b\n{up}\n{}\n{down}\nALTER TABLE t DROP b;",
            add("b")
        );
        for dialect in ["postgres", "mysql"] {
            let files = [("1_t.sql", &*first), ("2_b.sql", &second)];
            assert_eq!(columns_in(dialect, &files), "ab", "{down}");
        }
    }
}

#[test]
fn down_files_are_not_run() {
    let b = add("b");
    for [up1, down1, up2] in [
        ["009_t.up.sql", "009_t.down.sql", "10_b.up.sql"],
        ["V9.t.up.sql", "V9.t.down.sql", "V10.b.up.sql"],
        [
            "2024-01-02-030405_t/up.sql",
            "2024-01-02-030405_t/down.sql",
            "20240103000000_b/up.sql",
        ],
        [
            "0_t/migration.sql",
            "0_t/down.sql",
            "20240103_b/migration.sql",
        ],
        ["V1.9__t.sql", "U1.9__t.sql", "V1_10__b.sql"],
    ] {
        let files = [(up1, CREATE), (down1, "DROP TABLE t"), (up2, &b)];
        assert_eq!(columns(&files), "ab", "{up1}");
        let run = run_in(folder(&files), "analyze -d postgres .", "");
        assert!(run.err.contains("left out 1 file"), "{}", run.err);
    }
}

#[test]
fn a_query_is_read_whatever_its_name() {
    let names = [
        "up.sql",
        "down.sql",
        "votes.up.sql",
        "votes.down.sql",
        "U1__x.sql",
        "verify/x.sql",
        "a/1.down.sql",
    ];
    let mut files = names.map(|name| (name, "SELECT 1")).to_vec();
    files.push(("late.sql", "SELECT 1;\n-- +goose Down\nSELECT 2"));
    let run = run_in(folder(&files), "analyze -d postgres -f jsonl .", "");
    assert_eq!(run.out.lines().count(), names.len() + 2);
}

#[test]
fn a_migration_does_not_wait_for_a_later_one() {
    let files = [
        (
            "migrations/1_old.sql",
            "DROP TABLE IF EXISTS t; ALTER TABLE IF EXISTS t ADD z int",
        ),
        ("migrations/2_t.sql", CREATE),
    ];
    assert_eq!(columns(&files), "a");
}

#[test]
fn flyway_runs_a_baseline_then_versions_then_repeatables() {
    let [b, c, d, e, z] = ["b", "c", "d", "e", "z"].map(add);
    let files = [
        ("V1__old.sql", "CREATE TABLE t (old int)"),
        ("V2__old.sql", &z),
        ("B2__all.sql", CREATE),
        ("z/V2.9__b.sql", &b),
        ("a/V2.10__c.sql", &c),
        ("R__d.sql", &d),
        ("afterMigrate__e.sql", &e),
        ("afterMigrateError.sql", &z),
        ("beforeClean.sql", &z),
    ];
    assert_eq!(columns(&files), "abcde");
}

#[test]
fn sqitch_follows_its_plan() {
    let plan = "%project=p\n\ntable 2024-01-01T00:00:00Z A <a@b> # t\nmore/column [table] 2024\n@v1 2024\nc 2024\n\
        more/column [more/column@v1] 2024\n";
    let [b, c, d] = ["b", "c", "d"].map(add);
    let files = [
        ("sqitch.plan", plan),
        ("deploy/table.sql", CREATE),
        ("deploy/more/column@v1.sql", &b),
        ("deploy/c.sql", &c),
        ("deploy/more/column.sql", &d),
        ("revert/table.sql", "DROP TABLE t"),
        ("verify/c.sql", "SELECT nothing FROM t"),
    ];
    assert_eq!(columns(&files), "abcd");
}

#[test]
fn liquibase_has_delimiters_rollbacks_and_other_servers() {
    let changelog = "--liquibase formatted sql\n--changeset ann:1\nCREATE TABLE t (a int)\n--rollback DROP TABLE t;\n\
        --changeset ann:2 endDelimiter://\n\
        CREATE PROCEDURE p() BEGIN SELECT a FROM t; SELECT 1; END//\nALTER TABLE t ADD b int\n//\n\
        /* liquibase rollback\nDROP TABLE t;\n*/\n\
        --changeset ann:3 dbms:oracle,postgresql\nALTER TABLE t ADD z int;\n\
        --changeset ann:4 dbms:!h2\n--ignoreLines:1\nDROP TABLE t;\n--ignoreLines:start\nDROP TABLE t;\n\
        --ignoreLines:end\nALTER TABLE t ADD c int;";
    assert_eq!(columns_in("mysql", &[("changelog.sql", changelog)]), "abc");
}

#[test]
fn a_body_needs_no_delimiter_and_lines_stay() {
    let sql = "-- +goose Down\nDROP TABLE t;\n-- +goose Up\nCREATE TABLE t (a int);\n-- +goose StatementBegin\n\
        CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW IF NEW.a < 0 THEN SET NEW.a = IF(1, 0, 2);\n\
        ELSEIF NEW.a > 9 THEN SET NEW.a = CASE WHEN 1 THEN 9 END; END IF\n-- +goose StatementEnd\n  SELECT a FROM t";
    let run = run_in(".", "analyze -d mysql --strict -f json -", sql);
    assert_eq!(run.code, 0, "{}", run.err);
    let last = &run.json()["statements"][2]["span"];
    assert_eq!((&last["line"], &last["column"]), (&9.into(), &3.into()));
}

#[test]
fn a_history_has_run_and_may_hold_the_migration() {
    let project = folder(&[
        (
            "h/1.up.sql",
            "CREATE TABLE t (a int, b int); UPDATE t SET a = b;",
        ),
        ("h/2.up.sql", "ALTER TABLE t DROP b"),
        ("h/3.up.sql", "DROP TABLE t"),
        ("q.sql", "SELECT b FROM t"),
    ]);
    for (args, code) in [
        ("--schema h", 0),
        ("h", 0),
        ("--schema h q.sql", 1),
        (".", 1),
        ("--schema h .", 1),
    ] {
        let run = run_in(
            &project,
            &format!("check -d postgres h/2.up.sql {args}"),
            "",
        );
        assert_eq!(run.code, code, "{args}: {}{}", run.out, run.err);
        assert!(run.out.contains("comes after the migration"), "{}", run.out);
    }
}

#[test]
fn a_numbered_file_has_run_only_beside_those_of_tern() {
    let table = "CREATE TABLE t (a int, b int);";
    let of_tern = format!("{table}\n---- create above / drop below ----\nDROP TABLE t");
    for (first, code) in [(("1_t.sql", &*of_tern), 0), (("1_t.up.sql", table), 1)] {
        let project = folder(&[first, ("2_b.sql", "UPDATE t SET a = b")]);
        let run = run_in(&project, "check -d postgres - .", "ALTER TABLE t DROP b");
        assert_eq!(run.code, code, "{}", run.out);
    }
}

#[test]
fn a_repeatable_has_run_only_before_the_last_version() {
    let project = folder(&[
        ("V1__t.sql", CREATE),
        ("V2__wider.sql", "ALTER TABLE t ALTER a TYPE bigint"),
        ("V3__text.sql", "ALTER TABLE t ALTER a TYPE text"),
        ("R__v.sql", "CREATE OR REPLACE VIEW v AS SELECT a FROM t"),
    ]);
    let code = |file| {
        run_in(
            &project,
            &format!("check -d postgres {file} --schema ."),
            "",
        )
        .code
    };
    assert_eq!((code("V2__wider.sql"), code("V3__text.sql")), (0, 1));
}
