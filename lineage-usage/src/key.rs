//! A column's name as bytes.

use std::fmt;
use std::sync::Arc;

use lineage_core::name::RelationName;
use lineage_core::result::Endpoint;
use serde::{Deserialize, Serialize};

/// Ends each part. Within a part, it and the escape itself are escaped.
const END: u8 = 0;
const ESCAPE: u8 = 1;

/// Follows the parts of a file's field. It occurs in no UTF-8.
const EXTERNAL: u8 = 0xff;

/// Two keys must fit in a row of a PostgreSQL index.
const MAX_BYTES: usize = 1200;

/// The key of a column. No two names have the same, and keys sort as the lists of their parts do.
///
/// In JSON it is an endpoint: `{"relation": ["public", "t"], "column": "a"}`.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Endpoint", into = "Endpoint")]
pub struct ColumnKey(Arc<[u8]>);

impl ColumnKey {
    /// The key of a stored column.
    pub fn new(relation: impl Into<RelationName>, column: &str) -> Self {
        Self::encode(&relation.into(), column, false)
    }

    /// The column that it stands for.
    pub fn endpoint(&self) -> Endpoint {
        let mut parts: Vec<String> = self.0.split(|&byte| byte == END).map(unescape).collect();
        // What follows the last END is empty, or else the mark EXTERNAL.
        parts.pop();
        let column = parts.pop().unwrap_or_default();
        let mut endpoint = Endpoint::column(parts.into_iter().collect::<RelationName>(), &column);
        endpoint.external = self.0.last() == Some(&EXTERNAL);
        endpoint
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Whether it is short enough to be stored.
    pub(crate) fn fits(&self) -> bool {
        self.0.len() <= MAX_BYTES
    }

    fn encode(relation: &RelationName, column: &str, is_external: bool) -> Self {
        let mut bytes = Vec::new();
        for part in relation.parts().iter().map(String::as_str).chain([column]) {
            for byte in part.bytes() {
                if byte <= ESCAPE {
                    bytes.extend([ESCAPE, byte + 1])
                } else {
                    bytes.push(byte)
                }
            }
            bytes.push(END);
        }
        bytes.extend(is_external.then_some(EXTERNAL));
        Self(bytes.into())
    }
}

/// The text of one part of a key. ESCAPE followed by `n + 1` stands for the byte `n`.
fn unescape(part: &[u8]) -> String {
    let mut plain = Vec::with_capacity(part.len());
    let mut bytes = part.iter().copied();
    while let Some(byte) = bytes.next() {
        if byte == ESCAPE {
            plain.push(bytes.next().unwrap_or(1).wrapping_sub(1));
        } else {
            plain.push(byte);
        }
    }
    String::from_utf8_lossy(&plain).into_owned()
}

impl TryFrom<Endpoint> for ColumnKey {
    type Error = &'static str;

    fn try_from(endpoint: Endpoint) -> Result<Self, Self::Error> {
        match (&endpoint.relation, &endpoint.column) {
            (Some(relation), Some(column))
                if !relation.parts().is_empty() && !endpoint.temporary =>
            {
                Ok(Self::encode(relation, column, endpoint.external))
            }
            _ => Err("an endpoint needs a `relation` that is not temporary, and a `column`"),
        }
    }
}

impl From<ColumnKey> for Endpoint {
    fn from(key: ColumnKey) -> Self {
        key.endpoint()
    }
}

impl fmt::Display for ColumnKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.endpoint().to_string())
    }
}

impl fmt::Debug for ColumnKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
