//! What a variable holds.

use std::sync::Arc;

use super::{Flow, Leaf, LeafPart, Texts};
use crate::fields::{FieldMap, Key, RowField};
use crate::result::EdgeKind;

/// A variable of a routine or of a session.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// Its sources.
    pub value: Value,
    /// What is known of it as a string, for dynamic SQL.
    pub texts: Texts,
}

impl From<Value> for Variable {
    fn from(value: Value) -> Self {
        Self {
            value,
            texts: Texts::default(),
        }
    }
}

/// The sources of one value, or of each field of a record.
#[derive(Clone, Debug)]
pub enum Value {
    /// One whose fields, if it has any, are not told apart.
    Scalar(Flow),
    /// A record.
    Row(Vec<Field>),
}

impl Default for Value {
    fn default() -> Self {
        Self::Scalar(Flow::default())
    }
}

/// A field of a record, or a column of a result.
#[derive(Clone, Debug)]
pub struct Field {
    /// `None` for a run of unknown columns.
    pub name: Option<Arc<str>>,
    /// Its sources.
    pub flow: Flow,
}

impl Field {
    /// Whether it is the field `name`. Names that keep their case have been told apart by an exact match first.
    fn resembles(&self, name: &str) -> bool {
        self.name.as_ref().is_some_and(|own| {
            own.eq_ignore_ascii_case(name) || own.to_lowercase() == name.to_lowercase()
        })
    }
}

impl Value {
    /// The whole of what the caller gives as `name`.
    pub fn parameter(name: &str) -> Self {
        Self::Scalar(Flow::of(Leaf::parameter(name, LeafPart::Wildcard)))
    }

    /// It as one value, in which each field of a record is under its name, as in `to_jsonb(r)`.
    pub fn packed(&self) -> Flow {
        let Self::Row(fields) = self else {
            return self.whole();
        };
        let names: Option<Arc<[Arc<str>]>> =
            fields.iter().map(|field| field.name.clone()).collect();
        let Some(names) = names else {
            return self.whole();
        };
        let mut packed = Flow::default();
        for (position, field) in fields.iter().enumerate() {
            let names = names.clone();
            let map = FieldMap::pack(vec![Key::Row(RowField { names, position })]);
            packed.absorb(&field.flow.mapped(&map, EdgeKind::Transformation));
        }
        packed
    }

    /// All its sources as those of one value, in which the fields of a record are not told apart.
    pub fn whole(&self) -> Flow {
        match self {
            Self::Scalar(flow) => flow.clone(),
            Self::Row(fields) => {
                let mut whole = Flow::default();
                for field in fields {
                    whole.absorb(&field.flow.at_least(EdgeKind::Transformation));
                }
                whole
            }
        }
    }

    /// The sources of its field `name`, unless it is known to have none such.
    pub fn field(&self, name: &str) -> Option<Flow> {
        let part = LeafPart::Column(name.into());
        let fields = match self {
            Self::Scalar(flow) => return Some(flow.field(name)),
            Self::Row(fields) => fields,
        };
        if let Some(position) = position_of(fields, name) {
            return Some(fields[position].flow.clone());
        }
        let mut found: Option<Flow> = None;
        for run in fields.iter().filter(|field| field.name.is_none()) {
            found
                .get_or_insert_default()
                .absorb(&run.flow.narrowed(&part));
        }
        found
    }

    /// Replaces the sources of its field `name`. Returns false if it is known to have none such.
    pub fn set_field(&mut self, name: &str, flow: Flow) -> bool {
        let mut fields = std::mem::take(self).into_fields();
        let is_open = fields.iter().any(|field| field.name.is_none());
        let position = position_of(&fields, name);
        match position {
            Some(position) => fields[position].flow = flow,
            None => fields.push(Field {
                name: Some(name.into()),
                flow,
            }),
        }
        *self = Self::Row(fields);
        is_open || position.is_some()
    }

    /// Its fields. A scalar is taken for a row of which nothing is known.
    pub fn into_fields(self) -> Vec<Field> {
        match self {
            Self::Scalar(flow) => vec![Field { name: None, flow }],
            Self::Row(fields) => fields,
        }
    }

    /// The sources of its first `count` fields. From a run of unknown columns on, positions cannot be told.
    pub fn by_position(&self, count: usize) -> Vec<Flow> {
        let fields = self.clone().into_fields();
        let known = fields
            .iter()
            .take_while(|field| field.name.is_some())
            .count();
        let mut flows: Vec<Flow> = fields[..known.min(count)]
            .iter()
            .map(|field| field.flow.clone())
            .collect();
        for position in known..count {
            flows.push(match &fields[known..] {
                [run] => run
                    .flow
                    .narrowed(&LeafPart::Ordinal((position - known) as u32)),
                rest => Self::Row(rest.to_vec()).whole(),
            });
        }
        flows
    }

    /// This value in a row type with these fields, which it fills by position.
    pub fn with_names(&self, names: &[Arc<str>]) -> Self {
        let flows = match self {
            // `SELECT * INTO r FROM t` with the columns of t unknown, or a parameter of the row type.
            Self::Scalar(_) => names.iter().filter_map(|name| self.field(name)).collect(),
            Self::Row(_) => self.by_position(names.len()),
        };
        let named = names.iter().zip(flows);
        Self::Row(
            named
                .map(|(name, flow)| Field {
                    name: Some(name.clone()),
                    flow,
                })
                .collect(),
        )
    }

    /// The same shape, with each flow changed by `map`.
    pub fn mapped(&self, mut map: impl FnMut(&Flow) -> Flow) -> Self {
        match self {
            Self::Scalar(flow) => Self::Scalar(map(flow)),
            Self::Row(fields) => {
                let mapped = fields.iter().map(|field| Field {
                    name: field.name.clone(),
                    flow: map(&field.flow),
                });
                Self::Row(mapped.collect())
            }
        }
    }

    /// Adds what `other` holds, field by field. Returns whether that gave a new leaf or kind.
    pub fn absorb(&mut self, other: &Self) -> bool {
        match (&mut *self, other) {
            (Self::Scalar(own), Self::Scalar(other)) => own.absorb(other),
            (Self::Scalar(_), Self::Row(_)) => {
                let scalar = std::mem::replace(self, other.clone());
                self.absorb(&scalar);
                true
            }
            (Self::Row(own), Self::Row(theirs))
                if own
                    .iter()
                    .map(|field| &field.name)
                    .eq(theirs.iter().map(|field| &field.name)) =>
            {
                let mut grew = false;
                for (field, other) in own.iter_mut().zip(theirs) {
                    grew |= field.flow.absorb(&other.flow);
                }
                grew
            }
            (Self::Row(_), _) => self.absorb_by_name(other),
        }
    }

    /// A record may hold rows of different queries in different branches.
    fn absorb_by_name(&mut self, other: &Self) -> bool {
        let before = self.clone();
        let mut fields = before.clone().into_fields();
        let mut grew = false;
        for field in &mut fields {
            if let Some(flow) = field.name.as_ref().and_then(|name| other.field(name)) {
                grew |= field.flow.absorb(&flow);
            }
        }
        for mut field in other.clone().into_fields() {
            match (
                &field.name,
                fields.iter_mut().find(|own| own.name == field.name),
            ) {
                (Some(_), Some(_)) => {}
                (None, Some(run)) => grew |= run.flow.absorb(&field.flow),
                // NULL, or a scalar that has been spread over the known fields.
                (None, None) if matches!(other, Self::Scalar(_)) => {}
                (name, None) => {
                    if let Some(earlier) = name.as_ref().and_then(|name| before.field(name)) {
                        field.flow.absorb(&earlier);
                    }
                    fields.push(field);
                    grew = true;
                }
            }
        }
        *self = Self::Row(fields);
        grew
    }
}

fn position_of(fields: &[Field], name: &str) -> Option<usize> {
    let exact = fields
        .iter()
        .position(|field| field.name.as_deref() == Some(name));
    exact.or_else(|| fields.iter().position(|field| field.resembles(name)))
}
