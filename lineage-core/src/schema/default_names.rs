//! The names that servers make up, which later DDL may use: `ALTER TABLE t DROP CONSTRAINT t_pkey`.

use super::{Applied, Index, Key, ObjectClass, ObjectId, Schema};

/// PostgreSQL cuts every name to this many bytes.
const LONGEST_NAME: usize = 63;

impl Schema {
    /// The name of an index of `table` that is given none.
    pub fn default_index_name(&self, table: ObjectId, index: &Index) -> String {
        let mut words = index.words.clone();
        if words.is_empty() {
            let names = index.columns.iter().map(|&id| self[id].name.table().into());
            words = names.collect();
        }
        match (index.key, self.rules.indexes_are_relations) {
            (Some(Key::Primary), true) => self.name_with_suffix(table, &[], "pkey"),
            (Some(Key::Unique), true) => self.name_with_suffix(table, &words, "key"),
            (Some(Key::Exclusion), true) => self.name_with_suffix(table, &words, "excl"),
            (None, true) => self.name_with_suffix(table, &words, "idx"),
            (Some(Key::Primary), false) => "PRIMARY".into(),
            (_, false) => {
                self.name_after_column(table, words.first().map_or("index", String::as_str))
            }
        }
    }

    /// The constraints named `name` of any table in the schema that `table` is in.
    pub(super) fn constraints_beside(&self, table: ObjectId, name: &str) -> Vec<ObjectId> {
        let key = self.key(ObjectClass::Constraint, None, &[name].into(), false);
        let mut namesakes = self
            .arena
            .constraints
            .get(&key.name)
            .cloned()
            .unwrap_or_default();
        namesakes.retain(|&id| {
            let is_beside = |owner| self[owner].name.namespace() == self[table].name.namespace();
            self.exists(id)
                && self.naming.same_column(self[id].name.table(), name)
                && self[id].owner.is_some_and(is_beside)
        });
        namesakes
    }

    /// When MySQL renames the table t to u, its `t_ibfk_1` and `t_chk_1` become `u_ibfk_1` and `u_chk_1`.
    pub(super) fn rename_numbered_constraints(
        &mut self,
        table: ObjectId,
        old_name: &str,
        out: &mut Applied,
    ) {
        for id in self.parts(table, ObjectClass::Constraint) {
            let is_foreign_key = self[id].foreign_key().is_some();
            let infix = if is_foreign_key { "_ibfk_" } else { "_chk_" };
            let rest = self[id].name.table().strip_prefix(old_name);
            if let Some(rest) = rest.filter(|rest| rest.starts_with(infix)) {
                let name = format!("{}{rest}", self[table].name.table());
                self.rename(id, [name].into(), out);
            }
        }
    }

    /// PostgreSQL's name for a part of `table`: `orders_customer_id_fkey`, or if that is taken `..._fkey1`.
    pub fn name_with_suffix(&self, table: ObjectId, columns: &[String], suffix: &str) -> String {
        let is_taken = |name: &str| {
            let full_name = self[table].name.sibling(name);
            let classes = [
                ObjectClass::Relation,
                ObjectClass::Index,
                ObjectClass::Sequence,
            ];
            !self.constraints_beside(table, name).is_empty()
                || classes
                    .iter()
                    .any(|&class| self.find(class, None, &full_name).is_some())
        };
        let (table_name, columns) = (self[table].name.table(), distinct(columns).join("_"));
        let mut name = join_within_limit(table_name, &columns, suffix);
        let mut number = 0;
        while is_taken(&name) {
            number += 1;
            name = join_within_limit(table_name, &columns, &format!("{suffix}{number}"));
        }
        name
    }

    /// MySQL's name for an index: that of its first column, or if that is taken `column_2`.
    fn name_after_column(&self, table: ObjectId, column: &str) -> String {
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

/// `a, a, a` gives `a, a1, a2`.
fn distinct(words: &[String]) -> Vec<String> {
    let mut distinct = Vec::new();
    for word in words {
        let mut candidate = word.clone();
        let mut number = 0;
        while distinct.contains(&candidate) {
            number += 1;
            candidate = format!("{word}{number}");
        }
        distinct.push(candidate);
    }
    distinct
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
