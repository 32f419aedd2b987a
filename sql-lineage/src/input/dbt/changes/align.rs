//! Takes out of two versions what differs only because of where and when each was compiled.

use hashbrown::{HashMap, HashSet};

use crate::DbtProject;
use crate::input::dbt::catalog::{Catalog, CatalogEntry, Trust};
use crate::input::dbt::manifest::{Manifest, Node, Resource};

/// `old` under the names that `new` has for the same relations, and both with what either's catalog knows.
pub(crate) fn align(old: &DbtProject, new: &DbtProject) -> [DbtProject; 2] {
    let manifest = retargeted(&old.manifest, &new.manifest);
    let unsettled = unsettled(&manifest, &new.manifest);
    let catalog = |own: &Catalog, other: &Catalog| {
        let mut catalog = Catalog::new();
        for (id, node) in manifest.nodes.iter().chain(&new.manifest.nodes) {
            let is_settled = !unsettled.contains(id);
            let entry = match node.resource_type {
                Resource::Source => own
                    .get(id)
                    .or(other.get(id).filter(|_| is_settled))
                    .cloned(),
                _ if is_settled => new.catalog.get(id).or(old.catalog.get(id)).cloned(),
                Resource::Seed => None,
                _ => own.get(id).or(other.get(id)).map(|entry| CatalogEntry {
                    trust: Trust::Outdated,
                    ..entry.clone()
                }),
            };
            catalog.extend(entry.map(|entry| (id.clone(), entry)));
        }
        catalog.into()
    };
    let catalogs = [
        catalog(&old.catalog, &new.catalog),
        catalog(&new.catalog, &old.catalog),
    ];
    let [old_catalog, new_catalog] = catalogs;
    let old = DbtProject {
        manifest: manifest.into(),
        catalog: old_catalog,
        ..old.clone()
    };
    let new = DbtProject {
        catalog: new_catalog,
        ..new.clone()
    };
    [old, new]
}

/// Production and CI compile one model into different schemas, which is no change to it.
fn retargeted(old: &Manifest, new: &Manifest) -> Manifest {
    let homes = [old, new].map(|manifest| {
        let mut nodes = manifest.nodes.values();
        let model = nodes.find(|node| node.resource_type == Resource::Model);
        model.map(|model| &model.database)
    });
    let mut moves: HashMap<&str, (&str, &str)> = HashMap::new();
    let mut moved = old.clone();
    for (id, node) in &mut moved.nodes {
        let (was, Some(is)) = (&old.nodes[id], new.nodes.get(id)) else {
            continue;
        };
        let is_same = match was.resource_type {
            Resource::Source => {
                was.schema == is.schema && homes == [Some(&was.database), Some(&is.database)]
            }
            _ => ["schema", "database"].map(|key| was.config[key] == is.config[key]) == [true; 2],
        };
        if let (Some(from), Some(to)) = (was.relation(), is.relation())
            && is_same
            && was.alias == is.alias
        {
            moves.insert(&was.id, (from, to));
            node.relation_name.clone_from(&is.relation_name);
            node.schema.clone_from(&is.schema);
            node.database.clone_from(&is.database);
        }
    }
    for (id, node) in &mut moved.nodes {
        let was = &old.nodes[id];
        for named in old.inputs(was).into_iter().chain([was]) {
            if let (Some(sql), Some((from, to))) = (&mut node.compiled_code, moves.get(&*named.id))
            {
                *sql = sql.replace(from, to);
            }
        }
    }
    moved
}

/// The nodes whose columns a catalog may have wrong for one of the versions: those that differ, and all after them.
fn unsettled<'m>(old: &Manifest, new: &'m Manifest) -> HashSet<&'m String> {
    let mut unsettled = HashSet::new();
    for node in new.in_run_order() {
        let is_same = |was: &Node| {
            was.compiled_code == node.compiled_code
                && was.checksum == node.checksum
                && was.config == node.config
                && was.relation_name == node.relation_name
        };
        let mut parents = node.depends_on.nodes.iter();
        if !old.nodes.get(&node.id).is_some_and(is_same) || parents.any(|id| unsettled.contains(id))
        {
            unsettled.insert(&node.id);
        }
    }
    unsettled
}
