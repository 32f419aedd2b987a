//! Every refresh class that is claimed holds when Q(A), Q(D) and Q(A + D) are run.

use std::collections::BTreeMap;

use fastrand::Rng;
use sql_lineage::{MergedColumn, RefreshClass, RefreshInput};

use crate::queries::{self, TABLES};
use crate::{Row, Server, analyze, random_rows, sorted};

const QUERIES: u64 = 2000;
const DATA_SETS: usize = 3;

/// The results with one table empty, with rows A, with rows D, and with both.
struct Results {
    empty: Vec<Row>,
    old: Vec<Row>,
    delta: Vec<Row>,
    new: Vec<Row>,
}

impl Results {
    fn bear_out(&self, class: RefreshClass, input: &RefreshInput) -> bool {
        let both = |left: &[Row], right: &[Row]| sorted([left, right].concat());
        let count = |rows: &[Row], row| rows.iter().filter(|other| **other == row).count();
        match class {
            RefreshClass::Append => {
                both(&self.new, &self.empty) == both(&self.old, &self.delta)
                    && (input.offset || self.empty.is_empty())
            }
            RefreshClass::Merge => merged(both(&self.old, &self.delta), &input.merge) == self.new,
            RefreshClass::Grow => self
                .old
                .iter()
                .all(|&row| count(&self.old, row) <= count(&self.new, row)),
            RefreshClass::Recompute => true,
        }
    }
}

fn merged(rows: Vec<Row>, columns: &[MergedColumn]) -> Vec<Row> {
    let mut groups: BTreeMap<Row, Row> = BTreeMap::new();
    for row in rows {
        let key = std::array::from_fn(|index| row[index].filter(|_| columns[index].is_key()));
        let merge = |other: &Row, index: usize| {
            let values = [row[index], other[index]].into_iter().flatten();
            match &*columns[index].function {
                "sum" => values.reduce(|a, b| a + b),
                "min" => values.min(),
                "max" | "key" => values.max(),
                function => panic!("no query here merges by {function}"),
            }
        };
        groups
            .entry(key)
            .and_modify(|other| *other = std::array::from_fn(|index| merge(other, index)))
            .or_insert(row);
    }
    sorted(groups.into_values().collect())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_claim_is_too_strong() {
    let (mut server, mut rng) = (Server::connect(), Rng::with_seed(2));
    let (mut claims, mut refuted) = (BTreeMap::new(), 0);
    for seed in 0..QUERIES {
        let sql = queries::query(seed, "x");
        for input in analyze(&sql).refresh.unwrap().inputs {
            *claims.entry(input.class).or_insert(0) += 1;
            for _ in 0..if input.class == RefreshClass::Recompute {
                1
            } else {
                DATA_SETS
            } {
                TABLES
                    .iter()
                    .for_each(|table| server.fill(table, &random_rows(&mut rng)));
                let (old, delta) = (random_rows(&mut rng), random_rows(&mut rng));
                let [empty, old, delta, new] = [
                    Vec::new(),
                    old.clone(),
                    delta.clone(),
                    [old, delta].concat(),
                ]
                .map(|rows| {
                    server.fill(input.relation.table(), &rows);
                    server.query(&sql)
                });
                let results = Results {
                    empty,
                    old,
                    delta,
                    new,
                };
                assert!(results.bear_out(input.class, &input), "{input:?}\n{sql}");
                refuted += usize::from(
                    !results.bear_out(RefreshClass::Grow, &input)
                        && input.class == RefreshClass::Recompute,
                );
            }
        }
    }
    println!("{claims:?}; the data refuted `grow` for {refuted} of the `recompute` inputs");
    assert!(
        claims.len() == 4 && claims.values().all(|&count| count > 150) && refuted > 150,
        "{claims:?}, {refuted}"
    );
}
