//! Which nodes of a dbt project a change reaches.
//!
//! 1. `align` takes out what differs only by the target that each version was compiled for.
//! 2. `probe` compares the SQL of each node, and `version` analyses both projects.
//! 3. `edits` marks what has changed in each node, with what `templates` knows of its Jinja.
//! 4. `reach` carries the marks downstream.

mod align;
mod edits;
mod probe;
mod reach;
mod templates;
mod version;

use std::sync::Arc;

use hashbrown::HashMap;
use serde::Serialize;

use super::DbtProject;
use super::manifest::{Node, Resource};
use crate::graph::Site;
use crate::{Diagnostic, Error, RelationName, Session, Span};
pub(crate) use align::align;
use probe::Edit;
use reach::{Mark, Search};
use templates::{Macros, Template};
use version::Version;

/// What a change to a dbt project reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DbtChanges {
    /// The nodes of the new version that may come out otherwise or must be built again, in the order of a run.
    pub reached: Vec<DbtNode>,
}

/// A model, seed, snapshot, test or other node that a change reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DbtNode {
    /// dbt's unique id, such as `model.shop.orders`.
    pub id: String,
    /// What selects it in `dbt build --select`. An exposure, a source or an analysis is not built, and has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    /// Its source file, at its first fault if it has one.
    #[serde(flatten)]
    pub site: Site,
    /// Its rows may differ, and so may any column.
    pub rows: bool,
    /// Unless its rows may differ, the columns that may, and those that only one version has.
    pub columns: Vec<String>,
    /// Why it is reached, for people.
    pub reason: String,
    /// The faults that only its new version has, such as a column that is gone.
    pub breaks: Vec<String>,
}

impl DbtChanges {
    /// The argument for `dbt build --select`. It is empty if nothing is to be built.
    pub fn selection(&self) -> String {
        let selectors = self.reached.iter().filter_map(|it| it.selector.as_deref());
        selectors.collect::<Vec<_>>().join(" ")
    }

    /// Compares two versions that are aligned. Each session is that in which its version starts.
    pub(crate) fn between(
        mut projects: [DbtProject; 2],
        [old_session, new_session]: [Session; 2],
    ) -> Result<Self, Error> {
        let edits = insert_probes(&mut projects);
        let [old, new] = projects;
        let (old, new) = (
            Version::of(old, old_session)?,
            Version::of(new, new_session)?,
        );
        let manifest = &new.project.manifest;
        let macros = Macros::of(&old.project.manifest, manifest);
        let mut nodes = manifest.in_run_order();
        nodes.retain(|node| !node.is_ephemeral() && node.resource_type != Resource::Other);
        let template = |node: &Node| Template::of(node, manifest, &macros);
        let mut search = Search {
            old: &old,
            new: &new,
            macros: &macros,
            templates: &nodes.iter().map(|it| (&*it.id, template(it))).collect(),
            marks: HashMap::new(),
        };
        let mut faults = HashMap::new();
        for &node in &nodes {
            match old.node(&node.id) {
                Some(was) => search.mark_edits(was, node, &edits[&node.id]),
                None if node.resource_type == Resource::Operation => search.mark_hooks(&new, node),
                None => search.mark_whole(new.name(node), "it is new"),
            }
            let known = old.faults(node);
            let mut own = new.faults(node);
            own.retain(|fault| !known.iter().any(|other| other.message == fault.message));
            if !own.is_empty() {
                search.mark_whole(new.name(node), "it breaks");
                faults.insert(&node.id, own);
            }
        }
        for was in old.project.manifest.nodes.values() {
            if new.node(&was.id).is_some() {
                continue;
            }
            if was.resource_type == Resource::Operation {
                search.mark_hooks(&old, was);
            }
            for name in old.side_effects(was) {
                search.mark_whole(name, &format!("{} no longer writes it", was.name));
            }
        }
        if let Some(name) = macros.changed_for_all() {
            search.mark_everything(format!("{name} or a macro in it has changed"));
        }
        search.spread(&nodes);
        let mut reached = Vec::new();
        for node in nodes {
            if let Some(mark) = search.marks.get(new.name(node)) {
                let faults = faults.remove(&node.id).unwrap_or_default();
                reached.push(DbtNode::of(node, mark, &faults, &new.project));
            }
        }
        Ok(Self { reached })
    }
}

impl DbtNode {
    fn of(node: &Node, mark: &Mark, faults: &[&Diagnostic], project: &DbtProject) -> Self {
        let columns = mark.columns.values().filter(|_| !mark.is_whole);
        Self {
            id: node.id.clone(),
            selector: selector(node),
            site: Site {
                file: project.source_file(node).into(),
                span: faults.first().map_or(Span::START, |fault| fault.span),
            },
            rows: mark.is_whole,
            columns: columns.cloned().collect(),
            reason: mark.reason.clone(),
            breaks: faults.iter().map(|fault| fault.message.clone()).collect(),
        }
    }
}

/// Compares the SQL of each node that both versions have, and puts the probe where select items differ.
fn insert_probes([old, new]: &mut [DbtProject; 2]) -> HashMap<String, Edit> {
    let dialect = new.lexing_dialect().implementation();
    let old_nodes = &mut Arc::make_mut(&mut old.manifest).nodes;
    let mut edits = HashMap::new();
    for (id, node) in &mut Arc::make_mut(&mut new.manifest).nodes {
        let Some(was) = old_nodes.get_mut(id) else {
            continue;
        };
        let edit = match (&was.compiled_code, &node.compiled_code) {
            // White space matters in Python.
            (was, is) if node.other_language().is_some() && was != is => Edit::Other,
            (Some(was), Some(is)) => probe::edit(was, is, dialect),
            (None, None) => Edit::None,
            // `dbt run` leaves tests uncompiled, so their Jinja is all that can be compared.
            _ if node.relation().is_none() && was.raw_code == node.raw_code => Edit::None,
            _ => Edit::Other,
        };
        if let Edit::Items(probed) = &edit {
            [was.compiled_code, node.compiled_code] = probed.clone().map(Some);
        }
        edits.insert(id.clone(), edit);
    }
    edits
}

fn is_probe(name: &RelationName) -> bool {
    name.table() == probe::PROBE
}

/// dbt splits a selection at spaces and commas, and gives other signs a meaning. A `?` stands for any of them.
fn selector(node: &Node) -> Option<String> {
    use Resource::{Function, Model, Seed, Snapshot, Test, UnitTest};
    let is_built = matches!(
        node.resource_type,
        Model | Seed | Snapshot | Test | UnitTest | Function
    );
    let version = node.version().filter(|_| node.resource_type == Model);
    let suffix = version.map(|it| format!(".v{it}")).unwrap_or_default();
    let name = format!("{}{suffix}", node.name);
    let is_plain = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let pattern = name.replace(|c| !is_plain(c), "?");
    is_built.then(|| match pattern == name {
        true => name,
        false => format!("*.{pattern}"),
    })
}
