//! Fields: which part of a composite, struct, map or JSON value goes where.
//!
//! Each path from a source to a target has a [`FieldMap`]. An expression that takes a part out, or packs one, has a map
//! too, and the map of a longer path is [`FieldMap::then`] of those of its steps:
//!
//! ```text
//! jsonb_build_object('to', payload -> 'user') #>> '{to,email}'
//!
//! payload -> 'user'        from user          to the whole
//! packed under 'to'        from user          to `to`
//! #>> '{to,email}'         from user.email    to the whole
//! ```

mod map;
mod path;
mod row;

pub use map::{FieldMap, Key, MAX_DEPTH, MAX_MAPS, is_same_field};
pub use path::FieldPath;
pub use row::{RowConversion, RowField, RowType};

use std::sync::Arc;

/// What a node of the trace does to the fields of its inputs.
#[derive(Clone, Debug)]
pub enum FieldStep {
    /// It moves them.
    Map(FieldMap),
    /// It may put an array around the value or around any field of it, as `json_merge_preserve` does.
    MayWrap,
    /// It gives rows the names that their fields have from here on.
    Convert(RowConversion),
    /// It is the left side of `a || b`, where b is an object with these keys. If a is an object too, it loses them. A
    /// stored value may be an array, to which b is only appended.
    Override(Vec<Arc<str>>),
}

impl FieldStep {
    /// The map of a path that has had `map` so far. `None` if nothing of that path is left.
    pub fn apply(&self, map: &FieldMap) -> Option<FieldMap> {
        match self {
            Self::Map(next) => map.then(next),
            Self::MayWrap => Some(map.clone().with_arrays(Some(0))),
            Self::Convert(conversion) => Some(conversion.apply(map)),
            Self::Override(keys) => {
                let outermost = map.to.first().and_then(Key::name);
                let is_lost = outermost.is_some_and(|name| keys.contains(name));
                (!is_lost).then(|| map.clone())
            }
        }
    }
}
