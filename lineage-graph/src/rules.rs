//! What a graph needs to know of a dialect.

use crate::node::Node;
use lineage_core::catalog::Naming;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The differences between dialects that a graph needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NameRules {
    pub(crate) ignore_column_case: bool,
    pub(crate) ignore_table_case: bool,
    pub(crate) views_hold_objects: bool,
}

impl From<&Naming> for NameRules {
    fn from(
        &Naming {
            ignore_column_case,
            ignore_table_case,
            views_hold_objects,
            ..
        }: &Naming,
    ) -> Self {
        Self {
            ignore_column_case,
            ignore_table_case,
            views_hold_objects,
        }
    }
}

impl NameRules {
    pub(crate) fn naming(self) -> Naming {
        let Self {
            ignore_column_case,
            ignore_table_case,
            views_hold_objects,
        } = self;
        Naming {
            ignore_column_case,
            ignore_table_case,
            views_hold_objects,
            default_catalog: Some(""),
            ..Naming::default()
        }
    }

    /// The spelling that a column is compared by.
    pub(crate) fn column_key(self, name: &Arc<str>) -> Arc<str> {
        if self.ignore_column_case && name.chars().any(char::is_uppercase) {
            name.to_lowercase().into()
        } else {
            name.clone()
        }
    }

    pub(crate) fn key(self, node: &Node) -> Node {
        Node {
            relation: node.relation.clone(),
            column: node.column.as_ref().map(|name| self.column_key(name)),
        }
    }
}
