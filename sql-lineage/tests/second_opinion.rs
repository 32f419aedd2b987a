//! sqlparser as a second opinion: each fixture statement that it parses has the same lineage once it has printed it.
//!
//! Printing respells a statement, so a difference means that one of the two parsers has misread it.

use std::collections::BTreeSet;
use std::path::Path;

use sql_lineage::{Analyzer, Dialect, Session, Span, SqlFile, Statement, Status};
use sqlparser::dialect::{MySqlDialect, PostgreSqlDialect};
use sqlparser::parser::Parser;

/// The statements whose lineage changes once sqlparser has printed them: the folder, a piece of the text, and why.
const MISREAD: &[(&str, &str, &str)] = &[
    (
        "postgres",
        "FROM pstdin",
        "psql's own input is taken for a file",
    ),
    (
        "postgres",
        "TO pstdout",
        "psql's own output is taken for a file",
    ),
    (
        "postgres",
        "::national character",
        "the type's second word is taken for an alias",
    ),
    (
        "postgres",
        r"E'\x61'",
        "the escape is spelled out, and only a key with no escape narrows a source",
    ),
    (
        "mysql",
        "SELECT 'a' 'b'",
        "the strings are joined and 0x1F is respelled, which renames their columns",
    ),
    (
        "mysql",
        "FROM t full JOIN",
        "the alias is taken for FULL JOIN, which MySQL lacks",
    ),
    ("mysql", "/*M!", "MariaDB's executable comments are dropped"),
    (
        "starrocks",
        "BLACKHOLE()",
        "the parentheses are dropped, which leaves a table's name",
    ),
    (
        "starrocks",
        "'cn' 'region'",
        "the alias is joined to the string",
    ),
];

#[test]
fn standard() {
    check("standard", Dialect::Postgres);
}

#[test]
fn postgres() {
    check("postgres", Dialect::Postgres);
}

#[test]
fn mysql() {
    check("mysql", Dialect::MySql);
}

#[test]
fn starrocks() {
    check("starrocks", Dialect::StarRocks);
}

fn check(folder: &str, dialect: Dialect) {
    let mut session = Analyzer::new(dialect).with_search_path(["shop"]).session();
    session.analyze(include_str!("../../fixtures/schema.sql"));
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures");
    let mut opinions = Vec::new();
    for file in SqlFile::find(fixtures.join(folder)).unwrap() {
        let script = std::fs::read_to_string(&**file.name()).unwrap();
        opinions.extend(second_opinions(&session, dialect, &script));
    }
    assert!(
        opinions.len() >= 20,
        "only {} were compared",
        opinions.len()
    );
    opinions.retain(|opinion| opinion.before != opinion.after);

    let mut problems = Vec::new();
    for &(_, piece, reason) in MISREAD.iter().filter(|known| known.0 == folder) {
        let count = opinions.len();
        opinions.retain(|opinion| !opinion.written.contains(piece));
        if opinions.len() == count {
            problems.push(format!("`{piece}` is no longer misread ({reason})"));
        }
    }
    problems.extend(opinions.iter().map(Opinion::difference));
    assert!(problems.is_empty(), "\n{}", problems.join("\n\n"));
}

/// One statement as it is written and as sqlparser prints it, with the lineage of each.
struct Opinion {
    written: String,
    printed: String,
    before: BTreeSet<String>,
    after: BTreeSet<String>,
}

impl Opinion {
    fn difference(&self) -> String {
        let lost: Vec<_> = self.before.difference(&self.after).collect();
        let gained: Vec<_> = self.after.difference(&self.before).collect();
        let Self {
            written, printed, ..
        } = self;
        format!("written: {written}\nprinted: {printed}\nlost: {lost:?}\ngained: {gained:?}")
    }
}

/// An opinion for each statement of `script` that both parsers accept.
fn second_opinions(session: &Session, dialect: Dialect, script: &str) -> Vec<Opinion> {
    let mut opinions = Vec::new();
    for (index, statement) in session.clone().analyze(script).iter().enumerate() {
        let start = offset(script, statement.span);
        let end = offset(script, statement.end);
        let written = &script[start..end];
        if statement.status == Status::Failed {
            continue;
        }
        let Some(printed) = reprint(dialect, written) else {
            continue;
        };
        // The statements before it may define what it reads, and those after it what its body does.
        let respelled =
            session
                .clone()
                .analyze(&format!("{}{printed}{}", &script[..start], &script[end..]));
        opinions.push(Opinion {
            written: written.into(),
            printed,
            before: facts(statement),
            after: respelled.get(index).map(facts).unwrap_or_default(),
        });
    }
    opinions
}

fn reprint(dialect: Dialect, sql: &str) -> Option<String> {
    let parsed = match dialect {
        Dialect::Postgres => Parser::parse_sql(&PostgreSqlDialect {}, sql),
        _ => Parser::parse_sql(&MySqlDialect {}, sql),
    };
    match &parsed.ok()?[..] {
        [statement] => Some(statement.to_string()),
        _ => None,
    }
}

/// What must not depend on a statement's spelling.
///
/// MySQL and StarRocks name a column by its text, so white space and case are left out.
fn facts(statement: &Statement) -> BTreeSet<String> {
    let mut facts = vec![
        format!("{} ({})", statement.kind, statement.status),
        format!("columns: {:?}", statement.columns),
        format!("changes: {:?}", statement.changes),
    ];
    facts.extend(statement.reads.iter().map(|name| format!("reads: {name}")));
    facts.extend(
        statement
            .writes
            .iter()
            .map(|name| format!("writes: {name}")),
    );
    facts.extend(statement.edges.iter().map(ToString::to_string));
    for reference in &statement.references {
        facts.push(format!("references: {}", reference.endpoint));
    }
    let unspelled = |fact: &String| fact.to_lowercase().split_whitespace().collect();
    facts.iter().map(unspelled).collect()
}

/// The byte of `script` at which `span` stands.
fn offset(script: &str, span: Span) -> usize {
    let lines_before = script.split_inclusive('\n').take(span.line as usize - 1);
    let line: usize = lines_before.map(str::len).sum();
    let chars_before = script[line..].chars().take(span.column as usize - 1);
    line + chars_before.map(char::len_utf8).sum::<usize>()
}
