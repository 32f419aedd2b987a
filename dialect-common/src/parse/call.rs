//! Function calls, with the keywords that some take among their arguments, and windows.

use super::Follows::{self, Nothing, Type, Value};
use super::{Parsed, Parser, Phrases, Precedence};
use crate::lex::TokenKind;
use crate::syntax::{Call, Callee, Expr, Name, Subquery, Window};

/// The keywords in one function's arguments.
#[derive(Debug)]
pub struct CallSyntax {
    /// The first argument is a word such as `DAY`, not a column.
    pub starts_with_unit: bool,
    /// Keywords before the first argument.
    pub leading: Phrases,
    /// Keywords after an argument.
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

const NULL_TREATMENT: Phrases = &[("ignore nulls", Nothing), ("respect nulls", Nothing)];

fn standard_syntax(name: &str) -> &'static CallSyntax {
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

impl Parser<'_, '_> {
    /// The call of `name`, from its opening parenthesis on.
    pub fn call(&mut self, name: Name) -> Parsed<Expr> {
        let word = if name.parts == 1 {
            self.source().word(name.first)
        } else {
            ""
        };
        let syntax = self
            .dialect()
            .call_syntax(word)
            .unwrap_or_else(|| standard_syntax(word));
        let mut call = Call::new(Callee::Written(name));
        self.expect("(")?;
        if self.eat("distinct") {
            (call.has_aggregate_syntax, call.is_distinct) = (true, true);
            call.args = self.dialect().options_after("distinct", self)?;
        } else if self.peek() == "all" && self.ahead(1) != "(" {
            self.advance();
        }
        if self.peek() == "*" {
            self.advance();
            call.has_aggregate_syntax = true;
        } else {
            self.arguments(syntax, &mut call)?;
        }
        if self.eat_all("order by") {
            call.has_aggregate_syntax = true;
            call.order_by = self.sort_expressions()?;
        }
        self.trailing_options(syntax, &mut call.args)?;
        self.close()?;
        call.tokens = self.since(name.first);
        if self.kind() == TokenKind::Word {
            self.call_suffixes(&mut call)?;
        }
        Ok(Expr::Call(Box::new(call)))
    }

    /// The arguments up to a closing parenthesis or a keyword that `syntax` does not have.
    pub(super) fn arguments(&mut self, syntax: &CallSyntax, call: &mut Call) -> Parsed<()> {
        let mut has_first = syntax.starts_with_unit && self.kind() != TokenKind::Symbol;
        if has_first {
            self.advance();
        }
        // `xmlelement(NAME name, ...)`: a keyword that takes something is the whole first argument.
        while !has_first
            && let Some((_, follows)) = syntax.leading.iter().find(|(phrase, _)| self.is_at(phrase))
        {
            has_first = *follows != Nothing;
            self.phrase(syntax.leading, &mut call.args)?;
        }
        if !has_first && self.peek() != ")" && !self.is_at("order by") {
            self.argument(call)?;
        }
        // A keyword may take the comma before it: `xmlroot(a, VERSION '1')`, `normalize(a, NFC)`.
        self.trailing_options(syntax, &mut call.args)?;
        while self.eat(",") {
            self.argument(call)?;
            self.trailing_options(syntax, &mut call.args)?;
        }
        Ok(())
    }

    /// `(PARTITION BY ... ORDER BY ... frame)`.
    pub(super) fn window(&mut self) -> Parsed<Window> {
        self.expect("(")?;
        let start = self.place();
        let mut window = Window {
            keys: self.dialect().options_after("over", self)?,
            ..Window::default()
        };
        if self.is_at_ident() && !matches!(self.peek(), "partition" | "rows" | "range" | "groups") {
            window.base = Some(self.ident()?);
        }
        if self.eat_all("partition by") {
            window.keys.extend(self.sort_expressions()?);
        }
        window.is_ordered = self.eat_all("order by");
        if window.is_ordered {
            window.keys.extend(self.sort_expressions()?);
        }
        window.counts_rows = self.peek() == "rows"
            && !self.is_at("rows between unbounded preceding and unbounded following");
        if self.eat_any(&["rows", "range", "groups"]) {
            let has_two_bounds = self.eat("between");
            self.frame_bound(&mut window.keys)?;
            if has_two_bounds {
                self.expect("and")?;
                self.frame_bound(&mut window.keys)?;
            }
            if self.eat("exclude")
                && !["current row", "group", "ties", "no others"]
                    .iter()
                    .any(|rows| self.eat_all(rows))
            {
                return self.expected("CURRENT ROW, GROUP, TIES or NO OTHERS");
            }
        }
        window.tokens = self.since(start);
        self.close()?;
        Ok(window)
    }

    fn trailing_options(&mut self, syntax: &CallSyntax, args: &mut Vec<Expr>) -> Parsed<()> {
        while self.peek() != ")"
            && (self.phrase(syntax.trailing, args)? || self.phrase(NULL_TREATMENT, args)?)
        {}
        Ok(())
    }

    /// Adds one argument to `call`: `a`, `name => a` or `VARIADIC a`.
    fn argument(&mut self, call: &mut Call) -> Parsed<()> {
        if self.peek() == "variadic" && self.dialect().is_reserved("variadic") {
            self.advance();
            call.is_variadic = true;
        }
        if matches!(self.kind(), TokenKind::Word | TokenKind::QuotedName)
            && matches!(self.ahead(1), "=>" | ":=")
        {
            call.arg_names.push((call.args.len(), self.place()));
            self.advance_by(2);
        }
        let value = match self.peek() {
            // `JSON_ARRAY(SELECT ...)`.
            "select" | "with" => Expr::Subquery(Subquery::Array, Box::new(self.query()?)),
            _ => self.expr()?,
        };
        call.args.push(value);
        Ok(())
    }

    fn call_suffixes(&mut self, call: &mut Call) -> Parsed<()> {
        if self.eat_all("within group (") {
            // The values of an ordered-set aggregate are those that it sorts.
            self.expect("order by")?;
            call.args.extend(self.sort_expressions()?);
            self.close()?;
            call.has_aggregate_syntax = true;
        }
        if self.eat_all("filter ( where") {
            call.filter = Some(self.expr()?);
            self.close()?;
            call.has_aggregate_syntax = true;
        }
        if matches!(
            (self.peek(), self.ahead(1), self.ahead(2)),
            ("from", "first" | "last", "over" | "respect" | "ignore")
        ) {
            self.advance_to(self.place() + 2);
        }
        self.phrase(NULL_TREATMENT, &mut call.args)?;
        if self.eat("over") {
            call.over = Some(if self.peek() == "(" {
                self.window()?
            } else {
                Window {
                    base: Some(self.ident()?),
                    ..Window::default()
                }
            });
        }
        Ok(())
    }

    fn sort_expressions(&mut self) -> Parsed<Vec<Expr>> {
        self.list(|parser| Ok(parser.sort_key()?.expr))
    }

    fn frame_bound(&mut self, offsets: &mut Vec<Expr>) -> Parsed<()> {
        if self.eat_all("current row")
            || self.eat_all("unbounded preceding")
            || self.eat_all("unbounded following")
        {
            return Ok(());
        }
        offsets.push(self.tighter_than(Precedence::And)?);
        if self.eat_any(&["preceding", "following"]) {
            Ok(())
        } else {
            self.expected("PRECEDING or FOLLOWING")
        }
    }
}
