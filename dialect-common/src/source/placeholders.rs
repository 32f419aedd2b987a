//! Turns what drivers and tools add to SQL into plain tokens: `%s`, `?1`, `{call p()}`, `[[ ]]`, `sqlc.arg(a)`.
//!
//! Where the server could read the text as it is, as in `a %s` and `doc ?| keys`, it stays.

use lineage_core::diagnostics::Category;
use lineage_core::span::TokenIndex;

use super::{ParseError, Source};
use crate::lex::{Flaw, Lexeme, Template, TokenKind};
use crate::secrets;

/// The words after which an operand must come.
const BEFORE_OPERAND: &[&str] = &[
    "select",
    "distinct",
    "where",
    "having",
    "on",
    "and",
    "or",
    "not",
    "in",
    "between",
    "like",
    "ilike",
    "rlike",
    "regexp",
    "to",
    "case",
    "when",
    "then",
    "else",
    "by",
    "limit",
    "offset",
    "values",
    "interval",
    "from",
    "for",
    "is",
    "default",
    "returning",
    "return",
    "using",
    "binary",
    "variadic",
    "both",
    "leading",
    "trailing",
    "placing",
    "symmetric",
];

/// The words that come between two operands. Where an operand must stand, they are columns: `SELECT mod %s`.
const BETWEEN_OPERANDS: &[&str] = &["escape", "separator", "div", "mod", "xor", "qualify"];

/// The operators that a placeholder may touch, as in `a=%s` and `'%'||?||'%'`.
const PLAIN_OPERATORS: &[&str] = &[
    "=", "<", ">", "<=", ">=", "<>", "!=", "+", "-", "*", "/", "%", "||", "->", "->>", "@>", "<@",
    "&&", "=>", "=-",
];

/// Where a run of signs is one token, the operators that end in the sign of a placeholder.
const ENDING_IN_SIGN: &[&str] = &["@@", "<@", "^@", "?@", "@-@", "@@@", "<<@", "?<@"];

impl Source {
    /// Makes one token of each placeholder, and drops the brackets that a driver or tool would.
    pub(crate) fn read_placeholders(&mut self) {
        if memchr::memchr3(b'%', b'?', b'{', self.text.as_bytes()).is_none() {
            return;
        }
        if self.text.contains('{') {
            self.drop_tools_brackets();
            self.read_function_escape();
            self.read_templates_as_names();
            self.restore_case_of_templates();
        }
        if self.lexical.custom_operators {
            self.rewrite(Self::split_operator);
        }
        self.rewrite(Self::join_placeholder);
    }

    /// Reads `@name`, `sqlc.arg(name)` and `sqlc.embed(t)`, in a statement under sqlc's header.
    pub(crate) fn read_sqlc(&mut self) {
        self.rewrite(Self::sqlc_parameter);
        let embeds: Vec<TokenIndex> = (0..self.end())
            .filter(|&place| self.is_sqlc_call(place, &["embed"]))
            .collect();
        let mut embeds = embeds.into_iter().peekable();
        let written = std::mem::take(&mut self.lexemes);
        let mut place = 0;
        while let Some(&lexeme) = written.get(place) {
            if embeds.next_if_eq(&(place as TokenIndex)).is_some() {
                self.lexemes.push(written[place + 4]);
                self.push_value(".*", written[place + 5].start);
                place += 6;
            } else {
                self.lexemes.push(lexeme);
                place += 1;
            }
        }
    }

    /// How many tokens the placeholder at `place` has, if there is one: `:name` has two.
    pub(crate) fn placeholder_length(&self, place: TokenIndex) -> Option<u32> {
        match self.word(place) {
            ":" if self.is_adjacent(place + 1) && self.kind(place + 1) != TokenKind::Symbol => {
                Some(2)
            }
            word => (word == "?" || self.kind(place) == TokenKind::Parameter).then_some(1),
        }
    }

    /// The template that is the token at `place`. MyBatis' `#{a}` does not count, since it is always one value.
    pub(crate) fn template(&self, place: TokenIndex) -> Option<Template<'_>> {
        match self.kind(place) {
            TokenKind::Parameter | TokenKind::Invalid(Flaw::Template) => {
                Template::starting(self.typed(place))
                    .filter(|template| !template.0.starts_with('#'))
            }
            _ => None,
        }
    }

    /// The error for a template at `place` that stands for more than a value or a name.
    pub(crate) fn template_error(&self, place: TokenIndex) -> Option<ParseError> {
        let template = self.template(place)?;
        let is_short = template.0.len() <= 100 && !template.0.contains(['\n', '\r']);
        // The name of the file in `{{ template "reset_password.sql" }}` is no secret.
        let may_be_secret =
            secrets::may_hold_secret(template.0) && !template.name().ends_with(".sql\"");
        let shown = match is_short && !self.lexical.masks_literals && !may_be_secret {
            true => template.0.into(),
            false => template.abridged("..."),
        };
        let message = if template.is_of_dbt() {
            format!(
                "`{shown}` is dbt's; run `dbt compile`, and give the project's folder or its target/manifest.json"
            )
        } else if template.may_change_shape() || template.calls().next().is_some() {
            format!(
                "the template `{shown}` may change the statement's shape; give the SQL that it renders"
            )
        } else {
            format!(
                "the template `{shown}` may change the statement's shape; give it a value with `--var`"
            )
        };
        Some(ParseError {
            category: Category::NotModelled,
            message,
            place,
        })
    }

    /// The error for the first template that calls a macro. It is parsed as a value, but may give any SQL.
    pub(crate) fn macro_error(&self) -> Option<ParseError> {
        memchr::memchr(b'{', self.text.as_bytes())?;
        let calls_macro = |place| {
            self.template(place)
                .is_some_and(|it| it.calls().next().is_some())
        };
        self.template_error((0..self.end()).find(|&place| calls_macro(place))?)
    }

    /// Replaces the tokens. At each, `step` either adds what replaces some and says how many, or leaves it.
    fn rewrite(&mut self, step: impl Fn(&Self, TokenIndex, &mut Vec<Lexeme>) -> Option<u32>) {
        let mut lexemes = Vec::with_capacity(self.lexemes.len());
        let mut place = 0;
        while place < self.end() {
            place += step(self, place, &mut lexemes).unwrap_or_else(|| {
                lexemes.push(self.lexemes[place as usize]);
                1
            });
        }
        self.lexemes = lexemes;
    }

    /// Cuts `=%`, `+?` and `||?||` into an operator and the sign of a placeholder.
    fn split_operator(&self, place: TokenIndex, out: &mut Vec<Lexeme>) -> Option<u32> {
        let symbol = self.word(place);
        // `CREATE OPERATOR +? (...)` and `OPERATOR(s.+?)` name an operator.
        if self.kind(place) != TokenKind::Symbol
            || symbol.len() == 1
            || matches!(
                self.word(place.wrapping_sub(1)),
                "operator" | "." | "exists"
            )
        {
            return None;
        }
        let at = match symbol.find('?') {
            Some(at) => at,
            None if symbol.ends_with('%') && self.percent_length(place).is_some() => {
                symbol.len() - 1
            }
            None => return None,
        };
        let (before, after) = (&symbol[..at], &symbol[at + 1..]);
        let is_operand = match before {
            // `?- line` is a prefix operator, and `?-1` a subtraction.
            "" => {
                self.expects_operand(out)
                    && (self.is_adjacent(place + 1) || !matches!(after, "-" | "|"))
            }
            _ => PLAIN_OPERATORS.contains(&before) && symbol != "<?>",
        };
        let rest_is_plain = after
            .split('?')
            .all(|part| part.is_empty() || PLAIN_OPERATORS.contains(&part));
        if !is_operand || !rest_is_plain {
            return None;
        }
        let mut start = self.lexemes[place as usize].start as usize;
        let later = after
            .split_inclusive('?')
            .flat_map(|part| match part.strip_suffix('?') {
                Some(operator) => [operator, "?"],
                None => [part, ""],
            });
        for part in [before, "?"]
            .into_iter()
            .chain(later)
            .filter(|part| !part.is_empty())
        {
            out.push(Lexeme::new(TokenKind::Symbol, start..start + part.len()));
            start += part.len();
        }
        Some(1)
    }

    /// Joins the tokens of `%s`, `%(name)s` and `?1`, and reads `%%` as the `%` that a driver sends for it.
    fn join_placeholder(&self, place: TokenIndex, out: &mut Vec<Lexeme>) -> Option<u32> {
        let touches_next = self.is_adjacent(place + 1);
        let length = match self.word(place) {
            "%" if touches_next && self.word(place + 1) == "%" => {
                out.push(self.lexemes[place as usize]);
                return Some(2);
            }
            "%" if self.expects_operand(out) => self.percent_length(place)?,
            "?" if touches_next
                && self.kind(place + 1) == TokenKind::Number
                && self.expects_operand(out) =>
            {
                2
            }
            _ => return None,
        };
        out.push(self.parameter(place, length)?);
        Some(length)
    }

    /// How many tokens the `%s` or `%(name)s` has whose sign ends the token at `place`.
    fn percent_length(&self, place: TokenIndex) -> Option<u32> {
        let length = if self.word(place + 1) == "(" && self.word(place + 3) == ")" {
            5
        } else {
            2
        };
        let is_whole = (1..length).all(|ahead| self.is_adjacent(place + ahead));
        (is_whole && self.typed(place + length - 1) == "s").then_some(length)
    }

    fn sqlc_parameter(&self, place: TokenIndex, out: &mut Vec<Lexeme>) -> Option<u32> {
        let word = self.word(place);
        if self.is_sqlc_call(place, &["arg", "narg", "slice"]) {
            out.push(self.parameter(place, 6)?);
            return Some(6);
        }
        let operator = word.strip_suffix('@')?;
        let is_sign = match operator {
            "" => self.expects_operand(out) || self.is_adjacent(place + 1),
            _ => self.is_adjacent(place + 1) && !ENDING_IN_SIGN.contains(&word),
        };
        if self.kind(place) != TokenKind::Symbol || !is_sign || !self.kind(place + 1).is_name() {
            return None;
        }
        let mut parameter = self.parameter(place, 2)?;
        if !operator.is_empty() {
            let start = parameter.start;
            parameter.start += operator.len() as u32;
            out.push(Lexeme {
                kind: TokenKind::Symbol,
                start,
                end: parameter.start,
            });
        }
        out.push(parameter);
        Some(2)
    }

    /// Whether `sqlc.function(name)` starts at `place`.
    fn is_sqlc_call(&self, place: TokenIndex, functions: &[&str]) -> bool {
        let word = |ahead| self.word(place + ahead);
        word(0) == "sqlc"
            && word(1) == "."
            && functions.contains(&word(2))
            && word(3) == "("
            && word(5) == ")"
    }

    /// One parameter in the place of `length` tokens, unless some of them come from a variable's value.
    fn parameter(&self, place: TokenIndex, length: u32) -> Option<Lexeme> {
        let (start, end) = (
            self.lexeme(place)?.start,
            self.lexeme(place + length - 1)?.end,
        );
        let is_one_text =
            start < end && ((start as usize) < self.length) == (end as usize <= self.length);
        is_one_text.then_some(Lexeme {
            kind: TokenKind::Parameter,
            start,
            end,
        })
    }

    /// Whether an operand must follow the tokens `earlier`. None must after a column: `t.value %s`.
    fn expects_operand(&self, earlier: &[Lexeme]) -> bool {
        let [.., before, last] = earlier else {
            return earlier
                .last()
                .is_none_or(|last| self.is_before_operand(last));
        };
        let word_before = before.text(&self.lower);
        match last.text(&self.lower) {
            _ if word_before == "." && last.kind == TokenKind::Word => false,
            "first" | "next" => word_before == "fetch",
            "zone" => word_before == "time",
            "value" => {
                let is_insert = matches!(self.word(0), "insert" | "replace");
                matches!(word_before, "add" | "rename")
                    || (is_insert && !self.is_before_operand(before))
            }
            word if BETWEEN_OPERANDS.contains(&word) => !self.is_before_operand(before),
            _ => self.is_before_operand(last),
        }
    }

    fn is_before_operand(&self, lexeme: &Lexeme) -> bool {
        let word = lexeme.text(&self.lower);
        match lexeme.kind {
            TokenKind::Symbol => !matches!(word, ")" | "]" | "}"),
            TokenKind::Word => BEFORE_OPERAND.contains(&word),
            _ => false,
        }
    }

    /// A template next to a dot or after AS is a name.
    fn read_templates_as_names(&mut self) {
        for place in 0..self.end() {
            let is_name = matches!(self.word(place.wrapping_sub(1)), "." | "as")
                || self.word(place + 1) == ".";
            let is_query = self.word(place.wrapping_sub(1)) == "as"
                && self.word(0) == "create"
                && place + 1 == self.end();
            if is_name
                && !is_query
                && self.kind(place) == TokenKind::Parameter
                && self.template(place).is_some()
            {
                self.lexemes[place as usize].kind = TokenKind::Word;
            }
        }
    }

    /// The case of a template is the tool's business, so it is not folded.
    fn restore_case_of_templates(&mut self) {
        let mut lower = String::with_capacity(self.lower.len());
        for lexeme in self
            .lexemes
            .iter()
            .filter(|lexeme| matches!(lexeme.kind, TokenKind::Word | TokenKind::Parameter))
        {
            for (bytes, template) in Template::all_in(lexeme.text(&self.text)) {
                if let Some(before) = self
                    .lower
                    .get(lower.len()..lexeme.start as usize + bytes.start)
                {
                    lower.extend([before, template.0]);
                }
            }
        }
        lower += &self.lower[lower.len()..];
        self.lower = lower;
    }

    /// Drops the braces of JDBC's `{call p()}`, `{escape '!'}` and `{limit 5}`, and the brackets around Metabase's
    /// optional clause `[[AND a = {{a}}]]`, which then always counts.
    fn drop_tools_brackets(&mut self) {
        let mut is_dropped = vec![false; self.lexemes.len()];
        // Each open bracket, with how many templates came before it.
        let mut open = Vec::new();
        let mut templates = 0;
        for place in 0..self.end() {
            match self.word(place) {
                "{" | "[" => open.push((place, templates)),
                "}" | "]" => {
                    let Some((first, earlier)) = open.pop() else {
                        continue;
                    };
                    let is_double = self.word(first) == "["
                        && self.word(first + 1) == "["
                        && self.is_adjacent(first + 1)
                        && self.word(place - 1) == "]";
                    let is_array = matches!(self.word(first.wrapping_sub(1)), "array" | "[");
                    let (at_start, at_end) = match is_double && !is_array && templates > earlier {
                        true => (2, 2),
                        false => (self.escape_opening(first), 1),
                    };
                    if at_start > 0 {
                        is_dropped[first as usize..][..at_start].fill(true);
                        is_dropped[place as usize + 1 - at_end..][..at_end].fill(true);
                    }
                }
                _ => templates += usize::from(self.template(place).is_some()),
            }
        }
        let mut is_dropped = is_dropped.into_iter();
        self.lexemes.retain(|_| is_dropped.next() == Some(false));
    }

    /// Reads JDBC's `{? = call f(a)}` as `SELECT f(a)`.
    fn read_function_escape(&mut self) {
        let Some(call) = (2..4).find(|&place| self.word(place) == "call") else {
            return;
        };
        if self.word(0) == "{" && self.word(1).starts_with('?') && self.word(self.end() - 1) == "}"
        {
            let written = std::mem::take(&mut self.lexemes);
            self.push_value("SELECT", 0);
            self.lexemes
                .extend(&written[call as usize + 1..written.len() - 1]);
        }
    }

    /// How many tokens at `brace` open an escape whose rest is SQL as it is.
    fn escape_opening(&self, brace: TokenIndex) -> usize {
        let word = |ahead| self.word(brace + ahead);
        match (word(0), word(1), word(2)) {
            // StarRocks' `{call: 1}` is a map.
            (_, _, ":") => 0,
            ("{", "call" | "escape" | "limit", _) => 1,
            ("{", "oj", _) => 2,
            _ => 0,
        }
    }
}
