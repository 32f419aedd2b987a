//! The SQL that a page cites: the steps of edges, their places, and the statements around those.
//!
//! All of it comes from results, so it is masked as they are. No file is read.

use std::io::{self, Write};
use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::fields::FieldPath;
use lineage_core::result::Transformation;
use serde::Serialize;

use super::contents::Contents;
use super::{List, write_list};
use crate::graph::{Direction, Graph, Link};
use crate::node::Site;

/// An index of `Citations::texts`.
type TextIndex = usize;

// These are tuples so that they are written as lists, since keys would be most of a page.

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Place(
    /// The file's name.
    TextIndex,
    /// The line.
    u32,
    /// The statement that holds the line, if its text is at hand.
    Option<usize>,
);

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Step(
    /// Its construct, such as `filter`.
    TextIndex,
    /// Its SQL.
    TextIndex,
    /// Its place.
    Option<usize>,
    /// The routine that it goes through.
    Option<usize>,
);

/// An edge less its ends, so that all the columns of a `*` share one. It has only the field at its near end, since the
/// position that it leads to has the other.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct Way(
    /// Its kind.
    TextIndex,
    /// The place of its statement.
    usize,
    /// Its steps, from the source on.
    Vec<usize>,
    /// Whether it is uncertain.
    bool,
    /// The field that it takes, downstream.
    Option<TextIndex>,
    /// The field that it fills, upstream.
    Option<TextIndex>,
);

/// Each method that takes a thing adds it to its list, and gives its index there.
pub(super) struct Citations<'g> {
    graph: &'g Graph,
    /// Each record by the address of its site. Equal sites do not tell them apart: dbt's tests are all on line 1.
    records: HashMap<*const Site, usize>,
    /// The last line of each record's text.
    last_lines: Vec<Option<u32>>,
    texts: List<Arc<str>>,
    /// The indexes of the records whose text is shown.
    statements: List<usize>,
    places: List<Place>,
    steps: List<Step>,
    ways: List<Way>,
}

impl<'g> Citations<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let (mut records, mut last_lines) = (HashMap::new(), Vec::new());
        for (index, record) in graph.facts.records.iter().enumerate() {
            records.insert(&raw const record.site, index);
            let text = record.text.as_deref();
            last_lines.push(text.map(|text| record.site.span.after(text).line));
        }
        Self {
            graph,
            records,
            last_lines,
            texts: List::default(),
            statements: List::default(),
            places: List::default(),
            steps: List::default(),
            ways: List::default(),
        }
    }

    pub fn text(&mut self, text: &str) -> usize {
        let known = self.texts.get_index_of(text);
        known.unwrap_or_else(|| self.texts.insert_full(text.into()).0)
    }

    pub fn path(&mut self, path: &FieldPath) -> Option<usize> {
        (!path.is_whole()).then(|| self.text(&path.to_string()))
    }

    /// The index of the record whose own site `site` is.
    fn record_at(&self, site: &Site) -> Option<usize> {
        self.records.get(&std::ptr::from_ref(site)).copied()
    }

    pub fn place(&mut self, site: &Site) -> usize {
        self.place_near(site, self.record_at(site))
    }

    /// `site` is most likely in the record `near`. A step of a routine or of a temporary table is in another.
    fn place_near(&mut self, site: &Site, near: Option<usize>) -> usize {
        let records = &self.graph.facts.records;
        let holds = |&index: &usize| {
            let start = &records[index].site;
            start.file == site.file
                && start <= site
                && self.last_lines[index].is_some_and(|last| site.span.line <= last)
        };
        let last_before = || {
            records
                .partition_point(|record| record.site <= *site)
                .checked_sub(1)
        };
        let holder = near.filter(holds).or_else(|| last_before().filter(holds));
        let statement = holder.map(|index| self.statements.insert_full(index).0);
        let place = Place(self.text(&site.file), site.span.line, statement);
        self.places.insert_full(place).0
    }

    pub fn way(&mut self, link: &Link, direction: Direction, contents: &Contents) -> usize {
        let near = self.record_at(link.site);
        let mut steps = Vec::new();
        for step in link.via.iter().rev() {
            steps.push(self.step(step, near, contents));
        }
        if let Some(sharing) = link.sharing {
            let step = Step(
                self.text("shares_rows"),
                self.text(sharing.label()),
                None,
                None,
            );
            steps.push(self.steps.insert_full(step).0);
        }
        let is_downstream = direction == Direction::Downstream;
        let way = Way(
            self.text(link.kind.as_str()),
            self.place(link.site),
            steps,
            link.uncertain,
            self.path(&link.source_path).filter(|_| is_downstream),
            self.path(&link.target_path).filter(|_| !is_downstream),
        );
        self.ways.insert_full(way).0
    }

    fn step(&mut self, step: &Transformation, near: Option<usize>, contents: &Contents) -> usize {
        let call = step.site.as_deref();
        let in_body = call.map(|call| Site {
            file: call.file.clone().unwrap_or_default(),
            span: call.span,
        });
        let site = in_body.or_else(|| Site::of_step(step));
        let step = Step(
            self.text(step.op.as_str()),
            self.text(&step.description()),
            site.map(|site| self.place_near(&site, near)),
            call.and_then(|call| contents.routine(&call.routine)),
        );
        self.steps.insert_full(step).0
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let statements = self.statements.iter().map(|&index| {
            let record = &self.graph.facts.records[index];
            (record.site.span.line, &record.text)
        });
        write_list(out, "ways", &self.ways)?;
        write_list(out, "steps", &self.steps)?;
        write_list(out, "places", &self.places)?;
        write_list(out, "statements", statements)?;
        write_list(out, "texts", &self.texts)
    }
}
