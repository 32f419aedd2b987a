//! What expires or is removed leaves the file, and takes nothing with it that the rest needs.

use std::fs;
use std::time::{Duration, SystemTime};

use sql_lineage::{Analyzer, Dialect, Execution, SqlFile, StoredGraph};
use tempfile::TempDir;

use crate::{has_edge, postgres};

fn time(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

#[test]
fn no_byte_is_left_of_what_is_expired_removed_or_replaced() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("graph.db");
    let in_file = StoredGraph::open_or_create(&path, &Analyzer::new(Dialect::Postgres)).unwrap();
    for (graph, is_in_file) in [(in_file, true), (postgres(), false)] {
        let holds = |word: &str| {
            let bytes = match is_in_file {
                true => fs::read(&path).unwrap(),
                false => graph.to_bytes().unwrap(),
            };
            String::from_utf8_lossy(&bytes).contains(word)
        };
        // A long text has pages of its own.
        let long = |word: &str| format!("SELECT {} FROM t", vec![word; 2000].join(" + "));
        let scripts = ["removed", "replaced"]
            .map(|word| SqlFile::new(&format!("{}.sql", word.len()), &long(word)));
        graph.add_files(&scripts).unwrap();
        let query = |n: u64| {
            let (word, seconds) = [("expired", 1), ("lasting", 9)][n as usize % 2];
            Execution::new(format!("SELECT {word}{n} FROM t")).with_time(time(seconds))
        };
        graph.add_all((0..600).map(query)).unwrap();
        graph
            .add(Execution::new(long("expired")).with_time(time(1)))
            .unwrap();
        let goes = |word: &str, change: &dyn Fn() -> usize| {
            graph.project().unwrap();
            assert!(holds(word) && change() > 0, "{word}");
            assert!(!holds(word) && holds("lasting"), "{word}");
        };
        goes("replaced", &|| {
            graph
                .add_files(&[SqlFile::new("8.sql", "SELECT 1")])
                .unwrap()
                .files
        });
        goes("removed", &|| graph.remove("7.sql").unwrap());
        goes("expired", &|| graph.expire(time(5)).unwrap());
    }
}

#[test]
fn what_a_live_statement_builds_on_does_not_expire() {
    let graph = postgres();
    let export = "query,time\nCREATE VIEW v AS SELECT a FROM t,1970-01-01 00:00:01\n";
    let files = [
        SqlFile::new("s.sql", "CREATE TABLE w (a int)"),
        SqlFile::new("export.csv", export),
    ];
    graph.add_files(&files).unwrap();
    for (session, seconds, sql) in [
        ("1", 1, "CREATE TABLE IF NOT EXISTS w (a int)"),
        ("2", 1, "CREATE TEMP TABLE tmp (a int)"),
        ("2", 1, "INSERT INTO tmp SELECT a FROM t"),
        ("2", 9, "INSERT INTO u1 (a) SELECT a FROM tmp"),
        (
            "3",
            1,
            "CREATE TEMP TABLE tmp (a int); INSERT INTO tmp SELECT a FROM t",
        ),
        ("3", 1, "CREATE TABLE u2 AS SELECT a FROM tmp"),
        (
            "4",
            1,
            "CREATE TEMP TABLE tmp (b int); INSERT INTO tmp SELECT b FROM t",
        ),
        ("4", 1, "INSERT INTO old (b) SELECT b FROM tmp"),
        ("5", 9, "INSERT INTO u3 (a) SELECT * FROM w"),
    ] {
        let execution = Execution::new(sql).with_session(session);
        graph.add(execution.with_time(time(seconds))).unwrap();
    }
    assert_eq!(graph.expire(time(5)).unwrap(), 3);
    graph.remove("s.sql").unwrap();
    for edge in [
        "v.a <- public.t.a",
        "u1.a <- public.t.a",
        "u2.a <- public.t.a",
        "u3.a <- public.w.a",
    ] {
        assert!(has_edge(&graph, &format!("public.{edge}")), "{edge}");
    }
    assert!(!has_edge(&graph, "public.old.b"));
}
