//! What must hold for any text. libFuzzer stops at a panic, even one that the analyzer would catch.

use sql_lineage::{Analyzer, Dialect, MemoryCatalog, Status, mask_line};

/// Analyses the text as a script, and as the commands of a body, which random bytes would seldom come to be.
pub fn analyze(dialect: Dialect, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    analyze_script(dialect, &text);
    let routine = match dialect {
        Dialect::Postgres => format!(
            "CREATE PROCEDURE p(v int, INOUT r t) LANGUAGE plpgsql AS $body$ BEGIN {text}\nEND $body$; CALL p(1, NULL)"
        ),
        Dialect::MySql => format!(
            "DELIMITER //\nCREATE PROCEDURE p(v int, INOUT r int) BEGIN {text}\nEND// CALL p(1, @r)"
        ),
        _ => return,
    };
    analyze_script(dialect, &routine);
}

fn analyze_script(dialect: Dialect, sql: &str) {
    let catalog = MemoryCatalog::new()
        .with_table(["s", "t"], ["k", "a", "b"])
        .with_table(["s", "u"], ["k", "c", "d"]);
    let analyzer = Analyzer::new(dialect)
        .with_catalog(catalog)
        .with_search_path(["s"])
        .with_refresh(true);
    let lineage = analyzer.analyze(sql);
    let mut builder = analyzer.graph_builder();
    for statement in &lineage {
        assert_eq!(
            statement.diagnostics.is_empty(),
            matches!(statement.status, Status::Complete | Status::Skipped)
        );
        assert!(statement.span <= statement.end);
        for edge in &statement.edges {
            assert_eq!(edge.kind.decides_rows(), edge.target.is_rows());
            assert_eq!(statement.via(edge).count(), edge.via.len());
        }
        builder.add(statement, sql);
    }
    let graph = builder.build();
    assert!(graph.diff(&graph).differences.is_empty());
    graph.incremental();
    assert_eq!(mask_line("", sql).chars().count(), sql.chars().count());
}
