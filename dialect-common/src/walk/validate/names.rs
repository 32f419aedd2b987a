//! The functions, types and fields that a statement names, and that its lineage can do without.

use lineage_core::data_type::TypeFamily;
use lineage_core::schema::{Argument, ObjectClass, ObjectId, RefusalKind};
use lineage_core::span::TokenIndex;

use crate::syntax::{Call, Callee, Expr, Ident, Name};
use crate::walk::Walker;

impl Walker<'_> {
    /// Judges a call of a routine of this `class`, which can mean any of `called`.
    pub(crate) fn validate_call(&mut self, call: &Call, class: ObjectClass, called: &[ObjectId]) {
        let (Some(_), Callee::Written(name)) = (&self.uses, call.callee) else {
            return;
        };
        let shown = || self.source.shown(name);
        let is_built_in = class == ObjectClass::Function && self.built_in(name).is_some();
        match called {
            [] if is_built_in => self.validate_built_in(call, name),
            [] if !self.overloads(class, name).is_empty() => {
                let message = format!(
                    "no {} {} takes these arguments",
                    class.noun(),
                    self.source.shown(name)
                );
                // A function that nothing here defines may take them.
                match self.rules.schema.has_overloads {
                    true => self.suspect(message, name.first),
                    false => self.refuse(message, name.first),
                }
            }
            // No procedure is built in.
            [] if class == ObjectClass::Procedure => self.refuse_missing(class, name),
            [] => self.validate_unknown(class, name),
            [first, second, ..] if self.take_arguments_alike(call, [*first, *second]) => self
                .refuse(
                    format!("the call of {} fits several routines equally", shown()),
                    name.first,
                ),
            _ => {}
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
        let message = format!("there is no {} {}", class.noun(), self.source.shown(name));
        if is_gone {
            self.analysis.refuse(RefusalKind::Gone, message, name.first);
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
        let data_type = self
            .known_type_of(row)
            .filter(|known| known.element().is_none());
        let schema = &mut self.session.schema;
        let owner = data_type.and_then(|known| schema.object_of_type(&known));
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

    /// `sum(a)` needs a number, and `lower(a)` a string.
    fn validate_built_in(&mut self, call: &Call, name: Name) {
        use TypeFamily::{Boolean, Date, Fraction, Integer, Text};
        let (Some(argument), false) = (call.args.first(), self.rules.resolution.converts_freely)
        else {
            return;
        };
        let unfit: &[TypeFamily] = match self.source.word(name.last()) {
            "sum" | "avg" | "round" | "abs" | "ceil" | "floor" => &[Text, Boolean, Date],
            "lower" | "upper" | "length" | "trim" | "btrim" | "replace" | "split_part" => {
                &[Integer, Fraction, Boolean, Date]
            }
            _ => return,
        };
        if let Some(given) = self
            .known_type_of(argument)
            .filter(|given| unfit.contains(&given.family()))
        {
            self.suspect(
                format!("{} takes no {given}", self.source.shown(name)),
                name.first,
            );
        }
    }

    /// Whether two routines want the same types for the arguments of `call`, as `f(int)` and `f(int, int DEFAULT 0)` do.
    fn take_arguments_alike(&self, call: &Call, routines: [ObjectId; 2]) -> bool {
        let mut arguments = vec![Argument::default(); call.args.len()];
        for &(index, name) in &call.arg_names {
            arguments[index].name = Some(self.text_of(name));
        }
        let schema = &self.session.schema;
        let [first, second] = routines.map(|id| {
            let routine = schema[id].routine()?;
            let slots = routine.match_arguments(&arguments)?.into_iter();
            let wanted = slots.map(|slot| {
                Some(
                    routine.parameters[slot]
                        .data_type
                        .as_ref()?
                        .without_modifier(),
                )
            });
            Some((
                schema[id].name.namespace(),
                wanted.collect::<Option<Vec<_>>>()?,
            ))
        });
        first.is_some() && first == second
    }
}
