//! Queries: set operations, VALUES, and where a statement's result goes.

mod cte;
mod from;
mod items;
mod join;
mod keys;
mod pivot;
mod select;
mod table_function;

use hashbrown::HashSet;
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::diagnostics::Clause;
use lineage_core::result::{ObjectKind, Op};
use lineage_core::scope::Binding;
use lineage_core::span::TokenIndex;
use lineage_core::symbol::Label;
use lineage_core::trace::NodeId;

use crate::stack;
use crate::syntax::{
    Arm, Body, CreateRelation, Destination, Expr, Name, Query, Spanned, ValuesRow,
};
use crate::walk::Walker;
use cte::CteId;
pub(super) use cte::Ctes;
pub(super) use table_function::ReturnedColumns;

impl Walker<'_> {
    /// A whole statement that is a query or changes rows.
    pub(crate) fn walk_whole_query(&mut self, query: &Query) {
        self.types.are_wanted |= matches!(query.destination, Some(Destination::Table { .. }));
        let relation = self.query(query);
        match &query.destination {
            Some(Destination::Variables(variables)) => {
                self.fill_variables(&relation, Some(query), variables)
            }
            destination => self.deliver(relation, destination.as_ref()),
        }
    }

    /// Sends `rows` to their destination, or with none to the client.
    pub(crate) fn deliver(&mut self, rows: QueryRelation, destination: Option<&Destination>) {
        match destination {
            None => self.analysis.set_result(&rows),
            Some(&Destination::Table { name, temporary }) => {
                let create = CreateRelation::new(ObjectKind::Table, name, temporary);
                self.define_relation(&create, Some(rows), Vec::new());
            }
            Some(Destination::File(location)) => self.export(&rows, location),
            Some(Destination::Nowhere) => self.discard(&rows),
            Some(Destination::Variables(variables)) => self.fill_variables(&rows, None, variables),
        }
    }

    pub fn query(&mut self, query: &Query) -> QueryRelation {
        self.query_of(query, None)
    }

    /// `recursive` is the CTE that `query` defines, if it may read itself.
    pub(crate) fn query_of(&mut self, query: &Query, recursive: Option<CteId>) -> QueryRelation {
        stack::deeper(|| {
            self.with_ctes(query.with.as_ref(), |walker| {
                walker.body_with_tail(query, recursive)
            })
        })
    }

    /// The columns of one row of values, in which `t.*` stands for several.
    pub(crate) fn row(&mut self, values: &[Spanned]) -> Vec<QueryColumn> {
        let mut columns = Vec::with_capacity(values.len());
        let unnamed = self.analysis.unnamed_column(NodeId::CONSTANT);
        for value in values {
            if !self.expand_if_star(value, &mut columns) {
                let node = self.value(value);
                let term = self.last_term();
                let value = self.note_type(node, &value.expr);
                columns.push(QueryColumn {
                    value,
                    term,
                    ..unnamed
                });
            }
        }
        columns
    }

    /// As [`Walker::row`], where each value sees the `filled` columns before it: MySQL's `(a, b) VALUES (f(), a * 2)`.
    fn row_in_order(&mut self, values: &[Spanned], filled: &[Label]) -> Vec<QueryColumn> {
        if values.len() != filled.len() {
            return self.row(values);
        }
        let mut columns = Vec::with_capacity(values.len());
        self.scope.push();
        for (value, &name) in values.iter().zip(filled) {
            let given = self.row(std::slice::from_ref(value));
            if let [only] = given[..]
                && !self.analysis.trace.is_constant(only.value)
            {
                self.scope
                    .expose([QueryColumn::local(name, only.value).with_term(only.term)]);
            }
            columns.extend(given);
        }
        self.scope.pop();
        columns
    }

    /// The body of `query` with its ORDER BY and LIMIT. After a SELECT they see its tables, and after anything else,
    /// such as a UNION, only its outputs.
    fn body_with_tail(&mut self, query: &Query, recursive: Option<CteId>) -> QueryRelation {
        if let Body::Select(select) = &query.body {
            return self.within_query(|walker| walker.select(select, &query.tail));
        }
        let relation = self.body(&query.body, recursive);
        if query.tail.is_empty() && query.tail.skips_locked.is_none() {
            return relation;
        }
        self.within_query(|walker| {
            walker.read(&relation, query.place);
            walker.scope.expose(relation.listed());
            if walker.rules.resolution.qualifies_outputs {
                walker.bind_qualifiers(&query.tail.order_by, &relation);
            }
            walker.order_and_limit(&query.tail, &relation.columns);
            walker.log_limit(
                &query.tail,
                matches!(&query.body, Body::Nested(inner) if !inner.tail.order_by.is_empty()),
            );
            relation.columns.to_vec()
        })
    }

    /// Makes the qualifier of each name in `keys` stand for `outputs`.
    fn bind_qualifiers(&mut self, keys: &[Spanned], outputs: &QueryRelation) {
        let mut pending: Vec<&Expr> = keys.iter().map(|key| &key.expr).collect();
        let mut bound = HashSet::new();
        while let Some(expr) = pending.pop() {
            pending.extend(expr.children());
            let &Expr::Name(column @ Name { parts: 2.., .. }) = expr else {
                continue;
            };
            let name = self.table_key(column.part(column.parts - 2));
            if bound.insert(name) {
                self.scope.bind(Binding {
                    name,
                    stored: None,
                    columns: outputs.columns.clone(),
                });
            }
        }
    }

    fn body(&mut self, body: &Body, recursive: Option<CteId>) -> QueryRelation {
        match body {
            Body::Select(select) => {
                self.within_query(|walker| walker.select(select, &Default::default()))
            }
            Body::Values(rows) => self.within_query(|walker| walker.values(rows)),
            Body::SetOperation(first, arms) => self.set_operation(first, arms, recursive),
            Body::Nested(query) => self.query_of(query, recursive),
            Body::Insert(insert) => self.insert(insert),
            Body::Update(update) => self.within_level(|walker| walker.update(update)),
            Body::Delete(delete) => self.within_level(|walker| walker.delete(delete)),
            Body::Merge(merge) => self.within_level(|walker| walker.merge(merge)),
        }
    }

    /// Each run of arms with the same operator is combined at once, so `a UNION b UNION c` is one step.
    fn set_operation(
        &mut self,
        first: &Body,
        arms: &[Arm],
        recursive: Option<CteId>,
    ) -> QueryRelation {
        let mut relation = self.body(first, recursive);
        if let Some(cte) = recursive {
            self.open_working_table(cte, &relation);
        }
        for run in arms.chunk_by(|a, b| a.op == b.op) {
            let others: Vec<(QueryRelation, TokenIndex)> = run
                .iter()
                .map(|arm| (self.body(&arm.body, None), arm.place))
                .collect();
            let clause = std::mem::replace(&mut self.analysis.clause, Clause::SetOperation);
            let mut combined = self.analysis.set_operation(run[0].op, &relation, &others);
            if self.types.are_wanted {
                let mut arms = vec![&relation.columns[..]];
                arms.extend(others.iter().map(|(arm, _)| &arm.columns[..]));
                let mut columns = combined.columns.to_vec();
                self.note_stacked(&mut columns, &arms, run[0].place);
                combined = combined.with_columns(columns);
                if run[0].op != Op::UnionAll {
                    self.validate_compared(&combined.columns, run[0].place);
                }
            }
            relation = combined;
            for arm in run {
                self.analysis
                    .record_subtracted(&mut relation, arm.op, arm.tokens);
            }
            self.in_clause(clause);
        }
        relation
    }

    fn values(&mut self, rows: &[ValuesRow]) -> Vec<QueryColumn> {
        self.in_clause(Clause::Values);
        let filled = std::mem::take(&mut self.filled_in_order);
        let walked: Vec<Vec<QueryColumn>> = rows
            .iter()
            .map(|row| self.row_in_order(&row.values, &filled))
            .collect();
        let others = walked
            .iter()
            .zip(rows)
            .skip(1)
            .map(|(columns, row)| (&columns[..], row.place));
        let mut columns = self.analysis.stack_columns(None, &walked[0], others);
        // The rows of an INSERT need not have common types, since each value is converted to its column's.
        if let [only] = &walked[..] {
            self.note_stacked(&mut columns, &[only], rows[0].place);
        }
        let (prefix, first) = self.rules.resolution.values_columns;
        for (index, column) in columns.iter_mut().enumerate() {
            if column.is_unknown() {
                *column = column.as_output();
            } else {
                let name = self
                    .analysis
                    .column_label(&format!("{prefix}{}", index + first));
                *column = QueryColumn::local(name, column.value).with_term(column.term);
            }
            self.frame().logged.terms.extend(column.term);
        }
        columns
    }

    /// `relation` is computed, but is neither returned nor stored.
    pub(crate) fn discard(&mut self, relation: &QueryRelation) {
        self.analysis.evaluate(relation.rows);
        for column in relation.columns.iter() {
            self.analysis.evaluate(column.value);
        }
    }

    /// A value that is computed outside any query, as in `SET @v = value`.
    pub fn compute(&mut self, value: &Spanned) -> NodeId {
        let node = self.within_level(|walker| walker.value(value));
        self.analysis.evaluate(node);
        node
    }
}
