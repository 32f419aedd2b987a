//! Reads the information_schema of MySQL, MariaDB or StarRocks.

use std::sync::Mutex;

use lineage_connect::Address;
use lineage_connect::mysql::prelude::Queryable;
use lineage_connect::mysql::{self, Conn, Row, Value};

use super::{SYSTEM_SCHEMAS, Snapshot, catalog_of};
use crate::{Catalog, CatalogError, Column, Dialect, Error, RelationName, SqlFile, Table};

const COLUMNS: &str = "SELECT table_schema, table_name, column_name, extra, generation_expression, ordinal_position FROM information_schema.columns";
const VIEWS: &str =
    "SELECT table_schema, table_name, view_definition FROM information_schema.views";
const MATERIALIZED_VIEWS: &str = "SELECT table_schema, table_name, materialized_view_definition FROM information_schema.materialized_views";
const FOREIGN_KEYS: &str = "
    SELECT table_schema, table_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL";
const BODIES: [&str; 3] = [
    "SELECT routine_schema, routine_name, routine_type, '', routine_definition FROM information_schema.routines",
    "SELECT trigger_schema, trigger_name, 'TRIGGER', event_object_table, action_statement FROM information_schema.triggers",
    "SELECT event_schema, event_name, 'EVENT', '', event_definition FROM information_schema.events",
];

pub(super) fn read(address: &Address) -> Result<Snapshot, Error> {
    Ok(snapshot(address.mysql()?, address.database()).map_err(|reason| address.error(&reason))?)
}

fn snapshot(mut server: Conn, name: Option<String>) -> mysql::Result<Snapshot> {
    // Only StarRocks has this function.
    let is_starrocks = server.query_drop("SELECT current_version()").is_ok();
    if !is_starrocks {
        server.query_drop("SET SESSION sql_mode = '', SESSION sql_quote_show_create = 1")?;
        server.query_drop("START TRANSACTION READ ONLY")?;
    }
    let columns = columns(&mut server)?;
    let catalog = catalog_of(
        columns
            .iter()
            .map(|row| ([&row[0], &row[1]].into(), Some(column(row))))
            .collect(),
    );
    let mut definitions = Vec::new();
    for [schema, view, query] in own_rows(&mut server, VIEWS)? {
        // With no query the statement fails, and so shows the gap.
        let hidden = if query.is_empty() {
            "\n/* its query is hidden from a user who lacks SHOW VIEW */"
        } else {
            ""
        };
        let names = catalog
            .table(&[&schema, &view].into())
            .ok()
            .flatten()
            .map(|table| list(table.columns.iter().map(|column| &column.name)));
        definitions.push(definition(
            &schema,
            &view,
            &format!(
                "CREATE VIEW {} {}{hidden} AS {query}",
                quoted(&view),
                names.unwrap_or_default()
            ),
        ));
    }
    for row @ [schema, table, name, _, expression, _] in columns
        .iter()
        .filter(|row| is_own(&row[0]) && column(row).generated)
    {
        let invisible = if column(row).invisible {
            " INVISIBLE"
        } else {
            ""
        };
        let sql = format!(
            "ALTER TABLE {} MODIFY COLUMN {} INT AS ({}){invisible}",
            quoted(table),
            quoted(name),
            unescaped(expression)
        );
        definitions.push(definition(schema, &format!("{table}.{name}"), &sql));
    }
    if is_starrocks {
        definitions.extend(
            own_rows(&mut server, MATERIALIZED_VIEWS)?
                .iter()
                .map(|[schema, view, sql]| definition(schema, view, sql)),
        );
    } else {
        definitions.extend(keys_and_bodies(&mut server)?);
    }
    let [case_setting] = rows(&mut server, "SELECT @@lower_case_table_names")?
        .pop()
        .unwrap_or_default();
    Ok(Snapshot {
        dialect: if is_starrocks {
            Dialect::StarRocks
        } else {
            Dialect::MySql
        },
        search_path: name.iter().cloned().collect(),
        name,
        ignores_table_case: matches!(&*case_setting, "1" | "2"),
        catalog,
        definitions,
        other_catalogs: Some(Box::new(ExternalCatalogs(Mutex::new(server)))),
    })
}

fn keys_and_bodies(server: &mut Conn) -> mysql::Result<Vec<SqlFile>> {
    let mut definitions = Vec::new();
    for [
        schema,
        table,
        column,
        other_schema,
        other_table,
        other_column,
    ] in own_rows(server, FOREIGN_KEYS)?
    {
        let other = format!(
            "{}.{} ({})",
            quoted(&other_schema),
            quoted(&other_table),
            quoted(&other_column)
        );
        let sql = format!(
            "ALTER TABLE {} ADD FOREIGN KEY ({}) REFERENCES {other}",
            quoted(&table),
            quoted(&column)
        );
        definitions.push(definition(&schema, &format!("{table}/{column}"), &sql));
    }
    for query in BODIES {
        for [schema, name, kind, table, body] in own_rows(server, query)? {
            // A body is not analysed, and only its words matter.
            let sql = format!(
                "CREATE {kind} {} {} '{}'",
                quoted(&name),
                quoted(&table),
                body.replace(['\'', '\\'], " ")
            );
            definitions.push(definition(&schema, &format!("{name}()"), &sql));
        }
    }
    Ok(definitions)
}

/// Asks for one table of another catalog at a time.
struct ExternalCatalogs(Mutex<Conn>);

impl Catalog for ExternalCatalogs {
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        let mut server = self.0.lock().map_err(|_| "an earlier lookup panicked")?;
        let full_name: Vec<String> = name.parts().iter().map(|part| quoted(part)).collect();
        let columns = rows::<1>(
            &mut server,
            &format!("SHOW COLUMNS FROM {}", full_name.join(".")),
        )?;
        Ok(Some(Table::new(
            name.clone(),
            columns.into_iter().map(|[column]| column),
        )))
    }
}

/// The first `N` fields of each row, as text. NULL is empty.
fn rows<const N: usize>(server: &mut Conn, query: &str) -> mysql::Result<Vec<[String; N]>> {
    let text = |value: Option<&Value>| {
        if let Some(Value::Bytes(bytes)) = value {
            String::from_utf8_lossy(bytes).into()
        } else {
            String::new()
        }
    };
    server.query_map(query, |row: Row| {
        std::array::from_fn(|index| text(row.as_ref(index)))
    })
}

fn own_rows<const N: usize>(server: &mut Conn, query: &str) -> mysql::Result<Vec<[String; N]>> {
    Ok(rows(server, query)?
        .into_iter()
        .filter(|row: &[String; N]| is_own(&row[0]))
        .collect())
}

/// The server's own order may ignore case, and so mix the columns of `T` and `t`.
fn columns(server: &mut Conn) -> mysql::Result<Vec<[String; 6]>> {
    let mut columns: Vec<[String; 6]> = rows(server, COLUMNS)?;
    columns.sort_by_cached_key(|[schema, table, .., position]| {
        (schema.clone(), table.clone(), position.parse::<u32>().ok())
    });
    Ok(columns)
}

fn column([_, _, name, extra, expression, _]: &[String; 6]) -> Column {
    let mut column = Column::from(name);
    (column.generated, column.invisible) = (!expression.is_empty(), extra.contains("INVISIBLE"));
    column
}

fn is_own(schema: &str) -> bool {
    !SYSTEM_SCHEMAS.contains(&schema)
}

fn definition(schema: &str, name: &str, sql: &str) -> SqlFile {
    SqlFile::new(
        &format!("db:{schema}.{name}"),
        &format!("USE {}; {sql}", quoted(schema)),
    )
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    format!(
        "({})",
        names
            .map(|name| quoted(name))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

/// MySQL, unlike MariaDB, shows a generated column's strings with one more level of escapes: `_utf8mb4\'a\'`.
fn unescaped(expression: &str) -> String {
    if !expression
        .find('\'')
        .is_some_and(|quote| expression[..quote].ends_with('\\'))
    {
        return expression.into();
    }
    expression
        .split("\\\\")
        .map(|part| part.replace("\\'", "'"))
        .collect::<Vec<_>>()
        .join("\\")
}
