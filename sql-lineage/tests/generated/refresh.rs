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
    /// Runs `sql` on random tables, of which `table` gets random rows added.
    fn of(sql: &str, table: &str, server: &mut Server, rng: &mut Rng) -> Self {
        for other in TABLES {
            server.fill(other, &random_rows(rng));
        }
        let old = random_rows(rng);
        let delta = random_rows(rng);
        let mut run_with = |rows: &[Row]| {
            server.fill(table, rows);
            server.query(sql)
        };
        Self {
            empty: run_with(&[]),
            old: run_with(&old),
            delta: run_with(&delta),
            new: run_with(&[old, delta].concat()),
        }
    }

    /// Whether the guarantee of `class` holds for these results.
    fn confirm(&self, class: RefreshClass, input: &RefreshInput) -> bool {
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

/// `rows`, with those that have the same keys merged as `columns` says.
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
    let mut server = Server::connect();
    let mut rng = Rng::with_seed(2);
    let mut claims = BTreeMap::new();
    // That the data often refute a stronger class shows that they could refute a wrong one.
    let mut refuted = 0;
    for seed in 0..QUERIES {
        let sql = queries::query(seed, "x");
        for input in analyze(&sql).refresh.unwrap().inputs {
            *claims.entry(input.class).or_insert(0) += 1;
            let table = input.relation.table();
            if input.class == RefreshClass::Recompute {
                let results = Results::of(&sql, table, &mut server, &mut rng);
                refuted += usize::from(!results.confirm(RefreshClass::Grow, &input));
                continue;
            }
            for _ in 0..DATA_SETS {
                let results = Results::of(&sql, table, &mut server, &mut rng);
                assert!(results.confirm(input.class, &input), "{input:?}\n{sql}");
            }
        }
    }
    println!("{claims:?}; the data refuted `grow` for {refuted} of the `recompute` inputs");
    assert!(
        claims.len() == 4 && claims.values().all(|&count| count > 150) && refuted > 150,
        "{claims:?}, {refuted}"
    );
}
