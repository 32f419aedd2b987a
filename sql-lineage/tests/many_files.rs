//! Projects of many files, and scripts of many statements.

use sql_lineage::{Analyzer, Dialect, Project, SqlFile};

/// Runs of queries that are long enough for threads, between files that change what they see.
fn files() -> Vec<SqlFile> {
    let sql = |index: usize| match index {
        0 => "CREATE TABLE t (a int)".into(),
        70 => "SELECT * FROM t; ALTER TABLE t ADD b int".into(),
        130 => "SELECT * FROM late".into(),
        140 => "SELECT FROM WHERE".into(),
        199 => "CREATE TABLE late (c int)".into(),
        _ => format!("SELECT *, '{}' AS note FROM t", "x".repeat(1000)),
    };
    (0..200)
        .map(|index| SqlFile::new(&format!("{index}.sql"), &sql(index)))
        .collect()
}

#[test]
fn threads_change_nothing_of_the_results_or_the_graph() {
    let [one, three] = [1, 3].map(|jobs| Analyzer::new(Dialect::Postgres).with_jobs(jobs));
    let results = |analyzer: &Analyzer| {
        analyzer
            .session()
            .analyze_files(&files())
            .unwrap()
            .statements
    };
    let statements = results(&three);
    assert_eq!(statements, results(&one));
    assert_eq!(statements.last().unwrap().columns, ["c".into()]);

    let mut builder = one.graph_builder();
    statements
        .iter()
        .for_each(|statement| builder.add(statement, ""));
    let project = Project::load(&three, &files()).unwrap();
    assert_eq!(
        project.graph().links().count(),
        builder.build().links().count()
    );
}

#[test]
fn a_variable_that_gathers_many_tables_keeps_each_with_its_last_step() {
    let mut sql: String = (0..140)
        .map(|index| format!("SELECT @n + a INTO @n FROM t{index};"))
        .collect();
    sql += "SELECT @n";
    let lineage = Analyzer::new(Dialect::MySql).analyze(&sql);
    let edges = &lineage.statements.last().unwrap().edges;
    let values: Vec<_> = edges
        .iter()
        .filter(|edge| edge.source.column.is_some())
        .collect();
    assert_eq!(values.len(), 140);
    assert!(values.iter().all(|edge| edge.via.len() <= 2));
}
