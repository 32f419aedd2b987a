//! Both stores against a brute-force reference, and under concurrent writers.

use std::collections::BTreeMap;

use fastrand::Rng;
use lineage_connect::Address;
use lineage_usage::{ColumnKey, Error, Pair, Propagation, Settings, Sightings, Store};
use sql_lineage::{Analyzer, Dialect, SqlFile, StatementKind, Status};
use tempfile::TempDir;

type Edges = BTreeMap<(ColumnKey, ColumnKey), f64>;
type Scores = Vec<(ColumnKey, f64)>;

const SETTINGS: Settings = Settings {
    max_edges: 3,
    cap: 1.0,
};

fn file(folder: &TempDir) -> String {
    folder.path().join("usage.db").to_str().unwrap().into()
}

/// The URL of an empty database.
fn server(name: &str) -> String {
    let url = std::env::var("LINEAGE_TEST_POSTGRES").expect("run this under .ci/with-servers");
    let mut admin = Address::parse(&url).unwrap().postgres().unwrap();
    ["DROP DATABASE IF EXISTS", "CREATE DATABASE"]
        .iter()
        .for_each(|verb| admin.batch_execute(&format!("{verb} {name}")).unwrap());
    format!("{url}/{name}")
}

/// Names that a careless key would confuse, or sort differently in the two stores.
fn columns() -> Vec<ColumnKey> {
    let mut keys = ["a", "B", "é", "a\0", "\u{1}", "a b"]
        .map(|column| ColumnKey::new(["t"], column))
        .to_vec();
    keys.extend([
        ColumnKey::new(["a.b"], "c"),
        ColumnKey::new(["a"], "b.c"),
        ColumnKey::new(["a", "b"], "c"),
    ]);
    keys
}

fn edges(store: &mut Store) -> Edges {
    let mut all = Edges::new();
    store
        .edges(|edge| Ok::<(), Error>(_ = all.insert((edge.source, edge.target), edge.weight)))
        .unwrap();
    all
}

/// The rules as the documentation states them, with no thought for speed.
#[derive(Default)]
struct Reference(Edges);

impl Reference {
    /// Lowest first, by weight and then target.
    fn set(&self, source: &ColumnKey) -> Scores {
        let mut set: Scores = self
            .0
            .iter()
            .filter(|((own, _), _)| own == source)
            .map(|((_, target), &weight)| (target.clone(), weight))
            .collect();
        set.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        set
    }

    fn link(&mut self, edge: (ColumnKey, ColumnKey), weight: f64) {
        if !self.0.contains_key(&edge) {
            self.0.insert(edge.clone(), weight);
            while self.set(&edge.0).len() > SETTINGS.max_edges {
                self.0
                    .remove(&(edge.0.clone(), self.set(&edge.0)[0].0.clone()));
            }
        }
    }

    fn walk(
        &self,
        from: &ColumnKey,
        weight: f64,
        how: Propagation,
        best: &mut BTreeMap<ColumnKey, f64>,
    ) {
        for (target, edge) in self.set(from).into_iter().rev().take(if how.depth > 0 {
            SETTINGS.max_edges
        } else {
            0
        }) {
            let score = weight * how.decay * edge.min(SETTINGS.cap);
            if score >= how.threshold {
                best.entry(target.clone())
                    .and_modify(|known| *known = known.max(score))
                    .or_insert(score);
                self.walk(
                    &target,
                    score,
                    Propagation {
                        depth: how.depth - 1,
                        ..how
                    },
                    best,
                );
            }
        }
    }

    fn removing(&mut self, goes: impl Fn(&(ColumnKey, ColumnKey), f64) -> bool) -> usize {
        let before = self.0.len();
        self.0.retain(|edge, weight| !goes(edge, *weight));
        before - self.0.len()
    }
}

fn best_first(mut scores: Scores) -> Scores {
    scores.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    scores
}

fn agree_with_the_reference(locations: &[String]) {
    let mut stores: Vec<Store> = locations
        .iter()
        .map(|location| {
            Store::create(location)
                .unwrap()
                .with_settings(SETTINGS)
                .unwrap()
        })
        .collect();
    let (mut rng, mut reference, mut columns, mut scored) =
        (Rng::with_seed(7), Reference::default(), columns(), 0);
    for step in 0..1500 {
        rng.shuffle(&mut columns);
        let (a, b, is_symmetric) = (&columns[0], &columns[1], rng.bool());
        let pair = if is_symmetric {
            Pair::new(a, b)
        } else {
            Pair::new(a, b).one_way()
        };
        let directed = [(a.clone(), b.clone()), (b.clone(), a.clone())]
            .into_iter()
            .take(1 + usize::from(is_symmetric));
        let weight = rng
            .choice([0.1, 0.1, 0.5, 0.9, 0.0015, 0.0, 1e-300, 5e-324, 3.0, 1e308])
            .unwrap();
        let mut each = |operation: &dyn Fn(&mut Store)| stores.iter_mut().for_each(operation);
        match rng.u8(..20) {
            0..=5 => {
                directed.for_each(|edge| reference.link(edge, weight));
                each(&|store| store.link_with(pair, weight).unwrap());
            }
            6..=9 => {
                directed.for_each(|edge| {
                    _ = reference.0.insert(
                        edge.clone(),
                        (reference.0.get(&edge).unwrap_or(&0.0) + weight).min(SETTINGS.cap),
                    )
                });
                each(&|store| store.strengthen(pair, weight).unwrap());
            }
            10 => {
                let factor = weight.min(1.0);
                reference
                    .0
                    .iter_mut()
                    .filter(|((source, _), _)| source == a)
                    .for_each(|(_, weight)| *weight *= factor);
                let removed =
                    reference.removing(|(source, _), weight| source == a && weight < 0.001);
                each(&|store| assert_eq!(store.weaken(a, factor).unwrap(), removed));
            }
            11 => {
                directed.for_each(|edge| _ = reference.0.remove(&edge));
                each(&|store| store.unlink(pair).unwrap());
            }
            12 => {
                let set: Scores = columns[1..rng.usize(1..7)]
                    .iter()
                    .map(|target| (target.clone(), weight))
                    .collect();
                reference.removing(|(source, _), _| source == a);
                reference.0.extend(
                    set.iter()
                        .map(|(target, weight)| ((a.clone(), target.clone()), *weight)),
                );
                each(&|store| store.replace(a, &set).unwrap());
            }
            13 => {
                let removed = reference.removing(|(source, target), _| source == a || target == a);
                each(&|store| assert_eq!(store.forget(a).unwrap(), removed));
            }
            14 => {
                let expected: Scores = best_first(reference.set(a))
                    .into_iter()
                    .filter(|(_, own)| *own > weight)
                    .take(2)
                    .collect();
                each(&|store| assert_eq!(store.linked(a, weight, 2).unwrap(), expected));
            }
            _ => {
                let how = Propagation {
                    depth: rng.usize(..5),
                    decay: rng.choice([0.5, 0.99, 1e-200, 0.0]).unwrap(),
                    threshold: rng.choice([0.01, 1e-320]).unwrap(),
                };
                let (seeds, mut best) = (&columns[..rng.usize(..3)], BTreeMap::new());
                seeds
                    .iter()
                    .for_each(|seed| reference.walk(seed, 1.0, how, &mut best));
                let expected = best_first(
                    best.into_iter()
                        .filter(|(column, _)| !seeds.contains(column))
                        .collect(),
                );
                scored += expected.len();
                each(&|store| {
                    assert_eq!(
                        store.propagate(seeds, how).unwrap(),
                        expected,
                        "step {step}: {how:?}"
                    )
                });
            }
        }
        each(&|store| assert_eq!(edges(store), reference.0, "step {step}"));
    }
    assert!(scored > 200, "{scored}");
}

#[test]
fn sqlite_agrees_with_the_reference() {
    agree_with_the_reference(&[file(&TempDir::new().unwrap())]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn both_stores_agree_with_the_reference() {
    agree_with_the_reference(&[file(&TempDir::new().unwrap()), server("usage_model")]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn eight_writers_lose_no_update_and_never_deadlock() {
    const ROUNDS: usize = 60;
    // A power of two, so that the sum is exact in any order.
    const DELTA: f64 = 1.0 / 1024.0;
    let (url, columns) = (server("usage_writers"), columns());
    let ([a, b], others) = (columns.first_chunk().unwrap(), &columns[2..]);
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let url = &url;
            scope.spawn(move || {
                let (mut store, mut rng) = (
                    Store::create(url).unwrap().with_settings(SETTINGS).unwrap(),
                    Rng::with_seed(writer),
                );
                for round in 0..ROUNDS {
                    store
                        .strengthen(
                            if rng.bool() {
                                Pair::new(a, b)
                            } else {
                                Pair::new(b, a)
                            },
                            DELTA,
                        )
                        .unwrap();
                    let picked = rng.choose_multiple(others, 2);
                    store
                        .link_with(Pair::new(picked[0], picked[1]), rng.f64())
                        .unwrap();
                    assert!(
                        store.linked(picked[0], -1.0, usize::MAX).unwrap().len()
                            <= SETTINGS.max_edges
                    );
                    if round % 10 == 0 {
                        store.forget(picked[1]).unwrap();
                    }
                }
            });
        }
    });
    let all = edges(&mut Store::open(&url).unwrap());
    assert_eq!(
        [all[&(a.clone(), b.clone())], all[&(b.clone(), a.clone())]],
        [8.0 * ROUNDS as f64 * DELTA; 2]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_or_foreign_schema_is_refused() {
    let url = server("usage_versions");
    let mut client = Address::parse(&url).unwrap().postgres().unwrap();
    assert!(matches!(Store::open(&url), Err(Error::Missing(_))));
    Store::create(&url).unwrap();
    client
        .batch_execute("UPDATE lineage_usage.store_version SET version = 2")
        .unwrap();
    assert!(matches!(Store::create(&url), Err(Error::Newer(_, 2))));
    client
        .batch_execute("DROP TABLE lineage_usage.store_version")
        .unwrap();
    assert!(matches!(Store::create(&url), Err(Error::Foreign(_))));
}

#[test]
fn numbers_that_make_no_sense_are_refused() {
    let (folder, columns) = (TempDir::new().unwrap(), columns());
    let (mut store, pair) = (
        Store::create(&file(&folder)).unwrap(),
        Pair::new(&columns[0], &columns[1]),
    );
    for number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.5] {
        let replacement = [(columns[1].clone(), 0.5), (columns[2].clone(), number)];
        let outcomes = [
            store.link_with(pair, number),
            store.strengthen(pair, number),
            store.replace(&columns[0], &replacement),
            store.age(number).map(drop),
        ];
        assert!(
            outcomes
                .iter()
                .all(|outcome| matches!(outcome, Err(Error::Invalid(_)))),
            "{number}"
        );
    }
    for (decay, threshold) in [(1.0, 0.1), (f64::NAN, 0.1), (0.5, 0.0), (0.5, f64::NAN)] {
        assert!(
            store
                .propagate(
                    &columns,
                    Propagation {
                        depth: 1,
                        decay,
                        threshold
                    }
                )
                .is_err()
        );
    }
    assert_eq!(edges(&mut store), Edges::new());
}

#[test]
fn keys_keep_their_names() {
    columns()
        .into_iter()
        .for_each(|key| assert_eq!(ColumnKey::try_from(key.endpoint()), Ok(key)));
}

#[test]
fn a_wide_statement_gives_a_bounded_number_of_pairs() {
    let columns: Vec<String> = (0..5000).map(|index| format!("c{index}")).collect();
    let mut sightings = Sightings::new(false);
    sightings.add(
        &Analyzer::new(Dialect::Postgres).analyze(&format!("SELECT {} FROM t", columns.join(", ")))
            [0],
        1,
    );
    assert_eq!(sightings.pairs(), 4999);
}

#[test]
fn the_analyzer_reads_the_stores_own_statements() {
    let files = SqlFile::find(concat!(env!("CARGO_MANIFEST_DIR"), "/src/postgres")).unwrap();
    let lineage = Analyzer::new(Dialect::Postgres)
        .session()
        .analyze_files(&files)
        .unwrap();
    assert!(lineage.len() > files.len());
    for statement in lineage
        .iter()
        .filter(|statement| statement.kind != StatementKind::CreateSchema)
    {
        assert_eq!(
            statement.status,
            Status::Complete,
            "{:?}: {statement}",
            statement.file
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_needs_no_right_on_the_database_if_its_schema_exists() {
    let url = server("usage_granted");
    let mut admin = Address::parse(&url).unwrap().postgres().unwrap();
    let setup = "DROP ROLE IF EXISTS recorder; CREATE ROLE recorder LOGIN;
        CREATE SCHEMA lineage_usage AUTHORIZATION recorder";
    admin.batch_execute(setup).unwrap();
    let port = url.rsplit([':', '/']).nth(1).unwrap();
    let address = format!("host=127.0.0.1 port={port} dbname=usage_granted user=recorder");
    assert!(edges(&mut Store::create(&address).unwrap()).is_empty());
    let versions = admin
        .query("TABLE lineage_usage.store_version", &[])
        .unwrap();
    assert_eq!(versions.len(), 1);
}
