//! The order of a project's files: by name, except that one that reads what only a later file defines waits for it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;
use lineage_core::session::Lookups;

use crate::RelationName;

/// The order for files that made these `lookups` when they ran by name, or `None` if that order was right.
pub(crate) fn reorder(lookups: &[Lookups]) -> Option<Vec<usize>> {
    let mut changers: HashMap<&RelationName, Vec<usize>> = HashMap::new();
    let mut first_definers: HashMap<&RelationName, usize> = HashMap::new();
    for (file, lookups) in lookups.iter().enumerate() {
        lookups
            .changed
            .iter()
            .chain(&lookups.defined)
            .for_each(|name| changers.entry(name).or_default().push(file));
        lookups
            .defined
            .iter()
            .for_each(|name| _ = first_definers.entry(name).or_insert(file));
    }
    let mut awaited: Vec<Vec<usize>> = Vec::with_capacity(lookups.len());
    for (file, lookups) in lookups.iter().enumerate() {
        awaited.push(
            lookups
                .missed
                .iter()
                .filter_map(|name| first_definers.get(name).copied())
                .filter(|&definer| definer > file)
                .collect(),
        );
    }
    if awaited.iter().all(Vec::is_empty) {
        return None;
    }
    // A file that waits takes along those that build on it.
    for (file, lookups) in lookups.iter().enumerate() {
        let used = lookups
            .found
            .iter()
            .chain(&lookups.missed)
            .chain(&lookups.changed)
            .chain(&lookups.defined);
        let last_before = |files: &Vec<usize>| {
            files[..files.partition_point(|&other| other < file)]
                .last()
                .copied()
        };
        awaited[file].extend(used.filter_map(|name| last_before(changers.get(name)?)));
        awaited[file].sort_unstable();
        awaited[file].dedup();
    }
    Some(earliest_first(&awaited))
}

/// Takes the earliest file that waits for none. Of files that wait for each other, the earliest goes first.
fn earliest_first(awaited: &[Vec<usize>]) -> Vec<usize> {
    let mut waiters = vec![Vec::new(); awaited.len()];
    awaited
        .iter()
        .enumerate()
        .for_each(|(file, others)| others.iter().for_each(|&other| waiters[other].push(file)));
    let mut waits: Vec<usize> = awaited.iter().map(Vec::len).collect();
    let mut ready: BinaryHeap<_> = (0..awaited.len())
        .filter(|&file| waits[file] == 0)
        .map(Reverse)
        .collect();
    let (mut order, mut is_done, mut first_open) = (Vec::new(), vec![false; awaited.len()], 0);
    while order.len() < awaited.len() {
        let file = ready.pop().map(|Reverse(file)| file).unwrap_or_else(|| {
            first_open += is_done[first_open..]
                .iter()
                .take_while(|&&done| done)
                .count();
            earliest_on_cycle(first_open, awaited, &is_done)
        });
        if std::mem::replace(&mut is_done[file], true) {
            continue;
        }
        order.push(file);
        for &waiter in &waiters[file] {
            waits[waiter] -= 1;
            ready.extend((waits[waiter] == 0).then_some(Reverse(waiter)));
        }
    }
    order
}

/// Follows what `file` waits for until a file comes round again.
fn earliest_on_cycle(mut file: usize, awaited: &[Vec<usize>], is_done: &[bool]) -> usize {
    let (mut path, mut positions) = (Vec::new(), HashMap::new());
    while *positions.entry(file).or_insert(path.len()) == path.len() {
        path.push(file);
        file = awaited[file]
            .iter()
            .copied()
            .find(|&other| !is_done[other])
            .unwrap_or(file);
    }
    path[positions[&file]..]
        .iter()
        .copied()
        .min()
        .unwrap_or(file)
}
