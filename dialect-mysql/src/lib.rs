//! MySQL 8 and 9 and MariaDB for sql-lineage: how they differ from the standard SQL of `dialect-common`.

mod clauses;
mod digest;
mod fields;
mod functions;
mod keywords;
mod load;
mod naming;
mod programs;
mod restrictions;
mod routines;
mod rules;
mod statements;
mod syntax;

use dialect_common::body::{Block, BodyReader, Read};
use dialect_common::dialect::{Function, FunctionTraits, StringUse};
use dialect_common::fields::FieldUse;
use dialect_common::parse::{CallSyntax, WordOperator};
use dialect_common::source::{ParseError, Source};
use dialect_common::syntax::{
    Conflict, Destination, Expr, Insert, Item, Statement, TableKind, TableOptions,
};
use dialect_common::{Dialect, Parsed, Parser, Restrictions, Rules};
use lineage_core::result::StatementKind;
use lineage_core::span::TokenIndex;

/// The dialect of MySQL and its client.
#[derive(Debug)]
pub struct MySql;

impl Dialect for MySql {
    fn rules(&self) -> &'static Rules {
        &rules::RULES
    }

    fn restrictions(&self) -> &'static dyn Restrictions {
        &restrictions::MySqlRestrictions
    }

    fn skips(&self, head: &[&str]) -> Option<StatementKind> {
        statements::skips(head)
    }

    fn cut_off(&self, source: &Source) -> Option<ParseError> {
        digest::cut_off(source)
    }

    fn respelled(&self, source: &Source) -> Option<String> {
        digest::respelled(source)
    }

    fn statement(&self, parser: &mut Parser) -> Parsed<Statement> {
        statements::statement(parser)
    }

    fn body(&self, reader: &mut BodyReader) -> Read<Block> {
        programs::body(reader)
    }

    fn can_start_type(&self, word: &str) -> bool {
        keywords::TYPES.split_whitespace().any(|name| name == word)
    }

    fn is_reserved(&self, word: &str) -> bool {
        keywords::is_reserved(word)
    }

    fn starts_clause(&self, parser: &Parser) -> bool {
        clauses::starts_clause(parser)
    }

    fn is_niladic(&self, word: &str) -> bool {
        keywords::is_niladic(word)
    }

    fn call_syntax(&self, name: &str) -> Option<&'static CallSyntax> {
        syntax::call_syntax(name)
    }

    fn operand(&self, parser: &mut Parser) -> Parsed<Option<Expr>> {
        syntax::operand(parser)
    }

    fn operator(&self, source: &Source, place: TokenIndex) -> Option<WordOperator> {
        syntax::operator(source, place)
    }

    fn options_after(&self, keyword: &str, parser: &mut Parser) -> Parsed<Vec<Expr>> {
        clauses::modifiers(keyword, parser);
        Ok(Vec::new())
    }

    fn table(&self, parser: &mut Parser) -> Parsed<Option<TableKind>> {
        clauses::table(parser)
    }

    fn table_options(&self, parser: &mut Parser) -> Parsed<TableOptions> {
        clauses::table_options(parser)
    }

    fn destination(&self, parser: &mut Parser) -> Parsed<Destination> {
        load::destination(parser)
    }

    fn insert_options(&self, parser: &mut Parser, insert: &mut Insert) -> Parsed<()> {
        insert.table.add_options(clauses::table_options(parser)?);
        Ok(())
    }

    fn conflict(&self, parser: &mut Parser) -> Parsed<Option<Conflict>> {
        clauses::on_duplicate_key(parser)
    }

    fn function(&self, name: &str) -> Option<Function> {
        functions::built_in(name)
    }

    /// They are not built in, since in MySQL a user's functions often have these names.
    fn string_use(&self, _qualifier: &str, name: &str, _arguments: usize) -> Option<StringUse> {
        matches!(name, "nextval" | "lastval" | "setval").then_some(StringUse::NamesSequence)
    }

    fn field_use(&self, name: &str) -> Option<FieldUse> {
        fields::field_use(name)
    }

    fn function_traits(&self, name: &str, arguments: usize) -> Option<FunctionTraits> {
        functions::function_traits(name, arguments)
    }

    fn item_name(&self, item: &Item, source: &Source, _subquery: Option<&str>) -> String {
        naming::column_name(&item.value, source)
    }

    fn mend_view_columns(&self, names: &mut [String]) {
        naming::mend_view_columns(names);
    }
}
