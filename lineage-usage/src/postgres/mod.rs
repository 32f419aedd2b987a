//! A shared store in PostgreSQL. Its statements are the `.sql` files beside this one.

use std::collections::BTreeSet;

use lineage_connect::postgres::types::ToSql;
use lineage_connect::postgres::{Client, Row};
use lineage_connect::{Address, Protocol};

use crate::backend::{Access, Backend, Edge, Found, IfMissing, SCHEMA_VERSION, TransactionEnd};
use crate::error::require;
use crate::{ColumnKey, Error, Propagation, Settings};

/// The first half of each advisory lock's key: "LnUs".
const LOCK_SPACE: i32 = 0x4c6e_5573;

/// Edge sets share this many locks, since the server has room for only a few thousand in all.
const LOCKS: u32 = 256;

/// The deepest propagation that is done in one query. The query lists every walk, so each hop multiplies its work.
const MAX_QUERY_DEPTH: usize = 2;

pub(crate) struct PostgresBackend {
    client: Client,
    address: Address,
}

impl PostgresBackend {
    pub fn open(url: &str, if_missing: IfMissing) -> Result<Self, Error> {
        let address = Address::parse(url)?;
        require(
            address.protocol() == Protocol::Postgres,
            "a usage store is a file or a postgres:// URL",
        )?;
        let mut store = Self {
            client: address.postgres()?,
            address,
        };
        if store.needs_creating(if_missing)? {
            store.begin(Access::WriteAll)?;
            // Another worker may have been quicker.
            if store.needs_creating(if_missing)? {
                store.execute(include_str!("schema.sql"))?;
                store.query(include_str!("set_version.sql"), &[&SCHEMA_VERSION])?;
            }
            store.end(TransactionEnd::Commit)?;
        }
        Ok(store)
    }

    fn needs_creating(&mut self, if_missing: IfMissing) -> Result<bool, Error> {
        let tables: Vec<String> = self
            .query(include_str!("tables.sql"), &[])?
            .iter()
            .map(|row| row.get(0))
            .collect();
        let found = if tables.is_empty() {
            Found::Nothing
        } else if tables.iter().any(|table| table == "store_version") {
            let rows = self.query(include_str!("version.sql"), &[])?;
            let version = rows.first().and_then(|row| row.try_get(0).ok());
            version.map_or(Found::Foreign, Found::Store)
        } else {
            Found::Foreign
        };
        found.needs_creating(
            &format!("{} (schema lineage_usage)", self.address),
            if_missing,
        )
    }

    fn execute(&mut self, sql: &str) -> Result<(), Error> {
        Ok(self
            .client
            .batch_execute(sql)
            .map_err(|reason| self.address.error(&reason))?)
    }

    fn query(&mut self, sql: &str, parameters: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>, Error> {
        Ok(self
            .client
            .query(sql, parameters)
            .map_err(|reason| self.address.error(&reason))?)
    }
}

impl Backend for PostgresBackend {
    fn begin(&mut self, access: Access) -> Result<(), Error> {
        // Every writer takes its locks in ascending order, so none can wait for another in a circle.
        let locks: BTreeSet<u32> = match access {
            Access::Read => return self.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
            Access::Write(sources) => sources
                .iter()
                .map(|source| crc32fast::hash(source.bytes()) % LOCKS)
                .collect(),
            Access::WriteAll => (0..LOCKS).collect(),
        };
        // What is read after the locks are granted must include what their last holder wrote.
        self.execute("BEGIN ISOLATION LEVEL READ COMMITTED")?;
        let locks: Vec<i32> = locks.into_iter().map(|lock| lock as i32).collect();
        self.query(include_str!("lock.sql"), &[&LOCK_SPACE, &locks])?;
        Ok(())
    }

    fn end(&mut self, ending: TransactionEnd) -> Result<(), Error> {
        self.execute(ending.sql())
    }

    fn load(&mut self, sources: &[&ColumnKey], top: usize) -> Result<Vec<Edge>, Error> {
        let rows = self.query(
            include_str!("load.sql"),
            &[&bytes(sources.iter().copied()), &limit(top)],
        )?;
        Ok(rows
            .iter()
            .map(|row| Edge {
                source: key(row, 0),
                target: key(row, 1),
                weight: row.get(2),
            })
            .collect())
    }

    fn put(&mut self, edges: &[Edge]) -> Result<(), Error> {
        let [sources, targets] = ends(edges);
        let weights: Vec<f64> = edges.iter().map(|edge| edge.weight).collect();
        self.query(include_str!("put.sql"), &[&sources, &targets, &weights])
            .map(drop)
    }

    fn delete(&mut self, edges: &[Edge]) -> Result<(), Error> {
        let [sources, targets] = ends(edges);
        self.query(include_str!("delete.sql"), &[&sources, &targets])
            .map(drop)
    }

    fn delete_touching(&mut self, column: &ColumnKey) -> Result<usize, Error> {
        Ok(self
            .query(include_str!("forget.sql"), &[&column.bytes()])?
            .len())
    }

    fn columns(&mut self) -> Result<Vec<ColumnKey>, Error> {
        Ok(self
            .query(include_str!("columns.sql"), &[])?
            .iter()
            .map(|row| key(row, 0))
            .collect())
    }

    fn propagate_in_query(
        &mut self,
        seeds: &[&ColumnKey],
        how: Propagation,
        settings: Settings,
    ) -> Result<Option<Vec<(ColumnKey, f64)>>, Error> {
        if how.depth > MAX_QUERY_DEPTH {
            return Ok(None);
        }
        let seeds = bytes(seeds.iter().copied());
        let depth = how.depth as i32;
        let top = limit(settings.max_edges);
        let rows = self.query(
            include_str!("propagate.sql"),
            &[
                &seeds,
                &depth,
                &top,
                &how.decay,
                &settings.cap,
                &how.threshold,
            ],
        )?;
        Ok(Some(
            rows.iter().map(|row| (key(row, 0), row.get(1))).collect(),
        ))
    }
}

fn bytes<'a>(keys: impl Iterator<Item = &'a ColumnKey>) -> Vec<&'a [u8]> {
    keys.map(ColumnKey::bytes).collect()
}

/// The sources of `edges`, and their targets.
fn ends(edges: &[Edge]) -> [Vec<&[u8]>; 2] {
    [
        bytes(edges.iter().map(|edge| &edge.source)),
        bytes(edges.iter().map(|edge| &edge.target)),
    ]
}

fn key(row: &Row, index: usize) -> ColumnKey {
    ColumnKey::from_bytes(row.get(index))
}

/// `count` as the value of a LIMIT. `usize::MAX` becomes NULL, which is no limit.
fn limit(count: usize) -> Option<i64> {
    count.try_into().ok()
}
