//! WITH. Each CTE is walked once, in the scope where it was written, whether or not it is read.

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::columns::{Presence, QueryColumn, QueryColumns, QueryRelation};
use lineage_core::diagnostics::Clause;
use lineage_core::refresh::RelationalOperator;
use lineage_core::result::EdgeKind;
use lineage_core::symbol::Symbol;
use lineage_core::trace::Step;

use crate::syntax::{Cte, Ident, With};
use crate::walk::Walker;

/// An index into [`Ctes`].
pub(crate) type CteId = usize;

/// The CTEs in scope.
#[derive(Default)]
pub(crate) struct Ctes {
    entries: Vec<Entry>,
    latest: HashMap<Symbol, CteId>,
}

struct Entry {
    name: Symbol,
    /// The outer CTE of the same name.
    shadowed: Option<CteId>,
    state: State,
}

#[derive(Clone)]
enum State {
    /// Under RECURSIVE, with the depth of the scope and the number of CTEs that it sees.
    Waiting {
        cte: Arc<Cte>,
        depth: usize,
        sees: usize,
    },
    /// Being walked, with stand-ins for its result once its first arm is known.
    Open(Arc<Cte>, Option<QueryRelation>),
    Done(QueryRelation),
}

impl Ctes {
    fn push(&mut self, name: Symbol, state: State) {
        let shadowed = self.latest.insert(name, self.entries.len());
        self.entries.push(Entry {
            name,
            shadowed,
            state,
        });
    }

    fn split_off(&mut self, from: CteId) -> Vec<Entry> {
        let removed = self.entries.split_off(from);
        for entry in removed.iter().rev() {
            match entry.shadowed {
                Some(outer) => self.latest.insert(entry.name, outer),
                None => self.latest.remove(&entry.name),
            };
        }
        removed
    }
}

impl Walker<'_> {
    /// Runs `walk` with the CTEs of `with` in scope.
    pub(crate) fn with<T>(&mut self, with: Option<&With>, walk: impl FnOnce(&mut Self) -> T) -> T {
        let Some(with) = with else { return walk(self) };
        let (first, depth) = (self.ctes.entries.len(), self.scope.depth());
        let sees_later = with.is_recursive && self.rules.resolution.ctes_see_later_ones;
        for cte in &with.ctes {
            let (name, id) = (self.table_key(cte.name), self.ctes.entries.len());
            if with.is_recursive {
                let sees = if sees_later {
                    first + with.ctes.len()
                } else {
                    id + 1
                };
                self.ctes.push(
                    name,
                    State::Waiting {
                        cte: cte.clone(),
                        depth,
                        sees,
                    },
                );
            } else {
                let relation = self.query(&cte.query);
                let relation = self.complete(cte, &relation);
                self.ctes.push(name, State::Done(relation));
            }
            if with.is_recursive && !sees_later {
                self.awaken(id);
            }
        }
        (first..self.ctes.entries.len()).for_each(|id| self.awaken(id));
        let result = walk(self);
        self.ctes.split_off(first);
        result
    }

    /// The CTE that the table name `ident` means, if there is one.
    pub(crate) fn cte(&mut self, ident: Ident) -> Option<QueryRelation> {
        if self.ctes.entries.is_empty() {
            return None;
        }
        let key = self.table_key(ident);
        let id = *self.ctes.latest.get(&key)?;
        self.awaken(id);
        if let State::Done(relation) | State::Open(_, Some(relation)) = &self.ctes.entries[id].state
        {
            return Some(relation.clone());
        }
        let shown = self.source.identifier(ident).into_owned();
        self.unresolved(
            shown.clone(),
            format!("`{shown}` reads itself before an arm has given its columns"),
            ident,
        );
        Some(self.unknown_relation())
    }

    /// Lets the later arms of a recursive CTE read it, with the columns of its `first` arm.
    pub(crate) fn anchor(&mut self, id: CteId, first: &QueryRelation) {
        let State::Open(cte, None) = self.ctes.entries[id].state.clone() else {
            return;
        };
        let named = self.complete(&cte, first);
        let trace = &mut self.analysis.trace;
        let mut columns: Vec<QueryColumn> = named
            .columns
            .iter()
            .map(|&column| QueryColumn {
                value: trace.forward(),
                ..column
            })
            .collect();
        // Within the CTE, `*` leaves out the columns of SEARCH and CYCLE.
        let added = cte
            .traversals
            .iter()
            .map(|traversal| traversal.added.len())
            .sum();
        columns
            .iter_mut()
            .rev()
            .take(added)
            .for_each(|column| column.presence = Presence::Invisible);
        let stand_in = QueryRelation {
            columns: Rc::new(columns.into()),
            rows: trace.forward(),
            population: trace.forward(),
            operator: self.analysis.log_operator(RelationalOperator::WorkingTable),
        };
        self.ctes.entries[id].state = State::Open(cte, Some(stand_in));
    }

    /// Walks a CTE that is still waiting, whatever query has come to need it.
    fn awaken(&mut self, id: CteId) {
        let State::Waiting { cte, depth, sees } = &self.ctes.entries[id].state else {
            return;
        };
        let (cte, depth, sees) = (cte.clone(), *depth, *sees);
        self.ctes.entries[id].state = State::Open(cte.clone(), None);
        let (levels, hidden) = (self.scope.suspend(depth), self.ctes.split_off(sees));
        let relation = self.query_of(&cte.query, Some(id));
        let mut relation = self.complete(&cte, &relation);
        if let State::Open(_, Some(stand_in)) = &self.ctes.entries[id].state
            && let Some(working_table) = stand_in.operator
        {
            relation.operator = self.analysis.log_operator(RelationalOperator::Recursion {
                input: relation.operator,
                working_table,
                place: cte.name,
            });
        }
        self.scope.resume(levels);
        hidden
            .into_iter()
            .for_each(|entry| self.ctes.push(entry.name, entry.state));

        let open = std::mem::replace(
            &mut self.ctes.entries[id].state,
            State::Done(relation.clone()),
        );
        if let State::Open(_, Some(stand_in)) = open {
            let columns = stand_in
                .columns
                .iter()
                .zip(relation.columns.iter())
                .map(|(forward, column)| (forward.value, column.value));
            for (forward, node) in columns.chain([
                (stand_in.rows, relation.rows),
                (stand_in.population, relation.population),
            ]) {
                self.analysis.trace.bind(forward, node);
            }
        }
    }

    /// `relation` under the CTE's column list, with the columns that SEARCH and CYCLE add.
    fn complete(&mut self, cte: &Cte, relation: &QueryRelation) -> QueryRelation {
        if cte.columns.is_empty() && cte.traversals.is_empty() {
            return relation.clone();
        }
        let clause = std::mem::replace(&mut self.analysis.clause, Clause::With);
        let mut columns = QueryColumns::from(self.renamed(&relation.columns, &cte.columns));
        for traversal in &cte.traversals {
            let value = self.computed(Some(Step::new(traversal.op, traversal.tokens)), |walker| {
                for &key in &traversal.by {
                    match walker.column_among(&columns, key) {
                        Some(column) => walker.take_in(column.value, EdgeKind::Transformation),
                        None => walker.lacks_column("the CTE", key),
                    }
                }
            });
            columns.extend(
                self.labels(&traversal.added)
                    .into_iter()
                    .map(|name| QueryColumn::local(name, value)),
            );
        }
        self.in_clause(clause);
        QueryRelation {
            columns: Rc::new(columns),
            ..relation.clone()
        }
    }
}
