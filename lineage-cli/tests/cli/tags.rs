//! `lineage tags`.

use lineage_connect::Address;
use lineage_connect::mysql::prelude::Queryable;
use serde_json::json;

use crate::servers::{postgres, setting};
use crate::{ROOT, folder, run, run_in};

fn example() -> String {
    format!("{ROOT}/examples/personal_data")
}

#[test]
fn a_broken_rule_exits_1_in_every_format() {
    for (format, part) in [
        ("text", "-> analytics.countries.sample"),
        ("json", r#""passes":false"#),
        ("markdown", "| reaches | `sql/analytics.sql:"),
        ("github", "::error file="),
        ("sarif", r#""ruleId":"reaches""#),
    ] {
        let run = run_in(example(), &format!("tags -f {format}"), "");
        assert!(run.code == 1 && run.out.contains(part), "{}", run.out);
    }
    assert_eq!(
        run_in(example(), "tags --exclude analytics.sql -f json", "").json()["findings"][0]["kind"],
        "unmatched"
    );
    assert_eq!(
        run_in(example(), "tags --no-config -d postgres sql", "").code,
        0
    );
    assert_eq!(run_in(example(), "tags --tag other", "").code, 1);
}

#[test]
fn the_text_has_readers_and_shows_a_path_once() {
    let folder = folder(&[(
        "lineage.toml",
        "[[rules]]\ntag = 'pii'\nmay-not-reach = ['b.*']",
    )]);
    let sql = "CREATE TABLE t (a text COMMENT '@pii'); CREATE PROCEDURE p() SELECT a FROM t;
        CREATE VIEW b.v AS TABLE t; CREATE VIEW b.w AS TABLE b.v";
    let out = run_in(&folder, "tags -d mysql -", sql).out;
    assert!(
        out.contains("may return it:\n  p()") && out.contains("as above to b.v.a"),
        "{out}"
    );
    assert_eq!(out.matches("-> b.v.a").count(), 1);
}

#[test]
fn a_mistake_in_a_rule_has_its_line() {
    for rule in ["may-not-reach = ['a..b']", "may_not_reach = ['a']"] {
        let folder = folder(&[("lineage.toml", &format!("[[rules]]\ntag = 'pii'\n{rule}"))]);
        let run = run_in(&folder, "tags -d mysql -", "");
        assert!(
            run.code == 2 && run.err.contains("lineage.toml:3:"),
            "{}",
            run.err
        );
    }
}

#[test]
fn dbt_gives_tags() {
    let model = |name: &str, how: &str, sql: &str, columns| {
        json!({"resource_type": "model", "name": name, "original_file_path": format!("{name}.sql"),
            "relation_name": format!("s.{name}"), "compiled_code": sql, "config": {"materialized": how}, "columns": columns})
    };
    let columns = json!({
        "A": {"tags": ["a"]},
        "b": {"config": {"meta": {"b": true, "no": false, "level": "high"}}},
        "c": {"description": "The @c of it"},
    });
    let manifest = json!({
        "metadata": {"adapter_type": "postgres"},
        "nodes": {
            "model.p.m": model("m", "view", "SELECT a, b, c FROM raw.t", columns),
            "model.p.e": model("e", "ephemeral", "SELECT lower(d) AS x FROM raw.t", json!({"x": {"tags": ["e"]}})),
        },
        "sources": {"source.p.raw.u": {"resource_type": "source", "relation_name": "raw.u", "tags": ["all"]}},
    });
    let folder = folder(&[("manifest.json", &manifest.to_string())]);
    let answer = run_in(&folder, "tags -f json manifest.json", "").json();
    let mut found = Vec::new();
    for tag in answer["tags"].as_array().unwrap() {
        let source = &tag["sources"][0];
        found.push(
            format!(
                "{}={}.{}",
                tag["tag"], source["relation"][1], source["column"]
            )
            .replace('"', ""),
        );
    }
    assert_eq!(
        found.join(" "),
        "a=m.a all=u.* b=m.b c=m.c e=t.d level:high=m.b"
    );
}

#[test]
fn a_catalog_file_has_tags() {
    let catalog = json!({"relations": [{"name": ["t"], "columns": ["a"], "tags": {"a": ["pii"]}}]});
    let folder = folder(&[("c.json", &catalog.to_string())]);
    let out = run_in(
        &folder,
        "tags -d mysql --catalog c.json -",
        "CREATE VIEW v AS TABLE t",
    )
    .out;
    assert!(out.contains("t.a\n└─ v.a  copy"), "{out}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_comments_of_postgres_give_tags() {
    let (url, mut client) = postgres("tagged");
    let sql = "CREATE TABLE t (a text); CREATE VIEW v AS SELECT a, 1 AS b FROM t;
        COMMENT ON COLUMN t.a IS 'It is @pii.'; COMMENT ON COLUMN v.b IS '@key'; COMMENT ON TABLE t IS '@none'";
    client.batch_execute(sql).unwrap();
    let out = run(&format!("tags --db {url}"), "").out;
    assert!(
        out.contains("more\npublic.t.a\n└─ public.v.a") && out.contains("more\npublic.v.b"),
        "{out}"
    );
    assert!(run(&format!("catalog --db {url}"), "").out.contains("pii") && !out.contains("none"));
}

#[test]
#[ignore = "needs MySQL"]
fn the_comments_of_mysql_give_tags() {
    let url = setting("LINEAGE_TEST_MYSQL");
    let mut server = Address::parse(&url).unwrap().mysql().unwrap();
    let sql = "DROP DATABASE IF EXISTS tagged; CREATE DATABASE tagged;
        CREATE TABLE tagged.t (a text COMMENT '@mine'); CREATE VIEW tagged.v AS SELECT lower(a) AS b FROM tagged.t";
    for statement in sql.split(';') {
        server.query_drop(statement).unwrap();
    }
    let out = run(&format!("tags --tag mine --db {url}/tagged"), "").out;
    assert!(out.contains("tagged.t.a\n└─ tagged.v.b  derived"), "{out}");
}
