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
    entries: Vec<CteEntry>,
    /// The innermost CTE of each name.
    latest: HashMap<Symbol, CteId>,
}

struct CteEntry {
    name: Symbol,
    /// The outer CTE of the same name.
    shadowed: Option<CteId>,
    state: CteState,
}

#[derive(Clone)]
enum CteState {
    /// It is under RECURSIVE and has not been walked yet.
    Waiting {
        cte: Arc<Cte>,
        /// The number of levels that the scope had where it was written.
        depth: usize,
        /// The number of CTEs that it can read, counted from the outermost.
        visible: usize,
    },
    /// It is being walked. Once its first arm is known, it has a working table for the later arms to read.
    Open(Arc<Cte>, Option<QueryRelation>),
    Done(QueryRelation),
}

impl Ctes {
    fn push(&mut self, name: Symbol, state: CteState) {
        let shadowed = self.latest.insert(name, self.entries.len());
        self.entries.push(CteEntry {
            name,
            shadowed,
            state,
        });
    }

    /// Takes the CTEs from `from` on out of scope, which uncovers those that they shadow.
    fn split_off(&mut self, from: CteId) -> Vec<CteEntry> {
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
    ///
    /// Under RECURSIVE, PostgreSQL lets a CTE read a later one: `WITH RECURSIVE a AS (TABLE b), b AS (...)`. So all
    /// are declared first, and each is walked when it is first read, or else at the end of the list.
    pub(crate) fn with_ctes<T>(
        &mut self,
        with: Option<&With>,
        walk: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let Some(with) = with else { return walk(self) };
        let first = self.ctes.entries.len();
        let end = first + with.ctes.len();
        let depth = self.scope.depth();
        let sees_later = self.rules.resolution.ctes_see_later_ones;
        for (id, cte) in (first..).zip(&with.ctes) {
            let name = self.table_key(cte.name);
            if !with.is_recursive {
                let relation = self.query(&cte.query);
                let relation = self.apply_cte_clauses(cte, &relation);
                self.ctes.push(name, CteState::Done(relation));
                continue;
            }
            let waiting = CteState::Waiting {
                cte: cte.clone(),
                depth,
                visible: if sees_later { end } else { id + 1 },
            };
            self.ctes.push(name, waiting);
            if !sees_later {
                self.walk_cte_if_waiting(id);
            }
        }
        for id in first..end {
            self.walk_cte_if_waiting(id);
        }
        let result = walk(self);
        self.ctes.split_off(first);
        result
    }

    /// The CTE that the table name `ident` means, if there is one.
    pub(crate) fn find_cte(&mut self, ident: Ident) -> Option<QueryRelation> {
        if self.ctes.entries.is_empty() {
            return None;
        }
        let key = self.table_key(ident);
        let id = *self.ctes.latest.get(&key)?;
        self.walk_cte_if_waiting(id);
        if let CteState::Done(relation) | CteState::Open(_, Some(relation)) =
            &self.ctes.entries[id].state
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

    /// Lets the later arms of a recursive CTE read it, as a working table with the columns of its `first` arm.
    ///
    /// ```sql
    /// WITH RECURSIVE r (n) AS (SELECT a FROM t UNION ALL SELECT n + 1 FROM r) ...
    /// ```
    ///
    /// The n in the second arm is a forward node. Once the whole CTE is walked, it is bound to the CTE's own n.
    pub(crate) fn open_working_table(&mut self, id: CteId, first: &QueryRelation) {
        let CteState::Open(cte, None) = self.ctes.entries[id].state.clone() else {
            return;
        };
        let mut columns = self.apply_cte_clauses(&cte, first).columns.to_vec();
        for column in &mut columns {
            column.value = self.analysis.trace.forward();
        }
        // Within the CTE, `*` leaves out the columns of SEARCH and CYCLE.
        let added = cte.traversals.iter().map(|clause| clause.added.len()).sum();
        for column in columns.iter_mut().rev().take(added) {
            column.presence = Presence::Invisible;
        }
        let working_table = QueryRelation {
            columns: Rc::new(columns.into()),
            rows: self.analysis.trace.forward(),
            population: self.analysis.trace.forward(),
            operator: self.analysis.log_operator(RelationalOperator::WorkingTable),
        };
        self.ctes.entries[id].state = CteState::Open(cte, Some(working_table));
    }

    /// Walks a CTE that is still waiting. Whatever query has come to need it, it sees only the names and the CTEs
    /// that were in scope where it was written.
    fn walk_cte_if_waiting(&mut self, id: CteId) {
        let CteState::Waiting {
            ref cte,
            depth,
            visible,
        } = self.ctes.entries[id].state
        else {
            return;
        };
        let cte = cte.clone();
        self.ctes.entries[id].state = CteState::Open(cte.clone(), None);
        let hidden_levels = self.scope.suspend(depth);
        let hidden_ctes = self.ctes.split_off(visible);
        let relation = self.query_of(&cte.query, Some(id));
        let mut relation = self.apply_cte_clauses(&cte, &relation);
        self.scope.resume(hidden_levels);
        for entry in hidden_ctes {
            self.ctes.push(entry.name, entry.state);
        }
        if let CteState::Open(_, Some(working_table)) = self.ctes.entries[id].state.clone() {
            self.close_working_table(&working_table, &mut relation, cte.name);
        }
        self.ctes.entries[id].state = CteState::Done(relation);
    }

    /// Makes the `working_table` of the recursive CTE `name` stand for its `result`.
    fn close_working_table(
        &mut self,
        working_table: &QueryRelation,
        result: &mut QueryRelation,
        name: Ident,
    ) {
        let trace = &mut self.analysis.trace;
        for (forward, column) in working_table.columns.iter().zip(result.columns.iter()) {
            trace.bind(forward.value, column.value);
        }
        trace.bind(working_table.rows, result.rows);
        trace.bind(working_table.population, result.population);
        if let Some(working_table) = working_table.operator {
            result.operator = self.analysis.log_operator(RelationalOperator::Recursion {
                input: result.operator,
                working_table,
                place: name,
            });
        }
    }

    /// `relation` under the CTE's column list, with the columns that SEARCH and CYCLE add.
    fn apply_cte_clauses(&mut self, cte: &Cte, relation: &QueryRelation) -> QueryRelation {
        if cte.columns.is_empty() && cte.traversals.is_empty() {
            return relation.clone();
        }
        let clause = std::mem::replace(&mut self.analysis.clause, Clause::With);
        let mut columns = QueryColumns::from(self.renamed(&relation.columns, &cte.columns));
        for traversal in &cte.traversals {
            let value = self.computed(Some(Step::new(traversal.op, traversal.tokens)), |walker| {
                for &key in &traversal.by {
                    match walker.column_among(&columns, key) {
                        Some(column) => walker.add_input(column.value, EdgeKind::Transformation),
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
