//! The tags that a project's properties give to columns.

use lineage_core::session::SessionState;
use lineage_core::tag::tags_in;
use serde_json::Value;

use super::DbtProject;
use super::catalog::relation_name;
use super::manifest::Node;
use crate::graph::GraphBuilder;
use crate::{Analyzer, Dialect, Statement};

impl DbtProject {
    /// Tells `builder` the tags of each model, source, seed and snapshot. Those of a node are on all its columns.
    pub(crate) fn give_tags(
        &self,
        analyzer: &Analyzer,
        state: &mut SessionState,
        builder: &mut GraphBuilder,
    ) {
        for node in self.manifest.nodes.values() {
            let tags = tags_of(node, analyzer.dialect() == Dialect::Postgres);
            if tags.is_empty() {
                continue;
            }
            if let Some(relation) = relation_name(node, analyzer, state) {
                for (column, tag) in tags {
                    builder.tag(&relation, &column, &tag);
                }
            } else if let Some(query) = node.compiled_code.as_ref().filter(|_| node.is_ephemeral())
            {
                for statement in analyzer.run(query, &mut state.clone()).iter() {
                    tag_sources(statement, &tags, builder);
                }
            }
        }
    }
}

/// An ephemeral model is no relation, so the `tags` of its columns go to what its `query` makes them of.
fn tag_sources(query: &Statement, tags: &[(String, String)], builder: &mut GraphBuilder) {
    for edge in query.edges.iter().filter(|edge| edge.kind.is_direct()) {
        let (Some(relation), Some(target)) = (&edge.source.relation, &edge.target.column) else {
            continue;
        };
        for (column, tag) in tags {
            let source = match edge.source.column.as_deref() {
                Some(source) if column == "*" || column.eq_ignore_ascii_case(target) => source,
                None if edge.source.wildcard && &**target == "*" => column,
                _ => continue,
            };
            builder.tag(relation, source, tag);
        }
    }
}

/// Each column of `node` with each of its tags. The column `*` stands for all.
fn tags_of(node: &Node, folds_names: bool) -> Vec<(String, String)> {
    let mut own = node.tags.clone();
    for meta in [&node.source_meta, &node.meta, &node.config["meta"]] {
        own.extend(tags_in_meta(meta));
    }
    let mut all: Vec<_> = own.into_iter().map(|tag| ("*".into(), tag)).collect();
    for (name, column) in node.columns.as_object().into_iter().flatten() {
        let mut tags = tags_in(column["description"].as_str().unwrap_or_default());
        // Since dbt 1.10 they are under `config`.
        for holder in [column, &column["config"]] {
            tags.extend(texts(&holder["tags"]).map(String::from));
            tags.extend(tags_in_meta(&holder["meta"]));
        }
        let bare = name.trim_matches(['"', '`']);
        let name = match folds_names && bare == name && column["quote"] != true {
            true => name.to_lowercase(),
            false => bare.into(),
        };
        all.extend(tags.into_iter().map(|tag| (name.clone(), tag)));
    }
    all
}

/// `pii: true` is the tag `pii`, `sensitivity: high` is `sensitivity:high`, and `tags: [pii]` is `pii`.
fn tags_in_meta(meta: &Value) -> Vec<String> {
    let mut tags = Vec::new();
    for (key, value) in meta.as_object().into_iter().flatten() {
        match value {
            Value::Bool(true) => tags.push(key.clone()),
            _ if key == "tags" => tags.extend(texts(value).map(String::from)),
            _ => tags.extend(texts(value).map(|text| format!("{key}:{text}"))),
        }
    }
    tags
}

/// The texts of a value that is one text or a list of them.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let all = (value.as_array()).map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter_map(Value::as_str)
}
