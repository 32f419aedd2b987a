//! `check` gives the server's verdict, on the cases under `fixtures/check` and on random ones.

use std::fmt::Write;
use std::path::Path;

use fastrand::Rng;
use sql_lineage::graph::{Check, Severity};
use sql_lineage::{Analyzer, Dialect, Project, SqlFile};

use crate::seeds;
use crate::server::Server;
use crate::template::Templates;

const POSTGRES: &str = include_str!("../../../fixtures/check/postgres.sql");
const MYSQL: &str = include_str!("../../../fixtures/check/mysql.sql");
const POSTGRES_DDL: &str = include_str!("../../../fixtures/check/postgres_ddl.sql");
const MYSQL_DDL: &str = include_str!("../../../fixtures/check/mysql_ddl.sql");
const STARROCKS: &str = include_str!("../../../fixtures/check/starrocks.sql");

/// A project and a migration. A statement ends where a line ends in `;`, unless the next line is indented.
///
/// The server also runs each `-- probe: statement` before and after. To `check`, that is a comment.
struct Case {
    title: String,
    project: String,
    migration: String,
}

fn cases(text: &str) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for block in text.split("\n\n-- ").skip(1) {
        let (title, rest) = block.split_once('\n').unwrap();
        let (project, migration) = rest.split_once("-- migration\n").unwrap();
        let shared = cases.first().map_or("", |first| &first.project);
        cases.push(Case {
            title: title.into(),
            project: format!("{shared}{project}"),
            migration: format!("{}\n", migration.trim_end()),
        });
    }
    cases
}

fn statements(script: &str) -> Vec<String> {
    let joined = script.replace(";\n ", "; ").replace("-- probe: ", "");
    joined.split_terminator(";\n").map(String::from).collect()
}

impl Case {
    fn check(&self, analyzer: &Analyzer) -> Check {
        let project = Project::load(analyzer, &[SqlFile::new("project", &self.project)]).unwrap();
        project
            .check(&[SqlFile::new("migration", &self.migration)])
            .unwrap()
    }

    /// Why the migration is unsafe on `server`, if it is.
    fn run(&self, server: &mut Server) -> Result<(), String> {
        server.reset();
        let mut probes = Vec::new();
        for sql in statements(&self.project) {
            let defines = ["CREATE", "ALTER", "DROP", "RENAME", "SET"]
                .iter()
                .any(|verb| sql.starts_with(verb));
            if defines {
                server
                    .run(&sql)
                    .unwrap_or_else(|error| panic!("{}: {sql}: {error}", self.title));
            }
            // A script that rebuilds a table runs again, and so does one that works in a temporary table.
            let is_rebuilt = probes
                .last()
                .is_some_and(|last: &String| last.starts_with("DROP TABLE IF EXISTS report"));
            if sql.starts_with("CREATE TEMP") {
                probes.push("DROP TABLE work".into());
            }
            if !defines
                || is_rebuilt
                || sql.starts_with("CREATE TEMP")
                || sql.starts_with("DROP TABLE IF EXISTS report")
            {
                probes.push(sql);
            }
        }
        let before = server.objects();
        let views = before.iter().filter(|item| item.kind == "view");
        let mut reads: Vec<String> = views.map(|view| view.name.clone()).collect();
        reads.retain(|view| server.run(&format!("SELECT * FROM {view}")).is_ok());
        let worked = server.try_each(&probes);

        for sql in statements(&self.migration) {
            server
                .run(&sql)
                .map_err(|error| format!("{sql}: {error}"))?;
        }
        let after = server.objects();
        for item in before.iter().filter(|_| self.migration.contains("CASCADE")) {
            let is_kept = after
                .iter()
                .any(|other| (&other.kind, &other.name) == (&item.kind, &item.name));
            let name = item.name.rsplit('.').next().unwrap();
            if !is_kept
                && item.owner.is_empty()
                && !self.migration.split([' ', ';']).any(|word| word == name)
            {
                return Err(format!("CASCADE drops {name}"));
            }
        }
        for view in after.iter().filter(|item| item.kind == "view") {
            let was_broken = before.contains(view) && !reads.contains(&view.name);
            if !was_broken {
                server.run(&format!("SELECT * FROM {}", view.name))?;
            }
        }
        for (before, after) in worked.into_iter().zip(server.try_each(&probes)) {
            before.map_or(Ok(()), |()| after)?;
        }
        Ok(())
    }
}

fn snapshot(name: &str, text: &str, dialect: Dialect) {
    let mut shown = String::new();
    for case in cases(text) {
        let check = case.check(&Analyzer::new(dialect));
        writeln!(shown, "{}", case.title).unwrap();
        for finding in &check.findings {
            let severity = format!("{:?}", finding.severity).to_lowercase();
            writeln!(
                shown,
                "  {severity} {} at {}, by {} at {}",
                finding.object, finding.site, finding.cause, finding.migration
            )
            .unwrap();
            writeln!(shown, "    {}", finding.message).unwrap();
        }
        let breaks = check
            .findings
            .iter()
            .any(|finding| finding.severity == Severity::Breaks);
        assert_eq!(check.unread, [], "{}", case.title);
        assert_eq!(
            breaks,
            case.title.starts_with("breaks"),
            "{}: {check:#?}",
            case.title
        );
        assert_eq!(check.safe, !breaks);
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/check");
    insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, shown.replace("public.", ""));
    });
}

#[test]
fn postgres_cases() {
    snapshot("postgres", POSTGRES, Dialect::Postgres);
}

#[test]
fn mysql_cases() {
    snapshot("mysql", MYSQL, Dialect::MySql);
}

#[test]
fn postgres_ddl_cases() {
    snapshot("postgres_ddl", POSTGRES_DDL, Dialect::Postgres);
}

#[test]
fn mysql_ddl_cases() {
    snapshot("mysql_ddl", MYSQL_DDL, Dialect::MySql);
}

#[test]
fn starrocks_cases() {
    snapshot("starrocks", STARROCKS, Dialect::StarRocks);
}

#[test]
#[ignore = "needs a server"]
fn servers_confirm_the_cases() {
    let mut wrong = Vec::new();
    for (mut server, text) in [
        (Server::postgres("check_cases"), POSTGRES),
        (Server::mysql("check_cases"), MYSQL),
        (Server::postgres("check_ddl_cases"), POSTGRES_DDL),
        (Server::mysql("check_ddl_cases"), MYSQL_DDL),
    ] {
        for case in cases(text) {
            let outcome = case.run(&mut server);
            if outcome.is_ok() != case.title.starts_with("safe") {
                wrong.push(format!("{}: {outcome:?}", case.title));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

/// A project that the server takes, with queries that work, and a migration of a few statements.
fn random_case(server: &mut Server, templates: &Templates, seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let mut case = Case {
        title: format!("seed {seed}"),
        project: String::new(),
        migration: String::new(),
    };
    server.reset();
    let mut objects = server.objects();
    let mut next = |template, objects: &_| loop {
        let sql = templates.expand(template, objects, &mut rng);
        // The fixtures have CASCADE, for which the server gives no verdict.
        let first_word = sql.split(' ').next().unwrap();
        if ["CASCADE", "absent"].iter().all(|word| !sql.contains(word))
            && ![
                "BEGIN",
                "START",
                "SAVEPOINT",
                "ROLLBACK",
                "COMMIT",
                "RELEASE",
            ]
            .contains(&first_word)
            && !(sql.starts_with("CREATE TABLE") && sql.contains("SELECT"))
        {
            return sql;
        }
    };
    for template in [
        ["<start>"; 4],
        ["<statement>"; 4],
        ["<statement>"; 4],
        ["<statement>"; 4],
    ]
    .concat()
    {
        let sql = next(template, &objects);
        if !sql.starts_with("DROP") && server.run(&sql).is_ok() {
            case.project += &format!("{sql};\n");
            objects = server.objects();
        }
    }
    if !objects.iter().any(|item| item.kind == "table") {
        return case;
    }
    for template in ["<routine>", "<trigger>"] {
        let script = next(template, &objects);
        let steps: Vec<&str> = script.split(" ;; ").collect();
        let (probe, definitions) = steps.split_last().unwrap();
        if definitions.iter().all(|sql| server.run(sql).is_ok())
            && server.try_each(&[probe.replace("-- probe: ", "")])[0].is_ok()
        {
            case.project += &format!("{};\n", steps.join(";\n"));
        }
    }
    for _ in 0..12 {
        let sql = next("<saved>", &objects);
        if server.try_each(std::slice::from_ref(&sql))[0].is_ok() {
            case.project += &format!("{sql};\n");
        }
    }
    for template in ["ALTER TABLE {table} <action>", "<statement>"]
        .into_iter()
        .take(1 + seed as usize % 2)
    {
        case.migration += &format!("{};\n", next(template, &objects));
    }
    case
}

fn compare_seeds(
    mut server: Server,
    templates: &str,
    analyzer: Analyzer,
    seeds: std::ops::Range<u64>,
) {
    let templates = Templates::new(templates);
    let mut failures = Vec::new();
    let mut unsafe_count = 0;
    for seed in seeds.clone() {
        let case = random_case(&mut server, &templates, seed);
        let check = case.check(&analyzer);
        let outcome = case.run(&mut server);
        unsafe_count += usize::from(outcome.is_err());
        let difference = match outcome {
            Err(theirs) if check.safe && !templates.is_out_of_scope(&theirs) => {
                format!("only the server fails: {theirs}")
            }
            Ok(()) if !check.safe => format!(
                "only we fail: {:?} {:?}",
                check.findings.first().map(|first| &first.message),
                check.unread
            ),
            _ => continue,
        };
        failures.push(format!(
            "-- seed {seed}\n{}-- migration\n{}-- {difference}\n",
            case.project, case.migration
        ));
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    let count = seeds.count();
    println!("the server failed {unsafe_count} of {count} migrations");
    assert!(unsafe_count > count / 5 && unsafe_count < count * 4 / 5);
}

#[test]
#[ignore = "needs a server"]
fn postgres_gives_the_same_verdicts() {
    let analyzer = Analyzer::new(Dialect::Postgres);
    compare_seeds(
        Server::postgres("random_check"),
        include_str!("postgres.txt"),
        analyzer,
        seeds(0..200),
    );
}

#[test]
#[ignore = "needs a server"]
fn mysql_gives_the_same_verdicts() {
    let analyzer = Analyzer::new(Dialect::MySql).with_database("random_check");
    compare_seeds(
        Server::mysql("random_check"),
        include_str!("mysql.txt"),
        analyzer,
        seeds(0..60),
    );
}
