//! SET lists, and the RETURNING that may follow them.

use std::rc::Rc;

use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::diagnostics::{Category, Clause};
use lineage_core::position::Fit;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::schema::RefusalKind;
use lineage_core::scope::{AliasRule, Binding};
use lineage_core::trace::{Certainty, Input, NodeId, Step};

use crate::syntax::{Assignee, Assignment, Expr, Name, Returning, Spanned, Subquery};
use crate::walk::Walker;
use crate::walk::stored::Target;

/// A value that a column of one of a statement's targets gets.
#[derive(Clone, Copy)]
pub(crate) struct Assigned {
    /// An index into the targets.
    pub target: usize,
    /// The column, whose value is its leaf.
    pub column: QueryColumn,
    pub value: NodeId,
}

impl Assigned {
    /// The column's leaf, with its value.
    pub fn pair(&self) -> (NodeId, NodeId) {
        (self.column.value, self.value)
    }
}

impl Walker<'_> {
    /// Walks a SET list, whose columns are among those of `targets`.
    pub(crate) fn assignments(
        &mut self,
        assignments: &[Assignment],
        targets: &[Target],
    ) -> Vec<Assigned> {
        self.in_clause(Clause::Set);
        self.validate_assignees(assignments);
        let mut assigned: Vec<Assigned> = Vec::new();
        let mark = self.term_mark();
        for assignment in assignments {
            for (assignee, value) in assignment
                .targets
                .iter()
                .zip(self.assigned_values(assignment))
            {
                let (columns, certainty) = self.resolve_assignee(assignee.name, targets);
                for (target, column) in columns {
                    if !assignment.is_row && !assignee.is_part() {
                        self.validate_assigned(column.value, &assignment.value);
                        if !matches!(assignment.value.expr, Expr::Default) {
                            self.refuse_if_always_identity(column.value, assignee.name.first);
                        }
                    }
                    let old = if assignee.is_part() {
                        column.value
                    } else {
                        NodeId::CONSTANT
                    };
                    let value = self.assigned_value(assignee, column.value, old, value, certainty);
                    assigned.push(Assigned {
                        target,
                        column,
                        value,
                    });
                    if self.rules.resolution.assigns_left_to_right {
                        self.expose_last_assignment(&mut assigned, targets);
                    }
                }
            }
        }
        self.log_operation(mark, "set");
        self.scope.set_alias_rule(AliasRule::Hidden);
        assigned
    }

    /// The value of `column` once it is assigned `value`. After `SET a[i] = value`, it also holds i and the `old` value.
    pub(crate) fn assigned_value(
        &mut self,
        assignee: &Assignee,
        column: NodeId,
        old: NodeId,
        value: NodeId,
        certainty: Certainty,
    ) -> NodeId {
        if !assignee.is_part() && certainty == Certainty::Certain {
            return value;
        }
        self.computed(None, |walker| {
            let first = walker.inputs.len();
            if assignee.is_part() {
                walker.handing_on(EdgeKind::Identity, EdgeKind::Transformation, |walker| {
                    walker.gather_assigned_part(&assignee.selectors, column, old, value)
                });
            } else {
                walker.add_input(value, EdgeKind::Identity);
            }
            for input in &mut walker.inputs[first..] {
                input.certainty = input.certainty.max(certainty);
            }
        })
    }

    /// The result of a statement that changes `target`, whose tables are in the innermost query.
    pub(crate) fn returning(
        &mut self,
        returning: Option<&Returning>,
        target: Option<&Target>,
    ) -> QueryRelation {
        let Some((returning, target)) = returning.zip(target) else {
            return QueryRelation::constant(Vec::new());
        };
        self.in_clause(Clause::Returning);
        for keyword in self.rules.resolution.returning_names {
            let name = match returning
                .renames
                .iter()
                .find(|(place, _)| self.source.word(*place) == *keyword)
            {
                Some(&(_, alias)) => self.table_key(alias),
                None => self.analysis.trace.symbols.intern(keyword),
            };
            if self.scope.bindings(name, |_| true).next().is_none() {
                self.scope.bind(Binding {
                    name,
                    stored: None,
                    columns: target.relation.columns.clone(),
                });
            }
        }
        let outputs = self.items(&returning.items);
        let terms = outputs.terms.iter().map(|output| output.term);
        self.frame().logged.terms.extend(terms);
        self.relation_of(outputs.into_columns())
    }

    /// One value for each target of `assignment`.
    fn assigned_values(&mut self, assignment: &Assignment) -> Vec<NodeId> {
        let Assignment {
            targets,
            value,
            is_row,
        } = assignment;
        let columns = match &value.expr {
            Expr::Row(values) if *is_row => self.row_values(values, value),
            Expr::Subquery(Subquery::Scalar, query) if *is_row => {
                let relation = self.subquery(Subquery::Scalar, query);
                let step = Step::new(Op::Expression, value.tokens);
                let inputs = |column: QueryColumn| {
                    [
                        Input::new(column.value, EdgeKind::Identity),
                        Input::influences_of(relation.rows),
                    ]
                };
                relation
                    .listed()
                    .map(|column| QueryColumn {
                        value: self.analysis.trace.value(Some(step), inputs(column)),
                        ..column
                    })
                    .collect()
            }
            Expr::Star(name) if *is_row => self.expand_star(*name),
            _ => return vec![self.value(value); targets.len()],
        };
        self.analysis
            .pair_by_position(targets.len(), &columns, Fit::Exact, value.tokens.start)
    }

    /// The `values` of the `row` in `SET (a, b) = (c, d + 1)`.
    fn row_values(&mut self, values: &[Expr], row: &Spanned) -> Vec<QueryColumn> {
        let mut columns = Vec::new();
        for value in values {
            let step = match value {
                Expr::Star(name) => {
                    columns.extend(self.expand_star(*name));
                    continue;
                }
                Expr::Name(_) => None,
                _ => Some(Step::new(Op::Expression, row.tokens)),
            };
            let node = self.computed(step, |walker| walker.gather(value, EdgeKind::Identity));
            columns.push(self.analysis.unnamed_column(node));
        }
        columns
    }

    /// The columns that `name` can mean on the left of `=`, each with the index of its target.
    ///
    /// In `UPDATE t, u SET a = 1`, the owners are the tables that are known to have an a or, if none is, those whose
    /// columns are unknown. With more than one left, each is written, and the edges are ambiguous.
    fn resolve_assignee(
        &mut self,
        name: Name,
        targets: &[Target],
    ) -> (Vec<(usize, QueryColumn)>, Certainty) {
        let key = self.label(name.last()).key;
        let mut owners: Vec<usize> = (0..targets.len()).collect();
        if name.parts > 1 && targets.len() > 1 {
            owners = self.targets_named(name.prefix(name.parts - 1), targets);
        }
        if owners.len() > 1 {
            let has_it = |&index: &usize| !targets[index].relation.columns.named(key, 0).is_empty();
            let is_known = owners.iter().any(has_it);
            owners.retain(|index| {
                if is_known {
                    has_it(index)
                } else {
                    !targets[*index].is_known()
                }
            });
        }
        // After `USING (a)`, a is the column of one side.
        if let Some(merged) = self
            .scope
            .column(key)
            .filter(|found| owners.len() > 1 && found.candidates.len() == 1)
        {
            let is_it = |column: &QueryColumn| column.value == merged.candidates[0].value;
            let owner = owners.iter().copied().find(|&index| {
                targets[index]
                    .relation
                    .columns
                    .named(key, 0)
                    .iter()
                    .any(is_it)
            });
            owners = owner.map_or(owners, |owner| vec![owner]);
        }
        let shown = || self.source.shown(name);
        match owners.len() {
            0 => self.unresolved(
                shown(),
                format!("no table that can be changed has the column `{}`", shown()),
                name.first,
            ),
            1 => {}
            _ => {
                let message = format!("`{}` could belong to more than one of the tables", shown());
                let kind = match targets.iter().all(Target::is_known) {
                    true => RefusalKind::Unresolved,
                    false => RefusalKind::Doubtful,
                };
                self.analysis.refuse(kind, message.clone(), name.first);
                self.analysis
                    .diagnose(Category::Ambiguous, Some(shown()), message, name.first);
            }
        }
        let certainty = if owners.len() > 1 {
            Certainty::Ambiguous
        } else {
            Certainty::Certain
        };
        let mut columns = Vec::with_capacity(owners.len());
        for index in owners {
            let column = self.target_column(&targets[index], name.last());
            columns.extend(column.map(|column| (index, column)));
        }
        (columns, certainty)
    }

    /// The indexes of the targets that `qualifier` can name.
    pub(crate) fn targets_named(&mut self, qualifier: Name, targets: &[Target]) -> Vec<usize> {
        let key = self.table_key(qualifier.last());
        let relations = self.relations_named(qualifier);
        let is_named = |target: &Target| {
            target.key == key
                && relations
                    .iter()
                    .any(|columns| Rc::ptr_eq(columns, &target.relation.columns))
        };
        (0..targets.len())
            .filter(|&index| is_named(&targets[index]))
            .collect()
    }

    /// Lets the assignments that follow see the last one's value: `SET a = b, c = a`.
    fn expose_last_assignment(&mut self, assigned: &mut Vec<Assigned>, targets: &[Target]) {
        let Some(last) = assigned.pop() else { return };
        if !self.analysis.afford(assigned.len() / 16) {
            return;
        }
        assigned
            .retain(|other| (other.target, other.column.value) != (last.target, last.column.value));
        assigned.push(last);
        // With several tables, the plan decides whether it is the old value or the new.
        let old = if targets.len() > 1 {
            last.column.value
        } else {
            NodeId::CONSTANT
        };
        let value = self.analysis.trace.value(
            None,
            [last.value, old].map(|node| Input::new(node, EdgeKind::Identity)),
        );
        let seen = QueryColumn {
            value,
            ..last.column
        };
        let target = &targets[last.target];
        self.scope.bind(Binding {
            name: target.key,
            stored: target.full_name.clone(),
            columns: Rc::new(vec![seen].into()),
        });
        self.scope.replace_alias(seen);
        self.scope.set_alias_rule(AliasRule::BeforeColumns);
    }
}
