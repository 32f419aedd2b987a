//! Expressions that take a field out of a composite, struct, map or JSON value, or pack one.
//!
//! Any other expression mixes the fields of its operands: see `Input::keeps_fields`. So a function that is missing here
//! makes an answer coarser, and loses no source.

mod calls;
mod keys;
mod operators;
mod rows;
mod tables;

use lineage_core::data_type::TypeFamily;
use lineage_core::fields::{FieldMap, FieldStep, Key, RowConversion};
use lineage_core::result::EdgeKind;
use lineage_core::span::Tokens;
use lineage_core::trace::NodeId;
use lineage_core::typing::ValueType;

use crate::syntax::Expr;
use crate::walk::Walker;
use keys::Location;

impl Walker<'_> {
    /// Runs `gather`, whose inputs give a value as it is, for an expression of the kind `own` that hands that value on
    /// with its fields: a result of CASE, or the argument of `max`. `outer` is the kind that the expression is gathered
    /// with, which is more than a copy if something computes on it, and so mixes the fields after all.
    pub(crate) fn handing_on(
        &mut self,
        outer: EdgeKind,
        own: EdgeKind,
        gather: impl FnOnce(&mut Self),
    ) {
        let first = self.inputs.len();
        gather(self);
        for input in &mut self.inputs[first..] {
            input.kind = input.kind.map(|kind| kind.max(outer).max(own));
            input.keeps_fields &= outer == EdgeKind::Identity;
        }
    }

    /// Gathers `expr`, which is handed on row by row.
    pub(crate) fn gather_with_fields(&mut self, expr: &Expr, outer: EdgeKind) {
        self.handing_on(outer, EdgeKind::Transformation, |walker| {
            walker.gather(expr, EdgeKind::Identity)
        });
    }

    /// Lets `step` move the fields of the inputs from `first` on.
    fn move_fields(&mut self, first: usize, step: FieldStep) {
        // With no input, `json_agg(1)` is still seen to fold only rows.
        if first == self.inputs.len() {
            return;
        }
        let value = self.take_inputs(first);
        let trace = &mut self.analysis.trace;
        let moved = trace.with_fields(value, step, EdgeKind::Transformation);
        self.add_input(moved, EdgeKind::Identity);
    }

    /// Takes the inputs from `first` on away from the value being computed, as one value.
    fn take_inputs(&mut self, first: usize) -> NodeId {
        self.analysis.trace.value(None, self.inputs.drain(first..))
    }

    /// Makes the inputs from `first` on a part of something whose effect on keys is unknown.
    fn mix_fields(&mut self, first: usize) {
        for input in &mut self.inputs[first..] {
            input.kind = input.kind.map(|kind| kind.max(EdgeKind::Transformation));
            input.keeps_fields = false;
        }
    }

    /// Narrows the inputs from `first` on to their part at `location`.
    fn take_part(&mut self, first: usize, location: Location) {
        if !location.keys.is_empty() {
            self.move_fields(first, FieldStep::Map(FieldMap::take(location.keys)));
        }
        if !location.is_exact {
            self.mix_fields(first);
        } else if location.gives_several {
            self.pack_elements(first);
        }
    }

    /// Makes the inputs from `first` on the part at `location` of a new value.
    fn pack_part(&mut self, first: usize, location: Location) {
        if !location.is_exact {
            self.mix_fields(first);
        }
        if !location.keys.is_empty() {
            self.move_fields(first, FieldStep::Map(FieldMap::pack(location.keys)));
        }
    }

    /// Makes the inputs from `first` on the elements of an array.
    pub(crate) fn pack_elements(&mut self, first: usize) {
        self.pack_part(first, Location::of(Key::Element));
    }

    /// Narrows the inputs from `first` on to their elements.
    pub(crate) fn take_elements(&mut self, first: usize) {
        self.take_part(first, Location::of(Key::Element));
    }

    /// Takes the parts at `locations` away from the inputs from `first` on, as far as it is certain which they are.
    fn remove_parts(&mut self, first: usize, locations: &[Location]) {
        let paths: Vec<_> = locations.iter().filter_map(Location::whole_field).collect();
        if !paths.is_empty() {
            self.move_fields(first, FieldStep::Map(FieldMap::remove(paths)));
        }
    }

    /// Makes JSON of the inputs from `first` on.
    fn make_json(&mut self, first: usize) {
        if self.analysis.trace.builds_rows() {
            self.move_fields(first, FieldStep::Convert(RowConversion::Json));
        }
    }

    /// Whether `word` is among `tokens`. The tree drops the options of SQL/JSON.
    fn has_word(&self, tokens: Tokens, word: &str) -> bool {
        (tokens.start..tokens.end).any(|place| self.source.word(place) == word)
    }

    /// From here on, the columns of subqueries keep their types, which `(c).*` and `a || b` will ask for.
    fn expect_fields(&mut self) {
        self.types.are_wanted = true;
    }
}

/// Whether a value of this type is a string. If it holds JSON, it is still one value within a document, from which
/// `#- '{text,a}'` removes nothing.
fn is_text(value_type: &ValueType) -> bool {
    (value_type.known()).is_some_and(|known| known.family() == TypeFamily::Text)
}
