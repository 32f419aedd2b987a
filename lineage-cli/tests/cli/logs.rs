//! Query logs, as input to every command.

use serde_json::json;

use crate::{folder, run_in};

/// What each statement of the output of `analyze -f jsonl` copies or computes: `target <- source`.
pub fn flows(out: &str) -> Vec<String> {
    let mut flows = Vec::new();
    for line in out.lines() {
        let statement: serde_json::Value = serde_json::from_str(line).unwrap();
        for edge in statement["edges"].as_array().unwrap() {
            let [source, target] = [&edge["source"], &edge["target"]].map(|end| {
                let parts = end["relation"].as_array().into_iter().flatten();
                let parts = parts
                    .chain([&end["column"]])
                    .filter_map(|part| part.as_str());
                parts.collect::<Vec<_>>().join(".")
            });
            if edge["target"]["column"].is_string() {
                flows.push(format!("{target} <- {source}"));
            }
        }
    }
    flows
}

/// PostgreSQL's plain log of messages, each written as `PID LABEL text`.
fn plain_log(messages: &str) -> String {
    let mut log = String::new();
    for message in messages.trim().lines() {
        let (pid, rest) = message.trim().split_once(' ').unwrap();
        let rest = match rest.split_once(' ').unwrap_or((rest, "")) {
            (label @ ("ERROR" | "FATAL" | "LOG" | "DETAIL" | "STATEMENT"), text) => {
                format!("{label}:  {text}")
            }
            _ => format!("LOG:  statement: {rest}"),
        };
        log += &format!(
            "2026-01-31 09:00:00.000 UTC [{pid}] {}\n",
            rest.replace("\\n", "\n\t")
        );
    }
    log
}

fn analyzed(dialect: &str, name: &str, log: &str) -> Vec<String> {
    let run = run_in(
        folder(&[(name, log)]),
        &format!("analyze -d {dialect} -f jsonl {name}"),
        "",
    );
    assert_eq!((run.code, run.err.as_str()), (0, ""));
    flows(&run.out)
}

fn postgres(messages: &str) -> Vec<String> {
    analyzed("postgres", "pg.log", &plain_log(messages))
}

#[test]
fn a_statement_that_failed_did_nothing() {
    let flows = postgres(
        "1 UPDATE t SET a = failed
         2 UPDATE t SET a = other
         1 ERROR deadlock detected
         1 STATEMENT UPDATE t SET a = failed
         2 ERROR syntax error at or near \"SELEC\"
         2 STATEMENT SELEC
         3 UPDATE t SET a = before; COMMIT; UPDATE t SET a = sent_together; SELECT 1 / 0
         3 ERROR division by zero
         3 STATEMENT UPDATE t SET a = before; COMMIT; UPDATE t SET a = sent_together; SELECT 1 / 0",
    );
    assert_eq!(
        flows,
        [
            "public.t.a <- public.t.other",
            "public.t.a <- public.t.before"
        ]
    );
}

#[test]
fn of_a_transaction_that_is_rolled_back_only_the_queries_count() {
    let flows = postgres(
        "1 BEGIN
         1 SET LOCAL search_path = tenant
         2 BEGIN
         1 UPDATE t SET a = aborted
         2 UPDATE t SET a = kept
         2 SAVEPOINT s
         2 UPDATE t SET a = after_savepoint
         1 SELECT seen FROM t
         2 ERROR syntax error
         2 ROLLBACK TO s
         1 ERROR syntax error
         1 COMMIT
         2 COMMIT
         1 SELECT later FROM t
         3 BEGIN
         3 UPDATE t SET a = deferred
         3 COMMIT
         3 ERROR violates a deferred constraint
         3 STATEMENT COMMIT
         4 BEGIN
         4 UPDATE t SET a = abandoned
         4 LOG disconnection: session time: 0:00:01",
    );
    assert_eq!(
        flows,
        [
            "seen <- tenant.t.seen",
            "public.t.a <- public.t.kept",
            "later <- public.t.later"
        ]
    );
}

#[test]
fn a_run_counts_once_and_its_parameters_are_left_out() {
    let log = plain_log(
        "1 LOG duration: 0.1 ms  parse s1: SELECT a\\nFROM t WHERE b = $1
         1 LOG duration: 0.1 ms  bind s1: SELECT a\\nFROM t WHERE b = $1
         1 LOG execute s1: SELECT a\\nFROM t WHERE b = $1
         1 DETAIL Parameters: $1 = 'ann\\n@example.com'
         1 LOG duration: 0.1 ms
         1 LOG execute fetch from s1: SELECT a\\nFROM t WHERE b = $1
         1 LOG 00000: duration: 0.1 ms  statement: SELECT c FROM t WHERE b = 'bob@example.com'
         1 LOG statement: SELECT raised FROM t
         1 STATEMENT CALL p()",
    );
    let folder = folder(&[]);
    for log in [
        log.clone(),
        format!("\u{feff}{}", log.replace('\n', "\r\n")),
    ] {
        let out = run_in(
            &folder,
            "analyze -d postgres -f jsonl --log-format stderr -",
            log,
        )
        .out;
        assert_eq!(flows(&out), ["a <- public.t.a", "c <- public.t.c"]);
        assert!(
            !out.contains("example.com") && out.contains("b = ?"),
            "{out}"
        );
    }
}

#[test]
fn each_session_has_its_own_temporary_tables() {
    let log = plain_log(
        "1 CREATE TEMP TABLE work AS SELECT email AS x FROM people
         2 CREATE TEMP TABLE work AS SELECT total AS x FROM orders
         3 INSERT INTO other (x) SELECT x FROM work
         1 INSERT INTO letters (x) SELECT * FROM work
         2 INSERT INTO sums (x) SELECT * FROM work
         1 LOG disconnection: session time: 0:00:01
         1 BEGIN
         1 CREATE TEMP TABLE work ON COMMIT DROP AS SELECT phone AS x FROM people
         1 INSERT INTO calls (x) SELECT * FROM work
         1 COMMIT
         1 CREATE TEMP TABLE work AS SELECT fax AS x FROM people
         1 INSERT INTO faxes (x) SELECT * FROM work",
    );
    let folder = folder(&[("pg.log.1", &log)]);
    for (source, target) in [
        ("people.email", "letters"),
        ("orders.total", "sums"),
        ("public.work.x", "other"),
        ("people.phone", "calls"),
        ("people.fax", "faxes"),
    ] {
        let answer = run_in(
            &folder,
            &format!("impact -d postgres -f json {source} pg.log.1"),
            "",
        )
        .json();
        let reached: Vec<_> = answer["columns"]
            .as_array()
            .unwrap()
            .iter()
            .map(|column| &column["relation"][1])
            .collect();
        assert_eq!(reached, [target], "{source}");
    }
}

#[test]
fn home_is_the_first_database_whose_own_tables_are_used() {
    let line = |session: &str, database: &str, sql: &str| {
        let message = format!("statement: {sql}");
        json!({"session_id": session, "dbname": database, "error_severity": "LOG", "message": message}).to_string() + "\n"
    };
    let log = line(
        "1",
        "postgres",
        "SELECT count(*) > 0 FROM pg_stat_activity WHERE false",
    ) + &line("2", "shop", "SELECT a -- why\nFROM t\nWHERE\nb")
        + &line("3", "mail", "SELECT a FROM t");
    assert_eq!(
        analyzed("postgres", "pg.json", &log)[1..],
        ["a <- public.t.a", "a <- mail.public.t.a"]
    );
    let answer = run_in(
        folder(&[("pg.json", &log)]),
        "analyze -d postgres -f json pg.json",
        "",
    )
    .json();
    let second = &answer["statements"][1];
    assert_eq!(
        json!([
            second["span"]["line"],
            second["end"]["line"],
            second["log"]["session"]
        ]),
        json!([2, 2, "2"])
    );
}

#[test]
fn mysqls_general_log_follows_each_thread() {
    let log = "mysqld, Version: 9.6.0 (x). started with:\nTcp port: 3306  Unix socket: s\nTime    Id Command    Argument
2026-01-31T09:00:00.1Z\t    7 Connect\tann@localhost on shop using TCP/IP
2026-01-31T09:00:00.1Z\t    8 Connect\tann@localhost on  using TCP/IP
2026-01-31T09:00:00.1Z\t    8 Init DB\tmail
260131  9:00:00\t    8 Query\tSET sql_mode = 'ANSI_QUOTES'
\t\t    7 Query\tSELECT a
FROM t
\t\t    8 Query\tPREPARE s FROM ...
\t\t    8 Prepare\tSELECT \"b\" FROM t WHERE c = ?
\t\t    8 Query\tEXECUTE s USING @c
\t\t    8 Execute\tSELECT \"b\" FROM t WHERE c = 1
\t\t    7 Query\tSELECT \"b\" FROM t
\t\t    7 Quit\t
";
    assert_eq!(
        analyzed("mysql", "host.log", log),
        ["a <- shop.t.a", "b <- mail.t.b"]
    );
}

#[test]
fn mysqls_slow_log_names_a_database_only_when_it_changes() {
    let entry = |thread: u32, error: u32, database: &str, sql: &str| {
        format!(
            "# Time: 2026-01-31T09:00:00.1Z\n# User@Host: ann[ann] @ localhost []  Id:    {thread}\n\
             # Query_time: 0.1  Errno: {error} Killed: 0\n{database}SET timestamp=1;\n{sql};\n"
        )
    };
    let log = entry(1, 0, "use shop;\n", "SELECT a\n# why\nFROM t")
        + &entry(2, 1054, "", "SELECT failed FROM t")
        + &entry(2, 0, "", "SELECT b FROM t")
        + &entry(3, 0, "use mail;\n", "SELECT c FROM t")
        + &entry(3, 0, "", "# administrator command: Quit");
    assert_eq!(
        analyzed("mysql", "slow.log", &log),
        ["a <- shop.t.a", "b <- shop.t.b", "c <- mail.t.c"]
    );
}

#[test]
fn a_migration_breaks_a_logged_query_once() {
    let log = plain_log(
        "1 SET search_path = app
         2 SELECT b FROM t
         1 SELECT b FROM t WHERE a = 1
         1 SELECT b FROM t WHERE a = 2",
    );
    let folder = folder(&[
        (
            "schema.sql",
            "CREATE TABLE t (b int); CREATE SCHEMA app; CREATE TABLE app.t (a int, b int)",
        ),
        ("drop.sql", "ALTER TABLE app.t DROP b"),
        ("pg.log", &log),
        (
            "top.csv",
            "query\nSELECT a FROM app.t\nSELECT b + 1 FROM app.t\nDROP TABLE app.t",
        ),
    ]);
    let answer = run_in(
        &folder,
        "check -d postgres -f json drop.sql schema.sql pg.log top.csv",
        "",
    )
    .json();
    let findings = answer["findings"].as_array().unwrap().iter();
    let places: Vec<_> = findings
        .map(|found| json!([found["file"], found["span"]["line"]]))
        .collect();
    assert_eq!(
        places,
        [json!(["pg.log", 3]), json!(["top.csv", 3])],
        "{answer}"
    );
    let answer = run_in(
        &folder,
        "impact -d postgres -f json app.t.b schema.sql pg.log",
        "",
    )
    .json();
    assert_eq!(answer["columns"].as_array().unwrap().len(), 1, "{answer}");
}

#[test]
fn a_log_that_says_nothing_is_no_answer() {
    let log = plain_log("1 LOG checkpoint starting: time");
    let folder = folder(&[
        ("pg.log", &log),
        ("cut.json", "{\"error_severity\": \"LOG\", \"mess"),
    ]);
    for (args, code, reason) in [
        ("-d postgres pg.log", 2, "log_statement"),
        ("-d mysql pg.log", 2, "it is a log of postgres"),
        ("-d postgres cut.json", 1, "cut off"),
    ] {
        let run = run_in(&folder, &format!("analyze {args}"), "");
        assert!(run.code == code && run.err.contains(reason), "{}", run.err);
    }
}

#[test]
fn a_folders_logs_are_read_only_when_a_format_is_given() {
    let folder = folder(&[
        ("a.sql", "SELECT a FROM t"),
        ("b.csv", "query\nSELECT b FROM t"),
    ]);
    let read = |options: &str| {
        flows(
            &run_in(
                &folder,
                &format!("analyze -d mysql -f jsonl . {options}"),
                "",
            )
            .out,
        )
    };
    assert_eq!(read(""), ["a <- t.a"]);
    assert_eq!(read("--log-format csv"), ["a <- t.a", "b <- t.b"]);
}

#[test]
fn ddl_is_seen_by_the_next_statement_of_any_session() {
    let flows = postgres(
        "1 CREATE TABLE t (a int)
         2 SELECT * FROM t
         2 ALTER TABLE t RENAME a TO b
         1 SELECT * FROM t",
    );
    assert_eq!(flows, ["a <- public.t.a", "b <- public.t.b"]);
}
