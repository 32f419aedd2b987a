//! Files that one statement writes and another loads.
//!
//! ```sql
//! COPY users (id, email) TO '/tmp/u.csv';
//! COPY mails (k, address) FROM '/tmp/u.csv';
//! ```
//!
//! Each statement has its own names for the fields, and the server goes by position. So the flows of the load are
//! made to start at the fields that were written: address gets `/tmp/u.csv.email`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lineage_core::result::{FileFields, Statement, StatementKind};

use super::GraphBuilder;
use crate::facts::Flow;
use crate::node::{Node, Relation, Scope, WILDCARD};
use crate::pattern::fits;
use crate::rules::NameRules;

/// Past this many lists of fields for one file, any field of it may be at any position.
const MAX_LISTS: usize = 8;

/// The names of a file's fields, in order.
type FieldList = Vec<Arc<str>>;

#[derive(Clone, Debug, Default)]
pub(super) struct FileNotes {
    /// Every list of fields that each file is written with.
    written: BTreeMap<String, BTreeSet<FieldList>>,
    /// The fields that files are sure to have at this point of the script at hand, which has just written them.
    just_written: BTreeMap<String, FieldList>,
    script: Option<Arc<str>>,
    readers: Vec<Reader>,
}

/// A statement that reads files.
#[derive(Clone, Debug)]
struct Reader {
    draft: usize,
    /// Each file that it loads, with the fields that its script had just written there.
    loads: Vec<(FileFields, Option<FieldList>)>,
}

impl FileNotes {
    /// Notes the files of `statement`, whose draft is at `index`.
    pub fn note(&mut self, statement: &Statement, index: usize) {
        use StatementKind::{Copy, Export, Load, Select, SelectInto};
        let reads_file = statement.edges.iter().any(|edge| edge.source.external);
        if statement.files.is_empty() && !reads_file {
            return;
        }
        // A body, a foreign table or a statement of a log may meet the file at another time.
        let is_in_order = matches!(statement.kind, Copy | Export | Load | Select | SelectInto)
            && statement.calls.is_empty()
            && statement.log.is_none();
        if !is_in_order || self.script != statement.file {
            self.just_written.clear();
            self.script.clone_from(&statement.file);
        }
        let mut loads = Vec::new();
        for listed in &statement.files {
            let location = listed.file.table();
            if !listed.written {
                loads.push((listed.clone(), self.just_written.get(location).cloned()));
                continue;
            }
            let lists = self.written.entry(location.into()).or_default();
            lists.insert(listed.fields.clone());
            if is_in_order {
                self.just_written
                    .insert(location.into(), listed.fields.clone());
            }
        }
        if reads_file {
            self.readers.push(Reader {
                draft: index,
                loads,
            });
        }
    }

    /// The written files that reading `location` may read: itself, a folder that holds it, and those that its `*` matches.
    fn written_at(&self, location: &str) -> BTreeSet<&str> {
        let mut found = BTreeSet::new();
        let folders = location.match_indices('/').flat_map(|(at, _)| [at, at + 1]);
        let other_spelling = location
            .strip_prefix("./")
            .map_or_else(|| format!("./{location}"), String::from);
        let starts = folders.chain([location.len()]).map(|end| &location[..end]);
        for candidate in starts.chain([&*other_spelling]) {
            let written = self.written.get_key_value(candidate);
            found.extend(written.map(|(written, _)| written.as_str()));
        }
        // StarRocks writes many files, whose names only start with the location that it is given.
        if let Some((start, _)) = location.split_once('*') {
            let later = self
                .written
                .range(start.to_owned()..)
                .map(|(written, _)| written.as_str());
            let within = later.take_while(|written| written.starts_with(start));
            let is_file = |written: &str| {
                written
                    .rsplit('/')
                    .next()
                    .is_some_and(|name| name.contains('.'))
            };
            found.extend(within.filter(|written| !is_file(written) || fits(location, written)));
        }
        found
    }
}

impl GraphBuilder {
    /// Lets the flows from each file start at the fields that were written to it.
    pub(super) fn connect_files(&mut self) {
        let files = std::mem::take(&mut self.files);
        for reader in files.readers.iter().filter(|_| !files.written.is_empty()) {
            let mut flows = Vec::new();
            for flow in std::mem::take(&mut self.drafts[reader.draft].record.flows) {
                let Some(read) = self.slots.file_node(flow.source) else {
                    flows.push(flow);
                    continue;
                };
                let read = read.clone();
                for source in written_sources(&files, reader, &read, self.rules) {
                    // A file's wildcard that stands for an unknown position is joined to no column by its name.
                    let is_guess = source.is_guess;
                    flows.push(Flow {
                        source: self.slots.outside_slot(source.node),
                        by_name: flow.by_name && !is_guess,
                        is_uncertain: flow.is_uncertain || is_guess,
                        ..flow.clone()
                    });
                }
            }
            self.drafts[reader.draft].record.flows = flows;
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    node: Node,
    /// It is the wildcard of a file, since the position is not known.
    is_guess: bool,
}

/// The parts of written files that `reader` gets as `read`, and `read` itself unless its own file is written.
fn written_sources(
    files: &FileNotes,
    reader: &Reader,
    read: &Node,
    rules: NameRules,
) -> BTreeSet<Source> {
    let location = read.relation.name.table();
    let certain = |node| Source {
        node,
        is_guess: false,
    };
    let mut sources = BTreeSet::new();
    if !files.written.contains_key(location) {
        sources.insert(certain(read.clone()));
    }
    let loads = reader
        .loads
        .iter()
        .filter(|(load, _)| load.file == read.relation.name);
    let mut loads: Vec<_> = loads
        .map(|(load, known)| (Some(load), known.as_ref()))
        .collect();
    if loads.is_empty() {
        loads.push((None, None));
    }
    for written in files.written_at(location) {
        let file = Relation {
            name: [written].into(),
            scope: Scope::External,
        };
        let Some(field) = &read.column else {
            sources.insert(certain(file.rows()));
            continue;
        };
        let any_field = || Source {
            node: file.column(WILDCARD),
            is_guess: true,
        };
        for &(load, known) in &loads {
            let lists: Vec<&FieldList> = match known.filter(|_| written == location) {
                Some(list) => vec![list],
                None => files.written[written].iter().take(MAX_LISTS + 1).collect(),
            };
            if lists.len() > MAX_LISTS {
                sources.insert(any_field());
                continue;
            }
            for list in lists {
                match written_fields(list, load, field, rules) {
                    Some(names) => {
                        sources.extend(names.into_iter().map(|name| certain(file.column(name))))
                    }
                    None => _ = sources.insert(any_field()),
                }
            }
        }
    }
    sources
}

/// Those of the `written` fields that a statement gets as `field`, unless it could be any. One with no `load` reads
/// fields by name, as `SELECT email FROM FILES(...)` does.
fn written_fields(
    written: &FieldList,
    load: Option<&FileFields>,
    field: &Arc<str>,
    rules: NameRules,
) -> Option<FieldList> {
    let key = rules.column_key(field);
    let is_field = |name: &Arc<str>| rules.column_key(name) == key;
    let namesake = written.iter().find(|name| is_field(name)).cloned();
    // A field that the load does not list comes from the file's path, or is one that a format names.
    let Some(load) = load.filter(|load| load.fields.iter().any(is_field)) else {
        return namesake
            .or((&**field == WILDCARD).then(|| field.clone()))
            .map(|name| vec![name]);
    };
    let has_unknown = |list: &FieldList| list.iter().any(|name| &**name == WILDCARD);
    // With other counts, the two statements do not cut a line at the same places.
    if has_unknown(written) || has_unknown(&load.fields) || written.len() != load.fields.len() {
        return None;
    }
    let pairs = load.fields.iter().zip(written);
    let same_position = pairs
        .filter(|(own, _)| is_field(own))
        .map(|(_, name)| name.clone());
    Some(
        same_position
            .chain(namesake.filter(|_| load.may_match_names))
            .collect(),
    )
}
