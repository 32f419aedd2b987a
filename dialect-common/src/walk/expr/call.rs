//! Function calls in expressions.

use lineage_core::result::{BodyKind, EdgeKind, StatementKind};
use lineage_core::schema::{Argument, ObjectClass, ObjectId, RoutineKind};
use lineage_core::scope::AliasRule;
use lineage_core::trace::{Certainty, Input};

use crate::dialect::{Function, FunctionClass, FunctionTraits};
use crate::lex::TokenKind;
use crate::source::dotted_name;
use crate::syntax::{Call, Callee, Expr, Ident, Name};
use crate::walk::Walker;

impl Walker<'_> {
    pub(crate) fn gather_call(&mut self, call: &Call, kind: EdgeKind) {
        let routines = self.user_routines(call);
        let class = self.class_of(call, &routines);
        self.note_called(call, &routines);
        let mark = self.term_mark();
        let first = self.inputs.len();
        let mut body = None;
        if class == FunctionClass::Aggregate || call.has_aggregate_syntax || call.over.is_some() {
            self.gather_aggregate(call, class, &routines, kind);
        } else if let (FunctionClass::Choice, [condition, values @ ..]) = (class, &call.args[..]) {
            self.gather(condition, EdgeKind::Conditional);
            for value in values {
                self.gather_with_fields(value, kind);
            }
        } else if let Some(returned) = self
            .call_routine(call, &routines)
            .or_else(|| self.follow_strings(call, 0))
        {
            // Like a subquery, a function may pass a value on as it is.
            let value = self.value_of(&returned);
            self.add_input(value, kind);
            if class == FunctionClass::SetReturning {
                self.rows().evaluate(returned.relation.rows);
            }
            body = returned.operator;
        } else {
            self.gather_arguments(call, &routines, kind, EdgeKind::Transformation);
            if class == FunctionClass::SetReturning {
                self.expansions.extend_from_slice(&self.inputs[first..]);
            }
        }
        if self.analysis.wants_constants {
            self.pass_through_function(call, &routines, first);
        }
        self.log_call(call, class, body, mark);
    }

    /// Makes the inputs from `first` on, which `call` has added, pass its function.
    fn pass_through_function(&mut self, call: &Call, routines: &[ObjectId], first: usize) {
        let trace = &self.analysis.trace;
        let is_value = |input: &Input| {
            input.kind.is_some_and(EdgeKind::is_direct) && !trace.is_constant(input.node)
        };
        let (Callee::Written(written), true) =
            (call.callee, self.inputs[first..].iter().any(is_value))
        else {
            return;
        };
        let name = match (routines, self.built_in_name(written)) {
            (&[routine, ..], _) => self.session.schema[routine].name.clone(),
            ([], Some(name)) => [name].into(),
            ([], None) => self
                .source
                .with_parts(written, |parts| parts.iter().copied().collect()),
        };
        // The user's `app.md5` must not pass for the server's.
        let is_own = !routines.is_empty() || name.parts().len() > 1;
        if is_own && self.has_built_in(&name.table().to_lowercase(), call.args.len()) {
            return;
        }
        let node = self
            .analysis
            .trace
            .function(name, self.inputs.drain(first..));
        self.add_input(node, EdgeKind::Identity);
    }

    /// Whether the server itself has a function `name`.
    pub(crate) fn is_built_in(&self, name: Name, arguments: usize) -> bool {
        self.built_in_name(name)
            .is_some_and(|word| self.has_built_in(word, arguments))
    }

    fn has_built_in(&self, word: &str, arguments: usize) -> bool {
        self.dialect.function(word).is_some()
            || FunctionTraits::standard(word).is_some()
            || self.dialect.function_traits(word, arguments).is_some()
    }

    /// The function of a common extension that `name` calls, in whatever schema that was installed.
    pub(crate) fn extension_function(&self, name: Name, arguments: usize) -> Option<Function> {
        self.dialect
            .extension_function(self.source.word(name.last()).trim_matches('"'), arguments)
    }

    /// The built-in function that `name` calls, if it is one.
    pub(crate) fn built_in(&self, name: Name) -> Option<Function> {
        self.dialect.function(self.built_in_name(name)?)
    }

    /// The last part of `name` in lower case, unless its schema shows that it is the user's.
    pub(crate) fn built_in_name(&self, name: Name) -> Option<&str> {
        let is_system = || {
            self.rules
                .naming
                .implicit_schemas
                .contains(&&*self.source.identifier(name.part(name.parts - 2)))
        };
        (name.parts == 1 || is_system())
            .then(|| self.source.word(name.last()).trim_matches(['"', '`']))
    }

    fn class_of(&self, call: &Call, routines: &[ObjectId]) -> FunctionClass {
        let Callee::Written(name) = call.callee else {
            return FunctionClass::Scalar;
        };
        if let Some(function) = self.built_in(name) {
            return function.class;
        }
        match routines
            .first()
            .and_then(|&id| self.session.schema[id].routine())
        {
            Some(routine) if routine.kind == RoutineKind::Aggregate => FunctionClass::Aggregate,
            Some(routine) if routine.returns_set => FunctionClass::SetReturning,
            Some(_) => FunctionClass::Scalar,
            None => self
                .extension_function(name, call.args.len())
                .map_or(FunctionClass::Scalar, |function| function.class),
        }
    }

    /// Notes the user's `routines` that `call` means, or that it means none that is known, or the sequence that it
    /// draws from.
    pub(crate) fn note_called(&mut self, call: &Call, routines: &[ObjectId]) {
        let Callee::Written(name) = call.callee else {
            return;
        };
        if routines.is_empty() && !self.is_built_in(name, call.args.len()) {
            let written = self
                .source
                .with_parts(name, |parts| parts.iter().copied().collect());
            let is_of_extension = self.extension_function(name, call.args.len()).is_some();
            let body = if is_of_extension {
                BodyKind::Native
            } else {
                BodyKind::Unknown
            };
            self.analysis.note_call(&written, body, name.first);
        }
        if self.uses.is_none() {
            return;
        }
        let class = match self.analysis.kind == StatementKind::Call && name.first == 1 {
            true => ObjectClass::Procedure,
            false => ObjectClass::Function,
        };
        self.validate_call(call, class, routines);
        for &routine in routines {
            self.note_use(routine, name.first);
        }
        if matches!(
            self.built_in_name(name),
            Some("nextval" | "currval" | "setval")
        ) && let Some(argument) = call.args.first()
        {
            self.note_named_in_string(argument, ObjectClass::Sequence);
        }
        match (self.built_in_name(name), &call.args[..]) {
            (Some("pg_get_serial_sequence"), [table, column]) => {
                self.validate_column_in_strings(table, column)
            }
            (Some("match"), [columns @ .., _]) => self.validate_full_text(columns, name.first),
            _ => {}
        }
    }

    /// Notes the object that `'s.t'` or `'s.t'::regclass` names. The server looks it up once, and keeps its id.
    fn note_named_in_string(&mut self, string: &Expr, class: ObjectClass) {
        let place = match string {
            Expr::Cast(inner, to) if self.source.word(to.name.last()) == "regclass" => {
                return self.note_named_in_string(inner, class);
            }
            &Expr::Literal(place) if self.source.kind(place) == TokenKind::String => place,
            _ => return,
        };
        let parts = dotted_name(&self.source.string(place), self.rules).unwrap_or_default();
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        if let Some(id) = self.session.resolve_object(class, &parts) {
            self.note_use(id, place);
        } else {
            self.refuse_missing_parts(class, &parts, place);
        }
    }

    /// Whether the built-in function that `call` names folds rows.
    pub(crate) fn folds(&self, call: &Call) -> bool {
        self.class_of(call, &[]) == FunctionClass::Aggregate
    }

    /// An aggregate or a window function, which may be among the user's `routines`.
    fn gather_aggregate(
        &mut self,
        call: &Call,
        class: FunctionClass,
        routines: &[ObjectId],
        outer: EdgeKind,
    ) {
        let kind = outer.max(EdgeKind::Aggregation);
        let own = routines
            .first()
            .filter(|_| class == FunctionClass::Aggregate);
        self.frame().item_folds = true;
        let first = self.inputs.len();
        // In `SELECT sum(a) AS a ... ORDER BY sum(a)`, the a within the aggregate is the column and not the alias.
        let rule = self.scope.alias_rule();
        if matches!(
            rule,
            AliasRule::AfterColumns | AliasRule::BeforeColumns | AliasRule::OnlyOutputs
        ) {
            self.scope.set_alias_rule(AliasRule::LastResort);
        }
        match own.filter(|_| !call.args.is_empty()) {
            Some(&aggregate) => {
                let value = self.fold_with_functions(aggregate, call, call.tokens.start);
                self.add_input(value, kind);
            }
            None => self.gather_arguments(call, routines, outer, EdgeKind::Aggregation),
        }
        // `count(*)` and `sum(1)` fold the rows themselves.
        if self.inputs.len() == first
            && (class == FunctionClass::Aggregate || call.has_aggregate_syntax)
        {
            let population = self.population();
            self.add_input(population, kind);
        }
        self.gather_all(&call.order_by, kind.max(EdgeKind::Window));
        self.gather_all(call.filter.as_slice(), EdgeKind::Conditional);
        if let Some(window) = &call.over {
            // MySQL lets the keys of a window see the aliases before it, as it does a subquery.
            self.scope
                .set_alias_rule(match self.rules.resolution.aliases_in_select {
                    AliasRule::InSubqueries => AliasRule::LastResort,
                    rule => rule,
                });
            self.gather_window(window, kind.max(EdgeKind::Window));
        }
        self.scope.set_alias_rule(rule);
    }

    /// The arguments of a function whose body is not read, and whose own kind is `own`. It is built in, unless it is
    /// among the user's `routines`.
    fn gather_arguments(
        &mut self,
        call: &Call,
        routines: &[ObjectId],
        outer: EdgeKind,
        own: EdgeKind,
    ) {
        if let Some(field_use) = self.field_use(call).filter(|_| routines.is_empty()) {
            return self.handing_on(outer, own, |walker| walker.gather_by_use(call, field_use));
        }
        if let [_, others @ ..] = &call.args[..] {
            self.gather_first_argument(call, outer.max(own));
            self.gather_all(others, outer.max(own));
        }
    }

    /// In `to_json(t)`, t is taken for the row even if it could be an unknown column.
    pub(crate) fn gather_first_argument(&mut self, call: &Call, kind: EdgeKind) {
        let argument = &call.args[0];
        if let (Callee::Written(name), Expr::Name(_)) = (call.callee, argument)
            && self
                .rules
                .resolution
                .row_functions
                .contains(&self.source.word(name.last()))
            && let Some(columns) = self.as_whole_row(argument)
        {
            let certainty = if columns.unknown(0).is_empty() {
                Certainty::Certain
            } else {
                Certainty::Assumed
            };
            let row = self.whole_row(&columns);
            return self.inputs.push(Input {
                certainty,
                ..Input::new(row, kind)
            });
        }
        self.gather(argument, kind);
    }

    /// The user's function of one argument that `field` names, which `row.field` calls if the row has no such field.
    pub(crate) fn function_of_one(&mut self, field: Ident) -> Option<ObjectId> {
        let overloads = self.overloads(ObjectClass::Function, Name::single(field));
        let fitting = self
            .session
            .schema
            .best_overloads(&overloads, &[Argument::default()]);
        fitting.first().copied()
    }
}
