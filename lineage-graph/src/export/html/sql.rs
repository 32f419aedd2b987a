//! The SQL that a page cites: the steps of edges, their places, and the statements around those.
//!
//! All of it comes from results, so it is masked as they are. No file is read.

use std::io::{self, Write};
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;
use lineage_core::fields::FieldPath;
use lineage_core::result::Transformation;
use serde::Serialize;

use super::relations::Contents;
use super::write_list;
use crate::graph::{Direction, Graph, Link};
use crate::node::Site;

/// A list that has each item once.
pub(super) type List<T> = IndexSet<T, DefaultHashBuilder>;

/// The text of a file's name, a line, and the statement that holds the line.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct Place(usize, u32, Option<usize>);

/// The texts of its construct and its SQL, its place, and the routine that it goes through.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct Step(usize, usize, Option<usize>, Option<usize>);

/// An edge less its ends, so that all the columns of a `*` share one: the text of its kind, its statement's place, its
/// steps from the source on, whether it is uncertain, and the texts of the fields that it takes and fills. It has only
/// the field at its near end, since the position that it leads to has the other.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct Way(usize, usize, Vec<usize>, bool, Option<usize>, Option<usize>);

pub(super) struct Sql<'g> {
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

impl<'g> Sql<'g> {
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
    pub fn record_at(&self, site: &Site) -> Option<usize> {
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
