//! What DDL does to the definitions of relations.

use serde::{Deserialize, Serialize};

use super::is_false;
use crate::catalog::Column;
use crate::name::RelationName;

/// One change to one relation's definition.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    /// The relation as it was named before the change; for a change to a schema, the schema.
    pub relation: RelationName,
    /// The relation is temporary.
    #[serde(default, skip_serializing_if = "is_false")]
    pub temporary: bool,
    /// What happens to it.
    #[serde(flatten)]
    pub action: Action,
}

/// What a [`Change`] does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Defines the relation, in place of any earlier definition.
    Create {
        /// What sort of relation it is.
        object: ObjectKind,
        /// Its columns, if all are known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        columns: Option<Vec<Column>>,
    },
    /// Makes the relation a child or partition of `parent`, whose changes to columns then reach it.
    Inherit {
        /// The parent table.
        parent: RelationName,
        /// The relation is a partition, and so also gets rows that are written to `parent`.
        #[serde(default, skip_serializing_if = "is_false")]
        partition: bool,
    },
    /// Ends what [`Action::Inherit`] began.
    Disinherit {
        /// The former parent.
        parent: RelationName,
    },
    /// Removes the relation.
    Drop,
    /// Removes a view that the statement does not name, because CASCADE reaches it.
    DropDependent,
    /// Gives the relation another name.
    Rename {
        /// The new name.
        to: RelationName,
    },
    /// Exchanges the names of two relations.
    Swap {
        /// The other relation.
        with: RelationName,
    },
    /// Adds a column.
    AddColumn {
        /// The new column.
        column: Column,
    },
    /// Removes a column.
    DropColumn {
        /// Its name.
        column: String,
    },
    /// Gives a column another name.
    RenameColumn {
        /// The old name.
        column: String,
        /// The new name.
        to: String,
    },
    /// Gives a field of a composite type another name. The change's `relation` is the type.
    RenameField {
        /// The old name.
        field: String,
        /// The new name.
        to: String,
    },
    /// States a column's type anew.
    RetypeColumn {
        /// Its name.
        column: String,
    },
    /// Moves a column within the relation.
    MoveColumn {
        /// Its name.
        column: String,
        /// Where it goes.
        position: ColumnPosition,
    },
    /// Sets whether a column is generated or invisible.
    MarkColumn {
        /// Its name.
        column: String,
        /// The new value, or `None` to keep the old.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        generated: Option<bool>,
        /// The new value, or `None` to keep the old.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        invisible: Option<bool>,
    },
    /// Gives a column the tags of its new comment, in place of those that it had.
    TagColumn {
        /// Its name.
        column: String,
        /// The tags, which may be none.
        tags: Vec<String>,
    },
    /// Says which column of the remote table a column of a foreign table stands for. The edge that its CREATE gave it
    /// comes from that one from now on.
    MapColumn {
        /// Its name.
        column: String,
        /// The name of the remote column.
        to: String,
    },
    /// Removes a constraint, which may be a foreign key.
    DropConstraint {
        /// Its name.
        name: String,
    },
    /// Defines a function, procedure, trigger, rule, policy or event, whose name is the change's `relation`.
    CreateRoutine {
        /// Which of those of that name it is.
        signature: Signature,
    },
    /// Removes one.
    DropRoutine {
        /// Which of those of that name it is.
        signature: Signature,
    },
    /// Makes the columns unknown, because DDL on the relation could not be followed.
    Forget,
    /// Takes back the last change that still stands, which was to this relation. ROLLBACK has one for each.
    Undo,
    /// Removes every relation of a schema or database.
    DropSchema,
    /// Moves every relation of a schema or database.
    RenameSchema {
        /// The schema's new name.
        to: RelationName,
    },
}

/// Where a column goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnPosition {
    /// Before all others.
    First,
    /// Just after the named column.
    After(String),
}

named_enum! {
    /// The sort of a stored relation.
    pub enum ObjectKind {
        Table = "table",
        View = "view",
        MaterializedView = "materialized_view",
    }
}

named_enum! {
    /// The sets of names that routines have.
    pub enum RoutineClass {
        /// PostgreSQL's procedures count as functions.
        Function = "function",
        Procedure = "procedure",
        Trigger = "trigger",
        Rule = "rule",
        Policy = "policy",
        Event = "event",
    }
}

/// What tells apart the routines that share a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Signature {
    /// The set of names that it belongs to.
    pub kind: RoutineClass,
    /// The table that it belongs to, where each table has its own names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table: Option<RelationName>,
    /// The types of its arguments, where there are overloads and the statement lists them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Vec<String>>,
}

impl Signature {
    /// A routine of this `kind`, with nothing else to tell it by.
    pub fn of(kind: RoutineClass) -> Self {
        Self {
            kind,
            table: None,
            arguments: None,
        }
    }
}
