//! The rows that a partition of PostgreSQL takes, as far as plain constants say.

use super::{Dependency, ObjectId, Schema};
use crate::data_type::TypeFamily;

/// What follows PARTITION OF or ATTACH PARTITION, for a key of one column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PartitionBound {
    /// Those that no other partition takes.
    Default,
    /// From the first number up to the second. A day counts as the number that its digits make.
    Range(i128, i128),
    /// These values, without their quotes.
    List(Vec<String>),
    /// Those whose hash leaves the second number when it is divided by the first.
    Hash(u32, u32),
}

impl PartitionBound {
    /// Reads a bound as DDL or the server writes it: `FOR VALUES FROM (0) TO (10)`.
    pub fn parse(text: &str) -> Option<Self> {
        let pieces: Vec<&str> = text.split(['(', ')']).map(str::trim).collect();
        let keyword = pieces[0].split_whitespace().last()?.to_lowercase();
        Some(match (&*keyword, &pieces[1..]) {
            ("default", []) => Self::Default,
            ("from", [low, _, high, ""]) => Self::Range(limit(low)?, limit(high)?),
            ("in", [values, ""]) => {
                Self::List(values.split(',').map(listed).collect::<Option<_>>()?)
            }
            ("with", [options, ""]) => {
                let options = options.to_lowercase().replace(',', " ");
                match options.split_whitespace().collect::<Vec<_>>()[..] {
                    ["modulus", modulus, "remainder", remainder] => Self::Hash(
                        modulus.parse().ok().filter(|&modulus| modulus > 0)?,
                        remainder.parse().ok()?,
                    ),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Default, Self::Default) => true,
            (Self::Range(low, high), Self::Range(other_low, other_high)) => {
                low < other_high && other_low < high
            }
            (Self::List(own), Self::List(others)) => own.iter().any(|value| others.contains(value)),
            (Self::Hash(modulus, remainder), Self::Hash(other_modulus, other_remainder)) => {
                let least = modulus.min(other_modulus);
                remainder % least == other_remainder % least
            }
            _ => false,
        }
    }
}

impl Schema {
    /// Another partition of the parent of `table` that takes some of the rows within `bound`.
    pub fn overlapped_partition(
        &self,
        table: ObjectId,
        bound: &PartitionBound,
    ) -> Option<ObjectId> {
        let &parent = self.parents(table).first()?;
        if matches!(bound, PartitionBound::Range(..)) && !self.is_in_order_of_numbers(parent) {
            return None;
        }
        self.children(parent).into_iter().find(|&other| {
            let theirs = self[other]
                .relation()
                .and_then(|relation| relation.bound.as_ref());
            other != table && theirs.is_some_and(|theirs| theirs.overlaps(bound))
        })
    }

    /// Whether `bound`, which is that of the partition `table`, ends before it has begun.
    pub fn is_empty_bound(&self, table: ObjectId, bound: &PartitionBound) -> bool {
        matches!(bound, PartitionBound::Range(low, high) if low >= high)
            && self
                .parents(table)
                .iter()
                .any(|&parent| self.is_in_order_of_numbers(parent))
    }

    /// Whether `table` is partitioned by numbers or dates. Strings of digits are in another order.
    fn is_in_order_of_numbers(&self, table: ObjectId) -> bool {
        let is_such = |needed: &Dependency| {
            let data_type = self
                .column_of(needed.on)
                .and_then(|column| column.data_type.as_ref());
            data_type.is_some_and(|known| {
                matches!(
                    known.family(),
                    TypeFamily::Integer | TypeFamily::Fraction | TypeFamily::Date
                )
            })
        };
        self.partition_key(table)
            .is_some_and(|key| self[key].dependencies.iter().all(is_such))
    }
}

/// A whole number, a day, MINVALUE or MAXVALUE.
fn limit(text: &str) -> Option<i128> {
    let text = text.trim_matches('\'').to_lowercase();
    let day = text
        .split_once(" 00:00:00")
        .filter(|(_, zone)| !zone.starts_with('.'));
    let day = day.map_or(&*text, |(day, _)| day);
    match day.as_bytes() {
        b"minvalue" => Some(i128::MIN),
        b"maxvalue" => Some(i128::MAX),
        [_, _, _, _, b'-', _, _, b'-', _, _] => day.replace('-', "").parse().ok(),
        _ => text.parse().ok(),
    }
}

/// A whole number, or a string with no quote or comma in it.
fn listed(text: &str) -> Option<String> {
    let text = text.trim();
    let value = match text.strip_prefix('\'') {
        Some(rest) => rest
            .strip_suffix('\'')
            .filter(|value| !value.contains('\''))?,
        None => text.parse::<i128>().ok().map(|_| text)?,
    };
    Some(value.into())
}
