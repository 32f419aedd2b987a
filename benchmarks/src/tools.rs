//! Each tool's whole analysis of one statement, from text to a result that is then dropped.
//! Catalogs are built beforehand, as a service would have them.

use std::hint::black_box;
use std::rc::Rc;

use serde_json::json;

use crate::Case;

/// Returns whether the tool gave a result.
pub type Job<'a> = Box<dyn Fn() -> bool + 'a>;
type Prepare = fn(&Case) -> Job<'_>;

/// The first is the baseline.
pub const ALL: [(&str, Prepare); 5] = [
    ("sqlparser (parse only)", sqlparser),
    ("sql-lineage", ours),
    ("sqllineage", sqllineage),
    ("sql-insight", sql_insight),
    ("flowscope-core", flowscope),
];

fn is_postgres(case: &Case) -> bool {
    case.dialect == "postgres"
}

pub fn sqlparser(case: &Case) -> Job<'_> {
    use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect};
    let dialect: &dyn Dialect = if is_postgres(case) {
        &PostgreSqlDialect {}
    } else {
        &MySqlDialect {}
    };
    Box::new(move || black_box(sqlparser::parser::Parser::parse_sql(dialect, &case.sql)).is_ok())
}

fn ours(case: &Case) -> Job<'_> {
    use sql_lineage::{Analyzer, MemoryCatalog, Status};
    let catalog: MemoryCatalog = serde_json::from_value(json!(case.catalog)).expect("a catalog");
    let analyzer = Analyzer::new(case.dialect.parse().expect("a dialect"))
        .with_catalog(catalog)
        .with_search_path(&case.search_path);
    Box::new(move || {
        black_box(analyzer.analyze(&case.sql))
            .iter()
            .all(|statement| statement.status != Status::Failed)
    })
}

fn sqllineage(case: &Case) -> Job<'_> {
    use sqllineage::{AnalyzeOptions, CatalogProvider, Dialect, TableRef};

    struct Columns(Rc<std::collections::HashMap<String, Vec<String>>>);

    impl CatalogProvider for Columns {
        fn list_columns(&self, table: &TableRef) -> Option<Vec<String>> {
            self.0.get(&table.table).cloned()
        }

        fn resolve_column(&self, column: &str, candidates: &[TableRef]) -> Option<TableRef> {
            let owns = |table: &&TableRef| {
                self.0
                    .get(&table.table)
                    .is_some_and(|columns| columns.iter().any(|name| name == column))
            };
            candidates.iter().find(owns).cloned()
        }
    }

    let tables = case.catalog.relations.iter().map(|table| {
        (
            table.name[table.name.len() - 1].clone(),
            table.columns.clone(),
        )
    });
    let tables = Rc::new(tables.collect());
    Box::new(move || {
        let dialect = if is_postgres(case) {
            Dialect::PostgreSql
        } else {
            Dialect::MySql
        };
        let options = AnalyzeOptions {
            dialect,
            catalog: Some(Box::new(Columns(Rc::clone(&tables)))),
            ..AnalyzeOptions::default()
        };
        black_box(sqllineage::analyze(&case.sql, options)).is_ok()
    })
}

fn sql_insight(case: &Case) -> Job<'_> {
    use sql_insight::catalog::{Catalog, CatalogTable};
    use sql_insight::extractor::{ExtractorOptions, extract_column_operations_with_options};
    use sql_insight::sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect};
    let dialect: &dyn Dialect = if is_postgres(case) {
        &PostgreSqlDialect {}
    } else {
        &MySqlDialect {}
    };
    let mut catalog = case.search_path.first().map_or(Catalog::new(), |schema| {
        Catalog::new().default_schema(schema)
    });
    for table in &case.catalog.relations {
        let entry = match &table.name[..] {
            [.., schema, name] => CatalogTable::new(schema, name),
            parts => CatalogTable::unqualified(parts.concat()),
        };
        catalog = catalog.table(entry.columns(&table.columns));
    }
    Box::new(move || {
        let options = ExtractorOptions::new().with_catalog(&catalog);
        black_box(extract_column_operations_with_options(
            dialect, &case.sql, options,
        ))
        .is_ok_and(|all| all.iter().all(Result::is_ok))
    })
}

fn flowscope(case: &Case) -> Job<'_> {
    let table = |table: &crate::Table| {
        let columns: Vec<_> = table
            .columns
            .iter()
            .map(|name| json!({"name": name}))
            .collect();
        json!({"schema": table.name.iter().rev().nth(1), "name": table.name.last(), "columns": columns})
    };
    let schema = json!({"defaultSchema": case.search_path.first(), "tables": case.catalog.relations.iter().map(table).collect::<Vec<_>>()});
    let request = json!({"sql": case.sql, "dialect": if is_postgres(case) { "postgres" } else { "mysql" }, "schema": schema});
    let request = serde_json::from_value(request).expect("a request");
    Box::new(move || {
        !black_box(flowscope_core::analyze(&request))
            .statements
            .is_empty()
    })
}
