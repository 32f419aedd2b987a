//! `lineage tags`.

use std::collections::HashSet;
use std::io::{self, Write};

use anyhow::Result;
use sql_lineage::Printable;
use sql_lineage::graph::{Node, Tag, TagFinding, TagFindingKind, Tags};

use crate::annotation::{Annotation, CAVEAT, Level, Rule};
use crate::input::Paths;
use crate::review::{self, Review, ReviewFormat};
use crate::style::{ERROR, FAINT, HEADING, TARGET, counted};
use crate::tree::{Children, Layout};
use crate::{Verdict, text};

const REACHES: Rule = Rule {
    id: "reaches",
    level: Level::Error,
    description: "The values of a tagged column reach a column that a rule forbids",
};
const GAP: Rule = Rule {
    id: "gap",
    level: Level::Error,
    description: "Something that was not analysed could hide a path that a rule forbids",
};
const UNMATCHED: Rule = Rule {
    id: "unmatched",
    level: Level::Error,
    description: "A pattern or a tag matches no column",
};

/// The findings' messages start after this.
const INDENT: &str = "           ";

#[derive(clap::Args)]
pub struct TagsArgs {
    /// Only this tag and its rules. May be repeated [default: those that lineage.toml names, or else all]
    #[arg(long, value_name = "TAG")]
    tag: Vec<String>,
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    format: ReviewFormat,
    #[command(flatten)]
    pub project: Paths,
}

pub fn run(args: &TagsArgs) -> Result<Verdict> {
    let mut policy = args.project.options.policy.clone();
    if !args.tag.is_empty() {
        policy = policy.only(&args.tag);
    }
    review::print(&args.project.project()?.tags(&policy), args.format)
}

impl Review for Tags<'_> {
    const RELATED: &'static str = "First step";

    fn passes(&self) -> bool {
        self.passes
    }

    fn title(&self) -> &'static str {
        match (self.passes, self.rules) {
            (true, 0) => "Tags: no rules",
            (true, _) => "Tags: the rules hold",
            (false, _) => "Tags: the rules do not hold",
        }
    }

    fn summary(&self) -> String {
        let (accepted, faults): (Vec<&TagFinding>, Vec<_>) = self
            .findings
            .iter()
            .partition(|finding| finding.accepted_by.is_some());
        let mut parts = Vec::new();
        for (kind, noun, what) in [
            (TagFindingKind::Reaches, "forbidden column", "reached"),
            (TagFindingKind::Gap, "gap", "that could hide a path"),
            (TagFindingKind::Unmatched, "name", "with no match"),
        ] {
            let count = faults.iter().filter(|finding| finding.kind == kind).count();
            parts.extend((count > 0).then(|| format!("{} {what}", counted(count, noun))));
        }
        let mut summary = match self.rules {
            _ if !self.passes => format!("Failed: {}.", parts.join(", ")),
            0 if self.tags.is_empty() => "No column has a tag. Give one under [tags] in lineage.toml, or as @tag in a column's comment.".into(),
            0 => "There is no rule to hold them to.".into(),
            rules => format!("Passed {}.", counted(rules, "rule")),
        };
        if !accepted.is_empty() {
            summary += &format!(" It accepts {}.", counted(accepted.len(), "finding"));
        }
        summary
    }

    fn annotations(&self) -> Vec<Annotation<'_>> {
        let mut all: Vec<Annotation> = self.findings.iter().map(annotation).collect();
        all.extend(
            self.caveats
                .iter()
                .map(|caveat| Annotation::of_caveat(CAVEAT, caveat)),
        );
        all
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let reached = self.tags.iter().flat_map(|tag| &tag.columns);
        let paths = self.findings.iter().flat_map(|finding| &finding.path);
        let layout = Layout::for_links(
            reached
                .filter_map(|reached| reached.edge.as_ref())
                .chain(paths),
        );
        for tag in &self.tags {
            write_tag(out, tag, &layout)?;
        }
        let mut shown = HashSet::new();
        for finding in &self.findings {
            write_finding(out, finding, &layout, &mut shown)?;
        }
        if !self.findings.is_empty() {
            writeln!(out)?;
        }
        writeln!(out, "{}", self.summary())?;
        if !self.other_tags.is_empty() {
            let others = counted(self.other_tags.len(), "other tag");
            writeln!(
                out,
                "--tag shows {others}: {}",
                Printable(&self.other_tags.join(", "))
            )?;
        }
        layout.write_folder(out)?;
        text::caveats_related_first(out, self.caveats.iter().collect())
    }
}

fn rule_of(finding: &TagFinding) -> Rule {
    match finding.kind {
        TagFindingKind::Reaches => REACHES,
        TagFindingKind::Gap => GAP,
        TagFindingKind::Unmatched => UNMATCHED,
    }
}

fn annotation<'a>(finding: &'a TagFinding) -> Annotation<'a> {
    let mut message = finding.message.clone();
    if let [way @ .., _] = &finding.path[..]
        && !way.is_empty()
    {
        let between: Vec<String> = way.iter().map(|link| link.target.to_string()).collect();
        message += &format!(", by way of {}", between.join(" -> "));
    }
    Annotation {
        related: finding
            .path
            .first()
            .filter(|_| finding.path.len() > 1)
            .map(|link| link.site),
        reason: finding.accepted_by.as_deref(),
        ..Annotation::new(rule_of(finding), message, finding.site.as_ref())
    }
}

fn write_tag(out: &mut dyn Write, tag: &Tag, layout: &Layout) -> io::Result<()> {
    let (sources, reached) = (counted(tag.sources.len(), "column"), tag.columns.len());
    writeln!(
        out,
        "{} starts in {sources} and reaches {reached} more",
        TARGET.paint(Printable(&tag.tag))
    )?;
    let mut children = Children::new();
    for reached in &tag.columns {
        children
            .entry(reached.previous.clone())
            .or_default()
            .push(reached);
    }
    for source in &tag.sources {
        writeln!(out, "{}", HEADING.paint(source))?;
        layout.write_tree(out, source, &children)?;
    }
    if !tag.readers.is_empty() {
        writeln!(out, "These routines read it, and may return it:")?;
        text::statements(out, tag.readers.iter().collect())?;
    }
    writeln!(out)
}

/// Its path starts after the last column whose own path is among those `shown`, which a chain of views would repeat.
fn write_finding<'f>(
    out: &mut dyn Write,
    finding: &'f TagFinding,
    layout: &Layout,
    shown: &mut HashSet<(&'f str, &'f Node)>,
) -> io::Result<()> {
    let message = Printable(&finding.message);
    if let Some(entry) = &finding.accepted_by {
        writeln!(out, "{:9}  {message}", FAINT.paint("accepts"))?;
        return writeln!(out, "{INDENT}by: {}", Printable(entry));
    }
    writeln!(out, "{:9}  {message}", ERROR.paint(rule_of(finding).id))?;
    let mut path = &finding.path[..];
    if let Some(start) = path
        .iter()
        .rposition(|link| shown.contains(&(&*finding.tag, &link.source)))
    {
        path = &path[start..];
        writeln!(out, "{INDENT}as above to {}", path[0].source)?;
    }
    shown.extend(path.last().map(|link| (&*finding.tag, &link.target)));
    layout.write_path(out, path, INDENT)
}
