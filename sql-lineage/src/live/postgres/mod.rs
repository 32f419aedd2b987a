//! Reads `pg_catalog`, which unlike information_schema shows every object to every user.

mod objects;
mod spelling;

use hashbrown::HashMap;
use lineage_connect::Address;
use lineage_connect::postgres::{self, Client, IsolationLevel, Row, Transaction};

use super::{Snapshot, definition};
use crate::{Column, Dialect, Error, MemoryCatalog, RelationName, SqlFile, Table};
use spelling::TypeNames;

/// With no search path, the server spells every name in full. Compiling a query would take longer than running it.
const SETTINGS: &str = "
    SET LOCAL search_path = '';
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL statement_timeout = '60s';
    SET LOCAL jit = off";

type Outcome<T> = Result<T, postgres::Error>;

pub(super) fn read(address: &Address) -> Result<Snapshot, Error> {
    Ok(snapshot(&mut address.postgres()?).map_err(|reason| address.error(&reason))?)
}

fn snapshot(client: &mut Client) -> Outcome<Snapshot> {
    let mut server = client
        .build_transaction()
        .read_only(true)
        .isolation_level(IsolationLevel::RepeatableRead)
        .start()?;
    let session = server.query_one(
        "SELECT pg_catalog.current_database()::text, pg_catalog.current_schemas(false)::text[]",
        &[],
    )?;
    server.batch_execute(SETTINGS)?;

    let type_names = rows(&mut server, include_str!("type_names.sql"))?;
    let types = TypeNames(type_names.iter().map(name_of).collect());
    let mut catalog = MemoryCatalog::new();
    let mut columns = HashMap::new();
    let column_rows = rows(&mut server, include_str!("columns.sql"))?;
    for own in column_rows.chunk_by(|a, b| name_of(a) == name_of(b)) {
        let listed = own.iter().filter_map(|row| column(row, &types));
        let table = Table::new(name_of(&own[0]), listed);
        columns.insert(table.name.clone(), table.columns.clone());
        if !own[0].get::<_, bool>("is_type") {
            catalog.insert(table);
        }
    }
    for row in rows(&mut server, include_str!("function_columns.sql"))? {
        catalog.insert_function(name_of(&row), row.get("columns"));
    }
    Ok(Snapshot {
        dialect: Dialect::Postgres,
        name: Some(session.get(0)),
        search_path: session.get(1),
        ignores_table_case: false,
        catalog,
        listing: objects::list(&mut server, &types, &columns)?,
        definitions: definitions(&mut server)?,
        other_catalogs: None,
    })
}

fn definitions(server: &mut Transaction) -> Outcome<Vec<SqlFile>> {
    // An object that another session has just dropped has no text.
    let file = |row: &Row, search_path| {
        let sql: Option<&str> = row.get("sql");
        definition(row.get("name"), sql.unwrap_or_default(), search_path)
    };
    let mut files = Vec::new();
    for query in [
        include_str!("definitions.sql"),
        include_str!("foreign_tables.sql"),
        include_str!("publications.sql"),
    ] {
        for row in rows(server, query)? {
            files.push(file(&row, Some(Vec::new())));
        }
    }
    // A body is kept as its author typed it, and its bare names follow the caller's search path.
    for row in rows(server, include_str!("routine_definitions.sql"))? {
        files.push(file(&row, None));
    }
    Ok(files)
}

/// Runs `query`, which may read the common tables of own.sql.
fn rows(server: &mut Transaction, query: &str) -> Outcome<Vec<Row>> {
    server.query(&[include_str!("own.sql"), query].concat(), &[])
}

/// The full name in the first two fields of `row`.
fn name_of(row: &Row) -> RelationName {
    [row.get::<_, &str>(0), row.get(1)].into()
}

fn column(row: &Row, types: &TypeNames) -> Option<Column> {
    let mut column = Column::from(row.get::<_, Option<&str>>("attname")?);
    column.data_type = Some(types.spell(row.get("type")));
    column.generated = row.get("is_generated");
    column.not_null = row.get("attnotnull");
    column.has_default = row.get("has_default");
    column.identity = row.get("is_identity");
    column.generated_always = row.get("is_always");
    column.generated_on_read = row.get("is_virtual");
    Some(column.with_comment(row.get("comment")))
}
