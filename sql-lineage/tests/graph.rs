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
    assert_eq!(impact(Dialect::Postgres, &[first], "t.a"), "u.c:1");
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
fn a_body_differs_by_more_than_its_set_of_words() {
    let body = |assignment| format!("CREATE PROCEDURE p() AS 'UPDATE t SET {assignment}'");
    assert_eq!(diff(&[&body("a = b")], &[&body("A=B")]), "");
    assert_ne!(diff(&[&body("a = b")], &[&body("b = a")]), "");
}
