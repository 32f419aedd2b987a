//! Whole statements that the dialects share.

use std::sync::Arc;

use lineage_core::result::StatementKind;
use lineage_core::span::TokenIndex;

use super::{Parsed, Parser};
use crate::lex::TokenKind;
use crate::syntax::{Body, Name, SessionCommand, Setting, Statement};

impl Parser<'_, '_> {
    /// A query, or a statement that changes rows.
    pub fn query_or_dml(&mut self) -> Parsed<Statement> {
        let is_replace = self.peek() == "replace";
        let query = Arc::new(self.statement()?);
        Ok(match query.body {
            Body::Insert(_) | Body::Update(_) | Body::Delete(_) | Body::Merge(_) => {
                Statement::Dml { query, is_replace }
            }
            _ => Statement::Query(query),
        })
    }

    /// The statement at hand, within another: after EXPLAIN or `PREPARE p AS`.
    pub fn inner_statement(&mut self) -> Parsed<Box<Statement>> {
        self.nested(|parser| parser.dialect().statement(parser).map(Box::new))
    }

    /// The rest of a statement that runs or defines `what`, which is not analysed.
    pub fn not_modelled(&mut self, kind: StatementKind, what: &'static str) -> Parsed<Statement> {
        self.skip_rest()?;
        Ok(Statement::NotModelled { kind, what })
    }

    /// The rest of a statement that changes nothing that the schema holds.
    pub fn inert(&mut self, kind: StatementKind) -> Parsed<Statement> {
        self.skip_until(&[])?;
        Ok(Statement::Inert(kind))
    }

    /// `PREPARE name FROM text`.
    pub fn prepare_text(&mut self) -> Parsed<Statement> {
        self.advance();
        let name = self.label()?;
        self.expect("from")?;
        Ok(Statement::PrepareText {
            name,
            text: self.spanned()?,
        })
    }

    /// `EXECUTE name [USING values]`.
    pub fn execute_using(&mut self) -> Parsed<Statement> {
        self.advance();
        let name = self.label()?;
        let using = self.after("using", |parser| parser.list(Self::spanned))?;
        Ok(Statement::Execute {
            name,
            using: using.unwrap_or_default(),
        })
    }

    pub fn truncate(&mut self) -> Parsed<Statement> {
        self.advance();
        self.eat("table");
        let tables = self.list(Self::relation_name)?;
        self.skip_until(&["cascade"])?;
        let cascades = self.eat("cascade");
        Ok(Statement::Truncate { tables, cascades })
    }

    pub fn refresh_materialized_view(&mut self) -> Parsed<Statement> {
        self.expect("refresh materialized view")?;
        let concurrently = self.eat("concurrently");
        let views = self.list(Self::relation_name)?;
        self.skip_until(&[])?;
        Ok(Statement::Refresh {
            views,
            concurrently,
        })
    }

    /// A client's command to run the file that the rest of its line names.
    pub fn include(&mut self) -> Parsed<Statement> {
        let line = self.source().typed(self.place() + 1);
        let file = line.trim_end_matches(';').trim().trim_matches(['\'', '"']);
        self.skip_rest()?;
        Ok(Statement::Session(SessionCommand::Include(file.into())))
    }

    /// `USE [catalog.]database`.
    pub fn use_database(&mut self) -> Parsed<Statement> {
        self.advance();
        // The client takes the rest of the line after `\u` as one token.
        let name = if self.kind() == TokenKind::Command {
            Name::single(self.advance())
        } else {
            self.name()?
        };
        Ok(Statement::Session(SessionCommand::Use(name)))
    }

    /// `SET @a = 1, setting = 2`. `other` tells what the setting whose name is at a place does.
    pub fn set_variables(
        &mut self,
        other: impl Fn(&Self, TokenIndex) -> Setting,
    ) -> Parsed<Statement> {
        self.advance();
        let settings = self.list(|parser| {
            if parser.kind() == TokenKind::Variable && !parser.peek().starts_with("@@") {
                let variable = parser.advance();
                if !parser.eat(":=") {
                    parser.expect("=")?;
                }
                return Ok(Setting::Variable(variable, parser.spanned()?));
            }
            parser.skip_until(&["=", ":=", ","])?;
            let setting = other(parser, parser.place() - 1);
            parser.skip_until(&[","])?;
            Ok(setting)
        })?;
        Ok(Statement::Session(SessionCommand::Set(settings)))
    }
}
