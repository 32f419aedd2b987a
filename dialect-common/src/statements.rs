//! Whole statements that dialects share. Each is read to its end before any of it is walked.

use lineage_core::result::{Action, ObjectKind, Signature, StatementKind};

use crate::lex::TokenKind;
use crate::syntax::{Create, Name};
use crate::{Parsed, Parser, Walker};

/// The kind of a statement that starts with `verb` and carries no lineage.
pub fn inert_kind(verb: &str, head: &[&str]) -> StatementKind {
    match verb {
        "grant" => StatementKind::Grant,
        "revoke" => StatementKind::Revoke,
        "comment" => StatementKind::Comment,
        "begin" | "start" => StatementKind::Begin,
        "commit" | "end" => StatementKind::Commit,
        "rollback" | "abort" => StatementKind::Rollback,
        "set" | "reset" => StatementKind::Set,
        "create" if head[..3].contains(&"index") => StatementKind::CreateIndex,
        "create" if matches!(head[1], "schema" | "database") => StatementKind::CreateSchema,
        "create" => StatementKind::Create,
        "alter" => StatementKind::Alter,
        "drop" => StatementKind::Drop,
        _ => StatementKind::Other,
    }
}

/// A query, or a statement that changes rows.
pub fn query(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = match parser.peek() {
        "insert" => StatementKind::Insert,
        "replace" => StatementKind::Replace,
        "update" => StatementKind::Update,
        "delete" => StatementKind::Delete,
        "merge" => StatementKind::Merge,
        _ => StatementKind::Select,
    };
    let query = parser.statement()?;
    parser.end()?;
    walker.statement(&query, parser.take_destination());
    Ok(())
}

/// The name of a new table or view, after the keywords that say which it is.
pub fn create_head(
    parser: &mut Parser,
    walker: &mut Walker,
    object: ObjectKind,
    temporary: bool,
) -> Parsed<Create> {
    walker.analysis.kind = match object {
        ObjectKind::Table => StatementKind::CreateTable,
        ObjectKind::View => StatementKind::CreateView,
        ObjectKind::MaterializedView => StatementKind::CreateMaterializedView,
    };
    let create = parser.create_head(object, temporary)?;
    walker.creating(create.name, temporary);
    Ok(create)
}

/// CREATE TABLE or CREATE VIEW, from its name on.
pub fn create(
    parser: &mut Parser,
    walker: &mut Walker,
    object: ObjectKind,
    temporary: bool,
) -> Parsed<()> {
    let mut create = create_head(parser, walker, object, temporary)?;
    create.elements = parser.elements()?;
    parser.create_tail(&mut create)?;
    walker.create(&create);
    Ok(())
}

/// The rest of a CREATE whose columns come from `what`, which is not analysed.
pub fn create_unknown(
    parser: &mut Parser,
    walker: &mut Walker,
    create: &Create,
    what: &str,
) -> Parsed<()> {
    parser.skip_rest()?;
    walker.not_modelled(what, 0);
    let unknown = walker.unknown_relation();
    walker.define(create, Some(unknown));
    Ok(())
}

/// ALTER of a table or view, from its name on.
pub fn alter(parser: &mut Parser, walker: &mut Walker, kind: StatementKind) -> Parsed<()> {
    walker.analysis.kind = kind;
    let mut alter = parser.alter_head()?;
    walker.altering(alter.name);
    parser.alter_actions(&mut alter)?;
    walker.alter(&alter);
    Ok(())
}

/// DROP of tables, views or schemas.
pub fn drop(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    parser.advance();
    let only_temporary = parser.eat("temporary");
    parser.eat_any(&["foreign", "materialized"]);
    let kind = match parser.peek() {
        "table" | "tables" => StatementKind::DropTable,
        "view" => StatementKind::DropView,
        "schema" | "database" => StatementKind::DropSchema,
        _ => return parser.expected("a kind of object"),
    };
    walker.analysis.kind = kind;
    parser.advance();
    parser.eat_all("if exists");
    let mut names = parser.list(Parser::name)?;
    names.retain(|&name| !only_temporary || walker.is_temporary(name));
    let cascades = parser.eat("cascade") && walker.definitions.naming().views_hold_objects;
    parser.eat_any(&["restrict", "force"]);
    parser.end()?;
    match kind {
        StatementKind::DropSchema => names
            .into_iter()
            .for_each(|name| walker.change_schema(name, None)),
        _ => walker.drop_relations(&names, cascades),
    }
    Ok(())
}

/// A statement of `kind` that has the lineage of the one at hand, as EXPLAIN has.
pub fn around(parser: &mut Parser, walker: &mut Walker, kind: StatementKind) -> Parsed<()> {
    let outcome = parser.nested(|parser| parser.dialect().statement(parser, walker));
    walker.analysis.kind = kind;
    outcome
}

pub fn truncate(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    parser.advance();
    parser.eat("table");
    touch(parser, walker, StatementKind::Truncate)
}

/// A statement that empties or refills tables and says nothing of where values come from, from their names on.
pub fn touch(parser: &mut Parser, walker: &mut Walker, kind: StatementKind) -> Parsed<()> {
    walker.analysis.kind = kind;
    let names = parser.list(Parser::relation_name)?;
    parser.skip_until(&[])?;
    parser.end()?;
    names.into_iter().for_each(|name| walker.touch(name));
    Ok(())
}

/// A statement that runs or defines code, which `what` names.
pub fn not_modelled(
    parser: &mut Parser,
    walker: &mut Walker,
    kind: StatementKind,
    what: &str,
) -> Parsed<()> {
    walker.analysis.kind = kind;
    parser.skip_rest()?;
    walker.not_modelled(what, 0);
    Ok(())
}

/// A client's command to run the file that the rest of its line names.
pub fn include(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Include;
    let file = parser
        .source()
        .typed(parser.place() + 1)
        .trim_end_matches(';')
        .trim()
        .trim_matches(['\'', '"']);
    if !walker
        .client
        .is_input
        .as_ref()
        .is_some_and(|is_input| is_input(file))
    {
        walker.not_modelled("the included file is not among the inputs, so it", 0);
    }
    parser.skip_rest()
}

/// `USE [catalog.]database`.
pub fn use_database(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Use;
    parser.advance();
    let name = parser.name()?;
    parser.end()?;
    let path = &mut walker.definitions.search_path;
    path.schemas = vec![parser.source().identifier(name.last()).into()];
    if name.parts > 1 {
        path.catalog = Some(parser.source().identifier(name.first).into());
    }
    Ok(())
}

/// `SET @a = 1, setting = 2`. `setting` hears of each setting's name and the place of its value.
pub fn set_variables(
    parser: &mut Parser,
    walker: &mut Walker,
    mut setting: impl FnMut(&mut Walker, &str, u32),
) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Set;
    parser.advance();
    let assignments = parser.list(|parser| {
        if parser.kind() == TokenKind::Variable && !parser.peek().starts_with("@@") {
            let variable = parser.advance();
            if !parser.eat(":=") {
                parser.expect("=")?;
            }
            return Ok((variable, Some(parser.spanned()?)));
        }
        parser.skip_until(&["=", ":=", ","])?;
        let name = parser.place() - 1;
        parser.skip_until(&[","]).map(|()| (name, None))
    })?;
    parser.end()?;
    walker.analysis.is_inert = assignments.iter().all(|(_, value)| value.is_none());
    // In `SET @a = 1, @b = @a`, b gets the old a.
    let values: Vec<_> = assignments
        .iter()
        .map(|(place, value)| (*place, value.as_ref().map(|value| walker.compute(value))))
        .collect();
    for (place, value) in values {
        match value {
            Some(value) => walker.assign_variable(place, value),
            None => setting(walker, parser.source().word(place), place + 2),
        }
    }
    Ok(())
}

/// The rest of the CREATE of the routine `name`, whose body is `what`.
pub fn create_routine(
    parser: &mut Parser,
    walker: &mut Walker,
    (name, signature): (Name, Signature),
    what: &str,
) -> Parsed<()> {
    not_modelled(parser, walker, walker.analysis.kind, what)?;
    walker.change_routine(name, Action::CreateRoutine { signature });
    Ok(())
}

/// DROP of routines, each of which `routine` reads. It has no lineage, but ends what their bodies may do.
pub fn drop_routine(
    parser: &mut Parser,
    walker: &mut Walker,
    mut routine: impl FnMut(&mut Parser, &mut Walker, &str) -> Parsed<(Name, Signature)>,
) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Drop;
    parser.advance();
    let kind = parser.source().word(parser.advance());
    parser.eat_all("if exists");
    let routines = parser.list(|parser| routine(parser, walker, kind))?;
    // Nothing can depend on what belongs to a table.
    walker.analysis.is_inert = !parser.eat("cascade") || routines[0].1.table.is_some();
    parser.eat("restrict");
    parser.end()?;
    routines.into_iter().for_each(|(name, signature)| {
        walker.change_routine(name, Action::DropRoutine { signature })
    });
    if !walker.analysis.is_inert {
        walker.not_modelled("what CASCADE drops", 0);
    }
    Ok(())
}

/// A routine's name, which may be a reserved word.
pub fn routine_name(parser: &mut Parser) -> Parsed<Name> {
    if matches!(parser.kind(), TokenKind::Word | TokenKind::QuotedName) {
        Ok(parser.dotted())
    } else {
        parser.expected("a name")
    }
}
