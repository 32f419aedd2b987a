//! OpenLineage events, with the schema and column-lineage facets.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use lineage_core::name::RelationName;
use lineage_core::result::{EdgeKind, StatementKind};
use serde_json::{Value, json};
use uuid::Uuid;

use super::strings::without_strings;
use crate::graph::{Graph, Link};
use crate::node::{Node, Relation, Scope};

const PRODUCER: &str = concat!("urn:sql-lineage:", env!("CARGO_PKG_VERSION"));
const SPEC: &str = "https://openlineage.io/spec";

/// What OpenLineage needs to know besides the SQL.
#[derive(Clone, Debug)]
pub struct OpenLineage {
    /// The server, such as `postgres://db.example.com:5432`.
    pub namespace: String,
    /// PostgreSQL's database, which leads the names of its datasets.
    pub database: Option<String>,
    /// The time of the events.
    pub time: SystemTime,
}

impl Graph {
    /// One completed run for each relation that is written and each query, whose job is named after it.
    /// Then one for each routine that reads or writes, whose job is its name with `()`.
    ///
    /// Each string in the SQL of a transformation is `?`.
    pub fn to_openlineage(&self, settings: &OpenLineage) -> Vec<Value> {
        self.openlineage_events(settings, false)
    }

    /// As [`Graph::to_openlineage`], with the strings that the graph has.
    pub fn to_openlineage_with_strings(&self, settings: &OpenLineage) -> Vec<Value> {
        self.openlineage_events(settings, true)
    }

    fn openlineage_events(&self, settings: &OpenLineage, keeps_strings: bool) -> Vec<Value> {
        let loads = self
            .facts
            .records
            .iter()
            .filter(|record| record.kind == StatementKind::CreateRoutineLoad);
        let topics = loads
            .flat_map(|record| &record.flows)
            .map(|flow| &flow.source.relation)
            .collect();
        // A namespace is often pasted from a connection URL.
        let namespace = match settings.namespace.split_once("://") {
            Some((scheme, rest)) => {
                let query = rest
                    .match_indices('?')
                    .map(|(at, _)| at)
                    .find(|&at| is_query(&rest[at + 1..]));
                format!(
                    "{scheme}://{}",
                    rest[..query.unwrap_or(rest.len())]
                        .rsplit('@')
                        .next()
                        .unwrap_or_default()
                )
            }
            None => settings.namespace.clone(),
        };
        let events = Events {
            graph: self,
            settings: &OpenLineage {
                namespace,
                ..settings.clone()
            },
            topics,
            keeps_strings,
        };
        self.relations()
            .filter_map(|relation| events.event(relation))
            .chain(events.routine_events())
            .collect()
    }
}

/// Tells the query of a URL from the rest of a password that holds a `?`.
fn is_query(text: &str) -> bool {
    text.split('@')
        .next()
        .is_some_and(|start| start.contains('=') || start == text)
}

struct Events<'g> {
    graph: &'g Graph,
    settings: &'g OpenLineage,
    topics: BTreeSet<&'g Relation>,
    keeps_strings: bool,
}

impl Events<'_> {
    fn event(&self, relation: &Relation) -> Option<Value> {
        let links = self.graph.links_into(relation);
        if links.is_empty() && self.graph.definition(relation)?.site.is_none() {
            return None;
        }
        let inputs: BTreeSet<&Relation> = links.iter().map(|link| &link.source.relation).collect();
        let mut output = self.dataset(relation);
        output["facets"]["columnLineage"] = self.column_lineage(&links);
        let outputs = Vec::from_iter((relation.scope != Scope::Query).then_some(output));
        Some(self.run(relation, inputs, outputs))
    }

    fn routine_events(&self) -> Vec<Value> {
        let mut jobs: BTreeMap<&RelationName, (BTreeSet<&Relation>, BTreeSet<&Relation>)> =
            BTreeMap::new();
        for record in &self.graph.facts.records {
            if let Some(name) = record.routine_name() {
                let (inputs, outputs) = jobs.entry(name).or_default();
                inputs.extend(record.body_reads.iter().map(|read| &read.node.relation));
                inputs.extend(record.flows.iter().map(|flow| &flow.source.relation));
                outputs.extend(record.outputs.iter().map(|rows| &rows.relation));
            }
            // What a procedure's dynamic SQL reads and writes may be known only at a CALL.
            for flow in record
                .flows
                .iter()
                .filter(|flow| flow.target.column.is_some())
            {
                let last = record
                    .steps_at(&flow.via)
                    .next()
                    .and_then(|step| step.site.as_ref());
                if let Some(site) = last.filter(|_| record.kind == StatementKind::Call)
                    && flow.target.relation.scope != Scope::Query
                {
                    let (inputs, outputs) = jobs.entry(&site.routine).or_default();
                    inputs.insert(&flow.source.relation);
                    outputs.insert(&flow.target.relation);
                }
            }
        }
        let mut events = Vec::new();
        for (name, (mut inputs, mut outputs)) in jobs {
            inputs.retain(|relation| self.graph.shows(relation));
            outputs.retain(|relation| self.graph.shows(relation));
            if !inputs.is_empty() || !outputs.is_empty() {
                let outputs = outputs
                    .into_iter()
                    .map(|output| self.dataset(output))
                    .collect();
                events.push(self.run(&Relation::routine(name.clone()), inputs, outputs));
            }
        }
        events
    }

    /// A run of the job that is named after `relation`.
    fn run(&self, relation: &Relation, inputs: BTreeSet<&Relation>, outputs: Vec<Value>) -> Value {
        let time = humantime::format_rfc3339_seconds(self.settings.time).to_string();
        let (_, mut job) = self.name(relation);
        if relation.scope == Scope::Routine {
            job += "()";
        }
        json!({
            "eventType": "COMPLETE",
            "eventTime": time,
            "producer": PRODUCER,
            "schemaURL": format!("{SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent"),
            "run": {"runId": Uuid::new_v5(&Uuid::NAMESPACE_URL, format!("{} {relation:?} {time}", self.settings.namespace).as_bytes()).to_string()},
            "job": {"namespace": self.settings.namespace, "name": job},
            "inputs": inputs.into_iter().map(|input| self.dataset(input)).collect::<Vec<_>>(),
            "outputs": outputs,
        })
    }

    fn dataset(&self, relation: &Relation) -> Value {
        let (namespace, name) = self.name(relation);
        let mut dataset = json!({"namespace": namespace, "name": name, "facets": {}});
        if let Some(columns) = self
            .graph
            .definition(relation)
            .and_then(|definition| definition.columns.as_ref())
        {
            let fields: Vec<Value> = columns
                .iter()
                .zip(1..)
                .map(|(name, position)| json!({"name": name, "ordinal_position": position}))
                .collect();
            dataset["facets"]["schema"] = facet("SchemaDatasetFacet", json!({"fields": fields}));
        }
        dataset
    }

    fn column_lineage(&self, links: &[Link]) -> Value {
        let mut targets: BTreeMap<Option<&str>, BTreeMap<&Node, Vec<Value>>> = BTreeMap::new();
        for link in links.iter().filter(|link| link.source.column.is_some()) {
            let transformations = targets
                .entry(link.target.column.as_deref())
                .or_default()
                .entry(&link.source)
                .or_default();
            transformations.extend(
                Some(transformation(link, self.description(link)))
                    .filter(|new| !transformations.contains(new)),
            );
        }
        let input = |(source, transformations): (&Node, Vec<Value>)| {
            let (namespace, name) = self.name(&source.relation);
            json!({"namespace": namespace, "name": name, "field": source.column, "transformations": transformations})
        };
        let mut lineage = json!({"fields": {}, "dataset": []});
        for (target, sources) in targets {
            let inputs: Vec<Value> = sources.into_iter().map(input).collect();
            match target {
                Some(column) => lineage["fields"][column] = json!({"inputFields": inputs}),
                None => lineage["dataset"] = inputs.into(),
            }
        }
        facet("ColumnLineageDatasetFacet", lineage)
    }

    fn description(&self, link: &Link) -> String {
        // Quotes make a name only where they keep its case. Elsewhere `"a"` may be a string.
        let double_quotes_string = self.graph.facts.rules.ignore_column_case;
        let mut steps = Vec::new();
        for step in &link.via {
            steps.push(match step.site.is_some() || self.keeps_strings {
                true => step.description(),
                false => without_strings(&step.sql, double_quotes_string),
            });
        }
        steps.join(" <- ")
    }

    /// A dataset's namespace and name, by OpenLineage's conventions.
    fn name(&self, relation: &Relation) -> (String, String) {
        let location = relation.name.table();
        match (&relation.scope, location.split_once("://")) {
            (Scope::External, _) if self.topics.contains(relation) => {
                ("kafka".into(), location.into())
            }
            (Scope::External, Some((scheme, rest))) if scheme != "file" => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                let root = if scheme == "hdfs" || path.is_empty() {
                    "/"
                } else {
                    ""
                };
                (format!("{scheme}://{authority}"), format!("{root}{path}"))
            }
            (Scope::External, _) => ("file".into(), location.trim_start_matches("file://").into()),
            (scope, _) => {
                let database = self
                    .settings
                    .database
                    .iter()
                    .filter(|_| *scope != Scope::Query);
                (
                    self.settings.namespace.clone(),
                    database
                        .chain(relation.name.parts())
                        .map(String::as_str)
                        .collect::<Vec<_>>()
                        .join("."),
                )
            }
        }
    }
}

fn facet(name: &str, mut fields: Value) -> Value {
    fields["_producer"] = PRODUCER.into();
    fields["_schemaURL"] = format!("{SPEC}/facets/1-2-0/{name}.json#/$defs/{name}").into();
    fields
}

fn transformation(link: &Link, description: String) -> Value {
    // OpenLineage has no subtypes for these two, so they take the nearest.
    let subtype = match link.kind {
        EdgeKind::Distinct => EdgeKind::GroupBy,
        EdgeKind::Expand => EdgeKind::Join,
        kind => kind,
    };
    json!({
        "type": if link.kind.is_direct() { "DIRECT" } else { "INDIRECT" },
        "subtype": subtype.as_str().to_uppercase(),
        "description": description,
    })
}
