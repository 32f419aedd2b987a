//! Interned names: within a statement, a name is a small number.

use std::hash::{BuildHasher, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::name::is_lower_case_ascii;

/// An interned string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A name as it is shown, with the key that it is compared by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    /// The spelling for results.
    pub shown: Symbol,
    /// Equal for two spellings of one name.
    pub key: Symbol,
}

/// The strings of one statement.
#[derive(Debug)]
pub struct Symbols {
    text: String,
    /// Symbol `n` is `text[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<usize>,
    table: HashTable<(u64, Symbol)>,
    hasher: DefaultHashBuilder,
}

impl Default for Symbols {
    fn default() -> Self {
        let mut bounds = Vec::with_capacity(224);
        bounds.push(0);
        Self {
            text: String::with_capacity(1000),
            bounds,
            table: HashTable::with_capacity(224),
            hasher: DefaultHashBuilder::default(),
        }
    }
}

impl Symbols {
    /// The one symbol for `text`.
    pub fn intern(&mut self, text: &str) -> Symbol {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text.as_bytes());
        let hash = hasher.finish();
        if let Some(&(_, symbol)) = self
            .table
            .find(hash, |&(h, known)| h == hash && self.get(known) == text)
        {
            return symbol;
        }
        let symbol = Symbol(self.len() as u32);
        self.text.push_str(text);
        self.bounds.push(self.text.len());
        self.table
            .insert_unique(hash, (hash, symbol), |&(hash, _)| hash);
        symbol
    }

    /// The label for `text`, whose key is in lower case if `ignore_case`.
    pub fn label(&mut self, text: &str, ignore_case: bool) -> Label {
        let shown = self.intern(text);
        let folds = ignore_case && !is_lower_case_ascii(text);
        Label {
            shown,
            key: if folds {
                self.intern(&text.to_lowercase())
            } else {
                shown
            },
        }
    }

    /// The text of `symbol`.
    #[inline]
    pub fn get(&self, symbol: Symbol) -> &str {
        &self.text[self.bounds[symbol.index()]..self.bounds[symbol.index() + 1]]
    }

    pub(crate) fn len(&self) -> usize {
        self.bounds.len() - 1
    }
}
