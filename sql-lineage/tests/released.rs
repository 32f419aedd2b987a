//! What a released version stored still opens, whole. `fixtures/released` says how the files were made.

use std::fs;
use std::path::Path;

use serde_json::Value;
use sql_lineage::graph::Graph;
use sql_lineage::{Analyzer, Dialect, Lineage, MemoryCatalog, Statement};

const DIALECTS: [&str; 3] = ["postgres", "mysql", "starrocks"];

fn read(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/released/e897e7c");
    fs::read_to_string(folder.join(name)).unwrap()
}

fn read_json(name: &str) -> Value {
    serde_json::from_str(&read(name)).unwrap()
}

/// Fails unless `new` holds all of `old`. An object may have gained keys, which a format's version allows.
fn assert_keeps(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old {
                let kept = new.get(key).unwrap_or(&Value::Null);
                assert_keeps(value, kept, &format!("{path}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, value) in old.iter().enumerate() {
                assert_keeps(value, &new[index], &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(old, new, "at {path}"),
    }
}

/// The relations, columns, edges and caveats of `graph`, one a line.
fn describe(graph: &Graph) -> String {
    let mut text = String::new();
    for relation in graph.relations() {
        text += &format!("{relation}\n");
        for column in graph.columns(relation) {
            text += &format!("  {column}\n");
        }
        for link in graph.links_into(relation) {
            let steps: Vec<&str> = link.via.iter().map(|step| step.sql.as_str()).collect();
            let (target, source) = (&link.target, &link.source);
            text += &format!("  {target} <- {source} [{}]", link.kind);
            text += &format!(" at {} via {steps:?}\n", link.site);
        }
    }
    for caveat in graph.caveats() {
        text += &format!("! {caveat}\n");
    }
    text
}

#[test]
fn results_keep_every_field() {
    for dialect in DIALECTS {
        let name = format!("{dialect}-result.json");
        let stored = &read_json(&name)["statements"];
        let statements: Vec<Statement> = serde_json::from_value(stored.clone()).unwrap();
        assert_keeps(stored, &serde_json::to_value(statements).unwrap(), &name);
    }
}

#[test]
fn results_keep_their_text_form() {
    for dialect in DIALECTS {
        let stored = read_json(&format!("{dialect}-result.json"));
        let lineage: Lineage = serde_json::from_value(stored).unwrap();
        assert_eq!(lineage.to_string(), read(&format!("{dialect}-result.txt")));
    }
}

#[test]
fn graphs_keep_every_fact() {
    for dialect in DIALECTS {
        let name = format!("{dialect}-graph.json");
        let graph: Graph = serde_json::from_str(&read(&name)).unwrap();
        let saved = serde_json::to_value(graph).unwrap();
        assert_keeps(&read_json(&name), &saved, &name);
    }
}

#[test]
fn graphs_give_the_same_answers() {
    for dialect in DIALECTS {
        let graph: Graph = serde_json::from_str(&read(&format!("{dialect}-graph.json"))).unwrap();
        assert_eq!(describe(&graph), read(&format!("{dialect}-graph.txt")));
    }
}

#[test]
fn catalogs_keep_every_entry() {
    for name in ["postgres-catalog.json", "mysql-catalog.json"] {
        let catalog: MemoryCatalog = serde_json::from_str(&read(name)).unwrap();
        let saved = serde_json::to_value(catalog).unwrap();
        assert_keeps(&read_json(name), &saved, name);
    }
}

#[test]
fn catalogs_still_expand_stars() {
    let columns = |dialect, name, sql| {
        let catalog: MemoryCatalog = serde_json::from_str(&read(name)).unwrap();
        let lineage = Analyzer::new(dialect).with_catalog(catalog).analyze(sql);
        assert_eq!(lineage[0].diagnostics, []);
        lineage[0].columns.join(", ")
    };
    let sql = r#"SELECT * FROM t, "Odd.é", pairs(k), twice(a) AS doubled"#;
    assert_eq!(
        columns(Dialect::Postgres, "postgres-catalog.json", sql),
        "k, a, g, C c, l, r, doubled"
    );
    let sql = "SELECT *, hidden FROM shop.t";
    assert_eq!(
        columns(Dialect::MySql, "mysql-catalog.json", sql),
        "k, g, hidden"
    );
}
