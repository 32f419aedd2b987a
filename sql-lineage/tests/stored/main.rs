//! A stored graph says what an analysis of all its input at once says.

#![cfg(feature = "sqlite")]

mod expiry;
mod growing;
mod literals;

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use sql_lineage::graph::{Node, Scope};
use sql_lineage::{Analyzer, Dialect, Execution, Project, SqlFile, StoredGraph};
use tempfile::TempDir;

/// Each edge with its SQL. A query goes by its column's name, as a repeat of it may be cited or only counted.
fn edges(project: &Project) -> BTreeSet<String> {
    let name = |node: &Node| match node.relation.scope {
        Scope::Query => format!("{:?}", node.column),
        _ => node.to_string(),
    };
    let mut edges = BTreeSet::new();
    for link in project.graph().links() {
        let via: Vec<&str> = link.via.iter().map(|step| &*step.sql).collect();
        edges.insert(format!(
            "{} <- {} {} {via:?}",
            name(&link.target),
            name(&link.source),
            link.kind
        ));
    }
    edges
}

fn has_edge(graph: &StoredGraph, start: &str) -> bool {
    edges(&graph.project().unwrap())
        .iter()
        .any(|edge| edge.starts_with(start))
}

fn postgres() -> StoredGraph {
    StoredGraph::in_memory(&Analyzer::new(Dialect::Postgres)).unwrap()
}

fn reloaded(graph: &StoredGraph) -> StoredGraph {
    StoredGraph::from_bytes(&graph.to_bytes().unwrap()).unwrap()
}

/// A server's log in which one session ran each of `statements`.
fn log_of(dialect: Dialect, statements: &[&str]) -> SqlFile {
    let line = |sql: &&str| match dialect {
        Dialect::Postgres => format!("2026-01-31 09:00:00 UTC [1] LOG:  statement: {sql}\n"),
        _ => format!("2026-01-31T09:00:00Z\t1 Query\t{sql}\n"),
    };
    SqlFile::new(
        "server.log",
        &String::from_iter(statements.iter().map(line)),
    )
}

fn scripts(dialect: Dialect, rng: &mut Rng) -> Vec<SqlFile> {
    let mut texts = Vec::new();
    for schema in ["public", "other"] {
        for table in 0..3 {
            texts.push(format!(
                "CREATE TABLE {schema}.t{table} (a int, b int, c text)"
            ));
        }
    }
    texts.push("CREATE VIEW public.v0 AS SELECT * FROM public.t0 WHERE c <> 'x'".into());
    texts
        .push("CREATE VIEW public.v1 AS SELECT v0.* FROM public.v0 JOIN other.t1 USING (a)".into());
    texts.push(match dialect {
        Dialect::Postgres => "CREATE PROCEDURE public.fill(name text) LANGUAGE plpgsql AS
            $$ BEGIN EXECUTE format('INSERT INTO %I (a) SELECT b FROM other.t2', name); END $$".into(),
        _ => "CREATE TRIGGER public.copies AFTER INSERT ON public.t1 FOR EACH ROW INSERT INTO other.t2 (b) VALUES (NEW.a)".into(),
    });
    rng.shuffle(&mut texts);
    let file = |(index, text): (usize, &String)| SqlFile::new(&format!("script{index}.sql"), text);
    texts.iter().enumerate().map(file).collect()
}

fn logged_sql(dialect: Dialect, rng: &mut Rng) -> String {
    let (n, m, value) = (rng.usize(..3), rng.usize(..3), rng.u32(..1000));
    let schema = ["public", "other"][rng.usize(..2)];
    match (rng.usize(..18), dialect) {
        (0, _) => format!("SELECT a + {value} AS q{n} FROM t{n} WHERE c = 'v{value}'"),
        (1, _) => format!("SELECT a AS g, b AS h FROM t{n} ORDER BY {}", 1 + m % 2),
        (2, _) => format!("INSERT INTO t{n} SELECT * FROM t{m} WHERE b > {value}"),
        (3, _) => {
            format!("CREATE TEMPORARY TABLE tmp AS SELECT b AS x FROM t{n} WHERE a = {value}")
        }
        (4 | 5, _) => format!("INSERT INTO t{n} (a) SELECT x FROM tmp"),
        (6, _) => format!("CREATE TABLE d{n} AS SELECT a, b + 7 AS b FROM t{m}"),
        (7, _) => format!("DROP TABLE IF EXISTS d{n}"),
        (8, _) => format!("ALTER TABLE d{n} RENAME TO d{m}"),
        (9, _) => format!("INSERT INTO t{n} (a, b) SELECT * FROM d{m}"),
        (10, _) => {
            format!("CREATE OR REPLACE VIEW w{n} AS SELECT a, concat(c, 'v{value}') AS c FROM t{m}")
        }
        (11, _) => format!("UPDATE w{n} SET a = a + {value}"),
        (12, _) => format!("ALTER TABLE d{n} RENAME COLUMN b TO e"),
        (13, Dialect::Postgres) => format!("SET search_path = '{schema}'"),
        (14, Dialect::Postgres) => format!("CALL public.fill('t{n}')"),
        (15, Dialect::Postgres) => format!("COPY t{n} TO '/data/{m}.csv'"),
        (16, Dialect::Postgres) => format!(
            "CREATE OR REPLACE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT b + $1 FROM t{n} WHERE c = ''{value}'''"
        ),
        (_, Dialect::Postgres) => format!("UPDATE t{n} SET b = f(a)"),
        (13 | 14, _) => format!("USE {schema}"),
        (15, _) => format!("SET @v = (SELECT max(a) FROM t{n})"),
        _ => format!("UPDATE t{n} SET b = @v + {value}"),
    }
}

/// A line of the server's log. PostgreSQL's may be followed by the error that it met.
fn log_lines(dialect: Dialect, rng: &mut Rng) -> String {
    let (session, sql) = (rng.usize(1..4), logged_sql(dialect, rng));
    let time = "2026-01-31T09:00:00Z";
    let ran = |sql: &str| format!("{time} [{session}] LOG:  statement: {sql}\n");
    // A statement counts at the place of its session's last line.
    let done = format!("{time} [{session}] LOG:  duration: 1.0 ms\n");
    match (rng.usize(..16), dialect) {
        (0, Dialect::Postgres) => {
            format!("{time} [{session}] LOG:  disconnection: session time: 0:00:01\n")
        }
        (1, Dialect::Postgres) => ran("BEGIN") + &ran(&sql) + &ran("ROLLBACK") + &done,
        (2, Dialect::Postgres) => {
            ran("BEGIN")
                + &ran("SET LOCAL search_path = other")
                + &ran(&sql)
                + &ran("COMMIT")
                + &done
        }
        (_, Dialect::Postgres) => ran(&sql) + &done,
        (0, _) => format!("{time}\t{session} Quit\t\n{time}\t{session} Init DB\tpublic\n"),
        _ => format!("{time}\t{session} Query\t{sql}\n"),
    }
}

#[test]
fn adding_in_any_batches_equals_analysing_at_once() {
    for seed in 0..24 {
        let rng = &mut Rng::with_seed(seed);
        let dialect = [Dialect::Postgres, Dialect::MySql][seed as usize % 2];
        let analyzer = Analyzer::new(dialect).with_search_path(["public"]);
        let scripts = scripts(dialect, rng);
        let lines: Vec<String> = (0..60).map(|_| log_lines(dialect, rng)).collect();
        // Each part of the log keeps its lines' numbers. It starts with a statement, as one with none is refused.
        let part = |from: usize, to: usize| {
            let before = "\n".repeat(lines[..from].concat().lines().count());
            let first = match dialect {
                Dialect::Postgres => "[9] LOG:  statement: SELECT 1\n",
                _ => "\t\t9 Query\tSELECT 1\n",
            };
            SqlFile::new(
                "server.log",
                &(first.to_owned() + &before + &lines[from..to].concat()),
            )
        };
        let all = [scripts.clone(), vec![part(0, lines.len())]].concat();
        let at_once = StoredGraph::in_memory(&analyzer).unwrap();
        at_once.add_files(&all).unwrap();

        let mut batches: Vec<Vec<SqlFile>> = Vec::new();
        let mut shuffled = scripts;
        rng.shuffle(&mut shuffled);
        batches.extend(shuffled.chunks(rng.usize(1..5)).map(<[_]>::to_vec));
        let mut from = 0;
        while from < lines.len() {
            let to = rng.usize(from + 1..from + 20).min(lines.len());
            batches.push(vec![part(from, to)]);
            from = to;
        }
        let folder = TempDir::new().unwrap();
        let mut graph = StoredGraph::in_memory(&analyzer).unwrap();
        for batch in batches {
            graph.add_files(&batch).unwrap();
            match rng.usize(..8) {
                0 => _ = graph.project().unwrap(),
                1 => {
                    graph.save(folder.path().join("graph.db")).unwrap();
                    graph = StoredGraph::open(folder.path().join("graph.db")).unwrap();
                }
                2..6 => graph = reloaded(&graph),
                _ => {}
            }
        }
        let (built, cached) = (graph.project().unwrap(), graph.project().unwrap());
        assert!(built.graph() == cached.graph(), "seed {seed}");
        assert!(
            built.graph() == at_once.project().unwrap().graph(),
            "seed {seed}\n{}",
            lines.concat()
        );
        let (found, expected) = (
            edges(&built),
            edges(&Project::load(&analyzer, &all).unwrap()),
        );
        let differences: Vec<_> = found
            .symmetric_difference(&expected)
            .map(|it| (found.contains(it), it))
            .collect();
        assert!(
            differences.is_empty(),
            "seed {seed}: {differences:#?}\n{}",
            lines.concat()
        );
        assert!(found.len() > 30, "seed {seed}");
    }
}

#[test]
fn a_statement_has_its_text_count_last_time_and_changes() {
    let graph = postgres();
    let time = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    graph
        .add_files(&[SqlFile::new(
            "s.sql",
            "-- é\nSELECT 'é'; CREATE TABLE t (a int);",
        )])
        .unwrap();
    for (id, seconds, sql) in [
        ("q1", 20, "INSERT INTO t VALUES (1)"),
        ("q2", 10, "insert  into t values (-2), (3);"),
        ("q3", 30, "ALTER TABLE t ADD b int DEFAULT 5"),
    ] {
        graph
            .add(Execution::new(sql).with_id(id).with_time(time(seconds)))
            .unwrap();
    }
    let [_, create, insert, alter] = &graph.statements().unwrap()[..] else {
        panic!("{:?}", graph.statements());
    };
    assert_eq!(
        (&*create.text, create.changes.len()),
        ("CREATE TABLE t (a int)", 1)
    );
    assert_eq!(
        (&*insert.text, insert.count, insert.last_time),
        ("INSERT INTO t VALUES (?)", 2, time(20))
    );
    assert_eq!(insert.sites[0].to_string(), "q1:1");
    assert_eq!(
        (&*alter.text, alter.changes.len()),
        ("ALTER TABLE t ADD b int DEFAULT ?", 1)
    );
    assert_eq!(graph.expire(time(99)).unwrap(), 1);
    assert!(graph.project().unwrap().find("t.b").is_ok());
}

#[test]
fn a_write_is_no_repeat_once_a_view_below_its_source_has_changed() {
    let mut graph = postgres();
    for sql in [
        "CREATE TABLE t (a int, b int)",
        "CREATE VIEW inner_view AS SELECT a AS x FROM t",
        "CREATE VIEW outer_view AS SELECT x FROM inner_view, t",
        "INSERT INTO u (y) SELECT x FROM outer_view",
        "CREATE OR REPLACE VIEW inner_view AS SELECT b AS x FROM t",
        "INSERT INTO u (y) SELECT x FROM outer_view",
        "CREATE OR REPLACE VIEW inner_view AS SELECT a AS x FROM t",
    ] {
        graph.add(Execution::new(sql)).unwrap();
        graph = reloaded(&graph);
    }
    assert!(has_edge(&graph, "public.u.y <- public.t.b identity"));
}

#[test]
fn a_session_lasts_from_call_to_call_and_is_apart_from_others() {
    let mut graph = postgres();
    for (session, sql) in [
        ("a", "SET search_path = sales"),
        ("a", "CREATE TEMP TABLE tmp AS SELECT x FROM t"),
        ("b", "CREATE TEMP TABLE tmp AS SELECT x FROM t"),
        ("a", "INSERT INTO u (y) SELECT * FROM tmp"),
        ("b", "INSERT INTO u (y) SELECT * FROM tmp"),
    ] {
        graph
            .add(Execution::new(sql).with_session(session))
            .unwrap();
        graph = reloaded(&graph);
    }
    assert!(
        has_edge(&graph, "sales.u.y <- sales.t.x") && has_edge(&graph, "public.u.y <- public.t.x")
    );
    assert!(!has_edge(&graph, "sales.u.y <- public") && !has_edge(&graph, "public.u.y <- sales"));
}

#[test]
fn a_merge_adds_counts_and_lets_the_parts_see_each_others_schema() {
    let (first, second) = (postgres(), postgres());
    first
        .add(Execution::new(
            "CREATE TABLE t (a int); BEGIN; SELECT a FROM t WHERE a = 1; COMMIT",
        ))
        .unwrap();
    second
        .add(Execution::new(
            "SELECT a FROM t WHERE a = 2; CREATE TABLE u AS SELECT * FROM t",
        ))
        .unwrap();
    first.merge(&second).unwrap();
    assert!(has_edge(&first, "public.u.a <- public.t.a"));
    let statements = first.statements().unwrap();
    let counts: BTreeSet<_> = statements
        .iter()
        .map(|it| (&it.text[..14], it.count))
        .collect();
    assert_eq!(
        counts,
        [
            ("CREATE TABLE t", 1),
            ("CREATE TABLE u", 1),
            ("SELECT a FROM ", 2)
        ]
        .into()
    );
    let other = StoredGraph::in_memory(&Analyzer::new(Dialect::MySql)).unwrap();
    assert!(
        first
            .merge(&other)
            .unwrap_err()
            .to_string()
            .contains("another dialect")
    );
}

#[test]
fn a_later_rollback_takes_back_the_ddl_of_its_transaction() {
    let mut graph = postgres();
    for sql in [
        "CREATE TABLE t (a int); CREATE VIEW v AS SELECT a FROM t",
        "BEGIN",
        "DROP VIEW v",
        "CREATE VIEW w AS SELECT a FROM t",
        "ROLLBACK",
        "CREATE TABLE u AS SELECT * FROM v",
    ] {
        graph.add(Execution::new(sql).with_session("a")).unwrap();
        graph = reloaded(&graph);
    }
    assert!(
        has_edge(&graph, "public.v.a <- public.t.a")
            && has_edge(&graph, "public.u.a <- public.v.a")
    );
    assert!(!has_edge(&graph, "public.w.a"));
}

/// The file is never made anew: what users have stored must open in every later release.
#[test]
fn a_file_of_format_1_opens_and_goes_on() {
    let graph = StoredGraph::from_bytes(include_bytes!("format-1.db")).unwrap();
    assert!(has_edge(&graph, "public.mails.mail <- public.users.email"));
    assert!(has_edge(&graph, "sales.copy.a <- public.mails.mail"));
    let repeat = Execution::new("SELECT id FROM public.users WHERE id IN (7, 8)");
    assert_eq!(graph.add(repeat).unwrap().statements, 0);
    let later = Execution::new("CREATE TABLE later AS SELECT * FROM tmp").with_session("7");
    graph.add(later).unwrap();
    assert!(has_edge(&graph, "sales.later.mail <- public.mails.mail"));
}

#[test]
fn what_lasts_for_a_transaction_ends_with_sql_that_is_in_none() {
    let statements = [
        "SET LOCAL search_path = other; INSERT INTO u1 (a) SELECT a FROM t",
        "INSERT INTO u2 (a) SELECT a FROM t",
        "SELECT set_config('search_path', 'other', true)",
        "CREATE TEMP TABLE t ON COMMIT DROP AS SELECT b AS a FROM s; INSERT INTO u3 (a) SELECT a FROM t",
        "INSERT INTO u4 (a) SELECT a FROM t",
        "BEGIN",
        "SET LOCAL search_path = other",
        "INSERT INTO u5 (a) SELECT a FROM t",
        "COMMIT",
    ];
    let log = [log_of(Dialect::Postgres, &statements)];
    let (logged, sent) = (postgres(), postgres());
    logged.add_files(&log).unwrap();
    for sql in statements {
        sent.add(Execution::new(sql).with_session("1")).unwrap();
    }
    let direct = Project::load(&Analyzer::new(Dialect::Postgres), &log).unwrap();
    for project in [direct, logged.project().unwrap(), sent.project().unwrap()] {
        let found = edges(&project);
        for edge in [
            "other.u1.a <- other.t.a",
            "public.u2.a <- public.t.a",
            "public.u3.a <- public.s.b",
            "public.u4.a <- public.t.a",
            "other.u5.a <- other.t.a",
        ] {
            assert!(
                found.iter().any(|it| it.starts_with(edge)),
                "{edge} in {found:#?}"
            );
        }
    }
}
