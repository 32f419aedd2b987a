//! The tables that a server has before any user has made one.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::Table;
use crate::name::RelationName;

/// A server's own tables, from a text with a line for each: its schema, its name, then its columns.
#[derive(Debug)]
pub struct SystemTables {
    /// The schemas that hold them, each with the start that all its tables' names have.
    schemas: &'static [(&'static str, &'static str)],
    text: &'static str,
    /// The rest of each line, by schema and name. Most runs never need it.
    lines: OnceLock<HashMap<(&'static str, &'static str), &'static str>>,
}

impl SystemTables {
    /// The tables of `text`, which are all in one of `schemas`.
    pub const fn new(schemas: &'static [(&'static str, &'static str)], text: &'static str) -> Self {
        Self {
            schemas,
            text,
            lines: OnceLock::new(),
        }
    }

    /// Whether `schema` is one of the server's.
    pub fn has_schema(&self, schema: &str) -> bool {
        self.schemas
            .iter()
            .any(|(own, _)| own.eq_ignore_ascii_case(schema))
    }

    /// Whether `table` starts as the tables of the server's `schema` do.
    pub(crate) fn could_hold(&self, schema: &str, table: &str) -> bool {
        self.schemas
            .iter()
            .any(|&(own, start)| own == schema && table.starts_with(start))
    }

    /// The table `name`, if it is one of the server's.
    pub fn table(&self, name: &RelationName) -> Option<Table> {
        let schema = name.namespace().last()?;
        if !self.could_hold(schema, name.table()) {
            return None;
        }
        let lines = self
            .lines
            .get_or_init(|| self.text.lines().filter_map(split_line).collect());
        let columns = lines.get(&(schema.as_str(), name.table()))?;
        Some(Table::new(name.clone(), columns.split(' ')))
    }
}

fn split_line(line: &str) -> Option<((&str, &str), &str)> {
    let (schema, rest) = line.split_once(' ')?;
    let (table, columns) = rest.split_once(' ')?;
    Some(((schema, table), columns))
}
