//! What a name in an expression means: a column, a field of one, or a whole row.

use std::rc::Rc;

use lineage_core::columns::{QueryColumn, QueryColumns};
use lineage_core::diagnostics::Category;
use lineage_core::fields::FieldMap;
use lineage_core::refresh::TermKind;
use lineage_core::result::EdgeKind;
use lineage_core::scope::{Binding, NameMatch};
use lineage_core::span::Tokens;
use lineage_core::symbol::{Label, Symbol};
use lineage_core::trace::{Certainty, Input, NodeId};
use smallvec::SmallVec;

use crate::syntax::{Call, Callee, Expr, Ident, Name};
use crate::walk::Walker;
use crate::walk::typing::Fields;

/// The most parts that qualify a column: catalog, database and table.
const MAX_QUALIFIERS: u32 = 3;

/// What a name in an expression means.
#[derive(Clone, Copy)]
pub(crate) enum ResolvedName {
    Column(QueryColumn),
    /// A value that is computed from columns: a field or a whole row.
    Computed(NodeId),
}

impl ResolvedName {
    pub fn value(self) -> NodeId {
        match self {
            Self::Column(column) => column.value,
            Self::Computed(node) => node,
        }
    }
}

impl Walker<'_> {
    /// What `name` means. If it means nothing, that is reported and the result is a constant.
    pub(crate) fn resolve_name(&mut self, name: Name) -> ResolvedName {
        let resolved = if let Some(variable) = self.resolve_variable(name) {
            Some(variable)
        } else if name.parts == 1 {
            self.resolve_bare_name(name.first)
        } else {
            self.resolve_qualified_name(name)
        };
        let Some(resolved) = resolved.or_else(|| self.call_on_row(name)) else {
            self.report_unknown_name(name);
            self.log_reference(None);
            return ResolvedName::Computed(NodeId::CONSTANT);
        };
        // A field or a whole row has logged itself.
        if let ResolvedName::Column(column) = resolved {
            self.log_reference(column.term);
        }
        resolved
    }

    /// The value of the known column that `name` surely means. Nothing is recorded or reported.
    pub(crate) fn peek_column(&mut self, name: Name) -> Option<NodeId> {
        let key = self.label(name.last()).key;
        let found = match name.parts {
            1 => self.scope.column(key)?,
            _ => NameMatch::among(
                self.relations_named(name.prefix(name.parts - 1)).first()?,
                key,
                0,
            )?,
        };
        (found.certainty == Certainty::Certain && found.is_known())
            .then(|| found.candidates[0].value)
    }

    fn report_unknown_name(&mut self, name: Name) {
        let shown = self.source.shown(name);
        let qualifier = name.prefix(name.parts - 1);
        let message = if name.parts > 1 && self.relations_named(qualifier).is_empty() {
            let qualifier = self.source.shown(qualifier);
            format!("no relation `{qualifier}` is in scope for `{shown}`")
        } else {
            format!("no column `{shown}` is in scope")
        };
        self.unresolved(shown, message, name.first);
    }

    /// The columns of the relation that `qualifier` names, as in `t.*`.
    pub(crate) fn qualified_columns(&mut self, qualifier: Name) -> Option<Rc<QueryColumns>> {
        let columns = self.relations_named(qualifier).into_iter().next();
        let columns = columns.or_else(|| self.record_variable(qualifier));
        if columns.is_none() {
            let shown = self.source.shown(qualifier);
            self.unresolved(
                format!("{shown}.*"),
                format!("no relation `{shown}` is in scope"),
                qualifier.first,
            );
        }
        columns
    }

    /// The columns of the relation that `expr` is a whole row of, unless a column is known to have its name.
    pub(crate) fn as_whole_row(&mut self, expr: &Expr) -> Option<Rc<QueryColumns>> {
        let name = match *expr {
            Expr::Star(name) => name,
            Expr::Name(name) if self.rules.resolution.whole_rows && name.parts == 1 => {
                let key = self.label(name.first).key;
                Some(name)
                    .filter(|_| !self.scope.column(key).is_some_and(|found| found.is_known()))?
            }
            _ => return None,
        };
        let columns = self.relations_named(name).into_iter().next();
        columns.or_else(|| self.is_record(name).then(|| self.record_variable(name))?)
    }

    /// The value that holds every column of a row. It refers to none of them.
    pub(crate) fn whole_row(&mut self, columns: &[QueryColumn]) -> NodeId {
        if !self.analysis.afford(columns.len()) {
            self.log_row(&[]);
            return NodeId::CONSTANT;
        }
        self.log_row(columns);
        self.packed_row(columns)
    }

    /// The column `ident` among `columns`.
    pub(crate) fn column_among(
        &mut self,
        columns: &QueryColumns,
        ident: Ident,
    ) -> Option<QueryColumn> {
        let label = self.label(ident);
        NameMatch::among(columns, label.key, 0)
            .map(|found| self.analysis.resolve(&found, label, ident))
    }

    /// The relations in scope that `qualifier` can name, nearest first.
    pub(crate) fn relations_named(&mut self, qualifier: Name) -> SmallVec<[Rc<QueryColumns>; 2]> {
        let key = self.table_key(qualifier.last());
        let source = self.source;
        let naming = *self.session.naming();
        // The parts before the last must be the end of the relation's namespace: `s.t` names `db.s.t`.
        let accepts = move |namespace: &[String]| {
            let written = qualifier
                .places()
                .rev()
                .skip(1)
                .map(|place| source.identifier(place));
            written.zip(namespace.iter().rev()).all(|(written, part)| {
                let is_caseless = naming.ignore_table_case
                    || naming
                        .caseless_schema
                        .is_some_and(|schema| schema.eq_ignore_ascii_case(part));
                *part == written || (is_caseless && part.to_lowercase() == written.to_lowercase())
            })
        };
        let columns = |binding: &Binding| binding.columns.clone();
        let mut bindings: SmallVec<[&Binding; 2]> = self.scope.bindings(key, accepts).collect();
        // `s.t` passes over a nearer subquery that is called t, which is in no schema.
        if qualifier.parts > 1 && bindings.iter().any(|binding| binding.stored.is_some()) {
            bindings.retain(|binding| binding.stored.is_some());
        }
        let found: SmallVec<_> = bindings.into_iter().map(columns).collect();
        if !found.is_empty() {
            return found;
        }
        // MySQL ignores the case of some tables' names: `SELECT TABLES.table_name FROM information_schema.tables`.
        let lower = self.lower_case_key(qualifier.last());
        let is_caseless = |binding: &&Binding| {
            binding
                .stored
                .as_ref()
                .is_some_and(|name| naming.ignores_case(name))
        };
        self.scope
            .bindings(lower, accepts)
            .filter(is_caseless)
            .map(columns)
            .collect()
    }

    pub(crate) fn lower_case_key(&mut self, ident: Ident) -> Symbol {
        self.analysis
            .trace
            .symbols
            .label(&self.source.identifier(ident), true)
            .key
    }

    /// A name of one part is a known column, or else a whole row, as the t in `SELECT t FROM t` is, or else one of the
    /// unknown columns, or else a select alias that is yet to be given.
    fn resolve_bare_name(&mut self, ident: Ident) -> Option<ResolvedName> {
        let label = self.label(ident);
        let found = self.scope.column(label.key);
        if self.rules.resolution.whole_rows
            && !found.as_ref().is_some_and(NameMatch::is_known)
            && let Some(row) = self.relations_named(Name::single(ident)).first()
        {
            let row = self.whole_row(row);
            return Some(ResolvedName::Computed(
                found.map_or(row, |found| self.row_or_column(row, &found, label, ident)),
            ));
        }
        if let Some(found) = found {
            let mut column = self.analysis.resolve(&found, label, ident);
            if found.certainty == Certainty::Assumed && found.is_known() {
                column.term = self.alias_or_column_term(column);
            }
            return Some(ResolvedName::Column(column));
        }
        let later = *self.frames.last()?.later_aliases.get(&label.key)?;
        let term = self.analysis.log_term(TermKind::LaterAlias, []);
        Some(ResolvedName::Column(
            QueryColumn::local(label, later).with_term(term),
        ))
    }

    /// `SELECT status FROM status`, where the table's columns are unknown.
    fn row_or_column(
        &mut self,
        row: NodeId,
        found: &NameMatch,
        label: Label,
        ident: Ident,
    ) -> NodeId {
        // A function's unknown columns all come from its arguments, as its row does.
        if found.candidates.iter().all(|column| {
            column
                .unknown()
                .is_some_and(|unknown| unknown.owner.is_none())
        }) {
            return row;
        }
        let column = self.analysis.resolve(found, label, ident).value;
        let shown = self.source.identifier(ident).into_owned();
        let message = format!("`{shown}` could be a column or a whole row");
        self.analysis
            .diagnose(Category::Ambiguous, Some(shown), message, ident);
        let candidate = |node| Input {
            certainty: Certainty::Ambiguous,
            ..Input::new(node, EdgeKind::Identity)
        };
        self.analysis
            .trace
            .value(None, [column, row].map(candidate))
    }

    /// A name of several parts. Where a column can have fields, the longest qualifier that fits is taken:
    ///
    /// ```text
    /// a.b.c     column c of the table a.b, or else field c of column b of a, or else field b.c of column a
    /// ```
    fn resolve_qualified_name(&mut self, name: Name) -> Option<ResolvedName> {
        let has_fields = self.rules.resolution.bare_field_access;
        let fewest = if has_fields { 1 } else { name.parts - 1 };
        for qualifiers in (fewest..=MAX_QUALIFIERS.min(name.parts - 1)).rev() {
            let relations = self.relations_named(name.prefix(qualifiers));
            let label = self.label(name.part(qualifiers));
            if let Some(found) = relations
                .iter()
                .find_map(|columns| NameMatch::among(columns, label.key, 0))
            {
                let column = self.analysis.resolve(&found, label, name.first);
                return Some(if qualifiers + 1 == name.parts {
                    ResolvedName::Column(column)
                } else {
                    self.field_of(column, name, qualifiers)
                });
            }
        }
        let label = self.label(name.first);
        let found = self.scope.column(label.key)?;
        let names_relation = !self.relations_named(name.prefix(1)).is_empty();
        let is_field = match has_fields {
            // With unknown columns, `T.a` beside a relation t is more likely a slip than a struct.
            true => {
                found.is_known()
                    || !(names_relation
                        || self.scope.bindings(label.key, |_| true).next().is_some())
            }
            // `FROM unnest(items) i`: the elements may be rows, whose fields `i.f` reads.
            false => {
                self.rules.resolution.alias_names_scalar
                    && names_relation
                    && found.is_known()
                    && found.candidates[0].stored.is_none()
            }
        };
        is_field.then(|| {
            let column = self.analysis.resolve(&found, label, name.first);
            self.field_of(column, name, 0)
        })
    }

    /// The field of `column` that `name` ends with. The column is the part of `name` after its `qualifiers`.
    fn field_of(&mut self, column: QueryColumn, name: Name, qualifiers: u32) -> ResolvedName {
        let path = Tokens {
            start: name.part(qualifiers) + 1,
            ..name.tokens()
        };
        self.log_field(column, path);
        let mut field = column;
        for place in name.places().skip(qualifiers as usize + 1) {
            let row_type = self.type_of_value(field.value);
            let label = self.label(place);
            if let Fields::Known(fields) = self.fields_of_type(&row_type)
                && !fields.iter().any(|own| {
                    self.session
                        .naming()
                        .same_column(&own.name, &self.source.identifier(place))
                })
            {
                self.lacks_field(place);
                return ResolvedName::Computed(
                    self.analysis.trace.mapped(field.value, FieldMap::MIXED),
                );
            }
            field = self.field_column(field.value, &row_type, label);
        }
        ResolvedName::Computed(field.value)
    }

    /// `t.f`, where t has no column f, is `f(t)`.
    fn call_on_row(&mut self, name: Name) -> Option<ResolvedName> {
        let row = name.prefix(name.parts - 1);
        if !self.rules.resolution.whole_rows
            || name.parts == 1
            || self.relations_named(row).is_empty()
        {
            return None;
        }
        let function = name.last();
        let is_built_in = self
            .rules
            .resolution
            .row_functions
            .contains(&self.source.word(function));
        if !is_built_in && self.function_of_one(function).is_none() {
            return None;
        }
        let call = Call {
            args: vec![Expr::Star(row)],
            ..Call::new(Callee::Written(Name::single(function)))
        };
        let value = self.computed(None, |walker| walker.gather_call(&call, EdgeKind::Identity));
        Some(ResolvedName::Computed(value))
    }
}
