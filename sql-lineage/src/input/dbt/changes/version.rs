//! One version of a project, analysed node by node.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::input::dbt::catalog::relation_name;
use crate::input::dbt::manifest::{Node, Resource};
use crate::{
    Action, Category, Column, DbtProject, Diagnostic, EdgeKind, Endpoint, Error, RelationName,
    Session, Statement, Transformation,
};

pub(super) struct Version {
    pub project: DbtProject,
    statements: HashMap<Arc<str>, Vec<Statement>>,
    /// The relation of each node. For one that has none, such as a test, it is its id.
    names: HashMap<String, RelationName>,
    columns: HashMap<RelationName, Arc<[Column]>>,
    replaced: HashSet<RelationName>,
}

/// An edge or a constant: its target, its source and kind, and its SQL.
pub(super) type Fact<'v> = (
    &'v Endpoint,
    Option<(&'v Endpoint, EdgeKind)>,
    Vec<&'v Transformation>,
);

impl Version {
    pub fn of(project: DbtProject, mut session: Session) -> Result<Self, Error> {
        let mut statements: HashMap<Arc<str>, Vec<Statement>> = HashMap::new();
        for statement in session.analyze_files(&project.files())? {
            let id = statement.dbt_node.clone().unwrap_or_default();
            statements.entry(id).or_default().push(statement);
        }
        let (mut names, mut replaced) = (HashMap::new(), HashSet::new());
        for (id, node) in &project.manifest.nodes {
            let name = relation_name(node, &session.analyzer, &mut session.state);
            if matches!(node.resource_type, Resource::Model | Resource::Seed) {
                replaced.extend(name.clone());
            }
            names.insert(id.clone(), name.unwrap_or_else(|| [id.as_str()].into()));
        }
        let tables = session.tables().into_iter();
        Ok(Self {
            columns: tables.map(|table| (table.name, table.columns)).collect(),
            project,
            statements,
            names,
            replaced,
        })
    }

    pub fn node(&self, id: &str) -> Option<&Node> {
        self.project.manifest.nodes.get(id)
    }

    pub fn name(&self, node: &Node) -> &RelationName {
        &self.names[&node.id]
    }

    /// Whether dbt makes the relation `name` anew when it builds it, at least with `--full-refresh`.
    pub fn is_replaced(&self, name: &RelationName) -> bool {
        self.replaced.contains(name)
    }

    pub fn statements(&self, node: &Node) -> &[Statement] {
        self.statements.get(&*node.id).map_or(&[], Vec::as_slice)
    }

    /// The columns that the relation of `node` has in the end, if they are known.
    pub fn columns(&self, node: &Node) -> Option<&[Column]> {
        self.columns.get(self.name(node)).map(|all| &**all)
    }

    /// The relations that `node` writes or defines, besides its own.
    pub fn side_effects(&self, node: &Node) -> Vec<&RelationName> {
        let mut names = Vec::new();
        for statement in self.statements(node) {
            let is_table = |action: &Action| !matches!(action, Action::CreateRoutine { .. });
            let changes = statement.changes.iter().filter(|it| is_table(&it.action));
            names.extend(changes.map(|change| &change.relation));
            names.extend(&statement.writes);
        }
        names.retain(|name| *name != self.name(node));
        names
    }

    pub fn facts(&self, node: &Node) -> HashSet<Fact<'_>> {
        let mut facts = HashSet::new();
        for statement in self.statements(node) {
            for edge in &statement.edges {
                if edge.source.relation.as_ref().is_some_and(super::is_probe) {
                    continue;
                }
                let source = Some((&edge.source, edge.kind));
                facts.insert((&edge.target, source, statement.via(edge).collect()));
            }
            for constant in &statement.constants {
                let steps = constant.via.iter();
                let via = steps.filter_map(|&step| statement.transformations.get(step));
                facts.insert((&constant.target, None, via.collect()));
            }
        }
        facts
    }

    /// What a server would refuse in `node`. Where columns are unknown, a name may only seem ambiguous.
    pub fn faults(&self, node: &Node) -> Vec<&Diagnostic> {
        let mut faults = Vec::new();
        for statement in self.statements(node) {
            let mut named =
                (statement.relations.iter()).filter_map(|it| it.endpoint.relation.as_ref());
            let knows_columns =
                named.all(|name| self.columns.contains_key(name) || super::is_probe(name));
            for diagnostic in &statement.diagnostics {
                match diagnostic.category {
                    Category::Unresolved | Category::Mismatch => faults.push(diagnostic),
                    Category::Ambiguous if knows_columns => faults.push(diagnostic),
                    _ => {}
                }
            }
        }
        faults
    }
}
