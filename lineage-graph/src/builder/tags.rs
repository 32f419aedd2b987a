//! The tags of columns. They are kept by object, so they follow a rename and need no list of columns.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use lineage_core::catalog::Column;
use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change};
use lineage_core::schema::ObjectId;

use super::{GraphBuilder, stored};
use crate::facts::ColumnTag;

#[derive(Clone, Debug, Default)]
pub(super) struct TagNotes {
    /// Each comment that was not rolled back, in order.
    comments: Vec<Comment>,
    /// The tags that no comment takes away, each with its column.
    given: Vec<(ObjectId, String)>,
}

#[derive(Clone, Debug)]
struct Comment {
    /// How many checkpoints the builder had with it.
    checkpoints: usize,
    column: ObjectId,
    tags: Vec<String>,
    /// It may not have been given, so the column may still have the tags of the one before.
    is_conditional: bool,
}

impl TagNotes {
    /// Forgets the comments that came after the builder had this many `checkpoints`.
    pub fn undo_to(&mut self, checkpoints: usize) {
        while self
            .comments
            .pop_if(|comment| comment.checkpoints > checkpoints)
            .is_some()
        {}
    }
}

impl GraphBuilder {
    /// Gives a tag to a column of the table or view that has this name now. The column `*` stands for all.
    pub fn tag(&mut self, relation: &RelationName, column: &str, tag: &str) {
        let table = self.schema.relation_id(&stored(relation, false));
        let column = self.schema.column_id(table, column);
        self.tags.given.push((column, tag.into()));
    }

    /// Notes the tags that `change`, which the schema has just followed, gives or takes.
    pub(super) fn note_tags(&mut self, change: &Change, is_conditional: bool) {
        let (name, is_temporary) = (&change.relation, change.temporary);
        match &change.action {
            Action::Create {
                columns: Some(columns),
                ..
            } => self.note_tags_of(name, is_temporary, columns),
            Action::AddColumn { column } => {
                self.note_tags_of(name, is_temporary, std::slice::from_ref(column))
            }
            Action::TagColumn { column, tags } => {
                self.note_comment(name, is_temporary, column, tags, is_conditional)
            }
            _ => {}
        }
    }

    pub(super) fn note_tags_of(
        &mut self,
        name: &RelationName,
        is_temporary: bool,
        columns: &[Column],
    ) {
        for column in columns.iter().filter(|column| !column.tags.is_empty()) {
            self.note_comment(name, is_temporary, &column.name, &column.tags, false);
        }
    }

    fn note_comment(
        &mut self,
        name: &RelationName,
        is_temporary: bool,
        column: &str,
        tags: &[String],
        is_conditional: bool,
    ) {
        let table = self.schema.relation_id(&stored(name, is_temporary));
        let column = self.schema.column_id(table, column);
        self.tags.comments.push(Comment {
            checkpoints: self.checkpoints.len(),
            column,
            tags: tags.to_vec(),
            is_conditional,
        });
    }

    /// The tags of each relation's columns, by their last names. A dropped column keeps its own, as it does its edges.
    pub(super) fn last_tags(&self) -> HashMap<ObjectId, BTreeSet<ColumnTag>> {
        let mut last: HashMap<ObjectId, Vec<&String>> = HashMap::new();
        for comment in &self.tags.comments {
            let tags = last.entry(comment.column).or_default();
            if !comment.is_conditional {
                tags.clear();
            }
            tags.extend(&comment.tags);
        }
        let commented = last
            .iter()
            .flat_map(|(column, tags)| tags.iter().map(move |&tag| (column, tag)));
        let given = self.tags.given.iter().map(|(column, tag)| (column, tag));
        let mut by_relation: HashMap<ObjectId, BTreeSet<ColumnTag>> = HashMap::new();
        for (&column, tag) in commented.chain(given) {
            let column = &self.schema[column];
            if let Some(relation) = column.owner {
                by_relation.entry(relation).or_default().insert(ColumnTag {
                    column: column.name.table().into(),
                    tag: tag.to_lowercase(),
                });
            }
        }
        by_relation
    }
}
