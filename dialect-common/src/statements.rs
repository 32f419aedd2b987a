//! Whole statements that dialects share. Each is read to its end before any of it is walked.

use lineage_core::result::{Action, ObjectKind, Signature, StatementKind};

use crate::lex::Kind;
use crate::syntax::{Create, Name};
use crate::{Parsed, Reader, Walker};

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
pub fn query(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = match reader.peek() {
        "insert" => StatementKind::Insert,
        "replace" => StatementKind::Replace,
        "update" => StatementKind::Update,
        "delete" => StatementKind::Delete,
        "merge" => StatementKind::Merge,
        _ => StatementKind::Select,
    };
    let query = reader.statement()?;
    reader.end()?;
    walker.statement(&query, reader.take_destination());
    Ok(())
}

/// The name of a new table or view, after the keywords that say which it is.
pub fn create_head(
    reader: &mut Reader,
    walker: &mut Walker,
    object: ObjectKind,
    temporary: bool,
) -> Parsed<Create> {
    walker.analysis.kind = match object {
        ObjectKind::Table => StatementKind::CreateTable,
        ObjectKind::View => StatementKind::CreateView,
        ObjectKind::MaterializedView => StatementKind::CreateMaterializedView,
    };
    let create = reader.create_head(object, temporary)?;
    walker.creating(create.name, temporary);
    Ok(create)
}

/// CREATE TABLE or CREATE VIEW, from its name on.
pub fn create(
    reader: &mut Reader,
    walker: &mut Walker,
    object: ObjectKind,
    temporary: bool,
) -> Parsed<()> {
    let mut create = create_head(reader, walker, object, temporary)?;
    create.elements = reader.elements()?;
    reader.create_tail(&mut create)?;
    walker.create(&create);
    Ok(())
}

/// The rest of a CREATE whose columns come from `what`, which is not analysed.
pub fn create_unknown(
    reader: &mut Reader,
    walker: &mut Walker,
    create: &Create,
    what: &str,
) -> Parsed<()> {
    reader.skip_rest()?;
    walker.not_modelled(what, 0);
    let unknown = walker.unknown_relation();
    walker.define(create, Some(unknown));
    Ok(())
}

/// ALTER of a table or view, from its name on.
pub fn alter(reader: &mut Reader, walker: &mut Walker, kind: StatementKind) -> Parsed<()> {
    walker.analysis.kind = kind;
    let mut alter = reader.alter_head()?;
    walker.altering(alter.name);
    reader.alter_actions(&mut alter)?;
    walker.alter(&alter);
    Ok(())
}

/// DROP of tables, views or schemas.
pub fn drop(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    reader.advance();
    let only_temporary = reader.eat("temporary");
    reader.eat_any(&["foreign", "materialized"]);
    let kind = match reader.peek() {
        "table" | "tables" => StatementKind::DropTable,
        "view" => StatementKind::DropView,
        "schema" | "database" => StatementKind::DropSchema,
        _ => return reader.expected("a kind of object"),
    };
    walker.analysis.kind = kind;
    reader.advance();
    reader.eat_all("if exists");
    let mut names = reader.list(Reader::name)?;
    names.retain(|&name| !only_temporary || walker.is_temporary(name));
    let cascades = reader.eat("cascade") && walker.definitions.naming().views_hold_objects;
    reader.eat_any(&["restrict", "force"]);
    reader.end()?;
    match kind {
        StatementKind::DropSchema => names
            .into_iter()
            .for_each(|name| walker.change_schema(name, None)),
        _ => walker.drop_relations(&names, cascades),
    }
    Ok(())
}

/// A statement of `kind` that has the lineage of the one at hand, as EXPLAIN has.
pub fn around(reader: &mut Reader, walker: &mut Walker, kind: StatementKind) -> Parsed<()> {
    let outcome = reader.nested(|reader| reader.dialect().statement(reader, walker));
    walker.analysis.kind = kind;
    outcome
}

pub fn truncate(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    reader.advance();
    reader.eat("table");
    touch(reader, walker, StatementKind::Truncate)
}

/// A statement that empties or refills tables and says nothing of where values come from, from their names on.
pub fn touch(reader: &mut Reader, walker: &mut Walker, kind: StatementKind) -> Parsed<()> {
    walker.analysis.kind = kind;
    let names = reader.list(Reader::relation_name)?;
    reader.skip_until(&[])?;
    reader.end()?;
    names.into_iter().for_each(|name| walker.touch(name));
    Ok(())
}

/// A statement that runs or defines code, which `what` names.
pub fn not_modelled(
    reader: &mut Reader,
    walker: &mut Walker,
    kind: StatementKind,
    what: &str,
) -> Parsed<()> {
    walker.analysis.kind = kind;
    reader.skip_rest()?;
    walker.not_modelled(what, 0);
    Ok(())
}

/// A client's command to run the file that the rest of its line names.
pub fn include(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Include;
    let file = reader
        .source()
        .typed(reader.place() + 1)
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
    reader.skip_rest()
}

/// `USE [catalog.]database`.
pub fn use_database(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Use;
    reader.advance();
    let name = reader.name()?;
    reader.end()?;
    let path = &mut walker.definitions.search_path;
    path.schemas = vec![reader.source().identifier(name.last()).into()];
    if name.parts > 1 {
        path.catalog = Some(reader.source().identifier(name.first).into());
    }
    Ok(())
}

/// `SET @a = 1, setting = 2`. `setting` hears of each setting's name and the place of its value.
pub fn set_variables(
    reader: &mut Reader,
    walker: &mut Walker,
    mut setting: impl FnMut(&mut Walker, &str, u32),
) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Set;
    reader.advance();
    let assignments = reader.list(|reader| {
        if reader.kind() == Kind::Variable && !reader.peek().starts_with("@@") {
            let variable = reader.advance();
            if !reader.eat(":=") {
                reader.expect("=")?;
            }
            return Ok((variable, Some(reader.spanned()?)));
        }
        reader.skip_until(&["=", ":=", ","])?;
        let name = reader.place() - 1;
        reader.skip_until(&[","]).map(|()| (name, None))
    })?;
    reader.end()?;
    walker.analysis.is_inert = assignments.iter().all(|(_, value)| value.is_none());
    // In `SET @a = 1, @b = @a`, b gets the old a.
    let values: Vec<_> = assignments
        .iter()
        .map(|(place, value)| (*place, value.as_ref().map(|value| walker.compute(value))))
        .collect();
    for (place, value) in values {
        match value {
            Some(value) => walker.assign_variable(place, value),
            None => setting(walker, reader.source().word(place), place + 2),
        }
    }
    Ok(())
}

/// The rest of the CREATE of the routine `name`, whose body is `what`.
pub fn create_routine(
    reader: &mut Reader,
    walker: &mut Walker,
    (name, signature): (Name, Signature),
    what: &str,
) -> Parsed<()> {
    not_modelled(reader, walker, walker.analysis.kind, what)?;
    walker.change_routine(name, Action::CreateRoutine { signature });
    Ok(())
}

/// DROP of routines, each of which `routine` reads. It has no lineage, but ends what their bodies may do.
pub fn drop_routine(
    reader: &mut Reader,
    walker: &mut Walker,
    mut routine: impl FnMut(&mut Reader, &mut Walker, &str) -> Parsed<(Name, Signature)>,
) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Drop;
    reader.advance();
    let kind = reader.source().word(reader.advance());
    reader.eat_all("if exists");
    let routines = reader.list(|reader| routine(reader, walker, kind))?;
    // Nothing can depend on what belongs to a table.
    walker.analysis.is_inert = !reader.eat("cascade") || routines[0].1.table.is_some();
    reader.eat("restrict");
    reader.end()?;
    routines.into_iter().for_each(|(name, signature)| {
        walker.change_routine(name, Action::DropRoutine { signature })
    });
    if !walker.analysis.is_inert {
        walker.not_modelled("what CASCADE drops", 0);
    }
    Ok(())
}

/// A routine's name, which may be a reserved word.
pub fn routine_name(reader: &mut Reader) -> Parsed<Name> {
    if matches!(reader.kind(), Kind::Word | Kind::QuotedName) {
        Ok(reader.dotted())
    } else {
        reader.expected("a name")
    }
}
