//! The names of columns that hold strings of the SQL.
//!
//! MySQL and StarRocks name a select item that has no alias by its text, as in `concat(a, 'x')`, and MySQL names a lone
//! string by its value. A view, a table or a file that is made of such a query has columns of those names.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::result::EdgeKind;
use lineage_core::result::StatementKind::{Insert, Load, Replace, Update};

use super::strings::without_strings;
use crate::facts::Record;
use crate::graph::{Direction, Graph};
use crate::node::{Node, Relation};
use crate::rules::NameRules;

/// What to show for each name that holds a string, by its relation.
#[derive(Debug, Default)]
pub(super) struct MaskedNames(HashMap<Relation, HashMap<Arc<str>, String>>);

impl MaskedNames {
    /// `columns` gives the fields of a dataset.
    pub fn new<'n, C: Iterator<Item = &'n Node>>(
        graph: &Graph,
        columns: impl Fn(&Relation) -> C,
    ) -> Self {
        let rules = graph.facts.rules;
        let mut masked = Self::default();
        if !rules.names_items_by_text() {
            return masked;
        }
        let values = named_by_value(graph);
        for relation in graph.relations() {
            let mut counts: HashMap<String, usize> = HashMap::new();
            for column in columns(relation) {
                let Some(name) = &column.column else { continue };
                let shown = match values.contains(&rules.key(column)) {
                    true => "?".into(),
                    false if holds_string(name) => without_strings(name, rules),
                    false => continue,
                };
                // Two names that differ only in their strings are still two fields.
                let count = counts.entry(shown.clone()).or_default();
                *count += 1;
                let shown = if *count == 1 {
                    shown
                } else {
                    format!("{shown} #{count}")
                };
                masked
                    .0
                    .entry(relation.clone())
                    .or_default()
                    .insert(rules.column_key(name), shown);
            }
        }
        masked
    }

    pub fn shown<'a>(
        &'a self,
        relation: &Relation,
        name: &'a Arc<str>,
        rules: NameRules,
    ) -> &'a str {
        let masked = self
            .0
            .get(relation)
            .and_then(|names| names.get(&rules.column_key(name)));
        masked.map_or(name, String::as_str)
    }
}

/// Tells `a = 'x'` from `customer's name`. The server cuts a long name, which may leave a string open.
pub(super) fn holds_string(name: &str) -> bool {
    name.find(['\'', '"']).is_some_and(|at| {
        let follows_word = name[..at].ends_with(char::is_alphanumeric);
        !follows_word || name[at + 1..].contains(&name[at..=at]) || name[..at].contains('(')
    })
}

/// The columns that are named by the value of a string, and those that copy one under its name.
fn named_by_value(graph: &Graph) -> HashSet<Node> {
    let rules = graph.facts.rules;
    let mut pending = Vec::new();
    // These fill columns that have their names already.
    let is_write = |record: &&Record| matches!(record.kind, Insert | Replace | Update | Load);
    for record in graph
        .facts
        .records
        .iter()
        .filter(|record| !is_write(record))
    {
        for (target, via) in &record.constants {
            let mut steps = record.steps_at(via);
            if steps.any(|step| is_named_by(target, &step.sql, record)) {
                pending.push(Node::clone(target));
            }
        }
    }
    let mut found = HashSet::new();
    while let Some(column) = pending.pop() {
        if !found.insert(rules.key(&column)) {
            continue;
        }
        for (id, next) in graph.arcs.leaving(&column, Direction::Downstream) {
            if graph.flow(id).kind == EdgeKind::Identity && next.column == column.column {
                pending.push(next.clone());
            }
        }
    }
    found
}

/// Whether `sql`, which is a step of `record`, is a string that has given `column` its name.
fn is_named_by(column: &Node, sql: &str, record: &Record) -> bool {
    let (Some(name), true) = (&column.column, sql.ends_with(['\'', '"'])) else {
        return false;
    };
    // Quotes and escapes aside, the two have the same characters. A view's second such name starts with `Name_exp_`.
    let letters = |text: &str| -> String { text.chars().filter(|c| c.is_alphanumeric()).collect() };
    let string = letters(sql.find(['\'', '"']).map_or(sql, |start| &sql[start..]));
    let own = letters(name);
    let is_same = own == string || (name.starts_with("Name_exp_") && own.ends_with(&string));
    let is_cut = name.chars().count() >= LONGEST_NAME && string.starts_with(&own);
    let has_alias = |text: &str| is_alias_after(name, sql, text);
    (is_same || is_cut)
        && !string.is_empty()
        && !record.text.as_deref().is_some_and(has_alias)
        && !record
            .mentions
            .iter()
            .any(|mention| *mention.node == *column)
}

/// Whether `text` gives `item` the alias `name`, as `'paid' AS paid` does.
fn is_alias_after(name: &str, item: &str, text: &str) -> bool {
    text.match_indices(item).any(|(at, _)| {
        let mut rest = text[at + item.len()..].trim_start();
        if let Some((word, after)) = rest.split_once(char::is_whitespace)
            && word.eq_ignore_ascii_case("as")
        {
            rest = after.trim_start();
        }
        rest.trim_start_matches(['`', '\'', '"']).starts_with(name)
    })
}

/// MySQL cuts the name of a select item at this many characters.
const LONGEST_NAME: usize = 255;
