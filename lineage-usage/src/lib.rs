//! A persistent, weighted graph of the columns that occur together, which many workers can feed at once.
//!
//! ```
//! use lineage_usage::{ColumnKey, Pair, Propagation, Store};
//!
//! let folder = tempfile::tempdir()?;
//! let mut store = Store::create(folder.path().join("usage.db").to_str().unwrap())?;
//! let [id, customer] = ["id", "customer_id"].map(|column| ColumnKey::new(["public", "orders"], column));
//! store.strengthen(Pair::new(&id, &customer), 0.5)?;
//!
//! assert_eq!(store.propagate(&[id], Propagation::default())?, [(customer, 0.25)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The rules are in [`Store`], once. A back end only reads and writes rows, within a transaction that holds the
//! edge sets that are changed.

#![warn(missing_docs)]

mod backend;
mod error;
mod key;
mod postgres;
mod propagate;
mod sightings;
mod sqlite;
mod store;

pub use backend::Edge;
pub use error::Error;
pub use key::ColumnKey;
pub use propagate::Propagation;
pub use sightings::Sightings;
pub use store::{DEFAULT_WEIGHT, Pair, Settings, Store};
