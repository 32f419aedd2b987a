//! JSON_TABLE and XMLTABLE, which make rows of a document.

use lineage_core::span::TokenIndex;

use super::{CallSyntax, Follows, JSON_OPTIONS, Parsed, Parser, Phrases};
use crate::lex::TokenKind;
use crate::syntax::{
    Call, Callee, ColumnContent, DocumentColumn, DocumentTable, Expr, Name, Spanned, TableKind,
};

/// The keywords among the arguments and columns of XMLTABLE.
const XML_OPTIONS: Phrases = &[
    ("passing by ref", Follows::Value),
    ("passing by value", Follows::Value),
    ("passing", Follows::Value),
    ("by", Follows::Name),
    ("path", Follows::Value),
    ("default", Follows::Value),
    ("not null", Follows::Nothing),
    ("null", Follows::Nothing),
];

impl Parser<'_, '_> {
    /// `JSON_TABLE(doc, '$[*]' COLUMNS (...))` or `XMLTABLE('/row' PASSING doc COLUMNS ...)`.
    pub(super) fn document_table(&mut self) -> Parsed<TableKind> {
        let keywords = match self.peek() {
            "xmltable" => XML_OPTIONS,
            _ => JSON_OPTIONS,
        };
        let function = self.advance();
        self.expect("(")?;
        let start = self.place();
        let mut call = Call::new(Callee::Written(Name::single(function)));
        if self.is_at("xmlnamespaces (") {
            call.args.push(self.operand()?);
            self.expect(",")?;
        }
        self.arguments(&CallSyntax::trailing(keywords), &mut call)?;
        let mut table = DocumentTable {
            function,
            args: call.args,
            head: self.since(start),
            columns: Vec::new(),
        };
        self.document_columns(keywords, &[], &mut table.columns)?;
        while self.phrase(keywords, &mut table.args)? {}
        self.close()?;
        Ok(TableKind::Document(Box::new(table)))
    }

    /// Reads a COLUMNS clause, and adds its columns and those of its nested paths to `columns`.
    fn document_columns(
        &mut self,
        keywords: Phrases,
        nested_paths: &[TokenIndex],
        columns: &mut Vec<DocumentColumn>,
    ) -> Parsed<()> {
        self.expect("columns")?;
        // JSON_TABLE has its columns in parentheses, and XMLTABLE does not.
        let is_parenthesised = self.eat("(");
        let mut last = Vec::new();
        loop {
            if self.is_at_nested_path() {
                self.advance();
                self.eat("path");
                let paths = [nested_paths, &[self.place()]].concat();
                self.skip_until(&["columns"])?;
                let into = if self.grammar().nested_json_columns_last {
                    &mut last
                } else {
                    &mut *columns
                };
                self.nested(|parser| parser.document_columns(keywords, &paths, into))?;
            } else {
                columns.push(self.document_column(keywords, nested_paths)?);
            }
            if !self.eat(",") {
                break;
            }
        }
        columns.append(&mut last);
        if is_parenthesised {
            self.close()?;
        }
        Ok(())
    }

    /// `NESTED [PATH] '$.a[*]' COLUMNS (...)`, and not a column called `nested`.
    fn is_at_nested_path(&self) -> bool {
        self.peek() == "nested"
            && (self.kind_ahead(1) == TokenKind::String || self.ahead(1) == "path")
    }

    /// `n FOR ORDINALITY` or `a int PATH '$.a' DEFAULT 0 ON EMPTY`.
    fn document_column(
        &mut self,
        keywords: Phrases,
        nested_paths: &[TokenIndex],
    ) -> Parsed<DocumentColumn> {
        let name = self.ident()?;
        let mut data_type = None;
        let mut values = Vec::new();
        let mut content = ColumnContent::Ordinality;
        if !self.eat_all("for ordinality") {
            content = ColumnContent::OwnName;
            data_type = Some(self.data_type()?);
            self.after("collate", Self::label)?;
            loop {
                if self.peek() == "path" {
                    content = ColumnContent::Path(self.place() + 1);
                }
                if !self.phrase(keywords, &mut values)? {
                    break;
                }
            }
        }
        let options = Spanned {
            expr: Expr::Options(values),
            tokens: self.since(name),
        };
        Ok(DocumentColumn {
            name,
            data_type,
            nested_paths: nested_paths.to_vec(),
            content,
            options,
        })
    }
}
