//! The comments by which a migration accepts a finding: `-- lineage: accept public.sales: the next job rebuilds it`.

use std::sync::Arc;

use hashbrown::HashMap;
use lineage_graph::{Caveat, Site};
use serde::Serialize;

use super::{Check, Finding};
use crate::input::stream::for_each_chunk;
use crate::{Dialect, Error, Span, SqlFile, Statement, redact};

/// What a comment in the migration accepts. It has either a `finding` or an `unread` statement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Accepted {
    /// Why, in the comment's words.
    pub reason: String,
    /// The finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// The statement that could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<Caveat>,
}

/// Something about a check's input that does not make the migration unsafe.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The file or comment that it is about.
    #[serde(flatten)]
    pub site: Site,
    /// What is the matter, for people.
    pub message: String,
}

impl Note {
    pub(crate) fn on_file(file: &SqlFile, predicate: &str) -> Self {
        Self {
            site: Site {
                file: file.name().clone(),
                span: Span::START,
            },
            message: format!("this file {predicate}"),
        }
    }
}

/// Where each statement of a migration starts and ends, by its file.
#[derive(Default)]
pub(crate) struct Extents(HashMap<Arc<str>, Vec<(Span, Span)>>);

impl Extents {
    pub fn add(&mut self, statement: &Statement) {
        let extents = self.0.entry(statement.file.clone().unwrap_or_default());
        extents.or_default().push((statement.span, statement.end));
    }

    /// The statement that a comment is for: the one that ends on its line, or else the next. Within a statement it may
    /// be part of a string, and is for none.
    fn statement_for(&self, comment: &Site) -> Option<Site> {
        let extents = self.0.get(&comment.file)?;
        let next = extents.partition_point(|&(_, end)| end <= comment.span);
        let span = match (extents[..next].last(), extents.get(next)) {
            (_, Some(&(start, _))) if start < comment.span => return None,
            (Some(&(start, end)), _) if end.line == comment.span.line => start,
            (_, next) => next?.0,
        };
        Some(Site {
            span,
            ..comment.clone()
        })
    }
}

/// One comment.
struct Acceptance {
    site: Site,
    /// The object, as findings show it.
    name: String,
    reason: String,
}

impl Acceptance {
    /// The comment at the end of `line`, whose start is at `site`.
    fn of(line: &str, mut site: Site) -> Option<Self> {
        let (at, rest) = line.match_indices("--").find_map(|(at, _)| {
            let rest = strip_word(strip_word(&line[at + 2..], "lineage:")?, "accept")?;
            Some((at, rest))
        })?;
        site.span = site.span.after(&line[..at]);
        let (name, reason) = rest.split_once(": ").unwrap_or((rest, ""));
        Some(Self {
            site,
            name: name.trim().trim_end_matches(':').into(),
            reason: redact(reason.trim()).into(),
        })
    }

    /// A file is the same with or without `./`.
    fn is(&self, name: &str) -> bool {
        name.trim_start_matches("./") == self.name.trim_start_matches("./")
    }

    fn names(&self, finding: &Finding) -> bool {
        let parts = finding.object.parts();
        finding.object.to_string() == self.name
            || (0..parts.len()).any(|first| self.is(&parts[first..].join(".")))
    }
}

fn strip_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    let (start, rest) = text.trim_start().split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}

impl Check {
    /// Moves what the comments of `file` accept to `accepted`, and notes those that accept nothing.
    pub(crate) fn follow_comments(
        &mut self,
        file: &SqlFile,
        dialect: Dialect,
        extents: &Extents,
    ) -> Result<(), Error> {
        let mut site = Site {
            file: file.name().clone(),
            span: Span::START,
        };
        for_each_chunk(file, dialect, |text, _| {
            for line in std::mem::take(text).split_inclusive('\n') {
                if let Some(comment) = Acceptance::of(line, site.clone())
                    && let Err(fault) = self.accept(&comment, extents)
                {
                    self.notes.push(Note {
                        site: comment.site,
                        message: format!("this comment accepts nothing: {fault}"),
                    });
                }
                site.span = site.span.after(line);
            }
            Ok::<(), Error>(())
        })?;
        self.update_verdict();
        Ok(())
    }

    fn accept(&mut self, comment: &Acceptance, extents: &Extents) -> Result<(), &'static str> {
        if comment.reason.is_empty() {
            return Err("it gives no reason. Write `-- lineage: accept OBJECT: REASON`");
        }
        let statement = (extents.statement_for(&comment.site))
            .ok_or("it must stand before a statement, or after one on its last line")?;
        let accepted = |finding, unread| Accepted {
            reason: comment.reason.clone(),
            finding,
            unread,
        };
        let is_named = |caveat: &Caveat| match comment.name.as_str() {
            "unread" => caveat.site == statement,
            _ => comment.is(&format!("{}:{}", caveat.site.file, caveat.site.span.line)),
        };
        if let Some(index) = self.unread.iter().position(is_named) {
            self.accepted
                .push(accepted(None, Some(self.unread.remove(index))));
            return Ok(());
        }
        let is_named = |finding: &Finding| finding.migration == statement && comment.names(finding);
        let index = (self.findings.iter().position(is_named))
            .ok_or("its statement has no finding for that object")?;
        self.accepted
            .push(accepted(Some(self.findings.remove(index)), None));
        Ok(())
    }
}
