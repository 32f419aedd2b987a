//! The settings of an analysis.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;

use dialect_common::lex::Lexical;
use dialect_common::script::{ClientState, IsInput, Markers, Script, ScriptSettings};
use lineage_core::naming::{Catalogs, NameContext, Naming, SearchPath};
use lineage_core::schema::Schema;
use lineage_core::session::SessionState;

use crate::base_schema::BaseSchema;
use crate::graph::export::{Events, OpenLineage};
use crate::graph::{Graph, GraphBuilder, NameRules};
use crate::{
    Catalog, Dialect, Error, Limits, Lineage, Literals, RelationName, Session, SqlFile, parallel,
};

/// How many scripts a thread gets at a time.
const SCRIPTS_PER_TASK: usize = 8;

/// Analyses SQL of one dialect. One analyzer serves any number of threads, and a clone shares its catalog.
///
/// ```
/// use sql_lineage::{Analyzer, Dialect};
///
/// let analyzer = Analyzer::new(Dialect::Postgres).with_search_path(["sales", "public"]);
/// let lineage = analyzer.analyze("SELECT id FROM orders");
/// assert_eq!(lineage[0].reads[0].parts(), ["sales", "orders"]);
/// ```
#[derive(Clone)]
pub struct Analyzer {
    dialect: Dialect,
    pub(crate) catalog: Option<Arc<dyn Catalog>>,
    /// What a live server defines. It lies over `catalog`, which is then that server too.
    pub(crate) base: Option<BaseSchema>,
    pub(crate) search_path: SearchPath,
    /// The database of PostgreSQL that full names leave out.
    pub(crate) home_database: Option<String>,
    pub(crate) naming: Naming,
    pub(crate) settings: ScriptSettings,
    pub(crate) literals: Literals,
    /// The values of templates and of psql's variables.
    pub(crate) variables: Arc<BTreeMap<String, String>>,
    jobs: usize,
}

impl Analyzer {
    /// The most threads that [`Analyzer::with_jobs`] gives.
    pub const MAX_JOBS: usize = 256;

    /// An analyzer with no catalog. PostgreSQL's search path is `public`, and the others have no current database.
    pub fn new(dialect: Dialect) -> Self {
        let rules = dialect.implementation().rules();
        let schemas = if dialect == Dialect::Postgres {
            vec!["public".into()]
        } else {
            Vec::new()
        };
        let search_path = SearchPath {
            catalog: None,
            schemas,
        };
        Self {
            dialect,
            catalog: None,
            base: None,
            search_path,
            home_database: None,
            naming: rules.naming,
            settings: ScriptSettings {
                lexical: rules.lexical,
                limits: Limits::default(),
                wants_refresh: false,
                wants_constants: false,
                wants_text: false,
            },
            literals: Literals::Auto,
            variables: Arc::default(),
            jobs: 1,
        }
    }

    /// Takes the columns of relations from `catalog`, unless the script itself defines them.
    pub fn with_catalog(self, catalog: impl Catalog + 'static) -> Self {
        Self {
            catalog: Some(Arc::new(catalog)),
            base: None,
            ..self
        }
    }

    /// Looks for unqualified names in these schemas, spelled as the catalog spells them.
    pub fn with_search_path(
        mut self,
        schemas: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.search_path.schemas = schemas
            .into_iter()
            .map(Into::into)
            .filter(|schema| schema != "$user")
            .collect();
        self.unload_base();
        self
    }

    /// Sets the current database, which in StarRocks may be `catalog.database`.
    ///
    /// In PostgreSQL it is the one that full names leave out. Without it, that is the first which the SQL names.
    pub fn with_database(mut self, database: impl Into<String>) -> Self {
        let database = database.into();
        match (self.naming.catalogs, database.split_once('.')) {
            (Catalogs::Databases, _) => Self {
                home_database: Some(database),
                ..self
            },
            (Catalogs::HomeIs(_), Some((catalog, database))) => {
                self.search_path.catalog = Some(catalog.into());
                self.with_search_path([database])
            }
            _ => self.with_search_path([database]),
        }
    }

    /// Reads `"a"` as a name in MySQL, as the mode ANSI_QUOTES does. A script can also set it.
    pub fn with_ansi_quotes(mut self, is_on: bool) -> Self {
        self.settings.lexical.double_quotes_name = is_on || self.dialect == Dialect::Postgres;
        self
    }

    /// Ignores the case of databases, tables and their aliases, as MySQL's `lower_case_table_names` and
    /// StarRocks' `enable_table_name_case_insensitive` do. It has no effect on PostgreSQL.
    pub fn with_lower_case_table_names(mut self, is_on: bool) -> Self {
        self.naming.ignore_table_case = is_on && self.dialect != Dialect::Postgres;
        self.unload_base();
        self
    }

    /// Refuses statements that are past these limits, in place of the default ones.
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self.unload_base();
        self
    }

    /// Gives each statement its [`Refresh`](crate::Refresh) classes.
    ///
    /// ```
    /// use sql_lineage::{Analyzer, Dialect, RefreshClass};
    ///
    /// let lineage = Analyzer::new(Dialect::MySql).with_refresh(true).analyze("SELECT k, sum(a) FROM t GROUP BY k");
    /// assert_eq!(lineage[0].refresh.as_ref().unwrap().inputs[0].class, RefreshClass::Merge);
    /// ```
    pub fn with_refresh(mut self, is_on: bool) -> Self {
        self.settings.wants_refresh = is_on;
        self
    }

    /// Gives each statement its [`Constant`](crate::Constant)s, which a diff compares too. A project always has them.
    pub fn with_constants(mut self, is_on: bool) -> Self {
        self.settings.wants_constants = is_on;
        self
    }

    /// Gives each statement its [`text`](crate::Statement::text), which OpenLineage's SQL facet needs.
    ///
    /// ```
    /// use sql_lineage::{Analyzer, Dialect};
    ///
    /// let lineage = Analyzer::new(Dialect::MySql).with_text(true).analyze("SELECT a /* why */ FROM t WHERE pwd = 'x'");
    /// assert_eq!(lineage[0].text.as_deref(), Some("SELECT a FROM t WHERE pwd = '***'"));
    /// ```
    pub fn with_text(mut self, is_on: bool) -> Self {
        self.settings.wants_text = is_on;
        self
    }

    /// Gives a value to the templates `${name}` and `{{ name }}`, and to psql's variable `:name`. It is put in as it is.
    ///
    /// ```
    /// use sql_lineage::{Analyzer, Dialect};
    ///
    /// let lineage = Analyzer::new(Dialect::MySql).with_var("month", "may").analyze("SELECT a FROM late_${month}");
    /// assert_eq!(lineage[0].reads[0].parts(), ["late_may"]);
    /// ```
    pub fn with_var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.variables).insert(name.into(), value.into());
        self
    }

    /// Keeps or masks all literals.
    ///
    /// ```
    /// use sql_lineage::{Analyzer, Dialect, Literals};
    ///
    /// let lineage = Analyzer::new(Dialect::MySql).with_literals(Literals::Mask).analyze("SELECT a + 1 AS b FROM t");
    /// assert_eq!(lineage[0].transformations[0].sql, "a + ?");
    /// ```
    pub fn with_literals(mut self, literals: Literals) -> Self {
        self.literals = literals;
        self.settings.lexical.masks_literals = literals == Literals::Mask;
        self.unload_base();
        self
    }

    /// Takes its scripts for entries of a query log, whose literals are masked unless [`Literals::Keep`] is set.
    pub fn for_log(mut self) -> Self {
        self.settings.lexical.masks_literals = self.literals != Literals::Keep;
        self
    }

    /// Uses this many threads, or with 0 all cores, for [`Analyzer::analyze_many`] and for long runs of queries in
    /// files. The default is 1. Results do not depend on it.
    pub fn with_jobs(self, jobs: usize) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            jobs: if jobs == 0 {
                cores()
            } else {
                jobs.min(Self::MAX_JOBS)
            },
            ..self
        }
    }

    /// Fails if the catalog lists a relation that no name in the SQL can mean, as `["orders"]` is in PostgreSQL.
    pub fn validate_catalog(&self) -> Result<(), Error> {
        for table in self.catalog.iter().flat_map(|catalog| catalog.list()) {
            let listed = table.name.parts();
            // `["public.orders"]` is a slip for `["public", "orders"]`.
            let parts: Vec<&str> = match listed {
                // It gives the fields of a file, such as `s3://bucket/rates/*`.
                [location] if location.contains('/') => continue,
                [only] => only.split('.').collect(),
                _ => listed.iter().map(String::as_str).collect(),
            };
            let full = self.full_name(&parts);
            // Until the home database is given, any of PostgreSQL's may turn out to be another.
            let may_be_other = listed.len() == 3
                && self.naming.catalogs == Catalogs::Databases
                && self.home_database.is_none();
            if full.parts().len() != listed.len() && !may_be_other {
                return Err(Error::CatalogEntry {
                    listed: listed.into(),
                    full: full.parts().into(),
                });
            }
        }
        Ok(())
    }

    /// The dialect that it reads.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Whether its results show literals.
    pub fn literals(&self) -> Literals {
        self.literals
    }

    /// Analyses a script. Its statements see each other's DDL, and the next call does not.
    pub fn analyze(&self, sql: &str) -> Lineage {
        self.run_marked(sql, &mut self.initial_state())
    }

    /// Analyses scripts that do not see each other's DDL, on the threads that [`Analyzer::with_jobs`] allows.
    pub fn analyze_many<S: AsRef<str> + Sync>(&self, scripts: &[S]) -> Vec<Lineage> {
        let analyze = |_: &mut (), task: &[S]| {
            task.iter()
                .map(|sql| self.analyze(sql.as_ref()))
                .collect::<Vec<_>>()
        };
        let threads = self.jobs.min(scripts.len().div_ceil(SCRIPTS_PER_TASK));
        if threads <= 1 {
            return analyze(&mut (), scripts);
        }
        let mut all = Vec::with_capacity(scripts.len());
        let Ok(()) = parallel::in_order(
            &mut vec![(); threads],
            scripts.chunks(SCRIPTS_PER_TASK),
            analyze,
            |results| {
                all.extend(results);
                Ok::<(), Infallible>(())
            },
        );
        all
    }

    /// Starts a series of scripts or files that see each other's DDL.
    pub fn session(&self) -> Session {
        Session::new(self.clone())
    }

    /// An empty graph with this dialect's rules, for statements that are analysed one by one.
    pub fn graph_builder(&self) -> GraphBuilder {
        let rules = &self.dialect.implementation().rules().schema;
        GraphBuilder::new(NameRules::new(&self.naming, rules))
            .with_system_tables(rules.system_tables)
    }

    /// The OpenLineage events of a `graph` of its statements. Their strings are masked unless it has
    /// [`Literals::Keep`], and jobs have their SQL if it was made [`with_text`](Analyzer::with_text).
    pub fn openlineage_events<'g>(&self, graph: &'g Graph, settings: &OpenLineage) -> Events<'g> {
        let mut settings = settings.clone();
        // Elsewhere the database is a part of each name.
        let is_needed = self.naming.catalogs == Catalogs::Databases;
        let database = settings.database.or(self.home_database.clone());
        settings.database = database.filter(|_| is_needed);
        graph
            .openlineage_events(&settings)
            .with_dialect(self.dialect.as_str())
            .with_strings(self.literals == Literals::Keep)
    }

    /// The name that results give a table which is created with these identifier values.
    ///
    /// ```
    /// use sql_lineage::{Analyzer, Dialect};
    ///
    /// assert_eq!(Analyzer::new(Dialect::Postgres).full_name(&["orders"]).parts(), ["public", "orders"]);
    /// ```
    pub fn full_name(&self, parts: &[&str]) -> RelationName {
        let first_named = parts.first().copied().filter(|_| parts.len() == 3);
        let home_database = self.home_database.as_deref().or(first_named);
        NameContext {
            naming: &self.naming,
            path: &self.search_path,
            home_database,
        }
        .full_name(parts)
    }

    /// The identifier values of a dotted name as the dialect writes it, or `None` if it is no such name.
    ///
    /// ```
    /// use sql_lineage::{Analyzer, Dialect};
    ///
    /// let parts = Analyzer::new(Dialect::Postgres).parse_name(r#"Sales."Q1.Orders".id"#);
    /// assert_eq!(parts.unwrap(), ["sales", "Q1.Orders", "id"]);
    /// ```
    pub fn parse_name(&self, name: &str) -> Option<Vec<String>> {
        dialect_common::source::dotted_name(name, self.dialect.implementation().rules())
    }

    /// Runs what a migration tool would of `sql`, which is all of it unless it has the tool's markers.
    pub(crate) fn run_marked(&self, sql: &str, state: &mut SessionState) -> Lineage {
        self.run(
            &Markers::new(self.dialect.liquibase_names(), None).apply(sql),
            state,
        )
    }

    pub(crate) fn run(&self, mut sql: &str, state: &mut SessionState) -> Lineage {
        let (mut script, mut statements) = (self.script(None, None), Vec::with_capacity(1));
        let mut unbound = Vec::new();
        while let Some(pending) = script.cut(&mut sql, true) {
            let analysed = script.analyse(pending, state);
            unbound.extend(analysed.late.map(|late| (statements.len(), late)));
            statements.push(analysed.statement);
        }
        for (index, mut late) in unbound {
            late.bind(&mut statements[index], state);
        }
        statements.into()
    }

    pub(crate) fn lexical(&self) -> Lexical {
        self.settings.lexical
    }

    pub(crate) fn jobs(&self) -> usize {
        self.jobs
    }

    pub(crate) fn initial_state(&self) -> SessionState {
        let rules = self.dialect.implementation().rules().schema;
        let schema = Schema::new(self.naming, rules, self.catalog.clone());
        let mut state =
            SessionState::new(schema, self.search_path.clone(), self.home_database.clone());
        if let Some(base) = &self.base {
            let loaded = base.loaded.get_or_init(|| {
                (base.load)(&Self {
                    base: None,
                    ..self.clone()
                })
            });
            state.schema = state.schema.with_objects_of(&loaded.schema);
            state.has_whole_schema = loaded.has_whole_schema;
        }
        state
    }

    /// Has the base schema loaded anew, after a change to a setting that it depends on.
    fn unload_base(&mut self) {
        if let Some(base) = &mut self.base {
            base.loaded = Arc::default();
        }
    }

    pub(crate) fn script(&self, file: Option<&SqlFile>, is_input: Option<IsInput>) -> Script {
        let client = ClientState {
            file: file.map(|file| file.name().clone()),
            is_input,
            variables: self
                .variables
                .iter()
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            ..ClientState::new(self.settings.lexical)
        };
        Script::new(self.dialect.implementation(), self.settings, client)
    }
}

impl fmt::Debug for Analyzer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Analyzer")
            .field("dialect", &self.dialect)
            .field("search_path", &self.search_path.schemas)
            .finish_non_exhaustive()
    }
}
