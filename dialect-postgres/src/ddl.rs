//! Tells the forms of CREATE, ALTER and DROP apart, and reads those for tables, views, schemas and sequences.

use std::sync::Arc;

use dialect_common::lex::TokenKind;
use dialect_common::syntax::{
    Body, Content, Cte, Ddl, Element, Name, NewName, ObjectName, Query, Select, Statement, With,
};
use dialect_common::{Parsed, Parser};
use lineage_core::result::{ObjectKind, StatementKind};
use lineage_core::schema::ObjectClass;

use crate::{publications, routines, types};

/// Words that may stand between CREATE and what it creates.
const MODIFIERS: &[&str] = &[
    "or",
    "replace",
    "global",
    "local",
    "temp",
    "temporary",
    "unlogged",
    "recursive",
    "materialized",
    "foreign",
    "constraint",
];

/// The first words of the objects that the schema does not hold.
const INERT_OBJECTS: &[&str] = &[
    "access",
    "cast",
    "collation",
    "conversion",
    "data",
    "database",
    "default",
    "event",
    "group",
    "language",
    "large",
    "procedural",
    "role",
    "server",
    "statistics",
    "system",
    "tablespace",
    "text",
    "transform",
    "trusted",
    "user",
];

/// Whether a CREATE, ALTER or DROP that starts with `head` leaves the schema alone.
pub(crate) fn is_skipped(head: &[&str]) -> bool {
    let mut words = head[1..]
        .iter()
        .copied()
        .skip_while(|word| MODIFIERS.contains(word));
    match (
        head[0],
        words.next().unwrap_or_default(),
        words.next().unwrap_or_default(),
    ) {
        (_, "operator", "class" | "family") => true,
        ("drop", "collation", _) => !head.contains(&"cascade"),
        ("drop", "database", _) => false,
        ("create", "cast", _) => head.contains(&"inout") || head.contains(&"without"),
        ("alter" | "drop", "subscription", _) | ("alter", "operator", _) => true,
        ("alter", "extension", _) => head[3..5] != ["set", "schema"],
        // `ALTER TABLE ALL IN TABLESPACE a SET TABLESPACE b`.
        ("alter", _, "all") => head.contains(&"tablespace"),
        // A second CREATE means that a semicolon is missing, which the parser will say.
        (_, object, _) => INERT_OBJECTS.contains(&object) && !head[1..].contains(&"create"),
    }
}

/// Reads TEMPORARY or UNLOGGED, and says whether it was the first.
pub(crate) fn persistence(parser: &mut Parser) -> bool {
    // `SELECT a INTO temp FROM t` creates a table named temp.
    if parser.kind_ahead(1) == TokenKind::Symbol || matches!(parser.ahead(1), "from" | "") {
        return false;
    }
    parser.eat_any(&["global", "local", "unlogged"]);
    parser.eat_any(&["temp", "temporary"])
}

pub(crate) fn create(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance();
    let or_replace = parser.eat_all("or replace");
    let is_temporary = persistence(parser);
    parser.eat_any(&["foreign", "constraint"]);
    let is_unique = parser.eat("unique");
    if parser.eat_all("materialized view") {
        return parser.create_relation(ObjectKind::MaterializedView, is_temporary, or_replace);
    }
    if parser.eat_all("recursive view") {
        return create_recursive_view(parser, is_temporary, or_replace);
    }
    match parser.peek() {
        "table" if parser.eat("table") => create_table(parser, is_temporary),
        "view" if parser.eat("view") => {
            parser.create_relation(ObjectKind::View, is_temporary, or_replace)
        }
        "index" if parser.eat("index") => parser.create_index(is_unique, false),
        "schema" if parser.eat("schema") => create_schema(parser),
        "sequence" if parser.eat("sequence") => create_sequence(parser, is_temporary),
        "extension" if parser.eat("extension") => {
            let if_exists = parser.if_not_exists(false);
            let name = parser.label()?;
            parser.skip_until(&[])?;
            Ok(Ddl::CreateExtension { name, if_exists }.into())
        }
        "type" if parser.eat("type") => types::create_type(parser),
        "domain" if parser.eat("domain") => types::create_domain(parser),
        "publication" if parser.eat("publication") => publications::create(parser),
        "function" | "procedure" | "aggregate" | "operator" | "trigger" | "rule" | "policy" => {
            routines::create(parser, or_replace)
        }
        "cast" => parser.not_modelled(StatementKind::Create, "what the function of a cast reads"),
        "subscription" => {
            parser.not_modelled(StatementKind::Create, "what the subscription copies")
        }
        _ => parser.expected("a kind of object"),
    }
}

pub(crate) fn alter(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance();
    parser.eat("foreign");
    if parser.eat("table") {
        return parser.alter_relation(ObjectKind::Table);
    } else if parser.eat("view") {
        return parser.alter_relation(ObjectKind::View);
    } else if parser.eat_all("materialized view") {
        return parser.alter_relation(ObjectKind::MaterializedView);
    }
    let keyword = parser.peek();
    let class = object_class(parser)?;
    let if_exists = parser.eat_all("if exists");
    let object = object_name(parser, class, keyword)?;
    let to = if parser.eat_all("rename to") {
        NewName::Name(parser.label()?)
    } else if parser.eat_all("set schema") {
        NewName::Schema(parser.label()?)
    } else {
        return match class {
            ObjectClass::Type => types::alter(parser, object.name),
            ObjectClass::Publication => publications::alter(parser, object.name.first),
            ObjectClass::Policy => routines::alter_policy(parser, object),
            ObjectClass::Function | ObjectClass::Procedure => routines::alter(parser, object),
            ObjectClass::Sequence => alter_sequence(parser, object.name),
            ObjectClass::Index if parser.eat_all("attach partition") => {
                let parent = object.name;
                let child = parser.object_name()?;
                Ok(Ddl::AttachIndex { parent, child }.into())
            }
            _ => parser.inert(StatementKind::Alter),
        };
    };
    Ok(Ddl::Rename {
        object,
        if_exists,
        to,
    }
    .into())
}

pub(crate) fn drop(parser: &mut Parser) -> Parsed<Statement> {
    let keyword = parser.ahead(1);
    match keyword {
        "table" | "view" | "materialized" | "foreign" | "schema" | "index" => {
            parser.drop_relations()
        }
        "owned" => parser.not_modelled(StatementKind::Drop, "what the role owns"),
        "collation" => parser.not_modelled(StatementKind::Drop, "what CASCADE drops"),
        "database" => {
            parser.advance_by(2);
            parser.eat_all("if exists");
            let name = parser.label()?;
            parser.skip_until(&[])?;
            Ok(Ddl::DropDatabase(name).into())
        }
        _ => {
            parser.advance();
            let class = object_class(parser)?;
            Ok(Ddl::Drop(parser.drop_list(|parser| object_name(parser, class, keyword))?).into())
        }
    }
}

/// Reads the word after ALTER or DROP.
pub(crate) fn object_class(parser: &mut Parser) -> Parsed<ObjectClass> {
    let class = match parser.peek() {
        "schema" => ObjectClass::Namespace,
        "index" => ObjectClass::Index,
        "sequence" => ObjectClass::Sequence,
        "type" | "domain" => ObjectClass::Type,
        "function" | "aggregate" | "routine" => ObjectClass::Function,
        "procedure" => ObjectClass::Procedure,
        "operator" => ObjectClass::Operator,
        "trigger" => ObjectClass::Trigger,
        "rule" => ObjectClass::Rule,
        "policy" => ObjectClass::Policy,
        "publication" => ObjectClass::Publication,
        "extension" => ObjectClass::Extension,
        _ => return parser.expected("a kind of object"),
    };
    parser.advance();
    Ok(class)
}

/// A name, with what tells the object from others that have it: its parameters or its table.
pub(crate) fn object_name(
    parser: &mut Parser,
    class: ObjectClass,
    keyword: &str,
) -> Parsed<ObjectName> {
    let name = if class == ObjectClass::Operator {
        routines::operator_name(parser)?
    } else {
        parser.object_name()?
    };
    let mut object = ObjectName {
        may_be_procedure: keyword == "routine",
        ..ObjectName::new(class, name)
    };
    match class {
        ObjectClass::Trigger | ObjectClass::Rule | ObjectClass::Policy => {
            parser.expect("on")?;
            object.table = Some(parser.name()?);
        }
        ObjectClass::Function | ObjectClass::Procedure | ObjectClass::Operator
            if parser.peek() == "(" =>
        {
            object.parameters = Some(routines::parameters(parser)?);
        }
        _ => {}
    }
    Ok(object)
}

fn create_table(parser: &mut Parser, is_temporary: bool) -> Parsed<Statement> {
    let mut create = parser.create_head(ObjectKind::Table, is_temporary, false)?;
    create
        .elements
        .extend(parser.after("of", Parser::name)?.map(Element::OfType));
    create.elements.extend(
        parser
            .after("partition of", Parser::name)?
            .map(Element::PartitionOf),
    );
    create.elements.extend(parser.elements()?);
    create.bound = parser.partition_bound();
    if parser.eat("inherits") {
        create
            .elements
            .extend(parser.group(Parser::name)?.into_iter().map(Element::Parent));
    }
    let source = parser.source();
    let first_as = (parser.place()..source.end()).find(|&place| source.word(place) == "as");
    if first_as.is_some_and(|place| source.word(place + 1) == "execute") {
        parser.skip_rest()?;
        create.content = Content::Unknown("what EXECUTE runs");
    } else {
        parser.create_tail(&mut create)?;
    }
    Ok(Ddl::CreateRelation(create).into())
}

/// `CREATE RECURSIVE VIEW v (a) AS q` is `CREATE VIEW v AS WITH RECURSIVE v (a) AS (q) TABLE v`.
fn create_recursive_view(
    parser: &mut Parser,
    is_temporary: bool,
    or_replace: bool,
) -> Parsed<Statement> {
    let mut create = parser.create_head(ObjectKind::View, is_temporary, or_replace)?;
    let name = create.name.last();
    let columns = parser.group(Parser::ident)?;
    parser.skip_until(&["as"])?;
    parser.expect("as")?;
    let cte = Cte {
        name,
        columns,
        query: parser.query()?,
        traversals: Vec::new(),
    };
    create.content = Content::Query(Arc::new(Query {
        with: Some(With {
            is_recursive: true,
            ctes: vec![cte.into()],
        }),
        ..Body::Select(Box::new(Select::all_of(Name::single(name)))).into()
    }));
    Ok(Ddl::CreateRelation(create).into())
}

/// `CREATE SCHEMA s AUTHORIZATION role CREATE TABLE ... CREATE VIEW ... GRANT ...`. With no name, it has the role's.
fn create_schema(parser: &mut Parser) -> Parsed<Statement> {
    let if_exists = parser.if_not_exists(false);
    parser.eat("authorization");
    let name = parser.object_name()?;
    parser.after("authorization", Parser::label)?;
    let mut elements = Vec::new();
    loop {
        if parser.eat("grant") {
            parser.skip_until(&["to"])?;
            parser.skip_until(&["create"])?;
        } else if parser.peek() == "create" {
            elements.push(parser.nested(create)?);
        } else {
            return Ok(Ddl::CreateSchema {
                name,
                if_exists,
                elements,
            }
            .into());
        }
    }
}

fn create_sequence(parser: &mut Parser, is_temporary: bool) -> Parsed<Statement> {
    let if_exists = parser.if_not_exists(false);
    let name = parser.name()?;
    let owner = sequence_owner(parser)?.flatten();
    Ok(Ddl::CreateSequence {
        name,
        if_exists,
        is_temporary,
        owner,
    }
    .into())
}

fn alter_sequence(parser: &mut Parser, sequence: Name) -> Parsed<Statement> {
    Ok(match sequence_owner(parser)? {
        Some(owner) => Ddl::SetSequenceOwner { sequence, owner }.into(),
        None => Statement::Inert(StatementKind::Alter),
    })
}

/// Reads a sequence's options. Returns the column of its OWNED BY, if it has one, which `NONE` leaves empty.
fn sequence_owner(parser: &mut Parser) -> Parsed<Option<Option<Name>>> {
    parser.skip_until(&["owned", "create", "grant"])?;
    let column = parser.after("owned by", Parser::object_name)?;
    parser.skip_until(&["create", "grant"])?;
    Ok(column.map(|column| (column.parts > 1).then_some(column)))
}
