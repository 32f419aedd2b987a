//! Calls and operators: which overload each means, and the type that it gives.

use lineage_core::schema::{Argument, ObjectClass, ObjectId, RefusalKind};
use lineage_core::span::{TokenIndex, Tokens};
use lineage_core::typing::{Callable, Resolution, ValueType};

use super::expressions::place_of;
use crate::syntax::{Call, Callee, Chain, Expr, InfixKind, Name};
use crate::walk::Walker;

/// An argument or an operand.
pub(super) struct Operand<'e> {
    /// Its text, unless it is what another operator has given.
    pub expr: Option<&'e Expr>,
    pub value_type: ValueType,
}

impl From<ValueType> for Operand<'_> {
    fn from(value_type: ValueType) -> Self {
        Self {
            expr: None,
            value_type,
        }
    }
}

/// What a call can mean.
#[derive(Clone)]
pub(super) struct Meanings {
    pub callable: Callable,
    /// Its name as a message shows it.
    pub name: String,
    /// That name is also the server's own, unless a schema says otherwise.
    pub may_be_built_in: bool,
    pub routines: Vec<ObjectId>,
}

impl Walker<'_> {
    /// The type of a built-in function in a dialect that lists no signatures.
    fn type_of_unlisted(&mut self, call: &Call) -> ValueType {
        let Callee::Written(name) = call.callee else {
            return ValueType::Unknown;
        };
        let first = call.args.first().map(|first| self.type_of(first));
        let first = first.and_then(|first| first.known().map(|known| known.as_str().to_owned()));
        let word = self.built_in_name(name);
        let spelling = word.and_then(|word| self.dialect.result_type(word, first.as_deref()));
        spelling.map_or(ValueType::Unknown, |spelling| {
            ValueType::Known(spelling.as_str().into())
        })
    }

    /// The user's functions that `call` can mean: several only if the types that would tell them apart are unknown.
    pub(crate) fn user_routines(&mut self, call: &Call) -> Vec<ObjectId> {
        let routines = self.routines_for(ObjectClass::Function, call);
        // Where there are no overloads, a built-in function hides the user's of its name.
        let is_hidden =
            |name| !self.rules.schema.has_overloads && self.is_built_in(name, call.args.len());
        match call.callee {
            Callee::Written(name) if !routines.is_empty() && is_hidden(name) => Vec::new(),
            _ => routines,
        }
    }

    /// The routines of this class that fit `call` best.
    pub(crate) fn routines_for(&mut self, class: ObjectClass, call: &Call) -> Vec<ObjectId> {
        let Callee::Written(name) = call.callee else {
            return Vec::new();
        };
        let overloads = self.overloads(class, name);
        if overloads.is_empty() {
            return overloads;
        }
        let mut arguments = self.untyped_arguments(call);
        if overloads.len() > 1 {
            for (argument, expr) in arguments.iter_mut().zip(&call.args) {
                argument.data_type = self.type_of(expr);
            }
        }
        self.session.schema.best_overloads(&overloads, &arguments)
    }

    /// The arguments of `call` with their names, and no types yet.
    pub(crate) fn untyped_arguments(&self, call: &Call) -> Vec<Argument> {
        let mut arguments = vec![Argument::default(); call.args.len()];
        for &(index, name) in &call.arg_names {
            arguments[index].name = Some(self.text_of(name));
        }
        arguments
    }

    pub(super) fn operand<'e>(&mut self, expr: &'e Expr) -> Operand<'e> {
        Operand {
            expr: Some(expr),
            value_type: self.type_of(expr),
        }
    }

    pub(super) fn type_of_call(&mut self, call: &Call) -> ValueType {
        if !self.rules.schema.has_strict_types() {
            return match self.user_routines(call)[..] {
                [only] => self.result_type(only).into(),
                _ => self.type_of_unlisted(call),
            };
        }
        let arguments: Vec<&Expr> = call.args.iter().collect();
        let name = match call.callee {
            Callee::Written(name) => name,
            Callee::Implied("array") if !arguments.is_empty() => {
                let element = self.type_of_alternatives(&arguments);
                return element.known().map(|element| element.array()).into();
            }
            // `a AT TIME ZONE b` is `timezone(b, a)`.
            Callee::Implied(function @ "timezone") => {
                let meanings = Meanings {
                    callable: Callable::Function,
                    name: function.into(),
                    may_be_built_in: true,
                    routines: Vec::new(),
                };
                let operands: Vec<Operand> = arguments
                    .iter()
                    .rev()
                    .map(|argument| self.operand(argument))
                    .collect();
                return self.resolve_overload(
                    &meanings,
                    self.untyped_arguments(call),
                    &operands,
                    place_of(arguments[0]),
                );
            }
            Callee::Implied(_) => return ValueType::Unknown,
        };
        if let Some(filter) = call.filter.as_ref() {
            self.require_boolean(filter);
        }
        match (self.built_in_name(name), &arguments[..]) {
            (Some("coalesce" | "greatest" | "least"), _) => self.type_of_alternatives(&arguments),
            // Its type is the one that `=` converts the first operand to, which is its own if the other has none.
            (Some("nullif"), [first, second]) => {
                let operands = [self.operand(first), self.operand(second)];
                self.type_of_symbol(&["="], &operands, name.first);
                let [first, second] = operands.map(|operand| operand.value_type);
                let is_own = (second == ValueType::Untyped || second == first)
                    && first.known().is_some_and(|own| {
                        matches!(own.as_str(), "text" | "integer" | "bigint" | "numeric")
                    });
                if is_own { first } else { ValueType::Unknown }
            }
            _ => self.type_of_routine(ObjectClass::Function, name, call),
        }
    }

    /// The type of the result of the function or procedure `name`.
    pub(crate) fn type_of_routine(
        &mut self,
        class: ObjectClass,
        name: Name,
        call: &Call,
    ) -> ValueType {
        let built_in = self.built_in_name(name).filter(|word| {
            class == ObjectClass::Function
                && self
                    .rules
                    .schema
                    .signatures
                    .is_some_and(|signatures| signatures.has_function(word))
        });
        let meanings = Meanings {
            callable: Callable::Function,
            name: built_in.map_or_else(|| self.source.shown(name), String::from),
            may_be_built_in: built_in.is_some(),
            routines: self.overloads(class, name),
        };
        // `text(a)` may be a cast, and an array after VARIADIC stands for any number of arguments.
        let may_be_cast =
            call.args.len() == 1 && self.dialect.is_scalar_type(self.source.word(name.last()));
        if (!meanings.may_be_built_in && meanings.routines.is_empty())
            || call.is_variadic
            || may_be_cast
        {
            return ValueType::Unknown;
        }
        let operands: Vec<Operand> = call
            .args
            .iter()
            .map(|argument| self.operand(argument))
            .collect();
        self.resolve_overload(
            &meanings,
            self.untyped_arguments(call),
            &operands,
            name.first,
        )
    }

    pub(super) fn type_of_chain(&mut self, chain: &Chain) -> ValueType {
        let is_comparison = (chain.rest.last()).is_some_and(|(last, _)| last.kind.is_comparison());
        if is_comparison && !self.types_conditions() {
            return "boolean".into();
        }
        let mut left = self.operand(&chain.first);
        for (operator, right) in &chain.rest {
            let operands = [left, self.right_operand(right)];
            let value_type = match operator.kind {
                InfixKind::DistinctFrom | InfixKind::NotDistinctFrom
                    if matches!(right, Expr::Null) =>
                {
                    ValueType::Unknown
                }
                InfixKind::DistinctFrom | InfixKind::NotDistinctFrom => {
                    self.type_of_symbol(&["="], &operands, operator.tokens.start)
                }
                InfixKind::NotEqual => {
                    self.type_of_symbol(&["<>"], &operands, operator.tokens.start)
                }
                _ => self.type_of_operator(operator.tokens, &operands),
            };
            left = if operator.kind.is_comparison() {
                ValueType::from("boolean")
            } else {
                value_type
            }
            .into();
        }
        left.value_type
    }

    /// As [`Walker::operand`], where `ANY (array)` stands for an element.
    fn right_operand<'e>(&mut self, expr: &'e Expr) -> Operand<'e> {
        let Expr::Call(call) = expr else {
            return self.operand(expr);
        };
        let (Callee::Written(name), [array]) = (call.callee, &call.args[..]) else {
            return self.operand(expr);
        };
        if !matches!(self.built_in_name(name), Some("any" | "some" | "all")) {
            return self.operand(expr);
        }
        let Some(given) = self
            .type_of(array)
            .known()
            .map(|given| self.session.schema.base_type(given))
        else {
            return ValueType::Unknown.into();
        };
        if given.element().is_none()
            && self.session.schema.understands(&given)
            && !given.as_str().ends_with("vector")
        {
            self.refuse_types(
                format!("ANY and ALL need an array, and get {given}"),
                place_of(array),
            );
        }
        ValueType::from(given.element()).into()
    }

    /// The type that the operator at `tokens` gives.
    pub(super) fn type_of_operator(&mut self, tokens: Tokens, operands: &[Operand]) -> ValueType {
        let parts = self.source.operator_name(tokens);
        // An operator of words, such as OVERLAPS, is the grammar's.
        if parts
            .last()
            .is_none_or(|symbol| symbol.starts_with(char::is_alphabetic))
        {
            return ValueType::Unknown;
        }
        let parts: Vec<&str> = parts.iter().map(|part| &**part).collect();
        self.type_of_symbol(&parts, operands, tokens.start)
    }

    /// The type that the operator with the name `parts` gives.
    pub(super) fn type_of_symbol(
        &mut self,
        parts: &[&str],
        operands: &[Operand],
        place: TokenIndex,
    ) -> ValueType {
        let meanings = Meanings {
            callable: Callable::Operator,
            name: parts[parts.len() - 1].into(),
            may_be_built_in: true,
            routines: self.session.overloads(ObjectClass::Operator, parts),
        };
        self.resolve_overload(
            &meanings,
            vec![Argument::default(); operands.len()],
            operands,
            place,
        )
    }

    fn resolve_overload(
        &mut self,
        meanings: &Meanings,
        mut arguments: Vec<Argument>,
        operands: &[Operand],
        place: TokenIndex,
    ) -> ValueType {
        for (argument, operand) in arguments.iter_mut().zip(operands) {
            argument.data_type = operand.value_type.clone();
        }
        match self.resolve_or_refuse(meanings, &arguments, "", place) {
            Resolution::Found(overload) => {
                for (operand, wanted) in operands.iter().zip(&overload.takes) {
                    if let Some(expr) = operand.expr {
                        self.validate_literal(expr, wanted);
                    }
                }
                self.note_column_uses(meanings, &overload, operands);
                overload.returns.into()
            }
            Resolution::Open(value_type) => value_type,
            Resolution::NoneFits | Resolution::Ambiguous => ValueType::Unknown,
        }
    }

    /// What the server makes of a call. A refusal's message starts with `context`.
    pub(super) fn resolve_or_refuse(
        &mut self,
        meanings: &Meanings,
        arguments: &[Argument],
        context: &str,
        place: TokenIndex,
    ) -> Resolution {
        let schema = &self.session.schema;
        let built_in = meanings.may_be_built_in.then_some(&*meanings.name);
        let resolution =
            schema.resolve_call(meanings.callable, built_in, &meanings.routines, arguments);
        let problem = match resolution {
            _ if !self.session.has_journal() => return resolution,
            Resolution::Found(_) | Resolution::Open(_) => return resolution,
            Resolution::NoneFits => "there is no",
            Resolution::Ambiguous => "the types fit more than one",
        };
        let shown = |argument: &Argument| {
            let data_type = argument
                .data_type
                .known()
                .map_or("unknown".into(), |known| {
                    known.without_modifier().to_string()
                });
            argument
                .name
                .as_ref()
                .map_or(data_type.clone(), |name| format!("{name} => {data_type}"))
        };
        let mut types: Vec<String> = arguments.iter().map(shown).collect();
        let name = &meanings.name;
        let call = match meanings.callable {
            Callable::Function => format!("routine {name}({})", types.join(", ")),
            Callable::Operator => {
                types.insert(types.len() - 1, name.clone());
                format!("operator {}", types.join(" "))
            }
        };
        // An extension adds operators to built-in types, as pg_trgm's `text % text`, but never a comparison.
        let is_comparison = matches!(&**name, "=" | "<>" | "<" | ">" | "<=" | ">=" | "~~" | "~~*");
        let may_be_foreign =
            (schema.has_extensions() && !is_comparison) || !self.session.has_whole_schema;
        let kind = if may_be_foreign {
            RefusalKind::Suspected
        } else {
            RefusalKind::Mistyped
        };
        self.analysis
            .refuse(kind, format!("{context}{problem} {call}"), place);
        resolution
    }
}
