//! What an answer says of the statements that were not fully analysed.

use std::fmt;

use hashbrown::HashSet;
use lineage_core::name::Printable;
use lineage_core::result::Status;
use serde::Serialize;

use crate::gap::Gap;
use crate::graph::Graph;
use crate::node::{Node, Site};

/// A statement that failed or is partial, and that an answer may rest on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Caveat {
    /// Where it is.
    #[serde(flatten)]
    pub site: Site,
    /// Whether it failed or is partial.
    pub status: Status,
    /// What its analysis lacks.
    pub message: String,
    /// A name of the answer that occurs in what was not analysed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mentions: Option<String>,
}

impl Caveat {
    pub(crate) fn new(site: &Site, gap: &Gap, mentioned: Option<&Node>) -> Self {
        Self {
            site: site.clone(),
            status: gap.status,
            message: gap.message.clone(),
            mentions: mentioned.map(Node::to_string),
        }
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}: {}",
            self.site,
            if self.status == Status::Failed {
                "failed"
            } else {
                "is partial"
            },
            Printable(&self.message)
        )?;
        self.mentions
            .iter()
            .try_for_each(|name| write!(f, "; it may use {name}"))
    }
}

impl Graph {
    /// Every statement that failed or is partial.
    pub fn caveats(&self) -> Vec<Caveat> {
        self.facts
            .records
            .iter()
            .filter_map(|record| Some(Caveat::new(&record.site, record.gap.as_ref()?, None)))
            .collect()
    }

    /// The statements that failed, and the partial ones that are among the `used` records or may use one of `nodes`.
    pub(crate) fn caveats_of(&self, nodes: &[Node], used: &HashSet<u32>) -> Vec<Caveat> {
        let gaps = (0..)
            .zip(&self.facts.records)
            .filter_map(|(index, record)| Some((index, &record.site, record.gap.as_ref()?)));
        gaps.filter_map(|(index, site, gap)| {
            let mentioned = nodes.iter().find(|node| gap.may_use(node));
            (gap.status == Status::Failed || mentioned.is_some() || used.contains(&index))
                .then(|| Caveat::new(site, gap, mentioned))
        })
        .collect()
    }
}
