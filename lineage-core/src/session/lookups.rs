//! The names that a script looked up and defined, which decide what other scripts it must follow.

use hashbrown::HashSet;

use crate::name::RelationName;
use crate::result::Action;
use crate::schema::{Applied, IfExists, ObjectClass, ObjectId, Schema};
use crate::trace::Storage;

/// What one script needs of others, and what it gives them.
#[derive(Clone, Debug, Default)]
pub struct Lookups {
    /// Names that were defined when it looked.
    pub found: HashSet<RelationName>,
    /// Every name that could have been meant, where none was defined.
    pub missed: HashSet<RelationName>,
    /// The relations, routines, types and sequences that it defined.
    pub defined: HashSet<RelationName>,
    /// Those of them that it defined with OR REPLACE.
    pub replaced: HashSet<RelationName>,
    /// Those of them that a server would have refused to define, as it does if the name is taken.
    pub refused: HashSet<RelationName>,
    /// The relations that it altered or dropped.
    pub changed: HashSet<RelationName>,
}

impl Lookups {
    /// Notes one step of DDL, which gave the object `named` its name. A CREATE says what it does `if_exists`.
    pub(super) fn note_ddl(
        &mut self,
        schema: &Schema,
        named: Option<ObjectId>,
        if_exists: Option<IfExists>,
        applied: &Applied,
    ) {
        use ObjectClass::{Function, Procedure, Relation, Sequence, Type};
        // A file that starts with `DROP SCHEMA s CASCADE` does not build on the files that fill s.
        let drops_schema = applied
            .changes
            .iter()
            .any(|change| change.action == Action::DropSchema);
        for stored in &applied.altered {
            if stored.storage == Storage::Permanent && !drops_schema {
                self.changed.insert(schema.naming().key(&stored.name));
            }
        }
        if let Some(object) = named.map(|id| &schema[id])
            && matches!(
                object.class(),
                Relation | Function | Procedure | Type | Sequence
            )
            && !object.is_temporary
        {
            let name = schema.naming().key(&object.name);
            match if_exists {
                Some(IfExists::Replace) => _ = self.replaced.insert(name.clone()),
                Some(IfExists::Refuse) if !applied.refusals.is_empty() => {
                    self.refused.insert(name.clone());
                }
                _ => {}
            }
            self.defined.insert(name);
        }
    }
}
