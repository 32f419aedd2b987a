//! Data types.

use lineage_core::span::Tokens;

use super::Name;

/// A type as it is written: `numeric(10, 2)`, `s.mood[]`, `t.a%TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataType {
    /// All of it, with modifiers, brackets and attributes such as UNSIGNED.
    pub tokens: Tokens,
    /// The possibly qualified name that it starts with. For `double precision`, that is `double`.
    pub name: Name,
    /// `int[]`, `int ARRAY` or `ARRAY<INT>`.
    pub is_array: bool,
    pub origin: TypeOrigin,
}

/// What the name of a [`DataType`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeOrigin {
    /// The type itself.
    Named,
    /// `t.a%TYPE`: a column or variable that has the type.
    TypeOf,
    /// `t%ROWTYPE`: a relation whose rows have the type.
    RowTypeOf,
}
