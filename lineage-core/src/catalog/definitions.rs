//! What the statements of a script share: the catalog as their DDL has left it, and their settings.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::{Catalog, CatalogError, Column, Family, Naming, SearchPath, Table};
use crate::name::RelationName;
use crate::trace::{Storage, Stored};
use crate::variable::Variable;

/// The relations, functions and settings in force at one point of a script.
#[derive(Clone)]
pub struct Definitions {
    /// Where bare names are looked for.
    pub search_path: SearchPath,
    pub(super) naming: Naming,
    initial_path: SearchPath,
    catalog: Option<Arc<dyn Catalog>>,
    /// The catalog's answers, so that a script asks once.
    tables: HashMap<RelationName, Result<Option<Table>, String>>,
    functions: HashMap<RelationName, Result<Option<Vec<String>>, String>>,
    /// What DDL has made of each name. `None` is a dropped relation, which hides the catalog's.
    pub(super) relations: HashMap<Stored, Option<Entry>>,
    /// Spares the end of most scripts a pass over `relations`.
    pub(super) has_temporary: bool,
    /// Schemas that were dropped or renamed, each with the schema of the catalog that now stands for it.
    pub(super) moved_schemas: HashMap<RelationName, Option<RelationName>>,
    /// What is built on each relation.
    pub family: Family,
    /// While a transaction is open, what its DDL replaced.
    pub(super) journal: Vec<(Stored, Option<Option<Entry>>)>,
    /// The open transaction, then its savepoints, each with the length of the journal and the path when it began.
    pub(super) savepoints: Vec<(String, usize, SearchPath)>,
    /// The tables that were created with ON COMMIT DROP.
    pub(super) dropped_on_commit: Vec<Stored>,
    /// The path to go back to when the transaction ends, after `SET LOCAL`.
    pub(super) path_outside_transaction: Option<SearchPath>,
    routines: HashMap<RelationName, Vec<Routine>>,
    variables: HashMap<String, Variable>,
    pub(super) lookups: Option<Lookups>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub name: RelationName,
    pub columns: Option<Arc<[Column]>>,
}

/// What a relation's name was resolved to.
#[derive(Clone, Debug)]
pub struct Resolved {
    /// The relation. If nothing is known of it, it is in the first schema of the path.
    pub stored: Stored,
    /// Its columns, if they are known.
    pub columns: Option<Arc<[Column]>>,
    /// The catalog or the script defines it.
    pub exists: bool,
    /// Why the catalog could not say.
    pub error: Option<String>,
}

impl Resolved {
    /// The names of its columns, if they are known.
    pub fn column_names(&self) -> Option<Vec<String>> {
        Some(
            self.columns
                .as_ref()?
                .iter()
                .map(|column| column.name.clone())
                .collect(),
        )
    }
}

/// A function, or a type that one can return, as far as lineage needs it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Routine {
    /// How many arguments it is declared with, which tells overloads apart. A type has `None`.
    pub arity: Option<usize>,
    /// Its result columns if they are known: none for a scalar.
    pub columns: Option<Vec<String>>,
    /// The table whose rows it returns, with the columns that the table has at the time of the call.
    pub rows_of: Option<Stored>,
    /// It returns any number of rows.
    pub returns_set: bool,
    /// It folds rows.
    pub aggregates: bool,
}

/// The names that a script looked up, which decide what other scripts it must follow.
#[derive(Clone, Debug, Default)]
pub struct Lookups {
    /// Names that were defined.
    pub found: HashSet<RelationName>,
    /// Every name that could have been meant, where none was defined.
    pub missed: HashSet<RelationName>,
    /// The relations, functions and types that the script defined.
    pub defined: HashSet<RelationName>,
    /// The relations that it altered or dropped.
    pub changed: HashSet<RelationName>,
}

impl Definitions {
    /// The state before any statement.
    pub fn new(naming: Naming, catalog: Option<Arc<dyn Catalog>>, search_path: SearchPath) -> Self {
        Self {
            initial_path: search_path.clone(),
            search_path,
            naming,
            catalog,
            tables: HashMap::new(),
            functions: HashMap::new(),
            relations: HashMap::new(),
            has_temporary: false,
            moved_schemas: HashMap::new(),
            journal: Vec::new(),
            savepoints: Vec::new(),
            dropped_on_commit: Vec::new(),
            family: Family::default(),
            path_outside_transaction: None,
            routines: HashMap::new(),
            variables: HashMap::new(),
            lookups: None,
        }
    }

    /// Forgets what ends with a connection: the search path, temporary tables and variables.
    pub fn end_script(&mut self) {
        self.commit();
        self.reset_search_path();
        self.drop_temporary();
        self.tables.clear();
        self.functions.clear();
        self.variables.clear();
    }

    /// Goes back to the search path that the script began with.
    pub fn reset_search_path(&mut self) {
        self.search_path.clone_from(&self.initial_path);
    }

    /// What the relation name `written` means.
    pub fn resolve(&mut self, written: &[&str]) -> Resolved {
        let resolved = self.resolve_quietly(written);
        if let Some(lookups) = &mut self.lookups {
            match resolved.exists {
                true => lookups
                    .found
                    .extend([self.naming.key(&resolved.stored.name)]),
                false => lookups
                    .missed
                    .extend(self.naming.candidates(&self.search_path, written)),
            }
        }
        resolved
    }

    /// As [`Definitions::resolve`], for a statement that does not need the relation: `DROP ... IF EXISTS`.
    pub fn resolve_quietly(&mut self, written: &[&str]) -> Resolved {
        let mut error = None;
        let candidates: Vec<RelationName> =
            self.naming.candidates(&self.search_path, written).collect();
        for name in candidates {
            match self.find(name) {
                Ok(Some(resolved)) => return Resolved { error, ..resolved },
                Ok(None) => {}
                Err(reason) => error = Some(reason),
            }
        }
        Resolved {
            stored: self.home(written, false),
            columns: None,
            exists: false,
            error,
        }
    }

    /// Where a relation that is created as `written` goes.
    pub fn home(&self, written: &[&str], temporary: bool) -> Stored {
        let name = match (self.naming.temporary_schema, written.last()) {
            (Some(schema), Some(table)) if temporary => [schema, table].into(),
            _ => self.naming.home(&self.search_path, written),
        };
        Stored {
            storage: if temporary {
                Storage::Temporary
            } else {
                self.storage_of(&name)
            },
            name,
        }
    }

    /// The definition of exactly this relation, with no search.
    pub fn get(&mut self, stored: &Stored) -> Resolved {
        let unknown = |error| Resolved {
            stored: stored.clone(),
            columns: None,
            exists: false,
            error,
        };
        self.entry(stored).map_or_else(
            |reason| unknown(Some(reason)),
            |found| found.unwrap_or_else(|| unknown(None)),
        )
    }

    /// The function `written`, or with no `arity` the type. An `Err` says why the catalog could not tell.
    pub fn routine(
        &mut self,
        written: &[&str],
        arity: Option<usize>,
    ) -> Result<Option<Routine>, String> {
        let candidates: Vec<RelationName> =
            self.naming.candidates(&self.search_path, written).collect();
        for name in &candidates {
            if let Some(mut routine) = self.defined_routine(name, arity) {
                if let Some(table) = &routine.rows_of {
                    routine.columns = self.get(table).column_names();
                }
                self.lookups
                    .iter_mut()
                    .for_each(|lookups| lookups.found.extend([name.clone()]));
                return Ok(Some(routine));
            }
            let (Some(catalog), Some(_)) = (&self.catalog, arity) else {
                continue;
            };
            let answer = self
                .functions
                .entry(name.clone())
                .or_insert_with(|| catalog.function(name).map_err(describe));
            if let Some(columns) = answer.clone()? {
                return Ok(Some(Routine {
                    arity,
                    columns: Some(columns),
                    ..Routine::default()
                }));
            }
        }
        if let Some(lookups) = &mut self.lookups {
            lookups.missed.extend(candidates);
        }
        Ok(None)
    }

    /// The function `written`, if the script itself has defined it.
    pub fn own_routine(&self, written: &[&str], arity: usize) -> Option<Routine> {
        if self.routines.is_empty() {
            return None;
        }
        self.naming
            .candidates(&self.search_path, written)
            .find_map(|name| self.defined_routine(&name, Some(arity)))
    }

    /// Defines a function or a type, in place of one with as many arguments.
    pub fn define_routine(&mut self, written: &[&str], routine: Routine) {
        let name = self.home(written, false).name;
        self.lookups
            .iter_mut()
            .for_each(|lookups| lookups.defined.extend([name.clone()]));
        let overloads = self.routines.entry(name).or_default();
        overloads.retain(|other| other.arity != routine.arity);
        overloads.push(routine);
    }

    /// Drops the function `name` that has `arity` arguments, or with no `arity` its only overload.
    pub(super) fn drop_routine(&mut self, name: &RelationName, arity: Option<usize>) {
        let is_kept = |routine: &Routine| {
            routine.arity.is_none() || arity.is_some_and(|arity| routine.arity != Some(arity))
        };
        self.routines
            .get_mut(name)
            .into_iter()
            .for_each(|overloads| overloads.retain(is_kept));
    }

    /// The relations with known columns that the catalog lists, and then those that DDL has defined.
    pub fn tables(&self) -> Vec<Table> {
        let is_current = |table: &Table| {
            !self.relations.contains_key(&Stored {
                name: self.naming.key(&table.name),
                storage: Storage::Permanent,
            })
        };
        let listed = self
            .catalog
            .iter()
            .flat_map(|catalog| catalog.list())
            .filter(is_current);
        let defined = self.relations.values().flatten().filter_map(|entry| {
            Some(Table {
                name: entry.name.clone(),
                columns: entry.columns.clone()?,
            })
        });
        listed.chain(defined).collect()
    }

    /// What an earlier statement assigned to the user variable `name`.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.get(name)
    }

    /// Starts to record lookups.
    pub fn record_lookups(&mut self) {
        self.lookups = Some(Lookups::default());
    }

    /// Returns the lookups that were recorded, and records no more.
    pub fn take_lookups(&mut self) -> Lookups {
        self.lookups.take().unwrap_or_default()
    }

    /// About as many bytes of SQL as could be analysed in the time that a clone takes.
    pub fn size(&self) -> usize {
        16 * (self.relations.len() + self.tables.len())
    }

    /// Takes over what a clone has looked up, which has changed nothing.
    pub fn learn_from(&mut self, clone: Self) {
        self.tables.extend(clone.tables);
        self.functions.extend(clone.functions);
        if let (Some(ours), Some(theirs)) = (&mut self.lookups, clone.lookups) {
            ours.found.extend(theirs.found);
            ours.missed.extend(theirs.missed);
        }
    }

    /// The dialect's rules for names.
    pub fn naming(&self) -> &Naming {
        &self.naming
    }

    pub(crate) fn set_variable(&mut self, name: &str, variable: Variable) {
        self.variables.insert(name.to_owned(), variable);
    }

    /// The overload with `arity` arguments or, as defaults may fill the rest, the next larger.
    fn defined_routine(&self, name: &RelationName, arity: Option<usize>) -> Option<Routine> {
        let overloads = self
            .routines
            .get(name)?
            .iter()
            .filter(|routine| routine.arity.is_some() == arity.is_some());
        overloads
            .min_by_key(|routine| (routine.arity < arity, routine.arity))
            .cloned()
    }

    fn find(&mut self, name: RelationName) -> Result<Option<Resolved>, String> {
        let mut stored = Stored {
            name,
            storage: Storage::Temporary,
        };
        if !matches!(self.relations.get(&stored), Some(Some(_))) {
            stored.storage = self.storage_of(&stored.name);
        }
        self.entry(&stored)
    }

    fn entry(&mut self, stored: &Stored) -> Result<Option<Resolved>, String> {
        let key = Stored {
            name: self.naming.key(&stored.name),
            ..*stored
        };
        let entry = match self.relations.get(&key) {
            Some(defined) => defined.clone(),
            None if key.storage == Storage::Temporary && self.naming.temporary_schema.is_none() => {
                None
            }
            None => self.ask(&key.name)?,
        };
        let resolved = |Entry { name, columns }| Resolved {
            stored: Stored { name, ..key },
            columns,
            exists: true,
            error: None,
        };
        Ok(entry.map(resolved))
    }

    fn ask(&mut self, name: &RelationName) -> Result<Option<Entry>, String> {
        let Some(catalog) = &self.catalog else {
            return Ok(None);
        };
        let moved = self
            .moved_schemas
            .iter()
            .find(|(schema, _)| schema.parts() == name.namespace());
        let asked: RelationName = match moved {
            None => name.clone(),
            Some((_, None)) => return Ok(None),
            Some((_, Some(origin))) => origin.member(name.table()),
        };
        let answer = self.tables.entry(asked).or_insert_with_key(|asked| {
            let ignores_case = self.naming.ignores_case(asked);
            if ignores_case {
                catalog.table_ignoring_case(asked)
            } else {
                catalog.table(asked)
            }
            .map_err(describe)
        });
        let name = |table: &Table| {
            if moved.is_some() {
                name.clone()
            } else {
                table.name.clone()
            }
        };
        Ok(answer.clone()?.map(|table| Entry {
            name: name(&table),
            columns: Some(table.columns),
        }))
    }

    fn storage_of(&self, name: &RelationName) -> Storage {
        let is_temporary = matches!(name.namespace(), [schema] if Some(schema.as_str()) == self.naming.temporary_schema);
        if is_temporary {
            Storage::Temporary
        } else {
            Storage::Permanent
        }
    }
}

fn describe(error: CatalogError) -> String {
    error.to_string()
}
