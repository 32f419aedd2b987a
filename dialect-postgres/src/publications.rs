//! CREATE and ALTER PUBLICATION.

use dialect_common::syntax::{Ddl, Ident, Name, PublicationChange, PublishedTable, Statement};
use dialect_common::{Parsed, Parser};
use lineage_core::result::StatementKind;
use lineage_core::schema::RowEvent;

/// CREATE PUBLICATION, from its name on.
pub(crate) fn create(parser: &mut Parser) -> Parsed<Statement> {
    let name = parser.label()?;
    let has_all_tables = parser.eat_all("for all tables");
    let tables = parser.after("for", tables)?.unwrap_or_default();
    let events = parser.after("with", published_events)?.flatten();
    Ok(Ddl::CreatePublication {
        name,
        has_all_tables,
        tables,
        events,
    }
    .into())
}

/// ALTER PUBLICATION, after its name.
pub(crate) fn alter(parser: &mut Parser, name: Ident) -> Parsed<Statement> {
    let change = if parser.is_at("set (") {
        parser.advance();
        published_events(parser)?.map(PublicationChange::Publish)
    } else if parser.eat("set") {
        Some(PublicationChange::Set(tables(parser)?))
    } else if parser.eat("add") {
        Some(PublicationChange::Add(tables(parser)?))
    } else {
        parser.after("drop", tables)?.map(PublicationChange::Drop)
    };
    match change {
        Some(change) => Ok(Ddl::AlterPublication(name, change).into()),
        None => parser.inert(StatementKind::Alter),
    }
}

/// `TABLE a (x) WHERE (x > 0), b, TABLES IN SCHEMA s`. A name with no keyword is of the same sort as the one before.
fn tables(parser: &mut Parser) -> Parsed<Vec<PublishedTable>> {
    let mut lists_schemas = false;
    parser.list(|parser| {
        if parser.eat_all("tables in schema") {
            lists_schemas = true;
        } else if parser.eat("table") {
            lists_schemas = false;
        }
        Ok(PublishedTable {
            table: match lists_schemas {
                true => Name::single(parser.label()?),
                false => parser.relation_name()?,
            },
            is_schema: lists_schemas,
            columns: parser.optional_idents()?,
            filter: parser.after("where", Parser::parenthesised_value)?,
        })
    })
}

/// What `(publish = 'insert, update')` lists, if the options have it.
fn published_events(parser: &mut Parser) -> Parsed<Option<Vec<RowEvent>>> {
    let mut events = None;
    parser.group(|parser| {
        if let Some(list) = parser.after("publish =", Parser::string)? {
            let all = [
                RowEvent::Insert,
                RowEvent::Update,
                RowEvent::Delete,
                RowEvent::Truncate,
            ];
            let list = list.to_uppercase();
            events = Some(
                all.into_iter()
                    .filter(|event| list.contains(&event.to_string()))
                    .collect(),
            );
        }
        parser.skip_until(&[","])
    })?;
    Ok(events)
}
