//! The graph shows what exists, and its history on request.

use sql_lineage::graph::Graph;
use sql_lineage::{Analyzer, Dialect, Project, SqlFile};

fn project(sql: &str) -> Project {
    let sql = format!("CREATE TABLE t (a int, b int); CREATE TABLE u (c int);\n{sql}");
    let analyzer = Analyzer::new(Dialect::Postgres).with_search_path([""; 0]);
    Project::load(&analyzer, &[SqlFile::new("p.sql", &sql)]).unwrap()
}

fn joined(items: impl Iterator<Item = impl ToString>) -> String {
    let texts: Vec<String> = items.map(|item| item.to_string()).collect();
    texts.join(" ")
}

fn values(graph: &Graph) -> String {
    let links = graph.links().filter(|link| link.target.column.is_some());
    joined(links.map(|link| format!("{}>{}", link.source, link.target)))
}

/// Builds `card` from `column` beside the old one, and swaps the two.
fn rebuild(column: &str) -> String {
    format!(
        "CREATE TABLE card_new AS SELECT {column} AS x FROM t; ALTER TABLE card RENAME TO card_old;
        ALTER TABLE card_new RENAME TO card; DROP TABLE card_old; DROP TABLE IF EXISTS card_old;"
    )
}

const BUILT_AND_READ: &str =
    "CREATE TABLE card AS SELECT a AS x FROM t; INSERT INTO u SELECT x FROM card;";

#[test]
fn a_build_that_is_repeated_leaves_no_trace() {
    let project = project(&format!("{BUILT_AND_READ}{}{}", rebuild("a"), rebuild("a")));
    assert_eq!(joined(project.graph().relations()), "card t u");
    assert_eq!(values(project.graph()), "t.a>card.x card.x>u.c");
    assert!(values(project.with_history(true).graph()).contains("card_old.x>u.c"));
}

#[test]
fn a_dropped_backup_leaves_no_trace_though_it_keeps_its_name() {
    let project = project(&format!("{BUILT_AND_READ}{}", rebuild("a")));
    assert_eq!(values(project.graph()), "t.a>card.x card.x>u.c");
}

#[test]
fn a_dropped_table_stays_if_it_is_the_origin_of_one_that_exists() {
    let project = project("INSERT INTO u SELECT a FROM t; DROP TABLE t");
    assert_eq!(values(project.graph()), "t.a>u.c");
}

#[test]
fn an_origin_stays_though_the_tables_after_it_are_dropped_too() {
    let project = project(
        "CREATE TABLE staged AS SELECT a FROM t; INSERT INTO u TABLE staged; DROP TABLE staged, t",
    );
    assert_eq!(values(project.graph()), "t.a>u.c");
}

#[test]
fn a_pattern_finds_a_dropped_table_that_something_was_made_of() {
    let project = project(
        "CREATE TABLE s AS SELECT a AS mail FROM t; CREATE TABLE idle AS TABLE s;
        INSERT INTO u TABLE s; DROP TABLE s, idle",
    );
    let found = project.graph().matching(&"*.mail".parse().unwrap());
    assert_eq!(joined(found.iter()), "s.mail");
}

#[test]
fn what_was_copied_from_an_earlier_build_keeps_its_source() {
    let project = project(&format!("{BUILT_AND_READ}{}", rebuild("b")));
    assert_eq!(values(project.graph()), "t.b>card.x t.a>u.c card.x>u.c");
}

#[test]
fn an_answer_names_the_dropped_tables_on_its_way() {
    let project = project("CREATE TABLE s AS SELECT a FROM t; DROP TABLE s");
    let impact = project.graph().impact(&project.find("t.a").unwrap(), None);
    assert!(impact.columns.is_empty());
    assert_eq!(joined(impact.history.iter()), "s");
    let origin = project.graph().origin(&project.find("s.a").unwrap(), None);
    assert_eq!(origin.columns[0].node.to_string(), "t.a");
}

#[test]
fn a_dropped_table_stays_if_something_still_uses_it() {
    let made = "CREATE TABLE s AS SELECT a FROM t;";
    for rest in [
        "DROP TABLE s; INSERT INTO s (a) VALUES (1)",
        "CREATE PROCEDURE p() LANGUAGE sql AS 'INSERT INTO s (a) VALUES (1)'; DROP TABLE s",
        "BEGIN; DROP TABLE s; ROLLBACK",
    ] {
        assert_eq!(
            values(project(&format!("{made}{rest}")).graph()),
            "t.a>s.a",
            "{rest}"
        );
    }
}

#[test]
fn nothing_passes_between_siblings_through_a_dropped_parent() {
    let project = project(
        "CREATE TABLE p (x int) PARTITION BY LIST (x);
        CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); CREATE TABLE p2 PARTITION OF p DEFAULT;
        INSERT INTO p1 SELECT a FROM t; INSERT INTO p SELECT b FROM t; INSERT INTO u SELECT x FROM p2; DROP TABLE p",
    );
    assert_eq!(values(project.graph()), "t.b>u.c");
}

#[test]
fn a_system_table_shows_only_if_something_is_made_of_it() {
    let project =
        project("SELECT relname FROM pg_class;\nCREATE VIEW v AS SELECT nspname FROM pg_namespace");
    assert_eq!(
        joined(project.graph().relations()),
        "pg_catalog.pg_namespace t u v"
    );
    assert_eq!(project.with_history(true).graph().relations().count(), 6);
}

#[test]
fn a_diff_sees_each_step_within_a_dropped_table() {
    let version = |step: u8, constant: u8| {
        project(&format!(
            "CREATE TABLE s AS SELECT a, {constant} AS k FROM t; UPDATE s SET a = a * 2; UPDATE s SET a = a + {step};
            CREATE TABLE o AS TABLE s; DROP TABLE s"
        ))
    };
    let changed = |new: Project| {
        let differences = version(1, 1).graph().diff(new.graph()).differences;
        joined(differences.iter().map(|difference| &difference.target))
    };
    assert_eq!(changed(version(2, 1)), "o.a");
    assert_eq!(changed(version(1, 2)), "o.k");
}

#[test]
fn the_edges_through_a_table_grow_with_its_updates_and_not_with_its_paths() {
    let updates = "UPDATE w SET x = t.b FROM t WHERE t.a = w.x;\n".repeat(200);
    let project = project(&format!(
        "CREATE TEMP TABLE w (x int); {updates} INSERT INTO u TABLE w"
    ));
    assert!((200..2000).contains(&project.graph().links().count()));
    assert!(project.graph().check_size(10_000).is_ok());
    assert!(project.graph().check_size(100).is_err());
    let into = |name| {
        project
            .graph()
            .check_size_into([&project.find(name).unwrap().relation], 100)
    };
    assert!(into("t").is_ok() && into("u").is_err());
}

#[test]
fn the_rows_of_a_dump_are_one_statement() {
    let graph = |rows: usize| {
        project(&"INSERT INTO t VALUES (1, 2); INSERT INTO u VALUES (3);\n".repeat(rows))
    };
    assert_eq!(graph(1).graph(), graph(50).graph());
}

#[test]
fn a_view_that_is_replaced_by_its_like_leaves_no_trace() {
    let view = |column: &str| format!("CREATE OR REPLACE VIEW v AS SELECT {column} AS x FROM t;");
    let filled = format!(
        "{} CREATE VIEW w AS TABLE v; INSERT INTO u TABLE w;",
        view("a")
    );
    let same = project(&format!("{filled} {}", view("a"))).with_history(true);
    assert_eq!(values(same.graph()), "w.x>u.c t.a>v.x v.x>w.x");
    let other = project(&format!("{filled} {}", view("b")));
    assert_eq!(values(other.graph()), "t.a>u.c w.x>u.c t.b>v.x v.x>w.x");
}

#[test]
fn the_impact_of_a_dropped_table_has_the_table_that_took_its_place() {
    let project = project(
        "CREATE TABLE n AS TABLE t; ALTER TABLE t RENAME TO old; ALTER TABLE n RENAME TO t; DROP TABLE old",
    );
    let impact = project
        .graph()
        .impact(&project.find("old.a").unwrap(), None);
    assert_eq!(
        joined(impact.columns.iter().map(|reached| &reached.node)),
        "t.a"
    );
}
