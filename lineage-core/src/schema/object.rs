//! What every object of a schema has, and the kinds of object that there are.

use std::any::Any;
use std::sync::Arc;

use super::{
    Constraint, ForeignKey, Index, Key, Publication, Routine, Rule, StoredRelation, Trigger,
};
use crate::catalog::Column;
use crate::data_type::DataType;
use crate::name::RelationName;
use crate::result::ObjectKind;
use crate::span::Span;

/// One object from its creation to its drop, whatever it is called meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub(super) u32);

/// A state of a schema. Two moments with the same version have the same definitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Version(pub(super) u64);

/// The kept syntax of a query or a body. The core holds it for the walk, which alone knows its type.
pub type Code = Arc<dyn Any + Send + Sync>;

/// A table, a column, an index, a routine or anything else that DDL makes.
#[derive(Clone, Debug)]
pub struct Object {
    /// Its full name. That of a column, or of whatever else each table names for itself, has one part.
    pub name: RelationName,
    /// The object that it is a part of, and is dropped with.
    pub owner: Option<ObjectId>,
    /// It ends with the session.
    pub is_temporary: bool,
    /// Whether it exists.
    pub existence: Existence,
    /// What it is.
    pub definition: Definition,
    /// What it depends on, besides its owner and its schema.
    pub dependencies: Vec<Dependency>,
    /// The SQL that runs when it is used.
    pub code: Option<Code>,
    /// The statement that last defined it.
    pub declaration: Option<Declaration>,
    /// The schema's version when that statement ran.
    pub defined_at: Version,
}

impl Object {
    /// A permanent object that depends on nothing.
    pub fn new(name: RelationName, definition: Definition) -> Self {
        Self {
            name,
            owner: None,
            is_temporary: false,
            existence: Existence::Defined,
            definition,
            dependencies: Vec::new(),
            code: None,
            declaration: None,
            defined_at: Version::default(),
        }
    }

    /// A part of `owner`.
    pub fn part_of(owner: ObjectId, name: RelationName, definition: Definition) -> Self {
        Self {
            owner: Some(owner),
            ..Self::new(name, definition)
        }
    }

    /// Which set of names it belongs to.
    pub fn class(&self) -> ObjectClass {
        match &self.definition {
            Definition::Namespace { .. } => ObjectClass::Namespace,
            Definition::Relation(_) => ObjectClass::Relation,
            Definition::Column { .. } => ObjectClass::Column,
            Definition::Default => ObjectClass::Default,
            Definition::Generation => ObjectClass::Generation,
            Definition::PartitionKey => ObjectClass::PartitionKey,
            Definition::Constraint(_) => ObjectClass::Constraint,
            Definition::Index(_) => ObjectClass::Index,
            Definition::Sequence => ObjectClass::Sequence,
            Definition::Type(_) => ObjectClass::Type,
            Definition::Routine(routine) => routine.class(),
            Definition::Trigger(_) => ObjectClass::Trigger,
            Definition::Rule(_) => ObjectClass::Rule,
            Definition::Policy { .. } => ObjectClass::Policy,
            Definition::Event => ObjectClass::Event,
            Definition::Publication(_) => ObjectClass::Publication,
            Definition::PublishedTable { .. } => ObjectClass::PublishedTable,
            Definition::Extension => ObjectClass::Extension,
        }
    }

    /// Its definition, if it is a table or view.
    pub fn relation(&self) -> Option<&StoredRelation> {
        match &self.definition {
            Definition::Relation(relation) => Some(relation),
            _ => None,
        }
    }

    /// Its definition, if it is an index or a key.
    pub fn index(&self) -> Option<&Index> {
        match &self.definition {
            Definition::Index(index) => Some(index),
            _ => None,
        }
    }

    /// Its definition, if it is a function, procedure, aggregate or operator.
    pub fn routine(&self) -> Option<&Routine> {
        match &self.definition {
            Definition::Routine(routine) => Some(routine),
            _ => None,
        }
    }

    /// Its definition, if it is a foreign key.
    pub fn foreign_key(&self) -> Option<&ForeignKey> {
        match &self.definition {
            Definition::Constraint(Constraint::ForeignKey(key)) => Some(key),
            _ => None,
        }
    }

    /// The columns of a relation or the fields of a composite type, if they are known.
    pub fn columns(&self) -> Option<&Arc<[Column]>> {
        match &self.definition {
            Definition::Relation(relation) => relation.columns.as_ref(),
            Definition::Type(TypeDefinition::Composite(fields)) => fields.as_ref(),
            _ => None,
        }
    }

    pub(super) fn set_columns(&mut self, columns: Option<Arc<[Column]>>) {
        match &mut self.definition {
            Definition::Relation(relation) => relation.columns = columns,
            Definition::Type(TypeDefinition::Composite(fields)) => *fields = columns,
            _ => {}
        }
    }

    /// Whether it is a relation of which every index and constraint is in the schema.
    pub fn has_known_keys(&self) -> bool {
        self.relation()
            .is_some_and(|relation| relation.has_known_keys)
    }

    /// Whether it is a view or a materialized view.
    pub fn is_view(&self) -> bool {
        let kind = self.relation().and_then(|relation| relation.kind);
        kind.is_some_and(|kind| kind != ObjectKind::Table)
    }

    /// What a message calls it: `view`, `foreign key`.
    pub fn noun(&self) -> &'static str {
        match &self.definition {
            Definition::Relation(relation) => match relation.kind {
                Some(ObjectKind::View) => "view",
                Some(ObjectKind::MaterializedView) => "materialized view",
                _ => "table",
            },
            Definition::Constraint(Constraint::ForeignKey(_)) => "foreign key",
            Definition::Index(Index {
                key: Some(Key::Primary),
                ..
            }) => "primary key",
            Definition::Index(Index { key: Some(_), .. }) => "constraint",
            Definition::Routine(routine) => routine.kind.noun(),
            _ => self.class().noun(),
        }
    }
}

/// Whether an object exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existence {
    /// DDL or the catalog defines it.
    Defined,
    /// Nothing defines it, but a statement has taken it to be there, as a view does with its table.
    Assumed,
    /// It is gone.
    Dropped,
}

/// Where a statement stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    /// Its file, if it came from one.
    pub file: Option<Arc<str>>,
    /// Its start.
    pub span: Span,
}

/// One object's need of another, as PostgreSQL records it in `pg_depend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// The object that is needed.
    pub on: ObjectId,
    /// What happens when that is dropped.
    pub kind: DependencyKind,
    /// Where the dependant's SQL names it.
    pub span: Option<Span>,
}

impl Dependency {
    /// A need that stops `on` from being dropped without CASCADE.
    pub fn holds(on: ObjectId) -> Self {
        Self {
            on,
            kind: DependencyKind::Holds,
            span: None,
        }
    }

    /// A need that makes the dependant go when `on` does.
    pub fn goes_with(on: ObjectId) -> Self {
        Self {
            on,
            kind: DependencyKind::GoesWith,
            span: None,
        }
    }
}

/// What happens to a dependant when what it needs is dropped.
///
/// What knows an object only by name, as a MySQL view does, has no dependency: it is walked again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependencyKind {
    /// The server refuses, or with CASCADE drops the dependant too.
    Holds,
    /// The dependant is dropped with no word, as an index is with its column.
    GoesWith,
}

/// What an object is.
#[derive(Clone, Debug)]
pub enum Definition {
    /// A schema of PostgreSQL, or a database of MySQL.
    Namespace {
        /// Its name in the caller's catalog, which a rename leaves behind. One that was dropped and made again has none.
        catalog_name: Option<RelationName>,
    },
    /// A table or view.
    Relation(Box<StoredRelation>),
    /// The identity of a column, for others to depend on. Its place and type are in its owner's list.
    Column {
        /// A child has it in its own right, and so keeps it when a parent drops it.
        is_local: bool,
    },
    /// The DEFAULT of the column that owns it.
    Default,
    /// The expression of the generated column that owns it.
    Generation,
    /// The PARTITION BY of the table that owns it.
    PartitionKey,
    /// A constraint that has no index.
    Constraint(Constraint),
    /// An index, or a constraint that is one.
    Index(Index),
    /// A sequence.
    Sequence,
    /// A type or domain.
    Type(TypeDefinition),
    /// A function, procedure, aggregate or operator.
    Routine(Arc<Routine>),
    /// A trigger.
    Trigger(Trigger),
    /// A rule of PostgreSQL.
    Rule(Rule),
    /// A row-security policy.
    Policy {
        /// How many of its first dependencies are those of USING. The others are those of WITH CHECK.
        using_count: usize,
    },
    /// A scheduled event.
    Event,
    /// A publication.
    Publication(Publication),
    /// The place of one table, or of all in a schema, in the publication that owns it.
    PublishedTable {
        /// The columns that are published, if not all are.
        listed: Vec<ObjectId>,
        /// The columns of its WHERE.
        filtered: Vec<ObjectId>,
    },
    /// An extension.
    Extension,
}

/// The sets of names. Objects of two classes may share a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "each is described in `Definition`")]
pub enum ObjectClass {
    Namespace,
    Relation,
    Column,
    Default,
    Generation,
    PartitionKey,
    Constraint,
    Index,
    Sequence,
    Type,
    /// Aggregates too.
    Function,
    Procedure,
    Operator,
    Trigger,
    Rule,
    Policy,
    Event,
    Publication,
    PublishedTable,
    Extension,
}

impl ObjectClass {
    /// What a message calls an object of this class.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Namespace => "schema",
            Self::Relation => "table or view",
            Self::Column => "column",
            Self::Default => "default",
            Self::Generation => "expression",
            Self::PartitionKey => "partition key",
            Self::Constraint => "constraint",
            Self::Index => "index",
            Self::Sequence => "sequence",
            Self::Type => "type",
            Self::Function => "function",
            Self::Procedure => "procedure",
            Self::Operator => "operator",
            Self::Trigger => "trigger",
            Self::Rule => "rule",
            Self::Policy => "policy",
            Self::Event => "event",
            Self::Publication => "publication",
            Self::PublishedTable => "table list",
            Self::Extension => "extension",
        }
    }
}

/// What a user's type is made of.
#[derive(Clone, Debug)]
pub enum TypeDefinition {
    /// These fields, if they are known.
    Composite(Option<Arc<[Column]>>),
    /// One of these labels.
    Enum(Vec<String>),
    /// Another type, with constraints.
    Domain(DataType),
    /// A base or range type.
    Scalar,
}
