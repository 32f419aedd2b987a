//! FROM: tables and their aliases.

use std::rc::Rc;

use lineage_core::columns::{QueryColumn, QueryColumns, QueryRelation};
use lineage_core::diagnostics::{Category, Clause};
use lineage_core::name::RelationName;
use lineage_core::position::Fit;
use lineage_core::refresh::{OperatorId, RelationalOperator};
use lineage_core::result::{EdgeKind, Op};
use lineage_core::scope::Binding;
use lineage_core::symbol::Symbol;

use crate::stack;
use crate::syntax::{Alias, Ident, Name, Query, Spanned, TableKind, TableRef};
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
    pub(super) fn table(&mut self, table: &TableRef) -> Option<OperatorId> {
        self.in_clause(Clause::From);
        let (relation, own_name) = match &table.kind {
            TableKind::Named(name, options) => {
                self.validate_table_options(*name, options);
                let Some(range) = &options.period else {
                    return self.named_table(table, *name, options.sample.as_ref());
                };
                self.filter_by_period(*name, range);
                let input = self.named_table(table, *name, options.sample.as_ref());
                // As with a sample, the changes of the table do not say how these rows change.
                return self.analysis.log_operator(RelationalOperator::Sample {
                    input,
                    what: "a table's history",
                    place: table.place,
                });
            }
            TableKind::Derived { query, is_lateral } => {
                let relation = self.derived_table(query, *is_lateral);
                (self.with_namesakes_apart(relation), None)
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
            self.find_cte(name.first)
                .or_else(|| self.transition_table(name.first))
        } else {
            None
        };
        let input = match cte {
            Some(cte) => self.local_table(cte, Some(name.first), &table.alias),
            None => self.stored_table(table, name),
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

    /// A query in FROM. Only with LATERAL does it see the tables before it.
    fn derived_table(&mut self, query: &Query, is_lateral: bool) -> QueryRelation {
        if is_lateral {
            return self.query(query);
        }
        let end = self.scope.mark();
        let floor = self.scope.set_floor(end);
        let relation = self.query(query);
        self.scope.set_floor(floor);
        relation
    }

    /// `(SELECT * FROM t a, t b)` has each name twice. To a server that is ambiguous, though both have one source.
    fn with_namesakes_apart(&mut self, relation: QueryRelation) -> QueryRelation {
        let mut columns = Vec::new();
        for (position, column) in relation.columns.iter().enumerate() {
            let is_copy =
                |later: &QueryColumn| later.value == column.value && later.relayed.is_some();
            if column.relayed.is_some()
                && relation
                    .columns
                    .named(column.name.key, position + 1)
                    .iter()
                    .any(is_copy)
            {
                if columns.is_empty() {
                    columns = relation.columns.to_vec();
                }
                let data_type = self.type_of_value(column.value);
                let copy = self.analysis.trace.forward();
                self.analysis.trace.bind(copy, column.value);
                columns[position].value = self.with_type(copy, data_type);
            }
        }
        if columns.is_empty() {
            relation
        } else {
            relation.with_columns(columns)
        }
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
        self.add_to_scope(relation.columns, name, None, &alias.columns);
        self.log_loose_terms_over(relation.operator)
    }

    /// Makes `columns` visible, both bare and qualified by `name`, under the names of the column `list` if there is
    /// one. A table with no alias can also be qualified by its `stored` name: `public.t.a`.
    pub(crate) fn add_to_scope(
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
        self.analysis.rename_columns(columns, &names, fit, place)
    }

    fn stored_table(&mut self, table: &TableRef, name: Name) -> Option<OperatorId> {
        let alias = &table.alias;
        let mut target = self.table_target(table, name);
        let scan = target.relation.operator;
        self.rows().read(&target.relation);
        self.log_columns(&mut target.relation.columns);
        self.show_target(&target, &alias.columns);
        if let Some(targets) = &mut self.frame().targets {
            targets.push(target);
        }
        self.log_loose_terms_over(scan)
    }
}
