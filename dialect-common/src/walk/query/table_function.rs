//! Functions in FROM, whose columns come from their arguments.

use lineage_core::columns::{Presence, QueryColumn, QueryRelation};
use lineage_core::data_type::DataType;
use lineage_core::fields::FieldMap;
use lineage_core::position::Fit;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::schema::ObjectId;
use lineage_core::symbol::Label;
use lineage_core::trace::{Input, NodeId, Step};
use lineage_core::typing::ValueType;

use crate::dialect::{FunctionClass, FunctionColumns};
use crate::fields::FieldUse;
use crate::syntax::{Alias, Call, Callee, Expr, Ident, Name, TableFunction};
use crate::walk::Walker;
use crate::walk::routine::Returned;
use crate::walk::typing::{Fields, fields_of};

/// The columns of what a function returns.
#[derive(PartialEq)]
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
                .map(|node| Input::new(node, EdgeKind::Transformation)),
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
            let any_field = self.analysis.trace.mapped(only.value, FieldMap::MIXED);
            columns = vec![QueryColumn::local(only.name, any_field); listed]
                .into_iter()
                .chain(only.is_unknown().then_some(only))
                .collect();
        }
        if columns.len() > 1 && !alias.columns.is_empty() && alias.types.is_empty() {
            for column in columns.iter_mut().filter(|column| !column.is_unknown()) {
                column.presence = Presence::Aliased;
            }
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

    /// What the call `expr` returns. The catalog and the script know better than the list of built-ins.
    pub(crate) fn returned_columns(&mut self, expr: &Expr) -> ReturnedColumns {
        let Expr::Call(call) = expr else {
            return ReturnedColumns::Scalar;
        };
        let Callee::Written(name) = call.callee else {
            return ReturnedColumns::Scalar;
        };
        let built_in = self
            .built_in(name)
            .or_else(|| self.extension_function(name, call.args.len()))
            .map(|function| function.columns);
        if built_in == Some(FunctionColumns::PerArgument) && call.args.len() > 1 {
            return ReturnedColumns::PerArgument;
        }
        match (
            self.routine_columns(name, call),
            built_in,
            call.args.first(),
        ) {
            (Some(returned), ..) => returned,
            (None, Some(FunctionColumns::PerArgument), Some(array)) => {
                let element = self.type_of(array).known().and_then(DataType::element);
                self.columns_of_type(&element.into())
                    .unwrap_or(ReturnedColumns::Scalar)
            }
            (None, Some(FunctionColumns::One | FunctionColumns::PerArgument), _) => {
                ReturnedColumns::Scalar
            }
            (None, Some(FunctionColumns::Named(names)), _) => self.named_columns(names.split(' ')),
            (None, Some(FunctionColumns::OfFirstArgument), Some(base)) => {
                let row_type = self.type_of(base);
                self.columns_of_type(&row_type)
                    .unwrap_or(ReturnedColumns::Unknown)
            }
            _ => ReturnedColumns::Unknown,
        }
    }

    /// The fields of a type, which may be a table's, if it is known to have some.
    fn columns_of_type(&mut self, row_type: &ValueType) -> Option<ReturnedColumns> {
        match self.fields_of_type(row_type) {
            Fields::Known(fields) if !fields.is_empty() => {
                Some(self.named_columns(fields.iter().map(|field| &*field.name)))
            }
            _ => None,
        }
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
        let first = columns.len();
        let mut field_use = None;
        if let Expr::Call(called) = call {
            let routines = self.user_routines(called);
            field_use = self.field_use(called).filter(|_| routines.is_empty());
            if self.session.has_journal() {
                self.type_of(call);
            }
            self.note_called(called, &routines);
            let returned = self
                .call_routine(called, &routines)
                .or_else(|| self.follow_strings(called, defined.len()));
            if let Some(returned) = returned {
                self.log_call(called, FunctionClass::SetReturning, returned.operator, mark);
                self.columns_of_body(function, &returned, defined, scalar_name, columns);
                self.tie_to_row_type(&routines, &mut columns[first..]);
                return NodeId::CONSTANT;
            }
        }
        let arguments = self.values_of_rows(call, args, field_use, step);
        let all = self.analysis.trace.value(
            None,
            arguments
                .iter()
                .map(|&node| Input::new(node, EdgeKind::Identity)),
        );
        if let Expr::Call(call) = call {
            self.log_call(call, FunctionClass::SetReturning, None, mark);
        }
        let own_name = self.label(name_of(function));
        let returned = if defined.is_empty() {
            self.returned_columns(call)
        } else {
            ReturnedColumns::Named(self.labels(defined))
        };
        let row_type = self.type_of_rows(args, field_use);
        match returned {
            ReturnedColumns::Scalar => {
                let name = scalar_name.map_or(own_name, |alias| self.label(alias));
                columns.push(QueryColumn::scalar(name, self.with_type(all, row_type)));
            }
            ReturnedColumns::PerArgument => {
                for (array, value) in args.iter().zip(arguments) {
                    let element = self.type_of_rows(std::slice::from_ref(array), field_use);
                    columns.extend(self.columns_of_elements(value, element, own_name));
                }
            }
            ReturnedColumns::Named(names) => {
                let is_typed = defined.is_empty()
                    && matches!(self.fields_of_type(&row_type), Fields::Known(_));
                for name in names {
                    columns.push(if field_use == Some(FieldUse::Record) || is_typed {
                        self.field_column(all, &row_type, name)
                    } else if defined.is_empty() {
                        // The one column of `jsonb_array_elements`, or one of a function that has mixed its arguments.
                        QueryColumn::scalar(name, all)
                    } else {
                        // The list in `unnest(rows) AS r (a int, b int)` goes by position, and keys are names.
                        QueryColumn::local(name, self.analysis.trace.mapped(all, FieldMap::MIXED))
                    });
                }
            }
            ReturnedColumns::Unknown => columns.push(self.analysis.unknown_columns(all, None)),
        }
        all
    }

    /// Walks the `arguments` of the function `call`, whose body is not read, and gives the values that its rows are made
    /// of. That is one for each argument, unless the function takes its arguments as a whole.
    fn values_of_rows(
        &mut self,
        call: &Expr,
        arguments: &[Expr],
        field_use: Option<FieldUse>,
        step: Step,
    ) -> Vec<NodeId> {
        if let (Expr::Call(call), Some(field_use)) = (call, field_use)
            && field_use != FieldUse::Elements
        {
            let gather = |walker: &mut Self| walker.gather_by_use(call, field_use);
            return vec![self.computed(Some(step), |walker| {
                walker.handing_on(EdgeKind::Identity, EdgeKind::Transformation, gather)
            })];
        }
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push(self.computed(Some(step), |walker| match field_use {
                Some(_) => {
                    let first = walker.inputs.len();
                    walker.gather(argument, EdgeKind::Identity);
                    walker.take_elements(first);
                }
                None => walker.gather(argument, EdgeKind::Transformation),
            }));
        }
        values
    }

    /// The columns that one array of `unnest(a, b)` gives: one for each field, where rows are spread, or else just one.
    fn columns_of_elements(
        &mut self,
        value: NodeId,
        element: ValueType,
        own_name: Label,
    ) -> Vec<QueryColumn> {
        match self.columns_of_type(&element) {
            Some(ReturnedColumns::Named(names)) if self.rules.resolution.whole_rows => {
                let fields = names.into_iter();
                fields
                    .map(|name| self.field_column(value, &element, name))
                    .collect()
            }
            _ => vec![QueryColumn::local(own_name, self.with_type(value, element))],
        }
    }

    /// The type of each row that a built-in function makes of its `arguments`.
    fn type_of_rows(&mut self, arguments: &[Expr], field_use: Option<FieldUse>) -> ValueType {
        match (field_use, arguments) {
            (Some(FieldUse::Elements), [array]) => {
                let array_type = self.type_of(array);
                array_type.known().and_then(DataType::any_element).into()
            }
            (Some(FieldUse::Record), [base, _, ..]) => self.type_of(base),
            _ => ValueType::Unknown,
        }
    }

    /// Adds the columns of a function whose body has `returned` them, and reads its rows.
    fn columns_of_body(
        &mut self,
        function: &TableFunction,
        returned: &Returned,
        defined: &[Ident],
        scalar_name: Option<Ident>,
        columns: &mut Vec<QueryColumn>,
    ) {
        self.rows().read(&returned.relation);
        let declared = match defined {
            [] => self.returned_columns(&function.call.expr),
            _ => ReturnedColumns::Named(self.labels(defined)),
        };
        let given = &returned.relation.columns;
        match declared {
            ReturnedColumns::Named(names) if returned.is_row => {
                let values = self.analysis.pair_by_position(
                    names.len(),
                    given,
                    Fit::Exact,
                    function.call.tokens.start,
                );
                let row_type = self.type_of(&function.call.expr);
                let has_fields = !defined.is_empty()
                    || matches!(self.fields_of_type(&row_type), Fields::Known(_));
                for (name, value) in names.into_iter().zip(values) {
                    columns.push(match has_fields {
                        true => QueryColumn::local(name, value),
                        false => QueryColumn::scalar(name, value),
                    });
                }
            }
            ReturnedColumns::Named(names) => {
                let row_type = self.type_of(&function.call.expr);
                let is_row =
                    names.len() > 1 || matches!(self.fields_of_type(&row_type), Fields::Known(_));
                for name in names {
                    // One OUT parameter gives its name to the whole result.
                    columns.push(match is_row {
                        true => self.field_column(given[0].value, &row_type, name),
                        false => QueryColumn::scalar(name, given[0].value),
                    });
                }
            }
            ReturnedColumns::Unknown if returned.is_row => columns.extend_from_slice(given),
            ReturnedColumns::Unknown => {
                columns.push(self.analysis.unknown_columns(given[0].value, None))
            }
            ReturnedColumns::Scalar | ReturnedColumns::PerArgument => {
                let name = self.label(scalar_name.unwrap_or(name_of(function)));
                columns.push(QueryColumn::scalar(name, self.value_of(returned)));
            }
        }
    }

    /// Gives the `columns` of `function` the types that its heading declares.
    fn note_result_types(&mut self, function: ObjectId, columns: &mut [QueryColumn]) {
        let Some(routine) = self.session.schema[function]
            .routine()
            .filter(|_| self.types.are_wanted)
        else {
            return;
        };
        let mut declared = routine.output_columns();
        let row_type = self
            .result_type(function)
            .map(|data_type| fields_of(self.session, self.dialect, &data_type));
        if let Some(Fields::Known(fields)) = row_type {
            declared = fields.to_vec();
        }
        for (column, declared) in columns.iter_mut().zip(declared) {
            // The server forgets the length of a parameter's type.
            let data_type = declared
                .data_type
                .filter(|data_type| *data_type == data_type.without_modifier());
            column.value = self.with_type(column.value, data_type.into());
        }
    }

    /// With `f() RETURNS SETOF t`, `SELECT a FROM f()` refers to t.a: a view on it stops the drop of that column.
    fn tie_to_row_type(&mut self, routines: &[ObjectId], columns: &mut [QueryColumn]) {
        let &[function] = routines else {
            return;
        };
        self.note_result_types(function, columns);
        let schema = &self.session.schema;
        let row_type = self
            .result_type(function)
            .filter(|data_type| data_type.element().is_none());
        let table = row_type.and_then(|data_type| schema.object_of_type(&data_type));
        let Some(table) = table.filter(|&id| schema[id].relation().is_some()) else {
            return;
        };
        let table = self.target_of(table);
        for (column, field) in columns.iter_mut().zip(table.relation.listed()) {
            column.stored = field.stored;
        }
    }

    /// What the script or the catalog says that the function `name` returns, if either knows it.
    fn routine_columns(&mut self, name: Name, call: &Call) -> Option<ReturnedColumns> {
        let mut agreed = None;
        for routine in self.user_routines(call) {
            let returned = self.declared_columns(routine);
            if agreed.as_ref().is_some_and(|agreed| *agreed != returned) {
                return Some(ReturnedColumns::Unknown);
            }
            agreed = Some(returned);
        }
        if agreed.is_some() {
            return agreed;
        }
        match self
            .source
            .with_parts(name, |parts| self.session.catalog_function(parts))
        {
            Ok(Some(names)) if names.is_empty() => Some(ReturnedColumns::Scalar),
            Ok(names) => Some(self.named_columns(names?.iter().map(String::as_str))),
            Err(reason) => {
                self.catalog_failed(name, &reason);
                None
            }
        }
    }

    /// The columns that the heading of a user's function gives it.
    pub(crate) fn declared_columns(&mut self, function: ObjectId) -> ReturnedColumns {
        let outputs = self.session.schema[function]
            .routine()
            .map(|routine| routine.output_columns());
        let outputs = outputs.unwrap_or_default();
        // With one OUT parameter the function returns that parameter's type, which may have fields.
        let fields = match self.result_type(function) {
            Some(data_type) if outputs.len() < 2 => {
                fields_of(self.session, self.dialect, &data_type)
            }
            _ => Fields::Unknown,
        };
        match fields {
            Fields::Known(fields) => self.named_columns(fields.iter().map(|field| &*field.name)),
            _ if !outputs.is_empty() => {
                self.named_columns(outputs.iter().map(|output| &*output.name))
            }
            Fields::None => ReturnedColumns::Scalar,
            Fields::Unknown => ReturnedColumns::Unknown,
        }
    }

    pub(super) fn named_columns<'n>(
        &mut self,
        names: impl Iterator<Item = &'n str>,
    ) -> ReturnedColumns {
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
