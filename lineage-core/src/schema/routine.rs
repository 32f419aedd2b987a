//! Routines by signature.

use super::ObjectClass;
use crate::catalog::Column;
use crate::data_type::DataType;
use crate::typing::ValueType;

/// What a caller needs to know of a function, procedure, aggregate or operator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routine {
    /// Which it is.
    pub kind: RoutineKind,
    /// Its parameters. The columns of RETURNS TABLE are the last ones.
    pub parameters: Vec<Parameter>,
    /// The type after RETURNS.
    pub returns: Option<DataType>,
    /// It returns any number of rows.
    pub returns_set: bool,
    /// The schemas of its `SET search_path`, which holds while it runs.
    pub search_path: Option<Vec<String>>,
}

/// The sort of a [`Routine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutineKind {
    /// It gives a value.
    Function,
    /// CALL runs it.
    Procedure,
    /// It folds rows.
    Aggregate,
    /// A function under a symbol.
    Operator,
}

impl RoutineKind {
    /// What a message calls it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Procedure => "procedure",
            Self::Aggregate => "aggregate",
            Self::Operator => "operator",
        }
    }
}

/// A parameter of a [`Routine`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// Which way its value goes.
    pub mode: Mode,
    /// Its type, if that is known.
    pub data_type: Option<DataType>,
    /// A call may leave it out.
    pub has_default: bool,
}

/// Which way the value of a [`Parameter`] goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Into the routine.
    #[default]
    In,
    /// Out of it.
    Out,
    /// Both.
    InOut,
    /// Into it, as an array of all the remaining arguments.
    Variadic,
}

impl Mode {
    /// Whether the routine gets a value.
    pub fn is_input(self) -> bool {
        self != Self::Out
    }

    /// Whether the routine gives a value.
    pub fn is_output(self) -> bool {
        matches!(self, Self::Out | Self::InOut)
    }
}

/// What is known of an argument, for the choice among overloads.
#[derive(Clone, Debug, Default)]
pub struct Argument {
    /// The parameter that it names, as in `f(a => 1)`.
    pub name: Option<String>,
    /// Its type.
    pub data_type: ValueType,
}

/// An argument by position, of this type if that is known.
impl From<Option<DataType>> for Argument {
    fn from(data_type: Option<DataType>) -> Self {
        Self {
            name: None,
            data_type: data_type.into(),
        }
    }
}

impl Routine {
    /// The set of names that it belongs to.
    pub fn class(&self) -> ObjectClass {
        match self.kind {
            RoutineKind::Function | RoutineKind::Aggregate => ObjectClass::Function,
            RoutineKind::Procedure => ObjectClass::Procedure,
            RoutineKind::Operator => ObjectClass::Operator,
        }
    }

    /// The types that tell it from its overloads.
    pub fn signature(&self) -> Vec<Option<DataType>> {
        let inputs = self
            .parameters
            .iter()
            .filter(|parameter| parameter.mode.is_input());
        inputs
            .map(|input| input.data_type.as_ref().map(DataType::without_modifier))
            .collect()
    }

    /// The same, as results list it.
    pub fn signature_text(&self) -> Vec<String> {
        let types = self.signature().into_iter();
        types
            .map(|known| known.map_or("unknown".into(), |data_type| data_type.to_string()))
            .collect()
    }

    /// The columns that its output parameters give. One with no name is a plain value, and gives none.
    pub fn output_columns(&self) -> Vec<Column> {
        let outputs: Vec<&Parameter> = self
            .parameters
            .iter()
            .filter(|parameter| parameter.mode.is_output())
            .collect();
        if let [Parameter { name: None, .. }] = outputs[..] {
            return Vec::new();
        }
        let mut columns = Vec::new();
        for (index, output) in outputs.into_iter().enumerate() {
            let name = output
                .name
                .clone()
                .unwrap_or_else(|| format!("column{}", index + 1));
            columns.push(Column {
                data_type: output.data_type.clone(),
                ..name.into()
            });
        }
        columns
    }

    /// For each argument, the index of the parameter that takes it, or `None` if the call does not fit.
    ///
    /// `f(1, c => 3)` fits `f(a, b DEFAULT 2, c)` as `[0, 2]`, and `g(1, 2, 3)` fits `g(a, VARIADIC b)` as `[0, 1, 1]`.
    pub fn match_arguments(&self, arguments: &[Argument]) -> Option<Vec<usize>> {
        // CALL has an argument for each OUT parameter too.
        let takes_argument = |index: &usize| {
            self.kind == RoutineKind::Procedure || self.parameters[*index].mode.is_input()
        };
        let slots: Vec<usize> = (0..self.parameters.len()).filter(takes_argument).collect();
        let variadic = slots
            .last()
            .filter(|&&last| self.parameters[last].mode == Mode::Variadic);
        let mut matched = Vec::with_capacity(arguments.len());
        for (position, argument) in arguments.iter().enumerate() {
            let slot = match &argument.name {
                Some(_) => slots
                    .iter()
                    .find(|&&slot| self.parameters[slot].name == argument.name),
                None => slots.get(position).or(variadic),
            };
            matched.push(*slot?);
        }
        let is_given = |slot: &usize| self.parameters[*slot].has_default || matched.contains(slot);
        slots.iter().all(is_given).then_some(matched)
    }

    /// The type of its value, as its heading gives it.
    pub fn value_type(&self) -> Option<DataType> {
        let mut outputs = self
            .parameters
            .iter()
            .filter(|parameter| parameter.mode.is_output());
        match (outputs.next(), outputs.next()) {
            (Some(only), None) => only.data_type.clone(),
            _ => self.returns.clone(),
        }
    }
}
