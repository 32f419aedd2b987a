//! Rewrites that mean the same leave the sources and the predicates alone.

use std::collections::BTreeSet;

use crate::{analyze, queries};

const QUERIES: u64 = 300;

fn edges(sql: &str) -> BTreeSet<String> {
    analyze(sql)
        .edges
        .iter()
        .map(|edge| format!("{} <- {} {}", edge.target, edge.source, edge.kind))
        .collect()
}

#[test]
fn wrapping_renaming_and_unused_ctes_change_no_edge() {
    for seed in 0..QUERIES {
        let sql = queries::query(seed, "x");
        let expected = edges(&sql);
        assert!(!expected.is_empty(), "{sql}");
        for rewritten in [
            format!("WITH wrapped AS ({sql}) SELECT * FROM wrapped"),
            format!("SELECT a, b, c FROM ({sql}) wrapped"),
            format!(
                "WITH unused AS ({}) SELECT * FROM ({sql}) wrapped",
                queries::query(seed + QUERIES, "y")
            ),
            queries::query(seed, "renamed"),
        ] {
            assert_eq!(edges(&rewritten), expected, "{rewritten}");
        }
    }
}

#[test]
fn white_space_and_case_change_no_text_either() {
    for seed in 0..QUERIES {
        let sql = queries::query(seed, "x");
        let expected = analyze(&sql);
        for rewritten in [
            sql.to_lowercase(),
            sql.to_uppercase()
                .replace(' ', " /* , */\r\n\t")
                .replace('(', "( "),
        ] {
            assert_eq!(
                analyze(&rewritten).to_string(),
                expected.to_string(),
                "{rewritten}"
            );
        }
    }
}
