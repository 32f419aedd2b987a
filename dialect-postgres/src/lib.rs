//! PostgreSQL 18 for sql-lineage: how it differs from the standard SQL of `dialect-common`.

mod ddl;
mod extensions;
mod fields;
mod functions;
mod keywords;
mod naming;
mod plpgsql;
mod plpgsql_statements;
mod publications;
mod restrictions;
mod routines;
mod rules;
mod session;
mod statements;
mod syntax;
mod type_names;
mod types;

use dialect_common::body::{Block, BodyReader, Read};
use dialect_common::dialect::{Function, FunctionTraits, StringUse};
use dialect_common::fields::FieldUse;
use dialect_common::parse::{CallSyntax, WordOperator};
use dialect_common::source::Source;
use dialect_common::syntax::{Conflict, DataType, Destination, Expr, Insert, Item, Statement};
use dialect_common::{Dialect, Parsed, Parser, Restrictions, Rules};
use lineage_core::result::StatementKind;
use lineage_core::span::TokenIndex;

/// The dialect of PostgreSQL and its client psql.
#[derive(Debug)]
pub struct Postgres;

impl Dialect for Postgres {
    fn rules(&self) -> &'static Rules {
        &rules::RULES
    }

    fn restrictions(&self) -> &'static dyn Restrictions {
        &restrictions::PostgresRestrictions
    }

    fn skips(&self, head: &[&str]) -> Option<StatementKind> {
        statements::skips(head)
    }

    fn statement(&self, parser: &mut Parser) -> Parsed<Statement> {
        statements::statement(parser)
    }

    fn body(&self, reader: &mut BodyReader) -> Read<Block> {
        plpgsql::body(reader)
    }

    fn built_in_trigger(&self, name: &str, arguments: &[String]) -> Option<String> {
        extensions::trigger_body(name, arguments)
    }

    fn string_use(&self, qualifier: &str, name: &str, arguments: usize) -> Option<StringUse> {
        extensions::string_use(qualifier, name, arguments)
    }

    fn extension_function(&self, name: &str, arguments: usize) -> Option<Function> {
        extensions::function(name, arguments)
    }

    fn is_reserved(&self, word: &str) -> bool {
        keywords::is_reserved(word)
    }

    fn starts_clause(&self, parser: &Parser) -> bool {
        parser.is_at("format json")
    }

    fn is_bare_label(&self, word: &str) -> bool {
        keywords::is_bare_label(word)
    }

    fn is_scalar_type(&self, word: &str) -> bool {
        keywords::is_scalar_type(word)
    }

    fn built_in_type(&self, source: &Source, written: DataType) -> Option<String> {
        type_names::spelling(source, written)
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

    fn destination(&self, parser: &mut Parser) -> Parsed<Destination> {
        let temporary = ddl::persistence(parser);
        parser.eat("table");
        Ok(Destination::Table {
            name: parser.name()?,
            temporary,
        })
    }

    fn insert_options(&self, parser: &mut Parser, insert: &mut Insert) -> Parsed<()> {
        insert.overrides_identity |= parser.overriding();
        Ok(())
    }

    fn conflict(&self, parser: &mut Parser) -> Parsed<Option<Conflict>> {
        parser.after("on conflict", syntax::on_conflict)
    }

    fn function(&self, name: &str) -> Option<Function> {
        functions::built_in(name)
    }

    fn field_use(&self, name: &str) -> Option<FieldUse> {
        fields::field_use(name)
    }

    fn function_traits(&self, name: &str, arguments: usize) -> Option<FunctionTraits> {
        functions::function_traits(name, arguments)
    }

    fn item_name(&self, item: &Item, source: &Source, subquery: Option<&str>) -> String {
        naming::column_name(&item.value.expr, source, subquery)
    }
}
