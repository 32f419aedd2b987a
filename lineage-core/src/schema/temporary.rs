//! Keeps the temporary objects of one connection from the sight of others.

use std::sync::Arc;

use super::{ObjectId, Schema};

impl Schema {
    /// Frees the names of the temporary objects, which stay as they are. Returns them for [`Schema::show_temporary`].
    pub fn hide_temporary(&mut self) -> Vec<ObjectId> {
        if self.arena.temporary.is_empty() {
            return Vec::new();
        }
        let mut ids = std::mem::take(&mut Arc::make_mut(&mut self.arena).temporary);
        ids.retain(|&id| self[id].is_temporary && self.exists(id));
        ids.sort_unstable();
        ids.dedup();
        for &id in &ids {
            self.set_findable(id, false);
        }
        ids
    }

    /// Gives hidden objects their names back, unless they have since gone with something that they depended on.
    pub fn show_temporary(&mut self, mut ids: Vec<ObjectId>) {
        ids.retain(|&id| self.exists(id));
        for id in ids {
            self.set_findable(id, true);
            Arc::make_mut(&mut self.arena).temporary.push(id);
        }
    }

    fn set_findable(&mut self, id: ObjectId, is_findable: bool) {
        let object = self.arena.objects[id.0 as usize].clone();
        let Some(key) = self.key_of(&object) else {
            return;
        };
        self.note_change_times(id, &object);
        let named = Arc::make_mut(&mut self.arena).names.entry(key).or_default();
        named.retain(|other| *other != id);
        named.extend(is_findable.then_some(id));
    }
}
