//! What a user says of tags.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::pattern::NamePattern;

/// Tags for columns, besides those that the graph has, and the rules on where tags may go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TagPolicy {
    /// Each tag with the columns or relations that get it. One with no patterns is only listed.
    pub tags: BTreeMap<String, Vec<NamePattern>>,
    /// The rules, all of which must hold.
    pub rules: Vec<TagRule>,
}

/// "The values of `tag` may not reach these columns, except through these functions."
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TagRule {
    /// The tag, whose case is ignored.
    pub tag: String,
    /// The columns, relations and files that are forbidden.
    pub may_not_reach: Vec<NamePattern>,
    /// The functions and aggregates whose results no longer count as the value, such as `md5` and `count`.
    #[serde(default)]
    pub except_through: Vec<NamePattern>,
    /// Those of the forbidden columns that may hold the value after all.
    #[serde(default)]
    pub allow: Vec<NamePattern>,
    /// The files, places, routines and relations whose gaps are known to hide nothing.
    #[serde(default)]
    pub accept_gaps: Vec<NamePattern>,
}

impl TagPolicy {
    /// Only what it says of the tags `names`, each of which it then names.
    pub fn only(mut self, names: &[String]) -> Self {
        let names: BTreeSet<String> = names.iter().map(|name| name.to_lowercase()).collect();
        self.tags
            .retain(|tag, _| names.contains(&tag.to_lowercase()));
        self.rules
            .retain(|rule| names.contains(&rule.tag.to_lowercase()));
        for name in names {
            self.tags.entry(name).or_default();
        }
        self
    }

    /// The tags that it gives or has rules on, in lower case.
    pub(super) fn named_tags(&self) -> BTreeSet<String> {
        let ruled = self.rules.iter().map(|rule| &rule.tag);
        self.tags
            .keys()
            .chain(ruled)
            .map(|tag| tag.to_lowercase())
            .collect()
    }
}
