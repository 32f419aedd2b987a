//! What must hold for any text. libFuzzer stops at a panic, even one that the analyzer would catch.

use sql_lineage::graph::Migration;
use sql_lineage::{Analyzer, Dialect, MemoryCatalog, Status, mask_line};

pub fn analyze(dialect: Dialect, bytes: &[u8]) {
    let sql = String::from_utf8_lossy(bytes);
    let catalog = MemoryCatalog::new()
        .with_table(["s", "t"], ["k", "a", "b"])
        .with_table(["s", "u"], ["k", "c", "d"]);
    let analyzer = Analyzer::new(dialect)
        .with_catalog(catalog)
        .with_search_path(["s"])
        .with_refresh(true);
    let (lineage, mut builder, mut migration) = (
        analyzer.analyze(&sql),
        analyzer.graph_builder(),
        Migration::default(),
    );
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
        builder.add(statement, &sql);
        migration.add(statement, &sql);
    }
    let graph = builder.build();
    assert!(graph.diff(&graph).differences.is_empty());
    graph.check(&migration);
    graph.incremental();
    assert_eq!(mask_line("", &sql).chars().count(), sql.chars().count());
}
