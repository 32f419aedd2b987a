//! IF, CASE, and the jumps out of blocks and loops.

use lineage_core::result::StatementKind;

use super::Run;
use super::state::State;
use crate::Tree;
use crate::body::{Choice, Command};

impl<'b> Run<'_, 'b> {
    pub(super) fn choice(&mut self, choice: &'b Choice) {
        self.with_own_conditions(|run| {
            let mut subject = None;
            if let Some(tree) = &choice.subject {
                let condition = run.condition(tree);
                run.variables.state.control.absorb(&condition.flow);
                subject = Some(condition.settled_texts);
            }
            let mut after = None;
            let mut is_settled = false;
            for (condition, commands) in &choice.branches {
                let condition = run.condition(condition);
                run.variables.state.control.absorb(&condition.flow);
                let holds = match &subject {
                    None => condition.holds,
                    Some(subject) => is_among(subject, &condition.settled_texts),
                };
                if holds != Some(false) {
                    let otherwise = run.variables.state.clone();
                    run.guarded(commands);
                    run.join_into(&mut after);
                    run.resume(Some(otherwise));
                }
                is_settled = holds == Some(true);
                if is_settled {
                    break;
                }
            }
            if let Some(commands) = choice.otherwise.as_ref().filter(|_| !is_settled) {
                run.guarded(commands);
                run.join_into(&mut after);
            }
            run.resume(after);
        });
    }

    /// Runs commands that a condition may keep from running.
    pub(super) fn guarded(&mut self, commands: &'b [Command]) {
        // DDL that the condition skips has not failed, so no handler hears of it.
        let has_skipped_ddl = self.has_skipped_ddl;
        self.conditions += 1;
        self.commands(commands);
        self.conditions -= 1;
        self.has_skipped_ddl = has_skipped_ddl;
    }

    pub(super) fn jump(&mut self, label: Option<&str>, repeats: bool, condition: Option<&Tree>) {
        if let Some(condition) = condition {
            let condition = self.condition(condition).flow;
            self.variables.state.control.absorb(&condition);
        }
        let is_meant = |enclosing: &super::Enclosing| {
            if label.is_some() {
                enclosing.label == label
            } else {
                enclosing.is_loop
            }
        };
        // PL/pgSQL lets EXIT name the routine itself.
        let depth = self.enclosing.iter().rposition(is_meant).unwrap_or(0);
        let mut target = std::mem::take(&mut self.enclosing[depth]);
        self.join_into(if repeats {
            &mut target.repeated
        } else {
            &mut target.left
        });
        self.enclosing[depth] = target;
        self.jump_out_of(depth);
        self.is_unreachable = condition.is_none();
    }

    /// Joins what holds here into `other`, if any way leads here.
    pub(super) fn join_into(&mut self, other: &mut Option<State>) {
        match other {
            _ if self.is_unreachable => {}
            None => *other = Some(self.variables.state.clone()),
            Some(other) => {
                self.joins += 1;
                other.absorb(&self.variables.state, self.joins, |name| {
                    self.variables.unassigned(name)
                });
            }
        }
    }

    /// Goes on from `state`, which is `None` if no way leads there.
    pub(super) fn resume(&mut self, state: Option<State>) {
        self.is_unreachable = state.is_none();
        if let Some(state) = state {
            self.variables.state = state;
        }
    }

    /// Leaves the enclosing blocks and loops from the one at `depth` on.
    pub(super) fn jump_out_of(&mut self, depth: usize) {
        self.outermost_jump = Some(
            self.outermost_jump
                .map_or(depth, |earlier| earlier.min(depth)),
        );
        self.is_unreachable = true;
    }

    /// Runs a branch or a loop. Its conditions end with it, unless it can jump past what follows:
    ///
    /// ```sql
    /// IF a THEN RETURN; END IF;
    /// INSERT INTO t ...             -- a decides whether this runs
    /// ```
    pub(super) fn with_own_conditions(&mut self, run: impl FnOnce(&mut Self)) {
        let control = self.variables.state.control.clone();
        let earlier = self.outermost_jump.take();
        run(self);
        let escape = self
            .outermost_jump
            .filter(|&depth| depth < self.enclosing.len().max(1));
        if escape.is_none() {
            self.variables.state.control = control;
        }
        self.outermost_jump = earlier.into_iter().chain(escape).min();
    }

    /// Walks the condition of a branch or a loop.
    pub(super) fn condition(&mut self, tree: &Tree) -> super::execute::Condition {
        self.evaluate_condition(tree, StatementKind::Condition)
    }
}

/// Whether the subject of a CASE is among the values of a WHEN, if all of them are settled before the body runs.
fn is_among(subject: &[Option<String>], values: &[Option<String>]) -> Option<bool> {
    let [subject @ Some(_)] = subject else {
        return None;
    };
    if values.contains(subject) {
        return Some(true);
    }
    (!values.is_empty() && values.iter().all(Option::is_some)).then_some(false)
}
