//! Logs expressions, as terms in which every name is resolved.
//!
//! The terms of a query form a stack. Walking an expression pushes one term, which takes those of its operands off:
//!
//! ```text
//! abs(t.a) + 1      [t.a]  ->  [abs(t.a)]  ->  [abs(t.a), 1]  ->  [abs(t.a) + 1]
//! ```

use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::refresh::{
    CallRole, CallTerm, FunctionTraits, OperatorId, PlacedTerm, SubqueryTerm, SubqueryUse, TermId,
    TermKind,
};
use lineage_core::schema::{Argument, ObjectClass};
use lineage_core::span::{TokenIndex, Tokens};
use lineage_core::symbol::{Label, Symbol};

use super::time_words::{DATE_CASTS, DATELESS_TYPES, find_time_word};
use crate::dialect::FunctionClass;
use crate::lex::TokenKind;
use crate::syntax::{Call, Callee, Chain, Expr, InfixKind, IsTest, Name, Query, Spanned, Subquery};
use crate::walk::Walker;

/// The point at which the walk of an expression starts.
#[derive(Clone, Copy)]
pub(crate) struct TermMark {
    /// The height of the stack of terms. Those above it are the expression's operands.
    height: usize,
    first_term: TermId,
    /// How many names had been found in an outer query.
    correlations: usize,
}

impl Walker<'_> {
    #[inline]
    pub(crate) fn term_mark(&self) -> Option<TermMark> {
        let frame = self.frames.last().filter(|_| self.analysis.wants_refresh)?;
        Some(TermMark {
            height: frame.logged.terms.len(),
            first_term: self.analysis.log.next_term(),
            correlations: self.scope.correlations(),
        })
    }

    /// The term of the expression that has just been walked.
    pub(crate) fn last_term(&self) -> Option<TermId> {
        self.frames.last()?.logged.terms.last().copied()
    }

    /// Takes the term of `value`, which has just been walked, off the stack.
    pub(crate) fn take_term(&mut self, value: &Spanned) -> Option<PlacedTerm> {
        Some(PlacedTerm {
            term: self.frame().logged.terms.pop()?,
            place: value.tokens.start,
        })
    }

    /// Pushes a term whose operands are those pushed since `mark`.
    pub(crate) fn log_since(&mut self, mark: Option<TermMark>, kind: TermKind) {
        if let Some(mark) = mark {
            let operands = self.frame().logged.terms.split_off(mark.height);
            self.push_term(kind, operands);
        }
    }

    /// As [`Walker::log_since`], for an operator that only computes on its operands.
    pub(crate) fn log_operation(&mut self, mark: Option<TermMark>, spelling: &str) {
        if mark.is_some() {
            let kind = TermKind::Operation(self.intern(spelling));
            self.log_since(mark, kind);
        }
    }

    /// Pushes a name that means the term `meaning`. With none, nothing is known of what it means.
    #[inline]
    pub(crate) fn log_reference(&mut self, meaning: Option<TermId>) {
        if self.analysis.wants_refresh {
            let meaning = meaning.or_else(|| self.analysis.log_term(TermKind::Column, []));
            self.push_term(TermKind::Reference, Vec::from_iter(meaning));
        }
    }

    /// Pushes the row that holds `columns`.
    pub(crate) fn log_row(&mut self, columns: &[QueryColumn]) {
        let mark = self.term_mark();
        if mark.is_some() {
            for column in columns {
                self.log_reference(column.term);
            }
            self.log_operation(mark, "row");
        }
    }

    /// Pushes the field of `column` that the tokens `path` name: `.f.g` in `s.f.g`.
    pub(crate) fn log_field(&mut self, column: QueryColumn, path: Tokens) {
        let mark = self.term_mark();
        if mark.is_some() {
            self.log_reference(column.term);
            self.log_operation(mark, &self.source.unmasked(path));
        }
    }

    /// The term of the field `name` of the value that has just been walked, as one of the columns of `(value).*`.
    pub(crate) fn field_term(&mut self, name: Label) -> Option<TermId> {
        let value = self.last_term()?;
        let reference = self.analysis.log_term(TermKind::Reference, [value]);
        self.analysis
            .log_term(TermKind::Operation(name.key), reference)
    }

    /// The term of a name that is taken for a select `alias`, though it may be one of the unknown columns of FROM.
    pub(crate) fn alias_or_column_term(&mut self, alias: QueryColumn) -> Option<TermId> {
        let mut operands = vec![alias.term?];
        let unknown = self.scope.columns().iter().filter(|run| run.is_unknown());
        for run in unknown.filter_map(|run| run.term) {
            let named = TermKind::ColumnNamed(alias.name.key);
            operands.extend(self.analysis.log_term(named, [run]));
        }
        self.analysis.afford(self.scope.columns().len() / 16);
        self.analysis.log_term(TermKind::AliasOrColumn, operands)
    }

    /// Pushes `expr`, which is a literal, a keyword or a parameter.
    #[inline]
    pub(crate) fn log_constant(&mut self, expr: &Expr) {
        if self.analysis.wants_refresh {
            let kind = self.constant_kind(expr);
            self.push_term(kind, Vec::new());
        }
    }

    /// Pushes `expr`, whose operands have been walked since `mark`.
    pub(crate) fn log_compound(&mut self, expr: &Expr, mark: Option<TermMark>) {
        let Some(start) = mark else { return };
        let kind = match expr {
            // These have pushed their own.
            Expr::Call(_) | Expr::Subquery(..) => return,
            Expr::Chain(chain) => return self.log_chain(chain, start),
            Expr::Variable(place) | Expr::Assign(place, _) => TermKind::Variable(*place),
            Expr::And(_) => TermKind::And,
            Expr::Or(_) => TermKind::Or,
            Expr::Not(_) => TermKind::Not,
            Expr::In { .. } => TermKind::Quantified,
            Expr::Like(like) if is_quantifier(&like.pattern) && like.escape.is_none() => {
                TermKind::Quantified
            }
            Expr::Like(like) => {
                let spelling = format!("{}{:?}", negation(like.negated), like.kind);
                TermKind::TextOperation(self.intern(&spelling))
            }
            Expr::Case(case) => TermKind::Case {
                conditions: usize::from(case.operand.is_some()) + case.whens.len(),
                has_else: case.otherwise.is_some(),
            },
            Expr::Cast(_, data_type) => TermKind::Cast {
                data_type: self.intern_tokens(data_type.tokens),
                may_be_date: !DATELESS_TYPES.contains(&self.source.word(data_type.name.last())),
            },
            _ => match self.operator_spelling(expr) {
                Some(spelling) => TermKind::Operation(self.intern(&spelling)),
                None => TermKind::Opaque,
            },
        };
        self.log_since(mark, kind);
    }

    /// Pushes `call`, whose arguments and clauses have been walked since `mark`.
    pub(crate) fn log_call(
        &mut self,
        call: &Call,
        class: FunctionClass,
        body: Option<OperatorId>,
        mark: Option<TermMark>,
    ) {
        let Some(start) = mark else { return };
        let name = match call.callee {
            Callee::Written(name) => name,
            Callee::Implied(function) => return self.log_operation(mark, function),
        };
        let window = call.over.as_ref().map(|over| self.resolve_window(over));
        let role = if let Some(window) = window {
            CallRole::Window {
                counts_rows: window.counts_rows,
            }
        } else if class == FunctionClass::Aggregate || call.has_aggregate_syntax {
            if self.scope.correlations() > start.correlations {
                CallRole::OuterAggregate
            } else {
                CallRole::Aggregate
            }
        } else if class == FunctionClass::SetReturning {
            CallRole::SetReturning
        } else {
            CallRole::Scalar
        };
        let word = self.source.word(name.last());
        let term = CallTerm {
            name: self.intern(word),
            words: self.words_among_arguments(name, call.tokens),
            traits: self.function_traits(name, call.args.len()),
            body,
            role,
            is_distinct: call.is_distinct,
            is_ordered: !call.order_by.is_empty() || window.is_some_and(|window| window.is_ordered),
            is_date_cast: DATE_CASTS.contains(&word.trim_matches('"')),
            place: name.first,
        };
        self.log_since(mark, TermKind::Call(Box::new(term)));
    }

    /// Pushes `query`, which has been walked since `mark` and gives `relation`.
    pub(crate) fn log_subquery(
        &mut self,
        form: Subquery,
        query: &Query,
        relation: &QueryRelation,
        mark: Option<TermMark>,
    ) {
        let Some(start) = mark else { return };
        let term = SubqueryTerm {
            query: relation.operator,
            usage: match form {
                Subquery::Scalar => SubqueryUse::Scalar,
                Subquery::Array => SubqueryUse::Array,
                Subquery::Exists => SubqueryUse::Exists,
                Subquery::Any => SubqueryUse::Any,
                Subquery::All => SubqueryUse::All,
            },
            value: relation.columns.first().and_then(|column| column.term),
            first_term: start.first_term,
            is_ordered: !query.tail.order_by.is_empty(),
            place: query.place,
        };
        self.push_term(TermKind::Subquery(Box::new(term)), Vec::new());
    }

    fn push_term(&mut self, kind: TermKind, operands: Vec<TermId>) {
        let term = self.analysis.log.push_term(kind, operands);
        self.frame().logged.terms.push(term);
    }

    fn intern(&mut self, text: &str) -> Symbol {
        self.analysis.trace.symbols.intern(text)
    }

    fn intern_tokens(&mut self, tokens: Tokens) -> Symbol {
        self.intern(&self.source.unmasked(tokens))
    }

    fn constant_kind(&mut self, expr: &Expr) -> TermKind {
        let source = self.source;
        let text = match *expr {
            Expr::Literal(place) if source.kind(place) == TokenKind::String => {
                return self.string_kind(place);
            }
            // Each `?` is another parameter.
            Expr::Parameter(place) if matches!(source.word(place), "?" | "%s") => {
                return TermKind::Opaque;
            }
            Expr::Parameter(place) | Expr::Literal(place) => source.typed(place),
            Expr::Boolean(true) => "true",
            Expr::Boolean(false) => "false",
            Expr::Default => "default",
            _ => "null",
        };
        TermKind::Constant(self.intern(text))
    }

    /// The string at `place`, which may go on in the next tokens: `'to' 'day'`.
    fn string_kind(&mut self, place: TokenIndex) -> TermKind {
        let source = self.source;
        let parts = (place..).take_while(|&part| source.kind(part) == TokenKind::String);
        let text: String = parts.map(|part| source.string(part)).collect();
        TermKind::String {
            text: self.intern(&text),
            time_word: find_time_word(&text, self.rules.resolution.time_words),
            place,
        }
    }

    /// Pushes `a + b - c` as `(a + b) - c`, so that parentheses that change nothing make no other term.
    fn log_chain(&mut self, chain: &Chain, start: TermMark) {
        if matches!(&chain.rest[..], [(_, right)] if is_quantifier(right)) {
            return self.log_since(Some(start), TermKind::Quantified);
        }
        // `||` joins text, unless it adds to an array: `days || '{today}'`.
        let has_array = chain.operands().any(|operand| {
            matches!(*operand, Expr::Literal(place) if self.source.word(place).contains('{'))
        });
        let operands = self.frame().logged.terms.split_off(start.height + 1);
        for ((operator, _), right) in chain.rest.iter().zip(operands) {
            let spelling = self.intern_tokens(operator.tokens);
            let kind = match operator.kind {
                InfixKind::Concat if !has_array => TermKind::TextOperation(spelling),
                InfixKind::JsonGet
                | InfixKind::JsonGetText
                | InfixKind::JsonPath
                | InfixKind::JsonPathText => TermKind::TextOperation(spelling),
                _ => TermKind::Operation(spelling),
            };
            self.frame().logged.terms.push(right);
            self.log_since(Some(start), kind);
        }
    }

    /// A text that tells the operator of `expr` from any other, if the tree keeps enough for that.
    fn operator_spelling(&self, expr: &Expr) -> Option<String> {
        Some(match expr {
            Expr::Prefix(prefix, _) => self.source.unmasked(prefix.tokens),
            Expr::Is {
                test: test @ (IsTest::Null | IsTest::True | IsTest::False | IsTest::Unknown),
                negated,
                ..
            } => format!("is {}{test:?}", negation(*negated)),
            Expr::Between(between) if between.is_symmetric => {
                format!("{}between symmetric", negation(between.negated))
            }
            Expr::Between(between) => format!("{}between", negation(between.negated)),
            Expr::InList(list) => format!("{}in", negation(list.negated)),
            Expr::Interval(_, unit) => format!("interval {}", self.source.word(*unit)),
            Expr::Collate(_, collation) => format!("collate {}", self.source.unmasked(*collation)),
            Expr::Field(_, Some(field)) => format!(".{}", self.source.identifier(*field)),
            Expr::Lambda(parameters, _) => {
                let names = parameters.iter().map(|&name| self.source.word(name));
                format!("{} ->", Vec::from_iter(names).join(", "))
            }
            Expr::Subscript(..) => "[]".into(),
            Expr::Row(_) => "()".into(),
            Expr::Map(_) => "{}".into(),
            Expr::Star(_) => "*".into(),
            _ => return None,
        })
    }

    /// The words directly within the parentheses of the call of `name`, which has these `tokens`, less qualifiers.
    /// The tree drops the keywords among them, such as the LEADING in `trim(LEADING FROM a)`.
    fn words_among_arguments(&mut self, name: Name, tokens: Tokens) -> Vec<Symbol> {
        let mut words = Vec::new();
        let mut place = name.last() + 2;
        while place < tokens.end {
            let is_word = matches!(
                self.source.kind(place),
                TokenKind::Word | TokenKind::QuotedName
            );
            if self.source.word(place) == "(" {
                place = self.source.closing(place);
            } else if is_word && self.source.word(place + 1) != "." {
                words.push(self.label(place).key);
            }
            place += 1;
        }
        words
    }

    /// What is known of the function `name`, if it is built in and the script has not overloaded it.
    pub(crate) fn function_traits(
        &mut self,
        name: Name,
        arguments: usize,
    ) -> Option<FunctionTraits> {
        let overloads = self.overloads(ObjectClass::Function, name);
        let unknown = vec![Argument::default(); arguments];
        let is_overloaded = !self
            .session
            .schema
            .best_overloads(&overloads, &unknown)
            .is_empty();
        let word = self.built_in_name(name).filter(|_| !is_overloaded)?;
        FunctionTraits::standard(word).or_else(|| self.dialect.function_traits(word, arguments))
    }
}

fn is_quantifier(expr: &Expr) -> bool {
    matches!(expr, Expr::Subquery(Subquery::Any | Subquery::All, _))
}

fn negation(is_negated: bool) -> &'static str {
    if is_negated { "not " } else { "" }
}
