//! What a piece of SQL that the server keeps, such as a view's query or a CHECK, depends on.

use hashbrown::{HashMap, HashSet};
use lineage_core::schema::{Dependency, DependencyKind, NamedObject, ObjectClass, ObjectId};
use lineage_core::span::{Text, TokenIndex};
use lineage_core::trace::{NodeId, Part};

use crate::syntax::{Content, CreateRelation, Spanned};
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

    /// `dependencies` by their names, for a view that holds nothing.
    pub(super) fn named_objects(
        &self,
        create: Option<&CreateRelation>,
        dependencies: Vec<Dependency>,
    ) -> Vec<NamedObject> {
        let schema = &self.session.schema;
        let used_words = create.and_then(|create| self.words_outside_unread_ctes(create));
        let mut named = Vec::with_capacity(dependencies.len());
        for dependency in dependencies {
            let object = &schema[dependency.on];
            let word = object.name.table().to_lowercase();
            if used_words
                .as_ref()
                .is_some_and(|words| !words.contains(&word) && !words.contains("*"))
            {
                continue;
            }
            named.push(NamedObject {
                class: object.class(),
                name: schema[object.owner.unwrap_or(dependency.on)].name.clone(),
                part: object.owner.map(|_| object.name.table().into()),
                parameter_count: object
                    .routine()
                    .map_or(0, |routine| routine.parameters.len()),
                key_columns: match object.index() {
                    Some(key) if self.grouping_keys.contains(&dependency.on) => {
                        self.names_of(&key.columns)
                    }
                    _ => Vec::new(),
                },
                span: dependency.span.unwrap_or(self.source.start()),
            });
        }
        named
    }

    /// MySQL never looks into a CTE that nothing reads. If the view has one, these are the words of all its other text.
    fn words_outside_unread_ctes(&self, create: &CreateRelation) -> Option<HashSet<String>> {
        let Content::Query(query) = &create.content else {
            return None;
        };
        let ctes = &query.with.as_ref()?.ctes;
        let source = self.source;
        let word = |place| source.identifier(place).to_lowercase();
        let mut counts: HashMap<String, usize> = HashMap::new();
        for place in 0..source.end() {
            *counts.entry(word(place)).or_default() += 1;
        }
        let unread: Vec<_> = ctes
            .iter()
            .filter(|cte| counts[&word(cte.name)] == 1)
            .collect();
        for cte in &unread {
            let open = source
                .outside_brackets(cte.name)
                .find(|&place| source.word(place) == "as")?
                + 1;
            for place in open..source.closing(open) {
                *counts.get_mut(&word(place))? -= 1;
            }
        }
        counts.retain(|_, count| *count > 0);
        (!unread.is_empty()).then(|| counts.into_keys().collect())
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
                let value = walker.value(expression);
                walker.type_kept_expression(&expression.expr);
                value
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
