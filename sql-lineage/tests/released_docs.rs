//! Programs that follow the README, the docs and the rustdoc examples of the release e897e7c.
//!
//! They stand for the code that users wrote, so they are not updated along with the library: a public name that
//! breaks must fail here. Where a break is worth it, CHANGELOG.md gives the step that then changes this file.

use std::collections::HashMap;
use std::time::SystemTime;

use sql_lineage::graph::export::{Detail, Diagram, OpenLineage};
use sql_lineage::graph::{
    Caveat, Check, Dependency, Diff, Difference, Direction, FindError, Finding, Graph,
    GraphBuilder, Incremental, Link, Model, Node, Reach, Reached, Relation, Scope, Severity, Site,
    Subject, Through, Verb,
};
use sql_lineage::{
    Action, Analyzer, Catalog, CatalogError, Category, Change, Clause, Column, ColumnPosition,
    Constant, Diagnostic, Dialect, Edge, EdgeKind, Encoding, Endpoint, Error, FORMAT_VERSION,
    Hazard, Limits, Lineage, MemoryCatalog, MergedColumn, Nondeterminism, ObjectKind, Op,
    Printable, Project, ProjectLoader, Quoted, Reason, Reference, Refresh, RefreshClass,
    RefreshInput, RelationName, Session, SetOperation, Span, SqlFile, Statement, StatementKind,
    Status, Table, Transformation,
};

fn postgres() -> Analyzer {
    Analyzer::new(Dialect::Postgres)
}

fn project(sql: &str) -> Result<Project, Error> {
    Project::load(
        &postgres().with_refresh(true),
        &[SqlFile::new("schema.sql", sql)],
    )
}

const SCHEMA: &str = "CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT a + 1 AS x FROM t";

#[test]
fn the_first_example() {
    let catalog = MemoryCatalog::new().with_table(["public", "orders"], ["id", "amount", "status"]);
    let analyzer = Analyzer::new(Dialect::Postgres).with_catalog(catalog);
    let lineage = analyzer.analyze("SELECT sum(amount) AS total FROM orders WHERE status = 'paid'");
    let edges: Vec<String> = lineage[0].edges.iter().map(ToString::to_string).collect();
    assert_eq!(
        edges,
        [
            "#0 total <- public.orders.amount [aggregation]",
            "(rows) <- public.orders(rows) [rows]",
            "(rows) <- public.orders.status [filter]",
        ]
    );
}

#[test]
fn the_text_form() {
    let lineage = Analyzer::new(Dialect::MySql).analyze("INSERT INTO u (c) SELECT a + 1 FROM t");
    assert_eq!(
        lineage.to_string(),
        "\
insert (complete)
  reads: t
  writes: u
  references: u.c, t.a
  u.c <- t.a [transformation]: a + 1
  u(rows) <- t(rows) [rows]
"
    );
}

#[test]
fn dialects_and_names() -> Result<(), Error> {
    assert_eq!("mysql".parse::<Dialect>()?, Dialect::MySql);
    assert_eq!(Dialect::StarRocks.as_str(), "starrocks");
    assert!(Dialect::ALL.contains(&postgres().dialect()));

    let lineage = postgres()
        .with_search_path(["sales", "public"])
        .analyze("SELECT id FROM orders");
    assert_eq!(lineage[0].reads[0].parts(), ["sales", "orders"]);
    assert_eq!(
        postgres().full_name(&["orders"]).parts(),
        ["public", "orders"]
    );
    let parts = postgres().parse_name(r#"Sales."Q1.Orders".id"#);
    assert_eq!(parts.unwrap(), ["sales", "Q1.Orders", "id"]);
    assert_eq!(format!("{} {}", Quoted("a b"), Printable("c")), "\"a b\" c");
    Ok(())
}

#[test]
fn the_options_of_an_analyzer() {
    let analyzer = Analyzer::new(Dialect::MySql)
        .with_database("shop")
        .with_ansi_quotes(true)
        .with_lower_case_table_names(true)
        .with_constants(true)
        .with_jobs(2);
    let results: Vec<Lineage> = analyzer.analyze_many(&[r#"SELECT "a" FROM T"#, "SELECT 1 AS one"]);
    assert_eq!(
        results[0][0].edges[0].source,
        Endpoint::column(["shop", "t"], "a")
    );
    let constant: &Constant = &results[1][0].constants[0];
    assert_eq!(constant.target.column.as_deref(), Some("one"));

    let limits = Limits {
        nesting: 2,
        ..Limits::default()
    };
    let lineage = postgres().with_limits(limits).analyze("SELECT ((((1))))");
    assert_eq!(lineage[0].status, Status::Failed);
    assert_eq!(lineage[0].diagnostics[0].category, Category::LimitExceeded);
}

#[test]
fn the_fields_of_a_result() {
    let lineage = postgres().analyze("SELECT a + 1 AS x FROM t UNION ALL SELECT q.c FROM u");
    let statement: &Statement = &lineage[0];
    assert_eq!(statement.kind, StatementKind::Select);
    assert_eq!(statement.status, Status::Partial);
    assert_eq!(statement.writes, []);
    assert_eq!(statement.relations.len(), 2);

    let edge: &Edge = &statement.edges[0];
    assert_eq!(edge.kind, EdgeKind::Transformation);
    assert!(edge.kind.is_direct() && !edge.kind.decides_rows());
    assert_eq!(edge.set_operation, Some(SetOperation::Union));
    assert!(!(edge.ambiguous || edge.assumed || edge.more_paths));
    assert_eq!(edge.target.position, Some(0));
    let source = &edge.source;
    assert!(!(source.is_rows() || source.wildcard || source.external || source.temporary));
    let step: &Transformation = statement.via(edge).last().unwrap();
    assert_eq!((step.op, step.sql.as_str()), (Op::Expression, "a + 1"));

    let reference: &Reference = &statement.references[0];
    let span: Span = reference.span;
    assert_eq!((span.line, span.column, reference.star), (1, 8, false));
    assert_eq!(&reference.endpoint, source);

    let diagnostic: &Diagnostic = &statement.diagnostics[0];
    assert_eq!(diagnostic.category, Category::Unresolved);
    assert_eq!(diagnostic.clause, Clause::Select);
    assert_eq!(diagnostic.reference.as_deref(), Some("q.c"));
    assert_eq!(statement.diagnostics_omitted, 0);

    let json = serde_json::to_value(&lineage).unwrap();
    assert_eq!(json["format_version"], FORMAT_VERSION);
}

#[test]
fn the_changes_of_ddl() {
    let sql = "CREATE TABLE t (a INT); ALTER TABLE t ADD b INT FIRST; DROP PROCEDURE p";
    let mut seen = Vec::new();
    for statement in Analyzer::new(Dialect::MySql).analyze(sql) {
        for change in statement.changes {
            let Change {
                relation, action, ..
            } = change;
            match action {
                Action::Create {
                    object: ObjectKind::Table,
                    columns: Some(columns),
                } => seen.push(format!("{relation} has {}", columns[0].name)),
                Action::MoveColumn {
                    column,
                    position: ColumnPosition::First,
                } => seen.push(format!("{column} leads")),
                Action::DropRoutine { .. } => {
                    seen.push(format!("{relation} is gone"));
                }
                _ => {}
            }
        }
    }
    assert_eq!(seen, ["t has a", "b leads", "p is gone"]);
}

#[test]
fn refresh_classes() {
    let analyzer = Analyzer::new(Dialect::MySql).with_refresh(true);
    let lineage = analyzer.analyze("SELECT k, sum(a) FROM t GROUP BY k; SELECT rand() FROM t");
    let input: &RefreshInput = &lineage[0].refresh.as_ref().unwrap().inputs[0];
    assert_eq!(input.class, RefreshClass::Merge);
    let merged: &[MergedColumn] = &input.merge;
    assert!(merged[0].is_key() && !merged[1].idempotent);
    assert_eq!(merged[1].function, "sum");
    let reason: &Reason = &input.reasons[0];
    assert_eq!(reason.span.line, 1);

    let refresh: &Refresh = lineage[1].refresh.as_ref().unwrap();
    let hazard: &Nondeterminism = &refresh.nondeterminism[0];
    assert_eq!((hazard.kind, refresh.volatile), (Hazard::Chance, true));
}

struct MetadataStore {
    columns: HashMap<RelationName, Vec<&'static str>>,
}

impl Catalog for MetadataStore {
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        if name.table() == "unreachable" {
            return Err("the store is down".into());
        }
        let columns = self.columns.get(name);
        Ok(columns.map(|columns| Table::new(name.clone(), columns.iter().copied())))
    }
}

#[test]
fn a_catalog_of_ones_own() {
    let store = MetadataStore {
        columns: [(["sales", "orders"].into(), vec!["id", "status"])].into(),
    };
    let analyzer = postgres().with_catalog(store).with_search_path(["sales"]);
    let lineage = analyzer.analyze("SELECT * FROM orders; SELECT * FROM unreachable");
    assert_eq!(lineage[0].columns, ["id".into(), "status".into()]);
    assert_eq!(
        lineage[1].diagnostics[0].category,
        Category::CatalogUnavailable
    );
}

#[test]
fn a_catalog_filled_by_hand() {
    let mut hidden = Column::from("hidden");
    hidden.invisible = true;
    let mut catalog = MemoryCatalog::new();
    catalog.insert(Table::new(["public", "t"], [Column::from("a"), hidden]));
    catalog.insert_function(["public", "f"].into(), vec!["x".into()]);
    assert_eq!(catalog.list()[0].columns[1].name, "hidden");
    let lineage = postgres()
        .with_catalog(catalog)
        .analyze("SELECT * FROM t, f(a)");
    assert_eq!(lineage[0].columns, ["a".into(), "x".into()]);
}

#[test]
fn a_session_carries_ddl() {
    let mut session: Session = postgres().session();
    session.analyze("CREATE TABLE orders (id int, amount numeric)");
    let lineage = session.analyze("SELECT * FROM orders");
    assert_eq!(lineage[0].columns, ["id".into(), "amount".into()]);
}

#[test]
fn files_wait_for_their_tables() -> Result<(), Error> {
    let utf8: Encoding = "utf-8".parse()?;
    let files = [
        SqlFile::new("report.sql", "SELECT * FROM orders"),
        SqlFile::new("tables.sql", "CREATE TABLE orders (id int)").with_encoding(utf8),
    ];
    let analyzer = Analyzer::new(Dialect::MySql);
    let lineage = analyzer.session().analyze_files(&files)?;
    assert_eq!(lineage[1].file.as_deref(), Some("report.sql"));
    assert_eq!(lineage[1].columns, ["id".into()]);

    let mut streamed = Vec::new();
    analyzer.session().stream_files(&files, |statement, _| {
        streamed.push(statement);
        Ok::<(), Error>(())
    })?;
    assert_eq!(streamed, lineage.statements);
    Ok(())
}

#[test]
fn a_folder_of_files() -> Result<(), Error> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/warehouse");
    let mut loader = ProjectLoader::new(&postgres());
    loader.add(&SqlFile::find(folder)?, |_, _| {})?;
    let project = loader.finish().with_temporary(true);
    let impact = project
        .graph()
        .impact(&project.find("customers.email")?, Some(1));
    assert_eq!(
        impact.columns[0].node.to_string(),
        "public.real_customers.email"
    );
    Ok(())
}

#[test]
fn impact_and_origin() -> Result<(), Error> {
    let project = project(SCHEMA)?;
    let impact: Reach = project.graph().impact(&project.find("t.a")?, None);
    let reached: &Reached = &impact.columns[0];
    assert_eq!(reached.node.to_string(), "public.v.x");
    assert_eq!((reached.depth, reached.through), (1, Through::Value));
    let link: &Link = reached.edge.as_ref().unwrap();
    let site: &Site = link.site;
    assert_eq!(site.to_string(), "schema.sql:1");

    let origin = project.graph().origin(&reached.node, None);
    let column: Node = Relation::stored(["public", "t"]).column("a");
    assert_eq!(origin.direction, Direction::Upstream);
    assert_eq!(origin.columns[0].node, column);
    assert_eq!(column.relation.scope, Scope::Stored);

    let missing = project.graph().find(&["nothing".to_owned()]);
    assert!(matches!(missing, Err(FindError::Unknown { .. })));
    Ok(())
}

#[test]
fn checking_a_migration() -> Result<(), Error> {
    let project = project(SCHEMA)?;
    let check = |sql| project.check(&[SqlFile::new("drop.sql", sql)]);
    assert!(check("ALTER TABLE t DROP b")?.safe);
    let Check { safe, findings, .. } = check("ALTER TABLE t DROP a")?;
    let finding: &Finding = &findings[0];
    assert_eq!((safe, finding.severity), (false, Severity::Breaks));
    assert_eq!(finding.object.to_string(), "public.v");
    assert_eq!(finding.cause.to_string(), "public.t.a");
    Ok(())
}

#[test]
fn graphs_that_are_built_apart() {
    let build = |sql| {
        let mut builder: GraphBuilder = postgres().graph_builder();
        for statement in postgres().analyze(sql) {
            builder.add(&statement, sql);
        }
        builder.build()
    };
    let graph: Graph = build("INSERT INTO u (c) SELECT a FROM t").merge([build("FROB")]);
    assert_eq!(graph.links().count(), 2);
    let caveats: Vec<Caveat> = graph.caveats();
    assert_eq!(caveats[0].status, Status::Failed);
}

#[test]
fn differences_and_models() -> Result<(), Error> {
    let (old, new) = (project(SCHEMA)?, project(&SCHEMA.replace("+ 1", "+ 2"))?);
    let diff: Diff = old.graph().diff(new.graph());
    let difference: &Difference = &diff.differences[0];
    assert_eq!(difference.change, Verb::Changed);
    assert_eq!(difference.what, Subject::Expression);
    assert_eq!(difference.new, ["a + 2"]);

    let incremental: Incremental = old.graph().incremental();
    let model: &Model = &incremental.models[0];
    let input: &Dependency = &model.inputs[0];
    assert_eq!(input.relation.to_string(), "public.t");
    assert_eq!(model.class(), RefreshClass::Append);
    Ok(())
}

#[test]
fn exports() -> Result<(), Error> {
    let project = project(SCHEMA)?;
    let diagram: Diagram = project.graph().diagram(Detail::Table);
    assert!(diagram.to_dot().starts_with("digraph"));
    assert!(diagram.to_mermaid().contains("public.v"));
    assert!(project.graph().to_html().contains("<html"));

    let events = project.graph().to_openlineage(&OpenLineage {
        namespace: Dialect::Postgres.local_server().into(),
        database: Some("shop".into()),
        time: SystemTime::UNIX_EPOCH,
    });
    let is_view = |event: &serde_json::Value| event["outputs"][0]["name"] == "shop.public.v";
    assert!(events.iter().any(is_view));
    Ok(())
}

/// The example of a live server. It stops at a URL that names no kind of server, so it needs none.
#[cfg(any(feature = "postgres", feature = "mysql"))]
#[test]
fn a_live_server() {
    fn reached_columns(url: &str) -> Result<usize, Error> {
        let database = sql_lineage::Database::read(url)?;
        let project = Project::load(&database.analyzer(), database.definitions())?;
        let start = project.find("orders.amount")?;
        Ok(project.graph().impact(&start, None).columns.len())
    }
    assert!(reached_columns("no URL").is_err());
}
