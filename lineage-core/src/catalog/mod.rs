//! What a caller knows of stored relations. A script's own DDL is layered on top, in the schema.

mod memory;
mod system;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use memory::MemoryCatalog;
pub use system::SystemTables;

use crate::data_type::DataType;
use crate::name::RelationName;
use crate::result::is_false;

/// Why a lookup failed. Its text goes into a `catalog_unavailable` diagnostic.
pub type CatalogError = Box<dyn std::error::Error + Send + Sync>;

/// A source of column lists, such as a metadata service. It may be partial, and it may fail.
///
/// One script asks for each name at most once on each of its threads. A bare name is asked for in each schema of the search
/// path in turn, until one has it.
pub trait Catalog: Send + Sync {
    /// The table or view with exactly this name, or `None` if the catalog does not know one.
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError>;

    /// As [`Catalog::table`], where the server ignores the case of names. `name` is in lower case.
    fn table_ignoring_case(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        self.table(name)
    }

    /// The names of a function's result columns: none for a scalar function, `None` if it is not known.
    fn function(&self, _name: &RelationName) -> Result<Option<Vec<String>>, CatalogError> {
        Ok(None)
    }

    /// The relations that belong in a project's graph even if no statement names them.
    fn list(&self) -> Vec<Table> {
        Vec::new()
    }

    /// Itself, if it is a [`MemoryCatalog`], which can be stored.
    #[doc(hidden)]
    fn in_memory(&self) -> Option<&MemoryCatalog> {
        None
    }
}

impl<C: Catalog + ?Sized> Catalog for Arc<C> {
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        (**self).table(name)
    }

    fn table_ignoring_case(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        (**self).table_ignoring_case(name)
    }

    fn function(&self, name: &RelationName) -> Result<Option<Vec<String>>, CatalogError> {
        (**self).function(name)
    }

    fn list(&self) -> Vec<Table> {
        (**self).list()
    }

    fn in_memory(&self) -> Option<&MemoryCatalog> {
        (**self).in_memory()
    }
}

/// A table or view, with all its columns. Clones share them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    /// Its name, as results should spell it.
    pub name: RelationName,
    /// Its columns, in order.
    pub columns: Arc<[Column]>,
}

impl Table {
    /// A table with these columns, which may be plain names.
    pub fn new(
        name: impl Into<RelationName>,
        columns: impl IntoIterator<Item = impl Into<Column>>,
    ) -> Self {
        Self {
            name: name.into(),
            columns: columns.into_iter().map(Into::into).collect(),
        }
    }
}

/// A column of a [`Table`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Column {
    /// Its name.
    pub name: String,
    /// The server computes it from other columns.
    #[serde(default, skip_serializing_if = "is_false")]
    pub generated: bool,
    /// `*` and an INSERT with no column list leave it out.
    #[serde(default, skip_serializing_if = "is_false")]
    pub invisible: bool,
    /// Its type, if that is known.
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    pub data_type: Option<DataType>,
    /// It is known to refuse NULL.
    #[serde(default, skip_serializing_if = "is_false")]
    pub not_null: bool,
    /// It gets a value when an INSERT gives none: from a DEFAULT, an identity or AUTO_INCREMENT.
    #[serde(default, skip_serializing_if = "is_false")]
    pub has_default: bool,
    /// It is an identity column, or has AUTO_INCREMENT.
    #[serde(default, skip_serializing_if = "is_false")]
    pub identity: bool,
    /// As an identity column, it takes no value from a statement.
    #[serde(default, skip_serializing_if = "is_false")]
    pub generated_always: bool,
    /// As a generated column, it is computed each time that it is read.
    #[serde(default, skip_serializing_if = "is_false")]
    pub generated_on_read: bool,
    /// MySQL's DROP DEFAULT has left it without even NULL as its default.
    #[serde(default, skip_serializing_if = "is_false")]
    pub default_dropped: bool,
    /// The tags in its comment, such as `pii` for `@pii`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

impl Column {
    /// Whether it is generated and not stored.
    #[doc(hidden)]
    pub fn is_virtual(&self) -> bool {
        self.generated && self.generated_on_read
    }

    /// Whether both types are known, and differ.
    #[doc(hidden)]
    pub fn has_other_type_than(&self, other: &Self) -> bool {
        self.data_type.is_some() && other.data_type.is_some() && self.data_type != other.data_type
    }

    /// This column with the tags in `comment`.
    pub fn with_comment(self, comment: &str) -> Self {
        Self {
            tags: crate::tag::tags_in(comment),
            ..self
        }
    }

    /// This column with a type, spelled as the server spells it.
    pub fn with_type(self, data_type: &str) -> Self {
        Self {
            data_type: Some(data_type.into()),
            ..self
        }
    }
}

impl<S: Into<String>> From<S> for Column {
    fn from(name: S) -> Self {
        Self {
            name: name.into(),
            generated: false,
            invisible: false,
            data_type: None,
            not_null: false,
            has_default: false,
            identity: false,
            generated_always: false,
            generated_on_read: false,
            default_dropped: false,
            tags: Vec::new(),
        }
    }
}
