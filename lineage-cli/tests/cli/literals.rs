//! What is masked, and what is not.

use crate::{folder, run, run_in};

fn shown(options: &str, sql: &str) -> String {
    let run = run(&format!("analyze {options} -"), sql);
    run.out + &run.err
}

#[test]
fn a_secret_is_known_by_where_it_stands() {
    let postgres = [
        "SELECT a FROM t WHERE 'hunter2' = t.password AND b = 'plain'",
        "SELECT a FROM t WHERE (\"apiToken\")::text IN ('x', 'hunter2') AND b = 'plain'",
        "SELECT a FROM t WHERE body ->> 'secret' LIKE 'hunter2' AND token_type = 'plain'",
        "UPDATE t SET password = CASE WHEN a THEN 'hunter2' END, b = a || 'plain'",
        "INSERT INTO t (a, password) SELECT a || 'plain', b || 'hunter2' FROM u",
        "SELECT pgp_sym_decrypt(a || 'plain', 'hunter2') AS x, md5(b || 'hunter2') AS y FROM t",
        "SELECT f('plain password=''my hunter2''', a) AS x FROM t",
        "SELECT CASE password WHEN 'x' THEN 'plain' WHEN 'hunter2' THEN a END AS x FROM t",
        "SELECT a FROM t WHERE body['token'] = 'hunter2' AND body['kind'] = 'plain'",
        "SELECT a FROM t WHERE password = ANY(ARRAY['hunter2']) AND b = 'plain'",
        "SELECT a FROM t WHERE json_extract(body, '$.password') = 'hunter2' AND b = 'plain'",
        "SELECT a FROM t WHERE body #>> '{a,token}' = 'hunter2' AND b = 'plain'",
        "SELECT a FROM t WHERE b = {{ login(password='hunter2') }} AND c = 'plain'",
        "SELECT plain FROM t WHERE passphrase = 'hunter2' oops oops",
        "COPY t (a) FROM PROGRAM 'PASS=hunter2 plain -phunter2'",
        "ALTR ROLE plain PASSWORD $$hunter2$$",
        "SELECT plain, hmac(a, 'hunter2', 'sha1') FROM FROM",
        "SELECT plain FROM FROM WHERE 'hunter2' = password",
    ];
    let mysql = ["SELECT aes_decrypt(concat(a, 'plain'), \"hunter2\") FROM t"];
    for (dialect, scripts) in [("postgres", &postgres[..]), ("mysql", &mysql)] {
        for sql in scripts {
            let shown = shown(&format!("-d {dialect} --literals keep -f json"), sql);
            assert!(
                !shown.contains("hunter2") && shown.contains("plain"),
                "{shown}"
            );
        }
    }
}

#[test]
fn mask_hides_every_literal() {
    for sql in [
        "SELECT 'ann', concat(a, 'ann'), a + 4711 FROM t WHERE b = \"ann\"",
        "SELECT u.a FROM t WHERE b = 'ann' AND c = 4711",
        "SELECT a FROM t WHERE b = 'it's ann' AND c = 'ann'",
        "SELECT a FROM t 4711",
        "SELECT a FROM t WHERE b = 1 AND c = {{ f('ann') }}",
        "CREATE PROCEDURE p() UPDATE t SET a = concat(b, 'ann')",
    ] {
        let shown = shown("-d mysql --literals mask -f json", sql);
        assert!(
            !shown.contains("ann'") && !shown.contains("\"ann") && !shown.contains("4711"),
            "{shown}"
        );
        assert!(shown.contains('?'), "{shown}");
    }
}

#[test]
fn openlineage_has_no_string_unless_it_is_kept() {
    let sql = "UPDATE t SET a = b + 1 WHERE \"Mail\" = 'ann'";
    let events = shown("-d postgres -f openlineage", sql);
    assert!(
        events.contains("b + 1") && events.contains(r#"\"Mail\" = ?"#),
        "{events}"
    );
    assert!(shown("-d postgres -f openlineage --literals keep", sql).contains("'ann'"));
}

#[test]
fn diff_compares_what_is_masked() {
    let view = |name| format!("CREATE VIEW v AS SELECT a FROM t WHERE b = '{name}'");
    let files = folder(&[("old.sql", &view("ann")), ("new.sql", &view("bob"))]);
    let diff = |new| {
        run_in(
            &files,
            &format!("diff -d postgres --literals mask old.sql {new}"),
            "",
        )
    };
    assert_eq!(diff("old.sql").code, 0);
    let changed = diff("new.sql");
    assert_eq!(changed.code, 1);
    assert!(!changed.out.contains("bob"), "{}", changed.out);
}

#[test]
fn masking_changes_no_refresh_class() {
    let sql = "SELECT a + 1 AS k, sum(b) AS s FROM t WHERE c > 'today' GROUP BY a + 1, a + 2";
    let classes = |how| {
        run(
            &format!("incremental -d postgres --literals {how} -f json -"),
            sql,
        )
        .json()
    };
    assert_eq!(classes("mask"), classes("keep"));
}

#[test]
fn diff_compares_the_command_of_a_program() {
    for direction in ["FROM", "TO"] {
        let copy = |file| format!("COPY t (a) {direction} PROGRAM 'gzip {file}'");
        let files = folder(&[("old.sql", &copy("ann")), ("new.sql", &copy("bob"))]);
        let changed = run_in(&files, "diff -d postgres old.sql new.sql", "");
        assert_eq!(changed.code, 1);
        assert!(!changed.out.contains("bob"), "{}", changed.out);
    }
}

#[test]
fn a_warning_shows_no_literal_of_a_body_and_no_comment() {
    for sql in [
        "CREATE FUNCTION f(t text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM 'zelda'; EXECUTE t; END $$;
        CREATE SCHEMA later",
        "DO $$ BEGIN EXECUTE 'zelda@example.com'; END $$",
        "SELECT u.a FROM t /* user=zelda */ WHERE b",
    ] {
        let shown = shown("-d postgres --literals mask -f json", sql);
        assert!(shown.contains("-->") && !shown.contains("zelda"), "{shown}");
    }
}
