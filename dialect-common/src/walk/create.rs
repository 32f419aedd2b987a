//! CREATE TABLE and CREATE VIEW.

use hashbrown::HashMap;
use lineage_core::analysis::Mention;
use lineage_core::catalog;
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::diagnostics::Clause;
use lineage_core::result::{Action, ObjectKind, StatementKind};
use lineage_core::symbol::Symbol;
use lineage_core::trace::{NodeId, Stored, StoredId};

use super::Walker;
use crate::syntax::{ColumnDef, Create, Element, Ident, Name, Spanned};

/// The columns of a new relation so far. Those of the same name are one, as when they are inherited twice.
#[derive(Default)]
struct Layout {
    columns: Vec<catalog::Column>,
    positions: HashMap<Symbol, usize>,
    has_unknown: bool,
    /// It is LIKE a table that keeps one row for each key.
    merges_rows: bool,
    /// The columns that were given twice.
    merged: Vec<String>,
}

impl Walker<'_> {
    pub fn create(&mut self, create: &Create) {
        self.analysis.kind = match (create.object, &create.query) {
            (ObjectKind::Table, None) => StatementKind::CreateTable,
            (ObjectKind::Table, Some(_)) => StatementKind::CreateTableAs,
            (ObjectKind::View, _) => StatementKind::CreateView,
            (ObjectKind::MaterializedView, _) => StatementKind::CreateMaterializedView,
        };
        let relation = create.query.as_ref().map(|query| self.query(query));
        self.define(create, relation);
    }

    /// Defines the relation of `create`, which `source` fills.
    pub fn define(&mut self, create: &Create, source: Option<QueryRelation>) {
        self.in_clause(Clause::Target);
        let stored = self.source.with_parts(create.name, |parts| {
            self.definitions.home(parts, create.temporary)
        });
        let id = self.analysis.trace.relation(&stored);
        let mut layout = Layout::default();
        let parents = self.inherit(create, &mut layout);
        match source {
            Some(source) => self.define_from(create, id, &source, &mut layout),
            None => create
                .elements
                .iter()
                .for_each(|element| self.declare(element, &mut layout)),
        }
        if create.object == ObjectKind::MaterializedView {
            self.lead_with_keys(create, &mut layout.columns);
        }
        let columns = (!layout.has_unknown).then_some(layout.columns);
        self.generate_columns(create, id, columns.as_deref());
        if create.if_not_exists && self.definitions.get(&stored).columns.is_some() {
            self.analysis.write(id, [], NodeId::CONSTANT);
        } else {
            self.change(
                &stored,
                Action::Create {
                    object: create.object,
                    columns,
                },
            );
            self.definitions
                .family
                .set_merges_rows(&stored, create.merges_rows || layout.merges_rows);
            if create.object != ObjectKind::Table && self.rules.naming.views_hold_objects {
                let mut sources: Vec<Stored> = self
                    .stored
                    .keys()
                    .map(|&id| self.analysis.trace.stored(id).clone())
                    .collect();
                sources.sort_by(|a, b| a.name.cmp(&b.name));
                self.definitions.family.set_sources(&stored, &sources);
            }
            if create
                .elements
                .iter()
                .any(|element| matches!(element, Element::Parent(_)))
            {
                layout
                    .merged
                    .iter()
                    .for_each(|column| self.definitions.family.keep_column(&stored, column));
            }
            parents.into_iter().for_each(|parent| {
                self.change(
                    &stored,
                    Action::Inherit {
                        parent: parent.name,
                    },
                )
            });
        }
        self.log_upsert_if_keyed(id, create.name.first);
        self.keys(&stored, create.elements.iter());
    }

    /// A foreign key names the columns that it refers to, or else those of the other table's primary key.
    pub(super) fn keys<'e>(
        &mut self,
        table: &Stored,
        elements: impl Iterator<Item = &'e Element> + Clone,
    ) {
        let primary: Vec<String> = elements
            .clone()
            .flat_map(Element::primary_key)
            .map(|&column| self.source.identifier(column).into())
            .collect();
        if !primary.is_empty() {
            self.definitions.family.set_primary_key(table, primary);
        }
        for key in elements.filter_map(Element::foreign_key) {
            let other = self.target(key.table, None);
            key.columns
                .iter()
                .for_each(|&column| _ = self.target_column(&other, column));
            let implied = self
                .definitions
                .family
                .primary_key(self.analysis.trace.stored(other.id));
            for name in implied.iter().filter(|_| key.columns.is_empty()) {
                let name = self.analysis.column_label(name).key;
                other
                    .relation
                    .columns
                    .named(name, 0)
                    .iter()
                    .for_each(|column| {
                        self.analysis
                            .refer(column.value, Mention::Name, key.table.first)
                    });
            }
        }
    }

    /// Writes the generated column `name` of `id`, from the columns of `table`.
    pub(super) fn generate(
        &mut self,
        id: StoredId,
        table: &[QueryColumn],
        name: Ident,
        expression: &Spanned,
    ) {
        let own_name = self.analysis.trace.stored(id).name.clone();
        let key = self
            .analysis
            .trace
            .symbols
            .label(
                own_name.table(),
                self.definitions.naming().ignore_table_case,
            )
            .key;
        let value = self.within_level(|walker| {
            walker.add_to_scope(
                std::rc::Rc::new(table.to_vec().into()),
                Some(key),
                Some(own_name),
                &[],
            );
            walker.value(expression)
        });
        let name = self.label(name);
        let leaf = self.analysis.trace.column(id, name);
        self.analysis.write(id, [(leaf, value)], NodeId::CONSTANT);
    }

    pub(super) fn described(&self, definition: &ColumnDef) -> catalog::Column {
        let mut column = catalog::Column::from(self.source.identifier(definition.name));
        (column.generated, column.invisible) =
            (definition.generated.is_some(), definition.invisible);
        column
    }

    /// A table's own columns come after those of its parents, wherever those are written.
    fn inherit(&mut self, create: &Create, layout: &mut Layout) -> Vec<Stored> {
        let parent = |element: &Element| {
            if let Element::Parent(name) | Element::PartitionOf(name) = element {
                Some(*name)
            } else {
                None
            }
        };
        create
            .elements
            .iter()
            .filter_map(parent)
            .map(|name| self.copy_columns(name, true, layout))
            .collect()
    }

    fn declare(&mut self, element: &Element, layout: &mut Layout) {
        match element {
            Element::Column(definition) => {
                layout.merges_rows |= definition.is_aggregated;
                self.add_column(self.described(definition), layout)
            }
            Element::Like(name, keeps_generated) => {
                drop(self.copy_columns(*name, *keeps_generated, layout))
            }
            Element::OfType(name) => match self.type_columns(name.tokens()) {
                Some(fields) => fields
                    .into_iter()
                    .for_each(|field| self.add_column(field.into(), layout)),
                None => layout.has_unknown = true,
            },
            Element::Parent(_)
            | Element::PartitionOf(_)
            | Element::ForeignKey(_)
            | Element::PrimaryKey(_) => {}
        }
    }

    fn copy_columns(&mut self, table: Name, keeps_generated: bool, layout: &mut Layout) -> Stored {
        self.target(table, None);
        let resolved = self.resolve(table);
        let of_type = || {
            Some(
                self.type_columns(table.tokens())?
                    .into_iter()
                    .map(Into::into)
                    .collect(),
            )
        };
        let columns = resolved.columns.or_else(of_type);
        layout.has_unknown |= columns.is_none();
        layout.merges_rows |= self.definitions.family.merges_rows(&resolved.stored);
        let columns = columns.unwrap_or_default();
        if self.analysis.afford(columns.len()) {
            for mut column in columns.iter().cloned() {
                column.generated &= keeps_generated;
                self.add_column(column, layout);
            }
        }
        resolved.stored
    }

    fn add_column(&mut self, column: catalog::Column, layout: &mut Layout) {
        let key = self.analysis.column_label(&column.name).key;
        let position = *layout.positions.entry(key).or_insert(layout.columns.len());
        match layout.columns.get_mut(position) {
            Some(existing) => {
                existing.generated |= column.generated;
                layout.merged.push(column.name);
            }
            None => layout.columns.push(column),
        }
    }

    fn define_from(
        &mut self,
        create: &Create,
        id: StoredId,
        source: &QueryRelation,
        layout: &mut Layout,
    ) {
        let declared: Vec<&ColumnDef> =
            create.elements.iter().filter_map(Element::column).collect();
        let matches_by_name =
            create.object == ObjectKind::Table && self.rules.resolution.create_matches_by_name;
        let list: Vec<Ident> = declared
            .iter()
            .map(|column| column.name)
            .filter(|_| !matches_by_name)
            .collect();
        let mut columns = self.renamed(&source.columns, &list);
        if create.object == ObjectKind::View && list.is_empty() {
            self.mend_names(&mut columns);
        }
        // The columns that only the list has come first, and the query's keep what the list says of them.
        let mut described = HashMap::new();
        for definition in declared.into_iter().filter(|_| matches_by_name) {
            let key = self.label(definition.name).key;
            match source.columns.named(key, 0).is_empty() {
                true => self.add_column(self.described(definition), layout),
                false => drop(described.insert(key, self.described(definition))),
            }
        }
        for column in &mut columns {
            let own = || self.analysis.trace.symbols.get(column.name.shown).into();
            let entry: catalog::Column = described.remove(&column.name.key).unwrap_or_else(own);
            column.name = self.analysis.column_label(&entry.name);
            layout.has_unknown |= column.is_unknown();
            self.add_column(entry, layout);
        }
        self.write_as_named(id, &source.with_columns(columns));
    }

    fn lead_with_keys(&mut self, create: &Create, columns: &mut [catalog::Column]) {
        let keys = create.elements.iter().flat_map(Element::primary_key);
        let ranks: HashMap<Symbol, usize> = keys.map(|&key| self.label(key).key).zip(0..).collect();
        columns.sort_by_cached_key(|column| {
            ranks
                .get(&self.analysis.column_label(&column.name).key)
                .copied()
                .unwrap_or(usize::MAX)
        });
    }

    fn mend_names(&mut self, columns: &mut [QueryColumn]) {
        let mut names: Vec<String> = columns
            .iter()
            .map(|column| self.analysis.trace.symbols.get(column.name.shown).into())
            .collect();
        self.dialect.mend_view_columns(&mut names);
        for (column, name) in columns
            .iter_mut()
            .zip(names)
            .filter(|(column, _)| !column.is_unknown())
        {
            column.name = self.analysis.column_label(&name);
        }
    }

    fn generate_columns(
        &mut self,
        create: &Create,
        id: StoredId,
        columns: Option<&[catalog::Column]>,
    ) {
        let mut generated = create
            .elements
            .iter()
            .filter_map(Element::column)
            .filter_map(|column| Some((column.name, column.generated.as_ref()?)))
            .peekable();
        if generated.peek().is_some() {
            let table =
                self.analysis
                    .stored_relation(id, columns, self.rules.naming.system_columns);
            // The columns are new, so naming them is no reference.
            let table: Vec<QueryColumn> = table
                .columns
                .iter()
                .map(|&column| QueryColumn {
                    stored: None,
                    ..column
                })
                .collect();
            generated.for_each(|(name, expression)| self.generate(id, &table, name, expression));
        }
    }
}
