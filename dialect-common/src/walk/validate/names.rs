//! The functions, types and fields that a statement names, and that its lineage can do without.

use lineage_core::schema::{ObjectClass, ObjectId, RefusalKind};
use lineage_core::span::TokenIndex;
use lineage_core::typing::ValueType;

use crate::syntax::{Call, Callee, Expr, Ident, Insert, Name};
use crate::walk::Walker;
use crate::walk::stored::Target;

impl Walker<'_> {
    /// Judges the name in a call of a routine of this `class`, which can mean any of `called`.
    pub(crate) fn validate_call(&mut self, call: &Call, class: ObjectClass, called: &[ObjectId]) {
        let (Some(_), Callee::Written(name)) = (&self.uses, call.callee) else {
            return;
        };
        if !called.is_empty()
            || (class == ObjectClass::Function && self.is_own_function(name, call))
        {
            return;
        }
        if !self.overloads(class, name).is_empty() {
            // Where there are overloads, the types of the arguments tell more.
            if !self.rules.schema.has_overloads {
                let message = format!(
                    "no {} {} takes these arguments",
                    class.noun(),
                    self.source.shown(name)
                );
                self.refuse(message, name.first);
            }
        } else if class == ObjectClass::Procedure {
            self.refuse_missing(class, name);
        } else {
            self.validate_unknown(class, name);
        }
    }

    /// Judges the name of a routine or type that no DDL defines. It may be built in, or belong to an extension.
    pub(crate) fn validate_unknown(&mut self, class: ObjectClass, name: Name) {
        if self.uses.is_none() || self.note_extension_of(name.last()) || !self.session.has_journal()
        {
            return;
        }
        let is_gone = self
            .source
            .with_parts(name, |parts| self.session.is_gone(class, parts));
        // A schema of which nothing is known, such as a platform's `auth`, may hold anything.
        let namespace = self.full_name(name).namespace().iter().cloned().collect();
        let member = self.source.identifier(name.last());
        let is_listed_nowhere = self
            .rules
            .schema
            .signatures
            .is_some_and(|signatures| !signatures.has_type(&member))
            && self.rules.schema.extension_of(&member).is_none()
            && self.session.may_have_namespace(&namespace);
        if is_gone || is_listed_nowhere {
            self.refuse_missing(class, name);
        }
    }

    /// Whether `name` is a function of the server's, or a type, which a call of its name casts to.
    fn is_own_function(&mut self, name: Name, call: &Call) -> bool {
        let is_listed = |word| {
            self.rules.schema.signatures.is_some_and(|signatures| {
                signatures.has_function(word) || self.dialect.is_scalar_type(word)
            })
        };
        self.is_built_in(name, call.args.len())
            || self.extension_function(name, call.args.len()).is_some()
            || self.string_use(name, call).is_some()
            || self.built_in_name(name).is_some_and(is_listed)
            || self.resolve_object(ObjectClass::Type, name).is_some()
    }

    /// In `INSERT INTO t SELECT ... FROM u ON DUPLICATE KEY UPDATE n = n + 1`, the last n is ambiguous if u has one too.
    /// The target must not be in scope yet.
    pub(crate) fn validate_upsert_names(&mut self, insert: &Insert, target: &Target) {
        let Some(conflict) = insert
            .conflict
            .as_ref()
            .filter(|conflict| conflict.sees_source && self.session.has_journal())
        else {
            return;
        };
        let mut pending: Vec<&Expr> = conflict
            .assignments
            .iter()
            .map(|assignment| &assignment.value.expr)
            .collect();
        while let Some(expr) = pending.pop() {
            pending.extend(expr.children());
            if let &Expr::Name(name) = expr
                && name.parts == 1
                && self.named_variable(name).is_none()
                && self.peek_column(name).is_some()
                && !target
                    .relation
                    .columns
                    .named(self.label(name.first).key, 0)
                    .is_empty()
            {
                // After GROUP BY or DISTINCT the server no longer sees the query's tables.
                self.suspect(
                    format!(
                        "`{}` could be the target's or the query's",
                        self.source.shown(name)
                    ),
                    name.first,
                );
            }
        }
    }

    /// Notes the use of the extension that has a type, function or operator class `name`. Returns whether one does.
    pub(crate) fn note_extension_of(&mut self, name: Ident) -> bool {
        let member = self.source.identifier(name);
        let Some(extension) = self.rules.schema.extension_of(&member) else {
            return false;
        };
        let schema = &self.session.schema;
        let id = schema.find(ObjectClass::Extension, None, &[extension].into());
        if schema.is_gone(ObjectClass::Extension, None, &[extension].into()) {
            self.suspect(format!("{member} needs the extension {extension}"), name);
        }
        if let Some(id) = id {
            self.note_use(id, name);
            self.require_extension_in_reach(id, name);
        }
        id.is_some()
    }

    /// `(place).zip` needs the field zip of the type of place, and a view holds that field.
    pub(crate) fn validate_field(&mut self, row: &Expr, field: Option<Ident>) {
        let (Some(_), Some(field)) = (&self.uses, field) else {
            return;
        };
        let row_type = self.type_of(row);
        self.validate_field_of(&row_type, field);
    }

    /// As [`Walker::validate_field`], for a value of `row_type`.
    pub(crate) fn validate_field_of(&mut self, row_type: &ValueType, field: Ident) {
        let data_type =
            (row_type.known()).filter(|known| self.uses.is_some() && known.element().is_none());
        let schema = &mut self.session.schema;
        let owner = data_type.and_then(|known| schema.object_of_type(known));
        let Some(owner) = owner.filter(|&id| schema[id].columns().is_some()) else {
            return;
        };
        let name = self.source.identifier(field);
        if schema.column(owner, &name).is_some() {
            let id = schema.column_id(owner, &name);
            self.note_use(id, field);
        } else {
            // `(row).f` can also call the function f.
            let message = format!("{} has no field {name}", schema.describe(owner));
            self.suspect(message, field);
        }
    }

    /// Records that the server may refuse the statement. That counts only if it did not before a migration.
    pub(crate) fn suspect(&mut self, message: String, place: TokenIndex) {
        self.analysis.refuse(RefusalKind::Suspected, message, place);
    }
}
