//! Arrows, subscripts, and the operators that join and cut documents.

use std::sync::Arc;

use lineage_core::data_type::DataType;
use lineage_core::fields::{FieldStep, Key};
use lineage_core::result::EdgeKind;
use lineage_core::trace::NodeId;
use lineage_core::typing::ValueType;

use super::keys::Location;
use crate::fields::{FieldUse, PathSyntax};
use crate::syntax::{Chain, Expr, Infix, InfixKind, Selector};
use crate::walk::Walker;

/// What is known of an operand of `||` or `-`, which also work on text and on dates.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    /// It is a JSON object.
    Object,
    /// It is JSON or an array.
    Container,
    /// It is surely neither.
    Plain,
    Unknown,
}

impl Walker<'_> {
    /// Walks `chain` if it may take, join or remove fields, and says whether it may.
    pub(crate) fn gather_field_operators(&mut self, chain: &Chain, kind: EdgeKind) -> bool {
        let may_move_fields = |(operator, _): &(Infix, Expr)| match operator.kind {
            InfixKind::JsonGet
            | InfixKind::JsonGetText
            | InfixKind::JsonPath
            | InfixKind::JsonPathText => true,
            InfixKind::Concat | InfixKind::Subtract | InfixKind::Other => {
                self.rules.resolution.operators_edit_documents
            }
            _ => false,
        };
        if !may_move_fields(&chain.rest[0]) {
            return false;
        }
        self.handing_on(kind, EdgeKind::Transformation, |walker| {
            let first = walker.inputs.len();
            walker.gather(&chain.first, EdgeKind::Identity);
            // What the operators so far have given. Only `||` and `-` need to know what the first operand is.
            let mut left = None;
            for (operator, right) in &chain.rest {
                let left_operand =
                    |walker: &mut Self| left.unwrap_or_else(|| walker.operand_of(&chain.first));
                left = Some(
                    match (operator.kind, walker.source.word(operator.tokens.start)) {
                        (InfixKind::JsonGet | InfixKind::JsonGetText, _) => walker.follow_arrow(
                            first,
                            operator,
                            right,
                            walker.rules.resolution.after_arrow,
                        ),
                        (InfixKind::JsonPath | InfixKind::JsonPathText, _) => {
                            walker.follow_arrow(first, operator, right, PathSyntax::Keys)
                        }
                        (InfixKind::Concat, _) => {
                            let left = left_operand(walker);
                            walker.concatenate(first, left, right)
                        }
                        (InfixKind::Subtract, _) => {
                            let left = left_operand(walker);
                            walker.subtract(first, left, right)
                        }
                        (InfixKind::Other, "#-") => {
                            let location = walker.location(right, PathSyntax::Keys);
                            walker.remove_parts(first, &[location]);
                            walker.gather(right, EdgeKind::Transformation);
                            Operand::Container
                        }
                        _ => walker.compute_with(first, right),
                    },
                );
            }
        });
        true
    }

    /// `container[index]` or `container[low:high]`.
    pub(crate) fn gather_subscript(&mut self, container: &Expr, indexes: &[Expr], kind: EdgeKind) {
        self.handing_on(kind, EdgeKind::Transformation, |walker| {
            let first = walker.inputs.len();
            walker.gather(container, EdgeKind::Identity);
            let container_type = walker.type_of(container);
            let location = match indexes {
                [index] => walker.subscript(&container_type, index),
                _ => Location::WHOLE,
            };
            walker.take_part(first, location);
            // `(SELECT a FROM t)[(SELECT i FROM u)]` is named after a, and not after i.
            let column = walker.subquery_column;
            walker.gather_all(indexes, EdgeKind::Transformation);
            walker.subquery_column = column;
        });
    }

    /// Adds what `column` holds after `SET column.a[i] = value`: the `old` value less that part, and the new part.
    pub(crate) fn gather_assigned_part(
        &mut self,
        selectors: &[Selector],
        column: NodeId,
        old: NodeId,
        value: NodeId,
    ) {
        let mut location = Location::WHOLE;
        let mut part_type = self.type_of_value(column);
        for selector in selectors {
            let (step, next_type) = match selector {
                &Selector::Field(field) => {
                    let name = self.source.identifier(field);
                    self.validate_field_of(&part_type, field);
                    let field_type = self.field_type(&part_type, &name);
                    (Location::of(Key::Field(name.into())), field_type)
                }
                Selector::Subscript(indexes) => {
                    let step = match &indexes[..] {
                        [index] => self.subscript(&part_type, index),
                        _ => Location::of(Key::Element),
                    };
                    (step, part_type.known().and_then(DataType::element).into())
                }
            };
            location.extend(step);
            part_type = next_type;
        }
        let first = self.inputs.len();
        let value = self.converted(value, part_type.known());
        self.add_input(value, EdgeKind::Identity);
        self.pack_part(first, location.clone());
        let first = self.inputs.len();
        self.add_input(old, EdgeKind::Identity);
        self.remove_parts(first, &[location]);
        for selector in selectors {
            if let Selector::Subscript(indexes) = selector {
                self.gather_all(indexes, EdgeKind::Transformation);
            }
        }
    }

    fn subscript(&mut self, container_type: &ValueType, index: &Expr) -> Location {
        match container_type.known() {
            Some(known) if known.any_element().is_some() => Location::of(Key::Element),
            // `s[1]` is the first field of a struct.
            Some(known) if known.struct_fields().is_some() => Location::UNKNOWN,
            _ => self.location(index, PathSyntax::Key),
        }
    }

    /// `-> key` or `#> keys`, after the inputs from `first` on.
    fn follow_arrow(
        &mut self,
        first: usize,
        arrow: &Infix,
        key: &Expr,
        syntax: PathSyntax,
    ) -> Operand {
        self.expect_fields();
        let location = self.location(key, syntax);
        self.take_part(first, location);
        self.gather(key, EdgeKind::Transformation);
        match arrow.kind {
            InfixKind::JsonGetText | InfixKind::JsonPathText => Operand::Plain,
            _ => Operand::Container,
        }
    }

    /// `|| right`. Text that is joined could be put under any key: `'{"a":' || doc::text || '}'`.
    fn concatenate(&mut self, first: usize, left: Operand, right: &Expr) -> Operand {
        if left == Operand::Plain {
            return self.compute_with(first, right);
        }
        let second = self.inputs.len();
        self.gather(right, EdgeKind::Identity);
        let mut operands = [left, self.operand_of(right)];
        // A bare string takes the type of the other side.
        if left != Operand::Unknown && matches!(right, Expr::Literal(_)) && self.is_object(right) {
            operands[1] = Operand::Object;
        }
        if operands.contains(&Operand::Plain) || operands == [Operand::Unknown; 2] {
            self.mix_fields(first);
            return match operands.contains(&Operand::Plain) {
                true => Operand::Plain,
                false => Operand::Unknown,
            };
        }
        // An object becomes an element, unless the other side is an object too.
        if operands[0] != Operand::Object {
            self.pack_elements(second);
        }
        let added = self.inputs.split_off(second);
        if operands[1] == Operand::Object {
            let keys = self.keys_of_object(right);
            self.move_fields(first, FieldStep::Override(keys));
        } else {
            self.pack_elements(first);
        }
        self.inputs.extend(added);
        match operands {
            [Operand::Object, Operand::Object] => Operand::Object,
            _ => Operand::Container,
        }
    }

    /// `- 'key'` or `- ARRAY['a', 'b']`, unless it is arithmetic.
    fn subtract(&mut self, first: usize, left: Operand, right: &Expr) -> Operand {
        // `day - '1 week'` and `day - 'today'` are not about keys.
        let is_word = |text: String| {
            text.starts_with(char::is_alphabetic)
                && !self
                    .rules
                    .resolution
                    .time_words
                    .contains(&&*text.to_lowercase())
        };
        let is_document = match left {
            Operand::Object | Operand::Container => true,
            Operand::Plain => false,
            Operand::Unknown => self.constant_string(right).is_some_and(is_word),
        };
        if !is_document {
            return self.compute_with(first, right);
        }
        // Unless it is cast to an array, `'{a,b}'` is one key.
        let listed = match right {
            Expr::Literal(_) => None,
            Expr::Cast(_, to) if !to.is_array => None,
            _ => self.listed_keys(right),
        };
        let locations = listed.unwrap_or_else(|| vec![self.location(right, PathSyntax::Key)]);
        self.remove_parts(first, &locations);
        self.gather(right, EdgeKind::Transformation);
        match left {
            Operand::Object => Operand::Object,
            _ => Operand::Container,
        }
    }

    /// An operator that computes on the inputs from `first` on and on `right`.
    fn compute_with(&mut self, first: usize, right: &Expr) -> Operand {
        self.mix_fields(first);
        self.gather(right, EdgeKind::Transformation);
        Operand::Plain
    }

    /// The keys that `object` surely has. `JSON_OBJECT('a': x ABSENT ON NULL)` may lack its key.
    fn keys_of_object(&mut self, object: &Expr) -> Vec<Arc<str>> {
        let Expr::Call(call) = object else {
            return Vec::new();
        };
        let says_absent = self.has_word(call.tokens, "absent");
        let builds_one =
            matches!(self.field_use(call), Some(FieldUse::Object(_))) && !self.folds(call);
        if says_absent || !builds_one {
            return Vec::new();
        }
        let mut keys = Vec::new();
        for key in call.args.iter().step_by(2) {
            let path = self.location(key, PathSyntax::Key).whole_field();
            keys.extend(path.iter().flat_map(|path| path.iter()).cloned());
        }
        keys
    }

    /// Whether the JSON `value` is surely an object.
    fn is_object(&mut self, value: &Expr) -> bool {
        match value {
            Expr::Cast(inner, _) => self.is_object(inner),
            Expr::Literal(place) => self.source.string(*place).trim_start().starts_with('{'),
            Expr::Call(call) => match (self.field_use(call), call.args.first()) {
                (Some(FieldUse::Object(_)), _) => true,
                (Some(FieldUse::ToJson), Some(row)) => self
                    .as_whole_row(row)
                    .is_some_and(|columns| columns.len() > 1),
                _ => false,
            },
            _ => false,
        }
    }

    /// What `operand`, which has been walked, is.
    fn operand_of(&mut self, operand: &Expr) -> Operand {
        if let Some(known) = self.type_of(operand).known() {
            let base = self.session.schema.base_type(known);
            if base.as_str() == "jsonb" && self.is_object(operand) {
                return Operand::Object;
            }
            let is_container = base.as_str() == "jsonb" || base.element().is_some();
            return if is_container {
                Operand::Container
            } else {
                Operand::Plain
            };
        }
        match operand {
            Expr::Chain(chain) => match chain.rest.last().map(|(operator, _)| operator.kind) {
                Some(InfixKind::JsonGet | InfixKind::JsonPath) => Operand::Container,
                Some(InfixKind::JsonGetText | InfixKind::JsonPathText) => Operand::Plain,
                _ => Operand::Unknown,
            },
            _ => Operand::Unknown,
        }
    }
}
