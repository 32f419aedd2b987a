//! The names of datasets, by <https://openlineage.io/docs/spec/naming>.

use hashbrown::HashMap;
use lineage_core::name::RelationName;
use lineage_core::result::StatementKind;

use super::OpenLineage;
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

/// `scheme://host:port` for an address as a client takes it, which may hold a password.
///
/// Marquez allows no comma or `%` in a namespace. So of several hosts the first counts, and a socket is `localhost`.
fn server(address: &str) -> String {
    let address = address.trim();
    let url = address.split_once("://");
    let Some((scheme, rest)) = url.filter(|(scheme, _)| !scheme.contains('=')) else {
        return server_of_keywords(address);
    };
    let mut queries = rest.match_indices('?').map(|(at, _)| at);
    let query = queries.find(|&at| is_query(&rest[at + 1..]));
    let place = after_last('@', &rest[..query.unwrap_or(rest.len())]);
    // `jdbc:postgresql` and `postgresql+psycopg` name a driver too.
    let system = before_first('+', after_last(':', scheme)).to_lowercase();
    let (system, usual_port) = match &*system {
        "postgres" | "postgresql" => ("postgres", "5432"),
        "mysql" | "mariadb" => ("mysql", "3306"),
        _ => return format!("{scheme}://{place}"),
    };
    let first = before_first(',', before_first('/', place));
    let (host, port) = match first.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, port),
        _ => (first, ""),
    };
    let port = if port.is_empty() { usual_port } else { port };
    format!("{system}://{}:{port}", host_name(host))
}

/// As [`server`], for libpq's `host=db port=5432 password=...`. A plain word stays as it is.
fn server_of_keywords(address: &str) -> String {
    if !address.contains('=') {
        return after_last('@', address).into();
    }
    let value = |key: &str| {
        let mut pairs = address
            .split_whitespace()
            .filter_map(|pair| pair.split_once('='));
        let (_, values) = pairs.find(|(other, _)| *other == key)?;
        Some(before_first(',', values.trim_matches('\'')))
    };
    let host = host_name(value("host").unwrap_or_default());
    format!("postgres://{host}:{}", value("port").unwrap_or("5432"))
}

fn host_name(host: &str) -> String {
    let host = host.to_lowercase();
    if host.is_empty() || host.starts_with('/') || host.starts_with("%2f") {
        return "localhost".into();
    }
    host
}

/// Tells the query of a URL from the rest of a password that holds a `?`.
fn is_query(text: &str) -> bool {
    let start = before_first('@', text);
    start.contains('=') || start == text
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

fn before_first(mark: char, text: &str) -> &str {
    text.split_once(mark).map_or(text, |(before, _)| before)
}

fn after_last(mark: char, text: &str) -> &str {
    text.rsplit_once(mark).map_or(text, |(_, after)| after)
}

#[cfg(test)]
mod tests {
    use super::{location, server};

    #[test]
    fn a_server_is_its_host_and_port() {
        for (address, expected) in [
            (
                "postgresql+psycopg://me:p?w@DB/shop?a=b",
                "postgres://db:5432",
            ),
            (
                "jdbc:postgresql://a:1,b:2/shop?password=x@y",
                "postgres://a:1",
            ),
            (
                "postgres://%2Frun%2Fpostgresql:5433",
                "postgres://localhost:5433",
            ),
            ("postgres://[::1]", "postgres://[::1]:5432"),
            ("password=a://b host=db port=1", "postgres://db:1"),
            ("mariadb://root:p/w@db/shop", "mysql://db:3306"),
            ("starrocks://me:pw@fe:9030", "starrocks://fe:9030"),
            ("me:pw@warehouse", "warehouse"),
        ] {
            assert_eq!(server(address), expected);
        }
    }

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
