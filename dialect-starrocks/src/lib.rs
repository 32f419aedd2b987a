//! StarRocks for sql-lineage: how it differs from the standard SQL of `dialect-common`.

mod clauses;
mod functions;
mod jobs;
mod keywords;
mod pivot;
mod rules;
mod statements;
mod syntax;
mod tables;

use dialect_common::dialect::{Function, Nature, Operator};
use dialect_common::parse::CallSyntax;
use dialect_common::source::Source;
use dialect_common::syntax::{Destination, Expr, Insert, Item, TableKind, TableRef};
use dialect_common::{Dialect, Parsed, Reader, Rules, Walker};
use lineage_core::result::StatementKind;
use lineage_core::span::{Place, Tokens};

/// The dialect of StarRocks.
#[derive(Debug)]
pub struct StarRocks;

impl Dialect for StarRocks {
    fn rules(&self) -> &'static Rules {
        &rules::RULES
    }

    fn base(&self) -> &'static dyn sqlparser::dialect::Dialect {
        &sqlparser::dialect::MySqlDialect {}
    }

    fn skips(&self, head: &[&str]) -> Option<StatementKind> {
        statements::skips(head)
    }

    fn statement(&self, reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
        statements::statement(reader, walker)
    }

    fn is_reserved(&self, word: &str) -> bool {
        keywords::is_reserved(word)
    }

    fn starts_clause(&self, reader: &Reader) -> bool {
        clauses::starts_clause(reader)
    }

    fn is_niladic(&self, word: &str) -> bool {
        keywords::is_niladic(word)
    }

    fn call_syntax(&self, name: &str) -> Option<&'static CallSyntax> {
        syntax::call_syntax(name)
    }

    fn operand(&self, reader: &mut Reader) -> Parsed<Option<Expr>> {
        syntax::operand(reader)
    }

    fn operator(&self, source: &Source, place: Place) -> Option<Operator> {
        syntax::operator(source, place)
    }

    fn options_after(&self, keyword: &str, reader: &mut Reader) -> Parsed<Vec<Expr>> {
        clauses::hints(keyword, reader)
    }

    fn table(&self, reader: &mut Reader) -> Parsed<Option<TableKind>> {
        tables::table(reader)
    }

    fn table_options(&self, reader: &mut Reader) -> Parsed<Option<Tokens>> {
        tables::options(reader)
    }

    fn after_from(&self, reader: &mut Reader, from: Vec<TableRef>) -> Parsed<Vec<TableRef>> {
        pivot::after_from(reader, from)
    }

    fn destination(&self, reader: &mut Reader) -> Parsed<Destination> {
        clauses::outfile(reader)
    }

    fn insert_options(&self, reader: &mut Reader, insert: &mut Insert) -> Parsed<()> {
        clauses::insert_options(reader, insert)
    }

    fn function(&self, name: &str) -> Option<Function> {
        functions::built_in(name)
    }

    fn nature(&self, name: &str, arguments: usize) -> Option<Nature> {
        functions::nature(name, arguments)
    }

    /// The server reprints the expression, and so does this. The two spellings may differ.
    fn item_name(&self, item: &Item, source: &Source, _subquery: Option<&str>) -> String {
        source.rendered(item.value.tokens)
    }
}
