//! Reads where a part of a value is, from the keys and paths that SQL writes.

use lineage_core::data_type::TypeFamily;
use lineage_core::fields::{FieldPath, Key};
use lineage_core::span::TokenIndex;

use crate::fields::PathSyntax;
use crate::lex::TokenKind;
use crate::syntax::{Callee, Expr, PrefixKind};
use crate::walk::Walker;
use crate::walk::routine::PIECE_MARK;

/// Where a part of a value is, as far as that is certain.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Location {
    pub keys: Vec<Key>,
    /// The part is just the one at `keys`. Otherwise it is somewhere within that, as for `doc -> 'a' -> computed`.
    pub is_exact: bool,
    /// It has a step such as `[*]`, so that MySQL gives an array of what it finds.
    pub gives_several: bool,
}

impl Location {
    /// The whole value.
    pub const WHOLE: Self = Self {
        keys: Vec::new(),
        is_exact: true,
        gives_several: false,
    };

    /// Anywhere in the value.
    pub const UNKNOWN: Self = Self {
        keys: Vec::new(),
        is_exact: false,
        gives_several: false,
    };

    pub fn of(key: Key) -> Self {
        Self {
            keys: vec![key],
            is_exact: true,
            gives_several: false,
        }
    }

    /// Goes on to the part at `next` within this one.
    pub fn extend(&mut self, next: Self) {
        if self.is_exact {
            self.keys.extend(next.keys);
            self.is_exact = next.is_exact;
            self.gives_several |= next.gives_several;
        }
    }

    /// The same, where an array may stand before any key.
    fn through_arrays(mut self) -> Self {
        let mut keys = Vec::with_capacity(self.keys.len() * 2);
        for key in self.keys {
            if key != Key::Element && keys.last() != Some(&Key::Element) {
                keys.push(Key::Element);
            }
            keys.push(key);
        }
        self.keys = keys;
        self
    }

    /// Its path, if it is all of one field. `$.items[0].sku` is only one of the `sku` that `items` has.
    pub fn whole_field(&self) -> Option<FieldPath> {
        let names: Option<FieldPath> = self.keys.iter().map(|key| key.name().cloned()).collect();
        names.filter(|path| self.is_exact && !path.is_whole())
    }

    /// The key `text`.
    pub fn of_text(text: &str) -> Self {
        // A template, a placeholder or a computed piece of dynamic SQL may stand for any key.
        if text.contains(['{', '%', PIECE_MARK]) {
            return Self::UNKNOWN;
        }
        match is_number(text) {
            true => Self::of(Key::Element),
            false => Self::of(Key::Name(text.into())),
        }
    }
}

impl Walker<'_> {
    /// Where `expr`, which is written in `syntax`, leads.
    pub(super) fn location(&mut self, expr: &Expr, syntax: PathSyntax) -> Location {
        match syntax {
            PathSyntax::Key => self.key(expr),
            PathSyntax::Keys => {
                let Some(keys) = self.listed_keys(expr) else {
                    return Location::UNKNOWN;
                };
                let mut location = Location::WHOLE;
                for key in keys {
                    location.extend(key);
                }
                location
            }
            PathSyntax::JsonPath => match self.constant_string(expr) {
                Some(text) if self.rules.resolution.lax_json_paths && !text.contains("strict ") => {
                    json_path(&text).through_arrays()
                }
                Some(text) => json_path(&text),
                None => Location::UNKNOWN,
            },
        }
    }

    /// Where the JSON path that is the string at `place` leads.
    pub(super) fn json_path_at(&mut self, place: TokenIndex) -> Location {
        self.location(&Expr::Literal(place), PathSyntax::JsonPath)
    }

    /// Each key of `'{a,b}'` or `ARRAY['a', 'b']`, unless the array is computed.
    pub(super) fn listed_keys(&mut self, expr: &Expr) -> Option<Vec<Location>> {
        if let Expr::Call(call) = self.without_casts(expr)
            && let Callee::Implied("array") = call.callee
        {
            return Some(call.args.iter().map(|key| self.key(key)).collect());
        }
        let text = self.constant_string(expr)?;
        let list = text.trim().strip_prefix('{')?.strip_suffix('}')?;
        let mut keys = Vec::new();
        for element in list.split_terminator(',').map(str::trim) {
            let unquoted = element
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'));
            let key = unquoted.unwrap_or(element);
            // A comma within quotes has been split at, and an escape has not been read.
            if key.contains(['"', '\\']) {
                return None;
            }
            keys.push(Location::of_text(key));
        }
        Some(keys)
    }

    /// The text of `expr`, if it is a string that a result may show. A masked one would be given away by a path.
    pub(super) fn constant_string(&self, expr: &Expr) -> Option<String> {
        let &Expr::Literal(place) = self.without_casts(expr) else {
            return None;
        };
        let is_string = |place| self.source.kind(place) == TokenKind::String;
        // `'a' 'b'` is one string of two tokens.
        let is_shown =
            is_string(place) && !is_string(place + 1) && self.source.mask_of(place).is_none();
        // Not every escape is read: `E'\x61'` is a.
        (is_shown && !self.source.word(place).contains('\\'))
            .then(|| self.source.string(place).into())
    }

    /// `'a'` for `'a'::text`, as dumps write it. A cast such as that of `'abc'::varchar(1)` changes the key.
    fn without_casts<'e>(&self, mut expr: &'e Expr) -> &'e Expr {
        while let Expr::Cast(operand, to) = expr
            && matches!(
                self.source.word(to.name.last()),
                "text" | "varchar" | "jsonpath"
            )
            && !self.has_word(to.tokens, "(")
        {
            expr = operand;
        }
        expr
    }

    /// One key or position.
    fn key(&mut self, expr: &Expr) -> Location {
        if let Some(text) = self.constant_string(expr) {
            return Location::of_text(&text);
        }
        let is_position = match expr {
            Expr::Default => true,
            Expr::Prefix(sign, _) => sign.kind == PrefixKind::Minus,
            &Expr::Literal(place) => self.source.kind(place) == TokenKind::Number,
            _ => {
                let key_type = self.type_of(expr);
                (key_type.known()).is_some_and(|known| known.family() == TypeFamily::Integer)
            }
        };
        match is_position {
            true => Location::of(Key::Element),
            false => Location::UNKNOWN,
        }
    }
}

/// In `'{items,0}'` only the data says whether 0 is a key or a position, so a number is never a key.
pub(super) fn is_number(key: &str) -> bool {
    key.trim().parse::<i64>().is_ok()
}

/// Reads `$.a[*]."b c"` up to the first step that is no plain key or position: a wildcard, a method, a filter.
fn json_path(text: &str) -> Location {
    let text = text.trim();
    let modeless = ["lax ", "strict "]
        .iter()
        .find_map(|mode| text.strip_prefix(mode));
    let path = modeless.unwrap_or(text).trim_start();
    // StarRocks takes `a.b` for `$.a.b`.
    let rooted = format!(".{path}");
    let mut rest = match path.strip_prefix('$') {
        Some(rest) => rest,
        None if path.starts_with('[') => path,
        None => &rooted,
    };
    // `$.a + $.b` and `$.a ? (@ > $.b)` read elsewhere too.
    if rest.contains('$') {
        return Location::UNKNOWN;
    }
    let mut location = Location::WHOLE;
    while location.is_exact && !rest.is_empty() {
        let (step, after) = path_step(rest).unwrap_or((Location::UNKNOWN, ""));
        location.extend(step);
        rest = after;
    }
    location
}

/// The first step of what is left of a JSON path, and the rest.
fn path_step(path: &str) -> Option<(Location, &str)> {
    if let Some(subscript) = path.strip_prefix('[') {
        let (positions, rest) = subscript.split_once(']')?;
        let is_plain = !positions.contains(['[', '"', '\'', '@']);
        let elements = Location {
            gives_several: positions.trim().parse::<u32>().is_err(),
            ..Location::of(Key::Element)
        };
        return is_plain.then_some((elements, rest));
    }
    let member = path.strip_prefix('.')?;
    let (key, rest) = match member.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => {
            let end = member.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
            member.split_at(end.unwrap_or(member.len()))
        }
    };
    // `a-b` is one key in StarRocks and a difference in PostgreSQL, and `size()` is a method.
    let is_ended =
        rest.is_empty() || rest.starts_with(['.', '[']) || rest.trim_start().starts_with('?');
    (is_ended && !key.is_empty() && !key.contains('\\')).then(|| (Location::of_text(key), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(path: &str) -> String {
        let location = json_path(path);
        let keys = location
            .keys
            .iter()
            .map(|key| key.name().map_or("[]", |name| name));
        let more = (!location.is_exact).then_some("...");
        Vec::from_iter(keys.chain(more)).join(" ")
    }

    #[test]
    fn a_json_path_is_read_as_far_as_it_is_certain() {
        assert_eq!(shown("$"), "");
        assert_eq!(shown("strict $.a[*].\"b.c\"[last]"), "a [] b.c []");
        assert_eq!(shown("a.b"), "a b");
        assert_eq!(shown("$.a ? (@.b > 1).c"), "a ...");
        assert_eq!(shown("$.a.size()"), "a ...");
        assert_eq!(shown("$.a.*.b"), "a ...");
        assert_eq!(shown("$.a.user-name"), "a ...");
        assert_eq!(shown("$**.a"), "...");
        assert_eq!(shown("$.a ? (@ > $.b)"), "...");
        assert_eq!(shown("$.a.\"b\\\"c\""), "a ...");
    }
}
