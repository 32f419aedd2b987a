//! `lineage index`, and questions with `--graph`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::{folder, run_in};

const SCHEMA: &str = "CREATE TABLE t (a int, b int);\nCREATE TABLE u (a int, b int);\n";

/// The output of a command that must pass.
fn passes(at: impl AsRef<Path>, args: &str) -> String {
    let run = run_in(at, args, "");
    assert_eq!(run.code, 0, "{args}: {}{}", run.out, run.err);
    run.out
}

/// The message of a command that must be refused.
fn refused(at: impl AsRef<Path>, args: &str) -> String {
    let run = run_in(at, args, "");
    assert_eq!(run.code, 2, "{args}: {}{}", run.out, run.err);
    run.err
}

/// Lines of PostgreSQL's plain log, each from a day of January, a session and SQL.
fn log(lines: &[(u32, u32, &str)]) -> String {
    let line = |(day, session, sql): &(u32, u32, &str)| {
        format!("2026-01-{day:02} 09:00:00.000 UTC [{session}] LOG:  statement: {sql}\n")
    };
    lines.iter().map(line).collect()
}

fn holds(file: impl AsRef<Path>, text: &str) -> bool {
    String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text)
}

/// `lineage index` of `scripts` and of the JSON Lines that it is sent.
fn writer(at: &Path, scripts: &[&str]) -> Child {
    Command::new(env!("CARGO_BIN_EXE_lineage"))
        .current_dir(at)
        .args("index -d postgres --graph g.db --log-format jsonl -".split(' '))
        .args(scripts)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

#[test]
fn questions_get_the_answers_that_the_files_give() {
    let views = "CREATE VIEW v AS SELECT a + 1 AS x, now() AS at FROM t WHERE b > 0;\nINSERT INTO u SELECT x, 1 FROM v;\nCOMMENT ON COLUMN t.a IS 'no password @pii'";
    let at = folder(&[
        ("db/views.sql", views),
        ("db/x.sql", SCHEMA),
        ("m.sql", "ALTER TABLE t DROP a"),
    ]);
    passes(&at, "index -d postgres db/views.sql --graph g.db");
    passes(&at, "index db/x.sql --graph g.db");
    for question in [
        "impact -f json t.a",
        "origin u.a v.x",
        "tags",
        "incremental -f json",
        "analyze -f dot",
        "analyze -f html",
        "check -f json m.sql",
    ] {
        let expected = run_in(&at, &format!("{question} -d postgres db"), "");
        assert!(!expected.out.is_empty(), "{question}: {}", expected.err);
        let stored = run_in(&at, &format!("{question} --graph g.db"), "");
        assert_eq!(
            (stored.out, stored.code),
            (expected.out, expected.code),
            "{question}: {}",
            stored.err
        );
    }
    assert!(passes(&at, "analyze -f openlineage --graph g.db").contains("INSERT INTO u"));
    passes(&at, "diff --graph g.db db");
    fs::write(
        at.path().join("db/views.sql"),
        views.replace("a + 1", "b + 1"),
    )
    .unwrap();
    let diff = run_in(&at, "diff --graph g.db db", "");
    assert!(
        diff.code == 1 && diff.out.contains("public.v.x"),
        "{}",
        diff.out
    );
    assert!(refused(&at, "analyze --graph g.db").contains("--format dot"));
    assert!(refused(&at, "check db/x.sql --graph g.db").contains("holds the migration"));
}

#[test]
fn an_edited_or_deleted_file_leaves_no_edges() {
    let at = folder(&[
        ("db/a.sql", SCHEMA),
        ("db/b.sql", "INSERT INTO u (a) SELECT a FROM t"),
        ("db/c.sql", "CREATE VIEW v AS SELECT * FROM t"),
    ]);
    passes(&at, "index -d postgres db --graph g.db");
    assert_eq!(passes(&at, "index db --graph g.db"), "nothing is new\n");
    fs::write(
        at.path().join("db/b.sql"),
        "INSERT INTO u (b) SELECT a FROM t",
    )
    .unwrap();
    fs::write(
        at.path().join("db/a.sql"),
        SCHEMA.replace("b int", "b int, c int"),
    )
    .unwrap();
    passes(at.path().join("db"), "index ./a.sql b.sql --graph ../g.db");
    let impact = passes(&at, "impact t.a --graph g.db");
    assert!(
        impact.contains("u.b") && !impact.contains("u.a"),
        "{impact}"
    );
    assert!(passes(&at, "impact t.c --graph g.db").contains("v.c"));
    fs::remove_file(at.path().join("db/c.sql")).unwrap();
    assert!(passes(&at, "index db --graph g.db").contains("removed 1 deleted file"));
    assert!(!passes(&at, "impact t.c --graph g.db").contains("v.c"));
    assert_eq!(
        passes(&at, "index --remove db/b.sql --graph g.db"),
        "removed 1 file\n"
    );
    assert!(!passes(&at, "impact t.a --graph g.db").contains("u.b"));
}

#[test]
fn a_log_is_counted_once_as_it_grows_and_then_expires() {
    let first = log(&[
        (1, 7, "CREATE TABLE w (a int)"),
        (1, 7, "INSERT INTO w SELECT b FROM t"),
        (2, 7, "INSERT INTO u (a) SELECT a FROM t WHERE b IN (1)"),
    ]);
    let at = folder(&[
        ("s.sql", SCHEMA),
        ("pg.log", &first),
        ("m.sql", "DROP TABLE u"),
    ]);
    passes(&at, "index -d postgres s.sql pg.log --graph g.db");
    let more = log(&[(9, 8, "insert into u (a) select a from t where b in (2, 3)")]);
    fs::write(at.path().join("pg.log.1"), first + &more).unwrap();
    assert_eq!(
        passes(&at, "index pg.log.1 --graph g.db"),
        "counted 1 run, with 0 new statements\n"
    );
    assert_eq!(
        passes(&at, "index pg.log pg.log.1 --graph g.db"),
        "nothing is new\n"
    );
    let listed =
        "2  2026-01-09T09:00:00Z  INSERT INTO u (a) SELECT a FROM t WHERE b IN (?)  pg.log:3";
    assert!(passes(&at, "index --list --graph g.db").contains(listed));
    assert!(refused(&at, "check m.sql --graph g.db").contains("Check against the logs"));

    assert!(passes(&at, "impact t.b --graph g.db").contains("w.a"));
    assert_eq!(
        passes(&at, "index --expire 2026-01-05 --graph g.db"),
        "expired 1 statement\n"
    );
    assert!(!passes(&at, "impact t.b --graph g.db").contains("w.a"));
    assert!(passes(&at, "impact t.a --graph g.db").contains("u.a"));
    passes(&at, "origin w.a --graph g.db");
}

#[test]
fn neither_a_logs_literals_nor_any_credential_is_stored() {
    let script = "CREATE TABLE t (a int, b text, password text DEFAULT 'hidden1');
        CREATE USER ann PASSWORD 'hidden2';
        UPDATE t SET password = 'hidden3', b = 'shown1';
        CREATE FUNCTION f() RETURNS void LANGUAGE sql AS $$ UPDATE t SET b = password WHERE password = 'hidden4' $$;
        COPY t FROM 's3://ann:hidden5@bucket/shown2'; -- postgres://ann:hidden6@host
COPY t FROM stdin;\n1\thidden7\tx\n\\.\nSELECT a FROM t;";
    let logged = log(&[
        (
            1,
            1,
            "SELECT a, 'hidden8' FROM t /* hidden9 */ WHERE a = 987654321 GROUP BY 1",
        ),
        (1, 1, "CREATE VIEW v AS SELECT a FROM t WHERE b = 'hiddenA'"),
        (1, 1, "CREATE TABLE c (a varchar(20) DEFAULT 'hiddenB')"),
        (
            1,
            1,
            "DO 'BEGIN INSERT INTO c SELECT b FROM t WHERE b = ''hiddenC''; END'",
        ),
        (
            1,
            1,
            "DO $$ BEGIN EXECUTE 'UPDATE t SET a = a WHERE b = ''hiddenD'''; END $$",
        ),
        (1, 1, "ALTER USER ann PASSWORD 'hiddenE'"),
        (1, 1, "SET application_name = 'hiddenF'"),
        (1, 1, "COPY t TO 's3://ann:hiddenG@bucket/shown3'"),
        (1, 1, "SELECT a FROM t WHERE b = 'x AND b = 'hiddenH'"),
        (1, 1, "SELEC 'hiddenI'"),
        (1, 1, "DO LANGUAGE plpython3u $$ plpy.execute('hiddenJ') $$"),
    ]);
    let at = folder(&[("s.sql", script), ("pg.log", &logged)]);
    assert_eq!(
        run_in(&at, "index -d postgres s.sql pg.log --graph g.db", "").code,
        1
    );
    assert!(passes(&at, "origin c.a --graph g.db").contains("t.b"));
    let file = at.path().join("g.db");
    for secret in "123456789ABCDEFGHIJ"
        .chars()
        .map(|mark| format!("hidden{mark}"))
    {
        assert!(!holds(&file, &secret), "{secret}");
    }
    assert!(!holds(&file, "987654321"));
    assert!(
        ["shown1", "shown2", "shown3"]
            .iter()
            .all(|text| holds(&file, text))
    );
}

#[test]
fn a_statement_that_is_not_read_is_still_known_by_the_words_of_its_strings() {
    let logged = log(&[(
        1,
        1,
        "DO LANGUAGE plpython3u $$ plpy.execute('select a from t') $$",
    )]);
    let at = folder(&[("s.sql", SCHEMA), ("pg.log", &logged)]);
    passes(&at, "index -d postgres s.sql pg.log --graph g.db");
    assert!(passes(&at, "impact t.a -f json --graph g.db").contains("pg.log"));
    assert!(!passes(&at, "impact u.b -f json --graph g.db").contains("pg.log"));
}

#[test]
fn a_killed_run_leaves_the_old_graph_whole() {
    let at = folder(&[
        ("s.sql", SCHEMA),
        ("v.sql", "CREATE VIEW v AS SELECT a FROM t"),
    ]);
    passes(&at, "index -d postgres . --graph g.db");
    let before = passes(&at, "index --list --graph g.db");
    fs::write(at.path().join("v.sql"), "CREATE VIEW w0 AS SELECT a FROM t").unwrap();
    // It stores the edited script, and then waits for a log that never ends.
    let mut child = writer(at.path(), &["v.sql"]);
    while !at.path().join("g.db-journal").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(passes(&at, "index --list --graph g.db"), before);
    assert!(!passes(&at, "impact t.a --graph g.db").contains("w0"));
}

#[test]
fn writers_at_one_time_lose_nothing() {
    let at = folder(&[]);
    let mut children: Vec<Child> = (0..4).map(|_| writer(at.path(), &[])).collect();
    for (index, child) in children.iter_mut().enumerate() {
        let mut input = child.stdin.take().unwrap();
        for number in 0..50 {
            writeln!(
                input,
                "{{\"query\": \"INSERT INTO w{index}_{number} (a) SELECT a FROM t\"}}"
            )
            .unwrap();
            writeln!(
                input,
                "{{\"query\": \"SELECT b FROM t WHERE b = {number}\"}}"
            )
            .unwrap();
        }
    }
    assert!(
        children
            .iter_mut()
            .all(|child| child.wait().unwrap().success())
    );
    let list = passes(&at, "index --list --graph g.db");
    assert_eq!(list.lines().count(), 201);
    assert!(
        list.lines()
            .any(|line| line.trim().starts_with("200 ") && line.contains("SELECT b"))
    );
}

#[test]
fn a_newer_or_foreign_file_is_refused_untouched() {
    let at = folder(&[
        ("s.sql", SCHEMA),
        ("notes.db", "some notes of mine"),
        ("byte.db", "x"),
    ]);
    passes(&at, "index -d postgres s.sql --graph newer.db");
    let change = |name, sql| {
        rusqlite::Connection::open(at.path().join(name))
            .unwrap()
            .execute_batch(sql)
    };
    change("newer.db", "PRAGMA user_version = 2").unwrap();
    change("other.db", "CREATE TABLE mine (a)").unwrap();
    for (name, message) in [
        ("newer.db", "is in format 2"),
        ("other.db", "is not a stored graph"),
        ("notes.db", "is not a stored graph"),
        ("byte.db", "is not a stored graph"),
    ] {
        let before = fs::read(at.path().join(name)).unwrap();
        for command in ["index -d postgres s.sql", "index --expire 1d", "impact t.a"] {
            assert!(
                refused(&at, &format!("{command} --graph {name}")).contains(message),
                "{name}"
            );
        }
        assert_eq!(fs::read(at.path().join(name)).unwrap(), before, "{name}");
    }
    assert!(refused(&at, "impact t.a --graph none.db").contains("holds no graph yet"));
    assert!(!at.path().join("none.db").exists());
}

#[test]
fn a_graph_keeps_its_settings() {
    let at = folder(&[
        ("a.sql", SCHEMA),
        ("b.sql", "CREATE VIEW v AS SELECT a FROM t"),
    ]);
    passes(&at, "index -d mysql --database shop a.sql --graph g.db");
    passes(&at, "index b.sql --graph g.db");
    assert!(passes(&at, "impact shop.t.a --graph g.db").contains("shop.v.a"));
    assert!(refused(&at, "index -d postgres b.sql --graph g.db").contains("another dialect"));
    assert!(refused(&at, "index --database other b.sql --graph g.db").contains("current database"));
    assert!(refused(&at, "impact t.a --literals mask --graph g.db").contains("another --literals"));
}

#[test]
fn a_dbt_project_is_stored_with_its_names_and_without_its_credentials() {
    let manifest = |sql: &str| {
        let model = serde_json::json!({
            "resource_type": "model", "name": "people", "original_file_path": "models/people.sql",
            "relation_name": "\"shop\".\"mart\".\"dim_people\"", "raw_code": sql, "compiled_code": sql,
        });
        let metadata = serde_json::json!({"adapter_type": "postgres"});
        serde_json::json!({"metadata": metadata, "nodes": {"model.shop.people": model}}).to_string()
    };
    let sql = "select email as mail from raw.users where token = 'hidden1'";
    let at = folder(&[
        ("p/target/manifest.json", &manifest(sql)),
        ("p/dbt_project.yml", ""),
    ]);
    passes(&at, "index p --graph g.db");
    assert!(!holds(at.path().join("g.db"), "hidden1"));
    assert_eq!(
        passes(&at, "origin people.mail --graph g.db"),
        passes(&at, "origin people.mail p")
    );
    passes(&at, "diff --graph g.db p");
    fs::write(
        at.path().join("p/target/manifest.json"),
        manifest(&sql.replace("email", "phone")),
    )
    .unwrap();
    assert!(passes(&at, "diff -f dbt-select --graph g.db p").contains("people"));
    passes(&at, "index p --graph g.db");
    let origin = passes(&at, "origin people.mail --graph g.db");
    assert!(
        origin.contains("users.phone") && !origin.contains("email"),
        "{origin}"
    );
}

#[test]
fn a_dumps_rows_are_left_out_and_migrations_keep_their_order() {
    let rows: String = (0..5000)
        .map(|n| format!("INSERT INTO t VALUES ({n}, 1{n:06});\n"))
        .collect();
    let at = folder(&[
        ("db/sqitch.plan", "tables\nadd\n"),
        ("db/deploy/tables.sql", "CREATE TABLE t (a int, b int)"),
        ("db/deploy/add.sql", "ALTER TABLE t ADD c int"),
        ("db/revert/tables.sql", "DROP TABLE t"),
        ("db/seed.sql", &(rows + "CREATE VIEW v AS SELECT * FROM t")),
        ("m.sql", "ALTER TABLE t DROP b"),
    ]);
    passes(&at, "index -d postgres db --graph g.db");
    assert!(!holds(at.path().join("g.db"), "1004999"));
    assert!(passes(&at, "impact t.c --graph g.db").contains("seed.sql:5001"));
    assert!(refused(&at, "check m.sql --graph g.db").contains("lacks the rows"));
}

#[test]
fn a_folder_of_the_same_name_elsewhere_keeps_its_files() {
    let at = folder(&[
        ("a/db/s.sql", SCHEMA),
        ("b/db/v.sql", "CREATE VIEW v AS SELECT * FROM t"),
    ]);
    passes(at.path().join("a"), "index -d postgres db --graph ../g.db");
    passes(at.path().join("b"), "index db --graph ../g.db");
    assert!(passes(&at, "impact t.b --graph g.db").contains("v.b"));
}

#[test]
fn scripts_of_one_name_in_two_checkouts_are_two_scripts() {
    let at = folder(&[
        ("a/s.sql", "CREATE VIEW va AS SELECT x FROM t"),
        ("a/only.sql", "CREATE VIEW only_a AS SELECT x FROM t"),
        ("b/s.sql", "CREATE VIEW vb AS SELECT x FROM t"),
    ]);
    let [a, b] = ["a", "b"].map(|name| at.path().join(name));
    passes(&a, "index -d postgres . --graph ../g.db");
    passes(&a, "index -d postgres . --graph ../a.db");
    // The first checkout was on another machine.
    fs::remove_dir_all(&a).unwrap();
    assert!(passes(&b, "index . --graph ../g.db").contains("keeps both"));
    assert_eq!(passes(&b, "index . --graph ../g.db"), "nothing is new\n");
    passes(&b, "index -d postgres . --graph ../b.db");
    passes(&at, "index --merge a.db --merge b.db --graph merged.db");
    let impact = passes(&at, "impact t.x --graph g.db").replace('\\', "/");
    for text in ["va.x", "only_a.x", "vb.x", "a/s.sql:1", "b/s.sql:1"] {
        assert!(impact.contains(text), "{impact}");
    }
    assert_eq!(
        passes(&at, "impact t.x --graph merged.db").replace('\\', "/"),
        impact
    );
    assert_eq!(
        passes(&at, "index --remove a --graph g.db"),
        "removed 2 files\n"
    );
    assert!(passes(&at, "impact t.x --graph g.db").contains("vb.x"));
}

#[test]
fn the_cache_of_another_build_of_this_release_is_made_anew() {
    let at = folder(&[("s.sql", "CREATE VIEW v AS SELECT a FROM t")]);
    passes(&at, "index -d postgres s.sql --graph g.db");
    let db = rusqlite::Connection::open(at.path().join("g.db")).unwrap();
    // The cached graph now differs from what this build makes of the stored SQL.
    db.execute_batch("UPDATE sources SET text = 'CREATE VIEW w AS SELECT a FROM t'")
        .unwrap();
    assert!(passes(&at, "impact t.a --graph g.db").contains("v.a"));
    db.execute("UPDATE cache SET writer = ?", [env!("CARGO_PKG_VERSION")])
        .unwrap();
    assert!(passes(&at, "impact t.a --graph g.db").contains("w.a"));
}

#[test]
fn a_script_that_fails_is_quoted_with_the_literals_that_are_asked_for() {
    let at = folder(&[("a.sql", "SELECT a FROM t WHERE b = 'Ann Lee' 7 oops")]);
    for (literals, is_shown) in [("keep", true), ("mask", false)] {
        let args = format!("index -d postgres --literals {literals} a.sql --graph {literals}.db");
        let run = run_in(&at, &args, "");
        assert_eq!(run.code, 1);
        assert!(run.err.contains("SELECT a FROM t"), "{}", run.err);
        assert_eq!(run.err.contains("Ann Lee"), is_shown, "{}", run.err);
    }
}
