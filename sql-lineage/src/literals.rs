//! Whether results show the literals of the SQL.

use std::str::FromStr;

use crate::Error;

/// Whether results show literals. Credentials are masked whatever it is, and a diff compares what is masked too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Literals {
    /// They are shown, except for those of a query log and for the strings in OpenLineage events.
    #[default]
    Auto,
    /// They are shown everywhere.
    Keep,
    /// Each is shown as `?`.
    Mask,
}

impl FromStr for Literals {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "auto" => Ok(Self::Auto),
            "keep" => Ok(Self::Keep),
            "mask" => Ok(Self::Mask),
            _ => Err(Error::UnknownLiterals(name.into())),
        }
    }
}
