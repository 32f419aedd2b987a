//! Scripts and files that build on each other.

use std::fmt;
use std::path::{Component, Path};
use std::sync::Arc;

use dialect_common::script::IsInput;
use lineage_core::session::SessionState;

use crate::held::HeldResults;
use crate::input::history::arrange;
use crate::input::log::replay::replay;
use crate::input::order;
use crate::input::stream::Stream;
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
    pub(crate) max_held: usize,
}

impl Session {
    pub(crate) fn new(analyzer: Analyzer) -> Self {
        Self {
            state: analyzer.initial_state(),
            analyzer,
            max_held: MAX_HELD,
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
        self.stream_files_with(
            files,
            |statement, text| (statement, text.to_owned()),
            |(statement, text)| visit(statement, &text),
        )
    }

    /// As [`Session::stream_files`], with a first step that runs on the analyzer's threads, such as serializing.
    pub fn stream_files_with<T: Send, E: From<Error>>(
        &mut self,
        files: &[SqlFile],
        prepare: impl Fn(Statement, &str) -> T + Sync,
        mut visit: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.declare_dbt_tables(files)?;
        let (logs, scripts): (Vec<_>, _) =
            arrange(files).files.into_iter().partition(SqlFile::is_log);
        self.stream_scripts(scripts, &prepare, &mut visit)?;
        if logs.is_empty() {
            return Ok(());
        }
        let mut results = HeldResults::new(&prepare, &mut visit);
        replay(&logs, &self.analyzer, &mut self.state, &mut results)
    }

    fn stream_scripts<T: Send, E: From<Error>>(
        &mut self,
        mut files: Vec<SqlFile>,
        prepare: impl Fn(Statement, &str) -> T + Sync,
        mut visit: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let is_input = includes_among(&files);
        if files.len() > 1 {
            files = files
                .iter()
                .map(SqlFile::repeatable)
                .collect::<Result<_, _>>()?;
            match self.try_in_order(&files, &is_input)? {
                Trial::Stands(held) => {
                    return held
                        .into_iter()
                        .try_for_each(|(statement, text)| visit(prepare(statement, &text)));
                }
                Trial::Order(order) => {
                    files = order
                        .into_iter()
                        .map(|index| files[index].clone())
                        .collect()
                }
            }
        }
        let mut results = HeldResults::new(&prepare, &mut visit);
        for (index, file) in files.iter().enumerate() {
            self.stream(file, index + 1 == files.len(), &is_input, &mut results)?;
        }
        Ok(())
    }

    /// Takes in the catalogs of the dbt projects among `files`, and returns the tables that are new.
    pub(crate) fn declare_dbt_tables(&mut self, files: &[SqlFile]) -> Result<Vec<Table>, Error> {
        let mut tables = Vec::new();
        let dialect = self.analyzer.dialect();
        for project in DbtProject::all_of(files) {
            if let Some(own) = project.dialect().ok().filter(|&own| own != dialect) {
                return Err(Error::Dbt(format!(
                    "the dbt project is compiled for {own}, but the dialect is {dialect}"
                )));
            }
            tables.extend(project.declare(&self.analyzer, &mut self.state));
        }
        Ok(tables)
    }

    /// Analyses `files` in the order given, to learn what each needs. The session keeps that only if it stands.
    fn try_in_order(&mut self, files: &[SqlFile], is_input: &IsInput) -> Result<Trial, Error> {
        let mut trial = self.clone();
        let mut lookups = Vec::with_capacity(files.len());
        let mut held = Vec::new();
        let mut size = 0;
        let mut hold = |(statement, text): (Statement, String)| {
            let in_body: usize = statement.body.iter().map(|each| 4 + each.edges.len()).sum();
            size += 4 + statement.edges.len() + in_body + text.len() / 256;
            if size <= self.max_held {
                held.push((statement, text))
            } else {
                held = Vec::new()
            }
            Ok::<(), Error>(())
        };
        let mut results =
            HeldResults::new(&|statement, text| (statement, text.to_owned()), &mut hold);
        for (index, file) in files.iter().enumerate() {
            trial.state.record_lookups();
            trial.stream(file, index + 1 == files.len(), is_input, &mut results)?;
            lookups.push(trial.state.take_lookups());
        }
        Ok(match order::reorder(files, &lookups) {
            None if size <= self.max_held => {
                *self = trial;
                Trial::Stands(held)
            }
            order => Trial::Order(order.unwrap_or_else(|| (0..files.len()).collect())),
        })
    }

    fn stream<T: Send, E: From<Error>>(
        &mut self,
        file: &SqlFile,
        is_last: bool,
        is_input: &IsInput,
        results: &mut HeldResults<T, E>,
    ) -> Result<(), E> {
        if let Some(schemas) = &file.search_path {
            self.state.set_schemas(Some(schemas.clone()), false);
        }
        let (script, jobs) = (
            self.analyzer.script(Some(file), Some(is_input.clone())),
            self.analyzer.jobs(),
        );
        Stream {
            file,
            dialect: self.analyzer.dialect(),
            script,
            state: &mut self.state,
            jobs,
            results,
            is_last,
        }
        .run()
    }
}

enum Trial {
    /// The order was right, and these are the results.
    Stands(Vec<(Statement, String)>),
    /// The files must be analysed again, in this order.
    Order(Vec<usize>),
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
