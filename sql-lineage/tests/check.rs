//! What `check` makes of partial knowledge, of its inputs and of StarRocks. `ddl/check.rs` has what a server can judge.

use sql_lineage::graph::Check;
use sql_lineage::{Analyzer, Dialect, Error, Project, ProjectLoader, SqlFile};

const TABLES: &str = "CREATE TABLE t (a int, b int); CREATE TABLE u (c int, d int)";

/// Each finding's severity and object, then `unread` if the check could not tell.
fn verdict(check: &Check) -> String {
    let mut words = Vec::new();
    for finding in &check.findings {
        words.push(format!("{:?} {}", finding.severity, finding.object.table()));
    }
    words.dedup();
    words.extend((!check.unread.is_empty()).then(|| "unread".into()));
    let is_unsafe = |word: &String| word.starts_with("Breaks") || word == "unread";
    assert_eq!(check.safe, !words.iter().any(is_unsafe));
    words.join(", ")
}

/// Checks rows of a script that follows the tables, a migration and its verdict.
fn expect(dialect: Dialect, rows: &[[&str; 3]]) {
    let mut wrong = Vec::new();
    for &[script, migration, expected] in rows {
        let files = [SqlFile::new("0.sql", TABLES), SqlFile::new("1.sql", script)];
        let project = Project::load(&Analyzer::new(dialect), &files).unwrap();
        let found = verdict(&project.check(&[SqlFile::new("m.sql", migration)]).unwrap());
        if found != expected {
            wrong.push(format!("{script} | {migration} | {found}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn trouble_goes_downstream_but_not_through_what_is_replaced() {
    let script =
        "CREATE VIEW v AS WITH unused AS (SELECT b FROM t) SELECT a FROM t;\nSELECT a FROM v";
    expect(
        Dialect::Postgres,
        &[
            [script, "ALTER TABLE t DROP b", "Breaks v, Affects 1.sql:2"],
            [script, "ALTER TABLE t ADD z int", ""],
            [script, "DROP TABLE t CASCADE", "Breaks v, Breaks 1.sql:2"],
            [
                script,
                "CREATE OR REPLACE VIEW v AS SELECT a FROM t; ALTER TABLE t DROP b",
                "Affects 1.sql:2",
            ],
            [
                script,
                "DROP VIEW v; CREATE VIEW v AS SELECT 1 AS z",
                "Breaks 1.sql:2",
            ],
            [
                script,
                "ALTER TABLE t RENAME b TO z; ALTER TABLE t DROP z",
                "Breaks v, Affects 1.sql:2",
            ],
        ],
    );
}

#[test]
fn a_table_with_unknown_columns_still_loses_one() {
    expect(
        Dialect::Postgres,
        &[
            [
                "SELECT x FROM far",
                "ALTER TABLE far DROP x",
                "Breaks 1.sql:1",
            ],
            ["SELECT x FROM far", "ALTER TABLE far DROP y", ""],
            [
                "SELECT x FROM far",
                "ALTER TABLE far RENAME x TO y; ALTER TABLE far RENAME z TO x",
                "Affects 1.sql:1",
            ],
            [
                "SELECT x FROM far",
                "ALTER TABLE far RENAME TO near",
                "Breaks 1.sql:1",
            ],
            [
                "SELECT x FROM far",
                "ALTER TABLE far DROP y; UPDATE far SET x = y",
                "Breaks far",
            ],
            [
                "CREATE VIEW v AS SELECT x FROM far",
                "ALTER TABLE far DROP x",
                "Breaks v",
            ],
            [
                "CREATE VIEW v AS TABLE far",
                "ALTER TABLE far DROP x",
                "Breaks v",
            ],
            [
                "CREATE VIEW v AS TABLE far",
                "ALTER TABLE far DROP x; ALTER TABLE far RENAME y TO z",
                "Breaks v",
            ],
            [
                "SELECT (SELECT z FROM near) FROM far",
                "ALTER TABLE far DROP z",
                "unread",
            ],
        ],
    );
    expect(
        Dialect::MySql,
        &[
            [
                "CREATE VIEW v AS TABLE far",
                "ALTER TABLE far RENAME COLUMN x TO y",
                "Breaks v",
            ],
            [
                "CREATE VIEW v AS SELECT x FROM far",
                "ALTER TABLE far DROP x",
                "Breaks v",
            ],
            [
                "CREATE VIEW v AS SELECT x FROM far",
                "ALTER TABLE far DROP y",
                "",
            ],
        ],
    );
}

#[test]
fn a_name_is_misspelt_only_if_the_project_is_whole() {
    expect(
        Dialect::Postgres,
        &[
            ["", "ALTER TABLE tt ADD z int", "Breaks tt"],
            ["", "DROP INDEX i", "Breaks m.sql:1"],
            ["", "DROP TYPE IF EXISTS mood CASCADE", ""],
            ["", "DELETE FROM schema_migrations", ""],
            [
                "CREATE PROCEDURE p() LANGUAGE plpgsql AS 'BEGIN DELETE FROM work; END'",
                "ALTER TABLE tt ADD z int",
                "Breaks tt",
            ],
            ["TABLE far", "ALTER TABLE tt ADD z int", ""],
            ["TABLE far", "DROP TYPE mood CASCADE", "unread"],
            ["TABLE far", "DROP TABLE t; TABLE t", "Breaks m.sql:1"],
            [
                "TABLE far; CREATE TABLE s.near (a int)",
                "ALTER TABLE near DROP a",
                "unread",
            ],
        ],
    );
}

#[test]
fn a_check_is_not_safe_when_it_cannot_tell() {
    let any_table = "CREATE PROCEDURE p(name text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE format('UPDATE %I SET b = 0', name); END $$";
    let python = "CREATE FUNCTION f() RETURNS int LANGUAGE plpython3u AS $$ plpy.execute('SELECT b FROM t') $$";
    expect(
        Dialect::Postgres,
        &[
            ["SELECT FROM FROM t", "ALTER TABLE t DROP b", "unread"],
            ["SELECT FROM FROM t", "ALTER TABLE u DROP c", ""],
            [python, "ALTER TABLE t DROP b", "unread"],
            [python, "DROP FUNCTION f; ALTER TABLE t DROP b", ""],
            ["", "DROP OWNED BY app", "unread"],
            [
                "",
                "DO $$ BEGIN EXECUTE 'DROP TABLE ' || random(); END $$",
                "unread",
            ],
            [
                "",
                "DO $$ BEGIN EXECUTE 'DROP TABLE t' || random(); END $$",
                "unread",
            ],
            [
                "",
                "DO $$ BEGIN EXECUTE 'DROP TABLE day_' || random(); END $$",
                "",
            ],
            [any_table, "ALTER TABLE t DROP b", "unread"],
            [any_table, "ALTER TABLE t DROP a", ""],
            [
                "CREATE FUNCTION run(sql text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; END'",
                "SELECT run(c::text) FROM u",
                "unread",
            ],
            [
                "CREATE SCHEMA s",
                "DO $$ BEGIN EXECUTE 'ALTER SCHEMA s RENAME TO old_' || random(); END $$",
                "unread",
            ],
            [
                "",
                "DO $$ BEGIN UPDATE t SET z = 1; EXECUTE (SELECT c FROM u); END $$",
                "Breaks t, unread",
            ],
            [
                "CREATE EXTENSION postgis",
                "DROP EXTENSION postgis",
                "unread",
            ],
        ],
    );
}

#[test]
fn a_scheduled_job_outlives_its_statement() {
    let job = "SELECT cron.schedule('tidy', '@daily', $$DELETE FROM t WHERE b = 0$$)";
    let drop = "ALTER TABLE t DROP b";
    expect(
        Dialect::Postgres,
        &[
            [job, drop, "Breaks tidy"],
            [job, &format!("SELECT cron.unschedule('tidy'); {drop}"), ""],
            [job, &format!("{drop}; {}", job.replace("b =", "a =")), ""],
        ],
    );
}

#[test]
fn the_views_of_starrocks_hold_names() {
    let view = "CREATE VIEW v AS SELECT a FROM t";
    expect(
        Dialect::StarRocks,
        &[
            [view, "ALTER TABLE t DROP COLUMN a", "Breaks v"],
            [view, "ALTER TABLE t RENAME z", "Breaks v"],
            [view, "ALTER TABLE t SWAP WITH u", "Breaks v"],
            [view, "ALTER TABLE t DROP COLUMN b", ""],
        ],
    );
}

#[test]
fn history_has_run_but_its_views_remain() -> Result<(), Error> {
    let history = format!(
        "{TABLES}; UPDATE t SET a = b; UPDATE t SET SET b; CREATE VIEW v AS SELECT c FROM u"
    );
    let mut loader = ProjectLoader::new(&Analyzer::new(Dialect::Postgres));
    loader.add_history(&[SqlFile::new("1.sql", &history)], |_, _| {})?;
    let project = loader.finish();
    let check = |sql| project.check(&[SqlFile::new("m.sql", sql)]);
    assert_eq!(verdict(&check("ALTER TABLE t DROP b")?), "");
    assert_eq!(verdict(&check("ALTER TABLE u DROP c")?), "Breaks v");
    Ok(())
}

#[test]
fn a_file_that_has_changed_since_it_was_loaded_is_an_error() -> Result<(), Error> {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("changed.sql");
    std::fs::write(&path, format!("{TABLES}; SELECT a FROM t")).unwrap();
    let project = Project::load(&Analyzer::new(Dialect::Postgres), &SqlFile::find(&path)?)?;
    let migration = [SqlFile::new("m.sql", "ALTER TABLE t DROP a")];
    assert!(!project.check(&migration)?.safe);

    std::fs::write(&path, TABLES).unwrap();
    assert!(matches!(project.check(&migration), Err(Error::Read { .. })));
    Ok(())
}
