//! Statements that define relations.

use lineage_core::result::ObjectKind;
use lineage_core::span::TokenIndex;

use super::{Ident, Name, Query, Spanned};

/// CREATE TABLE or CREATE VIEW, in any of their forms.
#[derive(Debug)]
pub struct Create {
    pub object: ObjectKind,
    pub name: Name,
    pub temporary: bool,
    pub if_not_exists: bool,
    /// `AGGREGATE KEY (k)`: the table keeps one row for each key.
    pub merges_rows: bool,
    pub elements: Vec<Element>,
    pub query: Option<Query>,
}

impl Create {
    pub fn new(object: ObjectKind, name: Name, temporary: bool) -> Self {
        Self {
            object,
            name,
            temporary,
            if_not_exists: false,
            merges_rows: false,
            elements: Vec::new(),
            query: None,
        }
    }
}

#[derive(Debug)]
pub enum Element {
    Column(ColumnDef),
    /// The columns of another table, and whether they stay generated.
    Like(Name, bool),
    /// INHERITS.
    Parent(Name),
    PartitionOf(Name),
    /// `OF type`.
    OfType(Name),
    ForeignKey(ForeignKey),
    PrimaryKey(Vec<Ident>),
}

impl Element {
    pub fn column(&self) -> Option<&ColumnDef> {
        if let Self::Column(column) = self {
            Some(column)
        } else {
            None
        }
    }

    /// The columns that it makes the primary key.
    pub fn primary_key(&self) -> &[Ident] {
        match self {
            Self::Column(column) if column.is_primary_key => std::slice::from_ref(&column.name),
            Self::PrimaryKey(columns) => columns,
            _ => &[],
        }
    }

    pub fn foreign_key(&self) -> Option<&ForeignKey> {
        match self {
            Self::Column(column) => column.foreign_key.as_ref(),
            Self::ForeignKey(key) => Some(key),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct ColumnDef {
    pub name: Ident,
    pub generated: Option<Spanned>,
    pub invisible: bool,
    pub is_primary_key: bool,
    /// `v INT SUM`: its table merges rows, whether or not it names a key.
    pub is_aggregated: bool,
    pub foreign_key: Option<ForeignKey>,
    pub position: Option<Position>,
}

impl ColumnDef {
    pub fn named(name: Ident) -> Self {
        Self {
            name,
            generated: None,
            invisible: false,
            is_primary_key: false,
            is_aggregated: false,
            foreign_key: None,
            position: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Position {
    First,
    After(Ident),
}

/// What follows REFERENCES.
#[derive(Debug)]
pub struct ForeignKey {
    pub table: Name,
    pub columns: Vec<Ident>,
}

#[derive(Debug)]
pub struct Alter {
    pub name: Name,
    /// It leaves the tables that inherit from this one alone.
    pub only: bool,
    pub actions: Vec<AlterAction>,
}

#[derive(Debug)]
pub enum AlterAction {
    Add(Element),
    Drop {
        column: Ident,
        if_exists: bool,
    },
    RenameColumn(Ident, Ident),
    /// MODIFY and CHANGE: the old name, and the column as it is to be.
    Redefine(Ident, ColumnDef),
    /// A new type, with the expression of its USING.
    Retype(Ident, Option<Spanned>),
    /// A generated column's new expression, or none.
    Generate(Ident, Option<Spanned>),
    SetInvisible(Ident, bool),
    Rename(Name),
    /// Of a constraint that may be a foreign key.
    DropConstraint(Ident),
    SetSchema(Ident),
    Swap(Name),
    /// Links or unlinks a child and a parent, of which `None` is the altered table.
    Inherit {
        child: Option<Name>,
        parent: Option<Name>,
        links: bool,
    },
    /// An action that moves rows in a way that is not followed.
    NotModelled(TokenIndex),
}

impl AlterAction {
    pub fn added(&self) -> Option<&Element> {
        if let Self::Add(element) = self {
            Some(element)
        } else {
            None
        }
    }
}
