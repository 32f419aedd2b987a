//! Routines, partitions and children in the graph of a project.

use sql_lineage::graph::export::{Detail, OpenLineage};
use sql_lineage::graph::{Carries, Graph, Reach, Through};
use sql_lineage::{Analyzer, Dialect, Project, ProjectLoader, SqlFile};

/// The tables, which take the first line, and then `sql`.
fn project(sql: &str) -> Project {
    let sql = format!("CREATE TABLE t (a text, b text); CREATE TABLE u (a text);\n{sql}");
    let analyzer = Analyzer::new(Dialect::Postgres).with_search_path([""; 0]);
    Project::load(&analyzer, &[SqlFile::new("p.sql", &sql)]).unwrap()
}

fn impact<'p>(project: &'p Project, name: &str) -> Reach<'p> {
    project.graph().impact(&project.find(name).unwrap(), None)
}

fn origin<'p>(project: &'p Project, name: &str) -> Reach<'p> {
    project.graph().origin(&project.find(name).unwrap(), None)
}

/// The columns that values flow to or from, sorted.
fn values(reach: &Reach) -> String {
    let columns = reach
        .columns
        .iter()
        .filter(|column| column.through == Through::Value);
    let mut names: Vec<String> = columns.map(|column| column.node.to_string()).collect();
    names.sort();
    names.join(" ")
}

/// The line of each caveat, with its routine.
fn caveats(reach: &Reach) -> Vec<String> {
    let mut lines = Vec::new();
    for caveat in &reach.caveats {
        let routine = caveat
            .routine
            .as_ref()
            .map_or("-".into(), ToString::to_string);
        lines.push(format!("{} {routine}", caveat.site.span.line));
    }
    lines
}

const PARTITIONS: &str = "CREATE TABLE p (m text) PARTITION BY LIST (m);
    CREATE TABLE p1 PARTITION OF p FOR VALUES IN ('1') PARTITION BY LIST (m);
    CREATE TABLE p11 PARTITION OF p1 DEFAULT; CREATE TABLE p2 PARTITION OF p DEFAULT;";

const CHILDREN: &str =
    "CREATE TABLE p (m text); CREATE TABLE c () INHERITS (p); CREATE TABLE d () INHERITS (p);
    CREATE VIEW whole AS SELECT m FROM p; CREATE VIEW own AS SELECT m FROM ONLY p;";

#[test]
fn nothing_passes_between_partitions() {
    let project = project(&format!(
        "{PARTITIONS} INSERT INTO p11 SELECT a FROM t; INSERT INTO p SELECT b FROM t"
    ));
    assert_eq!(values(&impact(&project, "t.a")), "p.m p1.m p11.m");
    assert_eq!(values(&impact(&project, "t.b")), "p.m p1.m p11.m p2.m");
    assert_eq!(values(&origin(&project, "p2.m")), "p.m t.b");
    assert_eq!(values(&origin(&project, "p.m")), "p1.m p11.m p2.m t.a t.b");
}

#[test]
fn only_leaves_out_children() {
    let project = project(&format!(
        "{CHILDREN} INSERT INTO c SELECT a FROM t; INSERT INTO p SELECT b FROM t"
    ));
    assert_eq!(values(&impact(&project, "t.a")), "c.m p.m whole.m");
    assert_eq!(values(&impact(&project, "t.b")), "own.m p.m whole.m");
    assert_eq!(values(&origin(&project, "own.m")), "p.m t.b");
    assert!(!values(&origin(&project, "d.m")).contains("t."));
}

#[test]
fn an_update_of_a_parent_changes_its_children() {
    let project = project(&format!(
        "{CHILDREN} UPDATE p SET m = a FROM t; UPDATE ONLY p SET m = b FROM t"
    ));
    assert_eq!(
        values(&impact(&project, "t.a")),
        "c.m d.m own.m p.m whole.m"
    );
    assert_eq!(values(&impact(&project, "t.b")), "own.m p.m whole.m");
    assert_eq!(values(&origin(&project, "c.m")), "p.m t.a");
}

#[test]
fn a_detached_partition_keeps_what_it_got() {
    let project = project(&format!(
        "{PARTITIONS} INSERT INTO p SELECT b FROM t; ALTER TABLE p DETACH PARTITION p2; INSERT INTO p2 SELECT a FROM t;
        CREATE TABLE p3 (m text); INSERT INTO p3 SELECT a FROM u; ALTER TABLE p ATTACH PARTITION p3 DEFAULT"
    ));
    assert_eq!(values(&impact(&project, "t.a")), "p2.m");
    assert_eq!(values(&origin(&project, "p2.m")), "p.m t.a t.b");
    assert_eq!(values(&impact(&project, "u.a")), "p.m p3.m");
}

#[test]
fn what_arrives_is_the_weakest_step_of_the_strongest_path() {
    let project = project(
        "CREATE VIEW v AS SELECT a AS c, upper(a) AS d, max(a) AS g, rank() OVER (ORDER BY a) AS i FROM t GROUP BY a;
        CREATE VIEW w AS SELECT g || d AS both_ways, g || '' AS folded, i AS ranked FROM v",
    );
    let reach = impact(&project, "t.a");
    let carried: Vec<Carries> = reach.columns.iter().map(|column| column.carries).collect();
    use Carries::{Aggregate, Copy, Derived, Influence};
    assert_eq!(
        carried,
        [
            Copy, Derived, Aggregate, Influence, Derived, Aggregate, Influence
        ]
    );
}

const ROUTINES: &str = "CREATE FUNCTION pick() RETURNS text LANGUAGE sql AS $$ SELECT a FROM t $$;
    CREATE PROCEDURE fill() LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO u SELECT pick(); END $$;
    CREATE VIEW v AS SELECT a FROM u; CREATE VIEW w AS SELECT pick() AS x, b FROM t;
    CALL fill()";

#[test]
fn a_routine_can_be_asked_about() {
    let project = project(ROUTINES);
    let reach = impact(&project, "pick");
    assert_eq!(values(&reach), "u.a v.a w.x");
    let callers: Vec<_> = reach
        .callers
        .iter()
        .map(|caller| (caller.site.span.line, caller.depth))
        .collect();
    assert_eq!(callers, [(3, 1), (5, 1), (6, 2)]);
    assert_eq!(values(&impact(&project, "fill()")), "u.a v.a");
    assert_eq!(values(&origin(&project, "pick")), "t.a");
    assert!(project.find("t()").is_err());
}

#[test]
fn exports_name_the_routine_and_its_line() {
    let project = project(ROUTINES);
    let graph = project.graph();
    assert!(
        graph
            .diagram(Detail::Column)
            .to_dot()
            .contains("label=\"pick:2, fill:4\"")
    );
    assert!(
        graph
            .diagram(Detail::Table)
            .to_mermaid()
            .contains("fill#58;4")
    );
    assert!(graph.to_html().contains("fill at p.sql:4"));
    let settings = OpenLineage {
        namespace: "db".into(),
        database: None,
        time: std::time::UNIX_EPOCH,
    };
    let events = graph.to_openlineage(&settings);
    let job = events
        .iter()
        .find(|event| event["job"]["name"] == "routine.fill")
        .unwrap();
    assert_eq!(
        [&job["inputs"][0]["name"], &job["outputs"][0]["name"]],
        ["t", "u"]
    );
}

#[test]
fn a_stored_graph_keeps_routines_and_partitions() {
    let project = project(&format!("{PARTITIONS} {ROUTINES}"));
    let stored = serde_json::to_string(project.graph()).unwrap();
    assert_eq!(
        &serde_json::from_str::<Graph>(&stored).unwrap(),
        project.graph()
    );
}

#[test]
fn a_definition_is_no_query() {
    let project = project(
        "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM a FROM u; RETURN NEW; END $$;
        CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()",
    );
    let relations: Vec<String> = project
        .graph()
        .relations()
        .map(ToString::to_string)
        .collect();
    assert_eq!(relations, ["t", "u"]);
}

#[test]
fn only_the_unread_statements_of_a_body_are_matched() {
    let project = project(
        "CREATE PROCEDURE other() LANGUAGE plpgsql AS $$ BEGIN PERFORM a FROM t; FROB x; END $$;
        CREATE PROCEDURE namesake() LANGUAGE plpgsql AS $$ BEGIN FROB a FROM u; END $$;
        CREATE PROCEDURE near() LANGUAGE plpgsql AS $$ BEGIN\r\n PERFORM 'é';\r\n FROB a FROM t; END $$;
        CREATE PROCEDURE built(n text) LANGUAGE plpgsql AS $$ DECLARE q text; BEGIN
          q := 'SELECT a FROM t ' || n; EXECUTE q; END $$",
    );
    assert_eq!(caveats(&impact(&project, "t.a")), ["4 near", "7 built"]);
}

#[test]
fn a_triggers_gap_is_about_its_table() {
    let project = project(
        "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN FROB NEW.a; RETURN NEW; END $$;
        CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION f();
        CREATE TRIGGER h AFTER INSERT ON u FOR EACH ROW EXECUTE FUNCTION missing()",
    );
    assert_eq!(caveats(&impact(&project, "t.a")), ["3 g"]);
    assert_eq!(caveats(&impact(&project, "t.b")), [""; 0]);
    assert_eq!(caveats(&impact(&project, "u.a")), ["4 h"]);
}

#[test]
fn an_answer_through_an_unknown_function_says_so() {
    let project =
        project("CREATE VIEW v AS SELECT mystery(a) AS x, upper(b) AS y, secret() AS z FROM t");
    assert_eq!(caveats(&impact(&project, "t.a")), ["2 mystery"]);
    assert_eq!(caveats(&origin(&project, "v.z")), ["2 secret"]);
    assert_eq!(caveats(&origin(&project, "v.y")), [""; 0]);
}

#[test]
fn a_call_completes_what_dynamic_sql_reads() {
    let project = project(
        "CREATE PROCEDURE f(n text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'INSERT INTO u SELECT b FROM ' || n; END $$;
        CALL f('t')",
    );
    assert_eq!(values(&origin(&project, "f")), "t.b");
    assert_eq!(values(&impact(&project, "f")), "u.a");
}

#[test]
fn the_strings_of_a_statement_that_fires_a_trigger_are_not_matched() {
    let project = project(
        "CREATE TRIGGER h AFTER INSERT ON u FOR EACH ROW EXECUTE FUNCTION missing();
        INSERT INTO u VALUES ('t.b');
        INSERT INTO u SELECT a FROM t",
    );
    assert_eq!(caveats(&impact(&project, "t.b")), [""; 0]);
    assert!(caveats(&impact(&project, "t.a")).contains(&"4 -".into()));
}

const STUB: &str = "CREATE TABLE t (a text, b text); CREATE TABLE u (a text);
    CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
    CREATE TRIGGER audit AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION keep();
    CREATE FUNCTION pick() RETURNS text LANGUAGE sql AS 'SELECT a FROM t';
    CREATE VIEW picked AS SELECT pick() AS x;
    CREATE MATERIALIZED VIEW held AS SELECT pick() AS x";

const BODIES: &str = "CREATE OR REPLACE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN INSERT INTO u VALUES (NEW.b); RETURN NEW; END $$;";

/// The project of some stages, each of which is some files by their names.
fn in_stages(stages: &[&[(&str, &str)]]) -> Project {
    let analyzer = Analyzer::new(Dialect::Postgres).with_search_path([""; 0]);
    let mut loader = ProjectLoader::new(&analyzer);
    for stage in stages {
        let files = stage.iter().map(|(name, sql)| SqlFile::new(name, sql));
        loader.add(&Vec::from_iter(files), |_, _| {}).unwrap();
    }
    loader.finish()
}

#[test]
fn a_definition_follows_a_function_that_a_later_stage_replaces() {
    let bodies = format!(
        "{BODIES} CREATE OR REPLACE FUNCTION pick() RETURNS text LANGUAGE sql AS 'SELECT b FROM t'"
    );
    let (stub, bodies) = (("1.sql", STUB), ("2.sql", &*bodies));
    for project in [
        in_stages(&[&[stub, bodies]]),
        in_stages(&[&[stub], &[bodies]]),
    ] {
        assert_eq!(values(&impact(&project, "t.b")), "held.x picked.x u.a");
        // A materialized view keeps its rows until it is refreshed.
        assert_eq!(values(&impact(&project, "t.a")), "held.x");
    }
}

#[test]
fn a_trigger_follows_its_function_after_its_table_is_renamed() {
    let later = format!("ALTER TABLE t RENAME TO renamed; {BODIES}");
    let (stub, later) = (("1.sql", STUB), ("2.sql", &*later));
    for project in [
        in_stages(&[&[stub, later]]),
        in_stages(&[&[stub], &[later]]),
    ] {
        assert_eq!(values(&origin(&project, "u.a")), "renamed.b");
    }
}

#[test]
fn a_file_that_replaces_a_routine_goes_after_the_one_that_it_builds_on() {
    let body_alone =
        "CREATE OR REPLACE FUNCTION pick() RETURNS text LANGUAGE sql AS $$ SELECT 'x' $$";
    let project = in_stages(&[&[("body.sql", body_alone), ("stub.sql", STUB)]]);
    assert_eq!(values(&origin(&project, "picked.x")), "");

    let stub = STUB.replace("CREATE FUNCTION", "CREATE OR REPLACE FUNCTION");
    let bodies = format!("{BODIES} CREATE VIEW v AS SELECT a FROM t");
    let project = in_stages(&[&[("body.sql", &bodies), ("stub.sql", &stub)]]);
    assert_eq!(values(&origin(&project, "u.a")), "t.b");
}
