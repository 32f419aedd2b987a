//! SQL in a string, as far as its text follows from constants.
//!
//! Each computed piece is spelled as a mark and its number. Where a value stands, that becomes a string, which the
//! walk gives the piece's sources. Anywhere else it is a name, and all that has such a name is left out.

use lineage_core::diagnostics::{Category, Diagnostic};
use lineage_core::name::RelationName;
use lineage_core::result::{Action, StatementKind, Status};
use lineage_core::routine::{Effect, Flow, Leaf, LeafPart, Piece, Template, Texts, Variable};
use lineage_core::schema::{RefusalKind, SchemaChange};
use lineage_core::span::{Span, TokenIndex, Tokens};
use lineage_core::trace::{Storage, Stored};

use super::execute::Walked;
use super::{Given, Outcome, Run, Shape};
use crate::Tree;
use crate::body::{BodyReader, Command, NameConflict, Rows};
use crate::lex::TokenKind;
use crate::source::Source;

/// It stands on both sides of the number of a computed piece.
pub(crate) const PIECE_MARK: char = '…';

/// The indexes of the computed pieces in a token.
pub(crate) fn pieces_in(token: &str) -> impl Iterator<Item = usize> {
    let numbers = token.split(PIECE_MARK).skip(1).step_by(2);
    numbers.filter_map(|number| number.parse::<usize>().ok()?.checked_sub(1))
}

/// One of the strings that dynamic SQL can be, parsed.
struct Built {
    commands: Vec<Command>,
    /// The sources of its computed pieces.
    pieces: Vec<Flow>,
    has_blank: bool,
}

impl Built {
    /// Whether all of it can be parsed, or would be with a computed clause in it.
    fn is_sql(&self) -> bool {
        self.commands.iter().all(|command| match command {
            Command::Run(Rows::Sql(tree), _) => {
                tree.statement().is_some() || has_computed_name(tree.source())
            }
            _ => false,
        })
    }
}

impl Run<'_, '_> {
    /// Runs `texts` as all of a body, for the statement at `span`.
    pub fn finish_with_dynamic(
        mut self,
        texts: &Texts,
        using: Vec<Variable>,
        span: Span,
    ) -> Outcome {
        let given = self.dynamic(texts, using, span);
        self.effect.result = given.value;
        self.effect.rows = given.rows;
        self.finish()
    }

    /// Runs each of the strings that `texts` can be, for the statement at `span`.
    pub(super) fn dynamic(&mut self, texts: &Texts, using: Vec<Variable>, span: Span) -> Given {
        self.effect.uses_texts = true;
        let conflict = std::mem::replace(&mut self.variables.conflict, NameConflict::UseColumn);
        let mut strings: Vec<Built> = texts
            .alternatives
            .iter()
            .map(|template| self.build(template, span))
            .collect();
        // A blank where a name must stand would fail on the server too, and costs no other way its result.
        if strings.iter().any(Built::is_sql) {
            strings.retain(|string| string.is_sql() || !string.has_blank);
        }
        let is_guarded = usize::from(strings.len() > 1);
        self.conditions += is_guarded;
        let mut results = Effect::default();
        let earlier_refusals = self.effect.refusals.len();
        self.seeing_only(0, |run| {
            for (index, variable) in using.into_iter().enumerate() {
                run.variables
                    .declare(&format!("${}", index + 1), None, Shape::Any, None, variable);
            }
            let before = run.variables.state.clone();
            let mut after = None;
            for string in strings {
                run.resume(Some(before.clone()));
                let given = run.run_string(string);
                results.absorb(&Effect {
                    result: given.value,
                    rows: given.rows,
                    ..Effect::default()
                });
                run.join_into(&mut after);
            }
            run.resume(after.or(Some(before)));
        });
        // The server parses a string only when it runs, and this may not be a text that it ever has.
        for (mut refusal, span) in self.effect.refusals.split_off(earlier_refusals) {
            if refusal.kind == RefusalKind::Malformed {
                refusal.kind = RefusalKind::Suspected;
            }
            self.effect.refusals.insert((refusal, span));
        }
        self.conditions -= is_guarded;
        self.variables.conflict = conflict;
        Given {
            value: results.result,
            rows: results.rows,
            texts: Vec::new(),
            span: Some(span),
        }
    }

    fn build(&mut self, template: &Template, span: Span) -> Built {
        let mut text = String::new();
        let mut pieces: Vec<(Flow, bool)> = Vec::new();
        for piece in &template.pieces {
            match piece {
                Piece::Known(known) => text.push_str(known),
                Piece::Computed { flow, is_number } => {
                    pieces.push((flow.clone().unwrap_or_default(), *is_number));
                    text.push_str(&format!("{PIECE_MARK}{}{PIECE_MARK}", pieces.len()));
                }
            }
        }
        self.environment.session.afford(text.len() / 16);
        let source = self.with_values_quoted(&text, &pieces, span);
        Built {
            commands: self.statements_of(&source),
            pieces: pieces.into_iter().map(|(flow, _)| flow).collect(),
            has_blank: template.has_blank,
        }
    }

    fn run_string(&mut self, string: Built) -> Given {
        let outer = std::mem::replace(&mut self.variables.pieces, string.pieces);
        let mut given = Given::default();
        for command in string.commands {
            match command {
                Command::Run(Rows::Sql(tree), _) if has_computed_name(tree.source()) => {
                    given = self.with_computed_names(tree)
                }
                Command::Run(Rows::Sql(tree), _) => given = self.statement(&tree, None),
                Command::Unreadable(error) => self.unreadable(&error),
                _ => {}
            }
        }
        self.variables.pieces = outer;
        given
    }

    fn statements_of(&self, source: &Source) -> Vec<Command> {
        let tokens = Tokens {
            start: 0,
            end: source.end(),
        };
        let mut reader = BodyReader::new(
            source,
            tokens,
            self.environment.dialect,
            self.environment.settings.limits,
        );
        reader.sql_body().map_or_else(
            |error| vec![Command::Unreadable(error)],
            |block| block.commands,
        )
    }

    fn built_source(&self, text: &str, span: Span) -> Source {
        Source::built(
            text,
            span,
            self.environment.client.lexical,
            self.environment.dialect.rules(),
        )
    }

    /// `text`, with quotes around each piece that stands alone where a value does.
    fn with_values_quoted(&self, text: &str, pieces: &[(Flow, bool)], span: Span) -> Source {
        let source = self.built_source(text, span);
        let mut quoted = text.to_owned();
        for place in (0..source.end()).filter(|&place| is_lone_piece(&source, place)) {
            let word = source.word(place);
            let is_value = match pieces_in(word).next().and_then(|index| pieces.get(index)) {
                Some((_, true)) => !matches!(source.word(place.wrapping_sub(1)), "." | "by"),
                Some((_, false)) => is_place_of_value(&source, place),
                None => false,
            };
            if is_value {
                quoted = quoted.replacen(word, &format!("'{word}'"), 1);
            }
        }
        if quoted.len() == text.len() {
            source
        } else {
            self.built_source(&quoted, span)
        }
    }

    /// Reports what a statement does besides what has a computed name. Its DDL cannot be followed.
    fn with_computed_names(&mut self, mut tree: Tree) -> Given {
        let span = tree.source().start();
        let mut patterns = computed_names(tree.source());
        // A piece that is a whole clause, as in `'SELECT a FROM t ' || rest`, is best left out.
        if tree.statement().is_none() {
            let source = tree.source();
            let kept = (0..source.end())
                .filter(|&place| !is_lone_piece(source, place))
                .map(|place| source.typed(place));
            let shorter = self.built_source(&kept.collect::<Vec<_>>().join(" "), span);
            if let Some(Command::Run(Rows::Sql(shorter), _)) = self.statements_of(&shorter).pop() {
                tree = if shorter.statement().is_some() {
                    shorter
                } else {
                    tree
                };
            }
        }
        let attempt = self.environment.session.attempt();
        let walked = self.walk(&tree, |walker, statement| walker.walk_statement(statement));
        // In `'ALTER SCHEMA app RENAME TO ' || name`, what matters is not what is computed.
        if self.environment.session.changes_what_exists(&attempt) {
            patterns = "*".into();
        }
        self.environment.session.end_attempt(attempt, false);
        // GRANT and its like carry no lineage, whatever they name.
        if walked.status == Status::Skipped {
            return Given::default();
        }
        let mut effect = walked.effect;
        let is_computed =
            |name: &RelationName| name.parts().iter().any(|part| part.contains(PIECE_MARK));
        let is_named = |leaf: &Leaf| {
            !is_computed(&leaf.stored.name)
                && !matches!(&leaf.part, LeafPart::Column(name) if name.contains(PIECE_MARK))
        };
        effect.map_flows(|flow| flow.filtered(|leaf, _| is_named(leaf)));
        effect.writes.retain(|stored, write| {
            write.columns.retain(|part, _| {
                is_named(&Leaf {
                    stored: stored.clone(),
                    part: part.clone(),
                })
            });
            !is_computed(&stored.name)
        });
        effect.reads.retain(|name| !is_computed(name));
        effect.files.retain(|listed| !is_computed(&listed.file));
        effect.calls.retain(|call| !is_computed(&call.routine));
        effect
            .references
            .retain(|endpoint, _| !endpoint.to_string().contains(PIECE_MARK));
        effect.diagnostics.clear();
        // What is left out may be what a name needs: `'SELECT b FROM t ' || joins`.
        for (mut refusal, span) in std::mem::take(&mut effect.refusals) {
            if !refusal.message.contains(PIECE_MARK) && refusal.kind != RefusalKind::Malformed {
                refusal.kind = RefusalKind::Suspected;
                effect.refusals.insert((refusal, span));
            }
        }
        effect.variables.clear();
        effect.result = None;
        for change in std::mem::take(&mut effect.changes) {
            let leaves_columns = matches!(
                change.action,
                Action::CreateRoutine { .. }
                    | Action::DropRoutine { .. }
                    | Action::DropConstraint { .. }
                    | Action::Inherit { .. }
                    | Action::Disinherit { .. }
                    | Action::DropSchema
                    | Action::RenameSchema { .. }
            );
            if !is_computed(&change.relation) && !leaves_columns {
                let storage = if change.temporary {
                    Storage::Temporary
                } else {
                    Storage::Permanent
                };
                let session = &mut *self.environment.session;
                let id = session.schema.relation_id(&Stored {
                    name: change.relation,
                    storage,
                });
                effect
                    .changes
                    .extend(session.apply(SchemaChange::Forget(id)).changes);
            }
        }
        let walked = Walked::<()> {
            output: None,
            effect,
            kind: StatementKind::Execute,
            status: Status::Partial,
        };
        let given = self.take_effect(&tree, walked);
        let message = "SQL that is built from a computed name or clause is not analysed in full";
        let mut gap = Diagnostic::new(Category::NotModelled, message.into(), span);
        gap.reference = Some(patterns);
        self.add_gap(gap);
        given
    }
}

/// The words of `source` that have a computed piece, each with a `*` in its place: `events_* *`.
fn computed_names(source: &Source) -> String {
    let mut patterns = Vec::new();
    for place in (0..source.end()).filter(|&place| source.kind(place) != TokenKind::String) {
        let word = source.identifier(place);
        let pattern = word
            .split(PIECE_MARK)
            .step_by(2)
            .collect::<Vec<_>>()
            .join("*");
        if word.contains(PIECE_MARK) && !patterns.contains(&pattern) {
            patterns.push(pattern);
        }
    }
    patterns.join(" ")
}

fn has_computed_name(source: &Source) -> bool {
    (0..source.end()).any(|place| {
        source.kind(place) != TokenKind::String && source.word(place).contains(PIECE_MARK)
    })
}

/// Whether the token at `place` is one piece and nothing else.
fn is_lone_piece(source: &Source, place: TokenIndex) -> bool {
    let number = source
        .word(place)
        .strip_prefix(PIECE_MARK)
        .and_then(|rest| rest.strip_suffix(PIECE_MARK));
    number.is_some_and(|number| number.parse::<usize>().is_ok())
}

/// Whether any text at `place` would be a value: `a = …`, `LIMIT …`, `IN (1, …)`. After SELECT or WHERE it is SQL.
fn is_place_of_value(source: &Source, place: TokenIndex) -> bool {
    if place == 0 || matches!(source.word(place + 1), "(" | ".") {
        return false;
    }
    match source.word(place - 1) {
        "=" | "<" | ">" | "<=" | ">=" | "<>" | "!=" | "+" | "-" | "/" | "||" => true,
        // `CREATE TABLE t LIKE u` names a table.
        "like" => {
            source.word(0) != "create" || (1..place).any(|earlier| source.word(earlier) == "select")
        }
        "limit" | "offset" | "ilike" | "between" | "interval" => true,
        "and" => place > 2 && source.word(place - 3) == "between",
        "(" | "," => {
            let mut depth = 0;
            for earlier in (1..place).rev() {
                match source.word(earlier) {
                    ")" => depth += 1,
                    "(" if depth == 0 => {
                        return matches!(source.word(earlier - 1), "in" | "values");
                    }
                    "(" => depth -= 1,
                    "limit" if depth == 0 => return true,
                    "select" if depth == 0 => return false,
                    _ => {}
                }
            }
            false
        }
        _ => false,
    }
}
