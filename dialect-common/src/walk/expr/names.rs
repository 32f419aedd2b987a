//! What a name in an expression means: a column, a field of one, or a whole row.

use std::rc::Rc;

use lineage_core::columns::{QueryColumn, QueryColumns};
use lineage_core::diagnostics::Category;
use lineage_core::refresh::TermKind;
use lineage_core::result::EdgeKind;
use lineage_core::scope::{Binding, Found};
use lineage_core::span::Tokens;
use lineage_core::symbol::Label;
use lineage_core::trace::{Certainty, Input, NodeId};
use smallvec::SmallVec;

use crate::syntax::{Expr, Ident, Name};
use crate::walk::Walker;

/// The most parts that qualify a column: catalog, database and table.
const MAX_QUALIFIERS: u32 = 3;

#[derive(Clone, Copy)]
pub(crate) enum Meaning {
    Column(QueryColumn),
    /// A value that is computed from columns: a field or a whole row.
    Computed(NodeId),
}

impl Walker<'_> {
    /// What `name` means. If it means nothing, that is reported and the result is a constant.
    pub(crate) fn meaning(&mut self, name: Name) -> Meaning {
        let found = if name.parts == 1 {
            self.bare(name.first)
        } else {
            self.qualified(name)
        };
        if let Some(Meaning::Column(column)) = found {
            self.log_reference(column.term);
        }
        found.unwrap_or_else(|| {
            self.log_reference(None);
            let shown = self.source.shown(name);
            let lacks_table =
                name.parts > 1 && self.relations_named(name.prefix(name.parts - 1)).is_empty();
            let message = match lacks_table {
                true => format!(
                    "no relation `{}` is in scope for `{shown}`",
                    self.source.shown(name.prefix(name.parts - 1))
                ),
                false => format!("no column `{shown}` is in scope"),
            };
            self.unresolved(shown, message, name.first);
            Meaning::Computed(NodeId::CONSTANT)
        })
    }

    /// The columns of the relation that `qualifier` names, as in `t.*`.
    pub(crate) fn qualified_columns(&mut self, qualifier: Name) -> Option<Rc<QueryColumns>> {
        let columns = self.relations_named(qualifier).into_iter().next();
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
        self.relations_named(name).into_iter().next()
    }

    /// The value that holds every column of a row. It refers to none of them.
    pub(crate) fn whole_row(&mut self, columns: &[QueryColumn]) -> NodeId {
        if !self.analysis.afford(columns.len()) {
            self.log_row(&[]);
            return NodeId::CONSTANT;
        }
        self.log_row(columns);
        let listed = columns.iter().filter(|column| column.is_listed());
        self.analysis.trace.value(
            None,
            listed.map(|column| Input::new(column.value, EdgeKind::Transformation)),
        )
    }

    /// The column `ident` among `columns`.
    pub(crate) fn column_among(
        &mut self,
        columns: &QueryColumns,
        ident: Ident,
    ) -> Option<QueryColumn> {
        let label = self.label(ident);
        Found::among(columns, label.key, 0).map(|found| self.analysis.resolve(&found, label, ident))
    }

    /// The relations in scope that `qualifier` can name, nearest first.
    pub(crate) fn relations_named(&mut self, qualifier: Name) -> SmallVec<[Rc<QueryColumns>; 2]> {
        let key = self.table_key(qualifier.last());
        let (source, naming) = (self.source, *self.definitions.naming());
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
        let found: SmallVec<_> = self.scope.bindings(key, accepts).map(columns).collect();
        if !found.is_empty() {
            return found;
        }
        // `TABLES.table_name`, from information_schema.tables.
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

    pub(crate) fn lower_case_key(&mut self, ident: Ident) -> lineage_core::symbol::Symbol {
        self.analysis
            .trace
            .symbols
            .label(&self.source.identifier(ident), true)
            .key
    }

    fn bare(&mut self, ident: Ident) -> Option<Meaning> {
        let label = self.label(ident);
        let found = self.scope.column(label.key);
        if self.rules.resolution.whole_rows
            && !found.as_ref().is_some_and(Found::is_known)
            && let Some(row) = self.relations_named(Name::single(ident)).first()
        {
            let row = self.whole_row(row);
            return Some(Meaning::Computed(
                found.map_or(row, |found| self.row_or_column(row, &found, label, ident)),
            ));
        }
        if let Some(found) = found {
            let mut column = self.analysis.resolve(&found, label, ident);
            if found.certainty == Certainty::Assumed && found.is_known() {
                column.term = self.alias_or_column_term(column);
            }
            return Some(Meaning::Column(column));
        }
        let later = *self.frames.last()?.later_aliases.get(&label.key)?;
        let term = self.analysis.log_term(TermKind::LaterAlias, []);
        Some(Meaning::Column(
            QueryColumn::local(label, later).with_term(term),
        ))
    }

    /// `SELECT status FROM status`, where the table's columns are unknown.
    fn row_or_column(&mut self, row: NodeId, found: &Found, label: Label, ident: Ident) -> NodeId {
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

    fn qualified(&mut self, name: Name) -> Option<Meaning> {
        let has_fields = self.rules.resolution.bare_field_access;
        let fewest = if has_fields { 1 } else { name.parts - 1 };
        for qualifiers in (fewest..=MAX_QUALIFIERS.min(name.parts - 1)).rev() {
            let relations = self.relations_named(name.prefix(qualifiers));
            let label = self.label(name.part(qualifiers));
            if let Some(found) = relations
                .iter()
                .find_map(|columns| Found::among(columns, label.key, 0))
            {
                let column = self.analysis.resolve(&found, label, name.first);
                return Some(if qualifiers + 1 == name.parts {
                    Meaning::Column(column)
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
    fn field_of(&mut self, column: QueryColumn, name: Name, qualifiers: u32) -> Meaning {
        let path = Tokens {
            start: name.part(qualifiers) + 1,
            ..name.tokens()
        };
        self.log_field(column, path);
        Meaning::Computed(
            self.analysis
                .trace
                .value(None, [Input::new(column.value, EdgeKind::Transformation)]),
        )
    }
}
