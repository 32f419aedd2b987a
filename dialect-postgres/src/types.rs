//! CREATE and ALTER of types and domains.

use dialect_common::syntax::{ColumnDef, Ddl, Name, Statement, TypeChange, TypeDef};
use dialect_common::{Parsed, Parser};
use lineage_core::result::StatementKind;
use lineage_core::span::TokenIndex;

/// CREATE TYPE, from its name on.
pub(crate) fn create_type(parser: &mut Parser) -> Parsed<Statement> {
    let name = parser.name()?;
    let definition = if parser.eat_all("as enum") {
        TypeDef::Enum(parser.group(label)?)
    } else if parser.is_at("as (") {
        parser.advance();
        TypeDef::Composite(parser.group(Parser::column_def)?)
    } else if parser.is_at_end() {
        TypeDef::Shell
    } else {
        parser.skip_until(&[])?;
        TypeDef::Scalar
    };
    Ok(Ddl::CreateType(name, definition).into())
}

/// CREATE DOMAIN, from its name on.
pub(crate) fn create_domain(parser: &mut Parser) -> Parsed<Statement> {
    let name = parser.name()?;
    parser.eat("as");
    let definition = TypeDef::Domain(parser.column_options(name.last())?);
    Ok(Ddl::CreateType(name, definition).into())
}

/// ALTER TYPE or ALTER DOMAIN, after its name.
pub(crate) fn alter(parser: &mut Parser, name: Name) -> Parsed<Statement> {
    let changes: Vec<_> = parser.list(change)?.into_iter().flatten().collect();
    if changes.is_empty() {
        return Ok(Statement::Inert(StatementKind::Alter));
    }
    Ok(Ddl::AlterType(name, changes).into())
}

/// One action, and whether it says CASCADE.
fn change(parser: &mut Parser) -> Parsed<Option<(TypeChange, bool)>> {
    let change = if parser.eat_all("add attribute") {
        let mut field = ColumnDef::named(parser.ident()?);
        field.data_type = Some(parser.data_type()?);
        Some(TypeChange::AddField(field))
    } else if parser.eat_all("drop attribute") {
        let if_exists = parser.eat_all("if exists");
        Some(TypeChange::DropField {
            field: parser.ident()?,
            if_exists,
        })
    } else if parser.eat_all("alter attribute") {
        let field = parser.ident()?;
        parser.eat_all("set data");
        parser.expect("type")?;
        Some(TypeChange::RetypeField(field, parser.data_type()?))
    } else if parser.eat_all("rename attribute") {
        let field = parser.ident()?;
        parser.expect("to")?;
        Some(TypeChange::RenameField(field, parser.ident()?))
    } else if parser.eat_all("add value") {
        let if_not_exists = parser.eat_all("if not exists");
        Some(TypeChange::AddLabel {
            label: label(parser)?,
            if_not_exists,
            neighbour: match parser.eat_any(&["before", "after"]) {
                true => Some(label(parser)?),
                false => None,
            },
        })
    } else if parser.eat_all("set not null") {
        Some(TypeChange::SetNotNull(true))
    } else if parser.eat_all("drop not null") {
        Some(TypeChange::SetNotNull(false))
    } else if parser.eat_all("set default") {
        Some(TypeChange::SetDefault(Some(parser.spanned()?)))
    } else if parser.eat_all("drop default") {
        Some(TypeChange::SetDefault(None))
    } else if parser.eat_all("rename value") {
        let old = label(parser)?;
        parser.expect("to")?;
        Some(TypeChange::RenameLabel(old, label(parser)?))
    } else if parser.eat_all("drop constraint") {
        let if_exists = parser.eat_all("if exists");
        Some(TypeChange::DropConstraint {
            name: parser.label()?,
            if_exists,
        })
    } else if parser.eat_all("rename constraint") {
        let old = parser.label()?;
        parser.expect("to")?;
        Some(TypeChange::RenameConstraint(old, parser.label()?))
    } else if parser.eat("add") {
        parser.table_constraint()?.map(TypeChange::AddConstraint)
    } else {
        None
    };
    parser.skip_until(&[",", "cascade"])?;
    let cascades = parser.eat("cascade");
    Ok(change.map(|change| (change, cascades)))
}

/// The string of an enum's label.
fn label(parser: &mut Parser) -> Parsed<TokenIndex> {
    let place = parser.place();
    parser.string()?;
    Ok(place)
}
