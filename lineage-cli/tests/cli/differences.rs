//! What `diff` sees beyond edges.

use crate::{folder, run_in};

const TABLES: &str = "CREATE TABLE t (a int, b text); CREATE TABLE u (a int);";

/// Each difference, as its verb and subject.
fn differences(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|sql| format!("{TABLES}\n{sql}"));
    let project = folder(&[("old.sql", &old), ("new.sql", &new)]);
    let run = run_in(&project, "diff -d postgres -f json old.sql new.sql", "");
    assert!(!run.out.contains("hunter"), "{}", run.out);
    let json = run.json();
    let all = json["differences"].as_array().unwrap().iter();
    all.map(|each| format!("{} {}", each["change"], each["what"]).replace('"', ""))
        .collect()
}

#[test]
fn a_masked_literal_is_compared_and_not_shown() {
    let view =
        |n| format!("CREATE VIEW v AS SELECT a FROM t WHERE b = 'mysql://me:hunter{n}@db/x'");
    assert_eq!(differences(&view(1), &view(2)), ["changed expression"]);
    assert!(differences(&view(1), &view(1)).is_empty());
}

#[test]
fn the_order_of_arms_matters_only_to_except() {
    let view = |x, op, y| format!("CREATE VIEW v AS SELECT a FROM {x} {op} SELECT a FROM {y}");
    let swapped = |op| differences(&view("t", op, "u"), &view("u", op, "t"));
    assert_eq!(swapped("EXCEPT"), ["changed expression"]);
    assert!(swapped("UNION").is_empty());
}

#[test]
fn types_and_kinds_are_compared() {
    assert_eq!(
        differences("", "ALTER TABLE u ALTER a TYPE bigint"),
        ["changed type"]
    );
    assert!(differences("", "ALTER TABLE u ALTER a TYPE int4").is_empty());
    let [plain, stored] =
        ["", "MATERIALIZED"].map(|word| format!("CREATE {word} VIEW v AS SELECT a FROM t"));
    assert_eq!(differences(&plain, &stored), ["changed kind"]);
}

#[test]
fn a_body_differs_by_its_literals_and_not_by_its_layout() {
    let function = |body: &str| {
        format!(
            "CREATE FUNCTION f(x text) RETURNS text LANGUAGE plpgsql AS $${body}$$; CREATE VIEW v AS SELECT f(b) FROM t"
        )
    };
    let old = function("BEGIN RAISE NOTICE 'Go'; RETURN upper(x); END");
    let moved = function("\n-- Why.\nbegin\n raise notice 'Go';\n return UPPER( x );\nend\n");
    assert!(differences(&old, &format!("\n\n{moved}")).is_empty());
    assert_eq!(
        differences(&old, &old.replace("Go", "GO")),
        ["changed routine"]
    );
}

#[test]
fn a_rename_is_one_difference() {
    let view = "CREATE VIEW v AS SELECT a FROM t;";
    let then = |ddl: &str| differences(view, &format!("{view} {ddl}"));
    assert_eq!(
        then("ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME x TO y"),
        ["renamed column"]
    );
    assert_eq!(then("ALTER TABLE t RENAME TO s"), ["renamed relation"]);
    assert_eq!(
        then("ALTER TABLE t RENAME TO s; ALTER TABLE s RENAME a TO x"),
        ["renamed relation", "renamed column"]
    );
    assert_eq!(
        differences(view, "CREATE VIEW w AS SELECT a FROM t"),
        ["renamed relation"]
    );
    assert_eq!(
        differences(view, "CREATE VIEW v AS SELECT a AS x FROM t"),
        ["renamed column"]
    );
    assert_eq!(
        then("ALTER TABLE t DROP b, ADD c text"),
        ["removed column", "added column"]
    );
    assert_eq!(
        then("DROP TABLE u; CREATE TABLE w (a int)"),
        ["removed relation", "added relation"]
    );
}

#[test]
fn a_large_diff_lists_only_what_is_near() {
    let chain = |bound: u32| -> String {
        let view = |n: u32| {
            format!(
                "CREATE VIEW v{} AS SELECT a FROM v{n} WHERE a > {bound};",
                n + 1
            )
        };
        (0..300).map(view).collect()
    };
    let project = folder(&[("old.sql", &chain(0)), ("new.sql", &chain(1))]);
    let json = run_in(&project, "diff -d postgres -f json old.sql new.sql", "").json();
    let of = |view: &str| {
        let mut all = json["differences"].as_array().unwrap().iter();
        all.find(|each| each["relation"][1] == view).unwrap()
    };
    assert_eq!(of("v1")["more_downstream"], true);
    assert!(of("v299")["more_downstream"].is_null());
}
