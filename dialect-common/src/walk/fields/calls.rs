//! Calls of the functions that a dialect has a [`FieldUse`] for.

use std::sync::Arc;

use lineage_core::fields::FieldStep;
use lineage_core::result::EdgeKind;
use lineage_core::trace::NodeId;

use super::is_text;
use super::keys::Location;
use crate::fields::{Container, FieldUse, PathSyntax};
use crate::syntax::{Call, Callee, Expr, Ident, InfixKind};
use crate::walk::Walker;

impl Walker<'_> {
    /// What the built-in function that `call` names does with fields, if its arguments stand in their usual order.
    pub(crate) fn field_use(&self, call: &Call) -> Option<FieldUse> {
        if call.is_variadic || call.arg_names.iter().any(|&(index, _)| index < 3) {
            return None;
        }
        match call.callee {
            Callee::Written(name) => self.dialect.field_use(self.built_in_name(name)?),
            Callee::Implied("array") => Some(FieldUse::Array(Container::Typed)),
            Callee::Implied(_) => None,
        }
    }

    /// Adds the result of `call`, as [`Walker::handing_on`] wants it.
    pub(crate) fn gather_by_use(&mut self, call: &Call, field_use: FieldUse) {
        let Some((head, rest)) = call.args.split_first() else {
            return;
        };
        if !matches!(field_use, FieldUse::Any | FieldUse::First) {
            self.expect_fields();
        }
        let first = self.inputs.len();
        match field_use {
            FieldUse::Any => self.gather_all(&call.args, EdgeKind::Identity),
            FieldUse::Merges => {
                self.gather_all(&call.args, EdgeKind::Identity);
                self.move_fields(first, FieldStep::MayWrap);
            }
            FieldUse::First | FieldUse::ToText | FieldUse::ToJson => {
                self.gather_first_argument(call, EdgeKind::Identity);
                if field_use == FieldUse::ToJson {
                    self.make_json(first);
                }
                self.gather_all(rest, EdgeKind::Transformation);
            }
            FieldUse::Array(container) => {
                self.gather_first_argument(call, EdgeKind::Identity);
                self.gather_all(rest, EdgeKind::Identity);
                self.fill_container(first, container);
                self.pack_elements(first);
            }
            FieldUse::Elements => {
                self.gather_all(&call.args, EdgeKind::Identity);
                self.take_elements(first);
            }
            FieldUse::Record => {
                self.gather_all(&call.args, EdgeKind::Identity);
                self.make_json(first);
                self.take_elements(first);
            }
            FieldUse::Object(container) => self.gather_object(&call.args, container),
            FieldUse::NamedRow => self.gather_named_row(&call.args),
            FieldUse::Row(prefix) => self.gather_row(&call.args, prefix, EdgeKind::Identity),
            FieldUse::TakesKeys => {
                self.gather(head, EdgeKind::Identity);
                let mut location = Location::WHOLE;
                for key in rest {
                    location.extend(self.location(key, PathSyntax::Key));
                }
                self.take_part(first, location);
                self.gather_all(rest, EdgeKind::Transformation);
            }
            FieldUse::TakesPath | FieldUse::TakesMatches | FieldUse::ReadsPath => {
                self.gather(head, EdgeKind::Identity);
                let mut location = match rest.first() {
                    Some(path) => self.location(path, PathSyntax::JsonPath),
                    None => Location::WHOLE,
                };
                location.is_exact &= field_use != FieldUse::ReadsPath;
                self.take_part(first, location);
                if field_use == FieldUse::TakesMatches {
                    self.pack_elements(first);
                }
                self.gather_all(rest, EdgeKind::Transformation);
            }
            FieldUse::TakesPaths => self.gather_each_path(head, rest),
            FieldUse::Sets(syntax) | FieldUse::Inserts(syntax) => {
                self.gather(head, EdgeKind::Identity);
                self.gather_edits(first, rest, syntax, field_use == FieldUse::Sets(syntax));
            }
            FieldUse::Removes => {
                self.gather(head, EdgeKind::Identity);
                let paths = rest
                    .iter()
                    .map(|path| self.location(path, PathSyntax::JsonPath));
                let paths: Vec<Location> = paths.collect();
                self.remove_parts(first, &paths);
                self.gather_all(rest, EdgeKind::Transformation);
            }
            FieldUse::Maps | FieldUse::Picks => self.gather_with_lambda(&call.args, field_use),
        }
    }

    /// Keys and values by turns. A key that is computed is a source too, and its value may be under any key.
    pub(crate) fn gather_object(&mut self, arguments: &[Expr], container: Container) {
        let (pairs, []) = arguments.as_chunks::<2>() else {
            return self.gather_all(arguments, EdgeKind::Transformation);
        };
        for [key, value] in pairs {
            self.gather(key, EdgeKind::Transformation);
            let first = self.inputs.len();
            self.gather_part(value);
            self.fill_container(first, container);
            let location = self.location(key, PathSyntax::Key);
            self.pack_part(first, location);
        }
    }

    /// Gathers `value`, which is to be put in a document. JSON that is a string there has no keys of its own.
    fn gather_part(&mut self, value: &Expr) {
        let first = self.inputs.len();
        self.gather(value, EdgeKind::Identity);
        let gives_text = match value {
            Expr::Variable(_) => true,
            Expr::Chain(chain) => {
                (chain.rest.last()).is_some_and(|(last, _)| last.kind == InfixKind::JsonGetText)
            }
            Expr::Call(call) => self.field_use(call) == Some(FieldUse::ToText),
            _ => false,
        };
        if gives_text || is_text(&self.type_of(value)) {
            self.mix_fields(first);
        }
    }

    fn fill_container(&mut self, first: usize, container: Container) {
        if container == Container::Json {
            self.make_json(first);
        }
    }

    fn gather_named_row(&mut self, arguments: &[Expr]) {
        let (pairs, odd) = arguments.as_chunks::<2>();
        let names = pairs
            .iter()
            .map(|[name, _]| self.constant_string(name).map(Arc::from));
        let Some(names) = names.collect::<Option<_>>().filter(|_| odd.is_empty()) else {
            return self.gather_all(arguments, EdgeKind::Transformation);
        };
        let mut values = Vec::with_capacity(pairs.len());
        for [name, value] in pairs {
            self.gather(name, EdgeKind::Transformation);
            values.push(self.part_value(value));
        }
        let row = self.row_of_values(names, &values);
        self.add_input(row, EdgeKind::Identity);
    }

    fn gather_each_path(&mut self, document: &Expr, paths: &[Expr]) {
        let document = self.part_value(document);
        for path in paths {
            let first = self.inputs.len();
            self.add_input(document, EdgeKind::Identity);
            let location = self.location(path, PathSyntax::JsonPath);
            self.take_part(first, location);
            if paths.len() > 1 {
                self.pack_elements(first);
            }
            self.gather(path, EdgeKind::Transformation);
        }
    }

    /// Edits the document, which is the inputs from `first` on. `edits` are paths and values by turns, except that
    /// after an array of keys and its value there are only options.
    fn gather_edits(&mut self, first: usize, edits: &[Expr], syntax: PathSyntax, replaces: bool) {
        let count = if syntax == PathSyntax::Keys {
            edits.len().min(2)
        } else {
            edits.len()
        };
        let (pairs, _) = edits[..count].as_chunks::<2>();
        for [path, value] in pairs {
            let location = self.location(path, syntax);
            if replaces {
                self.remove_parts(first, std::slice::from_ref(&location));
            }
            self.gather(path, EdgeKind::Transformation);
            // `JSON_SET(doc, '$.a[1]', x)` and JSON_ARRAY_APPEND make an array of what is there, if it is none.
            if syntax == PathSyntax::JsonPath && (!replaces || location.whole_field().is_none()) {
                self.move_fields(first, FieldStep::MayWrap);
            }
            let added = self.inputs.len();
            self.gather_part(value);
            if !replaces {
                self.pack_elements(added);
            }
            self.pack_part(added, location);
        }
        self.gather_all(&edits[pairs.len() * 2..], EdgeKind::Transformation);
    }

    /// `array_map(x -> x.a, items)`, where the lambda may also stand last. Each parameter is an element of its array.
    fn gather_with_lambda(&mut self, arguments: &[Expr], field_use: FieldUse) {
        let (parameters, body, arrays) = match arguments {
            [Expr::Lambda(parameters, body), arrays @ ..]
            | [arrays @ .., Expr::Lambda(parameters, body)]
                if parameters.len() == arrays.len() =>
            {
                (parameters, body, arrays)
            }
            [array, others @ ..]
                if field_use == FieldUse::Picks && !matches!(array, Expr::Lambda(..)) =>
            {
                self.gather(array, EdgeKind::Identity);
                return self.gather_all(others, EdgeKind::Transformation);
            }
            _ => return self.gather_all(arguments, EdgeKind::Transformation),
        };
        let mut elements: Vec<NodeId> = Vec::with_capacity(arrays.len());
        for (position, (array, &parameter)) in arrays.iter().zip(parameters).enumerate() {
            let array = self.part_value(array);
            if field_use == FieldUse::Picks && position == 0 {
                self.add_input(array, EdgeKind::Identity);
            } else if !self.names_parameter(body, parameter) {
                // `x -> 1` still gives as many elements as the array has.
                self.add_input(array, EdgeKind::Transformation);
            }
            let first = self.inputs.len();
            self.add_input(array, EdgeKind::Identity);
            self.take_elements(first);
            elements.push(self.take_inputs(first));
        }
        if field_use == FieldUse::Picks {
            return self.gather_lambda(parameters, &elements, body, EdgeKind::Conditional);
        }
        let first = self.inputs.len();
        self.gather_lambda(parameters, &elements, body, EdgeKind::Identity);
        self.pack_elements(first);
    }

    fn names_parameter(&self, body: &Expr, parameter: Ident) -> bool {
        let mut pending = vec![body];
        while let Some(expr) = pending.pop() {
            match expr {
                Expr::Name(name) if self.source.word(name.first) == self.source.word(parameter) => {
                    return true;
                }
                _ => pending.extend(expr.children()),
            }
        }
        false
    }
}
