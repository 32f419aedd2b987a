use std::path::Path;

use serde_json::{Value, json};

use crate::{folder, run_in};

/// The columns that are related to `name`, best first.
fn related(folder: &Path, name: &str) -> String {
    let answer = run_in(
        folder,
        &format!("usage related {name} --depth 1 --format json"),
        "",
    )
    .json();
    let show = |column: &Value| {
        format!(
            "{}.{}",
            column["relation"].as_array().unwrap().last().unwrap(),
            column["column"]
        )
        .replace('"', "")
    };
    answer["columns"]
        .as_array()
        .unwrap()
        .iter()
        .map(show)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn join_partners_come_first_and_no_sql_is_stored() {
    let folder = folder(&[(
        "q.sql",
        "SELECT t.a, u.* FROM t, u WHERE t.k = u.t_k AND t.b = 'hunter2'",
    )]);
    assert_eq!(
        run_in(&folder, "usage record -d postgres .", "").out,
        "Recorded 6 pairs of columns from 1 statement.\n"
    );
    assert_eq!(related(folder.path(), "T.K"), "u.t_k t.a t.b");
    let stored = std::fs::read(folder.path().join("lineage-usage.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("hunter2"));
}

#[test]
fn counts_keep_their_order_and_bad_rows_cost_no_others() {
    let csv = "userid;Query;calls\n1;\"SELECT a, often\nFROM t\";10000\n1;SELECT a, rare FROM t;100\n1;SELECT a, FROM;1\n1;SELECT a, x FROM t;1,5\n";
    let jsonl = r#"{"stmt": "SELECT A, most FROM t", "count": 20000}"#;
    let folder = folder(&[("log.csv", csv), ("log.jsonl", jsonl)]);
    assert_eq!(
        run_in(&folder, "usage record -d mysql --strict .", "").code,
        1
    );
    assert_eq!(run_in(&folder, "usage export", "").out, "");
    let run = run_in(&folder, "usage record -d mysql .", "");
    assert!(
        run.code == 0
            && run.err.contains("log.csv:5: expected")
            && run.err.contains("log.csv:6: the count"),
        "{}",
        run.err
    );
    assert_eq!(related(folder.path(), "t.a"), "t.most t.often t.rare");
}

#[test]
fn an_audit_log_names_each_querys_database() {
    let folder = folder(&[(
        "audit.tsv",
        "catalog\tdb\tstmt\ndefault_catalog\tone\tSELECT a, b FROM t\nhive\ttwo\tSELECT a,\\nc FROM t\n",
    )]);
    run_in(&folder, "usage record -d starrocks audit.tsv", "");
    assert_eq!(related(folder.path(), "two.t.a"), "t.c");
    assert!(
        run_in(&folder, "usage related t.a", "")
            .err
            .contains("could be hive.two.t.a or one.t.a")
    );
}

#[test]
fn edges_are_exported_imported_aged_and_forgotten() {
    let end = |column: &str| json!({"relation": ["t"], "column": column});
    let line = |source, target, weight: f64| {
        json!({"source": end(source), "target": end(target), "weight": weight}).to_string() + "\n"
    };
    let folder = folder(&[]);
    let edges = || {
        run_in(&folder, "usage export", "")
            .out
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap().to_string() + "\n")
            .collect::<String>()
    };
    let all = line("a", "b", 0.30000000000000004) + &line("a", "c", 0.001) + &line("c", "d", 0.5);
    assert!(
        run_in(
            &folder,
            "usage import -",
            all.clone() + &line("a", "d", -1.0)
        )
        .err
        .contains("line 4")
    );
    assert_eq!(run_in(&folder, "usage export", "").code, 2);
    run_in(&folder, "usage import -", all.clone());
    assert_eq!(edges(), all);
    assert_eq!(
        run_in(&folder, "usage age --factor 0.5", "").out,
        "Removed 1 edge.\n"
    );
    run_in(&folder, "usage forget b", "");
    assert_eq!(edges(), line("c", "d", 0.25));
}

#[test]
fn impact_ranks_by_use() {
    let folder = folder(&[(
        "v.sql",
        "CREATE VIEW v AS SELECT a AS idle, a AS busy, b FROM t",
    )]);
    run_in(&folder, "usage record -d postgres -", "SELECT busy FROM v");
    assert_eq!(related(folder.path(), "busy"), "");
    let answer = run_in(
        &folder,
        "impact -d postgres t.a v.sql --store lineage-usage.db --format json",
        "",
    )
    .json();
    assert_eq!(
        json!([
            answer["columns"][0]["column"],
            answer["columns"][1]["usage"]
        ]),
        json!(["busy", 0.0])
    );
}

#[test]
fn two_processes_lose_no_update() {
    let folder = folder(&[
        ("q.sql", "SELECT a, b FROM t"),
        ("all.csv", "query,calls\n\"SELECT a, b FROM t\",40"),
    ]);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                (0..20).for_each(|_| {
                    assert_eq!(run_in(&folder, "usage record -d mysql q.sql", "").code, 0)
                })
            });
        }
    });
    run_in(&folder, "usage record -d mysql --store once.db all.csv", "");
    let score = |options| {
        run_in(
            &folder,
            &format!("usage related a --format json {options}"),
            "",
        )
        .json()["columns"][0]["score"]
            .as_f64()
            .unwrap()
    };
    assert!((score("") - score("--store once.db")).abs() < 1e-12);
}

#[test]
fn a_newer_or_foreign_file_is_refused_untouched() {
    let folder = folder(&[(
        "notes.db",
        "These are notes, and long enough to be no database.",
    )]);
    run_in(
        &folder,
        "usage record -d mysql --store newer.db -",
        "SELECT a, b FROM t",
    );
    let execute = |file, sql| {
        rusqlite::Connection::open(folder.path().join(file))
            .unwrap()
            .execute_batch(sql)
            .unwrap()
    };
    execute("newer.db", "PRAGMA user_version = 2");
    execute("other.db", "CREATE TABLE edges (x)");
    for (file, cause) in [
        ("newer.db", "has version 2"),
        ("other.db", "something other"),
        ("notes.db", "something other"),
    ] {
        let before = std::fs::read(folder.path().join(file)).unwrap();
        let run = run_in(
            &folder,
            &format!("usage record -d mysql --store {file} -"),
            "SELECT a, b FROM t",
        );
        assert!(run.code == 2 && run.err.contains(cause), "{}", run.err);
        assert_eq!(std::fs::read(folder.path().join(file)).unwrap(), before);
    }
}

#[test]
fn a_fault_names_all_the_lines_of_its_row() {
    let folder = folder(&[(
        "log.csv",
        "query,calls\r\nSELEC,1\r\n\"SELECT a,1\r\nSELECT b,1\r\n",
    )]);
    let err = run_in(&folder, "usage record -d mysql log.csv", "").err;
    assert!(
        err.contains("log.csv:2: ") && err.contains("log.csv:3-4: "),
        "{err}"
    );
}

#[test]
fn partners_need_not_share_a_name_where_others_do() {
    let folder = folder(&[]);
    run_in(
        &folder,
        "usage record -d postgres -",
        "SELECT t.a FROM t JOIN u ON (t.id, t.k) = (u.t_id, u.k)",
    );
    assert_eq!(related(folder.path(), "t.id"), "u.t_id t.a t.k u.k");
}

#[test]
fn a_connection_string_is_not_taken_for_a_file() {
    let folder = folder(&[]);
    assert_eq!(
        run_in(
            &folder,
            "usage record -d mysql --store sslpassword=hunter2 -",
            "SELECT a, b FROM t"
        )
        .code,
        2
    );
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_call_is_a_use_and_a_definition_is_none() {
    let definition = "CREATE PROCEDURE p() LANGUAGE sql AS $$ UPDATE t SET a = b $$;";
    let called = format!("{definition} CALL p()");
    let folder = folder(&[("defined.sql", definition), ("called.sql", &called)]);
    run_in(&folder, "usage record -d postgres defined.sql", "");
    assert_eq!(run_in(&folder, "usage export", "").out, "");
    run_in(&folder, "usage record -d postgres called.sql", "");
    assert_eq!(related(folder.path(), "t.a"), "t.b");
}
