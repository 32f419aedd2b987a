//! INSERT, and the clauses that make it an upsert.

use std::rc::Rc;

use hashbrown::HashMap;
use lineage_core::columns::{Presence, QueryColumn, QueryColumns, QueryRelation};
use lineage_core::diagnostics::{Category, Clause};
use lineage_core::position::Fit;
use lineage_core::refresh::WriteMode;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::schema::RowEvent;
use lineage_core::scope::{Binding, NameMatch};
use lineage_core::span::TokenIndex;
use lineage_core::trace::{Certainty, Input, NodeId, Part};

use crate::syntax::{Assignee, Body, Conflict, Ident, Insert, InsertRows, Query};
use crate::walk::Walker;
use crate::walk::routine::RowWrite;
use crate::walk::stored::Target;

/// The columns that get values, in order: each column, whose value is its leaf, with the value that it gets.
pub(crate) type Filled = Vec<(QueryColumn, NodeId)>;

impl Walker<'_> {
    pub(crate) fn insert(&mut self, insert: &Insert) -> QueryRelation {
        let Some(target) = self.sole_target(&insert.table) else {
            return QueryRelation::constant(Vec::new());
        };
        if !insert.hints.is_empty() {
            self.within_level(|walker| walker.evaluate(&insert.hints));
        }
        let source = match &insert.rows {
            // The assignments of `INSERT ... SELECT ... ON DUPLICATE KEY UPDATE` see the SELECT's tables.
            InsertRows::Query(Query {
                with,
                body: Body::Select(select),
                tail,
                ..
            }) if insert
                .conflict
                .as_ref()
                .is_some_and(|conflict| conflict.sees_source) =>
            {
                let walk = |walker: &mut Self| {
                    let columns = walker.select(select, tail);
                    let source = walker.relation_of(columns);
                    walker.within_level(|walker| walker.insert_into(insert, &target, &source))
                };
                return self.with_ctes(with.as_ref(), |walker| walker.within_level(walk));
            }
            InsertRows::Query(
                query @ Query {
                    body: Body::Values(_),
                    ..
                },
            ) if self.rules.resolution.assigns_left_to_right => {
                self.filled_in_order = match &insert.columns {
                    Some(list) => list
                        .iter()
                        .map(|column| self.label(column.name.last()))
                        .collect(),
                    None => target.relation.listed().map(|column| column.name).collect(),
                };
                self.with_defaults(&target, |walker| walker.query(query))
            }
            InsertRows::Query(query) => self.query(query),
            InsertRows::Defaults | InsertRows::Set(_) => QueryRelation::constant(Vec::new()),
        };
        self.within_level(|walker| walker.insert_into(insert, &target, &source))
    }

    /// Pairs `values` with the columns of a `list` or, with no list, with those of the table. In a table of an
    /// external catalog, StarRocks leaves out the `static_columns`: `INSERT INTO t PARTITION (day = '2020-01-01')`.
    pub(crate) fn fill(
        &mut self,
        target: &Target,
        list: Option<&[Assignee]>,
        static_columns: &[Ident],
        values: &[QueryColumn],
        place: TokenIndex,
    ) -> Filled {
        self.in_clause(Clause::Target);
        let fixed: Vec<_> = static_columns
            .iter()
            .filter_map(|&ident| self.target_column(target, ident))
            .map(|column| column.value)
            .collect();
        if let Some(list) = list {
            let values = self
                .analysis
                .pair_by_position(list.len(), values, Fit::Exact, place);
            let fill = |(assignee, value): (&Assignee, NodeId)| {
                let column = self.target_column(target, assignee.name.last())?;
                Some((
                    column,
                    self.assigned_value(
                        assignee,
                        column.value,
                        NodeId::CONSTANT,
                        value,
                        Certainty::Certain,
                    ),
                ))
            };
            return list.iter().zip(values).filter_map(fill).collect();
        }
        if !target.is_known() {
            return self.fill_unknown(target, values, place);
        }
        let rules = &self.rules.resolution;
        let is_external = self.analysis.trace.stored(target.id).name.parts().len() > 2;
        let takes_value = |column: &QueryColumn| {
            !(is_external && fixed.contains(&column.value)
                || rules.insert_skips_generated && column.presence == Presence::Generated)
        };
        let slots: Vec<QueryColumn> = target.relation.listed().filter(takes_value).collect();
        let fit = if rules.short_lists {
            Fit::FewerValues
        } else {
            Fit::Exact
        };
        // The columns that a short list does not reach get their defaults, as if a list of names had left them out.
        let is_counted = rules.short_lists && !values.iter().any(QueryColumn::is_unknown);
        let given = if is_counted {
            values.len()
        } else {
            slots.len()
        };
        let values = self
            .analysis
            .pair_by_position(slots.len(), values, fit, place);
        slots.into_iter().zip(values).take(given).collect()
    }

    /// Gives each of `values` to the target's column of the same name.
    pub(crate) fn fill_by_name(
        &mut self,
        target: &Target,
        values: &[QueryColumn],
        place: TokenIndex,
    ) -> Filled {
        let mut filled = Vec::new();
        let known = QueryColumns::from(values.to_vec());
        for value in values {
            match (value.is_unknown(), target.is_known()) {
                (true, false) => filled.push((target.relation.columns[0], value.value)),
                (true, true) => {
                    // Any column that no other value names may be among the unknown ones.
                    for column in target
                        .relation
                        .listed()
                        .filter(|column| known.named(column.name.key, 0).is_empty())
                    {
                        let read = self.analysis.pick(*value, column.name).value;
                        let input = Input {
                            certainty: Certainty::Assumed,
                            ..Input::new(read, EdgeKind::Identity)
                        };
                        filled.push((column, self.analysis.trace.value(None, [input])));
                    }
                }
                (false, _) => match NameMatch::among(&target.relation.columns, value.name.key, 0) {
                    Some(found) => filled.push((
                        self.analysis.pick(found.candidates[0], value.name),
                        value.value,
                    )),
                    None => {
                        let shown = self.analysis.trace.symbols.get(value.name.shown).to_owned();
                        self.unresolved(
                            shown.clone(),
                            format!("the target has no column `{shown}`"),
                            place,
                        );
                    }
                },
            }
        }
        filled
    }

    /// Writes the rows of `source` to `target`, and returns the result of RETURNING.
    fn insert_into(
        &mut self,
        insert: &Insert,
        target: &Target,
        source: &QueryRelation,
    ) -> QueryRelation {
        let place = insert.table.place;
        self.read(source, place);
        let filled = match &insert.rows {
            InsertRows::Defaults => {
                let named = insert.columns.iter().flatten();
                named
                    .filter_map(|column| {
                        Some((
                            self.target_column(target, column.name.last())?,
                            NodeId::CONSTANT,
                        ))
                    })
                    .collect()
            }
            InsertRows::Set(assignments) => self.with_defaults(target, |walker| {
                let assigned = walker.assignments(assignments, std::slice::from_ref(target));
                assigned
                    .into_iter()
                    .map(|assigned| (assigned.column, assigned.value))
                    .collect()
            }),
            InsertRows::Query(_) if insert.by_name => {
                self.fill_by_name(target, &source.columns, place)
            }
            InsertRows::Query(_) => self.fill(
                target,
                insert.columns.as_deref(),
                &insert.static_columns,
                &source.columns,
                place,
            ),
        };
        self.validate_insert_list(insert, &filled);
        self.validate_inserted(insert, &filled);
        let mut updated = Vec::new();
        let columns: Vec<(NodeId, NodeId)> = filled
            .iter()
            .map(|(column, value)| (column.value, *value))
            .collect();
        self.validate_upsert_names(insert, target);
        self.show_target(target, &[]);
        if let Some(conflict) = &insert.conflict {
            let start = self.scope.mark();
            let proposed = self.after_triggers(target, &filled, place);
            updated = self.on_conflict(conflict, target, &proposed);
            // RETURNING does not see the proposed row.
            let end = self.scope.mark();
            self.scope.take_columns(start);
            self.scope.unbind(start, end);
        }
        let rows = self.rows_node();
        let write = |event, columns| RowWrite {
            event,
            columns,
            rows,
            place,
        };
        self.write_rows(target, write(RowEvent::Insert, columns));
        self.surely_inserts = false;
        if !updated.is_empty() {
            self.write_rows(target, write(RowEvent::Update, updated));
        }
        // REPLACE deletes the row that is in the way.
        if self.source.word(0) == "replace" {
            self.write_rows(target, write(RowEvent::Delete, Vec::new()));
        }
        self.log_insert(insert, target, source, &filled);
        self.returning(insert.returning.as_ref(), Some(target))
    }

    fn log_insert(
        &mut self,
        insert: &Insert,
        target: &Target,
        source: &QueryRelation,
        filled: &Filled,
    ) {
        if !self.analysis.wants_refresh {
            return;
        }
        // Merges are reported under the names of the target's columns, if it is known which column each value fills.
        let columns = if filled.len() == source.columns.len() && target.is_known() {
            filled.iter().map(|&(column, _)| column).collect()
        } else {
            source.columns.to_vec()
        };
        let mode = if insert.drops_duplicates || insert.conflict.is_some() {
            WriteMode::Upsert
        } else {
            WriteMode::Add
        };
        self.log_write(mode, columns, &source.columns, insert.table.place);
        self.log_upsert_if_keyed(target.id, insert.table.place);
    }

    /// Runs `walk` with the columns of the new row in scope, as in MySQL's `VALUES (1, DEFAULT(a))`.
    fn with_defaults<T>(&mut self, target: &Target, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.within_level(|walker| {
            let defaults: Vec<QueryColumn> = target
                .relation
                .columns
                .iter()
                .map(|&column| QueryColumn {
                    value: NodeId::CONSTANT,
                    ..column
                })
                .collect();
            walker.add_to_scope(
                Rc::new(defaults.into()),
                Some(target.key),
                target.full_name.clone(),
                &[],
            );
            walk(walker)
        })
    }

    /// With no column list and an unknown table, only positions are known, and only up to the first `*`.
    fn fill_unknown(
        &mut self,
        target: &Target,
        values: &[QueryColumn],
        place: TokenIndex,
    ) -> Filled {
        if values
            .iter()
            .any(|value| !self.analysis.trace.is_constant(value.value))
        {
            let name = self.analysis.trace.stored(target.id).name.to_string();
            let message = format!(
                "the columns of `{name}` are unknown, and the statement does not list them"
            );
            self.analysis
                .diagnose(Category::Unresolved, Some(name), message, place);
        }
        let wildcard = target.relation.columns[0];
        let counted = values
            .iter()
            .take_while(|value| !value.is_unknown())
            .count();
        let fill = |(index, value): (usize, &QueryColumn)| {
            let part = if index < counted {
                Part::Ordinal(index as u32)
            } else {
                Part::Wildcard
            };
            (
                QueryColumn {
                    value: self.analysis.trace.leaf(target.id, part),
                    ..wildcard
                },
                value.value,
            )
        };
        values.iter().enumerate().map(fill).collect()
    }

    /// Walks ON CONFLICT or ON DUPLICATE KEY UPDATE. Returns each leaf that its update writes, with its value.
    fn on_conflict(
        &mut self,
        conflict: &Conflict,
        target: &Target,
        filled: &Filled,
    ) -> Vec<(NodeId, NodeId)> {
        self.in_clause(Clause::OnConflict);
        self.validate_conflict(target, conflict);
        for key in &conflict.keys {
            let node = self.step(Op::OnConflict, key);
            self.rows().decide(EdgeKind::Distinct, node);
        }
        if let Some(filter) = &conflict.key_filter {
            self.predicate(filter, Op::Where, EdgeKind::Filter);
        }
        let mut proposed = self.proposed_row(target, filled);
        self.frame().proposed = Some(proposed.clone());
        if !conflict.row_alias.columns.is_empty() {
            let values: Vec<QueryColumn> = filled
                .iter()
                .map(|&(column, value)| QueryColumn::local(column.name, value))
                .collect();
            proposed = Rc::new(self.renamed(&values, &conflict.row_alias.columns).into());
            self.scope.expose(proposed.iter().copied());
        }
        let alias = conflict.row_alias.name.map(|alias| self.table_key(alias));
        if let Some(name) = alias.or(conflict
            .proposed_name
            .map(|name| self.analysis.trace.symbols.intern(name)))
        {
            self.scope.bind(Binding {
                name,
                stored: None,
                columns: proposed,
            });
        }
        self.filter(conflict.filter.as_ref());
        self.assignments(&conflict.assignments, std::slice::from_ref(target))
            .iter()
            .map(|assigned| assigned.pair())
            .collect()
    }

    /// The target's columns, each with the value that the INSERT proposes for it.
    fn proposed_row(&mut self, target: &Target, filled: &Filled) -> Rc<QueryColumns> {
        let mut inputs: HashMap<NodeId, Vec<Input>> = HashMap::new();
        let mut columns = target.relation.columns.to_vec();
        for &(column, value) in filled {
            // A name could be any of the values that are known only by position.
            let (leaf, certainty) = if column.is_unknown() {
                (columns[0].value, Certainty::Ambiguous)
            } else {
                (column.value, Certainty::Certain)
            };
            let values = inputs.entry(leaf).or_default();
            if values.is_empty() && !target.is_known() && !column.is_unknown() {
                columns.push(column);
            }
            values.push(Input {
                certainty,
                ..Input::new(value, EdgeKind::Identity)
            });
        }
        for column in &mut columns {
            column.value = self
                .analysis
                .trace
                .value(None, inputs.remove(&column.value).unwrap_or_default());
        }
        Rc::new(columns.into())
    }
}
