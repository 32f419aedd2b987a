//! A real server, with a database of the test's own.

use dialect_common::Dialect;
use lineage_connect::Address;
use lineage_connect::mysql::prelude::Queryable;
use lineage_connect::mysql::{self, Conn};
use lineage_connect::postgres::{Client, Statement};

use crate::objects::{Item, Objects};

pub enum Server {
    Postgres {
        client: Box<Client>,
        listing: Statement,
        in_transaction: bool,
    },
    MySql {
        connection: Conn,
        database: String,
    },
}

fn address(setting: &str, database: &str) -> Address {
    let url = std::env::var(setting).expect("run this under .ci/with-servers");
    Address::parse(&format!("{url}/{database}")).unwrap()
}

impl Server {
    pub fn postgres(database: &str) -> Self {
        let connect = |name| address("LINEAGE_TEST_POSTGRES", name).postgres().unwrap();
        let mut admin = connect("postgres");
        for verb in ["DROP DATABASE IF EXISTS", "CREATE DATABASE"] {
            admin.batch_execute(&format!("{verb} {database}")).unwrap();
        }
        let mut client = Box::new(connect(database));
        client.batch_execute("SET jit = off").unwrap();
        Self::Postgres {
            listing: client
                .prepare(include_str!("postgres_objects.sql"))
                .unwrap(),
            client,
            in_transaction: false,
        }
    }

    pub fn mysql(database: &str) -> Self {
        Self::MySql {
            connection: address("LINEAGE_TEST_MYSQL", "").mysql().unwrap(),
            database: database.into(),
        }
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        match self {
            Self::Postgres { .. } => &dialect_postgres::Postgres,
            Self::MySql { .. } => &dialect_mysql::MySql,
        }
    }

    pub fn default_schema(&self) -> &str {
        match self {
            Self::Postgres { .. } => "public",
            Self::MySql { database, .. } => database,
        }
    }

    /// Drops all that the statements so far have made.
    pub fn reset(&mut self) {
        let statements = match self {
            Self::Postgres { .. } => vec![
                "ROLLBACK".into(),
                "DISCARD TEMP; DROP PUBLICATION IF EXISTS pub0, pub1, feed".into(),
                "DROP SCHEMA IF EXISTS public, s0, s1, tools CASCADE; CREATE SCHEMA public".into(),
            ],
            Self::MySql { database, .. } => ["DROP DATABASE IF EXISTS", "CREATE DATABASE", "USE"]
                .map(|verb| format!("{verb} {database}"))
                .into(),
        };
        for sql in statements {
            self.run(&sql).unwrap();
        }
    }

    /// Runs one statement. One that is refused leaves an open transaction as it was.
    pub fn run(&mut self, sql: &str) -> Result<(), String> {
        match self {
            Self::Postgres {
                client,
                in_transaction,
                ..
            } => {
                if *in_transaction {
                    client.batch_execute("SAVEPOINT step").unwrap();
                }
                if let Err(error) = client.batch_execute(sql) {
                    if *in_transaction {
                        client.batch_execute("ROLLBACK TO step").unwrap();
                    }
                    return Err(error.as_db_error().unwrap().message().into());
                }
                match sql {
                    "BEGIN" => *in_transaction = true,
                    "COMMIT" | "ROLLBACK" => *in_transaction = false,
                    _ => {}
                }
                Ok(())
            }
            Self::MySql { connection, .. } => match connection.query_drop(sql) {
                Err(mysql::Error::MySqlError(error)) => Err(error.message),
                Err(other) => panic!("{other}"),
                Ok(()) => Ok(()),
            },
        }
    }

    /// Runs each statement, and takes back the rows that it writes.
    pub fn try_each(&mut self, statements: &[String]) -> Vec<Result<(), String>> {
        let mut outcomes = Vec::new();
        for sql in statements {
            let keeps = sql.starts_with("CREATE") || sql.starts_with("DROP");
            self.run("BEGIN").unwrap();
            outcomes.push(self.run(sql));
            self.run(if keeps { "COMMIT" } else { "ROLLBACK" }).unwrap();
        }
        outcomes
    }

    /// The type of the first column of a relation of PostgreSQL.
    pub fn first_column_type(&mut self, relation: &str) -> String {
        let Self::Postgres { client, .. } = self else {
            panic!("only PostgreSQL's types are followed");
        };
        let sql = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum = 1";
        client.query_one(sql, &[&relation]).unwrap().get(0)
    }

    pub fn objects(&mut self) -> Objects {
        let item = |(kind, owner, name, detail)| Item {
            kind,
            owner,
            name,
            detail,
        };
        match self {
            Self::Postgres {
                client, listing, ..
            } => {
                let rows = client.query(listing, &[]).unwrap().into_iter();
                rows.map(|row| item((row.get(0), row.get(1), row.get(2), row.get(3))))
                    .collect()
            }
            Self::MySql { connection, .. } => {
                let rows = connection.query_map(include_str!("mysql_objects.sql"), item);
                rows.unwrap().into_iter().collect()
            }
        }
    }
}
