//! One self-contained page to explore the graph in. The page's script lays it out, from the data made here.

use std::io::{self, Write};

use hashbrown::HashMap;
use indexmap::IndexSet;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::facts::Record;
use crate::graph::Graph;
use crate::node::{Node, Relation, Scope};

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPT: &str = concat!(
    include_str!("page/model.js"),
    include_str!("page/layout.js"),
    include_str!("page/scene.js"),
    include_str!("page/view.js"),
    include_str!("page/camera.js"),
    include_str!("page/panel.js"),
    include_str!("page/search.js"),
    include_str!("page/page.js"),
);

impl Graph {
    /// An HTML page that needs no other file and no network.
    pub fn to_html(&self) -> String {
        super::written(|out| self.write_html(out))
    }

    /// Writes what [`Graph::to_html`] gives, one edge at a time.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let (head, tail) = PAGE
            .split_once("/*DATA*/")
            .expect("the page has a place for its data");
        out.write_all(head.replacen("/*STYLE*/", STYLE, 1).as_bytes())?;
        self.write_data(&mut InScript(out))?;
        out.write_all(tail.replacen("/*SCRIPT*/", SCRIPT, 1).as_bytes())
    }

    fn write_data(&self, out: &mut dyn Write) -> io::Result<()> {
        let relations: HashMap<&Relation, usize> = self.used_relations().zip(0..).collect();
        let columns: HashMap<&Node, usize> = self
            .used_relations()
            .flat_map(|relation| self.columns(relation).zip(0..))
            .collect();
        let mut texts = IndexSet::new();
        let mut text = |text: String| texts.insert_full(text).0;
        let edges = self.links().map(|link| {
            // A column that only a wildcard holds is drawn as that wildcard.
            let column = |node: &Node| {
                columns.get(node).or_else(|| {
                    columns
                        .get(&node.relation.column("*"))
                        .filter(|_| node.column.is_some())
                })
            };
            let mut steps: Vec<[usize; 2]> = link
                .via
                .iter()
                .map(|step| [text(step.op.to_string()), text(step.description())])
                .collect();
            steps.extend(
                link.sharing
                    .map(|sharing| [text("shares_rows".into()), text(sharing.label().into())]),
            );
            let (from, to) = (&link.source, &link.target);
            let (kind, site) = (text(link.kind.to_string()), text(link.place().to_string()));
            (
                relations[&from.relation],
                column(from).copied(),
                relations[&to.relation],
                column(to).copied(),
                kind,
                site,
                steps,
                link.uncertain,
                link.sharing,
            )
        });
        write_list(out, "{\"edges\":", edges)?;
        let gap = |record: &Record| {
            let outputs: Vec<usize> = record
                .outputs
                .iter()
                .filter_map(|output| relations.get(&output.relation).copied())
                .collect();
            record.gap.as_ref().map(|gap| json!({"site": record.site.to_string(), "status": gap.status, "message": gap.message, "relations": outputs}))
        };
        write_list(out, ",\"gaps\":", self.facts.records.iter().filter_map(gap))?;
        write_list(out, ",\"refresh\":", self.refresh_data(&relations))?;
        write_list(
            out,
            ",\"relations\":",
            self.used_relations().map(|relation| self.card(relation)),
        )?;
        write_list(out, ",\"texts\":", texts)?;
        out.write_all(b"}")
    }

    fn refresh_data(&self, relations: &HashMap<&Relation, usize>) -> Vec<Value> {
        if self
            .facts
            .records
            .iter()
            .all(|record| record.refresh.is_none())
        {
            return Vec::new();
        }
        let models = self.incremental().models;
        let inputs = models
            .iter()
            .flat_map(|model| model.inputs.iter().map(move |input| (model, input)));
        inputs
            .filter_map(|(model, input)| {
                let (from, to) = (
                    relations.get(input.relation)?,
                    relations.get(model.relation)?,
                );
                Some(
                    json!({"from": from, "to": to, "class": input.class, "reasons": input.reasons}),
                )
            })
            .collect()
    }

    fn card(&self, relation: &Relation) -> Value {
        let definition = self.definition(relation);
        let kind = match relation.scope {
            Scope::External => "external",
            Scope::Query | Scope::Routine => "query",
            Scope::Temporary(_) => "temporary",
            Scope::Stored => definition
                .and_then(|definition| definition.object)
                .map_or("table", |object| object.as_str()),
        };
        json!({
            "name": relation.name,
            "kind": kind,
            "columns": self.columns(relation).map(|node| &node.column).collect::<Vec<_>>(),
            "open": self.has_unknown_columns(relation),
            "dropped": definition.is_some_and(|definition| definition.is_dropped),
            "site": definition.and_then(|definition| definition.site.as_ref()).map(ToString::to_string),
        })
    }
}

fn write_list(
    out: &mut dyn Write,
    lead: &str,
    items: impl IntoIterator<Item = impl Serialize>,
) -> io::Result<()> {
    out.write_all(lead.as_bytes())?;
    Ok(serde_json::Serializer::new(out).collect_seq(items)?)
}

/// Passes JSON on with no `<` left to end the script element, or to start a comment in it.
struct InScript<'w>(&'w mut dyn Write);

impl Write for InScript<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (index, piece) in bytes.split(|&byte| byte == b'<').enumerate() {
            if index > 0 {
                self.0.write_all(b"\\u003c")?;
            }
            self.0.write_all(piece)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
