//! Holds results back from a definition on that may yet change, so that they still come out in order.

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
}

enum Held<T> {
    Ready(T),
    /// A definition, with its text.
    Unbound(Box<(Statement, String, LateBinding)>),
}

impl<'a, T, E> HeldResults<'a, T, E> {
    pub fn new(prepare: Prepare<'a, T>, visit: &'a mut dyn FnMut(T) -> Result<(), E>) -> Self {
        Self {
            prepare,
            visit,
            held: Vec::new(),
        }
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
        self.held
            .push(Held::Unbound(Box::new((statement, text.into(), late))));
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
                Held::Unbound(unbound) => {
                    let (mut statement, text, late) = *unbound;
                    late.bind(&mut statement, state);
                    let shown = if statement.diagnostics.is_empty() {
                        ""
                    } else {
                        &text
                    };
                    (self.prepare)(statement, shown)
                }
            };
            (self.visit)(result)?;
        }
        Ok(())
    }
}
