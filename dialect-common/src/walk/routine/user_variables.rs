//! The variables of a session: MySQL's `@a`, and those that psql's `\gset` fills.

use hashbrown::HashMap;
use lineage_core::columns::QueryRelation;
use lineage_core::position::Fit;
use lineage_core::result::EdgeKind;
use lineage_core::routine::{Flow, Join, Texts};
use lineage_core::span::TokenIndex;
use lineage_core::trace::{Input, NodeId};

use crate::dialect::FunctionClass;
use crate::lex::TokenKind;
use crate::syntax::{Body, Call, Expr, Name, Query};
use crate::walk::Walker;

/// A variable of psql is kept as a user variable, whose name starts so. No SQL can spell it.
const OF_CLIENT: &str = "@ client ";

/// So is a setting, through which code hands values on: `set_config('app.user', name, false)`.
const OF_SETTING: &str = "@ setting ";

impl Walker<'_> {
    /// Walks `set_config(name, value, is_local)` and returns its value, if the name is a constant.
    pub(super) fn write_setting(&mut self, call: &Call) -> Option<NodeId> {
        let name = self.setting_of(call)?;
        let value = self.computed(None, |walker| {
            walker.gather_all(&call.args, EdgeKind::Transformation)
        });
        self.analysis
            .assign_variable(&name, value, Texts::default());
        Some(value)
    }

    /// Walks `current_setting(name)` and returns its value, if the name is a constant.
    pub(super) fn read_setting(&mut self, call: &Call) -> Option<NodeId> {
        let name = self.setting_of(call)?;
        Some(self.computed(None, |walker| {
            walker.gather_all(&call.args, EdgeKind::Transformation);
            let value = walker.read_user_variable(&name);
            walker.add_input(value, EdgeKind::Transformation);
        }))
    }

    fn setting_of(&self, call: &Call) -> Option<String> {
        let name = self.texts_of(call.args.first()?).constant()?.to_lowercase();
        Some(format!("{OF_SETTING}{name}"))
    }

    /// The value of the user variable at `place`. In `SELECT @a, @a := b FROM t`, it also has b of the row before.
    pub(crate) fn read_user_variable_at(&mut self, place: TokenIndex) -> NodeId {
        let name = self.source.variable(place);
        let value = self.read_user_variable(&name);
        let source = self.source;
        let trace = &mut self.analysis.trace;
        let left_by_rows = self.left_by_rows.get_or_insert_with(|| {
            let is_assigned = |&place: &TokenIndex| {
                source.kind(place) == TokenKind::Variable && source.word(place + 1) == ":="
            };
            (0..source.end())
                .filter(is_assigned)
                .map(|place| (source.variable(place), trace.forward()))
                .collect()
        });
        match left_by_rows
            .get(&name)
            .filter(|_| self.analysis.assigned(&name).is_none())
        {
            Some(&left) => self.analysis.trace.value(
                None,
                [value, left].map(|node| Input::new(node, EdgeKind::Identity)),
            ),
            None => value,
        }
    }

    /// `@a := value` within an expression.
    pub(crate) fn assign_for_each_row(&mut self, place: TokenIndex, value: NodeId, texts: Texts) {
        if let Some(&left) = self
            .left_by_rows
            .as_ref()
            .and_then(|left| left.get(&self.source.variable(place)))
        {
            self.analysis.trace.bind(left, value);
        }
        self.assign_variable(place, value, texts);
    }

    /// Gives each column of the result to the variable of psql that has its name after `prefix`.
    pub(crate) fn fill_client_variables(&mut self, prefix: &str) {
        for (name, value) in self.analysis.result_columns() {
            self.client.variables.remove(&format!("{prefix}{name}"));
            self.analysis.assign_variable(
                &format!("{OF_CLIENT}{prefix}{name}"),
                value,
                Texts::default(),
            );
        }
    }

    /// The value of `:name` or `:'name'`, whose name is at `place`.
    pub(crate) fn read_client_variable(&mut self, place: TokenIndex) -> NodeId {
        self.read_user_variable(&format!(
            "{OF_CLIENT}{}",
            self.source.typed(place).trim_matches('\'')
        ))
    }

    /// The value of the user variable `name`: what this statement assigned, or else what an earlier one did.
    pub(crate) fn read_user_variable(&mut self, name: &str) -> NodeId {
        match self.analysis.assigned(name) {
            Some((value, _)) => value,
            None => self.analysis.retrace_variable(&self.earlier_flow(name)),
        }
    }

    /// The sources of the user variable `name` before this statement.
    pub(super) fn earlier_flow(&self, name: &str) -> Flow {
        match self.variables {
            Some(variables) => variables.session_value(name),
            None => self
                .session
                .variable(name)
                .map(|variable| variable.value.whole())
                .unwrap_or_default(),
        }
    }

    pub(super) fn user_variable_texts(&self, name: &str) -> Texts {
        match (self.analysis.assigned(name), self.variables) {
            (Some((_, texts)), _) => texts.clone(),
            (None, Some(variables)) => variables.session_texts(name),
            (None, None) => self
                .session
                .variable(name)
                .map(|variable| variable.texts.clone())
                .unwrap_or_default(),
        }
    }

    /// The texts of the user variables, for a routine that is called.
    pub(super) fn all_session_texts(&self) -> HashMap<String, Texts> {
        if let Some(variables) = self.variables {
            return variables.all_session_texts();
        }
        let known = self
            .session
            .variables()
            .filter(|(_, variable)| variable.texts.has_known_text());
        known
            .map(|(name, variable)| (name.to_owned(), variable.texts.detached()))
            .collect()
    }

    /// `SELECT a, b INTO @x, y`, where `query` gives `relation`.
    pub(crate) fn fill_variables(
        &mut self,
        relation: &QueryRelation,
        query: Option<&Query>,
        variables: &[TokenIndex],
    ) {
        let values = self.analysis.pair_by_position(
            variables.len(),
            &relation.columns,
            Fit::Exact,
            variables[0],
        );
        self.discard(relation);
        let texts = query
            .and_then(|query| self.texts_of_query(query))
            .unwrap_or_default();
        // Where no row is found, a variable stays as it was.
        let keeps_old =
            self.variables.is_some() && !query.is_some_and(|query| self.always_has_a_row(query));
        for (index, (&place, value)) in variables.iter().zip(values).enumerate() {
            let mut inputs = vec![
                Input::new(value, EdgeKind::Identity),
                Input::influences_of(relation.rows),
            ];
            inputs.extend(self.filled_before(query, &variables[..index]));
            let mut texts = texts
                .get(index)
                .filter(|texts| !texts.is_list)
                .cloned()
                .unwrap_or_default();
            if keeps_old {
                let is_user_variable = self.source.kind(place) == TokenKind::Variable;
                let old = if is_user_variable {
                    Expr::Variable(place)
                } else {
                    Expr::Name(Name::single(place))
                };
                let old_texts = self.texts_of(&old);
                if old_texts.has_known_text() {
                    texts = texts.or(&old_texts, Join::Unshared).detached();
                }
                let old = self.within_level(|walker| {
                    walker.computed(None, |walker| walker.gather(&old, EdgeKind::Identity))
                });
                inputs.push(Input::new(old, EdgeKind::Identity));
            }
            let value = self.analysis.trace.value(None, inputs);
            self.assign_variable(place, value, texts);
        }
    }

    /// The new values of those `earlier` variables that the next item of `query` reads. Unless the server has stored
    /// the row on the way, `SELECT b, a INTO a, b` gives both the value of b.
    fn filled_before(&self, query: Option<&Query>, earlier: &[TokenIndex]) -> Vec<Input> {
        let Some(Body::Select(select)) = query.map(|query| &query.body) else {
            return Vec::new();
        };
        let Some(item) = select.items.get(earlier.len()) else {
            return Vec::new();
        };
        let mut inputs = Vec::new();
        let mut pending = vec![(&item.value.expr, EdgeKind::Identity)];
        while let Some((expr, kind)) = pending.pop() {
            let place = match *expr {
                Expr::Variable(place) => place,
                Expr::Name(name) if name.parts == 1 => name.first,
                _ => {
                    pending.extend(
                        expr.children()
                            .map(|child| (child, EdgeKind::Transformation)),
                    );
                    continue;
                }
            };
            let key = self.source.variable_key(place);
            if let Some((value, _)) = self.analysis.assigned(&key)
                && earlier
                    .iter()
                    .any(|&other| self.source.variable_key(other) == key)
            {
                inputs.push(Input::new(value, kind));
            }
        }
        inputs
    }

    /// Whether `query` has no table, or folds all its rows into one.
    fn always_has_a_row(&self, query: &Query) -> bool {
        let Body::Select(select) = &query.body else {
            return false;
        };
        let is_aggregate =
            |call: &Call, class| call.over.is_none() && class == Some(FunctionClass::Aggregate);
        let folds = select
            .items
            .iter()
            .any(|item| self.calls_any(&item.value.expr, is_aggregate));
        let has_no_table = select.from.is_empty() && select.filter.is_none();
        select.having.is_none() && (has_no_table || (folds && select.group_by.is_none()))
    }

    /// Assigns the variable that `place` names. Outside a routine, only a user variable can be.
    pub(crate) fn assign_variable(&mut self, place: TokenIndex, value: NodeId, texts: Texts) {
        if self.source.kind(place) == TokenKind::Variable || self.variables.is_some() {
            self.analysis
                .assign_variable(&self.source.variable_key(place), value, texts);
        }
    }
}
