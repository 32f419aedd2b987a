//! The logs and digests that real servers write.

use std::time::Duration;

use lineage_connect::Address;
use lineage_connect::mysql::prelude::Queryable;

use crate::logs::flows;
use crate::servers::{postgres, setting};
use crate::{folder, run, run_in};

/// The flows of `log` that have `mark` in them. Other tests write to the same log.
fn flows_with(mark: &str, dialect: &str, name: &str, log: &str) -> Vec<String> {
    let args = format!("analyze -d {dialect} -f jsonl {name}");
    let run = run_in(folder(&[(name, log)]), &args, "");
    assert!(!run.out.contains("ann@example"), "{}", run.out);
    let mut flows = flows(&run.out);
    flows.retain(|flow| flow.contains(mark));
    flows
}

#[test]
#[ignore = "needs a server"]
fn postgres_three_logs_say_the_same() {
    let (url, mut admin) = postgres("logged");
    let setup = "CREATE SCHEMA one; CREATE SCHEMA two;
        CREATE TABLE one.logged (a int UNIQUE, b int, c text); CREATE TABLE two.logged (LIKE one.logged);
        INSERT INTO one.logged VALUES (1, 0), (2, 0);
        ALTER DATABASE logged SET log_statement = 'all'; ALTER DATABASE logged SET log_min_duration_statement = 0";
    admin.batch_execute(setup).unwrap();
    let mut sessions = [(); 2].map(|()| Address::parse(&url).unwrap().postgres().unwrap());
    for (session, sql, succeeds) in [
        (0, "SET search_path = one", true),
        (1, "SET search_path = two", true),
        (0, "BEGIN", true),
        (0, "UPDATE logged SET c = a", true),
        (
            1,
            "UPDATE logged -- why\n\tSET b = a\nWHERE c = 'ann@example'",
            true,
        ),
        (0, "UPDATE logged\nSET a = b", false),
        (1, "SELEC", false),
        (0, "COMMIT", true),
    ] {
        assert_eq!(
            sessions[session].batch_execute(sql).is_ok(),
            succeeds,
            "{sql}"
        );
    }
    sessions[0]
        .query("SELECT b\nFROM logged WHERE c = $1", &[&"ann@example"])
        .unwrap();
    sessions[0].batch_execute("SELECT 'the last line'").unwrap();

    for (format, name) in [
        ("stderr", "pg.log"),
        ("csvlog", "pg.csv"),
        ("jsonlog", "pg.json"),
    ] {
        let mut log = String::new();
        // Another process writes the log.
        for _ in 0..600 {
            let read = "SELECT pg_read_binary_file(pg_current_logfile($1))";
            let bytes: Vec<u8> = admin.query_one(read, &[&format]).unwrap().get(0);
            log = String::from_utf8_lossy(&bytes).into();
            if log.contains("the last line") {
                break;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        let expected = ["two.logged.b <- two.logged.a", "b <- one.logged.b"];
        assert_eq!(
            flows_with("logged", "postgres", name, &log),
            expected,
            "{format}"
        );
    }
}

#[test]
#[ignore = "needs a server"]
fn mysqls_two_logs_follow_each_session() {
    let [general, slow] =
        ["general", "slow"].map(|name| format!("{}/{name}.log", setting("LINEAGE_TEST_FOLDER")));
    let connect = |path: &str| {
        Address::parse(&(setting("LINEAGE_TEST_MYSQL") + path))
            .unwrap()
            .mysql()
            .unwrap()
    };
    let mut admin = connect("");
    let setup = format!(
        "CREATE DATABASE logged_one; CREATE DATABASE logged_two;
         CREATE TABLE logged_one.t (a int, b text); CREATE TABLE logged_two.t (a int, b text);
         SET GLOBAL general_log_file = '{general}', slow_query_log_file = '{slow}';
         SET GLOBAL general_log = 1, slow_query_log = 1, log_slow_extra = 1"
    );
    for statement in setup.split(';') {
        admin.query_drop(statement).unwrap();
    }
    let mut sessions = [(); 2].map(|()| connect("/logged_one"));
    for (session, sql, succeeds) in [
        (0, "SET long_query_time = 0", true),
        (1, "SET long_query_time = 0", true),
        (1, "USE logged_two", true),
        (0, "UPDATE t\nSET b = a WHERE b = 'ann@example'", true),
        (1, "PREPARE s FROM 'SELECT a FROM t'", true),
        (1, "EXECUTE s", true),
        (0, "SELECT missing FROM t", false),
    ] {
        assert_eq!(sessions[session].query_drop(sql).is_ok(), succeeds, "{sql}");
        // The slow log is written after the reply, and before the next command.
        sessions[session].query_drop("DO 1").unwrap();
    }
    admin
        .query_drop("SET GLOBAL general_log = 0, slow_query_log = 0")
        .unwrap();

    let expected = [
        "logged_one.t.b <- logged_one.t.a",
        "a <- logged_two.t.a",
        "missing <- logged_one.t.missing",
    ];
    for (path, expected) in [(general, &expected[..]), (slow, &expected[..2])] {
        let log = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        assert_eq!(
            flows_with("logged_", "mysql", "mysql.log", &log),
            expected,
            "{path}"
        );
    }
}

#[test]
#[ignore = "needs a server"]
fn a_digest_has_the_lineage_of_its_statement_or_fails() {
    let url = setting("LINEAGE_TEST_MYSQL") + "/mysql";
    let mut server = Address::parse(&url).unwrap().mysql().unwrap();
    let mut digest_of = |sql: &str| -> String {
        server
            .exec_first("SELECT statement_digest_text(?)", (sql,))
            .unwrap()
            .unwrap()
    };
    let analyze = |sql: &str| run("analyze -d mysql -f jsonl --strict -", sql);
    for sql in [
        "select count(distinct month) as n, user.name from user where day > current_date - interval 1 day",
        "insert into t (a, b, c, d) select 1, 2, 3, cast(x as decimal(5, 2)) from language",
        "select a, b, c, d from t union distinct select 1, 2, 3, concat(_utf8mb4'x', e) from u where f = @v",
        "select j.x from t, json_table(t.doc, '$' columns (x varchar(9) path '$.x')) as j",
    ] {
        let digest = digest_of(sql);
        let run = analyze(&digest);
        assert_eq!(
            (run.code, flows(&run.out)),
            (0, flows(&analyze(sql).out)),
            "{digest}: {}",
            run.err
        );
    }
    // Wherever the server's buffer ends, what is left does not pass for the whole.
    for width in 1..20 {
        let conditions = "and c is not null ".repeat(200);
        let digest = digest_of(&format!(
            "select {} from t where b = 1 {conditions}",
            "a".repeat(width)
        ));
        assert!(
            analyze(&digest).err.contains("cut this digest off"),
            "{digest}"
        );
    }
}
