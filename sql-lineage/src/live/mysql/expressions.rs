//! The parts of tables that name columns, each as the ALTER TABLE that would add it.

use lineage_connect::mysql::{self, Conn};

use super::rows::{Row, grouped, own_rows, quoted};
use super::{definition_of, objects};
use crate::{Dialect, SqlFile};

/// The join is natural because MariaDB, whose tables each have their own names for CHECKs, also has `table_name` here.
const CHECKS: &str = "
    SELECT table_schema, table_name, constraint_name, check_clause
    FROM information_schema.table_constraints NATURAL JOIN information_schema.check_constraints
    WHERE constraint_type = 'CHECK'";

/// The error of a server that is older than CHECK constraints.
const UNKNOWN_TABLE: u16 = 1109;

const FOREIGN_KEYS: &str = "
    SELECT k.table_schema, k.table_name, k.constraint_name, k.ordinal_position, k.column_name,
        k.referenced_table_schema, k.referenced_table_name, k.referenced_column_name, r.update_rule, r.delete_rule
    FROM information_schema.key_column_usage k
    LEFT JOIN information_schema.referential_constraints r USING (constraint_schema, table_name, constraint_name)
    WHERE k.referenced_table_name IS NOT NULL";

/// The expression of a generated column, or a DEFAULT that names other columns.
pub(super) fn of_column(row: &Row, dialect: Dialect) -> Option<SqlFile> {
    let column = objects::column(row);
    let name = quoted(&column.name);
    let action = if column.generated {
        let data_type = row.text("column_type");
        let expression = row.expression("generation_expression");
        let mut action = format!("MODIFY COLUMN {name} {data_type} AS ({expression})");
        if column.not_null && dialect == Dialect::MySql {
            action.push_str(" NOT NULL");
        }
        if column.invisible {
            action.push_str(" INVISIBLE");
        }
        action
    } else if default_names_columns(row) {
        let expression = row.expression("column_default");
        format!("ALTER COLUMN {name} SET DEFAULT ({expression})")
    } else {
        return None;
    };
    Some(alter_table(row, &format!(".{}", column.name), &action))
}

/// The server puts each column of an expression in backticks.
pub(super) fn default_names_columns(row: &Row) -> bool {
    row.text("extra").contains("DEFAULT_GENERATED") && row.text("column_default").contains('`')
}

/// Whether one of an index's keys is an expression.
pub(super) fn is_functional(keys: &[Row]) -> bool {
    keys.iter().any(|key| key.optional("column_name").is_none())
}

/// The index with these keys, if it is functional.
pub(super) fn of_index(keys: &[Row]) -> Option<SqlFile> {
    if !is_functional(keys) {
        return None;
    }
    let mut parts = Vec::new();
    for key in keys {
        parts.push(match key.optional("column_name") {
            Some(column) => match key.optional("sub_part") {
                Some(length) => format!("{}({length})", quoted(&column)),
                None => quoted(&column),
            },
            None => format!("({})", key.expression("expression")),
        });
    }
    let name = keys[0].text("index_name");
    let kind = match keys[0].text("non_unique").as_str() {
        "0" => "UNIQUE KEY",
        _ => "KEY",
    };
    let action = format!("ADD {kind} {} ({})", quoted(&name), parts.join(", "));
    Some(alter_table(&keys[0], &format!("/{name}"), &action))
}

pub(super) fn checks(server: &mut Conn) -> mysql::Result<Vec<SqlFile>> {
    let rows = match own_rows(server, CHECKS) {
        Err(mysql::Error::MySqlError(error)) if error.code == UNKNOWN_TABLE => Vec::new(),
        outcome => outcome?,
    };
    let mut files = Vec::new();
    for row in rows {
        let check = format!("CHECK ({})", row.expression("check_clause"));
        files.push(add_constraint(&row, &check));
    }
    Ok(files)
}

pub(super) fn foreign_keys(server: &mut Conn) -> mysql::Result<Vec<SqlFile>> {
    let rows = own_rows(server, FOREIGN_KEYS)?;
    let mut files = Vec::new();
    for pairs in grouped(rows, Some("constraint_name"), "ordinal_position") {
        let list = |field| {
            let names: Vec<String> = pairs.iter().map(|row| quoted(&row.text(field))).collect();
            names.join(", ")
        };
        let first = &pairs[0];
        let mut key = format!(
            "FOREIGN KEY ({}) REFERENCES {}.{} ({})",
            list("column_name"),
            quoted(&first.text("referenced_table_schema")),
            quoted(&first.text("referenced_table_name")),
            list("referenced_column_name"),
        );
        for (event, field) in [("DELETE", "delete_rule"), ("UPDATE", "update_rule")] {
            if let Some(action) = first.optional(field) {
                key.push_str(&format!(" ON {event} {action}"));
            }
        }
        files.push(add_constraint(first, &key));
    }
    Ok(files)
}

fn add_constraint(row: &Row, constraint: &str) -> SqlFile {
    let name = row.text("constraint_name");
    let action = format!("ADD CONSTRAINT {} {constraint}", quoted(&name));
    alter_table(row, &format!("/{name}"), &action)
}

fn alter_table(row: &Row, suffix: &str, action: &str) -> SqlFile {
    let table = row.table();
    let sql = format!("ALTER TABLE {} {action}", quoted(table.table()));
    definition_of(&table, suffix, &sql)
}
