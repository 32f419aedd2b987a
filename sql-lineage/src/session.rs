//! Scripts and files that build on each other.

use std::fmt;
use std::path::{Component, Path};
use std::sync::Arc;

use dialect_common::script::IsInput;
use lineage_core::session::{Lookups, SessionState};

use crate::held::{Definition, HeldResults};
use crate::input::history::arrange;
use crate::input::log::replay::replay;
use crate::input::order;
use crate::input::sequence::Sequence;
use crate::input::stream::Prepare;
use crate::{Analyzer, DbtProject, Error, Lineage, SqlFile, Statement, Table};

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
    pub(crate) analyzer: Analyzer,
    pub(crate) state: SessionState,
    /// In a project that is being loaded, the definitions so far, which a later stage may change the meaning of.
    pub(crate) definitions: Option<Vec<Arc<Definition>>>,
}

impl Session {
    pub(crate) fn new(analyzer: Analyzer) -> Self {
        Self {
            state: analyzer.initial_state(),
            analyzer,
            definitions: None,
        }
    }

    /// Takes over the definitions that have gone out of `results`.
    pub(crate) fn keep_definitions<T, E>(&mut self, results: &mut HeldResults<T, E>) {
        if let Some(definitions) = &mut self.definitions {
            definitions.extend(results.take_definitions());
        }
    }

    /// The relations that the catalog lists or the scripts so far have defined.
    pub(crate) fn tables(&self) -> Vec<Table> {
        self.state.schema.tables()
    }

    /// The objects that the scripts so far have defined, for this project's own tests and tools.
    #[doc(hidden)]
    pub fn schema(&self) -> &lineage_core::schema::Schema {
        &self.state.schema
    }

    /// Analyses one script.
    pub fn analyze(&mut self, sql: &str) -> Lineage {
        let lineage = self.analyzer.run_marked(sql, &mut self.state);
        self.state.disconnect();
        lineage
    }

    /// Analyses one script, such as an entry of a query log, without keeping its DDL. A `database` takes the
    /// place of the search path, and a `catalog` is StarRocks' current one.
    pub fn analyze_apart(
        &mut self,
        sql: &str,
        catalog: Option<&str>,
        database: Option<&str>,
    ) -> Lineage {
        if let Some(catalog) = catalog {
            self.state.search_path.catalog = Some(catalog.into());
        }
        if let Some(database) = database {
            self.state.search_path.schemas = vec![database.into()];
        }
        let lineage = self
            .state
            .without_effect(|state| self.analyzer.run(sql, state));
        self.state.disconnect();
        lineage
    }

    /// Analyses a project. Migrations go first, as their tool runs them, and without what undoes them. Other files go
    /// in natural name order (V2 before V10), except that one that reads a relation defined only later waits for it.
    /// Query logs go last.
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
        self.stream_files_with(files, with_text, |(statement, text)| {
            visit(statement, &text)
        })
    }

    /// As [`Session::stream_files`], with a first step that runs on the analyzer's threads, such as serializing.
    pub fn stream_files_with<T: Send, E: From<Error>>(
        &mut self,
        files: &[SqlFile],
        prepare: impl Fn(Statement, &str) -> T + Sync,
        mut visit: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut scripts, logs) = self.scripts_and_logs(&arrange(files).files)?;
        if scripts.len() > 1 {
            let (mut held, mut size) = (Vec::new(), 0);
            let trial = self.try_in_order(&mut scripts, |statement, text| {
                let in_body: usize = statement.body.iter().map(|each| 4 + each.edges.len()).sum();
                size += 4 + statement.edges.len() + in_body + text.len() / 256;
                if size <= MAX_HELD {
                    held.push((statement, text))
                } else {
                    held = Vec::new()
                }
            })?;
            if let Some(trial) = trial.filter(|_| size <= MAX_HELD) {
                *self = trial;
                scripts.clear();
                for (statement, text) in held {
                    visit(prepare(statement, &text))?;
                }
            }
        }
        self.stream_arranged(&scripts, &logs, &prepare, &mut visit)
    }

    /// Lets `add` put each result of `files`, which are arranged, into `sink`. It holds no results: if the order of the files turns out to be
    /// wrong, it starts over from a copy of `sink`. `add` is told whether the order is settled.
    pub(crate) fn gather_files<S: Clone>(
        &mut self,
        files: &[SqlFile],
        sink: &mut S,
        mut add: impl FnMut(&mut S, Statement, &str, bool),
    ) -> Result<(), Error> {
        let (mut scripts, logs) = self.scripts_and_logs(files)?;
        if scripts.len() > 1 {
            let mut copy = sink.clone();
            let trial = self.try_in_order(&mut scripts, |statement, text| {
                add(&mut copy, statement, &text, false)
            })?;
            if let Some(trial) = trial {
                (*self, *sink) = (trial, copy);
                scripts.clear();
            }
        }
        self.stream_arranged(&scripts, &logs, &with_text, &mut |(statement, text)| {
            add(sink, statement, &text, true);
            Ok(())
        })
    }

    fn scripts_and_logs(
        &mut self,
        files: &[SqlFile],
    ) -> Result<(Vec<SqlFile>, Vec<SqlFile>), Error> {
        self.declare_dbt_tables(files)?;
        Ok(files.iter().cloned().partition(|file| !file.is_log()))
    }

    /// Analyses `scripts` in the order given, and then `logs`.
    fn stream_arranged<T: Send, E: From<Error>>(
        &mut self,
        scripts: &[SqlFile],
        logs: &[SqlFile],
        prepare: Prepare<T>,
        visit: &mut dyn FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.stream_scripts(scripts, HeldResults::new(prepare, visit), None)?;
        if logs.is_empty() {
            return Ok(());
        }
        let mut results =
            HeldResults::new(prepare, visit).keeping_definitions(self.definitions.is_some());
        let outcome = replay(logs, &self.analyzer, &mut self.state, &mut results);
        self.keep_definitions(&mut results);
        outcome
    }

    fn stream_scripts<T: Send, E: From<Error>>(
        &mut self,
        files: &[SqlFile],
        results: HeldResults<T, E>,
        lookups: Option<&mut Vec<Lookups>>,
    ) -> Result<(), E> {
        Sequence {
            results: results.keeping_definitions(self.definitions.is_some()),
            session: self,
            is_input: &includes_among(files),
            lookups,
        }
        .run(files)
    }

    /// Takes in the catalogs of the dbt projects among `files`, and returns the tables that are new.
    pub(crate) fn declare_dbt_tables(&mut self, files: &[SqlFile]) -> Result<Vec<Table>, Error> {
        let mut tables = Vec::new();
        let dialect = self.analyzer.dialect();
        for project in DbtProject::all_of(files) {
            project.require_dialect(dialect)?;
            tables.extend(project.declare(&self.analyzer, &mut self.state));
        }
        Ok(tables)
    }

    /// Analyses `files` in the order given, to learn what each needs. Returns the session after them if that order was
    /// right, and otherwise puts them in the right one.
    fn try_in_order(
        &self,
        files: &mut Vec<SqlFile>,
        mut visit: impl FnMut(Statement, String),
    ) -> Result<Option<Self>, Error> {
        *files = files
            .iter()
            .map(SqlFile::repeatable)
            .collect::<Result<_, _>>()?;
        let mut trial = self.clone();
        let mut lookups = Vec::with_capacity(files.len());
        let mut visit = |(statement, text)| {
            visit(statement, text);
            Ok::<(), Error>(())
        };
        trial.stream_scripts(
            files,
            HeldResults::new(&with_text, &mut visit),
            Some(&mut lookups),
        )?;
        let Some(order) = order::reorder(files, &lookups) else {
            return Ok(Some(trial));
        };
        *files = order
            .into_iter()
            .map(|index| files[index].clone())
            .collect();
        Ok(None)
    }
}

fn with_text(statement: Statement, text: &str) -> (Statement, String) {
    (statement, text.to_owned())
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("analyzer", &self.analyzer)
            .finish_non_exhaustive()
    }
}

/// Whether the file that `\i` or SOURCE names is one of `files`. The client's working folder is not known.
pub(crate) fn includes_among(files: &[SqlFile]) -> IsInput {
    let names: Vec<Arc<str>> = files.iter().map(|file| file.name().clone()).collect();
    Arc::new(move |included| {
        let matches = |name: &Arc<str>| {
            last_parts(included)
                .zip(last_parts(name))
                .all(|(a, b)| a == b)
        };
        last_parts(included).next().is_some() && names.iter().any(matches)
    })
}

/// The parts of a path from its end, back to the first `..` or root.
fn last_parts(path: &str) -> impl Iterator<Item = Component<'_>> {
    Path::new(path)
        .components()
        .rev()
        .take_while(|part| matches!(part, Component::Normal(_)))
}
