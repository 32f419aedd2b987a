//! What a graph needs to know of a dialect.

use std::sync::Arc;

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
}

impl NameRules {
    /// The rules of a dialect.
    pub fn new(naming: &Naming, schema: &SchemaRules) -> Self {
        Self {
            ignore_column_case: naming.ignore_column_case,
            ignore_table_case: naming.ignore_table_case,
            views_hold_objects: schema.views_hold_objects,
        }
    }

    pub(crate) fn naming(self) -> Naming {
        Naming {
            ignore_column_case: self.ignore_column_case,
            ignore_table_case: self.ignore_table_case,
            ..Naming::default()
        }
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
        (self.ignore_column_case && node.column.as_deref().is_some_and(has_capital))
            .then(|| self.key(node))
    }

    /// `node`, in the spelling that it is compared by.
    pub(crate) fn key(self, node: &Node) -> Node {
        Node {
            relation: node.relation.clone(),
            column: node.column.as_ref().map(|name| self.column_key(name)),
        }
    }
}
