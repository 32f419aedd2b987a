//! Carries what has changed along the edges, column by column. Where the edges may not tell all, it takes the whole.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::templates::{Macros, Template};
use super::version::Version;
use crate::input::dbt::manifest::{Node, Resource};
use crate::{Dialect, Endpoint, RelationName, Status};

/// What may differ in a relation. One that is marked must be built, even if nothing in it differs.
#[derive(Default)]
pub(super) struct Mark {
    /// Its rows, and so every column.
    pub is_whole: bool,
    /// The columns, by their names in lower case.
    pub columns: BTreeMap<String, String>,
    /// Its list of columns.
    pub has_other_columns: bool,
    pub reason: String,
}

impl Mark {
    pub fn add_column(&mut self, name: &str) {
        (self.columns.entry(name.to_lowercase())).or_insert_with(|| name.into());
    }

    fn has_data(&self) -> bool {
        self.is_whole || self.has_other_columns || !self.columns.is_empty()
    }

    fn covers(&self, source: &Endpoint) -> bool {
        self.is_whole
            || source.wildcard && self.has_data()
            || (source.column.as_ref())
                .is_some_and(|it| self.columns.contains_key(&it.to_lowercase()))
    }
}

pub(super) struct Search<'a> {
    pub old: &'a Version,
    pub new: &'a Version,
    pub macros: &'a Macros<'a>,
    pub templates: &'a HashMap<&'a str, Template>,
    pub marks: HashMap<RelationName, Mark>,
}

impl Search<'_> {
    pub fn mark(&mut self, name: &RelationName, reason: &str) -> &mut Mark {
        self.marks.entry(name.clone()).or_insert_with(|| Mark {
            reason: reason.into(),
            ..Mark::default()
        })
    }

    pub fn mark_whole(&mut self, name: &RelationName, reason: &str) {
        let mark = self.mark(name, reason);
        if !mark.has_data() {
            mark.reason = reason.into();
        }
        mark.is_whole = true;
    }

    /// Marks the `target` of an edge of `node`.
    pub fn mark_target(&mut self, node: &Node, target: &Endpoint, reason: &str) {
        let name = target.relation.as_ref().unwrap_or(self.new.name(node));
        match &target.column {
            Some(column) if !target.wildcard => self.mark(name, reason).add_column(column),
            _ => self.mark_whole(name, reason),
        }
    }

    pub fn mark_everything(&mut self, reason: String) {
        for node in self.new.project.manifest.nodes.values() {
            if node.resource_type != Resource::Source {
                self.mark_whole(self.new.name(node), &reason);
            }
        }
    }

    /// Whether both versions of `node` were analysed in full.
    pub fn is_read(&self, node: &Node) -> bool {
        let mut statements = [self.old, self.new]
            .into_iter()
            .flat_map(|it| it.statements(node));
        statements.all(|statement| matches!(statement.status, Status::Complete | Status::Skipped))
    }

    /// Goes on until nothing is new, since a hook may write what an earlier node reads.
    pub fn spread(&mut self, nodes: &[&Node]) {
        let size = |search: &Self| -> usize {
            let marks = search.marks.values();
            (marks.map(|mark| 1 + usize::from(mark.is_whole) + mark.columns.len())).sum()
        };
        loop {
            let before = size(self);
            for node in nodes {
                self.follow_edges(node);
                self.follow_inputs(node);
                self.follow_build(node);
            }
            if size(self) == before {
                return;
            }
        }
    }

    fn follow_edges(&mut self, node: &Node) {
        let versions = [self.old, self.new].into_iter();
        for statement in versions.flat_map(|version| version.statements(node)) {
            for edge in &statement.edges {
                let Some(source) = &edge.source.relation else {
                    continue;
                };
                if super::is_probe(source) && edge.source.column.is_some() {
                    self.mark_target(node, &edge.target, "its SQL has changed");
                } else if self
                    .marks
                    .get(source)
                    .is_some_and(|it| it.covers(&edge.source))
                {
                    self.mark_target(node, &edge.target, &format!("it reads {source}"));
                }
            }
        }
    }

    /// Marks `node` for what it may take from its inputs in ways that have no edge.
    fn follow_inputs(&mut self, node: &Node) {
        let new = self.new;
        let template = &self.templates[&*node.id];
        let statements = new.statements(node);
        let relations = statements.iter().flat_map(|it| &it.relations);
        let named: Vec<_> = relations
            .filter_map(|it| it.endpoint.relation.as_ref())
            .collect();
        let is_named: HashSet<_> = named.iter().copied().collect();
        let inputs = new.project.manifest.inputs(node).into_iter();
        let inputs = inputs.filter(|it| !it.is_ephemeral() && it.resource_type != Resource::Other);
        let own = new.name(node);
        for input in inputs.map(|input| new.name(input)).chain(named) {
            let Some(mark) = self.marks.get(input).filter(|_| input != own) else {
                continue;
            };
            let names_column = || {
                let mut references = statements.iter().flat_map(|it| &it.references);
                references.any(|it| {
                    it.endpoint.relation.as_ref() == Some(input) && mark.covers(&it.endpoint)
                }) || mark.columns.values().any(|name| template.has_word(name))
            };
            let is_hidden = !is_named.contains(input)
                || !self.is_read(node)
                || template.may_use_any_column
                || template.reads_columns && (mark.is_whole || mark.has_other_columns)
                || template.has_branches && names_column();
            if mark.has_data() && is_hidden {
                self.mark_whole(own, &format!("it may use any part of {input}"));
            } else if node.is_view() && self.drops_views(input) {
                self.mark(own, &format!("building {input} drops it"));
            }
        }
    }

    /// In PostgreSQL dbt replaces a relation with DROP ... CASCADE.
    fn drops_views(&self, input: &RelationName) -> bool {
        self.new.project.lexing_dialect() == Dialect::Postgres && self.new.is_replaced(input)
    }

    /// Marks what follows from the way in which `node` is built.
    fn follow_build(&mut self, node: &Node) {
        if node.resource_type == Resource::Operation {
            return;
        }
        let (own, written) = (self.new.name(node), self.new.side_effects(node));
        let is_rebuilt =
            |name: &&&RelationName| self.marks.contains_key(**name) && self.new.is_replaced(name);
        if let Some(other) = written.iter().find(is_rebuilt) {
            self.mark(own, &format!("its hook must write {other} again"));
        }
        let Some(mark) = self.marks.get(own) else {
            return;
        };
        // Which rows a snapshot or an incremental model keeps depends on its keys and on earlier runs.
        let is_plain = node.relation().is_none()
            || node.resource_type == Resource::Source
            || node.is_view()
            || node.materialization() == "table";
        if mark.has_data() && !is_plain || !self.is_read(node) && !node.is_view() {
            self.mark_whole(own, &mark.reason.clone());
        }
        for other in written {
            self.mark_whole(other, &format!("a hook of {} writes it", node.name));
        }
    }
}
