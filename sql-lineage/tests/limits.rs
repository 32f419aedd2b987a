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

/// The result of `CALL p()`, where p has these `commands` and the variable v.
fn call(analyzer: Analyzer, dialect: Dialect, commands: &str) -> Statement {
    let sql = match dialect {
        Dialect::Postgres => format!(
            "CREATE PROCEDURE p() LANGUAGE plpgsql AS $$ DECLARE v text; BEGIN {commands} END $$; CALL p()"
        ),
        _ => format!(
            "DELIMITER //\nCREATE PROCEDURE p() BEGIN DECLARE v text; {commands} END// CALL p()"
        ),
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let thread = thread.spawn(move || analyzer.analyze(&sql).statements.pop().unwrap());
    thread.unwrap().join().unwrap()
}

const COPY_A: &str = "INSERT INTO w (x) SELECT a FROM t;";

fn has_gap(statement: &Statement, category: Category) -> bool {
    statement.status != Status::Complete
        && statement
            .diagnostics
            .iter()
            .any(|gap| gap.category == category)
}

fn copies_a(statement: &Statement) -> bool {
    statement
        .edges
        .iter()
        .any(|edge| edge.source.column.as_deref() == Some("a"))
}

#[test]
fn blocks_nest_a_hundred_deep_and_not_ten_thousand() {
    for dialect in [Dialect::Postgres, Dialect::MySql] {
        for (before, after) in [
            ("BEGIN ", " END;"),
            ("IF v = '' THEN ", " END IF;"),
            ("LOOP ", " END LOOP;"),
        ] {
            let nested = |n| {
                let commands = format!("{}{COPY_A}{}", before.repeat(n), after.repeat(n));
                call(Analyzer::new(dialect), dialect, &commands)
            };
            assert!(reads_a(&nested(100)), "{dialect} {before}");
            assert!(
                has_gap(&nested(10_000), Category::LimitExceeded),
                "{dialect} {before}"
            );
        }
    }
}

#[test]
fn bad_or_deep_sql_in_a_body_costs_only_its_statement() {
    let too_deep = format!("SELECT {}1{};", "(".repeat(5000), ")".repeat(5000));
    let bad = [
        ("SELECT FROM WHERE;", Category::NotModelled),
        ("UPDATE u SET;", Category::NotModelled),
        ("IF 1 + THEN SELECT 1; END IF;", Category::NotModelled),
        ("FETCH INTO;", Category::NotModelled),
    ];
    for dialect in [Dialect::Postgres, Dialect::MySql] {
        for (sql, category) in bad {
            let statement = call(Analyzer::new(dialect), dialect, &format!("{sql} {COPY_A}"));
            assert!(
                has_gap(&statement, category) && copies_a(&statement),
                "{dialect} {sql}"
            );
        }
    }
    let dialect = Dialect::Postgres;
    let statement = call(
        Analyzer::new(dialect),
        dialect,
        &format!("{too_deep} {COPY_A}"),
    );
    assert!(has_gap(&statement, Category::LimitExceeded) && copies_a(&statement));
}

#[test]
fn a_string_that_keeps_growing_counts_as_computed() {
    for growth in [
        "v || v",
        "replace(v, 'a', v)",
        "array_to_string(ARRAY[v, v], v)",
        "quote_literal(v)",
    ] {
        let commands = format!(
            "v := 'aa'; {} EXECUTE v; {COPY_A}",
            format!("v := {growth};").repeat(40)
        );
        let statement = call(
            Analyzer::new(Dialect::Postgres),
            Dialect::Postgres,
            &commands,
        );
        assert!(
            has_gap(&statement, Category::NotModelled) && copies_a(&statement),
            "{growth}"
        );
    }
}

#[test]
fn a_body_pays_for_its_work_from_the_result_size() {
    let limits = Limits {
        result_size: 1000,
        ..Limits::default()
    };
    let analyzer = Analyzer::new(Dialect::Postgres).with_limits(limits);
    let statement = call(analyzer, Dialect::Postgres, &COPY_A.repeat(500));
    assert!(has_gap(&statement, Category::LimitExceeded));
}

#[test]
fn a_string_that_runs_itself_comes_to_an_end() {
    let commands = format!("PREPARE s FROM 'EXECUTE s'; EXECUTE s; {COPY_A}");
    let statement = call(Analyzer::new(Dialect::MySql), Dialect::MySql, &commands);
    assert!(has_gap(&statement, Category::LimitExceeded) && copies_a(&statement));
}

#[test]
fn calls_that_double_stay_cheap_though_each_has_a_scratch_table() {
    let scratch = "CREATE TEMP TABLE s AS SELECT a FROM t; CREATE INDEX ON s (a); \
                   INSERT INTO w (x) SELECT a FROM s; DROP TABLE s;";
    let mut sql = format!("CREATE PROCEDURE p0() LANGUAGE plpgsql AS $$ BEGIN {scratch} END $$;");
    for level in 0..30 {
        sql += &format!(
            "CREATE PROCEDURE p{}() LANGUAGE plpgsql AS $$ BEGIN CALL p{level}(); {scratch} CALL p{level}(); END $$;",
            level + 1
        );
    }
    let lineage = Analyzer::new(Dialect::Postgres).analyze(&(sql + "CALL p30()"));
    assert!(reads_a(lineage.statements.last().unwrap()));
}
