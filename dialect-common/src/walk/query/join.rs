//! Joins: their conditions, and the columns that they give.

use std::rc::Rc;

use lineage_core::columns::{Presence, QueryColumn, QueryColumns};
use lineage_core::diagnostics::Clause;
use lineage_core::join::Kept;
use lineage_core::refresh::{OperatorId, PlacedTerm};
use lineage_core::result::{EdgeKind, Op};
use lineage_core::scope::{Binding, Mark};
use lineage_core::span::Tokens;
use lineage_core::trace::Step;

use crate::syntax::{Alias, Join, JoinCondition, Shows, TableRef};
use crate::walk::Walker;

impl Walker<'_> {
    /// `first JOIN ... JOIN ...`. An alias, as in `(t JOIN u USING (k)) AS j`, hides the names of the tables within.
    pub(super) fn joined(
        &mut self,
        first: &TableRef,
        joins: &[Join],
        alias: &Alias,
    ) -> Option<OperatorId> {
        let start = self.scope.mark();
        let mut left = self.table(first);
        for join in joins {
            let middle = self.scope.mark();
            let right = self.table(&join.table);
            self.in_clause(Clause::Join);
            let condition = self.join_condition(join, start);
            self.arrange_joined_columns(join, start, middle);
            left = self.log_join(left, right, join, condition);
        }
        if let Some(name) = alias.name {
            let mut columns = self.scope.take_columns(start);
            columns.retain(|column| column.presence != Presence::System);
            let end = self.scope.mark();
            let name = self.table_key(name);
            self.scope.unbind(start, end);
            self.add_to_scope(Rc::new(columns.into()), Some(name), None, &alias.columns);
        }
        left
    }

    /// Walks the hints and the ON of a join, which see only the tables from `start` on. Returns the term of ON.
    fn join_condition(&mut self, join: &Join, start: Mark) -> Option<PlacedTerm> {
        let floor = self.scope.set_floor(start);
        self.evaluate(&join.hints);
        let mut term = None;
        if let JoinCondition::On(condition) = &join.condition {
            self.predicate(condition, operation(join), EdgeKind::Join);
            term = self.take_term(condition);
        }
        self.scope.set_floor(floor);
        term
    }

    /// Replaces the columns of the left side, which run from `start` to `middle`, and those of the right, which
    /// follow, with those of the join. USING and NATURAL merge some, and a semi or anti join shows only one side's.
    fn arrange_joined_columns(&mut self, join: &Join, start: Mark, middle: Mark) {
        let merges = matches!(
            join.condition,
            JoinCondition::Using { .. } | JoinCondition::Natural(_)
        );
        if !merges && join.shows == Shows::Both {
            return;
        }
        let end = self.scope.mark();
        let right = self.scope.take_columns(middle);
        let left = self.scope.take_columns(start);
        let shown = match join.shows {
            Shows::Both => None,
            Shows::Left => Some((left.clone(), middle, end)),
            Shows::Right => Some((right.clone(), start, middle)),
        };
        let mut columns = if merges {
            self.merge_join_columns(join, [left.into(), right.into()])
        } else {
            Vec::new()
        };
        if let Some((mut side, hidden_start, hidden_end)) = shown {
            // The columns of USING come first even so.
            if let JoinCondition::Using { columns: using, .. } = &join.condition {
                let keys = self.labels(using);
                side.sort_by_cached_key(|column| {
                    let position = keys.iter().position(|name| name.key == column.name.key);
                    position.unwrap_or(usize::MAX)
                });
            }
            self.analysis.afford(side.len() / 8);
            self.scope.unbind(hidden_start, hidden_end);
            columns = side;
        }
        self.scope.expose(columns);
    }

    /// The columns of a join with USING or NATURAL, whose keys decide the rows.
    fn merge_join_columns(&mut self, join: &Join, sides: [QueryColumns; 2]) -> Vec<QueryColumn> {
        let (using, tokens) = match join.condition {
            JoinCondition::Using {
                ref columns,
                tokens,
                ..
            } => {
                let names = columns.iter().map(|&ident| (self.label(ident), ident));
                (Some(names.collect()), tokens)
            }
            JoinCondition::Natural(start) => (
                None,
                Tokens {
                    start,
                    end: start + 1,
                },
            ),
            JoinCondition::None | JoinCondition::On(_) => return Vec::new(),
        };
        let order = self.rules.resolution.merge_order;
        let merged = self
            .analysis
            .merge_columns(sides, using, join.kept, order, join.table.place);
        for &[left, right] in merged
            .keys
            .as_chunks()
            .0
            .iter()
            .filter(|_| self.session.has_journal())
            .collect::<Vec<_>>()
        {
            let [left, right] = [left, right].map(|value| self.column_type(value).into());
            self.compare_types(left, right, join.table.place);
        }
        let keys = self.computed(Some(Step::new(operation(join), tokens)), |walker| {
            for &key in &merged.keys {
                walker.add_input(key, EdgeKind::Identity);
            }
        });
        self.rows().decide(EdgeKind::Join, keys);
        // `USING (k) AS j` lets the merged columns be qualified: `j.k`.
        if let JoinCondition::Using {
            alias: Some(alias), ..
        } = join.condition
        {
            let name = self.table_key(alias);
            let columns = Rc::new(merged.columns[..merged.count].to_vec().into());
            self.scope.bind(Binding {
                name,
                stored: None,
                columns,
            });
        }
        merged.columns
    }
}

fn operation(join: &Join) -> Op {
    match join.kept {
        Kept::Neither => Op::Join,
        Kept::Left => Op::LeftJoin,
        Kept::Right => Op::RightJoin,
        Kept::Both => Op::FullJoin,
    }
}
