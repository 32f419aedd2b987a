//! CREATE TABLE and CREATE VIEW: first the list of columns, then the relation, then its parts.

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;
use lineage_core::catalog::Column;
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::diagnostics::Clause;
use lineage_core::result::ObjectKind;
use lineage_core::schema::{
    ColumnChange, Definition, Dependency, IfExists, Object, ObjectClass, ObjectId, SchemaChange,
    StoredRelation,
};
use lineage_core::symbol::Symbol;
use lineage_core::trace::{NodeId, Storage, Stored};

use crate::syntax::{
    ColumnDef, ConstraintDef, Content, CreateRelation, Element, Ident, LikeOptions, Name,
};
use crate::walk::Walker;

/// The columns of a new relation so far. Those of the same name are one, as when they are inherited twice.
#[derive(Default)]
struct Layout {
    columns: IndexMap<Symbol, Column, DefaultHashBuilder>,
    has_unknown: bool,
    /// It is LIKE a table that keeps one row for each key, or has a column that says how rows merge.
    merges_rows: bool,
    /// A name that a query or a list gives twice.
    repeated: Option<String>,
    /// A name that is inherited with one type, and declared or inherited again with another.
    clash: Option<String>,
}

impl Walker<'_> {
    pub(super) fn create_relation(&mut self, create: &CreateRelation) {
        let wanted_types = std::mem::replace(&mut self.types.are_wanted, true);
        let (source, dependencies) = match &create.content {
            Content::Empty => (None, Vec::new()),
            Content::Query(query) if create.object != ObjectKind::Table => {
                self.with_dependencies(|walker| Some(walker.query(query)))
            }
            Content::Query(query) => (Some(self.query(query)), Vec::new()),
            Content::Unknown(what) => {
                self.not_modelled(what, 0);
                (Some(self.unknown_relation()), Vec::new())
            }
        };
        self.types.are_wanted = wanted_types;
        self.define_relation(create, source, dependencies);
    }

    /// Defines the relation of `create`, which `source` fills.
    pub(crate) fn define_relation(
        &mut self,
        create: &CreateRelation,
        source: Option<QueryRelation>,
        mut dependencies: Vec<Dependency>,
    ) {
        self.in_clause(Clause::Target);
        let named_objects = match self.rules.schema.views_hold_objects {
            true => Vec::new(),
            false => self.named_objects(Some(create), std::mem::take(&mut dependencies)),
        };
        let stored = self.place_of(create, &dependencies);
        if create.if_exists == IfExists::Skip && self.was_declared(&stored) {
            return;
        }
        if create.must_exist && !self.session.schema.relation(&stored).is_defined {
            self.refuse_missing(ObjectClass::Relation, create.name);
        }
        let code = source
            .as_ref()
            .and_then(|rows| self.view_code(create, rows));
        let mut layout = Layout::default();
        let parents = self.inherit_columns(create, &mut layout);
        match source {
            Some(source) => self.take_columns_of_query(create, &stored, &source, &mut layout),
            None => self.declare_columns(create, &mut layout, &mut dependencies),
        }
        if create.object == ObjectKind::MaterializedView {
            self.put_keys_first(create, &mut layout);
        }
        for &name in create.hidden_columns {
            let mut column = Column::from(name);
            column.invisible = true;
            self.add_column(column, &mut layout);
        }
        if let Some(name) = &layout.repeated {
            self.refuse(
                format!("{} would have the column {name} twice", stored.name),
                create.name.first,
            );
        }
        if let Some(name) = layout.clash.as_ref().filter(|_| !parents.is_empty()) {
            self.refuse(
                format!("column {}.{name} would have two types", stored.name),
                create.name.first,
            );
        }
        let relation = StoredRelation {
            kind: Some(create.object),
            columns: (!layout.has_unknown).then(|| layout.columns.into_values().collect()),
            merges_rows: create.merges_rows || layout.merges_rows,
            aggregates_rows: create.has_aggregate_key
                || create.columns().any(|column| column.is_aggregated),
            named_objects: named_objects.into(),
            model: create.model,
            has_known_keys: true,
            ..StoredRelation::default()
        };
        let object = Object {
            is_temporary: stored.storage == Storage::Temporary,
            dependencies,
            code,
            ..Object::new(stored.name.clone(), Definition::Relation(relation.into()))
        };
        if let Some(id) = self.create(object, create.if_exists, create.name.first) {
            self.analysis.defined = Some(id).filter(|_| create.object != ObjectKind::Table);
            self.add_parts(create, id, &parents);
            self.link_foreign_table(create, &stored);
            self.link_merged_tables(id, &create.merged_tables);
        }
        let id = self.analysis.trace.relation(&stored);
        if create.drops_duplicates {
            self.analysis.log_upsert(create.name.first);
        }
        self.log_upsert_if_keyed(id, create.name.first);
    }

    /// Where the relation goes. In PostgreSQL, a view of a temporary table is temporary too.
    fn place_of(&mut self, create: &CreateRelation, dependencies: &[Dependency]) -> Stored {
        let schema = &self.session.schema;
        let is_temporary = create.is_temporary
            || dependencies
                .iter()
                .any(|needed| schema[needed.on].is_temporary);
        self.source.with_parts(create.name, |parts| {
            self.session.new_relation(parts, is_temporary)
        })
    }

    /// Whether an earlier statement made this relation. If only the catalog has it, this statement may be what did.
    fn was_declared(&self, stored: &Stored) -> bool {
        let schema = &self.session.schema;
        let object = schema.find_relation(stored).map(|id| &schema[id]);
        object.is_some_and(|object| object.declaration.is_some() && object.columns().is_some())
    }

    /// A table's own columns come after those of its parents, wherever those are written.
    ///
    /// Returns each parent, and whether the table is a partition of it.
    fn inherit_columns(
        &mut self,
        create: &CreateRelation,
        layout: &mut Layout,
    ) -> Vec<(ObjectId, bool)> {
        let mut parents = Vec::new();
        for element in &create.elements {
            if let Element::Parent(name) | Element::PartitionOf(name) = element {
                let is_partition = matches!(element, Element::PartitionOf(_));
                let options = LikeOptions {
                    identity: is_partition,
                    ..LikeOptions::of_child()
                };
                parents.push((self.copy_columns(*name, options, layout), is_partition));
            }
        }
        parents
    }

    fn declare_columns(
        &mut self,
        create: &CreateRelation,
        layout: &mut Layout,
        dependencies: &mut Vec<Dependency>,
    ) {
        let mut inherited = layout.columns.len();
        for element in &create.elements {
            match element {
                Element::Column(definition) => {
                    layout.merges_rows |= definition.is_aggregated;
                    let column = self.described(definition);
                    if self
                        .add_column(column, layout)
                        .is_some_and(|position| position >= inherited)
                    {
                        layout.repeated = Some(self.text_of(definition.name));
                    }
                }
                Element::Like(name, options) => _ = self.copy_columns(*name, *options, layout),
                Element::OfType(name) => {
                    let data_type = self.copy_columns(*name, LikeOptions::default(), layout);
                    dependencies.push(Dependency::holds(data_type));
                    inherited = layout.columns.len();
                }
                Element::Parent(_)
                | Element::PartitionOf(_)
                | Element::Constraint(_)
                | Element::Period(_) => {}
            }
        }
    }

    /// Adds the columns of a table, or the fields of a composite type. Returns that table or type.
    fn copy_columns(&mut self, name: Name, options: LikeOptions, layout: &mut Layout) -> ObjectId {
        let data_type = self.source.with_parts(name, |parts| {
            self.session.resolve_object(ObjectClass::Type, parts)
        });
        let original = data_type.unwrap_or_else(|| {
            let target = self.target(name, None);
            self.object_of(&target)
        });
        let object = &self.session.schema[original];
        layout.merges_rows |= object
            .relation()
            .is_some_and(|relation| relation.merges_rows);
        layout.has_unknown |= object.columns().is_none();
        let columns = object.columns().cloned().unwrap_or_default();
        if self.analysis.afford(columns.len()) {
            for mut column in columns.iter().cloned() {
                column.generated &= options.generated;
                column.has_default &= if column.identity {
                    options.identity
                } else {
                    options.defaults
                };
                column.identity &= options.identity;
                self.add_column(column, layout);
            }
        }
        original
    }

    /// Adds `column`, or merges it with the one of its name, whose position it then returns.
    fn add_column(&mut self, column: Column, layout: &mut Layout) -> Option<usize> {
        let key = self.analysis.column_label(&column.name).key;
        let Some((position, _, existing)) = layout.columns.get_full_mut(&key) else {
            layout.columns.insert(key, column);
            return None;
        };
        if existing.has_other_type_than(&column) {
            layout.clash = Some(column.name.clone());
        }
        existing.generated |= column.generated;
        existing.not_null |= column.not_null;
        existing.has_default |= column.has_default;
        Some(position)
    }

    /// `CREATE TABLE t (x, y) AS SELECT a, b` renames by position. MySQL's `CREATE TABLE t (c INT, b INT) SELECT a, b`
    /// matches by name, and gives c, a, b: the columns that only the list has come first.
    fn take_columns_of_query(
        &mut self,
        create: &CreateRelation,
        stored: &Stored,
        source: &QueryRelation,
        layout: &mut Layout,
    ) {
        let matches_by_name =
            create.object == ObjectKind::Table && self.rules.resolution.create_matches_by_name;
        let (declared, renames): (Vec<&ColumnDef>, Vec<Ident>) = match matches_by_name {
            true => (create.columns().collect(), Vec::new()),
            false => (
                Vec::new(),
                create.columns().map(|column| column.name).collect(),
            ),
        };
        let mut columns = self.renamed(&source.columns, &renames);
        if create.object == ObjectKind::View && renames.is_empty() {
            self.mend_names(&mut columns);
        }
        for (position, name) in &create.given_names {
            if let Some(column) = columns.get_mut(*position) {
                column.name = self.analysis.column_label(name);
            }
        }
        let mut described = HashMap::new();
        for definition in declared {
            let key = self.label(definition.name).key;
            let column = self.described(definition);
            if source.columns.named(key, 0).is_empty() {
                self.add_column(column, layout);
            } else {
                described.insert(key, column);
            }
        }
        for column in &mut columns {
            let entry = described.remove(&column.name.key).unwrap_or_else(|| {
                let mut entry = Column::from(self.analysis.trace.symbols.get(column.name.shown));
                entry.data_type = self.column_type(column.value);
                if matches_by_name && let Some(original) = self.column_of_value(column.value) {
                    entry.not_null = original.not_null;
                    entry.has_default = original.has_default;
                }
                entry
            });
            column.name = self.analysis.column_label(&entry.name);
            layout.has_unknown |= column.is_unknown();
            let name = entry.name.clone();
            if self.add_column(entry, layout).is_some() && !column.is_unknown() {
                layout.repeated = Some(name);
            }
        }
        let id = self.analysis.trace.relation(stored);
        self.write_as_named(id, &source.with_columns(columns));
    }

    /// The stored column that `value` is a plain copy of. MySQL gives the copy its NOT NULL and its DEFAULT.
    fn column_of_value(&mut self, value: NodeId) -> Option<&Column> {
        let id = self.object_of_leaf(value)?;
        self.session.schema.column_of(id)
    }

    /// Makes the columns of a table or view that a query defines hold their types.
    fn hold_column_types(&mut self, id: ObjectId, place: Ident) {
        for column in self.session.schema[id]
            .columns()
            .cloned()
            .unwrap_or_default()
            .iter()
        {
            let schema = &mut self.session.schema;
            let data_type = column
                .data_type
                .as_ref()
                .and_then(|known| schema.object_of_type(known));
            if let Some(data_type) = data_type {
                let column = schema.column_id(id, &column.name);
                self.apply(
                    SchemaChange::SetDependencies(column, vec![Dependency::holds(data_type)]),
                    place,
                );
            }
        }
    }

    fn put_keys_first(&mut self, view: &CreateRelation, layout: &mut Layout) {
        let mut keys: Vec<Symbol> = view
            .leading_key
            .iter()
            .map(|&key| self.label(key).key)
            .collect();
        if keys.is_empty() && view.needs_sort_key {
            let columns: Vec<&Column> = layout.columns.values().collect();
            for position in self.dialect.default_sort_key(&columns) {
                keys.extend(layout.columns.get_index(position).map(|(key, _)| key));
            }
        }
        let ranks: HashMap<Symbol, usize> = keys.into_iter().zip(0..).collect();
        layout
            .columns
            .sort_by_cached_key(|key, _| ranks.get(key).copied().unwrap_or(usize::MAX));
    }

    fn mend_names(&mut self, columns: &mut [QueryColumn]) {
        let symbols = &self.analysis.trace.symbols;
        let mut names: Vec<String> = columns
            .iter()
            .map(|column| symbols.get(column.name.shown).into())
            .collect();
        self.dialect.mend_view_columns(&mut names);
        for (column, name) in columns.iter_mut().zip(names) {
            if !column.is_unknown() {
                column.name = self.analysis.column_label(&name);
            }
        }
    }

    /// Gives the new relation `id` its parents, and the defaults, constraints and indexes that the statement lists.
    fn add_parts(&mut self, create: &CreateRelation, id: ObjectId, parents: &[(ObjectId, bool)]) {
        let place = create.name.first;
        for &(parent, is_partition) in parents {
            self.apply(
                SchemaChange::Inherit {
                    child: id,
                    parent,
                    is_partition,
                },
                place,
            );
            self.copy_parts(parent, LikeOptions::of_child(), id, place);
        }
        if !parents.is_empty() {
            let changes = create.columns().map(|column| ColumnChange::MakeLocal {
                column: self.text_of(column.name),
            });
            self.apply(
                SchemaChange::AlterColumns {
                    owner: id,
                    only: true,
                    changes: changes.collect(),
                },
                place,
            );
        }
        if matches!(create.content, Content::Query(_)) && self.rules.schema.views_hold_objects {
            self.hold_column_types(id, place);
        }
        // The list of `CREATE VIEW v (a COMMENT '@pii')` has given only its names so far.
        for column in create.columns().filter(|column| column.comment.is_some()) {
            self.set_tags(id, column.name, self.tags_of(column));
        }
        if create.drops_on_commit {
            self.session.drop_on_commit(id);
        }
        if create.object != ObjectKind::Table {
            return;
        }
        let table = self.target_of(id);
        for element in &create.elements {
            match element {
                Element::Column(column) => self.add_column_parts(&table, column),
                Element::Like(name, options) => {
                    let original = self
                        .source
                        .with_parts(*name, |parts| self.session.resolve_type(parts));
                    if let Some(original) = original {
                        self.copy_parts(original, *options, id, name.first);
                    }
                }
                Element::Period(period) => self.add_period(id, period),
                Element::OfType(_) => {
                    for needed in self.session.schema[id].dependencies.clone() {
                        self.copy_column_dependencies(needed.on, id);
                    }
                }
                _ => {}
            }
        }
        if create.is_versioned || create.columns().any(|column| column.is_versioned) {
            self.set_versioned(id, true, place);
        }
        let listed = create.elements.iter().flat_map(|element| match element {
            Element::Column(column) => &column.constraints[..],
            Element::Constraint(constraint) => std::slice::from_ref(constraint),
            _ => &[],
        });
        let mut constraints: Vec<&ConstraintDef> = listed.collect();
        if self.rules.schema.indexes_are_relations {
            self.merge_repeated_keys(&mut constraints);
        }
        self.add_constraints(&table, constraints, false);
        if let Some(partitioning) = &create.partitioning {
            self.set_partitioning(id, Some(partitioning), place);
        }
        if create.bound.is_some() {
            self.set_bound(id, create.bound.as_ref(), place);
        }
        if !create.sort_key.is_empty() || !create.distribution_key.is_empty() {
            let sort_key = self.column_objects(id, &create.sort_key);
            let distribution_key = self.column_objects(id, &create.distribution_key);
            self.edit_relation(id, place, |relation| {
                relation.sort_key = sort_key;
                relation.distribution_key = distribution_key;
            });
        }
        let flagged = create
            .columns()
            .filter(|column| column.is_primary_key())
            .map(|column| column.name);
        self.extend_leading_key(
            id,
            flagged.chain(create.leading_key.iter().copied()).collect(),
        );
        self.check_table(id, place);
        // The table and its columns are new, so naming them is no reference.
        self.analysis.forget_references_to(table.id);
    }
}
