//! Random DDL on real servers, which `.ci/with-servers` starts. After each step the schema has the server's objects,
//! and it refuses a statement if and only if the server does.
//!
//! `LINEAGE_TEST_SEEDS=100..200` runs other seeds.

mod check;
mod objects;
mod server;
mod template;
mod types;

use std::ops::Range;

use dialect_common::script::{ClientState, Script, ScriptSettings};
use dialect_common::{Dialect, Tree};
use fastrand::Rng;
use lineage_core::naming::SearchPath;
use lineage_core::schema::{RefusalKind, Schema};
use lineage_core::session::SessionState;
use sql_lineage::{Category, Limits, Statement};

use server::Server;
use template::Templates;

const STEPS: usize = 80;

/// One connection, as the analysis sees it.
#[derive(Clone)]
struct Model {
    script: Script,
    state: SessionState,
}

impl Model {
    fn new(dialect: &'static dyn Dialect, schema: &str) -> Self {
        let rules = dialect.rules();
        let settings = ScriptSettings {
            lexical: rules.lexical,
            limits: Limits::default(),
            wants_refresh: false,
            wants_constants: false,
            wants_text: false,
        };
        let path = SearchPath {
            catalog: None,
            schemas: vec![schema.into()],
        };
        let mut state =
            SessionState::new(Schema::new(rules.naming, rules.schema, None), path, None);
        state.has_whole_schema = true;
        Self {
            script: Script::new(dialect, settings, ClientState::new(rules.lexical)),
            state,
        }
    }

    fn parse(&mut self, mut sql: &str) -> Tree {
        let pending = self.script.cut(&mut sql, true).unwrap();
        self.script.parse(pending)
    }

    fn walk(&mut self, tree: &Tree) -> Statement {
        self.script.walk(tree, &mut self.state)
    }

    /// Runs one statement. An `Err` is why the server would not.
    fn run(&mut self, sql: &str) -> Result<(), String> {
        let tree = self.parse(sql);
        self.state.open_journal();
        let statement = self.walk(&tree);
        for (refusal, _) in self.state.close_journal().refusals {
            if !matches!(refusal.kind, RefusalKind::Cascaded | RefusalKind::Suspected) {
                return Err(refusal.message);
            }
        }
        for diagnostic in statement.diagnostics {
            if diagnostic.category != Category::NotModelled {
                return Err(diagnostic.message);
            }
        }
        Ok(())
    }
}

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("LINEAGE_TEST_SEEDS") else {
        return default;
    };
    let (first, end) = text.split_once("..").expect("a range such as 0..100");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Runs the steps of one seed. Returns how many the server ran, or else the script up to the first difference.
fn compare(server: &mut Server, templates: &Templates, seed: u64) -> Result<usize, String> {
    let mut rng = Rng::with_seed(seed);
    let mut model = Model::new(server.dialect(), server.default_schema());
    let mut script = String::new();
    let mut accepted = 0;
    server.reset();
    let mut objects = server.objects();
    for step in 0..STEPS {
        let sql = templates.statement(step, &objects, &mut rng);
        let mut next = model.clone();
        let difference = match (server.run(&sql), next.run(&sql)) {
            (Err(_), Err(_)) => continue,
            (Err(theirs), Ok(())) if templates.is_out_of_scope(&theirs) => continue,
            (Err(theirs), Ok(())) => Some(format!("only the server refuses: {theirs}")),
            (Ok(()), Err(ours)) => Some(format!("only we refuse: {ours}")),
            (Ok(()), Ok(())) => {
                objects = server.objects();
                objects::difference(&objects::of(&next.state.schema), &objects)
            }
        };
        script += &format!("{sql};\n");
        if let Some(difference) = difference {
            return Err(format!("-- seed {seed}\n{script}-- {difference}\n"));
        }
        model = next;
        accepted += 1;
    }
    Ok(accepted)
}

fn compare_seeds(mut server: Server, templates: &str, seeds: Range<u64>) {
    let templates = Templates::new(templates);
    let mut failures = Vec::new();
    let mut accepted = 0;
    for seed in seeds.clone() {
        match compare(&mut server, &templates, seed) {
            Ok(count) => accepted += count,
            Err(failure) => failures.push(failure),
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    let steps = seeds.count() * STEPS;
    println!("the server ran {accepted} of {steps} statements");
    assert!(accepted > steps / 4 && accepted < steps);
}

#[test]
#[ignore = "needs a server"]
fn postgres_has_the_same_objects() {
    let server = Server::postgres("random_ddl");
    compare_seeds(server, include_str!("postgres.txt"), seeds(0..100));
}

#[test]
#[ignore = "needs a server"]
fn mysql_has_the_same_objects() {
    let server = Server::mysql("random_ddl");
    compare_seeds(server, include_str!("mysql.txt"), seeds(0..25));
}

#[test]
fn a_kept_tree_can_be_walked_on_another_thread_against_another_schema() {
    let with_table = |sql| {
        let mut model = Model::new(&dialect_postgres::Postgres, "public");
        model.run(sql).unwrap();
        model
    };
    let mut narrow = with_table("CREATE TABLE t (a int)");
    let mut wide = with_table("CREATE TABLE t (b int, c int)");
    let tree = narrow.parse("SELECT * FROM t");
    assert_eq!(narrow.walk(&tree).columns, ["a".into()]);

    let again = std::thread::spawn(move || wide.walk(&tree));
    assert_eq!(again.join().unwrap().columns, ["b".into(), "c".into()]);
}
