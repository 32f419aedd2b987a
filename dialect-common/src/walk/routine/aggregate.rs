//! Aggregates and operators that a user has defined, which run functions.

use lineage_core::result::{BodyKind, EdgeKind};
use lineage_core::schema::{Argument, ObjectClass, ObjectId};
use lineage_core::span::{TokenIndex, Tokens};
use lineage_core::trace::{Input, NodeId};
use lineage_core::typing::ValueType;

use super::arguments::Passed;
use super::code::RoutineCode;
use super::summary::Invocation;
use crate::syntax::{Call, Chain, Expr, InfixKind};
use crate::walk::Walker;

impl Walker<'_> {
    /// Walks the arguments of the user's aggregate `id`, and gives its value. Its state is a cycle in the trace, since
    /// each row's step gets what the last one left.
    pub(crate) fn fold_with_functions(
        &mut self,
        id: ObjectId,
        call: &Call,
        place: TokenIndex,
    ) -> NodeId {
        let mut step = None;
        let mut finish = None;
        for function in self.functions_of(id) {
            let inputs = self.session.schema[function]
                .routine()
                .map_or(0, |routine| routine.signature().len());
            if step.is_none() && inputs == call.args.len() + 1 {
                step = Some(function);
            } else {
                finish = Some(function);
            }
        }
        let earlier_state = self.analysis.trace.forward();
        let mut arguments = vec![Passed::from(earlier_state)];
        arguments.extend(call.args.iter().map(|argument| self.passed(argument)));
        let state = self.apply_function(step, &arguments, place);
        self.analysis.trace.bind(earlier_state, state);
        self.apply_function(finish, &[state.into()], place)
    }

    /// Walks `chain` if any of its operators is the user's, and says whether one is.
    pub(crate) fn gather_own_operators(&mut self, chain: &Chain, kind: EdgeKind) -> bool {
        if !self.session.can_have_objects() {
            return false;
        }
        let mut functions = Vec::new();
        for (index, (operator, right)) in chain.rest.iter().enumerate() {
            let operands = [(index == 0).then_some(&chain.first), Some(right)];
            functions.push(self.operator_function(
                operator.tokens,
                operator.kind != InfixKind::Other,
                &operands,
            ));
        }
        if functions.iter().all(Option::is_none) {
            return false;
        }
        let mut left = self.passed(&chain.first);
        for ((operator, right), function) in chain.rest.iter().zip(functions) {
            let operands = [left, self.passed(right)];
            left = self
                .apply_function(function, &operands, operator.tokens.start)
                .into();
        }
        self.add_input(left.value, kind);
        true
    }

    /// As [`Walker::gather_own_operators`], for an operator before its operand.
    pub(crate) fn gather_own_prefix(
        &mut self,
        operator: Tokens,
        operand: &Expr,
        kind: EdgeKind,
    ) -> bool {
        let is_standard = matches!(self.source.word(operator.start), "-" | "+" | "~" | "@");
        let function = self.operator_function(operator, is_standard, &[Some(operand)]);
        if function.is_some() {
            let operands = [self.passed(operand)];
            let value = self.apply_function(function, &operands, operator.start);
            self.add_input(value, kind);
        }
        function.is_some()
    }

    /// The function of the user's operator at `tokens`. A symbol that `is_standard` is the server's own, unless the type
    /// of an operand shows otherwise.
    fn operator_function(
        &mut self,
        tokens: Tokens,
        is_standard: bool,
        operands: &[Option<&Expr>],
    ) -> Option<ObjectId> {
        let parts = self.source.operator_name(tokens);
        let parts: Vec<&str> = parts.iter().map(|part| &**part).collect();
        if !self.session.schema.has_had(parts.last()?) {
            return None;
        }
        let overloads = self.session.overloads(ObjectClass::Operator, &parts);
        let mut arguments = Vec::new();
        for operand in operands {
            let data_type = operand.map_or(ValueType::Unknown, |operand| self.type_of(operand));
            arguments.push(Argument {
                name: None,
                data_type,
            });
        }
        let operator = *self
            .session
            .schema
            .best_overloads(&overloads, &arguments)
            .first()?;
        let declared = self.session.schema[operator].routine()?.signature();
        let mut known = arguments
            .iter()
            .zip(&declared)
            .filter_map(|(argument, declared)| match &argument.data_type {
                ValueType::Known(given) => Some(Some(given.without_modifier()) == *declared),
                _ => None,
            })
            .peekable();
        if is_standard && (known.peek().is_none() || !known.all(|is_same| is_same)) {
            return None;
        }
        self.note_use(operator, tokens.start);
        self.functions_of(operator).pop()
    }

    /// The value of `function` for these `arguments`. One that is built in, or not read, depends on them all.
    pub(crate) fn apply_function(
        &mut self,
        function: Option<ObjectId>,
        arguments: &[Passed],
        place: TokenIndex,
    ) -> NodeId {
        if let Some(function) = function
            && (RoutineCode::kind_of(&self.session.schema, function) != BodyKind::Unknown
                && self.note_routine(function, place))
        {
            let returned = self.run_with(function, arguments, Invocation::default(), place);
            return self.value_of(&returned);
        }
        let inputs = arguments
            .iter()
            .map(|argument| Input::new(argument.value, EdgeKind::Transformation));
        self.analysis.trace.value(None, inputs)
    }

    /// The user's functions that an aggregate or an operator is made of.
    fn functions_of(&mut self, id: ObjectId) -> Vec<ObjectId> {
        let schema = &self.session.schema;
        let needed = schema[id]
            .dependencies
            .iter()
            .map(|dependency| dependency.on);
        needed
            .filter(|&other| schema[other].routine().is_some())
            .collect()
    }
}
