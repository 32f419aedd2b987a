//! COPY, LOAD and EXPORT, which connect the fields of a file or topic with a table.

use std::sync::Arc;

use lineage_core::columns::{Presence, QueryColumn, QueryRelation};
use lineage_core::diagnostics::Clause;
use lineage_core::refresh::WriteMode;
use lineage_core::result::{EdgeKind, FileFields, Op};
use lineage_core::routine::Texts;
use lineage_core::schema::RowEvent;
use lineage_core::scope::{AliasRule, NameMatch};
use lineage_core::span::{TokenIndex, Tokens};
use lineage_core::symbol::Label;
use lineage_core::trace::{Certainty, Input, NodeId, Step, StoredId};

use crate::lex::TokenKind;
use crate::syntax::{Ident, Load, LoadSource, Name};
use crate::walk::Walker;
use crate::walk::routine::RowWrite;
use crate::walk::stored::Target;

impl Walker<'_> {
    pub fn load(&mut self, load: &Load) {
        self.within_level(|walker| walker.load_table(load));
    }

    /// Writes `relation` to a file or bucket, whose fields take the names of its columns.
    pub fn export(&mut self, relation: &QueryRelation, location: &str) {
        let id = self.external(location);
        self.write_as_named(id, relation);
        self.record_program(id);
        let file = self.analysis.trace.stored(id).name.clone();
        let fields = self.field_names(&relation.columns);
        self.analysis
            .files
            .insert(FileFields::written(file, fields));
    }

    fn field_names(&self, columns: &[QueryColumn]) -> Vec<Arc<str>> {
        let name = |column: &QueryColumn| match column.is_unknown() {
            true => "*".into(),
            false => self.analysis.trace.symbols.get(column.name.shown).into(),
        };
        columns.iter().map(name).collect()
    }

    /// Records the order in which `load` takes the fields of its files.
    fn record_field_order(&mut self, load: &Load, target: &Target) {
        let LoadSource::Locations(locations) = &load.from else {
            return;
        };
        let columns = match &load.fields {
            None => stored_columns(target),
            Some(places) => places
                .iter()
                .map(|&place| QueryColumn::local(self.field_label(place), NodeId::CONSTANT))
                .collect(),
        };
        let fields = self.field_names(&columns);
        for location in locations {
            if !self.analysis.afford(fields.len()) {
                return;
            }
            let id = self.external(location);
            let file = self.analysis.trace.stored(id).name.clone();
            let loaded = FileFields::loaded(file, fields.clone(), load.has_spare_fields);
            self.analysis.files.insert(loaded);
        }
    }

    /// The name of the field at `place` in the list of a load, which is that of a column or a variable.
    fn field_label(&mut self, place: TokenIndex) -> Label {
        match self.source.kind(place) {
            TokenKind::Variable => self.analysis.column_label(&self.source.variable(place)),
            _ => self.label(place),
        }
    }

    /// Records the command that fills `written` or takes its rows, which a diff compares though no name shows it.
    fn record_program(&mut self, written: StoredId) {
        if self.analysis.wants_constants
            && let Some(start) = (0..self.source.end()).find(|&place| self.source.is_program(place))
        {
            let step = Step::new(
                Op::TableFunction,
                Tokens {
                    start,
                    end: start + 1,
                },
            );
            let command = self.within_level(|walker| {
                let command = walker.computed(Some(step), |_| {});
                walker.rows().decide(EdgeKind::Filter, command);
                walker.relation_of(Vec::new())
            });
            self.analysis.write(written, [], command.rows);
        }
    }

    /// The listed columns of a table or, with no list, all that are stored.
    pub fn table_columns(&mut self, name: Name, list: &[Ident]) -> QueryRelation {
        let target = self.target(name, None);
        let columns: Vec<QueryColumn> = match list {
            [] => stored_columns(&target),
            _ => list
                .iter()
                .filter_map(|&ident| self.target_column(&target, ident))
                .collect(),
        };
        target
            .relation
            .with_columns(columns.into_iter().map(QueryColumn::as_output).collect())
    }

    /// ```sql
    /// LOAD DATA INFILE 'f' INTO TABLE t (a, @raw) SET b = trim(@raw)
    /// ```
    ///
    /// The list names the fields of the file. The field a fills the column a, and SET fills b from another field.
    fn load_table(&mut self, load: &Load) {
        self.in_clause(Clause::Target);
        let target = self.target(load.table, None);
        self.record_program(target.id);
        self.record_field_order(load, &target);
        let inputs: Vec<QueryRelation> = match &load.from {
            LoadSource::Locations(locations) => {
                // The statement names the fields, whatever the files call them.
                let unnamed = |location: &String| {
                    let id = self.external(location);
                    self.analysis.stored_relation(id, None, &[])
                };
                locations.iter().map(unnamed).collect()
            }
            LoadSource::Table(name) => vec![self.target(*name, None).relation],
        };
        for input in &inputs {
            self.read(input, load.table.first);
        }
        let (fields, mut filled) = self.fields(load, &target, &inputs);
        self.scope.expose(fields);
        self.filter(load.input_filter.as_ref());
        let assigned = self.assignments(&load.assignments, std::slice::from_ref(&target));
        filled.retain(|(column, _)| {
            assigned
                .iter()
                .all(|assigned| assigned.column.value != column.value)
        });
        filled.extend(
            assigned
                .iter()
                .map(|assigned| (assigned.column, assigned.value)),
        );

        self.scope.set_aliases(
            filled
                .iter()
                .map(|&(column, value)| QueryColumn { value, ..column })
                .collect(),
        );
        self.scope.set_alias_rule(AliasRule::BeforeColumns);
        self.filter(load.filter.as_ref());
        let rows = self.rows_node();
        let columns = filled
            .into_iter()
            .map(|(column, value)| (column.value, value))
            .collect();
        self.write_rows(
            &target,
            RowWrite {
                event: RowEvent::Insert,
                columns,
                rows,
                place: load.table.first,
            },
        );
        let mode = if load.drops_duplicates {
            WriteMode::Upsert
        } else {
            WriteMode::Add
        };
        self.log_write(mode, Vec::new(), &[], load.table.first);
        self.log_upsert_if_keyed(target.id, load.table.first);
    }

    /// The fields that expressions can name, and the columns that they fill.
    fn fields(
        &mut self,
        load: &Load,
        target: &Target,
        inputs: &[QueryRelation],
    ) -> (Vec<QueryColumn>, Vec<(QueryColumn, NodeId)>) {
        let mut fields = Vec::new();
        let mut filled = Vec::new();
        if load.fields.is_none() {
            for column in stored_columns(target) {
                let value = self.field(inputs, (!column.is_unknown()).then_some(column.name));
                fields.push(QueryColumn {
                    value,
                    stored: None,
                    ..column
                });
                filled.push((column, value));
            }
            // Files that name their own fields may have more of them than the table has columns.
            if load.has_spare_fields
                && let [input] = inputs
            {
                fields = input
                    .columns
                    .iter()
                    .map(|column| column.as_output())
                    .collect();
            }
        }
        for &place in load.fields.iter().flatten().chain(&load.path_fields) {
            let name = self.field_label(place);
            let value = self.field(inputs, Some(name));
            if self.source.kind(place) == TokenKind::Variable {
                self.assign_variable(place, value, Texts::default());
                continue;
            }
            fields.push(QueryColumn::local(name, value));
            filled.extend(self.field_target(load, target, place, value));
        }
        (fields, filled)
    }

    /// The column that `field` fills with `value`. In a StarRocks load, a field need not be a column at all.
    fn field_target(
        &mut self,
        load: &Load,
        target: &Target,
        field: TokenIndex,
        value: NodeId,
    ) -> Option<(QueryColumn, NodeId)> {
        if !load.has_spare_fields {
            return Some((self.target_column(target, field)?, value));
        }
        let column = self.column_among(&target.relation.columns, field)?;
        let certainty = if target.is_known() {
            Certainty::Certain
        } else {
            Certainty::Assumed
        };
        Some((
            column,
            self.analysis.trace.value(
                None,
                [Input {
                    certainty,
                    ..Input::new(value, EdgeKind::Identity)
                }],
            ),
        ))
    }

    /// The field `name` of all the `inputs`, or with no name all their fields.
    fn field(&mut self, inputs: &[QueryRelation], name: Option<Label>) -> NodeId {
        if !self.analysis.afford(inputs.len()) {
            return NodeId::CONSTANT;
        }
        self.computed(None, |walker| {
            for input in inputs {
                let Some(name) = name else {
                    for column in input.listed() {
                        walker.add_input(column.value, EdgeKind::Identity);
                    }
                    continue;
                };
                if let Some(found) = NameMatch::among(&input.columns, name.key, 0) {
                    let column = walker.analysis.pick(found.candidates[0], name);
                    walker.add_input(column.value, EdgeKind::Identity);
                }
            }
        })
    }
}

fn stored_columns(target: &Target) -> Vec<QueryColumn> {
    target
        .relation
        .listed()
        .filter(|column| column.presence != Presence::Generated)
        .collect()
}
