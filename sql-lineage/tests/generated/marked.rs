//! A server whose table `source` has a marker in each column, to see where those arrive.

use lineage_connect::Address;
use lineage_connect::mysql::{Conn, prelude::Queryable};
use lineage_connect::postgres::Client;
use sql_lineage::Dialect;

use crate::programs::MARKERS;

pub enum Server {
    Postgres(Box<Client>),
    MySql(Conn),
}

impl Server {
    pub fn connect(dialect: Dialect) -> Self {
        let address = |setting| {
            let url = std::env::var(setting).expect("run this under .ci/with-servers");
            Address::parse(&url).unwrap()
        };
        match dialect {
            Dialect::MySql => Self::MySql(address("LINEAGE_TEST_MYSQL").mysql().unwrap()),
            _ => Self::Postgres(address("LINEAGE_TEST_POSTGRES").postgres().unwrap().into()),
        }
    }

    pub fn run(&mut self, sql: &str) -> Result<(), String> {
        match self {
            Self::Postgres(client) => client
                .batch_execute(sql)
                .map_err(|error| format!("{error:?}")),
            Self::MySql(connection) => connection
                .query_drop(sql)
                .map_err(|error| error.to_string()),
        }
    }

    /// Makes `tables` anew in the schema `home`, in a session that has no routines, variables or temporary tables.
    pub fn reset(&mut self, home: &str, tables: &[String]) {
        let statements = match self {
            Self::Postgres(_) => format!(
                "DISCARD TEMP; DROP SCHEMA IF EXISTS {home} CASCADE; CREATE SCHEMA {home}; SET search_path = {home}"
            ),
            Self::MySql(connection) => {
                connection.reset().unwrap();
                format!(
                    "DROP DATABASE IF EXISTS {home}; CREATE DATABASE {home}; USE {home}; SET NAMES utf8mb4; \
                     SET default_storage_engine = MEMORY"
                )
            }
        };
        let markers = MARKERS.map(|marker| format!("'{marker}'")).join(", ");
        let rows = format!("INSERT INTO source VALUES (1, {markers}), (2, {markers})");
        for sql in statements
            .split("; ")
            .chain(tables.iter().chain([&rows]).map(String::as_str))
        {
            self.run(sql).unwrap();
        }
    }

    /// All the text in each of `columns`.
    pub fn contents(&mut self, table: &str, columns: &[String]) -> Vec<String> {
        let sql = format!("SELECT {} FROM {table}", columns.join(", "));
        let rows: Vec<Vec<Option<String>>> = match self {
            Self::Postgres(client) => {
                let rows = client.query(&sql, &[]).unwrap().into_iter();
                rows.map(|row| (0..row.len()).map(|index| row.get(index)).collect())
                    .collect()
            }
            Self::MySql(connection) => {
                let cells = |row: lineage_connect::mysql::Row| {
                    (0..row.len())
                        .map(|index| row.get(index).unwrap())
                        .collect()
                };
                connection.query_map(sql, cells).unwrap()
            }
        };
        let content = |index: usize| {
            rows.iter()
                .filter_map(|row| row[index].as_deref())
                .collect()
        };
        (0..columns.len()).map(content).collect()
    }
}
