//! Which edges mask their source. OpenLineage's examples are a hash and a count.

use lineage_core::name::RelationName;

use crate::facts::Flow;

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

/// Whether the source's value passes a masking function on every way to the target. In `md5(a) || a` it does not.
pub(super) fn is_masked(flow: &Flow) -> bool {
    let masks = |function: &RelationName| {
        let is_built_in = function.parts().len() == 1;
        (is_built_in && BUILT_IN.contains(&function.table()))
            || PGCRYPTO.contains(&function.table())
    };
    flow.kind.is_direct() && flow.functions.iter().any(masks)
}
