//! FROM: tables, their aliases, and joins.

use std::rc::Rc;

use lineage_core::columns::{Presence, QueryColumn, QueryColumns};
use lineage_core::diagnostics::{Category, Clause};
use lineage_core::join::Kept;
use lineage_core::name::RelationName;
use lineage_core::position::Fit;
use lineage_core::result::{EdgeKind, Hazard, Op};
use lineage_core::scope::{Binding, Mark};
use lineage_core::span::Tokens;
use lineage_core::symbol::Symbol;
use lineage_core::trace::Step;

use super::Walker;
use super::growth::Polarity;
use crate::stack;
use crate::syntax::{Alias, Ident, Join, JoinCondition, Name, Shows, TableKind, TableRef};

impl Walker<'_> {
    /// Brings `tables` into the innermost query.
    pub fn from(&mut self, tables: &[TableRef]) {
        tables.iter().for_each(|table| self.table(table));
    }

    pub(super) fn table(&mut self, table: &TableRef) {
        self.in_clause(Clause::From);
        let (relation, own_name) = match &table.kind {
            TableKind::Named(name, options) => {
                if let Some(sample) = &options.sample {
                    let node = self.step(Op::Tablesample, sample);
                    // Like LIMIT, it says how many rows are taken.
                    self.rows().decide(EdgeKind::Sort, node);
                    if self.analysis.wants_refresh {
                        self.frame()
                            .growth
                            .hazard(Hazard::Chance, "a sample".into(), table.place);
                    }
                }
                match (name.parts == 1).then(|| self.cte(name.first)).flatten() {
                    Some(cte) => (cte, Some(name.first)),
                    None => return self.stored_table(*name, &table.alias),
                }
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
                let growth = stack::deeper(|| {
                    self.apart(|walker| walker.joined(first, joins, &table.alias))
                });
                return self.frame().growth.meet(growth, table.place);
            }
            TableKind::Nothing => return,
            TableKind::Pivot(pivot) => (self.pivot(pivot), None),
            TableKind::External(location) => (self.external_relation(location), None),
            TableKind::ForeignQuery => {
                let message = "the columns of another engine's query cannot be known";
                self.analysis
                    .diagnose(Category::Unresolved, None, message.into(), table.place);
                (self.unknown_relation(), None)
            }
        };
        self.read(&relation, table.place);
        let name = table
            .alias
            .name
            .or(own_name)
            .map(|ident| self.table_key(ident));
        self.show(relation.columns, name, None, &table.alias.columns);
    }

    /// Makes `columns` visible, both bare and under `name`.
    pub(super) fn show(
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
    pub(super) fn renamed(&mut self, columns: &[QueryColumn], list: &[Ident]) -> Vec<QueryColumn> {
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

    fn stored_table(&mut self, name: Name, alias: &Alias) {
        let target = self.target(name, alias.name);
        self.read(&target.relation, name.first);
        self.show_target(&target, &alias.columns);
        if let Some(targets) = &mut self.frame().targets {
            targets.push(target);
        }
    }

    fn joined(&mut self, first: &TableRef, joins: &[Join], alias: &Alias) {
        let start = self.scope.mark();
        self.table(first);
        for join in joins {
            let middle = self.scope.mark();
            let right = self.apart(|walker| walker.table(&join.table));
            self.grow_join(right, join);
            self.in_clause(Clause::Join);
            self.join(join, start, middle);
        }
        if let Some(name) = alias.name {
            let mut columns = self.scope.take_columns(start);
            columns.retain(|column| column.presence != Presence::System);
            let (end, name) = (self.scope.mark(), self.table_key(name));
            self.scope.unbind(start, end);
            self.show(Rc::new(columns.into()), Some(name), None, &alias.columns);
        }
    }

    /// Joins the tables from `start` to `middle` with those after `middle`.
    fn join(&mut self, join: &Join, start: Mark, middle: Mark) {
        let floor = self.scope.set_floor(start);
        self.evaluate(&join.hints);
        if let JoinCondition::On(condition) = &join.condition {
            // A match that is added to an outer join takes a padded row back.
            let polarity = if join.kept == Kept::Neither && !join.displaces {
                Polarity::Positive
            } else {
                Polarity::Mixed
            };
            self.conjuncts(condition, operation(join), EdgeKind::Join, polarity);
        }
        self.scope.set_floor(floor);
        let merges = matches!(
            join.condition,
            JoinCondition::Using { .. } | JoinCondition::Natural(_)
        );
        if !merges && join.shows == Shows::Both {
            return;
        }
        self.frame().merges_columns |= merges && join.kept != Kept::Neither;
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
