//! The names that servers make up, which later DDL may use: `ALTER TABLE t DROP CONSTRAINT t_pkey`.

use super::{ObjectClass, ObjectId, Schema};

/// PostgreSQL cuts every name to this many bytes.
const LONGEST_NAME: usize = 63;

impl Schema {
    /// PostgreSQL's name for a part of `table`: `orders_customer_id_fkey`, or if that is taken `..._fkey1`.
    pub fn name_with_suffix(&self, table: ObjectId, columns: &[String], suffix: &str) -> String {
        let is_taken = |name: &str| {
            let full_name = self[table].name.sibling(name);
            let classes = [
                ObjectClass::Relation,
                ObjectClass::Index,
                ObjectClass::Sequence,
            ];
            self.constraint(table, name).is_some()
                || classes
                    .iter()
                    .any(|&class| self.find(class, None, &full_name).is_some())
        };
        let (table_name, columns) = (self[table].name.table(), columns.join("_"));
        let mut name = join_within_limit(table_name, &columns, suffix);
        let mut number = 0;
        while is_taken(&name) {
            number += 1;
            name = join_within_limit(table_name, &columns, &format!("{suffix}{number}"));
        }
        name
    }

    /// MySQL's name for an index: that of its first column, or if that is taken `column_2`.
    pub fn name_after_column(&self, table: ObjectId, column: &str) -> String {
        let mut name = column.to_owned();
        let mut number = 1;
        while self
            .find(ObjectClass::Index, Some(table), &[&name].into())
            .is_some()
        {
            number += 1;
            name = format!("{column}_{number}");
        }
        name
    }

    /// MySQL's name for a constraint: `orders_ibfk_2`, with one more than the highest number in use.
    pub fn name_with_number(&self, table: ObjectId, infix: &str) -> String {
        let prefix = format!("{}_{infix}_", self[table].name.table());
        let mut highest = 0;
        for id in self.parts(table, ObjectClass::Constraint) {
            let number = self[id].name.table().strip_prefix(&prefix);
            highest = highest.max(
                number
                    .and_then(|number| number.parse::<u32>().ok())
                    .unwrap_or(0),
            );
        }
        format!("{prefix}{}", highest.saturating_add(1))
    }
}

/// Joins the parts with underscores, and shortens the longer of `table` and `columns` until the whole fits.
fn join_within_limit<'a>(mut table: &'a str, mut columns: &'a str, suffix: &str) -> String {
    let underscores = if columns.is_empty() { 1 } else { 2 };
    while table.len() + columns.len() + underscores + suffix.len() > LONGEST_NAME {
        let longer = if table.len() > columns.len() {
            &mut table
        } else {
            &mut columns
        };
        let last = longer.char_indices().next_back().map_or(0, |(at, _)| at);
        *longer = &longer[..last];
    }
    match columns {
        "" => format!("{table}_{suffix}"),
        _ => format!("{table}_{columns}_{suffix}"),
    }
}
