//! The names of datasets, by <https://openlineage.io/docs/spec/naming>.

use hashbrown::HashMap;
use lineage_core::name::RelationName;
use lineage_core::result::StatementKind;

use super::OpenLineage;
use super::server::server;
use crate::graph::Graph;
use crate::node::{Relation, Scope, Site};

/// What a catalog knows a dataset by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct DatasetName {
    pub namespace: String,
    pub name: String,
}

#[derive(Debug)]
pub(super) struct Names<'g> {
    /// The namespace of the database's tables, and of all jobs.
    pub server: String,
    database: Option<String>,
    /// The broker of each topic, by the statement that loads it. Two clusters may have topics of one name.
    brokers: HashMap<(&'g Relation, &'g Site), &'g str>,
}

impl<'g> Names<'g> {
    pub fn new(graph: &'g Graph, settings: &OpenLineage) -> Self {
        let mut brokers = HashMap::new();
        for record in &graph.facts.records {
            if record.kind == StatementKind::CreateRoutineLoad {
                let broker = record.broker.as_deref().unwrap_or("kafka");
                for flow in &record.flows {
                    brokers.insert((&flow.source.relation, &record.site), broker);
                }
            }
        }
        Self {
            server: server(&settings.namespace),
            database: settings.database.clone(),
            brokers,
        }
    }

    /// The dataset that the statement at `site` reads as `relation`.
    pub fn input(&self, relation: &Relation, site: &Site) -> DatasetName {
        match self.brokers.get(&(relation, site)) {
            Some(&broker) if relation.scope == Scope::External => DatasetName {
                namespace: broker.into(),
                name: relation.name.table().into(),
            },
            _ => self.dataset(relation),
        }
    }

    pub fn dataset(&self, relation: &Relation) -> DatasetName {
        match relation.scope {
            Scope::External => location(relation.name.table()),
            _ => self.table(&relation.name),
        }
    }

    pub fn table(&self, name: &RelationName) -> DatasetName {
        let joined = name.parts().join(".");
        DatasetName {
            namespace: self.server.clone(),
            // A table of another database has that in its name already.
            name: match name.parts().len() {
                3 => joined,
                _ => self.in_database(&joined),
            },
        }
    }

    pub fn in_database(&self, name: &str) -> String {
        match &self.database {
            Some(database) => format!("{database}.{name}"),
            None => name.into(),
        }
    }
}

/// The dataset of a file or of a place in a bucket. Results have `***` for its credentials.
fn location(written: &str) -> DatasetName {
    let written = written.strip_suffix("?***").unwrap_or(written);
    // All the files of a folder are the folder, which is how the job that writes them names it.
    let written = written.strip_suffix("/*").unwrap_or(written);
    let (scheme, rest) = written.split_once("://").unwrap_or(("", written));
    let scheme = scheme.to_lowercase();
    let rest = rest.strip_prefix("***@").unwrap_or(rest);
    let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
    let key = key.trim_end_matches('/');
    let (namespace, name) = match &*scheme {
        "" => ("file".into(), rest.trim_end_matches('/').into()),
        "file" if authority.is_empty() => ("file".into(), format!("/{key}")),
        "file" | "hdfs" => (format!("{scheme}://{authority}"), format!("/{key}")),
        "s3a" | "s3n" => (format!("s3://{authority}"), key.into()),
        _ => (format!("{scheme}://{authority}"), key.into()),
    };
    DatasetName {
        namespace,
        name: if name.is_empty() { "/".into() } else { name },
    }
}

#[cfg(test)]
mod tests {
    use super::location;

    #[test]
    fn a_location_is_its_store_and_key() {
        for (written, namespace, name) in [
            ("s3a://***@lake/raw/day=1/*?***", "s3://lake", "raw/day=1"),
            ("S3://lake/raw/a_*.csv", "s3://lake", "raw/a_*.csv"),
            ("gs://lake/", "gs://lake", "/"),
            ("wasbs://box@store/a", "wasbs://box@store", "a"),
            ("hdfs://node:8020/a/", "hdfs://node:8020", "/a"),
            ("file:///tmp/a.csv", "file", "/tmp/a.csv"),
            ("file://nas/a.csv", "file://nas", "/a.csv"),
            ("out/a.csv", "file", "out/a.csv"),
        ] {
            let dataset = location(written);
            assert_eq!([dataset.namespace, dataset.name], [namespace, name]);
        }
    }
}
