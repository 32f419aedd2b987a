//! The tags of columns. They are kept by object, so they follow a rename and need no list of columns.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use lineage_core::catalog::Column;
use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change};
use lineage_core::schema::ObjectId;
use lineage_core::trace::{Storage, Stored};

use super::GraphBuilder;
use crate::facts::ColumnTag;

#[derive(Clone, Debug, Default)]
pub(super) struct TagNotes {
    /// Each comment that still stands: the length of the builder's history with it, the column, and its tags.
    comments: Vec<(usize, ObjectId, Vec<String>)>,
    /// The tags that no comment takes away, each with its column.
    given: Vec<(ObjectId, String)>,
}

impl TagNotes {
    /// Forgets the comments that a history of this `length` does not hold.
    pub fn undo_to(&mut self, length: usize) {
        while self.comments.pop_if(|(made, ..)| *made > length).is_some() {}
    }
}

impl GraphBuilder {
    /// Gives a tag to a column of the table or view that has this name now. The column `*` stands for all.
    pub fn tag(&mut self, relation: &RelationName, column: &str, tag: &str) {
        let table = self.schema.relation_id(&Stored {
            name: relation.clone(),
            storage: Storage::Permanent,
        });
        let column = self.schema.column_id(table, column);
        self.tags.given.push((column, tag.into()));
    }

    /// Notes the tags that `change`, which the schema has just followed, gives or takes.
    pub(super) fn note_tags(&mut self, change: &Change) {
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
                self.note_comment(name, is_temporary, column, tags)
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
            self.note_comment(name, is_temporary, &column.name, &column.tags);
        }
    }

    fn note_comment(
        &mut self,
        name: &RelationName,
        is_temporary: bool,
        column: &str,
        tags: &[String],
    ) {
        let table = self.schema.relation_id(&Stored {
            name: name.clone(),
            storage: if is_temporary {
                Storage::Temporary
            } else {
                Storage::Permanent
            },
        });
        let column = self.schema.column_id(table, column);
        self.tags
            .comments
            .push((self.history.len(), column, tags.to_vec()));
    }

    /// The tags of each relation's columns, by their last names. A dropped column keeps its own, as it does its edges.
    pub(super) fn last_tags(&self) -> HashMap<ObjectId, BTreeSet<ColumnTag>> {
        let comments = self.tags.comments.iter();
        let last: HashMap<ObjectId, &Vec<String>> =
            comments.map(|(_, column, tags)| (*column, tags)).collect();
        let commented = last
            .iter()
            .flat_map(|(column, tags)| tags.iter().map(move |tag| (column, tag)));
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
