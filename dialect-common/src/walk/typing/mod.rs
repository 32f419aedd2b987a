//! Types: those that SQL names, and those of its values as far as they can be told.
//!
//! They choose among overloads, give a view's columns theirs, and show a check what the server would refuse. Lineage
//! never needs one, so where a type is in doubt it is unknown.

mod calls;
mod expressions;
mod literals;
mod names;
mod retype;
mod values;

use hashbrown::HashMap;
use lineage_core::trace::NodeId;
use lineage_core::typing::ValueType;

use crate::syntax::Expr;
pub(crate) use expressions::place_of;
pub(crate) use names::{Fields, fields_of};
use retype::ColumnUse;

/// The types that one walk has worked out.
#[derive(Default)]
pub(crate) struct Types {
    /// The types of select items matter: a relation will keep them, or a check asks.
    pub are_wanted: bool,
    /// The types of those items, and of what is made of them.
    of_values: HashMap<NodeId, ValueType>,
    /// That of each compound expression, so that it is worked out, and its fault reported, once.
    of_expressions: HashMap<*const Expr, ValueType>,
    /// While an expression of a table's definition is typed, the calls that take its columns as they are.
    column_uses: Option<Vec<ColumnUse>>,
    /// Those of the expressions since the last object was created, which that object will keep.
    uses_to_keep: Vec<ColumnUse>,
}
