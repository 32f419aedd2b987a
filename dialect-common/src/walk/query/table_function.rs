//! Functions in FROM, whose columns come from their arguments.

use lineage_core::catalog::Routine;
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::diagnostics::Category;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::span::Tokens;
use lineage_core::symbol::Label;
use lineage_core::trace::{Input, NodeId, Step};

use crate::dialect::{FunctionClass, FunctionColumns};
use crate::syntax::{Alias, Callee, DocumentTable, Expr, Ident, Name, TableFunction};
use crate::walk::Walker;

/// The columns of what a function returns.
pub(crate) enum ReturnedColumns {
    /// One, which is named after the function or its alias.
    Scalar,
    /// One for each argument, as `unnest(a, b)` has.
    PerArgument,
    Named(Vec<Label>),
    Unknown,
}

impl Walker<'_> {
    /// One function, or those of `ROWS FROM (f(a), g(b))` side by side. Returns the relation, with the name that it has
    /// if there is no alias.
    pub(crate) fn table_functions(
        &mut self,
        functions: &[TableFunction],
        has_ordinality: bool,
        alias: &Alias,
    ) -> (QueryRelation, Option<Ident>) {
        let mut columns = Vec::new();
        let mut arguments = Vec::new();
        for function in functions {
            let defined = if !alias.types.is_empty() {
                &alias.columns
            } else {
                &function.columns
            };
            let scalar_name = alias
                .name
                .filter(|_| functions.len() == 1 && self.rules.resolution.alias_names_scalar);
            arguments.push(self.table_function(function, defined, scalar_name, &mut columns));
        }
        let all = self.analysis.trace.value(
            None,
            arguments
                .into_iter()
                .map(|node| Input::new(node, EdgeKind::Identity)),
        );
        // `unnest(items) z (p, q)`: only the list shows that the elements are rows.
        let listed = alias
            .columns
            .len()
            .saturating_sub(usize::from(has_ordinality));
        if let [only] = columns[..]
            && listed > 1
            && self.rules.resolution.whole_rows
        {
            columns = vec![QueryColumn::local(only.name, only.value); listed]
                .into_iter()
                .chain(only.is_unknown().then_some(only))
                .collect();
        }
        if has_ordinality {
            columns.push(QueryColumn::local(
                self.analysis.column_label("ordinality"),
                all,
            ));
        }
        self.rows().decide(EdgeKind::Expand, all);
        (
            QueryRelation::constant(columns),
            functions.first().map(name_of),
        )
    }

    /// JSON_TABLE or XMLTABLE.
    pub(crate) fn document_table(&mut self, table: &DocumentTable) -> QueryRelation {
        let step = Step::new(Op::TableFunction, table.head);
        let document = self.computed(Some(step), |walker| {
            walker.gather_all(&table.args, EdgeKind::Transformation)
        });
        self.rows().decide(EdgeKind::Expand, document);
        let mut columns = Vec::with_capacity(table.columns.len());
        for column in &table.columns {
            let definition = &column.options;
            let value = self.computed(
                Some(Step::new(Op::Expression, definition.tokens)),
                |walker| {
                    walker.add_input(document, EdgeKind::Transformation);
                    walker.gather(&definition.expr, EdgeKind::Transformation);
                },
            );
            columns.push(QueryColumn::local(self.label(column.name), value));
        }
        QueryRelation::constant(columns)
    }

    /// What the call `expr` returns. The catalog and the script know better than the list of built-ins.
    pub(crate) fn returned_columns(&mut self, expr: &Expr) -> ReturnedColumns {
        let Expr::Call(call) = expr else {
            return ReturnedColumns::Scalar;
        };
        let Callee::Written(name) = call.callee else {
            return ReturnedColumns::Scalar;
        };
        let built_in = self.built_in(name).map(|function| function.columns);
        if built_in == Some(FunctionColumns::PerArgument) && call.args.len() > 1 {
            return ReturnedColumns::PerArgument;
        }
        match (
            self.routine_columns(name, Some(call.args.len())),
            built_in,
            call.args.first(),
        ) {
            (Some(returned), ..) => returned,
            (None, Some(FunctionColumns::PerArgument), Some(&Expr::Cast(_, array))) => {
                self.columns_of_element(array.tokens)
            }
            (None, Some(FunctionColumns::One | FunctionColumns::PerArgument), _) => {
                ReturnedColumns::Scalar
            }
            (None, Some(FunctionColumns::Named(names)), _) => self.named_columns(names.split(' ')),
            (None, Some(FunctionColumns::OfFirstArgument), Some(Expr::Cast(_, data_type))) => {
                self.columns_of_type(data_type.tokens)
            }
            _ => ReturnedColumns::Unknown,
        }
    }

    /// The fields of a type, which may be a table's.
    pub(crate) fn columns_of_type(&mut self, data_type: Tokens) -> ReturnedColumns {
        match self.type_columns(data_type) {
            Some(columns) => self.named_columns(columns.iter().map(String::as_str)),
            None => ReturnedColumns::Unknown,
        }
    }

    /// The fields of a composite type or a table's row type, if they are known.
    pub fn type_columns(&mut self, data_type: Tokens) -> Option<Vec<String>> {
        self.described_type(data_type)
            .columns
            .filter(|fields| !fields.is_empty())
    }

    /// What is known of a type, which may be a table's. A scalar has no columns.
    pub fn described_type(&mut self, data_type: Tokens) -> Routine {
        let first = self.source.word(data_type.start);
        let last = self.source.word(data_type.end - 1);
        if matches!(last, "]" | ")" | "type")
            || (self.dialect.is_scalar_type(first) && self.source.word(data_type.start + 1) != ".")
        {
            return Routine {
                columns: Some(Vec::new()),
                ..Routine::default()
            };
        }
        let name = Name {
            first: data_type.start,
            parts: (data_type.end - data_type.start).div_ceil(2),
        };
        if name.tokens() != data_type
            || name
                .places()
                .skip(1)
                .any(|part| self.source.word(part - 1) != ".")
        {
            return Routine::default();
        }
        self.source.with_parts(name, |parts| {
            self.definitions
                .routine(parts, None)
                .ok()
                .flatten()
                .unwrap_or_else(|| {
                    let table = self.definitions.resolve(parts);
                    Routine {
                        columns: table.column_names(),
                        rows_of: Some(table.stored),
                        ..Routine::default()
                    }
                })
        })
    }

    /// Adds the columns of one function, and returns the value that holds all its arguments.
    ///
    /// `defined` are the columns in `f(a) AS x (p int, q int)`, and `scalar_name` is the g in `generate_series(1, 9) g`.
    fn table_function(
        &mut self,
        function: &TableFunction,
        defined: &[Ident],
        scalar_name: Option<Ident>,
        columns: &mut Vec<QueryColumn>,
    ) -> NodeId {
        let call = &function.call.expr;
        let step = Step::new(Op::TableFunction, function.call.tokens);
        let args = if let Expr::Call(call) = call {
            &call.args[..]
        } else {
            std::slice::from_ref(call)
        };
        let mark = self.term_mark();
        let argument = |arg| {
            self.computed(Some(step), |walker| {
                walker.gather(arg, EdgeKind::Transformation)
            })
        };
        let arguments: Vec<NodeId> = args.iter().map(argument).collect();
        let all = self.analysis.trace.value(
            None,
            arguments
                .iter()
                .map(|&node| Input::new(node, EdgeKind::Identity)),
        );
        if let Expr::Call(call) = call {
            self.log_call(call, FunctionClass::SetReturning, mark);
        }
        let own_name = self.label(name_of(function));
        let returned = if defined.is_empty() {
            self.returned_columns(call)
        } else {
            ReturnedColumns::Named(self.labels(defined))
        };
        match returned {
            ReturnedColumns::Scalar => columns.push(QueryColumn::local(
                scalar_name.map_or(own_name, |alias| self.label(alias)),
                all,
            )),
            ReturnedColumns::PerArgument => columns.extend(
                arguments
                    .into_iter()
                    .map(|value| QueryColumn::local(own_name, value)),
            ),
            ReturnedColumns::Named(names) => {
                columns.extend(names.into_iter().map(|name| QueryColumn::local(name, all)))
            }
            ReturnedColumns::Unknown => columns.push(self.analysis.unknown_columns(all, None)),
        }
        all
    }

    /// `unnest($1::item[])` has the fields of item, if that is known to have some.
    fn columns_of_element(&mut self, array: Tokens) -> ReturnedColumns {
        let brackets = (array.start..array.end).find(|&place| self.source.word(place) == "[");
        match brackets.and_then(|end| self.type_columns(Tokens { end, ..array })) {
            Some(fields) => self.named_columns(fields.iter().map(String::as_str)),
            None => ReturnedColumns::Scalar,
        }
    }

    /// What the script or the catalog says that the function `name` returns, if either knows it.
    fn routine_columns(&mut self, name: Name, arity: Option<usize>) -> Option<ReturnedColumns> {
        match self
            .source
            .with_parts(name, |parts| self.definitions.routine(parts, arity))
        {
            Ok(routine) => Some(match routine?.columns {
                Some(names) if names.is_empty() => ReturnedColumns::Scalar,
                Some(names) => self.named_columns(names.iter().map(String::as_str)),
                None => ReturnedColumns::Unknown,
            }),
            Err(reason) => {
                let shown = self.source.shown(name);
                let message = format!(
                    "the catalog could not describe `{shown}`: {}",
                    crate::secrets::redact(&reason)
                );
                self.analysis.diagnose(
                    Category::CatalogUnavailable,
                    Some(shown),
                    message,
                    name.first,
                );
                None
            }
        }
    }

    fn named_columns<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> ReturnedColumns {
        ReturnedColumns::Named(names.map(|name| self.analysis.column_label(name)).collect())
    }
}

fn name_of(function: &TableFunction) -> Ident {
    match &function.call.expr {
        Expr::Call(call) => match call.callee {
            Callee::Written(name) => name.last(),
            Callee::Implied(_) => function.call.tokens.start,
        },
        _ => function.call.tokens.start,
    }
}
