//! Finds the field that a user means, as in `events.payload.user.email`.

use std::collections::BTreeSet;
use std::sync::Arc;

use lineage_core::data_type::TypeFamily;
use lineage_core::fields::{FieldPath, is_same_field};

use crate::graph::Graph;
use crate::node::Node;

impl Graph {
    /// The field at `keys` of each of `columns`, less those whose type is known and has no such field.
    pub(crate) fn fields_named(&self, columns: &[Node], keys: &[&str]) -> Vec<Node> {
        let path: FieldPath = keys.iter().copied().collect();
        let owners = columns
            .iter()
            .filter(|column| self.may_have_fields(column) && !self.lacks_field(column, &path));
        owners.map(|column| column.field(path.clone())).collect()
    }

    /// Whether the type of `column` declares fields, and none at `path`. A field that declares none may be JSON.
    pub(crate) fn lacks_field(&self, column: &Node, path: &FieldPath) -> bool {
        let definition = (!path.is_whole())
            .then(|| self.definition(&column.relation))
            .flatten();
        let fields = definition.iter().flat_map(|definition| &definition.fields);
        let own = fields.filter(|(name, _)| column.column.as_ref() == Some(name));
        let mut declared: Vec<&FieldPath> = own.map(|(_, declared)| declared).collect();
        for (depth, key) in path.iter().enumerate() {
            declared.retain(|declared| declared.len() > depth);
            if declared.is_empty() {
                return false;
            }
            declared.retain(|declared| is_same_field(&declared[depth], key));
            if declared.is_empty() {
                return true;
            }
        }
        false
    }

    /// The first key of `path` that no statement names. Only what takes a whole value can then be reached.
    pub(crate) fn unnamed_key(&self, path: &FieldPath) -> Option<Arc<str>> {
        let known = (!path.is_whole()).then(|| self.known_keys())?;
        let is_known = |key: &Arc<str>| {
            known.contains(key)
                || (self.facts.rules.ignore_field_case
                    && known.iter().any(|own| is_same_field(own, key)))
        };
        path.iter().find(|key| !is_known(key)).cloned()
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

    fn may_have_fields(&self, column: &Node) -> bool {
        let (Some(definition), Some(name)) = (self.definition(&column.relation), &column.column)
        else {
            return column.column.is_some();
        };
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
