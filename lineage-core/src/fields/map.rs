//! Which part of a source lands in which part of a target.

use std::sync::Arc;

use super::{FieldPath, RowField};

/// The most keys in a path. A part that lies deeper counts as all of the part that holds it, so that a recursive CTE or
/// a loop which takes one more key each round comes to an end.
pub const MAX_DEPTH: usize = 8;

/// The most maps that are told apart for one source of one value, and the most paths that one leaves out. With more, more
/// of the source reaches more of the value.
pub const MAX_MAPS: usize = 128;

/// One step into a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// A key of an object or a map, in which letter case matters.
    Name(Arc<str>),
    /// The name of a field of a composite or a struct, in which it may not.
    Field(Arc<str>),
    /// A field of a row that is built in the query.
    Row(RowField),
    /// An element of an array. It is no part of a path, but `- 'email'` removes nothing from the objects within an array.
    Element,
}

impl Key {
    /// Its name, unless it is an element.
    pub fn name(&self) -> Option<&Arc<str>> {
        match self {
            Self::Name(name) | Self::Field(name) => Some(name),
            Self::Row(field) => Some(field.name()),
            Self::Element => None,
        }
    }

    /// Whether taking `wanted` out may give what was packed under this key.
    fn matches(&self, wanted: &Self) -> bool {
        match (self, wanted, self.name(), wanted.name()) {
            (Self::Name(own), Self::Name(other), ..) => own == other,
            (.., Some(own), Some(other)) => is_same_field(own, other),
            _ => false,
        }
    }

    /// Whether this is a field of a row that has none like `wanted`. The row has then become a type that was not seen.
    fn is_of_another_row(&self, wanted: &Self) -> bool {
        let Self::Row(field) = self else {
            return false;
        };
        let has_it = |wanted: &Arc<str>| field.names.iter().any(|name| is_same_field(name, wanted));
        !wanted.name().is_some_and(has_it)
    }
}

/// Whether two names differ at most in letter case.
pub fn is_same_field(one: &str, other: &str) -> bool {
    let lower = |name| str::chars(name).flat_map(char::to_lowercase);
    one == other || lower(one).eq(lower(other))
}

/// The part `from` of a source lands in the part `to` of a target.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldMap {
    /// The keys into the source.
    pub from: Vec<Key>,
    /// The keys into the target.
    pub to: Vec<Key>,
    /// What is within the part stays under its own keys. Otherwise any of it may be anywhere in `to`.
    pub keeps_fields: bool,
    /// The paths within the part that are left out, sorted.
    pub without: Vec<FieldPath>,
}

/// How the keys under which a value was packed compare with those that are then taken out.
enum Meeting<'k> {
    /// They lead to different parts.
    Apart,
    /// It cannot be told.
    Unknown,
    /// The value is within what is taken, under these keys: b, if it was packed under `a.b` and a is taken.
    Within(&'k [Key]),
    /// What is taken is within the value, under these keys: b, if it was packed under a and `a.b` is taken.
    Around(&'k [Key]),
}

impl FieldMap {
    /// A value as it is.
    pub const SAME: Self = Self {
        from: Vec::new(),
        to: Vec::new(),
        keeps_fields: true,
        without: Vec::new(),
    };

    /// All of a value, to anywhere in the target.
    pub const MIXED: Self = Self {
        from: Vec::new(),
        to: Vec::new(),
        keeps_fields: false,
        without: Vec::new(),
    };

    /// Takes the part `from` out.
    pub fn take(from: Vec<Key>) -> Self {
        Self { from, ..Self::SAME }
    }

    /// Packs a value under the keys `to`.
    pub fn pack(to: Vec<Key>) -> Self {
        Self { to, ..Self::SAME }
    }

    /// A value less the parts `without`.
    pub fn remove(mut without: Vec<FieldPath>) -> Self {
        without.sort();
        without.dedup();
        Self {
            without,
            ..Self::SAME
        }
    }

    /// Whether it leads from all of a source to all of a target.
    pub fn is_whole(&self) -> bool {
        self.from.is_empty() && self.to.is_empty() && self.without.is_empty()
    }

    /// The same part of the source, after something whose effect on keys is unknown.
    pub fn mixed(&self) -> Self {
        Self {
            from: self.from.clone(),
            without: self.without.clone(),
            ..Self::MIXED
        }
    }

    /// What tells it from the maps of other paths between the same values, unless it joins whole values. Whether fields
    /// are kept is no part of that: paths that differ only in that count as one, which keeps them if all of them do.
    pub(crate) fn parts(&self) -> Option<Self> {
        let parts = || Self {
            keeps_fields: true,
            ..self.clone()
        };
        (!self.is_whole()).then(parts)
    }

    /// The part of the source, as a result shows it.
    pub fn source_path(&self) -> FieldPath {
        path_of(&self.from)
    }

    /// The part of the target, as a result shows it.
    pub fn target_path(&self) -> FieldPath {
        path_of(&self.to)
    }

    /// How many keys of the target's path lead to the first array on it, if there is one.
    pub fn array_at(&self) -> Option<usize> {
        self.to.iter().position(|key| *key == Key::Element)
    }

    /// The same, where there may be an array after the first `array_at` keys of the target, and after any further one.
    pub fn with_arrays(mut self, array_at: Option<usize>) -> Self {
        let Some(start) = array_at else {
            return self;
        };
        let inner = self.to.split_off(start.min(self.to.len()));
        self.to.push(Key::Element);
        for key in inner.into_iter().filter(|key| *key != Key::Element) {
            self.to.extend([key, Key::Element]);
        }
        self
    }

    /// The map of this step followed by `next`. `None` if `next` takes nothing of what this one has put.
    pub fn then(&self, next: &Self) -> Option<Self> {
        let mut joined = Self {
            from: self.from.clone(),
            to: next.to.clone(),
            keeps_fields: self.keeps_fields && next.keeps_fields,
            without: self.without.clone(),
        };
        match meet(&self.to, &next.from) {
            Meeting::Apart => return None,
            Meeting::Unknown => joined.keeps_fields = false,
            Meeting::Within(keys) => {
                let left_out = paths_within(&next.without, keys)?;
                if self.keeps_fields {
                    joined.without.extend(left_out);
                }
                if next.keeps_fields {
                    joined.to.extend_from_slice(keys);
                }
            }
            Meeting::Around(keys) if self.keeps_fields => {
                joined.without = paths_within(&self.without, keys)?;
                joined.without.extend_from_slice(&next.without);
                let named = keys.iter().filter(|key| **key != Key::Element);
                joined.from.extend(named.cloned());
            }
            Meeting::Around(_) => {}
        }
        Some(joined.tidied())
    }

    /// With its paths within the limits, and in the one form that equal maps have.
    fn tidied(mut self) -> Self {
        if self.from.len() > MAX_DEPTH {
            self.from.truncate(MAX_DEPTH);
            self.without.clear();
            self.keeps_fields = false;
        }
        // An array may stand before and after each key.
        let is_too_deep =
            |keys: &[Key]| keys.len() > 2 * MAX_DEPTH + 1 || path_of(keys).len() > MAX_DEPTH;
        while self.to.len() > MAX_DEPTH && is_too_deep(&self.to) {
            self.to.pop();
            self.keeps_fields = false;
        }
        self.without.sort();
        self.without.dedup();
        self.without.truncate(MAX_MAPS);
        self
    }
}

fn path_of(keys: &[Key]) -> FieldPath {
    keys.iter().filter_map(Key::name).cloned().collect()
}

/// An array is looked through from either side, as JSON paths do in lax mode.
fn meet<'k>(mut packed: &'k [Key], mut taken: &'k [Key]) -> Meeting<'k> {
    loop {
        (packed, taken) = match (packed, taken) {
            (_, []) => return Meeting::Within(packed),
            ([], _) => return Meeting::Around(taken),
            ([Key::Element, inner @ ..], [Key::Element, rest @ ..]) => (inner, rest),
            ([Key::Element, inner @ ..], _) => (inner, taken),
            ([own, ..], [wanted, ..]) if own.is_of_another_row(wanted) => return Meeting::Unknown,
            (_, [Key::Element, rest @ ..]) => (packed, rest),
            ([own, inner @ ..], [wanted, rest @ ..]) if own.matches(wanted) => (inner, rest),
            _ => return Meeting::Apart,
        };
    }
}

/// Those of `paths` that lie within the part at `keys`, from there. `None` if that part is itself within one of them.
fn paths_within(paths: &[FieldPath], keys: &[Key]) -> Option<Vec<FieldPath>> {
    let mut within = Vec::new();
    for path in paths {
        let mut pairs = path.iter().zip(keys);
        if pairs.all(|(own, key)| key.name() == Some(own)) {
            let rest = path.get(keys.len()..).filter(|rest| !rest.is_empty())?;
            within.push(rest.iter().cloned().collect());
        }
    }
    Some(within)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str) -> Vec<Key> {
        let key = |word: &str| match word {
            "[]" => Key::Element,
            name => Key::Name(name.into()),
        };
        text.split_whitespace().map(key).collect()
    }

    fn remove(text: &str) -> FieldMap {
        FieldMap::remove(vec![text.split_whitespace().collect()])
    }

    #[test]
    fn a_key_gives_only_what_was_packed_under_it() {
        let packed = FieldMap::pack(keys("to"));
        let email = packed.then(&FieldMap::take(keys("to email")));
        assert_eq!(email, Some(FieldMap::take(keys("email"))));
        assert_eq!(packed.then(&FieldMap::take(keys("To"))), None);
    }

    #[test]
    fn any_key_of_a_mixed_value_gives_all_of_its_source() {
        let mixed = FieldMap::take(keys("user")).mixed();
        assert_eq!(mixed.then(&FieldMap::take(keys("email"))), Some(mixed));
    }

    #[test]
    fn a_removed_key_is_gone_unless_it_is_within_an_array() {
        let email = FieldMap::take(keys("user email"));
        assert_eq!(remove("user email").then(&email), None);
        let user = remove("user email").then(&FieldMap::take(keys("user")));
        assert_eq!(user.unwrap().without, remove("email").without);

        assert_eq!(FieldMap::pack(keys("email")).then(&remove("email")), None);
        let listed = FieldMap::pack(keys("[] email"));
        assert_eq!(listed.then(&remove("email")), Some(listed));
    }

    #[test]
    fn a_path_stops_growing() {
        let mut map = FieldMap::SAME;
        for _ in 0..=MAX_DEPTH {
            map = map.then(&FieldMap::take(keys("next"))).unwrap();
        }
        assert_eq!((map.from.len(), map.keeps_fields), (MAX_DEPTH, false));
    }
}
