//! Linked lists of numbers that share their tails, as the paths through one node share the steps before it.

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

/// A list in [`Lists`]. Equal lists have equal handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct List(u32);

impl List {
    pub const EMPTY: List = List(u32::MAX);
}

/// Linked lists that share their tails.
pub(crate) struct Lists {
    /// The head and the tail of each list. A [`List`] is an index into this.
    cells: IndexSet<(u32, List), DefaultHashBuilder>,
}

impl Lists {
    pub fn with_capacity(cells: usize) -> Self {
        Self {
            cells: IndexSet::with_capacity_and_hasher(cells, DefaultHashBuilder::default()),
        }
    }

    pub fn prepend(&mut self, head: u32, tail: List) -> List {
        let (index, _) = self.cells.insert_full((head, tail));
        List(index as u32)
    }

    pub fn contains(&self, list: List, item: u32) -> bool {
        self.iter(list).any(|other| other == item)
    }

    /// The items of `list` that `other` has too.
    pub fn common(&mut self, list: List, other: List) -> List {
        if list == other || list == List::EMPTY {
            return list;
        }
        let kept: Vec<u32> = self
            .iter(list)
            .filter(|&item| self.contains(other, item))
            .collect();
        let mut common = List::EMPTY;
        for &item in kept.iter().rev() {
            common = self.prepend(item, common);
        }
        common
    }

    pub fn iter(&self, list: List) -> impl Iterator<Item = u32> + '_ {
        let cell = |list: List| self.cells.get_index(list.0 as usize).copied();
        std::iter::successors(cell(list), move |&(_, tail)| cell(tail)).map(|(head, _)| head)
    }
}
