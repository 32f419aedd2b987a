//! The graph of a project: what DDL does to it, and the answers that it gives.

use proptest::prelude::*;
use sql_lineage::graph::{Graph, Reach};
use sql_lineage::{Analyzer, Dialect, Project, SqlFile};

const TABLES: &str = "CREATE TABLE t (a int, b int); CREATE TABLE u (c int, d int)";

/// The tables, then one file for each script.
fn project(dialect: Dialect, scripts: &[&str]) -> Project {
    let files: Vec<SqlFile> = [TABLES]
        .iter()
        .chain(scripts)
        .zip(0..)
        .map(|(sql, index)| SqlFile::new(&format!("{index}.sql"), sql))
        .collect();
    Project::load(&Analyzer::new(dialect).with_search_path([""; 0]), &files).unwrap()
}

/// Each column with its depth, and with `~` if only rows lead to it.
fn spelled(reach: &Reach) -> String {
    let mark = |through| {
        if through == sql_lineage::graph::Through::Rows {
            "~"
        } else {
            ""
        }
    };
    reach
        .columns
        .iter()
        .map(|column| format!("{}{}:{}", mark(column.through), column.node, column.depth))
        .collect::<Vec<_>>()
        .join(" ")
}

fn impact(dialect: Dialect, scripts: &[&str], name: &str) -> String {
    let project = project(dialect, scripts);
    spelled(&project.graph().impact(&project.find(name).unwrap(), None))
}

fn origin(scripts: &[&str], name: &str) -> String {
    let project = project(Dialect::Postgres, scripts);
    spelled(&project.graph().origin(&project.find(name).unwrap(), None))
}

/// Each finding's severity and object, then `unread` if the check could not tell.
fn check(dialect: Dialect, scripts: &[&str], migration: &str) -> String {
    let check = project(dialect, scripts)
        .check(&[SqlFile::new("migration.sql", migration)])
        .unwrap();
    let mut words: Vec<String> = check
        .findings
        .iter()
        .map(|finding| format!("{:?} {}", finding.severity, finding.object.table()))
        .collect();
    words.dedup();
    words.extend((!check.unread.is_empty()).then(|| "unread".into()));
    assert_eq!(
        check.safe,
        !words
            .iter()
            .any(|word| word.starts_with("Breaks") || word == "unread")
    );
    words.join(", ")
}

fn diff(old: &[&str], new: &[&str]) -> String {
    let diff = project(Dialect::Postgres, old)
        .graph()
        .diff(project(Dialect::Postgres, new).graph());
    diff.differences
        .iter()
        .map(|one| format!("{:?} {:?} {}", one.change, one.what, one.target))
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn values_are_told_from_rows() {
    let scripts = [
        "CREATE VIEW v AS SELECT a AS x FROM t WHERE b > 0",
        "SELECT x + 1 AS y FROM v",
    ];
    assert_eq!(
        impact(Dialect::Postgres, &scripts, "t.a"),
        "v.x:1 2.sql:1.y:2"
    );
    assert_eq!(
        impact(Dialect::Postgres, &scripts, "b"),
        "~v.x:1 ~2.sql:1.y:2"
    );
    assert_eq!(origin(&scripts, "2.sql:1.y"), "v.x:1 t.a:2 ~t.b:2");
}

#[test]
fn a_replaced_view_loses_its_old_edges() {
    for replace in [
        "CREATE OR REPLACE VIEW v AS SELECT b AS x FROM t",
        "DROP VIEW v; CREATE VIEW v AS SELECT b AS x FROM t",
    ] {
        assert_eq!(
            origin(&["CREATE VIEW v AS SELECT a AS x FROM t", replace], "v.x"),
            "t.b:1"
        );
    }
}

#[test]
fn renames_and_swaps_carry_edges_along() {
    let fill = "INSERT INTO u (c) SELECT a FROM t";
    assert_eq!(
        impact(
            Dialect::Postgres,
            &[
                fill,
                "ALTER TABLE u RENAME c TO e; ALTER TABLE u RENAME TO w"
            ],
            "t.a"
        ),
        "w.e:1"
    );
    let swap = "CREATE TABLE live (c int); CREATE VIEW v AS SELECT c FROM live; ALTER TABLE live SWAP WITH u";
    assert_eq!(
        impact(Dialect::StarRocks, &[fill, swap], "t.a"),
        "live.c:1 v.c:2"
    );
}

#[test]
fn lineage_outlives_a_staging_table_and_its_reuse_mixes_nothing() {
    let first =
        "CREATE TABLE s AS SELECT a AS x FROM t; INSERT INTO u (c) SELECT x FROM s; DROP TABLE s";
    assert_eq!(impact(Dialect::Postgres, &[first], "t.a"), "s.x:1 u.c:2");
    let second = "CREATE TABLE s AS SELECT b AS x FROM t; INSERT INTO u (d) SELECT x FROM s";
    assert_eq!(impact(Dialect::Postgres, &[first, second], "t.a"), "u.c:1");
    assert_eq!(
        impact(Dialect::Postgres, &[first, second], "t.b"),
        "s.x:1 u.d:2"
    );
}

#[test]
fn temporary_tables_belong_to_their_script() {
    let scripts = ["a", "b"].map(|column| {
        format!("CREATE TEMP TABLE s AS SELECT {column} AS x FROM t; CREATE TABLE from_{column} AS TABLE s")
    });
    let project = project(Dialect::Postgres, &[&scripts[0], &scripts[1]]);
    let start = project.find("t.a").unwrap();
    assert_eq!(spelled(&project.graph().impact(&start, None)), "from_a.x:1");
    assert_eq!(
        spelled(&project.with_temporary(true).graph().impact(&start, Some(1))),
        "pg_temp.s.x:1"
    );
}

#[test]
fn wildcards_connect_columns_of_the_same_name() {
    let scripts = [
        "CREATE VIEW v AS SELECT *, a AS own FROM far, t",
        "CREATE VIEW w AS SELECT x, y, own FROM v",
    ];
    assert_eq!(impact(Dialect::Postgres, &scripts, "far.x"), "v.x:1 w.x:2");
    assert_eq!(origin(&scripts, "w.own"), "v.own:1 t.a:2");
}

#[test]
fn cycles_end() {
    assert_eq!(
        impact(
            Dialect::MySql,
            &["INSERT INTO u (c) SELECT A FROM t; INSERT INTO t (a, b) SELECT c, c FROM u"],
            "t.A"
        ),
        "u.c:1 t.b:2"
    );
}

#[test]
fn a_check_goes_by_what_statements_name() {
    let scripts = [
        "CREATE VIEW v AS WITH unused AS (SELECT b FROM t) SELECT a FROM t",
        "CREATE VIEW star AS SELECT * FROM u; CREATE TABLE copy AS SELECT * FROM u",
        "SELECT a FROM v",
    ];
    for (migration, expected) in [
        ("ALTER TABLE t DROP b", "Breaks v, Affects 3.sql:1"),
        ("ALTER TABLE u DROP c", "Breaks star, Affects copy"),
        (
            "ALTER TABLE t ALTER a TYPE bigint",
            "Affects 3.sql:1, Affects v",
        ),
        ("ALTER TABLE t ADD z int", ""),
        ("DROP TABLE t CASCADE", "Breaks v, Breaks 3.sql:1"),
        ("DROP VIEW star; ALTER TABLE u DROP c", "Affects copy"),
        (
            "CREATE OR REPLACE VIEW v AS SELECT a FROM t; ALTER TABLE t DROP b",
            "Affects 3.sql:1",
        ),
        (
            "CREATE OR REPLACE VIEW v AS SELECT b AS a FROM t; ALTER TABLE t DROP b",
            "Breaks v, Affects 3.sql:1",
        ),
        (
            "DROP VIEW v; CREATE VIEW v AS SELECT 1 AS z",
            "Breaks 3.sql:1",
        ),
        (
            "ALTER TABLE t RENAME b TO z; ALTER TABLE t DROP z",
            "Breaks v, Affects 3.sql:1",
        ),
    ] {
        assert_eq!(
            check(Dialect::Postgres, &scripts, migration),
            expected,
            "{migration}"
        );
    }
}

#[test]
fn only_postgres_views_follow_a_rename() {
    let scripts = ["CREATE VIEW v AS SELECT a FROM t; INSERT INTO u (c) SELECT a FROM t"];
    for migration in [
        "ALTER TABLE t RENAME COLUMN a TO z",
        "ALTER TABLE t RENAME TO z",
    ] {
        assert_eq!(check(Dialect::Postgres, &scripts, migration), "Breaks u");
        assert_eq!(
            check(Dialect::MySql, &scripts, migration),
            "Breaks u, Breaks v"
        );
    }
    assert_eq!(
        check(
            Dialect::MySql,
            &["CREATE VIEW v AS TABLE far"],
            "ALTER TABLE far RENAME COLUMN x TO y"
        ),
        "Breaks v"
    );
    let replace = "CREATE TABLE n (a INT); RENAME TABLE t TO old, n TO t";
    assert_eq!(
        check(Dialect::MySql, &scripts, replace),
        "Affects u, Affects v"
    );
}

#[test]
fn a_check_is_not_safe_when_it_cannot_tell() {
    let drop = "ALTER TABLE t DROP b";
    assert_eq!(
        check(Dialect::Postgres, &["SELECT FROM FROM t"], drop),
        "unread"
    );
    assert_eq!(
        check(
            Dialect::Postgres,
            &["CREATE FUNCTION f() RETURNS trigger AS $$ NEW.b := 1 $$"],
            drop
        ),
        "unread"
    );
    assert_eq!(
        check(
            Dialect::Postgres,
            &["CREATE FUNCTION f() RETURNS int AS $$ SELECT count(*) + a FROM t $$"],
            drop
        ),
        ""
    );
    assert_eq!(
        check(
            Dialect::Postgres,
            &["SELECT (SELECT z FROM near) FROM far"],
            "ALTER TABLE far DROP z"
        ),
        "unread"
    );
    assert_eq!(
        check(Dialect::Postgres, &[], "ALTER TABLE t DORP b"),
        "unread"
    );
    assert_eq!(
        check(
            Dialect::Postgres,
            &[],
            "DO $$ plpy.execute('ALTER TABLE t DROP b') $$ LANGUAGE plpython3u"
        ),
        "unread"
    );
}

#[test]
fn a_diff_ignores_form_and_place() {
    let old = [
        "CREATE VIEW v AS SELECT a+1 AS x FROM t WHERE b>0",
        "SELECT x FROM v",
    ];
    let new = [
        "",
        "-- moved\ncreate view V as\n  select \"a\" + 1 as x\n  from t where B > 0;\n\nSELECT x FROM v",
    ];
    assert_eq!(diff(&old, &new), "");
}

#[test]
fn a_diff_sees_each_kind_of_change() {
    let view = |query: &str| format!("CREATE VIEW v AS {query}");
    for (old, new, expected) in [
        (
            "SELECT CASE WHEN a > 0 THEN 1 END AS x FROM t",
            "SELECT CASE WHEN a > 0 THEN 2 END AS x FROM t",
            "Changed Expression v.x",
        ),
        (
            "SELECT rank() OVER (ORDER BY a) FROM t",
            "SELECT rank() OVER (ORDER BY a DESC) FROM t",
            "Changed Expression v.rank",
        ),
        (
            "SELECT a AS x FROM t",
            "SELECT b AS x FROM t",
            "Removed Edge v.x, Added Edge v.x",
        ),
        (
            "SELECT a FROM t",
            "SELECT b FROM t WHERE a > 0",
            "Added Filter v, Removed Column v.a, Added Column v.b",
        ),
        (
            "SELECT a FROM t JOIN u ON a = c",
            "SELECT a FROM t LEFT JOIN u ON a = c",
            "Changed Expression v",
        ),
    ] {
        assert_eq!(diff(&[&view(old)], &[&view(new)]), expected);
    }
    assert_eq!(
        diff(
            &["SELECT a + 1 AS x FROM t"],
            &["\nSELECT a + 2 AS x FROM t"]
        ),
        "Changed Expression 1.sql:2.x"
    );
}

/// The graph of the statements with these numbers, each in a file of its own.
fn graph_of(numbers: &[u8]) -> Graph {
    let analyzer = Analyzer::new(Dialect::MySql);
    let mut builder = analyzer.graph_builder();
    for &number in numbers {
        let (from, to, column) = (number % 3, number / 3 % 3, number % 4);
        let sql = match number % 5 {
            0 => format!("CREATE VIEW v{number} AS SELECT * FROM t{from} WHERE c{column} > 0"),
            1 => format!(
                "SELECT c{column} + 1 FROM t{from} JOIN v{} USING (k)",
                to * 5
            ),
            2 => format!("SELECT FROM t{from}"),
            _ => format!("INSERT INTO t{to} (c{column}) SELECT sum(c{to}) FROM t{from} GROUP BY k"),
        };
        let mut statement = analyzer.analyze(&sql).statements.remove(0);
        statement.file = Some(format!("{number}.sql").into());
        builder.add(&statement, &sql);
    }
    builder.build()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn merging_is_a_semilattice(parts in prop::array::uniform3(prop::collection::vec(0..30u8, 0..6))) {
        let [a, b, c] = parts.each_ref().map(|part| graph_of(part));
        let merge = |left: &Graph, right: &Graph| left.clone().merge([right.clone()]);
        prop_assert_eq!(merge(&merge(&a, &b), &c), merge(&a, &merge(&b, &c)));
        prop_assert_eq!(merge(&a, &b), merge(&b, &a));
        prop_assert_eq!(&merge(&a, &a), &a);
        let sent: Graph = serde_json::from_str(&serde_json::to_string(&b).unwrap()).unwrap();
        prop_assert_eq!(a.merge([sent, c]), graph_of(&parts.concat()));
    }
}

#[test]
fn a_check_follows_names_keys_and_routines() {
    let keys = "CREATE TABLE p (id int PRIMARY KEY, n int, g int GENERATED ALWAYS AS (n) STORED); CREATE TABLE q (id int REFERENCES p)";
    let body = "CREATE FUNCTION f(int) RETURNS int AS 'SELECT b FROM t'";
    for (script, migration, expected) in [
        (
            "CREATE TABLE o AS WITH x AS (SELECT * FROM t) SELECT b FROM x",
            "ALTER TABLE t DROP b",
            "Breaks o",
        ),
        (
            "INSERT INTO t (a) VALUES (1); ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old)",
            "ALTER TABLE t DROP a",
            "Breaks old",
        ),
        (
            "CREATE VIEW v AS TABLE t; ALTER TABLE t DROP b CASCADE",
            "ALTER TABLE t DROP a",
            "",
        ),
        (
            "CREATE TABLE s.far (a int)",
            "ALTER TABLE far DROP a",
            "unread",
        ),
        (
            "CREATE POLICY p ON t USING (b > 0)",
            "ALTER TABLE t DROP b",
            "Breaks t",
        ),
        (keys, "ALTER TABLE p DROP id", "Breaks q"),
        (
            keys,
            "ALTER TABLE q DROP CONSTRAINT q_id_fkey; ALTER TABLE p DROP id",
            "Affects q",
        ),
        (keys, "ALTER TABLE p DROP g; ALTER TABLE p DROP n", ""),
        (body, "DROP FUNCTION f; ALTER TABLE t DROP b", ""),
        (body, "DROP FUNCTION f(n integer); ALTER TABLE t DROP b", ""),
        (
            body,
            "CREATE FUNCTION f(text) RETURNS int AS 'SELECT 1'; ALTER TABLE t DROP b",
            "Breaks 1.sql:1",
        ),
        (
            "CREATE POLICY p ON t USING (b > 0)",
            "DROP POLICY p ON t; ALTER TABLE t DROP b",
            "",
        ),
        (
            "CREATE POLICY p ON t USING (b > 0)",
            "DROP POLICY p ON u; ALTER TABLE t DROP b",
            "Breaks t",
        ),
        (
            "CREATE PROCEDURE p() LANGUAGE plperl AS 'INSERT INTO u TABLE t'",
            "ALTER TABLE t DROP b",
            "unread",
        ),
        (
            "",
            "DROP TYPE IF EXISTS s.a, s.b, s.c, s.d CASCADE",
            "unread",
        ),
        ("", "DROP OWNED BY app", "unread"),
        (
            "",
            "CREATE VIEW w AS TABLE t; ALTER VIEW w RENAME TO x; DROP VIEW x; ALTER TABLE t DROP b",
            "",
        ),
        (
            body,
            "DROP FUNCTION f(int, int); ALTER TABLE t DROP b",
            "Breaks 1.sql:1",
        ),
        (
            &format!("{body}; CREATE OR REPLACE FUNCTION f(int) RETURNS int AS 'SELECT 1'"),
            "ALTER TABLE t DROP b",
            "",
        ),
    ] {
        assert_eq!(
            check(Dialect::Postgres, &[script], migration),
            expected,
            "{script}; {migration}"
        );
    }
}

#[test]
fn a_source_that_is_created_again_keeps_its_readers() {
    let script =
        "CREATE TABLE s (x int); CREATE TABLE o AS TABLE s; DROP TABLE s; CREATE TABLE s (x int)";
    assert_eq!(impact(Dialect::Postgres, &[script], "s.x"), "o.x:1");
}

#[test]
fn a_diff_sees_sql_that_holds_no_column() {
    for (old, new, expected) in [
        (
            "SELECT a FROM t WHERE EXISTS (TABLE u)",
            "SELECT a FROM t WHERE NOT EXISTS (TABLE u)",
            "Changed Expression 1.sql:1",
        ),
        (
            "WITH s AS (SELECT 1 AS x FROM t) TABLE s",
            "WITH s AS (SELECT 2 AS x FROM t) TABLE s",
            "Changed Expression 1.sql:1.x",
        ),
        (
            "SELECT a FROM t ORDER BY a, b LIMIT 1",
            "SELECT a FROM t ORDER BY b, a LIMIT 1",
            "Changed Expression 1.sql:1",
        ),
        (
            "SELECT a FROM t GROUP BY a",
            "SELECT a FROM t GROUP BY ROLLUP (a)",
            "Changed Expression 1.sql:1",
        ),
        (
            "INSERT INTO t VALUES (1, 2)",
            "INSERT INTO t VALUES (3, 4)",
            "",
        ),
        (
            "CREATE PROCEDURE p() LANGUAGE plperl AS 'TABLE t'",
            "CREATE PROCEDURE p() LANGUAGE plperl AS 'TABLE u'",
            "Removed Unread p, Added Unread p",
        ),
    ] {
        assert_eq!(diff(&[old], &[new]), expected, "{new}");
    }
}

#[test]
fn a_body_outlives_changes_to_its_namesakes() {
    for (script, migration) in [
        (
            "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO UPDATE t SET b = 1",
            "ALTER EVENT e ENABLE",
        ),
        (
            "CREATE PROCEDURE audit() SELECT b FROM t",
            "DROP TRIGGER IF EXISTS audit",
        ),
    ] {
        assert_eq!(
            check(
                Dialect::MySql,
                &[script],
                &format!("{migration}; ALTER TABLE t DROP b")
            )
            .split(' ')
            .next()
            .unwrap(),
            "Breaks"
        );
    }
}

#[test]
fn a_body_differs_by_more_than_its_set_of_words() {
    let body = |assignment| format!("CREATE PROCEDURE p() AS 'UPDATE t SET {assignment}'");
    assert_eq!(diff(&[&body("a = b")], &[&body("A=B")]), "");
    assert_ne!(diff(&[&body("a = b")], &[&body("b = a")]), "");
}
