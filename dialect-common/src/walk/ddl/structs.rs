//! `ALTER TABLE t MODIFY s ADD FIELD` and DROP FIELD, which change the type of a struct.

use lineage_core::catalog::Column;
use lineage_core::data_type::DataType;

use crate::syntax::{self, FieldPosition, Ident};
use crate::walk::Walker;

impl Walker<'_> {
    /// The struct `old` once the field at `path` is `added`, or else dropped. `None` if the server would refuse that.
    pub(crate) fn edited_struct(
        &mut self,
        old: &DataType,
        path: &[Ident],
        added: Option<(syntax::DataType, FieldPosition)>,
    ) -> Option<DataType> {
        let mut holders: Vec<String> = path.iter().map(|&part| self.text_of(part)).collect();
        let mut field = Column::from(holders.pop()?.to_lowercase());
        field.data_type = added.and_then(|(written, _)| self.resolve_type(written).data_type);
        let edited = old.with_fields(&holders, |fields| {
            let position_of = |name: &str| {
                fields
                    .iter()
                    .position(|own| own.name.eq_ignore_ascii_case(name))
            };
            match (added, position_of(&field.name)) {
                (None, Some(position)) => _ = fields.remove(position),
                (Some((_, FieldPosition::First)), None) => fields.insert(0, field),
                (Some((_, FieldPosition::After(other))), None) => {
                    fields.insert(position_of(&self.text_of(other))? + 1, field)
                }
                (Some((_, FieldPosition::Last)), None) => fields.push(field),
                (None, None) | (Some(_), Some(_)) => return None,
            }
            Some(())
        });
        if edited.is_none() && old.has_struct() {
            let verb = if added.is_some() { "add" } else { "drop" };
            self.refuse(
                format!("there is no way to {verb} that field in {old}"),
                path[0],
            );
        }
        edited
    }
}
