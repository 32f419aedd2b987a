//! Catalogs and view definitions from a running server, read in a few bulk, read-only queries.

#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;

use std::fmt;
use std::sync::Arc;

use lineage_connect::{Address, Protocol};

use crate::{
    Analyzer, Catalog, CatalogError, Dialect, Error, MemoryCatalog, RelationName, SqlFile, Table,
};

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
    definitions: Vec<SqlFile>,
    /// Answers for StarRocks' external catalogs, which are too large to read in advance.
    other_catalogs: Option<Box<dyn Catalog>>,
}

impl Database {
    /// Reads the server at a `postgres://` or `mysql://` URL. The password may be in PGPASSWORD or MYSQL_PWD.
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

    /// An analyzer with the server's dialect, catalog, search path and rule for the case of names.
    pub fn analyzer(&self) -> Analyzer {
        self.analyzer_for(self.snapshot.dialect)
    }

    /// As [`Database::analyzer`], for SQL of another `dialect` that reads the same tables.
    pub fn analyzer_for(&self, dialect: Dialect) -> Analyzer {
        let Snapshot {
            search_path,
            ignores_table_case,
            ..
        } = &*self.snapshot;
        Analyzer::new(dialect)
            .with_catalog(self.clone())
            .with_search_path(search_path)
            .with_lower_case_table_names(*ignores_table_case)
    }

    /// The SQL of its views, generated columns, foreign keys, routines and triggers.
    pub fn definitions(&self) -> &[SqlFile] {
        &self.snapshot.definitions
    }

    /// Its relations and functions, which can be saved for use offline.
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

/// A catalog of `columns`, each with its table, in the order of their tables.
fn catalog_of(columns: Vec<(RelationName, Option<crate::Column>)>) -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    for table in columns.chunk_by(|a, b| a.0 == b.0) {
        catalog.insert(Table::new(
            table[0].0.clone(),
            table.iter().filter_map(|(_, column)| column.clone()),
        ));
    }
    catalog
}
