//! A check's answer, in each format but JSON.

use std::collections::HashSet;
use std::io::{self, Write};

use sql_lineage::Printable;
use sql_lineage::graph::{Caveat, Check, Finding, Severity};

use crate::annotation::{Annotation, CAVEAT, Level, Rule};
use crate::review::Review;
use crate::style::{ERROR, FAINT, HEADING, WARNING, counted};

const BREAKS: Rule = Rule {
    id: "breaks",
    level: Level::Error,
    description: "The server refuses the migration, or something that worked fails after it",
};
const UNREAD: Rule = Rule {
    id: "unread",
    level: Level::Error,
    description: "A statement that may matter could not be read",
};
const AFFECTS: Rule = Rule {
    id: "affects",
    level: Level::Warning,
    description: "A statement changes its meaning, or reads what is broken",
};
const NOTE: Rule = Rule {
    id: "note",
    level: Level::Warning,
    description: "A file is not judged, or a comment accepts nothing",
};

impl Review for Check {
    const RELATED: &str = "Dependant";

    fn passes(&self) -> bool {
        self.safe
    }

    fn title(&self) -> &'static str {
        if self.safe {
            "Migration: safe"
        } else {
            "Migration: not safe"
        }
    }

    fn summary(&self) -> String {
        summary(self)
    }

    fn annotations(&self) -> Vec<Annotation<'_>> {
        annotations(self)
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        text(out, self)
    }
}

fn text(out: &mut dyn Write, check: &Check) -> io::Result<()> {
    let mut lines = Vec::new();
    for finding in &check.findings {
        let severity = match finding.severity {
            Severity::Breaks => ERROR.paint("breaks "),
            Severity::Affects => WARNING.paint("affects"),
        };
        lines.push(format!("{severity}  {}", finding_line(finding)));
    }
    for caveat in &check.unread {
        lines.push(format!("{}  {caveat}", ERROR.paint("unread ")));
    }
    for accepted in &check.accepted {
        let mut what = String::from_iter(accepted.finding.as_ref().map(finding_line));
        what.extend(accepted.unread.as_ref().map(Caveat::to_string));
        lines.push(format!("{}  {what}", FAINT.paint("accepts")));
        lines.push(format!("         reason: {}", Printable(&accepted.reason)));
    }
    for note in &check.notes {
        let (message, site) = (Printable(&note.message), FAINT.paint(&note.site));
        lines.push(format!("{}  {message}  {site}", WARNING.paint("note   ")));
    }
    if !lines.is_empty() {
        writeln!(out, "{}\n", lines.join("\n"))?;
    }
    writeln!(out, "{}", summary(check))?;
    crate::text::caveats(out, &check.caveats)
}

fn finding_line(finding: &Finding) -> String {
    let (object, site) = (object_of(finding), finding.site.to_string());
    let places = if is_in_migration(finding) {
        site
    } else if object == site {
        // A saved query is known by its place.
        format!("from {}", finding.migration)
    } else {
        format!("{site}, from {}", finding.migration)
    };
    let object = HEADING.paint(object);
    format!(
        "{object}  {}  {}",
        Printable(&finding.message),
        FAINT.paint(places)
    )
}

fn is_in_migration(finding: &Finding) -> bool {
    finding.site.file == finding.migration.file
        && finding.site.span.line == finding.migration.span.line
}

fn object_of(finding: &Finding) -> String {
    match finding.object.parts() {
        [name] => Printable(name).to_string(),
        _ => finding.object.to_string(),
    }
}

fn summary(check: &Check) -> String {
    let objects = |severity| {
        let findings = check.findings.iter();
        let findings = findings.filter(|finding| finding.severity == severity);
        findings
            .map(|finding| &finding.object)
            .collect::<HashSet<_>>()
    };
    let broken = objects(Severity::Breaks);
    let mut summary = format!(
        "The migration breaks {} and affects {} more.",
        counted(broken.len(), "object"),
        objects(Severity::Affects).difference(&broken).count()
    );
    if !check.unread.is_empty() {
        let statements = counted(check.unread.len(), "statement");
        summary += &format!(" {statements} that may matter could not be read.");
    }
    if !check.accepted.is_empty() {
        summary += &format!(" It accepts {}.", counted(check.accepted.len(), "finding"));
    }
    summary
}

/// A finding is put on the migration's line, since that is among the lines that a review shows.
fn annotations(check: &Check) -> Vec<Annotation<'_>> {
    let mut all: Vec<Annotation> = check.findings.iter().map(of_finding).collect();
    all.extend(
        check
            .unread
            .iter()
            .map(|caveat| Annotation::of_caveat(UNREAD, caveat)),
    );
    for accepted in &check.accepted {
        let unread = accepted
            .unread
            .iter()
            .map(|caveat| Annotation::of_caveat(UNREAD, caveat));
        for annotation in accepted.finding.iter().map(of_finding).chain(unread) {
            all.push(Annotation {
                reason: Some(&accepted.reason),
                ..annotation
            });
        }
    }
    for note in &check.notes {
        all.push(Annotation::new(
            NOTE,
            note.message.clone(),
            Some(&note.site),
        ));
    }
    all.extend(
        check
            .caveats
            .iter()
            .map(|caveat| Annotation::of_caveat(CAVEAT, caveat)),
    );
    all
}

fn of_finding(finding: &Finding) -> Annotation<'_> {
    let rule = match finding.severity {
        Severity::Breaks => BREAKS,
        Severity::Affects => AFFECTS,
    };
    let message = format!("{}: {}", object_of(finding), finding.message);
    Annotation {
        related: (!is_in_migration(finding)).then_some(&finding.site),
        ..Annotation::new(rule, message, Some(&finding.migration))
    }
}
