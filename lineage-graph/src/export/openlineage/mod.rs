//! OpenLineage events, in the form that DataHub and Marquez read without loss.

mod field_names;
mod fields;
mod jobs;
mod names;
mod server;
mod strings;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::SystemTime;

use hashbrown::HashSet;
use indexmap::IndexSet;
use lineage_core::result::{EdgeKind, StatementKind};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::facts::Record;
use crate::graph::{Graph, Link};
use crate::node::Relation;
use field_names::MaskedNames;
use fields::{FieldLink, Fields};
use jobs::{Job, JobKind, Jobs};
use names::{DatasetName, Names};
use strings::without_strings;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PRODUCER: &str = concat!("urn:sql-lineage:", env!("CARGO_PKG_VERSION"));
const SPEC: &str = "https://openlineage.io/spec";

/// Past this length, a job's SQL takes no further statement. A table may have thousands that write it.
const MAX_SQL_BYTES: usize = 64 << 10;

/// What OpenLineage needs to know besides the SQL.
#[derive(Clone, Debug)]
pub struct OpenLineage {
    /// The server, such as `postgres://db.example.com:5432`. Of a client's address, only that part is used.
    pub namespace: String,
    /// PostgreSQL's database, which leads the names of its datasets.
    pub database: Option<String>,
    /// The time of the events.
    pub time: SystemTime,
}

/// A graph's OpenLineage events, each of which is made when it is asked for.
///
/// There is one completed run for each relation that is written, each query, and each routine that reads or writes.
#[derive(Debug)]
pub struct Events<'g> {
    graph: &'g Graph,
    names: Names<'g>,
    fields: Fields<'g>,
    masked_names: MaskedNames,
    jobs: <Jobs<'g> as IntoIterator>::IntoIter,
    time: String,
    dialect: Option<&'static str>,
    keeps_strings: bool,
}

impl Graph {
    /// Its OpenLineage events, one at a time. Each string in their SQL and in the names of their fields is `?`.
    pub fn openlineage_events(&self, settings: &OpenLineage) -> Events<'_> {
        let names = Names::new(self, settings);
        let fields = Fields::new(self);
        Events {
            graph: self,
            jobs: jobs::jobs(self, &names).into_iter(),
            names,
            masked_names: MaskedNames::new(self, |relation| fields.columns(relation)),
            fields,
            time: humantime::format_rfc3339_seconds(settings.time).to_string(),
            dialect: None,
            keeps_strings: false,
        }
    }

    /// All of [`Graph::openlineage_events`] at once.
    pub fn to_openlineage(&self, settings: &OpenLineage) -> Vec<Value> {
        self.openlineage_events(settings).collect()
    }
}

impl Iterator for Events<'_> {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        loop {
            let ((kind, name), job) = self.jobs.next()?;
            if let Some(event) = self.event(kind, &name, &job) {
                return Some(event);
            }
        }
    }
}

impl Events<'_> {
    /// Shows the strings that the graph has.
    pub fn with_strings(self, keeps_strings: bool) -> Self {
        Self {
            keeps_strings,
            ..self
        }
    }

    /// Names the dialect in the SQL facet.
    pub fn with_dialect(self, dialect: &'static str) -> Self {
        Self {
            dialect: Some(dialect),
            ..self
        }
    }

    /// The run of `job`, unless it does nothing.
    fn event(&self, kind: JobKind, name: &str, job: &Job) -> Option<Value> {
        let inputs = self.inputs(kind, job);
        let mut outputs = Vec::new();
        match kind {
            JobKind::Model | JobKind::Export => {
                outputs.extend(self.output(job, !inputs.is_empty()))
            }
            JobKind::Query => {}
            JobKind::Routine => {
                for &target in &job.targets {
                    outputs.push(self.dataset(&self.names.dataset(target), [target]));
                }
            }
        }
        if inputs.is_empty() && outputs.is_empty() {
            return None;
        }
        let run = format!("{} {kind:?} {name} {}", self.names.server, self.time);
        // DataHub refuses an event that names no engine.
        let engine = json!({"name": "sql-lineage", "version": VERSION, "openlineageAdapterVersion": VERSION});
        let mut event = json!({
            "eventType": "COMPLETE",
            "eventTime": self.time,
            "producer": PRODUCER,
            "schemaURL": format!("{SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent"),
            "run": {
                "runId": Uuid::new_v5(&Uuid::NAMESPACE_URL, run.as_bytes()).to_string(),
                "facets": {"processing_engine": facet("ProcessingEngineRunFacet", "1-1-1", engine)},
            },
            "job": {"namespace": self.names.server, "name": name, "facets": {"jobType": job_type(kind, job)}},
        });
        if let Some(sql) = self.sql(kind, job) {
            event["job"]["facets"]["sql"] = sql;
        }
        event["inputs"] = inputs.into();
        event["outputs"] = outputs.into();
        Some(event)
    }

    fn inputs(&self, kind: JobKind, job: &Job) -> Vec<Value> {
        let mut inputs: BTreeMap<DatasetName, BTreeSet<Relation>> = BTreeMap::new();
        for read in &job.reads {
            inputs
                .entry(self.names.dataset(read))
                .or_default()
                .insert(read.clone());
        }
        let mut seen = HashSet::new();
        for target in job.targets.iter().filter(|_| kind != JobKind::Routine) {
            for Link { source, site, .. } in self.graph.links_into(target) {
                if seen.insert((source.relation.clone(), site)) {
                    let name = self.names.input(&source.relation, site);
                    inputs.entry(name).or_default().insert(source.relation);
                }
            }
        }
        let inputs = inputs.iter();
        inputs
            .map(|(name, relations)| self.dataset(name, relations))
            .collect()
    }

    /// The one dataset that `job` writes, unless nothing happens to it.
    fn output(&self, job: &Job, is_filled: bool) -> Option<Value> {
        let relation = job.targets.first()?;
        let lifecycle = self.lifecycle(relation, &job.records);
        if !is_filled && lifecycle.is_none() {
            return None;
        }
        let mut output = self.dataset(&self.names.dataset(relation), job.targets.iter().copied());
        output["facets"]["columnLineage"] = self.column_lineage(job);
        if let Some(lifecycle) = lifecycle {
            output["facets"]["lifecycleStateChange"] = lifecycle;
        }
        Some(output)
    }

    /// The dataset that `relations` are, with its schema.
    fn dataset<'r>(
        &self,
        name: &DatasetName,
        relations: impl IntoIterator<Item = &'r Relation>,
    ) -> Value {
        let mut fields = Vec::new();
        let mut seen = HashSet::new();
        let of = |relation| {
            self.fields
                .of(relation)
                .into_iter()
                .map(move |field| (relation, field))
        };
        for (relation, field) in relations.into_iter().flat_map(of) {
            let name = self.field_name(relation, field.name);
            if seen.insert(name) {
                // DataHub fails on a field with no type. MySQL's `enum('a')` holds strings.
                let data_type = field.data_type.map_or("unknown", |known| known.as_str());
                let mut entry = json!({"name": name, "type": self.shown(data_type)});
                if let Some(index) = field.index {
                    entry["ordinal_position"] = (index + 1).into();
                }
                fields.push(entry);
            }
        }
        let mut dataset = json!({"namespace": name.namespace, "name": name.name});
        dataset["facets"]["schema"] =
            facet("SchemaDatasetFacet", "1-2-0", object("fields", fields));
        dataset
    }

    /// The weightiest thing that the input does to `relation`, besides changing some rows.
    fn lifecycle(&self, relation: &Relation, writers: &[&Record]) -> Option<Value> {
        let definition = self.graph.definition(relation)?;
        let has = |kind| writers.iter().any(|record| record.kind == kind);
        let is_refilled =
            has(StatementKind::Truncate) && writers.iter().any(|record| fills(record));
        let mut change = json!({});
        let state = if definition.is_dropped {
            "DROP"
        } else if let Some(earlier) = definition
            .former_names
            .names
            .last()
            .filter(|&name| *name != relation.name)
        {
            let DatasetName { namespace, name } = self.names.table(earlier);
            change["previousIdentifier"] = json!({"namespace": namespace, "name": name});
            "RENAME"
        } else if definition.site.is_some() {
            "CREATE"
        } else if is_refilled || writers.iter().any(|record| overwrites(record)) {
            "OVERWRITE"
        } else if has(StatementKind::Truncate) {
            "TRUNCATE"
        } else if has(StatementKind::AlterTable) || !definition.former_names.columns.is_empty() {
            "ALTER"
        } else {
            return None;
        };
        change["lifecycleStateChange"] = state.into();
        Some(facet("LifecycleStateChangeDatasetFacet", "1-0-1", change))
    }

    fn column_lineage(&self, job: &Job) -> Value {
        let mut targets: BTreeMap<_, BTreeMap<_, IndexSet<Value>>> = BTreeMap::new();
        for FieldLink { link, is_masked } in job
            .targets
            .iter()
            .flat_map(|target| self.fields.links_into(target))
        {
            let transformation = self.transformation(&link, is_masked);
            let [source_field, target_field] = [&link.source, &link.target].map(|end| {
                let name = end.column.as_ref()?;
                Some(self.field_name(&end.relation, name).to_owned())
            });
            let source = (
                self.names.input(&link.source.relation, link.site),
                source_field,
            );
            let sources = targets.entry(target_field).or_default();
            sources.entry(source).or_default().insert(transformation);
        }
        let mut lineage = json!({"fields": {}, "dataset": []});
        for (target, sources) in targets {
            let mut inputs = Vec::new();
            for ((dataset, field), transformations) in sources {
                let mut input =
                    json!({"namespace": dataset.namespace, "name": dataset.name, "field": field});
                input["transformations"] = transformations.into_iter().collect();
                inputs.push(input);
            }
            match target {
                Some(column) => lineage["fields"][&*column] = object("inputFields", inputs),
                None => lineage["dataset"] = inputs.into(),
            }
        }
        facet("ColumnLineageDatasetFacet", "1-2-0", lineage)
    }

    fn transformation(&self, link: &Link, is_masked: bool) -> Value {
        // OpenLineage has no subtypes for these, so they take the nearest.
        let subtype = match link.kind {
            EdgeKind::Distinct => EdgeKind::GroupBy,
            EdgeKind::Expand => EdgeKind::Join,
            EdgeKind::Rows => EdgeKind::Filter,
            kind => kind,
        };
        let mut steps = Vec::new();
        for step in &link.via {
            steps.push(match step.site {
                Some(_) => step.description(),
                None => self.shown(&step.sql),
            });
        }
        json!({
            "type": if link.kind.is_direct() { "DIRECT" } else { "INDIRECT" },
            "subtype": subtype.as_str().to_uppercase(),
            "description": steps.join(" <- "),
            "masking": is_masked,
        })
    }

    /// The SQL facet, if the statements of `job` have their text. Those of a query differ only in their literals.
    fn sql(&self, kind: JobKind, job: &Job) -> Option<Value> {
        let texts = job
            .records
            .iter()
            .filter_map(|record| record.text.as_deref());
        let most = if kind == JobKind::Query {
            1
        } else {
            usize::MAX
        };
        let statements: IndexSet<String> = texts.take(most).map(|text| self.shown(text)).collect();
        let mut query = statements.first()?.clone();
        for (index, statement) in statements.iter().enumerate().skip(1) {
            if query.len() > MAX_SQL_BYTES {
                query += &format!(";\n-- and {} more", statements.len() - index);
                break;
            }
            query += ";\n";
            query += statement;
        }
        let mut sql = object("query", query);
        if let Some(dialect) = self.dialect {
            sql["dialect"] = dialect.into();
        }
        Some(facet("SQLJobFacet", "1-1-0", sql))
    }

    fn field_name<'a>(&'a self, relation: &Relation, name: &'a Arc<str>) -> &'a str {
        match self.keeps_strings {
            true => name,
            false => self
                .masked_names
                .shown(relation, name, self.graph.facts.rules),
        }
    }

    fn shown(&self, sql: &str) -> String {
        match self.keeps_strings {
            true => sql.into(),
            false => without_strings(sql, self.graph.facts.rules),
        }
    }
}

fn job_type(kind: JobKind, job: &Job) -> Value {
    let never_ends = |record: &&Record| {
        matches!(
            record.kind,
            StatementKind::CreateRoutineLoad | StatementKind::CreatePipe
        )
    };
    let fields = json!({
        "processingType": if job.records.iter().any(never_ends) { "STREAMING" } else { "BATCH" },
        "integration": "SQL_LINEAGE",
        "jobType": match kind {
            JobKind::Model => "MODEL",
            JobKind::Export => "EXPORT",
            JobKind::Query => "QUERY",
            JobKind::Routine => "ROUTINE",
        },
    });
    facet("JobTypeJobFacet", "2-0-4", fields)
}

fn fills(record: &Record) -> bool {
    record.kind == StatementKind::Insert
        || record.flows.iter().any(|flow| flow.target.column.is_some())
}

/// Whether `record` replaces all rows. Only its text tells StarRocks' INSERT OVERWRITE from another.
fn overwrites(record: &Record) -> bool {
    let second_word = record
        .text
        .as_deref()
        .and_then(|text| text.split_whitespace().nth(1));
    match record.kind {
        StatementKind::Insert => {
            second_word.is_some_and(|word| word.eq_ignore_ascii_case("overwrite"))
        }
        kind => kind == StatementKind::RefreshMaterializedView,
    }
}

/// An object with one entry. `json!` would copy the value.
fn object(key: &str, value: impl Into<Value>) -> Value {
    Value::from_iter([(key, value.into())])
}

fn facet(name: &str, version: &str, mut fields: Value) -> Value {
    fields["_producer"] = PRODUCER.into();
    fields["_schemaURL"] = format!("{SPEC}/facets/{version}/{name}.json#/$defs/{name}").into();
    fields
}
