//! What the server would refuse in a body, and what the body's conditions and handlers keep it from.

use lineage_core::diagnostics::{Category, Diagnostic};
use lineage_core::result::{Action, StatementKind};
use lineage_core::routine::Effect;
use lineage_core::schema::{Refusal, RefusalKind};
use lineage_core::span::Span;

use super::Run;
use super::execute::Walked;
use crate::Tree;
use crate::syntax::Statement;

impl Run<'_, '_> {
    pub(super) fn refuse(&mut self, kind: RefusalKind, message: String, span: Span) {
        self.effect
            .refusals
            .insert((Refusal::new(kind, message), span));
    }

    pub(super) fn refuse_syntax(&mut self, error: &Diagnostic) {
        self.effect.refusals.extend(syntax_refusal(error));
    }

    /// Whether a condition or a handler may be there to keep the statement at hand from running or from failing.
    pub(super) fn is_guarded(&self) -> bool {
        self.conditions > 0
            || self
                .enclosing
                .iter()
                .any(|block| !block.handlers.is_empty())
    }

    /// Whether the body may end well without the statement at hand, as it does after `IF done THEN RETURN; END IF`.
    pub(super) fn may_be_passed_over(&self) -> bool {
        self.is_guarded() || self.at_exit.is_some() || self.outermost_jump.is_some()
    }

    /// DDL that cannot run is no fault under a condition, or where a handler catches that kind of error.
    pub(super) fn excuse_skipped_ddl(&self, effect: &mut Effect) {
        let is_conditional = self.conditions > 0;
        effect
            .refusals
            .retain(|(refusal, _)| !is_conditional && !self.is_caught(refusal));
    }

    /// A statement may name what is not there, if it runs only once the catalog has said that it is:
    ///
    /// ```sql
    /// IF EXISTS (SELECT FROM information_schema.columns WHERE column_name = 'old') THEN UPDATE t SET new = old; END IF;
    /// ```
    pub(super) fn excuse_guarded(&self, effect: &mut Effect) {
        if !self.environment.session.has_journal() {
            return;
        }
        let is_guarded = self.depends_on_catalog();
        for (mut refusal, span) in std::mem::take(&mut effect.refusals) {
            let lacks_name = lacks_object(&refusal)
                || matches!(
                    refusal.kind,
                    RefusalKind::Unresolved | RefusalKind::Mistyped
                );
            if lacks_name && is_guarded {
                continue;
            }
            // The body goes on, but a statement that used to work no longer does its job.
            if self.is_caught(&refusal) {
                refusal.kind = RefusalKind::Suspected;
            }
            effect.refusals.insert((refusal, span));
        }
    }

    /// Whether the server's own tables decide that the point at hand is reached.
    fn depends_on_catalog(&self) -> bool {
        let system_tables = self.environment.session.schema.rules().system_tables;
        let naming = self.environment.session.naming();
        let mut sources = self.variables.state.control.sources();
        sources.any(|(leaf, _)| {
            system_tables
                .is_some_and(|tables| tables.table(&naming.key(&leaf.stored.name)).is_some())
        })
    }

    fn is_caught(&self, refusal: &Refusal) -> bool {
        let mut handlers = self.enclosing.iter().flat_map(|block| block.handlers);
        match refusal.kind {
            RefusalKind::Missing(_) | RefusalKind::Gone | RefusalKind::Unresolved => {
                handlers.any(|handler| handler.catches.missing_names)
            }
            RefusalKind::Invalid | RefusalKind::InUse | RefusalKind::Mistyped => {
                handlers.any(|handler| handler.catches.invalid_ddl)
            }
            _ => false,
        }
    }
}

/// The refusal for `error`, if that says that some text is no SQL.
pub(super) fn syntax_refusal(error: &Diagnostic) -> Option<(Refusal, Span)> {
    let message = format!("it is not valid SQL: {}", error.message);
    (error.category == Category::ParseError)
        .then(|| (Refusal::new(RefusalKind::Malformed, message), error.span))
}

fn lacks_object(refusal: &Refusal) -> bool {
    matches!(refusal.kind, RefusalKind::Missing(_) | RefusalKind::Gone)
}

/// Whether DDL under a condition cannot run as things stand, which is what such a condition is there to catch:
///
/// ```sql
/// IF NOT EXISTS (SELECT FROM information_schema.columns WHERE ...) THEN ALTER TABLE t ADD a int; END IF;
/// ```
pub(super) fn is_skipped_by_guard<T>(tree: &Tree, walked: &Walked<T>) -> bool {
    let effect = &walked.effect;
    // A temporary table that both branches make, or that each round of a loop does, is simply made anew.
    if effect
        .changes
        .iter()
        .any(|change| change.temporary && matches!(change.action, Action::Create { .. }))
    {
        return false;
    }
    let is_refused = effect
        .refusals
        .iter()
        .any(|(refusal, _)| refusal.kind == RefusalKind::Invalid || lacks_object(refusal));
    let lacks_a_name = effect
        .diagnostics
        .iter()
        .any(|diagnostic| diagnostic.category == Category::Unresolved);
    let is_ddl = matches!(
        tree.statement(),
        Some(Statement::Ddl(_) | Statement::CreateRoutine(_))
    );
    (is_refused && (is_ddl || !effect.changes.is_empty()))
        || (lacks_a_name && walked.kind == StatementKind::AlterTable)
}
