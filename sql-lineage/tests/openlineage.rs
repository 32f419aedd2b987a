//! What OpenLineage events hide, and what they say is hidden.

use std::time::SystemTime;

use serde_json::Value;
use sql_lineage::graph::export::OpenLineage;
use sql_lineage::{Analyzer, Dialect, Literals, Project, SqlFile};

fn events(analyzer: Analyzer, sql: &str) -> Vec<Value> {
    let sql = format!("CREATE TABLE t (a text, paid text); {sql}");
    let project = Project::load(&analyzer.with_text(true), &[SqlFile::new("p.sql", &sql)]).unwrap();
    let settings = OpenLineage {
        namespace: "db".into(),
        database: None,
        time: SystemTime::UNIX_EPOCH,
    };
    project.openlineage_events(&settings).collect()
}

/// The facets of the dataset that is written, and whose name ends in `name`.
fn facets<'e>(events: &'e [Value], name: &str) -> &'e Value {
    let mut outputs = events.iter().map(|event| &event["outputs"][0]);
    let is_named = |output: &&Value| {
        output["name"]
            .as_str()
            .is_some_and(|own| own.ends_with(name))
    };
    &outputs.find(is_named).unwrap()["facets"]
}

fn field_names(events: &[Value], dataset: &str) -> Vec<String> {
    let fields = facets(events, dataset)["schema"]["fields"]
        .as_array()
        .unwrap();
    fields
        .iter()
        .map(|field| field["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_name_of_a_field_shows_no_string() {
    let sql = "CREATE VIEW v AS SELECT concat(a, 'hush1'), concat(a, 'hush2'), 'hush3', 'hush3' AS b, 'paid' as paid, a AS `it's` FROM t;
        CREATE TABLE u AS SELECT * FROM v;
        SELECT a = \"hush4\", 'hush5' FROM t INTO OUTFILE '/f';
        CREATE VIEW w AS SELECT upper(`concat(a, 'hush1')`) AS x FROM u";
    let masked = events(Analyzer::new(Dialect::MySql), sql);
    let text = serde_json::to_string(&masked).unwrap();
    assert!(!text.contains("hush"), "{text}");
    let names = ["concat(a, ?)", "concat(a, ?) #2", "?", "b", "paid", "it's"];
    assert_eq!(field_names(&masked, "u"), names);
    let edge = &facets(&masked, "u")["columnLineage"]["fields"][names[1]]["inputFields"][0];
    assert_eq!(edge["field"], names[1]);

    let kept = events(
        Analyzer::new(Dialect::MySql).with_literals(Literals::Keep),
        sql,
    );
    assert_eq!(field_names(&kept, "u")[2], "hush3");
    let sql = "CREATE VIEW v AS SELECT concat(a, 'hush'), 'hush' FROM t";
    let text = serde_json::to_string(&events(Analyzer::new(Dialect::StarRocks), sql)).unwrap();
    assert!(!text.contains("hush"), "{text}");
}

#[test]
fn a_function_masks_by_what_it_is_and_not_by_its_name() {
    let own = |name: &str, value: &str| {
        format!("CREATE FUNCTION {name}(p text) RETURNS text RETURN {value};")
    };
    for (dialect, functions, value, is_masked) in [
        (
            Dialect::Postgres,
            String::new(),
            "crypto.digest(a, 'sha1')",
            true,
        ),
        (Dialect::Postgres, own("digest", "p"), "digest(a)", false),
        (
            Dialect::Postgres,
            own("digest", "md5(p)"),
            "digest(a)",
            true,
        ),
        (
            Dialect::Postgres,
            own("digest", "p") + &own("f", "digest(p)"),
            "f(a)",
            false,
        ),
        (Dialect::Postgres, String::new(), "sha2(a)", false),
        (Dialect::MySql, String::new(), "sha2(a, 256)", true),
        (Dialect::MySql, own("sha256", "p"), "sha256(a)", false),
    ] {
        let sql = format!("{functions} CREATE VIEW v AS SELECT {value} AS x FROM t");
        let events = events(Analyzer::new(dialect), &sql);
        let input = &facets(&events, "v")["columnLineage"]["fields"]["x"]["inputFields"][0];
        assert_eq!(input["transformations"][0]["masking"], is_masked, "{sql}");
    }
}
