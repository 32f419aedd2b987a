//! CALL, DO, PREPARE and EXECUTE.

use lineage_core::columns::QueryRelation;
use lineage_core::diagnostics::Category;
use lineage_core::routine::{Effect, OwnBody, Piece, Texts, Value, Variable};
use lineage_core::schema::{ObjectClass, ObjectId};
use lineage_core::span::{Text, TokenIndex, Tokens};
use lineage_core::trace::NodeId;

use super::call::Returned;
use super::code::RoutineBody;
use super::run::{Outcome, Run, Variables};
use crate::syntax::{BodyDef, Call, Callee, Expr, Ident, Spanned};
use crate::walk::Walker;

/// A prepared statement is kept as the text of a user variable, whose name starts so. No SQL can spell it.
pub(super) const PREPARED: &str = "@ prepared ";

/// `PREPARE s FROM 'EXECUTE s'` has no end.
const MAX_STRING_DEPTH: usize = 8;

impl Walker<'_> {
    pub(crate) fn call_procedure(&mut self, call: &Call) {
        let procedures = self.routines_for(ObjectClass::Procedure, call);
        self.note_called(call, &procedures);
        let returned = self.within_level(|walker| {
            let returned = walker.call_routine(call, &procedures);
            if returned.is_none() {
                walker.evaluate(&call.args);
                let rows = walker.rows_node();
                walker.analysis.evaluate(rows);
            }
            returned
        });
        if let Callee::Written(name) = call.callee
            && self.session.has_journal()
            && self.rules.schema.has_strict_types()
        {
            self.within_level(|walker| walker.type_of_routine(ObjectClass::Procedure, name, call));
        }
        match (returned, procedures.first()) {
            (Some(returned), Some(&procedure)) => self.take_outputs(procedure, call, returned),
            (_, Some(_)) => {}
            (_, None) => self.not_modelled("the procedure's body", 0),
        }
    }

    /// An OUT parameter fills the variable that is given for it, or else is a column of the result.
    fn take_outputs(&mut self, procedure: ObjectId, call: &Call, returned: Returned) {
        self.validate_outputs(procedure, call);
        let taken_by = self.parameters_for(procedure, call);
        let parameters = self.session.schema[procedure]
            .routine()
            .map(|routine| routine.parameters.clone())
            .unwrap_or_default();
        let outputs = (0..parameters.len()).filter(|&index| parameters[index].mode.is_output());
        let mut columns = Vec::new();
        for (parameter, column) in outputs.zip(returned.relation.columns.iter()) {
            let argument = taken_by.iter().position(|&taker| taker == parameter);
            match argument.map(|argument| &call.args[argument]) {
                Some(&Expr::Variable(place)) => {
                    self.assign_variable(place, column.value, Texts::default())
                }
                Some(&Expr::Name(name)) if self.named_variable(name).is_some() => {
                    let parts: Vec<String> = name
                        .places()
                        .map(|place| self.source.variable_key(place))
                        .collect();
                    self.analysis
                        .assign_variable(&parts.join("."), column.value, Texts::default());
                }
                Some(&Expr::Parameter(place)) if self.variables.is_some() => {
                    match self.source.word(place) {
                        "?" => self.not_modelled("what an OUT parameter gives to `?`", place),
                        number => {
                            self.analysis
                                .assign_variable(number, column.value, Texts::default())
                        }
                    }
                }
                _ => columns.push(*column),
            }
        }
        match returned.sent {
            Some(sent) => self.analysis.set_result(&sent),
            None if columns.is_empty() => {}
            None => self
                .analysis
                .set_result(&returned.relation.with_columns(columns)),
        }
    }

    pub(crate) fn do_block(&mut self, body: &BodyDef) {
        let code = self.routine_code(Some(body));
        let block = match &code.body {
            RoutineBody::Read(block) => block,
            RoutineBody::Unread(language) => {
                return self.not_modelled(&format!("the block's body, which is in {language},"), 0);
            }
            RoutineBody::Native | RoutineBody::OfFunction(_) => {
                return self.not_modelled("the block's body", 0);
            }
        };
        let variables = Variables::new(self.all_session_texts());
        let attempt = self.session.attempt();
        let mut run = Run::new(self.environment(), variables, true);
        run.body(block);
        let mut outcome = run.finish();
        let keeps = !self.analysis.is_dry_run;
        self.session.end_attempt(attempt, keeps);
        outcome
            .effect
            .map_flows(|flow| flow.through_call(&["do"].into(), code.file.as_ref()));
        outcome.effect.result = None;
        self.within_level(|walker| walker.apply_summary(&outcome.effect, &[], 0));
        for call in &outcome.effect.calls {
            self.analysis.note_call(&call.routine, call.body, 0);
        }
        self.take_changes(std::mem::take(&mut outcome.effect.changes));
        self.add_own_body(outcome);
    }

    /// Makes what a run has named, and its gaps, this statement's own.
    pub(super) fn add_own_body(&mut self, outcome: Outcome) {
        self.refusals_of_body.extend(outcome.effect.refusals);
        self.analysis.add_own_body(OwnBody {
            statements: outcome.statements,
            references: outcome.effect.references.into_values().collect(),
            diagnostics: outcome.effect.diagnostics,
        });
    }

    /// `PREPARE name FROM text`.
    pub(crate) fn prepare(&mut self, name: Ident, text: &Spanned) {
        let value = self.compute(text);
        let texts = self.texts_of(&text.expr);
        self.analysis
            .assign_variable(&self.prepared_name(name), value, texts);
    }

    /// `PREPARE name AS statement`, where the statement has these `tokens`.
    pub(crate) fn keep_prepared(&mut self, name: Ident, tokens: Tokens) {
        let texts = Texts::known(self.source.typed_run(tokens));
        self.analysis
            .assign_variable(&self.prepared_name(name), NodeId::CONSTANT, texts);
    }

    /// `EXECUTE name USING values`.
    pub(crate) fn execute(&mut self, name: Ident, using: &[Spanned]) {
        let variable = self.prepared_name(name);
        let whole = self.earlier_flow(&variable);
        let texts = self
            .user_variable_texts(&variable)
            .with_flows(|flow| flow.or(Some(whole.clone())));
        if !texts.has_known_text() {
            self.analysis.note_summary(
                &Effect {
                    uses_texts: true,
                    ..Effect::default()
                },
                NodeId::CONSTANT,
                0,
            );
            return self.not_modelled("what EXECUTE runs", 0);
        }
        let using = using
            .iter()
            .map(|value| self.as_variable(&value.expr))
            .collect();
        let rows = self.within_level(|walker| walker.run_texts(&texts, using, 0));
        if !rows.columns.is_empty() {
            self.analysis.set_result(&rows);
        }
    }

    /// Runs SQL in a string as a part of this statement, at `place`. Returns the rows of its last statement.
    pub(super) fn run_texts(
        &mut self,
        texts: &Texts,
        using: Vec<Variable>,
        place: TokenIndex,
    ) -> QueryRelation {
        let span = self.source.spans(&[place])[0];
        let mut variables = Variables::new(self.all_session_texts());
        variables.string_depth = self.variables.map_or(0, |outer| outer.string_depth + 1);
        if variables.string_depth > MAX_STRING_DEPTH {
            let message = format!("SQL in strings nests more than {MAX_STRING_DEPTH} levels deep");
            self.analysis
                .diagnose(Category::LimitExceeded, None, message, place);
            return QueryRelation::constant(Vec::new());
        }
        let mut outcome = self.run_code(|environment| {
            let mut outcome =
                Run::new(environment, variables, false).finish_with_dynamic(texts, using, span);
            let changes = std::mem::take(&mut outcome.effect.changes);
            (outcome, changes)
        });
        if self.only_keeps_code() {
            outcome.effect.refusals.clear();
        }
        // A prepared statement has its text from the session, which another call may find changed.
        outcome.effect.uses_session = self.variables.is_some_and(Variables::has_read_outer_text);
        self.analysis.note_reads(&outcome.effect);
        let returned = self.apply_summary(&outcome.effect, &[], place);
        for call in &outcome.effect.calls {
            self.analysis.note_call(&call.routine, call.body, place);
        }
        self.add_own_body(outcome);
        match returned.is_row {
            true => returned.relation,
            false => returned
                .sent
                .unwrap_or_else(|| returned.relation.with_columns(Vec::new())),
        }
    }

    /// An expression of variables and constants, as dynamic SQL gets it.
    fn as_variable(&self, expr: &Expr) -> Variable {
        let texts = self.texts_of(expr);
        let mut value = Value::default();
        if let &Expr::Variable(place) = expr {
            value = Value::Scalar(self.earlier_flow(&self.source.variable(place)));
        }
        for piece in texts
            .alternatives
            .iter()
            .flat_map(|template| &template.pieces)
        {
            if let Piece::Computed {
                flow: Some(flow), ..
            } = piece
            {
                value.absorb(&Value::Scalar(flow.clone()));
            }
        }
        Variable { value, texts }
    }

    fn prepared_name(&self, name: Ident) -> String {
        format!("{PREPARED}{}", self.source.variable_key(name))
    }
}
