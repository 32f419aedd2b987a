//! Turns the server's text for a name or a type into what the analysis of DDL would give for it.

use hashbrown::HashSet;

use crate::{DataType, RelationName};

/// The full names of the user's types and of all tables.
pub(super) struct TypeNames(pub HashSet<RelationName>);

impl TypeNames {
    /// The type that `format_type` shows as `text`. One of an extension has no schema and no modifier.
    pub fn spell(&self, text: &str) -> DataType {
        let element = text.trim_end_matches("[]");
        let name = parse_name(element);
        let spelled: DataType = match element {
            "bpchar" => "character".into(),
            "\"any\"" | "\"bit\"" => name.table().into(),
            // `interval day to second(3)` is `interval(3)`.
            _ if element.starts_with("interval ") => {
                let precision = element.find('(').map_or("", |open| &element[open..]);
                format!("interval{precision}").as_str().into()
            }
            _ if name.parts().len() == 1 => element.into(),
            _ if self.0.contains(&name) => (&name).into(),
            _ => name.table().into(),
        };
        if element == text {
            spelled
        } else {
            spelled.array()
        }
    }
}

/// The name that `regclass` shows as `text`, which is also the name of its row type.
pub(super) fn parse_name(text: &str) -> RelationName {
    DataType::from(text).name_parts().into_iter().collect()
}
