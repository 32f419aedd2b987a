//! Applies a migration to the copy of the schema, and reports what the server would refuse.

use dialect_common::script::Analysed;
use lineage_core::schema::{Existence, ObjectClass, ObjectId, Refusal, RefusalKind, Schema};
use lineage_graph::{Caveat, Relation, Site};

use super::compare::CheckedWalk;
use super::events::Event;
use super::findings::{Dependant, name_of, name_of_query};
use super::inputs::{is_unread, site_of};
use super::knowledge::has_foreign_code;
use super::{Checker, Finding, Severity};
use crate::input::history::arrange;
use crate::input::stream::for_each_chunk;
use crate::session::includes_among;
use crate::{
    Category, Clause, Diagnostic, Error, RelationName, Span, SqlFile, Statement, StatementKind,
    Status,
};

impl Checker<'_> {
    /// The files run in the order of their names, as a migration tool runs them, whatever each needs.
    pub(super) fn apply_migration(
        &mut self,
        files: &[SqlFile],
        observe: &mut dyn FnMut(&Statement, &str),
    ) -> Result<(), Error> {
        let files = arrange(files).files;
        let is_input = includes_among(&files);
        let mut cascaded = Vec::new();
        for file in &files {
            let mut script = self.analyzer.script(Some(file), Some(is_input.clone()));
            for_each_chunk(file, self.analyzer.dialect(), |text, is_last| {
                while let Some(pending) = script.cut(text, is_last) {
                    let checkpoint = self.after.schema.checkpoint();
                    self.after.open_journal();
                    let Analysed {
                        mut statement,
                        text: shown,
                        ..
                    } = script.analyse(pending, &mut self.after);
                    statement.file = Some(file.name().clone());
                    observe(&statement, shown);
                    let site = site_of(&statement);
                    for (id, old) in self.after.schema.changed_since(checkpoint) {
                        self.events.add(id, &old, &self.after.schema, &site);
                    }
                    self.after.schema.release();
                    let is_extension =
                        |event: &Event| event.class == ObjectClass::Extension && event.site == site;
                    if self.events.all().last().is_some_and(is_extension) {
                        self.has_foreign_code |= has_foreign_code(&self.after.schema);
                    }
                    self.events.undo_to(self.after.schema.version());
                    let journal = self.after.close_journal();
                    self.judge(&CheckedWalk { statement, journal }, &mut cascaded);
                }
                Ok::<(), Error>(())
            })?;
            self.after.disconnect();
        }
        self.events.index();
        for (refusal, site) in cascaded {
            if refusal.dependant.is_some_and(|id| self.is_lost(id)) {
                self.add_refusal(&refusal, &site, site.span);
            }
        }
        Ok(())
    }

    /// Reports what is wrong with one statement. What CASCADE removes is judged at the end, since it may be made again.
    fn judge(&mut self, walked: &CheckedWalk, cascaded: &mut Vec<(Refusal, Site)>) {
        let statement = &walked.statement;
        let site = site_of(statement);
        let mut faults = Vec::new();
        for (mut refusal, span) in walked.faults(&self.after.schema) {
            if refusal.kind == RefusalKind::Cascaded {
                cascaded.push((refusal, site.clone()));
                continue;
            }
            if let Some(holder) = refusal.within {
                // A fault that the routine always had is in a branch that may never run.
                let is_old = self
                    .faults_before
                    .contains(&(holder, refusal.message.clone()));
                if is_old && statement.changes.is_empty() {
                    continue;
                }
                let name = name_of(holder, &self.after.schema);
                refusal.message = format!("in {name}: {}", refusal.message);
            }
            if self.is_certain(&refusal) {
                faults.push((refusal, span));
            }
        }
        // A call of a procedure that is not there needs no second report, as a body that could not be read.
        let lacks_procedure = statement.kind == StatementKind::Call
            && faults
                .iter()
                .any(|(refusal, _)| refusal.missing.is_some() && refusal.within.is_none());
        let gaps: Vec<&Diagnostic> = statement
            .diagnostics
            .iter()
            .filter(|gap| is_unread(gap.category) && !lacks_procedure)
            .collect();
        let caveat =
            |gap: &Diagnostic| Caveat::at(site.clone(), statement.status, gap.message.clone());
        if let Some(error) = gaps.last().filter(|gap| {
            gap.category == Category::ParseError && statement.status == Status::Failed
        }) {
            let message = format!("it is not valid SQL: {}", error.message);
            faults.push((Refusal::new(RefusalKind::Invalid, message), error.span));
        } else if let Some(gap) = gaps
            .iter()
            .find(|gap| may_hide_ddl(statement, gap) && !self.touches_nothing_known(gap))
        {
            self.findings.unread.push(caveat(gap));
        } else if let Some(gap) = gaps.first() {
            self.findings.caveats.push(caveat(gap));
        }
        for (refusal, span) in faults {
            let written = statement
                .writes
                .first()
                .filter(|_| refusal.subject.is_none());
            match written {
                Some(written) => self.add_fault(written.clone(), refusal.message, &site, span),
                None => self.add_refusal(&refusal, &site, span),
            }
        }
        self.doubt_unknown_tables(statement, &site);
    }

    /// Whether the object `id`, which CASCADE has dropped, was the project's and has nothing in its place.
    fn is_lost(&self, id: ObjectId) -> bool {
        let schema = &self.after.schema;
        let object = &schema[id];
        let was_there = self.before.schema.contains(id) && self.before.schema.exists(id);
        // A part is not missed once its table is gone too.
        if !was_there
            || schema.exists(id)
            || object.owner.is_some_and(|owner| !schema.exists(owner))
        {
            return false;
        }
        if let Some(key) = object.foreign_key() {
            let others = object
                .owner
                .map(|table| schema.parts(table, ObjectClass::Constraint));
            let is_on_same_columns = |&other: &ObjectId| {
                schema[other]
                    .foreign_key()
                    .is_some_and(|other| other.columns == key.columns)
            };
            return key.columns.iter().all(|&column| schema.exists(column))
                && !others.unwrap_or_default().iter().any(is_on_same_columns);
        }
        !has_successor(id, schema)
    }

    /// Reports what the statement at `site` is refused for at `span`, or removes with CASCADE.
    fn add_refusal(&mut self, refusal: &Refusal, site: &Site, span: Span) {
        let schema = &self.after.schema;
        let cause = match refusal.subject {
            Some(id) => self.events.cause_of(id, schema),
            None => Relation::stored(name_of_query(site)).rows(),
        };
        let mut finding = Finding {
            severity: Severity::Breaks,
            object: refusal
                .dependant
                .map_or(cause.relation.name.clone(), |id| name_of(id, schema)),
            cause,
            site: Site {
                span,
                ..site.clone()
            },
            migration: site.clone(),
            message: refusal.message.clone(),
        };
        let mut start = site.clone();
        if let Some(id) = refusal.dependant {
            let dependant = Dependant::of_object(id, schema);
            let mut needs = schema[id].dependencies.iter();
            let need = needs.find(|need| Some(need.on) == refusal.subject);
            finding.site = Site {
                span: need
                    .and_then(|need| need.span)
                    .unwrap_or(dependant.site.span),
                ..dependant.site.clone()
            };
            start = dependant.site;
            if schema[id].is_view() {
                self.findings.taint(&dependant.name, &finding.cause, site);
            }
        }
        self.findings.add(&start, finding);
    }

    /// Reports a statement that is wrong in itself, and would have written `relation`.
    fn add_fault(&mut self, relation: RelationName, message: String, site: &Site, span: Span) {
        let finding = Finding {
            severity: Severity::Breaks,
            cause: Relation::stored(relation.clone()).rows(),
            object: relation,
            site: Site {
                span,
                ..site.clone()
            },
            migration: site.clone(),
            message,
        };
        self.findings.add(site, finding);
    }
}

/// Whether an object of the same class and name exists in place of the dropped `id`.
fn has_successor(id: ObjectId, schema: &Schema) -> bool {
    let object = &schema[id];
    let successor = schema.find(object.class(), object.owner, &object.name);
    successor.is_some_and(|other| schema[other].existence == Existence::Defined)
}

/// Whether the part of `statement` that `gap` is about may change a definition.
fn may_hide_ddl(statement: &Statement, gap: &Diagnostic) -> bool {
    use StatementKind::{
        Alter, AlterTable, AlterView, Call, Do, Drop, Execute, Include, Other, Select,
    };
    let calls_unread_code =
        statement.kind == Select && (gap.clause == Clause::Call || statement.reads.is_empty());
    statement.status == Status::Failed
        || calls_unread_code
        || matches!(
            statement.kind,
            Alter | AlterTable | AlterView | Drop | Do | Call | Execute | Include | Other
        )
}
