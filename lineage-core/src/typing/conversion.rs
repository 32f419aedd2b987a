//! Which types the server converts to which, and the one type that it gives several values.

use super::ValueType;
use super::signatures::TypeCategory;
use crate::data_type::DataType;
use crate::schema::{Definition, Schema, TypeDefinition};

/// How much a conversion must be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conversion {
    /// Not at all, as for an argument.
    Implicit,
    /// By storing the value in a column.
    Assignment,
    /// By a cast.
    Explicit,
}

impl Schema {
    /// Whether the server converts `from` to `to`. It is taken to, if one of the two is not known well enough.
    pub fn converts(&self, from: &DataType, to: &DataType, asked: Conversion) -> bool {
        let (from, to) = (self.base_type(from), self.base_type(to));
        let (Some(signatures), Some(source), Some(target)) = (
            self.rules().signatures,
            self.category(&from),
            self.category(&to),
        ) else {
            return true;
        };
        if from == to || source == TypeCategory::PSEUDO || target == TypeCategory::PSEUDO {
            return true;
        }
        if let Some(needed) = signatures.cast(&from, &to) {
            return needed <= asked;
        }
        if let (Some(from), Some(to)) = (from.element(), to.element()) {
            return self.converts(&from, &to, asked);
        }
        // Any value can be written as a string, and read from one. The row of a child table is also its parent's,
        // and an `oidvector` is an array.
        (target == TypeCategory::STRING && asked >= Conversion::Assignment)
            || (source == TypeCategory::STRING && asked == Conversion::Explicit)
            || (source == target
                && (source == TypeCategory::COMPOSITE || from.as_str().ends_with("vector")))
    }

    /// The type of a CASE, a COALESCE or a UNION of these values. An `Err` has two types that do not go together.
    pub fn common_type(&self, values: &[ValueType]) -> Result<ValueType, [DataType; 2]> {
        if let [first, rest @ ..] = values
            && first.known().is_some()
            && rest.iter().all(|other| other == first)
        {
            return Ok(first.clone());
        }
        let typed: Vec<DataType> = values
            .iter()
            .filter_map(|value| Some(self.base_type(self.understood(value)?)))
            .collect();
        let has_unknown = values
            .iter()
            .any(|value| *value != ValueType::Untyped && self.understood(value).is_none());
        let Some((mut common, others)) = typed.split_first() else {
            return Ok(if has_unknown || self.rules().signatures.is_none() {
                ValueType::Unknown
            } else {
                "text".into()
            });
        };
        for other in others {
            if self.category(other) != self.category(common) {
                return Err([common.clone(), other.clone()]);
            }
            if !self.is_preferred(common)
                && self.converts(common, other, Conversion::Implicit)
                && !self.converts(other, common, Conversion::Implicit)
            {
                common = other;
            }
        }
        if has_unknown {
            return Ok(ValueType::Unknown);
        }
        match typed
            .iter()
            .find(|other| !self.converts(other, common, Conversion::Implicit))
        {
            Some(other) => Err([common.clone(), other.clone()]),
            None => Ok(ValueType::Known(common.clone())),
        }
    }

    /// Whether `data_type` is built in or defined by the user, so that all its casts and operators are known.
    pub fn understands(&self, data_type: &DataType) -> bool {
        self.category(&self.base_type(data_type))
            .is_some_and(|category| category != TypeCategory::PSEUDO)
    }

    /// The type of `value`, if it has one that the schema understands.
    pub(super) fn understood<'a>(&self, value: &'a ValueType) -> Option<&'a DataType> {
        value
            .known()
            .filter(|data_type| self.understands(data_type))
    }

    /// The category of a type that is no domain.
    pub(super) fn category(&self, data_type: &DataType) -> Option<TypeCategory> {
        let signatures = self.rules().signatures?;
        if let Some((category, _)) = signatures.category(data_type) {
            return Some(category);
        }
        if let Some(element) = data_type.element() {
            return self.understands(&element).then_some(TypeCategory::ARRAY);
        }
        match self[self.object_of_type(data_type)?].definition {
            Definition::Type(TypeDefinition::Enum(_)) => Some(TypeCategory::ENUM),
            Definition::Type(TypeDefinition::Composite(_)) | Definition::Relation(_) => {
                Some(TypeCategory::COMPOSITE)
            }
            _ => None,
        }
    }

    pub(super) fn is_preferred(&self, data_type: &DataType) -> bool {
        let category = self
            .rules()
            .signatures
            .and_then(|signatures| signatures.category(data_type));
        category.is_some_and(|(_, is_preferred)| is_preferred)
    }
}
