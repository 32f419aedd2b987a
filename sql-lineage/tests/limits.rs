//! Large and deep statements, on a small stack.

use sql_lineage::{Analyzer, Category, Dialect, Limits, Statement, Status};

fn analyze(analyzer: Analyzer, sql: String) -> Statement {
    let thread = std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(move || {
            analyzer
                .with_refresh(true)
                .analyze(&sql)
                .statements
                .remove(0)
        });
    thread.unwrap().join().unwrap()
}

/// Statements that read t.a, `n` levels deep.
fn deep(n: usize) -> Vec<String> {
    let nest = |before: &str, core: &str, after: &str| {
        format!("{}{core}{}", before.repeat(n), after.repeat(n))
    };
    let values = [
        nest("(", "a", ")"),
        nest("abs(", "a", ")"),
        nest("- ", "a", ""),
        nest("NOT ", "a", ""),
        nest("CASE WHEN 1 THEN ", "a", " END"),
    ];
    let mut statements = values
        .map(|value| format!("SELECT {value} AS x FROM t"))
        .to_vec();
    statements.push(nest("SELECT a FROM (", "SELECT a FROM t", ") s"));
    statements.push(nest("(", "SELECT a FROM t", ")"));
    statements.push(format!(
        "SELECT t.a FROM {}",
        nest("(", "t", " JOIN u ON 1 = 1)")
    ));
    statements.push(format!(
        "SELECT t.a FROM t{}",
        nest(" JOIN u", "", " ON 1 = 1")
    ));
    statements
}

fn reads_a(statement: &Statement) -> bool {
    statement.status == Status::Complete && statement.edges[0].source.column.as_deref() == Some("a")
}

fn is_refused(statement: &Statement) -> bool {
    statement.status == Status::Failed
        && statement.diagnostics.last().unwrap().category == Category::LimitExceeded
}

#[test]
fn a_thousand_levels_are_analysed_and_a_hundred_thousand_refused() {
    for &dialect in Dialect::ALL {
        for (shape, (fits, too_deep)) in deep(1000).into_iter().zip(deep(100_000)).enumerate() {
            assert!(
                reads_a(&analyze(Analyzer::new(dialect), fits)),
                "{dialect} {shape}"
            );
            assert!(
                is_refused(&analyze(Analyzer::new(dialect), too_deep)),
                "{dialect} {shape}"
            );
        }
    }
}

#[test]
fn long_chains_are_analysed_and_an_error_after_one_is_only_an_error() {
    for link in [
        " + 1",
        " OR 1",
        " IS NULL",
        "::int",
        "[1]",
        " BETWEEN 1 AND 2",
    ] {
        let chain = format!("SELECT a{}", link.repeat(40_000));
        assert!(
            reads_a(&analyze(
                Analyzer::new(Dialect::Postgres),
                format!("{chain} AS x FROM t")
            )),
            "{link}"
        );
        assert_eq!(
            analyze(
                Analyzer::new(Dialect::Postgres),
                format!("{chain} + FROM t")
            )
            .status,
            Status::Failed,
            "{link}"
        );
    }
}

#[test]
fn small_sql_cannot_ask_for_a_huge_result() {
    let doublings: String = (1..=40)
        .map(|level| format!(", c{level} AS (SELECT *, * FROM c{})", level - 1))
        .collect();
    assert!(is_refused(&analyze(
        Analyzer::new(Dialect::Postgres),
        format!("WITH c0 AS (SELECT a FROM t){doublings} TABLE c40")
    )));
}

#[test]
fn a_subquery_among_many_rows_is_found() {
    let rows = "(1, 'x'), ".repeat(50_000);
    let limits = Limits {
        tokens: 100,
        ..Limits::default()
    };
    let sql =
        format!("INSERT INTO w (x, y) VALUES {rows} ((SELECT a FROM t), 'y'), {rows} (2, NULL)");
    assert!(reads_a(&analyze(
        Analyzer::new(Dialect::MySql).with_limits(limits),
        sql
    )));
}

#[test]
fn each_limit_can_be_changed() {
    let (sql, default) = (
        "SELECT (a + 1) + (a + 2) + a AS x, b, c FROM t",
        Limits::default(),
    );
    for limits in [
        Limits {
            statement_bytes: 20,
            ..default
        },
        Limits {
            tokens: 10,
            ..default
        },
        Limits {
            nesting: 0,
            ..default
        },
        Limits {
            chain: 5,
            ..default
        },
        Limits {
            result_size: 2,
            ..default
        },
    ] {
        assert!(
            is_refused(&analyze(
                Analyzer::new(Dialect::Postgres).with_limits(limits),
                sql.into()
            )),
            "{limits:?}"
        );
    }
    let raised = Analyzer::new(Dialect::Postgres).with_limits(Limits {
        nesting: 30_000,
        ..default
    });
    assert!(reads_a(&analyze(raised, deep(10_000).remove(0))));
}
