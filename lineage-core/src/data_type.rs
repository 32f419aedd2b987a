//! The types of columns and parameters.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::Column;
use crate::name::{Quoted, RelationName};

/// A type as the server spells it: `integer`, `character varying(40)`, `public.mood[]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DataType(Arc<str>);

impl DataType {
    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The type of its elements, if it is an array.
    pub fn element(&self) -> Option<Self> {
        self.0.strip_suffix("[]").map(Self::from)
    }

    /// As [`DataType::element`], also for an array that is spelled `array<int>`.
    pub fn any_element(&self) -> Option<Self> {
        let inner = (self.0.strip_prefix("array<")).and_then(|rest| rest.strip_suffix('>'));
        inner.map(Self::from).or_else(|| self.element())
    }

    /// Whether it is a struct, or has one within it.
    pub fn has_struct(&self) -> bool {
        self.0.contains("struct<")
    }

    /// Its fields, if it is a struct: `struct<a int,b array<int>>`.
    pub fn struct_fields(&self) -> Option<Arc<[Column]>> {
        let list = self.0.strip_prefix("struct<")?.strip_suffix('>')?;
        let mut depth = 0;
        let is_separator = |character| {
            match character {
                '<' | '(' => depth += 1,
                '>' | ')' => depth -= 1,
                _ => {}
            }
            character == ',' && depth == 0
        };
        let mut fields = Vec::new();
        for field in list.split(is_separator).map(str::trim) {
            let (name, data_type) = match field.strip_prefix('`') {
                Some(quoted) => quoted.split_once('`')?,
                None => field.split_once([' ', ':'])?,
            };
            fields.push(Column {
                data_type: Some(data_type.trim_start_matches([' ', ':']).into()),
                ..name.into()
            });
        }
        Some(fields.into())
    }

    /// This type after `edit` has changed the fields of the struct that `path` leads to, through any arrays.
    pub fn with_fields(
        &self,
        path: &[String],
        edit: impl FnOnce(&mut Vec<Column>) -> Option<()>,
    ) -> Option<Self> {
        if let Some(element) = self.any_element() {
            return Some(
                format!("array<{}>", element.with_fields(path, edit)?)
                    .as_str()
                    .into(),
            );
        }
        let mut fields = self.struct_fields()?.to_vec();
        match path.split_first() {
            None => edit(&mut fields)?,
            Some((name, inner)) => {
                let field = fields
                    .iter_mut()
                    .find(|field| field.name.eq_ignore_ascii_case(name))?;
                field.data_type = Some(field.data_type.as_ref()?.with_fields(inner, edit)?);
            }
        }
        let mut spelled = Vec::with_capacity(fields.len());
        for field in &fields {
            let name = Quoted(&field.name).to_string().replace('"', "`");
            spelled.push(format!("{name} {}", field.data_type.as_ref()?));
        }
        Some(format!("struct<{}>", spelled.join(",")).as_str().into())
    }

    /// An array of this type. PostgreSQL's arrays of arrays are of the same type as their elements.
    pub fn array(&self) -> Self {
        format!("{}[]", self.0.trim_end_matches("[]"))
            .as_str()
            .into()
    }

    /// The same type with no length or precision, which make no other overload of a function.
    pub fn without_modifier(&self) -> Self {
        match (self.0.find('('), self.0.rfind(')')) {
            (Some(open), Some(close)) if open < close && !self.0.contains('"') => {
                [&self.0[..open], &self.0[close + 1..]]
                    .concat()
                    .as_str()
                    .into()
            }
            _ => self.clone(),
        }
    }

    /// The parts of its name, which lead to the type or table that defines it if a user has.
    pub fn name_parts(&self) -> Vec<String> {
        let mut parts = Vec::new();
        let mut part = String::new();
        let mut is_quoted = false;
        let mut characters = self.0.trim_end_matches("[]").chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '"' if is_quoted && characters.next_if_eq(&'"').is_some() => part.push('"'),
                '"' => is_quoted = !is_quoted,
                '.' if !is_quoted => parts.push(std::mem::take(&mut part)),
                '(' if !is_quoted => break,
                _ => part.push(character),
            }
        }
        parts.push(part);
        parts
    }

    /// This type after the type `old`, which it may be or be an array of, is renamed to `new`.
    pub(crate) fn renamed(&self, old: &RelationName, new: &RelationName) -> Self {
        match self.element() {
            _ if self.name_parts() != old.parts() => self.clone(),
            Some(_) => Self::from(new).array(),
            None => new.into(),
        }
    }

    /// The family of types that the server converts it to without a cast.
    pub fn family(&self) -> TypeFamily {
        if self.0.ends_with("[]") {
            return TypeFamily::Array;
        }
        let first_word = self.0.split([' ', '(']).next().unwrap_or_default();
        match first_word {
            "tinyint" | "smallint" | "mediumint" | "int" | "integer" | "bigint" | "largeint" => {
                TypeFamily::Integer
            }
            "numeric" | "decimal" | "real" | "float" | "double" => TypeFamily::Fraction,
            "text" | "character" | "varchar" | "char" | "name" | "tinytext" | "mediumtext"
            | "longtext" | "string" => TypeFamily::Text,
            "date" | "timestamp" | "datetime" => TypeFamily::Date,
            "boolean" => TypeFamily::Boolean,
            "anyelement" | "anynonarray" | "anyenum" | "anycompatible" | "anyrange" | "any"
            | "record" => TypeFamily::Any,
            "anyarray" | "anycompatiblearray" => TypeFamily::Array,
            _ => TypeFamily::Other,
        }
    }
}

/// Types that stand in for each other in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeFamily {
    /// Whole numbers.
    Integer,
    /// Other numbers.
    Fraction,
    /// Strings.
    Text,
    /// Dates and timestamps.
    Date,
    /// True and false.
    Boolean,
    /// Arrays of any type.
    Array,
    /// The parameter types that take any value, such as `anyelement`.
    Any,
    /// A type that stands only for itself, as far as is known.
    Other,
}

impl From<&str> for DataType {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

/// The type that a user has defined under this full name, or the row type of that table.
impl From<&RelationName> for DataType {
    fn from(name: &RelationName) -> Self {
        Self(name.to_string().into())
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
