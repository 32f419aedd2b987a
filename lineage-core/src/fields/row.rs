//! Rows and structs, whose fields change their names by position when they become another type.

use std::sync::Arc;

use super::{FieldMap, Key};

/// A field of a row that may yet be converted: the f1 of `ROW(a, b)` is `who` once it is a `card (who, mail)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RowField {
    /// The names of all the row's fields.
    pub names: Arc<[Arc<str>]>,
    /// Its index among them.
    pub position: usize,
}

impl RowField {
    /// Its name, for now.
    pub fn name(&self) -> &Arc<str> {
        &self.names[self.position]
    }
}

/// The fields of a composite or struct type, or of the elements of an array of one. Any other type has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RowType {
    /// Their names.
    pub names: Arc<[Arc<str>]>,
    /// The type of each.
    pub fields: Vec<RowType>,
}

/// What a row becomes.
#[derive(Clone, Debug)]
pub enum RowConversion {
    /// A JSON object, whose keys are the names that its fields have now.
    Json,
    /// A value of this type. Where that has no fields that are known, the row's cannot be told apart any more.
    Typed(RowType),
}

impl RowConversion {
    pub(super) fn apply(&self, map: &FieldMap) -> FieldMap {
        let mut converted = map.clone();
        let Self::Typed(row_type) = self else {
            for key in &mut converted.to {
                if let Key::Row(field) = key {
                    *key = Key::Field(field.name().clone());
                }
            }
            return converted;
        };
        let mut row_type = Some(row_type);
        for (depth, key) in map.to.iter().enumerate() {
            match key {
                Key::Element => {}
                Key::Row(RowField { position, .. }) => {
                    let Some(known) = row_type.filter(|known| *position < known.names.len()) else {
                        converted.to.truncate(depth);
                        converted.keeps_fields = false;
                        break;
                    };
                    converted.to[depth] = Key::Row(RowField {
                        names: known.names.clone(),
                        position: *position,
                    });
                    row_type = Some(&known.fields[*position]);
                }
                Key::Name(_) | Key::Field(_) => row_type = None,
            }
        }
        converted
    }
}
