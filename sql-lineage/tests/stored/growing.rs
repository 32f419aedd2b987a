//! A log that is indexed while the server writes to it ends as one that is indexed afterwards.

use std::fs;

use sql_lineage::{Analyzer, Dialect, LogFormat, LogOptions, SqlFile, StoredGraph};
use tempfile::TempDir;

use crate::edges;

/// Many a start of each is a statement too, and a line of the second's string is like one.
const STATEMENTS: [&str; 3] = [
    "CREATE TABLE copy AS\nSELECT a, b FROM things",
    "INSERT INTO u (a)\nSELECT a FROM copy WHERE b <> 'é\nDROP TABLE \"x\"'",
    "SELECT a FROM u",
];

fn entry(format: LogFormat, sql: &str) -> String {
    let time = "2026-01-31 09:00:00";
    let (in_csv, message) = (sql.replace('"', "\"\""), format!("statement: {sql}"));
    match format {
        LogFormat::Stderr => format!("{time} [1] LOG:  {}\n", message.replace('\n', "\n\t")),
        LogFormat::Csvlog => format!("{time},,,,,1,,,,,,LOG,,\"statement: {in_csv}\",,,,,,,,\n"),
        LogFormat::Jsonlog => format!(
            "{}\n",
            serde_json::json!({"error_severity": "LOG", "message": message})
        ),
        LogFormat::General => format!("\t\t1 Query\t{sql}\n"),
        LogFormat::Slow => format!("# User@Host: a Id: 1\nSET timestamp=1;\n{sql};\n"),
        LogFormat::Jsonl => format!("{}\n", serde_json::json!({"query": sql})),
        _ => format!("\"{in_csv}\"\n"),
    }
}

#[test]
fn a_log_may_end_at_any_byte() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("server");
    for &format in LogFormat::ALL.iter().filter(|&&it| it != LogFormat::Sql) {
        let dialect = match format {
            LogFormat::General | LogFormat::Slow => Dialect::MySql,
            _ => Dialect::Postgres,
        };
        let header = if format == LogFormat::Csv {
            "query\n"
        } else {
            ""
        };
        let text = header.to_owned() + &STATEMENTS.map(|sql| entry(format, sql)).concat();
        let options = LogOptions {
            format: Some(format),
            ..LogOptions::default()
        };
        let indexed_at = |ends: &[usize]| {
            let graph = StoredGraph::in_memory(&Analyzer::new(dialect)).unwrap();
            for &end in ends {
                fs::write(&path, &text.as_bytes()[..end]).unwrap();
                let log = SqlFile::find(&path).unwrap().remove(0);
                let outcome = graph.add_files(&[log.with_log_options(&options)]);
                // A log that has no statement yet is refused.
                assert!(
                    outcome.is_ok() || end < 60,
                    "{format:?} at {end}: {outcome:?}"
                );
            }
            let mut statements = Vec::new();
            for it in graph.statements().unwrap() {
                statements.push((it.text, it.count, format!("{:?}", it.sites)));
            }
            statements.sort();
            (statements, edges(&graph.project().unwrap()))
        };
        let expected = indexed_at(&[text.len()]);
        assert_eq!(expected.0.len(), 3, "{format:?}");
        // Every third byte meets each sort of place in one entry or another.
        for end in (1..text.len()).step_by(3) {
            assert_eq!(
                indexed_at(&[end, text.len()]),
                expected,
                "{format:?} at {end}"
            );
        }
        assert_eq!(
            indexed_at(&Vec::from_iter(1..=text.len())),
            expected,
            "{format:?}"
        );
    }
}
