//! A service that answers lookups from its own metadata store.
//!
//!     cargo run -p sql-lineage --example own_catalog

use std::collections::HashMap;

use sql_lineage::{Analyzer, Catalog, CatalogError, Dialect, RelationName, Table};

struct MetadataStore {
    columns: HashMap<RelationName, Vec<&'static str>>,
}

impl Catalog for MetadataStore {
    /// `Ok(None)` is a relation that the store does not know. An `Err` becomes a `catalog_unavailable` diagnostic.
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        Ok(self
            .columns
            .get(name)
            .map(|columns| Table::new(name.clone(), columns.iter().copied())))
    }
}

fn main() {
    let store = MetadataStore {
        columns: [(["sales", "orders"].into(), vec!["id", "amount", "status"])].into(),
    };
    let analyzer = Analyzer::new(Dialect::Postgres)
        .with_catalog(store)
        .with_search_path(["sales"]);

    for statement in
        analyzer.analyze("CREATE VIEW paid AS SELECT * FROM orders WHERE status = 'paid'")
    {
        for edge in &statement.edges {
            println!("{} -> {} ({})", edge.source, edge.target, edge.kind);
        }
        for diagnostic in &statement.diagnostics {
            eprintln!("{}: {}", diagnostic.span, diagnostic.message);
        }
    }
}
