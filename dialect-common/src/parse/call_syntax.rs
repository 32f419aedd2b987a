//! The keywords that some functions take among their arguments.

use super::Follows::{self, Nothing, Type, Value};
use super::Phrases;

/// The keywords in one function's arguments.
#[derive(Debug)]
pub struct CallSyntax {
    /// The first argument is a word and no column: DAY in `extract(DAY FROM a)`.
    pub starts_with_unit: bool,
    /// Keywords before the first argument: BOTH in `trim(BOTH 'x' FROM a)`.
    pub leading: Phrases,
    /// Keywords after an argument: FROM and FOR in `substring(a FROM 2 FOR 3)`.
    pub trailing: Phrases,
}

impl CallSyntax {
    pub const PLAIN: Self = Self {
        starts_with_unit: false,
        leading: &[],
        trailing: &[],
    };
    pub const UNIT_FIRST: Self = Self {
        starts_with_unit: true,
        ..Self::PLAIN
    };

    pub const fn trailing(trailing: Phrases) -> Self {
        Self {
            trailing,
            ..Self::PLAIN
        }
    }
}

/// The clauses of the SQL/JSON functions and of JSON_TABLE's columns.
pub const JSON_OPTIONS: Phrases = &[
    ("format json", Nothing),
    ("encoding", Follows::Name),
    ("returning", Type),
    ("passing", Value),
    ("as", Follows::Name),
    ("default", Value),
    ("path", Value),
    ("value", Value),
    (":", Value),
    ("on scalar string", Nothing),
    ("on", Follows::Name),
    ("with", Nothing),
    ("without", Nothing),
    ("conditional", Nothing),
    ("unconditional", Nothing),
    ("array", Nothing),
    ("object", Nothing),
    ("wrapper", Nothing),
    ("keep quotes", Nothing),
    ("omit quotes", Nothing),
    ("unique", Nothing),
    ("keys", Nothing),
    ("exists", Nothing),
    ("error", Nothing),
    ("empty", Nothing),
    ("absent", Nothing),
    ("null", Nothing),
    ("true", Nothing),
    ("false", Nothing),
    ("unknown", Nothing),
];

/// The syntax that the function `name` has in every dialect.
pub(super) fn standard_syntax(name: &str) -> &'static CallSyntax {
    const EXTRACT: CallSyntax = CallSyntax {
        trailing: &[("from", Value)],
        ..CallSyntax::UNIT_FIRST
    };
    const POSITION: CallSyntax = CallSyntax::trailing(&[("in", Value)]);
    const SUBSTRING: CallSyntax = CallSyntax::trailing(&[
        ("from", Value),
        ("for", Value),
        ("placing", Value),
        ("similar", Value),
        ("escape", Value),
    ]);
    const TRIM: CallSyntax = CallSyntax {
        starts_with_unit: false,
        leading: &[
            ("both", Nothing),
            ("leading", Nothing),
            ("trailing", Nothing),
            ("from", Nothing),
        ],
        trailing: &[("from", Value)],
    };
    const JSON_VALUE: CallSyntax = CallSyntax::trailing(JSON_OPTIONS);
    match name {
        "extract" => &EXTRACT,
        "position" => &POSITION,
        "substring" | "substr" | "mid" | "overlay" => &SUBSTRING,
        "trim" => &TRIM,
        "json_value" => &JSON_VALUE,
        _ => &CallSyntax::PLAIN,
    }
}
