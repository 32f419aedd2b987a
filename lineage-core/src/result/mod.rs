//! What an analysis returns: plain, owned data that serializes to the documented JSON.

/// Declares an enum whose variants have one name in JSON and in text.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] #[doc = ""] $(#[$doc])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use named_enum;

mod call;
mod change;
mod edge;
mod file;
mod logged;
mod refresh;
mod statement;
mod text;

pub use crate::fields::FieldPath;
pub use call::{BodyKind, Call, CallSite};
pub use change::{Action, Change, ColumnPosition, ObjectKind, RoutineClass, Signature};
pub use edge::{Constant, Edge, EdgeKind, Endpoint, Op, SetOperation, Transformation};
pub use file::FileFields;
pub use logged::Logged;
pub use refresh::{
    Hazard, MergeFunction, MergedColumn, Nondeterminism, Reason, Refresh, RefreshClass,
    RefreshInput,
};
pub use statement::{Reference, Statement, StatementKind, Status};

/// The version of the JSON form of results.
pub const FORMAT_VERSION: u32 = 1;

pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}
