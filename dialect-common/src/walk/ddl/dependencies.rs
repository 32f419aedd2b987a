//! What a piece of SQL that the server keeps, such as a view's query or a CHECK, depends on.

use lineage_core::schema::{Dependency, DependencyKind, ObjectClass, ObjectId};
use lineage_core::span::{Text, TokenIndex};
use lineage_core::trace::{NodeId, Part};

use crate::syntax::Spanned;
use crate::walk::Walker;
use crate::walk::stored::Target;

impl Walker<'_> {
    /// Runs `walk`, and returns the columns, relations, routines, types and sequences that it names, as held.
    pub(crate) fn with_dependencies<T>(
        &mut self,
        walk: impl FnOnce(&mut Self) -> T,
    ) -> (T, Vec<Dependency>) {
        let earlier_references = self.analysis.take_references();
        let earlier_uses = self.uses.replace(Vec::new());
        let result = walk(self);
        let mut named = std::mem::replace(&mut self.uses, earlier_uses).unwrap_or_default();
        if let Some(uses) = &mut self.uses {
            uses.extend_from_slice(&named);
        }
        for (leaf, place) in self.analysis.referenced_leaves() {
            named.extend(self.object_of_leaf(leaf).map(|id| (id, place)));
        }
        self.analysis.restore_references(earlier_references);

        named.sort_unstable();
        named.dedup_by_key(|(id, _)| *id);
        named.sort_by_key(|&(_, place)| place);
        let places: Vec<TokenIndex> = named.iter().map(|&(_, place)| place).collect();
        let spans = self.source.spans(&places);
        let held = named.into_iter().zip(spans);
        (
            result,
            held.map(|((id, _), span)| Dependency {
                span: Some(span),
                ..Dependency::holds(id)
            })
            .collect(),
        )
    }

    /// Walks an expression on one row of `table`. Returns its value and what it depends on.
    pub(super) fn row_expression(
        &mut self,
        table: &Target,
        expression: &Spanned,
    ) -> (NodeId, Vec<Dependency>) {
        self.with_dependencies(|walker| {
            walker.within_level(|walker| {
                walker.show_target(table, &[]);
                walker.value(expression)
            })
        })
    }

    /// Records that the statement uses a routine, type or sequence at `place`, if anything wants to know.
    pub(crate) fn note_use(&mut self, id: ObjectId, place: TokenIndex) {
        if let Some(uses) = &mut self.uses {
            uses.push((id, place));
        }
    }

    /// The columns among `dependencies`.
    pub(super) fn columns_among(&self, dependencies: &[Dependency]) -> Vec<ObjectId> {
        let ids = dependencies.iter().map(|dependency| dependency.on);
        ids.filter(|&id| self.session.schema[id].class() == ObjectClass::Column)
            .collect()
    }

    /// Makes the dependant go with any column among `dependencies`, as an index does.
    pub(super) fn go_with_columns(&self, dependencies: &mut [Dependency]) {
        for dependency in dependencies {
            if self.session.schema[dependency.on].class() == ObjectClass::Column {
                dependency.kind = DependencyKind::GoesWith;
            }
        }
    }

    /// The relation or column that a leaf of the trace stands for. A wildcard stands for its relation.
    pub(crate) fn object_of_leaf(&mut self, leaf: NodeId) -> Option<ObjectId> {
        let trace = &self.analysis.trace;
        let (relation, part) = trace.as_leaf(leaf)?;
        let stored =
            Some(trace.stored(relation)).filter(|stored| stored.storage.is_in_database())?;
        let relation = self.session.schema.relation_id(stored);
        Some(match part {
            Part::Column(name) => self
                .session
                .schema
                .column_id(relation, trace.symbols.get(name)),
            _ => relation,
        })
    }
}
