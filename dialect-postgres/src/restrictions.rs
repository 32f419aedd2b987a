//! What PostgreSQL alone refuses, and the names in its statements that define nothing.

use dialect_common::source::Source;
use dialect_common::syntax::{AlterAction, ColumnDef, Ident, Name, ObjectName, TriggerDef};
use dialect_common::{Parsed, Parser, Restrictions};
use lineage_core::schema::{Index, ObjectClass, ObjectId, RowEvent, Schema};
use lineage_core::session::SessionState;

use crate::ddl::{object_class, object_name};

pub(crate) struct PostgresRestrictions;

impl Restrictions for PostgresRestrictions {
    fn required_objects(&self, parser: &mut Parser) -> Parsed<Vec<ObjectName>> {
        match parser.source().word(parser.advance()) {
            "comment" if parser.eat("on") => commented(parser),
            "grant" | "revoke" => granted(parser),
            "alter" => {
                let object = kind_and_name(parser)?;
                Ok(Vec::from_iter(object))
            }
            "lock" => {
                parser.eat("table");
                parser.list(|parser| parser.relation_name().map(relation))
            }
            "analyze" | "analyse" | "vacuum" | "cluster" => maintained(parser),
            "reindex" => {
                parser.skip_group();
                let class = match parser.source().word(parser.advance()) {
                    "table" => ObjectClass::Relation,
                    "index" => ObjectClass::Index,
                    _ => return Ok(Vec::new()),
                };
                parser.eat("concurrently");
                Ok(vec![ObjectName::new(class, parser.object_name()?)])
            }
            "create" if parser.eat("statistics") => {
                parser.skip_until(&["on"])?;
                parser.expect("on")?;
                let columns = parser.list(Parser::label)?;
                parser.expect("from")?;
                Ok(with_columns(parser.name()?, &columns))
            }
            _ => Ok(Vec::new()),
        }
    }

    fn unfollowed_drop(&self, source: &Source) -> Option<&'static str> {
        ((source.word(0), source.word(1)) == ("drop", "collation"))
            .then_some("what uses the collation")
    }

    fn needs_own_transaction(&self, source: &Source) -> Option<&'static str> {
        let ends_concurrently = || source.word(source.end() - 1) == "concurrently";
        Some(match [0, 1, 2, 3].map(|place| source.word(place)) {
            ["create" | "drop", "index", "concurrently", _]
            | ["create", "unique", "index", "concurrently"]
            | ["reindex", _, "concurrently", _] => "CONCURRENTLY",
            ["alter", "table", ..] if ends_concurrently() => "CONCURRENTLY",
            ["vacuum", ..] => "VACUUM",
            ["alter", "system", ..] => "ALTER SYSTEM",
            ["create" | "drop", "database" | "tablespace", ..] => "this statement",
            _ => return None,
        })
    }

    fn column_fault(&self, source: &Source, column: &ColumnDef) -> Option<String> {
        let sources = [
            column.default.is_some(),
            column.generated.is_some(),
            column.is_identity,
        ];
        let problem = if sources.iter().filter(|&&has_it| has_it).count() > 1 {
            "can have only one of a default, an expression and an identity"
        } else if column.says_null && column.not_null {
            "cannot be both NULL and NOT NULL"
        } else {
            return None;
        };
        Some(format!(
            "column {} {problem}",
            source.identifier(column.name)
        ))
    }

    fn index_fault(&self, schema: &Schema, index: &Index) -> Option<String> {
        let is_virtual =
            |&&id: &&ObjectId| schema.column_of(id).is_some_and(|own| own.is_virtual());
        let &column = index.columns.iter().find(is_virtual)?;
        Some(format!(
            "{} is virtual, and can have no index",
            schema.describe(column)
        ))
    }

    fn action_fault(
        &self,
        source: &Source,
        session: &SessionState,
        table: ObjectId,
        action: &AlterAction,
    ) -> Option<String> {
        let &AlterAction::DropExpression { column, .. } = action else {
            return None;
        };
        let column = session.schema.column(table, &source.identifier(column))?;
        column.is_virtual().then(|| {
            format!(
                "column {} is virtual, and keeps its expression",
                column.name
            )
        })
    }

    fn trigger_fault(
        &self,
        source: &Source,
        _: &Schema,
        _: ObjectId,
        trigger: &TriggerDef,
    ) -> Option<String> {
        let condition = trigger.condition.as_ref()?.tokens;
        for (row, event) in [("old", RowEvent::Insert), ("new", RowEvent::Delete)] {
            let names_it = |place| source.word(place) == row && source.word(place + 1) == ".";
            if (!trigger.is_per_row || trigger.events.contains(&event))
                && (condition.start..condition.end).any(names_it)
            {
                return Some(format!(
                    "the WHEN of this trigger has no {}",
                    row.to_uppercase()
                ));
            }
        }
        None
    }
}

fn relation(name: Name) -> ObjectName {
    ObjectName::new(ObjectClass::Relation, name)
}

fn with_columns(table: Name, columns: &[Ident]) -> Vec<ObjectName> {
    let columns = columns
        .iter()
        .map(|&column| ObjectName::part(ObjectClass::Column, table, column));
    [relation(table)].into_iter().chain(columns).collect()
}

/// `FUNCTION f(int)` or `TRIGGER x ON t`, unless IF EXISTS lets it be missing.
fn kind_and_name(parser: &mut Parser) -> Parsed<Option<ObjectName>> {
    let keyword = parser.peek();
    let class = object_class(parser)?;
    // Every database has the extension plpgsql, and operators may be the server's own.
    if parser.is_at("if exists")
        || parser.peek() == "all"
        || matches!(class, ObjectClass::Extension | ObjectClass::Operator)
    {
        return Ok(None);
    }
    object_name(parser, class, keyword).map(Some)
}

/// What follows COMMENT ON.
fn commented(parser: &mut Parser) -> Parsed<Vec<ObjectName>> {
    if parser.eat_any_phrase(&["table", "view", "materialized view", "foreign table"]) {
        return Ok(vec![relation(parser.name()?)]);
    }
    if parser.eat("column") {
        let name = parser.name()?;
        return Ok(match name.parts {
            1 => Vec::new(),
            parts => with_columns(name.prefix(parts - 1), &[name.last()]),
        });
    }
    if parser.eat("constraint") {
        let name = parser.label()?;
        parser.expect("on")?;
        let is_of_domain = parser.peek() == "domain" && parser.ahead(1) != "is";
        let constraint = ObjectName::part(ObjectClass::Constraint, parser.name()?, name);
        return Ok(Vec::from_iter((!is_of_domain).then_some(constraint)));
    }
    Ok(Vec::from_iter(kind_and_name(parser)?))
}

/// What follows GRANT or REVOKE.
fn granted(parser: &mut Parser) -> Parsed<Vec<ObjectName>> {
    let mut columns = Vec::new();
    loop {
        parser.skip_until(&["(", "on"])?;
        if parser.peek() != "(" {
            break;
        }
        columns.extend(parser.group(Parser::label)?);
    }
    parser.expect("on")?;
    if parser.eat("all") {
        parser.advance();
        parser.expect("in")?;
    }
    let keyword = parser.peek();
    let has_keyword = !matches!(parser.ahead(1), "to" | "from" | "," | ".");
    if has_keyword && !parser.eat("table") {
        let class = object_class(parser)?;
        return parser.list(|parser| object_name(parser, class, keyword));
    }
    let tables = parser.list(Parser::name)?.into_iter();
    Ok(tables
        .flat_map(|table| with_columns(table, &columns))
        .collect())
}

/// What follows ANALYZE, VACUUM or CLUSTER: options, and then tables with their columns.
fn maintained(parser: &mut Parser) -> Parsed<Vec<ObjectName>> {
    parser.skip_group();
    while parser.eat_any(&["full", "freeze", "verbose", "analyze", "analyse"]) {}
    let tables = parser.list(|parser| {
        let table = parser.relation_name()?;
        Ok(with_columns(table, &parser.optional_idents()?))
    })?;
    Ok(tables.into_iter().flatten().collect())
}
