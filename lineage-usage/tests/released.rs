//! The stores and the export of a released version still open, whole. `fixtures/released` says how they were made.

use std::fs;
use std::path::{Path, PathBuf};

use lineage_connect::Address;
use lineage_usage::{ColumnKey, Edge, Error, Pair, Propagation, Store};

// The weights of pairs that were named together once, named twice, and joined.
const ONCE: f64 = 0.14769346749471535;
const TWICE: f64 = 0.21547280445501296;
const JOINED: f64 = 0.30936358437324174;

fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../fixtures/released/e897e7c")
        .join(name)
}

/// What `usage.sql` recorded, in the order in which a store lists it.
fn recorded() -> Vec<Edge> {
    let column = |table, name| ColumnKey::new(["public", table], name);
    let [id, name] = ["id", "name"].map(|name| column("customers", name));
    let [customer, total] = ["customer_id", "total"].map(|name| column("orders", name));
    let [spaced, dotted] = ["C c", "b.c"].map(|name| column("Odd.é", name));
    let alone = ColumnKey::new(["other", "notes"], "alone");
    let pairs = [
        (&alone, &alone, ONCE),
        (&spaced, &dotted, ONCE),
        (&id, &name, ONCE),
        (&id, &customer, JOINED),
        (&id, &total, ONCE),
        (&name, &customer, ONCE),
        (&name, &total, ONCE),
        (&customer, &total, TWICE),
    ];
    let mut edges = Vec::new();
    for (one, other, weight) in pairs {
        for (source, target) in [(one, other), (other, one)] {
            edges.push(Edge {
                source: source.clone(),
                target: target.clone(),
                weight,
            });
        }
    }
    edges.sort_by_key(|edge| (edge.source.clone(), edge.target.clone()));
    edges.dedup();
    edges
}

/// The store holds all that was recorded, and still takes more.
fn check(mut store: Store) {
    let mut edges = Vec::new();
    let keep = |edge| {
        edges.push(edge);
        Ok::<(), Error>(())
    };
    store.edges(keep).unwrap();
    assert_eq!(edges, recorded());

    let [alone, new] = ["alone", "new"].map(|name| ColumnKey::new(["other", "notes"], name));
    store.strengthen(Pair::new(&new, &alone), 0.5).unwrap();
    let related = store.propagate(&[new], Propagation::default()).unwrap();
    assert_eq!(related, [(alone, 0.25)]);
}

#[test]
fn the_sqlite_store_opens() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("usage.db");
    fs::write(&copy, fs::read(released("usage.db")).unwrap()).unwrap();
    check(Store::open(copy.to_str().unwrap()).unwrap());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_dump_of_the_postgres_store_opens() {
    let server = std::env::var("LINEAGE_TEST_POSTGRES").expect("run this under .ci/with-servers");
    let run = |url: &str, sql: &str| {
        let mut client = Address::parse(url).unwrap().postgres().unwrap();
        client.batch_execute(sql).unwrap();
    };
    run(&server, "DROP DATABASE IF EXISTS released_usage");
    run(&server, "CREATE DATABASE released_usage");
    let url = format!("{server}/released_usage");
    let dump = fs::read_to_string(released("usage-postgres.sql")).unwrap();
    run(&url, &dump);
    check(Store::open(&url).unwrap());
}

#[test]
fn the_export_is_imported() {
    let mut edges: Vec<Edge> = Vec::new();
    let export = fs::read_to_string(released("usage-export.jsonl")).unwrap();
    for line in export.lines() {
        edges.push(serde_json::from_str(line).unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let mut store = Store::create(folder.path().join("usage.db").to_str().unwrap()).unwrap();
    store.import(&edges).unwrap();
    check(store);
}
