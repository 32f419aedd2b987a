//! The types, casts, operators and functions that a server has before any user has made one.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::overloads::Question;
use super::{Callable, Conversion, Overload, Resolution};
use crate::data_type::DataType;

/// A server's own types and routines, from a text with a line for each name:
///
/// ```text
/// type text|S*                          its category; a `*` if it is the category's preferred type
/// cast integer|i>bigint;a>smallint      implicit, on assignment, or (e) explicit
/// operator +|integer,integer>integer    the operands and the result of each overload
/// function f|text,integer?,any+>text    `?` has a default, and `+` is variadic
/// function g|                           it exists, and its overloads are not listed
/// ```
#[derive(Debug)]
pub struct Signatures {
    text: &'static str,
    /// Each line by its first word and its name. Most runs never need it.
    lines: OnceLock<HashMap<(&'static str, &'static str), Line>>,
}

#[derive(Debug)]
pub(super) struct Line {
    text: &'static str,
    overloads: OnceLock<Vec<ListedOverload>>,
    /// The first calls that were resolved. Choosing among the 50 overloads of `+` takes longer than the rest of a walk.
    answers: OnceLock<Box<[OnceLock<Answer>; KEPT_ANSWERS]>>,
}

type Answer = (Question, Resolution);

const KEPT_ANSWERS: usize = 32;

impl Line {
    /// Whether the function exists, and its overloads are not listed.
    pub fn is_unlisted(&self) -> bool {
        self.text.is_empty()
    }

    /// The overloads that take `count` arguments.
    pub fn overloads(&self, count: usize) -> Vec<Overload> {
        let all = self
            .overloads
            .get_or_init(|| self.text.split(';').filter_map(listed_overload).collect());
        let mut overloads = Vec::new();
        for listed in all {
            if count >= listed.required && (count <= listed.parameters.len() || listed.is_variadic)
            {
                let parameters = &listed.parameters;
                let takes =
                    (0..count).map(|index| parameters[index.min(parameters.len() - 1)].clone());
                overloads.push(Overload {
                    takes: takes.collect(),
                    returns: Some(listed.returns.clone()),
                    routine: None,
                });
            }
        }
        overloads
    }

    /// What `resolve` gives for `question`, which must not depend on any user's schema.
    pub fn answer(&self, question: &Question, resolve: impl Fn() -> Resolution) -> Resolution {
        for slot in self.answers.get_or_init(Box::default).iter() {
            let (asked, resolution) = slot.get_or_init(|| (question.clone(), resolve()));
            if asked == question {
                return resolution.clone();
            }
        }
        resolve()
    }
}

#[derive(Debug)]
struct ListedOverload {
    parameters: Vec<DataType>,
    required: usize,
    is_variadic: bool,
    returns: DataType,
}

/// The types that stand in for each other, by the letter that PostgreSQL has for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TypeCategory(pub char);

impl TypeCategory {
    pub const ARRAY: Self = Self('A');
    pub const COMPOSITE: Self = Self('C');
    pub const ENUM: Self = Self('E');
    pub const PSEUDO: Self = Self('P');
    pub const RANGE: Self = Self('R');
    pub const STRING: Self = Self('S');
}

impl Signatures {
    /// Those that `text` lists.
    pub const fn new(text: &'static str) -> Self {
        Self {
            text,
            lines: OnceLock::new(),
        }
    }

    /// Whether there is a function of this name.
    pub fn has_function(&self, name: &str) -> bool {
        self.line("function", name).is_some()
    }

    /// Whether there is a type of this name, which has no length or precision.
    pub fn has_type(&self, name: &str) -> bool {
        self.line("type", name).is_some()
    }

    /// The line of the function or operator `name`.
    pub(super) fn routines<'a>(&'a self, callable: Callable, name: &'a str) -> Option<&'a Line> {
        match callable {
            Callable::Function => self.line("function", name),
            Callable::Operator => self.line("operator", name),
        }
    }

    /// The category of a type, and whether it is the one that its category prefers.
    pub(super) fn category(&self, data_type: &DataType) -> Option<(TypeCategory, bool)> {
        let text = self.line("type", data_type.as_str())?.text;
        Some((TypeCategory(text.chars().next()?), text.ends_with('*')))
    }

    /// What it takes to use the cast between two types, if there is one.
    pub(super) fn cast(&self, from: &DataType, to: &DataType) -> Option<Conversion> {
        let mut casts = self
            .line("cast", from.as_str())?
            .text
            .split(';')
            .filter_map(|cast| cast.split_once('>'));
        Some(match casts.find(|&(_, target)| target == to.as_str())?.0 {
            "i" => Conversion::Implicit,
            "a" => Conversion::Assignment,
            _ => Conversion::Explicit,
        })
    }

    fn line<'a>(&'a self, kind: &'a str, name: &'a str) -> Option<&'a Line> {
        let lines: &HashMap<(&str, &str), Line> = self
            .lines
            .get_or_init(|| self.text.lines().filter_map(split_line).collect());
        lines.get(&(kind, name))
    }
}

fn split_line(line: &'static str) -> Option<((&'static str, &'static str), Line)> {
    // The name of an operator may have bars of its own.
    let (key, text) = line.rsplit_once('|')?;
    Some((
        key.split_once(' ')?,
        Line {
            text,
            overloads: OnceLock::new(),
            answers: OnceLock::new(),
        },
    ))
}

fn listed_overload(text: &str) -> Option<ListedOverload> {
    let (parameters, returns) = text.split_once('>')?;
    let parameters: Vec<&str> = parameters.split_terminator(',').collect();
    Some(ListedOverload {
        required: parameters
            .iter()
            .filter(|parameter| !parameter.ends_with('?'))
            .count(),
        is_variadic: parameters.iter().any(|parameter| parameter.contains('+')),
        parameters: parameters
            .iter()
            .map(|parameter| parameter.trim_end_matches(['?', '+']).into())
            .collect(),
        returns: returns.into(),
    })
}
