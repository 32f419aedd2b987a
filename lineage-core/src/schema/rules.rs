//! Where servers differ in what DDL does.

use super::ObjectClass;
use crate::catalog::SystemTables;
use crate::typing::Signatures;

/// A dialect's rules for definitions.
#[derive(Clone, Copy, Debug, Default)]
pub struct SchemaRules {
    /// A view holds on to what it reads: it follows a rename, and stops a drop. Otherwise it holds only names.
    pub views_hold_objects: bool,
    /// Tables, indexes, sequences and types share one set of names in each schema, and the server makes up names
    /// such as `t_a_key`. Otherwise each table names its own indexes, after their first column.
    pub indexes_are_relations: bool,
    /// Each table has its own names for triggers. Otherwise each database has.
    pub triggers_named_within_table: bool,
    /// Routines of one name differ by the types of their parameters.
    pub has_overloads: bool,
    /// A table's CHECKs, defaults, generated columns and index expressions are kept as text, so a column that one
    /// of them names cannot be renamed.
    pub expressions_hold_names: bool,
    /// An index loses a column that is dropped and keeps the others. Otherwise it goes with any of them.
    pub indexes_shrink: bool,
    /// A foreign key needs an index on its own columns, which the server makes, and the same types on both sides.
    pub foreign_keys_need_index: bool,
    /// `ALTER TABLE t RENAME TO t` is refused, and so is the like for any object.
    pub renames_need_new_name: bool,
    /// Lines of `extension|names`, with the types, functions and operator classes of well-known extensions.
    pub extensions: &'static str,
    /// The server's own types, casts, operators and functions. One that converts any value as it needs to has none listed.
    pub signatures: Option<&'static Signatures>,
    /// The server's own tables.
    pub system_tables: Option<&'static SystemTables>,
}

impl SchemaRules {
    /// Whether the server refuses values whose types do not fit, and does not convert them as it needs to.
    pub fn has_strict_types(&self) -> bool {
        self.signatures.is_some()
    }

    /// The well-known extension that defines `member`.
    pub fn extension_of(&self, member: &str) -> Option<&'static str> {
        let mut lines = self
            .extensions
            .lines()
            .filter_map(|line| line.split_once('|'));
        let found = lines.find(|(_, names)| {
            names.contains(member) && names.split(' ').any(|name| name == member)
        });
        found.map(|(extension, _)| extension)
    }

    /// Whether it is known what `extension` defines.
    pub fn knows_extension(&self, extension: &str) -> bool {
        let mut lines = self
            .extensions
            .lines()
            .filter_map(|line| line.split_once('|'));
        lines.any(|(known, _)| known == extension)
    }

    /// Whether two tables may each have an object of this class with one name.
    pub fn is_named_within_table(&self, class: ObjectClass) -> bool {
        match class {
            ObjectClass::Index => !self.indexes_are_relations,
            ObjectClass::Trigger => self.triggers_named_within_table,
            ObjectClass::Sequence => false,
            _ => true,
        }
    }
}
