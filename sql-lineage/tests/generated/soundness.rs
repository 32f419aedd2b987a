//! If changing a column's data changes a result column, an edge leads from it to that column or to the rows.

use fastrand::Rng;
use sql_lineage::Endpoint;

use crate::queries::{self, COLUMNS, TABLES};
use crate::{Row, Server, analyze, random_rows};

const QUERIES: u64 = 500;

fn values(rows: &[Row], position: usize) -> Vec<Option<i64>> {
    let mut values: Vec<_> = rows.iter().map(|row| row[position]).collect();
    values.sort_unstable();
    values
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_column_that_matters_has_an_edge() {
    let (mut server, mut rng, mut changes, mut unrelated) =
        (Server::connect(), Rng::with_seed(1), 0, 0);
    for seed in 0..QUERIES {
        let sql = queries::query(seed, "x");
        let (edges, data) = (analyze(&sql).edges, TABLES.map(|_| random_rows(&mut rng)));
        TABLES
            .iter()
            .zip(&data)
            .for_each(|(table, rows)| server.fill(table, rows));
        let before = server.query(&sql);
        for (table, rows) in TABLES.into_iter().zip(&data) {
            for (index, column) in COLUMNS.into_iter().enumerate() {
                let mut changed = rows.clone();
                changed
                    .iter_mut()
                    .for_each(|row| row[index] = random_rows(&mut rng)[0][0]);
                server.fill(table, &changed);
                let (after, source) = (
                    server.query(&sql),
                    Endpoint::column(["public", table], column),
                );
                for position in 0..3 {
                    let has_edge = edges.iter().any(|edge| {
                        edge.source == source
                            && edge.target.position.is_none_or(|own| own == position)
                    });
                    let differs = values(&before, position) != values(&after, position);
                    assert!(
                        has_edge || !differs,
                        "{source} changes column {position} of {sql}"
                    );
                    (changes, unrelated) = (
                        changes + usize::from(differs),
                        unrelated + usize::from(!has_edge),
                    );
                }
            }
            server.fill(table, rows);
        }
    }
    assert!(
        changes > 1000 && unrelated > 1000,
        "only {changes} changes and {unrelated} pairs with no edge"
    );
}
