//! Properties of seeded, generated queries and routines, some with a server as the judge.

mod documents;
mod invariance;
mod marked;
mod programs;
mod queries;
mod refresh;
mod routines;
mod soundness;

use fastrand::Rng;
use lineage_connect::Address;
use lineage_connect::postgres::{Client, SimpleQueryMessage};
use queries::{COLUMNS, TABLES};
use sql_lineage::{Analyzer, Dialect, MemoryCatalog, Statement};

type Row = [Option<i64>; 3];

fn analyze(sql: &str) -> Statement {
    let catalog = TABLES.iter().fold(MemoryCatalog::new(), |catalog, table| {
        catalog.with_table(["public", table], COLUMNS)
    });
    let statement = Analyzer::new(Dialect::Postgres)
        .with_catalog(catalog)
        .with_refresh(true)
        .analyze(sql)
        .statements
        .remove(0);
    assert_eq!(statement.diagnostics, [], "{sql}");
    statement
}

/// A connection with the three tables, which are temporary.
struct Server(Client);

impl Server {
    fn connect() -> Self {
        let url = std::env::var("LINEAGE_TEST_POSTGRES").expect("run this under .ci/with-servers");
        let mut client = Address::parse(&url).unwrap().postgres().unwrap();
        client.batch_execute("SET jit = off").unwrap();
        TABLES.iter().for_each(|table| {
            client
                .batch_execute(&format!("CREATE TEMP TABLE {table} (a int, b int, c int)"))
                .unwrap()
        });
        Self(client)
    }

    fn fill(&mut self, table: &str, rows: &[Row]) {
        let value = |value: Option<i64>| value.map_or("NULL".into(), |number| number.to_string());
        let inserts = rows.iter().map(|row| {
            format!(
                "INSERT INTO {table} VALUES ({});",
                row.map(value).join(", ")
            )
        });
        self.0
            .batch_execute(&format!(
                "DELETE FROM {table}; {}",
                inserts.collect::<String>()
            ))
            .unwrap();
    }

    /// The rows of `sql`, sorted.
    fn query(&mut self, sql: &str) -> Vec<Row> {
        let row = |message| match message {
            SimpleQueryMessage::Row(row) => Some(std::array::from_fn(|index| {
                row.get(index).map(|text| text.parse().unwrap())
            })),
            _ => None,
        };
        sorted(
            self.0
                .simple_query(sql)
                .unwrap_or_else(|error| panic!("{error:?}\n{sql}"))
                .into_iter()
                .filter_map(row)
                .collect(),
        )
    }
}

fn sorted(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_unstable();
    rows
}

/// A few rows of few values, so that joins match and groups collide.
fn random_rows(rng: &mut Rng) -> Vec<Row> {
    (0..rng.usize(1..6))
        .map(|_| std::array::from_fn(|_| Some(rng.i64(0..3)).filter(|_| rng.u8(..8) > 0)))
        .collect()
}
