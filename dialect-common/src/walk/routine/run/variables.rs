//! The variables that a statement of a body can name.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::data_type::{DataType, TypeFamily};
use lineage_core::routine::{Field, Flow, Leaf, LeafPart, Texts, Value, Variable};

use lineage_core::trace::Stored;

use super::state::State;
use crate::body::{NameConflict, cursor_key};
use crate::walk::typing::Fields;

/// The outermost scope of each statement of a body.
#[derive(Debug)]
pub(crate) struct Variables {
    /// Innermost last.
    pub(super) declared: Vec<Declared>,
    /// Those that were declared after the handler or cursor whose SQL is being walked, which cannot see them.
    pub(super) hidden: Range<usize>,
    pub(super) state: State,
    pub conflict: NameConflict,
    /// The sources of the computed pieces of the dynamic SQL that is being walked.
    pub pieces: Vec<Flow>,
    /// How many strings run this one, one within another.
    pub string_depth: usize,
    /// In the definition of a trigger or a rule, the table whose columns the fields of NEW and OLD are.
    pub row_table: Option<Stored>,
    /// What the caller knows of the texts of user variables.
    outer_texts: HashMap<String, Texts>,
    has_read_outer_text: Cell<bool>,
}

/// One name for a variable.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    pub name: String,
    /// The label of its block, or for a parameter the routine's name, which can qualify it.
    pub label: Option<Rc<str>>,
    /// Its index among the state's locals. An alias has that of another.
    pub slot: usize,
    pub shape: Shape,
    pub data_type: Option<DataType>,
}

impl Declared {
    pub fn is_number(&self) -> bool {
        let family = self.data_type.as_ref().map(DataType::family);
        matches!(
            family,
            Some(TypeFamily::Integer | TypeFamily::Fraction | TypeFamily::Boolean)
        )
    }
}

/// What a variable or a result makes of the value that it is given.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Scalar,
    /// It takes the fields of its value.
    Record,
    /// It has these fields, which it fills by position.
    Row(Rc<[Arc<str>]>),
    /// Its type is unknown, so it is a record only if its value is one.
    Any,
    /// A transition table, which is named in FROM.
    Table,
}

impl Shape {
    pub fn of(fields: Fields) -> Self {
        match fields {
            Fields::None => Self::Scalar,
            Fields::Known(columns) => Self::Row(
                columns
                    .iter()
                    .map(|column| column.name.as_str().into())
                    .collect(),
            ),
            Fields::Unknown => Self::Any,
        }
    }

    /// `value`, once it is in a variable of this shape.
    pub fn conform(&self, value: Value) -> Value {
        match self {
            Self::Scalar => Value::Scalar(value.whole()),
            Self::Row(names) => value.with_names(names),
            Self::Record | Self::Any | Self::Table => value,
        }
    }

    /// The `columns` of a query as one value of this shape.
    pub fn conform_columns(&self, columns: Value) -> Value {
        let Value::Row(fields) = &columns else {
            return self.conform(columns);
        };
        let is_single = matches!(fields[..], [Field { name: Some(_), .. }]);
        let takes_first = match self {
            Self::Scalar => true,
            Self::Any => is_single,
            // `SELECT t FROM t` gives all the fields in one column.
            Self::Row(names) => is_single && names.len() > 1,
            Self::Record | Self::Table => false,
        };
        match fields.first().filter(|_| takes_first) {
            Some(first) => self.conform(Value::Scalar(first.flow.clone())),
            // The type names the fields, whatever the query calls its columns.
            None if *self == Self::Any && fields.iter().any(|field| field.name.is_some()) => {
                Value::Row(vec![Field {
                    name: None,
                    flow: columns.whole(),
                }])
            }
            None => self.conform(columns),
        }
    }

    /// What the caller gives as `name`, in a variable of this shape.
    pub fn parameter(&self, name: &str) -> Value {
        match self {
            Self::Record | Self::Table => Value::Row(vec![Field {
                name: None,
                flow: Flow::of(Leaf::parameter(name, LeafPart::Wildcard)),
            }]),
            _ => self.conform(Value::parameter(name)),
        }
    }
}

impl Variables {
    pub fn new(outer_texts: HashMap<String, Texts>) -> Self {
        Self {
            declared: Vec::new(),
            hidden: 0..0,
            state: State::default(),
            conflict: NameConflict::UseColumn,
            pieces: Vec::new(),
            string_depth: 0,
            row_table: None,
            outer_texts,
            has_read_outer_text: Cell::new(false),
        }
    }

    /// Adds a variable to the innermost block.
    pub fn declare(
        &mut self,
        name: &str,
        label: Option<&Rc<str>>,
        shape: Shape,
        data_type: Option<DataType>,
        variable: Variable,
    ) {
        let slot = self.state.locals.len();
        self.state.locals.push(Rc::new(variable));
        self.declared.push(Declared {
            name: name.into(),
            label: label.cloned(),
            slot,
            shape,
            data_type,
        });
    }

    /// The slot that the next variable will get.
    pub fn slot_count(&self) -> usize {
        self.state.locals.len()
    }

    /// Gives the variable that was declared last another name.
    pub fn alias_last(&mut self, name: &str) {
        let last = self.declared.last().cloned();
        self.declared.extend(last.map(|last| Declared {
            name: name.into(),
            ..last
        }));
    }

    /// The variable that `parts` start with, and how many of them name it. The rest name a field.
    pub fn find(&self, parts: &[impl AsRef<str>]) -> Option<(&Declared, usize)> {
        let first = parts.first()?.as_ref();
        let second = parts.get(1).map(AsRef::as_ref);
        for declared in self
            .visible()
            .filter(|declared| declared.shape != Shape::Table)
        {
            if declared.name == first && (second.is_none() || declared.shape != Shape::Scalar) {
                return Some((declared, 1));
            }
            if declared.label.as_deref() == Some(first) && Some(&*declared.name) == second {
                return Some((declared, 2));
            }
        }
        None
    }

    /// The cursor `name`, or else the variable.
    pub fn cursor(&self, name: &str) -> Option<&Declared> {
        let found = self
            .find(&[cursor_key(name)])
            .or_else(|| self.find(&[name]));
        found.map(|(declared, _)| declared)
    }

    /// Whether the text of a user variable has been asked for that the body itself has not assigned.
    pub fn has_read_outer_text(&self) -> bool {
        self.has_read_outer_text.get()
    }

    /// The transition table `name`. Dynamic SQL sees it too.
    pub fn table(&self, name: &str) -> Option<&Variable> {
        let declared = self
            .declared
            .iter()
            .find(|declared| declared.shape == Shape::Table && declared.name == name)?;
        Some(self.get(declared))
    }

    pub fn get(&self, declared: &Declared) -> &Variable {
        &self.state.locals[declared.slot]
    }

    /// The sources of the user variable `name`. Until the body assigns it, they are the caller's to give.
    pub fn session_value(&self, name: &str) -> Flow {
        self.state
            .session
            .get(name)
            .map_or_else(|| Value::parameter(name), |variable| variable.value.clone())
            .whole()
    }

    pub fn session_texts(&self, name: &str) -> Texts {
        if let Some(variable) = self.state.session.get(name) {
            return variable.texts.clone();
        }
        self.has_read_outer_text.set(true);
        self.outer_texts.get(name).cloned().unwrap_or_default()
    }

    /// The texts of all user variables, for a routine that is called.
    pub fn all_session_texts(&self) -> HashMap<String, Texts> {
        let mut texts = self.outer_texts.clone();
        for (name, variable) in &self.state.session {
            texts.insert(name.clone(), variable.texts.detached());
        }
        texts
    }

    /// A user variable as the caller has it.
    pub(super) fn unassigned(&self, name: &str) -> Variable {
        // A statement that has not been prepared cannot be executed, so that way adds no text.
        let unknown = if name.starts_with(super::super::statements::PREPARED) {
            Texts::NULL
        } else {
            Texts::default()
        };
        Variable {
            value: Value::parameter(name),
            texts: self.outer_texts.get(name).cloned().unwrap_or(unknown),
        }
    }

    fn visible(&self) -> impl Iterator<Item = &Declared> {
        let before = &self.declared[..self.hidden.start];
        before.iter().chain(&self.declared[self.hidden.end..]).rev()
    }
}
