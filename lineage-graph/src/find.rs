//! Finds the column or relation that a user means.

use lineage_core::name::Quoted;

use crate::graph::Graph;
use crate::node::{Node, Relation, Scope};

const MAX_SUGGESTIONS: usize = 8;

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
        let (wanted, parts) = (name.to_lowercase(), name.split('.').count());
        let likeness = |full: String| {
            let start = full
                .rmatch_indices('.')
                .nth(parts - 1)
                .map_or(0, |(dot, _)| dot + 1);
            (
                strsim::normalized_damerau_levenshtein(&wanted, &full[start..].to_lowercase()),
                full,
            )
        };
        let mut near: Vec<(f64, String)> = known
            .map(likeness)
            .filter(|(likeness, _)| *likeness >= 0.5)
            .collect();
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
    pub fn find(&self, parts: &[String]) -> Result<Node, FindError> {
        let (name, rules) = (parts.join("."), self.facts.rules.naming());
        let ends_in = |relation: &Relation, suffix: &[String]| {
            let same = |(a, b): (&String, &String)| {
                a == b || (rules.ignore_table_case && a.to_lowercase() == b.to_lowercase())
            };
            relation.name.parts().len() >= suffix.len()
                && relation
                    .name
                    .parts()
                    .iter()
                    .rev()
                    .zip(suffix.iter().rev())
                    .all(same)
        };
        let mut found = Vec::new();
        if let Some((column, qualifier)) = parts.split_last() {
            found.extend(
                self.relations()
                    .filter(|relation| ends_in(relation, parts))
                    .map(Relation::rows),
            );
            let owners = || {
                self.relations()
                    .filter(|relation| ends_in(relation, qualifier))
            };
            found.extend(
                owners()
                    .filter_map(|relation| self.spelled(&relation.column(&**column)))
                    .cloned(),
            );
            if found.is_empty() && !qualifier.is_empty() {
                found.extend(
                    owners()
                        .filter(|relation| self.has_unknown_columns(relation))
                        .map(|relation| relation.column(&**column)),
                );
            }
        }
        let is_full = |node: &Node| {
            node.relation.name.parts().len() + usize::from(node.column.is_some()) == parts.len()
        };
        let fit = |node: &Node| (node.relation.scope != Scope::Query, is_full(node));
        let best = found.iter().map(fit).max();
        found.retain(|node| Some(fit(node)) == best);
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => {
                let nodes = self.relations().flat_map(|relation| self.nodes(relation));
                Err(FindError::unknown(
                    &name,
                    nodes.map(|node| self.as_written(&node)),
                ))
            }
            _ => Err(FindError::Ambiguous {
                name,
                candidates: found.iter().map(|node| self.as_written(node)).collect(),
            }),
        }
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
            .chain(node.column.as_deref());
        parts.map(quote).collect::<Vec<_>>().join(".")
    }
}

fn list(lead: &str, names: &[String]) -> String {
    match names.len() {
        0 => String::new(),
        1..=MAX_SUGGESTIONS => format!("{lead}{}", names.join(" or ")),
        count => {
            format!(
                "{lead}{} or {} more",
                names[..MAX_SUGGESTIONS].join(" or "),
                count - MAX_SUGGESTIONS
            )
        }
    }
}
