//! Reads the information_schema of MySQL, MariaDB or StarRocks.

mod bodies;
mod expressions;
mod objects;
mod rows;
mod starrocks;

use std::sync::Mutex;

use lineage_connect::Address;
use lineage_connect::mysql::prelude::Queryable;
use lineage_connect::mysql::{self, Conn};

use super::listing::Listing;
use super::{Snapshot, definition};
use crate::{
    Catalog, CatalogError, Column, Dialect, Error, MemoryCatalog, RelationName, SqlFile, Table,
};
use rows::{full_name, grouped, own_rows, rows};

const COLUMNS: &str = "
    SELECT table_schema, table_name, column_name, ordinal_position, column_type, is_nullable, column_default, extra,
        generation_expression, column_comment
    FROM information_schema.columns";

/// MariaDB does not list the two columns that system versioning adds to a table that declares none for it.
const VERSIONING_COLUMNS: &str = "
    SELECT table_schema, table_name, column_name, 65535 AS ordinal_position, 'timestamp(6)' AS column_type,
        'INVISIBLE' AS extra
    FROM information_schema.tables, (SELECT 'row_start' AS column_name UNION ALL SELECT 'row_end') AS added
    WHERE table_type = 'SYSTEM VERSIONED' AND (table_schema, table_name) NOT IN (
        SELECT table_schema, table_name FROM information_schema.columns WHERE generation_expression = 'ROW START')";

/// With a `*`, since only MySQL has the field `expression`.
const INDEXES: &str = "SELECT * FROM information_schema.statistics";

pub(super) fn read(address: &Address) -> Result<Snapshot, Error> {
    Ok(snapshot(address.mysql()?, address.database()).map_err(|reason| address.error(&reason))?)
}

fn snapshot(mut server: Conn, name: Option<String>) -> mysql::Result<Snapshot> {
    // Only StarRocks has this function.
    let dialect = match server.query_drop("SELECT current_version()") {
        Ok(()) => Dialect::StarRocks,
        Err(_) => Dialect::MySql,
    };
    if dialect == Dialect::MySql {
        server.query_drop("SET SESSION sql_mode = '', SESSION sql_quote_show_create = 1")?;
        server.query_drop("START TRANSACTION READ ONLY")?;
    }
    let mut columns = rows(&mut server, COLUMNS)?;
    if dialect == Dialect::StarRocks {
        columns.retain(|column| !starrocks::is_hidden(&column.text("column_name")));
    } else {
        columns.extend(rows(&mut server, VERSIONING_COLUMNS)?);
    }
    let mut tables = grouped(columns, None, "ordinal_position");
    let mut catalog = MemoryCatalog::new();
    for columns in &tables {
        catalog.insert(objects::table(columns));
    }
    tables.retain(|columns| columns[0].is_own());

    let mut views = bodies::views(&mut server, &catalog)?;
    let mut definitions = Vec::new();
    for column in tables.iter().flatten() {
        definitions.extend(expressions::of_column(column, dialect));
    }
    let mut listing = Listing::default();
    if dialect == Dialect::StarRocks {
        views.extend(starrocks::materialized_views(&mut server)?);
        definitions.extend(starrocks::definitions(views, &catalog));
    } else {
        definitions.splice(
            0..0,
            views.iter().map(|(view, sql)| definition_of(view, "", sql)),
        );
        let index_rows = own_rows(&mut server, INDEXES)?;
        let indexes = grouped(index_rows, Some("index_name"), "seq_in_index");
        listing = objects::list(&mut server, &tables, &indexes)?;
        for keys in &indexes {
            definitions.extend(expressions::of_index(keys));
        }
        definitions.extend(expressions::checks(&mut server)?);
        definitions.extend(expressions::foreign_keys(&mut server)?);
        definitions.extend(bodies::routines_and_events(&mut server)?);
        definitions.extend(bodies::triggers(&mut server)?);
    }
    let ignores_table_case = if dialect == Dialect::StarRocks {
        starrocks::ignores_table_case(&mut server)?
    } else {
        let setting: Option<String> = server.query_first("SELECT @@lower_case_table_names")?;
        matches!(setting.as_deref(), Some("1" | "2"))
    };
    Ok(Snapshot {
        dialect,
        search_path: name.iter().cloned().collect(),
        name,
        ignores_table_case,
        catalog,
        listing,
        definitions,
        other_catalogs: Some(Box::new(ExternalCatalogs(Mutex::new(server)))),
    })
}

/// The SQL of `object`, or with a `suffix` of a part of it, to be read in its database.
fn definition_of(object: &RelationName, suffix: &str, sql: &str) -> SqlFile {
    let name = format!("{}{suffix}", object.parts().join("."));
    definition(&name, sql, Some(object.namespace().to_vec()))
}

/// Asks for one table of another catalog at a time.
struct ExternalCatalogs(Mutex<Conn>);

impl Catalog for ExternalCatalogs {
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        let mut server = self.0.lock().map_err(|_| "an earlier lookup panicked")?;
        let query = format!("SHOW COLUMNS FROM {}", full_name(name));
        let mut columns = Vec::new();
        for row in rows(&mut server, &query)? {
            let data_type = objects::spelling(&row.text("type").to_lowercase());
            columns.push(Column::from(row.text("field")).with_type(&data_type));
        }
        Ok(Some(Table::new(name.clone(), columns)))
    }
}
