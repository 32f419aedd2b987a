//! Windows: the WINDOW clause, and what follows OVER.

use lineage_core::diagnostics::Clause;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::trace::{NodeId, Step};

use crate::syntax::{Ident, Window};
use crate::walk::Walker;

/// A window of the WINDOW clause.
#[derive(Clone, Copy)]
pub(crate) struct NamedWindow {
    /// The value that holds its keys.
    node: NodeId,
    /// The named window that it builds on.
    base: Option<Ident>,
    order: WindowOrder,
}

/// What decides whether a window's result depends on an order of rows that SQL does not promise.
#[derive(Clone, Copy)]
pub(crate) struct WindowOrder {
    /// It has an ORDER BY.
    pub is_ordered: bool,
    /// Its frame is like `ROWS 2 PRECEDING`.
    pub counts_rows: bool,
}

impl WindowOrder {
    fn of(window: &Window) -> Self {
        Self {
            is_ordered: window.is_ordered,
            counts_rows: window.counts_rows,
        }
    }
}

impl Walker<'_> {
    /// Walks the WINDOW clause. All its names are declared first, since a window may build on one that comes later.
    pub(crate) fn named_windows(&mut self, windows: &[(Ident, Window)]) {
        self.in_clause(Clause::Window);
        let mut forwards = Vec::with_capacity(windows.len());
        for (name, window) in windows {
            let key = self.label(*name).key;
            let named = NamedWindow {
                node: self.analysis.trace.forward(),
                base: window.base,
                order: WindowOrder::of(window),
            };
            self.frame().windows.insert(key, named);
            forwards.push(named.node);
        }
        for ((_, window), forward) in windows.iter().zip(forwards) {
            let step = Step::new(Op::Window, window.tokens);
            let node = self.computed(Some(step), |walker| {
                walker.gather_window(window, EdgeKind::Window)
            });
            self.analysis.trace.bind(forward, node);
        }
    }

    /// The ORDER BY and the frame of `window`, with those of the named windows that it builds on.
    pub(crate) fn resolve_window(&mut self, window: &Window) -> WindowOrder {
        let mut order = WindowOrder::of(window);
        let mut base = window.base;
        // No chain is longer than the WINDOW clause, unless it is a circle.
        for _ in 0..self.frame().windows.len() {
            let key = base.map(|name| self.label(name).key);
            let named = key.and_then(|key| self.frame().windows.get(&key).copied());
            let Some(named) = named.filter(|_| self.analysis.afford(1)) else {
                break;
            };
            order.is_ordered |= named.order.is_ordered;
            order.counts_rows |= named.order.counts_rows;
            base = named.base;
        }
        order
    }

    /// Gathers the keys of `window`, with those of the named window that it builds on.
    pub(super) fn gather_window(&mut self, window: &Window, kind: EdgeKind) {
        if let Some(base) = window.base {
            let key = self.label(base).key;
            match self.frame().windows.get(&key) {
                Some(&NamedWindow { node, .. }) => self.add_input(node, kind),
                None => {
                    let shown = self.source.identifier(base).into_owned();
                    self.unresolved(
                        shown.clone(),
                        format!("no window `{shown}` is defined"),
                        base,
                    );
                }
            }
        }
        self.gather_all(&window.keys, kind);
    }
}
