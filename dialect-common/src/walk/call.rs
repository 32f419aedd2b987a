//! Function calls in expressions, and their windows.

use lineage_core::diagnostics::Clause;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::scope::AliasRule;
use lineage_core::trace::{Certainty, Input, NodeId, Step};

use super::Walker;
use crate::dialect::{Function, FunctionClass};
use crate::syntax::{Call, Callee, Expr, Ident, Name, Window};

impl Walker<'_> {
    pub(super) fn gather_call(&mut self, call: &Call, kind: EdgeKind) {
        let class = self.class_of(call);
        self.grow_call(call);
        if class == FunctionClass::Aggregate || call.has_aggregate_syntax || call.over.is_some() {
            let gather = |walker: &mut Self| {
                walker.gather_fold(call, class, kind.max(EdgeKind::Aggregation))
            };
            return match (call.callee.place(), &call.over) {
                (Some(place), None) => self.grow_aggregate(place, gather),
                _ => gather(self),
            };
        }
        let first = self.inputs.len();
        match (class, &call.args[..]) {
            (FunctionClass::Choice, [condition, values @ ..]) => {
                self.gather(condition, EdgeKind::Conditional);
                self.gather_all(values, kind);
            }
            _ => self.gather_arguments(call, kind),
        }
        if class == FunctionClass::SetReturning {
            self.frame().expands = true;
            self.expansions.extend_from_slice(&self.inputs[first..]);
        }
    }

    /// Walks the WINDOW clause, in which a window may build on one that comes later.
    pub(super) fn named_windows(&mut self, windows: &[(Ident, Window)]) {
        self.in_clause(Clause::Window);
        let declare = |(name, _): &(Ident, Window)| {
            let (key, node) = (self.label(*name).key, self.analysis.trace.forward());
            self.frame().windows.insert(key, node);
            node
        };
        let nodes: Vec<NodeId> = windows.iter().map(declare).collect();
        for ((name, window), forward) in windows.iter().zip(nodes) {
            if self.is_ordered(window) {
                let name = self.source.word(*name).into();
                self.frame().ordered_windows.insert(name);
            }
            let step = Step::new(Op::Window, window.tokens);
            let node = self.computed(Some(step), |walker| {
                walker.gather_window(window, EdgeKind::Window)
            });
            self.analysis.trace.bind(forward, node);
        }
    }

    /// The built-in function that `name` calls, if it is one.
    pub(super) fn built_in(&self, name: Name) -> Option<Function> {
        self.dialect.function(self.built_in_name(name)?)
    }

    /// The last part of `name` in lower case, unless its schema shows that it is the user's.
    pub(super) fn built_in_name(&self, name: Name) -> Option<&str> {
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
                Some(&node) => self.take_in(node, kind),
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
