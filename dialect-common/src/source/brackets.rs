//! One pass over the tokens, before any parsing: pairs brackets, and checks depth and chain length.

use lineage_core::diagnostics::Category;
use lineage_core::limits::Limits;
use lineage_core::span::TokenIndex;

use super::Source;
use crate::lex::{Lexeme, TokenKind};

/// A refused statement is still read this far, to learn which relation its DDL would have changed.
const HEAD: TokenIndex = 32;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Group {
    close: TokenIndex,
    holds_query: bool,
}

/// What a statement needs of the stack.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measure {
    pub depth: usize,
    pub chain: usize,
}

/// Why a statement is not analysed.
#[derive(Debug)]
pub struct ParseError {
    pub category: Category,
    pub message: String,
    pub place: TokenIndex,
}

/// An open bracket, with the chain that it interrupts.
struct Open {
    place: TokenIndex,
    chain: usize,
    /// The longest finished chain under this level, which a tree may hang from the end of the current one.
    deepest: usize,
}

impl Source {
    /// Whether the brackets that start at `open` hold a list.
    pub fn has_comma(&self, open: TokenIndex) -> bool {
        !self.holds_query(open)
            && self
                .outside_brackets(open + 1)
                .take_while(|&place| place < self.closing(open))
                .any(|place| self.word(place) == ",")
    }

    /// Leaves only the first tokens before `place`, with no group that reaches past them.
    pub(crate) fn keep_head(&mut self, place: TokenIndex) -> Vec<Lexeme> {
        let kept = place.min(HEAD).min(self.end());
        self.groups = vec![
            Group {
                close: kept,
                holds_query: false
            };
            kept as usize
        ];
        self.lexemes.split_off(kept as usize)
    }

    /// Undoes [`Source::keep_head`].
    pub(crate) fn restore(&mut self, tail: Vec<Lexeme>) {
        self.lexemes.extend(tail);
    }

    /// The place of the bracket that closes the one at `open`.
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

    /// Pairs the brackets and measures the statement.
    pub(crate) fn measure(&mut self, limits: &Limits) -> Result<Measure, ParseError> {
        let exceeded = |limit: &str, value: usize, what: &str, place| ParseError {
            category: Category::LimitExceeded,
            message: format!("the statement has more than {value} {what}, the limit `{limit}`"),
            place,
        };
        let invalid = |message: &str, place| ParseError {
            category: Category::ParseError,
            message: message.into(),
            place,
        };
        if self.lexemes.len() > limits.tokens {
            return Err(exceeded("tokens", limits.tokens, "tokens", HEAD));
        }
        self.groups = vec![Group::default(); self.lexemes.len()];
        let (mut open, mut measure) = (Vec::<Open>::new(), Measure::default());
        let (mut chain, mut deepest) = (0, 0);
        let mut stray = None;
        for place in 0..self.end() {
            chain += 1;
            match (self.kind(place), self.word(place)) {
                (TokenKind::Invalid(flaw), _) => return Err(invalid(flaw.message(), place)),
                // Kinds of bracket need not match here: StarRocks writes a range as `[("1"), ("5"))`.
                (_, "(" | "[" | "{") => {
                    open.push(Open {
                        place,
                        chain,
                        deepest,
                    });
                    (chain, deepest, measure.depth) = (0, 0, measure.depth.max(open.len()));
                    if open.len() > limits.nesting {
                        return Err(exceeded(
                            "nesting",
                            limits.nesting,
                            "levels of brackets",
                            place,
                        ));
                    }
                }
                (_, ")" | "]" | "}") => {
                    let Some(outer) = open.pop() else {
                        stray = stray.or(Some(place));
                        continue;
                    };
                    self.groups[outer.place as usize] = Group {
                        close: place,
                        holds_query: self.opens_query(outer.place),
                    };
                    (chain, deepest) = (outer.chain, outer.deepest.max(chain + deepest));
                }
                (_, "," | "select") => (chain, deepest) = (0, 0),
                _ => {}
            }
            measure.chain = measure.chain.max(chain + deepest);
            if measure.chain > limits.chain {
                return Err(exceeded(
                    "chain",
                    limits.chain,
                    "tokens in one expression",
                    place,
                ));
            }
        }
        match (stray, open.pop()) {
            (Some(place), _) => Err(invalid("this bracket closes nothing", place)),
            (None, Some(unclosed)) => Err(invalid("this bracket is never closed", unclosed.place)),
            (None, None) => Ok(measure),
        }
    }

    fn opens_query(&self, open: TokenIndex) -> bool {
        let first = open + 1;
        self.word(open) == "("
            && match self.word(first) {
                "select" | "with" => true,
                "table" => self.word(first + 1) != "(",
                // MySQL's `VALUES(a)` is a function, where its rows need ROW.
                "values" if self.word(first + 1) == "(" => !self.rules.grammar.values_function,
                "values" => self.word(first + 1) == "row",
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
