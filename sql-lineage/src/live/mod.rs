//! The schema of a running server, from read-only queries.
//!
//! What the server's catalogs state as plain facts is read into a [`Listing`], and becomes objects directly. What has
//! a body or an expression is read as SQL, and analysed as any statement is.

mod fill;
mod listing;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;

use std::fmt;
use std::sync::Arc;

use lineage_connect::{Address, Protocol};
use lineage_core::session::SessionState;

use crate::base_schema::BaseSchema;
use crate::{
    Analyzer, Catalog, CatalogError, Dialect, Error, MemoryCatalog, RelationName, SqlFile, Table,
};
use listing::Listing;

/// Schemas that the server owns. Their columns are known, but they are no part of a project.
const SYSTEM_SCHEMAS: [&str; 6] = [
    "pg_catalog",
    "information_schema",
    "mysql",
    "performance_schema",
    "sys",
    "_statistics_",
];

/// What a server held when it was read. It needs the feature `postgres` or `mysql`.
///
/// ```no_run
/// use sql_lineage::{Database, Project};
///
/// let database = Database::read("postgres://reader@localhost/shop?sslmode=require")?;
/// let project = Project::load(&database.analyzer(), database.definitions())?;
/// let impact = project.graph().impact(&project.find("orders.amount")?, None);
/// # Ok::<(), sql_lineage::Error>(())
/// ```
#[derive(Clone)]
pub struct Database {
    address: Address,
    snapshot: Arc<Snapshot>,
}

struct Snapshot {
    dialect: Dialect,
    name: Option<String>,
    search_path: Vec<String>,
    ignores_table_case: bool,
    catalog: MemoryCatalog,
    listing: Listing,
    /// They are analysed in the order of their names, so that of a table comes before those of its parts.
    definitions: Vec<SqlFile>,
    /// Answers for StarRocks' external catalogs, which are too large to read in advance.
    other_catalogs: Option<Box<dyn Catalog>>,
}

impl Snapshot {
    /// The state of a session in which every object of the server has been defined.
    fn load(&self, analyzer: &Analyzer) -> SessionState {
        let mut session = analyzer.session();
        fill::create_objects(&mut session.state.schema, &self.listing);
        session
            .stream_files(&self.definitions, |_, _| Ok::<(), Error>(()))
            .expect("text in memory can be read");
        let mut state = session.state;
        fill::restore_columns(&mut state.schema, &self.listing);
        // StarRocks' keys, jobs and external catalogs are not listed.
        state.has_whole_schema = self.dialect != Dialect::StarRocks;
        state
    }
}

impl Database {
    /// Reads the server at a `postgres://` or `mysql://` URL, or at libpq's `host=... dbname=...`. What that leaves
    /// out comes from libpq's environment and files, and MySQL's password from MYSQL_PWD.
    pub fn read(url: &str) -> Result<Self, Error> {
        let address = Address::parse(url)?;
        let snapshot = match address.protocol() {
            #[cfg(feature = "postgres")]
            Protocol::Postgres => postgres::read(&address)?,
            #[cfg(feature = "mysql")]
            Protocol::MySql => mysql::read(&address)?,
            #[allow(unreachable_patterns)]
            _ => {
                return Err(Error::Database(format!(
                    "this build of sql-lineage lacks the feature for {address}"
                )));
            }
        };
        Ok(Self {
            address,
            snapshot: snapshot.into(),
        })
    }

    /// An analyzer with the server's dialect, search path and rule for the case of names, which knows every object
    /// of the server as if it had read its dump.
    pub fn analyzer(&self) -> Analyzer {
        self.analyzer_for(self.snapshot.dialect)
    }

    /// As [`Database::analyzer`], for SQL of another `dialect` that reads the same tables.
    pub fn analyzer_for(&self, dialect: Dialect) -> Analyzer {
        let snapshot = self.snapshot.clone();
        let mut analyzer = Analyzer::new(dialect)
            .with_catalog(self.clone())
            .with_search_path(&snapshot.search_path)
            .with_lower_case_table_names(snapshot.ignores_table_case);
        analyzer.base = Some(BaseSchema {
            load: Arc::new(move |analyzer| snapshot.load(analyzer)),
            loaded: Arc::default(),
        });
        analyzer
    }

    /// The SQL of its views, routines, triggers, foreign keys and all else that has a body or an expression.
    ///
    /// [`Database::analyzer`] knows these already. Load them into a project to have their edges in its graph.
    pub fn definitions(&self) -> &[SqlFile] {
        &self.snapshot.definitions
    }

    /// Its relations, their columns' types and its functions, which can be saved for use offline.
    pub fn catalog(&self) -> &MemoryCatalog {
        &self.snapshot.catalog
    }

    /// The name of the database that was connected to.
    pub fn name(&self) -> Option<&str> {
        self.snapshot.name.as_deref()
    }

    /// The protocol, host and port, as in `postgres://localhost:5432`.
    pub fn server(&self) -> String {
        self.address.to_string()
    }

    fn other_catalogs(&self, name: &RelationName) -> Option<&dyn Catalog> {
        self.snapshot
            .other_catalogs
            .as_deref()
            .filter(|_| name.parts().len() > 2)
    }
}

impl Catalog for Database {
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        self.other_catalogs(name)
            .unwrap_or(self.catalog())
            .table(name)
    }

    fn table_ignoring_case(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        self.other_catalogs(name)
            .unwrap_or(self.catalog())
            .table_ignoring_case(name)
    }

    fn function(&self, name: &RelationName) -> Result<Option<Vec<String>>, CatalogError> {
        self.catalog().function(name)
    }

    fn list(&self) -> Vec<Table> {
        self.catalog()
            .list()
            .into_iter()
            .filter(|table| !SYSTEM_SCHEMAS.contains(&&*table.name.parts()[0]))
            .collect()
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.address).finish()
    }
}

impl From<lineage_connect::Error> for Error {
    fn from(error: lineage_connect::Error) -> Self {
        Self::Database(error.to_string())
    }
}

/// The server's own text for the object `name`, whose bare names are in `search_path` if that is given.
fn definition(name: &str, sql: &str, search_path: Option<Vec<String>>) -> SqlFile {
    let mut file = SqlFile::new(&file_name(name), sql);
    file.search_path = search_path;
    file
}

/// What results show in place of a file, for an object of the server.
fn file_name(object: impl fmt::Display) -> String {
    format!("db:{object}")
}
