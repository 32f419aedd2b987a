//! Whether a value can be of the type that is wanted of it.

use lineage_core::data_type::{DataType, TypeFamily};
use lineage_core::schema::{Definition, RefusalKind, TypeDefinition};
use lineage_core::span::TokenIndex;
use lineage_core::typing::{Conversion, ValueType};

use crate::lex::TokenKind;
use crate::syntax::Expr;
use crate::walk::Walker;

impl Walker<'_> {
    /// Judges `value`, which `receiver`, such as "column t.a", wants to be of the type `wanted`.
    pub(crate) fn validate_value(
        &mut self,
        value: &Expr,
        wanted: &DataType,
        asked: Conversion,
        receiver: &str,
        place: TokenIndex,
    ) {
        self.validate_literal(value, wanted);
        if let Expr::Row(fields) = value {
            self.validate_row(fields, wanted, place);
        }
        let given = self.type_of(value);
        self.validate_conversion(&given, wanted, asked, receiver, place);
    }

    /// As [`Walker::validate_value`], for a value of which only the type is known.
    pub(crate) fn validate_conversion(
        &mut self,
        given: &ValueType,
        wanted: &DataType,
        asked: Conversion,
        receiver: &str,
        place: TokenIndex,
    ) {
        if let Some(given) = given.known()
            && !self.session.schema.converts(given, wanted, asked)
        {
            let [given, wanted] = [given, wanted].map(DataType::without_modifier);
            self.refuse_types(
                format!("{receiver} needs {wanted}, and gets {given}"),
                place,
            );
        }
    }

    /// A string that stands for a number must be one, and one that stands for an enum must be among its labels.
    pub(crate) fn validate_literal(&mut self, value: &Expr, data_type: &DataType) {
        let &Expr::Literal(place) = value else {
            return;
        };
        if !self.session.has_journal() || self.source.kind(place) != TokenKind::String {
            return;
        }
        let text = self.source.string(place);
        // A computed piece of dynamic SQL may be any value.
        if text.contains(crate::walk::routine::PIECE_MARK) {
            return;
        }
        let schema = &self.session.schema;
        let base = schema.base_type(data_type);
        let id = schema
            .object_of_type(&base)
            .filter(|_| base.element().is_none());
        let trimmed = text.trim().replace('_', "").to_lowercase();
        let is_strict = self.rules.schema.has_strict_types();
        let is_valid = match (id.map(|id| &schema[id].definition), base.family()) {
            (Some(Definition::Type(TypeDefinition::Enum(labels))), _) => {
                labels.iter().any(|label| *label == text)
            }
            // MySQL lists the labels in the type.
            _ if base.as_str() == "enum" => {
                let label = format!("'{}'", trimmed.replace('\'', "''"));
                data_type
                    .as_str()
                    .replace('_', "")
                    .to_lowercase()
                    .contains(&label)
                    || trimmed.parse::<u16>().is_ok()
            }
            (_, TypeFamily::Integer) if is_strict => {
                trimmed.parse::<i64>().is_ok()
                    || ["0x", "0o", "0b"].iter().any(|base| trimmed.contains(base))
            }
            (_, TypeFamily::Integer | TypeFamily::Fraction) => trimmed.parse::<f64>().is_ok(),
            (_, TypeFamily::Boolean) => {
                !trimmed.is_empty()
                    && ["true", "false", "yes", "no", "on", "off", "1", "0"]
                        .iter()
                        .any(|word| word.starts_with(&trimmed))
            }
            (_, TypeFamily::Array) if is_strict => trimmed.starts_with(['{', '[']),
            (_, TypeFamily::Date) if is_strict => {
                let words = ["now", "today", "tomorrow", "yesterday", "epoch", "infinity"];
                trimmed.contains(|c: char| c.is_ascii_digit())
                    || words.iter().any(|word| trimmed.contains(word))
            }
            _ if base.as_str() == "uuid" => {
                trimmed.chars().filter(char::is_ascii_hexdigit).count() == 32
            }
            _ => true,
        };
        if let Some(id) = id.filter(|_| is_valid) {
            self.require_committed_label(id, &text, place);
        }
        if !is_valid {
            // In MySQL, `sql_mode` decides. The text stays out of the message, since it may be a secret.
            let kind = if is_strict {
                RefusalKind::Mistyped
            } else {
                RefusalKind::Suspected
            };
            self.analysis.refuse(
                kind,
                format!("the string is no value of the type {base}"),
                place,
            );
        }
    }

    /// `ROW(a, b)` must have a value for each field of its type.
    fn validate_row(&mut self, values: &[Expr], wanted: &DataType, place: TokenIndex) {
        let super::Fields::Known(fields) = super::fields_of(self.session, self.dialect, wanted)
        else {
            return;
        };
        let has_star = values.iter().any(|value| value.is_star());
        if !has_star && fields.len() != values.len() {
            self.refuse_types(
                format!(
                    "{wanted} has {} fields, and the row {}",
                    fields.len(),
                    values.len()
                ),
                place,
            );
        }
    }
}
