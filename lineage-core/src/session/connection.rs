//! Several connections that take turns on one schema, as those in a server's log do.

use std::mem::{replace, take};

use hashbrown::HashMap;

use super::{Attempt, HomeDatabase, SessionState};
use crate::naming::{Catalogs, SearchPath};
use crate::routine::Variable;
use crate::schema::ObjectId;

/// What one connection has of its own, while another has its turn.
#[derive(Debug)]
pub struct Connection {
    search_path: SearchPath,
    path_outside_transaction: Option<SearchPath>,
    temporary: Vec<ObjectId>,
    dropped_on_commit: Vec<ObjectId>,
    variables: HashMap<String, Variable>,
    checks_foreign_keys: bool,
    checks_bodies: bool,
}

/// The start of statements that are known to have been rolled back.
#[derive(Debug)]
pub struct Tentative {
    attempt: Attempt,
    search_path: SearchPath,
    path_outside_transaction: Option<SearchPath>,
}

impl Connection {
    /// Whether it differs from a new connection in nothing but its search path, which is `path`.
    pub fn has_only(&self, path: &SearchPath) -> bool {
        self.search_path == *path
            && self.path_outside_transaction.is_none()
            && self.temporary.is_empty()
            && self.variables.is_empty()
            && self.checks_foreign_keys
            && self.checks_bodies
    }
}

impl SessionState {
    /// Puts the connection aside, and starts a new one. The DDL of an open transaction stands, as others build on it.
    pub fn suspend(&mut self) -> Connection {
        if self.transaction.take().is_some() {
            self.schema.release();
        }
        Connection {
            search_path: replace(&mut self.search_path, self.initial_path.clone()),
            path_outside_transaction: self.path_outside_transaction.take(),
            temporary: self.schema.hide_temporary(),
            dropped_on_commit: take(&mut self.dropped_on_commit),
            variables: take(&mut self.variables),
            checks_foreign_keys: replace(&mut self.checks_foreign_keys, true),
            checks_bodies: replace(&mut self.checks_bodies, true),
        }
    }

    /// Goes on with `connection`, in place of a new one.
    pub fn resume(&mut self, connection: Connection) {
        self.search_path = connection.search_path;
        self.path_outside_transaction = connection.path_outside_transaction;
        self.schema.show_temporary(connection.temporary);
        self.dropped_on_commit = connection.dropped_on_commit;
        self.variables = connection.variables;
        self.checks_foreign_keys = connection.checks_foreign_keys;
        self.checks_bodies = connection.checks_bodies;
    }

    /// Makes `database` the connection's. In MySQL and StarRocks it takes the place of the search path.
    pub fn use_database(&mut self, database: &str) {
        if self.naming().catalogs == Catalogs::Databases {
            self.search_path.catalog = Some(database.into());
        } else {
            self.search_path.schemas = vec![database.into()];
        }
    }

    /// Runs `work` with the connection's database as the home database, if none is yet. It stays that if `work` says so.
    pub fn trying_as_home<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> T,
        stays: impl FnOnce(&T) -> bool,
    ) -> T {
        let Some(database) = self
            .search_path
            .catalog
            .clone()
            .filter(|_| self.awaits_home_database())
        else {
            return work(self);
        };
        self.home_database = HomeDatabase::Named(database);
        let result = work(self);
        if !stays(&result) {
            self.home_database = HomeDatabase::Undecided;
        }
        result
    }

    /// Starts statements that [`SessionState::take_back`] must end.
    pub fn start_tentative(&mut self) -> Tentative {
        Tentative {
            attempt: self.attempt(),
            search_path: self.search_path.clone(),
            path_outside_transaction: self.path_outside_transaction.clone(),
        }
    }

    /// Takes back the DDL and the search path since `start`. Variables and prepared statements outlive a rollback.
    pub fn take_back(&mut self, start: Tentative) {
        self.end_attempt(start.attempt, false);
        self.search_path = start.search_path;
        self.path_outside_transaction = start.path_outside_transaction;
    }
}
