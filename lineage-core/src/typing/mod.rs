//! The types of values, as PostgreSQL works them out: what converts to what, and which overload a call means.
//!
//! A type of which nothing is known, such as an extension's, fits everywhere and decides nothing. So an answer is either
//! the server's or "unknown".

mod conversion;
mod overloads;
mod signatures;

pub use conversion::Conversion;
pub use overloads::{Callable, Overload, Resolution};
pub use signatures::Signatures;

use crate::data_type::DataType;

/// What is known of the type of a value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ValueType {
    /// The server knows it, and the analysis does not.
    #[default]
    Unknown,
    /// A string or NULL, which takes the type that is wanted of it, and is text if there is a choice.
    Untyped,
    /// This one.
    Known(DataType),
}

impl ValueType {
    /// The type, if it has one of its own that is known.
    pub fn known(&self) -> Option<&DataType> {
        match self {
            Self::Known(data_type) => Some(data_type),
            Self::Unknown | Self::Untyped => None,
        }
    }
}

impl From<Option<DataType>> for ValueType {
    fn from(data_type: Option<DataType>) -> Self {
        data_type.map_or(Self::Unknown, Self::Known)
    }
}

impl From<&str> for ValueType {
    fn from(data_type: &str) -> Self {
        Self::Known(data_type.into())
    }
}
