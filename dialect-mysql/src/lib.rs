//! MySQL 8 and 9 for sql-lineage: how it differs from the standard SQL of `dialect-common`.

mod clauses;
mod functions;
mod keywords;
mod load;
mod naming;
mod rules;
mod statements;
mod syntax;

use dialect_common::dialect::{Function, Nature, Operator};
use dialect_common::parse::CallSyntax;
use dialect_common::source::Source;
use dialect_common::syntax::{Conflict, Destination, Expr, Insert, Item, TableKind};
use dialect_common::{Dialect, Parsed, Reader, Rules, Walker};
use lineage_core::result::StatementKind;
use lineage_core::span::{Place, Tokens};

/// The dialect of MySQL and its client.
#[derive(Debug)]
pub struct MySql;

impl Dialect for MySql {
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
        clauses::modifiers(keyword, reader);
        Ok(Vec::new())
    }

    fn table(&self, reader: &mut Reader) -> Parsed<Option<TableKind>> {
        clauses::table(reader)
    }

    fn table_options(&self, reader: &mut Reader) -> Parsed<Option<Tokens>> {
        clauses::table_options(reader).map(|()| None)
    }

    fn destination(&self, reader: &mut Reader) -> Parsed<Destination> {
        load::destination(reader)
    }

    fn insert_options(&self, reader: &mut Reader, _insert: &mut Insert) -> Parsed<()> {
        clauses::table_options(reader)
    }

    fn conflict(&self, reader: &mut Reader) -> Parsed<Option<Conflict>> {
        clauses::on_duplicate_key(reader)
    }

    fn function(&self, name: &str) -> Option<Function> {
        functions::built_in(name)
    }

    fn nature(&self, name: &str, arguments: usize) -> Option<Nature> {
        functions::nature(name, arguments)
    }

    fn item_name(&self, item: &Item, source: &Source, _subquery: Option<&str>) -> String {
        naming::column_name(&item.value, source)
    }

    fn mend_view_columns(&self, names: &mut [String]) {
        naming::mend_view_columns(names);
    }
}
