//! Where a statement names a variable: of its routine, or of its session.

use std::rc::Rc;

use lineage_core::analysis::MentionKind;
use lineage_core::columns::{QueryColumn, QueryColumns, QueryRelation};
use lineage_core::diagnostics::Category;
use lineage_core::fields::{FieldMap, Key};
use lineage_core::result::EdgeKind;
use lineage_core::routine::{Bindings, Flow, Value};
use lineage_core::schema::RefusalKind;
use lineage_core::scope::AliasRule;
use lineage_core::span::TokenIndex;
use lineage_core::trace::{Certainty, Input, NodeId};
use lineage_core::typing::ValueType;

use super::run::{Declared, PIECE_MARK, Shape, Variables, pieces_in};
use crate::body::NameConflict;
use crate::syntax::{Expr, Ident, Name};
use crate::walk::Walker;
use crate::walk::expr::ResolvedName;
use crate::walk::typing::fields_of;

/// A variable that a name starts with.
pub(crate) struct NamedVariable<'a> {
    pub variables: &'a Variables,
    pub declared: &'a Declared,
    /// The rest of the name, which is a field.
    pub fields: Vec<String>,
}

impl NamedVariable<'_> {
    pub fn value(&self) -> &Value {
        &self.variables.get(self.declared).value
    }

    /// The sources of what the name means, unless the variable is known to have no such field.
    pub fn flow(&self) -> Option<Flow> {
        let Some((field, inner)) = self.fields.split_first() else {
            return Some(self.value().packed());
        };
        let mut flow = self.value().field(field)?;
        for name in inner {
            let taken = FieldMap::take(vec![Key::Field(name.as_str().into())]);
            flow = flow.mapped(&taken, EdgeKind::Transformation);
        }
        Some(flow)
    }
}

impl<'a> Walker<'a> {
    /// The variable that `name` starts with, whether or not a column wins over it.
    pub(crate) fn named_variable(&self, name: Name) -> Option<NamedVariable<'a>> {
        let variables = self.variables?;
        let mut parts: Vec<String> = name
            .places()
            .map(|place| self.source.variable_key(place))
            .collect();
        let (declared, length) = variables.find(&parts)?;
        Some(NamedVariable {
            variables,
            declared,
            fields: parts.split_off(length),
        })
    }

    /// The variable that `name` means, unless a column wins over it.
    pub(crate) fn meant_variable(&mut self, name: Name) -> Option<NamedVariable<'a>> {
        let variable = self.named_variable(name)?;
        let yields = match name.parts {
            1 => {
                variable.variables.conflict != NameConflict::UseVariable
                    && self.is_known_column(name.first)
            }
            _ => !self.relations_named(name.prefix(name.parts - 1)).is_empty(),
        };
        (!yields).then_some(variable)
    }

    /// What `name` means, if that is a variable of the routine or may be one.
    pub(crate) fn resolve_variable(&mut self, name: Name) -> Option<ResolvedName> {
        let variable = self.named_variable(name)?;
        let conflict = variable.variables.conflict;
        let is_meant = self.meant_variable(name).is_some();
        // The name of an output wins in ORDER BY and GROUP BY, before any variable is thought of.
        let is_ambiguous = !is_meant
            && name.parts == 1
            && conflict == NameConflict::Error
            && self.scope.alias_rule() == AliasRule::Hidden;
        if !is_meant && !is_ambiguous {
            return None;
        }
        let label = self.label(name.last());
        let mut value = self.read_variable(&variable, name);
        let found = self.scope.column(label.key).filter(|_| name.parts == 1);
        let is_one_of = |node, certainty| Input {
            certainty,
            ..Input::new(node, EdgeKind::Identity)
        };
        match found {
            Some(found) if is_ambiguous => {
                let column = self.analysis.resolve(&found, label, name.first).value;
                let shown = self.source.shown(name);
                let message = format!("`{shown}` could be a variable or a column");
                self.analysis
                    .reject(Category::Ambiguous, Some(shown), message, name.first);
                value = self.analysis.trace.value(
                    None,
                    [value, column].map(|node| is_one_of(node, Certainty::Ambiguous)),
                );
            }
            // Among unknown columns there may be one of this name, which would win.
            Some(_) if conflict == NameConflict::UseColumn => {
                value = self
                    .analysis
                    .trace
                    .value(None, [is_one_of(value, Certainty::Assumed)])
            }
            _ => {}
        }
        Some(ResolvedName::Column(QueryColumn::local(label, value)))
    }

    /// The fields of the record `name`.
    pub(crate) fn record_variable(&mut self, name: Name) -> Option<Rc<QueryColumns>> {
        let variable = self
            .meant_variable(name)
            .filter(|variable| variable.fields.is_empty())?;
        self.fields_of_variable(&variable)
    }

    /// Whether the variable `name` holds a row now. One of an unknown type may not.
    pub(crate) fn is_record(&self, name: Name) -> bool {
        self.named_variable(name)
            .is_some_and(|variable| matches!(variable.value(), Value::Row(_)))
    }

    /// The transition table `ident`.
    pub(crate) fn transition_table(&mut self, ident: Ident) -> Option<QueryRelation> {
        let table = self.variables?.table(&self.source.identifier(ident))?;
        let columns = self
            .analysis
            .retrace_fields(&table.value.clone().into_fields(), &Bindings::new());
        Some(QueryRelation::constant(columns))
    }

    /// The parameter `$1` at `place`, or the `?` there, which is numbered by its order.
    pub(super) fn numbered_parameter(&self, place: TokenIndex) -> Option<NamedVariable<'a>> {
        let variables = self.variables?;
        let name = match self.source.word(place) {
            "?" => format!(
                "${}",
                (0..=place)
                    .filter(|&other| self.source.word(other) == "?")
                    .count()
            ),
            word if word.starts_with('$') => word.to_owned(),
            _ => return None,
        };
        Some(NamedVariable {
            variables,
            declared: variables.find(&[name])?.0,
            fields: Vec::new(),
        })
    }

    /// Adds the sources of a parameter, or of the computed pieces in a string of dynamic SQL.
    pub(crate) fn gather_within_body(&mut self, expr: &Expr, kind: EdgeKind) {
        let Some(variables) = self.variables else {
            return;
        };
        match *expr {
            Expr::Parameter(place) => {
                if let Some(parameter) = self.numbered_parameter(place) {
                    let value = self.read_variable(&parameter, Name::single(place));
                    self.add_input(value, kind);
                }
            }
            Expr::Literal(place) if !variables.pieces.is_empty() => {
                let text = self.source.string(place);
                let is_whole = text.starts_with(PIECE_MARK)
                    && text.ends_with(PIECE_MARK)
                    && pieces_in(&text).count() == 1;
                for flow in pieces_in(&text).filter_map(|index| variables.pieces.get(index)) {
                    let value = self.analysis.retrace(flow, &Bindings::new());
                    self.add_input(
                        value,
                        if is_whole {
                            kind
                        } else {
                            kind.max(EdgeKind::Transformation)
                        },
                    );
                }
            }
            _ => {}
        }
    }

    /// Lets the rows of the cursor in `WHERE CURRENT OF cursor` decide those of the statement.
    pub(crate) fn at_row_of_cursor(&mut self, cursor: Ident) {
        let Some(variables) = self.variables else {
            return;
        };
        if let Some(declared) = variables.cursor(&self.source.variable_key(cursor)) {
            let rows = variables
                .get(declared)
                .value
                .whole()
                .filtered(|_, kind| kind.decides_rows());
            let rows = self.analysis.retrace(&rows, &Bindings::new());
            self.rows().evaluate(rows);
        }
    }

    pub(super) fn fields_of_variable(
        &mut self,
        variable: &NamedVariable,
    ) -> Option<Rc<QueryColumns>> {
        if variable.declared.shape == Shape::Scalar {
            return None;
        }
        let fields = variable.value().clone().into_fields();
        let mut columns = self.analysis.retrace_fields(&fields, &Bindings::new());
        if let Some(row_type) = variable
            .declared
            .data_type
            .as_ref()
            .filter(|_| self.types.are_wanted)
        {
            let declared = fields_of(self.session, self.dialect, row_type);
            for column in columns.iter_mut().filter(|column| !column.is_unknown()) {
                let data_type =
                    declared.type_of(self.analysis.trace.symbols.get(column.name.shown));
                column.value = self.with_type(column.value, data_type.into());
            }
        }
        Some(Rc::new(columns.into()))
    }

    fn is_known_column(&mut self, ident: Ident) -> bool {
        let key = self.label(ident).key;
        self.scope.column(key).is_some_and(|found| found.is_known())
    }

    fn read_variable(&mut self, variable: &NamedVariable, name: Name) -> NodeId {
        let key = (variable.declared.slot, variable.fields.clone());
        if let Some(&value) = self.variable_values.get(&key) {
            return value;
        }
        let Some(flow) = variable.flow() else {
            let shown = self.source.shown(name);
            let message = format!(
                "`{}` has no field `{}`",
                variable.declared.name, variable.fields[0]
            );
            // MySQL looks the fields of NEW and OLD up when a trigger is defined.
            if !self.rules.routines.triggers_return_rows {
                self.analysis
                    .refuse(RefusalKind::Malformed, message.clone(), name.first);
            }
            self.unresolved(shown, message, name.first);
            return NodeId::CONSTANT;
        };
        // The definition of a trigger depends on the columns that it names through NEW and OLD.
        if let (Some(table), "new" | "old", Some(field)) = (
            &variable.variables.row_table,
            &*variable.declared.name,
            variable.fields.first(),
        ) {
            let listed = self.session.schema.relation(table).columns;
            let listed = listed
                .iter()
                .flat_map(|columns| columns.iter())
                .find(|column| self.session.naming().same_column(&column.name, field));
            let column = self
                .analysis
                .column_label(listed.map_or(field, |column| &column.name));
            let table = self.analysis.trace.relation(table);
            let leaf = self.analysis.trace.column(table, column);
            self.analysis.refer(leaf, MentionKind::Name, name.first);
        }
        let mut value = self.analysis.retrace(&flow, &Bindings::new());
        if self.analysis.trace.builds_rows() {
            let mut value_type = ValueType::from(variable.declared.data_type.clone());
            for field in &variable.fields {
                value_type = self.field_type(&value_type, field);
            }
            value = self.as_declared(value, value_type.known());
        }
        self.variable_values.insert(key, value);
        value
    }
}
