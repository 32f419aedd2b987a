//! Expressions: which columns each holds, and with what kind.

mod call;
mod names;
mod window;

use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::diagnostics::Clause;
use lineage_core::refresh::TermKind;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::trace::{Input, NodeId, Step};

use crate::fields::Container;
use crate::stack;
use crate::syntax::{Expr, Ident, Name, Query, Spanned, Subquery};
use crate::walk::Walker;
pub(super) use names::ResolvedName;
pub(super) use window::NamedWindow;

impl Walker<'_> {
    /// The value of an expression that gives a column. A plain name is that column, with no step.
    pub fn value(&mut self, value: &Spanned) -> NodeId {
        match value.expr {
            Expr::Name(name) => self.named_value(name, value).value,
            Expr::Null | Expr::Boolean(_) | Expr::Default | Expr::Literal(_)
                if !self.analysis.wants_constants && self.variables.is_none() =>
            {
                self.log_constant(&value.expr);
                NodeId::CONSTANT
            }
            _ => self.step(Op::Expression, value),
        }
    }

    /// The value of an expression, as a step of the construct `op`.
    pub fn step(&mut self, op: Op, value: &Spanned) -> NodeId {
        self.computed(Some(Step::new(op, value.tokens)), |walker| {
            walker.gather(&value.expr, EdgeKind::Identity)
        })
    }

    /// The value that `step` computes from the inputs that `gather` adds.
    ///
    /// A whole expression is one node, however deep it is. `CASE WHEN a > 0 THEN sum(b) + 1 END` gives a node with the
    /// inputs a, as a condition, and b, as an aggregation.
    pub fn computed(&mut self, step: Option<Step>, gather: impl FnOnce(&mut Self)) -> NodeId {
        let inputs = self.inputs.len();
        let expansions = self.expansions.len();
        gather(self);
        // A step with no source is given a stand-in, so that `diff` sees a change from `1` to `2`. The rows of VALUES
        // get none, since they are data and no part of a model.
        if self.analysis.wants_constants
            && step.is_some()
            && self.analysis.clause != Clause::Values
            && self.inputs[inputs..]
                .iter()
                .all(|input| input.kind.is_none() || self.analysis.trace.is_constant(input.node))
        {
            let source = self.analysis.constant_source();
            self.add_input(source, EdgeKind::Identity);
        }
        let node = self.analysis.trace.value(step, self.inputs.drain(inputs..));
        if self.expansions.len() > expansions {
            let arguments = self
                .analysis
                .trace
                .value(step, self.expansions.drain(expansions..));
            self.rows().decide(EdgeKind::Expand, arguments);
            self.rows().evaluate(node);
        }
        node
    }

    /// Adds `node` to the value being computed.
    pub fn add_input(&mut self, node: NodeId, kind: EdgeKind) {
        self.inputs.push(Input::new(node, kind));
    }

    /// Adds the columns of `expr` to the value being computed, each with at least `kind`.
    pub fn gather(&mut self, expr: &Expr, kind: EdgeKind) {
        match expr {
            &Expr::Parameter(place)
                if self.variables.is_none() && self.source.word(place.wrapping_sub(1)) == ":" =>
            {
                let value = self.read_client_variable(place);
                if value != NodeId::CONSTANT {
                    self.add_input(value, kind);
                }
                self.log_constant(expr);
            }
            Expr::Null
            | Expr::Boolean(_)
            | Expr::Default
            | Expr::Parameter(_)
            | Expr::Literal(_) => {
                self.gather_within_body(expr, kind);
                self.log_constant(expr);
            }
            Expr::Name(name) => {
                let value = self.resolve_name(*name).value();
                self.add_input(value, kind);
            }
            _ => {
                let mark = self.term_mark();
                stack::deeper(|| self.gather_compound(expr, kind));
                if self.session.has_journal() {
                    self.type_of(expr);
                }
                self.log_compound(expr, mark);
            }
        }
    }

    /// Makes a condition decide the rows. Each conjunct is a step of its own, so an edge shows only its own.
    pub(crate) fn predicate(&mut self, condition: &Spanned, op: Op, kind: EdgeKind) {
        let Expr::And(conjuncts) = &condition.expr else {
            let node = self.step(op, condition);
            if self.session.has_journal() {
                self.require_boolean(&condition.expr);
            }
            return self.rows().decide(kind, node);
        };
        let mark = self.term_mark();
        for conjunct in conjuncts {
            stack::deeper(|| self.predicate(conjunct, op, kind));
        }
        self.log_since(mark, TermKind::And);
    }

    /// Walks a query within an expression.
    pub(crate) fn subquery(&mut self, form: Subquery, query: &Query) -> QueryRelation {
        let mark = self.term_mark();
        let relation = self.query(query);
        self.log_subquery(form, query, &relation, mark);
        relation
    }

    /// Walks expressions that are computed but whose values go nowhere, as those of hints.
    pub(crate) fn evaluate(&mut self, exprs: &[Expr]) {
        if !exprs.is_empty() {
            let node = self.computed(None, |walker| walker.gather_all(exprs, EdgeKind::Identity));
            self.rows().evaluate(node);
        }
    }

    /// The column that the expression `value`, which is just `name`, gives.
    pub(crate) fn named_value(&mut self, name: Name, value: &Spanned) -> QueryColumn {
        let label = self.label(name.last());
        match self.resolve_name(name) {
            ResolvedName::Column(column) => QueryColumn {
                name: label,
                ..column
            },
            ResolvedName::Computed(node) => {
                let step = Step::new(Op::Expression, value.tokens);
                QueryColumn::local(
                    label,
                    self.analysis
                        .trace
                        .value(Some(step), [Input::new(node, EdgeKind::Identity)]),
                )
            }
        }
    }

    pub(crate) fn gather_all(&mut self, exprs: &[Expr], kind: EdgeKind) {
        for expr in exprs {
            self.gather(expr, kind);
        }
    }

    fn gather_compound(&mut self, expr: &Expr, kind: EdgeKind) {
        let computed = kind.max(EdgeKind::Transformation);
        match expr {
            Expr::Null
            | Expr::Boolean(_)
            | Expr::Default
            | Expr::Parameter(_)
            | Expr::Literal(_)
            | Expr::Name(_) => self.gather(expr, kind),
            Expr::Star(name) => self.gather_star(*name, kind),
            Expr::Variable(place) => {
                let value = self.read_user_variable_at(*place);
                self.add_input(value, kind);
            }
            Expr::Assign(place, value) => {
                let texts = self.texts_of(value);
                let value = self.computed(None, |walker| walker.gather(value, EdgeKind::Identity));
                self.assign_for_each_row(*place, value, texts);
                self.add_input(value, kind);
            }
            Expr::Proposed(name) => self.gather_proposed(*name, kind),
            Expr::Chain(chain) if self.gather_own_operators(chain, kind) => {}
            Expr::Chain(chain) if self.gather_field_operators(chain, kind) => {}
            Expr::Prefix(operator, operand)
                if self.gather_own_prefix(operator.tokens, operand, kind) => {}
            Expr::Prefix(..)
            | Expr::Chain(_)
            | Expr::And(_)
            | Expr::Or(_)
            | Expr::Not(_)
            | Expr::Collate(..)
            | Expr::Is { .. }
            | Expr::Between(_)
            | Expr::Like(_)
            | Expr::InList(_)
            | Expr::Interval(..)
            | Expr::Options(_) => {
                for operand in expr.children() {
                    self.gather(operand, computed);
                }
            }
            Expr::Cast(operand, data_type) => {
                if self.uses.is_some() {
                    self.resolve_type(*data_type);
                    if self.source.word(data_type.name.last()) == "regclass" && !data_type.is_array
                    {
                        self.validate_regclass(operand);
                    }
                }
                self.gather_cast(operand, *data_type, kind);
            }
            Expr::Map(operands) => self.handing_on(kind, EdgeKind::Transformation, |walker| {
                walker.gather_object(operands, Container::Typed)
            }),
            Expr::Case(case) => {
                self.gather_all(case.operand.as_slice(), EdgeKind::Conditional);
                for when in &case.whens {
                    self.gather(&when.condition, EdgeKind::Conditional);
                }
                let results = case.whens.iter().map(|when| &when.result);
                for result in results.chain(&case.otherwise) {
                    self.gather_with_fields(result, kind);
                }
            }
            Expr::Call(call) => self.gather_call(call, kind),
            Expr::Field(row, field) => self.gather_field(row, *field, kind),
            Expr::Subscript(container, indexes) => self.gather_subscript(container, indexes, kind),
            Expr::Row(values) => {
                self.gather_row(values, self.rules.resolution.row_field_prefix, kind)
            }
            Expr::Subquery(form, query) => {
                let relation = self.subquery(*form, query);
                self.note_subquery(expr, *form, &relation);
                match form {
                    Subquery::Exists => self.inputs.push(Input::influences_of(relation.rows)),
                    Subquery::Scalar => self.gather_relation(&relation, kind),
                    Subquery::Array => self.handing_on(kind, EdgeKind::Aggregation, |walker| {
                        let first = walker.inputs.len();
                        walker.gather_relation(&relation, EdgeKind::Identity);
                        walker.pack_elements(first);
                    }),
                    Subquery::Any | Subquery::All => self.gather_relation(&relation, computed),
                }
            }
            Expr::In {
                operand,
                query,
                negated,
            } => {
                self.gather(operand, computed);
                let form = if *negated {
                    Subquery::All
                } else {
                    Subquery::Any
                };
                let relation = self.subquery(form, query);
                self.validate_membership(operand, &relation);
                self.gather_relation(&relation, computed);
            }
            Expr::Lambda(parameters, body) => self.gather_lambda(parameters, &[], body, computed),
        }
    }

    /// Gathers the `body` of a lambda. Those of its `parameters` that `values` has none for have no source.
    pub(crate) fn gather_lambda(
        &mut self,
        parameters: &[Ident],
        values: &[NodeId],
        body: &Expr,
        kind: EdgeKind,
    ) {
        let parameters = self.labels(parameters);
        self.scope.push();
        for (position, name) in parameters.into_iter().enumerate() {
            let term = self.analysis.log_term(TermKind::Constant(name.key), []);
            let value = values.get(position).copied().unwrap_or(NodeId::CONSTANT);
            self.scope
                .expose([QueryColumn::local(name, value).with_term(term)]);
        }
        self.gather(body, kind);
        self.scope.pop();
    }

    /// Gathers the columns of a subquery, and what decides its rows.
    fn gather_relation(&mut self, relation: &QueryRelation, kind: EdgeKind) {
        self.subquery_column = relation.columns.first().map(|column| column.name.shown);
        self.inputs.extend(
            relation
                .columns
                .iter()
                .map(|column| Input::new(column.value, kind)),
        );
        self.inputs.push(Input::influences_of(relation.rows));
    }

    fn gather_star(&mut self, name: Name, kind: EdgeKind) {
        if let Some(columns) = self.qualified_columns(name) {
            let row = self.whole_row(&columns);
            self.add_input(row, kind);
        }
    }

    /// `(t).a` is column a of t. With no `field`, it is a `(row).*` within an expression.
    fn gather_field(&mut self, row: &Expr, field: Option<Ident>, kind: EdgeKind) {
        self.validate_field(row, field);
        let columns = field.and_then(|_| self.as_whole_row(row));
        if let Some(column) = field
            .zip(columns)
            .and_then(|(field, columns)| self.column_among(&columns, field))
        {
            self.add_input(column.value, kind);
            return self.log_reference(column.term);
        }
        let Some(columns) = self.told_apart(row) else {
            return match field {
                Some(field) => self.gather_field_of_value(row, field, kind),
                None => self.gather(row, kind.max(EdgeKind::Transformation)),
            };
        };
        match field.and_then(|field| self.column_among(&columns, field)) {
            Some(column) => self.add_input(column.value, kind),
            None => {
                // `(row).f` can also call the function f.
                if let Some(field) = field {
                    self.suspect(
                        format!("the row has no field {}", self.text_of(field)),
                        field,
                    );
                }
                let row = self.whole_row(&columns);
                self.add_input(row, kind.max(EdgeKind::Transformation));
            }
        }
    }

    /// `VALUES(c)` is the value that an upsert proposes for c. Outside an upsert it is NULL, though c must exist.
    fn gather_proposed(&mut self, name: Name, kind: EdgeKind) {
        let Some(proposed) = self
            .frames
            .iter()
            .rev()
            .find_map(|frame| frame.proposed.clone())
        else {
            self.resolve_name(name);
            return;
        };
        match self.column_among(&proposed, name.last()) {
            Some(column) => self.add_input(column.value, kind),
            None => self.lacks_column("the target", name.last()),
        }
    }

    /// Reports that `owner`, such as "the CTE", has no such `column`.
    pub(crate) fn lacks_column(&mut self, owner: &str, column: Ident) {
        let shown = self.source.identifier(column).into_owned();
        self.unresolved(
            shown.clone(),
            format!("{owner} has no column `{shown}`"),
            column,
        );
    }
}
