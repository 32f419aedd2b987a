//! Loops, whose body runs until what holds at its start gains no source.

use lineage_core::fields::{FieldMap, Key};
use lineage_core::result::{EdgeKind, StatementKind};
use lineage_core::routine::{Texts, Value, Variable};

use super::state::State;
use super::{Enclosing, Given, Run, Shape};
use crate::body::{Assignee, FOUND, Loop, LoopHead, Rows};

/// A loop over more constants than this is not run once for each.
const MAX_UNROLLED: usize = 256;

/// From this depth on, a loop starts from its last fixed point. Otherwise the rounds would multiply with each level.
const SHALLOW_LOOPS: usize = 2;

impl<'b> Run<'_, 'b> {
    pub(super) fn repeat(&mut self, repeated: &'b Loop) {
        let declared = self.variables.declared.len();
        let locals = self.variables.state.locals.len();
        self.with_own_conditions(|run| {
            let element = run.start_loop(repeated);
            run.enclosing.push(Enclosing {
                label: repeated.label.as_deref(),
                is_loop: true,
                ..Enclosing::default()
            });
            let mut after = None;
            match &element {
                Some((variables, given)) if is_list_of_constants(given) => {
                    run.unroll(repeated, variables, given, &mut after)
                }
                _ => run.iterate(repeated, element.as_ref(), &mut after),
            }
            if let Some(left) = run.enclosing.pop().and_then(|enclosing| enclosing.left) {
                run.resume(Some(left));
                run.join_into(&mut after);
            }
            run.resume(after);
        });
        self.variables.declared.truncate(declared);
        self.variables.state.locals.truncate(locals);
    }

    /// Walks what a loop works out once. Returns the variables that each round fills, with what they get.
    fn start_loop(&mut self, repeated: &'b Loop) -> Option<(&'b [Assignee], Given)> {
        let label = repeated.label.as_deref().map(Into::into);
        match &repeated.head {
            LoopHead::Endless | LoopHead::While(_) | LoopHead::Until(_) => None,
            LoopHead::Range {
                counter,
                first,
                limits,
            } => {
                let mut flow = self
                    .value(first, StatementKind::Condition)
                    .whole()
                    .at_least(EdgeKind::Transformation);
                for limit in limits {
                    flow.absorb(&self.condition(limit).flow);
                }
                self.variables
                    .state
                    .control
                    .absorb(&flow.at_least(EdgeKind::Conditional));
                self.variables.declare(
                    counter,
                    label.as_ref(),
                    Shape::Scalar,
                    Some("integer".into()),
                    Value::Scalar(flow).into(),
                );
                None
            }
            LoopHead::Rows { variables, rows } => {
                let given = self.rows(rows, None);
                if let (Rows::CursorQuery { .. }, [record]) = (rows, &variables[..]) {
                    self.variables.declare(
                        &record.parts[0],
                        label.as_ref(),
                        Shape::Record,
                        None,
                        Variable::default(),
                    );
                }
                self.variables.state.control.absorb(&given.rows);
                self.set_hidden(FOUND, Value::Scalar(given.rows.clone()));
                Some((variables, given))
            }
            LoopHead::Elements { variables, array } => {
                let mut given = self.value(array, StatementKind::Condition);
                let element = FieldMap::take(vec![Key::Element]);
                let elements = given.whole().mapped(&element, EdgeKind::Transformation);
                self.variables
                    .state
                    .control
                    .absorb(&elements.at_least(EdgeKind::Expand));
                given.value = Some(Value::Scalar(elements));
                given.texts = given.texts.iter().filter_map(Texts::as_list).collect();
                Some((variables, given))
            }
        }
    }

    fn iterate(
        &mut self,
        repeated: &'b Loop,
        element: Option<&(&'b [Assignee], Given)>,
        after: &mut Option<State>,
    ) {
        let is_deep = self
            .enclosing
            .iter()
            .filter(|enclosing| enclosing.is_loop)
            .count()
            > SHALLOW_LOOPS;
        let key = std::ptr::from_ref(repeated);
        let mut entry = self.variables.state.clone();
        if let Some(earlier) = self.loop_entries.get(&key).filter(|_| is_deep) {
            self.joins += 1;
            entry.absorb(earlier, self.joins, |name| self.variables.unassigned(name));
        }
        for round in 0.. {
            self.resume(Some(entry.clone()));
            match &repeated.head {
                LoopHead::Endless | LoopHead::Until(_) => {}
                LoopHead::While(condition) => {
                    let condition = self.condition(condition).flow;
                    self.variables.state.control.absorb(&condition);
                    self.join_into(after);
                }
                _ => self.join_into(after),
            }
            if let Some((variables, given)) = element {
                self.assign_columns(
                    variables,
                    &Given {
                        texts: Vec::new(),
                        ..given.clone()
                    },
                );
            }
            self.round(repeated);
            if let (LoopHead::Until(condition), false) = (&repeated.head, self.is_unreachable) {
                let condition = self.condition(condition).flow;
                self.variables.state.control.absorb(&condition);
                self.join_into(after);
            }
            if self.is_unreachable {
                break;
            }
            self.joins += 1;
            let growth = entry.absorb(&self.variables.state, self.joins, |name| {
                self.variables.unassigned(name)
            });
            // A string that each round appends to never settles. After one round it has every piece.
            let goes_on = growth.has_new_sources
                || growth.has_other_texts
                || (growth.has_new_texts && round == 0 && !is_deep);
            if !goes_on || !self.environment.session.afford(entry.locals.len()) {
                break;
            }
        }
        if is_deep {
            self.loop_entries.insert(key, entry);
        }
    }

    /// `FOREACH t IN ARRAY ARRAY['a', 'b']` runs once for each, so that dynamic SQL has one name at a time.
    fn unroll(
        &mut self,
        repeated: &'b Loop,
        variables: &[Assignee],
        given: &Given,
        after: &mut Option<State>,
    ) {
        for index in 0..given.texts[0].alternatives.len() {
            let texts = given.texts.iter().map(|list| list.element(index)).collect();
            self.assign_columns(
                variables,
                &Given {
                    texts,
                    ..given.clone()
                },
            );
            self.round(repeated);
            if self.is_unreachable {
                return;
            }
        }
        self.join_into(after);
    }

    /// Runs the body once, up to where the next round would start.
    fn round(&mut self, repeated: &'b Loop) {
        self.may_fail_here();
        self.guarded(&repeated.commands);
        let mut next = self
            .enclosing
            .last_mut()
            .and_then(|enclosing| enclosing.repeated.take());
        self.join_into(&mut next);
        self.resume(next);
    }
}

fn is_list_of_constants(given: &Given) -> bool {
    let is_short_list =
        |texts: &Texts| texts.is_list && (1..=MAX_UNROLLED).contains(&texts.alternatives.len());
    given.texts.iter().all(is_short_list) && given.texts.iter().any(Texts::has_known_text)
}
