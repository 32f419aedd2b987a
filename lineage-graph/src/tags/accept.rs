//! Which gaps a rule's `accept-gaps` accepts. An entry that matches too much lets a rule pass, so all is strict here.

use std::collections::BTreeSet;

use lineage_core::name::RelationName;

use super::TagRule;
use crate::graph::Graph;
use crate::node::{Relation, Site};
use crate::pattern::{NamePattern, fits};

pub(super) struct AcceptedGaps<'r> {
    entries: &'r [NamePattern],
    places: Vec<AcceptedPlace<'r>>,
}

/// An entry that is a file or a place, with the files that it means.
struct AcceptedPlace<'r> {
    entry: &'r NamePattern,
    files: BTreeSet<&'r str>,
    line: Option<u32>,
}

impl<'r> AcceptedGaps<'r> {
    pub fn new(rule: &'r TagRule, graph: &'r Graph) -> Self {
        let mut places = Vec::new();
        let mut files = BTreeSet::new();
        if !rule.accept_gaps.is_empty() {
            files.extend(graph.facts.records.iter().map(|record| &*record.site.file));
        }
        for entry in rule.accept_gaps.iter().filter(|entry| entry.may_be_path()) {
            let text = entry.as_str();
            let (glob, line) = match text.rsplit_once(':') {
                Some((glob, "*")) if !files.iter().any(|file| fits(text, file)) => (glob, None),
                Some((glob, line)) if line.parse::<u32>().is_ok() => (glob, line.parse().ok()),
                _ => (text, None),
            };
            let files = files_meant(glob, &files);
            places.push(AcceptedPlace { entry, files, line });
        }
        Self {
            entries: &rule.accept_gaps,
            places,
        }
    }

    /// The entry that accepts a gap in the statement at `site`, which may be about a `routine`.
    pub fn of_statement(
        &self,
        site: &Site,
        routine: Option<&RelationName>,
    ) -> Option<&'r NamePattern> {
        let place = self.places.iter().find(|place| {
            place.files.contains(&*site.file)
                && place.line.is_none_or(|line| line == site.span.line)
        });
        let named = || {
            self.entries
                .iter()
                .find(|entry| routine.is_some_and(|name| entry.matches(name)))
        };
        place.map(|place| place.entry).or_else(named)
    }

    /// The entry that accepts that the columns of `relation` are unknown.
    pub fn of_relation(&self, relation: &Relation) -> Option<&'r NamePattern> {
        self.entries
            .iter()
            .find(|entry| entry.may_excuse(relation) && entry.matches_relation(relation))
    }
}

/// Those of `files` that `glob` means. It may leave out leading folders, but the same ones for all its files: of
/// `sql/jobs.sql` and `sql/new/jobs.sql`, `jobs.sql` is the first. Of `a/jobs.sql` and `b/jobs.sql` it is neither.
fn files_meant<'f>(glob: &str, files: &BTreeSet<&'f str>) -> BTreeSet<&'f str> {
    let mut matches = Vec::new();
    for &file in files {
        matches.extend(
            folders_left_out(glob, &file.replace('\\', "/")).map(|folders| (folders, file)),
        );
    }
    let Some(top) = matches.iter().map(|(folders, _)| folders).min() else {
        return BTreeSet::new();
    };
    if !matches.iter().all(|(folders, _)| folders.starts_with(top)) {
        return BTreeSet::new();
    }
    let in_top = matches.iter().filter(|(folders, _)| folders == top);
    in_top.map(|&(_, file)| file).collect()
}

/// What stands before the end of `path` that `glob` matches. A `*` stays within one name, unless `glob` has a `**`.
fn folders_left_out(glob: &str, path: &str) -> Option<String> {
    let depth = |text: &str| text.matches('/').count();
    let starts = path.match_indices('/').map(|(at, _)| at + 1);
    let start = [0].into_iter().chain(starts).find(|&start| {
        let rest = &path[start..];
        (glob.contains("**") || depth(rest) == depth(glob)) && fits(glob, rest)
    })?;
    Some(path[..start].into())
}
