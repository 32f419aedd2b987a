//! Loads a project in stages.

use std::path::PathBuf;
use std::sync::Arc;

use hashbrown::HashSet;

use super::history::arrange;
use super::project_diff::DbtStage;
use crate::base_schema::table_creations;
use crate::check::{Inputs, Role};
use crate::graph::GraphBuilder;
use crate::{Analyzer, DbtProject, Error, Project, Session, SqlFile, Statement};

/// Loads a [`Project`] in stages, each of which sees the DDL of those before it.
#[derive(Debug)]
pub struct ProjectLoader {
    session: Session,
    inputs: Inputs,
    builder: GraphBuilder,
    /// The paths of the migrations so far.
    migrations: HashSet<PathBuf>,
    dbt: Vec<DbtStage>,
}

impl ProjectLoader {
    /// An empty project, with the relations that the analyzer's catalog lists.
    pub fn new(analyzer: &Analyzer) -> Self {
        analyzer.session().into()
    }

    /// Adds `files`. `observe` sees each statement, as in [`Session::stream_files`]. Those that are a migration tool's
    /// count as in [`ProjectLoader::add_history`].
    pub fn add(
        &mut self,
        files: &[SqlFile],
        observe: impl FnMut(&Statement, &str),
    ) -> Result<(), Error> {
        self.add_as(Role::Saved, files, observe)
    }

    /// As [`ProjectLoader::add`], for files that have run and will not run again, such as earlier migrations. A new
    /// migration can break what they defined, but not their queries and writes.
    pub fn add_history(
        &mut self,
        files: &[SqlFile],
        observe: impl FnMut(&Statement, &str),
    ) -> Result<(), Error> {
        self.add_as(Role::History, files, observe)
    }

    /// As [`ProjectLoader::add`], in less time and memory, since no statement is held until the order of the files is
    /// settled. `note` may thus see one twice. `observe` gets what it has made of those that stand.
    pub fn add_with<T: Clone>(
        &mut self,
        files: &[SqlFile],
        note: impl FnMut(&Statement, &str) -> Option<T>,
        observe: impl FnMut(T),
    ) -> Result<(), Error> {
        self.gather_as(Role::Saved, files, note, observe)
    }

    /// As [`ProjectLoader::add_with`], for the files of [`ProjectLoader::add_history`].
    pub fn add_history_with<T: Clone>(
        &mut self,
        files: &[SqlFile],
        note: impl FnMut(&Statement, &str) -> Option<T>,
        observe: impl FnMut(T),
    ) -> Result<(), Error> {
        self.gather_as(Role::History, files, note, observe)
    }

    fn gather_as<T: Clone>(
        &mut self,
        role: Role,
        files: &[SqlFile],
        mut note: impl FnMut(&Statement, &str) -> Option<T>,
        mut observe: impl FnMut(T),
    ) -> Result<(), Error> {
        let files = self.admit(role, files)?;
        let builder = std::mem::replace(&mut self.builder, self.session.analyzer.graph_builder());
        let mut sink = (builder, std::mem::take(&mut self.inputs), Vec::new());
        let outcome =
            self.session
                .gather_files(&files, &mut sink, |sink, statement, text, is_settled| {
                    let (builder, inputs, notes) = sink;
                    inputs.add_statement(&statement);
                    builder.add(&statement, text);
                    notes.extend(note(&statement, text));
                    if is_settled {
                        notes.drain(..).for_each(&mut observe);
                    }
                });
        (self.builder, self.inputs) = (sink.0, sink.1);
        sink.2.into_iter().for_each(observe);
        outcome
    }

    fn add_as(
        &mut self,
        role: Role,
        files: &[SqlFile],
        mut observe: impl FnMut(&Statement, &str),
    ) -> Result<(), Error> {
        let files = self.admit(role, files)?;
        self.session.stream_files(&files, |statement, text| {
            observe(&statement, text);
            self.inputs.add_statement(&statement);
            self.builder.add(&statement, text);
            Ok(())
        })
    }

    /// Notes `files` and what they declare. Returns those that are to be analysed.
    fn admit(&mut self, role: Role, files: &[SqlFile]) -> Result<Vec<SqlFile>, Error> {
        let mut files = arrange(files).files;
        // A folder of migrations may be both the schema and a part of the project's folder.
        files.retain(|file| !file.is_history() || self.migrations.insert(file.plain_path()));
        for project in DbtProject::all_of(&files) {
            let others = files.iter().filter(|file| file.dbt.is_none());
            self.dbt.push(DbtStage {
                project: project.clone(),
                session: self.session.clone(),
                others: others.cloned().collect(),
            });
        }
        for table in self.session.declare_dbt_tables(&files)? {
            self.builder.declare(&table);
        }
        self.inputs.add_files(&files, role);
        Ok(files)
    }

    /// A trigger of the schema runs the body that its function has in the end, though a later stage gave it that.
    fn update_definitions(&mut self) {
        let mut changed = Vec::new();
        for definition in self.session.definitions.take().unwrap_or_default() {
            let mut definition = Arc::unwrap_or_clone(definition);
            let state = &mut self.session.state;
            if (definition.late).bind_by_last_names(&mut definition.statement, state) {
                changed.push(definition);
            }
        }
        let results = changed.iter().map(|it| (&it.statement, it.shown_text()));
        self.builder.update_definitions(results);
    }

    /// The project.
    pub fn finish(mut self) -> Project {
        self.update_definitions();
        for DbtStage { project, .. } in &self.dbt {
            let session = &mut self.session;
            project.give_tags(&session.analyzer, &mut session.state, &mut self.builder);
        }
        for table in self.session.tables() {
            self.builder.set_types(table, self.session.schema());
        }
        self.builder.add_foreign_keys(self.session.schema());
        Project {
            session: self.session,
            inputs: self.inputs,
            graph: self.builder.build(),
            dbt: self.dbt,
            reload: None,
        }
    }
}

#[cfg(feature = "sqlite")]
impl ProjectLoader {
    /// What it takes to add statements that are in no file.
    pub(crate) fn session_and_builder(&mut self) -> (&mut Session, &mut GraphBuilder) {
        (&mut self.session, &mut self.builder)
    }
}

/// Goes on from a session, whose relations are known but whose statements are not in the graph.
impl From<Session> for ProjectLoader {
    fn from(mut session: Session) -> Self {
        session.analyzer = session.analyzer.with_constants(true);
        session.definitions = Some(Vec::new());
        let mut builder = session.analyzer.graph_builder();
        for table in session.tables() {
            builder.declare(&table);
        }
        if session.analyzer.base.is_some() {
            for creation in table_creations(session.schema()) {
                builder.add(&creation, "");
            }
        }
        Self {
            session,
            inputs: Inputs::default(),
            builder,
            migrations: HashSet::new(),
            dbt: Vec::new(),
        }
    }
}
