//! A log's literals stay out of the file, and its lineage does not.

use std::collections::BTreeSet;

use sql_lineage::{Analyzer, Dialect, Execution, Project, SqlFile, StoredGraph};

use crate::{edges, has_edge, log_of, postgres};

/// The planted values in the bytes of `graph`. Each starts with `hush` or 77001.
fn secrets(graph: &StoredGraph) -> BTreeSet<String> {
    graph.project().unwrap();
    let text = String::from_utf8_lossy(&graph.to_bytes().unwrap()).to_lowercase();
    let found = text
        .match_indices("hush")
        .chain(text.match_indices("77001"));
    found
        .map(|(at, _)| text[at..].chars().take(7).collect())
        .collect()
}

/// The graph of a log of `statements`, which must have no secret, and the edges that the log itself gives.
fn stored_whole(dialect: Dialect, statements: &[&str]) -> StoredGraph {
    let (analyzer, log) = (Analyzer::new(dialect), [log_of(dialect, statements)]);
    let graph = StoredGraph::in_memory(&analyzer).unwrap();
    graph.add_files(&log).unwrap();
    assert_eq!(secrets(&graph), BTreeSet::new());
    let found = edges(&graph.project().unwrap());
    let expected = edges(&Project::load(&analyzer, &log).unwrap());
    let differences: Vec<_> = found.symmetric_difference(&expected).collect();
    assert!(differences.is_empty(), "{differences:#?}");
    graph
}

/// The messages of the gaps that may hide where `column` goes.
fn gaps(graph: &StoredGraph, column: &str) -> String {
    let project = graph.project().unwrap();
    let impact = project.graph().impact(&project.find(column).unwrap(), None);
    serde_json::to_string(&impact).unwrap()
}

#[test]
fn no_literal_of_a_log_is_stored() {
    for (dialect, text) in [
        (Dialect::Postgres, include_str!("literals-postgres.txt")),
        (Dialect::MySql, include_str!("literals-mysql.txt")),
    ] {
        let statements: Vec<&str> = text.lines().collect();
        let sent = StoredGraph::in_memory(&Analyzer::new(dialect)).unwrap();
        // A column that is named after its expression loses the comment within that.
        let (commented, others): (Vec<&str>, Vec<&str>) = statements
            .iter()
            .partition(|sql| sql.contains("/* hush14") || sql.contains("/* hush25"));
        let logged = stored_whole(dialect, &others);
        logged
            .add_files(&[log_of(dialect, &[&commented[..], &["SELECT 1"]].concat())])
            .unwrap();
        assert_eq!(secrets(&logged), BTreeSet::new());
        let executions = statements
            .iter()
            .map(|&sql| Execution::new(sql).with_session("1"));
        sent.add_all(executions).unwrap();
        assert_eq!(secrets(&sent), BTreeSet::new());
        sent.merge(&logged).unwrap();
        assert_eq!(secrets(&sent), BTreeSet::new());
    }
}

#[test]
fn nor_is_any_other_part_of_a_log() {
    let log =
        "2026-01-31 09:00:00 UTC [1] hush01@shop LOG:  execute s1: SELECT a FROM t WHERE b = $1
2026-01-31 09:00:00 UTC [1] hush01@shop DETAIL:  Parameters: $1 = 'hush02'
2026-01-31 09:00:00 UTC [1] hush01@shop LOG:  statement: INSERT INTO t (b) VALUES ('hush03')
2026-01-31 09:00:00 UTC [1] hush01@shop ERROR:  duplicate key (hush04)
2026-01-31 09:00:00 UTC [1] hush01@shop STATEMENT:  INSERT INTO t (b) VALUES ('hush03')
";
    let export = "{\"query\": \"SELECT a FROM t WHERE b = 'hush05'\", \"user\": \"hush06\"}\n{\"query\": hush07\n\
        {\"query\": \"COPY t FROM stdin;\\n7700101\\thush09\\n\\\\.\"}\n";
    let graph = postgres();
    let files = [SqlFile::new("a.log", log), SqlFile::new("b.jsonl", export)];
    assert_eq!(graph.add_files(&files).unwrap().runs, 3);
    // Under these names they would be taken for scripts, whose literals are stored.
    for (name, text) in [
        ("a.txt", log),
        ("b.txt", export),
        ("c.log", "PROTOKOLL:  Anweisung: SELECT 'hush08'"),
    ] {
        let refusal = graph.add_files(&[SqlFile::new(name, text)]).unwrap_err();
        assert!(refusal.to_string().contains("looks like a log"), "{name}");
    }
    assert_eq!(secrets(&graph), BTreeSet::new());
}

#[test]
fn a_routine_keeps_the_literals_that_only_its_calls_need() {
    let graph = stored_whole(
        Dialect::Postgres,
        &[
            "CREATE PROCEDURE fill(mark text, name text DEFAULT 'u1', note text DEFAULT 'hush01') LANGUAGE plpgsql AS $$ \
             BEGIN EXECUTE format('INSERT INTO %I (a) SELECT a FROM t WHERE b = %L', name, note); END $$",
            "CREATE FUNCTION keep(name text, names text[] DEFAULT '{a,b}') RETURNS void LANGUAGE plpgsql AS $$ \
             DECLARE n text; BEGIN FOREACH n IN ARRAY names LOOP \
             EXECUTE 'INSERT INTO ' || name || '_old (' || n || ') SELECT ' || n || ' FROM ' || name; END LOOP; END $$",
            "CREATE FUNCTION top() RETURNS TABLE (x int, y text) LANGUAGE plpgsql AS $$ \
             BEGIN RETURN QUERY SELECT * FROM t ORDER BY 2 LIMIT 7700101; END $$",
            "CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
             IF TG_OP = 'INSERT' THEN INSERT INTO u2 (a, b) VALUES (NEW.a, 'hush02'); END IF; \
             IF TG_TABLE_NAME IN ('s', 't') THEN EXECUTE format('INSERT INTO %I (a) SELECT $1.a', TG_ARGV[1]) USING NEW; END IF; \
             RAISE NOTICE '% %', TG_OP, 'hush03'; RETURN NEW; END $$",
            "CREATE PROCEDURE log_in() LANGUAGE sql AS $$ SELECT set_config('app.who', b || 'hush06', false) FROM t $$",
            "CREATE FUNCTION who() RETURNS text LANGUAGE sql AS $$ SELECT current_setting('app.who') $$",
            "CREATE TABLE t (a int, b text)",
            "CALL log_in()",
            "INSERT INTO u5 (b) VALUES (who())",
            "CREATE TRIGGER audit AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION audit('hush04', 'u3')",
            "CALL fill('hush05')",
            "SELECT keep('t')",
            "CREATE TABLE u4 AS SELECT x FROM top()",
        ],
    );
    assert!(has_edge(&graph, "public.u5.b <- public.t.b"));
    for target in ["u1.a", "t_old.a", "u2.a", "u3.a", "u4.x"] {
        let edge = format!("public.{target} <- public.t.a");
        assert!(has_edge(&graph, &edge), "{edge}");
    }
}

#[test]
fn a_script_keeps_them_too_where_it_may_hold_a_credential() {
    let script = "CREATE TABLE t (a int, password text);
        CREATE PROCEDURE fill(name text DEFAULT 'u') LANGUAGE plpgsql AS $$ BEGIN
            UPDATE t SET password = 'hush01'; UPDATE t /* postgres://ann:hush02@host */ SET password = 'hush03';
            EXECUTE format('INSERT INTO %I (a) SELECT a FROM t', name);
        END $$;
        /* See postgres://ann:hush04@host, with password=hush05*/
        CALL fill()";
    let graph = postgres();
    graph.add_files(&[SqlFile::new("s.sql", script)]).unwrap();
    assert!(has_edge(&graph, "public.u.a <- public.t.a"));
    assert_eq!(secrets(&graph), BTreeSet::new());
}

#[test]
fn a_variable_keeps_the_sql_that_is_prepared_from_it() {
    let graph = StoredGraph::in_memory(&Analyzer::new(Dialect::MySql)).unwrap();
    let sql = "SET @s = 'INSERT INTO u (a) SELECT a FROM t WHERE b = ''hush01'' '; PREPARE s FROM @s; EXECUTE s";
    graph.add(Execution::new(sql)).unwrap();
    assert!(has_edge(&graph, "u.a <- t.a"));
    assert_eq!(secrets(&graph), BTreeSet::new());
}

#[test]
fn a_long_block_keeps_all_its_lineage() {
    let step = |n| {
        format!(
            "EXECUTE 'INSERT INTO u{n} (a) SELECT a FROM t AS source WHERE b = ''hush{n}'' '; \
             UPDATE u SET a = a + 77001{n}; EXECUTE format('DELETE FROM %I WHERE b = %L', 'w{n}', 'hush{n}');"
        )
    };
    let block = format!(
        "DO $$ BEGIN {} END $$",
        String::from_iter((0..60).map(step))
    );
    let graph = stored_whole(Dialect::Postgres, &[&block]);
    assert!(has_edge(&graph, "public.u59.a <- public.t.a"));
}

#[test]
fn lineage_that_masking_costs_is_a_gap() {
    // Only a trial for each shows that these strings are SQL, and there are too many.
    let step = |n| format!("s := 'INSERT INTO u{n} (a) SELECT a FROM t AS source{n}'; EXECUTE s;");
    let steps = String::from_iter((0..40).map(step)) + &" ".repeat(1 << 17);
    let graph = postgres();
    graph
        .add(Execution::new(format!(
            "DO $$ DECLARE s text; BEGIN {steps} END $$"
        )))
        .unwrap();
    assert!(gaps(&graph, "t.a").contains("too many literals"));

    let graph = postgres();
    graph.add(Execution::new("CALL fill('u')")).unwrap();
    let script =
        "CREATE TABLE t (a int, b int); CREATE PROCEDURE fill(name text) LANGUAGE plpgsql AS $$
        BEGIN EXECUTE format('INSERT INTO v (a) SELECT a FROM %I', name); END $$";
    graph.add_files(&[SqlFile::new("s.sql", script)]).unwrap();
    assert!(gaps(&graph, "t.a").contains("a literal which was not stored"));
}

/// The graph of one script.
fn stored_script(analyzer: &Analyzer, sql: &str) -> StoredGraph {
    let graph = StoredGraph::in_memory(analyzer).unwrap();
    graph.add_files(&[SqlFile::new("s.sql", sql)]).unwrap();
    graph
}

#[test]
fn a_script_keeps_no_credential_of_a_command_or_a_comment() {
    let sql = r"\set db_password hush1
        \setenv PGPASSWORD hush2
        \! PGPASSWORD=hush3 psql
        \connect postgres://me:hush4@host/shop
        \set source t
        -- CREATE USER a PASSWORD 'hush5'
        /* IDENTIFIED BY 'hush6' */ INSERT INTO u (y) SELECT a FROM :source /* password 'hush7' */;
        INSERT INTO u (z) SELECT b FROM t";
    let graph = stored_script(&Analyzer::new(Dialect::Postgres), sql);
    assert_eq!(secrets(&graph), BTreeSet::new());
    assert!(has_edge(&graph, "public.u.y <- public.t.a"));
    assert!(has_edge(&graph, "public.u.z <- public.t.b"));
}

#[test]
fn a_script_loses_the_data_of_copy_and_nothing_else() {
    for copy in [
        "COPY t FROM /* a dump */ stdin;\n1\thush1\n\\.",
        "COPY t FROM stdin;\r\n1\thush1\r\n\\.\r",
        "COPY t FROM stdin;",
        "COPY (SELECT a FROM stdin_rows) TO STDOUT;",
    ] {
        let sql = format!(
            "{copy}\nINSERT INTO u (y) SELECT a FROM t;\nINSERT INTO v (z) SELECT y FROM u;"
        );
        let graph = stored_script(&Analyzer::new(Dialect::Postgres), &sql);
        assert_eq!(secrets(&graph), BTreeSet::new(), "{copy}");
        assert!(has_edge(&graph, "public.u.y <- public.t.a"), "{copy}");
        assert!(has_edge(&graph, "public.v.z <- public.u.y"), "{copy}");
    }
}

#[test]
fn a_name_that_ends_in_an_hour_is_no_mask() {
    let load = "INSERT INTO events_h2026010112 (y) SELECT a FROM t";
    let graph = stored_whole(Dialect::Postgres, &[load]);
    assert!(has_edge(
        &graph,
        "public.events_h2026010112.y <- public.t.a"
    ));
}
