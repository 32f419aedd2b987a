use std::io::Write;
use std::process::{Command, Stdio};

use crate::{folder, run, run_in};

#[test]
fn text_shows_columns_then_rows_then_a_summary() {
    let run = run(
        "analyze -d postgres -",
        "SELECT a + 1 AS x, 2 AS y FROM t WHERE b > 0",
    );
    let expected = "\
SELECT  <stdin>:1
  x
    <- public.t.a  transformation  a + 1
  y
    no stored source
  (rows)
    <- public.t    rows
    <- public.t.b  filter          b > 0

1 statement: 1 complete
";
    assert_eq!((run.code, &*run.out, &*run.err), (0, expected, ""));
}

#[test]
fn a_failure_is_shown_with_a_caret_and_costs_no_other_statement() {
    let run = run(
        "analyze -d mysql -",
        "SELECT 1;\nSELECT é,\n\ta FROM WHERE;\nSELECT 2",
    );
    let expected = "\
error[parse_error]: expected a name, found `WHERE`
 --> <stdin>:3:9
  |
3 |  a FROM WHERE
  |         ^^^^^

";
    assert_eq!((run.code, &*run.err), (1, expected));
    assert!(run.out.ends_with("3 statements: 2 complete, 1 failed\n"));
}

#[test]
fn a_partial_statement_fails_only_when_strict() {
    assert_eq!(run("analyze -d postgres -", "SELECT a").code, 0);
    assert_eq!(run("analyze -d postgres --strict -", "SELECT a").code, 1);
}

#[test]
fn usage_and_io_errors_exit_2() {
    let folder = folder(&[
        ("empty/notes.txt", ""),
        ("a.sql", "SELECT 1"),
        ("catalog.json", r#"{"tables": []}"#),
    ]);
    for (args, cause) in [
        ("analyze a.sql", "--dialect"),
        ("analyze -d postgres missing.sql", "cannot read missing.sql"),
        ("analyze -d postgres empty", "no .sql file in empty"),
        (
            "analyze -d postgres --encoding klingon a.sql",
            "unknown encoding",
        ),
        (
            "analyze -d postgres --catalog catalog.json a.sql",
            "unknown field `tables`",
        ),
    ] {
        let run = run_in(&folder, args, "");
        assert!(
            run.code == 2 && run.out.is_empty() && run.err.contains(cause),
            "{args}: {}",
            run.err
        );
    }
}

#[test]
fn the_schema_and_the_catalog_are_learned_but_not_reported() {
    let catalog = r#"{"relations": [{"name": ["s", "u"], "columns": ["b"]}]}"#;
    let folder = folder(&[
        ("schema.sql", "CREATE TABLE t (a int)"),
        ("catalog.json", catalog),
    ]);
    let args = "analyze -d postgres --schema schema.sql --catalog catalog.json --search-path s --format jsonl -";
    assert_eq!(
        run_in(&folder, args, "SELECT * FROM t, u").json()["columns"],
        serde_json::json!(["a", "b"])
    );
}

#[test]
fn files_are_utf8_or_what_their_bom_or_the_option_says() {
    let sql = "SELECT prénom FROM t -- à voir";
    let expected = run("analyze -d postgres -", sql).out;
    let utf16: Vec<u8> = format!("\u{feff}{sql}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin1: Vec<u8> = sql.chars().map(|c| c as u8).collect();
    assert_eq!(run("analyze -d postgres -", utf16).out, expected);
    assert_eq!(
        run("analyze -d postgres --encoding latin1 -", latin1.clone()).out,
        expected
    );
    assert!(
        run("analyze -d postgres -", latin1)
            .err
            .contains("not valid in the file's encoding")
    );
    assert_eq!(
        run("analyze -d postgres -", b"SELECT '\xe9' -- \xe0".to_vec()).code,
        0
    );
}

#[test]
fn a_parse_error_shows_no_credential() {
    for sql in [
        r#"SELECT FROM FILES("path" = "s3://b", "aws.s3.secret_key" = "hunter2")"#,
        r#"SELECT a FROM FILES("path" = "s3://b", "aws.s3.secret_key = "hunter2")"#,
        "SELECT a FROM FILES('aws.s3.secret_key' =\n 'hunter2' 'path' = 's3://b')",
        "SELECT a FROM FILES('path' = 's3://b,\n'aws.s3.secret_key' = 'a;hunter2;hunter2')",
        "SELECT a FROM FILES('path' = 's3://id:hunter2@b') WHERE",
    ] {
        let run = run("analyze -d starrocks --format json -", sql);
        assert!(
            run.code == 1 && !run.out.contains("hunter2") && !run.err.contains("hunter2"),
            "{}",
            run.err
        );
    }
}

#[test]
fn names_cannot_steer_the_terminal() {
    let run = run(
        "analyze -d postgres -",
        "SELECT \"a\x07\x1b[2J\" || '\r\x08' FROM t; SELECT \"\u{202e}\x07\"",
    );
    assert!(!(run.out + &run.err).contains(['\x07', '\x08', '\x1b', '\r', '\u{202e}']));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lineage"));
    command
        .args(["analyze", "-d", "mysql", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    drop(child.stdout.take());
    child
        .stdin
        .take()
        .unwrap()
        .write_all(b"SELECT a FROM t")
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]));
}

#[test]
fn output_does_not_depend_on_the_threads() {
    let mut sql = String::new();
    for round in 0..3 {
        sql += &format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (a int, c{round} int); SET @v = (SELECT c{round} FROM t);\n"
        );
        sql.extend((0..2000).map(|index| {
            format!(
                "SELECT *, a + {index}, missing FROM t WHERE {};\n",
                if index % 500 == 9 { "" } else { "a" }
            )
        }));
        sql.extend(
            (0..2000).map(|index| format!("INSERT INTO t (a, c1) VALUES ({index}, 'x');\n")),
        );
        sql += "SELECT a INTO @w FROM t; SELECT @v, @w;\n";
    }
    let requests: String = sql
        .lines()
        .map(|line| serde_json::json!({"dialect": "mysql", "sql": line}).to_string() + "\n")
        .collect();
    for (args, input) in [
        ("analyze -d mysql --format jsonl -", &sql),
        ("batch", &requests),
    ] {
        let [one, many] = [1, 4].map(|jobs| run(&format!("{args} --jobs {jobs}"), input.clone()));
        assert!(
            one.out.lines().count() > 6000 && one.out == many.out && one.err == many.err,
            "{args}"
        );
    }
}

#[test]
fn limits_can_be_changed() {
    assert!(
        run("analyze -d mysql --max-nesting 2 -", "SELECT (((1)))")
            .err
            .contains("the limit `nesting`")
    );
}
