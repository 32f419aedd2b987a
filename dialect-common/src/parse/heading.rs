//! What the first words of a statement say, for one that is skipped unread or that cannot be parsed.

use lineage_core::result::StatementKind;
use lineage_core::span::TokenIndex;

use crate::lex::TokenKind;
use crate::source::Source;
use crate::syntax::Name;

/// Words that may stand between CREATE, ALTER or DROP and the kind of object.
const MODIFIERS: &[&str] = &[
    "or",
    "replace",
    "global",
    "local",
    "temp",
    "temporary",
    "unlogged",
    "recursive",
    "foreign",
    "constraint",
    "external",
    "unique",
    "fulltext",
    "spatial",
    "ignore",
    "online",
    "json",
    "relational",
    "duality",
];

/// As much of a statement as its first words tell.
#[derive(Debug)]
pub struct Heading {
    pub kind: StatementKind,
    /// The relations that it would have defined or changed. After a failure, their columns cannot be trusted.
    pub relations: Vec<ChangedRelation>,
}

#[derive(Clone, Copy, Debug)]
pub enum ChangedRelation {
    Created { name: Name, is_temporary: bool },
    Altered(Name),
}

impl Heading {
    pub fn of(source: &Source) -> Self {
        let verb = source.word(0);
        let object = object_place(source);
        let kind = statement_kind(verb, source.word(object), source.word(object + 1));
        let mut place = object + 1 + u32::from(source.word(object) == "materialized");
        while matches!(source.word(place), "if" | "not" | "exists" | "only") {
            place += 1;
        }
        let name = name_at(source, place);
        let mut relations = Vec::new();
        match kind {
            StatementKind::CreateTable
            | StatementKind::CreateView
            | StatementKind::CreateMaterializedView => {
                let is_temporary =
                    (1..object).any(|place| matches!(source.word(place), "temp" | "temporary"));
                relations.extend(name.map(|name| ChangedRelation::Created { name, is_temporary }));
            }
            StatementKind::AlterTable | StatementKind::AlterView => {
                relations.extend(name.map(ChangedRelation::Altered))
            }
            StatementKind::RenameTable => {
                let later = (place..source.end()).filter(|&comma| source.word(comma) == ",");
                let names = name
                    .into_iter()
                    .chain(later.filter_map(|comma| name_at(source, comma + 1)));
                relations.extend(names.map(ChangedRelation::Altered));
            }
            _ => {}
        }
        Self { kind, relations }
    }
}

/// The kind of a statement that is skipped, whose first words are `head`.
pub fn skipped_kind(head: &[&str]) -> StatementKind {
    match head[0] {
        "create" if head[1] == "database" => StatementKind::CreateSchema,
        "create" => StatementKind::Create,
        "alter" => StatementKind::Alter,
        "drop" => StatementKind::Drop,
        verb @ ("grant" | "revoke" | "comment" | "begin" | "start" | "commit" | "rollback"
        | "set" | "reset") => statement_kind(verb, "", ""),
        _ => StatementKind::Other,
    }
}

/// Where the word for the kind of object is, as in `CREATE OR REPLACE DEFINER = me@host VIEW`.
fn object_place(source: &Source) -> TokenIndex {
    let mut place = 1;
    loop {
        place += match source.word(place) {
            "definer" | "algorithm" | "sql" => 3,
            "(" | ")" => 1,
            _ if source.kind(place) == TokenKind::Variable => 1,
            word if MODIFIERS.contains(&word) => 1,
            _ => return place,
        };
    }
}

fn name_at(source: &Source, first: TokenIndex) -> Option<Name> {
    let is_name = |place| matches!(source.kind(place), TokenKind::Word | TokenKind::QuotedName);
    let mut name = Name::single(first);
    while source.word(name.last() + 1) == "." && is_name(name.last() + 2) {
        name.parts += 1;
    }
    is_name(first).then_some(name)
}

fn statement_kind(verb: &str, object: &str, after_object: &str) -> StatementKind {
    use StatementKind as Kind;
    match (verb, object) {
        ("select" | "with" | "values" | "table" | "(", _) => Kind::Select,
        ("insert", _) => Kind::Insert,
        ("replace", _) => Kind::Replace,
        ("update", _) => Kind::Update,
        ("delete", _) => Kind::Delete,
        ("merge", _) => Kind::Merge,
        ("truncate", _) => Kind::Truncate,
        ("copy", _) => Kind::Copy,
        ("load", _) => Kind::Load,
        ("export", _) => Kind::Export,
        ("refresh", _) => Kind::RefreshMaterializedView,
        ("submit", _) => Kind::SubmitTask,
        ("create", "table") => Kind::CreateTable,
        ("create", "view") => Kind::CreateView,
        ("create", "materialized") => Kind::CreateMaterializedView,
        ("create", "function") => Kind::CreateFunction,
        ("create", "procedure") => Kind::CreateProcedure,
        ("create", "aggregate") => Kind::CreateAggregate,
        ("create", "trigger") => Kind::CreateTrigger,
        ("create", "rule") => Kind::CreateRule,
        ("create", "event") => Kind::CreateEvent,
        ("create", "type") => Kind::CreateType,
        ("create", "schema" | "database") => Kind::CreateSchema,
        ("create", "index") => Kind::CreateIndex,
        ("create", "pipe") => Kind::CreatePipe,
        ("create", "routine") if after_object == "load" => Kind::CreateRoutineLoad,
        ("create", _) => Kind::Create,
        ("alter", "table") => Kind::AlterTable,
        ("alter", "view" | "materialized") => Kind::AlterView,
        ("alter", _) => Kind::Alter,
        ("rename", _) => Kind::RenameTable,
        ("drop", "table" | "tables") => Kind::DropTable,
        ("drop", "view" | "materialized") => Kind::DropView,
        ("drop", "schema" | "database") => Kind::DropSchema,
        ("drop", _) => Kind::Drop,
        ("explain" | "describe" | "desc" | "trace", _) => Kind::Explain,
        ("prepare", _) => Kind::Prepare,
        ("execute", _) => Kind::Execute,
        ("declare", _) => Kind::Declare,
        ("call", _) => Kind::Call,
        ("do", _) => Kind::Do,
        ("set" | "reset", _) => Kind::Set,
        ("use", _) => Kind::Use,
        ("begin" | "start", _) => Kind::Begin,
        ("commit" | "end", _) => Kind::Commit,
        ("rollback" | "abort", _) => Kind::Rollback,
        ("grant", _) => Kind::Grant,
        ("revoke", _) => Kind::Revoke,
        ("comment", _) => Kind::Comment,
        _ => Kind::Other,
    }
}
