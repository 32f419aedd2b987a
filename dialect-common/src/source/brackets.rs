//! One pass over the tokens, before any parsing: pairs brackets, and checks depth and chain length.

use lineage_core::diagnostics::Category;
use lineage_core::limits::Limits;
use lineage_core::span::TokenIndex;

use super::{ParseError, Source};
use crate::lex::TokenKind;
use crate::stack::Room;

/// What is known of the brackets that a token opens.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Group {
    /// The opening bracket. A closing one has this too.
    open: TokenIndex,
    close: TokenIndex,
    holds_query: bool,
}

/// A bound on the depth of the tree that sqlparser builds for an expression.
///
/// `a + b + c ...` nests as deep as it is long, and dropping it recurses. A comma or SELECT starts a new expression.
#[derive(Clone, Copy, Default)]
struct ChainLength {
    /// The tokens of the expression so far, outside its brackets.
    own: usize,
    /// The longest chain within one of its brackets.
    inner: usize,
}

impl ChainLength {
    fn total(self) -> usize {
        self.own + self.inner
    }
}

/// An open bracket, with the chain that it interrupts.
struct OpenBracket {
    place: TokenIndex,
    chain: ChainLength,
}

impl Source {
    /// Whether the brackets that start at `open` hold a list, as `(a, b)` does and `(f(a, b))` does not.
    pub fn has_comma(&self, open: TokenIndex) -> bool {
        !self.holds_query(open)
            && self
                .outside_brackets(open + 1)
                .take_while(|&place| place < self.closing(open))
                .any(|place| self.word(place) == ",")
    }

    /// The place of the bracket that closes the one at `open`. For any other token, that is `open` itself.
    pub fn closing(&self, open: TokenIndex) -> TokenIndex {
        self.groups
            .get(open as usize)
            .map_or(open, |group| group.close.max(open))
    }

    /// The places from `first` on, less what each opening bracket on the way holds. They go on past the end.
    pub fn outside_brackets(&self, first: TokenIndex) -> impl Iterator<Item = TokenIndex> {
        std::iter::successors(Some(first), |&place| Some(self.closing(place) + 1))
    }

    /// Whether the token at `place` opens a parenthesised query, as in `((SELECT 1) UNION SELECT 2)`.
    pub fn holds_query(&self, place: TokenIndex) -> bool {
        self.groups
            .get(place as usize)
            .is_some_and(|group| group.holds_query)
    }

    /// Whether the brackets right around `place` are those of a call of `position`.
    pub(crate) fn is_within_position(&self, place: TokenIndex) -> bool {
        /// `IN :name::type` and the like.
        const LONGEST_TAIL: usize = 8;
        let mut after = self.outside_brackets(place).take(LONGEST_TAIL);
        let close = after.find(|&next| self.word(next) == ")");
        let open = close.map(|close| self.groups[close as usize].open);
        open.is_some_and(|open| self.word(open.wrapping_sub(1)) == "position")
    }

    /// Pairs the brackets and measures the statement.
    pub(crate) fn measure(&mut self, limits: &Limits) -> Result<(), ParseError> {
        if self.lexemes.len() > limits.tokens {
            return Err(exceeded("tokens", limits.tokens, "tokens", 0));
        }
        self.groups = vec![Group::default(); self.lexemes.len()];
        let mut measure = Room::default();
        let mut open = Vec::new();
        let mut chain = ChainLength::default();
        let mut first_stray = None;
        for place in 0..self.end() {
            chain.own += 1;
            match (self.kind(place), self.word(place)) {
                (TokenKind::Invalid(flaw), _) => {
                    return Err(self
                        .template_error(place)
                        .unwrap_or_else(|| invalid(flaw.message(), place)));
                }
                (_, "(" | "[" | "{") => {
                    open.push(OpenBracket { place, chain });
                    chain = ChainLength::default();
                    measure.depth = measure.depth.max(open.len());
                    if open.len() > limits.nesting {
                        return Err(exceeded(
                            "nesting",
                            limits.nesting,
                            "levels of brackets",
                            place,
                        ));
                    }
                }
                // Any bracket closes any other, since StarRocks writes a range as `[("1"), ("5"))`.
                (_, ")" | "]" | "}") => {
                    let Some(bracket) = open.pop() else {
                        first_stray.get_or_insert(place);
                        continue;
                    };
                    self.groups[bracket.place as usize] = Group {
                        close: place,
                        open: bracket.place,
                        holds_query: self.opens_query(bracket.place),
                    };
                    self.groups[place as usize].open = bracket.place;
                    chain = ChainLength {
                        own: bracket.chain.own,
                        inner: bracket.chain.inner.max(chain.total()),
                    };
                }
                (_, "," | "select") => chain = ChainLength::default(),
                _ => {}
            }
            measure.chain = measure.chain.max(chain.total());
            if measure.chain > limits.chain {
                return Err(exceeded(
                    "chain",
                    limits.chain,
                    "tokens in one expression",
                    place,
                ));
            }
        }
        if let Some(place) = first_stray {
            return Err(invalid("this bracket closes nothing", place));
        }
        if let Some(bracket) = open.pop() {
            return Err(invalid("this bracket is never closed", bracket.place));
        }
        // CASE and prefix operators nest with no brackets.
        measure.chain += 2 * limits.nesting.min(self.lexemes.len());
        self.stack_room = measure;
        Ok(())
    }

    /// Works out [`Source::holds_query`] for `open`, once the brackets within it are paired.
    fn opens_query(&self, open: TokenIndex) -> bool {
        let first = open + 1;
        self.word(open) == "("
            && match self.word(first) {
                "select" | "with" => true,
                "table" => self.word(first + 1) != "(",
                // In MySQL, `(VALUES (a))` is a call and `(VALUES ROW(a))` is a query.
                "values" if self.word(first + 1) == "(" => {
                    let is_of_column = self.kind(first + 2).is_name() && !self.has_comma(first + 1);
                    !(self.rules.grammar.values_function && is_of_column)
                }
                "values" => {
                    self.word(first + 1) == "row" || self.placeholder_length(first + 1).is_some()
                }
                // `((SELECT 1) UNION ...)` is a query, and `((SELECT 1) + 1)` is not.
                "(" if self.holds_query(first) => matches!(
                    self.word(self.closing(first) + 1),
                    ")" | "union"
                        | "intersect"
                        | "except"
                        | "minus"
                        | "order"
                        | "limit"
                        | "offset"
                        | "fetch"
                        | "for"
                        | "into"
                ),
                _ => false,
            }
    }
}

fn exceeded(limit: &str, value: usize, what: &str, place: TokenIndex) -> ParseError {
    ParseError {
        category: Category::LimitExceeded,
        message: format!("the statement has more than {value} {what}, the limit `{limit}`"),
        place,
    }
}

fn invalid(message: &str, place: TokenIndex) -> ParseError {
    ParseError {
        category: Category::ParseError,
        message: message.into(),
        place,
    }
}
