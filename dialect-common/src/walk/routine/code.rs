//! What the schema keeps of a routine, so that each call can run it.

use std::sync::{Arc, OnceLock};

use lineage_core::diagnostics::{Category, Diagnostic};
use lineage_core::name::RelationName;
use lineage_core::naming::SearchPath;
use lineage_core::result::BodyKind;
use lineage_core::routine::{Effect, Leaf, LeafPart, Texts};
use lineage_core::schema::{ObjectClass, ObjectId, Schema};
use lineage_core::span::{Text, Tokens};
use lineage_core::trace::Stored;

use crate::Tree;
use crate::body::{Block, BodyReader, Command};
use crate::lex::{Lexical, TokenKind};
use crate::source::Source;
use crate::syntax::{BodyDef, BodyText, Language, Spanned};
use crate::walk::Walker;

/// The [`Code`](lineage_core::schema::Code) of a function, procedure, trigger, rule or event.
pub(crate) struct RoutineCode {
    pub body: RoutineBody,
    pub file: Option<Arc<str>>,
    pub lexical: Lexical,
    /// The search path under which it was defined.
    pub path: SearchPath,
    /// The text of each parameter's default.
    pub defaults: Vec<Texts>,
    pub firing: Firing,
    /// Its body is plain SQL, whose last statement gives the result.
    pub is_sql: bool,
    /// The server looks the body's names up once, when it is defined.
    pub binds_at_once: bool,
    /// For such a body, what it did then.
    pub bound: OnceLock<BoundBody>,
    /// Running it may change the schema or a user variable.
    changes_session: bool,
}

pub(crate) enum RoutineBody {
    Read(Block),
    /// In C, or built in.
    Native,
    /// In this language, which is not read.
    Unread(String),
    /// That of the function of this name, which a trigger runs.
    OfFunction(Vec<String>),
}

/// What a trigger or a rule says besides its body.
#[derive(Default)]
pub(crate) struct Firing {
    /// WHEN, or a rule's WHERE.
    pub condition: Option<Tree>,
    /// What its function finds in TG_ARGV.
    pub arguments: Vec<String>,
    pub old_table: Option<String>,
    pub new_table: Option<String>,
    /// `PRECEDES name`, or with false `FOLLOWS name`.
    pub neighbour: Option<(bool, String)>,
}

/// The summary of a body that binds at once, with the names that its objects had then.
pub(crate) struct BoundBody {
    pub summary: Effect,
    pub names: Vec<(ObjectId, RelationName)>,
}

impl RoutineCode {
    pub fn of(schema: &Schema, id: ObjectId) -> Option<Arc<Self>> {
        schema[id].code.clone()?.downcast().ok()
    }

    /// How much is known of the body of `id`.
    pub fn kind_of(schema: &Schema, id: ObjectId) -> BodyKind {
        match Self::of(schema, id).as_ref().map(|code| &code.body) {
            Some(RoutineBody::Read(_) | RoutineBody::OfFunction(_)) => BodyKind::Read,
            Some(RoutineBody::Unread(_)) => BodyKind::Unread,
            Some(RoutineBody::Native) => BodyKind::Native,
            None => BodyKind::Unknown,
        }
    }
}

impl BoundBody {
    /// The summary under today's names, if any has changed. Otherwise the body can be run again as it is written.
    ///
    /// `table` is that of a rule, whose columns are also the fields of NEW and OLD.
    pub fn after_renames(&self, schema: &Schema, table: Option<ObjectId>) -> Option<Effect> {
        if self
            .names
            .iter()
            .all(|(id, name)| schema[*id].name == *name)
        {
            return None;
        }
        let was_named = |class, owner, name: &str| {
            let is_it = |(id, old): &&(ObjectId, RelationName)| {
                schema[*id].class() == class && schema[*id].owner == owner && old.table() == name
            };
            self.names.iter().find(is_it).map(|&(id, _)| id)
        };
        let rename = |leaf: &Leaf| {
            let mut leaf = leaf.clone();
            let mut relation = table.filter(|_| leaf.is_parameter());
            if let Some(&(id, _)) = self
                .names
                .iter()
                .find(|(id, old)| *old == leaf.stored.name && schema[*id].relation().is_some())
            {
                relation = Some(id);
                leaf.stored = schema.stored(id);
            }
            if let (Some(_), LeafPart::Column(name)) = (relation, &leaf.part)
                && let Some(column) = was_named(ObjectClass::Column, relation, name)
            {
                leaf.part = LeafPart::Column(schema[column].name.table().into());
            }
            leaf
        };
        let mut summary = self.summary.clone();
        summary.map_flows(|flow| flow.renamed(rename));
        for (stored, mut write) in std::mem::take(&mut summary.writes) {
            let leaf_of = |part| {
                rename(&Leaf {
                    stored: Stored::clone(&stored),
                    part,
                })
            };
            write.columns = write
                .columns
                .into_iter()
                .map(|(part, flow)| (leaf_of(part).part, flow))
                .collect();
            summary.writes.insert(leaf_of(LeafPart::Rows).stored, write);
        }
        summary.reads.clear();
        summary.refusals.clear();
        Some(summary)
    }
}

/// Whether a query or a write could run code of `schema` that changes the session.
pub fn changes_session(schema: &Schema) -> bool {
    schema.objects().any(|(id, object)| {
        object.class() != ObjectClass::Event
            && RoutineCode::of(schema, id).is_some_and(|code| code.changes_session)
    })
}

impl Walker<'_> {
    /// The code of a routine that this statement defines. With no body, it is in a shared library.
    pub(crate) fn routine_code(&self, body: Option<&BodyDef>) -> RoutineCode {
        let mut code = RoutineCode {
            body: RoutineBody::Native,
            file: self.client.file.clone(),
            lexical: self.client.lexical,
            path: self.session.search_path.clone(),
            defaults: Vec::new(),
            firing: Firing::default(),
            is_sql: false,
            binds_at_once: false,
            bound: OnceLock::new(),
            changes_session: false,
        };
        let Some(body) = body else {
            return code;
        };
        let within_string;
        let (source, tokens) = match body.text {
            BodyText::Inline(tokens) => (&**self.source, tokens),
            BodyText::InString(place) => {
                within_string = self.source.within_string(place);
                (
                    &within_string,
                    Tokens {
                        start: 0,
                        end: within_string.end(),
                    },
                )
            }
        };
        code.body = self.read_body(body.language, source, tokens);
        code.is_sql = body.language == Language::Sql;
        code.binds_at_once = code.is_sql && matches!(body.text, BodyText::Inline(_));
        code.changes_session = (tokens.start..tokens.end).any(|place| {
            source.kind(place) == TokenKind::Variable
                || matches!(
                    source.word(place),
                    "create" | "alter" | "drop" | "execute" | "cron" | "set_config"
                )
        });
        code
    }

    /// The body of a trigger function that is built in, if the dialect can spell out what it does.
    pub(crate) fn built_in_trigger_body(
        &self,
        function: &str,
        arguments: &[String],
    ) -> Option<RoutineBody> {
        let text = self.dialect.built_in_trigger(function, arguments)?;
        let source = Source::built(&text, self.source.start(), self.client.lexical, self.rules);
        Some(self.read_body(
            Language::Procedural,
            &source,
            Tokens {
                start: 0,
                end: source.end(),
            },
        ))
    }

    /// A condition of this statement as a tree of its own, which a run can walk.
    pub(crate) fn condition_tree(&self, condition: &Spanned) -> Option<Tree> {
        let mut reader = BodyReader::new(
            self.source,
            condition.tokens,
            self.dialect,
            self.settings.limits,
        );
        reader.expression_to(condition.tokens.end).ok()
    }

    fn read_body(&self, language: Language, source: &Source, tokens: Tokens) -> RoutineBody {
        let limits = self.settings.limits;
        let mut reader = BodyReader::new(source, tokens, self.dialect, limits);
        let block = match language {
            Language::Native => return RoutineBody::Native,
            Language::Other(name) => {
                return RoutineBody::Unread(self.source.identifier(name).into_owned());
            }
            _ if (tokens.end - tokens.start) as usize > limits.tokens => {
                let message = format!(
                    "the body has more than {} tokens, the limit `tokens`",
                    limits.tokens
                );
                Err(Diagnostic::new(
                    Category::LimitExceeded,
                    message,
                    source.spans(&[tokens.start])[0],
                ))
            }
            Language::Sql => reader.sql_body(),
            Language::Procedural => self.dialect.body(&mut reader),
        };
        RoutineBody::Read(block.unwrap_or_else(|error| Block {
            commands: vec![Command::Unreadable(error)],
            ..Block::default()
        }))
    }
}
