//! Finds a relation or a column by the name that dbt has for it.

use lineage_core::session::SessionState;

use super::DbtProject;
use super::catalog::relation_name;
use super::manifest::{Node, Resource};
use crate::graph::{Relation, Scope};
use crate::{Analyzer, Error};

impl DbtProject {
    /// What `parts` are to the database, if they are a node's name or that and a column. A model's name goes first,
    /// and a source's counts only `with_sources`.
    pub(crate) fn full_names(
        &self,
        parts: &[String],
        with_sources: bool,
        analyzer: &Analyzer,
        state: &SessionState,
    ) -> Result<Vec<Vec<String>>, Error> {
        let mut found = Vec::new();
        for node in self.manifest.nodes.values() {
            let is_source = node.resource_type == Resource::Source;
            if is_source != with_sources || !(node.relation().is_some() || node.is_ephemeral()) {
                continue;
            }
            let Some(column) = names(node).iter().find_map(|name| after(name, parts)) else {
                continue;
            };
            if node.is_ephemeral() {
                return Err(Error::Dbt(format!(
                    "{} is ephemeral, so it is a part of each model that uses it. Ask about one of those, or about what it reads",
                    node.name
                )));
            }
            if let Some(name) = relation_name(node, analyzer, &mut state.clone()) {
                found.push([name.parts(), column].concat());
            }
        }
        found.dedup();
        Ok(found)
    }

    /// What each node is in a graph, with its unique id. A node that builds no relation is a query of that name.
    pub(crate) fn unique_ids(
        &self,
        analyzer: &Analyzer,
        state: &SessionState,
    ) -> Vec<(Relation, String)> {
        let mut state = state.clone();
        let mut ids = Vec::new();
        for node in self.manifest.nodes.values() {
            let id = node.id.to_string();
            if let Some(name) = relation_name(node, analyzer, &mut state) {
                ids.push((Relation::stored(name), id.clone()));
            }
            let query = Relation {
                name: [id.clone()].into(),
                scope: Scope::Query,
            };
            ids.push((query, id));
        }
        ids
    }
}

/// `orders`, `orders.v2`, `shop.orders`, `model.shop.orders`, and for a source `landing.orders`.
fn names(node: &Node) -> Vec<Vec<String>> {
    let id: Vec<String> = node.id.split('.').map(Into::into).collect();
    let shortest = 1 + usize::from(node.version().is_some());
    let mut names: Vec<_> = (shortest..=id.len())
        .map(|length| id[id.len() - length..].to_vec())
        .collect();
    if node.is_latest() {
        names.push(vec![node.name.clone()]);
    }
    names
}

/// What follows `name` in `parts`, if they start with it and have no more than a column besides.
fn after<'p>(name: &[String], parts: &'p [String]) -> Option<&'p [String]> {
    let (start, rest) = parts.split_at_checked(name.len())?;
    let is_same = (start.iter().zip(name)).all(|(a, b)| a.eq_ignore_ascii_case(b));
    (is_same && rest.len() <= 1).then_some(rest)
}
