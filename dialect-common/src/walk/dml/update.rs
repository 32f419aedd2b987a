//! UPDATE and DELETE, which keep their predicates as edges to the target's rows.

use lineage_core::columns::QueryRelation;
use lineage_core::diagnostics::Clause;
use lineage_core::schema::RowEvent;

use super::assign::Assigned;
use crate::syntax::{Delete, Search, TableKind, TableRef, Update};
use crate::walk::Walker;
use crate::walk::routine::RowWrite;
use crate::walk::stored::Target;

impl Walker<'_> {
    /// In MySQL's `UPDATE t JOIN u ON ... SET t.a = u.c`, only the tables with an assigned column are written.
    pub(crate) fn update(&mut self, update: &Update) -> QueryRelation {
        self.validate_subqueries(&update.search, &update.assignments);
        let targets = self.pick_rows(&update.search);
        let assigned = self.assignments(&update.assignments, &targets);
        let rows = self.rows_node();
        for (index, target) in targets.iter().enumerate() {
            let own: Vec<_> = assigned
                .iter()
                .filter(|assigned| assigned.target == index)
                .map(Assigned::pair)
                .collect();
            if targets.len() == 1 || !own.is_empty() {
                self.write_rows(
                    target,
                    RowWrite {
                        event: RowEvent::Update,
                        columns: own,
                        rows,
                        place: update.search.tables[0].place,
                    },
                );
            }
        }
        self.log_change();
        self.returning(update.search.returning.as_ref(), targets.first())
    }

    pub(crate) fn delete(&mut self, delete: &Delete) -> QueryRelation {
        self.validate_subqueries(&delete.search, &[]);
        let targets = self.pick_rows(&delete.search);
        self.in_clause(Clause::Target);
        let mut written = if delete.targets.is_empty() {
            (0..targets.len()).collect()
        } else {
            Vec::new()
        };
        for &name in &delete.targets {
            let named = self.targets_named(name, &targets);
            if named.is_empty() {
                let shown = self.source.shown(name);
                self.unresolved(
                    shown.clone(),
                    format!("`{shown}` is none of the statement's tables"),
                    name.first,
                );
            }
            written.extend(named);
        }
        let rows = self.rows_node();
        for index in written {
            self.write_rows(
                &targets[index],
                RowWrite {
                    event: RowEvent::Delete,
                    columns: Vec::new(),
                    rows,
                    place: delete.search.tables[0].place,
                },
            );
        }
        self.log_change();
        self.returning(delete.search.returning.as_ref(), targets.first())
    }

    /// The one table that a statement changes. It is stored, even if a CTE has its name.
    pub(crate) fn sole_target(&mut self, table: &TableRef) -> Option<Target> {
        let TableKind::Named(name, ref options) = table.kind else {
            return None;
        };
        self.validate_table_options(name, options);
        if let Some(range) = &options.period {
            self.filter_by_period(name, range);
        }
        self.in_clause(Clause::Target);
        Some(self.table_target(table, name))
    }

    /// Walks what picks the rows, and returns the tables that could be changed.
    fn pick_rows(&mut self, search: &Search) -> Vec<Target> {
        self.evaluate(&search.hints);
        let sole = if let [table] = &search.tables[..] {
            self.sole_target(table)
        } else {
            None
        };
        let targets = match sole {
            Some(target) => {
                self.rows().read(&target.relation);
                self.show_target(&target, &[]);
                vec![target]
            }
            None => {
                self.frame().targets = Some(Vec::new());
                self.from(&search.tables);
                self.frame().targets.take().unwrap_or_default()
            }
        };
        self.from(&search.others);
        self.filter(search.filter.as_ref());
        if let Some(cursor) = search.cursor {
            self.at_row_of_cursor(cursor);
        }
        self.order_and_limit(&search.tail, &[]);
        targets
    }
}
