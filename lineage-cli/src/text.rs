//! A statement's lineage, for people.

use std::collections::HashSet;
use std::io::{self, Write};

use sql_lineage::graph::{Caller, Caveat};
use sql_lineage::{
    Action, Edge, EdgeKind, Endpoint, Printable, Quoted, Statement, StatementKind, Status,
    Transformation,
};

use crate::style::{FAINT, HEADING, SOURCE, TARGET, WARNING};

/// How many characters of an expression are shown.
const EXPRESSION_WIDTH: usize = 100;

/// How many caveats are listed. The others are counted.
const NAMED_CAVEATS: usize = 20;

/// How many of the statements that read or name a column are listed. The others are counted.
const MAX_STATEMENTS: usize = 20;

/// The widest that the column of sources grows.
const SOURCE_WIDTH: usize = 48;

/// Writes each output column with its sources, and then what decides the rows.
pub fn statement(out: &mut impl Write, statement: &Statement) -> io::Result<()> {
    if statement.edges.is_empty() && statement.columns.is_empty() {
        return Ok(());
    }
    let written: Vec<String> = statement.writes.iter().map(ToString::to_string).collect();
    let routine = statement
        .changes
        .last()
        .filter(|_| statement.defines_routine());
    let title = format!(
        "{} {}",
        kind(statement.kind),
        routine.map_or_else(|| written.join(", "), |change| change.relation.to_string())
    );
    let place = format!(
        "{}:{}",
        Printable(statement.file.as_deref().unwrap_or_default()),
        statement.span.line
    );
    write!(
        out,
        "{}  {}",
        HEADING.paint(title.trim_end()),
        FAINT.paint(place)
    )?;
    if statement.status == Status::Partial {
        write!(out, "  {}", WARNING.paint("partial"))?;
    }
    writeln!(out)?;

    let width = statement
        .edges
        .iter()
        .map(|edge| source(edge).chars().count())
        .max()
        .unwrap_or(0)
        .min(SOURCE_WIDTH);
    let mut constants = constant_columns(statement).into_iter();
    for edges in statement.edges.chunk_by(|a, b| a.target == b.target) {
        if edges[0].target.is_rows() {
            for name in constants.by_ref() {
                write_constant(out, name)?;
            }
        }
        writeln!(
            out,
            "  {}",
            TARGET.paint(target(
                &edges[0].target,
                written.len() > 1 || routine.is_some() || !statement.columns.is_empty()
            ))
        )?;
        for edge in edges {
            write_edge(out, statement, edge, width)?;
        }
    }
    for name in constants {
        write_constant(out, name)?;
    }
    writeln!(out)
}

/// Says what an answer may lack.
pub fn caveats(out: &mut dyn Write, caveats: &[Caveat]) -> io::Result<()> {
    for caveat in caveats.iter().take(NAMED_CAVEATS) {
        write!(out, "{}: ", WARNING.paint("note"))?;
        if let Some(routine) = caveat
            .routine
            .as_ref()
            .filter(|_| caveat.status != Status::Complete)
        {
            write!(out, "{routine}() at ")?;
        }
        writeln!(out, "{caveat}")?;
    }
    if caveats.len() > NAMED_CAVEATS {
        writeln!(
            out,
            "{}: and {} more, which --format json lists",
            WARNING.paint("note"),
            caveats.len() - NAMED_CAVEATS
        )?;
    }
    Ok(())
}

/// As [`caveats`], but the failed statements that name nothing of the answer take one line together.
pub fn caveats_related_first(out: &mut dyn Write, all: Vec<&Caveat>) -> io::Result<()> {
    let (unrelated, related): (Vec<&Caveat>, Vec<&Caveat>) = all
        .into_iter()
        .partition(|caveat| caveat.status == Status::Failed && caveat.mentions.is_none());
    caveats(out, &Vec::from_iter(related.into_iter().cloned()))?;
    match unrelated_failures(&unrelated) {
        Some(line) => writeln!(out, "{}: {line}", WARNING.paint("note")),
        None => Ok(()),
    }
}

/// One line for all of `failures`, if there are any.
pub fn unrelated_failures(failures: &[&Caveat]) -> Option<String> {
    Some(match failures {
        [] => return None,
        [only] => only.to_string(),
        [first, ..] => format!(
            "{} statements failed, such as {}. `lineage analyze` says why",
            failures.len(),
            first.site
        ),
    })
}

/// Lists statements, each by its routine or its kind, with its place.
pub fn statements(out: &mut dyn Write, statements: Vec<&Caller>) -> io::Result<()> {
    for statement in statements.iter().take(MAX_STATEMENTS) {
        writeln!(
            out,
            "  {}  {}",
            name_of(statement),
            FAINT.paint(statement.site)
        )?;
    }
    if statements.len() > MAX_STATEMENTS {
        writeln!(
            out,
            "  and {} more, which --format json lists",
            statements.len() - MAX_STATEMENTS
        )?;
    }
    Ok(())
}

/// The routine that `statement` defines, or else its kind.
pub fn name_of(statement: &Caller) -> String {
    match statement.routine {
        Some(routine) => format!("{routine}()"),
        None => kind(statement.kind),
    }
}

/// A kind of statement, as SQL spells it.
pub fn kind(kind: StatementKind) -> String {
    kind.as_str().replace('_', " ").to_uppercase()
}

/// A step: its SQL, or a routine with the line of its body.
pub fn step(step: &Transformation) -> String {
    match &step.site {
        Some(site) => site.to_string(),
        None => abridged(&step.sql),
    }
}

/// An expression on one line, cut to a readable length.
pub fn abridged(sql: &str) -> String {
    match sql.char_indices().nth(EXPRESSION_WIDTH) {
        Some((cut, _)) => format!("{}...", Printable(&sql[..cut])),
        None => Printable(sql).to_string(),
    }
}

fn write_edge(
    out: &mut impl Write,
    statement: &Statement,
    edge: &Edge,
    width: usize,
) -> io::Result<()> {
    let steps: Vec<String> = statement.via(edge).map(step).collect();
    write!(out, "    <- {:width$}  ", SOURCE.paint(source(edge)))?;
    if steps.is_empty() {
        write!(out, "{}", edge.kind)?;
    } else {
        write!(
            out,
            "{:14}  {}",
            edge.kind,
            FAINT.paint(steps.join("  <-  "))
        )?;
    }
    let flags = [
        (edge.ambiguous, "ambiguous"),
        (edge.assumed, "assumed"),
        (edge.more_paths, "more paths"),
    ];
    for (is_set, flag) in flags {
        if is_set {
            write!(out, "  {}", WARNING.paint(format_args!("({flag})")))?;
        }
    }
    writeln!(out)
}

fn write_constant(out: &mut impl Write, name: &str) -> io::Result<()> {
    writeln!(
        out,
        "  {}\n    {}",
        TARGET.paint(Quoted(name)),
        FAINT.paint("no stored source")
    )
}

/// The columns of the result or of a new relation that no edge reaches.
fn constant_columns(statement: &Statement) -> Vec<&str> {
    let positions: HashSet<usize> = statement
        .edges
        .iter()
        .filter_map(|edge| edge.target.position)
        .collect();
    let names: HashSet<&str> = statement
        .edges
        .iter()
        .filter_map(|edge| edge.target.column.as_deref())
        .collect();
    let results = statement
        .columns
        .iter()
        .enumerate()
        .filter(|(position, _)| !positions.contains(position))
        .map(|(_, name)| &**name);
    let has_query = statement
        .edges
        .iter()
        .any(|edge| edge.kind == EdgeKind::Rows);
    let created = statement
        .changes
        .iter()
        .filter(|_| has_query)
        .flat_map(|change| match &change.action {
            Action::Create {
                columns: Some(columns),
                ..
            } => &columns[..],
            _ => &[],
        });
    results
        .chain(
            created
                .map(|column| column.name.as_str())
                .filter(|name| !names.contains(name)),
        )
        .collect()
}

fn source(edge: &Edge) -> String {
    match (&edge.source.relation, edge.kind) {
        (Some(relation), EdgeKind::Rows) => relation.to_string(),
        _ => edge.source.to_string(),
    }
}

/// The heading names the written relation, so a target repeats it only if there are several outputs.
fn target(target: &Endpoint, is_one_of_several: bool) -> String {
    match (&target.relation, &target.column) {
        (Some(_), _) if is_one_of_several || target.wildcard => target.to_string(),
        (_, Some(column)) if &**column == "*" => "*".into(),
        (_, Some(column)) => format!("{}{}", Quoted(column), target.path),
        (_, None) => "(rows)".into(),
    }
}
