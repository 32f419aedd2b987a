//! The one way in which a definition changes.

use super::{
    ColumnChange, Definition, Dependency, Existence, Object, ObjectClass, ObjectId, RoutineKind,
    Schema,
};
use crate::name::RelationName;
use crate::result::{Action, Change, RoutineClass, Signature};
use crate::trace::Stored;

/// One step of DDL, with its names resolved.
#[derive(Clone, Debug)]
pub enum SchemaChange {
    /// Makes an object.
    Create(Object, IfExists),
    /// Gives an object that exists another definition, as ALTER TYPE ... ADD VALUE does.
    Redefine(ObjectId, Definition),
    /// Gives an object another owner or none, as ALTER SEQUENCE ... OWNED BY does.
    SetOwner(ObjectId, Option<ObjectId>),
    /// Replaces what an object depends on, as a column's new type does.
    SetDependencies(ObjectId, Vec<Dependency>),
    /// Removes objects, and their parts. Those that hold one of them go too if it `cascades`.
    Drop {
        /// The objects that the statement names.
        objects: Vec<ObjectId>,
        /// The statement says CASCADE.
        cascades: bool,
    },
    /// Gives an object another full name, which may be in another schema.
    Rename(ObjectId, RelationName),
    /// Exchanges the names of two tables.
    Swap(ObjectId, ObjectId),
    /// Changes the columns of a relation or the fields of a type. Old names mean the list as it was before.
    AlterColumns {
        /// The relation or type.
        owner: ObjectId,
        /// The tables that inherit from it are left alone.
        only: bool,
        /// What happens.
        changes: Vec<ColumnChange>,
    },
    /// Gives a column these tags, in place of those that it had.
    Tag(ObjectId, Vec<String>),
    /// Makes a table the child or partition of another.
    Inherit {
        /// The table that inherits.
        child: ObjectId,
        /// The table that it inherits from.
        parent: ObjectId,
        /// The child is a partition.
        is_partition: bool,
    },
    /// Ends what [`SchemaChange::Inherit`] began.
    Disinherit {
        /// The table that inherited.
        child: ObjectId,
        /// The table that it inherited from.
        parent: ObjectId,
    },
    /// Gives each partition of a table its copy of this index.
    IndexPartitions(ObjectId),
    /// Makes a relation's columns unknown, because DDL on it could not be followed.
    Forget(ObjectId),
    /// Removes every temporary object, as the end of a session does.
    DropTemporary,
}

/// What CREATE does if the name is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IfExists {
    /// It is refused.
    #[default]
    Refuse,
    /// IF NOT EXISTS.
    Skip,
    /// OR REPLACE.
    Replace,
}

/// What came of a [`SchemaChange`].
///
/// A change that the server would refuse is still carried out, as far as it says what is meant. The input may be a
/// part of a project, or may define one table in two files, and what follows is best read as its author meant it.
#[derive(Debug, Default)]
pub struct Applied {
    /// The object that was created, unless IF NOT EXISTS found one.
    pub created: Option<ObjectId>,
    /// What results list as their `changes`.
    pub changes: Vec<Change>,
    /// The relations whose definitions changed, under their old names and their new ones.
    pub altered: Vec<Stored>,
    /// Why the server would refuse.
    pub refusals: Vec<Refusal>,
}

/// Why a server would not run a statement, or what it would remove unasked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Refusal {
    /// The sort of reason.
    pub kind: RefusalKind,
    /// The reason, for people.
    pub message: String,
    /// The object that the statement changes, if it exists.
    pub subject: Option<ObjectId>,
    /// The object that stands in the way, or that CASCADE removes.
    pub dependant: Option<ObjectId>,
    /// The name, as it is written, of the object that is missing or gone.
    pub missing: Option<RelationName>,
    /// The routine whose text has the fault, if the statement only runs it.
    pub within: Option<ObjectId>,
}

impl Refusal {
    /// A refusal that points at no object.
    pub fn new(kind: RefusalKind, message: String) -> Self {
        Self {
            kind,
            message,
            subject: None,
            dependant: None,
            missing: None,
            within: None,
        }
    }
}

/// The sort of a [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RefusalKind {
    /// It names an object of this class that nothing defines, which is a fault only if the schema is whole.
    Missing(ObjectClass),
    /// It names an object that has been dropped or renamed.
    Gone,
    /// A name in it means no column or several, or two counts differ.
    Unresolved,
    /// No operator, function or cast takes the types of some values.
    Mistyped,
    /// A name in it may mean several columns, since those of some table are unknown.
    Doubtful,
    /// The server finds it in a body as soon as that is defined, though it looks no further: a syntax error.
    Malformed,
    /// Another object depends on what it changes.
    InUse,
    /// The server would run it, and CASCADE would remove an object that it does not name.
    Cascaded,
    /// The server may well refuse, but the analysis does not know all that would tell. It is a fault in a statement
    /// of which it did not hold before.
    Suspected,
    /// Anything else: a name that is taken, a view that loses a column.
    Invalid,
}

impl Schema {
    /// Carries out one step of DDL.
    pub fn apply(&mut self, change: SchemaChange) -> Applied {
        let mut applied = Applied::default();
        let out = &mut applied;
        match change {
            SchemaChange::Create(object, if_exists) => self.create(object, if_exists, out),
            SchemaChange::Redefine(id, definition) => {
                self.update(id, |object| object.definition = definition)
            }
            SchemaChange::SetOwner(id, owner) => self.update(id, |object| object.owner = owner),
            SchemaChange::SetDependencies(id, dependencies) => {
                self.update(id, |object| object.dependencies = dependencies)
            }
            SchemaChange::Drop { objects, cascades } => self.drop(&objects, cascades, out),
            SchemaChange::Rename(id, to) => self.rename(id, to, out),
            SchemaChange::Swap(a, b) => self.swap(a, b, out),
            SchemaChange::AlterColumns {
                owner,
                only,
                changes,
            } => self.alter_columns(owner, only, &changes, out),
            SchemaChange::Tag(column, tags) => self.tag(column, tags, out),
            SchemaChange::Inherit {
                child,
                parent,
                is_partition,
            } => self.inherit(child, parent, is_partition, out),
            SchemaChange::Disinherit { child, parent } => self.disinherit(child, parent, out),
            SchemaChange::IndexPartitions(index) => self.index_partitions(index, out),
            SchemaChange::Forget(id) => {
                self.update(id, |object| {
                    object.existence = Existence::Defined;
                    object.set_columns(None);
                    if let Definition::Relation(relation) = &mut object.definition {
                        relation.has_known_keys = false;
                    }
                });
                self.report(id, Action::Forget, out);
            }
            SchemaChange::DropTemporary => self.drop_temporary(),
        }
        applied
    }

    /// Most comments have no tags, and are no change. None counts as a write of the table.
    fn tag(&mut self, column: ObjectId, tags: Vec<String>, out: &mut Applied) {
        let old = self.column_of(column).map_or(&[][..], |entry| &entry.tags);
        let Some(owner) = self[column].owner.filter(|_| old != tags) else {
            return;
        };
        self.edit_column(column, |entry| entry.tags.clone_from(&tags));
        out.changes.push(Change {
            relation: self[owner].name.clone(),
            temporary: self[owner].is_temporary,
            action: Action::TagColumn {
                column: self[column].name.table().into(),
                tags,
            },
        });
    }

    /// Lists what happens to the relation `id`. Results say nothing of a composite type's fields.
    pub(super) fn report(&self, id: ObjectId, action: Action, out: &mut Applied) {
        if self[id].class() != ObjectClass::Relation {
            // Of a composite type, only a new name matters: the paths of earlier results have the old one.
            if let Action::RenameColumn { column, to } = action {
                out.changes.push(Change {
                    relation: self[id].name.clone(),
                    temporary: false,
                    action: Action::RenameField { field: column, to },
                });
            }
            return;
        }
        out.changes.push(Change {
            relation: self[id].name.clone(),
            temporary: self[id].is_temporary,
            action,
        });
        out.altered.push(self.stored(id));
    }

    /// Lists the creation or the drop of `id`, if it has code of its own.
    pub(super) fn report_routine(
        &self,
        id: ObjectId,
        action: fn(Signature) -> Action,
        out: &mut Applied,
    ) {
        if let Some((relation, signature)) = self.signature(id) {
            out.changes.push(Change {
                relation,
                temporary: false,
                action: action(signature),
            });
        }
    }

    /// The name and signature that results give a routine, trigger, rule, policy or event.
    pub fn signature(&self, id: ObjectId) -> Option<(RelationName, Signature)> {
        let object = &self[id];
        let mut signature = Signature::of(match &object.definition {
            Definition::Routine(routine) => match routine.kind {
                RoutineKind::Aggregate | RoutineKind::Operator => return None,
                RoutineKind::Procedure if !self.rules.has_overloads => RoutineClass::Procedure,
                RoutineKind::Procedure | RoutineKind::Function => RoutineClass::Function,
            },
            Definition::Trigger(_) => RoutineClass::Trigger,
            Definition::Rule(_) => RoutineClass::Rule,
            Definition::Policy { .. } => RoutineClass::Policy,
            Definition::Event => RoutineClass::Event,
            _ => return None,
        });
        if let Some(routine) = object.routine().filter(|_| self.rules.has_overloads) {
            signature.arguments = Some(routine.signature_text());
        }
        match object
            .owner
            .filter(|_| self.rules.is_named_within_table(object.class()))
        {
            Some(table) => {
                signature.table = Some(self[table].name.clone());
                Some((self[table].name.sibling(object.name.table()), signature))
            }
            None => Some((object.name.clone(), signature)),
        }
    }

    pub(super) fn refuse(&self, subject: ObjectId, message: String, out: &mut Applied) {
        out.refusals.push(Refusal {
            subject: Some(subject),
            ..Refusal::new(RefusalKind::Invalid, message)
        });
    }

    /// Refuses to `verb` the object `subject`, because of `dependant`.
    pub(super) fn refuse_in_use(
        &self,
        verb: &str,
        subject: ObjectId,
        dependant: ObjectId,
        out: &mut Applied,
    ) {
        let message = format!(
            "the server refuses to {verb} {}, since {} depends on it",
            self.describe(subject),
            self.describe(dependant)
        );
        out.refusals.push(Refusal {
            subject: Some(subject),
            dependant: Some(dependant),
            ..Refusal::new(RefusalKind::InUse, message)
        });
    }
}
