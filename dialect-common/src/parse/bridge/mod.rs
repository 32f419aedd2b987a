//! The bridge to sqlparser. No other module names it.

mod hooks;
mod lower;
mod tokens;

pub(crate) use hooks::Hooks;
