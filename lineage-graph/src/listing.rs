//! What a graph knows of one relation, for a list of them.

use lineage_core::data_type::DataType;
use lineage_core::result::ObjectKind;
use serde::Serialize;

use crate::graph::Graph;
use crate::node::{Relation, Site};

/// A relation with its definition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Listed<'g> {
    /// Its name and scope.
    #[serde(flatten)]
    pub relation: &'g Relation,
    /// What sort of stored relation it is, if DDL says.
    pub kind: Option<ObjectKind>,
    /// Where it is defined.
    #[serde(flatten)]
    pub site: Option<&'g Site>,
    /// The columns of its definition, and then any others that statements name.
    pub columns: Vec<ListedColumn<'g>>,
    /// It may have more columns than those.
    pub has_unknown_columns: bool,
    /// It no longer exists.
    pub dropped: bool,
}

/// A column of a [`Listed`] relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListedColumn<'g> {
    /// Its name.
    pub name: &'g str,
    /// Its type, if that is known.
    #[serde(rename = "type")]
    pub data_type: Option<&'g DataType>,
}

impl Graph {
    /// Each of [`Graph::relations`], with its definition.
    pub fn listing(&self) -> impl Iterator<Item = Listed<'_>> {
        self.relations().map(|relation| {
            let definition = self.definition(relation);
            let mut types = hashbrown::HashMap::new();
            if let Some(facts) = definition {
                types.extend(facts.columns.iter().flatten().zip(&facts.types));
            }
            let named = self.columns(relation).filter(|node| !node.is_wildcard());
            let columns = named
                .flat_map(|node| &node.column)
                .map(|name| ListedColumn {
                    name,
                    data_type: types.get(name).copied().and_then(Option::as_ref),
                });
            Listed {
                relation,
                kind: definition.and_then(|facts| facts.object),
                site: definition.and_then(|facts| facts.site.as_ref()),
                columns: columns.collect(),
                has_unknown_columns: self.has_unknown_columns(relation),
                dropped: self.is_dropped(relation),
            }
        })
    }
}
