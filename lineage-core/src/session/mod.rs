//! What the statements of a script share: the schema, the search path, variables and the open transaction.

mod connection;
mod journal;
mod lookups;
mod resolve;
mod summaries;
mod transaction;

use hashbrown::HashMap;

pub use connection::{Connection, Tentative};
pub use journal::Journal;
pub use lookups::Lookups;
use summaries::Summaries;
pub use summaries::SummaryKey;
pub use transaction::Attempt;
use transaction::Transaction;

use crate::name::RelationName;
use crate::naming::{Catalogs, NameContext, Naming, SearchPath};
use crate::result::Change;
use crate::routine::Variable;
use crate::schema::{Applied, Existence, ObjectClass, ObjectId, Schema, SchemaChange};

/// The state of one connection, over the schema that outlives it.
#[derive(Clone, Debug)]
pub struct SessionState {
    /// The definitions in force. Change them with [`SessionState::apply`], so that a rollback hears of it.
    pub schema: Schema,
    /// Where bare names are looked for.
    pub search_path: SearchPath,
    /// The schema has every object that the database has, so one that it lacks does not exist.
    pub has_whole_schema: bool,
    /// Unless MySQL is told otherwise, a foreign key needs its table to exist.
    pub checks_foreign_keys: bool,
    /// Unless PostgreSQL is told otherwise, it looks into a function's body when that is defined.
    pub checks_bodies: bool,
    /// StarRocks has been told that a select alias in GROUP BY wins over a column.
    pub groups_by_aliases: bool,
    /// The server has been told to read another's SQL, as with StarRocks' `sql_dialect = 'trino'`.
    pub has_other_dialect: bool,
    initial_path: SearchPath,
    home_database: HomeDatabase,
    transaction: Option<Transaction>,
    /// The path to go back to when the transaction ends, after `SET LOCAL`.
    path_outside_transaction: Option<SearchPath>,
    /// The tables that were created with ON COMMIT DROP.
    dropped_on_commit: Vec<ObjectId>,
    variables: HashMap<String, Variable>,
    summaries: Summaries,
    lookups: Option<Lookups>,
    journal: Option<Journal>,
}

/// The database of PostgreSQL that full names leave out.
#[derive(Clone, Debug, PartialEq, Eq)]
enum HomeDatabase {
    /// It will be the first that the input names.
    Undecided,
    Named(String),
    /// The input defined tables and then connected elsewhere, so it never said where those are.
    Unnamed,
}

impl SessionState {
    /// The state before any statement. `home_database` is the database that the caller says it is in.
    pub fn new(schema: Schema, search_path: SearchPath, home_database: Option<String>) -> Self {
        Self {
            schema,
            has_whole_schema: false,
            checks_foreign_keys: true,
            checks_bodies: true,
            groups_by_aliases: false,
            has_other_dialect: false,
            initial_path: search_path.clone(),
            search_path,
            home_database: home_database.map_or(HomeDatabase::Undecided, HomeDatabase::Named),
            transaction: None,
            path_outside_transaction: None,
            dropped_on_commit: Vec::new(),
            variables: HashMap::new(),
            summaries: Summaries::default(),
            lookups: None,
            journal: None,
        }
    }

    /// The dialect's rules for names.
    pub fn naming(&self) -> &Naming {
        self.schema.naming()
    }

    /// What it takes to spell a name in full, as things stand.
    pub fn names(&self) -> NameContext<'_> {
        let home_database = match &self.home_database {
            HomeDatabase::Named(name) => Some(name.as_str()),
            HomeDatabase::Undecided | HomeDatabase::Unnamed => None,
        };
        NameContext {
            naming: self.naming(),
            path: &self.search_path,
            home_database,
        }
    }

    /// Whether the next name of three parts will decide which database is home.
    pub fn awaits_home_database(&self) -> bool {
        self.naming().catalogs == Catalogs::Databases
            && self.home_database == HomeDatabase::Undecided
    }

    /// Carries out one step of DDL.
    pub fn apply(&mut self, change: SchemaChange) -> Applied {
        let renamed = match &change {
            SchemaChange::Rename(id, _) => Some(*id),
            _ => None,
        };
        let if_exists = match &change {
            &SchemaChange::Create(_, if_exists) => Some(if_exists),
            _ => None,
        };
        let applied = self.schema.apply(change);
        if let Some(lookups) = &mut self.lookups {
            lookups.note_ddl(
                &self.schema,
                applied.created.or(renamed),
                if_exists,
                &applied,
            );
        }
        for change in &applied.changes {
            self.note_change(change);
        }
        applied
    }

    /// Notes that a result lists `change`, so that a rollback can take it back.
    pub fn note_change(&mut self, change: &Change) {
        if let Some(transaction) = &mut self.transaction {
            transaction.changes.push(change.clone());
        }
    }

    /// Forgets what ends with a connection: its transaction, search path, temporary objects and variables.
    pub fn disconnect(&mut self) {
        self.commit();
        self.checks_foreign_keys = true;
        self.checks_bodies = true;
        self.groups_by_aliases = false;
        self.has_other_dialect = false;
        self.search_path.clone_from(&self.initial_path);
        self.schema.apply(SchemaChange::DropTemporary);
        self.schema.forget_answers();
        if self.schema.has_catalog() {
            self.summaries.clear();
        }
        self.variables.clear();
    }

    /// Connects anew, to `database` or else to the same one.
    pub fn connect(&mut self, database: Option<&str>) {
        let current = self.search_path.catalog.take();
        self.disconnect();
        if let Some(database) = database
            && self.awaits_home_database()
        {
            // A dump connects before it defines anything. A script that has tables is leaving them behind.
            let has_tables = self.schema.all_objects().any(|(_, object)| {
                object.class() == ObjectClass::Relation && object.existence == Existence::Defined
            });
            self.home_database = if has_tables {
                HomeDatabase::Unnamed
            } else {
                HomeDatabase::Named(database.into())
            };
        }
        self.search_path.catalog = database.map(Into::into).or(current);
    }

    /// Sets the schemas of the search path, or with `None` those that the session began with.
    pub fn set_schemas(&mut self, schemas: Option<Vec<String>>, until_transaction_ends: bool) {
        if until_transaction_ends {
            self.path_outside_transaction
                .get_or_insert_with(|| self.search_path.clone());
        } else {
            self.path_outside_transaction = None;
        }
        self.search_path.schemas = schemas.unwrap_or_else(|| self.initial_path.schemas.clone());
    }

    /// What an earlier statement assigned to the user variable `name`.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.get(name)
    }

    /// Every user variable, by its name.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.variables
            .iter()
            .map(|(name, variable)| (name.as_str(), variable))
    }

    /// Assigns a user variable, for the rest of the script.
    pub fn set_variable(&mut self, name: String, variable: Variable) {
        self.variables.insert(name, variable);
    }

    /// The search path that the session began with.
    pub fn initial_path(&self) -> &SearchPath {
        &self.initial_path
    }

    /// Stops recording lookups, so that the next ones make their file wait for no other. Returns those so far.
    pub fn pause_lookups(&mut self) -> Option<Lookups> {
        self.lookups.take()
    }

    /// Goes on from the `lookups` that [`SessionState::pause_lookups`] gave.
    pub fn resume_lookups(&mut self, lookups: Option<Lookups>) {
        self.lookups = lookups;
    }

    /// Starts to record lookups.
    pub fn record_lookups(&mut self) {
        self.lookups = Some(Lookups::default());
    }

    /// Returns the lookups that were recorded, and records no more.
    pub fn take_lookups(&mut self) -> Lookups {
        self.lookups.take().unwrap_or_default()
    }

    /// Takes over what a clone has looked up, which has changed nothing.
    pub fn learn_from(&mut self, clone: Self) {
        self.schema.learn_answers_of(clone.schema);
        if let (Some(ours), Some(theirs)) = (&mut self.lookups, clone.lookups) {
            ours.found.extend(theirs.found);
            ours.missed.extend(theirs.missed);
        }
    }

    /// The name under which `written` is created.
    pub fn full_name(&mut self, written: &[&str]) -> RelationName {
        self.note_database(written);
        self.names().full_name(written)
    }

    fn note_database(&mut self, written: &[&str]) {
        if let [database, _, _] = written
            && self.awaits_home_database()
        {
            self.home_database = HomeDatabase::Named((*database).into());
        }
    }
}
