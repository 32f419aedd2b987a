//! A catalog held in memory, which is also the catalog's JSON form.

use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Catalog, CatalogError, Column, Table};
use crate::data_type::DataType;
use crate::name::RelationName;

/// A [`Catalog`] held in memory. It reads and writes the JSON of `--catalog`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "CatalogJson", into = "CatalogJson")]
pub struct MemoryCatalog {
    tables: HashMap<RelationName, Table>,
    /// The names that hold capitals, by their lower case.
    spellings: HashMap<RelationName, RelationName>,
    /// The schemas that hold a table, in lower case.
    namespaces: HashSet<String>,
    functions: HashMap<RelationName, Vec<String>>,
}

impl MemoryCatalog {
    /// An empty catalog.
    pub fn new() -> Self {
        Self::default()
    }

    /// This catalog with one more table or view.
    pub fn with_table(
        mut self,
        name: impl Into<RelationName>,
        columns: impl IntoIterator<Item = impl Into<Column>>,
    ) -> Self {
        self.insert(Table::new(name, columns));
        self
    }

    /// Adds a table or view, in place of any of the same name.
    pub fn insert(&mut self, table: Table) {
        if table
            .name
            .parts()
            .iter()
            .any(|part| part.chars().any(char::is_uppercase))
        {
            self.spellings
                .insert(table.name.to_lowercase(), table.name.clone());
        }
        let namespace = table.name.namespace().last();
        self.namespaces
            .extend(namespace.map(|name| name.to_lowercase()));
        self.tables.insert(table.name.clone(), table);
    }

    /// Whether a table is in a schema that is called `lower_case`, in any case.
    pub(crate) fn has_namespace(&self, lower_case: &str) -> bool {
        self.namespaces.contains(lower_case)
    }

    /// Adds a function with the names of its result columns: none for a scalar function.
    pub fn insert_function(&mut self, name: RelationName, columns: Vec<String>) {
        self.functions.insert(name, columns);
    }
}

impl Catalog for MemoryCatalog {
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        Ok(self.tables.get(name).cloned())
    }

    fn table_ignoring_case(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        self.table(self.spellings.get(name).unwrap_or(name))
    }

    fn function(&self, name: &RelationName) -> Result<Option<Vec<String>>, CatalogError> {
        Ok(self.functions.get(name).cloned())
    }

    fn list(&self) -> Vec<Table> {
        let mut tables: Vec<Table> = self.tables.values().cloned().collect();
        tables.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        tables
    }

    fn in_memory(&self) -> Option<&MemoryCatalog> {
        Some(self)
    }
}

/// Unknown keys are refused at this level: with `"tables"` for `"relations"`, the catalog would be empty.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CatalogJson {
    #[serde(default)]
    relations: Vec<EntryJson>,
    #[serde(default)]
    functions: Vec<EntryJson>,
}

#[derive(Serialize, Deserialize)]
struct EntryJson {
    name: RelationName,
    columns: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    generated: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    invisible: Vec<String>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    types: IndexMap<String, DataType>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    tags: IndexMap<String, Vec<String>>,
}

impl TryFrom<CatalogJson> for MemoryCatalog {
    type Error = String;

    fn try_from(json: CatalogJson) -> Result<Self, Self::Error> {
        if json
            .relations
            .iter()
            .chain(&json.functions)
            .any(|entry| entry.name.parts().is_empty())
        {
            return Err("a `name` in the catalog is an empty list".into());
        }
        let mut catalog = Self::new();
        for relation in json.relations {
            if let Some(column) = relation.unlisted_column() {
                return Err(format!(
                    "the entry {:?} describes the column {column:?}, which is not among its `columns`",
                    relation.name.parts()
                ));
            }
            catalog.insert(relation.into_table());
        }
        for function in json.functions {
            catalog.insert_function(function.name, function.columns);
        }
        Ok(catalog)
    }
}

impl From<MemoryCatalog> for CatalogJson {
    fn from(catalog: MemoryCatalog) -> Self {
        let relations = catalog.list().iter().map(EntryJson::of_table).collect();
        let mut functions = Vec::new();
        for (name, columns) in catalog.functions {
            functions.push(EntryJson::new(name, columns));
        }
        functions.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Self {
            relations,
            functions,
        }
    }
}

impl EntryJson {
    fn new(name: RelationName, columns: Vec<String>) -> Self {
        Self {
            name,
            columns,
            generated: Vec::new(),
            invisible: Vec::new(),
            types: IndexMap::new(),
            tags: IndexMap::new(),
        }
    }

    fn of_table(table: &Table) -> Self {
        let mut entry = Self::new(table.name.clone(), Vec::new());
        for column in table.columns.iter() {
            entry.columns.push(column.name.clone());
            if column.generated {
                entry.generated.push(column.name.clone());
            }
            if column.invisible {
                entry.invisible.push(column.name.clone());
            }
            if !column.tags.is_empty() {
                entry.tags.insert(column.name.clone(), column.tags.clone());
            }
            if let Some(data_type) = &column.data_type {
                entry.types.insert(column.name.clone(), data_type.clone());
            }
        }
        entry
    }

    /// A name in `generated`, `types` or `tags` that is no column's.
    fn unlisted_column(&self) -> Option<&String> {
        let mut described = self
            .generated
            .iter()
            .chain(self.types.keys())
            .chain(self.tags.keys())
            .peekable();
        described.peek()?;
        let listed: HashSet<&String> = self.columns.iter().chain(&self.invisible).collect();
        described.find(|name| !listed.contains(name))
    }

    fn into_table(mut self) -> Table {
        // `invisible` may name columns that `columns`, like `*`, leaves out.
        for name in &self.invisible {
            if !self.columns.contains(name) {
                self.columns.push(name.clone());
            }
        }
        let column = |name: String| Column {
            generated: self.generated.contains(&name),
            invisible: self.invisible.contains(&name),
            data_type: self.types.get(&name).cloned(),
            tags: self.tags.get(&name).cloned().unwrap_or_default(),
            ..name.into()
        };
        Table::new(self.name, self.columns.into_iter().map(column))
    }
}
