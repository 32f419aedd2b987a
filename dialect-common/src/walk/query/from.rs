//! FROM: tables, their aliases, and joins.

use std::rc::Rc;

use lineage_core::columns::{Presence, QueryColumn, QueryColumns, QueryRelation};
use lineage_core::diagnostics::{Category, Clause};
use lineage_core::join::Kept;
use lineage_core::name::RelationName;
use lineage_core::position::Fit;
use lineage_core::refresh::{OperatorId, PlacedTerm, RelationalOperator};
use lineage_core::result::{EdgeKind, Op};
use lineage_core::scope::{Binding, Mark};
use lineage_core::span::Tokens;
use lineage_core::symbol::Symbol;
use lineage_core::trace::Step;

use crate::stack;
use crate::syntax::{Alias, Ident, Join, JoinCondition, Name, Shows, Spanned, TableKind, TableRef};
use crate::walk::Walker;

impl Walker<'_> {
    /// Brings `tables` into the innermost query.
    pub fn from(&mut self, tables: &[TableRef]) {
        for table in tables {
            let operator = self.table(table);
            self.log_table(operator, table.place);
        }
    }

    /// Makes the columns of one item of FROM visible. Returns the logged operator that gives its rows.
    fn table(&mut self, table: &TableRef) -> Option<OperatorId> {
        self.in_clause(Clause::From);
        let (relation, own_name) = match &table.kind {
            TableKind::Named(name, options) => {
                return self.named_table(table, *name, options.sample.as_ref());
            }
            TableKind::Derived {
                query,
                is_lateral: true,
            } => (self.query(query), None),
            TableKind::Derived {
                query,
                is_lateral: false,
            } => {
                let end = self.scope.mark();
                let floor = self.scope.set_floor(end);
                let relation = self.query(query);
                self.scope.set_floor(floor);
                (relation, None)
            }
            TableKind::Functions {
                functions,
                has_ordinality,
            } => self.table_functions(functions, *has_ordinality, &table.alias),
            TableKind::Document(document) => {
                (self.document_table(document), Some(document.function))
            }
            TableKind::Joined(first, joins) => {
                return stack::deeper(|| self.joined(first, joins, &table.alias));
            }
            TableKind::Nothing => return None,
            TableKind::Pivot(pivot) => (self.pivot(pivot), None),
            TableKind::External(location) => (self.external_relation(location), None),
            TableKind::ForeignQuery => {
                let message = "the columns of another engine's query cannot be known";
                self.analysis
                    .diagnose(Category::Unresolved, None, message.into(), table.place);
                (self.unknown_relation(), None)
            }
        };
        self.local_table(relation, own_name, &table.alias)
    }

    /// A table, a view or a CTE, with the arguments of its TABLESAMPLE.
    fn named_table(
        &mut self,
        table: &TableRef,
        name: Name,
        sample: Option<&Spanned>,
    ) -> Option<OperatorId> {
        if let Some(sample) = sample {
            let node = self.step(Op::Tablesample, sample);
            // Like LIMIT, it says how many rows are taken.
            self.rows().decide(EdgeKind::Sort, node);
        }
        let cte = if name.parts == 1 {
            self.cte(name.first)
        } else {
            None
        };
        let input = match cte {
            Some(cte) => self.local_table(cte, Some(name.first), &table.alias),
            None => self.stored_table(name, &table.alias),
        };
        if sample.is_none() {
            return input;
        }
        self.analysis.log_operator(RelationalOperator::Sample {
            input,
            what: "a sample",
            place: table.place,
        })
    }

    /// An item of FROM that is not stored. With no alias, it goes by its `own_name`, as a CTE or a function does.
    fn local_table(
        &mut self,
        mut relation: QueryRelation,
        own_name: Option<Ident>,
        alias: &Alias,
    ) -> Option<OperatorId> {
        self.rows().read(&relation);
        self.log_columns(&mut relation.columns);
        let name = alias.name.or(own_name).map(|ident| self.table_key(ident));
        self.show(relation.columns, name, None, &alias.columns);
        self.log_loose_terms_over(relation.operator)
    }

    /// Makes `columns` visible, both bare and under `name`.
    pub(crate) fn show(
        &mut self,
        mut columns: Rc<QueryColumns>,
        name: Option<Symbol>,
        stored: Option<RelationName>,
        list: &[Ident],
    ) {
        if !self.analysis.afford(columns.len() / 4) {
            return;
        }
        if !list.is_empty() {
            columns = Rc::new(self.renamed(&columns, list).into());
        }
        self.scope.expose(columns.iter().copied());
        if let Some(name) = name {
            self.scope.bind(Binding {
                name,
                stored,
                columns,
            });
        }
    }

    /// `columns` under the names of a column list, if there is one.
    pub(crate) fn renamed(&mut self, columns: &[QueryColumn], list: &[Ident]) -> Vec<QueryColumn> {
        let Some(&place) = list.first() else {
            return columns.to_vec();
        };
        let fit = if self.rules.resolution.short_lists {
            Fit::MoreValues
        } else {
            Fit::Exact
        };
        let names = self.labels(list);
        self.analysis.rename(columns, &names, fit, place)
    }

    fn stored_table(&mut self, name: Name, alias: &Alias) -> Option<OperatorId> {
        let mut target = self.target(name, alias.name);
        let scan = target.relation.operator;
        self.rows().read(&target.relation);
        self.log_columns(&mut target.relation.columns);
        self.show_target(&target, &alias.columns);
        if let Some(targets) = &mut self.frame().targets {
            targets.push(target);
        }
        self.log_loose_terms_over(scan)
    }

    fn joined(&mut self, first: &TableRef, joins: &[Join], alias: &Alias) -> Option<OperatorId> {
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
            let (end, name) = (self.scope.mark(), self.table_key(name));
            self.scope.unbind(start, end);
            self.show(Rc::new(columns.into()), Some(name), None, &alias.columns);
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
        let (end, right, left) = (
            self.scope.mark(),
            self.scope.take_columns(middle),
            self.scope.take_columns(start),
        );
        let shown = match join.shows {
            Shows::Both => None,
            Shows::Left => Some((left.clone(), middle, end)),
            Shows::Right => Some((right.clone(), start, middle)),
        };
        let mut columns = if merges {
            self.merged(join, [left.into(), right.into()])
        } else {
            Vec::new()
        };
        if let Some((side, hidden_start, hidden_end)) = shown {
            self.analysis.afford(side.len() / 8);
            self.scope.unbind(hidden_start, hidden_end);
            columns = side;
        }
        self.scope.expose(columns);
    }

    fn merged(&mut self, join: &Join, sides: [QueryColumns; 2]) -> Vec<QueryColumn> {
        let (using, alias, step) = match &join.condition {
            JoinCondition::Using {
                columns,
                alias,
                tokens,
            } => (
                Some(
                    columns
                        .iter()
                        .map(|&ident| (self.label(ident), ident))
                        .collect(),
                ),
                *alias,
                Step::new(operation(join), *tokens),
            ),
            &JoinCondition::Natural(start) => (
                None,
                None,
                Step::new(
                    operation(join),
                    Tokens {
                        start,
                        end: start + 1,
                    },
                ),
            ),
            JoinCondition::None | JoinCondition::On(_) => return Vec::new(),
        };
        let merged = self.analysis.merge_columns(
            sides,
            using,
            join.kept,
            self.rules.resolution.merge_order,
            join.table.place,
        );
        let keys = self.computed(Some(step), |walker| {
            merged
                .keys
                .iter()
                .for_each(|&key| walker.take_in(key, EdgeKind::Identity))
        });
        self.rows().decide(EdgeKind::Join, keys);
        if let Some(alias) = alias {
            let (name, columns) = (
                self.table_key(alias),
                Rc::new(merged.columns[..merged.count].to_vec().into()),
            );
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
