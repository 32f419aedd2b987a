//! What a graph needs to know of a dialect.

use std::sync::Arc;

use lineage_core::fields::{FieldPath, Key};
use lineage_core::naming::Naming;
use lineage_core::schema::{Schema, SchemaRules};
use serde::{Deserialize, Serialize};

use crate::node::Node;

/// The differences between dialects that a graph needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NameRules {
    pub(crate) ignore_column_case: bool,
    pub(crate) ignore_table_case: bool,
    pub(crate) views_hold_objects: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) ignore_field_case: bool,
}

impl NameRules {
    /// The rules of a dialect.
    pub fn new(naming: &Naming, schema: &SchemaRules) -> Self {
        Self {
            ignore_column_case: naming.ignore_column_case,
            ignore_table_case: naming.ignore_table_case,
            views_hold_objects: schema.views_hold_objects,
            ignore_field_case: naming.ignore_field_case,
        }
    }

    pub(crate) fn naming(self) -> Naming {
        Naming {
            ignore_column_case: self.ignore_column_case,
            ignore_table_case: self.ignore_table_case,
            ..Naming::default()
        }
    }

    /// Whether a select item with no alias is named by its text, as it is on the servers whose columns ignore case.
    pub(crate) fn names_items_by_text(self) -> bool {
        self.ignore_column_case
    }

    /// A schema for names that are already spelled in full.
    pub(crate) fn empty_schema(self) -> Schema {
        Schema::new(self.naming(), SchemaRules::default(), None)
    }

    /// The spelling that a column is compared by.
    pub(crate) fn column_key(self, name: &Arc<str>) -> Arc<str> {
        if self.ignore_column_case && name.chars().any(char::is_uppercase) {
            name.to_lowercase().into()
        } else {
            name.clone()
        }
    }

    /// The spelling that `node` is compared by, unless that is its own.
    pub(crate) fn other_key(self, node: &Node) -> Option<Node> {
        let has_capital = |name: &str| name.chars().any(char::is_uppercase);
        let has_other_case =
            self.ignore_column_case && node.column.as_deref().is_some_and(has_capital);
        (has_other_case || !node.path.is_whole()).then(|| self.key(node))
    }

    /// The column or rows of `node`, in the spelling that it is compared by.
    pub(crate) fn key(self, node: &Node) -> Node {
        Node {
            relation: node.relation.clone(),
            column: node.column.as_ref().map(|name| self.column_key(name)),
            path: FieldPath::default(),
        }
    }

    /// The keys of `path`, as they are compared.
    pub(crate) fn field_keys(self, path: &FieldPath) -> Vec<Key> {
        let key = if self.ignore_field_case {
            Key::Field
        } else {
            Key::Name
        };
        path.iter().cloned().map(key).collect()
    }
}
