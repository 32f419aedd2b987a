//! DDL that the dialects share: tables, views, indexes, schemas, and DROP.

mod alter;
mod column;
mod constraint;
mod create;
mod drop;
mod routine;
