//! What can be told of an expression as a string, with no look at any data.

use lineage_core::result::EdgeKind;
use lineage_core::routine::{Flow, Join, Piece, Template, Texts, Value};
use lineage_core::span::TokenIndex;

use super::run::PIECE_MARK;
use super::variables::NamedVariable;
use crate::lex::TokenKind;
use crate::stack;
use crate::syntax::{
    Body, Call, Callee, Expr, InfixKind, Item, Query, Statement, Subquery, TableKind,
};
use crate::walk::Walker;

/// The items of a SELECT that has nothing else.
pub(super) fn bare_items(statement: &Statement) -> Option<&[Item]> {
    let Statement::Query(query) = statement else {
        return None;
    };
    let Body::Select(select) = &query.body else {
        return None;
    };
    let is_bare = query.with.is_none() && query.destination.is_none() && query.tail.is_empty();
    (is_bare && select.from.is_empty() && select.filter.is_none() && select.having.is_none())
        .then_some(&select.items)
}

impl Walker<'_> {
    /// The strings that `expr` can be.
    pub(crate) fn texts_of(&self, expr: &Expr) -> Texts {
        stack::deeper(|| self.known_texts(expr)).unwrap_or_else(|| {
            Texts::of(Piece::Computed {
                flow: self.flow_of_variables(expr),
                is_number: false,
            })
        })
    }

    /// The texts of each column of a query. Those of VALUES or of an unnested array are lists, with one for each row.
    pub(super) fn texts_of_columns(&self, statement: &Statement) -> Vec<Texts> {
        match statement {
            Statement::Query(query) => self.texts_of_query(query).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    /// As [`Walker::texts_of_columns`]. A list that is sorted or cut is not the one that is written.
    pub(crate) fn texts_of_query(&self, query: &Query) -> Option<Vec<Texts>> {
        let columns = self.texts_of_body(&query.body)?;
        (query.tail.is_empty() || columns.iter().all(|texts| !texts.is_list)).then_some(columns)
    }

    fn texts_of_body(&self, body: &Body) -> Option<Vec<Texts>> {
        let select = match body {
            Body::Select(select) => select,
            Body::Values(rows) => {
                let column = |index| {
                    Texts::list(rows.iter().map(|row| {
                        row.values
                            .get(index)
                            .map(|value: &crate::syntax::Spanned| self.texts_of(&value.expr))
                            .unwrap_or_default()
                    }))
                };
                return Some((0..rows.first()?.values.len()).map(column).collect());
            }
            Body::Nested(query) => return self.texts_of_query(query),
            _ => return None,
        };
        let is_plain = |item: &Item| matches!(item.value.expr, Expr::Star(_) | Expr::Name(_));
        match (&select.from[..], &select.items[..]) {
            ([table], [only]) if is_plain(only) && select.filter.is_none() => match &table.kind {
                TableKind::Derived { query, .. } => {
                    let inner = self.texts_of_query(query)?;
                    return (inner.len() == 1 || matches!(only.value.expr, Expr::Star(_)))
                        .then_some(inner);
                }
                TableKind::Functions {
                    functions,
                    has_ordinality: false,
                } if functions.len() == 1 => {
                    return Some(vec![self.texts_of(&functions[0].call.expr)])
                        .filter(|texts| texts[0].is_list);
                }
                _ => {}
            },
            _ => {}
        }
        if select.items.iter().any(|item| item.value.expr.is_star()) {
            return None;
        }
        Some(
            select
                .items
                .iter()
                .map(|item| self.texts_of(&item.value.expr))
                .collect(),
        )
    }

    /// The value of a condition on what fired a trigger, such as `TG_OP = 'INSERT'`.
    ///
    /// Conditions on other variables are never settled, since a handler or a loop can change what they seem to be.
    pub(super) fn settled_truth(&self, expr: &Expr) -> Option<bool> {
        let all = |values: &mut dyn Iterator<Item = &Expr>, decisive: bool| {
            let truths: Vec<Option<bool>> = values
                .map(|value| stack::deeper(|| self.settled_truth(value)))
                .collect();
            if truths.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                truths.iter().all(Option::is_some).then_some(!decisive)
            }
        };
        match expr {
            Expr::And(conjuncts) => {
                all(&mut conjuncts.iter().map(|conjunct| &conjunct.expr), false)
            }
            Expr::Or(values) => all(&mut values.iter(), true),
            Expr::Not(inner) => stack::deeper(|| self.settled_truth(inner)).map(|truth| !truth),
            Expr::InList(list) if !matches!(list.operand, Expr::Literal(_)) => {
                let operand = self.settled_text(&list.operand)?;
                let values: Option<Vec<String>> = list
                    .values
                    .iter()
                    .map(|value| self.settled_text(value))
                    .collect();
                Some(values?.contains(&operand) != list.negated)
            }
            Expr::Chain(chain) => match &chain.rest[..] {
                [(operator, right)]
                    if matches!(operator.kind, InfixKind::Equal | InfixKind::NotEqual) =>
                {
                    let has_variable =
                        !matches!((&chain.first, right), (Expr::Literal(_), Expr::Literal(_)));
                    let is_equal = self.settled_text(&chain.first)? == self.settled_text(right)?;
                    has_variable.then_some(is_equal == (operator.kind == InfixKind::Equal))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The value of a literal, or of a variable that says what fired a trigger.
    pub(super) fn settled_text(&self, expr: &Expr) -> Option<String> {
        let is_settled = match expr {
            Expr::Literal(_) => true,
            Expr::Name(name) => matches!(
                self.source.word(name.first),
                "tg_op"
                    | "tg_when"
                    | "tg_level"
                    | "tg_table_name"
                    | "tg_relname"
                    | "tg_table_schema"
                    | "tg_name"
                    | "tg_nargs"
            ),
            Expr::Subscript(array, _) => {
                matches!(**array, Expr::Name(name) if self.source.word(name.first) == "tg_argv")
            }
            Expr::Cast(inner, to) => {
                self.source.word(to.name.last()) == "text"
                    && matches!(**inner, Expr::Literal(_) | Expr::Name(_))
                    && self.settled_text(inner).is_some()
            }
            _ => false,
        };
        is_settled.then(|| self.texts_of(expr).constant().map(String::from))?
    }

    fn known_texts(&self, expr: &Expr) -> Option<Texts> {
        Some(match expr {
            Expr::Null => Texts::NULL,
            Expr::Boolean(value) => Texts::known(&value.to_string()),
            &Expr::Literal(place) => Texts::known(&self.literal_text(place)?),
            &Expr::Name(name) => texts_of_variable(&self.named_variable(name)?),
            &Expr::Parameter(place) => texts_of_variable(&self.numbered_parameter(place)?),
            &Expr::Variable(place) => {
                let name = self.source.variable(place);
                let whole = self.earlier_flow(&name);
                self.user_variable_texts(&name)
                    .with_flows(|flow| flow.or(Some(whole.clone())))
            }
            Expr::Assign(_, value) | Expr::Collate(value, _) => self.texts_of(value),
            Expr::Cast(value, to) => {
                let texts = self.texts_of(value);
                texts.as_list().filter(|_| to.is_array).unwrap_or(texts)
            }
            Expr::Chain(chain)
                if chain
                    .rest
                    .iter()
                    .all(|(operator, _)| operator.kind == InfixKind::Concat) =>
            {
                self.concatenated(chain.operands())
            }
            Expr::Case(case) => self.either_text(
                case.whens
                    .iter()
                    .map(|when| &when.result)
                    .chain(&case.otherwise),
            ),
            Expr::Subscript(array, indexes) => {
                let list = Some(self.texts_of(array)).filter(|texts| texts.is_list)?;
                let first_index = usize::from(
                    !matches!(**array, Expr::Name(name) if self.source.word(name.first) == "tg_argv"),
                );
                match self
                    .texts_of(indexes.first().filter(|_| indexes.len() == 1)?)
                    .constant()
                {
                    Some(index) => {
                        list.element(index.parse::<usize>().ok()?.checked_sub(first_index)?)
                    }
                    None => Texts {
                        is_list: false,
                        ..list
                    },
                }
            }
            Expr::Call(call) => self.texts_of_call(call)?,
            // MySQL has no IF outside routines: `SET @s = (SELECT IF(count(*) = 0, 'ALTER ...', 'DO 0') FROM ...)`.
            Expr::Subquery(Subquery::Scalar, query) => {
                let texts = self.texts_of_query(query)?.into_iter().next();
                texts.filter(|texts| !texts.is_list && texts.has_known_text())?
            }
            _ => return None,
        })
    }

    fn texts_of_call(&self, call: &Call) -> Option<Texts> {
        let name = match call.callee {
            Callee::Written(name) => self.built_in_name(name)?,
            Callee::Implied(name) => name,
        };
        let constant = |expr: &Expr| self.texts_of(expr).constant().map(String::from);
        Some(match (name, &call.args[..]) {
            ("concat", values) => self.concatenated(values.iter()),
            ("concat_ws", [separator, values @ ..]) => joined(
                values.iter().map(|value| self.texts_of(value)),
                &self.texts_of(separator),
            ),
            ("array_to_string", [array, separator]) => {
                let list = Some(self.texts_of(array)).filter(|texts| texts.is_list)?;
                joined(
                    (0..list.alternatives.len()).map(|index| list.element(index)),
                    &self.texts_of(separator),
                )
            }
            ("array", values) => Texts::list(values.iter().map(|value| self.texts_of(value))),
            ("unnest", [array]) => Some(self.texts_of(array)).filter(|texts| texts.is_list)?,
            ("format", [pattern, values @ ..]) if !call.is_variadic => {
                let values: Vec<Texts> = values.iter().map(|value| self.texts_of(value)).collect();
                let mut formatted = Texts::NULL;
                let address = std::ptr::from_ref(call).addr();
                for (index, pattern) in self.texts_of(pattern).alternatives.iter().enumerate() {
                    formatted = formatted.or(
                        &self.formatted(pattern, &values)?,
                        Join::InExpression(address, index),
                    );
                }
                formatted
            }
            ("quote_ident", [value]) => self.quoted(&self.texts_of(value), '"'),
            ("quote_literal" | "quote_nullable" | "quote", [value]) => {
                self.quoted(&self.texts_of(value), '\'')
            }
            ("coalesce" | "ifnull", values) => self.either_text(values.iter()),
            ("if", [_, values @ ..]) => self.either_text(values.iter()),
            ("lower", [value]) => with_known_text(&self.texts_of(value), str::to_lowercase),
            ("upper", [value]) => with_known_text(&self.texts_of(value), str::to_uppercase),
            ("trim" | "btrim", [value]) => Texts::known(constant(value)?.trim()),
            ("replace", [value, from, to]) => {
                let from = constant(from).filter(|from| !from.is_empty())?;
                let to = self.texts_of(to);
                let [to] = &to.alternatives[..] else {
                    return None;
                };
                self.texts_of(value).replaced(&from, to)
            }
            _ => return None,
        })
    }

    /// `format('... %I = %L', a, b)`, with `%2$s` and `%%` too.
    fn formatted(&self, pattern: &Template, values: &[Texts]) -> Option<Texts> {
        let mut texts = Texts::known("");
        let mut next = 0;
        for piece in &pattern.pieces {
            let Piece::Known(text) = piece else {
                texts = texts.followed_by(&Texts::of(piece.clone()));
                continue;
            };
            let mut rest = text.as_str();
            while let Some((before, after)) = rest.split_once('%') {
                let length = after.find(['s', 'I', 'L', '%'])?;
                if let Some((number, _)) = after[..length].split_once('$') {
                    next = number.parse::<usize>().ok()?.checked_sub(1)?;
                }
                let value = match &after[length..=length] {
                    "%" => Texts::known("%"),
                    "I" => self.quoted(values.get(next)?, '"'),
                    "L" => self.quoted(values.get(next)?, '\''),
                    _ => values.get(next)?.clone(),
                };
                next += usize::from(!after[length..].starts_with('%'));
                texts = texts.followed_by(&Texts::known(before)).followed_by(&value);
                rest = &after[length + 1..];
            }
            texts = texts.followed_by(&Texts::known(rest));
        }
        Some(texts)
    }

    fn quoted(&self, texts: &Texts, quote: char) -> Texts {
        if texts.alternatives.is_empty() {
            return Texts::known("NULL");
        }
        let escapes_backslash = quote == '\'' && self.client.lexical.backslash_escapes;
        let plain = if texts.is_list {
            Texts::default()
        } else {
            texts.clone()
        };
        let escaped = with_known_text(&plain, |text| {
            let text = text.replace(quote, &quote.to_string().repeat(2));
            if escapes_backslash {
                text.replace('\\', "\\\\")
            } else {
                text
            }
        });
        let quote = Texts::known(&quote.to_string());
        quote.clone().followed_by(&escaped).followed_by(&quote)
    }

    fn concatenated<'e>(&self, values: impl Iterator<Item = &'e Expr>) -> Texts {
        let mut texts = Texts::known("");
        for value in values {
            texts = texts.followed_by(&self.texts_of(value));
        }
        texts
    }

    fn either_text<'e>(&self, values: impl Iterator<Item = &'e Expr>) -> Texts {
        let mut texts = Texts::NULL;
        for value in values {
            texts = texts.or(
                &self.texts_of(value),
                Join::InExpression(std::ptr::from_ref(value).addr(), 0),
            );
        }
        texts
    }

    /// A number, or a string with those that continue it: `'a' 'b'`.
    fn literal_text(&self, place: TokenIndex) -> Option<String> {
        if self.source.kind(place) != TokenKind::String {
            return Some(self.source.typed(place).into());
        }
        let strings = (place..).take_while(|&next| self.source.kind(next) == TokenKind::String);
        let text: String = strings.map(|next| self.source.string(next)).collect();
        // Within dynamic SQL, such a string has a computed piece.
        (!text.contains(PIECE_MARK)
            || self
                .variables
                .is_none_or(|variables| variables.pieces.is_empty()))
        .then_some(text)
    }

    /// The sources of an expression that holds nothing but variables and constants.
    fn flow_of_variables(&self, expr: &Expr) -> Option<Flow> {
        let mut flow = Flow::default();
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            match *expr {
                Expr::Name(name) => _ = flow.absorb(&self.named_variable(name)?.flow()?),
                Expr::Parameter(place) => _ = flow.absorb(&self.numbered_parameter(place)?.flow()?),
                Expr::Variable(place) => {
                    _ = flow.absorb(&self.earlier_flow(&self.source.variable(place)))
                }
                Expr::Literal(place) => _ = self.literal_text(place)?,
                Expr::Subquery(..) | Expr::In { .. } | Expr::Star(_) => return None,
                Expr::Call(ref call) if matches!(call.callee, Callee::Written(name) if !self.is_built_in(name, call.args.len())) =>
                {
                    return None;
                }
                _ => pending.extend(expr.children()),
            }
        }
        Some(flow.at_least(EdgeKind::Transformation))
    }
}

fn texts_of_variable(variable: &NamedVariable) -> Texts {
    let whole = variable.flow().unwrap_or_default();
    let texts = &variable.variables.get(variable.declared).texts;
    if let ([name], Value::Row(fields), true) =
        (&variable.fields[..], variable.value(), texts.is_list)
        && let Some(position) = fields
            .iter()
            .position(|field| field.name.as_deref() == Some(name))
        && let Some(text) = texts.element(position).constant()
    {
        return Texts::known(text);
    }
    if variable.fields.is_empty() && (texts.has_known_text() || texts.alternatives.is_empty()) {
        let texts = texts
            .clone()
            .with_flows(|flow| flow.or(Some(whole.clone())));
        return if variable.declared.is_number() {
            as_numbers(&texts)
        } else {
            texts
        };
    }
    Texts::of(Piece::Computed {
        flow: Some(whole),
        is_number: variable.fields.is_empty() && variable.declared.is_number(),
    })
}

fn as_numbers(texts: &Texts) -> Texts {
    texts.mapped(|template| match &template.pieces[..] {
        [Piece::Computed { flow, .. }] => vec![Piece::Computed {
            flow: flow.clone(),
            is_number: true,
        }],
        pieces => pieces.to_vec(),
    })
}

fn joined(values: impl Iterator<Item = Texts>, separator: &Texts) -> Texts {
    let mut texts = Texts::known("");
    for (index, value) in values
        .filter(|value| !value.alternatives.is_empty())
        .enumerate()
    {
        if index > 0 {
            texts = texts.followed_by(separator);
        }
        texts = texts.followed_by(&value);
    }
    texts
}

fn with_known_text(texts: &Texts, change: impl Fn(&str) -> String) -> Texts {
    let changed = |piece: &Piece| match piece {
        Piece::Known(text) => Piece::Known(change(text)),
        computed => computed.clone(),
    };
    texts.mapped(|template| template.pieces.iter().map(changed).collect())
}
