//! The SQL of views, routines, triggers and events.

use lineage_connect::mysql::{self, Conn};

use super::definition_of;
use super::rows::{full_name, grouped, own_rows, quoted, rows};
use crate::{Catalog, MemoryCatalog, RelationName, SqlFile};

const VIEWS: &str =
    "SELECT table_schema, table_name, view_definition FROM information_schema.views";
const ROUTINES: &str = "
    SELECT routine_schema AS table_schema, routine_name AS table_name, routine_type AS kind
    FROM information_schema.routines WHERE routine_type IN ('FUNCTION', 'PROCEDURE')";
const EVENTS: &str = "
    SELECT event_schema AS table_schema, event_name AS table_name, 'EVENT' AS kind FROM information_schema.events";
const TRIGGERS: &str = "
    SELECT trigger_schema AS table_schema, event_object_table AS table_name, trigger_name, action_order
    FROM information_schema.triggers";

/// Each view's name and its CREATE.
pub(super) fn views(
    server: &mut Conn,
    catalog: &MemoryCatalog,
) -> mysql::Result<Vec<(RelationName, String)>> {
    let mut views = Vec::new();
    for row in own_rows(server, VIEWS)? {
        let view = row.table();
        let mut sql = format!("CREATE OR REPLACE VIEW {}", full_name(&view));
        if let Ok(Some(table)) = catalog.table(&view) {
            let names = table.columns.iter().map(|column| quoted(&column.name));
            sql.push_str(&format!(" ({})", names.collect::<Vec<_>>().join(", ")));
        }
        let query = row.text("view_definition");
        // With no query the statement fails, and so shows the gap.
        if query.is_empty() {
            sql.push_str("\n/* its query is hidden from a user who lacks SHOW VIEW */");
        }
        views.push((view, format!("{sql} AS {query}")));
    }
    Ok(views)
}

pub(super) fn routines_and_events(server: &mut Conn) -> mysql::Result<Vec<SqlFile>> {
    let mut files = Vec::new();
    for query in [ROUTINES, EVENTS] {
        for row in own_rows(server, query)? {
            let sql = show_create(server, &row.text("kind"), &row.table())?;
            files.push(definition_of(&row.table(), "()", &sql));
        }
    }
    Ok(files)
}

/// The triggers of one table share a script, which creates them in the order in which they fire.
pub(super) fn triggers(server: &mut Conn) -> mysql::Result<Vec<SqlFile>> {
    let mut files = Vec::new();
    for triggers in grouped(own_rows(server, TRIGGERS)?, None, "action_order") {
        let table = triggers[0].table();
        let mut script = String::new();
        for trigger in triggers {
            let name = table.sibling(&trigger.text("trigger_name"));
            script.push_str(&show_create(server, "TRIGGER", &name)?);
        }
        files.push(definition_of(&table, "/triggers", &script));
    }
    Ok(files)
}

/// A script that creates a stored program under the `sql_mode` that it was written for.
///
/// The body in information_schema will not do: its strings have lost their escapes.
fn show_create(server: &mut Conn, kind: &str, name: &RelationName) -> mysql::Result<String> {
    let full_name = full_name(name);
    let shown = match rows(server, &format!("SHOW CREATE {kind} {full_name}")) {
        // The user lacks a privilege, or the object has just been dropped.
        Err(mysql::Error::MySqlError(_)) => None,
        outcome => outcome?.pop(),
    };
    let field = match kind {
        "TRIGGER" => "sql original statement".into(),
        _ => format!("create {kind}"),
    };
    if let Some(row) = shown
        && let Some(sql) = row.optional(&field)
    {
        let mode = row.text("sql_mode");
        return Ok(format!(
            "SET sql_mode = '{mode}';\nDELIMITER ;;\n{sql}\n;;\nDELIMITER ;\n"
        ));
    }
    // With no parameters the statement fails, and so shows the gap.
    Ok(format!(
        "CREATE {kind} {full_name} (/* its text is hidden from this user */ ?);\n"
    ))
}
