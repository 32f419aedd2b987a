//! Knows a statement that differs from an earlier one only in literals which do not matter, so that it can be counted
//! without analysis. Most of a log is such repeats.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use dialect_common::lex::{Lexer, Lexical, TokenKind};
use hashbrown::HashMap;

use super::MAX_HELD;
use crate::stored::masking::is_literal;
use crate::stored::tables::statements::Counted;

/// The exact tokens of some SQL, less its literals. It is quick to make, and means nothing to another process.
pub(super) struct Shape<'s> {
    sql: &'s str,
    hash: u64,
    literals: Vec<Range<usize>>,
}

/// The statements since the last DDL.
#[derive(Default)]
pub(super) struct Repeats {
    /// For each shape, the indexes of the literals that its result depends on.
    needed_literals: HashMap<u64, Vec<usize>>,
    /// What each shape counts for, with the values of those literals.
    counted: HashMap<u64, Option<Counted>>,
}

impl<'s> Shape<'s> {
    /// `surroundings` is all else that the SQL's result depends on.
    pub fn of(sql: &'s str, lexical: &Lexical, surroundings: impl Hash) -> Self {
        let (mut hasher, mut literals) = (DefaultHasher::new(), Vec::new());
        surroundings.hash(&mut hasher);
        for (kind, range) in Lexer::new(sql, lexical) {
            if is_literal(kind) {
                // A string and a number differ, and neither byte is in any UTF-8 text.
                hasher.write_u8(0xfd + u8::from(kind == TokenKind::String));
                literals.push(range);
            } else {
                sql[range].hash(&mut hasher);
            }
        }
        Self {
            sql,
            hash: hasher.finish(),
            literals,
        }
    }

    /// Its hash with the values of the literals at `indexes`.
    fn hash_with(&self, indexes: &[usize]) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash.hash(&mut hasher);
        for &index in indexes {
            let literal = self.literals.get(index);
            (index, literal.map(|range| &self.sql[range.clone()])).hash(&mut hasher);
        }
        hasher.finish()
    }
}

impl Repeats {
    /// What the statement of this `shape` counts for, if it is a repeat. One that counts for nothing is `Some(None)`.
    pub fn find(&self, shape: &Shape) -> Option<Option<Counted>> {
        let needed = self.needed_literals.get(&shape.hash)?;
        self.counted.get(&shape.hash_with(needed)).copied()
    }

    /// Notes a statement. `kept` has the offsets of the literals that its result depends on.
    pub fn add(&mut self, shape: &Shape, kept: &[usize], counted: Option<Counted>) {
        if self.counted.len() > MAX_HELD {
            *self = Self::default();
        }
        let index_of = |&at: &usize| shape.literals.binary_search_by_key(&at, |it| it.start).ok();
        let mut needed: Vec<usize> = kept.iter().filter_map(index_of).collect();
        needed.sort_unstable();
        self.counted.insert(shape.hash_with(&needed), counted);
        self.needed_literals.insert(shape.hash, needed);
    }
}
