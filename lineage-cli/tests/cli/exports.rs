use serde_json::{Value, json};

use crate::{ROOT, run};

const HOSTILE: &str = r#"CREATE VIEW "<b>v" AS SELECT "</script>", """]" FROM t"#;

fn events(args: &str, input: &str) -> Vec<Value> {
    run(&format!("analyze --format openlineage {args}"), input)
        .out
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn openlineage_has_both_facets_and_conventional_names() {
    let sql =
        "CREATE TABLE n AS SELECT sum(a) AS s FROM t WHERE b > 0; COPY n TO 's3://bucket/out.csv'";
    let events = events(
        "-d postgres --namespace postgres://me:hunter2@db:5432 --database shop -",
        sql,
    );
    let input = |field, kind, subtype, text| json!([{"namespace": "postgres://db:5432", "name": "shop.public.t", "field": field, "transformations": [{"type": kind, "subtype": subtype, "description": text}]}]);
    let facets = &events[0]["outputs"][0]["facets"];
    assert_eq!(facets["schema"]["fields"][0]["name"], "s");
    assert_eq!(
        facets["columnLineage"]["fields"]["s"]["inputFields"],
        input("a", "DIRECT", "AGGREGATION", "sum(a)")
    );
    assert_eq!(
        facets["columnLineage"]["dataset"],
        input("b", "INDIRECT", "FILTER", "b > 0")
    );
    let file = &events[1]["outputs"][0];
    assert_eq!(
        [&file["namespace"], &file["name"]],
        ["s3://bucket", "out.csv"]
    );
}

#[test]
#[ignore = "needs OpenLineage's schemas in ../shared/openlineage"]
fn openlineage_is_valid() {
    let schema = |name: &str| -> Value {
        serde_json::from_str(
            &std::fs::read_to_string(format!("{ROOT}/../shared/openlineage/{name}.json")).unwrap(),
        )
        .unwrap()
    };
    // The facets' schemas refer to the event's by its URL, so it is embedded in them.
    let validator = |name| {
        let mut own = schema(name);
        if name != "OpenLineage" {
            own["$defs"]["event"] = schema("OpenLineage");
        }
        jsonschema::options()
            .should_validate_formats(true)
            .build(&own)
            .unwrap()
    };
    let [event, lineage, fields] = [
        "OpenLineage",
        "ColumnLineageDatasetFacet",
        "SchemaDatasetFacet",
    ]
    .map(validator);
    let all = [
        events("-d postgres fixtures/warehouse", ""),
        events(
            "-d starrocks --schema fixtures/schema.sql fixtures/starrocks",
            "",
        ),
    ]
    .concat();
    assert!(all.len() > 15);
    for one in &all {
        event.validate(one).unwrap();
        for dataset in one["inputs"]
            .as_array()
            .unwrap()
            .iter()
            .chain(one["outputs"].as_array().unwrap())
        {
            lineage
                .validate(&dataset["facets"])
                .and(fields.validate(&dataset["facets"]))
                .unwrap();
        }
    }
    assert!(!lineage.is_valid(&json!({"columnLineage": {"fields": {}}})));
}

#[test]
fn names_stay_text_in_every_drawing() {
    for (format, escaped) in [
        ("dot", "&#60;/script&#62;"),
        ("mermaid", "#60;#47;script#62;"),
        ("html", r"\u003c/script>"),
    ] {
        let page = run(&format!("analyze -d postgres --format {format} -"), HOSTILE).out;
        assert!(
            page.contains(escaped) && !page.contains("<b>v") && !page.contains("\"</script>"),
            "{page}"
        );
    }
    assert!(
        run("impact -d postgres --format mermaid t -", HOSTILE)
            .out
            .contains(r##"["#34;#93;"]"##)
    );
}

#[test]
fn a_drawing_by_table_has_one_arrow_for_two_tables() {
    let chart = run(
        "analyze -d mysql --format mermaid --by table -",
        "INSERT INTO w (x, y) SELECT a, b FROM t WHERE a IN (SELECT c FROM u)",
    )
    .out;
    let lines: Vec<&str> = chart
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with("linkStyle"))
        .collect();
    assert_eq!(
        lines,
        [
            "flowchart LR",
            r#"r0["t"]"#,
            r#"r1["u"]"#,
            r#"r2["w"]"#,
            "r0 --> r2",
            "r1 -.-> r2"
        ]
    );
}
