//! `catalog.json`, and how its columns enter a session.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use lineage_core::schema::{Definition, IfExists, Object, SchemaChange, StoredRelation};
use lineage_core::session::SessionState;
use lineage_core::trace::{Storage, Stored};
use serde::{Deserialize, Serialize};

use super::manifest::{Manifest, Metadata, Node, Resource};
use super::{DbtProject, NodeScript};
use crate::{Action, Analyzer, Column, Dialect, RelationName, Statement, Table};

#[derive(Deserialize)]
pub(super) struct CatalogFile {
    #[serde(default)]
    metadata: Metadata,
    nodes: BTreeMap<String, CatalogRelation>,
    #[serde(default)]
    sources: BTreeMap<String, CatalogRelation>,
}

#[derive(Deserialize)]
struct CatalogRelation {
    columns: BTreeMap<String, CatalogColumn>,
}

#[derive(Deserialize)]
struct CatalogColumn {
    name: String,
    index: i64,
    #[serde(rename = "type")]
    data_type: Option<String>,
}

/// The columns of each node, by its unique id.
pub(super) type Catalog = HashMap<String, CatalogEntry>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CatalogEntry {
    pub columns: Vec<Column>,
    pub trust: Trust,
}

/// What a model's entry counts for, against the columns of its query.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Trust {
    /// It was read from the server no earlier than the query was compiled, and takes their place.
    Current,
    /// The query may have gained columns since, and keeps them.
    Older,
    /// The query may have lost columns since, so the entry counts only if the query does not tell them.
    Outdated,
}

impl CatalogFile {
    pub fn into_catalog(self, manifest: &Manifest) -> Catalog {
        let (ours, theirs) = (&self.metadata, &manifest.metadata);
        let is_current =
            ours.invocation_id == theirs.invocation_id || ours.generated_at >= theirs.generated_at;
        let trust = if is_current {
            Trust::Current
        } else {
            Trust::Older
        };
        // The other adapters do not spell a type as their servers do.
        let has_types = theirs.adapter_type.as_deref() == Some(Dialect::Postgres.as_str());
        let mut catalog = Catalog::new();
        for (id, relation) in self.nodes.into_iter().chain(self.sources) {
            let mut listed: Vec<_> = relation.columns.into_values().collect();
            listed.sort_by_key(|column| column.index);
            let mut columns = Vec::new();
            for each in listed {
                let mut column = Column::from(each.name.as_str());
                column.data_type =
                    (each.data_type.as_deref().filter(|_| has_types)).map(Into::into);
                columns.push(column);
            }
            catalog.insert(id, CatalogEntry { columns, trust });
        }
        catalog
    }
}

impl DbtProject {
    /// Tells `state` of the catalog's relations that it does not know yet, and returns those.
    pub(crate) fn declare(&self, analyzer: &Analyzer, state: &mut SessionState) -> Vec<Table> {
        let mut nodes: Vec<&Node> = self.manifest.nodes.values().collect();
        // The first name decides which database is home, which is to be that of the models.
        nodes.sort_by_key(|node| node.resource_type != Resource::Model);
        let mut declared = Vec::new();
        for node in nodes {
            let Some(name) = relation_name(node, analyzer, state) else {
                continue;
            };
            let Some(entry) = self.catalog.get(&node.id) else {
                continue;
            };
            if state.schema.relation(&permanent(&name)).columns.is_some() {
                continue;
            }
            let table = Table::new(name.clone(), entry.columns.clone());
            let relation = StoredRelation {
                columns: Some(table.columns.clone()),
                ..StoredRelation::default()
            };
            let object = Object::new(name, Definition::Relation(relation.into()));
            state.apply(SchemaChange::Create(object, IfExists::Replace));
            declared.push(table);
        }
        declared
    }
}

impl NodeScript {
    /// Gives the catalog's columns to the relation that `statement` defines, if that is the node's.
    pub(super) fn follow_catalog(&self, statement: &mut Statement, state: &mut SessionState) {
        let node = self.node();
        let Some(entry) = self.project.catalog.get(&node.id) else {
            return;
        };
        let analyzer = Analyzer::new(self.project.lexing_dialect());
        let name = relation_name(node, &analyzer, state);
        // The catalog shows the table as a hook's ALTER TABLE leaves it, and that is yet to run.
        let [_, after] = node.hooks();
        if after
            .iter()
            .any(|hook| hook.to_lowercase().contains("alter table"))
        {
            return;
        }
        for change in &mut statement.changes {
            let Action::Create { columns, .. } = &mut change.action else {
                continue;
            };
            if Some(&change.relation) != name.as_ref() {
                continue;
            }
            let mut all = entry.columns.clone();
            match (entry.trust, &*columns) {
                (Trust::Current, _) | (_, None) => {}
                (Trust::Outdated, Some(_)) => continue,
                (Trust::Older, Some(own)) => {
                    let naming = state.naming();
                    all.retain(|old| {
                        !own.iter()
                            .any(|new| naming.same_column(&old.name, &new.name))
                    });
                    all.splice(..0, own.iter().cloned());
                }
            }
            if let Some(id) = state.schema.find_relation(&permanent(&change.relation))
                && let Some(relation) = state.schema[id].relation()
            {
                let mut relation = relation.clone();
                relation.columns = Some(all.as_slice().into());
                state.apply(SchemaChange::Redefine(
                    id,
                    Definition::Relation(relation.into()),
                ));
                *columns = Some(all);
            }
        }
    }
}

/// What results call the table or view of `node`.
pub(super) fn relation_name(
    node: &Node,
    analyzer: &Analyzer,
    state: &mut SessionState,
) -> Option<RelationName> {
    let parts = analyzer.parse_name(node.relation()?)?;
    Some(state.full_name(&parts.iter().map(String::as_str).collect::<Vec<_>>()))
}

fn permanent(name: &RelationName) -> Stored {
    Stored {
        name: name.clone(),
        storage: Storage::Permanent,
    }
}
