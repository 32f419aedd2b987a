//! Constraints and indexes.

use super::ObjectId;

/// A constraint that has no index.
#[derive(Clone, Debug)]
pub enum Constraint {
    /// CHECK, on a table or a domain.
    Check,
    /// `CONSTRAINT name NOT NULL`.
    NotNull,
    /// FOREIGN KEY.
    ForeignKey(ForeignKey),
}

/// A foreign key of the table that owns it.
#[derive(Clone, Debug)]
pub struct ForeignKey {
    /// The owner's columns.
    pub columns: Vec<ObjectId>,
    /// The table that they refer to.
    pub referenced_table: ObjectId,
    /// Its columns, in the same order, if they are known.
    pub referenced_columns: Vec<ObjectId>,
    /// What a change of the referenced key does to the owner.
    pub on_update: KeyAction,
    /// What the deletion of a referenced row does to the owner.
    pub on_delete: KeyAction,
}

/// What a foreign key does to the rows that refer to one that changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KeyAction {
    /// NO ACTION or RESTRICT: nothing is written.
    #[default]
    Refuse,
    /// They change or go with it.
    Cascade,
    /// They refer to nothing.
    SetNull,
    /// Their columns get their defaults.
    SetDefault,
}

/// An index of the table that owns it.
#[derive(Clone, Debug, Default)]
pub struct Index {
    /// The constraint that it is, under the same name.
    pub key: Option<Key>,
    /// No two rows have the same values in it.
    pub is_unique: bool,
    /// The keys that are plain columns.
    pub columns: Vec<ObjectId>,
    /// Some keys are expressions.
    pub has_expressions: bool,
    /// It has a WHERE.
    pub is_partial: bool,
    /// What its keys give to a name that the server makes up: `a` and `lower` in `t_a_lower_idx`.
    pub words: Vec<String>,
    /// MySQL made it for a foreign key, and drops it when another index can serve.
    pub is_implicit: bool,
    /// It is DEFERRABLE, so rows may break it until their transaction ends.
    pub is_deferrable: bool,
    /// No query can use it, and so no hint can name it.
    pub is_invisible: bool,
    /// It is FULLTEXT.
    pub is_full_text: bool,
    /// The columns of which it has only the start: `a(10)`.
    pub prefixed: Vec<ObjectId>,
}

impl Index {
    /// Whether it covers every row, with plain columns alone.
    pub fn is_plain(&self) -> bool {
        !self.has_expressions && !self.is_partial
    }

    /// Whether a partition that has it needs no copy of its parent's index `wanted`.
    pub(super) fn can_stand_for(&self, wanted: &Self) -> bool {
        self.columns == wanted.columns
            && self.is_unique == wanted.is_unique
            && self.is_partial == wanted.is_partial
            && self.has_expressions == wanted.has_expressions
            && (wanted.key.is_none() || self.key.is_some())
    }

    /// Whether it makes exactly these columns unique, in whatever order.
    pub fn makes_unique(&self, columns: &[ObjectId]) -> bool {
        self.is_unique
            && self.is_plain()
            && self.columns.iter().all(|column| columns.contains(column))
            && columns.iter().all(|column| self.columns.contains(column))
    }
}

/// A constraint that is an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// PRIMARY KEY.
    Primary,
    /// UNIQUE.
    Unique,
    /// EXCLUDE.
    Exclusion,
}
