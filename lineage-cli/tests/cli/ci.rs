//! `--since`, the formats for a review, comments that accept, and `lineage.toml`.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::{Run, folder, run_in};

const TABLE: &str = "CREATE TABLE t (a int, b int, id int); UPDATE t SET a = b;";
const DROP: &str = "ALTER TABLE t DROP b;";

fn git(folder: impl AsRef<Path>, args: &str) {
    let identity = "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false";
    let mut git = Command::new("git");
    git.current_dir(folder)
        .args(identity.split(' ').chain(args.split(' ')));
    assert!(git.output().unwrap().status.success(), "git {args}");
}

/// A repository whose branch `main` has `files`.
fn repository(files: &[(&str, &str)]) -> TempDir {
    let project = folder(files);
    for args in ["init -b main", "add .", "commit -m First"] {
        git(&project, args);
    }
    project
}

fn write(project: &TempDir, name: &str, text: &str) {
    fs::write(project.path().join(name), text).unwrap();
}

fn since(project: &TempDir) -> Run {
    run_in(project, "check -d postgres --since main .", "")
}

#[track_caller]
fn assert_says(run: &Run, code: i32, text: &str) {
    let said = format!("{}{}", run.out, run.err);
    assert!(
        run.code == code && said.contains(text),
        "{}: {said}",
        run.code
    );
}

#[test]
fn new_migrations_meet_what_is_deployed_and_the_queries_of_the_change() {
    let project = repository(&[("db/1.up.sql", TABLE), ("q.sql", "SELECT b FROM t")]);
    assert_says(&since(&project), 0, "no migration is new");
    write(&project, "db/2.up.sql", DROP);
    write(&project, "db/2.down.sql", "ALTER TABLE t ADD b int");
    assert_says(&since(&project), 1, "q.sql:1");
    write(&project, "q.sql", "SELECT a FROM t");
    assert_says(&since(&project), 0, "checking ./db/2.up.sql");
    assert_says(
        &run_in(&project, "diff -d postgres --since main db", ""),
        1,
        "removed column",
    );

    write(
        &project,
        "db/1.up.sql",
        "CREATE TABLE t (a int, b int, c int)",
    );
    write(&project, "db/2.up.sql", "ALTER TABLE t DROP c");
    assert_says(&since(&project), 1, "edited since main");
    fs::remove_file(project.path().join("db/1.up.sql")).unwrap();
    assert_says(&since(&project), 1, "is at main and not here");
}

#[test]
fn what_a_tool_runs_again_is_new() {
    let changelog = format!("--liquibase formatted sql\n--changeset a:1\n{TABLE}\n");
    let project = repository(&[("log.sql", &changelog), ("q.sql", "SELECT b FROM t")]);
    write(
        &project,
        "log.sql",
        &format!("{changelog}--changeset a:2\nALTER TABLE t ADD c int"),
    );
    assert_says(&since(&project), 0, "checking ./log.sql");
    write(
        &project,
        "log.sql",
        &format!("{changelog}--changeset a:2\n{DROP}"),
    );
    assert_says(&since(&project), 1, "log.sql:5");

    let view = |columns| format!("CREATE OR REPLACE VIEW v AS SELECT {columns} FROM t");
    let project = repository(&[("V1__t.sql", TABLE), ("R__v.sql", &view("a, b"))]);
    write(&project, "B1__all.sql", TABLE);
    assert_says(&since(&project), 0, "no migration is new");
    write(&project, "R__v.sql", &view("a"));
    assert_says(&since(&project), 1, "breaks");

    let plan = "t 2024\nv 2024\n@one 2024\n";
    let project = repository(&[
        ("sqitch.plan", plan),
        ("deploy/t.sql", TABLE),
        ("deploy/v.sql", &view("a, b")),
    ]);
    write(&project, "sqitch.plan", &format!("{plan}v [v@one] 2024\n"));
    write(&project, "deploy/v@one.sql", &view("a, b"));
    write(&project, "deploy/v.sql", &view("a"));
    assert_says(&since(&project), 1, "deploy/v.sql:1");
}

#[test]
fn a_revision_that_cannot_be_had_is_an_error() {
    let project = repository(&[("1.up.sql", TABLE), ("q/q.sql", "SELECT 1")]);
    let check =
        |folder: &Path, args: &str| run_in(folder, &format!("check -d postgres {args}"), "");
    assert_says(
        &check(project.path(), "--since=--help ."),
        2,
        "not the name of a revision",
    );
    assert_says(
        &check(project.path(), "--since other ."),
        2,
        "no revision `other`",
    );
    assert_says(
        &check(project.path(), "--since main q"),
        2,
        "found no migration",
    );
    git(&project, "commit --allow-empty -m Second");
    git(&project, "clone --no-local --depth 1 . shallow");
    assert_says(
        &check(&project.path().join("shallow"), "--since HEAD~1 ."),
        2,
        "fetch-depth: 0",
    );
}

fn check_of(migration: &str, format: &str) -> Run {
    let views = "CREATE VIEW v AS SELECT b FROM t; CREATE VIEW `w|<b>%\n::x[1]` AS SELECT a FROM t";
    let project = folder(&[
        ("m,1.sql", migration),
        ("p.sql", &format!("{TABLE}\n{views}")),
    ]);
    run_in(
        &project,
        &format!("check -d mysql -f {format} m,1.sql --schema p.sql"),
        "",
    )
}

#[test]
fn a_comment_accepts_one_finding_with_a_reason() {
    let comment = "-- lineage: accept v: it goes next week";
    for migration in [format!("{comment}\n{DROP}"), format!("{DROP} {comment}")] {
        assert_says(
            &check_of(&migration, "text"),
            0,
            "reason: it goes next week",
        );
    }
    for (migration, fault) in [
        (format!("-- lineage: accept v\n{DROP}"), "no reason"),
        (format!("-- lineage: accept u: why\n{DROP}"), "no finding"),
        (format!("{comment}\nSELECT 1;\n{DROP}"), "no finding"),
        (
            format!("ALTER TABLE t COMMENT '\n{comment}\n', DROP b"),
            "must stand before",
        ),
        (format!("{comment}\nDROP TABLE t"), "accepts 1 finding"),
    ] {
        assert_says(&check_of(&migration, "text"), 1, fault);
    }
    let unread = "-- lineage: accept unread: it only adds an index\nSOURCE elsewhere.sql";
    assert_says(&check_of(unread, "text"), 0, "accepts 1 finding");
}

#[test]
fn names_stay_text_in_each_format() {
    let migration = format!("-- lineage: accept v: @all\n{DROP}\nALTER TABLE t DROP a");
    let github = check_of(&migration, "github").out;
    let lines: Vec<&str> = github.lines().collect();
    assert_eq!(lines.len(), 3, "{github}");
    assert!(
        lines[0].starts_with("::error file=m%2C1.sql,line=3,col=1,title=lineage breaks::w|<b>%25"),
        "{github}"
    );
    assert!(lines[1].starts_with("::notice "), "{github}");

    let markdown = check_of(&migration, "markdown").out;
    assert!(
        markdown.contains("w\\|<b>") && markdown.contains("accepted: `@all`"),
        "{markdown}"
    );

    let sarif = check_of(&migration, "sarif").json();
    let results = &sarif["runs"][0]["results"];
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "m%2C1.sql"
    );
    assert!(
        results[0]["message"]["text"]
            .as_str()
            .unwrap()
            .contains("x\\[1\\]")
    );
    assert_eq!(results[1]["suppressions"][0]["justification"], "@all");
}

#[test]
fn a_configuration_is_found_upward_and_flags_win() {
    let config = "dialect = 'postgres'\nschema = ['db']\npaths = ['sql']\nexclude = ['old']\n";
    let project = repository(&[
        ("lineage.toml", config),
        ("db/1.sql", TABLE),
        ("sql/q.sql", "SELECT a::text FROM t"),
        ("sql/old/q.sql", "SELECT b FROM t"),
    ]);
    write(&project, "db/2.sql", DROP);
    let within = |args| run_in(project.path().join("sql"), args, "");
    assert_says(&within("check --since main"), 0, "checking ../db/2.sql");
    assert_says(
        &within("check --since main --exclude none -f github"),
        1,
        "file=db/2.sql",
    );
    assert_says(&within("check --since main old/q.sql"), 1, "old/q.sql:1");
    assert_says(&within("analyze"), 0, "public.t.a");
    assert_says(&within("analyze -d mysql"), 0, "<- t.a");
    assert_says(&within("analyze --no-config ."), 2, "--dialect");
    for (text, fault) in [
        ("dialetc = 'mysql'", "unknown field `dialetc`"),
        ("dialect = 'x'", "unknown dialect"),
    ] {
        write(&project, "lineage.toml", &format!("# A project.\n{text}"));
        assert_says(&within("analyze"), 2, &format!("lineage.toml:2: {fault}"));
    }
}

#[test]
fn the_schema_may_lie_within_the_project() {
    let project = repository(&[("db/1.up.sql", TABLE), ("q.sql", "SELECT b FROM t")]);
    write(
        &project,
        "db/2.up.sql",
        &format!("-- lineage: accept q.sql:1: unused\n{DROP}"),
    );
    let run = run_in(&project, "check -d postgres --since main --schema db .", "");
    assert_says(&run, 0, "accepts 1 finding");
    assert_eq!(run.err.matches("checking").count(), 1);
}

#[test]
fn two_stray_apostrophes_hide_no_statement() {
    let project = folder(&[("p.sql", TABLE)]);
    for (between, message) in [
        ("\n", "once column public.t.b is dropped"),
        (" ", "apostrophe"),
    ] {
        let migration = [
            "COMMENT ON TABLE t IS 'it's old';",
            DROP,
            "COMMENT ON TABLE t IS 'it's new';",
        ]
        .join(between);
        assert_says(
            &run_in(&project, "check -d postgres - p.sql", migration),
            1,
            message,
        );
    }
}
