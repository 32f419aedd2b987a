//! Function calls in expressions, and their windows.

use lineage_core::diagnostics::Clause;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::scope::AliasRule;
use lineage_core::trace::{Certainty, Input, NodeId, Step};

use crate::dialect::{Function, FunctionClass};
use crate::syntax::{Call, Callee, Expr, Ident, Name, Window};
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
    pub(crate) fn gather_call(&mut self, call: &Call, kind: EdgeKind) {
        let class = self.class_of(call);
        let mark = self.term_mark();
        let first = self.inputs.len();
        if class == FunctionClass::Aggregate || call.has_aggregate_syntax || call.over.is_some() {
            self.gather_fold(call, class, kind.max(EdgeKind::Aggregation));
        } else if let (FunctionClass::Choice, [condition, values @ ..]) = (class, &call.args[..]) {
            self.gather(condition, EdgeKind::Conditional);
            self.gather_all(values, kind);
        } else {
            self.gather_arguments(call, kind);
            if class == FunctionClass::SetReturning {
                self.expansions.extend_from_slice(&self.inputs[first..]);
            }
        }
        self.log_call(call, class, mark);
    }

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

    /// The built-in function that `name` calls, if it is one.
    pub(crate) fn built_in(&self, name: Name) -> Option<Function> {
        self.dialect.function(self.built_in_name(name)?)
    }

    /// The last part of `name` in lower case, unless its schema shows that it is the user's.
    pub(crate) fn built_in_name(&self, name: Name) -> Option<&str> {
        let is_system = || {
            self.rules
                .naming
                .implicit_schemas
                .contains(&&*self.source.identifier(name.part(name.parts - 2)))
        };
        (name.parts == 1 || is_system())
            .then(|| self.source.word(name.last()).trim_matches(['"', '`']))
    }

    fn class_of(&self, call: &Call) -> FunctionClass {
        let Callee::Written(name) = call.callee else {
            return FunctionClass::Scalar;
        };
        if let Some(function) = self.built_in(name) {
            return function.class;
        }
        match self.source.with_parts(name, |parts| {
            self.definitions.own_routine(parts, call.args.len())
        }) {
            Some(routine) if routine.aggregates => FunctionClass::Aggregate,
            Some(routine) if routine.returns_set => FunctionClass::SetReturning,
            _ => FunctionClass::Scalar,
        }
    }

    /// An aggregate or a window function.
    fn gather_fold(&mut self, call: &Call, class: FunctionClass, kind: EdgeKind) {
        self.frame().folds = true;
        let (rule, first) = (self.scope.alias_rule(), self.inputs.len());
        if matches!(
            rule,
            AliasRule::AfterColumns | AliasRule::BeforeColumns | AliasRule::OnlyOutputs
        ) {
            self.scope.set_alias_rule(AliasRule::LastResort);
        }
        self.gather_arguments(call, kind);
        // `count(*)` and `sum(1)` fold the rows themselves.
        if self.inputs.len() == first
            && (class == FunctionClass::Aggregate || call.has_aggregate_syntax)
        {
            let population = self.population();
            self.take_in(population, kind);
        }
        self.gather_all(&call.order_by, kind.max(EdgeKind::Window));
        self.gather_all(call.filter.as_slice(), EdgeKind::Conditional);
        if let Some(window) = &call.over {
            self.scope
                .set_alias_rule(self.rules.resolution.aliases_in_select);
            self.gather_window(window, kind.max(EdgeKind::Window));
        }
        self.scope.set_alias_rule(rule);
    }

    fn gather_arguments(&mut self, call: &Call, kind: EdgeKind) {
        // In `to_json(t)`, t is taken for the row even if it could be an unknown column.
        if let (Callee::Written(name), [argument @ Expr::Name(_), ..]) =
            (call.callee, &call.args[..])
            && self
                .rules
                .resolution
                .row_functions
                .contains(&self.source.word(name.last()))
            && let Some(columns) = self.as_whole_row(argument)
        {
            let certainty = if columns.unknown(0).is_empty() {
                Certainty::Certain
            } else {
                Certainty::Assumed
            };
            let row = self.whole_row(&columns);
            self.inputs.push(Input {
                certainty,
                ..Input::new(row, kind)
            });
            return self.gather_all(&call.args[1..], kind);
        }
        self.gather_all(&call.args, kind);
    }

    fn gather_window(&mut self, window: &Window, kind: EdgeKind) {
        if let Some(base) = window.base {
            let key = self.label(base).key;
            match self.frame().windows.get(&key) {
                Some(&NamedWindow { node, .. }) => self.take_in(node, kind),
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
