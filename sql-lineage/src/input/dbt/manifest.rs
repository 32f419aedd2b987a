//! The parts of `manifest.json` that lineage needs, and the graph of its nodes.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

type Nodes = BTreeMap<String, Node>;

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Sections")]
pub(super) struct Manifest {
    pub metadata: Metadata,
    /// Those of every section, by their unique ids.
    pub nodes: Nodes,
    pub macros: BTreeMap<String, Macro>,
}

#[derive(Deserialize)]
struct Sections {
    metadata: Metadata,
    nodes: Nodes,
    #[serde(default)]
    macros: BTreeMap<String, Macro>,
    sources: Option<Nodes>,
    exposures: Option<Nodes>,
    functions: Option<Nodes>,
    unit_tests: Option<Nodes>,
    metrics: Option<Nodes>,
    semantic_models: Option<Nodes>,
    saved_queries: Option<Nodes>,
}

impl From<Sections> for Manifest {
    fn from(all: Sections) -> Self {
        let mut nodes = all.nodes;
        let others = [
            all.sources,
            all.exposures,
            all.functions,
            all.unit_tests,
            all.metrics,
            all.semantic_models,
            all.saved_queries,
        ];
        nodes.extend(others.into_iter().flatten().flatten());
        for (id, node) in &mut nodes {
            node.id.clone_from(id);
        }
        Self {
            metadata: all.metadata,
            nodes,
            macros: all.macros,
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    pub adapter_type: Option<String>,
    pub project_name: Option<String>,
    pub invocation_id: Option<String>,
    /// In UTC, so the later of two is the greater text.
    pub generated_at: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Macro {
    pub name: String,
    pub package_name: String,
    pub macro_sql: String,
    pub depends_on: DependsOn,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Resource {
    Model,
    Snapshot,
    Seed,
    Source,
    Test,
    UnitTest,
    Analysis,
    /// An `on-run-start` or `on-run-end` hook.
    Operation,
    Exposure,
    Function,
    /// A metric or the like, through which an exposure can depend on models.
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    #[serde(skip)]
    pub id: String,
    pub resource_type: Resource,
    pub name: String,
    pub package_name: String,
    pub original_file_path: String,
    pub source_name: Option<String>,
    pub database: Option<String>,
    pub schema: Option<String>,
    #[serde(alias = "identifier")]
    pub alias: Option<String>,
    /// Its table or view, as SQL.
    pub relation_name: Option<String>,
    pub version: Value,
    pub latest_version: Value,
    pub language: Option<String>,
    #[serde(alias = "raw_sql")]
    pub raw_code: String,
    #[serde(alias = "compiled_sql")]
    pub compiled_code: Option<String>,
    /// The ephemeral models that dbt has put at the start of `compiled_code`.
    pub extra_ctes: Vec<InlinedModel>,
    pub config: Value,
    pub tags: Vec<String>,
    pub meta: Value,
    /// In a table of a source, the `meta` of that source.
    pub source_meta: Value,
    pub index: Option<u64>,
    pub depends_on: DependsOn,
    pub checksum: Value,
    pub description: Value,
    pub columns: Value,
    pub constraints: Value,
    /// A function's.
    pub arguments: Value,
    /// A function's.
    pub returns: Value,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct InlinedModel {
    pub sql: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct DependsOn {
    pub nodes: Vec<String>,
    pub macros: Vec<String>,
}

impl Node {
    pub fn materialization(&self) -> &str {
        self.config["materialized"].as_str().unwrap_or_default()
    }

    /// How many lines at the start of its compiled SQL hold ephemeral models, and so are not from its own file.
    pub fn inlined_lines(&self) -> usize {
        let compiled = self.compiled_code.as_deref().unwrap_or_default();
        let end_of = |model: &InlinedModel| {
            let sql = model.sql.as_deref()?.trim();
            Some(compiled.find(sql)? + sql.len())
        };
        let end = self.extra_ctes.iter().filter_map(end_of).max();
        compiled[..end.unwrap_or(0)].matches('\n').count()
    }

    pub fn is_ephemeral(&self) -> bool {
        self.resource_type == Resource::Model && self.materialization() == "ephemeral"
    }

    /// Its language, unless that is SQL.
    pub fn other_language(&self) -> Option<&str> {
        self.language.as_deref().filter(|&it| it != "sql")
    }

    pub fn is_view(&self) -> bool {
        self.resource_type == Resource::Model
            && matches!(self.materialization(), "view" | "materialized_view")
    }

    /// The SQL name of the table or view that it is, if it is one.
    pub fn relation(&self) -> Option<&str> {
        use Resource::{Model, Seed, Snapshot, Source};
        let is_stored = matches!(self.resource_type, Model | Seed | Snapshot | Source);
        (self.relation_name.as_deref()).filter(|_| is_stored && !self.is_ephemeral())
    }

    pub fn version(&self) -> Option<String> {
        match &self.version {
            Value::Null => None,
            Value::String(version) => Some(version.clone()),
            number => Some(number.to_string()),
        }
    }

    /// Whether `ref()` gives it when no version is asked for.
    pub fn is_latest(&self) -> bool {
        self.version == self.latest_version
    }

    /// The texts of a setting that is one text or a list of them.
    pub fn setting(&self, key: &str) -> Vec<&str> {
        let value = &self.config[key];
        let all = (value.as_array()).map_or(std::slice::from_ref(value), Vec::as_slice);
        all.iter()
            .filter_map(|each| each.as_str().or(each["sql"].as_str()))
            .collect()
    }

    /// The templates that run before its query, and those that run after it.
    pub fn hooks(&self) -> [Vec<&str>; 2] {
        if self.relation().is_none() {
            return Default::default();
        }
        let before = [self.setting("pre-hook"), self.setting("sql_header")];
        [before.concat(), self.setting("post-hook")]
    }
}

impl Manifest {
    fn parents<'m>(&'m self, node: &'m Node) -> impl Iterator<Item = &'m Node> {
        let ids = node.depends_on.nodes.iter();
        ids.filter_map(|id| self.nodes.get(id))
    }

    /// What `node` depends on. Ephemeral models and metrics are listed with what they depend on in turn.
    pub fn inputs<'m>(&'m self, node: &'m Node) -> Vec<&'m Node> {
        let mut seen = BTreeSet::new();
        let mut inputs = Vec::new();
        let mut pending = vec![node];
        while let Some(next) = pending.pop() {
            for parent in self.parents(next) {
                if seen.insert(&parent.id) {
                    inputs.push(parent);
                    if parent.is_ephemeral() || parent.resource_type == Resource::Other {
                        pending.push(parent);
                    }
                }
            }
        }
        inputs
    }

    /// Every node after those that it depends on, between the hooks that start and end a run.
    pub fn in_run_order(&self) -> Vec<&Node> {
        let mut order = Vec::new();
        let mut seen = HashSet::new();
        // Each node is taken twice: to put its parents above it, and then to list it.
        let mut stack: Vec<_> = (self.nodes.values().rev().map(|node| (node, false))).collect();
        while let Some((node, has_parents_listed)) = stack.pop() {
            if has_parents_listed {
                order.push(node);
            } else if seen.insert(&node.id) {
                stack.push((node, true));
                stack.extend(self.parents(node).map(|parent| (parent, false)));
            }
        }
        order.sort_by_key(|node| match node.resource_type {
            Resource::Operation if node.tags.iter().any(|tag| tag == "on-run-start") => {
                (0, node.index)
            }
            Resource::Operation => (2, node.index),
            _ => (1, None),
        });
        order
    }
}
