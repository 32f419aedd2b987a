//! What the Jinja of a project tells that its compiled SQL does not.

use hashbrown::{HashMap, HashSet};

use crate::input::dbt::jinja::{calls, words};
use crate::input::dbt::manifest::{Macro, Manifest, Node};

/// dbt itself calls the macros whose names start so, for any node.
const CALLED_BY_DBT: [&str; 7] = [
    "materialization_",
    "generate_schema_name",
    "generate_alias_name",
    "generate_database_name",
    "get_incremental_",
    "snapshot_timestamp_",
    "snapshot_check_",
];

/// Macros go by their names alone, so one stands for its namesakes in other packages and for other adapters.
type Names<'m> = HashSet<&'m str>;

pub(super) struct Macros<'m> {
    /// Those that differ between the versions, or call one that does.
    changed: Names<'m>,
    /// Those whose SQL depends on what a query returns while dbt compiles.
    reading_rows: Names<'m>,
    /// Those whose SQL depends on the columns that a relation has then.
    reading_columns: Names<'m>,
    testing_incremental: Names<'m>,
}

impl<'m> Macros<'m> {
    pub fn of(old: &'m Manifest, new: &'m Manifest) -> Self {
        let mut changed = Vec::new();
        for (ours, theirs) in [(old, new), (new, old)] {
            for (id, own) in &ours.macros {
                let is_same = |other: &Macro| other.macro_sql.lines().eq(own.macro_sql.lines());
                if !theirs.macros.get(id).is_some_and(is_same) {
                    changed.push(plain_name(&own.name));
                }
            }
        }
        let all = callers(new.macros.values());
        // Nearly all of dbt's own macros run a statement in the end.
        let adapter = format!("dbt_{}", new.metadata.adapter_type.as_deref().unwrap_or(""));
        let is_users = |each: &&Macro| each.package_name != "dbt" && each.package_name != adapter;
        let users = callers(new.macros.values().filter(is_users));
        let reading_rows = ["run_query", "statement", "execute", "date_spine"];
        let reading_columns = [
            "get_columns_in_relation",
            "get_columns_in_query",
            "get_column_schema_from_query",
        ];
        Self {
            changed: with_callers(&changed, &all),
            reading_rows: with_callers(&reading_rows, &users),
            reading_columns: with_callers(&reading_columns, &users),
            testing_incremental: with_callers(&["is_incremental"], &users),
        }
    }

    /// A changed macro that has a part in building any node.
    pub fn changed_for_all(&self) -> Option<&'m str> {
        let is_for_all = |name: &&str| {
            matches!(*name, "ref" | "source" | "config")
                || CALLED_BY_DBT.iter().any(|start| name.starts_with(start))
        };
        self.changed.iter().copied().filter(is_for_all).min()
    }

    pub fn is_changed_in(&self, template: &str) -> bool {
        calls(template).any(|name| self.changed.contains(plain_name(name)))
    }
}

/// The Jinja of a node and of the ephemeral models in it.
pub(super) struct Template {
    text: String,
    pub has_changed_macro: bool,
    /// It runs a query while dbt compiles, or has a branch that may use columns which it does not name.
    pub may_use_any_column: bool,
    pub reads_columns: bool,
    /// It has other SQL for its first run than for later ones, and the manifest has only one of them.
    pub has_branches: bool,
    /// It has an `{% if %}` of any kind, so an edit may lie in a branch that was not compiled.
    pub has_if: bool,
}

impl Template {
    pub fn of(node: &Node, manifest: &Manifest, macros: &Macros) -> Self {
        let mut parts = manifest.inputs(node);
        parts.retain(|input| input.is_ephemeral());
        parts.push(node);
        let codes: Vec<&str> = parts.iter().map(|part| &*part.raw_code).collect();
        let text = codes.join("\n");
        let listed = parts.iter().flat_map(|part| &part.depends_on.macros);
        let mut called: Names = calls(&text).map(plain_name).collect();
        called.extend(listed.map(|id| name_in_id(id)));
        let mut tests = called.intersection(&macros.testing_incremental);
        let has_branches = !called.is_disjoint(&macros.testing_incremental);
        let has_open_branch = tests.any(|name| *name != "is_incremental") || has_open_branch(&text);
        Self {
            has_changed_macro: !called.is_disjoint(&macros.changed),
            may_use_any_column: !called.is_disjoint(&macros.reading_rows) || has_open_branch,
            reads_columns: !called.is_disjoint(&macros.reading_columns),
            has_branches,
            has_if: has_if(&text),
            text: text.clone(),
        }
    }

    /// Whether a run may execute other SQL than the manifest has.
    pub fn hides_sql(&self) -> bool {
        self.has_branches || self.may_use_any_column
    }

    pub fn has_word(&self, word: &str) -> bool {
        let text = self.text.to_lowercase();
        words(&word.to_lowercase()).all(|part| words(&text).any(|other| other == part))
    }

    /// Whether the Jinja differs, which may be in a branch that was not compiled.
    pub fn differs_from(&self, other: &Self) -> bool {
        !(self.text.split_whitespace()).eq(other.text.split_whitespace())
    }
}

fn has_if(template: &str) -> bool {
    let mut tags = template.split("{%").skip(1);
    tags.any(|tag| words(tag).next() == Some("if"))
}

/// Whether what lies under `is_incremental()` may use a column without naming it: by a `*`, or in a macro.
fn has_open_branch(template: &str) -> bool {
    let Some((_, rest)) = template.split_once("is_incremental") else {
        return false;
    };
    let branches = rest.rsplit_once("endif").map_or(rest, |(inside, _)| inside);
    let mut expressions = branches.split("{{").skip(1);
    branches.contains('*') || expressions.any(|it| words(it).next() != Some("this"))
}

/// `postgres__cents` is what a call of `cents` runs.
fn plain_name(name: &str) -> &str {
    name.split_once("__").map_or(name, |(_, plain)| plain)
}

fn name_in_id(id: &str) -> &str {
    plain_name(id.rsplit('.').next().unwrap_or(id))
}

/// For each name, the macros that call it.
fn callers<'m>(macros: impl Iterator<Item = &'m Macro>) -> HashMap<&'m str, Vec<&'m str>> {
    let mut callers: HashMap<&str, Vec<&str>> = HashMap::new();
    for each in macros {
        let listed = each.depends_on.macros.iter().map(|id| name_in_id(id));
        for name in calls(&each.macro_sql).map(plain_name).chain(listed) {
            callers
                .entry(name)
                .or_default()
                .push(plain_name(&each.name));
        }
    }
    callers
}

fn with_callers<'m>(names: &[&'m str], callers: &HashMap<&'m str, Vec<&'m str>>) -> Names<'m> {
    let mut found = Names::new();
    let mut pending = names.to_vec();
    while let Some(name) = pending.pop() {
        if found.insert(name) {
            pending.extend(callers.get(name).into_iter().flatten());
        }
    }
    found
}
