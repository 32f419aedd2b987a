//! Finds the strings that are secrets by where they stand: `password = '...'`, `aes_decrypt(card, '...')`.

use lineage_core::span::{TokenIndex, Tokens};
use smallvec::SmallVec;

use super::Source;
use super::render::is_keyword;
use crate::lex::TokenKind;
use crate::secrets;

/// The statement, or what stands between two brackets or between CASE and END.
#[derive(Default)]
struct Level {
    /// Where the part at hand starts. Commas, AND and the words of clauses end a part.
    part_start: TokenIndex,
    part_names_secret: bool,
    part_compares: bool,
    /// How many commas have been passed.
    item: usize,
    /// It holds a query or conditions, whose names say nothing of what is around it.
    has_clauses: bool,
    /// It is a CASE that has not come to its first WHEN.
    is_at_case_operand: bool,
    /// It is a `CASE password WHEN ...`.
    has_secret_case_operand: bool,
    /// It holds the arguments of a JSON function, whose strings may be keys.
    is_json_call: bool,
    /// The items that name a secret, as the second does in `(login, password)`.
    naming_items: SmallVec<[usize; 2]>,
    /// The items that are secret whatever they name: a cipher's key, or the value for a secret column.
    secret_items: SmallVec<[usize; 2]>,
    /// The `naming_items` of the list of columns that the rows at this level fill.
    secret_columns: SmallVec<[usize; 2]>,
}

impl Level {
    fn end_part(&mut self, end: TokenIndex, secret_parts: &mut Vec<Tokens>) {
        if (self.part_names_secret && self.part_compares) || self.secret_items.contains(&self.item)
        {
            secret_parts.push(Tokens {
                start: self.part_start,
                end,
            });
        }
        if self.part_names_secret && self.naming_items.len() < MAX_SECRET_COLUMNS {
            self.naming_items.push(self.item);
        }
        self.part_start = end + 1;
        self.part_names_secret = false;
        self.part_compares = false;
    }
}

/// It keeps the work linear.
const MAX_SECRET_COLUMNS: usize = 256;

impl Source {
    /// Whether the string at `place` is a secret as a whole.
    pub(super) fn is_secret_string(&self, place: TokenIndex) -> bool {
        let is_property =
            place >= 2 && self.word(place - 1) == "=" && self.kind(place - 2) == TokenKind::String;
        let has_secret_key = || match self.is_json_key(place - 2) {
            // The dots of `doc ->> '$.kind' = 'a'` do not make it a store's property.
            true => secrets::is_secret_key(&self.word(place - 2).replace('.', "_")),
            false => secrets::is_secret_key(self.word(place - 2)),
        };
        if (is_property && has_secret_key()) || self.is_program(place) {
            return true;
        }
        let parts = self.secret_parts.get_or_init(|| self.find_secret_parts());
        let part = parts.get(parts.partition_point(|part| part.end <= place));
        // `''`, the `'-'` of `md5(a || '-' || b)` and the key of `body ->> 'token'` give nothing away.
        part.is_some_and(|part| part.start <= place)
            && self.string(place).contains(char::is_alphanumeric)
            && !self.is_json_key(place)
    }

    /// Whether the token at `place` is the command of `COPY ... PROGRAM '...'`.
    pub(crate) fn is_program(&self, place: TokenIndex) -> bool {
        self.kind(place) == TokenKind::String
            && self.word(place.wrapping_sub(1)) == "program"
            && matches!(self.word(place.wrapping_sub(2)), "from" | "to")
    }

    /// Whether the string at `place` leads into a document: `body ->> 'a'`, `body['a']`, `json_extract(body, '$.a')`.
    fn is_json_key(&self, place: TokenIndex) -> bool {
        match self.word(place.wrapping_sub(1)) {
            "->" | "->>" | "#>" | "#>>" => true,
            "," => self.string(place).starts_with("$."),
            "[" => {
                let subject = place.wrapping_sub(2);
                let is_name = self.kind(subject).is_name() && !is_keyword(self.word(subject));
                is_name || matches!(self.word(subject), "]" | ")")
            }
            _ => false,
        }
    }

    /// The runs of tokens whose strings are secret. They ascend, and none overlaps another.
    fn find_secret_parts(&self) -> Vec<Tokens> {
        let mut parts = Vec::new();
        if !secrets::may_name_secret(&self.lower) {
            return parts;
        }
        let mut outer = Vec::new();
        let mut level = Level::default();
        for place in 0..self.end() {
            let before = self.word(place.wrapping_sub(1));
            match self.word(place) {
                "(" | "[" | "case" => {
                    let secret_items = match before {
                        "values" | "value" | "row" | "," | "=" => level.secret_columns.clone(),
                        function => secrets::key_arguments(function).into(),
                    };
                    let inner = Level {
                        part_start: place + 1,
                        secret_items,
                        is_at_case_operand: self.word(place) == "case",
                        is_json_call: before.contains("json"),
                        ..Level::default()
                    };
                    outer.push(std::mem::replace(&mut level, inner));
                }
                ")" | "]" | "end" => {
                    level.end_part(place, &mut parts);
                    let Some(around) = outer.pop() else { continue };
                    let inner = std::mem::replace(&mut level, around);
                    if matches!(self.word(place + 1), "values" | "value" | "select") {
                        level.secret_columns = inner.naming_items;
                    } else if !inner.has_clauses {
                        level.part_names_secret |= !inner.naming_items.is_empty();
                    }
                }
                "," => {
                    level.end_part(place, &mut parts);
                    level.item += 1;
                }
                "from" if before == "distinct" => level.part_compares = true,
                "when" => {
                    if std::mem::take(&mut level.is_at_case_operand) {
                        level.has_secret_case_operand = level.part_names_secret;
                    }
                    level.end_part(place, &mut parts);
                    level.has_clauses = true;
                    level.part_names_secret = level.has_secret_case_operand;
                    level.part_compares = level.has_secret_case_operand;
                }
                "and" | "or" | "then" | "else" => {
                    level.end_part(place, &mut parts);
                    level.has_clauses = true;
                }
                word @ ("select" | "from" | "where" | "set" | "on" | "having" | "by" | "join"
                | "returning" | "update" | ";") => {
                    level.end_part(place, &mut parts);
                    level.has_clauses = true;
                    level.item = 0;
                    level.secret_items.clear();
                    if word == "select" {
                        level.secret_items = level.secret_columns.clone();
                    }
                }
                "=" | "<>" | "!=" | "<=>" | ":=" | "=>" | "in" | "like" | "ilike" | "~~"
                | "default" => level.part_compares = true,
                word => {
                    let is_name = match self.kind(place) {
                        TokenKind::Word | TokenKind::QuotedName | TokenKind::Variable => true,
                        TokenKind::String => level.is_json_call || self.is_json_key(place),
                        _ => false,
                    };
                    // In `token.kind`, the word is a table's name.
                    if is_name && self.word(place + 1) != "." && secrets::is_secret_name(word) {
                        level.part_names_secret = true;
                        level.part_compares |= before == "as";
                    }
                }
            }
        }
        level.end_part(self.end(), &mut parts);
        outermost(parts)
    }
}

/// Those of `parts` that lie within no other, in order.
fn outermost(mut parts: Vec<Tokens>) -> Vec<Tokens> {
    parts.sort_by_key(|part| (part.start, std::cmp::Reverse(part.end)));
    parts.dedup_by(|later, earlier| later.start < earlier.end);
    parts
}
