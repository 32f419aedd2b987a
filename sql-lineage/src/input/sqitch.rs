//! A sqitch project: `sqitch.plan` lists the changes, whose scripts are in `deploy`, `revert` and `verify`.

use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};

use crate::SqlFile;

/// What a script is to its project.
pub(super) enum Script {
    /// It is run, as the plan's change at this index.
    Deploy(usize),
    /// It reverts or verifies a change.
    NotRun,
}

/// The plans that have been looked for, by their folders. Each has the index of its scripts, by their names.
#[derive(Default)]
pub(super) struct Plans(HashMap<PathBuf, HashMap<String, usize>>);

impl Plans {
    /// The folder of the plan that lists `file`, and what the file is to it.
    pub fn find<'f>(&mut self, file: &'f SqlFile) -> Option<(&'f Path, Script)> {
        for folder in file.path().ancestors().skip(1) {
            let is_deploy = folder.ends_with("deploy");
            if !(is_deploy || folder.ends_with("revert") || folder.ends_with("verify")) {
                continue;
            }
            let root = folder.parent()?;
            let scripts = self.0.entry_ref(root).or_insert_with(|| {
                scripts_of(&file.read_beside(root, "sqitch.plan").unwrap_or_default())
            });
            let name = file.path().strip_prefix(folder).ok()?.with_extension("");
            match scripts.get(&name.to_string_lossy().replace('\\', "/")) {
                Some(&index) if is_deploy => return Some((root, Script::Deploy(index))),
                Some(_) => return Some((root, Script::NotRun)),
                None => {}
            }
        }
        None
    }
}

/// A change that is reworked later has its script in `name@tag`, by any tag between the two.
fn scripts_of(plan: &str) -> HashMap<String, usize> {
    let names: Vec<&str> = plan
        .lines()
        .filter(|line| !line.trim_start().starts_with(['%', '#', '-']))
        .filter_map(|line| {
            line.trim_start_matches([' ', '\t', '+'])
                .split([' ', '\t', '['])
                .next()
        })
        .filter(|name| !name.is_empty())
        .collect();
    let mut scripts = HashMap::new();
    let mut later = HashSet::new();
    for (index, &name) in names.iter().enumerate().rev() {
        if name.starts_with('@') {
            continue;
        }
        if later.insert(name) {
            scripts.insert(name.into(), index);
            continue;
        }
        for &tag in names[index + 1..].iter().take_while(|&&next| next != name) {
            if tag.starts_with('@') {
                scripts.insert(format!("{name}{tag}"), index);
            }
        }
    }
    scripts
}
