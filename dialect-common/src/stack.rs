//! Keeps recursion from overflowing the stack of the caller's thread.

/// Frames are several times larger without optimisation.
const SCALE: usize = if cfg!(debug_assertions) { 8 } else { 1 };
/// More than any code uses between two calls of [`deeper`].
const RESERVE: usize = 96 * 1024 * SCALE;
const PER_LEVEL: usize = 6 * 1024 * SCALE;
/// Dropping a left-deep tree recurses once for each operator.
const PER_CHAINED_TOKEN: usize = 128 * SCALE;

/// Runs one more level of a recursion.
pub(crate) fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(RESERVE, 16 * RESERVE, level)
}

/// Runs the analysis of a statement on a stack that also fits dropping its trees, which cannot call [`deeper`].
pub(crate) fn fitting<T>(
    brackets: usize,
    chained_tokens: usize,
    analysis: impl FnOnce() -> T,
) -> T {
    let needed = RESERVE + brackets * PER_LEVEL + chained_tokens * PER_CHAINED_TOKEN;
    stacker::maybe_grow(needed, needed + RESERVE, analysis)
}
