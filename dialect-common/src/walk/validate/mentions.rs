//! The objects that a statement only mentions: in GRANT or COMMENT, in a minor action of ALTER, or in a string.

use lineage_core::name::RelationName;
use lineage_core::result::StatementKind;
use lineage_core::schema::{Object, ObjectClass, ObjectId, RefusalKind};
use lineage_core::span::TokenIndex;

use crate::lex::TokenKind;
use crate::parse::Hooks;
use crate::source::{Source, dotted_name};
use crate::stack;
use crate::syntax::{Expr, Ident, ObjectName};
use crate::walk::Walker;

impl Walker<'_> {
    /// Judges a statement that defines nothing. Only a check pays for parsing it.
    pub(crate) fn validate_skipped(&mut self) {
        if let Some(what) = self.dialect.restrictions().unfollowed_drop(self.source) {
            self.analysis.is_inert = false;
            self.not_modelled(what, 0);
        }
        for object in self.required_objects() {
            let earlier = self.analysis.refusals.len();
            self.require_object(&object);
            let name = object.table.unwrap_or(object.name);
            let parts: Vec<String> = name.places().map(|part| self.text_of(part)).collect();
            self.doubt_missing_since(earlier, &parts);
        }
    }

    /// Judges an action that needs a column, constraint, index, trigger or rule of `table`.
    pub(crate) fn require_part(&mut self, table: ObjectId, class: ObjectClass, name: Ident) {
        let schema = &self.session.schema;
        let text = self.text_of(name);
        let message = format!("{} has no {} {text}", schema[table].name, class.noun());
        match class {
            ObjectClass::Constraint | ObjectClass::Index => {
                _ = self.find_part(table, class, name, false)
            }
            ObjectClass::Column => {
                if schema[table].columns().is_some() && schema.column(table, &text).is_none() {
                    self.analysis.refuse(RefusalKind::Unresolved, message, name);
                }
            }
            _ => {
                // A partition has the triggers of its parent.
                let mut tables = schema.ancestors(table).into_iter().chain([table]);
                if !tables.any(|table| schema.find(class, Some(table), &[&text].into()).is_some()) {
                    self.analysis
                        .refuse(RefusalKind::Missing(class), message, name);
                }
            }
        }
    }

    /// `'s.t'::regclass` is looked up once, and a view holds what it names.
    pub(crate) fn validate_regclass(&mut self, string: &Expr) {
        if let Some((id, place)) = self.relation_in_string(string) {
            self.note_use(id, place);
        }
    }

    /// `pg_get_serial_sequence('t', 'a')` looks its column up each time that it runs.
    pub(crate) fn validate_column_in_strings(&mut self, table: &Expr, column: &Expr) {
        let runs_now = !matches!(
            self.analysis.kind,
            StatementKind::CreateTable | StatementKind::CreateView | StatementKind::AlterTable
        );
        if runs_now
            && let Some((table, _)) = self.relation_in_string(table)
            && let &Expr::Literal(place) = column
        {
            let schema = &self.session.schema;
            let name = self.source.string(place);
            if schema[table].columns().is_some() && schema.column(table, &name).is_none() {
                let message = format!("{} has no column `{name}`", schema[table].name);
                self.analysis
                    .refuse(RefusalKind::Unresolved, message, place);
            }
        }
    }

    /// Once `extension` has moved to another schema, its `member` needs that one in its name or in the search path.
    pub(crate) fn require_extension_in_reach(&mut self, extension: ObjectId, member: Ident) {
        let schema = &self.session.schema;
        let Some(needed) = schema[extension].dependencies.first() else {
            return;
        };
        let home = schema[needed.on].name.table();
        let is_in_reach = match self.source.word(member.wrapping_sub(1)) {
            "." => self.source.identifier(member - 2) == home,
            _ => {
                home == "pg_catalog"
                    || self
                        .session
                        .search_path
                        .schemas
                        .iter()
                        .any(|own| own == home)
            }
        };
        if !is_in_reach {
            let message = format!(
                "{} of {} is in the schema {home}",
                self.text_of(member),
                schema.describe(extension)
            );
            self.suspect(message, member);
        }
    }

    /// Takes what the refusals from `earlier` on miss to be there after all, if the server or an extension may define it.
    pub(crate) fn doubt_missing_since(&mut self, earlier: usize, parts: &[String]) {
        if self.analysis.refusals.len() == earlier || !self.may_be_defined_elsewhere(parts) {
            return;
        }
        for (refusal, _) in &mut self.analysis.refusals[earlier..] {
            if matches!(refusal.kind, RefusalKind::Missing(_)) {
                refusal.kind = RefusalKind::Suspected;
            }
        }
    }

    fn may_be_defined_elsewhere(&self, parts: &[String]) -> bool {
        let rules = &self.rules.schema;
        let is_unknown_extension = |(_, object): (ObjectId, &Object)| {
            object.class() == ObjectClass::Extension && !rules.knows_extension(object.name.table())
        };
        let Some((last, qualifiers)) = parts.split_last() else {
            return true;
        };
        let namespace: RelationName = qualifiers.iter().cloned().collect();
        let is_of_server = |part: &String| part.starts_with("pg_") || part == "information_schema";
        parts.iter().any(is_of_server)
            || !qualifiers.is_empty() && !self.session.may_have_namespace(&namespace)
            || rules.extension_of(last).is_some()
            || self.session.schema.objects().any(is_unknown_extension)
    }

    /// The table, index or sequence that a string names, with the place of that.
    fn relation_in_string(&mut self, string: &Expr) -> Option<(ObjectId, TokenIndex)> {
        let &Expr::Literal(place) = string else {
            return None;
        };
        let text = self.source.string(place);
        // A number is the relation's id, and dynamic SQL may have computed a part of the name.
        let is_name = |first: char| first.is_alphabetic() || first == '"' || first == '_';
        if self.source.kind(place) != TokenKind::String
            || !text.starts_with(is_name)
            || !text.is_ascii()
        {
            return None;
        }
        let parts = dotted_name(&text, self.rules)?;
        let earlier = self.analysis.refusals.len();
        let id =
            self.require_relation(&parts.iter().map(String::as_str).collect::<Vec<_>>(), place);
        self.doubt_missing_since(earlier, &parts);
        Some((id?, place))
    }

    /// What has this name among those that PostgreSQL counts as relations.
    fn require_relation(&mut self, parts: &[&str], place: TokenIndex) -> Option<ObjectId> {
        let resolved = self.session.resolve_optional(parts);
        if resolved.is_defined {
            return Some(self.session.schema.relation_id(&resolved.stored));
        }
        let classes = [ObjectClass::Sequence, ObjectClass::Index, ObjectClass::Type];
        let id = classes
            .into_iter()
            .find_map(|class| self.session.resolve_object(class, parts));
        if id.is_none() && resolved.error.is_none() {
            self.refuse_missing_parts(ObjectClass::Relation, parts, place);
        }
        id
    }

    fn require_object(&mut self, object: &ObjectName) {
        let name = object.table.unwrap_or(object.name);
        if object.table.is_none() && object.class != ObjectClass::Relation {
            // The type may be that of a table's rows.
            if object.class != ObjectClass::Type || !self.resolve_optional(name).is_defined {
                self.find_object(object, false);
            }
            return;
        }
        let source = self.source;
        let table = source.with_parts(name, |parts| self.require_relation(parts, name.first));
        if let Some(table) = table.filter(|_| object.table.is_some()) {
            self.require_part(table, object.class, object.name.last());
        }
    }

    /// Parses the statement, which its first words have had skipped. One in a form that is not known needs nothing.
    fn required_objects(&self) -> Vec<ObjectName> {
        let limits = &self.settings.limits;
        let mut source = Source::built(
            self.source.text(),
            self.source.start(),
            self.client.lexical,
            self.rules,
        );
        // Places would differ once a client's variable has been put in.
        if source.end() != self.source.end() || source.measure(limits).is_err() {
            return Vec::new();
        }
        stack::fitting(source.stack_room(), || {
            let hooks = Hooks::new(source, self.dialect, limits.nesting);
            let objects = hooks.read(|parser| self.dialect.restrictions().required_objects(parser));
            objects.unwrap_or_default()
        })
    }
}
