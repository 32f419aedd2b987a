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
    let input = |field, kind, subtype, text| json!([{"namespace": "postgres://db:5432", "name": "shop.public.t", "field": field, "transformations": [{"type": kind, "subtype": subtype, "description": text, "masking": false}]}]);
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

/// The event whose job is `name`.
fn job<'e>(events: &'e [Value], name: &str) -> &'e Value {
    let event = events.iter().find(|event| event["job"]["name"] == name);
    event.unwrap_or_else(|| panic!("no job is named {name}"))
}

/// The values that the objects of `list` have for `key`.
fn each<'l>(list: &'l Value, key: &str) -> Vec<&'l str> {
    let list = list.as_array().unwrap();
    list.iter().map(|one| one[key].as_str().unwrap()).collect()
}

#[test]
fn openlineage_has_fields_in_place_of_wildcards() {
    let sql = "CREATE VIEW v AS SELECT * FROM t; CREATE VIEW w AS SELECT *, to_json(v) AS j FROM v;
        SELECT x FROM w; SELECT email FROM t; INSERT INTO u SELECT * FROM t";
    let events = events("-d postgres -", sql);
    let view = job(&events, "public.v");
    let fields = &view["inputs"][0]["facets"]["schema"]["fields"];
    assert_eq!(each(fields, "name"), ["email", "x"]);
    assert_eq!(each(fields, "type"), ["unknown", "unknown"]);
    let lineage = |name| &job(&events, name)["outputs"][0]["facets"]["columnLineage"];
    let sources =
        |name, column: &str| each(&lineage(name)["fields"][column]["inputFields"], "field");
    assert_eq!(sources("public.v", "x"), ["x"]);
    assert_eq!(sources("public.w", "email"), ["email"]);
    assert_eq!(sources("public.w", "j"), ["email", "x"]);
    // An INSERT goes by position, so the names of its targets are not known.
    assert_eq!(lineage("public.u")["fields"], json!({}));
    assert_eq!(
        each(&lineage("public.u")["dataset"], "field"),
        ["email", "x"]
    );
}

#[test]
fn a_name_read_through_a_star_goes_to_the_table_that_has_it() {
    let sql = "CREATE VIEW v AS SELECT * FROM t, u; SELECT a FROM t; SELECT a FROM v";
    let events = events("-d postgres -", sql);
    let view = job(&events, "public.v");
    let lineage = &view["outputs"][0]["facets"]["columnLineage"];
    assert_eq!(
        each(&lineage["fields"]["a"]["inputFields"], "name"),
        ["public.t"]
    );
    assert_eq!(view["inputs"][1]["facets"]["schema"]["fields"], json!([]));
}

#[test]
fn only_a_hash_or_a_count_of_all_of_a_value_masks_it() {
    let sql = "CREATE FUNCTION own.md5(x text) RETURNS text RETURN x;
        CREATE VIEW v AS SELECT upper(md5(e)) AS hashed, count(e) AS counted, digest(e, 'sha1') AS digested,
        md5(e) || e AS both, md5(n) || e AS beside, max(e) AS most, own.md5(e) AS namesake FROM t GROUP BY e, n";
    let events = events("-d postgres -", sql);
    let fields = &job(&events, "public.v")["outputs"][0]["facets"]["columnLineage"]["fields"];
    let mut masked = Vec::new();
    for (name, field) in fields.as_object().unwrap() {
        let source = &field["inputFields"][0];
        assert_eq!(source["field"], "e");
        if source["transformations"][0]["masking"] == true {
            masked.push(name);
        }
    }
    assert_eq!(masked, ["counted", "digested", "hashed"]);
}

#[test]
fn a_query_keeps_its_job_when_it_moves() {
    let names = |sql| -> Vec<Value> {
        let events = events("-d mysql -", sql);
        events
            .iter()
            .map(|event| event["job"]["name"].clone())
            .collect()
    };
    let first = names("SELECT a FROM t WHERE b IN (1, 2) AND c = 'x'");
    assert!(first[0].as_str().unwrap().starts_with("query."));
    let again =
        "\n\nselect a from t where b in (3) and c = 'y'; SELECT a FROM t WHERE b IN (4) AND c = ''";
    assert_eq!(names(again), first);
    assert_eq!(
        names("SELECT a FROM t; SELECT b FROM t; SELECT a FROM u").len(),
        3
    );
}

#[test]
fn queries_on_one_line_have_their_own_inputs() {
    let events = events("-d mysql -", "SELECT a FROM t; SELECT a FROM u");
    let mut inputs = Vec::from_iter(events.iter().map(|event| each(&event["inputs"], "name")));
    inputs.sort();
    assert_eq!(inputs, [["t"], ["u"]]);
}

#[test]
fn a_job_has_its_sql_with_no_string_or_comment() {
    let sql = "TRUNCATE u; INSERT INTO u (a) -- Ann's\nSELECT a FROM t WHERE b = 'ann' AND c > 1;
        INSERT INTO u (a) VALUES (4111); CREATE TABLE n AS SELECT aes_decrypt(a, 'hunter2') AS a FROM t";
    let masked = events("-d mysql -", sql);
    let facet = &job(&masked, "u")["job"]["facets"]["sql"];
    let expected = "TRUNCATE u;\nINSERT INTO u (a)\nSELECT a FROM t WHERE b = ? AND c > 1";
    assert_eq!([&facet["query"], &facet["dialect"]], [expected, "mysql"]);
    let kept = json!(events("-d mysql --literals keep -", sql)).to_string();
    assert!(kept.contains("b = 'ann' AND") && !kept.contains("hunter2"));
}

#[test]
fn a_dataset_says_what_became_of_it() {
    let sql = "CREATE TABLE made (a int); TRUNCATE TABLE emptied; INSERT OVERWRITE refilled SELECT a FROM made;
        ALTER TABLE old RENAME renamed; ALTER TABLE altered DROP COLUMN a; INSERT INTO grown SELECT a FROM made";
    let events = events("-d starrocks -", sql);
    let facet = |name| &job(&events, name)["outputs"][0]["facets"]["lifecycleStateChange"];
    for (name, state) in [
        ("made", json!("CREATE")),
        ("emptied", json!("TRUNCATE")),
        ("refilled", json!("OVERWRITE")),
        ("renamed", json!("RENAME")),
        ("altered", json!("ALTER")),
        ("grown", Value::Null),
    ] {
        assert_eq!(facet(name)["lifecycleStateChange"], state, "{name}");
    }
    assert_eq!(facet("renamed")["previousIdentifier"]["name"], "old");
}

#[test]
fn a_topic_is_named_by_its_broker() {
    let load = |table, brokers| {
        format!(
            r#"CREATE ROUTINE LOAD j ON {table} COLUMNS (a) FROM KAFKA ("kafka_broker_list" = "{brokers}",
            "kafka_topic" = "clicks", "property.sasl.password" = "hunter2");"#
        )
    };
    let sql = load("t", "a:9092,b:9092") + &load("u", "SSL://me:hunter2@c:9093");
    let events = events("-d starrocks --literals keep -", &sql);
    for (table, namespace) in [("t", "kafka://a:9092"), ("u", "kafka://c:9093")] {
        let event = job(&events, table);
        let topic = &event["inputs"][0];
        assert_eq!([&topic["namespace"], &topic["name"]], [namespace, "clicks"]);
        assert_eq!(
            event["job"]["facets"]["jobType"]["processingType"],
            "STREAMING"
        );
        assert!(!event.to_string().contains("hunter2"));
    }
}

#[test]
fn a_table_of_another_database_has_one_database_in_its_name() {
    let sql = "CREATE TABLE shop.public.n AS SELECT a FROM crm.public.t";
    let events = events("-d postgres -", sql);
    assert_eq!(
        job(&events, "shop.public.n")["inputs"][0]["name"],
        "crm.public.t"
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

#[test]
fn a_drawing_that_mermaid_would_refuse_says_so() {
    let views = |count: usize, name: &str| -> String {
        let view = |at| format!("CREATE VIEW {name}{at} AS SELECT a FROM t;");
        (0..count).map(view).collect()
    };
    let draw = |args: &str, sql: String| {
        let sql = format!("CREATE TABLE t (a int); {sql}");
        run(&format!("{args} -d postgres --format mermaid -"), sql)
    };
    let fitting = draw("analyze --by table", views(500, "v"));
    assert!(fitting.out.starts_with("flowchart") && fitting.err.is_empty());

    for (args, advice) in [
        ("analyze --by table", "lineage impact"),
        ("impact t.a", "--depth"),
        ("incremental", "--format dot"),
    ] {
        let large = draw(args, views(501, "v"));
        let warning = "Mermaid may refuse this drawing, which has 501 arrows (maxEdges is 500)";
        assert!(large.out.starts_with(&format!("%% {warning}")), "{args}");
        assert!(large.err.contains(warning) && large.err.contains(advice));
        assert_eq!(large.code, 0);
    }

    let long = draw("analyze --by table", views(400, &"v$".repeat(25)));
    assert!(long.err.contains("characters (maxTextSize is 50000)") && !long.err.contains("arrows"));
}

#[test]
fn a_page_has_each_line_of_a_statement_less_what_is_masked() {
    let sql = "CREATE VIEW v AS /* one\ntwo */\n\nSELECT 'ann\nzoe' AS a,\n  b + 4711 AS b FROM t";
    let page = run("analyze -d postgres --literals mask --format html -", sql).out;
    assert!(page.contains(r"CREATE VIEW v AS\n\n\nSELECT ?\n AS a,\n  b + ? AS b FROM t"));
    assert!(!page.contains("zoe") && !page.contains("4711"));
}

#[test]
fn a_page_grows_with_the_edges_and_not_with_the_answers() {
    let size = |length: usize| {
        let view = |at| format!("CREATE VIEW v{} AS SELECT a + 1 AS a FROM v{at};\n", at + 1);
        let chain: String = (0..length).map(view).collect();
        run("analyze -d postgres --format html -", chain).out.len()
    };
    let [empty, short, long] = [0, 200, 400].map(size);
    assert!(
        long - short < (short - empty) * 5 / 4,
        "{empty} {short} {long}"
    );
}

#[test]
fn a_page_has_no_literal_of_a_log() {
    let log = "2026-01-05 10:00:00.000 UTC [7] LOG:  statement: SELECT a || 'zoe' FROM t WHERE b > 4711\n";
    let at = crate::folder(&[("postgresql.log", log)]);
    let page = crate::run_in(&at, "analyze -d postgres --format html postgresql.log", "").out;
    assert!(page.contains("SELECT a || ? FROM t WHERE b > ?"));
    assert!(!page.contains("zoe") && !page.contains("4711"));
}
