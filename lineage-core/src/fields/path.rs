//! The keys that lead to a part of a value, as results have them.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use crate::name::Quoted;

/// The keys that lead to a part of a composite, struct, map or JSON value. With none, it is the whole value.
///
/// Positions in an array are no part of it: `doc -> 'items' -> 0 ->> 'sku'` has the path `items`, `sku`.
// Nearly every endpoint has none, which takes one word and no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(from = "Vec<Arc<str>>")]
pub struct FieldPath(Option<Arc<Vec<Arc<str>>>>);

impl FieldPath {
    /// Whether it has no key.
    pub fn is_whole(&self) -> bool {
        self.0.is_none()
    }
}

impl Deref for FieldPath {
    type Target = [Arc<str>];

    fn deref(&self) -> &[Arc<str>] {
        self.0.as_ref().map_or(&[], |keys| keys)
    }
}

impl From<Vec<Arc<str>>> for FieldPath {
    fn from(keys: Vec<Arc<str>>) -> Self {
        Self((!keys.is_empty()).then(|| Arc::new(keys)))
    }
}

impl<K: Into<Arc<str>>> FromIterator<K> for FieldPath {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        Vec::from_iter(keys.into_iter().map(Into::into)).into()
    }
}

impl Serialize for FieldPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// Each key after a dot, so that it can follow the name of its column: `.user.email`.
impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for key in self.iter() {
            write!(f, ".{}", Quoted(key))?;
        }
        Ok(())
    }
}
