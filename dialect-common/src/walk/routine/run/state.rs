//! What is known at one point of a body, and how two such points join.

use std::rc::Rc;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;
use lineage_core::routine::{Flow, Join, Template, Variable, Write};
use lineage_core::trace::Stored;

/// All that control flow carries from one statement to the next. A clone shares the values.
#[derive(Clone, Debug, Default)]
pub(super) struct State {
    /// The value of each variable in scope, in the order of their declarations.
    pub locals: Vec<Rc<Variable>>,
    /// The user variables that have been assigned.
    pub session: IndexMap<String, Rc<Variable>, DefaultHashBuilder>,
    /// What fills each temporary table that the body has made.
    pub tables: IndexMap<Stored, Rc<Write>, DefaultHashBuilder>,
    /// The sources of the conditions under which this point is reached.
    pub control: Flow,
}

/// What a join has added to a state.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Growth {
    pub has_new_sources: bool,
    pub has_new_texts: bool,
    /// One of those is no earlier text with something added.
    pub has_other_texts: bool,
}

impl State {
    /// Makes this what holds after either of the two. `unassigned` gives a user variable that one of them lacks.
    pub fn absorb(
        &mut self,
        other: &Self,
        join: usize,
        unassigned: impl Fn(&str) -> Variable,
    ) -> Growth {
        let mut growth = Growth {
            has_new_sources: self.control.absorb(&other.control),
            ..Growth::default()
        };
        self.locals.truncate(other.locals.len());
        for (own, theirs) in self.locals.iter_mut().zip(&other.locals) {
            absorb_variable(own, theirs, join, &mut growth);
        }
        for name in other.session.keys() {
            self.session
                .entry(name.clone())
                .or_insert_with(|| unassigned(name).into());
        }
        for (name, own) in &mut self.session {
            let theirs = other
                .session
                .get(name)
                .cloned()
                .unwrap_or_else(|| unassigned(name).into());
            absorb_variable(own, &theirs, join, &mut growth);
        }
        for (stored, theirs) in &other.tables {
            let own = self.tables.entry(stored.clone()).or_default();
            if !Rc::ptr_eq(own, theirs) {
                growth.has_new_sources |= Rc::make_mut(own).absorb(theirs);
            }
        }
        growth
    }
}

fn absorb_variable(
    own: &mut Rc<Variable>,
    theirs: &Rc<Variable>,
    join: usize,
    growth: &mut Growth,
) {
    if Rc::ptr_eq(own, theirs) {
        return;
    }
    let own = Rc::make_mut(own);
    growth.has_new_sources |= own.value.absorb(&theirs.value);
    let texts = own.texts.or(&theirs.texts, Join::OfBranches(join));
    for new in texts.alternatives.iter().skip(own.texts.alternatives.len()) {
        // Each round of `n := n + 1` gives a longer path from the same sources, and no text that could be SQL.
        let is_like = |earlier: &Template| {
            new.extends(earlier) || !(new.has_known_text() || earlier.has_known_text())
        };
        growth.has_other_texts |= !own.texts.alternatives.iter().any(is_like);
    }
    growth.has_new_texts |= texts.alternatives.len() != own.texts.alternatives.len();
    own.texts = texts;
}
