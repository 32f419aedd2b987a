//! Gathers findings, and adds those that only the graph can give.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use lineage_core::schema::{Object, ObjectClass, ObjectId, Schema};
use lineage_graph::{Caveat, Downstream, Node, Relation, Site};

use super::events::{Event, Verb, top_of};
use super::{Check, Checker, Finding, Severity, permanent};
use crate::{RelationName, Span};

/// An object or a saved statement that a migration may harm.
#[derive(Clone)]
pub(super) struct Dependant {
    pub name: RelationName,
    /// Where its statement starts.
    pub site: Site,
}

impl Dependant {
    /// The object `id`. A part that has no code goes by its table, and one that no file declares by its name.
    pub fn of_object(id: ObjectId, schema: &Schema) -> Self {
        let name = name_of(id, schema);
        let mut wholes = std::iter::successors(Some(id), |&part| schema[part].owner);
        let site = wholes
            .find_map(|whole| declaration_of(&schema[whole]))
            .unwrap_or_else(|| Site {
                file: name.to_string().into(),
                span: Span::START,
            });
        Self { name, site }
    }
}

#[derive(Default)]
pub(super) struct Findings {
    /// The worst finding for each statement and cause.
    found: BTreeMap<(Site, RelationName, Node), Finding>,
    /// Where trouble goes on from, each with the cause and the migration's statement.
    tainted: Vec<(Node, Node, Site)>,
    pub unread: Vec<Caveat>,
    pub caveats: Vec<Caveat>,
}

impl Findings {
    /// Adds `finding`, which is about the statement that starts at `start`.
    pub fn add(&mut self, start: &Site, finding: Finding) {
        let key = (start.clone(), finding.object.clone(), finding.cause.clone());
        let kept = self.found.entry(key).or_insert_with(|| finding.clone());
        if finding.severity < kept.severity {
            *kept = finding;
        }
    }

    /// Adds that `event` does something to `dependant`, whose text shows that at `span`.
    pub fn blame(
        &mut self,
        severity: Severity,
        event: &Event,
        dependant: &Dependant,
        span: Span,
        message: String,
    ) {
        let finding = Finding {
            severity,
            cause: event.cause.clone(),
            object: dependant.name.clone(),
            site: Site {
                span,
                ..dependant.site.clone()
            },
            migration: event.site.clone(),
            message,
        };
        self.add(&dependant.site, finding);
    }

    /// Notes that all which reads `relation` is affected, because what fills it breaks.
    pub fn taint(&mut self, relation: &RelationName, cause: &Node, migration: &Site) {
        self.taint_node(Relation::stored(relation.clone()).rows(), cause, migration);
    }

    /// As [`Findings::taint`], for one column or field.
    pub fn taint_node(&mut self, node: Node, cause: &Node, migration: &Site) {
        self.tainted.push((node, cause.clone(), migration.clone()));
    }

    pub fn finish(self) -> Check {
        let mut broken = HashSet::new();
        for ((start, ..), finding) in &self.found {
            if finding.severity == Severity::Breaks {
                broken.insert(start.clone());
            }
        }
        let mut findings = Vec::new();
        for ((start, ..), finding) in self.found {
            // A statement that breaks need not also be listed as affected.
            if finding.severity == Severity::Breaks || !broken.contains(&start) {
                findings.push(finding);
            }
        }
        findings.sort();
        // A trigger and its function are both walked, and may fail at the same place.
        findings.dedup_by(|a, b| (&a.site, &a.object, &a.cause) == (&b.site, &b.object, &b.cause));
        let mut unread = self.unread;
        let mut seen = HashSet::new();
        unread.retain(|caveat| seen.insert((caveat.site.clone(), caveat.message.clone())));
        let mut check = Check {
            safe: false,
            findings,
            unread,
            caveats: self.caveats,
            accepted: Vec::new(),
            notes: Vec::new(),
        };
        check.update_verdict();
        check
    }
}

impl Checker<'_> {
    /// Lists as affected what is made of something that breaks, is dropped or changes its meaning.
    pub(super) fn add_downstream(&mut self) {
        let mut tainted = std::mem::take(&mut self.findings.tainted);
        for event in self.events.all() {
            if matches!(event.class, ObjectClass::Relation | ObjectClass::Column)
                && matches!(event.verb, Verb::Dropped | Verb::Retyped | Verb::Replaced)
            {
                tainted.push((event.cause.clone(), event.cause.clone(), event.site.clone()));
            }
        }
        let mut seen = HashSet::new();
        tainted.retain(|(start, ..)| seen.insert(start.clone()));
        let starts: Vec<Node> = tainted.iter().map(|(start, ..)| start.clone()).collect();
        let still_runs = |statement: &Downstream| {
            !self.events.is_retired(statement.site)
                && (statement.defines_view || !self.inputs.is_history(statement.site))
        };
        for statement in self.graph.statements_downstream(&starts, still_runs) {
            let (_, cause, migration) = tainted[statement.start].clone();
            let finding = Finding {
                severity: Severity::Affects,
                message: format!("is downstream of {cause}"),
                cause,
                object: statement.output.name.clone(),
                site: statement.site.clone(),
                migration,
            };
            self.findings.add(statement.site, finding);
        }
    }

    /// Lists the project's statements that could not be read. Only these are matched by their words.
    pub(super) fn add_unread(&mut self) {
        let mut changed = Vec::new();
        for event in self.events.all() {
            let goes_by_own_name = event.class == ObjectClass::Column || !event.is_of_part;
            // Text goes by names, so it still finds a column that is added under the old one.
            let table = self
                .after
                .schema
                .find_relation(&permanent(&event.cause.relation.name));
            let is_replaced =
                table
                    .zip(event.cause.column.as_ref())
                    .is_some_and(|(table, column)| {
                        event.verb != Verb::Retyped
                            && self.after.schema.column(table, column).is_some()
                    });
            if event.is_destructive() && goes_by_own_name && !is_replaced {
                changed.push(event.cause.clone());
            }
        }
        for caveat in self.graph.caveats_about(&changed) {
            if !self.inputs.is_unread(&caveat.site) || self.events.is_retired(&caveat.site) {
                continue;
            }
            match caveat.mentions {
                Some(_) => self.findings.unread.push(caveat),
                None => self.findings.caveats.push(caveat),
            }
        }
    }
}

/// The name that findings give the object `id`.
pub(super) fn name_of(id: ObjectId, schema: &Schema) -> RelationName {
    match schema.signature(id) {
        Some((name, _)) => name,
        None => schema[top_of(id, schema)].name.clone(),
    }
}

pub(super) fn declaration_of(object: &Object) -> Option<Site> {
    let declaration = object.declaration.as_ref()?;
    Some(Site {
        file: declaration.file.clone().unwrap_or_default(),
        span: declaration.span,
    })
}

/// The name of a statement that writes nothing.
pub(super) fn name_of_query(site: &Site) -> RelationName {
    [format!("{}:{}", site.file, site.span.line)].into()
}
