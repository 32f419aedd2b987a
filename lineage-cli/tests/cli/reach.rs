//! What `impact` and `origin` say arrives, and how they show it.

use serde_json::json;

use crate::{folder, run, run_in};

const VIEWS: &str = "CREATE TABLE t (id int, email text); CREATE TABLE u (email text);
CREATE VIEW a AS SELECT CASE WHEN length(email) > 9 THEN 'long' ELSE email END AS label, rank() OVER (ORDER BY email) AS place FROM t;
CREATE VIEW b AS SELECT label, place FROM a WHERE label > '';
CREATE VIEW c AS SELECT max(email) AS last FROM u";

/// The relation and column of each row of the CSV of `question`.
fn listed(question: &str, sql: &str) -> String {
    let run = run(&format!("{question} - -d postgres -f csv"), sql);
    assert_eq!(run.code, 0, "{}", run.err);
    let cells = |row: &str| row.split(',').skip(1).take(2).collect::<Vec<_>>().join(".");
    let rows: Vec<String> = run.out.lines().skip(1).map(cells).collect();
    rows.join(" ").replace("public.", "")
}

#[test]
fn the_text_shows_values_and_counts_influences() {
    let expected = "\
public.t.email
└─ public.a.label  derived: CASE WHEN length(email) > 9 THEN 'long' ELSE email END  v.sql:2
   └─ public.b.label  derived  v.sql:3

Its values reach 2 columns in 2 relations: 2 derived.
It influences 2 other columns and decides rows in 1 relation, which --all lists.
";
    let folder = folder(&[("v.sql", VIEWS)]);
    assert_eq!(
        run_in(&folder, "impact -d postgres t.email v.sql", "").out,
        expected
    );
}

#[test]
fn the_path_that_is_shown_carries_the_most() {
    let sql = "CREATE VIEW a AS SELECT x FROM t; CREATE VIEW b AS SELECT CASE WHEN t.x > 0 THEN a.x END AS y FROM t, a";
    let answer = run("impact -d mysql -f json t.x -", sql).json();
    let y = &answer["columns"][1];
    assert_eq!(
        json!([
            y["carries"],
            y["depth"],
            y["edge"]["kind"],
            y["edge"]["source"]["relation"]
        ]),
        json!(["derived", 1, "transformation", ["a"]])
    );
}

#[test]
fn names_and_patterns_each_get_an_answer() {
    assert_eq!(
        listed("impact --values *.email", VIEWS),
        "a.label b.label c.last"
    );
    assert_eq!(
        listed("impact --values u.email a.place u.*", VIEWS),
        "c.last b.place"
    );
    let answer = run("origin -d postgres -f json c.* -", VIEWS).json();
    assert_eq!(answer["answers"][0]["start"]["column"], "last");
    for (names, message) in [
        ("*.emial", "matches `*.emial`"),
        ("t.id modls", "no file or folder `modls`"),
    ] {
        let run = run(&format!("impact -d postgres {names} -"), VIEWS);
        assert!(run.code == 2 && run.err.contains(message), "{}", run.err);
    }
}

#[test]
fn ends_are_leaves_and_roots() {
    assert_eq!(listed("impact --values --ends t.email", VIEWS), "b.label");
    assert_eq!(listed("impact --ends t.email", VIEWS), "b.label b.place b.");
    assert_eq!(listed("origin --values --ends b.label", VIEWS), "t.email");
    let circle =
        "CREATE TABLE p (a int) PARTITION BY LIST (a); CREATE TABLE q PARTITION OF p DEFAULT;
        CREATE VIEW v AS TABLE p; CREATE VIEW w AS TABLE v";
    assert_eq!(listed("origin --values --ends w.a", circle), "p.a q.a");
}

#[test]
fn a_cell_is_no_formula() {
    let sql = r#"CREATE VIEW v AS SELECT -a AS "=1+1", a AS "007", a AS "x;@y" FROM t"#;
    let out = run("impact -d postgres -f csv t.a -", sql).out;
    for cell in [",'=1+1,", ",'-a,", ",'007,", ",x;'@y,"] {
        assert!(out.contains(cell), "{out}");
    }
}

#[test]
fn a_column_that_reaches_nothing_has_the_statements_that_name_it() {
    let sql =
        "CREATE TABLE t (a int, b int);\nCREATE VIEW v AS SELECT a FROM (SELECT a, b FROM t) s";
    let out = run("impact -d postgres t.b -", sql).out;
    assert!(
        out.contains("these statements name it:\n  CREATE VIEW  "),
        "{out}"
    );
    assert!(
        run("impact -d postgres -f csv t.b -", sql)
            .err
            .contains("name it")
    );
}

#[test]
fn a_routine_that_nothing_calls_is_a_reader() {
    for sql in [
        "CREATE TABLE t (a text); CREATE FUNCTION f() RETURNS SETOF text LANGUAGE sql AS 'SELECT a FROM t'",
        "CREATE FUNCTION f() RETURNS SETOF t LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT * FROM t; END'",
    ] {
        let out = run("impact -d postgres t.a -", sql).out;
        assert!(out.contains("may return it:\n  public.f()"), "{out}");
    }
}

#[test]
fn a_line_fits_and_says_what_a_number_stands_for() {
    let sum = ["a_column_with_a_long_name"; 20].join(" + ");
    let sql = format!("CREATE VIEW v AS SELECT k, sum({sum}) AS s FROM t GROUP BY 1");
    let folder = folder(&[("warehouse/models/v.sql", &sql)]);
    let out = run_in(&folder, "origin -d mysql --all v.s warehouse", "").out;
    assert!(out.lines().all(|line| line.chars().count() <= 120), "{out}");
    for part in [
        "...  v.sql:1",
        "group_by: k  v.sql:1",
        "The files are in warehouse",
    ] {
        assert!(out.contains(part), "{out}");
    }
}

#[test]
fn unrelated_failures_take_one_line() {
    let sql = format!(
        "CREATE VIEW v AS SELECT a FROM t; SELEC a FROM t;{}",
        "\nSELEC 1;".repeat(30)
    );
    let answer = run("impact -d mysql t.a -", sql.clone());
    let notes: Vec<&str> = answer
        .out
        .lines()
        .filter(|line| line.starts_with("note"))
        .collect();
    assert!(
        notes[0].contains("may use t.a") && notes[1].contains("30 statements failed"),
        "{notes:?}"
    );
    assert_eq!((notes.len(), &*answer.err), (2, ""));
    assert!(
        run("impact -d mysql nope -", sql)
            .err
            .contains("31 statements failed")
    );
}
