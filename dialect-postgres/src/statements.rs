//! Tells statements apart, and reads those that are PostgreSQL's own and define nothing.

use dialect_common::lex::TokenKind;
use dialect_common::parse::skipped_kind;
use dialect_common::secrets::program_name;
use dialect_common::syntax::{
    Destination, ExportSource, Load, LoadSource, SessionCommand, Statement,
};
use dialect_common::{Parsed, Parser};
use lineage_core::result::StatementKind;
use lineage_core::span::Tokens;

use crate::{ddl, routines, session};

pub(crate) fn skips(head: &[&str]) -> Option<StatementKind> {
    let is_skipped = match head[0] {
        "select" | "with" | "insert" => false,
        "comment" => head[2] != "column",
        "grant" | "revoke" | "analyze" | "analyse" | "vacuum" | "checkpoint" | "close"
        | "cluster" | "deallocate" | "fetch" | "move" | "listen" | "unlisten" | "notify"
        | "load" | "lock" | "reassign" | "reindex" | "security" | "show" => true,
        "prepare" => head[1] == "transaction",
        "set" | "reset" => !head[1..3].iter().any(|word| session::is_followed(word)),
        "create" | "alter" | "drop" => ddl::is_skipped(head),
        command => command.starts_with('\\') && !session::COMMANDS.contains(&command),
    };
    is_skipped.then(|| skipped_kind(head))
}

pub(crate) fn statement(parser: &mut Parser) -> Parsed<Statement> {
    let statement = statement_for_server(parser)?;
    if !parser.eat("\\gset") {
        return Ok(statement);
    }
    let prefix = parser.source().typed(parser.place()).trim().to_owned();
    parser.skip_rest()?;
    Ok(Statement::FillClientVariables {
        statement: Box::new(statement),
        prefix,
    })
}

fn statement_for_server(parser: &mut Parser) -> Parsed<Statement> {
    let last = parser.source().end().saturating_sub(1);
    if parser.source().word(last) == "\\gexec" {
        return parser.not_modelled(
            StatementKind::Execute,
            "the SQL that this query builds for \\gexec",
        );
    }
    if let Some(path) = session::path_of_set_config(parser) {
        let query = Box::new(parser.query()?);
        return Ok(Statement::Session(SessionCommand::SetSearchPathBy(
            path, query,
        )));
    }
    match parser.peek() {
        _ if parser.is_at_statement() => parser.query_or_dml(),
        "create" => ddl::create(parser),
        "alter" => ddl::alter(parser),
        "drop" => ddl::drop(parser),
        "comment" if parser.eat_all("comment on column") => comment_on_column(parser),
        "copy" => copy(parser),
        "explain" => explain(parser),
        "prepare" => prepare(parser),
        "declare" => declare(parser),
        "truncate" => parser.truncate(),
        "refresh" => parser.refresh_materialized_view(),
        "call" => parser.call_statement(),
        "do" => routines::do_block(parser),
        "execute" => execute(parser),
        "import" => parser.not_modelled(StatementKind::Other, "the imported schema"),
        _ => session::statement(parser),
    }
}

/// What follows COMMENT ON COLUMN.
fn comment_on_column(parser: &mut Parser) -> Parsed<Statement> {
    let column = parser.name()?;
    parser.expect("is")?;
    let start = parser.place();
    parser.skip_rest()?;
    let text = Tokens {
        start,
        end: parser.place(),
    };
    Ok(Statement::CommentOnColumn { column, text })
}

fn prepare(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance();
    let name = parser.label()?;
    parser.skip_group();
    parser.expect("as")?;
    let start = parser.place();
    let statement = parser.inner_statement()?;
    Ok(Statement::Prepare {
        name,
        tokens: parser.since(start),
        statement,
    })
}

fn execute(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance();
    let name = parser.label()?;
    let using = if parser.peek() == "(" {
        parser.group(Parser::spanned)?
    } else {
        Vec::new()
    };
    Ok(Statement::Execute { name, using })
}

/// A cursor has the lineage of its query.
fn declare(parser: &mut Parser) -> Parsed<Statement> {
    parser.skip_until(&["for"])?;
    parser.expect("for")?;
    Ok(Statement::Wrapper {
        kind: StatementKind::Declare,
        statement: parser.inner_statement()?,
    })
}

fn explain(parser: &mut Parser) -> Parsed<Statement> {
    let source = parser.source();
    let start = parser.advance();
    if parser.peek() == "(" && !source.holds_query(parser.place()) {
        parser.skip();
    }
    while parser.eat_any(&["analyze", "analyse", "verbose"]) {}
    let turns_analyze_on = |place| {
        matches!(source.word(place), "analyze" | "analyse")
            && !matches!(
                source.word(place + 1).trim_matches('\''),
                "false" | "off" | "0"
            )
    };
    let runs = (start..parser.place()).any(turns_analyze_on);
    Ok(Statement::Explain {
        runs,
        statement: parser.inner_statement()?,
    })
}

fn copy(parser: &mut Parser) -> Parsed<Statement> {
    let kind = StatementKind::Copy;
    parser.advance();
    let source = if parser.eat("(") {
        let query = parser.statement()?;
        parser.close()?;
        ExportSource::Query(Box::new(query))
    } else {
        parser.eat("binary");
        let table = parser.name()?;
        let columns = parser.optional_idents()?;
        if parser.eat("from") {
            let locations = copy_location(parser)?.into_iter().collect();
            let mut load = Load::new(table, LoadSource::Locations(locations));
            load.fields = (!columns.is_empty()).then_some(columns);
            load.filter = parser.after("where", Parser::spanned)?;
            return Ok(Statement::Load {
                kind,
                database: None,
                loads: vec![load],
            });
        }
        ExportSource::Table(table, columns)
    };
    parser.expect("to")?;
    let destination = copy_location(parser)?.map(Destination::File);
    Ok(Statement::Export {
        kind,
        source,
        destination,
    })
}

/// The file or program of a COPY, or `None` for the client. Reads the options after it.
fn copy_location(parser: &mut Parser) -> Parsed<Option<String>> {
    let is_output = parser.source().word(parser.place().wrapping_sub(1)) == "to";
    let is_program = parser.eat("program");
    let location = match parser.kind() {
        // The pipe keeps what one `gzip` is given apart from what another gives.
        TokenKind::String if is_program && is_output => {
            Some(format!("| {}", program_name(&parser.string()?)))
        }
        TokenKind::String if is_program => Some(program_name(&parser.string()?)),
        TokenKind::String => Some(parser.string()?),
        TokenKind::End => return parser.expected("a file, STDIN or STDOUT"),
        _ if parser.eat_any(&["stdin", "stdout", "pstdin", "pstdout"]) => None,
        // psql's `\copy t FROM data/t.csv` needs no quotes.
        _ => {
            let start = parser.advance();
            while parser.source().is_adjacent(parser.place()) {
                parser.advance();
            }
            Some(parser.source().typed_run(parser.since(start)).to_owned())
        }
    };
    parser.skip_until(&["where"])?;
    Ok(location)
}
