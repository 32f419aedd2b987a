use serde_json::{Value, json};
use sql_lineage::{Category, Clause, EdgeKind, Op, StatementKind};

use crate::run;

fn schema() -> Value {
    serde_json::from_str(include_str!("../../../docs/output.schema.json")).unwrap()
}

#[test]
fn real_output_is_valid() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for (dialect, folder) in [
        ("postgres", "standard"),
        ("postgres", "refresh"),
        ("postgres", "postgres"),
        ("mysql", "mysql"),
        ("starrocks", "starrocks"),
    ] {
        let mut output = run(
            &format!(
                "analyze -d {dialect} --schema fixtures/schema.sql --refresh --format json fixtures/{folder}"
            ),
            "",
        )
        .json();
        let errors: Vec<String> = validator
            .iter_errors(&output)
            .map(|error| error.to_string())
            .collect();
        assert_eq!(errors, [""; 0]);
        output["statements"][0]["kind"] = json!("none");
        assert!(!validator.is_valid(&output));
    }
}

#[test]
fn every_name_is_listed() {
    for (definition, names) in [
        ("statement_kind", json!(StatementKind::ALL)),
        ("edge_kind", json!(EdgeKind::ALL)),
        ("op", json!(Op::ALL)),
        ("category", json!(Category::ALL)),
        ("clause", json!(Clause::ALL)),
    ] {
        assert_eq!(schema()["$defs"][definition]["enum"], names);
    }
}
