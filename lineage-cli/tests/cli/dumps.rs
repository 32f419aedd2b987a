//! A server and its dump must give the same objects, the same graph and the same results.

use std::collections::BTreeSet;
use std::fs::File;
use std::process::Command;

use sql_lineage::{Analyzer, Database, Dialect, Project, Session, SqlFile};

use crate::ROOT;
use crate::servers::{postgres, setting};

/// A database, both as it was read and as the server's own tool dumped it.
struct Sides {
    server: Database,
    /// An analyzer that knows nothing of the server.
    offline: Analyzer,
    dump: [SqlFile; 1],
    /// What its names start with. A MySQL server shows its other databases too.
    prefix: String,
}

impl Sides {
    fn postgres(name: &str, script: &str) -> Self {
        let (url, _) = postgres(name);
        output_of(Command::new("psql").args(["-Xq", "-vON_ERROR_STOP=1", "-f", script, &url]));
        let dump = output_of(Command::new("pg_dump").args(["--schema-only", &url]));
        Self {
            server: Database::read(&url).unwrap(),
            offline: Analyzer::new(Dialect::Postgres),
            dump: [SqlFile::new("dump.sql", &dump)],
            prefix: String::new(),
        }
    }

    fn mysql(name: &str, script: &str) -> Self {
        let url = setting("LINEAGE_TEST_MYSQL");
        let port = format!("-P{}", url.rsplit(':').next().unwrap());
        let client = |program| {
            let mut command = Command::new(program);
            command.args(["--no-defaults", "-uroot", "-h127.0.0.1", &port]);
            command.arg("--default-character-set=utf8mb4");
            command
        };
        let reset = format!("DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}");
        output_of(client("mysql").args(["-e", &reset]));
        output_of(client("mysql").arg(name).stdin(File::open(script).unwrap()));
        let dump = output_of(client("mysqldump").args(["-d", "--routines", "--events", name]));
        Self {
            server: Database::read(&format!("{url}/{name}")).unwrap(),
            offline: Analyzer::new(Dialect::MySql).with_database(name),
            dump: [SqlFile::new("dump.sql", &dump)],
            prefix: format!("{name}."),
        }
    }

    /// Each of `queries` must have the same result on both sides.
    fn assert_same(&self, queries: &[&str]) {
        let mut after_dump = self.offline.session();
        after_dump.analyze_files(&self.dump).unwrap();
        let expected = self.objects(&after_dump);
        assert!(!expected.is_empty());
        let analyzer = self.server.analyzer();
        let mut live = analyzer.session();
        assert_same_lines(&self.objects(&live), &expected);
        // A project analyses the definitions once more, over the objects that they have already made.
        live.analyze_files(self.server.definitions()).unwrap();
        assert_same_lines(&self.objects(&live), &expected);

        let from_server = Project::load(&analyzer, self.server.definitions()).unwrap();
        let from_dump = Project::load(&self.offline, &self.dump).unwrap();
        assert_same_lines(&self.graph(&from_server), &self.graph(&from_dump));

        for query in queries {
            let result = analyzer.analyze(query);
            assert!(!result[0].edges.is_empty(), "{query}");
            let expected = after_dump.analyze_apart(query, None, None);
            assert_eq!(result.to_string(), expected.to_string());
        }
    }

    /// A line for each object and for each dependency, with names in place of ids.
    fn objects(&self, session: &Session) -> BTreeSet<String> {
        let schema = session.schema();
        let mut names = Vec::new();
        for (id, object) in schema.all_objects() {
            let signature = object.routine().map(|routine| routine.signature_text());
            let signature = signature.unwrap_or_default().join(", ");
            names.push((id, format!("{} ({signature})", schema.describe(id))));
        }
        let with_names = |text: String| {
            let mut pieces = text.split("ObjectId(");
            let mut named = pieces.next().unwrap().to_owned();
            for piece in pieces {
                let (number, rest) = piece.split_once(')').unwrap();
                named.extend([&names[number.parse::<usize>().unwrap()].1, rest]);
            }
            named
        };
        let mut lines = BTreeSet::new();
        for (id, object) in schema.objects() {
            let name = with_names(format!("{id:?}"));
            let mut definition = with_names(format!("{:?}", object.definition));
            // The server knows the type of each column of a view, and a dump only those that can be inferred.
            if let Some(columns) = object.columns().filter(|_| object.is_view()) {
                let names: Vec<&String> = columns.iter().map(|column| &column.name).collect();
                definition = format!("{names:?}");
            }
            // A column gets an object only once something needs one, and no dump creates `public`.
            let is_incidental =
                definition == "Column { is_local: false }" || name == "schema public ()";
            if !is_incidental {
                let owner = with_names(format!("{:?}", object.owner));
                // The server lists a constant default with no text, whose type is then its column's.
                let has_code = object.code.is_some() && definition != "Default";
                lines.insert(format!(
                    "{name} is {definition} of {owner}, code: {has_code}"
                ));
            }
            for needed in &object.dependencies {
                lines.insert(with_names(format!(
                    "{id:?} {:?} {:?}",
                    needed.kind, needed.on
                )));
            }
        }
        lines.retain(|line| line.contains(&self.prefix));
        lines
    }

    /// A line for each relation and for each edge.
    fn graph(&self, project: &Project) -> BTreeSet<String> {
        let graph = project.graph();
        let mut lines = BTreeSet::new();
        for relation in graph.relations() {
            let columns: Vec<String> = graph.columns(relation).map(ToString::to_string).collect();
            lines.insert(format!("{relation}: {columns:?}"));
        }
        for link in graph.links() {
            lines.insert(format!("{} <- {} {}", link.target, link.source, link.kind));
        }
        // The result of a query in a body is named after its file.
        lines.retain(|line| {
            line.starts_with(&self.prefix) && !line.contains("db:") && !line.contains("dump.sql:")
        });
        lines
    }
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_same_lines(server: &BTreeSet<String>, dump: &BTreeSet<String>) {
    let mut report = String::new();
    for line in server.symmetric_difference(dump) {
        let side = if dump.contains(line) {
            "dump"
        } else {
            "server"
        };
        report.push_str(&format!("only the {side} has: {line}\n"));
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_equals_its_dump() {
    let sides = Sides::postgres("dumped", &format!("{ROOT}/fixtures/servers/postgres.sql"));
    sides.assert_same(&[
        "SELECT total_length(name) FROM member",
        "SELECT email_of(member_id), (buyer).home FROM \"Sales\".\"Order\"",
        "SELECT n.* FROM audit, named(who) n",
        "SELECT (home).* FROM member",
        "INSERT INTO member (email) SELECT mail FROM old_member",
        "INSERT INTO event (kind) SELECT breed FROM dog",
        "DELETE FROM dog WHERE name = 'Rex'",
    ]);
}

#[test]
#[ignore = "needs MySQL"]
fn mysql_equals_its_dump() {
    let sides = Sides::mysql("dumped", &format!("{ROOT}/fixtures/servers/mysql.sql"));
    sides.assert_same(&[
        "SELECT email_of(member_id) FROM purchase",
        "SELECT * FROM member",
        "INSERT INTO member (email) SELECT note FROM purchase",
        "DELETE FROM member WHERE hidden = 1",
    ]);
}

#[test]
fn a_dump_that_ends_within_its_data_fails_and_shows_no_row() {
    for rows in [1, 300_000] {
        let dump = format!("COPY t (a, b) FROM stdin;\n{}2", "1\tann\n".repeat(rows));
        let run = crate::run("analyze -d postgres -", dump);
        assert_eq!(run.code, 1);
        assert!(
            run.err.contains("cut off") && !run.err.contains("ann"),
            "{}",
            run.err
        );
    }
}
