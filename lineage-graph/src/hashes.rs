//! The functions that are known to hide their argument, and how to tell them from a user's own of the same name.

use hashbrown::HashMap;
use lineage_core::name::RelationName;
use lineage_core::result::BodyKind;

use crate::facts::Record;

/// Built-in functions whose result does not show their argument. `max` and `sum` can, and a cipher can be undone.
const BUILT_IN: &[&str] = &[
    "approx_count_distinct",
    "count",
    "md5",
    "md5sum",
    "ndv",
    "sha",
    "sha1",
    "sha2",
    "sha224",
    "sha256",
    "sha384",
    "sha512",
    "sm3",
];

/// Those of pgcrypto, which may be in any schema.
const PGCRYPTO: &[&str] = &["crypt", "digest", "hmac"];

/// What is known of the body of each function that is not built in.
#[derive(Debug)]
pub(crate) struct Bodies<'g>(HashMap<&'g RelationName, BodyKind>);

impl<'g> Bodies<'g> {
    /// A statement does not list what its functions call in turn, so the calls of all `records` count.
    pub fn of(records: &'g [Record]) -> Self {
        let mut bodies = HashMap::new();
        for call in records.iter().flat_map(|record| &record.calls) {
            let body = bodies.entry(&call.routine).or_insert(call.body);
            if !is_users(*body) {
                *body = call.body;
            }
        }
        Self(bodies)
    }

    /// Whether `function` is one of the server's or of pgcrypto's that hide their argument.
    pub fn is_hash(&self, function: &RelationName) -> bool {
        match self.0.get(function) {
            None => function.parts().len() == 1 && BUILT_IN.contains(&function.table()),
            Some(&body) => !is_users(body) && PGCRYPTO.contains(&function.table()),
        }
    }

    /// Whether `function` is a user's own that only has the name of one, and may do anything.
    pub fn is_named_like_hash(&self, function: &RelationName) -> bool {
        let name = function.table().to_lowercase();
        (BUILT_IN.contains(&&*name) || PGCRYPTO.contains(&&*name))
            && self.0.get(function).is_some_and(|&body| is_users(body))
    }
}

/// An extension's functions are in C, or are not at hand.
fn is_users(body: BodyKind) -> bool {
    matches!(body, BodyKind::Read | BodyKind::Unread)
}
