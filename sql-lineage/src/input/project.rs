//! A set of files as one graph.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use super::history::arrange;
use super::project_diff::DbtStage;
use crate::check::{self, Extents, Inputs};
use crate::graph::export::{Events, OpenLineage, PageLabels};
use crate::graph::{Check, FindError, Graph, NamePattern, Node, TagPolicy, Tags};
use crate::{Analyzer, DbtProject, Error, ProjectLoader, Session, SqlFile, Statement};

/// The lineage graph of a set of files, with the definitions that a migration would meet.
///
/// ```
/// use sql_lineage::{Analyzer, Dialect, Project, SqlFile};
///
/// let sql = "CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT a + 1 AS x FROM t";
/// let project = Project::load(&Analyzer::new(Dialect::Postgres), &[SqlFile::new("schema.sql", sql)])?;
///
/// let impact = project.graph().impact(&project.find("t.a")?, None);
/// assert_eq!(impact.columns[0].node.to_string(), "public.v.x");
///
/// assert!(project.check(&[SqlFile::new("drop.sql", "ALTER TABLE t DROP b")])?.safe);
/// assert!(!project.check(&[SqlFile::new("drop.sql", "ALTER TABLE t DROP a")])?.safe);
/// # Ok::<(), sql_lineage::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Project {
    pub(super) session: Session,
    pub(super) inputs: Inputs,
    pub(super) graph: Graph,
    /// The dbt projects among its files.
    pub(super) dbt: Vec<DbtStage>,
    /// Set if it is a stored graph's. It may then have only its graph and the names of dbt's nodes.
    pub(super) reload: Option<Reload>,
}

/// Analyses a stored graph in full, for a question that needs its schema or its files. Given a migration, it fails if
/// a check of that could be wrong.
#[derive(Clone)]
pub(crate) struct Reload(pub Arc<LoadWhole>);

type LoadWhole = dyn Fn(Option<&[SqlFile]>) -> Result<Project, Error> + Send + Sync;

impl fmt::Debug for Reload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Reload")
    }
}

impl Project {
    /// Analyses `files`, in the order of [`Session::analyze_files`].
    pub fn load(analyzer: &Analyzer, files: &[SqlFile]) -> Result<Self, Error> {
        let mut loader = ProjectLoader::new(analyzer);
        loader.add_with(files, |_, _| None, |()| {})?;
        Ok(loader.finish())
    }

    /// The project with its schema and its files, which that of a stored graph lacks.
    pub(crate) fn whole(&self) -> Result<Cow<'_, Self>, Error> {
        match &self.reload {
            Some(Reload(load)) => load(None).map(Cow::Owned),
            None => Ok(Cow::Borrowed(self)),
        }
    }

    /// Shows temporary tables in the graph. By default edges pass through them.
    pub fn with_temporary(self, shows_temporary: bool) -> Self {
        Self {
            graph: self.graph.with_temporary(shows_temporary),
            ..self
        }
    }

    /// Shows dropped tables, earlier builds and the server's own tables: see [`Graph::with_history`].
    pub fn with_history(self, shows_history: bool) -> Self {
        Self {
            graph: self.graph.with_history(shows_history),
            ..self
        }
    }

    /// The graph, which answers for impact, origin, differences and exports.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The graph's OpenLineage events, as in [`Analyzer::openlineage_events`]. Where `settings` name no database, that is
    /// the first which the SQL names.
    pub fn openlineage_events(&self, settings: &OpenLineage) -> Events<'_> {
        let mut settings = settings.clone();
        let home = self.session.state.names().home_database;
        settings.database = settings.database.or(home.map(Into::into));
        self.session
            .analyzer
            .openlineage_events(&self.graph, &settings)
    }

    /// The page of [`Graph::to_html`], with dbt's names too.
    pub fn to_html(&self) -> String {
        self.graph
            .to_html_with(&self.page_labels(&TagPolicy::default()))
    }

    /// Writes what [`Project::to_html`] gives, with the tags of `policy` too.
    pub fn write_html(&self, policy: &TagPolicy, out: &mut dyn Write) -> io::Result<()> {
        self.graph.write_html_with(&self.page_labels(policy), out)
    }

    fn page_labels(&self, policy: &TagPolicy) -> PageLabels {
        let mut labels = PageLabels::default();
        labels.tags = policy.tags.clone();
        for DbtStage { project, .. } in &self.dbt {
            let ids = project.unique_ids(&self.session.analyzer, &self.session.state);
            labels.dbt_ids.extend(ids);
        }
        labels
    }

    /// The column or relation `name`, written as in the dialect. A unique suffix is enough.
    ///
    /// It is a routine if nothing else has that name, or if it ends in `()`. A dbt model or source also goes by the name
    /// that dbt has for it, and a model's name wins over that of another relation.
    pub fn find(&self, name: &str) -> Result<Node, Error> {
        let model = self.find_in_dbt(name, false);
        if let Some(Ok(node)) = model {
            return Ok(node);
        }
        match self.find_in_graph(name) {
            Err(error @ Error::Find(FindError::Unknown { .. })) => {
                let source = || self.find_in_dbt(name, true);
                model.or_else(source).unwrap_or(Err(error))
            }
            outcome => outcome,
        }
    }

    /// All that `name` matches if it is a [`NamePattern`] with a `*`, and otherwise what [`Project::find`] gives.
    pub fn find_all(&self, name: &str) -> Result<Vec<Node>, Error> {
        let pattern = name.parse::<NamePattern>().ok();
        let Some(pattern) = pattern.filter(NamePattern::has_wildcard) else {
            return Ok(vec![self.find(name)?]);
        };
        let found = self.graph.matching(&pattern);
        match found.is_empty() {
            true => Err(FindError::NoMatch(name.into()).into()),
            false => Ok(found),
        }
    }

    /// Where each tag arrives, and whether the rules of `policy` allow that.
    ///
    /// ```
    /// use sql_lineage::graph::{TagPolicy, TagRule};
    /// use sql_lineage::{Analyzer, Dialect, Project, SqlFile};
    ///
    /// let sql = "CREATE TABLE users (email text COMMENT '@pii');
    ///     CREATE VIEW analytics.mails AS SELECT md5(email) AS id, lower(email) AS address FROM users";
    /// let project = Project::load(&Analyzer::new(Dialect::MySql), &[SqlFile::new("schema.sql", sql)])?;
    /// let rule = TagRule {
    ///     tag: "pii".into(),
    ///     may_not_reach: vec!["analytics.*".parse()?],
    ///     except_through: vec!["md5".parse()?],
    ///     ..TagRule::default()
    /// };
    /// let tags = project.tags(&TagPolicy { rules: vec![rule], ..TagPolicy::default() });
    /// assert_eq!(tags.findings[0].target, Some(project.find("mails.address")?));
    /// assert_eq!((tags.passes, tags.findings.len()), (false, 1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn tags(&self, policy: &TagPolicy) -> Tags<'_> {
        self.graph.tags(policy)
    }

    /// `None` unless `name` starts with that of one model or, `with_sources`, of one source.
    fn find_in_dbt(&self, name: &str, with_sources: bool) -> Option<Result<Node, Error>> {
        let Session {
            analyzer, state, ..
        } = &self.session;
        let parts = analyzer.parse_name(name)?;
        for DbtStage { project, .. } in &self.dbt {
            match project
                .full_names(&parts, with_sources, analyzer, state)
                .as_deref()
            {
                Ok([]) => {}
                Ok([full]) => return Some(self.graph.find(full).map_err(Error::from)),
                Ok(several) => {
                    let candidates = several.iter().map(|full| full.join(".")).collect();
                    let name = name.into();
                    return Some(Err(FindError::Ambiguous { name, candidates }.into()));
                }
                Err(error) => return Some(Err(Error::Dbt(error.to_string()))),
            }
        }
        None
    }

    fn find_in_graph(&self, name: &str) -> Result<Node, Error> {
        if let Some(routine) = name.strip_suffix("()")
            && let Some(parts) = self.session.analyzer.parse_name(routine)
        {
            return Ok(self.graph.find_routine(&parts)?);
        }
        let parts = self.session.analyzer.parse_name(name);
        let field = || self.graph.find_field(parts.as_ref()?, &name.parse().ok()?);
        // A file or a query is named as it is shown.
        let as_shown = [
            Some(vec![name.into()]),
            name.rsplit_once('.')
                .map(|(relation, column)| vec![relation.into(), column.into()]),
        ];
        let mut outcomes = parts
            .clone()
            .into_iter()
            .chain(as_shown.into_iter().flatten())
            .map(|parts| self.graph.find(&parts));
        let first = outcomes
            .next()
            .expect("there is at least the name as shown");
        Ok(match first {
            Err(FindError::Unknown { .. }) => outcomes
                .find(|other| {
                    other
                        .as_ref()
                        .is_ok_and(|node| !node.relation.is_in_database())
                })
                .or_else(field)
                .unwrap_or(first),
            first => first,
        }?)
    }

    /// What the files of a `migration` would do to the project. They must not be among its own.
    ///
    /// It reads the project's files again, and fails if one has changed or is a pipe: see [`SqlFile::repeatable`].
    pub fn check(&self, migration: &[SqlFile]) -> Result<Check, Error> {
        self.check_observing(migration, |_, _| {})
    }

    /// As [`Project::check`]. `observe` sees each statement of the migration, as in [`Session::stream_files`].
    pub fn check_observing(
        &self,
        files: &[SqlFile],
        mut observe: impl FnMut(&Statement, &str),
    ) -> Result<Check, Error> {
        if let Some(Reload(load)) = &self.reload {
            return load(Some(files))?.check_observing(files, observe);
        }
        if let Some(applied) = files.iter().find(self.inputs.is_among()) {
            return Err(Error::AlreadyApplied(applied.name().to_string()));
        }
        // The comments that accept findings are looked for in a second reading.
        let files: Vec<SqlFile> =
            (files.iter().map(SqlFile::repeatable)).collect::<Result<_, _>>()?;
        let mut extents = Extents::default();
        let mut observe = |statement: &Statement, text: &str| {
            extents.add(statement);
            observe(statement, text)
        };
        let mut check = check::check(
            &self.session,
            &self.graph,
            &self.inputs,
            &files,
            &mut observe,
        )?;
        for file in &arrange(&files).files {
            check.follow_comments(file, self.session.analyzer.dialect(), &extents)?;
        }
        Ok(check)
    }
}

#[cfg(feature = "sqlite")]
impl Project {
    /// A project of a `graph` that was built before, with the files of its `dbt` projects.
    pub(crate) fn of_graph(
        analyzer: &Analyzer,
        graph: Graph,
        dbt: &[SqlFile],
    ) -> Result<Self, Error> {
        let mut session = analyzer.session();
        let stage = |project: &DbtProject| DbtStage {
            project: project.clone(),
            session: session.clone(),
            others: Vec::new(),
        };
        let stages = DbtProject::all_of(dbt).into_iter().map(stage).collect();
        session.declare_dbt_tables(dbt)?;
        Ok(Self {
            session,
            inputs: Inputs::default(),
            graph,
            dbt: stages,
            reload: None,
        })
    }

    pub(crate) fn home_database(&self) -> Option<&str> {
        self.session.state.names().home_database
    }

    pub(crate) fn with_reload(mut self, reload: Reload) -> Self {
        self.reload = Some(reload);
        self
    }
}
