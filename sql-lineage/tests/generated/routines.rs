//! Whatever marker a server carries through routines and triggers into a column has a direct edge to it.

use sql_lineage::{Analyzer, Dialect, EdgeKind, Endpoint, Statement};

use crate::marked::Server;
use crate::programs::{self, MARKERS, SINKS};

/// The schema or database that the scripts run in.
const HOME: &str = "generated_routines";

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
        server.reset(HOME, &tables);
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
