//! What is analysed: files, their order, and the project that they make.

pub(crate) mod files;
pub(crate) mod order;
pub(crate) mod project;
pub(crate) mod stream;
