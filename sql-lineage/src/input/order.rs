//! The order of a project's files: by name, except that one that reads what only a later file defines waits for it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;
use lineage_core::session::Lookups;

use crate::{RelationName, SqlFile};

/// The order for `files` that made these `lookups` when they ran by name, or `None` if that order was right.
pub(crate) fn reorder(files: &[SqlFile], lookups: &[Lookups]) -> Option<Vec<usize>> {
    let mut changers: HashMap<&RelationName, Vec<usize>> = HashMap::new();
    let mut first_definers: HashMap<&RelationName, usize> = HashMap::new();
    for (file, lookups) in lookups.iter().enumerate() {
        for name in lookups.changed.iter().chain(&lookups.defined) {
            changers.entry(name).or_default().push(file);
        }
        for name in &lookups.defined {
            first_definers.entry(name).or_insert(file);
        }
    }
    let histories: Vec<_> = files.iter().map(SqlFile::fixed_history).collect();
    // A migration that starts with `DROP TABLE IF EXISTS t` does not wait for the later one that makes t.
    let share_history = |a: usize, b: usize| histories[a].is_some() && histories[a] == histories[b];
    // For each file, the files that must run before it.
    let mut awaited: Vec<Vec<usize>> = Vec::with_capacity(lookups.len());
    for (file, lookups) in lookups.iter().enumerate() {
        awaited.push(
            lookups
                .missed
                .iter()
                .filter_map(|name| first_definers.get(name).copied())
                .filter(|&definer| definer > file && !share_history(file, definer))
                .collect(),
        );
    }
    // A plain CREATE cannot follow a CREATE OR REPLACE of the same object, so it came first.
    for (file, own) in lookups.iter().enumerate() {
        for name in &own.refused {
            let first = first_definers[name];
            if first < file && lookups[first].replaced.contains(name) && !share_history(first, file)
            {
                awaited[first].push(file);
            }
        }
    }
    if awaited.iter().all(Vec::is_empty) {
        return None;
    }
    // If a file is put off, so must be those that use what it changes. So each file also waits for the last one
    // before it that changed a relation that it uses.
    let needs: HashSet<(usize, usize)> = (awaited.iter().enumerate())
        .flat_map(|(file, others)| others.iter().map(move |&other| (file, other)))
        .collect();
    for (file, own) in lookups.iter().enumerate() {
        let used = (own.found.iter().chain(&own.missed))
            .chain(&own.changed)
            .chain(&own.defined);
        for name in used {
            let Some(files) = changers.get(name) else {
                continue;
            };
            let Some(&last) = files[..files.partition_point(|&other| other < file)].last() else {
                continue;
            };
            // A file that builds on this one replaces what both define, as a function's body does its stub.
            let is_replaced_there = own.defined.contains(name)
                && lookups[last].replaced.contains(name)
                && needs.contains(&(last, file));
            if !is_replaced_there {
                awaited[file].push(last);
            }
        }
        awaited[file].extend(
            file.checked_sub(1)
                .filter(|&last| share_history(file, last)),
        );
        awaited[file].sort_unstable();
        awaited[file].dedup();
    }
    Some(earliest_first(&awaited))
}

/// Takes the earliest file that waits for none. Of files that wait for each other, the earliest goes first.
fn earliest_first(awaited: &[Vec<usize>]) -> Vec<usize> {
    let mut waiters = vec![Vec::new(); awaited.len()];
    for (file, others) in awaited.iter().enumerate() {
        for &other in others {
            waiters[other].push(file);
        }
    }
    let mut waits: Vec<usize> = awaited.iter().map(Vec::len).collect();
    let mut ready: BinaryHeap<_> = (0..awaited.len())
        .filter(|&file| waits[file] == 0)
        .map(Reverse)
        .collect();
    let mut order = Vec::new();
    let mut is_done = vec![false; awaited.len()];
    let mut first_open = 0;
    while order.len() < awaited.len() {
        let file = match ready.pop() {
            Some(Reverse(file)) => file,
            None => {
                while is_done[first_open] {
                    first_open += 1;
                }
                earliest_on_cycle(first_open, awaited, &is_done)
            }
        };
        // A file that was taken to break a cycle becomes ready later.
        if is_done[file] {
            continue;
        }
        is_done[file] = true;
        order.push(file);
        for &waiter in &waiters[file] {
            waits[waiter] -= 1;
            if waits[waiter] == 0 {
                ready.push(Reverse(waiter));
            }
        }
    }
    order
}

/// Follows what `file` waits for until a file comes round again, and gives the earliest of that cycle.
fn earliest_on_cycle(mut file: usize, awaited: &[Vec<usize>], is_done: &[bool]) -> usize {
    let mut path = IndexSet::new();
    while path.insert(file) {
        let mut others = awaited[file].iter().copied();
        file = others.find(|&other| !is_done[other]).unwrap_or(file);
    }
    let cycle = path.into_iter().skip_while(|&other| other != file);
    cycle.min().unwrap_or(file)
}
