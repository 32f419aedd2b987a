//! Tags, where they arrive, and the rules on that.

use serde_json::{Value, json};
use sql_lineage::graph::{Graph, TagFindingKind, TagPolicy};
use sql_lineage::{Analyzer, Dialect, Project, SqlFile};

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

const USERS: &str =
    "CREATE TABLE users (id int, email text); COMMENT ON COLUMN users.email IS '@pii';
    CREATE TABLE out.sink (x text)";

fn graph(dialect: Dialect, sql: &str) -> Graph {
    let analyzer = Analyzer::new(dialect).with_search_path([""; 0]);
    let project = Project::load(&analyzer, &[SqlFile::new("p.sql", sql)]).unwrap();
    project.graph().clone()
}

fn policy(json: Value) -> TagPolicy {
    serde_json::from_value(json).unwrap()
}

/// Each tag with each column that it starts in.
fn sources(graph: &Graph, policy: &TagPolicy) -> String {
    let mut all = Vec::new();
    for tag in graph.tags(policy).tags {
        all.extend(tag.sources.iter().map(|node| format!("{}:{node}", tag.tag)));
    }
    all.join(" ")
}

/// The findings that fail `policy`: the target of a path, `gap` or `unmatched`.
fn faults(sql: &str, policy: &TagPolicy) -> String {
    let graph = graph(Dialect::Postgres, sql);
    let tags = graph.tags(policy);
    let mut faults = Vec::new();
    for finding in tags.findings.iter().filter(|it| it.accepted_by.is_none()) {
        faults.push(match finding.kind {
            TagFindingKind::Reaches => finding.target.as_ref().unwrap().to_string(),
            TagFindingKind::Gap => "gap".into(),
            TagFindingKind::Unmatched => "unmatched".into(),
        });
    }
    faults.dedup();
    assert_eq!(tags.passes, faults.is_empty());
    faults.join(" ")
}

/// The faults of `sql`, where pii may not reach the schema out, except through md5, count or mask.
fn rule_faults(sql: &str) -> String {
    let rule = json!({"tag": "PII", "may-not-reach": ["out.*"], "except-through": ["md5", "count", "mask"]});
    faults(
        &format!("{USERS};\n{sql}"),
        &policy(json!({"rules": [rule]})),
    )
}

#[test]
fn a_comment_gives_tags_that_follow_ddl() {
    for (sql, expected) in [
        ("", "pii:users.email"),
        (
            "ALTER TABLE users RENAME email TO mail; ALTER TABLE users RENAME TO people",
            "pii:people.mail",
        ),
        ("COMMENT ON COLUMN users.email IS NULL", ""),
        (
            "COMMENT ON COLUMN users.email IS $$@Secret$$",
            "secret:users.email",
        ),
        (
            "BEGIN; COMMENT ON COLUMN users.email IS 'none'; ROLLBACK",
            "pii:users.email",
        ),
        (
            "BEGIN; COMMENT ON COLUMN users.id IS '@key'; ROLLBACK",
            "pii:users.email",
        ),
        (
            "COMMENT ON COLUMN unknown.a IS '@key'",
            "key:unknown.a pii:users.email",
        ),
        (
            "COMMENT ON COLUMN later.a IS '@key'; CREATE TABLE later (a int)",
            "key:later.a pii:users.email",
        ),
        (
            "CREATE VIEW v AS SELECT 1 AS a; COMMENT ON COLUMN v.a IS '@key'; CREATE OR REPLACE VIEW v AS SELECT 2 AS a",
            "key:v.a pii:users.email",
        ),
    ] {
        let graph = graph(Dialect::Postgres, &format!("{USERS}; {sql}"));
        assert_eq!(sources(&graph, &TagPolicy::default()), expected, "{sql}");
    }
}

#[test]
fn a_column_definition_gives_tags() {
    let table = "CREATE TABLE t (a int COMMENT 'ann@example.com', b int COMMENT \"@b\")";
    for (dialect, sql, expected) in [
        (
            Dialect::MySql,
            "ALTER TABLE t ADD c int COMMENT '@c'",
            "b:t.b c:t.c",
        ),
        (
            Dialect::MySql,
            "ALTER TABLE t CHANGE b c int COMMENT '@c'",
            "c:t.c",
        ),
        (Dialect::MySql, "ALTER TABLE t MODIFY b bigint", "b:t.b"),
        (Dialect::MySql, "CREATE TABLE u LIKE t", "b:t.b b:u.b"),
        (
            Dialect::StarRocks,
            "ALTER TABLE t MODIFY COLUMN a COMMENT '@a'",
            "a:t.a b:t.b",
        ),
        (
            Dialect::StarRocks,
            "CREATE VIEW v (x COMMENT '@x') AS SELECT a FROM t",
            "b:t.b x:v.x",
        ),
    ] {
        let graph = graph(dialect, &format!("{table}; {sql}"));
        assert_eq!(sources(&graph, &TagPolicy::default()), expected, "{sql}");
    }
}

#[test]
fn a_pattern_follows_renames_and_starts_at_the_table() {
    let sql = "CREATE TABLE users (email text); CREATE VIEW v AS SELECT email FROM users;
        UPDATE users SET email = lower(email);
        ALTER TABLE users RENAME email TO mail; ALTER TABLE users RENAME mail TO contact; ALTER TABLE users RENAME TO people";
    for pattern in ["*.email", "users.email", "users", "people.*"] {
        let policy = policy(json!({"tags": {"pii": [pattern]}}));
        assert_eq!(
            sources(&graph(Dialect::Postgres, sql), &policy),
            "pii:people.contact"
        );
    }
}

#[test]
fn tags_and_exceptions_outlast_saving_and_merging() {
    let tagged = graph(Dialect::Postgres, USERS);
    let sql = "CREATE TABLE users (id int, email text, more int); CREATE VIEW out.v AS SELECT md5(email) AS h, email FROM users";
    let merged = graph(Dialect::Postgres, sql).merge([tagged]);
    let loaded: Graph = serde_json::from_str(&serde_json::to_string(&merged).unwrap()).unwrap();
    let rule = json!({"tag": "pii", "may-not-reach": ["out.*"], "except-through": ["md5"]});
    let tags = loaded.tags(&policy(json!({"rules": [rule]})));
    let messages: Vec<&str> = tags.findings.iter().map(|it| &*it.message).collect();
    assert_eq!(
        messages,
        ["pii may not reach `out.*`, but out.v.email gets it from users.email"]
    );
}

#[test]
fn an_exception_holds_only_if_every_way_passes_it() {
    for (value, is_fault) in [
        ("md5(email)", false),
        ("upper(md5(lower(email)))", false),
        ("count(email)", false),
        ("rank() OVER (ORDER BY email)", false),
        ("mask(email)", false),
        ("hashed(email)", false),
        ("max(email)", true),
        ("string_agg(email, ',')", true),
        ("md5(email) || email", true),
        ("md5(id::text) || email", true),
        (
            "CASE WHEN length(email) > 9 THEN md5(email) ELSE email END",
            true,
        ),
        ("to_jsonb(users)::text", true),
        ("half_hashed(email)", true),
        ("app.md5(email)", true),
    ] {
        let sql = format!(
            "CREATE FUNCTION hashed(p text) RETURNS text RETURN md5(p);
            CREATE FUNCTION half_hashed(p text) RETURNS text RETURN md5(p) || left(p, 3);
            CREATE FUNCTION app.md5(p text) RETURNS text RETURN p;
            CREATE VIEW v AS SELECT {value} AS x FROM users; INSERT INTO out.sink SELECT x FROM v"
        );
        assert_eq!(
            rule_faults(&sql),
            if is_fault { "out.sink.x" } else { "" },
            "{value}"
        );
    }
}

#[test]
fn a_path_is_found_through_what_is_not_shown() {
    let staged = |second: &str| {
        rule_faults(&format!(
            "CREATE TEMP TABLE a AS SELECT email FROM users; CREATE TEMP TABLE b (x text);
            INSERT INTO b SELECT md5(email) FROM a; INSERT INTO b SELECT {second} FROM a;
            CREATE TABLE c AS TABLE b; INSERT INTO out.sink TABLE c; DROP TABLE c"
        ))
    };
    assert_eq!(
        (staged("md5(email || 'a')"), staged("lower(email)")),
        ("".into(), "out.sink.x".into())
    );
    let trigger = |value: &str| {
        rule_faults(&format!(
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO out.sink VALUES ({value}); RETURN NEW; END $$;
            CREATE TRIGGER g AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION f()"
        ))
    };
    assert_eq!(
        (trigger("md5(NEW.email)"), trigger("NEW.email")),
        ("".into(), "out.sink.x".into())
    );
}

#[test]
fn a_gap_fails_a_rule_if_it_could_hide_a_path() {
    for (sql, expected) in [
        ("CREATE VIEW out.v AS SELEC email FROM users", "gap"),
        ("INSERT INTO out.other SELEC email FROM users", "gap"),
        (
            "CREATE VIEW v AS SELEC 1; INSERT INTO out.sink SELECT x FROM v",
            "gap",
        ),
        ("INSERT INTO out.sink SELECT mystery(1)", "gap"),
        ("INSERT INTO out.sink SELECT nope FROM users", "gap"),
        ("SELECT mystery(email) FROM users", "gap"),
        ("CALL mystery()", "gap"),
        (
            "CREATE PROCEDURE p(command text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; END $$",
            "gap",
        ),
        (
            "CREATE FUNCTION out.f() RETURNS text RETURN (SELECT email FROM users)",
            "gap",
        ),
        (
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpython3u AS 'pass';
            CREATE TRIGGER g AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION f()",
            "gap",
        ),
        ("SELEC a FROM other", ""),
        ("SELECT email, nope FROM users", ""),
        ("SELECT mystery(id) FROM users", ""),
        ("INSERT INTO out.sink SELECT x FROM a, b", ""),
    ] {
        assert_eq!(rule_faults(sql), expected, "{sql}");
    }
}

#[test]
fn unknown_columns_could_match_a_pattern() {
    let policy = policy(
        json!({"tags": {"pii": ["*.email"]}, "rules": [{"tag": "pii", "may-not-reach": ["out.*"]}]}),
    );
    let view = |items| {
        faults(
            &format!("{USERS}; CREATE VIEW out.v AS SELECT {items} FROM unknown"),
            &policy,
        )
    };
    assert_eq!(
        [view("*"), view("id"), view("email AS x")],
        ["gap", "", "out.v.x"]
    );
}

#[test]
fn what_matches_nothing_fails() {
    assert_eq!(
        rule_faults("DROP TABLE users; CREATE TABLE users (email text)"),
        "unmatched"
    );
    for json in [
        json!({"tags": {"pii": ["*.emial"]}}),
        json!({"rules": [{"tag": "secret", "may-not-reach": ["out.*"]}]}),
        json!({"rules": [{"tag": "pii", "may-not-reach": ["ouy.*"]}]}),
        json!({"rules": [{"tag": "pii", "may-not-reach": []}]}),
    ] {
        assert_eq!(faults(USERS, &policy(json.clone())), "unmatched", "{json}");
    }
}

#[test]
fn a_rule_accepts_what_it_lists() {
    let sql = format!(
        "{USERS};\nCREATE VIEW out.v AS SELECT email AS a, email AS b FROM users;\nCALL mystery()"
    );
    for (allow, accept, expected) in [
        ("v.a", "p.sql:3", "out.v.b gap"),
        ("v.a", "p.sql:4", "out.v.b"),
        ("out.v", "*.sql", ""),
    ] {
        let rule = json!({"tag": "pii", "may-not-reach": ["out.*"], "allow": [allow], "accept-gaps": [accept]});
        assert_eq!(faults(&sql, &policy(json!({"rules": [rule]}))), expected);
    }
}

#[test]
fn a_rule_can_forbid_files_and_queries() {
    let sql = format!("{USERS};\nCOPY users (email) TO '/exports/a.csv';\nSELECT email FROM users");
    for (pattern, expected) in [
        ("/exports/*", "/exports/a.csv.email"),
        ("p.sql:*", "p.sql:4.email"),
        ("p.*", "unmatched"),
    ] {
        let rule = json!({"tag": "pii", "may-not-reach": [pattern]});
        assert_eq!(faults(&sql, &policy(json!({"rules": [rule]}))), expected);
    }
}
