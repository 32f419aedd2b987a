//! What is analysed: files, their order, and the project that they make.

pub(crate) mod dbt;
pub(crate) mod deployment;
pub(crate) mod files;
mod flyway;
mod git;
pub(crate) mod history;
pub(crate) mod loader;
pub(crate) mod log;
pub(crate) mod order;
pub(crate) mod project;
pub(crate) mod project_diff;
pub(crate) mod sequence;
mod sqitch;
pub(crate) mod stream;
