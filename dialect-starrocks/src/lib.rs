//! StarRocks for sql-lineage: how it differs from the standard SQL of `dialect-common`.

mod clauses;
mod fields;
mod functions;
mod jobs;
mod keywords;
mod materialized_views;
mod naming;
mod pivot;
mod restrictions;
mod rules;
mod statements;
mod syntax;
mod tables;

use dialect_common::dialect::{Function, FunctionTraits, StringUse};
use dialect_common::fields::FieldUse;
use dialect_common::parse::{CallSyntax, WordOperator};
use dialect_common::source::Source;
use dialect_common::syntax::{
    Destination, Expr, Insert, Item, Statement, TableKind, TableOptions, TableRef,
};
use dialect_common::{Dialect, Parsed, Parser, Restrictions, Rules};
use lineage_core::catalog::Column;
use lineage_core::result::StatementKind;
use lineage_core::span::TokenIndex;

/// The dialect of StarRocks.
#[derive(Debug)]
pub struct StarRocks;

impl Dialect for StarRocks {
    fn rules(&self) -> &'static Rules {
        &rules::RULES
    }

    fn restrictions(&self) -> &'static dyn Restrictions {
        &restrictions::StarRocksRestrictions
    }

    fn skips(&self, head: &[&str]) -> Option<StatementKind> {
        statements::skips(head)
    }

    fn statement(&self, parser: &mut Parser) -> Parsed<Statement> {
        statements::statement(parser)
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
        clauses::hints(keyword, parser)
    }

    fn table(&self, parser: &mut Parser) -> Parsed<Option<TableKind>> {
        tables::table(parser)
    }

    fn table_options(&self, parser: &mut Parser) -> Parsed<TableOptions> {
        tables::options(parser)
    }

    fn after_from(&self, parser: &mut Parser, from: Vec<TableRef>) -> Parsed<Vec<TableRef>> {
        pivot::after_from(parser, from)
    }

    fn destination(&self, parser: &mut Parser) -> Parsed<Destination> {
        clauses::outfile(parser)
    }

    fn insert_options(&self, parser: &mut Parser, insert: &mut Insert) -> Parsed<()> {
        clauses::insert_options(parser, insert)
    }

    fn function(&self, name: &str) -> Option<Function> {
        functions::built_in(name)
    }

    fn string_use(&self, _qualifier: &str, name: &str, _arguments: usize) -> Option<StringUse> {
        (name == "dict_mapping").then_some(StringUse::LooksUp)
    }

    fn field_use(&self, name: &str) -> Option<FieldUse> {
        fields::field_use(name)
    }

    fn function_traits(&self, name: &str, arguments: usize) -> Option<FunctionTraits> {
        functions::function_traits(name, arguments)
    }

    fn result_type(&self, name: &str, first: Option<&str>) -> Option<String> {
        functions::result_type(name, first).map(String::from)
    }

    fn default_sort_key(&self, columns: &[&Column]) -> Vec<usize> {
        materialized_views::default_sort_key(columns)
    }

    fn item_name(&self, item: &Item, source: &Source, _subquery: Option<&str>) -> String {
        naming::column_name(&item.value, source)
    }
}
