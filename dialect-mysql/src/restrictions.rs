//! What MySQL alone refuses, whatever its `sql_mode`, and the names in its statements that define nothing.

use dialect_common::lex::TokenKind;
use dialect_common::source::Source;
use dialect_common::syntax::{
    AlterAction, BodyText, ColumnDef, Expr, Ident, ObjectName, Spanned, TriggerDef,
};
use dialect_common::{Parsed, Parser, Restrictions};
use lineage_core::data_type::{DataType, TypeFamily};
use lineage_core::schema::{Definition, Index, ObjectClass, ObjectId, RowEvent, Schema, Timing};
use lineage_core::session::SessionState;

pub(crate) struct MySqlRestrictions;

impl Restrictions for MySqlRestrictions {
    fn required_objects(&self, parser: &mut Parser) -> Parsed<Vec<ObjectName>> {
        match parser.source().word(parser.advance()) {
            "grant" => granted(parser),
            "lock" if parser.eat_any(&["table", "tables"]) => parser.list(|parser| {
                let table = ObjectName::new(ObjectClass::Relation, parser.name()?);
                parser.skip_until(&[","])?;
                Ok(table)
            }),
            "alter" => match object_class(parser) {
                ObjectClass::Relation => Ok(Vec::new()),
                class => Ok(vec![ObjectName::new(class, parser.object_name()?)]),
            },
            _ => Ok(Vec::new()),
        }
    }

    fn unfollowed_drop(&self, source: &Source) -> Option<&'static str> {
        ((source.word(0), source.word(1)) == ("drop", "sequence"))
            .then_some("what uses the sequence")
    }

    fn subqueries_read_target(&self) -> bool {
        false
    }

    fn drops_null_default(&self) -> bool {
        true
    }

    fn outputs_need_variables(&self) -> bool {
        true
    }

    fn column_fault(&self, source: &Source, column: &ColumnDef) -> Option<String> {
        let written = column.data_type?;
        let data_type = DataType::from(&*source.plain_type_spelling(written.tokens));
        let problem = if matches!(data_type.as_str(), "varchar" | "varbinary") {
            "needs a length"
        } else if column.is_identity && data_type.family() == TypeFamily::Text {
            "must be a number to have AUTO_INCREMENT"
        } else if column.says_null && !column.not_null && column.is_primary_key() {
            "is in the primary key, and so cannot be NULL"
        } else if !fits_default(
            source,
            column.not_null && !column.is_identity,
            &data_type,
            column.default.as_ref()?,
        ) {
            "cannot have that default"
        } else {
            return None;
        };
        Some(format!(
            "column {} {problem}",
            source.identifier(column.name)
        ))
    }

    fn index_fault(&self, schema: &Schema, index: &Index) -> Option<String> {
        for &id in &index.columns {
            let data_type = schema.column_of(id)?.data_type.as_ref()?;
            let problem = if index.is_full_text {
                matches!(
                    data_type.family(),
                    TypeFamily::Integer | TypeFamily::Fraction | TypeFamily::Date
                )
                .then_some("is no text, and can have no FULLTEXT index")
            } else if data_type.as_str() == "json" {
                Some("is JSON, and can have no index")
            } else {
                (is_long(data_type) && !index.prefixed.contains(&id))
                    .then_some("is TEXT or BLOB, so its index needs a length")
            };
            if let Some(problem) = problem {
                return Some(format!("{} {problem}", schema.describe(id)));
            }
        }
        None
    }

    fn action_fault(
        &self,
        source: &Source,
        session: &SessionState,
        table: ObjectId,
        action: &AlterAction,
    ) -> Option<String> {
        let schema = &session.schema;
        match action {
            AlterAction::Redefine(name, new) => {
                redefinition_fault(source, session, table, *name, new)
            }
            AlterAction::SetDefault(name, Some(default)) => {
                let column = schema.column(table, &source.identifier(*name))?;
                (!fits_default(source, false, column.data_type.as_ref()?, default))
                    .then(|| format!("column {} cannot have that default", column.name))
            }
            &AlterAction::SetIndexInvisible(name, true) => source
                .identifier(name)
                .eq_ignore_ascii_case("primary")
                .then(|| "the primary key cannot be invisible".into()),
            AlterAction::ChangePartitions { dropped, added } => {
                let relation = schema[table].relation().filter(|own| own.has_known_keys)?;
                partition_fault(source, &relation.partition_names, dropped, added)
            }
            _ => None,
        }
    }

    /// The server binds NEW and OLD when the trigger is defined, though no other name in its body.
    fn trigger_fault(
        &self,
        source: &Source,
        schema: &Schema,
        table: ObjectId,
        trigger: &TriggerDef,
    ) -> Option<String> {
        if let Some((_, neighbour)) = trigger.neighbour {
            let name = source.identifier(neighbour);
            let is_it = |&id: &ObjectId| {
                matches!(&schema[id].definition, Definition::Trigger(other)
                    if other.timing == trigger.timing && other.events == trigger.events)
                    && schema[id].name.table().eq_ignore_ascii_case(&name)
            };
            let triggers = schema.parts(table, ObjectClass::Trigger);
            if schema[table].has_known_keys() && !triggers.iter().any(is_it) {
                return Some(format!(
                    "there is no trigger {name} for the same time and event"
                ));
            }
        }
        let BodyText::Inline(body) = trigger.body.as_ref()?.text else {
            return None;
        };
        for place in body.start..body.end {
            let (before, row) = (source.word(place - 1), source.word(place));
            // A database may be named so too.
            let is_field = matches!(row, "new" | "old")
                && source.word(place + 1) == "."
                && source.kind(place + 2).is_name()
                && !matches!(source.word(place + 3), "." | "(")
                && !matches!(
                    before,
                    "." | "from" | "join" | "into" | "update" | "table" | "call"
                );
            if !is_field {
                continue;
            }
            let absent = if row == "new" {
                RowEvent::Delete
            } else {
                RowEvent::Insert
            };
            let shown = row.to_uppercase();
            if trigger.events == [absent] {
                return Some(format!("a trigger on {absent} has no {shown}"));
            }
            if before == "set" && (row == "old" || trigger.timing == Timing::After) {
                return Some(format!("this trigger cannot change {shown}"));
            }
        }
        None
    }
}

/// Reads FUNCTION, PROCEDURE or EVENT. With none of them, a table is meant.
fn object_class(parser: &mut Parser) -> ObjectClass {
    if parser.eat("function") {
        ObjectClass::Function
    } else if parser.eat("procedure") {
        ObjectClass::Procedure
    } else if parser.eat("event") {
        ObjectClass::Event
    } else {
        ObjectClass::Relation
    }
}

/// What follows GRANT. Whoever gets the right to create a table can get others on it before it exists.
fn granted(parser: &mut Parser) -> Parsed<Vec<ObjectName>> {
    parser.skip_until(&["on", "all", "create", "proxy"])?;
    parser.expect("on")?;
    parser.eat("table");
    let class = object_class(parser);
    let object = ObjectName::new(class, parser.name()?);
    parser.expect("to")?;
    Ok(vec![object])
}

fn is_long(data_type: &DataType) -> bool {
    let name = data_type.as_str();
    name.ends_with("text") || name.ends_with("blob")
}

/// Whether a column of this type can have `default`. One in parentheses is judged only when a row needs it.
fn fits_default(
    source: &Source,
    refuses_null: bool,
    data_type: &DataType,
    default: &Spanned,
) -> bool {
    let place = default.tokens.start;
    if matches!(default.expr, Expr::Null) && source.word(place) == "null" {
        return !refuses_null;
    }
    if default.tokens.end != place + 1
        || source.kind(place) != TokenKind::String
        || !source.typed(place).starts_with(['\'', '"'])
    {
        return true;
    }
    let text = source.string(place);
    let text = text.trim_end();
    let (name, modifier) = data_type
        .as_str()
        .split_once('(')
        .unwrap_or((data_type.as_str(), ""));
    match (data_type.family(), name) {
        // Outside strict mode, the server only warns of an empty one.
        _ if is_long(data_type) || name == "json" => text.is_empty(),
        (TypeFamily::Integer | TypeFamily::Fraction, _) => text.trim().parse::<f64>().is_ok(),
        (_, "varchar" | "char") => {
            let length = modifier.trim_end_matches(')').parse();
            length
                .ok()
                .is_none_or(|length: usize| text.chars().count() <= length)
        }
        (_, "enum") => {
            text.parse::<u16>().is_ok()
                || !text.is_ascii()
                || text.contains(['\'', '"', '\\'])
                || modifier.to_lowercase().contains(&text.to_lowercase())
        }
        _ => true,
    }
}

/// Judges MODIFY or CHANGE of the column `name`.
fn redefinition_fault(
    source: &Source,
    session: &SessionState,
    table: ObjectId,
    name: Ident,
    new: &ColumnDef,
) -> Option<String> {
    let schema = &session.schema;
    let old = schema.column(table, &source.identifier(name))?;
    let id = schema.find(ObjectClass::Column, Some(table), &[&old.name].into());
    let is_in_primary_key = schema
        .primary_key(table)
        .is_some_and(|(_, key)| id.is_some_and(|id| key.columns.contains(&id)));
    let is_in_foreign_key = || {
        let dependants = id.map(|id| schema.dependants(id)).unwrap_or_default();
        dependants
            .iter()
            .any(|&(other, _)| schema[other].foreign_key().is_some())
    };
    let problem = if schema[table].has_known_keys() && old.is_virtual() != new.is_virtual() {
        "cannot become virtual or cease to be"
    } else if new.says_null && !new.not_null && is_in_primary_key {
        "is in the primary key, and so cannot be NULL"
    } else if new.is_identity != old.identity && session.checks_foreign_keys && is_in_foreign_key()
    {
        "is used by a foreign key, and so cannot gain or lose AUTO_INCREMENT"
    } else {
        return None;
    };
    Some(format!(
        "column {}.{} {problem}",
        schema[table].name, old.name
    ))
}

/// Judges partitions that are dropped and added, where the table has those of `names`.
fn partition_fault(
    source: &Source,
    names: &[String],
    dropped: &[Ident],
    added: &[Ident],
) -> Option<String> {
    let name_of = |&name: &Ident| source.identifier(name).to_lowercase();
    let dropped: Vec<String> = dropped.iter().map(name_of).collect();
    // The server names the partitions that no statement lists, and scripts add others as time goes by.
    let is_made_up = |name: &str| name.trim_start_matches('p').parse::<u64>().is_ok();
    if let Some(name) = dropped
        .iter()
        .find(|name| !names.is_empty() && !names.contains(name) && !is_made_up(name))
    {
        return Some(format!("there is no partition {name}"));
    }
    let mut added = added.iter().map(name_of);
    let taken = added.find(|name| names.contains(name) && !dropped.contains(name))?;
    Some(format!("partition {taken} already exists"))
}
