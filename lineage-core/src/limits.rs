//! How much one statement may ask for.

/// The sizes past which a statement gets `limit_exceeded` instead of an analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes of text in one statement.
    pub statement_bytes: usize,
    /// Tokens in one statement. The constant rows of an INSERT do not count.
    pub tokens: usize,
    /// Levels of brackets, CASE, prefix operators and right-nested joins.
    pub nesting: usize,
    /// Tokens in one expression with no comma or SELECT between them, as in `a + a + ...`.
    pub chain: usize,
    /// Columns, paths and 16-byte pieces of expression text, those of inner queries included.
    pub result_size: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            statement_bytes: 64 << 20,
            tokens: 2_000_000,
            nesting: 2_500,
            chain: 500_000,
            result_size: 2_000_000,
        }
    }
}

/// What is left of [`Limits::result_size`].
#[derive(Debug)]
pub(crate) struct Budget(Option<usize>);

impl Budget {
    pub(crate) fn new(size: usize) -> Self {
        Self(Some(size))
    }

    /// Whether `amount` could be paid. After one refusal, all are refused.
    pub(crate) fn spend(&mut self, amount: usize) -> bool {
        self.0 = self.0.and_then(|left| left.checked_sub(amount));
        self.0.is_some()
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.0.is_none()
    }
}
