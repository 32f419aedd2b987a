//! What the name of a type means, and which fields its values have.

use std::sync::Arc;

use lineage_core::catalog::Column;
use lineage_core::data_type::DataType;
use lineage_core::schema::{Definition, ObjectClass, ObjectId, RefusalKind, TypeDefinition};
use lineage_core::session::SessionState;

use crate::Dialect;
use crate::syntax::{self, TypeOrigin};
use crate::walk::Walker;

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

    /// The type of a function's value, unless it is whatever its arguments are.
    pub(crate) fn result_type(&self, function: ObjectId) -> Option<DataType> {
        let data_type = self.session.schema[function].routine()?.value_type();
        data_type.filter(|data_type| {
            !data_type.as_str().starts_with("any") && data_type.as_str() != "record"
        })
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
    if let Some(fields) = data_type.struct_fields() {
        return Fields::Known(fields);
    }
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
