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

/// What a statement's tree needs of the stack.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Room {
    /// The most brackets that are open at once.
    pub depth: usize,
    /// The most tokens that one branch of its tree can span.
    pub chain: usize,
}

/// Runs `work` on a stack that also fits dropping a tree, which cannot call [`deeper`].
pub(crate) fn fitting<T>(room: Room, work: impl FnOnce() -> T) -> T {
    let needed = RESERVE + room.depth * PER_LEVEL + room.chain * PER_CHAINED_TOKEN;
    stacker::maybe_grow(needed, needed + RESERVE, work)
}
