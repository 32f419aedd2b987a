//! Tags, where they arrive, and the rules on that.

use sql_lineage::{Analyzer, Dialect};

/// The functions of each edge that carries `t.a` in the last statement. An edge with none is `-`.
fn functions(sql: &str) -> String {
    let analyzer = Analyzer::new(Dialect::Postgres).with_constants(true);
    let lineage = analyzer.analyze(&format!("CREATE TABLE t (a text, b text); {sql}"));
    let mut all = Vec::new();
    for edge in &lineage.iter().last().unwrap().edges {
        if edge.kind.is_direct() && edge.source.column.as_deref() == Some("a") {
            let names: Vec<&str> = edge.functions.iter().map(|name| name.table()).collect();
            all.push(if names.is_empty() {
                "-".into()
            } else {
                names.join("<")
            });
        }
    }
    all.join(" ")
}

#[test]
fn an_edge_has_the_functions_that_all_its_paths_pass() {
    for (items, expected) in [
        ("MD5(lower(a))", "md5<lower"),
        ("pg_catalog.md5(a::text || b)", "md5"),
        ("md5(a) || a", "-"),
        ("a || md5(a)", "-"),
        ("md5(b) || a", "-"),
        ("'md5(a)' || a", "-"),
        ("md5(a) || md5(upper(a))", "md5"),
        ("CASE WHEN a > '' THEN md5(a) END", "md5"),
        ("count(DISTINCT a), max(a)", "count max"),
        ("md5((SELECT max(a) FROM t))", "md5<max"),
    ] {
        assert_eq!(
            functions(&format!("SELECT {items} FROM t")),
            expected,
            "{items}"
        );
    }
}

#[test]
fn a_path_that_is_not_listed_still_counts() {
    let mut arms: Vec<String> = (0..20)
        .map(|n| format!("SELECT md5(a || '{n}') FROM t"))
        .collect();
    assert!(!functions(&arms.join(" UNION ALL ")).contains('-'));
    arms.push("SELECT lower(a) FROM t".into());
    assert!(functions(&arms.join(" UNION ALL ")).contains('-'));
}

#[test]
fn a_later_round_can_go_around_a_function() {
    let recursive =
        "WITH RECURSIVE r (x, y) AS (SELECT md5(a), lower(a) FROM t UNION SELECT y, x FROM r)
        SELECT x FROM r";
    assert!(functions(recursive).contains("lower"));
    let looping = |last: &str| {
        functions(&format!(
            "CREATE FUNCTION f(p text) RETURNS text LANGUAGE plpgsql AS $$
            DECLARE x text := md5(p); y text := md5(p); z text := md5(p);
            BEGIN FOR i IN 1..9 LOOP x := y; y := z; z := {last}; END LOOP; RETURN x; END $$;
            SELECT f(a) FROM t"
        ))
    };
    assert!(looping("md5(p)").split(' ').all(|edge| edge == "f<md5"));
    assert!(looping("lower(p)").split(' ').all(|edge| edge == "f"));
}
