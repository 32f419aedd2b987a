//! Finds the masks that leave a statement's lineage as it is, with a bounded number of trial analyses.

use dialect_common::script::Script;
use lineage_core::session::SessionState;

use super::finder::Finder;
use super::fingerprint::{Fingerprint, Unmasked};
use super::{LOST_LINEAGE, Mask, Masked, apply, unreadable};

/// How much the trials of one statement may cost, in the units of [`Unmasked::cost`].
const TRIALS_COST: usize = 2 << 20;

/// However large or small a statement is, its trials are limited to a number in this range.
const FEWEST_TRIALS: usize = 16;
const MOST_TRIALS: usize = 400;

/// How much the trials may cost that only confirm what is likely.
const CONFIRMATIONS_COST: usize = 24 << 10;

pub(super) struct Search<'a> {
    sql: &'a str,
    script: &'a Script,
    state: &'a mut SessionState,
    finder: Finder<'a>,
    wanted: Fingerprint,
    /// The masks that will be applied. With just these, the lineage is `wanted`, unless `has_untried`.
    accepted: Vec<Mask>,
    /// The trials ran out, so some masks were accepted without one.
    has_untried: bool,
    trials_left: usize,
    confirmations_left: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        sql: &'a str,
        script: &'a Script,
        state: &'a mut SessionState,
        unmasked: &Unmasked,
        finder: Finder<'a>,
    ) -> Self {
        let accepted = finder.unconditional();
        let wanted = match accepted.is_empty() {
            true => unmasked.fingerprint,
            false => Fingerprint::of(&apply(sql, &accepted), script, state),
        };
        Self {
            sql,
            script,
            state,
            finder,
            wanted,
            accepted,
            has_untried: false,
            trials_left: (TRIALS_COST / unmasked.cost).clamp(FEWEST_TRIALS, MOST_TRIALS),
            confirmations_left: CONFIRMATIONS_COST / unmasked.cost,
        }
    }

    pub fn run(mut self) -> Masked {
        let mut kept = Vec::new();
        let masks = self.finder.outermost();
        if !self.accept_if_harmless(&masks) {
            // If the same text gave another result each time, every literal would seem to be needed.
            if !self.keeps_lineage(&[]) {
                (self.trials_left, self.confirmations_left) = (0, 0);
            }
            self.finder.tell_literals_apart();
            let mut masks = self.finder.outermost();
            while !masks.is_empty() {
                let needed = self.needed_among(masks);
                kept.extend(needed.iter().map(|mask| mask.range.start));
                let inside = needed.iter().flat_map(|mask| self.finder.within(mask));
                masks = inside.collect();
            }
        }
        // `list[0]` is its own mask, so no trial has shown that the 0 is not needed.
        let unchanged =
            (self.accepted.iter()).filter(|mask| self.sql[mask.range.clone()] == mask.with);
        kept.extend(unchanged.map(|mask| mask.range.start));
        let mut sql = apply(self.sql, &self.accepted);
        if self.has_untried && !self.keeps_lineage(&[]) {
            let on_one_line = self.sql.replace('\n', " ");
            sql += &format!("; {LOST_LINEAGE}{}", unreadable(&on_one_line));
        }
        Masked { sql, kept }
    }

    /// Accepts those of `masks` that it can, and returns the others. A group that changes the lineage is halved until
    /// the needed ones stand alone. Those that are likely to be needed are tried last, one by one.
    fn needed_among(&mut self, masks: Vec<Mask>) -> Vec<Mask> {
        let (likely, others): (Vec<_>, Vec<_>) =
            masks.into_iter().partition(|mask| mask.is_likely_needed);
        // Halving finds the needed ones sooner where they are together.
        let (with_sql, plain) = others.into_iter().partition(Mask::hides_sql);
        let mut groups: Vec<Vec<Mask>> = vec![with_sql, plain];
        let mut needed = Vec::new();
        while let Some(mut group) = groups.pop() {
            if group.is_empty() {
                continue;
            } else if self.trials_left == 0 {
                self.has_untried = true;
                self.accepted.extend(group);
                continue;
            }
            self.trials_left -= 1;
            if self.accept_if_harmless(&group) {
                continue;
            } else if group.len() == 1 {
                needed.extend(group);
            } else {
                let later = group.split_off(group.len() / 2);
                groups.extend([later, group]);
            }
        }
        if likely.len() > 1 && self.accept_if_harmless(&likely) {
            return needed;
        }
        let can_confirm = likely.len() <= self.confirmations_left.max(1);
        for mask in likely {
            self.confirmations_left = self.confirmations_left.saturating_sub(1);
            if !can_confirm || !self.accept_if_harmless(std::slice::from_ref(&mask)) {
                needed.push(mask);
            }
        }
        needed
    }

    fn accept_if_harmless(&mut self, masks: &[Mask]) -> bool {
        let is_harmless = masks.is_empty() || self.keeps_lineage(masks);
        if is_harmless {
            self.accepted.extend_from_slice(masks);
        }
        is_harmless
    }

    /// Whether the lineage is as wanted with the accepted masks and these `more`.
    fn keeps_lineage(&mut self, more: &[Mask]) -> bool {
        let sql = apply(self.sql, self.accepted.iter().chain(more));
        Fingerprint::of(&sql, self.script, self.state) == self.wanted
    }
}
