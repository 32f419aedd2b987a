//! Parses a piece of SQL that stands alone, outside any script.

use lineage_core::limits::Limits;

use super::{Hooks, Parsed, Parser};
use crate::Dialect;
use crate::source::Source;

/// Reads all of `text` with one rule of the grammar, such as [`Parser::expr`].
///
/// The tree refers to tokens, so it comes with their source.
pub fn fragment<T>(
    text: &str,
    dialect: &'static dyn Dialect,
    rule: impl FnOnce(&mut Parser) -> Parsed<T>,
) -> Parsed<(T, Source)> {
    let limits = Limits::default();
    let mut source = Source::of_text(text, dialect.rules());
    source.measure(&limits)?;
    let hooks = Hooks::new(source, dialect, limits.nesting);
    let tree = hooks.read(|parser| -> Parsed<T> {
        let tree = rule(parser)?;
        parser.end()?;
        Ok(tree)
    })?;
    Ok((tree, hooks.into_source()))
}
