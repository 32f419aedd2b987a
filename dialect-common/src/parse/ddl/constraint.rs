//! A table's constraints and indexes.

use lineage_core::diagnostics::Category;
use lineage_core::schema::{Key, KeyAction};
use lineage_core::span::TokenIndex;

use crate::lex::TokenKind;
use crate::parse::{Parsed, Parser};
use crate::source::ParseError;
use crate::syntax::{ConstraintDef, ConstraintKind, ForeignKeyDef, Ident, IndexDef, IndexKey};

/// What makes a key deferrable.
pub(super) const DEFERRALS: &[&str] = &["deferrable", "initially deferred"];

/// The words that may follow the columns of a constraint or index.
const OPTION_WORDS: &[&str] = &[
    "references",
    "match",
    "full",
    "partial",
    "simple",
    "on",
    "update",
    "delete",
    "cascade",
    "restrict",
    "set",
    "null",
    "default",
    "no",
    "action",
    "not",
    "valid",
    "inherit",
    "enforced",
    "deferrable",
    "initially",
    "deferred",
    "immediate",
    "using",
    "tablespace",
    "include",
    "with",
    "parser",
    "where",
    "nulls",
    "distinct",
    "visible",
    "invisible",
    "ignored",
    "comment",
    "type",
    "btree",
    "hash",
    "global",
    "local",
];

impl Parser<'_, '_> {
    pub(super) fn is_at_constraint(&self) -> bool {
        self.grammar()
            .constraint_words
            .iter()
            .any(|words| self.is_at(words))
    }

    /// A constraint or index, up to the next comma. One that the schema does not hold is `None`.
    pub fn table_constraint(&mut self) -> Parsed<Option<ConstraintDef>> {
        let start = self.place();
        let mut name = self.constraint_name()?;
        let kind = match self.peek() {
            "check" => {
                self.advance();
                Some(ConstraintKind::Check(self.parenthesised_value()?))
            }
            "not" if self.eat_all("not null") && self.is_at_ident() => {
                Some(ConstraintKind::NotNull(self.ident()?))
            }
            "foreign" => {
                self.expect("foreign key")?;
                self.index_name()?;
                let columns = self.key_columns()?;
                Some(ConstraintKind::ForeignKey(self.references(columns)?))
            }
            "primary" | "unique" | "exclude" | "key" | "index" | "fulltext" | "spatial"
            | "vector" => Some(self.index_constraint(&mut name)?),
            _ => None,
        };
        self.skip_until(&[",", "partition"])?;
        if kind.is_some() {
            self.require_one_constraint(start)?;
        }
        Ok(kind.map(|kind| ConstraintDef { name, kind }))
    }

    /// Fails if the options of the constraint from `start` up to here hold a column, another constraint or an action of
    /// ALTER TABLE, which a missing comma has put there.
    fn require_one_constraint(&self, start: TokenIndex) -> Parsed<()> {
        let source = self.source();
        let own = source
            .outside_brackets(start)
            .take_while(|&place| place < self.place());
        for place in own.skip_while(|&place| source.word(place) != "(") {
            let is_value = matches!(
                source.word(place - 1),
                "references" | "." | "=" | "using" | "tablespace" | "parser" | "comment" | "where"
            );
            let is_option =
                OPTION_WORDS.contains(&source.word(place)) || source.word(place - 1) == "type";
            if source.kind(place).is_name()
                && source.kind(place + 1).is_name()
                && !is_value
                && !is_option
            {
                let message = "expected `,` before this".into();
                return Err(ParseError {
                    category: Category::ParseError,
                    message,
                    place,
                }
                .into());
            }
        }
        Ok(())
    }

    /// `CONSTRAINT name`, of which MySQL may leave out the name.
    pub(super) fn constraint_name(&mut self) -> Parsed<Option<Ident>> {
        if !self.eat("constraint") {
            return Ok(None);
        }
        self.eat_all("if not exists");
        if matches!(self.peek(), "check" | "primary" | "unique" | "foreign") {
            return Ok(None);
        }
        self.label().map(Some)
    }

    /// `REFERENCES t (a) ON DELETE CASCADE`.
    pub(super) fn references(&mut self, columns: Vec<Ident>) -> Parsed<ForeignKeyDef> {
        self.expect("references")?;
        let mut key = ForeignKeyDef {
            columns,
            table: self.name()?,
            referenced: self.key_columns()?,
            on_update: KeyAction::Refuse,
            on_delete: KeyAction::Refuse,
        };
        loop {
            if self.eat("match") {
                self.advance();
            } else if self.eat_all("on delete") {
                key.on_delete = self.key_action()?;
            // MySQL's `ON UPDATE CURRENT_TIMESTAMP` is an option of the column.
            } else if self.is_at("on update")
                && matches!(self.ahead(2), "cascade" | "set" | "no" | "restrict")
            {
                self.advance_by(2);
                key.on_update = self.key_action()?;
            } else {
                return Ok(key);
            }
        }
    }

    /// `(a, b DESC, PERIOD c)`, or nothing.
    pub(super) fn key_columns(&mut self) -> Parsed<Vec<Ident>> {
        if self.peek() != "(" {
            return Ok(Vec::new());
        }
        self.group(|parser| {
            if !matches!(parser.ahead(1), "," | ")") {
                parser.eat("period");
            }
            let name = parser.label()?;
            parser.skip_until(&[","])?;
            Ok(name)
        })
    }

    /// `USING btree (a, lower(b)) INCLUDE (c) WHERE d`, up to one of `ends`.
    pub(super) fn index_body(&mut self, index: &mut IndexDef, ends: &[&str]) -> Parsed<()> {
        self.skip_until(&["(", ","])?;
        index.keys = self.group(|parser| parser.index_key(index))?;
        // The p of `UNIQUE (a, p WITHOUT OVERLAPS)` is a period, and no column.
        if self.grammar().periods
            && self.source().word(self.place() - 2) == "overlaps"
            && index.keys.len() > 1
        {
            index.keys.pop();
        }
        let stops = [
            ends,
            &[
                "include",
                "where",
                "invisible",
                "not",
                "deferrable",
                "initially",
            ],
        ]
        .concat();
        loop {
            self.skip_until(&stops)?;
            if self.eat("include") {
                index.included = self.key_columns()?;
            } else if self.eat("where") {
                index.filter = Some(self.spanned()?);
            } else if self.eat("invisible") {
                index.is_invisible = true;
            } else if self.eat_any_phrase(DEFERRALS) {
                index.is_deferrable = true;
            } else if !self.eat_any_phrase(&["not deferrable", "not", "initially"]) {
                return Ok(());
            }
        }
    }

    /// PRIMARY KEY, UNIQUE, EXCLUDE or one of MySQL's indexes, whose own name takes the place of the constraint's.
    fn index_constraint(&mut self, name: &mut Option<Ident>) -> Parsed<ConstraintKind> {
        let is_full_text = self.peek() == "fulltext";
        let key = match self.source().word(self.advance()) {
            "primary" => Some(Key::Primary),
            "unique" => Some(Key::Unique),
            "exclude" => Some(Key::Exclusion),
            _ => None,
        };
        self.eat_any(&["key", "index"]);
        if !self.eat_all("nulls not distinct") {
            self.eat_all("nulls distinct");
        }
        if let Some(key) = key
            && self.eat_all("using index")
        {
            return Ok(ConstraintKind::UsingIndex(key, self.label()?));
        }
        *name = self.index_name()?.or(*name);
        let mut index = key.map(IndexDef::of_key).unwrap_or_default();
        index.is_full_text = is_full_text;
        self.index_body(&mut index, &[",", "partition"])?;
        Ok(ConstraintKind::Index(index))
    }

    fn index_name(&mut self) -> Parsed<Option<Ident>> {
        self.eat_all("if not exists");
        if matches!(self.peek(), "(" | "using") {
            return Ok(None);
        }
        self.label().map(Some)
    }

    /// `a`, MySQL's prefix `a(10)`, `lower(a)` or `(a + b)`, with whatever order and operator class follow.
    fn index_key(&mut self, index: &mut IndexDef) -> Parsed<IndexKey> {
        let is_prefix =
            self.ahead(1) == "(" && self.kind_ahead(2) == TokenKind::Number && self.ahead(3) == ")";
        let is_expression = self.peek() == "(" || matches!(self.ahead(1), "(" | ".") && !is_prefix;
        index.prefixed.extend(is_prefix.then(|| self.place()));
        let key = match is_expression {
            true => IndexKey::Expression(self.spanned()?),
            false => IndexKey::Column(self.label()?),
        };
        let start = self.place();
        self.skip_until(&[","])?;
        let is_class = |&place: &Ident| self.source().word(place).ends_with("_ops");
        index
            .operator_classes
            .extend((start..self.place()).filter(is_class));
        Ok(key)
    }

    fn key_action(&mut self) -> Parsed<KeyAction> {
        if self.eat("cascade") {
            Ok(KeyAction::Cascade)
        } else if self.eat_all("set null") {
            self.skip_group();
            Ok(KeyAction::SetNull)
        } else if self.eat_all("set default") {
            self.skip_group();
            Ok(KeyAction::SetDefault)
        } else if self.eat_all("no action") || self.eat("restrict") {
            Ok(KeyAction::Refuse)
        } else {
            self.expected("CASCADE, SET NULL, SET DEFAULT, RESTRICT or NO ACTION")
        }
    }
}
