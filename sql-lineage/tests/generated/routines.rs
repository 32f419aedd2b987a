//! Whatever marker a server carries through routines and triggers into a column has a direct edge to it.

use lineage_connect::Address;
use lineage_connect::mysql::{Conn, prelude::Queryable};
use lineage_connect::postgres::Client;
use sql_lineage::{Analyzer, Dialect, EdgeKind, Endpoint, Statement};

use crate::programs::{self, MARKERS, SINKS};

/// The schema or database that the scripts run in.
const HOME: &str = "generated_routines";

enum Server {
    Postgres(Box<Client>),
    MySql(Conn),
}

impl Server {
    fn connect(dialect: Dialect) -> Self {
        let address = |setting| {
            let url = std::env::var(setting).expect("run this under .ci/with-servers");
            Address::parse(&url).unwrap()
        };
        match dialect {
            Dialect::MySql => Self::MySql(address("LINEAGE_TEST_MYSQL").mysql().unwrap()),
            _ => Self::Postgres(address("LINEAGE_TEST_POSTGRES").postgres().unwrap().into()),
        }
    }

    fn run(&mut self, sql: &str) -> Result<(), String> {
        match self {
            Self::Postgres(client) => client
                .batch_execute(sql)
                .map_err(|error| format!("{error:?}")),
            Self::MySql(connection) => connection
                .query_drop(sql)
                .map_err(|error| error.to_string()),
        }
    }

    /// Makes `tables` anew in a session that has no routines, variables or temporary tables.
    fn reset(&mut self, tables: &[String]) {
        let statements = match self {
            Self::Postgres(_) => format!(
                "DISCARD TEMP; DROP SCHEMA IF EXISTS {HOME} CASCADE; CREATE SCHEMA {HOME}; SET search_path = {HOME}"
            ),
            Self::MySql(connection) => {
                connection.reset().unwrap();
                format!(
                    "DROP DATABASE IF EXISTS {HOME}; CREATE DATABASE {HOME}; USE {HOME}; SET NAMES utf8mb4; \
                     SET default_storage_engine = MEMORY"
                )
            }
        };
        let markers = MARKERS.map(|marker| format!("'{marker}'")).join(", ");
        let rows = format!("INSERT INTO source VALUES (1, {markers}), (2, {markers})");
        for sql in statements
            .split("; ")
            .chain(tables.iter().chain([&rows]).map(String::as_str))
        {
            self.run(sql).unwrap();
        }
    }

    /// All the text in each of `columns`.
    fn contents(&mut self, table: &str, columns: &[String]) -> Vec<String> {
        let sql = format!("SELECT {} FROM {table}", columns.join(", "));
        let rows: Vec<Vec<Option<String>>> = match self {
            Self::Postgres(client) => {
                let rows = client.query(&sql, &[]).unwrap().into_iter();
                rows.map(|row| (0..row.len()).map(|index| row.get(index)).collect())
                    .collect()
            }
            Self::MySql(connection) => {
                let cells = |row: lineage_connect::mysql::Row| {
                    (0..row.len())
                        .map(|index| row.get(index).unwrap())
                        .collect()
                };
                connection.query_map(sql, cells).unwrap()
            }
        };
        let content = |index: usize| {
            rows.iter()
                .filter_map(|row| row[index].as_deref())
                .collect()
        };
        (0..columns.len()).map(content).collect()
    }
}

fn numbered(letter: char, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{letter}{index}")).collect()
}

/// The columns whose values reach `target`, also by way of a table that the statement writes and then reads.
fn origins(statement: &Statement, target: Endpoint) -> Vec<Endpoint> {
    let mut found = vec![target];
    let mut next = 0;
    while let Some(target) = found.get(next).cloned() {
        for edge in &statement.edges {
            if edge.target == target
                && edge.kind <= EdgeKind::Aggregation
                && !found.contains(&edge.source)
            {
                found.push(edge.source.clone());
            }
        }
        next += 1;
    }
    found
}

fn markers_have_edges(dialect: Dialect, scripts: u64) {
    let sources = numbered('c', MARKERS.len());
    let written = [
        ("sink", numbered('w', SINKS)),
        ("watched", vec!["x".into(), "y".into()]),
    ];
    let typed = |columns: &[String]| columns.join(" varchar(99), ") + " varchar(99)";
    let mut tables = vec![format!("CREATE TABLE source (k int, {})", typed(&sources))];
    for (table, columns) in &written {
        tables.push(format!("CREATE TABLE {table} ({})", typed(columns)));
    }
    let analyzer = Analyzer::new(dialect).with_search_path([HOME]);
    let mut server = Server::connect(dialect);
    let (mut arrivals, mut unrelated) = (0, 0);
    for seed in 0..scripts {
        let definitions = programs::definitions(seed, dialect);
        server.reset(&tables);
        for sql in &definitions {
            server
                .run(sql)
                .unwrap_or_else(|error| panic!("{error}\n{sql}"));
        }
        // What was written before an error that no handler took still counts.
        _ = server.run("CALL main()");

        let (start, end) = match dialect {
            Dialect::MySql => ("DELIMITER //\n", "//\n"),
            _ => ("", ";\n"),
        };
        let script = format!(
            "{start}{}{end}CALL main()",
            [&tables[..], &definitions].concat().join(end)
        );
        let call = analyzer.analyze(&script).statements.pop().unwrap();
        assert_eq!(call.diagnostics, [], "seed {seed}:\n{script}");
        for (table, columns) in &written {
            for (column, content) in columns.iter().zip(server.contents(table, columns)) {
                let origins = origins(&call, Endpoint::column([HOME, table], column));
                for (source, marker) in sources.iter().zip(MARKERS) {
                    let has_edge = origins.contains(&Endpoint::column([HOME, "source"], source));
                    let has_arrived = content.contains(marker);
                    assert!(
                        has_edge || !has_arrived,
                        "seed {seed}: {source} reaches {table}.{column} in\n{script}"
                    );
                    arrivals += usize::from(has_arrived);
                    unrelated += usize::from(!has_edge && !content.is_empty());
                }
            }
        }
    }
    assert!(
        arrivals > 100 && unrelated > 500,
        "only {arrivals} arrivals and {unrelated} pairs with no edge"
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_marker_that_plpgsql_delivers_has_an_edge() {
    markers_have_edges(Dialect::Postgres, 80);
}

#[test]
#[ignore = "needs MySQL"]
fn a_marker_that_stored_programs_deliver_has_an_edge() {
    markers_have_edges(Dialect::MySql, 25);
}
