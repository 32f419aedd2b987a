//! A rule fails wherever tagged data has arrived, whatever became of the way that it took.

use serde_json::{Value, json};
use sql_lineage::graph::{TagFindingKind, TagPolicy};
use sql_lineage::{Analyzer, Dialect, Project, SqlFile};

const POSTGRES: &str =
    "CREATE TABLE users (id int, email text); COMMENT ON COLUMN users.email IS '@pii';
    CREATE TABLE out.sink (x text)";
const MYSQL: &str =
    "CREATE TABLE users (id int, email text COMMENT '@pii'); CREATE TABLE `out`.sink (x text)";

/// A file with users and out.sink, and then `files`.
fn project(dialect: Dialect, files: &[(&str, &str)]) -> Project {
    let schema = if dialect == Dialect::Postgres {
        POSTGRES
    } else {
        MYSQL
    };
    let mut all = vec![SqlFile::new("0.sql", schema)];
    all.extend(files.iter().map(|(name, sql)| SqlFile::new(name, sql)));
    Project::load(&Analyzer::new(dialect).with_search_path([""; 0]), &all).unwrap()
}

/// The findings that are not accepted: the target of a path, the file of a gap, or `unmatched`.
fn faults_with(project: &Project, tags: Value, mut rule: Value) -> String {
    rule["tag"] = "pii".into();
    rule["may-not-reach"] = json!(["out.*"]);
    let policy: TagPolicy = serde_json::from_value(json!({"tags": tags, "rules": [rule]})).unwrap();
    let mut faults = Vec::new();
    for finding in project
        .tags(&policy)
        .findings
        .iter()
        .filter(|it| it.accepted_by.is_none())
    {
        faults.push(match finding.kind {
            TagFindingKind::Reaches => finding.target.as_ref().unwrap().to_string(),
            TagFindingKind::Gap => format!("gap:{}", finding.site.as_ref().unwrap().file),
            TagFindingKind::Unmatched => "unmatched".into(),
        });
    }
    faults.sort();
    faults.dedup();
    faults.join(" ")
}

/// The faults of `files`, where pii may not reach the schema out, except through md5.
fn faults(dialect: Dialect, files: &[(&str, &str)]) -> String {
    faults_with(
        &project(dialect, files),
        json!({}),
        json!({"except-through": ["md5"]}),
    )
}

fn check(dialect: Dialect, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (sql, expected) in cases {
        let found = faults(dialect, &[("p.sql", sql)]);
        if found != *expected {
            wrong.push(format!("{sql}\n  gives `{found}` and not `{expected}`"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const SINK: &str = "out.sink.x";
const LEAKY: &str = "CREATE OR REPLACE VIEW v AS SELECT email AS x FROM users;";
const CLEAN: &str = "CREATE OR REPLACE VIEW v AS SELECT md5(email) AS x FROM users;";
const FILL: &str = "INSERT INTO out.sink SELECT x FROM v;";

#[test]
fn a_table_keeps_what_a_view_gave_before_it_was_replaced() {
    let above = "CREATE VIEW w AS SELECT x FROM v; CREATE VIEW top AS SELECT x FROM w;";
    let fill_top = "INSERT INTO out.sink SELECT x FROM top;";
    check(
        Dialect::Postgres,
        &[
            (&format!("{LEAKY} {FILL} {CLEAN}"), SINK),
            (&format!("{LEAKY} {FILL} DROP VIEW v; {CLEAN}"), SINK),
            (
                &format!("{CLEAN} {FILL} {LEAKY} {FILL} {CLEAN} {FILL}"),
                SINK,
            ),
            (&format!("{LEAKY} {above} {fill_top} {CLEAN}"), SINK),
            (
                &format!("{LEAKY} {above} {fill_top} DROP VIEW v CASCADE; {CLEAN} {above}"),
                SINK,
            ),
            (
                &format!(
                    "{LEAKY} {FILL} ALTER VIEW v RENAME x TO y; CREATE OR REPLACE VIEW v AS SELECT '' AS y"
                ),
                SINK,
            ),
            (&format!("{LEAKY} DO $$ BEGIN {FILL} {CLEAN} END $$"), SINK),
            (&format!("DO $$ BEGIN {LEAKY} {FILL} END $$; {CLEAN}"), SINK),
            (
                &format!("{LEAKY} BEGIN; {CLEAN} {FILL} ROLLBACK; {FILL} {CLEAN}"),
                SINK,
            ),
            (
                &format!("{LEAKY} COPY (TABLE v) TO '/f'; {CLEAN} COPY out.sink FROM '/f'"),
                SINK,
            ),
            (
                &format!("CREATE VIEW v AS SELECT nope AS x FROM users; {FILL} {CLEAN}"),
                "gap:p.sql",
            ),
            (
                &format!(
                    "CREATE VIEW v AS SELECT 'a' AS x; COMMENT ON COLUMN v.x IS '@pii'; {FILL} DROP VIEW v; {CLEAN}"
                ),
                SINK,
            ),
            // What was not filled while the view had the email has none.
            (&format!("{LEAKY} {CLEAN} {FILL}"), ""),
            (
                &format!(
                    "{LEAKY} CREATE VIEW out.w AS TABLE v; CREATE TABLE own AS TABLE out.w; {CLEAN}"
                ),
                "",
            ),
            (
                &format!(
                    "{LEAKY} {above} CREATE TABLE own AS TABLE top; {CLEAN} {fill_top} {CLEAN}"
                ),
                "",
            ),
        ],
    );
}

#[test]
fn a_materialized_view_keeps_its_rows_until_it_is_refreshed() {
    let made = format!("{LEAKY} CREATE MATERIALIZED VIEW out.m AS TABLE v; {CLEAN}");
    let refresh = "REFRESH MATERIALIZED VIEW out.m;";
    check(
        Dialect::Postgres,
        &[
            (&made, "out.m.x"),
            (&format!("{made} {refresh}"), ""),
            (&format!("{made} {refresh} {LEAKY} {refresh} {CLEAN}"), "out.m.x"),
            (
                "CREATE MATERIALIZED VIEW v AS SELECT email AS x FROM users; INSERT INTO out.sink TABLE v;
                DROP MATERIALIZED VIEW v; CREATE MATERIALIZED VIEW v AS SELECT '' AS x",
                SINK,
            ),
        ],
    );
}

#[test]
fn a_view_that_holds_names_gave_what_had_those_names() {
    let fill = "INSERT INTO `out`.sink SELECT x FROM v;";
    let table = |value: &str| {
        format!("DROP TABLE IF EXISTS s; CREATE TABLE s AS SELECT {value} AS x FROM users;")
    };
    let (leaky, clean) = (table("email"), table("id"));
    let view = "CREATE VIEW v AS SELECT x FROM s;";
    check(
        Dialect::MySql,
        &[
            (&format!("{leaky} {view} {fill} {clean}"), SINK),
            (&format!("{clean} {view} {leaky} {fill} {clean}"), SINK),
            (&format!("{leaky} {view} {clean} {fill}"), ""),
            (
                &format!("{clean} {view} {fill} ALTER VIEW v AS SELECT 1 AS x; {leaky}"),
                "",
            ),
            (
                &format!(
                    "CREATE TABLE v AS SELECT email AS x FROM users; {fill} CREATE OR REPLACE TABLE v AS SELECT 1 AS x"
                ),
                SINK,
            ),
        ],
    );
}

#[test]
fn each_script_has_its_own_temporary_views() {
    let second = format!("CREATE TEMP VIEW v AS SELECT email AS x FROM users; {FILL}");
    let other = "CREATE TEMP VIEW v AS SELECT '' AS x";
    let files = [("a.sql", other), ("b.sql", &second), ("c.sql", other)];
    assert_eq!(faults(Dialect::Postgres, &files), SINK);
    assert_eq!(faults(Dialect::Postgres, &files[1..]), SINK);
}

#[test]
fn what_a_replaced_function_gave_a_view_is_a_gap() {
    let function =
        |value: &str| format!("CREATE OR REPLACE FUNCTION f(p text) RETURNS text RETURN {value};");
    let (leaky, clean) = (function("p"), function("md5(p)"));
    let view = "CREATE FUNCTION g(p text) RETURNS text RETURN f(p); CREATE VIEW v AS SELECT g(email) AS x FROM users;";
    check(
        Dialect::Postgres,
        &[
            (&format!("{leaky} {view} {FILL} {clean}"), "gap:p.sql"),
            (&format!("{leaky} {view} {clean} {FILL}"), ""),
            (&format!("{clean} {view} {FILL} {clean}"), ""),
        ],
    );
}

#[test]
fn views_that_are_replaced_too_often_end_in_a_gap() {
    let mut sql = format!("{CLEAN} CREATE VIEW v0 AS TABLE v;");
    for level in 1..400 {
        sql += &format!("CREATE VIEW v{level} AS TABLE v{};", level - 1);
    }
    let rounds = |count| format!("INSERT INTO out.sink TABLE v399; {CLEAN}").repeat(count);
    check(
        Dialect::Postgres,
        &[
            (&(sql.clone() + &rounds(20)), ""),
            (&(sql + &rounds(400)), "gap:p.sql"),
        ],
    );
}

const SWAP: &str = "CREATE TABLE fresh AS TABLE users; ALTER TABLE users RENAME TO old;
    ALTER TABLE fresh RENAME TO users; DROP TABLE old;";
const RECREATE: &str =
    "CREATE TABLE saved AS TABLE users; DROP TABLE users; CREATE TABLE users AS TABLE saved;
    DROP TABLE saved;";

#[test]
fn a_table_that_is_rebuilt_from_its_copy_keeps_its_tags() {
    let read = "CREATE VIEW out.v AS SELECT email FROM users;";
    for rebuild in [SWAP, RECREATE] {
        check(
            Dialect::Postgres,
            &[
                (&format!("{rebuild} {read}"), "out.v.email"),
                (
                    &format!("{rebuild} {rebuild} {rebuild} {read}"),
                    "out.v.email",
                ),
                (
                    &format!("DO $$ BEGIN {rebuild} END $$; {read}"),
                    "out.v.email",
                ),
                (
                    &format!("INSERT INTO out.sink SELECT email FROM users; {rebuild}"),
                    SINK,
                ),
                (
                    &format!("{rebuild} CREATE VIEW out.v AS SELECT id FROM users"),
                    "",
                ),
            ],
        );
    }
}

#[test]
fn a_pattern_follows_its_column_through_renames_and_copies() {
    let table = "COMMENT ON COLUMN users.email IS NULL; CREATE TABLE app.people (mail text);";
    let copy = |name: &str| {
        format!(
            "CREATE TABLE fresh AS TABLE {name}; DROP TABLE {name}; CREATE TABLE {name} AS TABLE fresh; DROP TABLE fresh;"
        )
    };
    for (change, name) in [
        (
            "ALTER TABLE app.people RENAME mail TO contact;",
            "app.people",
        ),
        ("ALTER TABLE app.people RENAME TO folk;", "app.folk"),
        ("ALTER SCHEMA app RENAME TO crm;", "crm.people"),
    ] {
        let sql = format!(
            "{table} {change} {0} {0} INSERT INTO out.sink TABLE {name}",
            copy(name)
        );
        let project = project(Dialect::Postgres, &[("p.sql", &sql)]);
        assert_eq!(
            faults_with(&project, json!({"pii": ["app.people.mail"]}), json!({})),
            SINK,
            "{change}"
        );
    }
}

#[test]
fn a_file_is_loaded_by_position() {
    let pair = "CREATE TABLE out.pair (k text, m text); COPY users TO '/f';";
    check(
        Dialect::Postgres,
        &[
            (&format!("{pair} COPY out.pair FROM '/f'"), "out.pair.m"),
            (
                &format!("{pair} COPY out.pair (m, k) FROM '/f'"),
                "out.pair.k",
            ),
            (
                "CREATE TABLE out.u (email text, id text); COPY users TO '/f'; COPY out.u FROM '/f'",
                "out.u.id",
            ),
            (
                "CREATE TABLE out.pair (k text, m text); COPY (SELECT 1, email FROM users) TO '/f'; COPY out.pair FROM '/f'",
                "out.pair.m",
            ),
            (
                &format!("{pair} DO $$ BEGIN COPY out.pair FROM '/f'; END $$"),
                "out.pair.m",
            ),
            (
                &format!("{pair} COPY out.sink FROM '/f' (DELIMITER '|')"),
                SINK,
            ),
            (
                &format!(
                    "{pair} COPY nowhere FROM '/f'; INSERT INTO out.sink SELECT z FROM nowhere"
                ),
                SINK,
            ),
            (
                &format!(
                    "{pair} CREATE FOREIGN TABLE out.f (a text, b text) SERVER files OPTIONS (filename '/f')"
                ),
                "out.f.b",
            ),
            (
                "\\copy users (email) to 'f'\n\\copy out.sink from './f'",
                SINK,
            ),
            (&format!("{pair} COPY out.pair FROM '/other'"), ""),
            (
                &format!("{pair} COPY (SELECT 1 AS a, 2 AS b) TO '/f'; COPY out.pair FROM '/f'"),
                "",
            ),
        ],
    );
    let load = |fields: &str| format!("LOAD DATA INFILE '/f' INTO TABLE `out`.sink {fields}");
    let export = "SELECT id, email FROM users INTO OUTFILE '/f'";
    for (fields, expected) in [
        ("(@k, x)", SINK),
        ("(x, @m)", ""),
        ("(@k, @m) SET x = lower(@m)", SINK),
    ] {
        assert_eq!(
            faults(
                Dialect::MySql,
                &[("a.sql", &load(fields)), ("b.sql", export)]
            ),
            expected,
            "{fields}"
        );
    }
    let export =
        r#"INSERT INTO FILES("path" = "s3://lake/u/", "format" = "parquet") SELECT * FROM users;"#;
    let read = |column: &str| {
        format!(
            r#"{export} INSERT INTO `out`.sink SELECT {column} FROM FILES("path" = "s3://lake/u/*.parquet", "format" = "parquet")"#
        )
    };
    check(
        Dialect::StarRocks,
        &[(&read("email"), SINK), (&read("id"), "")],
    );
}

#[test]
fn ddl_under_a_condition_removes_nothing() {
    let filled = "CREATE TABLE out.t AS SELECT email FROM users;";
    let guarded = |ddl: &str| format!("DO $$ BEGIN IF random() > 0.5 THEN {ddl} END IF; END $$;");
    let drop = guarded("DROP TABLE out.t;");
    let trigger = "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO out.sink VALUES (NEW.email); RETURN NEW; END $$;
        CREATE TRIGGER g AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION f();";
    let swap = "CREATE TABLE fresh AS SELECT '' AS x; ALTER TABLE v RENAME TO old; ALTER TABLE fresh RENAME TO v;";
    let email = "out.t.email";
    let dropper = "CREATE FUNCTION d() RETURNS int LANGUAGE plpgsql AS 'BEGIN DROP TABLE out.t; RETURN 1; END';";
    check(
        Dialect::Postgres,
        &[
            (&format!("{filled} {drop}"), email),
            (&format!("{filled}\n\\if :reset\nDROP TABLE out.t;\n\\endif\n"), email),
            (&format!("{filled}\n\\if :reset\n\\endif\nDROP TABLE out.t;"), ""),
            (&format!("\\if :audit\n{trigger}\n\\else\nDROP TRIGGER g ON users;\n\\endif\n"), SINK),
            (&format!("{filled} {dropper} SELECT d() WHERE current_database() = 'test'"), email),
            (&format!("{filled} {dropper} SELECT d() FROM users"), email),
            (&format!("{filled} {dropper} SELECT d()"), ""),
            (&format!("{filled} {drop} CREATE TABLE IF NOT EXISTS out.t (email text)"), email),
            (&format!("{filled} {}", guarded("DROP SCHEMA out CASCADE;")), email),
            (&format!("{filled} {}", guarded("EXECUTE 'DROP TABLE out.t';")), email),
            (&format!("{filled} DO $$ BEGIN IF random() > 0.5 THEN RETURN; END IF; DROP TABLE out.t; END $$"), email),
            (&format!("{filled} DO $$ BEGIN DROP TABLE out.t; EXCEPTION WHEN others THEN NULL; END $$"), email),
            (
                &format!(
                    "{filled} CREATE PROCEDURE p() LANGUAGE plpgsql AS 'BEGIN DROP TABLE out.t; END';
                    CREATE PROCEDURE q(n int) LANGUAGE plpgsql AS 'BEGIN IF n > 0 THEN CALL p(); END IF; END'; CALL q(0)"
                ),
                email,
            ),
            (&format!("{LEAKY} {} {FILL}", guarded(CLEAN)), SINK),
            (&format!("{trigger} {}", guarded("DROP TRIGGER g ON users;")), SINK),
            (&format!("{LEAKY} {FILL} {}", guarded("COMMENT ON COLUMN users.email IS NULL;")), SINK),
            (&format!("CREATE TABLE v AS SELECT email AS x FROM users; {} {FILL}", guarded(swap)), SINK),
            (&format!("{filled} DO $$ BEGIN DROP TABLE out.t; END $$"), ""),
            (&format!("{filled} {drop} DROP TABLE IF EXISTS out.t"), ""),
            (&format!("{LEAKY} {} {CLEAN} {FILL}", guarded(CLEAN)), ""),
        ],
    );
    let procedure = "CREATE TABLE `out`.t AS SELECT email FROM users;\nDELIMITER //
        CREATE PROCEDURE p(n int) BEGIN IF n > 0 THEN DROP TABLE `out`.t; END IF; END//\nCALL p(0)//";
    check(Dialect::MySql, &[(procedure, email)]);
}

#[test]
fn an_accepted_file_is_no_other_file() {
    let names = [
        "sql/jobs.sql",
        "sql/new/jobs.sql",
        "sql/a/audit.sql",
        "sql/b/audit.sql",
    ];
    let project = project(
        Dialect::Postgres,
        &names.map(|name| (name, "CALL mystery()")),
    );
    for (entry, accepted) in [
        ("jobs.sql", &names[..1]),
        ("jobs.sql:1", &names[..1]),
        ("sql/*", &names[..1]),
        ("new/*.sql", &names[1..2]),
        ("a/audit.sql:*", &names[2..3]),
        ("sql/**", &names[..]),
        ("audit.sql", &[]),
        ("jobs.*", &[]),
        ("JOBS.sql", &[]),
        ("jobs.sql:2", &[]),
    ] {
        let faults = faults_with(&project, json!({}), json!({"accept-gaps": [entry]}));
        for name in names {
            let is_fault = faults
                .split(' ')
                .any(|fault| fault == format!("gap:{name}"));
            assert_eq!(is_fault, !accepted.contains(&name), "{entry} {name}");
        }
    }
}

fn server_log(statements: &[&str]) -> String {
    let line = |sql| format!("2026-01-01 10:00:00.000 UTC [7] LOG:  statement: {sql}\n");
    statements.iter().map(line).collect()
}

#[test]
fn a_rename_cuts_no_logged_statement_off() {
    let fill = "INSERT INTO out.sink SELECT email FROM users";
    for (migration, logged) in [
        ("ALTER TABLE users RENAME TO people", &[fill][..]),
        (
            "ALTER TABLE users RENAME email TO mail; ALTER TABLE users RENAME TO people",
            &[fill],
        ),
        (
            "CREATE TABLE s (x text); ALTER TABLE s RENAME TO v; INSERT INTO out.sink TABLE v",
            &["INSERT INTO s (x) SELECT email FROM users"],
        ),
        // The schema is newer than the log, which has the rename too.
        (
            "",
            &[
                "INSERT INTO out.sink SELECT email FROM folk",
                "ALTER TABLE folk RENAME TO users",
            ],
        ),
        ("", &["ALTER TABLE folk RENAME TO users", fill]),
    ] {
        let files = [("m.sql", migration), ("server.log", &server_log(logged))];
        assert_eq!(
            faults(Dialect::Postgres, &files),
            SINK,
            "{migration} {logged:?}"
        );
    }
    for rows in [
        "INSERT INTO s (x) SELECT email FROM users\nINSERT INTO out.sink SELECT x FROM v\nALTER TABLE s RENAME TO v",
        "ALTER TABLE folk RENAME TO users\nINSERT INTO out.sink SELECT email FROM folk",
    ] {
        assert_eq!(
            faults(Dialect::Postgres, &[("q.csv", &format!("query\n{rows}\n"))]),
            SINK,
            "{rows}"
        );
    }
}

#[test]
fn an_answer_warns_of_a_logged_statement_that_has_the_old_name_of_its_column() {
    let log = server_log(&["INSERT INTO out.sink SELECT email FROM users"]);
    let files = [
        ("m.sql", "ALTER TABLE users RENAME email TO mail"),
        ("server.log", &log),
    ];
    let project = project(Dialect::Postgres, &files);
    let impact = project
        .graph()
        .impact(&project.find("users.mail").unwrap(), None);
    assert_eq!(impact.caveats[0].mentions.as_deref(), Some("users.email"));
}

#[test]
fn data_passes_tables_that_hold_no_rows_of_their_own() {
    let remote = "CREATE FOREIGN TABLE f (x text) SERVER far OPTIONS (schema_name 'out', table_name 'other');";
    let of_users = |name: &str| {
        format!(
            "CREATE FOREIGN TABLE {name} (id int, m text OPTIONS (column_name 'email')) SERVER far OPTIONS (schema_name 'app', table_name 'users');"
        )
    };
    check(
        Dialect::Postgres,
        &[
            (&of_users("out.f"), "out.f.m"),
            (
                "CREATE FOREIGN TABLE out.f (m text) SERVER far OPTIONS (schema_name 'app', table_name 'users');
                ALTER FOREIGN TABLE ONLY out.f ALTER COLUMN m OPTIONS (column_name 'email')",
                "out.f.m",
            ),
            (
                &format!("DO $$ BEGIN {} END $$", of_users("out.f")),
                "out.f.m",
            ),
            (
                &format!("{remote} INSERT INTO f SELECT email FROM users"),
                "far/out.other.x",
            ),
            (&format!("{remote} INSERT INTO f SELECT id FROM users"), ""),
            (
                "CREATE FOREIGN TABLE out.f (email text) SERVER far OPTIONS (table_name 'others')",
                "",
            ),
            (
                "IMPORT FOREIGN SCHEMA crm FROM SERVER far INTO out",
                "gap:p.sql",
            ),
        ],
    );
    let merge =
        "CREATE TABLE s (x text); CREATE TABLE m (y text) ENGINE = MERGE UNION = (s, `out`.sink);";
    check(
        Dialect::MySql,
        &[
            (
                "CREATE TABLE `out`.m (k int, m text) ENGINE = MERGE UNION = (users)",
                "out.m.m",
            ),
            (
                "CREATE TABLE `out`.m LIKE `out`.sink; CREATE TABLE s AS SELECT email FROM users; ALTER TABLE `out`.m UNION = (s)",
                "out.m.x",
            ),
            (
                &format!("{merge} INSERT INTO m SELECT email FROM users"),
                SINK,
            ),
            (
                &format!("{merge} INSERT INTO s SELECT email FROM users"),
                "",
            ),
            (
                "CREATE TABLE `out`.f (email text) ENGINE = FEDERATED CONNECTION = 'mysql://me@far/app/users'",
                "out.f.email",
            ),
        ],
    );
}

#[test]
fn a_foreign_key_that_cascades_copies_its_key() {
    let table =
        "CREATE TABLE out.t (m text CONSTRAINT k REFERENCES users (email) ON UPDATE CASCADE);";
    check(
        Dialect::Postgres,
        &[
            (table, "out.t.m"),
            (
                &format!(
                    "{table} ALTER TABLE out.t RENAME m TO n; ALTER TABLE users RENAME TO people"
                ),
                "out.t.n",
            ),
            (
                "ALTER TABLE out.sink ADD FOREIGN KEY (x) REFERENCES users (email) ON UPDATE CASCADE",
                SINK,
            ),
            (
                "CREATE TABLE out.t (k int REFERENCES users (id) ON UPDATE CASCADE)",
                "",
            ),
        ],
    );
}

#[test]
fn a_users_function_that_is_named_like_a_hash_is_excepted_only_by_its_full_name() {
    let fill = "INSERT INTO out.sink SELECT app.digest(email) FROM users";
    let own = |value: &str| {
        format!("CREATE FUNCTION app.digest(p text) RETURNS text RETURN {value}; {fill}")
    };
    for (sql, entry, expected) in [
        (own("p"), "digest", SINK),
        (own("p"), "*.dig*", SINK),
        (own("p"), "app.digest", ""),
        (own("md5(p)"), "md5", ""),
    ] {
        let project = project(Dialect::Postgres, &[("p.sql", &sql)]);
        assert_eq!(
            faults_with(&project, json!({}), json!({"except-through": [entry]})),
            expected,
            "{entry}"
        );
    }
}
