//! The limit on listing all edges.

use crate::graph::{Direction, Graph};
use crate::hops::Passage;
use crate::node::Relation;
use crate::portion::Portion;
use crate::reach::Reach;

/// A graph has too many edges through its temporary and dropped tables to list them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("passing through temporary and dropped tables takes more than {max_steps} steps")]
#[non_exhaustive]
pub struct TooLarge {
    /// The limit that it is past.
    pub max_steps: usize,
}

impl Graph {
    /// The limit that the command gives [`Graph::check_size`].
    pub const MAX_STEPS: usize = 5_000_000;

    /// Whether an export, a diff or [`Graph::links`] would follow at most `max_steps` edges within collapsed tables. A
    /// temporary table with a thousand writers and a thousand readers stands for a million.
    pub fn check_size(&self, max_steps: usize) -> Result<(), TooLarge> {
        if self
            .facts
            .relations
            .iter()
            .all(|facts| self.shows(&facts.relation))
        {
            return Ok(());
        }
        self.check_size_into(self.relations(), max_steps)
    }

    /// As [`Graph::check_size`], for the [edges into](Graph::links_into) some `relations` alone.
    pub fn check_size_into<'r>(
        &self,
        relations: impl IntoIterator<Item = &'r Relation>,
        max_steps: usize,
    ) -> Result<(), TooLarge> {
        let mut left = max_steps;
        let direction = Direction::Upstream;
        for target in relations
            .into_iter()
            .flat_map(|relation| self.nodes(relation))
        {
            for first in self.own_hops(&target, &Portion::whole(), direction) {
                let mut passage = Passage::default();
                self.collapse(vec![first], direction, &mut passage);
                left = left
                    .checked_sub(passage.work)
                    .ok_or(TooLarge { max_steps })?;
            }
        }
        Ok(())
    }
}

impl Reach<'_> {
    /// As [`Graph::check_size`], for a drawing of this answer.
    pub fn check_size(&self, max_steps: usize) -> Result<(), TooLarge> {
        let mut left = max_steps;
        for (from, portion, max_kind) in &self.sources {
            let mut passage = Passage::default();
            self.graph
                .hops_within(from, portion, self.direction, *max_kind, &mut passage);
            left = left
                .checked_sub(passage.work)
                .ok_or(TooLarge { max_steps })?;
        }
        Ok(())
    }
}
