//! The library as a service uses it: catalogs, sessions and sets of files.

use std::sync::{Arc, Mutex};

use sql_lineage::{
    Analyzer, Catalog, CatalogError, Category, Dialect, Lineage, MemoryCatalog, RelationName,
    SqlFile, Status, Table,
};

#[derive(Default)]
struct Flaky(Mutex<Vec<String>>);

impl Catalog for Flaky {
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        self.0.lock().unwrap().push(name.to_string());
        match name.table() {
            "down" => Err("cannot reach postgres://me:hunter2@db/x".into()),
            "bomb" => panic!("the catalog has a bug"),
            _ => Ok(Some(Table::new(name.clone(), ["a"]))),
        }
    }
}

fn project(files: &[(&str, &str)]) -> Lineage {
    let files: Vec<SqlFile> = files
        .iter()
        .map(|(name, sql)| SqlFile::new(name, sql))
        .collect();
    Analyzer::new(Dialect::Postgres)
        .session()
        .analyze_files(&files)
        .unwrap()
}

fn order(files: &[(&str, &str)]) -> String {
    project(files)
        .iter()
        .map(|statement| statement.file.as_deref().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_script_asks_the_catalog_once_for_each_relation() {
    let catalog = Arc::new(Flaky::default());
    Analyzer::new(Dialect::MySql)
        .with_catalog(catalog.clone())
        .analyze("SELECT * FROM t, t AS u; SELECT a FROM t");
    assert_eq!(*catalog.0.lock().unwrap(), ["t"]);
}

#[test]
fn a_failed_lookup_is_a_diagnostic_and_the_analysis_goes_on() {
    let lineage = Analyzer::new(Dialect::MySql)
        .with_catalog(Flaky::default())
        .analyze("SELECT x FROM down");
    assert_eq!(
        lineage[0].diagnostics[0].category,
        Category::CatalogUnavailable
    );
    assert_eq!(lineage[0].edges[0].to_string(), "#0 x <- down.x [identity]");
    assert!(!lineage.to_string().contains("hunter2"));
}

#[test]
fn a_panic_costs_only_its_statement() {
    let lineage = Analyzer::new(Dialect::MySql)
        .with_catalog(Flaky::default())
        .analyze("SELECT a FROM bomb; SELECT a FROM t");
    assert_eq!(
        [lineage[0].status, lineage[1].status],
        [Status::Failed, Status::Complete]
    );
}

#[test]
fn one_analyzer_serves_many_threads() {
    let analyzer = Analyzer::new(Dialect::Postgres)
        .with_catalog(MemoryCatalog::new().with_table(["public", "t"], ["a"]));
    let expected = analyzer.analyze("TABLE t");
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| assert_eq!(analyzer.analyze("TABLE t"), expected)))
    });
}

#[test]
fn table_names_can_ignore_case() {
    let analyzer = Analyzer::new(Dialect::MySql)
        .with_catalog(MemoryCatalog::new().with_table(["Orders"], ["Id"]));
    let sql = "SELECT ORDERS.id FROM orders";
    assert_eq!(analyzer.analyze(sql)[0].status, Status::Partial);
    assert_eq!(
        analyzer.with_lower_case_table_names(true).analyze(sql)[0].edges[0]
            .source
            .to_string(),
        "Orders.Id"
    );
}

#[test]
fn files_go_in_natural_order() {
    assert_eq!(
        order(&[("V10", "SELECT 1"), ("V2", "SELECT 1"), ("V1", "SELECT 1")]),
        "V1 V2 V10"
    );
}

#[test]
fn a_file_waits_for_what_it_reads_and_takes_its_readers_along() {
    let files = [
        ("a", "CREATE VIEW v AS TABLE t"),
        ("b", "TABLE v"),
        ("c", "SELECT 1"),
        ("d", "CREATE TABLE t (x int)"),
    ];
    assert_eq!(order(&files), "c d a b");
    assert_eq!(project(&files)[3].columns, ["x".into()]);
}

#[test]
fn files_that_wait_for_each_other_still_run() {
    let files = [
        ("a", "TABLE v"),
        ("b", "CREATE VIEW v AS TABLE w"),
        ("c", "CREATE VIEW w AS TABLE v"),
    ];
    assert_eq!(order(&files), "b a c");
}

#[test]
fn the_search_path_and_temporary_tables_end_with_their_file() {
    let lineage = project(&[
        ("a", "SET search_path = s; CREATE TEMP TABLE t (x int)"),
        ("b", "TABLE t"),
    ]);
    assert_eq!(lineage[2].reads, [["public", "t"].into()]);
}

#[test]
fn an_include_is_a_gap_unless_its_file_is_an_input() {
    let lineage = project(&[
        ("main.sql", "\\i parts/b.sql\n\\i c.sql"),
        ("parts/b.sql", ""),
    ]);
    assert_eq!(
        [lineage[0].status, lineage[1].status],
        [Status::Complete, Status::Partial]
    );
}

#[test]
fn a_file_that_is_read_in_pieces_gives_the_same_result() {
    let sql = format!("SELECT 'é;\n{}' AS x, a FROM t;\n", "-".repeat(30_000)).repeat(80);
    let mut streamed = project(&[("big", &sql)]);
    streamed
        .statements
        .iter_mut()
        .for_each(|statement| statement.file = None);
    assert_eq!(streamed, Analyzer::new(Dialect::Postgres).analyze(&sql));
}

/// A space before its semicolon takes an INSERT off the short way that a dump's rows take.
#[test]
fn a_run_of_inserts_gives_what_each_would_alone() {
    let headings = [
        "INSERT INTO t VALUES",
        "insert into t (b,\n  a) values",
        "INSERT INTO t (a, missing) VALUES",
        "INSERT INTO t SELECT a, b FROM u UNION VALUES",
        "INSERT INTO generated (a, b) VALUES",
    ];
    let rows = [
        "(1, 'é;')",
        " (-2.5,NULL), (true,'it''s\n')",
        "(1, 2, 3)",
        "(1, (SELECT a FROM u))",
        "(1.2.3, -)",
    ];
    let inserts = headings.iter().flat_map(|heading| {
        let runs = rows.iter().flat_map(|row| [rows[0], row, row, row]);
        runs.enumerate()
            .map(move |(index, row)| format!("{}{heading}{row}#", ["\n", " ", "\r\n\t"][index % 3]))
    });
    let inserts: String = inserts.collect();
    let sql = format!(
        "CREATE TABLE t (a int, b text); CREATE TABLE generated (a int, b text, c int GENERATED ALWAYS AS (a + 1));
         {inserts} INSERT INTO t VALUES(1, 2)# ALTER TABLE t DROP b; {inserts}"
    );
    for &dialect in Dialect::ALL {
        let analyzer = Analyzer::new(dialect)
            .with_refresh(true)
            .with_constants(true);
        let [short, long] = ["; ", " ;"].map(|end| analyzer.analyze(&sql.replace('#', end)));
        assert_eq!(short.len(), 204);
        for (short, long) in short.iter().zip(long.iter()) {
            assert_eq!(short, long, "{dialect}");
        }
    }
}

#[test]
fn diagnostics_are_capped_and_the_rest_counted() {
    let items: Vec<String> = (0..130)
        .map(|index| format!("c{index}, c{index}"))
        .collect();
    let statement =
        &Analyzer::new(Dialect::Postgres).analyze(&format!("SELECT {}", items.join(", ")))[0];
    assert_eq!(
        (statement.diagnostics.len(), statement.diagnostics_omitted),
        (100, 30)
    );
}
