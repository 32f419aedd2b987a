//! Scripts and files that build on each other.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path};
use std::sync::Arc;

use dialect_common::script::IsInput;
use lineage_core::catalog::Definitions;

use crate::{Analyzer, Error, Lineage, SqlFile, Statement, Table, order};

/// How much text is read at a time, unless one statement is longer.
const CHUNK_BYTES: usize = 1 << 20;

/// While the order of files is unsettled, results are held up to this many edges and statements. Past it, the
/// files are analysed a second time instead.
const MAX_HELD: usize = 200_000;

/// Carries DDL from one script to the next. The search path, temporary tables and variables end with each script.
///
/// ```
/// use sql_lineage::{Analyzer, Dialect};
///
/// let mut session = Analyzer::new(Dialect::Postgres).session();
/// session.analyze("CREATE TABLE orders (id int, amount numeric)");
/// let lineage = session.analyze("SELECT * FROM orders");
/// assert_eq!(lineage[0].columns, ["id".into(), "amount".into()]);
/// ```
#[derive(Clone)]
pub struct Session {
    analyzer: Analyzer,
    definitions: Definitions,
}

impl Session {
    pub(crate) fn new(analyzer: Analyzer) -> Self {
        Self { definitions: analyzer.definitions(), analyzer }
    }

    pub(crate) fn analyzer(&self) -> &Analyzer {
        &self.analyzer
    }

    /// The relations that the catalog lists or the scripts so far have defined.
    pub(crate) fn tables(&self) -> Vec<Table> {
        self.definitions.tables()
    }

    /// Analyses one script.
    pub fn analyze(&mut self, sql: &str) -> Lineage {
        let lineage = self.analyzer.run(sql, &mut self.definitions);
        self.definitions.end_script();
        lineage
    }

    /// Analyses a project. Files go in natural name order (V2 before V10), except that one that reads a relation
    /// defined only in a later file waits for it.
    ///
    /// ```
    /// use sql_lineage::{Analyzer, Dialect, SqlFile};
    ///
    /// let files = [
    ///     SqlFile::new("report.sql", "SELECT * FROM orders"),
    ///     SqlFile::new("tables.sql", "CREATE TABLE orders (id int)"),
    /// ];
    /// let lineage = Analyzer::new(Dialect::MySql).session().analyze_files(&files)?;
    /// assert_eq!(lineage[1].file.as_deref(), Some("report.sql"));
    /// assert_eq!(lineage[1].columns, ["id".into()]);
    /// # Ok::<(), sql_lineage::Error>(())
    /// ```
    pub fn analyze_files(&mut self, files: &[SqlFile]) -> Result<Lineage, Error> {
        let mut statements = Vec::new();
        self.stream_files(files, |statement, _| {
            statements.push(statement);
            Ok::<(), Error>(())
        })?;
        Ok(statements.into())
    }

    /// As [`Session::analyze_files`], in bounded memory. `visit` gets each result in turn and can end the run with
    /// an error. If the statement has diagnostics it also gets its text, which may hold credentials.
    pub fn stream_files<E: From<Error>>(
        &mut self,
        files: &[SqlFile],
        mut visit: impl FnMut(Statement, &str) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut files = files.to_vec();
        files.sort_by(|a, b| {
            natord::compare_ignore_case(a.name(), b.name()).then_with(|| a.name().cmp(b.name()))
        });
        let mut seen = hashbrown::HashSet::new();
        files.retain(|file| file.identity().is_none_or(|path| seen.insert(path)));
        let is_input = inputs(&files);
        if let [file] = &files[..] {
            return self.stream(file, &is_input, &mut visit);
        }
        let files: Vec<SqlFile> = files.iter().map(SqlFile::repeatable).collect::<Result<_, _>>()?;
        let (mut trial, mut lookups) = (self.clone(), Vec::with_capacity(files.len()));
        let (mut held, mut size) = (Vec::new(), 0);
        for file in &files {
            trial.definitions.record_lookups();
            trial.stream(file, &is_input, &mut |statement: Statement, text: &str| {
                size += 1 + statement.edges.len() + text.len() / 256;
                if size <= MAX_HELD {
                    held.push((statement, text.to_owned()))
                } else {
                    held = Vec::new()
                }
                Ok::<(), Error>(())
            })?;
            lookups.push(trial.definitions.take_lookups());
        }
        let order = order::reorder(&lookups);
        if order.is_none() && size <= MAX_HELD {
            *self = trial;
            return held.into_iter().try_for_each(|(statement, text)| visit(statement, &text));
        }
        drop((held, trial, lookups));
        order
            .unwrap_or_else(|| (0..files.len()).collect())
            .into_iter()
            .try_for_each(|index| self.stream(&files[index], &is_input, &mut visit))
    }

    fn stream<E: From<Error>>(
        &mut self,
        file: &SqlFile,
        is_input: &IsInput,
        visit: &mut dyn FnMut(Statement, &str) -> Result<(), E>,
    ) -> Result<(), E> {
        let outcome = self.stream_statements(file, is_input, visit);
        self.definitions.end_script();
        outcome
    }

    fn stream_statements<E: From<Error>>(
        &mut self,
        file: &SqlFile,
        is_input: &IsInput,
        visit: &mut dyn FnMut(Statement, &str) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut reader, mut script) =
            (BufReader::new(file.open()?), self.analyzer.script(Some(is_input.clone())));
        let mut buffer = String::new();
        loop {
            // What is left over is scanned again, so reading as much again keeps the work linear.
            let is_last = read_lines(&mut reader, buffer.len().max(CHUNK_BYTES), &mut buffer)
                .map_err(|reason| file.error(reason))?;
            let mut rest = buffer.as_str();
            while let Some((mut statement, text)) = script.next(&mut rest, is_last, &mut self.definitions) {
                statement.file = Some(file.name().clone());
                let text = if statement.diagnostics.is_empty() { "" } else { text };
                visit(statement, text)?;
            }
            if is_last {
                return Ok(());
            }
            buffer.drain(..buffer.len() - rest.len());
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("analyzer", &self.analyzer).finish_non_exhaustive()
    }
}

/// Appends at least `length` bytes, up to the end of a line. Returns whether the input has ended.
fn read_lines(reader: &mut impl BufRead, length: usize, text: &mut String) -> std::io::Result<bool> {
    let mut bytes = Vec::new();
    reader.by_ref().take(length as u64).read_to_end(&mut bytes)?;
    reader.read_until(b'\n', &mut bytes)?;
    text.push_str(str::from_utf8(&bytes).map_err(std::io::Error::other)?);
    Ok(reader.fill_buf()?.is_empty())
}

/// Whether the file that `\i` or SOURCE names is one of `files`. The client's working folder is not known.
fn inputs(files: &[SqlFile]) -> IsInput {
    let names: Vec<Arc<str>> = files.iter().map(|file| file.name().clone()).collect();
    Arc::new(move |included| {
        let matches = |name: &Arc<str>| last_parts(included).zip(last_parts(name)).all(|(a, b)| a == b);
        last_parts(included).next().is_some() && names.iter().any(matches)
    })
}

/// The parts of a path from its end, back to the first `..` or root.
fn last_parts(path: &str) -> impl Iterator<Item = Component<'_>> {
    Path::new(path).components().rev().take_while(|part| matches!(part, Component::Normal(_)))
}
