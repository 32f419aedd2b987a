//! The links between relations that DDL follows: inheritance, keys, and what views read.

use hashbrown::{HashMap, HashSet};

use crate::trace::Stored;

/// What is built on each relation that a script has defined.
#[derive(Clone, Debug, Default)]
pub struct Family {
    pub(super) children: Links,
    pub(super) views: Links,
    /// The inherited columns that a child also has in its own right.
    own_columns: HashSet<(Stored, String)>,
    primary_keys: HashMap<Stored, Vec<String>>,
    merging_tables: HashSet<Stored>,
}

impl Family {
    /// The tables that inherit from `parent`, directly or not.
    pub fn descendants(&self, parent: &Stored) -> Vec<Stored> {
        reached(&self.children.down, parent)
    }

    /// The tables that `child` inherits from, directly or not.
    pub(crate) fn ancestors(&self, child: &Stored) -> Vec<Stored> {
        reached(&self.children.up, child)
    }

    /// The views that read `relation`, directly or not.
    pub fn dependent_views(&self, relation: &Stored) -> Vec<Stored> {
        reached(&self.views.down, relation)
    }

    /// Records what `view` reads, in place of what it read before.
    pub fn set_sources(&mut self, view: &Stored, sources: &[Stored]) {
        self.views.detach(view);
        sources
            .iter()
            .for_each(|source| self.views.link(source, view));
    }

    /// Records that `child` keeps `column` if a parent drops it.
    pub fn keep_column(&mut self, child: &Stored, column: &str) {
        self.own_columns.insert((child.clone(), column.into()));
    }

    /// Whether `child` keeps `column` if a parent drops it.
    pub fn keeps_column(&self, child: &Stored, column: &str) -> bool {
        self.own_columns.contains(&(child.clone(), column.into()))
    }

    /// Records the columns that a foreign key to `table` means if it lists none.
    pub fn set_primary_key(&mut self, table: &Stored, columns: Vec<String>) {
        self.primary_keys.insert(table.clone(), columns);
    }

    /// The columns of the primary key of `table`, as far as they are known.
    pub fn primary_key(&self, table: &Stored) -> &[String] {
        self.primary_keys.get(table).map_or(&[], |columns| columns)
    }

    /// Records whether `table` keeps one row for each key, which later rows replace or are folded into.
    pub fn set_merges_rows(&mut self, table: &Stored, merges: bool) {
        let _ = if merges {
            self.merging_tables.insert(table.clone())
        } else {
            self.merging_tables.remove(table)
        };
    }

    /// Whether `table` keeps one row for each key.
    pub fn merges_rows(&self, table: &Stored) -> bool {
        self.merging_tables.contains(table)
    }

    /// Gives the links of `old` to `new`, or to none.
    pub(super) fn rename(&mut self, old: &Stored, new: Option<&Stored>) {
        self.children.rename(old, new);
        self.views.rename(old, new);
        let key = self.primary_keys.remove(old);
        self.primary_keys.extend(new.cloned().zip(key));
        if self.merging_tables.remove(old) {
            self.merging_tables.extend(new.cloned());
        }
    }
}

/// Links from upper relations to lower ones, which can be followed both ways.
#[derive(Clone, Debug, Default)]
pub(super) struct Links {
    down: HashMap<Stored, Vec<Stored>>,
    up: HashMap<Stored, Vec<Stored>>,
}

impl Links {
    pub fn link(&mut self, upper: &Stored, lower: &Stored) {
        self.down
            .entry(upper.clone())
            .or_default()
            .push(lower.clone());
        self.up
            .entry(lower.clone())
            .or_default()
            .push(upper.clone());
    }

    pub fn unlink(&mut self, upper: &Stored, lower: &Stored) {
        self.down
            .get_mut(upper)
            .into_iter()
            .for_each(|others| others.retain(|other| other != lower));
        self.up
            .get_mut(lower)
            .into_iter()
            .for_each(|others| others.retain(|other| other != upper));
    }

    /// Removes the links to what is above `lower`, and returns what was.
    fn detach(&mut self, lower: &Stored) -> Vec<Stored> {
        let uppers = self.up.remove(lower).unwrap_or_default();
        uppers.iter().for_each(|upper| self.unlink(upper, lower));
        uppers
    }

    fn rename(&mut self, old: &Stored, new: Option<&Stored>) {
        let (uppers, lowers) = (self.detach(old), self.down.remove(old).unwrap_or_default());
        lowers.iter().for_each(|lower| self.unlink(old, lower));
        if let Some(new) = new {
            uppers.iter().for_each(|upper| self.link(upper, new));
            lowers.iter().for_each(|lower| self.link(new, lower));
        }
    }
}

/// What `links` lead to from `start`, nearest first.
fn reached(links: &HashMap<Stored, Vec<Stored>>, start: &Stored) -> Vec<Stored> {
    let mut seen: HashSet<&Stored> = [start].into();
    let (mut found, mut next) = (vec![start], 0);
    while let Some(&member) = found.get(next) {
        found.extend(
            links
                .get(member)
                .into_iter()
                .flatten()
                .filter(|other| seen.insert(*other)),
        );
        next += 1;
    }
    found.into_iter().skip(1).cloned().collect()
}
