//! The values of templates, and settings that can have no effect.

use serde_json::json;

use crate::{folder, run, run_in};

#[test]
fn a_template_takes_its_value_from_a_flag_or_the_file() {
    let sql = "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT max(a) FROM ${stage}.t';
        SELECT f() AS x, {{ column }} FROM \"late_${month}\" {{ rest }}";
    let settings = "dialect = 'postgres'\nvars = { stage = 'raw', month = 'april', column = 'b' }";
    let files = folder(&[("q.sql", sql), ("lineage.toml", settings)]);
    let run = run_in(
        &files,
        "analyze --strict --var month=may --var rest= q.sql",
        "",
    );
    assert_eq!(run.code, 0, "{}", run.err);
    assert!(
        run.out.contains("raw.t.a") && run.out.contains("late_may.b"),
        "{}",
        run.out
    );
}

#[test]
fn batch_takes_values_and_refuses_an_unknown_key() {
    let reply = |key: &str| {
        let request =
            json!({"dialect": "mysql", "sql": "SELECT a FROM ${t}", key: {"t": "orders"}});
        run("batch", request.to_string()).json()
    };
    assert_eq!(reply("vars")["statements"][0]["reads"], json!([["orders"]]));
    assert!(
        reply("var")["error"]
            .as_str()
            .unwrap()
            .contains("unknown field `var`")
    );
}

#[test]
fn a_catalog_entry_that_cannot_match_is_an_error() {
    for (entry, advice) in [
        (json!({"name": ["t"], "columns": []}), r#"["public", "t"]"#),
        (
            json!({"name": ["sales.t"], "columns": []}),
            r#"["sales", "t"]"#,
        ),
        (
            json!({"name": ["s", "t"], "columns": ["a"], "types": {"b": "int"}}),
            r#"the column "b""#,
        ),
    ] {
        let files = folder(&[("catalog.json", &json!({"relations": [entry]}).to_string())]);
        let run = run_in(
            &files,
            "analyze -d postgres --catalog catalog.json -",
            "SELECT 1",
        );
        assert_eq!(run.code, 2);
        assert!(run.err.contains(advice), "{}", run.err);
    }
}

#[test]
fn text_loses_its_down_section_as_a_file_does() {
    let sql = "-- +goose Up\nCREATE TABLE t (a int);\n-- +goose Down\nDROP TABLE t;";
    let reply = run("batch", json!({"dialect": "mysql", "sql": sql}).to_string()).json();
    assert_eq!(reply["statements"].as_array().unwrap().len(), 1);
}

#[test]
fn a_catalog_may_list_a_file() {
    let catalog = json!({"relations": [{"name": ["s3://b/rates.csv"], "columns": ["rate"]}]});
    let sql = r#"SELECT * FROM FILES("path" = "s3://b/rates.csv")"#;
    let request = json!({"dialect": "starrocks", "sql": sql, "catalog": catalog});
    let reply = run("batch", request.to_string()).json();
    assert_eq!(reply["statements"][0]["columns"], json!(["rate"]));
}
