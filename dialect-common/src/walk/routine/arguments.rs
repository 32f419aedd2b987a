//! Pairs the arguments of a call with the parameters of its routine.

use std::rc::Rc;

use lineage_core::columns::{QueryColumn, QueryColumns};
use lineage_core::fields::FieldMap;
use lineage_core::result::EdgeKind;
use lineage_core::routine::{Bindings, Effect, Leaf, LeafPart, Texts};
use lineage_core::schema::{Mode, ObjectId};
use lineage_core::scope::NameMatch;
use lineage_core::trace::{Input, NodeId};

use super::code::RoutineCode;
use crate::syntax::{Call, Expr};
use crate::walk::Walker;
use crate::walk::typing::{Fields, fields_of};

/// The value of an argument.
#[derive(Clone)]
pub(crate) struct Passed {
    pub value: NodeId,
    /// Its fields, if it is a row whose fields can be told apart.
    pub fields: Option<Rc<QueryColumns>>,
}

impl From<NodeId> for Passed {
    fn from(value: NodeId) -> Self {
        Self {
            value,
            fields: None,
        }
    }
}

impl Walker<'_> {
    /// Walks an argument.
    pub(super) fn passed(&mut self, argument: &Expr) -> Passed {
        match self.row_of(argument) {
            Some(fields) => self.passed_row(fields),
            None => self
                .computed(None, |walker| walker.gather(argument, EdgeKind::Identity))
                .into(),
        }
    }

    pub(super) fn passed_row(&mut self, fields: Rc<QueryColumns>) -> Passed {
        Passed {
            value: self.packed_row(&fields),
            fields: Some(fields),
        }
    }

    /// For each argument of `call`, the index of the parameter of `id` that takes it.
    pub(super) fn parameters_for(&self, id: ObjectId, call: &Call) -> Vec<usize> {
        let arguments = self.untyped_arguments(call);
        let routine = self.session.schema[id].routine();
        routine
            .and_then(|routine| routine.match_arguments(&arguments))
            .unwrap_or_default()
    }

    /// The value and the text of each parameter of `id`.
    pub(super) fn pair_arguments(
        &mut self,
        id: ObjectId,
        call: &Call,
        passed: &[Passed],
    ) -> (Vec<Passed>, Vec<Texts>) {
        let taken_by = self.parameters_for(id, call);
        let schema = &self.session.schema;
        let parameters = schema[id]
            .routine()
            .map(|routine| routine.parameters.clone())
            .unwrap_or_default();
        let defaults = RoutineCode::of(schema, id)
            .map(|code| code.defaults.clone())
            .unwrap_or_default();
        let mut arguments = Vec::with_capacity(parameters.len());
        let mut texts = Vec::with_capacity(parameters.len());
        for (index, parameter) in parameters.iter().enumerate() {
            let own: Vec<usize> = (0..taken_by.len())
                .filter(|&argument| taken_by[argument] == index)
                .collect();
            if parameter.mode == Mode::Variadic && !call.is_variadic {
                let inputs = own
                    .iter()
                    .map(|&argument| Input::new(passed[argument].value, EdgeKind::Transformation));
                arguments.push(self.analysis.trace.value(None, inputs).into());
                texts.push(
                    Texts::list(
                        own.iter()
                            .map(|&argument| self.texts_of(&call.args[argument])),
                    )
                    .detached(),
                );
            } else if let Some(&argument) = own.first() {
                let fields = parameter
                    .data_type
                    .as_ref()
                    .filter(|_| passed[argument].fields.is_some());
                let fields =
                    fields.map(|data_type| fields_of(self.session, self.dialect, data_type));
                let mut given = self.with_field_names(&passed[argument], fields);
                given.value = self.as_declared(given.value, parameter.data_type.as_ref());
                arguments.push(given);
                texts.push(self.texts_of(&call.args[argument]).detached());
            } else {
                arguments.push(NodeId::CONSTANT.into());
                texts.push(defaults.get(index).cloned().unwrap_or_default());
            }
        }
        (arguments, texts)
    }

    /// A row fills the `fields` of its new type by position: `f(ROW(a, b))`.
    pub(super) fn with_field_names(&mut self, passed: &Passed, fields: Option<Fields>) -> Passed {
        let (Some(own), Some(Fields::Known(fields))) = (&passed.fields, fields) else {
            return passed.clone();
        };
        if own.iter().any(QueryColumn::is_unknown) {
            return passed.clone();
        }
        let mut named = Vec::with_capacity(fields.len());
        for (column, field) in own
            .iter()
            .filter(|column| column.is_listed())
            .zip(fields.iter())
        {
            let value = self.converted(column.value, field.data_type.as_ref());
            named.push(QueryColumn::local(
                self.analysis.column_label(&field.name),
                value,
            ));
        }
        self.passed_row(Rc::new(named.into()))
    }

    /// The value that this call gives for each leaf of a parameter or a user variable that `summary` has.
    pub(super) fn bindings(&mut self, summary: &Effect, arguments: &[Passed]) -> Bindings {
        let mut bindings = Bindings::new();
        for flow in summary.flows() {
            for (leaf, _) in flow.sources() {
                if leaf.is_parameter()
                    && !bindings.contains_key(leaf)
                    && let Some(value) = self.binding(leaf, arguments)
                {
                    bindings.insert(leaf.clone(), value);
                }
            }
        }
        bindings
    }

    fn binding(&mut self, leaf: &Leaf, arguments: &[Passed]) -> Option<NodeId> {
        let name = leaf.stored.name.table();
        let passed = match name.strip_prefix('$') {
            Some(number) => arguments.get(number.parse::<usize>().ok()? - 1)?.clone(),
            None => self.read_user_variable(name).into(),
        };
        let known = |fields: &QueryColumns| !fields.iter().any(QueryColumn::is_unknown);
        Some(match (&leaf.part, &passed.fields) {
            (LeafPart::Rows, _) => NodeId::CONSTANT,
            (LeafPart::Wildcard, _) => passed.value,
            (LeafPart::Column(name), Some(fields)) => {
                let label = self.analysis.column_label(name);
                match NameMatch::among(fields, label.key, 0) {
                    Some(found) => self.analysis.pick(found.candidates[0], label).value,
                    // The row has other names than the body expects, so any field may be meant.
                    None => self.analysis.trace.mapped(passed.value, FieldMap::MIXED),
                }
            }
            (LeafPart::Column(name), None) => self.field_value(passed.value, [name.clone()]),
            (&LeafPart::Ordinal(index), Some(fields)) if known(fields) => fields
                .get(index as usize)
                .map_or(NodeId::CONSTANT, |field| field.value),
            _ => self
                .analysis
                .trace
                .value(None, [Input::new(passed.value, EdgeKind::Transformation)]),
        })
    }
}
