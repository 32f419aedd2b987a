//! Finds the field that a user means, as in `events.payload.user.email`.

use std::collections::BTreeSet;
use std::sync::Arc;

use lineage_core::data_type::TypeFamily;
use lineage_core::fields::FieldPath;

use crate::graph::Graph;
use crate::node::Node;

impl Graph {
    /// The fields of `columns` that `keys` can mean. A column has none if its type is known, and has no such field.
    ///
    /// A name is folded to lower case on its way here, while JSON's `userName` is not. So each key gets every spelling
    /// that the graph has for it.
    pub(crate) fn fields_named(&self, columns: &[Node], keys: &[&str]) -> Vec<Node> {
        let known = self.known_keys();
        let mut paths: Vec<Vec<Arc<str>>> = vec![Vec::new()];
        for &key in keys {
            let mut spellings: Vec<Arc<str>> = Vec::new();
            spellings.extend(
                known
                    .iter()
                    .copied()
                    .filter(|own| is_same_key(own, key))
                    .cloned(),
            );
            if spellings.is_empty() {
                spellings.push(key.into());
            }
            let mut longer = Vec::new();
            for path in &paths {
                longer.extend(
                    spellings
                        .iter()
                        .map(|spelling| [&path[..], std::slice::from_ref(spelling)].concat()),
                );
            }
            paths = longer;
        }
        let mut fields = Vec::new();
        for column in columns
            .iter()
            .filter(|column| self.may_have_field(column, keys))
        {
            fields.extend(paths.iter().map(|path| column.field(path.clone().into())));
        }
        fields
    }

    /// The first key of `path` that no statement names. Only what takes a whole value can then be reached.
    pub(crate) fn unnamed_key(&self, path: &FieldPath) -> Option<Arc<str>> {
        let known = (!path.is_whole()).then(|| self.known_keys())?;
        path.iter().find(|key| !known.contains(key)).cloned()
    }

    fn known_keys(&self) -> BTreeSet<&Arc<str>> {
        let flows = self.facts.records.iter().flat_map(|record| &record.flows);
        let mut keys = BTreeSet::new();
        for parts in flows.filter_map(|flow| flow.parts.as_deref()) {
            let paths = [&parts.source, &parts.target]
                .into_iter()
                .chain(&parts.without);
            keys.extend(paths.flat_map(|path| path.iter()));
        }
        keys
    }

    fn may_have_field(&self, column: &Node, keys: &[&str]) -> bool {
        let (Some(definition), Some(name)) = (self.definition(&column.relation), &column.column)
        else {
            return column.column.is_some();
        };
        let mut declared = definition
            .fields
            .iter()
            .filter(|(own, _)| own == name)
            .peekable();
        if declared.peek().is_some() {
            // A field of a composite may itself be JSON, so only the first key must be among its own.
            return declared.any(|(_, path)| is_same_key(&path[0], keys[0]));
        }
        let mut typed = definition.columns.iter().flatten().zip(&definition.types);
        let data_type = typed
            .find(|(own, _)| *own == name)
            .and_then(|(_, data_type)| data_type.as_ref());
        // Text may hold JSON.
        data_type.is_none_or(|known| {
            matches!(
                known.family(),
                TypeFamily::Text | TypeFamily::Array | TypeFamily::Any | TypeFamily::Other
            )
        })
    }
}

fn is_same_key(one: &str, other: &str) -> bool {
    one == other || one.to_lowercase() == other.to_lowercase()
}
