//! Finds the column or relation that a user means.

use lineage_core::name::Quoted;

use crate::graph::Graph;
use crate::node::{Node, Relation, Scope};
use crate::pattern::NamePattern;

/// How many names an error lists. The others are counted.
const MAX_LISTED: usize = 8;

/// Why a name means no one column or relation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FindError {
    /// Nothing has the name.
    #[error(
        "no column or table is named `{name}`{}",
        list("; did you mean ", suggestions)
    )]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The nearest names.
        suggestions: Vec<String>,
    },
    /// A pattern matches nothing.
    #[error("no column or table matches `{0}`")]
    NoMatch(String),
    /// Several have it.
    #[error("`{name}` is ambiguous{}", list("; it could be ", candidates))]
    Ambiguous {
        /// The name that was asked for.
        name: String,
        /// All that have it.
        candidates: Vec<String>,
    },
}

impl FindError {
    /// The error for `name`, with the nearest of the `known` names, which are spelled in full.
    pub fn unknown(name: &str, known: impl Iterator<Item = String>) -> Self {
        let wanted = name.to_lowercase();
        let part_count = name.split('.').count();
        let mut near: Vec<(f64, String)> = Vec::new();
        for full in known {
            // `orders.id` is compared with the last two parts of `public.orders.id`.
            let dot = full.rmatch_indices('.').nth(part_count - 1);
            let suffix = dot.map_or(&*full, |(dot, _)| &full[dot + 1..]);
            let likeness = strsim::normalized_damerau_levenshtein(&wanted, &suffix.to_lowercase());
            if likeness >= 0.5 {
                near.push((likeness, full));
            }
        }
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        Self::Unknown {
            name: name.into(),
            suggestions: near.into_iter().take(3).map(|(_, name)| name).collect(),
        }
    }
}

impl Graph {
    /// The one column whose full name ends in `parts`, or the rows of the one such relation.
    ///
    /// A file or a query is one part, as it is shown. A query's columns count only if no stored column fits.
    /// If nothing else fits, it may be a dropped table or a routine.
    pub fn find(&self, parts: &[String]) -> Result<Node, FindError> {
        let name = parts.join(".");
        let mut found = self.candidates(parts, &self.relations().collect::<Vec<_>>());
        if found.is_empty() {
            found = self.candidates(parts, &self.past_relations().collect::<Vec<_>>());
        }
        let is_full = |node: &Node| {
            node.relation.name.parts().len() + usize::from(node.column.is_some()) == parts.len()
        };
        let exists = |node: &Node| !self.is_dropped(&node.relation);
        let fit = |node: &Node| {
            (
                node.relation.scope != Scope::Query,
                is_full(node),
                exists(node),
            )
        };
        let best = found.iter().map(fit).max();
        found.retain(|node| Some(fit(node)) == best);
        if found.is_empty() {
            found = self.routines_ending_in(parts);
        }
        let nodes = self.relations().flat_map(|relation| self.nodes(relation));
        let routines = std::iter::once_with(|| self.routines()).flatten();
        self.the_one(
            name,
            found,
            nodes.chain(routines.map(|routine| routine.rows())),
        )
    }

    /// The one routine whose full name ends in `parts`.
    pub fn find_routine(&self, parts: &[String]) -> Result<Node, FindError> {
        let routines = self.routines();
        let known = routines.iter().map(Relation::rows);
        self.the_one(parts.join("."), self.routines_ending_in(parts), known)
    }

    fn the_one(
        &self,
        name: String,
        mut found: Vec<Node>,
        known: impl Iterator<Item = Node>,
    ) -> Result<Node, FindError> {
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => Err(FindError::unknown(
                &name,
                known.map(|node| self.as_written(&node)),
            )),
            _ => Err(FindError::Ambiguous {
                name,
                candidates: found.iter().map(|node| self.as_written(node)).collect(),
            }),
        }
    }

    /// The one field that `parts` name, if they name any: a column with its relation, and then keys. Those are taken from
    /// the same name as it was `typed`, since SQL folds the case of names and JSON's `userName` keeps its own.
    pub fn find_field(
        &self,
        parts: &[String],
        typed: &NamePattern,
    ) -> Option<Result<Node, FindError>> {
        let relations: Vec<&Relation> = self.relations().collect();
        for (_, keys) in typed.as_fields() {
            let column = &parts[..parts.len().checked_sub(keys.len())?];
            let found = self.fields_named(&self.candidates(column, &relations), &keys);
            if !found.is_empty() {
                return Some(self.the_one(typed.to_string(), found, std::iter::empty()));
            }
        }
        None
    }

    /// Where the names of columns ignore case, so do those of routines.
    fn routines_ending_in(&self, suffix: &[String]) -> Vec<Node> {
        let mut routines = self.routines();
        routines.retain(|routine| ends_in(routine, suffix, self.facts.rules.ignore_column_case));
        let is_full = |routine: &Relation| routine.name.parts().len() == suffix.len();
        if suffix.len() > 1 && routines.iter().any(is_full) {
            routines.retain(is_full);
        }
        routines.iter().map(Relation::rows).collect()
    }

    /// The relations and columns of `relations` whose full names end in `parts`.
    fn candidates(&self, parts: &[String], relations: &[&Relation]) -> Vec<Node> {
        let Some((column, qualifier)) = parts.split_last() else {
            return Vec::new();
        };
        let mut found: Vec<Node> = self
            .ending_in(relations, parts)
            .map(Relation::rows)
            .collect();
        for owner in self.ending_in(relations, qualifier) {
            found.extend(self.spelled(&owner.column(&**column)).cloned());
        }
        // `t.a` may be a column that no statement names, if the columns of t are unknown.
        if found.is_empty() && !qualifier.is_empty() {
            for owner in self.ending_in(relations, qualifier) {
                if self.has_unknown_columns(owner) {
                    found.push(owner.column(&**column));
                }
            }
        }
        found
    }

    /// Those of `relations` whose full names end in `suffix`.
    fn ending_in<'r>(
        &self,
        relations: &[&'r Relation],
        suffix: &[String],
    ) -> impl Iterator<Item = &'r Relation> {
        let ignores_case = self.facts.rules.ignore_table_case;
        relations
            .iter()
            .copied()
            .filter(move |relation| ends_in(relation, suffix, ignores_case))
    }

    /// `node` as it can be asked for. Where names are folded, one with a capital needs quotes.
    fn as_written(&self, node: &Node) -> String {
        if self.facts.rules.ignore_column_case || !node.relation.is_in_database() {
            return node.to_string();
        }
        let quote = |part: &str| match Quoted(part).to_string() {
            plain if plain == part && part.contains(char::is_uppercase) => format!("\"{part}\""),
            shown => shown,
        };
        let parts = node
            .relation
            .name
            .parts()
            .iter()
            .map(String::as_str)
            .chain(node.column.as_deref())
            .chain(node.path.iter().map(|key| &**key));
        parts.map(quote).collect::<Vec<_>>().join(".")
    }
}

fn ends_in(relation: &Relation, suffix: &[String], ignores_case: bool) -> bool {
    let is_same = |(a, b): (&String, &String)| {
        a == b || (ignores_case && a.to_lowercase() == b.to_lowercase())
    };
    let parts = relation.name.parts();
    parts.len() >= suffix.len() && parts.iter().rev().zip(suffix.iter().rev()).all(is_same)
}

fn list(lead: &str, names: &[String]) -> String {
    match names.len() {
        0 => String::new(),
        1..=MAX_LISTED => format!("{lead}{}", names.join(" or ")),
        count => {
            format!(
                "{lead}{} or {} more",
                names[..MAX_LISTED].join(" or "),
                count - MAX_LISTED
            )
        }
    }
}
