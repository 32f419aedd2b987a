//! Holds results back from a definition on that may yet change, so that they still come out in order.

use std::sync::Arc;

use dialect_common::script::{Analysed, LateBinding};
use lineage_core::session::SessionState;

use crate::Statement;
use crate::input::stream::Prepare;

/// Past this many results, the definitions among them are bound as things stand, and all go out.
const MAX_RESULTS: usize = 100_000;

/// The results of one input, on their way to `visit`.
pub(crate) struct HeldResults<'a, T, E> {
    pub prepare: Prepare<'a, T>,
    visit: &'a mut dyn FnMut(T) -> Result<(), E>,
    held: Vec<Held<T>>,
    /// The definitions that have gone out, if they are wanted.
    released: Option<Vec<Arc<Definition>>>,
}

/// The result of a routine, a trigger or a view that calls one. It changes with what it calls and names.
#[derive(Clone)]
pub(crate) struct Definition {
    pub statement: Statement,
    text: String,
    pub late: LateBinding,
}

impl Definition {
    /// Its SQL, if it has diagnostics.
    pub fn shown_text(&self) -> &str {
        if self.statement.diagnostics.is_empty() {
            ""
        } else {
            &self.text
        }
    }
}

enum Held<T> {
    Ready(T),
    Unbound(Box<Definition>),
}

impl<'a, T, E> HeldResults<'a, T, E> {
    pub fn new(prepare: Prepare<'a, T>, visit: &'a mut dyn FnMut(T) -> Result<(), E>) -> Self {
        Self {
            prepare,
            visit,
            held: Vec::new(),
            released: None,
        }
    }

    /// Keeps each definition that goes out, for [`HeldResults::take_definitions`].
    pub fn keeping_definitions(self, keeps: bool) -> Self {
        Self {
            released: keeps.then(Vec::new),
            ..self
        }
    }

    /// The definitions that have gone out, if they are kept.
    pub fn take_definitions(&mut self) -> Vec<Arc<Definition>> {
        self.released.take().unwrap_or_default()
    }

    pub fn push(&mut self, result: T) -> Result<(), E> {
        if self.held.is_empty() {
            return (self.visit)(result);
        }
        self.held.push(Held::Ready(result));
        Ok(())
    }

    pub fn push_analysed(&mut self, analysed: Analysed) -> Result<(), E> {
        let Analysed {
            statement,
            text,
            late,
        } = analysed;
        let Some(late) = late else {
            return self.push((self.prepare)(statement, text));
        };
        self.held.push(Held::Unbound(Box::new(Definition {
            statement,
            text: text.into(),
            late,
        })));
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.held.len() > MAX_RESULTS
    }

    /// Binds the definitions to what `state` has, and lets all results go.
    pub fn release(&mut self, state: &mut SessionState) -> Result<(), E> {
        for held in std::mem::take(&mut self.held) {
            let result = match held {
                Held::Ready(result) => result,
                Held::Unbound(mut definition) => {
                    definition.late.bind(&mut definition.statement, state);
                    let text = definition.shown_text().to_owned();
                    if let Some(released) = &mut self.released {
                        released.push(Arc::new(Definition::clone(&definition)));
                    }
                    (self.prepare)(definition.statement, &text)
                }
            };
            (self.visit)(result)?;
        }
        Ok(())
    }
}
