//! The types that SQL names, and those of its values as far as they can be told.
//!
//! Types serve to choose among overloads and to give a view's columns theirs. Where one is in doubt it is unknown.

use std::sync::Arc;

use lineage_core::catalog::Column;
use lineage_core::data_type::DataType;
use lineage_core::schema::{
    Argument, ArgumentType, Definition, ObjectClass, ObjectId, RefusalKind, TypeDefinition,
};
use lineage_core::session::SessionState;
use lineage_core::span::TokenIndex;
use lineage_core::trace::{NodeId, Part};

use super::Walker;
use crate::Dialect;
use crate::lex::TokenKind;
use crate::syntax::{self, Call, Callee, Expr, TypeOrigin};

/// What the name of a type means.
#[derive(Default)]
pub(crate) struct ResolvedType {
    /// `None` for the `%TYPE` of a column whose type is unknown.
    pub data_type: Option<DataType>,
    /// The user's type, or the table whose row type it is.
    pub id: Option<ObjectId>,
}

/// What a value of some type is made of.
pub(crate) enum Fields {
    /// It is a scalar.
    None,
    Known(Arc<[Column]>),
    Unknown,
}

impl Walker<'_> {
    pub(crate) fn resolve_type(&mut self, written: syntax::DataType) -> ResolvedType {
        let mut resolved = ResolvedType::default();
        if written.origin == TypeOrigin::TypeOf {
            resolved.data_type = self.type_of_column(written.name);
        } else if let Some(spelling) = self.dialect.built_in_type(self.source, written) {
            return ResolvedType {
                data_type: Some(spelling.as_str().into()),
                id: None,
            };
        } else {
            resolved.id = self
                .source
                .with_parts(written.name, |parts| self.session.resolve_type(parts));
            resolved.data_type = Some(match resolved.id {
                Some(id) => (&self.session.schema[id].name).into(),
                // An extension's type, which a dump qualifies and a person does not.
                None => (&*self.source.identifier(written.name.last())).into(),
            });
        }
        match resolved.id {
            Some(id) => self.note_use(id, written.name.first),
            None if written.origin == TypeOrigin::TypeOf => {}
            None => self.validate_unknown(ObjectClass::Type, written.name),
        }
        if written.is_array {
            resolved.data_type = resolved.data_type.map(|element| element.array());
        }
        resolved
    }

    /// The type of a value that is a stored column, or a select item whose type was noted.
    pub(crate) fn type_of_value(&mut self, value: NodeId) -> Option<DataType> {
        let trace = &self.analysis.trace;
        let Some((relation, Part::Column(name))) = trace.as_leaf(value) else {
            return self.value_types.get(&value).cloned();
        };
        let columns = self
            .session
            .schema
            .relation(trace.stored(relation))
            .columns?;
        columns
            .iter()
            .find(|column| column.name == trace.symbols.get(name))?
            .data_type
            .clone()
    }

    /// Notes the type of a select item, if the statement will give it to a column. Returns the item's value.
    pub(crate) fn note_type(&mut self, mut value: NodeId, expr: &Expr) -> NodeId {
        if self.wants_types
            && let ArgumentType::Known(data_type) = self.type_of(expr)
        {
            // All constants share one node, which can have no one type.
            if value == NodeId::CONSTANT {
                value = self.analysis.trace.value(None, []);
            }
            self.value_types.insert(value, data_type);
        }
        value
    }

    /// The type of `expr`, whose names must be in scope.
    pub(crate) fn type_of(&mut self, expr: &Expr) -> ArgumentType {
        if let Some(data_type) = self.type_of_variable(expr) {
            return ArgumentType::Known(data_type);
        }
        let known = match expr {
            Expr::Null => return ArgumentType::Untyped,
            &Expr::Literal(place) if self.source.kind(place) == TokenKind::String => {
                return ArgumentType::Untyped;
            }
            &Expr::Literal(place) => Some(self.type_of_number(place)),
            Expr::Boolean(_) | Expr::And(_) | Expr::Or(_) | Expr::Not(_) | Expr::Is { .. } => {
                Some("boolean".into())
            }
            Expr::Between(_) | Expr::Like(_) | Expr::InList(_) | Expr::In { .. } => {
                Some("boolean".into())
            }
            &Expr::Cast(_, written) => self.resolve_type(written).data_type,
            &Expr::Name(name) => self
                .peek_column(name)
                .and_then(|value| self.type_of_value(value)),
            Expr::Collate(operand, _) => return self.type_of(operand),
            Expr::Call(call) => match crate::stack::deeper(|| self.user_routines(call))[..] {
                [only] => self.result_type(only),
                _ => None,
            },
            _ => None,
        };
        Argument::from(known).data_type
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
        let mut arguments = vec![Argument::default(); call.args.len()];
        for &(index, name) in &call.arg_names {
            arguments[index].name = Some(self.text_of(name));
        }
        if overloads.len() > 1 {
            for (argument, expr) in arguments.iter_mut().zip(&call.args) {
                argument.data_type = self.type_of(expr);
            }
        }
        self.session.best_overloads(&overloads, &arguments)
    }

    /// The type of a function's value, unless it is whatever its arguments are.
    pub(crate) fn result_type(&self, function: ObjectId) -> Option<DataType> {
        let routine = self.session.schema[function].routine()?;
        let data_type = match &routine.output_columns()[..] {
            [only] => only.data_type.clone(),
            _ => routine.returns.clone(),
        };
        data_type.filter(|data_type| {
            !data_type.as_str().starts_with("any") && data_type.as_str() != "record"
        })
    }

    fn type_of_number(&self, place: TokenIndex) -> DataType {
        match self.source.word(place).parse::<i64>() {
            Ok(number) if i32::try_from(number).is_ok() => "integer".into(),
            Ok(_) => "bigint".into(),
            Err(_) => "numeric".into(),
        }
    }

    /// The type of `t.a` in `t.a%TYPE`.
    fn type_of_column(&mut self, name: syntax::Name) -> Option<DataType> {
        let table = Some(name.prefix(name.parts - 1)).filter(|table| table.parts > 0)?;
        let columns = self.resolve(table).columns?;
        let column = self.source.identifier(name.last());
        let Some(found) = columns.iter().find(|other| other.name == column) else {
            let message = format!("{} has no column `{column}`", self.source.shown(table));
            self.analysis
                .refuse(RefusalKind::Unresolved, message, name.first);
            return None;
        };
        found.data_type.clone()
    }
}

const MAX_DOMAIN_DEPTH: usize = 32;

impl Fields {
    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::None)
    }

    /// The type of the field `name`, if that is known.
    pub fn type_of(&self, name: &str) -> Option<DataType> {
        let Self::Known(fields) = self else {
            return None;
        };
        fields
            .iter()
            .find(|field| field.name == name)?
            .data_type
            .clone()
    }
}

/// The fields of a type, which may be a table's row type or a domain over one.
pub(crate) fn fields_of(
    session: &mut SessionState,
    dialect: &dyn Dialect,
    data_type: &DataType,
) -> Fields {
    let parts = data_type.name_parts();
    let first_word = parts[0].split(' ').next().unwrap_or_default();
    if data_type.element().is_some() || parts.len() == 1 && dialect.is_scalar_type(first_word) {
        return Fields::None;
    }
    let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
    let Some(mut id) = session.resolve_type(&parts) else {
        return Fields::Unknown;
    };
    let schema = &session.schema;
    // A type that is defined anew may come to be a domain over itself, so the chain is not followed for ever.
    for _ in 0..MAX_DOMAIN_DEPTH {
        let Definition::Type(TypeDefinition::Domain(base)) = &schema[id].definition else {
            break;
        };
        let mut needed = schema[id]
            .dependencies
            .iter()
            .map(|dependency| dependency.on);
        match needed.find(|&other| DataType::from(&schema[other].name) == *base) {
            Some(base) => id = base,
            None => break,
        }
    }
    match (&schema[id].definition, schema[id].columns()) {
        (_, Some(columns)) => Fields::Known(columns.clone()),
        (Definition::Relation(_) | Definition::Type(TypeDefinition::Composite(_)), None) => {
            Fields::Unknown
        }
        _ => Fields::None,
    }
}
