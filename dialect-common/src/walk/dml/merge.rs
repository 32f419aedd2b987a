//! MERGE.

use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::diagnostics::Clause;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::schema::RowEvent;
use lineage_core::scope::Mark;
use lineage_core::trace::NodeId;

use super::assign::Assigned;
use crate::syntax::{Merge, MergeAction, MergeClause, MergeSides};
use crate::walk::Walker;
use crate::walk::routine::RowWrite;
use crate::walk::stored::Target;

impl Walker<'_> {
    pub(crate) fn merge(&mut self, merge: &Merge) -> QueryRelation {
        let Some(target) = self.sole_target(&merge.table) else {
            return QueryRelation::constant(Vec::new());
        };
        self.rows().read(&target.relation);
        // `RETURNING *` gives the source's columns first.
        self.from(std::slice::from_ref(&merge.source));
        let source = self.scope.columns().to_vec();
        let after_source = self.scope.mark();
        self.show_target(&target, &[]);
        self.in_clause(Clause::Join);
        self.predicate(&merge.on, Op::Join, EdgeKind::Join);
        let mut written = Vec::new();
        for clause in &merge.clauses {
            written.push(
                self.with_sides_visible(clause.sees, &target, after_source, |walker| {
                    walker.merge_clause(clause, &target, &source)
                }),
            );
        }
        let rows = self.rows_node();
        self.analysis.write(target.id, [], rows);
        for (clause, columns) in merge.clauses.iter().zip(written) {
            let event = match clause.action {
                MergeAction::DoNothing => continue,
                MergeAction::Delete => RowEvent::Delete,
                _ if clause.sees == MergeSides::Source => RowEvent::Insert,
                _ => RowEvent::Update,
            };
            self.write_rows(
                &target,
                RowWrite {
                    event,
                    columns,
                    rows,
                    place: clause.place,
                },
            );
        }
        self.log_change();
        self.returning(merge.returning.as_ref(), Some(&target))
    }

    /// Runs `walk` with only the `sides` that a clause has a row of. WHEN NOT MATCHED sees only the source,
    /// and WHEN NOT MATCHED BY SOURCE only the target.
    fn with_sides_visible<T>(
        &mut self,
        sides: MergeSides,
        target: &Target,
        after_source: Mark,
        walk: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let floor = self.scope.set_floor(if sides == MergeSides::Target {
            after_source
        } else {
            Mark::default()
        });
        if sides == MergeSides::Source {
            let end = self.scope.mark();
            self.scope.take_columns(after_source);
            self.scope.unbind(after_source, end);
        }
        let result = walk(self);
        if sides == MergeSides::Source {
            self.show_target(target, &[]);
        }
        self.scope.set_floor(floor);
        result
    }

    /// Walks one WHEN clause. Returns each leaf of the target that it writes, with its value.
    fn merge_clause(
        &mut self,
        clause: &MergeClause,
        target: &Target,
        source: &[QueryColumn],
    ) -> Vec<(NodeId, NodeId)> {
        self.in_clause(Clause::When);
        if let Some(condition) = &clause.condition {
            self.predicate(condition, Op::When, EdgeKind::Filter);
        }
        let filled = match &clause.action {
            MergeAction::Delete | MergeAction::DoNothing | MergeAction::InsertDefaults => {
                Vec::new()
            }
            MergeAction::Update(assignments) => {
                return self
                    .assignments(assignments, std::slice::from_ref(target))
                    .iter()
                    .map(Assigned::pair)
                    .collect();
            }
            MergeAction::Insert(list, values) => {
                let mark = self.term_mark();
                let values = self.row(values);
                self.log_operation(mark, "set");
                self.fill(target, list.as_deref(), &[], &values, clause.place)
            }
            MergeAction::ByName => {
                let is_wanted = |value: &&QueryColumn| {
                    value.is_unknown()
                        || !target.is_known()
                        || !target.relation.columns.named(value.name.key, 0).is_empty()
                };
                let values = self.analysis.expand_star(
                    &source.iter().filter(is_wanted).copied().collect::<Vec<_>>(),
                    clause.place,
                );
                self.fill_by_name(target, &values, clause.place)
            }
        };
        filled
            .into_iter()
            .map(|(column, value)| (column.value, value))
            .collect()
    }
}
