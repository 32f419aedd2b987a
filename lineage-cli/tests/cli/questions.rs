use serde_json::json;

use crate::{folder, run, run_in};

#[test]
fn impact_is_a_tree_with_expressions_and_places() {
    let folder = folder(&[(
        "m.sql",
        "CREATE VIEW v AS SELECT a + 1 AS x FROM t;\nCREATE VIEW w AS SELECT x AS y FROM v WHERE x > 0",
    )]);
    let expected = "\
t.a
└─ v.x  derived: a + 1  m.sql:1
   ├─ w.y  derived  m.sql:2
   └─ rows of w  filter: x > 0  m.sql:2

Its values reach 2 columns in 2 relations: 2 derived.
It decides rows in 1 relation.
";
    assert_eq!(
        run_in(&folder, "impact -d mysql --all t.a m.sql", "").out,
        expected
    );
}

#[test]
fn origin_stops_at_the_depth() {
    let answer = run(
        "origin -d postgres --depth 1 --format json Top_Customers.TIER fixtures/warehouse",
        "",
    )
    .json();
    let [only] = &answer["columns"].as_array().unwrap()[..] else {
        panic!("{answer}")
    };
    assert_eq!(
        json!([
            only["relation"],
            only["column"],
            only["depth"],
            only["through"]
        ]),
        json!([["public", "customer_value"], "revenue", 1, "value"])
    );
}

#[test]
fn a_name_that_is_unknown_or_ambiguous_exits_2_with_suggestions() {
    for (name, suggestion) in [
        ("orders.statos", "did you mean public.orders.status"),
        ("email", "could be public.customer_value.email or"),
    ] {
        let run = run(&format!("impact -d postgres {name} fixtures/warehouse"), "");
        assert!(run.code == 2 && run.err.contains(suggestion), "{}", run.err);
    }
}

#[test]
fn an_answer_names_the_bodies_that_mention_the_column() {
    let run = run(
        "impact -d mysql t.a -",
        "SELECT a FROM t; CREATE PROCEDURE p() LANGUAGE JAVASCRIPT AS 'SELECT a FROM t'; CREATE PROCEDURE q() LANGUAGE JAVASCRIPT AS '1'",
    );
    assert_eq!(
        run.out.matches("is not analysed; it may use t.a").count(),
        1,
        "{}",
        run.out
    );
}

#[test]
fn check_leaves_the_migration_out_of_the_project() {
    let folder = folder(&[
        (
            "a.sql",
            "CREATE TABLE t (a int, b int);\nCREATE VIEW v AS SELECT a FROM t",
        ),
        ("drop.sql", "ALTER TABLE t DROP a"),
    ]);
    let run = run_in(&folder, "check -d postgres --format json drop.sql .", "");
    let expected = json!([{
        "severity": "breaks", "object": ["public", "v"], "file": "./a.sql", "span": {"line": 2, "column": 25},
        "cause": {"relation": ["public", "t"], "column": "a"}, "migration": {"file": "drop.sql", "span": {"line": 1, "column": 1}},
        "message": "the server refuses to drop column public.t.a, since view public.v depends on it",
    }]);
    assert_eq!((run.code, &run.json()["findings"]), (1, &expected));
    assert_eq!(
        run_in(&folder, "check -d postgres - a.sql", "ALTER TABLE t DROP b").code,
        0
    );
}

#[test]
fn diff_exits_1_on_a_difference_and_keeps_names_out_of_markdown() {
    let view = |number| {
        format!("CREATE VIEW v AS SELECT a || '`{number}' AS x FROM t; CREATE VIEW w AS TABLE v")
    };
    let folder = folder(&[("old/v.sql", &view(1)), ("new/v.sql", &view(2))]);
    assert_eq!(run_in(&folder, "diff -d postgres old old", "").code, 0);
    let run = run_in(&folder, "diff -d postgres --format markdown old new", "");
    let row = r"| `public.v.x` | changed expression | was `` a \|\| '`1' ``<br>now `` a \|\| '`2' `` | `public.w.x` |";
    assert_eq!((run.code, run.out.lines().last()), (1, Some(row)));
}

#[test]
fn completions_know_the_commands() {
    assert!(run("completions bash", "").out.contains("impact"));
}

#[test]
fn refresh_classes_compose_down_to_the_base_tables() {
    let sql = "CREATE VIEW d AS SELECT DISTINCT k, a FROM t; CREATE VIEW p AS SELECT k FROM d;
        CREATE VIEW f AS SELECT k FROM t WHERE a > 0; CREATE VIEW j AS SELECT f.k FROM f JOIN t ON t.k = f.k;
        CREATE VIEW s AS SELECT k, count(*) AS n FROM f GROUP BY k; CREATE VIEW z AS SELECT n FROM s;
        CREATE TEMP TABLE x AS TABLE t; CREATE TABLE y AS TABLE x; INSERT INTO w TABLE t; DELETE FROM w WHERE k = 1";
    let answer = run("incremental -d postgres --format json -", sql).json();
    let of_t = |model: &serde_json::Value| {
        format!("{}:{}", model["relation"][1], model["bases"][0]["class"]).replace('"', "")
    };
    let classes: Vec<String> = answer["models"]
        .as_array()
        .unwrap()
        .iter()
        .map(of_t)
        .collect();
    assert_eq!(
        classes.join(" "),
        "d:merge f:append j:grow p:grow s:merge w:recompute y:append z:recompute"
    );
}

#[test]
fn a_model_is_as_weak_as_what_it_is_built_on() {
    for (sql, class) in [
        (
            "CREATE VIEW d AS SELECT current_date AS d; SELECT a FROM t JOIN d ON b = d.d",
            "recompute",
        ),
        (
            "CREATE VIEW d AS SELECT mystery() AS d; SELECT a FROM t JOIN d ON b = d.d",
            "recompute",
        ),
        (
            "CREATE FUNCTION lower(int) RETURNS int RETURN random(); SELECT lower(a) FROM t",
            "recompute",
        ),
        (
            "INSERT INTO t (a) VALUES (now()); SELECT a FROM t",
            "append",
        ),
        (
            "CREATE VIEW l AS TABLE t; CREATE VIEW r AS TABLE t; TABLE l UNION ALL TABLE r",
            "append",
        ),
        (
            "INSERT INTO m (a) VALUES (1); INSERT INTO m (a) SELECT a FROM t; SELECT count(*) FROM m",
            "recompute",
        ),
        (
            "INSERT INTO m TABLE t; INSERT INTO n TABLE m; INSERT INTO m TABLE n; TABLE n",
            "recompute",
        ),
    ] {
        let answer = run("incremental -d postgres --format json -", sql).json();
        let query = answer["models"]
            .as_array()
            .unwrap()
            .iter()
            .find(|model| model["relation"][1].is_null());
        let base = query.unwrap()["bases"]
            .as_array()
            .unwrap()
            .iter()
            .find(|base| base["relation"][1] == "t");
        assert_eq!(base.unwrap()["class"], class, "{sql}");
    }
}

#[test]
fn incremental_is_a_gate() {
    for (options, sql, code) in [
        ("--require merge", "SELECT max(a) FROM t", 0),
        ("--require append", "SELECT max(a) FROM t", 1),
        ("", "SELECT FROM FROM", 1),
        (
            "--deny-nondeterminism",
            "CREATE TEMPORARY TABLE x SELECT rand() r; CREATE TEMPORARY TABLE y TABLE x; TABLE y",
            1,
        ),
        ("", "SELECT rand() FROM t", 0),
        ("--deny-nondeterminism", "SELECT rand() FROM t", 1),
        (
            "--deny-nondeterminism",
            "INSERT INTO t (a) VALUES (now())",
            1,
        ),
    ] {
        assert_eq!(
            run(&format!("incremental -d mysql {options} -"), sql).code,
            code,
            "{options} {sql}"
        );
    }
}

#[test]
fn a_drawing_of_classes_has_labels_as_well_as_colours() {
    let dot = run(
        "incremental -d mysql --format dot -",
        "CREATE VIEW v AS SELECT 1 FROM t LEFT JOIN u ON t.k = u.k",
    )
    .out;
    assert!(
        dot.contains(r#"label="append" color="green" penwidth=1"#)
            && dot.contains(r#"label="recompute" color="red""#),
        "{dot}"
    );
}

#[test]
fn a_migration_among_the_schema_has_not_run() {
    let view = "CREATE TABLE t (a int); CREATE VIEW v AS SELECT a FROM t";
    let folder = folder(&[
        ("s/V1.sql", view),
        ("s/V2.sql", "DROP TABLE t CASCADE"),
        ("q.sql", "SELECT 1"),
    ]);
    assert_eq!(
        run_in(&folder, "check -d postgres s/V2.sql --schema s q.sql", "").code,
        1
    );
}

#[test]
fn a_closed_pipe_does_not_pass_a_gate() {
    let folder = folder(&[
        ("v.sql", "CREATE VIEW v AS SELECT a FROM t"),
        ("drop.sql", "DROP TABLE t"),
    ]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_lineage"));
    command
        .current_dir(&folder)
        .args(["check", "-d", "mysql", "drop.sql", "v.sql"])
        .stdout(writer);
    assert_eq!(command.status().unwrap().code(), Some(1));
}

#[test]
fn impact_names_a_routine_that_returns_the_column() {
    let sql =
        "CREATE TABLE person (email text); CREATE PROCEDURE emails() SELECT email FROM person";
    let answer = run("impact -d mysql --format json person.email -", sql).json();
    assert_eq!(answer["readers"][0]["routine"][0], "emails");
}
