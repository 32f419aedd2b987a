//! Statements that create, alter and drop objects.

use lineage_core::result::{ObjectKind, StatementKind};
use lineage_core::schema::{IfExists, ObjectClass, RowEvent};
use lineage_core::span::TokenIndex;

use super::{
    AlterRelation, ColumnDef, ConstraintDef, CreateRelation, DataType, Ident, IndexDef, Name,
    ParameterDef, Spanned, Statement,
};

#[derive(Debug)]
pub enum Ddl {
    CreateRelation(CreateRelation),
    AlterRelation(AlterRelation),
    /// `RENAME TABLE a TO b, c TO a`, which goes from left to right.
    RenameTables(Vec<(Name, Name)>),
    CreateIndex {
        name: Option<Ident>,
        if_exists: IfExists,
        table: Name,
        index: IndexDef,
    },
    /// `ALTER INDEX parent ATTACH PARTITION child`.
    AttachIndex {
        parent: Name,
        child: Name,
    },
    /// `CREATE SCHEMA s CREATE TABLE t (...)`, or MySQL's CREATE DATABASE.
    CreateSchema {
        name: Name,
        if_exists: IfExists,
        elements: Vec<Statement>,
    },
    CreateSequence {
        name: Name,
        if_exists: IfExists,
        is_temporary: bool,
        owner: Option<Name>,
    },
    /// `ALTER SEQUENCE s OWNED BY t.a`, or with no column `OWNED BY NONE`.
    SetSequenceOwner {
        sequence: Name,
        owner: Option<Name>,
    },
    CreateType(Name, TypeDef),
    /// ALTER TYPE or ALTER DOMAIN. Each action comes with whether it says CASCADE.
    AlterType(Name, Vec<(TypeChange, bool)>),
    CreateExtension {
        name: Ident,
        if_exists: IfExists,
    },
    CreatePublication {
        name: Ident,
        has_all_tables: bool,
        tables: Vec<PublishedTable>,
        events: Option<Vec<RowEvent>>,
    },
    AlterPublication(Ident, PublicationChange),
    /// `ALTER ... RENAME TO` or `SET SCHEMA`, of anything but a relation.
    Rename {
        object: ObjectName,
        if_exists: bool,
        to: NewName,
    },
    /// `ALTER FUNCTION f SET search_path = a, b`, or with no schemas `RESET search_path`.
    SetRoutinePath(ObjectName, Option<Vec<String>>),
    Drop(DropObjects),
    /// PostgreSQL's DROP DATABASE.
    DropDatabase(Ident),
}

impl Ddl {
    pub(super) fn kind(&self) -> StatementKind {
        match self {
            Self::CreateRelation(create) => create.kind(),
            Self::AlterRelation(alter) if alter.object == ObjectKind::Table => {
                StatementKind::AlterTable
            }
            Self::AlterRelation(_) => StatementKind::AlterView,
            Self::RenameTables(_) => StatementKind::RenameTable,
            Self::CreateIndex { .. } => StatementKind::CreateIndex,
            Self::CreateSchema { .. } => StatementKind::CreateSchema,
            Self::CreateType(_, TypeDef::Domain(_))
            | Self::CreateSequence { .. }
            | Self::CreateExtension { .. }
            | Self::CreatePublication { .. } => StatementKind::Create,
            Self::CreateType(..) => StatementKind::CreateType,
            Self::SetSequenceOwner { .. }
            | Self::AttachIndex { .. }
            | Self::AlterType(..)
            | Self::AlterPublication(..)
            | Self::SetRoutinePath(..)
            | Self::Rename { .. } => StatementKind::Alter,
            Self::Drop(DropObjects {
                relation_kind: Some(ObjectKind::Table),
                ..
            }) => StatementKind::DropTable,
            Self::Drop(DropObjects {
                relation_kind: Some(_),
                ..
            }) => StatementKind::DropView,
            Self::Drop(drop) if drop.objects[0].class == ObjectClass::Namespace => {
                StatementKind::DropSchema
            }
            Self::Drop(_) | Self::DropDatabase(_) => StatementKind::Drop,
        }
    }
}

/// An object as DROP and ALTER name it.
#[derive(Debug)]
pub struct ObjectName {
    pub class: ObjectClass,
    /// An operator's last part is its symbol.
    pub name: Name,
    /// The t of `DROP TRIGGER x ON t`.
    pub table: Option<Name>,
    /// The list of `DROP FUNCTION f(int)`.
    pub parameters: Option<Vec<ParameterDef>>,
    /// `DROP ROUTINE` takes a procedure as well as a function.
    pub may_be_procedure: bool,
}

impl ObjectName {
    /// A column, constraint or other part of `table`.
    pub fn part(class: ObjectClass, table: Name, name: Ident) -> Self {
        Self {
            table: Some(table),
            ..Self::new(class, Name::single(name))
        }
    }

    /// An object that its name alone identifies.
    pub fn new(class: ObjectClass, name: Name) -> Self {
        Self {
            class,
            name,
            table: None,
            parameters: None,
            may_be_procedure: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum NewName {
    /// `RENAME TO name`.
    Name(Ident),
    /// `SET SCHEMA name`.
    Schema(Ident),
}

#[derive(Debug)]
pub struct DropObjects {
    /// At least one, all of one class.
    pub objects: Vec<ObjectName>,
    /// Whether it says TABLE, VIEW or MATERIALIZED VIEW, if it drops relations.
    pub relation_kind: Option<ObjectKind>,
    pub if_exists: bool,
    /// CASCADE, which MySQL's DROP DATABASE implies.
    pub cascades: bool,
    /// DROP TEMPORARY TABLE leaves a permanent one alone.
    pub only_temporary: bool,
    pub is_concurrent: bool,
}

/// What follows the name in CREATE TYPE or CREATE DOMAIN.
#[derive(Debug)]
pub enum TypeDef {
    Composite(Vec<ColumnDef>),
    /// The strings of its labels.
    Enum(Vec<TokenIndex>),
    /// A domain is written as a column is: a type, a default and constraints.
    Domain(ColumnDef),
    /// A base or range type.
    Scalar,
    /// `CREATE TYPE t`, which only reserves the name.
    Shell,
}

/// One action of ALTER TYPE or ALTER DOMAIN.
#[derive(Debug)]
pub enum TypeChange {
    AddField(ColumnDef),
    DropField {
        field: Ident,
        if_exists: bool,
    },
    RetypeField(Ident, DataType),
    RenameField(Ident, Ident),
    AddLabel {
        label: TokenIndex,
        if_not_exists: bool,
        /// The label after BEFORE or AFTER.
        neighbour: Option<TokenIndex>,
    },
    /// A domain's SET NOT NULL, or with `false` DROP NOT NULL.
    SetNotNull(bool),
    /// A domain's SET DEFAULT, or with no value DROP DEFAULT.
    SetDefault(Option<Spanned>),
    RenameLabel(TokenIndex, TokenIndex),
    AddConstraint(ConstraintDef),
    RenameConstraint(Ident, Ident),
    DropConstraint {
        name: Ident,
        if_exists: bool,
    },
}

/// `TABLE t (a, b) WHERE (a > 0)` in a publication.
#[derive(Debug)]
pub struct PublishedTable {
    pub table: Name,
    /// `TABLES IN SCHEMA s`: the name is that of a schema.
    pub is_schema: bool,
    pub columns: Vec<Ident>,
    pub filter: Option<Spanned>,
}

#[derive(Debug)]
pub enum PublicationChange {
    Add(Vec<PublishedTable>),
    Set(Vec<PublishedTable>),
    Drop(Vec<PublishedTable>),
    /// `SET (publish = 'insert, update')`.
    Publish(Vec<RowEvent>),
}
